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
SMALL = 32  # larger or few systems are left to LAPACK, whose cost for each call outweighs solving a small one


def fill(Z: Matrix, gaps: Matrix, P: Matrix, weights: Vector | None) -> Matrix:
    """Put each gap of Z, which holds 0, at its mean. Returns (p, p) the sum of the gaps' covariances."""
    pulls, p, (all_rows, all_columns) = Z @ P, len(P), np.nonzero(gaps)
    doubt = np.zeros(p * p)
    for members in _alike(all_rows, lambda g: g * g):
        rows, columns = all_rows[members.T], all_columns[members.T]
        cells = columns[:, :, None] * p + columns[:, None, :]
        C = np.linalg.inv(P.take(cells))
        Z[rows, columns] = -np.einsum("rij,rj->ri", C, pulls[rows, columns])
        doubt += np.bincount(
            cells.ravel(), (C if weights is None else C * weights[rows[:, :1], None]).ravel(), p * p
        )
    return doubt.reshape(p, p)


@dataclass(frozen=True, eq=False)
class Precision:
    """Probabilistic PCA spreads the variance that was not kept evenly. Its P is a multiple of I - W W'."""

    components: Matrix  # (k, p)
    lengths: Vector  # (k,) of W's columns, which are the components

    @cached_property
    def W(self) -> Matrix:
        return np.multiply(self.components.T, self.lengths, order="C")

    def fills(self, T: Matrix, rows: Vector, columns: Vector) -> Vector:
        """The mean of each gap, given its row and column, and the rows' scores with zeros in the gaps."""
        W, U, (p, k) = self.W, T * self.lengths, self.W.shape
        found = (W @ U.T).take(columns * len(U) + rows)
        by_table = max(k, SMALL) if p <= DENSE_COLUMNS else 0
        for members in _alike(rows, lambda g: g * (g if g <= by_table else max(g, k))):
            at, g = columns[members], len(members)
            if g <= by_table:
                found[members] = _solved(self._dense, at, found[members])
                continue
            At = (A := W[at.T]).transpose(0, 2, 1)
            if g <= k:
                found[members] = np.linalg.solve(np.eye(g) - A @ At, found[members.T, None])[:, :, 0].T
            else:  # the same, by the smaller system
                found[members] = (A @ np.linalg.solve(np.eye(k) - At @ A, U[rows[members[0]], :, None]))[
                    :, :, 0
                ].T
        return found

    def blame(self, Z: Matrix) -> Matrix:
        """(b, p) the share of z P z' that would go if one cell took the value that the others predict."""
        pulls = Z - Z @ self.W @ self.W.T
        whole = np.maximum(np.einsum("ij,ij->i", pulls, Z), np.finfo(float).tiny)
        return np.minimum(pulls**2 / (1 - squared_norms(self.W)) / whole[:, None], 1)

    @cached_property
    def _dense(self) -> Matrix:
        return np.eye(len(self.W)) - self.W @ self.W.T


def _alike(rows: Vector, cost: Callable[[int], int]) -> Iterator[Matrix]:
    """(g, r) the numbers of the gaps of r rows that each have g. A row takes `cost(g)` cells."""
    counts = np.bincount(rows)
    by_row = np.argsort(rows.astype(np.min_scalar_type(len(counts))), kind="stable")
    starts = counts.cumsum() - counts
    for g in (np.flatnonzero(np.bincount(counts)[1:]) + 1).tolist():
        alike, step = starts[counts == g], max(SLICE_CELLS // cost(g), 1)
        for i in range(0, len(alike), step):
            yield by_row[alike[i : i + step] + np.arange(g)[:, None]]


def _solved(P: Matrix, columns: Matrix, b: Matrix) -> Matrix:
    """(g, r) for each of r sets of g columns, inv(P[columns, columns]) b, by Cholesky on all at once."""
    if (g := len(b)) > SMALL or b.shape[1] < 100:
        A = P.take(columns.T[:, :, None] * len(P) + columns.T[:, None, :])
        return np.linalg.solve(A, b.T[:, :, None])[:, :, 0].T
    R = np.empty((g, g + 1, b.shape[1]))  # its upper triangle, and then b
    for j in range(g):
        R[j, j:g], R[j, g] = P.take(columns[j] * len(P) + columns[j:]), b[j]
        R[j, j:] -= np.einsum("ir,ikr->kr", R[:j, j], R[:j, j:])
        R[j, j:] /= np.sqrt(R[j, j])
    for j in reversed(range(g)):
        b[j] = (R[j, g] - np.einsum("ir,ir->r", R[j, j + 1 : g], b[j + 1 :])) / R[j, j]
    return b
