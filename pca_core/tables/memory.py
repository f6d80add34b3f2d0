"""Rows that are already in memory, as a source for any method."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from pca_core.base import parallel
from pca_core.base.arrays import Rows, is_sparse
from pca_core.base.errors import CellError, InputError
from pca_core.base.names import NUMBER, choose, numbered, positions
from pca_core.base.options import Options
from pca_core.features.block import Block
from pca_core.summaries import tally
from pca_core.summaries.base import Summarizer
from pca_core.summaries.digest import Digest
from pca_core.summaries.tally import Tally
from pca_core.tables import frames


class MemorySource:
    """One table, a list of tables, or an iterator of them. An iterator can be read only once."""

    def __init__(self, data: Any, options: Options) -> None:
        self._options = options
        self._once, self._spent = False, False
        self._tables: Iterable[Any] = [data] if _is_table(data) else data
        rest = iter(self._tables)
        first = next(rest, None)
        if first is None:
            raise InputError("the input has no rows; PCA needs two or more")
        if not isinstance(self._tables, list | tuple):
            self._once, self._tables = True, chain([first], rest)
        self._kinds = _kinds(first)
        self.columns, self._skipped = choose(self._kinds, options.intake)
        self._inputs = tally.inputs(self.columns, options.intake)

    def summarize(self, summarizer: Summarizer) -> Digest:
        if self._spent:
            raise self._second_pass()
        self._spent = self._once

        def mapper(piece: tuple[int, Rows]) -> Tally:
            start, rows = piece
            try:
                return Tally.of(
                    rows.astype(np.float64, copy=False), summarizer, self._options.intake, str(start)
                )
            except CellError as error:
                raise error.after(start) from None

        pieces = self._pieces(tally.block_rows(len(self._inputs), summarizer.summary_bytes))
        with parallel.one_blas_thread():
            total = sum(parallel.ordered_map(mapper, pieces, parallel.cores()), tally.NOTHING)
        return total.digest(summarizer, self._skipped, self._options)

    def sample(self) -> Block:
        tables = iter(self._tables)
        chosen = [next(tables, None)] if self._once else list(tables)
        if self._spent or chosen[0] is None:
            raise self._second_pass()
        if self._once:
            self._tables = chain(chosen, tables)
        parts = []
        for rows in map(self._rows, chosen):
            n = rows.shape[0]
            count = min(n, -(-tally.sample_rows(_cells_per_row(rows)) // len(chosen)))
            parts.append(rows[np.linspace(0, n - 1, count).astype(int)].astype(np.float64))
        try:
            return tally.block_of(tally.stack(parts), self.columns, self._options.intake)[0]
        except CellError as error:
            raise InputError(f"column {error.column!r}: {error.problem}") from None

    def _pieces(self, size: int) -> Iterator[tuple[int, Rows]]:
        """Blocks, each with the number of its first row."""
        start = 0
        for table in self._tables:
            if frames.is_frame(table):
                table = frames.as_arrow(table)
                self._refuse_new_columns(table)
                step = size * len(self._inputs) // _cells_per_row(self._rows(table.slice(0, size)))
                blocks = (self._rows(table.slice(i, step)) for i in range(0, len(table), step))
            else:
                X = self._rows(table)
                step = size * len(self._inputs) // _cells_per_row(X)
                blocks = (X[i : i + step] for i in range(0, X.shape[0], step))
            for rows in blocks:
                yield start, rows
                start += rows.shape[0]

    def _rows(self, table: Any) -> Rows:
        if frames.is_frame(table):
            return frames.rows_of(table, self._inputs)
        X = frames.as_array(table)
        if X.shape[1] != len(self._kinds):
            raise InputError(f"an array has {X.shape[1]} columns, and the first has {len(self._kinds)}")
        names = tuple(self._kinds)
        return X if self._inputs == names else X[:, positions(self._inputs, names, "the array")]

    def _refuse_new_columns(self, table: Any) -> None:
        if len(kinds := _kinds(table)) > len(self._kinds):
            positions(choose(kinds, self._options.intake)[0], self.columns, "the first table")

    def _second_pass(self) -> InputError:
        return InputError(
            "this fit needs several passes, and an iterator gives only one; pass a list of the tables"
        )


def _is_table(data: Any) -> bool:
    if isinstance(data, str | bytes) or hasattr(data, "__fspath__"):
        raise InputError("pca_core.fit takes rows in memory; for files, use jobs.fit")
    if isinstance(data, list | tuple):
        return bool(data) and not (frames.is_frame(data[0]) or np.ndim(data[0]) == 2)
    return frames.is_frame(data) or hasattr(data, "shape") or not isinstance(data, Iterable)


def _kinds(table: Any) -> dict[str, str]:
    if not frames.is_frame(table):
        return dict.fromkeys(numbered(frames.as_array(table).shape[1]), NUMBER)
    from pca_core.tables.arrow.columns import Columns

    arrow = frames.as_arrow(table)
    found = Columns.of(arrow.schema, arrow.column)
    return dict(zip(found.names, found.kinds, strict=True))


def _cells_per_row(X: Rows) -> int:
    return max(1, X.nnz // max(X.shape[0], 1) if is_sparse(X) else X.shape[1])
