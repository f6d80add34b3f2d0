"""The texts by which another program may know a level, once it has stripped the space around them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.features.labels import MISSING
from pca_core.tables.arrow.levels import GAPS

SPACES = tuple(code for code in range(0x3001) if chr(code).isspace())
WHOLE = re.compile(r"-?[0-9]+")
FLOAT = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[+-][0-9]+)?")
DATE = re.compile(r"\d{4}-\d\d-\d\d")
TIME = re.compile(r"((?:\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d)(\.\d+)?(Z|[+-]\d{4})?")


@dataclass(frozen=True, eq=False)
class Label:
    """A category or a group's column. A level is its own text, or that with ".0" after a whole number."""

    column: str
    levels: Names
    aliases: dict[str, Names]  # level -> its other texts. MISSING has some, even if it is none of `levels`

    @classmethod
    def of(cls, column: str, found: Iterable[str], na_values: Names) -> Label:
        levels = dict.fromkeys(found)
        missing = {x for text in (*GAPS, *na_values) for x in _with_point(text)}
        taken = missing | {x for level in levels for x in _with_point(level)}
        others = {level: tuple(sorted(_others(level, column) - taken)) for level in levels}
        return cls(
            column, tuple(levels), {x: y for x, y in others.items() if y} | {MISSING: tuple(sorted(missing))}
        )

    def spellings(self, level: str) -> Names:
        return _with_point(level) + self.aliases.get(level, ())


def _with_point(text: str) -> Names:
    return (text, f"{text}.0") if WHOLE.fullmatch(text) else (text,)


def _others(level: str, column: str) -> set[str]:
    """How a boolean, a float or a time is written by Python and by the databases, which differ from Arrow."""
    if level in ("true", "false"):
        return {level.title(), level.upper()}
    if FLOAT.fullmatch(level) and (x := float(level)) and not 1e-3 <= abs(x) < 1e7 and _is_shortest(level):
        java = np.format_float_scientific(x, trim="0", exp_digits=1).replace("e+", "e").upper()
        return {repr(x), repr(x).removesuffix(".0"), java, np.format_float_scientific(x, trim="-")}
    if DATE.fullmatch(level):
        return {f"{level} 00:00:00", f"{level} 00:00:00.000000"}
    if time := TIME.fullmatch(level):
        if time[3]:
            raise InputError(
                f"export: each program writes the zoned times of {column!r} in its own way; use text"
            )
        return {time[1] + (time[2] or "").rstrip("0").rstrip("."), time[1] + (time[2] or ".").ljust(7, "0")}
    return set()


def _is_shortest(number: str) -> bool:
    """Unlike a code with leading zeros, or an id with more digits than float64 has."""
    digits = number.partition("e")[0].lstrip("-")
    return not re.match(r"0\d", digits) and len(digits.replace(".", "").strip("0")) <= 15
