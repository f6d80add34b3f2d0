"""Moments by group, of numbers and of the levels of categories, whichever of those the rows turn out to have.

A level is a column of 0 and 1. The sums have one level more, which no row has, and one group more, which
has no row. So what one side of `+` lacks is a copy of that one.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from pca_core.base.arrays import Matrix, Vector, plain_count
from pca_core.base.errors import InputError
from pca_core.base.names import Names, find, fold, listed
from pca_core.features.labels import MAX_GROUPS, MAX_LEVELS, distinct
from pca_core.summaries.base import alignment
from pca_core.summaries.moments import Moments
from pca_core.summaries.pairs import Pairs

MAX_CELLS = 1 << 25  # of all the groups' matrices: 270 MB


@dataclass(frozen=True, eq=False)
class Crossed:
    columns: Names  # p numeric ones
    fingerprint: str
    categories: Names
    by: Names
    levels: Matrix  # (L, 2)  the number of each one's category, and its key; ascending
    groups: Matrix  # (G, len(by))  keys; ascending
    moments: Moments  # stacked: n is (G + 1, 1), e is (G + 1, p + L + 1), and so on
    lacking: dict[str, Crossed] = field(default_factory=dict)  # a supplementary column -> the rows without it

    @property
    def n(self) -> float:
        return plain_count(float(np.sum(self.moments.n)))

    def __add__(self, other: Crossed) -> Crossed:
        if alignment(self, other):
            other = other.over(self.columns)
        levels, level_places = _union(self.levels, other.levels)
        groups, group_places = _union(self.groups, other.groups)
        require_room(len(self.columns), self.categories, self.by, levels, len(groups))
        p = len(self.columns)
        ours, theirs = (
            side._take(among, np.append(np.arange(p), p + own))
            for side, among, own in zip((self, other), group_places, level_places, strict=True)
        )
        both = {
            name: part + other.lacking[name] for name, part in self.lacking.items() if name in other.lacking
        }
        return replace(
            self,
            levels=levels,
            groups=groups,
            moments=ours + theirs,
            lacking=self.lacking | other.lacking | both,
        )

    def having(self, name: str) -> Crossed:
        """The sums of the rows that have a supplementary column."""
        part = self.lacking[name]
        negative = replace(_each(part.moments, np.negative), origin=part.moments.origin)
        return replace(self, lacking={}) + replace(part, moments=negative)

    def over(self, columns: Names) -> Crossed:
        """With other numeric columns, matched by name. One that these rows lack is all gaps."""
        found, rest = find(columns, self.columns), len(self.columns) + np.arange(len(self.levels) + 1)
        moments = self._take(np.arange(len(self.groups) + 1), np.append([i or 0 for i in found], rest))
        has = np.append([i is not None for i in found], rest >= 0).astype(bool)
        lacking = {name: part.over(columns) for name, part in self.lacking.items()}
        return replace(self, columns=columns, moments=moments.having(has), lacking=lacking)

    def only(self, group: int) -> Crossed:
        """One group's, as if there were no others."""
        moments = _each(self.moments, lambda sums: sums[[group, -1]])
        lacking = {
            name: part.only(i)
            for name, part in self.lacking.items()
            for i in np.flatnonzero((part.groups == self.groups[group]).all(axis=1)).tolist()
        }
        return replace(
            self,
            fingerprint=kind(self.categories, ()),
            by=(),
            groups=np.empty((1, 0)),
            moments=moments,
            lacking=lacking,
        )

    def pooled(self) -> Moments:
        """Of all the groups together. Its columns are not named: the numeric ones, then the levels."""
        stacked = self.moments
        counts = stacked.counts
        origin = (counts / np.where(counts.any(axis=0), counts.sum(axis=0), 1) * stacked.origin).sum(axis=0)
        stacked = (
            stacked.about(origin) if len(self.groups) > 1 else replace(stacked, origin=stacked.origin[0])
        )
        sums = _each(stacked, lambda sums: sums.sum(axis=0))
        return replace(sums, n=self.n, origin=stacked.origin)

    def _take(self, groups: Vector, columns: Vector) -> Moments:
        moments = self.moments
        if not np.array_equal(groups, np.arange(len(self.groups) + 1)):
            moments = _each(moments, lambda sums: sums[groups])
        same = np.array_equal(columns, np.arange(moments.e.shape[-1]))
        return moments if same else moments.select(columns.astype(int))


def kind(categories: Names, by: Names) -> str:
    """The fingerprint."""
    return f"moments of {list(map(fold, categories))} by {list(map(fold, by))}"


def require_room(p: int, categories: Names, by: Names, levels: Matrix, groups: int) -> None:
    counts = np.bincount(levels[:, 0].astype(int), minlength=len(categories))
    if counts.max(initial=0) > MAX_LEVELS:
        raise InputError(
            f"{categories[counts.argmax()]!r} has more than {MAX_LEVELS:,} levels, which is the limit for a "
            "category; leave it out, or merge its rare levels"
        )
    width = p + len(levels)
    if by and groups > (most := min(MAX_GROUPS, MAX_CELLS // width**2)):
        raise InputError(
            f"--by: {listed(by)} make{'s' * (len(by) == 1)} more than {most:,} groups, the limit for "
            f"{width:,} columns; group more coarsely, or use fewer --columns"
        )
    if width**2 > MAX_CELLS:
        raise InputError(
            f"{p:,} numeric columns and {len(levels):,} levels are past the limit of {int(MAX_CELLS**0.5):,} "
            "for --categorical and --supplementary; use fewer"
        )


def _union(ours: Matrix, theirs: Matrix) -> tuple[Matrix, Matrix]:
    """The rows of both, and (2, count + 1) where each side has them. One that it lacks is its spare one."""
    if np.array_equal(ours, theirs):
        return ours, np.tile(np.arange(len(ours) + 1), (2, 1))
    rows, numbers = distinct(np.vstack([ours, theirs]))
    places = np.repeat([[len(ours)], [len(theirs)]], len(rows) + 1, axis=1)
    places[0, numbers[: len(ours)]], places[1, numbers[len(ours) :]] = (
        np.arange(len(ours)),
        np.arange(len(theirs)),
    )
    return rows, places


def _each(moments: Moments, change: Callable[[Matrix], Matrix]) -> Moments:
    pairs = moments.pairs
    if pairs:
        pairs = Pairs(change(pairs.N), change(pairs.E), None if pairs.F is None else change(pairs.F))
    n, origin, e, U = map(change, (np.asarray(moments.n), moments.origin, moments.e, moments.U))
    return replace(moments, n=n, origin=origin, e=e, U=U, pairs=pairs)  # type: ignore[arg-type]
