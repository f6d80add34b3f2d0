"""Opening a Parquet file, and what its footer says of its row groups."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

import pyarrow as pa

from pca_core.tables.files import File
from pca_core.tables.layout import BadInput, Fault, open_planned


class Group(NamedTuple):
    number: int
    first_row: int
    rows: int
    offset: int  # its share of the rows, as a place in the file: writers differ on the real offsets


def groups(file: File) -> list[Group]:
    """Those that have rows. Some writers leave the file's own count at 0, so it is never used."""
    footer = metadata(file)
    counts = [footer.row_group(i).num_rows for i in range(footer.num_row_groups)]
    *firsts, total = accumulate(counts, initial=0)
    return [
        Group(i, first, counts[i], first * file.size // total) for i, first in enumerate(firsts) if counts[i]
    ]


@lru_cache(maxsize=4)
def metadata(file: File) -> Any:
    """A wide file's footer takes as long to parse as a row group, so its splits share one."""
    with _reader(file, None, False) as reader:
        return reader.metadata


@contextmanager
def opened(file: File, whole_chunks: bool = False) -> Iterator[Any]:
    """Arrow's reader, which knows columns by number. They come a buffer at a time, or in `whole_chunks`."""
    with _reader(file, metadata(file), whole_chunks) as reader:
        yield reader


@contextmanager
def _reader(file: File, footer: Any, whole_chunks: bool) -> Iterator[Any]:
    from pyarrow.parquet import ParquetReader

    with open_planned(file) as handle:
        try:
            (reader := ParquetReader()).open(
                handle,
                metadata=footer,
                pre_buffer=whole_chunks and file.is_remote,
                buffer_size=0 if whole_chunks else 1 << (20 if file.is_remote else 16),
                coerce_int96_timestamp_unit="us",  # as nanoseconds, Spark's year 9999 would overflow
                page_checksum_verification=True,
            )
            yield reader
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
            if isinstance(error, OSError) and (error.errno or "AWS Error" in str(error)):
                raise  # the disk or the network, not the file
            problem = f"the Parquet file is cut short or damaged ({' '.join(str(error).split())[:200]})"
            raise BadInput(Fault(file, problem)) from error
