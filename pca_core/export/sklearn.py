"""A model as a fitted scikit-learn pipeline. Only its step `select` needs mrpca."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pca_core.base.errors import InputError
from pca_core.base.names import Names, numbered
from pca_core.base.options import Scoring
from pca_core.features.block import sentinels
from pca_core.tables import frames

if TYPE_CHECKING:
    from pca_core.model import Model


def pipeline(model: Model, whiten: bool) -> Any:
    """The steps are select, scale, fill, pca, and rotate or whiten: those of them that the model needs."""
    model.require_linear("to_sklearn")
    model.score_names(Scoring(whiten=whiten))
    intake = model.digest.intake
    if numbers := sentinels(intake.na_values):
        raise InputError(
            f"to_sklearn: scikit-learn would take --na-values {numbers[0]:g} for a number; "
            "turn it into NaN before fitting"
        )
    try:
        from sklearn.pipeline import Pipeline
    except ImportError:
        raise InputError("to_sklearn needs scikit-learn: pip install 'mrpca[sklearn]'") from None

    steps, p, k = {}, len(model.columns), model.n_components
    if model.skipped_columns or model.narrowed or not _has_real_names(model):
        steps["select"] = _selector(model)
    steps["scale"] = _scaler(model)
    if intake.missing in ("mean", "pairwise"):
        steps["fill"] = _function(np.nan_to_num, p)  # unlike SimpleImputer, it allows inverse_transform
    steps["pca"] = _pca(model)
    if model.rotation or whiten:
        identity = np.eye(k)
        steps["rotate" if model.rotation else "whiten"] = _function(
            np.dot,
            k,
            kw_args={"b": model.from_plain(identity, whiten)},
            inverse_func=np.dot,
            inv_kw_args={"b": model.to_plain(identity, whiten)},
        )
    if "select" not in steps:
        steps["scale"].feature_names_in_ = np.array(model.columns, dtype=object)
    return Pipeline(list(steps.items()))


def _has_real_names(model: Model) -> bool:
    """scikit-learn checks only names that are strings, and x1, x2, ... may have been an array's."""
    return model.columns != numbered(len(model.columns)) and not any(map(_is_number, model.columns))


def _is_number(name: str) -> bool:
    return bool(sentinels([name]))


def _selector(model: Model) -> Any:
    """No step of scikit-learn's takes both a frame's columns by name and an array's by place."""
    from sklearn.preprocessing import FunctionTransformer

    pick = partial(
        frames.rows_of, columns=model.columns, among=model.scaling.names, or_numbered=model.narrowed
    )
    return FunctionTransformer(
        pick, feature_names_out=partial(_names_out, model.columns), check_inverse=False
    )


def _names_out(columns: Names, step: Any, names_in: Any) -> list[str]:
    return list(columns)


def _scaler(model: Model) -> Any:
    """It centres even under --no-center, so that a gap is filled with 0. `_pca` puts the mean back."""
    from sklearn.preprocessing import StandardScaler

    return _fitted(
        StandardScaler(with_std=model.scaling.scaled),
        mean_=model.scaling.means[model.scaling.used],
        scale_=model.scale.copy(),
        var_=model.scaling.deviations[model.scaling.used] ** 2,
        n_samples_seen_=model.n_samples,
        n_features_in_=len(model.columns),
    )


def _pca(model: Model) -> Any:
    from sklearn.decomposition import PCA

    n, p, k = model.n_samples, len(model.columns), model.n_components
    variances = model.eigenvalues[:k].copy()
    return _fitted(
        PCA(k),
        mean_=(model.mean - model.scaling.means[model.scaling.used]) / model.scale,
        components_=model.components.copy(),
        explained_variance_=variances,
        explained_variance_ratio_=variances / model.total_variance,
        singular_values_=np.sqrt(variances * (n - 1)),
        noise_variance_=max(model.total_variance - variances.sum(), 0) / max(min(n, p) - k, 1),
        n_components_=k,
        n_samples_=n,
        n_features_in_=p,
    )


def _function(function: Any, width: int, **settings: Any) -> Any:
    from sklearn.preprocessing import FunctionTransformer

    step = FunctionTransformer(function, feature_names_out="one-to-one", check_inverse=False, **settings)
    return _fitted(step, n_features_in_=width)


def _fitted(estimator: Any, **attributes: Any) -> Any:
    vars(estimator).update(attributes)
    return estimator
