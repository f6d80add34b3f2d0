"""Rows at the top or the bottom of a table that are not like the others: axes, codes, footers, sums.

Being far from the others is not enough, as a whale is that too. It takes two signs.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from math import isclose
from typing import NamedTuple

from pca_core.tables.text import cells

DEPTH = 4  # rows at each edge that can be doubted
ROWS = 24  # against which they are judged
COLUMNS = 12  # of numbers, in which they are
YEARS = range(1800, 2201)

Row = Sequence[str]
Numbers = list[float]


class Judged(NamedTuple):
    """The columns by which rows are judged."""

    numeric: Sequence[int]
    label: int | None

    @classmethod
    def of(cls, numeric: Sequence[int], width: int) -> Judged:
        label = next((j for j in range(min(width, 3)) if j not in numeric[:3]), None)
        return cls(numeric[:: -(-len(numeric) // COLUMNS) or 1], label)


def doubtful(rows: Sequence[Row], judged: Judged) -> dict[int, str]:
    """Why each of the first few rows may not be data. For the bottom of a table, give its rows reversed."""
    depth, found = min(DEPTH, (len(rows) - 5) // 2), {}
    for i in range(depth):
        if all(_value(rows[i][j]) is None for j in judged.numeric):
            continue  # units, perhaps, which stop the job by themselves
        if not (why := _why(rows[i], rows[depth : min(len(rows) - depth, ROWS)], judged)):
            break
        found[i] = why
    return found


def problem(why: str, count: int) -> str:
    """What is said of one of so many doubtful rows."""
    way_out = f"pass --max-bad-rows {count} to leave it out, or --as-is if it is data"
    return f"this may be no row of the table, as {why}; {way_out}"


def is_sum(rows: Sequence[Row], judged: Judged) -> bool:
    """Whether the first row is the sum of all the others, in most columns and at least two."""

    def adds_up(j: int) -> bool:
        own, *others = (_value(row[j]) or 0 for row in rows)
        return bool(own) and sum(map(bool, others)) > 2 and isclose(own, sum(others), rel_tol=1e-4)

    first, columns = rows[0], judged.numeric
    if len(rows) > 12 and 2 * sum(
        len(first[j].lstrip("-").partition(".")[0]) > len(rows[6][j].lstrip("-").partition(".")[0])
        for j in columns
    ) <= len(columns):
        return False  # a glance at the digits spares most files the adding
    return sum(map(adds_up, columns)) > max(len(columns) // 2, 1)


def is_matrix(rows: Sequence[Row], numeric: Sequence[int], names: Sequence[str]) -> bool:
    """Whether the table begins as a symmetric matrix, with a diagonal of ones or its own names beside it."""
    size = min(len(rows), len(numeric), COLUMNS)
    if size < 3 or rows[0][numeric[1]] != rows[1][numeric[0]]:
        return False
    M = [[_value(row[j]) for j in numeric[:size]] for row in rows[:size]]
    above = {M[i][j] for j in range(size) for i in range(j)}
    named = numeric[0] > 0 and [row[0] for row in rows[:size]] == [names[j] for j in numeric[:size]]
    ones = all(M[i][i] == 1 for i in range(size)) and any(x and abs(x) < 1 for x in above)
    return (named or ones) and all(M[i][j] == M[j][i] for j in range(size) for i in range(j))


def why_header(row: Row, others: Sequence[Row], judged: Judged) -> str | None:
    """The evidence that a file's first row of numbers is its header. Here one sign is enough to ask."""
    labels, columns = _numbers(row, others, judged)
    if not labels or len(set(labels)) < len(labels):
        return None
    p, steps, below = len(labels), {b - a for a, b in pairwise(labels)}, [x for xs in columns for x in xs]
    whole = all(x % 1 == 0 for x in labels)
    if steps == {1} and (labels[0] == 0 or (labels[0] == 1 and p > 3)):
        return "they count the columns"
    years_below = 2 * sum(x in YEARS for x in below) > len(below)
    if (
        p > 1
        and all(x in YEARS for x in labels)
        and _is_ordered(labels)
        and (steps == {1} or not years_below)
    ):
        return "they look like years"
    if _is_whole_over_fractions(labels, columns) and (p > 2 or labels == [0]):
        return "they are whole numbers, above fractions"
    if p > 5 and _is_axis(labels, columns):
        return "they are in order, and the other rows are not"
    band = _is_ordered(labels) and 0 < max(labels) < 1.5 * min(labels)  # as of wavelengths
    if _side(labels, columns) and (whole or _is_axis(labels, columns) or band):
        return "they are far from the rows below"
    if len(others) > 4 and row[judged.label or 0] and _misfit(row, others, judged):
        return f"{row[judged.label or 0]!r} is not like the labels below it"
    return None


def _why(row: Row, others: Sequence[Row], judged: Judged) -> str | None:
    misfit = _misfit(row, others, judged)
    values = [x for j in judged.numeric if (x := _value(row[j])) is not None]
    whole = all(x % 1 == 0 for x in values) and any(
        "." in others[0][j] or "," in others[0][j] for j in judged.numeric
    )
    if not values or not (misfit or whole or (len(values) > 5 and _is_ordered(values))):
        return None
    values, columns = _numbers(row, others, judged)
    side, axis = _side(values, columns), _is_axis(values, columns)
    signs = [f"its label {row[judged.label or 0][:30]!r} is not like the others"] * misfit
    signs += ["its numbers are in order, like an axis"] * axis
    signs += ["it has whole numbers among fractions"] * (
        len(values) > 2 and any(values) and _is_whole_over_fractions(values, columns)
    )
    signs += ["it lies far from the other rows"] * (side < 0 or (side > 0 and bool(misfit or axis)))
    return " and ".join(list(dict.fromkeys(signs))[:2]) if len(signs) > 1 else None


def _misfit(row: Row, others: Sequence[Row], judged: Judged) -> int:
    """1 if only this label lacks the usual shape, such as a letter and digits. 2 for a word among dates."""
    if (j := judged.label) is None or (own := shape(row[j])) == (usual := shape(others[0][j])):
        return 0
    if "9" not in usual or any(shape(other[j]) != usual for other in others):
        return 0
    return (
        2
        if "a" in own and "9" not in own and cells.is_date(others[0][j]) and row[j] not in cells.MISSING
        else 1
    )


def shape(label: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", label))


def _numbers(row: Row, others: Sequence[Row], judged: Judged) -> tuple[Numbers, list[Numbers]]:
    """A row's numbers, and the other rows' in the same columns."""
    own = {j: x for j in judged.numeric if (x := _value(row[j])) is not None}
    return list(own.values()), [[x for r in others if (x := _value(r[j])) is not None] for j in own]


def _is_whole_over_fractions(values: Numbers, columns: list[Numbers]) -> bool:
    below = [x for column in columns for x in column]
    fractions = sum(x % 1 != 0 for x in below)
    return (
        all(x % 1 == 0 for x in values) and len(below) >= 2 * len(values) and fractions >= 0.75 * len(below)
    )


def _is_axis(values: Numbers, columns: list[Numbers]) -> bool:
    even = len(values) > 2 and len({round(b - a, 9) for a, b in pairwise(values)}) == 1
    rows = list(zip(*columns, strict=False))
    others_too = 2 * sum(_is_ordered(list(row)) for row in rows) > len(rows)
    return bool(rows) and _is_ordered(values) and (even or len(values) > 5) and not others_too


def _is_ordered(values: Numbers) -> bool:
    return len(set(values)) == len(values) and sorted(values) in (values, values[::-1])


def _side(values: Numbers, columns: list[Numbers]) -> int:
    """0 unless most values are far from their columns. Then 1 if most are the larger in size, or else -1."""
    far = [abs(x) > max(map(abs, xs)) for x, xs in zip(values, columns, strict=True) if xs and _is_far(x, xs)]
    return 0 if 2 * len(far) <= len(values) else 1 if 2 * sum(far) > len(far) else -1


def _is_far(value: float, others: Numbers) -> bool:
    low, high = min(others), max(others)
    reach = 3 * (high - low) if len(others) > 4 and high > low else 30 * max(abs(low), abs(high), 1)
    return not low - reach <= value <= high + reach


def _value(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".")) if cell.rstrip()[-1:] in "0123456789.," else None
    except ValueError:
        return None
