"""A model as a fitted pipeline of scikit-learn's own parts. Each is frozen, so `fit` changes nothing."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np

from pca_core import methods
from pca_core.base.arrays import Matrix, Vector
from pca_core.base.errors import InputError, require_extra
from pca_core.base.names import Names, numbered, positions
from pca_core.base.options import Scoring
from pca_core.features.block import Block
from pca_core.features.checks import gap_codes
from pca_core.features.recipe import Recipe
from pca_core.models.projection import Projection
from pca_core.models.solution import Solution


def pipeline(model: Solution, whiten: bool) -> Any:
    """The steps are select, scale, fill, pca, and rotate or whiten: those of them that the model needs."""
    projection, intake = methods.scorer(model, Scoring(whiten=whiten)).projection, model.recipe.intake
    projection.directions("to_sklearn")
    if intake.categorical or intake.by:
        option = "--by" if intake.by else "--categorical"
        raise InputError(f"to_sklearn cannot hold {option}; `export` can write it as SQL")
    if logged := model.recipe.logged:
        raise InputError(f"to_sklearn cannot export {min(logged)}; take the logarithms before fitting")
    if numbers := list(gap_codes(intake.na_values)):
        raise InputError(
            f"to_sklearn: scikit-learn would take --na-values {numbers[0]:g} for a number; "
            "turn it into NaN before fitting"
        )
    require_extra("sklearn", "to_sklearn", "sklearn")
    from sklearn.frozen import FrozenEstimator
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
    return Pipeline([(name, FrozenEstimator(step)) for name, step in steps.items()])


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
    return projection.columns != numbered(len(projection.columns)) and not _are_numbers(projection.columns)


def _are_numbers(names: Names) -> bool:
    return any(gap_codes([name]).size for name in names)


def _selector(model: Solution) -> Any:
    """A frame's columns by name, and an array's by place. Its inverse does nothing."""
    from sklearn.compose import ColumnTransformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer
    from sklearn.utils import check_array

    names, columns = _array_columns(model.recipe), model.projection.columns
    floats = FunctionTransformer(partial(check_array, dtype=np.float64, ensure_all_finite=False))
    chooser = ColumnTransformer([("used", floats, positions(columns, names, "the model"))])
    chooser.set_output(transform="default").fit(np.zeros((1, len(names))))
    chooser.feature_names_in_ = np.array(names, dtype=object)
    functions = [*(_labelling(names) if _are_numbers(names) else ()), chooser.transform]
    steps = (FunctionTransformer(function).set_output(transform="default") for function in functions)
    return _function(make_pipeline(*steps).transform, len(columns))


def _array_columns(recipe: Recipe) -> Names:
    """Those of the array that was fitted, if it may have been one."""
    every = numbered(recipe.last_place)
    return every if recipe.narrowed and set(recipe.features) <= set(every) else recipe.features


def _labelling(names: Names) -> list[Any]:
    """pandas may label a column 2019 or "2019". It labels an array's 0, 1, ..., which may be the names."""
    from pandas import DataFrame

    by_place = names == tuple(map(str, range(len(names))))
    return [*[DataFrame] * by_place, methodcaller("rename", columns=str)]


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
    scaling, n = projection.scaling, projection.n_samples
    most = min(n, len(projection.columns))
    pca = plain(projection.components.copy(), projection.eigenvalues, projection.total_variance, n, most)
    return _fitted(pca, mean_=(scaling.mean - scaling.means[scaling.used]) / scaling.scale)


def plain(components: Matrix, eigenvalues: Vector, total: float, n: float, most: float) -> Any:
    """scikit-learn's PCA as a fit leaves it, but for `mean_`. It could have kept `most` components."""
    from sklearn.decomposition import PCA

    k, p = components.shape
    variances, rest = eigenvalues[:k].copy(), eigenvalues[k:].sum() + max(total - eigenvalues.sum(), 0)
    return _fitted(
        PCA(k),
        components_=components,
        explained_variance_=variances,
        explained_variance_ratio_=variances / total,
        singular_values_=np.sqrt(variances * (n - 1)),
        noise_variance_=rest / (most - k) if k < most else 0.0,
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
