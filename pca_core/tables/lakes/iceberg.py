"""Iceberg, through pyiceberg. This module is imported only when it is needed."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from pyiceberg.conversions import from_bytes
from pyiceberg.io import PY_IO_IMPL, FileIO, InputFile
from pyiceberg.io.pyarrow import _read_deletes, schema_to_pyarrow
from pyiceberg.schema import index_by_id
from pyiceberg.table import StaticTable
from pyiceberg.transforms import IdentityTransform, VoidTransform

from pca_core.base import storage
from pca_core.base.errors import InputError
from pca_core.tables.arrow import nesting
from pca_core.tables.files import File, deletion
from pca_core.tables.lakes.lake import FIELD_IDS, Lake, explained, noted, range_between, snapshot_number
from pca_core.tables.where.condition import Range

_KIND = "an Iceberg"
_THROUGH_US = {PY_IO_IMPL: f"{__name__}.Storage"}
_ORDERED = ("int", "long", "float", "double", "date", "timestamp", "timestamptz", "string")


class Iceberg(Lake):
    def __init__(self, load: Callable[[], Any], name: str, snapshot: str | None) -> None:
        with explained(name, _KIND):
            self._table = table = load()
            table.io, self.uri = Storage(), _place(table.location())
            number = None if snapshot is None else snapshot_number(snapshot, name)
            chosen = table.current_snapshot() if number is None else table.snapshot_by_id(number)
            if number is not None and not chosen:
                latest = ", ".join(str(x.snapshot_id) for x in table.snapshots()[-3:]) or "none"
                raise InputError(
                    f"--snapshot: {storage.shown(name)} has no snapshot {number}; its latest: {latest}"
                )
            scan = table.scan(snapshot_id=number)
            self._schema, self.snapshot = scan.projection(), str(chosen.snapshot_id if chosen else "empty")
            self.schema = schema_to_pyarrow(self._schema)
            self._tasks = {_place(task.file.file_path): task for task in _planned(scan, name)}
        for field in index_by_id(self._schema).values():
            if field.initial_default is not None:
                raise _refusal(name, f"a default value for the old rows of {field.name!r}")
        self._types = {".".join(path): type_ for path, type_ in nesting.nodes(self.schema)}
        self._aliases = dict(_aliases(table.name_mapping() or ()))

    @classmethod
    def at(cls, metadata: str, snapshot: str | None) -> Iceberg:
        return cls(lambda: StaticTable.from_metadata(metadata, _THROUGH_US), metadata, snapshot)

    @classmethod
    def in_catalog(cls, name: str, snapshot: str | None) -> Iceberg:
        """iceberg://CATALOG/NAMESPACE.TABLE. pyiceberg's own settings say where the catalog is."""
        from pyiceberg.catalog import load_catalog

        catalog, _, table = name.partition("://")[2].partition("/")
        if "." not in table:
            raise InputError(f"{name} is not of the form iceberg://CATALOG/NAMESPACE.TABLE")
        return cls(lambda: load_catalog(catalog or None, **_THROUGH_US).load_table(table), name, snapshot)

    def live(self) -> Iterator[File]:
        deletes = cache(lambda delete_file: _read_deletes(self._table.io, delete_file))
        for uri, task in self._tasks.items():
            with explained(self.uri, _KIND):
                found = (deletes(x).get(task.file.file_path) for x in task.delete_files)
                rows = [x.to_numpy() for x in found if x is not None]
                file = File(
                    uri, task.file.file_size_in_bytes, 0, values=tuple(self._partition(task.file)), lake=self
                )
            yield file.without(deletion(np.concatenate(rows)) if rows else "")

    def range_of(self, file: File, name: str) -> Range:
        field = self._schema.find_field(name)
        if file.uri not in self._tasks or str(field.field_type) not in _ORDERED:
            return Range()
        data = self._tasks[file.uri].file
        low, high, nulls = (
            (x or {}).get(field.field_id)
            for x in (data.lower_bounds, data.upper_bounds, data.null_value_counts)
        )
        low, high = (None if x is None else from_bytes(field.field_type, x) for x in (low, high))
        return range_between(low, high, nulls, self._types[name])

    def matcher(self, fields: list[pa.Field]) -> Callable[[pa.Field], pa.Field | None]:
        """By id. A file that was added from outside has none, and the table's name mapping gives them."""
        by_id = {noted(field, *FIELD_IDS): field for field in fields}
        by_name = {name: x for id_, x in by_id.items() for name in self._aliases.get(id_ or "", ())}

        def match(field: pa.Field) -> pa.Field | None:
            if not (id_ := noted(field, *FIELD_IDS)) and not self._aliases:
                raise _refusal(self.uri, "files without field ids, and no name mapping")
            return by_id.get(id_) if id_ else by_name.get(field.name)

        return match

    def _partition(self, data: Any) -> Iterator[tuple[str, str | None]]:
        """A column's own value under its name, and a derived one, such as a day, under the partition's."""
        for i, field in enumerate(self._table.specs()[data.spec_id].fields):
            name, value = self._schema.find_column_name(field.source_id), data.partition[i]
            if name is None or isinstance(field.transform, VoidTransform):
                continue
            type_ = self._schema.find_type(field.source_id)
            text = None if value is None else field.transform.to_human_string(type_, value)
            if not isinstance(field.transform, IdentityTransform):
                yield field.name, text
            else:
                is_as_text = str(type_).startswith((*_ORDERED, "boolean", "decimal")) and "_ns" not in str(
                    type_
                )
                yield name if is_as_text else f"{name} as text", text


class Storage(FileIO):
    """pyiceberg reads as we do, with the same endpoints and credentials, and on HDFS without a JVM."""

    def new_input(self, location: str) -> InputFile:
        return _Input(location)

    def new_output(self, location: str) -> Any:
        raise NotImplementedError

    def delete(self, location: Any) -> None:
        raise NotImplementedError


class _Input(InputFile):
    def __len__(self) -> int:
        with storage.open_file(_place(self.location)) as file:
            return file.size()

    def exists(self) -> bool:
        return storage.info(_place(self.location)) is not None

    def open(self, seekable: bool = True) -> Any:
        return io.BytesIO(storage.read(_place(self.location)))


def _planned(scan: Any, name: str) -> list[Any]:
    try:
        return list(scan.plan_files())
    except ValueError as error:
        if "equality deletes" in str(error):
            raise _refusal(name, "equality deletes") from None
        raise


def _aliases(mapping: Any) -> Iterator[tuple[str, list[str]]]:
    for field in mapping:
        yield str(field.field_id), field.names
        yield from _aliases(field.fields)


def _place(location: str) -> str:
    """Hadoop writes file:/tmp and hdfs:/tmp."""
    scheme, colon, rest = location.partition(":/")
    return storage.resolve(
        f"{scheme}:///{rest}" if colon and scheme.isalnum() and rest[:1] != "/" else location
    )


def _refusal(name: str, what: str) -> InputError:
    return InputError(
        f"{storage.shown(name)} is an Iceberg table with {what}, which cannot be applied; "
        "rewrite its data files, or export its rows as plain Parquet"
    )
