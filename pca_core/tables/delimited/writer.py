"""CSV out. Text that a spreadsheet would take for a formula gets a leading apostrophe."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pca_core.base import storage
from pca_core.tables.files import File
from pca_core.tables.reading import Reading
from pca_core.tables.text.head import Head
from pca_core.tables.writer import Contents, Writer

# What a spreadsheet would run. A signed number is not, and stays as it is.
_FORMULA = r"^(\s*[=@+-]|[\t\r])"
_HARMLESS = r"^\s*([+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?|-)\s*$"


@dataclass(frozen=True)
class CsvWriter(Writer):
    delimiter: str = ","
    compression: str | None = None  # each piece is compressed by itself, and so on any thread

    def prepare(self, table: pa.Table) -> Any:
        from pyarrow.csv import WriteOptions, write_csv

        if not all(pa.types.is_floating(type_) for type_ in table.schema.types):
            table = pa.Table.from_arrays(list(map(_inert, table.columns)), names=table.column_names)
        if pa.float64() in table.schema.types and all(column.null_count for column in table.columns):
            # A row of bare delimiters would be read back as no row at all.
            last = max(i for i, type_ in enumerate(table.schema.types) if type_ == pa.float64())
            table = table.set_column(
                last, table.column_names[last], table.column(last).fill_null(float("nan"))
            )

        def text(quoting: str) -> Any:
            options = WriteOptions(
                include_header=False,
                batch_size=len(table) + 1,
                delimiter=self.delimiter,
                quoting_style=quoting,
            )
            write_csv(table, sink := pa.BufferOutputStream(), options)
            return self._packed(sink.getvalue())

        try:
            return text("none")
        except pa.ArrowInvalid:  # some text needs quotes; Arrow then quotes all text
            return text("needed")

    def write(self, stream: Any, contents: Contents, prepared: Iterable[Any]) -> int:
        names = [
            f"'{x}" if re.match(_FORMULA, x) and not re.match(_HARMLESS, x) else x for x in contents.names
        ]
        csv.writer(line := io.StringIO(), delimiter=self.delimiter).writerow(names)
        stream.write(header := self._packed(line.getvalue().removesuffix("\r\n").encode() + b"\n"))
        for piece in prepared:
            stream.write(piece)
        return len(header)

    def join(self, stream: Any, contents: Contents, parts: Sequence[tuple[str, int]]) -> None:
        self.write(stream, contents, ())
        for uri, header_bytes in parts:
            storage.copy(uri, stream, start=header_bytes)

    def is_ours(self, uri: str, contents: Contents) -> bool:
        with storage.open_file(uri) as file:
            size = file.size()
        header = Head(File(uri, size, 0), Reading()).text.partition(b"\n")[0]
        return contents.is_like(header.decode(errors="replace").split(self.delimiter))

    def _packed(self, data: Any) -> Any:
        if not self.compression:
            return data
        sink = pa.BufferOutputStream()
        with pa.CompressedOutputStream(sink, self.compression) as stream:
            stream.write(data)
        return sink.getvalue()


def to_csv(table: pa.Table) -> bytes:
    writer = CsvWriter()
    writer.write(text := io.BytesIO(), Contents("", tuple(table.column_names)), [writer.prepare(table)])
    return text.getvalue()


def _inert(column: Any) -> Any:
    import pyarrow.compute as pc

    type_ = column.type
    if pa.types.is_primitive(type_) or pa.types.is_decimal(type_):
        return column
    try:
        text = column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, structs and raw bytes
        text = pa.array([None if value is None else str(value) for value in column.to_pylist()], pa.string())
    risky = pc.match_substring_regex(text, _FORMULA)
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, _HARMLESS))
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)
