"""Arrow parses lines of JSON in one call. Those that it refuses are looked at one by one."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

from pca_core.base.names import Names
from pca_core.tables.text import cells


def tidy(data: bytes) -> bytes:
    """Without the byte-order mark that begins a file, and DOS's end of file."""
    return data.removeprefix(b"\xef\xbb\xbf").removesuffix(b"\x1a")


def filled(lines: Sequence[bytes]) -> Iterator[int]:
    return (i for i, line in enumerate(lines) if line.strip())


def parse(
    data: bytes, schema: pa.Schema, needed: pa.Schema, na_values: Names, most: int
) -> tuple[Any, dict[int, str]]:
    """The rows, and what is wrong with each line that is left out: up to `most` of those are found.

    Values are as planning found them in `schema`, or else mended to fit the fields that are `needed`.
    """
    with suppress(pa.ArrowInvalid):
        if _fits((rows := _read(data, _pinned(schema))).schema, needed):
            return rows, {}
    lines, good, flaws = data.splitlines(), [], dict[int, str]()
    unneeded, missing = dict.fromkeys(schema.names), cells.MISSING.union(na_values)
    for i in filled(lines):
        try:
            row = _loaded(lines[i])
            good.append(row | unneeded | {x.name: _mended(row.get(x.name), x, missing) for x in needed})
        except ValueError as error:
            flaws[i] = str(error)
            if len(flaws) == most:
                break
    return _table(good), flaws


def completed(rows: Any, needed: pa.Schema) -> Any:
    """With the fields that these rows lack, as nulls. Whole numbers that were planned as such stay whole."""

    def filled_in(values: Any, type_: pa.DataType) -> Any:
        if values is None or pa.types.is_null(values.type):
            return pa.nulls(len(rows), type_)
        if not pa.types.is_struct(type_):
            return values
        own = dict(zip((field.name for field in values.type), values.flatten(), strict=True))
        children = [filled_in(own.get(field.name), field.type) for field in type_]
        return pa.StructArray.from_arrays(children, [field.name for field in type_], mask=values.is_null())

    own = {name: rows[name].combine_chunks() for name in set(needed.names) & set(rows.schema.names)}
    return pa.table([filled_in(own.get(field.name), field.type) for field in needed], needed.names)


def sample(texts: Iterable[bytes]) -> Any:
    """Some rows with every key of these lines, each in a type that holds all its values. Or else None."""
    tables = list[Any]()
    for text in texts:
        try:
            rows = _as_text(text)
        except pa.ArrowInvalid:
            rows = _majority(text.splitlines())
        if not any(rows.schema.equals(x.schema) for x in tables):
            tables.append(rows)
    if not any(table.num_columns for table in tables):
        return None
    with suppress(pa.ArrowException):
        return pa.concat_tables(tables, promote_options="permissive")
    return _majority([json.dumps(row).encode() for table in tables for row in table.to_pylist()])


def _read(data: bytes, pinned: pa.Schema | None) -> Any:
    from pyarrow.json import ParseOptions, ReadOptions, read_json

    reading = ReadOptions(use_threads=False, block_size=len(data) + 2)
    return read_json(pa.py_buffer(data or b"\n"), reading, ParseOptions(explicit_schema=pinned))


def _as_text(data: bytes) -> Any:
    """In the types that Arrow finds, but for times."""
    rows = _read(data, None)
    return (
        _read(data, _pinned(rows.schema)).select(rows.schema.names)
        if "timestamp" in str(rows.schema.types)
        else rows
    )


def _pinned(fields: Iterable[pa.Field]) -> pa.Schema:
    """The fields whose type Arrow must not guess: text stays text, though it looks like a time."""
    found = []
    for field in fields:
        if pa.types.is_string(field.type) or pa.types.is_timestamp(field.type):
            found.append((field.name, pa.string()))
        elif pa.types.is_struct(field.type) and (inner := _pinned(field.type)):
            found.append((field.name, pa.struct(inner)))
    return pa.schema(found)


def _fits(found: Any, needed: Iterable[pa.Field]) -> bool:
    """Whether each field is the sort of thing that was planned."""
    own = {field.name: field.type for field in found if not pa.types.is_null(field.type)}
    pairs = ((own[field.name], field.type) for field in needed if field.name in own)
    return all(_sort(a) is _sort(b) and (_sort(a) is not dict or _fits(a, b)) for a, b in pairs)


def _sort(type_: pa.DataType) -> type:
    if pa.types.is_nested(type_):
        return dict if pa.types.is_struct(type_) else list
    return str if pa.types.is_string(type_) or pa.types.is_timestamp(type_) else float


def _loaded(line: bytes) -> dict[str, Any]:
    def distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} comes twice")
        return found

    try:
        if isinstance(row := json.loads(line.decode(), object_pairs_hook=distinct), dict):
            return row
    except UnicodeError:
        raise ValueError("the line is not UTF-8; give --encoding") from None
    except (json.JSONDecodeError, RecursionError):
        pass
    shown = line[:30].decode(errors="replace")
    raise ValueError(f"{shown!r} is not one whole JSON object; --max-bad-rows 1 leaves it out")


def _mended(value: Any, field: pa.Field, missing: frozenset[str], above: str = "") -> Any:
    """A value as the sort of thing that its field holds. A number may be in quotes, and an id without."""
    sort, name = _sort(field.type), above + field.name
    if value is None:
        return None
    if sort is dict and isinstance(value, dict):
        return value | {x.name: _mended(value.get(x.name), x, missing, f"{name}.") for x in field.type}
    if sort is list and isinstance(value, list):
        return [_mended(item, field.type.value_field.with_name(name), missing) for item in value]
    if sort is str:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if sort is float and isinstance(value, int | float):
        return bool(value) if pa.types.is_boolean(field.type) and value in (0, 1) else value + 0
    if sort is float and isinstance(value, str):
        if (text := value.strip()) in missing:
            return None
        if cells.NUMBERS["."].fullmatch(text):
            return int(text) if text.lstrip("+-").isdigit() else float(text)
    wanted = {float: "a number", dict: "an object", list: "a list"}[sort]
    raise ValueError(
        f"{name!r} is {json.dumps(value)[:40]}, not {wanted}; --max-bad-rows 1 leaves the line out"
    )


def _table(rows: list[dict[str, Any]]) -> Any:
    """Of Python's objects. Unlike Arrow's parser, they may hold NaN."""
    return pa.Table.from_struct_array(pa.array(_uniform(rows))) if any(rows) else pa.table({})


def _majority(lines: Sequence[bytes]) -> Any:
    rows = []
    for line in lines:
        with suppress(ValueError):
            rows.append(_loaded(line))
    return _table(rows)


def _uniform(values: list[Any]) -> list[Any]:
    """The values of the commonest sort, with null for the others. Placeholders do not count as text."""

    def sort_of(value: Any) -> type:
        return float if type(value) is int else type(value)

    given = Counter(
        sort_of(x) for x in values if x is not None and not (type(x) is str and x in cells.MISSING)
    )
    sort = float if given[float] and given[bool] else max(given, key=given.__getitem__, default=str)
    values = [
        x + 0 if sort is float and type(x) is bool else x if sort_of(x) is sort else None for x in values
    ]
    if sort is float and not all(x is None or (type(x) is int and abs(x) < 2**63) for x in values):
        return [x if x is None else float(str(x)) for x in values]
    if sort is str:
        return [x and x.encode(errors="replace").decode() for x in values]
    if sort is list:
        items = iter(_uniform([item for x in values for item in x or ()]))
        return [x and [next(items) for _ in x] for x in values]
    if sort is not dict:
        return values
    by_key = defaultdict(list)
    for key, item in (pair for x in values for pair in (x or {}).items()):
        by_key[key].append(item)
    columns = {key: iter(_uniform(items)) for key, items in by_key.items()}
    return [x and {key: next(columns[key]) for key in x} for x in values]
