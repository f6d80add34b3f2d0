"""Parquet in. A split owns the row groups that begin in it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from pca_core.base.arrays import Matrix, Rows
from pca_core.base.budget import MAX_BLOCK_BYTES, WIDE_COLUMNS
from pca_core.base.errors import CellError, InputError
from pca_core.base.names import EMPTY, NUMBER, Names, outside, positions, repeated
from pca_core.tables import totals
from pca_core.tables.arrow import labels
from pca_core.tables.arrow.columns import Columns
from pca_core.tables.files import File
from pca_core.tables.layout import RECORD, BadInput, Batch, Fault, Layout, Pieces, Request, Split, Survey
from pca_core.tables.parquet import footer, slabs
from pca_core.tables.parquet.footer import Group
from pca_core.tables.parquet.writer import SPARK
from pca_core.tables.text.head import Head

COLUMN_READER_BYTES = 3 << 20  # a page, packed and unpacked, and a dictionary
LIST_CELLS = 5 << 20  # in a batch: Arrow holds several times their size while it decodes lists
EFFICIENT_ROWS = 8192  # in smaller batches, the calls for each column outweigh its decoding


@dataclass(frozen=True)
class ParquetLayout(Layout):
    columns: Columns
    leaves: tuple[int, ...]  # for each field, how many of the file's own columns hold it
    instants: Names = ()  # INT96 fields, which Spark and Hive mean as UTC
    footnotes: tuple[tuple[str, str], ...] = ()
    on_totals: str = "keep"  # --totals
    most_rows: int | None = None  # --max-rows

    output_suffix = ".parquet"

    @property
    def names(self) -> Names:
        return self.columns.names

    @property
    def kinds(self) -> Names:
        return self.columns.kinds

    @property
    def keepable(self) -> Names:
        return self.columns.fields

    @property
    def repeated(self) -> Names:
        return repeated(self.keepable)

    @property
    def annotations(self) -> dict[str, str]:
        return dict(self.footnotes)

    def absent(self, names: Names) -> list[str]:
        return outside(super().absent(names), self.keepable)

    def type_of(self, name: str) -> str:
        (i,) = positions([name], self.keepable, "the file")
        return "timestamp[us, tz=UTC]" if self.keepable[i] in self.instants else self.columns.types[i]

    def is_float32(self, names: Names) -> bool:
        return self.columns.dtype(positions(names, self.names, "the file")) == np.float32

    def cuts(self, file: File, size: int) -> list[int]:
        cuts = [0]
        for group in footer.groups(file):
            if group.offset - cuts[-1] >= size:
                cuts.append(group.offset)
        return cuts[1:]

    def count_rows(self, file: File, most: int) -> int:
        return sum(group.rows for group in footer.groups(file))

    def reader_bytes(self, file: File) -> int:
        metadata, largest = footer.metadata(file), max(footer.groups(file), key=lambda group: group.rows)
        if self._suits_slabs(len(self.names), largest.rows):
            return 8 * largest.rows * len(self.names)
        return min(
            2 * metadata.row_group(largest.number).total_byte_size, metadata.num_columns * COLUMN_READER_BYTES
        )

    def place(self, fault: Fault) -> str:
        return f"row {(fault.offset or 0) + 1}"

    def pieces(self, split: Split, request: Request) -> Pieces:
        file, every = split.file, footer.groups(split.file)
        rows = len(range(sum(group.rows for group in every))[: self.most_rows])
        groups = [
            group for group in every if split.start <= group.offset < split.stop and group.first_row < rows
        ]
        if not groups:
            return
        reader = _Reader(self, file, request, rows, self.label_fields(file, groups))
        plain = set(self.columns.kinds) <= {NUMBER, EMPTY} or all(
            self.kinds[i] in (NUMBER, EMPTY) for i in reader.index
        )
        if plain and self._suits_slabs(len(reader.index), max(group.rows for group in groups)):
            for group in groups:
                yield from reader.by_slabs(group)
        else:
            yield from reader.by_batches(groups)

    def leaves_of(self, fields: Sequence[int]) -> list[int]:
        return [self._first_leaves[f] + i for f in fields for i in range(self.leaves[f])]

    def label_fields(self, file: File, groups: Sequence[Group]) -> list[int]:
        """Those in which a label of totals may stand. Statistics spare ids, which are slow to read."""
        fields = [f for f in sorted(self.columns.strings) if self.keepable[f] not in self.repeated]
        if self.on_totals != "error":
            return fields if self.on_totals == "skip" else []

        def has_ids(field: int, group: Group) -> bool:
            found = footer.metadata(file).row_group(group.number).column(self._first_leaves[field]).statistics
            ends = [str(found.min), str(found.max)] if found and found.has_min_max else ["", ""]
            return (
                ends[0][:1] == ends[1][:1] and all(x[-1:].isdigit() for x in ends) and not totals.label(ends)
            )

        return [field for field in fields if not all(has_ids(field, group) for group in groups)]

    @cached_property
    def _first_leaves(self) -> list[int]:
        return list(accumulate(self.leaves, initial=0))

    def _suits_slabs(self, columns: int, rows: int) -> bool:
        return columns > WIDE_COLUMNS and 8 * rows < COLUMN_READER_BYTES and not any(self.columns.widths)


class _Reader:
    """One request on one file."""

    def __init__(
        self, layout: ParquetLayout, file: File, request: Request, rows: int, labels: list[int]
    ) -> None:
        self.layout, self.file, self.request, self.rows = layout, file, request, rows
        self.index = np.array(positions(request.numbers, layout.names, str(file)))
        self.kept = positions(request.keep, layout.keepable, str(file))
        self.labels = labels

    def by_batches(self, groups: Sequence[Group]) -> Pieces:
        layout, request, first = self.layout, self.request, groups[0].first_row
        size = request.rows
        if any(layout.columns.widths):
            size = min(size, max(LIST_CELLS // len(self.index), EFFICIENT_ROWS // 2))
        size *= self._sparseness() if request.sparse else 1
        if len(fields := sorted({*layout.columns.fields_of(self.index), *self.kept, *self.labels})) > 16:
            size = max(size, min(4 * size, EFFICIENT_ROWS, MAX_BLOCK_BYTES // (8 * len(self.index))))
        with footer.opened(self.file) as reader:
            numbers = [group.number for group in groups]
            for rows in reader.iter_batches(size, numbers, layout.leaves_of(fields), request.threads > 1):
                if not len(rows := rows.slice(0, max(self.rows - first, 0))):
                    return
                yield partial(
                    self._batch,
                    first,
                    rows,
                    partial(layout.columns.matrix, rows, self.index, request.na_values),
                )
                first += len(rows)

    def by_slabs(self, group: Group) -> Pieces:
        layout, request, index = self.layout, self.request, self.index

        def decode(spans: Sequence[slice]) -> Iterator[Matrix]:
            with footer.opened(self.file, whole_chunks=True) as reader:
                for span in spans:
                    table = reader.read_row_group(group.number, layout.leaves_of(index[span].tolist()), False)
                    yield layout.columns.singles(table, index[span], request.na_values)

        kept = None
        if others := sorted({*self.kept, *self.labels}):
            with footer.opened(self.file, whole_chunks=True) as reader:
                kept = reader.read_row_group(group.number, layout.leaves_of(others), False)
        shape, size = (group.rows, len(index)), request.rows
        blocks = slabs.blocks(
            decode, shape, layout.columns.dtype(index), size, request.threads, request.memory
        )
        for i in range(0, min(group.rows, self.rows - group.first_row), size):
            yield partial(self._batch, group.first_row + i, kept and kept.slice(i, size), blocks.popleft())

    def _batch(self, first: int, rows: Any, numbers: Any) -> Batch:
        file, layout, places = self.file, self.layout, None

        def fault(row: int, column: str, problem: str) -> Fault:
            return Fault(file, problem, first + int(row if places is None else places[row]), column=column)

        try:
            X = numbers()
        except CellError as error:
            raise BadInput(fault(error.row, error.column, error.problem)) from None
        except InputError as error:
            raise BadInput(Fault(file, str(error))) from None
        if X.shape[0] > self.rows - first:
            X, rows = X[: self.rows - first], rows and rows.slice(0, self.rows - first)
        if found := self._totals(first, rows, X):
            if layout.on_totals == "error":
                raise BadInput(replace(fault(min(found), "", totals.problem(found[min(found)])), column=None))
            places = np.delete(np.arange(X.shape[0]), list(found))
            X, rows = X[places], rows.take(places)
        names = [layout.keepable[i] for i in self.kept]
        columns = [
            rows[n].cast(pa.timestamp("us", "UTC")) if n in layout.instants else rows[n] for n in names
        ]
        kept = pa.table(columns, list(self.request.keep)) if names else None
        return Batch(
            X,
            kept,
            f"{file.uri}@{first}",
            X.shape[0] * file.size // self.rows,
            fault,
            totals=tuple(found.values()),
        )

    def _totals(self, first: int, rows: Any, X: Rows) -> dict[int, str]:
        if not self.labels:
            return {}
        columns = (rows[self.layout.keepable[field]] for field in self.labels)
        texts = [x.combine_chunks() if isinstance(x, pa.ChunkedArray) else x for x in columns]
        return labels.totals_in(
            texts, X, not first, first + X.shape[0] == self.rows, self.layout.on_totals == "skip"
        )

    def _sparseness(self) -> int:
        """How many of a row's columns there are for each value that it stores: over 1 for sparse vectors."""
        metadata = footer.metadata(self.file)
        if len(self.index) <= metadata.num_columns:
            return 1
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        values = sum(group.column(j).num_values for group in groups for j in range(group.num_columns))
        return max(len(self.index) * self.rows // values, 1)


def recognises(head: Head) -> bool:
    return head.start.startswith(b"PAR1") and (b"\x15" in head.start[:8] or head.file.uri.endswith("parquet"))


def survey(head: Head, na_values: Names) -> Survey:
    with footer.opened(head.file) as reader:
        schema, groups = reader.schema_arrow, [group.number for group in footer.groups(head.file)]
        if not groups:
            return Survey(title=tuple(schema.names))
        leaves = tuple(map(_leaves, schema.types))
        starts = dict(zip(schema.names, accumulate(leaves, initial=0), strict=False))

        def values(field: str) -> Any:
            """The first batch of a column that is not all null."""
            columns = list(range(starts[field], starts[field] + _leaves(schema.field(field).type)))
            for rows in reader.iter_batches(256, groups, columns):
                if rows[field].null_count < len(rows):
                    break
            return rows[field]

        columns, own = Columns.of(schema, values, str(head.file), na_values), reader.metadata.schema
        times = (
            name for name, type_ in zip(columns.fields, columns.types, strict=True) if "timestamp" in type_
        )
        instants = tuple(
            name
            for name in times
            if pa.types.is_timestamp(schema.field(name).type)
            and own.column(starts[name]).physical_type == "INT96"
        )
        found = {key: (schema.metadata or {}).get(key.encode()) for key in (RECORD, SPARK)}
    return Survey(
        ParquetLayout(
            columns,
            leaves,
            instants,
            tuple((k, v.decode()) for k, v in found.items() if v),
            head.reading.on_totals,
            head.reading.max_rows,
        )
    )


def _leaves(type_: pa.DataType) -> int:
    type_ = getattr(type_, "storage_type", type_)
    return sum(_leaves(type_.field(i).type) for i in range(type_.num_fields)) if type_.num_fields else 1
