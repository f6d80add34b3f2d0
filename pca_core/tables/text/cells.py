"""What a cell of text looks like. These patterns only judge cells; Arrow parses every number."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from functools import cache
from shlex import quote

from pca_core.base.names import EMPTY, NUMBER

MISSING = frozenset(
    ["", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None", "?", "#N/A", "\\N", "<NA>"]
)
BOOLEAN = "boolean"
BOOLEANS = frozenset(["true", "True", "TRUE", "false", "False", "FALSE"])
PLACEHOLDERS = frozenset(["-", "--", "–", "—", "."])


def _number(mark: str) -> str:
    return rf"[+-]?(?:(?:[0-9]+{mark}?[0-9]*|{mark}[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity|nan)"


NUMBERS = {".": re.compile(_number(r"\."), re.I), ",": re.compile(_number(","), re.I)}
COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")

# Numbers as they are shown to people. Each makes its column numeric, and is then refused by its cause.
_DIGITS = (
    r"(?:\d{1,3}(?:[,.'’\s]\d{3})+(?:[.,]\d+)?|\d+(?:,\d\d)+,\d{3}(?:\.\d+)?|\d*[.,]?\d+(?:[eE][+−-]?\d+)?)"
)
_MONEY = r"(?:(?:[A-Z]{1,2})?[$€£¥₩₹₽￥￦元원]|USD|EUR|GBP|CHF|JPY|CNY|KRW)"
_UNIT = r"(?:[kmµ]?g|[kcmµn]?m|[mµn]?s|m?[lL]|lbs?|oz|ft|min|h|°[CF]?|[kMGT]B|k?Wh?|[kM]?Hz)"
_DRESSED = {
    "a spreadsheet error": r"#(?:DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!|#+)",
    "a currency sign": rf"[(+−-]?(?:{_MONEY}(?:\s|(?<![A-Z]))[(+−-]?{_DIGITS}|{_DIGITS}\s?{_MONEY})\)?",
    "a percent sign": rf"[(+−-]?{_DIGITS}\s?[%％‰]\)?",
    "a typographic, bracketed or trailing minus": rf"[−–—－]\s?{_DIGITS}|\({_DIGITS}\)|{_DIGITS}[-−]",
    "a unit": rf"-?{_DIGITS}\s?{_UNIT}",
    "a bound": rf"[<>≤≥~]=?\s?-?{_DIGITS}",
    "a thousands separator": rf"(?a:[+-]?(?=.*[^0-9])(?=[0-9])){_DIGITS}(?<=[0-9])",
    "a spreadsheet's text mark": rf"'-?{_DIGITS}|=\"-?{_DIGITS}\"",
    "a Fortran exponent": r"[+-]?\d*\.\d+[dD][+-]?\d+",
}
_ANY_DRESSED = re.compile("|".join(f"({pattern})" for pattern in _DRESSED.values()))
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}\b|\d{1,2}:\d\d|\d{1,2}[ -][A-Za-z]{3,9}[ -]\d{2,4}")
_MEASURE = re.compile(r"(?<![\w.])-?\d+(?:[.,]\d+|(?= ))")  # as in "12.5 kPa", "CAD 1.20" and "36 months"
_FOOTNOTED = re.compile(
    rf"-?{_DIGITS}\s?(?:[a-z]{{1,3}}|[A-Z]|[*†‡]+|\[\w\]|\(\w\))"
)  # as in "41 b" and "7.5*"
_WORD = re.compile(r"[a-hj-mo-z_]|[A-Za-z]{1,2}[0-9_]")  # so many names begin so that a glance saves time
_ADDRESS = re.compile(r"[12]?\d?\d(\.[12]?\d?\d){3}")


def is_plain(cell: str) -> bool:
    return bool(NUMBERS["."].fullmatch(cell) or NUMBERS[","].fullmatch(cell))


@cache
def plain_row(delimiter: str, decimal: str) -> Callable[[str], object]:
    """A test of whether a line is plain numbers and nothing else."""
    number = rf"[+-]?[0-9]+(?:{re.escape(decimal)}[0-9]+)?(?:[eE][+-]?[0-9]+)?"
    return re.compile(rf"{number}(?:{re.escape(delimiter)}{number})*").fullmatch


def is_date(cell: str) -> bool:
    return bool(_DATE.match(cell))


def is_numeric(cell: str) -> bool:
    """Whether a person would call the cell a number, even if we cannot read it as one."""
    if _WORD.match(cell):
        return False
    return is_plain(cell) or bool(_dress(cell) and not _ADDRESS.fullmatch(cell))


def kind_of(column: Iterable[str], missing: Collection[str], whole: bool = True) -> str:
    """A column's kind, from some of its cells, or from the `whole` of them.

    It is numeric unless its different words outnumber its numbers. So a stray word, or a placeholder
    however frequent, is reported as a bad cell, and never turns the column into skipped text.
    """
    values = [cell for cell in column if cell not in missing]
    if not values or (not whole and PLACEHOLDERS.issuperset(values)):  # its numbers may be further on
        return EMPTY
    if plain_row("\n", ".")("\n".join(values)):
        return NUMBER
    words = {cell for cell in set(values) if not is_numeric(cell)}
    flags = sum(cell in BOOLEANS for cell in values)
    numbers = sum(cell not in words for cell in values)
    if flags and flags >= len(words - BOOLEANS):
        return BOOLEAN
    if numbers >= len(words) or (
        5 * numbers >= len(values) and all(map(_FOOTNOTED.fullmatch, words - PLACEHOLDERS - {":"}))
    ):
        return NUMBER
    if all(map(_DATE.match, words)):
        return "date"
    if all(map(_MEASURE.search, words)) and len({_MEASURE.sub("", word) for word in words}) == 1:
        return "text around numbers"
    return "text"


def why_not_a_number(cell: str, column: str, decimal: str) -> str:
    """The cause, and the way out."""
    shown, other = repr(cell[:40]), "," if decimal == "." else "."
    exclude = f"--exclude {quote(column.partition(',')[0] + '*' * (',' in column))}"
    gap = f"pass {as_gap(cell)} if it is a gap"
    if NUMBERS[other].fullmatch(cell):
        either = "has a thousands separator (export plain numbers), or " * bool(
            COULD_BE_THOUSANDS.fullmatch(cell)
        )
        return f"{shown} {either}has the decimal mark {other!r} (pass --decimal {other})"
    if (cause := _dress(cell)) == "a spreadsheet error":
        return f"{shown} is {cause}; mend the cell, or {gap}"
    if cause := cause or ("a footnote's letters or marks" if _FOOTNOTED.fullmatch(cell) else None):
        return f"{shown} has {cause}; export plain numbers, or pass {exclude}"
    category = f" {exclude.replace('--exclude', '--categorical', 1)} if it is a category,"
    return f"{shown} is not a number; {gap},{category * (not re.search('[0-9]', cell))} or {exclude}"


def as_gap(cell: str) -> str:
    """The option, as a shell takes it."""
    return (
        f"--na-values{'=' if cell.startswith('-') else ' '}{quote(cell)}"
        if len(cell) <= 40
        else "--na-values"
    )


def _dress(cell: str) -> str | None:
    if not cell.isascii() and NUMBERS["."].fullmatch(unicodedata.normalize("NFKC", cell)):
        return "full-width digits or signs"
    found = _ANY_DRESSED.fullmatch(cell)
    return list(_DRESSED)[found.lastindex - 1] if found and found.lastindex else None
