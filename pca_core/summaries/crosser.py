"""From a block with labels to its crossed moments. The levels' columns stay sparse."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from pca_core.base import budget
from pca_core.base.arrays import Matrix, Vector, dense
from pca_core.base.names import Names
from pca_core.features import labels
from pca_core.features.block import Block
from pca_core.summaries.base import Summarizer
from pca_core.summaries.crossed import Crossed, kind, require_room
from pca_core.summaries.moments import Moments
from pca_core.summaries.pairs import Pairs


@dataclass(frozen=True)
class Crosser(Summarizer):
    """A block has the features, and beside them any further `columns`, the `categories` and the `by`."""

    columns: Names
    categories: Names
    by: Names

    @property
    def fingerprint(self) -> str:
        return kind(self.categories, self.by)

    @property
    def summary_bytes(self) -> int:
        """A guess, as the levels and the groups are yet to be found."""
        return max(8 * 4 * len(self.columns) ** 2, (4 if self.by else 2) * budget.MB)

    def empty(self) -> Crossed:
        p = len(self.columns) + 1
        moments = Moments((), "", np.zeros((1, 1)), np.zeros((1, p)), np.zeros((1, p)), np.zeros((1, p, p)))  # type: ignore[arg-type]
        return self._crossed(np.empty((0, 2)), np.empty((0, len(self.by))), moments)

    def __call__(self, block: Block) -> Crossed:
        assert block.beside is not None
        gaps = zip(self.columns[block.X.shape[1] :], map(np.isnan, block.beside.T), strict=False)
        return replace(
            self._sums(block), lacking={name: self._sums(block.rows(x)) for name, x in gaps if x.any()}
        )

    def _sums(self, block: Block) -> Crossed:
        assert block.beside is not None
        numbers, keys = labels.split(block.beside, len(self.categories) + len(self.by))
        X = np.hstack([dense(block.X), numbers]) if numbers.size else dense(block.X)
        groups, group_of = labels.distinct(keys[:, len(self.categories) :])
        found = [labels.distinct(keys[:, [j]]) for j in range(len(self.categories))]
        levels = np.vstack(
            [np.empty((0, 2)), *(np.insert(x, 0, j, axis=1) for j, (x, _) in enumerate(found))]
        )
        require_room(len(self.columns), self.categories, self.by, levels, len(groups))

        order = np.argsort(group_of.astype(np.min_scalar_type(len(groups))), kind="stable")
        starts = np.cumsum([0, *(len(x) for x, _ in found)])
        codes = np.array([start + code[order] for start, (_, code) in zip(starts, found, strict=False)]).T
        rows = _Sorted(
            np.bincount(group_of), None if block.weights is None else block.weights[order], codes, len(levels)
        )
        has_gaps = block.gaps is not None or bool(np.isnan(numbers).any())
        return self._crossed(levels, groups, rows.moments(_gathered(X, order), has_gaps))

    def _crossed(self, levels: Matrix, groups: Matrix, moments: Moments) -> Crossed:
        return Crossed(self.columns, self.fingerprint, self.categories, self.by, levels, groups, moments)


@dataclass(frozen=True, eq=False)
class _Sorted:
    """Rows in the order of their groups. Each sum has one more group, and one more level, of zeros."""

    sizes: Vector  # (G,)
    weights: Vector | None
    codes: Matrix  # (b, q)  each row's levels
    levels: int

    def moments(self, D: Matrix, has_gaps: bool) -> Moments:
        """D is overwritten. A group's origin is its first row; with gaps, its highest values."""
        starts, p = self.sizes.cumsum() - self.sizes, D.shape[1]
        origin = np.nan_to_num(np.fmax.reduceat(D, starts)) if has_gaps else D[starts]
        for column, own in zip(D.T, origin.T, strict=True):
            column -= own.repeat(self.sizes) if len(own) > 1 else own
        if has_gaps:
            present = (~np.isnan(D)).astype(np.float64)
            np.nan_to_num(D, copy=False)
        n, e = self.totals(np.ones((len(D), 1))), self.totals(D)
        cross, table = self.by_level(D), self.by_level(None)
        U = np.block([[self.products(D, D), cross.swapaxes(1, 2)], [cross, table]])
        e = np.hstack([e, table.diagonal(axis1=1, axis2=2)])
        U = U if self.weights is None else (U + U.swapaxes(1, 2)) / 2
        moments = Moments((), "", n, np.pad(origin, ((0, 1), (0, self.levels + 1))), e, U)  # type: ignore[arg-type]
        if not has_gaps:
            return moments
        whole = Pairs.complete(n, e, moments.f)
        N, E, F = (np.array(sums) for sums in (whole.N, whole.E, whole.F))
        for sums, values in (N, present), (E, D), (F, D * D):
            sums[:, :p, :p] = self.products(values, present)
        E[:, p:, :p] = F[:, p:, :p] = self.by_level(present)
        counts = N.diagonal(axis1=1, axis2=2)[:, :p].copy()
        N[:, p:, :p], N[:, :p, p:] = counts[:, None], counts[:, :, None]
        return Moments((), "", n, moments.origin, e, U, Pairs(N, E, F))  # type: ignore[arg-type]

    def totals(self, A: Matrix) -> Matrix:
        """(G + 1, a) each group's weighted sums."""
        A = A if self.weights is None else A * self.weights[:, None]
        return np.pad(np.add.reduceat(A.T, self.sizes.cumsum() - self.sizes, axis=1).T, ((0, 1), (0, 0)))

    def products(self, A: Matrix, B: Matrix) -> Matrix:
        """(G + 1, a, b) each group's weighted A'B."""
        B = B if self.weights is None else B * self.weights[:, None]
        sums, ends = (
            np.zeros((len(self.sizes) + 1, A.shape[1], B.shape[1])),
            [0, *self.sizes.cumsum().tolist()],
        )
        for out, (start, stop) in zip(sums, pairwise(ends), strict=False):
            np.matmul(A[start:stop].T, B[start:stop], out=out)
        return sums

    def by_level(self, values: Matrix | None) -> Matrix:
        """(G + 1, L + 1, c) the weighted sums of some values, or else of the levels' own columns."""
        shape = len(self.sizes) + 1, self.levels + 1
        if not self.levels:
            return np.zeros((*shape, 1 if values is None else values.shape[1]))
        places = self.codes + np.arange(len(self.sizes)).repeat(self.sizes)[:, None] * shape[1]
        spread = _marks(places, shape[0] * shape[1], self.weights).T
        sums = dense(spread @ (_marks(self.codes, shape[1], None) if values is None else values))
        return sums.reshape(*shape, sums.shape[1])


def _gathered(X: Matrix, order: Vector) -> Matrix:
    """A copy of the rows in this order. Tables come column by column, and a column stays in the cache."""
    if X.flags.c_contiguous:
        return X.take(order, axis=0)
    rows = np.empty(X.shape, order="F")
    for column, out in zip(X.T, rows.T, strict=True):
        column.take(order, out=out, mode="wrap")
    return rows


def _marks(columns: Matrix, width: int, weights: Vector | None) -> Any:
    """Sparse rows with their weight, or 1, in the given (b, q) columns."""
    from scipy.sparse import csr_array

    b, q = columns.shape
    values = np.ones(b * q) if weights is None else weights.repeat(q)
    return csr_array(
        (values, columns.ravel().astype(np.int32), np.arange(b + 1, dtype=np.int32) * q), (b, width)
    )
