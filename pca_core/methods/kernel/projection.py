"""The geometry of kernel PCA, in feature space."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pca_core.base.arrays import Matrix, Rows, Vector, squared_norms
from pca_core.base.errors import InputError
from pca_core.methods.kernel.basis import Basis
from pca_core.methods.kernel.kernels import Rbf, squared_distances
from pca_core.models.projection import Projection

FAR = 0.99  # of the way from the training rows' mean Q to that of a row at infinity


@dataclass(frozen=True, eq=False, kw_only=True)
class KernelProjection(Projection):
    """A point of feature space is held as its m coefficients c: it is sum(c_j phi(z_j)).

    `components` is (k, m): each landmark's score on each component.
    """

    basis: Basis
    coefficients: Matrix  # (k, m)  the components' unit vectors
    centre: Vector  # (m,)    the mean of the training rows' images
    kernel_mean: Vector  # (m,)    and of their k(x, Z)

    holds_rows = True

    @property
    def title(self) -> str:
        return "Kernel PCA"

    @property
    def landmarks(self) -> Matrix:
        """(m, all features) in the features' units."""
        return self.scaling.undo(self.basis.Z)

    def directions(self, purpose: str) -> Matrix:
        raise InputError(f"{purpose}: a --kernel model's components are not combinations of the columns")

    @property
    def dimensions(self) -> float:
        return self.n_samples - 1

    @property
    def alarming(self) -> Vector:
        """T2 flags nothing, because a novel row has small scores."""
        return np.array([False, len(self.rest[0]) > 0 or self.n_samples - 1 <= self.k])

    def bounded(self, T2: float, Q: float) -> tuple[float, float]:
        """If the rows say nothing, one is flagged that is further from the components than they are wide."""
        return np.inf, float(min(Q if np.isfinite(Q) else self.total_variance, self.q_ceiling))

    def causes(self, X: Rows) -> tuple[Vector, Vector]:
        """Of a row's squared distance from its nearest landmark."""
        Z = self.basis.Z
        squares = np.vstack(
            [np.square(Y - Z[squared_distances(Y, Z).argmin(axis=1)]) for Y in self._slices(X)]
        )
        return squares.argmax(axis=1), squares.max(axis=1) / np.maximum(squares.sum(axis=1), 1e-300)

    @property
    def q_ceiling(self) -> float:
        """The most that Q's limit may be. Under rbf all far rows have k(x, Z) = 0, and so the same Q."""
        if not isinstance(self.basis.kernel, Rbf):
            return np.inf
        mean, n = self.kernel_mean, self.n_samples
        far = 1 + mean @ self.centre - np.square(self.coefficients @ mean).sum()
        usual = (self.total_variance - self.eigenvalues[: self.k].sum()) * (n - 1) / n
        return float(usual + FAR * (far - usual))

    def project(self, X: Rows) -> Matrix:
        return np.vstack(
            [(self.basis.at(Y) - self.kernel_mean) @ self.coefficients.T for Y in self._slices(X)]
        )

    def restore(self, T: Matrix) -> Matrix:
        points = (self.centre + T[rows] @ self.coefficients for rows in self.basis.slices(len(T)))
        return np.vstack([self.basis.preimages(C) for C in points])

    def residual(self, X: Rows, T: Matrix) -> Vector:
        """|phi(x) - centre|^2 - |T|^2, which includes what lies outside the landmarks' span."""
        parts = [self.basis.diagonal(Y) - 2 * (self.basis.at(Y) @ self.centre) for Y in self._slices(X)]
        return np.maximum(np.concatenate(parts) + self.kernel_mean @ self.centre - squared_norms(T), 0)

    def _slices(self, X: Rows) -> Iterator[Matrix]:
        return (self.scaling.apply(X[rows]) for rows in self.basis.slices(X.shape[0]))
