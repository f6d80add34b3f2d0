"""Projections whose components are orthonormal combinations of the columns."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pca_core.base.arrays import EPSILON, Matrix, Rows, Vector, is_sparse, squared_norms
from pca_core.base.errors import InputError
from pca_core.features.block import Block
from pca_core.models import rotation, spectrum
from pca_core.models.projection import Projection
from pca_core.models.spectrum import GRADED

SLICE_CELLS = 1 << 20
NEAR = {
    8: 100,
    4: 3,
}  # by the bytes of a cell: rows whose mean is within so many deviations of 0 cancel nothing


@dataclass(frozen=True, eq=False, kw_only=True)
class Linear(Projection):
    @property
    def title(self) -> str:
        return "Correlation PCA" if self.scaling.scaled else "Covariance PCA"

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

    def distances(self, block: Block, T: Matrix) -> tuple[Vector, Vector]:
        """No gap counts against its row."""
        T2, Q = super().distances(block, T)
        if block.gaps is not None:
            rows = block.gaps.any(axis=1)
            Z = self._completed(self.scaling.apply(block.X[rows]), block.gaps[rows])
            T = Z @ self.components.T
            T2[rows], Q[rows] = squared_norms(T * self.whitening), squared_norms(Z - self.restore(T))
        return T2, Q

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

    def _completed(self, Z: Matrix, gaps: Matrix) -> Matrix:
        """Z, changed in place so that each gap holds the value that its row's other cells predict.

        That is the conditional mean under probabilistic PCA, which spreads the variance that was not kept
        evenly. Its inverse covariance is a multiple of I - W W', so with A for the gaps' rows of W, and zeros
        in the gaps of z, they take inv(I - A A') A W'z.
        """
        (k, p), values = self.components.shape, self.eigenvalues[: self.k]
        noise = (self.total_variance - values.sum()) / (p - k) if p > k else values[-1]
        noise = max(noise, spectrum.ROUNDING * values[0])
        W = self.components.T * np.sqrt(1 - noise / np.maximum(values, noise))
        Z[gaps] = 0
        U, counts = (Z @ W)[:, :, None], gaps.sum(axis=1)
        for g in np.unique(counts):
            alike, step = np.flatnonzero(counts == g), max(SLICE_CELLS // (g * k), 1)
            for rows in np.split(alike, range(step, len(alike), step)):
                columns = np.nonzero(gaps[rows])[1].reshape(-1, g)
                A = W[columns]  # (rows, g, k)
                At = A.transpose(0, 2, 1)
                if g <= k:
                    fill = np.linalg.solve(np.eye(g) - A @ At, A @ U[rows])
                else:  # the same, by the smaller system
                    fill = A @ np.linalg.solve(np.eye(k) - At @ A, U[rows])
                Z[rows[:, None], columns] = fill[:, :, 0]
        return Z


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
