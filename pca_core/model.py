"""A fitted PCA. It is immutable and keeps its summary, so it can be merged or cut again without the data."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pca_core import frames, outliers, storage
from pca_core.arrays import EPSILON, Matrix, Rows, Vector, is_sparse
from pca_core.errors import InputError
from pca_core.names import Names, numbered
from pca_core.options import Intake, Scoring
from pca_core.scaling import Scaling
from pca_core.summaries import codec
from pca_core.summaries.block import Block, check
from pca_core.summaries.digest import Digest


@codec.storable("model")
@dataclass(frozen=True, eq=False, repr=False)
class Model:
    digest: Digest
    scaling: Scaling
    eigenvalues: Vector  # all that were computed, descending; each is the variance of its scores
    components: Matrix  # (k, p)
    total_variance: float
    method: dict[str, Any] = field(default_factory=dict)  # its "mode", and that mode's own figures
    notes: tuple[str, ...] = ()  # what the reader of the results must be told
    sampled_q: Matrix | None = None  # where the eigenvalues cannot give Q's limit: see `outliers`

    def __repr__(self) -> str:
        share = self.explained_variance_ratio[: self.n_components].sum()
        return f"<{type(self).__name__}: {self.n_components} components of {len(self.columns)} columns, {share:.1%}>"

    @property
    def summary(self) -> Any:
        return self.digest.summary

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

    def transform(self, data: Any, **scoring: Any) -> Any:
        """The scores of an array, a sparse matrix, a data frame or an Arrow table, in the same form.

        The keywords are `whiten`, `outliers` and `alpha`.
        """
        options = Scoring(**scoring)
        X = frames.rows_of(data, self.columns, self.scaling.names)
        return frames.like(data, self.score(X, options), self.score_names(options))

    def inverse_transform(self, scores: Any, whiten: bool = False) -> Any:
        """Rows in their original units, from their scores."""
        T = frames.rows_of(scores, self.score_names(Scoring()))
        return frames.like(scores, self.unscore(T, Scoring(whiten=whiten)), self.scaling.names)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model atomically, to a local path or an hdfs:// or s3:// URI."""
        storage.write(storage.resolve(path), codec.encode(self))

    # The same verbs on bare matrices, whose columns are `columns`. The jobs call these.

    def score_names(self, scoring: Scoring) -> Names:
        """The columns of `score`. Refuses what this model cannot give."""
        if self.method.get("overestimates") and (scoring.whiten or scoring.outliers):
            raise InputError(
                f"{'--whiten' if scoring.whiten else '--outliers'} needs true eigenvalues, and those of "
                f"--sketch {self.method['sketch']} are overestimates; fit with --sketch nystrom"
            )
        if scoring.outliers:
            outliers.limits(self, scoring.alpha)
        return numbered(self.n_components, "PC") + (outliers.COLUMNS if scoring.outliers else ())

    def score(self, X: Rows, scoring: Scoring) -> Matrix:
        """(b, k) scores, then T2, Q and the flag if asked for. Under --missing drop, a gap gives NaNs."""
        block = check(X, self.columns, self.digest.intake)
        T = self.project(block.X)
        result = T * self.whitening if scoring.whiten else T
        if scoring.outliers:
            result = np.hstack([result, outliers.statistics(self, block.X, T, scoring.alpha)])
        if block.gaps is not None and self.digest.intake.missing == "drop":
            result[block.gaps.any(axis=1)] = np.nan
        return result

    def unscore(self, T: Matrix, scoring: Scoring) -> Matrix:
        """Rows of `scaling.names` from (b, k) scores."""
        check(T, self.score_names(scoring)[: self.n_components], Intake())
        if scoring.whiten:
            T = T * np.sqrt(self.eigenvalues[: self.n_components])
        return self.scaling.undo(self.restore(T))

    @cached_property
    def whitening(self) -> Vector:
        """(k,) 1 / sqrt(eigenvalue), or 0 for a component that is only rounding error."""
        values = self.eigenvalues[: self.n_components]
        real = values > values[0] * EPSILON * max(len(self.eigenvalues), 16)
        return real / np.sqrt(np.where(real, values, 1))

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
            left = self.scaling.apply(X) - self.restore(T)
            return np.einsum("ij,ij->i", left, left)
        origin, D = Block(X).about_origin()  # by Pythagoras, so that the rows stay sparse
        shift, weights = origin - self.mean, self.scale**-2
        squares = D.multiply(D) @ weights + D @ (2 * shift * weights) + shift**2 @ weights
        return np.maximum(squares - np.einsum("ij,ij->i", T, T), 0)
