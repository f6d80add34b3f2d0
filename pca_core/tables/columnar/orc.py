"""ORC, a stripe at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import pyarrow as pa

from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.tables.arrow import types
from pca_core.tables.arrow.columns import SAMPLED, Columns
from pca_core.tables.columnar.decoder import Decoder, Screen
from pca_core.tables.columnar.layout import Columnar, Group, groups_of, sound
from pca_core.tables.files import File
from pca_core.tables.layout import Survey, open_planned
from pca_core.tables.text.head import Head

_HIVE_ACID = ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"]
_FOOTER, _STRIPES, _ROWS = 2, 3, 5  # fields of ORC's messages FileTail, Footer and StripeInformation


@dataclass(frozen=True)
class OrcLayout(Columnar):
    is_serial = True

    def groups(self, file: File) -> list[Group]:
        return _stripes(file)

    def batches(self, decoder: Decoder, groups: Sequence[Group], size: int) -> Iterator[Any]:
        names = list(dict.fromkeys(self.columns.path(field)[0] for field in decoder.fields))
        with _opened(decoder.file) as reader:
            for group in groups:
                yield reader.read_stripe(group.number, names)

    def reader_bytes(self, file: File) -> int:
        return 16 * len(self.names) * max(group.rows for group in _stripes(file))


def recognises(head: Head) -> bool:
    if not head.start.startswith(b"ORC"):
        return False
    with open_planned(head.file) as handle:  # a header in text may begin so too
        return head.file.uri.endswith(".orc") or handle.read_at(3, max(head.file.size - 4, 0)) == b"ORC"


def survey(head: Head, na_values: Names) -> Survey:
    with _opened(file := head.file) as reader:
        if (schema := reader.schema).names == _HIVE_ACID:
            raise InputError(
                f"{file} is part of a Hive transactional table, whose files include replaced and deleted "
                "rows; export its current rows as plain Parquet, and read those"
            )
        if not (stripes := _stripes(file)):
            return Survey.of_schema(schema, file)

        @lru_cache(maxsize=1)
        def values(name: str) -> Any:
            for stripe in stripes:
                if (found := reader.read_stripe(stripe.number, [name])[name]).null_count < len(found):
                    break
            return found

        columns = Columns.of(schema, values, str(file), na_values, file.lake and file.lake.named)

        def coarsest(field: int, text: str) -> str:
            """ORC has only nanoseconds, which Spark does not read from Parquet."""
            if not text.startswith("timestamp[ns"):
                return text
            with suppress(pa.ArrowInvalid):  # a year past 2262 must stop only a job that needs the column
                times = columns.column(pa.table([values(top := columns.path(field)[0])], [top]), field)
                if any(time.value % 1000 for time in times[:SAMPLED] if time.is_valid):
                    return text
            return types.spelled(pa.timestamp("us", types.of(text).tz))

        columns = replace(columns, types=tuple(coarsest(*pair) for pair in enumerate(columns.types)))
    return Survey(OrcLayout(columns, Screen.of(head), head.reading.max_rows))


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    from pyarrow.orc import ORCFile

    with open_planned(file) as handle, sound(file, "ORC"):
        yield ORCFile(handle)


@lru_cache(maxsize=4)
def _stripes(file: File) -> list[Group]:
    """Arrow tells a stripe's rows only by decoding it, so they are taken from the footer."""
    with _opened(file) as reader:
        (footer,) = _fields(reader.reader.serialized_file_tail(), _FOOTER)
    return groups_of(file, [sum(_fields(stripe, _ROWS)) for stripe in _fields(footer, _STRIPES)])


def _fields(message: bytes, wanted: int) -> Iterator[Any]:
    """The values of one field of a Protocol Buffers message that has only varints and strings."""
    at = 0

    def varint() -> int:
        nonlocal at
        start = at
        while message[(at := at + 1) - 1] & 0x80:
            pass
        return sum((byte & 0x7F) << 7 * i for i, byte in enumerate(message[start:at]))

    while at < len(message):
        (number, kind), value = divmod(varint(), 8), varint()
        if number == wanted:
            yield message[at : at + value] if kind else value
        at += value if kind else 0
