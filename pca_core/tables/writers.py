"""Arrow tables out to CSV or Parquet. `prepare` is the costly part, for any thread; `write` keeps order."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from pca_core.base import storage

ROW_GROUP_BYTES = 32 << 20

# What a spreadsheet would run. A signed number is not, and stays as it is.
_FORMULA = r"^(\s*[=@+-]|[\t\r])"
_HARMLESS = r"^\s*([+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?|-)\s*$"


class CsvWriter:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""

    def __init__(self, stream: Any, names: Sequence[str] | None) -> None:
        self.stream = stream
        if names is not None:
            line = io.StringIO()
            risky = [re.match(_FORMULA, name) and not re.match(_HARMLESS, name) for name in names]
            safe = [f"'{name}" if risk else name for name, risk in zip(names, risky, strict=True)]
            csv.writer(line).writerow(safe)
            stream.write(line.getvalue().removesuffix("\r\n").encode() + b"\n")

    @staticmethod
    def prepare(table: pa.Table) -> Any:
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
            sink = pa.BufferOutputStream()
            write_csv(
                table,
                sink,
                WriteOptions(include_header=False, batch_size=len(table) + 1, quoting_style=quoting),
            )
            return sink.getvalue()

        try:
            return text("none")
        except pa.ArrowInvalid:  # some text needs quotes; Arrow then quotes all text
            return text("needed")

    def write(self, prepared: Any) -> None:
        self.stream.write(prepared)

    def append(self, part: str) -> None:
        storage.copy(part, self.stream)

    def close(self) -> None:
        pass


class ParquetWriter:
    def __init__(self, stream: Any, names: Sequence[str] | None) -> None:
        self.stream, self.names = stream, names or ()
        self.writer: Any = None
        self.waiting: list[pa.Table] = []
        self.waiting_bytes = 0

    @staticmethod
    def prepare(table: pa.Table) -> pa.Table:
        return table

    def write(self, table: pa.Table) -> None:
        self.waiting.append(table)
        self.waiting_bytes += table.get_total_buffer_size()
        if self.waiting_bytes >= ROW_GROUP_BYTES:
            self._flush()

    def append(self, part: str) -> None:
        with storage.open_file(part) as file:
            for batch in pa.ipc.open_stream(file):
                self.write(pa.Table.from_batches([batch]))

    def close(self) -> None:
        if self.writer is None and not self.waiting:
            self.waiting.append(pa.table({name: pa.nulls(0, pa.float64()) for name in self.names}))
        self._flush()
        self.writer.close()

    def _flush(self) -> None:
        if self.waiting:
            table = pa.concat_tables(self.waiting)
            self.writer = self.writer or self._open(table.schema)
            self.writer.write_table(table)
            self.waiting, self.waiting_bytes = [], 0

    def _open(self, schema: pa.Schema) -> Any:
        from pyarrow import parquet

        # Scores neither repeat nor compress, and trying costs more than the rest of the writing.
        others = [field.name for field in schema if field.type != pa.float64()]
        compression = {name: "snappy" if name in others else "none" for name in schema.names}
        return parquet.ParquetWriter(self.stream, schema, use_dictionary=others, compression=compression)


class _ArrowPartWriter(ParquetWriter):
    """A part on its way into one Parquet file, which is then encoded only once."""

    def write(self, table: pa.Table) -> None:
        self.writer = self.writer or pa.ipc.new_stream(self.stream, table.schema)
        self.writer.write_table(table)


Writer = CsvWriter | ParquetWriter
WRITERS: dict[str, type[Writer]] = {"csv": CsvWriter, "parquet": ParquetWriter}


def part_writer(format: str, stream: Any, names: Sequence[str] | None) -> Writer:
    """A part with `names` is a file in its own right; one without is for a writer's `append`."""
    return (_ArrowPartWriter if format == "parquet" and names is None else WRITERS[format])(stream, names)


def to_csv(table: pa.Table) -> bytes:
    text = io.BytesIO()
    CsvWriter(text, table.column_names).write(CsvWriter.prepare(table))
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
