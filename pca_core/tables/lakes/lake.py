"""One snapshot of a lake's table, whatever its format."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from pca_core.base import storage
from pca_core.base.errors import InputError
from pca_core.tables.arrow.columns import DROPPED
from pca_core.tables.files import File
from pca_core.tables.where.condition import Range

FIELD_IDS = (b"PARQUET:field_id", b"iceberg.id")  # in Parquet and in ORC
DELTA_ID = b"delta.columnMapping.id"


class Lake(ABC):
    """It stays on the launcher. Tasks are told only a file's partition, deleted rows and layout."""

    uri: str  # of its folder
    snapshot: str
    schema: pa.Schema

    @abstractmethod
    def live(self) -> Iterator[File]: ...

    @abstractmethod
    def range_of(self, file: File, name: str) -> Range:
        """What the table's statistics say of a column in one of its files."""

    @abstractmethod
    def matcher(self, fields: list[pa.Field]) -> Callable[[pa.Field], pa.Field | None]:
        """A function that finds which of some sibling fields of `schema` a file's field holds."""

    def files(self) -> list[File]:
        """In order of name. A table without any gives one empty file, which carries its schema."""
        found = sorted(self.live(), key=lambda file: file.uri.split("/"))
        return found or [File(f"{self.uri}/_empty", 0, 0, values=(), lake=self)]

    @property
    def field_ids(self) -> dict[str, str]:
        """What each name stands for. In another snapshot it may stand for another column."""

        def walk(fields: Any, above: str) -> Iterator[tuple[str, str]]:
            for field in fields:
                yield above + field.name, noted(field, *FIELD_IDS, DELTA_ID) or ""
                yield from walk(field.type, f"{above}{field.name}.") if pa.types.is_struct(field.type) else ()

        return dict(walk(self.schema, ""))

    def named(self, stored: pa.Schema) -> pa.Schema:
        """A file's schema, under the names that its columns have in this snapshot."""
        return pa.schema(self._named(list(stored), list(self.schema)))

    def _named(self, stored: list[pa.Field], declared: list[pa.Field]) -> list[pa.Field]:
        pairs = zip(stored, map(self.matcher(declared), stored), strict=True)
        return [
            pa.field(own.name, self._retyped(field.type, own.type))
            if own
            else field.with_name(DROPPED + field.name)
            for field, own in pairs
        ]

    def _retyped(self, stored: pa.DataType, declared: pa.DataType) -> pa.DataType:
        if pa.types.is_struct(stored) and pa.types.is_struct(declared):
            return pa.struct(self._named(list(stored), list(declared)))
        if pa.types.is_map(stored) and pa.types.is_map(declared):
            pairs = (stored.key_type, declared.key_type), (stored.item_type, declared.item_type)
            return pa.map_(*(self._retyped(*pair) for pair in pairs))
        for is_list, list_ in (pa.types.is_list, pa.list_), (pa.types.is_large_list, pa.large_list):
            if is_list(stored) and hasattr(declared, "value_type"):
                return list_(
                    stored.value_field.with_type(self._retyped(stored.value_type, declared.value_type))
                )
        return stored


def noted(field: pa.Field, *keys: bytes) -> str | None:
    """The first of these items that a field's metadata has."""
    metadata = field.metadata or {}
    return next((metadata[key].decode() for key in keys if key in metadata), None)


def range_between(low: Any, high: Any, nulls: int | None, type_: pa.DataType) -> Range:
    ends = None if low is None or high is None else pa.array([low, high], type_)
    return Range(ends, has_nulls=nulls != 0)


def snapshot_number(given: str, uri: str) -> int:
    if not (given.isascii() and given.isdigit() and int(given) < 2**63):
        raise InputError(f"--snapshot: {given!r} is no number, as those of {storage.shown(uri)} are")
    return int(given)


@contextmanager
def explained(uri: str, kind: str) -> Iterator[None]:
    """A library's complaint about a table, in one line. Its errors have no common class."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        reason = f"{storage.shown(uri)} cannot be read as {kind} table: {' '.join(str(error).split())[:300]}"
        is_outage = isinstance(error, OSError) and not isinstance(error, FileNotFoundError)
        raise (OSError if is_outage else InputError)(reason) from error
