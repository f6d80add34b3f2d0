"""A block of rows as every summarizer gets it: checked, and with its gaps marked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pca_core.base.arrays import Matrix, Rows, Vector, dense, is_sparse, stack
from pca_core.base.parallel import cached

PROBES = 12
NEAR = 8  # ranges of the probes from zero: sums about zero then lose three digits at most


@dataclass(frozen=True, eq=False)
class Block:
    """Summarizers must not change a block's arrays: they may be the caller's."""

    X: Rows  # (b, p)  NaN in the gaps; never sparse if there are gaps
    gaps: Matrix | None = None  # (b, p)  True where a cell is missing; None if none is
    weights: Vector | None = None  # (b,)    how many times each row counts
    key: str = ""  # unique to this block of the input, and the same on a retry
    scratch: bool = False  # X is a copy that `about_origin` may overwrite
    span: tuple[Vector, Vector] | None = None  # `column_range` of the cells as they were read
    beside: Matrix | None = None  # (b, q)  each row's supplementary numbers, and the keys of its labels

    @classmethod
    def joined(cls, blocks: Sequence[Block], dtype: type | None = None) -> Block:
        """The rows of several blocks, in an array of its own."""
        parts, counts = [block.X for block in blocks], [block.X.shape[0] for block in blocks]
        weights = None
        if any(block.weights is not None for block in blocks):
            each = (
                np.ones(n) if b.weights is None else b.weights for b, n in zip(blocks, counts, strict=True)
            )
            weights = np.concatenate(list(each))
        has_gaps = any(block.gaps is not None for block in blocks)
        if any(map(is_sparse, parts)) and not has_gaps:
            return cls(stack(parts).astype(np.float64, copy=False), None, weights)
        X = np.concatenate(list(map(dense, parts)), dtype=np.float64 if has_gaps else dtype)
        gaps = np.isnan(X) if has_gaps else None
        return cls(X, gaps, weights, scratch=True)

    def widened(self) -> Block:
        return (
            self if self.X.dtype == np.float64 else replace(self, X=self.X.astype(np.float64), scratch=False)
        )

    def rows(self, chosen: Vector) -> Block:
        X, gaps, weights, beside = (
            x if x is None else x[chosen] for x in (self.X, self.gaps, self.weights, self.beside)
        )
        return Block(X, gaps, weights, self.key, beside=beside)

    def only(self, index: Vector) -> Block:
        """Some of the columns."""
        gaps = None if self.gaps is None else self.gaps[:, index]
        return Block(self.X[:, index], gaps if gaps is not None and gaps.any() else None, self.weights)

    @property
    def n(self) -> float:
        return self.X.shape[0] if self.weights is None else float(self.weights.sum())

    def total(self, values: Rows) -> Vector:
        """The weighted sum over the rows of a (b, q) matrix."""
        return (np.ones(self.X.shape[0]) if self.weights is None else self.weights) @ values

    @cached
    def counts(self) -> Vector:
        """(p,) how many values each column has."""
        if self.gaps is None:
            return np.full(self.X.shape[1], float(self.n))
        if self.weights is None:
            return self.n - self.gaps.sum(axis=0, dtype=np.int32).astype(np.float64)
        return self.total(~self.gaps)

    def weighted(self, values: Rows) -> Rows:
        """Each row of a (b, q) matrix times its weight."""
        if self.weights is None:
            return values
        column = self.weights[:, None]
        return values.multiply(column).tocsr() if is_sparse(values) else values * column

    def near_origin(self) -> tuple[Vector, Rows]:
        """Like `about_origin`, but many rows that lie about zero stay as they are, and cost no copy.

        Two sets of probes must both find them so, lest one far row be taken for their spread.
        """
        X, (rows, p) = self.X, self.X.shape
        if self.gaps is None and self.weights is None and not is_sparse(X) and rows >= 8 * PROBES:
            probes = X[:: rows // (2 * PROBES)][: 2 * PROBES].reshape(2, PROBES, p)
            if (np.abs(probes[0, 0]) <= NEAR * np.ptp(probes, axis=1).min(axis=0)).all():
                return np.zeros(p), X
        return self.about_origin()

    def about_origin(self) -> tuple[Vector, Rows]:
        """An origin c near the rows, and X - c with zeros in the gaps.

        Sparse rows stay sparse: only their mostly non-zero columns can cancel, so only those move.
        """
        X = self.X
        if is_sparse(X):
            from scipy.sparse import csr_array

            filled = np.bincount(X.indices, minlength=X.shape[1]) > X.shape[0] / 2
            if not filled.any():
                return np.zeros(X.shape[1]), X
            origin = np.where(filled, self.total(X) / self.n, 0.0)
            return origin, X - csr_array(np.ones((X.shape[0], 1))) @ csr_array(origin[None, :])
        if self.gaps is None:
            origin = self.total(X) / self.n
            return origin, np.subtract(X, origin, out=X if self.scratch else None)
        D = self.with_gaps_at(0.0, X if self.scratch else X.copy(order=self.order))
        origin = self.total(D) / np.where(self.counts > 0, self.counts, 1)
        D -= origin
        return origin, self.with_gaps_at(0.0, D)

    @property
    def order(self) -> Literal["C", "F"]:
        return "F" if self.X.flags.f_contiguous else "C"

    @cached
    def places(self) -> Vector:
        """Of the gaps, counted in that `order`. Indexing by them is far quicker than by a mask."""
        assert self.gaps is not None
        return np.flatnonzero(self.gaps.ravel(self.order))

    def gap_cells(self) -> tuple[Vector, Vector]:
        """The row and the column of each of `places`."""
        slow = self.places // (length := self.X.shape[self.order == "C"])
        return (
            (slow, self.places - slow * length) if self.order == "C" else (self.places - slow * length, slow)
        )

    def with_gaps_at(self, values: Vector | float, cells: Matrix) -> Matrix:
        """`cells`, which are contiguous in that `order`, changed in place."""
        cells.ravel(self.order)[self.places] = values
        return cells
