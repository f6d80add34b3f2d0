"""The tables that a program gives to a fit, in order: with their weights, and without what --where drops."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from pca_core.base.arrays import Vector, side_by_side
from pca_core.base.errors import InputError
from pca_core.features.intake import Intake
from pca_core.tables import frames
from pca_core.tables.queries import Query

WEIGHTS = "(weights)"  # the column that an array of weights becomes


def of(data: Any, intake: Intake, weights: Vector | None = None) -> Series:
    if isinstance(data, str | bytes) or hasattr(data, "__fspath__"):
        raise InputError("pca_core.fit takes rows in memory; for files, use jobs.fit")
    if query := Query.of(data):
        return Repeated(query, intake, weights)
    tables = [data] if _is_table(data) else data
    return (Series if isinstance(tables, list | tuple) else Once)(tables, intake, weights)


class Series:
    """Arrays or Arrow tables, all in memory."""

    rows = 0  # that are kept, if that is known without a pass
    reuses_arrays = False  # whether a table may change when the next is drawn

    def __init__(self, tables: Iterable[Any], intake: Intake, weights: Vector | None) -> None:
        self._given, self._intake, self._weights = tables, intake, weights
        self._masks: list[tuple[int, Vector]] = []  # each table's length, and a bit for each row that is kept
        opened = self._opened()
        self.first: Any = next(opened, None)  # whole, to show the columns
        if self.first is None:
            raise InputError("the input has no rows; PCA needs two or more")
        self._tables: Any = self._kept(chain([self.first], opened))
        self._begin()

    def __iter__(self) -> Iterator[Any]:
        return iter(self._tables)

    def has_at_most(self, rows: int) -> bool:
        return self.rows <= rows

    def some(self, rows: int) -> list[Any]:
        """Tables from which to take a sample of so many rows."""
        return self._tables

    def place(self, row: int) -> int:
        """Among all the rows, that of one of those that are kept."""
        masks = [np.unpackbits(bits, count=length) for length, bits in self._masks]
        return int(np.flatnonzero(np.concatenate(masks))[row]) if masks else row

    def _begin(self) -> None:
        self._tables = list(self._tables)
        self.rows = sum(table.shape[0] for table in self._tables)

    def _opened(self) -> Iterator[Any]:
        tables = (frames.as_table(table, self._intake) for table in self._given)
        return tables if self._weights is None else _weighted(tables, self._weights)

    def _kept(self, tables: Iterable[Any]) -> Iterator[Any]:
        self._masks = []
        for table in tables:
            if self._intake.where:
                self._masks.append((table.shape[0], np.packbits(mask := frames.holds(table, self._intake))))
                table = table.filter(mask) if frames.is_frame(table) else table[mask]
            yield table


class Once(Series):
    """From an iterator."""

    reuses_arrays = True

    def __iter__(self) -> Iterator[Any]:
        if self._tables is None:
            raise InputError(
                "this fit needs several passes, and an iterator gives only one; pass a list of the tables"
            )
        tables, self._tables = self._tables, None
        return tables

    def has_at_most(self, rows: int) -> bool:
        return False

    def some(self, rows: int) -> list[Any]:
        first = list(islice(tables := iter(self), 1))
        self._tables = chain(first, tables)
        return first

    def _begin(self) -> None:
        """Only the first table has been drawn."""


class Repeated(Series):
    """From a query, which is run for each pass."""

    _given: Query

    def __iter__(self) -> Iterator[Any]:
        tables, self._tables, rows = self._tables or self._kept(self._opened()), None, 0
        for table in tables:
            rows += len(table)
            yield table
        if self.rows not in (0, rows):
            raise InputError(
                f"the query gave {self.rows:,} rows and then {rows:,}; collect it first, or save it"
            )
        self.rows = rows

    def has_at_most(self, rows: int) -> bool:
        return self._count() <= rows

    def some(self, rows: int) -> list[Any]:
        import pyarrow as pa

        step, start, parts = max(self._count() // rows, 1), 0, []
        for table in self:
            parts.append(table.take(np.arange(-start % step, len(table), step)))
            start += len(table)
        return [pa.concat_tables(parts)]

    def _begin(self) -> None:
        """The first pass goes on with the run that showed the columns."""

    def _count(self) -> int:
        self._tables = None  # another query on its connection ends that run
        return self.rows or (sum(map(len, self)) if self._intake.where else self._given.count())


def _weighted(tables: Iterable[Any], weights: Vector) -> Iterator[Any]:
    rows = 0
    for table in tables:
        own, rows = weights[rows : rows + table.shape[0]], rows + table.shape[0]
        if rows <= len(weights):
            yield (
                table.append_column(WEIGHTS, [own])
                if frames.is_frame(table)
                else side_by_side([table, own[:, None]])
            )
    if rows != len(weights):
        raise InputError(f"there are {len(weights):,} weights for {rows:,} rows")


def _is_table(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return bool(data) and not (frames.is_frame(data[0]) or np.ndim(data[0]) == 2)
    return frames.is_frame(data) or hasattr(data, "shape") or not isinstance(data, Iterable)
