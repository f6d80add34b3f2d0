"""A fitted kernel PCA: the verbs of `Model`, with their geometry in feature space."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pca_core.base.arrays import Matrix, Rows, Vector, squared_norms
from pca_core.base.codec import storable
from pca_core.features.block import Block
from pca_core.methods.kernel.basis import Basis
from pca_core.methods.kernel.kernels import Rbf
from pca_core.model import Model
from pca_core.models import limits as outliers

MAX_LEVERAGE = 0.9  # nearer to 1, a row's Q is rounding error, and must not be magnified
FAR = 0.99  # of the way from the training rows' mean Q to that of a row at infinity


@storable("kernel model")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class KernelModel(Model):
    """A point of feature space is held as its m coefficients c: it is sum(c_j phi(z_j)).

    `components` is (k, m): each landmark's score on each component.
    """

    coefficients: Matrix  # (k, m)  the components' unit vectors
    centre: Vector  # (m,)    the mean of the training rows' images

    @property
    def basis(self) -> Basis:
        return self.digest.summarizer.basis

    @property
    def landmarks(self) -> Matrix:
        """(m, all columns) in their own units."""
        return self.scaling.undo(self.basis.Z)

    def calibrated(self, sample: Block) -> KernelModel:
        """The model with a novelty threshold from some of its training rows.

        A training row draws the components towards itself, so its Q is lower than a new row's would be.
        As in regression, dividing by (1 - leverage)^2 undoes that. It matters when k is not small beside n.
        """
        X, n = sample.X[:, self.scaling.used], self.n_samples
        T = self.project(X)
        leverage = np.minimum(1 / n + squared_norms(T * self.whitening) / (n - 1), MAX_LEVERAGE)
        return outliers.calibrated(self, sample, self.residual(X, T) / (1 - leverage) ** 2)

    @property
    def q_ceiling(self) -> float:
        """Under rbf, Q levels off: all far rows have k(x, Z) = 0, and so the same Q."""
        if not isinstance(self.basis.kernel, Rbf):
            return np.inf
        mean, n = self.summary.moments.mean, self.n_samples
        far = 1 + mean @ self.centre - np.square(self.coefficients @ mean).sum()
        usual = (self.total_variance - self.eigenvalues[: self.n_components].sum()) * (n - 1) / n
        return float(usual + FAR * (far - usual))

    def project(self, X: Rows) -> Matrix:
        mean = self.summary.moments.mean
        return np.vstack([(self.basis.at(Y) - mean) @ self.coefficients.T for Y in self._slices(X)])

    def restore(self, T: Matrix) -> Matrix:
        points = (self.centre + T[rows] @ self.coefficients for rows in self.basis.slices(len(T)))
        return np.vstack([self.basis.preimages(C) for C in points])

    def residual(self, X: Rows, T: Matrix) -> Vector:
        """|phi(x) - centre|^2 - |T|^2, which includes what lies outside the landmarks' span."""
        parts = [self.basis.diagonal(Y) - 2 * (self.basis.at(Y) @ self.centre) for Y in self._slices(X)]
        return np.maximum(
            np.concatenate(parts) + self.summary.moments.mean @ self.centre - squared_norms(T), 0
        )

    def _slices(self, X: Rows) -> Iterator[Matrix]:
        return (self.scaling.apply(X[rows]) for rows in self.basis.slices(X.shape[0]))
