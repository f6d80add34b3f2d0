"""Whether a first row of numbers is a header. Counted as data, one row of wavelengths can own PC1."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from pca_core.tables.text import cells

YEARS = range(1800, 2201)


def why_labels(columns: Sequence[Sequence[str]]) -> str | None:
    """The evidence that the first cells of these numeric columns are labels, if there is any."""
    values = [list(map(_value, column)) for column in columns]
    found = [(top, [x for x in rest if x is not None]) for top, *rest in values if top is not None]
    labels, below = [top for top, _ in found], [x for _, rest in found for x in rest]
    if not labels or len(set(labels)) < len(labels):
        return None
    p, whole, steps = len(labels), all(x % 1 == 0 for x in labels), {b - a for a, b in pairwise(labels)}
    over_fractions = whole and len(below) >= 2 * p and sum(x % 1 != 0 for x in below) >= 0.75 * len(below)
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
    if over_fractions and (p > 2 or labels == [0]):
        return "they are whole numbers, above fractions"
    if p > 5 and _is_ordered(labels) and below and not _is_ordered([rest[0] for _, rest in found if rest]):
        return "they are in order, and the next row is not"
    if 2 * sum(_is_far(top, rest) for top, rest in found) > p:
        return "they are far from the rows below"
    return None


def _is_ordered(values: list[float]) -> bool:
    return values in (sorted(values), sorted(values, reverse=True))


def _is_far(value: float, others: list[float]) -> bool:
    if not others:
        return False
    low, high = min(others), max(others)
    reach = 3 * (high - low) if len(others) > 8 and high > low else 30 * max(abs(low), abs(high), 1)
    return not low - reach <= value <= high + reach


def _value(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if cells.is_plain(cell) and cell[-1] in "0123456789.," else None
