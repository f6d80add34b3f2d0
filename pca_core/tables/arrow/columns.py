"""Arrow fields as float64 columns. A number is one column, and a list or vector `v` is `v[0]`, `v[1]`, ..."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from pca_core.base.arrays import Rows, Vector, side_by_side
from pca_core.base.codec import storable
from pca_core.base.errors import InputError
from pca_core.base.names import EMPTY, MAX_COLUMNS, NUMBER, ROW_LABELS, Names, is_row_labels, require_distinct
from pca_core.tables.arrow import tensors
from pca_core.tables.arrow.tensors import to_matrix


@storable("columns")
@dataclass(frozen=True)
class Columns:
    """What an Arrow schema offers. Each tuple has one entry for each field."""

    fields: Names
    types: Names
    field_kinds: Names
    widths: tuple[int | None, ...]  # a list's length; None for a single value

    @classmethod
    def of(cls, schema: pa.Schema, values: Callable[[str], Any], where: str = "the table") -> Columns:
        """`values(field)` gives some of a field's values, from which a list's length is taken."""
        require_distinct(schema.names, where)
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        kinds: list[str] = []
        widths: list[int | None] = []
        for name, type_ in zip(schema.names, schema.types, strict=True):
            kind, width = _kind(type_), None
            if name in index or is_row_labels(name):
                kind = ROW_LABELS
            elif (item := tensors.item_type(type_)) is not None and _kind(item) == NUMBER:
                width = tensors.width_of(values(name))
                if width and not 0 < width <= MAX_COLUMNS:
                    raise InputError(
                        f"{where}: {name!r} has {width:,} values a row; the limit is {MAX_COLUMNS:,}"
                    )
                kind = NUMBER if width else "empty lists"
            kinds.append(kind)
            widths.append(width)
        return cls(tuple(schema.names), tuple(map(str, schema.types)), tuple(kinds), tuple(widths))

    @cached_property
    def _cells(self) -> tuple[Vector, Vector]:
        """For each column, its field and its place in that field."""
        widths = np.array([width or 1 for width in self.widths], int)
        field_of = np.repeat(np.arange(len(widths)), widths)
        return field_of, np.arange(len(field_of)) - (np.cumsum(widths) - widths)[field_of]

    @cached_property
    def names(self) -> Names:
        cells = zip(*(array.tolist() for array in self._cells), strict=True)
        return tuple(f"{self.fields[f]}[{i}]" if self.widths[f] else self.fields[f] for f, i in cells)

    @cached_property
    def kinds(self) -> Names:
        return tuple(self.field_kinds[field] for field in self._cells[0].tolist())

    def fields_of(self, index: Sequence[int]) -> list[str]:
        """The fields that hold the columns at these positions."""
        return [self.fields[field] for field in self._holders(index)]

    def matrix(self, table: pa.Table | pa.RecordBatch, index: Sequence[int]) -> Rows:
        """(b, len(index)) the columns at these positions, with NaN for null. Sparse vectors stay sparse."""
        fields = self._holders(wanted := np.asarray(index))
        if odd := [f for f in fields if self.field_kinds[f] not in (NUMBER, EMPTY, ROW_LABELS)]:
            raise InputError(f"column {self.fields[odd[0]]!r} is {self.field_kinds[odd[0]]}, not numbers")
        singles = [field for field in fields if not self.widths[field]]
        parts = [to_matrix(table.select([self.fields[field] for field in singles]))] if singles else []
        starts, start = np.zeros(len(self.fields), int), len(singles)
        starts[singles] = range(start)
        for field in fields:
            if width := self.widths[field]:
                parts.append(tensors.rows_of(table.column(self.fields[field]), self.fields[field], width))
                starts[field], start = start, start + width
        X, (field_of, place) = side_by_side(parts), self._cells
        order = starts[field_of[wanted]] + place[wanted]
        return X if np.array_equal(order, np.arange(start)) else X[:, order]

    def _holders(self, index: Sequence[int] | Vector) -> list[int]:
        return np.unique(self._cells[0][np.asarray(index, int)]).tolist()


def _kind(type_: pa.DataType) -> str:
    types = pa.types
    if types.is_dictionary(type_):
        return _kind(type_.value_type)
    if (
        types.is_floating(type_)
        or types.is_integer(type_)
        or types.is_boolean(type_)
        or types.is_decimal(type_)
    ):
        return NUMBER
    if types.is_null(type_):
        return EMPTY
    if types.is_temporal(type_):
        return "date"
    return "text" if "string" in str(type_) and not types.is_nested(type_) else str(type_)
