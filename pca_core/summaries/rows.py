"""Moments of wide rows, held as the rows themselves for as long as those are the smaller.

A `Stack` travels. It holds blocks, and multiplies them out once they have more rows than columns: one large
product, in place of a p x p matrix for each block. If few rows ever come, it ends as a `Factor` F, with
scatter F'F, and no p x p matrix is formed at all.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pca_core.base import budget
from pca_core.base.arrays import EPSILON, Matrix, Vector, dense, squared_norms
from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.features.block import Block
from pca_core.summaries.base import Summarizer, alignment
from pca_core.summaries.moments import MAX_COLUMNS, Moments, MomentsSummarizer

SHARED_COLUMNS = 2048  # past here a block has fewer rows than columns, so products come only from stacks


@dataclass(frozen=True, eq=False)
class Stack:
    summarizer: MomentsSummarizer
    blocks: tuple[Block, ...]
    earlier: Moments | None = None  # of the rows that were multiplied out

    @property
    def columns(self) -> Names:
        return self.summarizer.columns

    @property
    def fingerprint(self) -> str:
        return self.summarizer.fingerprint

    @property
    def n(self) -> float:
        return sum(block.n for block in self.blocks) + (self.earlier.n if self.earlier else 0)

    @property
    def rows(self) -> int:
        return sum(block.X.shape[0] for block in self.blocks)

    def __add__(self, other: Stack) -> Stack:
        if alignment(self, other):
            return Stack(self.summarizer, (), self.moments() + other.moments())
        earlier = (
            self.earlier + other.earlier if self.earlier and other.earlier else self.earlier or other.earlier
        )
        return Stack(self.summarizer, self.blocks + other.blocks, earlier).bounded()

    def bounded(self) -> Stack:
        return Stack(self.summarizer, (), self.moments()) if self.rows > len(self.columns) else self

    def moments(self) -> Moments:
        if not self.blocks:
            return self.earlier or self.summarizer.empty()
        moments = self.summarizer(Block.joined(self.blocks))
        return self.earlier + moments if self.earlier else moments


@dataclass(frozen=True, eq=False)
class Factor:
    """Moments whose scatter is F'F, with each gap at its column's mean."""

    columns: Names
    fingerprint: str
    n: float
    counts: Vector  # (p,)    how many values each column has
    origin: Vector  # (p,)
    e: Vector  # (p,)    sum of x - origin
    F: Matrix  # (r, p)

    rounding = EPSILON

    @classmethod
    def of(cls, stack: Stack) -> Factor:
        """F is the centred rows. It must be `turned` before it is stored."""
        block = Block.joined(stack.blocks, dtype=np.float64)
        origin, F = Block(dense(block.X), block.gaps, block.weights, scratch=True).about_origin()
        e = block.total(F)
        offset = e / np.where(block.counts > 0, block.counts, 1)
        np.subtract(F, offset, out=F, where=True if block.gaps is None else ~block.gaps)
        if block.weights is not None:
            F *= np.sqrt(block.weights)[:, None]
        return cls(stack.columns, stack.fingerprint, block.n, block.counts, origin, e, F)

    @property
    def mean(self) -> Vector:
        return self.origin + self.e / np.where(self.counts > 0, self.counts, 1)

    @property
    def f(self) -> Vector:
        """The sum of (x - mean)^2."""
        return squared_norms(self.F.T)

    def turned(self, Q: Matrix) -> Factor:
        """With Q' the left singular vectors, this leaves singular values times right vectors, and no row."""
        return replace(self, F=Q @ self.F)

    def moments(self) -> Moments:
        self._require_no_gaps()
        if (p := len(self.columns)) > MAX_COLUMNS:
            raise InputError(
                f"the sum has too many rows to stay exact on {p:,} columns; fit all the rows again"
            )
        F = np.vstack([self.F, self.e / np.sqrt(self.n)])
        return Moments(self.columns, self.fingerprint, self.n, self.origin, self.e, F.T @ F)

    def __add__(self, other: Any) -> Factor | Moments:
        """The scatter of both is that of each, and one more row for the step between their means."""
        if not isinstance(other, Factor) or len(self.F) + len(other.F) >= len(self.columns):
            return self.moments() + other
        for side in (self, other):
            side._require_no_gaps()
        order: Any = alignment(self, other) or slice(None)
        step = (other.origin[order] - self.origin) + (other.e[order] / other.n - self.e / self.n)
        n = self.n + other.n
        F = np.vstack([self.F, other.F[:, order], step * np.sqrt(self.n * other.n / n)])
        return replace(
            self, n=n, counts=np.full(len(step), float(n)), e=self.e * (n / self.n) + other.n * step, F=F
        )

    def __radd__(self, other: Any) -> Moments:
        return other + self.moments()

    def _require_no_gaps(self) -> None:
        if (self.counts < self.n * (1 - 1e-12)).any():
            raise InputError(
                "cannot add a summary of few rows with gaps, which hold the means of its own rows; "
                "fit all the rows together, or fit the parts with --missing drop or --mode regular"
            )


@dataclass(frozen=True)
class RowsSummarizer(Summarizer):
    moments: MomentsSummarizer
    few: int  # up to this many rows end as a factor

    takes_float32 = True

    @property
    def shares_blas(self) -> bool:
        return len(self.moments.columns) > SHARED_COLUMNS

    @property
    def summary_bytes(self) -> int:
        p = len(self.moments.columns)
        return 8 * p * self.few if self.few >= p // 2 + 1 or p > MAX_COLUMNS else self.moments.summary_bytes

    def block_rows(self, p: int) -> int:
        return budget.block_rows(p, budget.BLOCK_BYTES) if self.shares_blas else super().block_rows(p)

    def empty(self) -> Stack:
        return Stack(self.moments, ())

    def __call__(self, block: Block) -> Stack:
        return Stack(self.moments, (Block(block.X, block.gaps, block.weights),)).bounded()

    def finish(self, summary: Stack) -> tuple[Summarizer, Factor | Moments]:
        few = summary.earlier is None and 0 < summary.rows <= self.few
        return self.moments, Factor.of(summary) if few else summary.moments()
