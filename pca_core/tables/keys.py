"""Columns of whole numbers that are named as ids, postcodes or dates, and so measure nothing."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

from pca_core.base.names import DATE_NUMBER, ID

EARLIEST = 190_001  # the month 1900-01; days and seconds since 1970 are written with larger numbers

_GLANCE = re.compile(r"id|key|zip|code|fips|date|time|stamp|_at\b|At\b|epoch|ts\b", re.I)
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_OWNERS = (
    "user|customer|cust|client|account|order|product|item|store|session|patient|subject|sample|row|movie"
)
_ID = re.compile(
    rf"id( .+)?|(.+ )?(id|uid|uuid|guid|key|({_OWNERS})(id|key)|zip|fips|(zip|post|postal|pin) ?code)"
)
_DATE = re.compile(r"(.+ )?(date|datetime|time|timestamp|ts|epoch|(created|updated) at)( .+)?")


def find(names: Sequence[str], values: Callable[[int], Sequence[float]]) -> Iterator[tuple[int, str]]:
    """Each such column's place and kind. `values(j)` gives some of column j's numbers, if it has any."""
    if not _GLANCE.search(" ".join(names)):
        return
    for j, name in enumerate(names):
        words = " ".join(_WORDS.findall(name)).lower() if _GLANCE.search(name) else ""
        kind = ID if _ID.fullmatch(words) else DATE_NUMBER if _DATE.fullmatch(words) else None
        if not (kind and (sample := values(j))) or any(x % 1 for x in sample):
            continue
        if kind == ID or all(_is_date(x, "date" in words) for x in sample):
            yield j, kind


def _is_date(value: float, as_calendar: bool) -> bool:
    """Seconds or finer since 1970, or else 202401 or 20240131. A `time` of 350,000 is a duration."""
    return value >= 1e9 or (
        as_calendar and (EARLIEST <= value <= 220_012 or 19_000_101 <= value <= 22_001_231)
    )
