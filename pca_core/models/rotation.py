"""Varimax and promax, with Kaiser normalisation: each column's loadings are given length 1 first.

A rotation is a (k, k) matrix M. With A = components' sqrt(eigenvalues) and whitened scores W, the rotated
loadings are A M and the rotated whitened scores are W inv(M)', so their product is still W A'.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pca_core.base.arrays import Matrix, Vector
from pca_core.base.errors import InputError
from pca_core.models import spectrum

MAX_SWEEPS = 300
SETTLED = 1e-10  # radians
CLOSE_ENOUGH = 1e-5
PROMAX_POWER = 4
UNSETTLED = (
    f"The rotation was still turning after {MAX_SWEEPS} sweeps: these components have no clear simple "
    "structure. Scores and reconstructions are valid; fewer --components would be easier to read."
)


@dataclass(frozen=True, eq=False)
class Rotation:
    matrix: Matrix  # (k, k) M
    variances: Vector  # (k,) each rotated component's sum of squared loadings, descending
    converged: bool

    @property
    def correlations(self) -> Matrix:
        """(k, k) between the rotated scores: the identity for varimax."""
        return np.linalg.inv(self.matrix.T @ self.matrix)

    def apply(self, W: Matrix, whiten: bool) -> Matrix:
        """Rotated scores from whitened, unrotated ones. Their variances are 1, or else `variances`."""
        return W @ (np.linalg.inv(self.matrix).T * (1 if whiten else np.sqrt(self.variances)))

    def undo(self, scores: Matrix, whiten: bool) -> Matrix:
        return scores @ (self.matrix / (1 if whiten else np.sqrt(self.variances))).T


def of(A: Matrix, kind: str) -> Rotation:
    """The rotation of the (p, k) loadings A."""
    M, converged = varimax(A)
    if kind == "promax":
        M = M @ promax(A @ M)
    loadings = A @ M
    variances = np.square(loadings).sum(axis=0)
    order = np.argsort(-np.round(variances / variances.max(), 9), kind="stable")
    return Rotation((M * spectrum.signs(loadings.T))[:, order], variances[order], converged)


def varimax(A: Matrix) -> tuple[Matrix, bool]:
    """The orthogonal M that spreads the squares of A M most, and whether the search settled.

    This is Kaiser's method: turn each pair of components (x, y) by its best angle, a quarter of
    arg(sum(w^4) - sum(w^2)^2 / p) for w = x + iy. Unlike a gradient step, it can leave a symmetric start.
    """
    p, k = A.shape
    state = np.hstack([_normalised(A).T, np.eye(k)])  # a component's loadings, then its column of M
    for _ in range(MAX_SWEEPS):
        largest = 0.0
        for x, y in _rounds(k):
            w = state[x] + 1j * state[y]
            squares = np.square(w[:, :p])
            gain = np.einsum("ij,ij->i", squares, squares) - squares.sum(axis=1) ** 2 / p
            angles = np.where(np.abs(gain) > spectrum.ROUNDING * p, np.angle(gain) / 4, 0)
            w *= np.exp(-1j * angles)[:, None]
            state[x], state[y] = w.real, w.imag
            largest = max(largest, np.abs(angles).max(initial=0))
        if largest < SETTLED:
            break
    return state[:, p:].T, bool(largest < CLOSE_ENOUGH)


def promax(A: Matrix) -> Matrix:
    """The oblique M that takes varimax loadings closest to a power of their normalised selves."""
    normalised = _normalised(A)
    target = np.sign(normalised) * np.abs(normalised) ** PROMAX_POWER
    M = np.linalg.lstsq(A, target, rcond=None)[0]
    M /= np.linalg.norm(M, axis=0)
    if np.linalg.cond(M) > 1e8:
        raise InputError(
            "--rotate promax makes some components the same; keep fewer --components, or use varimax"
        )
    return M * np.linalg.norm(np.linalg.inv(M), axis=1)  # so that each score has variance 1


def _normalised(A: Matrix) -> Matrix:
    """Rows of length 1. A row that is only rounding error has no direction, and stays near 0."""
    lengths = np.linalg.norm(A, axis=1, keepdims=True)
    return A / np.where(lengths > spectrum.ROUNDING * lengths.max(), lengths, lengths.max())


def _rounds(k: int) -> Iterator[tuple[Vector, Vector]]:
    """Every pair of 0..k-1 once, in rounds of disjoint pairs, each of which is turned in one step."""
    x = np.arange(k)
    for total in range(k):
        y = (total - x) % k
        yield x[x < y], y[x < y]
