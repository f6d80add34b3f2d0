"""What a Gaussian row's observed cells say of its gaps.

With P the inverse covariance, and zeros in the gaps g of a centred row z, the gaps have covariance
inv(P[g, g]) and mean -inv(P[g, g]) (z P)[g]. Rows with equally many gaps are solved together.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pca_core.base.arrays import Matrix, Vector, squared_norms

SLICE_CELLS = 1 << 18
DENSE_COLUMNS = 1024  # up to here, a whole P is quicker than its factor
SMALL = 16  # larger systems are left to LAPACK, whose cost for each call outweighs solving a small one


def fill(Z: Matrix, gaps: Matrix, P: Matrix, weights: Vector | None) -> Matrix:
    """Put each gap of Z, which holds 0, at its mean. Returns (p, p) the sum of the gaps' covariances."""
    pulls, p = Z @ P, len(P)
    doubt = np.zeros(p * p)
    for rows, columns in _alike(np.flatnonzero(gaps), p, lambda g: g * g):
        cells = columns[:, :, None] * p + columns[:, None, :]
        C = np.linalg.inv(P.take(cells))
        Z[rows, columns] = -np.einsum("rij,rj->ri", C, pulls[rows, columns])
        doubt += np.bincount(
            cells.ravel(), (C if weights is None else C * weights[rows, None]).ravel(), p * p
        )
    return doubt.reshape(p, p)


@dataclass(frozen=True, eq=False)
class Precision:
    """Probabilistic PCA spreads the variance that was not kept evenly. Its P is a multiple of I - W W'."""

    W: Matrix  # (p, k)

    def fill(self, Z: Matrix, places: Vector) -> None:
        """Put each gap of Z, which holds 0, at its mean. `places` are the gaps, counted along the rows."""
        W, (p, k) = self.W, self.W.shape
        U = Z @ W
        pulls = U @ W.T if p <= DENSE_COLUMNS else None
        for rows, columns in _alike(
            places, p, lambda g: g * (g if g <= SMALL and pulls is not None else max(g, k))
        ):
            if (g := columns.shape[1]) <= max(k, SMALL) and pulls is not None:
                by_gap = np.ascontiguousarray(columns.T)
                Z[rows, columns] = _solved(
                    self._dense.take(by_gap[:, None] * p + by_gap), pulls[rows.T, by_gap]
                ).T
                continue
            A, u = W[columns], U[rows[:, 0], :, None]  # (rows, g, k)
            At = A.transpose(0, 2, 1)
            if g <= k:
                Z[rows, columns] = np.linalg.solve(np.eye(g) - A @ At, A @ u)[:, :, 0]
            else:  # the same, by the smaller system
                Z[rows, columns] = (A @ np.linalg.solve(np.eye(k) - At @ A, u))[:, :, 0]

    def blame(self, Z: Matrix) -> Matrix:
        """(b, p) the share of z P z' that would go if one cell took the value that the others predict."""
        pulls = Z - Z @ self.W @ self.W.T
        whole = np.maximum(np.einsum("ij,ij->i", pulls, Z), np.finfo(float).tiny)
        return np.minimum(pulls**2 / (1 - squared_norms(self.W)) / whole[:, None], 1)

    @cached_property
    def _dense(self) -> Matrix:
        return np.eye(len(self.W)) - self.W @ self.W.T


def _alike(places: Vector, p: int, cost: Callable[[int], int]) -> Iterator[tuple[Matrix, Matrix]]:
    """(r, 1) some rows that each have g gaps, and (r, g) their columns. A row takes `cost(g)` cells."""
    counts = np.bincount(places // p)
    starts = counts.cumsum() - counts
    for g in (np.flatnonzero(np.bincount(counts)[1:]) + 1).tolist():
        alike, step = np.flatnonzero(counts == g)[:, None], max(SLICE_CELLS // cost(g), 1)
        for rows in (alike[i : i + step] for i in range(0, len(alike), step)):
            yield rows, places[starts[rows] + np.arange(g)] - rows * p


def _solved(A: Matrix, b: Matrix) -> Matrix:
    """(g, r) the solutions of r positive definite systems, (g, g, r) and (g, r). Both are overwritten."""
    if (g := len(b)) > SMALL:
        return np.linalg.solve(A.transpose(2, 0, 1), b.T[:, :, None])[:, :, 0].T
    for j in range(g - 1):
        factors = A[j, j + 1 :] / A[j, j]
        A[j + 1 :, j + 1 :] -= factors[:, None] * A[j, j + 1 :]
        b[j + 1 :] -= factors * b[j]
    for j in reversed(range(g)):
        b[j] /= A[j, j]
        b[:j] -= A[:j, j] * b[j]
    return b
