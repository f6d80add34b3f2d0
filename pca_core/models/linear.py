"""Projections whose components are orthonormal combinations of the columns."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pca_core.base import budget
from pca_core.base.arrays import EPSILON, Matrix, Rows, Vector, is_sparse, squared_norms
from pca_core.base.errors import InputError
from pca_core.features.block import Block
from pca_core.models import rotation, spectrum
from pca_core.models.gaps import Precision
from pca_core.models.projection import Projection
from pca_core.models.spectrum import GRADED

# By the bytes of a cell: rows whose mean is within so many deviations of 0 cancel nothing.
NEAR = {8: 100, 4: 3}


@dataclass(frozen=True, eq=False, kw_only=True)
class Linear(Projection):
    @property
    def title(self) -> str:
        if levels := self.scaling.levels:
            return (
                "Factor analysis of mixed data"
                if len(levels) < len(self.columns)
                else "Multiple correspondence analysis"
            )
        return "Correlation PCA" if self.scaling.scaled else "Covariance PCA"

    @property
    def is_of_correlations(self) -> bool:
        return self.scaling.scaled and self.scaling.centered and not (self.caveat or self.scaling.levels)

    def directions(self, purpose: str) -> Matrix:
        return self.components

    def project(self, X: Rows) -> Matrix:
        """Sparse rows stay sparse, and float32 rows are multiplied as such."""
        W, mean = self._weights, self.scaling.mean
        if self._offset <= NEAR[X.dtype.itemsize]:
            origin, D = None, X
        elif is_sparse(X):
            origin, D = Block(X).about_origin()
        else:
            D = X - (origin := mean.astype(X.dtype))
        T = D @ (self._single_weights if X.dtype == np.float32 else W)
        T -= (self._image if origin is None else (mean - origin) @ W).astype(T.dtype)
        if (odd := ~np.isfinite(T[:, 0])).any():  # gaps, or past the range of float32
            T = T.astype(np.float64, copy=False)
            T[odd] = self.scaling.apply(X[odd]) @ self.components.T
        return T

    def restore(self, T: Matrix) -> Matrix:
        return T @ self.components

    def residual(self, X: Rows, T: Matrix) -> Vector:
        if not is_sparse(X):
            return squared_norms(self.scaling.apply(X) - self.restore(T))
        origin, D = Block(X).about_origin()  # by Pythagoras, so that the rows stay sparse
        shift, weights = origin - self.scaling.mean, self.scaling.scale**-2
        squares = D.multiply(D) @ weights + D @ (2 * shift * weights) + shift**2 @ weights
        return np.maximum(squares - squared_norms(T), 0)

    def completed(self, block: Block) -> Rows:
        """That is the gap's conditional mean under probabilistic PCA."""
        if block.gaps is None:
            return block.X
        (rows, columns), scaling = block.gap_cells(), self.scaling
        X = block.with_gaps_at(means := scaling.mean[columns], block.X.copy(order=block.order))
        fills = self._precision.fills(self.project(X), rows, columns)
        return block.with_gaps_at(means + fills * scaling.scale[columns], X)

    def causes(self, X: Rows) -> tuple[Vector, Vector]:
        step = budget.block_rows(len(self.columns))
        blames = (
            self._precision.blame(self.scaling.apply(X[i : i + step])) for i in range(0, X.shape[0], step)
        )
        columns, shares = zip(*((blame.argmax(axis=1), blame.max(axis=1)) for blame in blames), strict=True)
        return np.concatenate(columns), np.concatenate(shares)

    def growth_if_left_out(self, X: Rows, lengths: Vector) -> tuple[Vector, Vector]:
        """A cell that has a share s of its column's variance would stand 1 / (1 - s) times as far out."""
        scaling, n = self.scaling, self.n_samples
        means, deviations = scaling.means[scaling.used], scaling.deviations[scaling.used]
        at = X.indices if is_sparse(X) else slice(None)
        shares = ((X.data if is_sparse(X) else X) - means[at]) * (
            n**0.5 / (n - 1) / np.where(deviations > 0, deviations, np.inf)
        )[at]
        np.fmax(np.square(shares, out=shares), 0, out=shares)
        lone = shares > 1 - 1e-9
        gains = (
            np.where(lone, -1, shares * shares / (1 + lone - shares))
            if lone.any()
            else shares * shares / (1 - shares)
        )
        if is_sparse(X):
            rows = np.repeat(np.arange(len(lengths)), np.diff(X.indptr))
            gain, alone = (np.bincount(rows, x, len(lengths)) for x in (gains, lone))
        else:
            gain, alone = gains.sum(axis=1), lone.any(axis=1)
        growth = (1 + gain * (n - 1) ** 2 / n / np.maximum(lengths, 1e-300)) * (n - 2) / (n - 1)
        return np.maximum(growth, 0) if scaling.scaled else np.ones(len(lengths)), alone > 0

    def rotated(self, kind: str | None) -> Linear:
        if kind is None:
            return self
        A = self.axes("--rotate")
        if (real := np.count_nonzero(self.whitening)) < self.k:
            raise InputError(
                f"--rotate: only {real} of the {self.k} components have any variance; use --components {real}"
            )
        return replace(self, rotation=rotation.of(A, kind))

    @cached_property
    def _weights(self) -> Matrix:
        return np.divide(self.components.T, self.scaling.scale[:, None], order="C")

    @cached_property
    def _single_weights(self) -> Matrix:
        with np.errstate(over="ignore"):
            return self._weights.astype(np.float32)

    @cached_property
    def _image(self) -> Vector:
        return self.scaling.mean @ self._weights

    @cached_property
    def _offset(self) -> float:
        """The largest distance of a column's mean from 0, in its standard deviations."""
        deviations = self.scaling.deviations[self.scaling.used]
        return float((np.abs(self.scaling.mean) / np.where(deviations > 0, deviations, np.inf)).max())

    @cached_property
    def _precision(self) -> Precision:
        k, p, values = self.k, self.rank, self.eigenvalues[: self.k]
        noise = (self.total_variance - values.sum()) / (p - k) if p > k else values[-1]
        noise = max(noise, spectrum.ROUNDING * values[0])
        return Precision(self.components, np.sqrt(1 - noise / np.maximum(values, noise)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Exact(Linear):
    """From the whole matrix, which resolves a component of small columns beside huge ones."""

    rounding: float = EPSILON  # of the products that were summed

    def noise_floors(self, count: int) -> Vector:
        """Each follows the variances of its component's own columns. Those not kept are judged together."""
        first, sizes = self.eigenvalues[0], np.empty(count)
        shares, variances = np.square(self.components), np.square(self.spreads)
        sizes[: self.k], sizes[self.k :] = (
            shares @ variances,
            np.maximum(1 - shares.sum(axis=0), 0) @ variances,
        )
        sizes = np.minimum(GRADED * (sizes + EPSILON * first), first)
        return sizes * max(EPSILON * max(len(variances), 16), self.rounding)
