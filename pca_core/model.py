"""A fitted PCA. It is immutable and keeps its summary, so it can be merged or cut again without the data."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pca_core.analysis import loadings
from pca_core.base import codec, parallel, storage
from pca_core.base.arrays import EPSILON, Matrix, Rows, Vector, is_sparse, squared_norms
from pca_core.base.errors import CellError, InputError
from pca_core.base.names import Names, numbered
from pca_core.base.options import Intake, Scoring, refuse_unknown
from pca_core.export import sklearn as export
from pca_core.features.block import Block, check
from pca_core.features.scaling import Scaling
from pca_core.models import alignment, rotation
from pca_core.models import limits as outliers
from pca_core.models.rotation import Rotation
from pca_core.summaries.digest import Digest
from pca_core.summaries.tally import block_rows
from pca_core.tables import frames

GRADED = 1e4  # a column whose variance is this far below the first eigenvalue is judged on its own scale


@codec.storable("model")
@dataclass(frozen=True, eq=False, repr=False)
class Model:
    digest: Digest
    scaling: Scaling
    eigenvalues: Vector  # all that were computed, descending; each is the variance of its scores
    components: Matrix  # (k, p) orthonormal, and never rotated
    total_variance: float
    method: dict[str, Any] = field(default_factory=dict)  # its "mode", and that mode's own figures
    notes: tuple[str, ...] = ()  # what the reader of the results must be told
    sampled_q: Matrix | None = None  # where the eigenvalues cannot give Q's limit: see `outliers`
    rotation: Rotation | None = field(default=None, kw_only=True)  # found here, if the analysis asks for one

    def __post_init__(self) -> None:
        if self.digest.analysis.rotate and self.rotation is None:
            object.__setattr__(self, "rotation", found := rotation.of(self))
            if not found.converged:
                object.__setattr__(self, "notes", (*self.notes, rotation.UNSETTLED))

    def __repr__(self) -> str:
        share = self.explained_variance_ratio[: self.n_components].sum()
        size = f"{self.n_components} components of {len(self.columns)} columns"
        return f"<{type(self).__name__}: {size}, {share:.1%}>"

    @property
    def summary(self) -> Any:
        return self.digest.summary

    @property
    def is_regular(self) -> bool:
        """Whether the summary holds the full matrix, so that every eigenvalue is known."""
        return self.method["mode"] == "regular"

    @property
    def is_kernel(self) -> bool:
        return self.method["mode"] == "kernel"

    @property
    def overestimates(self) -> bool:
        """Whether the eigenvalues run high, as those of --sketch sign and fjlt do."""
        return bool(self.method.get("overestimates"))

    @property
    def n_samples(self) -> float:
        n = self.summary.n
        return int(n) if n == int(n) else n

    @property
    def columns(self) -> Names:
        return self.scaling.columns

    @property
    def mean(self) -> Vector:
        return self.scaling.mean

    @property
    def scale(self) -> Vector:
        return self.scaling.scale

    @property
    def spreads(self) -> Vector:
        """(p,) each column's standard deviation in standard units; under --no-center, about zero."""
        scaling, n = self.scaling, self.n_samples
        left_in = (scaling.means[scaling.used] - scaling.mean) * np.sqrt(n / (n - 1))
        return np.hypot(scaling.deviations[scaling.used], left_in) / scaling.scale

    @property
    def n_components(self) -> int:
        return len(self.components)

    @property
    def explained_variance_ratio(self) -> Vector:
        """One share for each of `eigenvalues`."""
        return self.eigenvalues / self.total_variance

    @property
    def skipped_columns(self) -> dict[str, str]:
        return self.digest.census.skipped | self.scaling.skipped

    @property
    def missing(self) -> dict[str, int]:
        counts = self.digest.census.missing
        return {name: counts[name] for name in self.scaling.names if name in counts}

    @property
    def loadings(self) -> Matrix:
        """(p, k) each column's correlation with each score; under promax, its standardised coefficient."""
        return loadings.pattern(self)

    @property
    def communalities(self) -> Vector:
        """(p,) the share of each column's variance that the kept components explain."""
        return loadings.communalities(self)

    def transform(self, data: Any, **scoring: Any) -> Any:
        """The scores of an array, a sparse matrix, a data frame or an Arrow table, in the same form.

        The keywords are `whiten`, `outliers` and `alpha`.
        """
        options = Scoring.take(scoring)
        refuse_unknown(scoring)
        return frames.like(
            data, _by_blocks(self.score, self.rows_of(data), options), self.score_names(options)
        )

    def inverse_transform(self, scores: Any, whiten: bool = False) -> Any:
        """Rows in their original units, from their scores."""
        names = self.score_names(Scoring())
        T = frames.rows_of(scores, names, names + outliers.COLUMNS)
        return frames.like(scores, _by_blocks(self.unscore, T, Scoring(whiten=whiten)), self.scaling.names)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model atomically, to a local path or an hdfs:// or s3:// URI."""
        storage.write(storage.resolve(path), codec.encode(self))

    def to_sklearn(self, whiten: bool = False) -> Any:
        """A fitted scikit-learn pipeline that gives the same scores, and needs no mrpca."""
        return export.pipeline(self, whiten)

    def with_signs_of(self, previous: Model) -> Model:
        """The same model, with each component flipped if it points away from `previous`'s of that number."""
        return alignment.following(self, previous)

    # The same verbs on bare matrices, whose columns are `columns`. The jobs call these.

    def rows_of(self, data: Any) -> Rows:
        """A table's `columns`. An array may also be as wide as the one that was fitted."""
        return frames.rows_of(data, self.columns, self.scaling.names, or_numbered=self.narrowed)

    @property
    def narrowed(self) -> bool:
        """Whether the options may have left some of the input's columns out of `scaling.names`."""
        intake = self.digest.intake
        return bool(intake.columns or intake.exclude or intake.weights)

    def score_names(self, scoring: Scoring) -> Names:
        """The columns of `score`. Refuses what this model cannot give."""
        if scoring.whiten or scoring.outliers:
            self._require_true_eigenvalues("--whiten" if scoring.whiten else "--outliers")
        if scoring.outliers:
            outliers.limits(self, scoring.alpha)
        return numbered(self.n_components, "PC") + (outliers.COLUMNS if scoring.outliers else ())

    def score(self, X: Rows, scoring: Scoring) -> Matrix:
        """(b, k) scores, then T2, Q and the flag if asked for. Under --missing drop, a gap gives NaNs."""
        block = check(X, self.columns, self.digest.intake)
        T = self.project(block.X)
        result = self.from_plain(T, scoring.whiten)
        if scoring.outliers:
            result = np.hstack([result, outliers.statistics(self, block, T, scoring.alpha)])
        if block.gaps is not None and self.digest.intake.missing == "drop":
            result[block.gaps.any(axis=1)] = np.nan
        return result

    def unscore(self, T: Matrix, scoring: Scoring) -> Matrix:
        """Rows of `scaling.names` from (b, k) scores. A gap in a row's scores makes it all NaN."""
        gaps = check(T, self.score_names(scoring)[: self.n_components], Intake()).gaps
        if gaps is None:
            return self.scaling.undo(self.restore(self.to_plain(T, scoring.whiten)))
        X, whole = np.full((len(gaps), len(self.scaling.names)), np.nan), ~gaps.any(axis=1)
        X[whole] = self.unscore(T[whole], scoring)
        return X

    def from_plain(self, T: Matrix, whiten: bool) -> Matrix:
        """(b, k) scores as the user gets them, from plain ones: those neither rotated nor whitened."""
        if self.rotation:
            return self.rotation.apply(T * self.whitening, whiten)
        return T * self.whitening if whiten else T

    def to_plain(self, scores: Matrix, whiten: bool) -> Matrix:
        if self.rotation:
            scores, whiten = self.rotation.undo(scores, whiten), True
        return scores * np.sqrt(self.eigenvalues[: self.n_components]) if whiten else scores

    @cached_property
    def noise_floors(self) -> Vector:
        """For each of `eigenvalues`, the size up to which it is only rounding error.

        Regular mode resolves a component of small columns beside huge ones, so there the floor follows the
        variances of the component's own columns. Those that were not kept are judged together.
        """
        first, count, k = self.eigenvalues[0], len(self.eigenvalues), self.n_components
        sizes = np.full(count, first)
        if self.is_regular:
            shares, variances = np.square(self.components), np.square(self.spreads)
            sizes[:k], sizes[k:] = shares @ variances, np.maximum(1 - shares.sum(axis=0), 0) @ variances
            sizes = np.minimum(GRADED * (sizes + EPSILON * first), first)
        return sizes * EPSILON * max(count, 16)

    @cached_property
    def whitening(self) -> Vector:
        """(k,) 1 / sqrt(eigenvalue), or 0 for a component that is only rounding error."""
        values = self.eigenvalues[: self.n_components]
        real = values > self.noise_floors[: self.n_components]
        return real / np.sqrt(np.where(real, values, 1))

    def axes(self, purpose: str) -> Matrix:
        """(p, k) the components, each as long as its scores' standard deviation."""
        self.require_linear(purpose)
        self._require_true_eigenvalues(purpose)
        return self.components.T * np.sqrt(self.eigenvalues[: self.n_components])

    def require_linear(self, purpose: str) -> None:
        if self.is_kernel:
            raise InputError(f"{purpose}: a --kernel model's components are not combinations of the columns")

    def _require_true_eigenvalues(self, purpose: str) -> None:
        if self.overestimates:
            raise InputError(
                f"{purpose} needs true eigenvalues, and those of --sketch {self.method['sketch']} are "
                "overestimates; fit with --sketch nystrom"
            )

    # The geometry, which a kernel replaces.

    def project(self, X: Rows) -> Matrix:
        """(b, k) plain scores of rows in their own units."""
        return self.scaling.project(X, self.components.T)

    def restore(self, T: Matrix) -> Matrix:
        """(b, p) rows in standard units from plain scores."""
        return T @ self.components

    def residual(self, X: Rows, T: Matrix) -> Vector:
        """(b,) Q: each row's squared distance from the components' span. T is `project(X)`."""
        if not is_sparse(X):
            return squared_norms(self.scaling.apply(X) - self.restore(T))
        origin, D = Block(X).about_origin()  # by Pythagoras, so that the rows stay sparse
        shift, weights = origin - self.mean, self.scale**-2
        squares = D.multiply(D) @ weights + D @ (2 * shift * weights) + shift**2 @ weights
        return np.maximum(squares - squared_norms(T), 0)

    @property
    def q_ceiling(self) -> float:
        """The most that Q's limit may be, if a far row is to pass it."""
        return np.inf


def _by_blocks(verb: Callable[[Rows, Scoring], Matrix], X: Rows, scoring: Scoring) -> Matrix:
    """A verb on many dense rows, on every core, with temporaries that stay in the cache."""
    size = block_rows(X.shape[1])
    if is_sparse(X) or len(X) <= size:
        return verb(X, scoring)

    def block(start: int) -> Matrix:
        try:
            return verb(X[start : start + size], scoring)
        except CellError as error:
            raise error.after(start) from None

    with parallel.one_blas_thread():
        return np.vstack(list(parallel.ordered_map(block, range(0, len(X), size), parallel.cores())))
