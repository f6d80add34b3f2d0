"""A parsed condition: whether it holds of some rows, and whether it may hold of unread ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pca_core.base.arrays import Vector
from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.tables.where import values
from pca_core.tables.where.values import Spelling, Unreadable, is_number, is_text, is_time

Node = tuple[Any, ...]  # a name, mostly that of an Arrow function, and then its operands

_MIRRORED = {"less": "greater", "less_equal": "greater_equal", "equal": "equal", "not_equal": "not_equal"}
_MIRRORED |= {b: a for a, b in _MIRRORED.items()}


class Range(NamedTuple):
    """What statistics say of a column in some rows."""

    ends: Any = None  # an array of a value that none is below, and one that none is above
    has_nulls: bool = True
    is_constant: bool = False  # as a partition is. Then both ends are its value, which may be null


@dataclass(frozen=True)
class Condition:
    tree: Node

    @cached_property
    def columns(self) -> Names:
        return tuple(dict.fromkeys(_columns(self.tree)))

    @property
    def pinned(self) -> dict[str, Any]:
        """The columns that can have only one value where it holds, and those values."""
        return dict(_pins(self.tree))

    def renamed(self, rename: Callable[[str], str]) -> Condition:
        def walk(node: Node) -> Node:
            if node[0] == "column":
                return ("column", rename(node[1]))
            return node if node[0] == "literal" else (node[0], *map(walk, node[1:]))

        return Condition(walk(self.tree))

    def holds(self, columns: Mapping[str, Any], rows: int, spelling: Spelling) -> Vector:
        """For each row, whether it is true. As in SQL, a comparison with NULL is not."""
        found = _Rows({name: spelling.column(x) for name, x in columns.items()}, spelling).truth(self.tree)
        return np.broadcast_to(found, rows)

    def may_hold(self, known: Callable[[str], Range], spelling: Spelling) -> bool:
        """False only if it is true of no row that has values in these ranges."""
        return _may_hold(self.tree, {name: known(name) for name in self.columns}, spelling)


def _columns(node: Node) -> Iterator[str]:
    if node[0] == "column":
        yield node[1]
    elif node[0] != "literal":
        yield from (name for part in node[1:] for name in _columns(part))


def _pins(node: Node) -> Iterator[tuple[str, Any]]:
    match node:
        case ("and", *parts) | ("or", *parts) if node[0] == "and" or len(parts) == 1:
            yield from (pin for part in parts for pin in _pins(part))
        case ("equal", ("column", name), ("literal", value) | ("date", ("literal", value))):
            yield name, value


def _may_hold(node: Node, ranges: dict[str, Range], spelling: Spelling) -> bool:
    name, *parts = node
    if name in ("and", "or"):
        return (all if name == "and" else any)(_may_hold(part, ranges, spelling) for part in parts)
    used = {column: ranges[column] for column in _columns(node)}
    if name == "null" and parts[0][0] == "column" and not (found := ranges[parts[0][1]]).has_nulls:
        return found.ends is None or bool(spelling.na_values) or pa.types.is_floating(found.ends.type)
    if any(found.ends is None for found in used.values()):
        return True
    with suppress(InputError):  # which the rows will raise, with their place
        if all(found.is_constant for found in used.values()):
            ends = {column: spelling.column(found.ends) for column, found in used.items()}
            return bool(_Rows(ends, spelling).truth(node).any())
        if name in _MIRRORED and parts[1][0] == "column":
            name, parts = _MIRRORED[name], parts[::-1]
        if name in _MIRRORED and name != "not_equal" and parts[0][0] == "column":
            return any(_columns(parts[1])) or _may_compare(name, parts, used[parts[0][1]].ends, spelling)
    return True


def _may_compare(name: str, parts: list[Node], ends: Any, spelling: Spelling) -> bool:
    """Of a column and a constant. Text that is read as numbers or times is not in their order."""
    ends, column = Spelling().column(ends), parts[0][1]
    rows = _Rows({column: ends}, spelling)
    if ends.null_count or (
        is_text(ends) and (column in spelling.numeric or not is_text(rows.value(parts[1])))
    ):
        return True
    sides = ("less_equal", "greater_equal") if name == "equal" else (name,)
    return all(rows.truth((side, *parts)).any() for side in sides)


@dataclass(frozen=True)
class _Rows:
    """Each value is an array with an item for each row, or with one item for all."""

    columns: Mapping[str, Any]
    spelling: Spelling

    def truth(self, node: Node) -> Vector:
        """With no NOT left in the tree, unknown can count as false."""
        name, *parts = node
        if name in ("and", "or"):
            return reduce(np.logical_and if name == "and" else np.logical_or, map(self.truth, parts))
        if name in ("not_null", "not_same"):
            return ~self.truth((name.removeprefix("not_"), *parts))
        if name == "same":
            return self.truth(("or", ("equal", *parts), ("and", *(("null", part) for part in parts))))
        if name == "null":
            found = (self._number(parts[0]) if self._is_numeric(parts[0]) else self.value(parts[0])).is_null()
        elif name.endswith("like"):
            text = self.value(("text", parts[0]))
            found = _call("match_like", text, pattern=parts[1][1], ignore_case=name.endswith("ilike"))
            found = _call("invert", found) if name.startswith("not_") else found
        else:
            found = _call(name, *self._alike(parts, ordered=name not in ("equal", "not_equal")))
        return found.fill_null(False).to_numpy(zero_copy_only=False)

    def value(self, node: Node) -> Any:
        name, *parts = node
        match name:
            case "column":
                return self.columns[parts[0]]
            case "literal":
                return pa.array(parts, pa.large_string() if isinstance(parts[0], str) else None)
            case "number":
                return self._number(parts[0])
            case "time":
                return self._read(values.time, parts[0])
            case "text":
                return _call("cast", self.value(parts[0]), target_type=pa.large_string())
            case "date":
                return self.value(("time", *parts)).cast(pa.date32(), safe=False)
            case "year" | "month" | "day" | "hour":
                return _call(name, self.value(("time", *parts)))
            case "coalesce":
                return _call(name, *self._alike(parts, ordered=True))
            case _ if name.startswith("utf8_"):
                return _call(name, self.value(("text", *parts)))
        return _arithmetic(name, [self._number(part) for part in parts])

    def _alike(self, parts: list[Node], ordered: bool) -> list[Any]:
        """Operands in one type. Numbers in a text file equal a 'literal' only as they are spelled."""
        found = list(map(self.value, parts))
        by_number = ordered or all(part[0] != "literal" for part in parts)
        if any(map(is_time, found)):
            return [self._read(values.time, part) for part in parts]
        if any(map(is_number, found)) or (by_number and any(map(self._is_numeric, parts))):
            found = list(map(self._number, parts))
            types = {x.type for x, part in zip(found, parts, strict=True) if part[0] != "literal"}
            if len({x.type for x in found}) > 1:  # in a float32 column, 0.1 must be 0.1
                return [
                    x.cast(pa.float32() if types == {pa.float32()} else pa.float64(), safe=False)
                    for x in found
                ]
        if not self.spelling.has_times and all(map(is_text, found)):
            with suppress(InputError):
                return [values.time(x) for x in found] if all(map(values.begins_with_date, found)) else found
        known = next((x.type for x in found if not pa.types.is_null(x.type)), pa.int64())
        return [x.cast(known) if pa.types.is_null(x.type) else x for x in found]

    def _is_numeric(self, node: Node) -> bool:
        return node[0] == "column" and node[1] in self.spelling.numeric

    def _number(self, node: Node) -> Any:
        return self._read((Spelling() if node[0] == "literal" else self.spelling).number, node)

    def _read(self, convert: Callable[[Any], Any], node: Node) -> Any:
        try:
            return convert(self.value(node))
        except Unreadable as error:
            raise next(map(error.in_column, _columns(node)), error) from None


def _arithmetic(name: str, operands: list[Any]) -> Any:
    """Whole numbers stay whole, except under `/`. Division by zero is NULL."""
    if name == "divide" or any(x.type != pa.int64() for x in operands):
        operands = [x.cast(pa.float64(), safe=False) for x in operands]
    if name in ("divide", "modulo"):
        operands[1] = _call("if_else", _call("equal", operands[1], pa.array([0])), pa.nulls(1), operands[1])
    if name != "modulo":
        return _call(f"{name}_checked", *operands)
    times = _call("divide", *operands)
    times = times if times.type == pa.int64() else _call("trunc", times)
    return _call("subtract", operands[0], _call("multiply", times, operands[1]))


def _call(name: str, *operands: Any, **options: Any) -> Any:
    """An Arrow function. Beside longer arrays, one of a single item stands for all their rows."""
    import pyarrow.compute as pc

    if any(len(x) != 1 for x in operands):
        operands = tuple(x[0] if len(x) == 1 else x for x in operands)
    try:
        return getattr(pc, name)(*operands, **options)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise InputError(f"--where cannot be applied to these columns: {error}") from None
