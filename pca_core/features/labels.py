"""Categories and groups. In rows of numbers, a label stands as its key: a hash of its text, exact in float64.

So no task needs to know the levels that others met. The census gathers the texts.
"""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from pca_core.base.arrays import Matrix, Rows, Vector, dense
from pca_core.base.names import Names
from pca_core.features.block import Block

MISSING = "(missing)"
BITS = 52
MAX_LEVELS = 1_000  # of one category
MAX_GROUPS = 100_000

Levels = tuple[tuple[str, str], ...]  # (column, level), with each column's together


@lru_cache(maxsize=1 << 16)
def spelled(text: str) -> str:
    """One spelling for each value: pandas writes 7 as 7.0 in a column with gaps, and midnight as its date."""
    if found := re.fullmatch(r"(-?\d+)\.0|(\d{4}-\d\d-\d\d)(?:[ T]00:00:00(?:\.0+)?)?", text := text.strip()):
        return found[1] or found[2]
    if found := re.fullmatch(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(\.\d+)?", text):
        return f"{found[1]} {found[2]}{(found[3] or '').rstrip('0').rstrip('.')}"
    return text.lower() if text in ("True", "TRUE", "False", "FALSE") else text


def keys(texts: Iterable[str]) -> Vector:
    return np.array(list(map(_key, texts)), np.float64)


@lru_cache(maxsize=1 << 16)
def _key(text: str) -> int:
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> (64 - BITS)


def names(levels: Levels) -> Names:
    return tuple(f"{column}={level}" for column, level in levels)


def categories(levels: Levels) -> Names:
    return tuple(dict.fromkeys(column for column, _ in levels))


def varied(levels: Levels) -> Levels:
    """Without those that are their category's only one."""
    counts = Counter(column for column, _ in levels)
    return tuple(level for level in levels if counts[level[0]] > 1)


def in_order(text: str) -> tuple[Any, ...]:
    """A sort key: numbers by their value, then words, then the missing level."""
    number = re.fullmatch(r"-?\d+(\.\d+)?", text)
    return text == MISSING, not number, float(text) if number else 0, text.casefold(), text


def split(rows: Rows, count: int) -> tuple[Rows, Matrix]:
    """Rows without their last `count` columns, and those."""
    if not count:
        return rows, np.empty((rows.shape[0], 0))
    return rows[:, :-count], dense(rows[:, -count:])


def blank(block: Block, count: int, cells: Matrix) -> Vector:
    """The rows that have only gaps in their first `count` columns, and in the keys of their categories."""
    numbers = np.full(len(cells), not count) if block.gaps is None else block.gaps[:, :count].all(axis=1)
    return numbers & (cells == _key(MISSING)).all(axis=1)


def places(found: Vector, known: Vector) -> Vector:
    """Where each key is among the known ones, or -1."""
    order = np.argsort(known)
    nearest = order.take(_search(known[order], found), mode="clip")
    return np.where(known[nearest] == found, nearest, -1)


def distinct(cells: Matrix) -> tuple[Matrix, Vector]:
    """The different rows of (b, q) keys, and which of them each row is."""
    rows, numbers = np.empty((1, 0)), np.zeros(len(cells), np.intp)
    for column in cells.T:
        values = np.unique(column := np.ascontiguousarray(column))
        present, codes = np.arange(len(values)), _search(values, column)
        if len(rows) > 1:
            present, codes = np.unique(numbers * len(values) + codes, return_inverse=True)
        rows, numbers = np.column_stack([rows[present // len(values)], values[present % len(values)]]), codes
    return rows, numbers


def _search(known: Vector, found: Vector) -> Vector:
    """`searchsorted`, but quicker: keys are spread evenly, so their first bits all but tell their place."""
    buckets = 64 * len(known)
    if buckets > len(found):
        return known.searchsorted(found)
    starts = known.searchsorted(np.arange(buckets) * (2.0**BITS / buckets))
    guesses = starts.take((found * (buckets / 2.0**BITS)).astype(np.intp), mode="clip")
    wrong = np.flatnonzero(known.take(guesses, mode="clip") != found)
    guesses[wrong] = known.searchsorted(found[wrong])
    return guesses


class Indicators:
    """From the keys of some categories to a column of 0 and 1 for each of their known levels."""

    def __init__(self, levels: Levels) -> None:
        self.categories, self.width = categories(levels), len(levels)
        owners = np.array([self.categories.index(column) for column, _ in levels], int)
        self.members = [np.flatnonzero(owners == j) for j in range(len(self.categories))]
        self._keys = keys(level for _, level in levels)

    def codes(self, cells: Matrix) -> Matrix:
        """(b, q) each cell's place among its category's levels; -1 for an unseen one."""
        return np.array([places(x, self._keys[own]) for x, own in zip(cells.T, self.members, strict=True)]).T

    def appended(self, block: Block, cells: Matrix) -> Block:
        """The block with the indicators after its own columns. An unseen level is none of the known."""
        if not self.width:
            return block
        (b, p), codes = block.X.shape, self.codes(cells)
        X = np.zeros((b, p + self.width))
        X[:, :p] = dense(block.X)
        for column, own in zip(codes.T, self.members, strict=True):
            X[np.arange(b), p + own[column]] = column >= 0
        return replace(block, X=X, gaps=None if block.gaps is None else np.isnan(X), span=None)
