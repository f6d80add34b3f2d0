"""A model as a fitted scikit-learn pipeline. Only its step `select` needs mrpca."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pca_core import methods
from pca_core.base.arrays import Matrix
from pca_core.base.errors import InputError, require_extra
from pca_core.base.names import Names, numbered
from pca_core.base.options import Scoring
from pca_core.features.block import Block
from pca_core.features.checks import gap_codes
from pca_core.models.projection import Projection
from pca_core.models.solution import Solution
from pca_core.tables import frames


def pipeline(model: Solution, whiten: bool) -> Any:
    """The steps are select, scale, fill, pca, and rotate or whiten: those of them that the model needs."""
    projection, intake = methods.scorer(model, Scoring(whiten=whiten)).projection, model.recipe.intake
    projection.directions("to_sklearn")
    if logged := model.recipe.logged:
        raise InputError(f"to_sklearn cannot export {min(logged)}; take the logarithms before fitting")
    if numbers := list(gap_codes(intake.na_values)):
        raise InputError(
            f"to_sklearn: scikit-learn would take --na-values {numbers[0]:g} for a number; "
            "turn it into NaN before fitting"
        )
    require_extra("sklearn", "to_sklearn", "sklearn")
    from sklearn.pipeline import Pipeline

    steps, p, k = {}, len(projection.columns), projection.k
    if model.skipped_columns or model.recipe.narrowed or not _has_real_names(projection):
        steps["select"] = _selector(model)
    steps["scale"] = _scaler(projection)
    if projection.scores_observed:
        steps["fill"] = _function(_Completing(projection), p)
    elif intake.missing not in ("drop", "error"):
        steps["fill"] = _function(np.nan_to_num, p)  # unlike SimpleImputer, it allows inverse_transform
    steps["pca"] = _pca(projection)
    if projection.rotation or whiten:
        identity = np.eye(k)
        steps["rotate" if projection.rotation else "whiten"] = _function(
            np.dot,
            k,
            kw_args={"b": projection.from_plain(identity, whiten)},
            inverse_func=np.dot,
            inv_kw_args={"b": projection.to_plain(identity, whiten)},
        )
    if "select" not in steps:
        steps["scale"].feature_names_in_ = np.array(projection.columns, dtype=object)
    return Pipeline(list(steps.items()))


@dataclass(frozen=True)
class _Completing:
    """No step of scikit-learn's predicts gaps as we do. Pickled, this leaves them for `pca` to refuse."""

    projection: Projection

    def __call__(self, rows: Any) -> Matrix:
        scaling, Z = self.projection.scaling, np.asarray(rows)
        if not (gaps := np.isnan(Z)).any():
            return Z
        means = scaling.means[scaling.used]
        return (self.projection.completed(Block(Z * scaling.scale + means, gaps)) - means) / scaling.scale

    def __deepcopy__(self, memo: Any) -> _Completing:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return partial, (np.asarray,)


def _has_real_names(projection: Projection) -> bool:
    """scikit-learn checks only names that are strings, and x1, x2, ... may have been an array's."""
    return projection.columns != numbered(len(projection.columns)) and not any(
        map(_is_number, projection.columns)
    )


def _is_number(name: str) -> bool:
    return bool(gap_codes([name]).size)


def _selector(model: Solution) -> Any:
    """No step of scikit-learn's takes both a frame's columns by name and an array's by place."""
    from sklearn.preprocessing import FunctionTransformer

    pick = partial(frames.rows_for, recipe=model.recipe, columns=model.projection.columns)
    return FunctionTransformer(
        pick, feature_names_out=partial(_names_out, model.projection.columns), check_inverse=False
    )


def _names_out(columns: Names, step: Any, names_in: Any) -> list[str]:
    return list(columns)


def _scaler(projection: Projection) -> Any:
    """It centres even under --no-center, so that a gap is filled with 0. `_pca` puts the mean back."""
    from sklearn.preprocessing import StandardScaler

    return _fitted(
        StandardScaler(with_std=projection.scaling.scaled),
        mean_=projection.scaling.means[projection.scaling.used],
        scale_=projection.scaling.scale.copy(),
        var_=projection.scaling.deviations[projection.scaling.used] ** 2,
        n_samples_seen_=projection.n_samples,
        n_features_in_=len(projection.columns),
    )


def _pca(projection: Projection) -> Any:
    from sklearn.decomposition import PCA

    n, p, k = projection.n_samples, len(projection.columns), projection.k
    variances = projection.eigenvalues[:k].copy()
    return _fitted(
        PCA(k),
        mean_=(projection.scaling.mean - projection.scaling.means[projection.scaling.used])
        / projection.scaling.scale,
        components_=projection.components.copy(),
        explained_variance_=variances,
        explained_variance_ratio_=variances / projection.total_variance,
        singular_values_=np.sqrt(variances * (n - 1)),
        noise_variance_=max(projection.total_variance - variances.sum(), 0) / max(min(n, p) - k, 1),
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
