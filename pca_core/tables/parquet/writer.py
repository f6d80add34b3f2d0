"""Parquet out. The footer records how the file was made, and the Spark types of the kept columns."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pyarrow as pa

from pca_core.base import storage
from pca_core.tables.layout import RECORD
from pca_core.tables.writer import Contents, Writer

ROW_GROUP_BYTES = 32 << 20
SPARK = "org.apache.spark.sql.parquet.row.metadata"
_SPARK_TYPES = {"double": "double", "float": "float", "bool": "boolean", "string": "string"}
_SPARK_TYPES |= {"int8": "byte", "int16": "short", "int32": "integer", "int64": "long", "date32[day]": "date"}


@dataclass(frozen=True)
class ParquetWriter(Writer):
    holds_lists = True

    def prepare(self, table: pa.Table) -> pa.Table:
        return table

    def write(self, stream: Any, contents: Contents, prepared: Iterable[pa.Table]) -> int:
        from pyarrow import parquet

        groups = _row_groups(prepared)
        first = next(groups)
        metadata = {RECORD: json.dumps({"kind": contents.kind} | contents.record)}
        schema = first.schema.with_metadata(metadata | _spark_schema(first.schema, contents.inherited))
        # Scores neither repeat nor compress, and trying costs more than the rest of the writing.
        others = [field.name for field in schema if not (field.type == pa.float64() or field.type.num_fields)]
        options = {"use_dictionary": others, "compression": dict.fromkeys(others, "snappy") or "none"}
        flat = [field.name for field in schema if not field.type.num_fields]
        with parquet.ParquetWriter(
            stream, schema, write_statistics=flat, write_batch_size=16384, **options
        ) as writer:
            for table in filter(len, chain([first], groups)):
                writer.write_table(table)
        return 0

    def join(self, stream: Any, contents: Contents, parts: Sequence[tuple[str, int]]) -> None:
        from pyarrow.parquet import ParquetFile

        def tables() -> Iterator[pa.Table]:
            for uri, _ in parts:
                with storage.open_file(uri) as file:
                    reader = ParquetFile(file)
                    yield reader.schema_arrow.empty_table()
                    yield from map(reader.read_row_group, range(reader.num_row_groups))

        self.write(stream, contents, tables())

    def is_ours(self, uri: str, contents: Contents) -> bool:
        from pyarrow.parquet import read_schema

        try:
            with storage.open_file(uri) as file:
                schema = read_schema(file)
            if record := (schema.metadata or {}).get(RECORD.encode()):
                return json.loads(record)["kind"] == contents.kind
        except (ValueError, OSError):
            return False
        return contents.is_like(schema.names)


def _row_groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    waiting, size = [], 0
    for table in tables:
        waiting.append(table)
        if (size := size + table.get_total_buffer_size()) >= ROW_GROUP_BYTES:
            yield pa.concat_tables(waiting)
            waiting, size = [], 0
    if waiting:
        yield pa.concat_tables(waiting)


def _spark_schema(schema: pa.Schema, inherited: dict[str, str]) -> dict[str, str]:
    """Spark knows a vector from a plain struct only by this, and it must describe every column."""
    theirs = {field["name"]: field for field in json.loads(inherited.get(SPARK, "{}")).get("fields", ())}

    def described(field: pa.Field) -> Any:
        type_: Any = _SPARK_TYPES.get(str(field.type))
        if pa.types.is_fixed_size_list(field.type):
            type_ = {
                "type": "array",
                "elementType": _SPARK_TYPES.get(str(field.type.value_type)),
                "containsNull": True,
            }
        own = {"name": field.name, "type": type_, "nullable": True, "metadata": {}}
        return own if type_ else theirs.get(field.name)

    fields = list(map(described, schema)) if theirs else [None]
    return {SPARK: json.dumps({"type": "struct", "fields": fields})} if all(fields) else {}
