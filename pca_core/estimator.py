"""`PCA`, a scikit-learn estimator. It translates parameters and attributes, and `Model` does the work."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import decomposition
from sklearn.decomposition._pca import _infer_dimension
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_array, check_random_state
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import _check_sample_weight, validate_data

from pca_core import methods
from pca_core.api import Model
from pca_core.base.arrays import Matrix, Rows, is_sparse
from pca_core.base.errors import CellError, InputError
from pca_core.base.keywords import spelled, verb
from pca_core.base.names import numbered
from pca_core.base.options import Analysis, KernelOptions, Method
from pca_core.export import sklearn
from pca_core.features.intake import Intake
from pca_core.features.recipe import Recipe
from pca_core.methods import alarms, regular
from pca_core.methods.base import Options, Source
from pca_core.methods.choice import AUTO_COLUMNS
from pca_core.models import padding
from pca_core.models.scatter import Scatter
from pca_core.models.solution import Solution
from pca_core.models.spectrum import ROUNDING
from pca_core.summaries.digest import Digest
from pca_core.tables import frames, memory, series

FLOATS = [np.float64, np.float32]
EXACT = ("full", "covariance_eigh")
ROTATED = ("components_", "explained_variance_", "explained_variance_ratio_", "singular_values_")


class PCA(decomposition.PCA):
    """scikit-learn's PCA, with gaps, weights, scaling, rotation and an exact `partial_fit`.

    Parameters
    ----------
    n_components : int, float, "mle" or None
        How many to keep; the share of the variance to exceed; Minka's estimate; or min(rows, columns).
    whiten : bool
        Give the scores variance 1.
    svd_solver : {"auto", "full", "covariance_eigh", "arpack", "randomized"}
        All are exact up to 5,000 columns. Past that, "full" and "covariance_eigh" stay so, and the others
        may find a given number of components by block Krylov, seeded by `random_state`.
    copy, tol, iterated_power, n_oversamples, power_iteration_normalizer
        Accepted, and not needed: X is never changed, and the solver runs until it has converged.
    scale : bool
        Divide each column by its standard deviation first.
    rotate : {"varimax", "promax"} or None
        Rotate the kept components. `components_` and the variances are then those of the rotated scores.

    Attributes
    ----------
    model_ : Model
        For loadings, outliers, reports and exports. It leaves out columns and components without variance.
    scale_ : ndarray of shape (n_features,)
        Scores are (X - mean_) / scale_ @ components_.T. The other attributes are scikit-learn's.
    """

    _parameter_constraints: dict[str, Any] = decomposition.PCA._parameter_constraints | {
        "scale": ["boolean"],
        "rotate": [StrOptions({"varimax", "promax"}), None],
    }

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
        scale: bool = False,
        rotate: str | None = None,
    ) -> None:
        super().__init__(
            n_components,
            copy=copy,
            whiten=whiten,
            svd_solver=svd_solver,
            tol=tol,
            iterated_power=iterated_power,
            n_oversamples=n_oversamples,
            power_iteration_normalizer=power_iteration_normalizer,
            random_state=random_state,
        )
        self.scale, self.rotate = scale, rotate

    @verb()
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> PCA:
        """NaN is a gap. A row of weight 3 counts as three rows."""
        self._forget()
        source, options = self._source(X, sample_weight, reset=True, fewest=2)
        if options.analysis.count:
            with _sklearns_words():
                return self._adopt(methods.fit(source, options), options.analysis.count)
        solution, k = self._solved(_summed(source, enough=True))
        return self._adopt(alarms.updated(solution, source.sights.draw), k)

    @verb()
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> PCA:
        """Add rows. The result is that of `fit` on all the rows so far, as soon as those are enough."""
        earlier = self.model_.digest if self.__sklearn_is_fitted__() else getattr(self, "_waiting", None)
        digest = _summed(self._source(X, sample_weight, reset=earlier is None, fewest=1)[0])
        digest = digest if earlier is None else earlier + digest
        self._forget()
        try:
            return self._adopt(*self._solved(digest))
        except InputError as error:
            self._waiting, self._unfitted = digest, f"The rows so far give no fit: {spelled(str(error))}"
            return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def transform(self, X: Any) -> Any:
        """A row with gaps is scored as `model_.transform` scores it."""
        model, X = self._fitted(), self._checked(X, reset=False)
        X = X.astype(np.promote_types(X.dtype, self.components_.dtype), copy=False)
        with _sklearns_words():
            T = model.transform(X, whiten=self.whiten)
        if self._beyond:
            whole = X if is_sparse(X) or not np.isnan(X).any() else model.impute(X)
            rest = self._beyond.project(frames.as_array(whole).astype(np.float64, copy=False))
            T = np.hstack([T, self._beyond.from_plain(rest, self.whiten)])
        return T[:, : self.n_components_].astype(X.dtype, copy=False)

    def inverse_transform(self, X: Any) -> Matrix:
        model, T = self._fitted(), check_array(X, dtype=FLOATS, ensure_min_features=0)
        if T.shape[1] != self.n_components_:
            raise ValueError(f"X has {T.shape[1]} columns, but PCA has {self.n_components_} components")
        k = model.n_components
        rows = model.inverse_transform(T[:, :k] if T.size else np.zeros((len(T), k)), self.whiten)
        if self._beyond:
            rows += self._beyond.restore(self._beyond.to_plain(T[:, k:], self.whiten)) * self.scale_
        return rows.astype(np.promote_types(T.dtype, self.components_.dtype), copy=False)

    def get_covariance(self) -> Matrix:
        """That of probabilistic PCA, in X's own units. A rotation does not change it."""
        return self._unrotated().get_covariance() * np.outer(self.scale_, self.scale_)

    def get_precision(self) -> Matrix:
        return self._unrotated().get_precision() / np.outer(self.scale_, self.scale_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.array_api_support = False
        return tags

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        """Reading them from the signature is a tenth of a small fit."""
        return super()._get_param_names()

    def _checked(self, X: Any, reset: bool, fewest: int = 1) -> Rows:
        """A plain array needs none of scikit-learn's conversions, which outlast a small transform."""
        plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype in FLOATS and X.size and len(X) >= fewest
        if plain and not hasattr(self, "feature_names_in_"):
            self.n_features_in_: int = X.shape[1] if reset else self.n_features_in_
            if X.shape[1] == self.n_features_in_:
                return X
        how = {"accept_sparse": "csr", "ensure_all_finite": False, "ensure_min_samples": fewest}
        return validate_data(self, X, reset=reset, dtype=FLOATS, **how)

    def _source(self, X: Any, weights: Any, reset: bool, fewest: int) -> tuple[Source, Options]:
        """Every column is a feature, and every value is data. The options have a count if a sketch may do."""
        self._validate_params()
        X = self._checked(X, reset, fewest)
        self._dtype: Any = X.dtype if reset else np.promote_types(X.dtype, self._dtype)
        p = X.shape[1]
        self._require_at_most(min(X.shape) if fewest > 1 and weights is None else p)
        names, intake = tuple(getattr(self, "feature_names_in_", ())) or numbered(p), Intake(as_is=True)
        if weights is not None:
            weights = _check_sample_weight(weights, X, dtype=np.float64, ensure_non_negative=True)
            X, weights = (X, weights) if weights.all() else (X[weights > 0], weights[weights > 0])
            intake = replace(intake, weights=series.WEIGHTS)
        options = Options(intake, Analysis(scale=self.scale), Method(), KernelOptions())
        if p > AUTO_COLUMNS:
            options = self._sketching(options, *X.shape)
        return memory.MemorySource(X, options, Recipe(names, intake), weights), options

    def _sketching(self, options: Options, n: int, p: int) -> Options:
        """With k and a seed, if the solver allows a sketch and that is the quicker way."""
        k = int(self.n_components) if isinstance(self.n_components, Integral) else 0
        if self.svd_solver in EXACT or not 0 < k < min(n, p) / 2:
            return options
        seed = 0 if self.random_state is None else check_random_state(self.random_state).randint(2**31)
        analysis = options.analysis.but(components=k, rotate=self.rotate)
        sketching = replace(options, analysis=analysis, method=Method(seed=seed))
        return sketching if n > regular.few_rows(p, sketching) else options

    def _require_at_most(self, most: int) -> None:
        if isinstance(self.n_components, Integral) and int(self.n_components) > most:
            raise InputError(
                f"n_components={self.n_components} must be between 0 and min(n_samples, n_features)={most}"
            )

    def _solved(self, digest: Digest) -> tuple[Solution, int]:
        """The components that have variance, of those that are asked for; and how many that is."""
        digest.require_rows()
        n, p, wanted = digest.summary.n, self.n_features_in_, self.n_components
        self._require_at_most(k := _most(digest, p))
        if wanted == "mle" and n < p:
            raise InputError("n_components='mle' is only supported if n_samples >= n_features")
        k = int(wanted) if isinstance(wanted, Integral) else k
        if is_share := not isinstance(wanted, Integral | str | None):
            analysis = Analysis(scale=self.scale, variance=min(wanted + 2 * ROUNDING, 1))
        else:
            analysis = Analysis(scale=self.scale, components=max(min(k, digest.census.rows - 1), 1))
        try:
            solution = methods.solve(replace(digest, analysis=analysis))
        except InputError:  # fewer columns vary than that
            analysis = analysis.but(components=Scatter.of(digest).scaling.used.size)
            solution = methods.solve(replace(digest, analysis=analysis))
        found = solution.projection
        if wanted == "mle":
            k = int(_infer_dimension(np.pad(found.eigenvalues, (0, p))[:p], n))
        k = found.k if is_share else k
        real = min(int(np.flatnonzero(found.whitening)[-1]) + 1, max(k, 1))
        if real < found.k or self.rotate:
            analysis = analysis.but(components=real, rotate=self.rotate)
            solution = methods.solve(replace(digest, analysis=analysis))
        return solution, k

    def _adopt(self, solution: Solution, k: int) -> PCA:
        """The arrays are read-only, since `transform` would not follow a change to them."""
        projection, n = solution.projection, solution.projection.n_samples
        self._beyond = padding.beyond(projection, k - projection.k) if k > projection.k else None
        scaling = padding.every_column(projection.scaling)
        V = padding.widened(projection.components, projection.scaling)
        V = np.vstack([V, self._beyond.components]) if self._beyond else V[:k]
        values, total = np.append(projection.eigenvalues, np.zeros(k)), projection.total_variance
        self._plain = sklearn.plain(V, values, total, n, _most(solution.digest, V.shape[1]))
        found = {name: x for name, x in vars(self._plain).items() if name.endswith("_")}
        if (rotation := projection.rotation) and k:
            V, values = V.copy(), np.append(rotation.variances, np.zeros(k))
            V[: projection.k] = projection.from_plain(V[: projection.k].T, whiten=False).T
            found |= {name: getattr(sklearn.plain(V, values, total, n, k), name) for name in ROTATED}
        for name, x in (found | {"mean_": scaling.mean, "scale_": scaling.scale}).items():
            if isinstance(x, np.ndarray):
                x = x.astype(self._dtype, copy=False).view()
                x.flags.writeable = False
            setattr(self, name, x)
        self.model_: Model = Model.announced(solution)
        self.n_samples_ = self.n_samples_seen_ = self.model_.n_samples
        return self

    def _forget(self) -> None:
        for name in ("model_", "_waiting", "_unfitted", *ROTATED):
            self.__dict__.pop(name, None)

    def _fitted(self) -> Model:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(getattr(self, "_unfitted", "This PCA is not fitted yet; call `fit` first"))
        return self.model_

    def _unrotated(self) -> Any:
        self._fitted()
        return copy(self._plain).set_params(whiten=self.whiten)


def _summed(source: Source, enough: bool = False) -> Digest:
    """Exact sums, which add to others whether or not those had weights."""
    p = len(source.recipe.features)
    few = p // 2 if p <= AUTO_COLUMNS else p * source.has_at_most(p)
    with _sklearns_words():
        digest = source.summarize(regular.summarizer(source.recipe, few))
    if digest.recipe.intake.weights is None:
        return digest
    if enough:
        digest.require_rows()
    return replace(digest, recipe=replace(digest.recipe, intake=replace(digest.recipe.intake, weights=None)))


def _most(digest: Digest, p: int) -> int:
    """min(n_samples, n_features), with a weighted row counted as often as its weight, and at least once."""
    return min(max(digest.census.rows, int(digest.summary.n)), p)


@contextmanager
def _sklearns_words() -> Iterator[None]:
    """The estimator has no `na_values` to advise."""
    try:
        yield
    except CellError as error:
        raise InputError(
            f"Input X contains infinity or a value too large, in row {error.row + 1}, column {error.column!r}"
        ) from None
