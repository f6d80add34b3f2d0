"""Parquet. A split owns the row groups that begin in it, and reads them a batch at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from pca_core.base.arrays import Matrix, Rows
from pca_core.base.codec import storable
from pca_core.base.errors import CellError, InputError
from pca_core.base.names import EMPTY, NUMBER, Names, find, positions
from pca_core.summaries.tally import MAX_BLOCK_BYTES
from pca_core.tables.arrow.columns import Columns
from pca_core.tables.layout import BadInput, Batch, Fault, Layout, Pieces, Request, Split, open_planned
from pca_core.tables.listing import File
from pca_core.tables.text.head import Head

COLUMN_READER_BYTES = 3 << 20  # a page, packed and unpacked, and a dictionary
EFFICIENT_ROWS = 8192  # in smaller batches, the calls for each column outweigh its decoding
WIDE_COLUMNS = 1000  # past here, a reader for each column at once costs more than the values do
SLAB_COLUMNS = 128
MAX_GROUP_BYTES = 256 << 20  # a wide row group up to this size is decoded whole


@storable("parquet layout")
@dataclass(frozen=True)
class ParquetLayout:
    columns: Columns

    @property
    def names(self) -> Names:
        return self.columns.names

    @property
    def kinds(self) -> Names:
        return self.columns.kinds

    @property
    def keepable(self) -> Names:
        return self.columns.fields

    def absent(self, names: Names) -> list[str]:
        found = zip(names, find(names, self.names), strict=True)
        return [name for name, i in found if i is None and name not in self.columns.fields]

    def type_of(self, name: str) -> str:
        return self.columns.types[positions([name], self.columns.fields, "the file")[0]]

    def cuts(self, file: File, size: int) -> list[int]:
        cuts = [0]
        for group in _groups(file) if file.size > size else ():
            if group.offset - cuts[-1] >= size:
                cuts.append(group.offset)
        return cuts[1:]

    def reader_bytes(self, file: File) -> int:
        metadata = _metadata(file)
        largest = max(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups))
        return min(2 * largest, metadata.num_columns * COLUMN_READER_BYTES)

    def place(self, fault: Fault) -> str:
        return f"row {(fault.offset or 0) + 1}"

    def pieces(self, split: Split, request: Request) -> Pieces:
        file = split.file
        index = positions(request.numbers, self.names, str(file))
        kept = [self.columns.fields[i] for i in positions(request.keep, self.columns.fields, str(file))]
        fields = list(dict.fromkeys(self.columns.fields_of(index) + kept))
        row_bytes = file.size / _metadata(file).num_rows

        def parse(first: int, rows: pa.RecordBatch, X: Rows = None) -> Batch:
            def fault(row: int, column: str, problem: str) -> Fault:
                return Fault(file, problem, first + row, column=column)

            try:
                X = self.columns.matrix(rows, index) if X is None else X
            except CellError as error:
                raise BadInput(fault(error.row, error.column, error.problem)) from None
            except InputError as error:
                raise BadInput(Fault(file, str(error))) from None
            table = pa.table(rows.select(kept).columns, list(request.keep)) if kept else None
            return Batch(X, table, f"{file.uri}@{first}", int(X.shape[0] * row_bytes), fault)

        groups = [group for group in _groups(file) if split.start <= group.offset < split.stop]
        first = groups[0].first_row if groups else 0
        size = request.rows * (_sparseness(file, len(index)) if request.sparse else 1)
        slabs = self._suits_slabs(file, index)
        with _open(file, _metadata(file), whole_chunks=slabs) as reader:
            if slabs:
                for group in groups:
                    table = reader.read_row_group(group.number, kept, use_threads=False)
                    blocks = self._by_slabs(reader, group.number, index, size)
                    for i in list(blocks):
                        yield partial(parse, group.first_row + i, table.slice(i, size), blocks.pop(i))
                return
            size = max(size, min(4 * size, EFFICIENT_ROWS, MAX_BLOCK_BYTES // (8 * len(index))))
            for rows in reader.iter_batches(size, [g.number for g in groups], fields, request.spare_cores):
                yield partial(parse, first, rows)
                first += len(rows)

    def _suits_slabs(self, file: File, index: list[int]) -> bool:
        plain = not any(self.columns.widths) and {self.columns.kinds[i] for i in index} <= {NUMBER, EMPTY}
        if len(index) <= WIDE_COLUMNS or not plain:
            return False
        metadata = _metadata(file)
        rows = max(metadata.row_group(i).num_rows for i in range(metadata.num_row_groups))
        return 8 * rows * len(index) <= MAX_GROUP_BYTES

    def _by_slabs(self, reader: Any, group: int, index: list[int], size: int) -> dict[int, Matrix]:
        """A row group as blocks of `size` rows, by their first. It is read a few columns at a time."""
        rows = reader.metadata.row_group(group).num_rows
        blocks = {i: np.empty((min(size, rows - i), len(index)), order="F") for i in range(0, rows, size)}
        for j in range(0, len(index), SLAB_COLUMNS):
            slab = index[j : j + SLAB_COLUMNS]
            table = reader.read_row_group(group, self.columns.fields_of(slab), use_threads=False)
            values = self.columns.matrix(table, slab)
            for i, block in blocks.items():
                block[:, j : j + SLAB_COLUMNS] = values[i : i + size]
        return blocks


def recognises(head: Head) -> bool:
    return head.start.startswith(b"PAR1") and (b"\x15" in head.start[:8] or head.file.uri.endswith("parquet"))


def sniff(head: Head, na_values: Names, known: Sequence[Layout]) -> ParquetLayout | None:
    with _open(head.file, _metadata(head.file)) as reader:

        def values(field: str) -> Any:
            """The first batch of a list column that is not all null."""
            for rows in reader.iter_batches(256, columns=[field]):
                if rows[field].null_count < len(rows):
                    break
            return rows[field]

        if not reader.metadata.num_rows:
            return None
        return ParquetLayout(Columns.of(reader.schema_arrow, values, str(head.file)))


@dataclass(frozen=True)
class _Group:
    number: int
    first_row: int
    offset: int  # its share of the rows, as a place in the file: writers differ on the real offsets


def _groups(file: File) -> list[_Group]:
    metadata = _metadata(file)
    counts = [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)]
    firsts = enumerate(accumulate(counts[:-1], initial=0))
    return [_Group(i, first, first * file.size // metadata.num_rows) for i, first in firsts if counts[i]]


def _sparseness(file: File, columns: int) -> int:
    """How many of a row's columns there are for each value that it stores: over 1 for sparse vectors."""
    metadata = _metadata(file)
    if columns <= metadata.num_columns:
        return 1
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    values = sum(group.column(j).num_values for group in groups for j in range(group.num_columns))
    return max(columns * metadata.num_rows // values, 1)


@lru_cache(maxsize=4)
def _metadata(file: File) -> Any:
    """A wide file's footer takes as long to parse as a row group, so its splits share one."""
    with _open(file) as reader:
        return reader.metadata


@contextmanager
def _open(file: File, metadata: Any = None, whole_chunks: bool = False) -> Iterator[Any]:
    """Columns are read a buffer at a time, unless `whole_chunks` asks for few large reads."""
    from pyarrow.parquet import ParquetFile

    with open_planned(file) as handle:
        try:
            yield ParquetFile(
                handle,
                metadata=metadata,
                pre_buffer=whole_chunks and file.is_remote,
                buffer_size=0 if whole_chunks else 1 << (20 if file.is_remote else 16),
                page_checksum_verification=True,
            )
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
            if isinstance(error, OSError) and (error.errno or "AWS Error" in str(error)):
                raise  # the disk or the network, not the file
            problem = f"the Parquet file is cut short or damaged ({' '.join(str(error).split())[:200]})"
            raise BadInput(Fault(file, problem)) from error
