"""What moments need besides (n, e, f, U) once rows have gaps: the same sums for each pair of columns."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pca_core.base.arrays import Matrix, Vector
from pca_core.features.block import Block


@dataclass(frozen=True, eq=False)
class Pairs:
    """Entry (i, j) sums over the rows that have both column i and column j."""

    N: Matrix  # (p, p)  how many rows
    E: Matrix  # (p, p)  sum of x_i - origin_i
    F: Matrix | None  # (p, p)  sum of its square; only --missing pairwise needs it

    @classmethod
    def complete(cls, n: float | Matrix, e: Vector, f: Vector | None) -> Pairs:
        """The pairs of rows without gaps. These are views, and take no memory."""
        N, E, F = (
            None if x is None else np.broadcast_to(np.asarray(x, float)[..., None], (*e.shape, e.shape[-1]))
            for x in (n, e, f)
        )
        return cls(N, E, F)  # type: ignore[arg-type]

    @classmethod
    def of(cls, block: Block, D: Matrix, squares: bool) -> Pairs:
        """The pairs of a block whose deviations are D, which is spoilt. Columns without gaps cost nothing."""
        assert block.gaps is not None
        p, gappy = D.shape[1], np.flatnonzero(block.gaps.any(axis=0))
        if len(gappy) > p // 2:
            gappy = np.arange(p)
        present = ~(block.gaps if len(gappy) == p else block.gaps[:, gappy])
        weighted = block.weighted(present.astype(np.float64))

        def paired(values: Matrix) -> Matrix:
            if len(gappy) == p:
                return values.T @ weighted
            sums = np.repeat(block.total(values)[:, None], p, axis=1)
            sums[:, gappy] = values.T @ weighted
            return sums

        N = np.full((p, p), float(block.n))
        N[gappy, :], N[:, gappy] = block.counts[gappy, None], block.counts[gappy]
        if block.weights is None and block.n < 2**24:  # float32 counts exactly this far, and twice as fast
            ones = present.astype(np.float32)
            N[np.ix_(gappy, gappy)] = ones.T @ ones
        else:
            N[np.ix_(gappy, gappy)] = present.T @ weighted
        return cls(N, paired(D), paired(np.square(D, out=D)) if squares else None)

    def move(self, d: Vector, i: slice) -> Matrix:
        """What some rows of U gain when d is added to every row."""
        N, left, right = self.N[..., i, :] / 2, d[..., i, None], d[..., None, :]
        return left * (self.E[..., i].swapaxes(-1, -2) + N * right) + (self.E[..., i, :] + N * left) * right

    def moved(self, d: Vector) -> Pairs:
        """The sums after d is added to every row."""
        E = self.E + d[..., None] * self.N
        return Pairs(self.N, E, None if self.F is None else self.F + d[..., None] * (self.E + E))

    def __add__(self, other: Pairs) -> Pairs:
        F = None if self.F is None or other.F is None else self.F + other.F
        return Pairs(self.N + other.N, self.E + other.E, F)

    def select(self, index: Vector) -> Pairs:
        grid = ..., index[:, None], index
        return Pairs(self.N[grid], self.E[grid], None if self.F is None else self.F[grid])
