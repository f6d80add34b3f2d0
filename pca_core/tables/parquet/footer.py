"""Opening a Parquet file, and what its footer says of its row groups."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import pyarrow as pa

from pca_core.tables.columnar.layout import Group, groups_of, sound
from pca_core.tables.files import File
from pca_core.tables.layout import open_planned
from pca_core.tables.where.condition import Range


def groups(file: File) -> list[Group]:
    """Some writers leave the file's own count of rows at 0, so it is never used."""
    footer = metadata(file)
    return groups_of(file, [footer.row_group(i).num_rows for i in range(footer.num_row_groups)])


def range_of(file: File, group: Group, leaf: int, type_: pa.DataType) -> Range:
    """What a row group's statistics say of one of the file's own columns."""
    found = metadata(file).row_group(group.number).column(leaf).statistics
    if found is None:
        return Range()
    has_nulls = not found.has_null_count or found.null_count > 0
    with suppress(pa.ArrowException, ValueError, OverflowError):  # text may be cut inside a character
        if found.has_min_max and type_ != pa.float16():
            return Range(pa.array([found.min, found.max], getattr(type_, "value_type", type_)), has_nulls)
    return Range(has_nulls=has_nulls)


@lru_cache(maxsize=4)
def metadata(file: File) -> Any:
    """A wide file's footer takes as long to parse as a row group, so its splits share one."""
    with _reader(file, None, False) as reader:
        return reader.metadata


@contextmanager
def opened(file: File, whole_chunks: bool = False, coded: Sequence[int] = ()) -> Iterator[Any]:
    """Arrow's reader, which knows columns by number. They come a buffer at a time, or in `whole_chunks`.

    Those that are `coded` come as dictionaries.
    """
    with _reader(file, metadata(file), whole_chunks, coded) as reader:
        yield reader


@contextmanager
def _reader(file: File, footer: Any, whole_chunks: bool, coded: Sequence[int] = ()) -> Iterator[Any]:
    from pyarrow.parquet import ParquetReader

    with open_planned(file) as handle, sound(file, "Parquet"):
        (reader := ParquetReader()).open(
            handle,
            metadata=footer,
            read_dictionary=coded or None,
            pre_buffer=whole_chunks and file.is_remote,
            buffer_size=0 if whole_chunks else 1 << (20 if file.is_remote else 16),
            coerce_int96_timestamp_unit="us",  # as nanoseconds, Spark's year 9999 would overflow
            page_checksum_verification=True,
        )
        yield reader
