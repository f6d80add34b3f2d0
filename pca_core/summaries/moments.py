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

from pca_core.base.arrays import (
    EPSILON,
    SINGLE_EPSILON,
    SPARSE_SHARE,
    Matrix,
    Vector,
    dense,
    is_sparse,
    outer,
)
from pca_core.base.names import Names, find
from pca_core.features.block import Block
from pca_core.summaries.base import Summarizer, alignment
from pca_core.summaries.pairs import Pairs

MAX_COLUMNS = 20_000
STRIP_CELLS = 1 << 15  # of U, moved at a time: they stay in the cache
SINGLE_ROWS = 4096  # in one float32 product; the products are added in float64


@dataclass(frozen=True, eq=False)
class Moments:
    """The sums (n, e, f, U) of some rows, taken about `origin`. A gap adds nothing to any sum.

    Several groups' may be stacked along a first axis, and added all at once.
    """

    columns: Names
    fingerprint: str
    n: float  # rows, or the sum of their weights
    origin: Vector  # (p,)
    e: Vector  # (p,)    sum of x - origin
    U: Matrix  # (p, p)  sum of its outer products
    pairs: Pairs | None = None  # only if some row has a gap
    rounding: float = EPSILON  # of the products

    @property
    def f(self) -> Vector:
        return self.U.diagonal(axis1=-2, axis2=-1)

    @property
    def counts(self) -> Vector:
        """How many values each column has."""
        return (
            np.zeros_like(self.e) + self.n
            if self.pairs is None
            else self.pairs.N.diagonal(axis1=-2, axis2=-1)
        )

    @property
    def mean(self) -> Vector:
        return self.origin + self.e / _nonzero(self.counts)

    @property
    def squares(self) -> Vector:
        """The sum of (x - mean)^2."""
        return self.f - self.e * self.e / _nonzero(self.counts)

    def about(self, origin: Vector, onto: Matrix | None = None) -> Moments:
        """The same rows, measured from another origin. With `onto`, their U is added to that, in place."""
        d, pairs = self.origin - origin, self.pairs
        U, g, step = (
            np.empty(self.U.shape) if onto is None else onto,
            self.e + self.n * d / 2,
            -(-STRIP_CELLS // d.size),
        )
        for i in (slice(start, start + step) for start in range(0, d.shape[-1], step)):
            move = (
                pairs.move(d, i) if pairs else outer(d[..., i], g) + outer(g[..., i], d)
            )  # exactly symmetric
            move += self.U[..., i, :]
            U[..., i, :] = move if onto is None else np.add(move, U[..., i, :], out=move)
        return replace(self, origin=origin, e=self.e + self.counts * d, U=U, pairs=pairs and pairs.moved(d))

    def __add__(self, other: Moments) -> Moments:
        if hasattr(other, "__radd__"):  # another form of the same sums
            return NotImplemented
        if order := alignment(self, other):
            other = replace(other.select(np.array(order)), columns=self.columns)
        if not (np.any(self.n) and np.any(other.n)):
            return self if np.any(self.n) else other
        share = other.counts / _nonzero(self.counts + other.counts)
        origin = np.where(share < 1, self.origin + share * (other.origin - self.origin), other.origin)
        a = self.about(origin)
        b = other.about(origin, onto=a.U)
        pairs = None
        if gappy := a.pairs or b.pairs:
            pairs = self._pairs_at(a, gappy.F is not None) + other._pairs_at(b, gappy.F is not None)
        return replace(a, n=a.n + b.n, e=a.e + b.e, pairs=pairs, rounding=max(a.rounding, b.rounding))

    def _pairs_at(self, moved: Moments, squares: bool) -> Pairs:
        f = self.f + (self.origin - moved.origin) * (self.e + moved.e)
        return moved.pairs or Pairs.complete(self.n, moved.e, f if squares else None)

    def select(self, index: Vector) -> Moments:
        """The moments of some of the columns."""
        return replace(
            self,
            columns=self.columns and tuple(self.columns[i] for i in index),
            origin=self.origin[..., index],
            e=self.e[..., index],
            U=self.U[..., index[:, None], index],
            pairs=self.pairs and self.pairs.select(index),
        )

    def over(self, columns: Names) -> Moments:
        """The moments of other columns, matched by name. One that these rows lack is all gaps."""
        found = find(columns, self.columns)
        moments = replace(self.select(np.array([i or 0 for i in found])), columns=columns)
        return moments.having(np.array([i is not None for i in found]))

    def having(self, has: Vector) -> Moments:
        """With only gaps in the columns where `has` is false."""
        if has.all():
            return self
        both, pairs = np.outer(has, has), self.pairs or Pairs.complete(self.n, self.e, self.f)
        pairs = Pairs(pairs.N * both, pairs.E * both, None if pairs.F is None else pairs.F * both)
        return replace(self, origin=self.origin * has, e=self.e * has, U=self.U * both, pairs=pairs)

    def scatter(self) -> Matrix:
        """The sum of (x - mean)'(x - mean), with each gap at its column's mean."""
        d = self.e / _nonzero(self.counts)  # not mean - origin, which would round at the mean's magnitude
        return replace(self, origin=np.zeros_like(d)).about(d).U


@dataclass(frozen=True)
class MomentsSummarizer(Summarizer):
    columns: Names
    pairwise: bool = False  # also keep what pairwise correlations need

    takes_float32 = True

    @property
    def fingerprint(self) -> str:
        """Without the columns: moments are matched by name, in any order."""
        return "moments"

    @property
    def summary_bytes(self) -> int:
        return 8 * len(self.columns) ** 2 * (4 if self.pairwise else 3)

    def empty(self) -> Moments:
        p = len(self.columns)
        return Moments(self.columns, self.fingerprint, 0, np.zeros(p), np.zeros(p), np.zeros((p, p)))

    def __call__(self, block: Block) -> Moments:
        if block.X.dtype == np.float32:
            return self._of_singles(block) or self(block.widened())
        rows, p = block.X.shape
        if is_sparse(block.X) and block.X.nnz > SPARSE_SHARE * rows * p:
            return self._of_slices(block)
        origin, D = block.near_origin()
        e, U = block.total(D), dense(D.T @ block.weighted(D))
        if block.weights is not None:
            U = (U + U.T) / 2
        pairs = None if block.gaps is None else Pairs.of(block, D, self.pairwise)
        return Moments(self.columns, self.fingerprint, block.n, origin, e, U, pairs)

    def _of_slices(self, block: Block) -> Moments:
        """Sparse rows, made dense a slice at a time."""
        (origin, D), (rows, p) = block.about_origin(), block.X.shape
        U, step = np.zeros((p, p)), self.block_rows(p)
        for i in range(0, rows, step):
            part = D[i : i + step].toarray()
            if block.weights is not None:
                part *= np.sqrt(block.weights[i : i + step, None])
            U += part.T @ part
        return Moments(self.columns, self.fingerprint, block.n, origin, block.total(D), U)

    def _of_singles(self, block: Block) -> Moments | None:
        """Products in float32, in half the time. None if that would save little, or they leave its range."""
        X, (rows, p) = block.X, block.X.shape
        if block.weights is not None or rows < SINGLE_ROWS // 2:
            return None
        origin = X[:: rows // 256].mean(axis=0, dtype=np.float64).astype(np.float32)
        e, U, ones = np.zeros(p), np.zeros((p, p)), np.ones(SINGLE_ROWS, np.float32)
        with np.errstate(all="ignore"):
            for i in range(0, rows, SINGLE_ROWS):
                D = X[i : i + SINGLE_ROWS] - origin
                e += ones[: len(D)] @ D
                U += D.T @ D
        if not np.isfinite(U.trace()):
            return None
        faint = np.flatnonzero(U.diagonal() < 1e-25 * rows)  # their squares may have underflowed
        if (faint := faint[(X[:, faint] != origin[faint]).any(axis=0)]).size:
            exact = (X[:, faint] - origin[faint]).astype(np.float64).T @ (X - origin.astype(np.float64))
            exact[:, faint] = (exact[:, faint] + exact[:, faint].T) / 2
            U[faint], U[:, faint] = exact, exact.T
        return Moments(
            self.columns, self.fingerprint, rows, origin.astype(np.float64), e, U, None, SINGLE_EPSILON
        )


def _nonzero(counts: Vector) -> Vector:
    return np.where(counts > 0, counts, 1.0)
