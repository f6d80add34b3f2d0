"""Arrow's own formats: the IPC file, also called Feather, and the IPC stream."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

import pyarrow as pa

from pca_core.base.names import Names
from pca_core.tables.arrow import types
from pca_core.tables.arrow.columns import Columns
from pca_core.tables.columnar.decoder import Decoder, Screen
from pca_core.tables.columnar.layout import Columnar, Group, groups_of, sound
from pca_core.tables.files import File
from pca_core.tables.layout import Survey, open_planned
from pca_core.tables.text.head import Head

_FILE, _STREAM = b"ARROW1\0\0", b"\xff\xff\xff\xff"


@dataclass(frozen=True)
class IpcLayout(Columnar):
    tops: Names  # the file's own fields
    is_stream: bool  # which can only be read from its start

    is_serial = True

    def groups(self, file: File) -> list[Group]:
        return _groups(file, self.is_stream)

    def cuts(self, file: File, size: int) -> list[int]:
        return [] if self.is_stream else super().cuts(file, size)

    def batches(self, decoder: Decoder, groups: Sequence[Group], size: int) -> Iterator[Any]:
        wanted = {self.columns.path(field)[0] for field in decoder.fields}
        tops = [i for i, name in enumerate(self.tops) if name in wanted]
        return _batches(decoder.file, self.is_stream, tops, groups[0].number, groups[-1].number + 1)

    def reader_bytes(self, file: File) -> int:
        return 8 * len(self.names) * max(group.rows for group in self.groups(file))


def recognises(head: Head) -> bool:
    return head.start.startswith((_FILE, _STREAM))


def survey(head: Head, na_values: Names) -> Survey:
    file, is_stream = head.file, not head.start.startswith(_FILE)
    with open_planned(file) as handle, sound(file, "Arrow"):
        schema = _without_views((pa.ipc.open_stream if is_stream else pa.ipc.open_file)(handle).schema)
    if not (schema.names and any(map(len, _batches(file, is_stream, [0])))):
        return Survey.of_schema(schema, file)

    @lru_cache(maxsize=1)
    def values(name: str) -> Any:
        for rows in _batches(file, is_stream, [schema.names.index(name)]):
            if rows[0].null_count < len(rows):
                break
        return rows[0]

    columns = Columns.of(schema, values, str(file), na_values)
    return Survey(IpcLayout(columns, Screen.of(head), head.reading.max_rows, tuple(schema.names), is_stream))


@lru_cache(maxsize=4)
def _groups(file: File, is_stream: bool) -> list[Group]:
    return groups_of(file, list(map(len, _batches(file, is_stream, [0]))))


def _batches(
    file: File, is_stream: bool, tops: list[int], start: int = 0, stop: int | None = None
) -> Iterator[Any]:
    options = pa.ipc.IpcReadOptions(included_fields=tops, use_threads=False)
    with open_planned(file) as handle, sound(file, "Arrow"):
        if is_stream:
            batches: Any = islice(reader := pa.ipc.open_stream(handle, options=options), start, stop)
        else:
            reader = pa.ipc.open_file(handle, options=options)
            batches = map(reader.get_batch, range(reader.num_record_batches)[start:stop])
        schema = _without_views(reader.schema)
        yield from batches if schema == reader.schema else (batch.cast(schema) for batch in batches)


def _without_views(schema: pa.Schema) -> pa.Schema:
    """Polars writes its text so."""
    fields = (x.with_type(types.bare(x.type)) if "_view" in str(x.type) else x for x in schema)
    return pa.schema(fields, schema.metadata)
