"""Parquet in."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import accumulate
from typing import Any

import pyarrow as pa

from pca_core.base.arrays import Matrix
from pca_core.base.budget import MAX_BLOCK_BYTES, WIDE_COLUMNS
from pca_core.base.names import EMPTY, NUMBER, Names, find
from pca_core.tables import totals
from pca_core.tables.arrow import nesting, types
from pca_core.tables.arrow.columns import Columns
from pca_core.tables.columnar.decoder import Decoder, Screen
from pca_core.tables.columnar.layout import Columnar, Group, Numbered
from pca_core.tables.files import File
from pca_core.tables.layout import RECORD, Pieces, Request, Survey
from pca_core.tables.parquet import footer, slabs
from pca_core.tables.parquet.writer import SPARK
from pca_core.tables.text.head import Head
from pca_core.tables.where.condition import Range

COLUMN_READER_BYTES = 3 << 20  # a page, packed and unpacked, and a dictionary
LIST_CELLS = 5 << 20  # in a batch: Arrow holds several times their size while it decodes lists
EFFICIENT_ROWS = 8192  # in smaller batches, the calls for each column outweigh its decoding


@dataclass(frozen=True)
class ParquetLayout(Columnar):
    # For each field, the first of the file's own columns that hold it, and how many do.
    first_leaves: tuple[int, ...]
    leaves: tuple[int, ...]
    footnotes: tuple[tuple[str, str], ...] = ()

    @property
    def annotations(self) -> dict[str, str]:
        return dict(self.footnotes)

    def groups(self, file: File) -> list[Group]:
        return footer.groups(file)

    def reader_bytes(self, file: File) -> int:
        metadata, largest = footer.metadata(file), max(footer.groups(file), key=lambda group: group.rows)
        if self._suits_slabs(len(self.names), largest.rows):
            return 8 * largest.rows * len(self.names)
        return min(
            2 * metadata.row_group(largest.number).total_byte_size, metadata.num_columns * COLUMN_READER_BYTES
        )

    def may_match(self, file: File, group: Group, request: Request) -> bool:
        def known(name: str) -> Range:
            (field,), (folder,) = find([name], self.keepable), find([name], tuple(file.partition))
            if (
                field is None
                or folder is not None
                or (type_ := types.of(self.columns.types[field])).num_fields
            ):
                return Range()
            return footer.range_of(file, group, self.first_leaves[field], type_)

        return not request.where or request.where.may_hold(known, self.spelling((), request.na_values))

    def label_fields(self, file: File, groups: Sequence[Group]) -> list[int]:
        """Statistics spare ids, which are slow to read."""
        fields = super().label_fields(file, groups)

        def has_ids(field: int, group: Group) -> bool:
            found = footer.metadata(file).row_group(group.number).column(self.first_leaves[field]).statistics
            ends = [str(found.min), str(found.max)] if found and found.has_min_max else ["", ""]
            return (
                ends[0][:1] == ends[1][:1] and all(x[-1:].isdigit() for x in ends) and not totals.label(ends)
            )

        if self.screen.on_totals != "error":
            return fields
        return [field for field in fields if not all(has_ids(field, group) for group in groups)]

    def read(self, numbered: Numbered, groups: Sequence[Group]) -> Pieces:
        index = numbered.decoder.index
        plain = set(self.kinds) <= {NUMBER, EMPTY} or all(self.kinds[i] in (NUMBER, EMPTY) for i in index)
        if plain and self._suits_slabs(len(index), max(group.rows for group in groups)):
            for group in groups:
                yield from self._by_slabs(numbered, group)
        else:
            yield from super().read(numbered, groups)

    def batch_rows(self, numbered: Numbered) -> int:
        decoder = numbered.decoder
        size, p = decoder.request.rows, max(len(decoder.index), 1)
        if any(self.columns.widths):
            size = min(size, max(LIST_CELLS // p, EFFICIENT_ROWS // 2))
        size *= _sparseness(decoder.file, p, numbered.rows) if decoder.request.sparse else 1
        if len(decoder.fields) > 16:
            size = max(size, min(4 * size, EFFICIENT_ROWS, MAX_BLOCK_BYTES // (8 * p)))
        return size

    def batches(self, decoder: Decoder, groups: Sequence[Group], size: int) -> Iterator[Any]:
        numbers, leaves = [group.number for group in groups], self._leaves_of(decoder.fields)
        texts = self.columns.strings.intersection(decoder.kept if decoder.request.coded else ())
        coded = self._leaves_of([field for field in texts if len(self.columns.path(field)) == 1])
        with footer.opened(decoder.file, coded=coded) as reader:
            yield from reader.iter_batches(size, numbers, leaves, decoder.request.threads > 1)

    def _by_slabs(self, numbered: Numbered, group: Group) -> Pieces:
        decoder, columns = numbered.decoder, self.columns
        request, index, fields = decoder.request, decoder.index, columns.field_of(decoder.index)

        def decode(spans: Sequence[slice]) -> Iterator[Matrix]:
            with footer.opened(decoder.file, whole_chunks=True) as reader:
                for span in spans:
                    table = reader.read_row_group(group.number, self._leaves_of(fields[span]), False)
                    if columns.paths:
                        yield columns.matrix(table, index[span], request.na_values)
                    else:
                        yield columns.singles(table, index[span], request.na_values)

        kept = None
        if others := sorted({*decoder.kept, *decoder.labels}):
            with footer.opened(decoder.file, whole_chunks=True) as reader:
                kept = reader.read_row_group(group.number, self._leaves_of(others), False)
        shape, size = (group.rows, len(index)), request.rows
        blocks = slabs.blocks(decode, shape, columns.dtype(index), size, request.threads, request.memory)
        stop = min(group.rows, numbered.rows - group.first_row)
        for i in range(0, stop, size):
            count, block = min(size, stop - i), blocks.popleft()
            numbers = partial(lambda block, count: block()[:count], block, count)
            yield partial(numbered.batch, group.first_row + i, kept and kept.slice(i, count), numbers, count)

    def _leaves_of(self, fields: Sequence[int]) -> list[int]:
        return list(dict.fromkeys(self.first_leaves[f] + i for f in fields for i in range(self.leaves[f])))

    def _suits_slabs(self, columns: int, rows: int) -> bool:
        return columns > WIDE_COLUMNS and 8 * rows < COLUMN_READER_BYTES and not any(self.columns.widths)


def _sparseness(file: File, columns: int, rows: int) -> int:
    """How many of a row's columns there are for each value that it stores: over 1 for sparse vectors."""
    metadata = footer.metadata(file)
    if columns <= metadata.num_columns:
        return 1
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    values = sum(group.column(j).num_values for group in groups for j in range(group.num_columns))
    return max(columns * rows // values, 1)


def recognises(head: Head) -> bool:
    return head.start.startswith(b"PAR1") and (b"\x15" in head.start[:8] or head.file.uri.endswith("parquet"))


def survey(head: Head, na_values: Names) -> Survey:
    with footer.opened(file := head.file) as reader:
        schema, groups = reader.schema_arrow, [group.number for group in footer.groups(file)]
        if not groups:
            return Survey.of_schema(schema, file)
        counts = tuple(map(_leaves, schema.types))
        firsts = tuple(accumulate(counts, initial=0))[:-1]
        tops = dict(zip(schema.names, range(len(counts)), strict=True))

        @lru_cache(maxsize=1)
        def values(name: str) -> Any:
            """The first batch of a column that is not all null."""
            leaves = list(range(firsts[tops[name]], firsts[tops[name]] + counts[tops[name]]))
            for rows in reader.iter_batches(256, groups, leaves):
                if rows[name].null_count < len(rows):
                    break
            return rows[name]

        columns = Columns.of(schema, values, str(file), na_values, file.lake and file.lake.named)
        starts, leaves = _spans(schema, columns.paths) if columns.paths else (firsts, counts)
        own, instant = reader.metadata.schema, types.spelled(pa.timestamp("us", "UTC"))
        texts = tuple(  # Spark and Hive mean INT96 as UTC
            instant if text.startswith("timestamp") and own.column(leaf).physical_type == "INT96" else text
            for text, leaf in zip(columns.types, starts, strict=True)
        )
        found = {key: (schema.metadata or {}).get(key.encode()) for key in (RECORD, SPARK)}
    footnotes = tuple((key, text.decode()) for key, text in found.items() if text and not file.lake)
    columns = replace(columns, types=texts) if instant in texts else columns
    return Survey(ParquetLayout(columns, Screen.of(head), head.reading.max_rows, starts, leaves, footnotes))


def _spans(schema: pa.Schema, paths: Sequence[Names]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """For the fields at these paths: the first leaf of each, and how many it has."""
    found, first = {}, 0
    for path, type_ in nesting.nodes(schema):
        found[path] = first, _leaves(type_)
        first += 0 if nesting.is_record(type_) else _leaves(type_)
    return tuple(found[path][0] for path in paths), tuple(found[path][1] for path in paths)


def _leaves(type_: pa.DataType) -> int:
    type_ = getattr(type_, "storage_type", type_)
    return sum(_leaves(type_.field(i).type) for i in range(type_.num_fields)) if type_.num_fields else 1
