"""The regular job's summary: (n, e, f, U).

From Zhang, Wang and Li, "Application of Distributed Parallel PCA Algorithm in Large Sample Data Sets":

    e = sum(x)    f = sum(x * x)    U = sum(x'x)    (n - 1) Cov = U - e'e / n

Taken about zero these cancel: a column of 1.7e9 plus unit noise gets variance 537. So x is measured from
an origin near the data. With d = old origin - new origin, moving the sums is exact:

    e_new = e + n d    U_new = U + d'e + e'd + n d'd
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from pca_core.base.arrays import Matrix, Vector, dense
from pca_core.base.codec import storable
from pca_core.base.names import Names
from pca_core.features.block import Block
from pca_core.summaries.base import alignment
from pca_core.summaries.pairs import Pairs


@storable("moments")
@dataclass(frozen=True, eq=False)
class Moments:
    """The sums (n, e, f, U) of some rows, taken about `origin`. A gap adds nothing to any sum."""

    columns: Names
    fingerprint: str
    n: float  # rows, or the sum of their weights
    origin: Vector  # (p,)
    e: Vector  # (p,)    sum of x - origin
    U: Matrix  # (p, p)  sum of its outer products
    pairs: Pairs | None = None  # only if some row has a gap

    @property
    def f(self) -> Vector:
        return self.U.diagonal()

    @property
    def counts(self) -> Vector:
        """How many values each column has."""
        return np.full(len(self.e), float(self.n)) if self.pairs is None else self.pairs.N.diagonal()

    @property
    def mean(self) -> Vector:
        return self.origin + self.e / _nonzero(self.counts)

    def about(self, origin: Vector) -> Moments:
        """The same rows, measured from another origin."""
        d = self.origin - origin
        if self.pairs is None:
            half, pairs = np.outer(d, self.e + self.n * d / 2), None
        else:
            half, pairs = d[:, None] * (self.pairs.E.T + self.pairs.N * d / 2), self.pairs.moved(d)
        U = half + half.T  # d'e + e'd + n d'd, exactly symmetric
        U += self.U
        return replace(self, origin=origin, e=self.e + self.counts * d, U=U, pairs=pairs)

    def __add__(self, other: Moments) -> Moments:
        if order := alignment(self, other):
            other = replace(other.select(np.array(order)), columns=self.columns)
        if not (self.n and other.n):
            return self if self.n else other
        share = other.counts / _nonzero(self.counts + other.counts)
        origin = np.where(share < 1, self.origin + share * (other.origin - self.origin), other.origin)
        a, b = self.about(origin), other.about(origin)
        pairs = None
        if gappy := a.pairs or b.pairs:
            pairs = a.all_pairs(gappy.F is not None) + b.all_pairs(gappy.F is not None)
        return replace(a, n=a.n + b.n, e=a.e + b.e, U=np.add(a.U, b.U, out=a.U), pairs=pairs)

    def select(self, index: Vector) -> Moments:
        """The moments of some of the columns."""
        return replace(
            self,
            columns=tuple(self.columns[i] for i in index),
            origin=self.origin[index],
            e=self.e[index],
            U=self.U[np.ix_(index, index)],
            pairs=self.pairs and self.pairs.select(index),
        )

    def all_pairs(self, squares: bool) -> Pairs:
        return self.pairs or Pairs.complete(self.n, self.e, self.f if squares else None)

    def scatter(self) -> Matrix:
        """The sum of (x - mean)'(x - mean), with each gap at its column's mean."""
        d = self.e / _nonzero(self.counts)  # not mean - origin, which would round at the mean's magnitude
        return replace(self, origin=np.zeros_like(d)).about(d).U


@storable("moments summarizer")
@dataclass(frozen=True)
class MomentsSummarizer:
    columns: Names
    pairwise: bool = False  # also keep what pairwise correlations need

    @property
    def fingerprint(self) -> str:
        """Without the columns: moments are matched by name, in any order."""
        return "pairwise moments" if self.pairwise else "moments"

    @property
    def summary_bytes(self) -> int:
        return 8 * len(self.columns) ** 2 * (4 if self.pairwise else 3)

    def empty(self) -> Moments:
        p = len(self.columns)
        return Moments(self.columns, self.fingerprint, 0, np.zeros(p), np.zeros(p), np.zeros((p, p)))

    def __call__(self, block: Block) -> Moments:
        origin, D = block.about_origin()
        e, U = block.total(D), dense(D.T @ block.weighted(D))
        if block.weights is not None:
            U = (U + U.T) / 2
        pairs = None if block.gaps is None else Pairs.of(block, D, self.pairwise)
        return Moments(self.columns, self.fingerprint, block.n, origin, e, U, pairs)


def _nonzero(counts: Vector) -> Vector:
    return np.where(counts > 0, counts, 1.0)
