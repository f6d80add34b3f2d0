"""Arrow fields as columns of floats. A number is one, and a list or vector `v` is `v[0]`, `v[1]`, ...

A struct has no column of its own: its fields follow it.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from pca_core.base.arrays import Matrix, Rows, Vector, dense, side_by_side
from pca_core.base.errors import CellError, InputError
from pca_core.base.names import (
    EMPTY,
    FEATURES,
    KEYS,
    MAX_COLUMNS,
    NUMBER,
    NUMERALS,
    ROW_LABELS,
    Names,
    is_row_labels,
    repeated,
)
from pca_core.features.checks import gap_codes
from pca_core.tables import keys
from pca_core.tables.arrow import nesting, tensors, types
from pca_core.tables.arrow.tensors import to_matrix
from pca_core.tables.text import cells

SAMPLED = 256
DROPPED = "\0"  # begins the name of a file's field that its lake's table no longer has
_READABLE = {*FEATURES, *KEYS, ROW_LABELS, "text"}
Namer = Callable[[pa.Schema], pa.Schema]  # a file's schema -> the same, under its table's names
_STRINGS = ("string", "large_string", "dictionary<values=string", "dictionary<values=large_string")


@dataclass(frozen=True)
class Columns:
    """What an Arrow schema offers. Each tuple has one entry for each field."""

    fields: Names
    types: Names
    field_kinds: Names
    widths: tuple[int | None, ...]  # a list's length; None for a single value; 0 for a struct
    paths: tuple[Names, ...] = ()  # where the file has them, unless that is under their names
    stored: str = ""  # the file's own schema, if a lake's table names its columns

    @classmethod
    def of(
        cls,
        schema: pa.Schema,
        top_values: Callable[[str], Any],
        where: str = "the table",
        na_values: Names = (),
        named: Namer | None = None,
    ) -> Columns:
        """`top_values(name)` gives some values of a field of `schema`, which show a list's length."""
        names, found, paths = _fields(schema, named)
        twice, index = repeated(names), _pandas_index(schema)
        known = {
            type_: (_kind(type_), tensors.item_type(type_), types.spelled(type_)) for type_ in set(found)
        }
        facts = list(map(known.__getitem__, found))

        def values(j: int) -> Any:
            return nesting.within(top_values(paths[j][0]), paths[j][1:]) if paths else top_values(names[j])

        missing, kinds = cells.MISSING.union(na_values), list[str]()
        widths: list[int | None] = []
        for j, (name, (kind, item, _)) in enumerate(zip(names, facts, strict=True)):
            width = None
            if paths and nesting.is_record(found[j]):
                width = 0
            elif name in index or is_row_labels(name):
                kind = ROW_LABELS
            elif kind == "text" and name not in twice:
                kind = _text_kind(values(j), missing)
            elif item is not None and name not in twice and _kind(item) == NUMBER:
                width = tensors.width_of(values(j)) or None
                if width and not 0 < width <= MAX_COLUMNS:
                    raise InputError(
                        f"{where}: {name!r} has {width:,} values a row; the limit is {MAX_COLUMNS:,}"
                    )
                kind = NUMBER if width else "empty lists"
            kinds.append(kind)
            widths.append(width)

        def numbers(j: int) -> list[float]:
            if kinds[j] not in (NUMBER, NUMERALS) or widths[j] or names[j] in twice:
                return []
            texts = (str(x).strip() for x in values(j).slice(0, SAMPLED).to_pylist())
            return [
                float(text) for text in texts if cells.NUMBERS["."].fullmatch(text) and text[-1].isdigit()
            ]

        for j, kind in keys.find(names, numbers):
            kinds[j] = kind
        texts, stored = tuple(text for *_, text in facts), types.packed(schema) if named else ""
        return cls(names, texts, tuple(kinds), tuple(widths), paths, stored)

    def is_named_by(self, named: Namer) -> bool:
        """Whether a lake's table still has these names for the file's fields."""
        return bool(self.stored) and _fields(types.unpacked(self.stored), named)[::2] == (
            self.fields,
            self.paths,
        )

    def path(self, field: int) -> Names:
        return self.paths[field] if self.paths else (self.fields[field],)

    def column(self, table: pa.Table | pa.RecordBatch, field: int) -> Any:
        """A field of some rows that are as the file has them."""
        values = nesting.column(table, self.path(field))
        if not (self.stored and values.type.num_fields):
            return values
        whole = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
        return whole.view(types.of(self.types[field]))  # its own fields may have been renamed too

    @cached_property
    def _cells(self) -> tuple[Vector, Vector]:
        """For each column, its field and its place in that field."""
        widths = np.array([1 if width is None else width for width in self.widths], int)
        field_of = np.repeat(np.arange(len(widths)), widths)
        return field_of, np.arange(len(field_of)) - (np.cumsum(widths) - widths)[field_of]

    @cached_property
    def names(self) -> Names:
        if not (self.paths or any(self.widths)):
            return self.fields
        places = zip(*(array.tolist() for array in self._cells), strict=True)
        return tuple(f"{self.fields[f]}[{i}]" if self.widths[f] else self.fields[f] for f, i in places)

    @cached_property
    def kinds(self) -> Names:
        return tuple(self.field_kinds[field] for field in self._cells[0].tolist())

    def field_of(self, index: Vector) -> list[int]:
        """The field that holds each of the columns at these positions."""
        return self._cells[0][index].tolist()

    def fields_of(self, index: Sequence[int] | Vector) -> list[int]:
        """The fields that hold the columns at these positions."""
        return np.flatnonzero(np.bincount(self._cells[0][np.asarray(index, int)])).tolist()

    @cached_property
    def strings(self) -> frozenset[int]:
        """The fields whose type is text, whatever they hold."""
        texts = {type_ for type_ in set(self.types) if type_.startswith(_STRINGS)}
        return frozenset(f for f, type_ in enumerate(self.types) if type_ in texts) if texts else frozenset()

    def dtype(self, index: Sequence[int] | Vector) -> type:
        """That of the matrix of these columns."""
        return np.float32 if (self._bytes[self._cells[0][np.asarray(index, int)]] == 4).all() else np.float64

    def matrix(
        self, table: pa.Table | pa.RecordBatch, index: Sequence[int] | Vector, na_values: Names = ()
    ) -> Rows:
        """(b, len(index)) the columns at these positions, with NaN for null. Sparse vectors stay sparse."""
        fields = self.fields_of(wanted := np.asarray(index, int))
        if odd := [f for f in fields if self.field_kinds[f] not in _READABLE]:
            raise InputError(f"column {self.fields[odd[0]]!r} is {self.field_kinds[odd[0]]}, not numbers")
        singles = [field for field in fields if not self.widths[field]]
        names = [self.fields[field] for field in singles]
        chosen = (
            pa.table([self.column(table, f) for f in singles], names) if self.paths else table.select(names)
        )
        for i in (i for i, field in enumerate(singles) if field in self.strings):
            name = self.fields[singles[i]]
            chosen = chosen.set_column(i, name, _parsed(chosen.column(i), name, na_values))
        parts = [to_matrix(chosen)] if singles else [np.empty((len(table), 0))] * (not fields)
        starts, start = np.zeros(len(self.fields), int), len(singles)
        starts[singles] = range(start)
        for field in fields:
            if width := self.widths[field]:
                parts.append(tensors.rows_of(self.column(table, field), self.fields[field], width))
                starts[field], start = start, start + width
        X, (field_of, place) = side_by_side(parts), self._cells
        order = starts[field_of[wanted]] + place[wanted]
        return self._blanked(X if np.array_equal(order, np.arange(start)) else X[:, order], wanted, na_values)

    def singles(self, table: pa.Table, index: Vector, na_values: Names) -> Matrix:
        """`matrix`, for a table that has just these columns, none of them a list."""
        return self._blanked(to_matrix(table), index, na_values, widened=True)

    def _blanked(self, X: Rows, index: Vector, na_values: Names, widened: bool = False) -> Rows:
        """A gap code is matched in its column's own type, which the recipe cannot do once it is widened."""
        for size in (2, 4) if na_values and (widened or X.dtype == np.float64) else ():
            if (narrow := self._bytes[self._cells[0][index]] == size).any():
                coded = np.isin(dense(X), gap_codes(na_values, np.dtype(f"f{size}"))) & narrow
                X = np.where(coded, np.nan, dense(X)) if coded.any() else X
        return X

    @cached_property
    def _bytes(self) -> Vector:
        """Of each field's numbers, if they are floats."""
        sizes = {
            x: 2 if "halffloat" in x else 4 if re.search(r"(^|[ =])float\b", x) else 8
            for x in set(self.types)
        }
        return np.array([sizes[type_] for type_ in self.types])


def _fields(schema: pa.Schema, named: Namer | None) -> tuple[Names, list[pa.DataType], tuple[Names, ...]]:
    """Their names, types and paths. A flat schema under its own names needs no paths."""
    found = schema.types
    if not (named or any(map(nesting.is_record, set(found)))):
        return tuple(schema.names), found, ()
    pairs = zip(nesting.nodes(named(schema) if named else schema), nesting.nodes(schema), strict=True)
    live = [
        (name, type_, path) for (own, type_), (path, _) in pairs if DROPPED not in (name := ".".join(own))
    ]
    return tuple(x[0] for x in live), [x[1] for x in live], tuple(x[2] for x in live)


def _text_kind(column: Any, missing: frozenset[str]) -> str:
    texts = [text.strip() for text in column.slice(0, SAMPLED).to_pylist() if text]
    given = [text for text in texts if text not in missing]
    mostly = 2 * sum(cells.is_numeric(text.split()[0]) or text[0].isdigit() for text in given) > len(
        given
    )  # its writer called it text, so it takes more
    return NUMERALS if cells.kind_of(texts, missing) == NUMBER and mostly else "text"


def _parsed(column: Any, name: str, na_values: Names) -> Any:
    """Strings as numbers, under the rules for text files."""
    import pyarrow.compute as pc

    missing, texts = cells.MISSING.union(na_values), pc.utf8_trim_whitespace(column.cast(pa.large_string()))
    texts = pc.if_else(pc.is_in(texts, pa.array(missing, pa.large_string())), None, texts)
    try:
        return texts.cast(pa.float64())
    except pa.ArrowInvalid:
        row, text = next(
            (i, x) for i, x in enumerate(texts.to_pylist()) if x and not cells.NUMBERS["."].fullmatch(x)
        )
        problem = cells.why_not_a_number(text, name, ".").replace("pass --decimal ,", "save it as a number")
        raise CellError(row, name, problem) from None


def _pandas_index(schema: pa.Schema) -> list[Any]:
    """Only this list is parsed: all that pandas notes of a wide frame takes long."""
    text = (schema.metadata or {}).get(b"pandas", b"").decode()
    found = re.search(r'"index_columns":\s*', text)
    return json.JSONDecoder().raw_decode(text, found.end())[0] if found else []


def _kind(type_: pa.DataType) -> str:
    is_ = pa.types
    if is_.is_dictionary(type_):
        return _kind(type_.value_type)
    if is_.is_floating(type_) or is_.is_integer(type_) or is_.is_boolean(type_) or is_.is_decimal(type_):
        return NUMBER
    if is_.is_null(type_):
        return EMPTY
    if is_.is_temporal(type_):
        return "date"
    return "text" if "string" in str(type_) and not is_.is_nested(type_) else str(type_)
