"""A row sample that is the same under any split and order of the input.

It holds the distinct rows with the smallest keys. Such a row is among the smallest in every part that has
it, so its total weight is exact.

Alone, that would likely miss a row that makes up most of the input. So the weights are also summed in a
count-min sketch (Cormode and Muthukrishnan), and the rows that it finds heavy are kept too. A row with some
share of the whole has that share of at least one part, at every level of the adding, so none is lost.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pca_core.base.arrays import Matrix, Rows, Vector, dense
from pca_core.base.names import Names
from pca_core.features.block import Block
from pca_core.summaries.base import Summarizer, alignment
from pca_core.summaries.keys import row_keys, salts
from pca_core.summaries.margins import Margins

TABLES, BUCKETS = 4, 1 << 16  # each table is indexed by its own 16 bits of the key


@dataclass(frozen=True, eq=False)
class Sample:
    """The first `size` rows are the uniform sample. Any after them are there because they may be heavy."""

    columns: Names
    fingerprint: str
    size: int
    n: float  # all the rows, or the sum of their weights
    margins: Margins  # of all the rows
    sketch: Matrix  # (TABLES, BUCKETS)  the weight of all the rows, by key
    keys: Vector  # (s,)    ascending
    weights: Vector  # (s,)    how many times each row occurs; exact for the first `size`
    X: Rows  # (s, p)  NaN in the gaps

    @property
    def complete(self) -> bool:
        """Whether every distinct row of the input is here."""
        return len(self.keys) < self.size

    def __add__(self, other: Sample) -> Sample:
        if order := alignment(self, other):
            other = replace(other, margins=other.margins.select(order), X=other.X[:, order])
        return replace(
            self,
            n=self.n + other.n,
            margins=self.margins + other.margins,
            sketch=self.sketch + other.sketch,
            keys=np.concatenate([self.keys, other.keys]),
            weights=np.concatenate([self.weights, other.weights]),
            X=np.concatenate([self.X, other.X]),
        ).thinned()

    def thinned(self) -> Sample:
        """Join equal rows, and drop those that no further input could bring into `block`."""
        keys, first, group = np.unique(self.keys, return_index=True, return_inverse=True)
        kept = self._estimates(keys) >= self._heavy_weight / 2  # half leaves room for the sketch's error
        kept[: self.size] = True
        weights = np.bincount(group, self.weights)
        return replace(self, keys=keys[kept], weights=weights[kept], X=dense(self.X[first[kept]]))

    def block(self) -> Block:
        """The rows in random order, weighted so that they stand for the whole input."""
        X, weights = self.X, self.weights
        if not self.complete:
            estimates = self._estimates(self.keys)
            heavy = estimates >= self._heavy_weight
            light = ~heavy & (np.arange(len(X)) < self.size)
            stands_for = max((self.n - estimates[heavy].sum()) / weights[light].sum(), 1)
            X, weights = X[heavy | light], np.where(heavy, estimates, weights * stands_for)[heavy | light]
        gaps = np.isnan(X)
        return Block(X, gaps if gaps.any() else None, weights)

    @property
    def _heavy_weight(self) -> float:
        """A thousandth of the input; more for a small sample, which heavy rows must not outgrow."""
        return self.n * max(1e-3, 10 / self.size)

    def _estimates(self, keys: Vector) -> Vector:
        """Each key's weight in the input: never too low, and too high by about n / BUCKETS."""
        return np.take_along_axis(self.sketch, _buckets(keys), axis=1).min(axis=0)


@dataclass(frozen=True)
class SampleSummarizer(Summarizer):
    columns: Names
    size: int
    seed: int = 0

    @property
    def fingerprint(self) -> str:
        return f"sample of {self.size}, seed {self.seed}"

    @property
    def summary_bytes(self) -> int:
        return 8 * (TABLES * BUCKETS + (self.size * 6 // 5 + 4) * (len(self.columns) + 2))

    @cached_property
    def _salts(self) -> Vector:
        return salts(self.columns, self.seed)

    def keys(self, X: Rows) -> Vector:
        return row_keys(X, self._salts)

    def empty(self) -> Sample:
        p = len(self.columns)
        return self._sample(
            0, Margins(*np.zeros((4, p))), np.zeros(0, np.uint64), np.zeros(0), np.zeros((0, p))
        )

    def __call__(self, block: Block) -> Sample:
        keys = self.keys(block.X)
        weights = np.ones(len(keys)) if block.weights is None else block.weights
        return self._sample(
            block.n, Margins.of(block, *block.about_origin()), keys, weights, block.X
        ).thinned()

    def _sample(self, n: float, margins: Margins, keys: Vector, weights: Vector, X: Rows) -> Sample:
        sketch = np.array([np.bincount(row, weights, BUCKETS) for row in _buckets(keys)], dtype=np.float64)
        return Sample(self.columns, self.fingerprint, self.size, n, margins, sketch, keys, weights, X)


def _buckets(keys: Vector) -> Matrix:
    """(TABLES, b) where each key falls in each table."""
    return keys.astype("<u8").view("<u2").reshape(-1, TABLES).T
