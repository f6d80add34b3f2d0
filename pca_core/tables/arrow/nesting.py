"""Structs. The field `b` of a struct `a` is the column `a.b`, whose path is ("a", "b")."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from pca_core.base.names import Names
from pca_core.tables.arrow import tensors


def is_record(type_: pa.DataType) -> bool:
    """Whether it is a struct of columns. Spark's vector is a struct too."""
    return pa.types.is_struct(type_) and tensors.item_type(type_) is None


def nodes(fields: Iterable[pa.Field], above: Names = ()) -> Iterator[tuple[Names, pa.DataType]]:
    """The path and the type of every field. A struct comes before its own."""
    for field in fields:
        yield (path := (*above, field.name)), field.type
        if is_record(field.type):
            yield from nodes(field.type, path)


def column(table: Any, path: Names) -> Any:
    return within(table.column(path[0]), path[1:])


def within(values: Any, path: Names) -> Any:
    """A struct's field. It is null where the struct is."""
    for name in path:
        values = values.flatten()[values.type.get_field_index(name)]
    return values
