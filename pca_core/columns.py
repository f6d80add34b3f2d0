"""Arrow fields as float64 columns. A number is one column, and a list `v` is `v[0]`, `v[1]`, ..."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from pca_core.arrays import Matrix, Rows
from pca_core.errors import CellError, InputError
from pca_core.names import EMPTY, NUMBER, ROW_LABELS, Names, require_distinct
from pca_core.summaries.codec import storable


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
            if name in index or name == "":
                kind = ROW_LABELS
            elif _is_list(type_) and _kind(type_.value_type) == NUMBER:
                width = _width(values(name))
                kind = NUMBER if width else "empty lists"
            kinds.append(kind)
            widths.append(width)
        return cls(tuple(schema.names), tuple(map(str, schema.types)), tuple(kinds), tuple(widths))

    @cached_property
    def _cells(self) -> list[tuple[int, int]]:
        """For each column, its field and its place in that field."""
        return [(field, i) for field, width in enumerate(self.widths) for i in range(width or 1)]

    @cached_property
    def names(self) -> Names:
        return tuple(f"{self.fields[f]}[{i}]" if self.widths[f] else self.fields[f] for f, i in self._cells)

    @cached_property
    def kinds(self) -> Names:
        return tuple(self.field_kinds[field] for field, _ in self._cells)

    def fields_of(self, index: Sequence[int]) -> list[str]:
        """The fields that hold the columns at these positions."""
        return [self.fields[field] for field in dict.fromkeys(self._cells[i][0] for i in index)]

    def matrix(self, table: pa.Table | pa.RecordBatch, index: Sequence[int]) -> Rows:
        """(b, len(index)) the columns at these positions, with NaN for null."""
        cells = [self._cells[i] for i in index]
        fields = list(dict.fromkeys(field for field, _ in cells))
        if odd := [f for f in fields if self.field_kinds[f] not in (NUMBER, EMPTY, ROW_LABELS)]:
            raise InputError(f"column {self.fields[odd[0]]!r} is {self.field_kinds[odd[0]]}, not numbers")
        singles = [field for field in fields if not self.widths[field]]
        parts = [to_matrix(table.select([self.fields[field] for field in singles]))] if singles else []
        starts, start = {field: i for i, field in enumerate(singles)}, len(singles)
        for field in fields:
            if width := self.widths[field]:
                parts.append(_list_matrix(table.column(self.fields[field]), self.fields[field], width))
                starts[field], start = start, start + width
        X = parts[0] if len(parts) == 1 else np.hstack(parts)
        order = [starts[field] + i for field, i in cells]
        return X if order == list(range(start)) else X[:, order]


def to_matrix(table: pa.Table | pa.RecordBatch) -> Matrix:
    """Numeric fields as one float64 matrix, in one library call."""
    if not table.num_rows:
        return np.empty((0, table.num_columns))
    batch = table.combine_chunks().to_batches()[0] if isinstance(table, pa.Table) else table
    if set(batch.schema.types) != {pa.float64()}:
        try:
            batch = pa.RecordBatch.from_arrays(list(map(_floats, batch.columns)), names=batch.schema.names)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise InputError(f"a column is not numeric: {error}") from error
    return batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()


def _floats(array: pa.Array) -> pa.Array:
    if pa.types.is_decimal(array.type):  # Arrow's direct cast can be an ulp off; its parser is exact
        array = array.cast(pa.string())
    return array.cast(pa.float64(), safe=False)


def _list_matrix(lists: Any, name: str, width: int) -> Matrix:
    """A null list is a row of gaps."""
    import pyarrow.compute as pc

    lengths = to_matrix(pa.table([pc.list_value_length(lists)], [name]))[:, 0]
    present = ~np.isnan(lengths)
    if (wrong := present & (lengths != width)).any():
        row = int(wrong.argmax())
        raise CellError(row, name, f"the list has {lengths[row]:.0f} values, and the first has {width}")
    values = to_matrix(pa.table([pc.list_flatten(lists)], [name])).reshape(-1, width)
    if present.all():
        return values
    X = np.full((len(lists), width), np.nan)
    X[present] = values
    return X


def _width(lists: Any) -> int | None:
    if pa.types.is_fixed_size_list(lists.type):
        return lists.type.list_size
    return next((len(value) for value in lists if value.is_valid), None)


def _is_list(type_: pa.DataType) -> bool:
    return pa.types.is_list(type_) or pa.types.is_large_list(type_) or pa.types.is_fixed_size_list(type_)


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
