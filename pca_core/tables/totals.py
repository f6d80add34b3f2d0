"""Rows of totals, in any format. They are known by a label in any text column.

"Total" or "Grand Total" marks one anywhere.
"North Total" or "Total 2024" does at the edge of a table, or where the row adds up its neighbours.
"All", "Mean" and the like do only at the edge.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import numpy as np

from pca_core.base.arrays import Rows, dense

LAST_ROWS = 8
TESTED = 8  # rows of a batch for which `adds_up` is asked

_FOREIGN = ("итого", "Итого", "ИТОГО", "всего", "Всего", "ВСЕГО", "计", "計", "계")
_STEMS = [b"otal", b"OTAL", b"otaal", b"esamt", b"umme", *(word.encode() for word in _FOREIGN)]
_WORD = (
    r"((grand|sub|sous|overall)[ -]?)?total(s|e|es)?|totaal|(zwischen|gesamt)?summe|gesamt(ergebnis)?"
    r"|insgesamt|итого|всего|[合总總小][计計]|[합총소]계"
)
_BARE = re.compile(rf"[\W_]*({_WORD})[\W_]*", re.I)
_WORDED = re.compile(rf"(?=.{{,48}}$)(\W*({_WORD})\b.*|.*\s({_WORD})\W*)", re.I)
_WEAK = re.compile(r"sum|all|overall|average|avg\.?|mean|median|somme|suma", re.I)
_STATISTIC = re.compile(r"min(imum)?|max(imum)?|s\.?d\.?|st(d|dev)\.?|var(iance)?|count|n", re.I)

Row = Sequence[str]


def problem(label: str) -> str:
    return f"{label!r} marks a totals row; pass --totals skip, or --totals keep if it is data"


def mentions(text: bytes) -> Iterator[int]:
    """The offsets at which a label might stand.

    Searching for a word is slow, so first its bytes must occur, and then two of them as an aligned pair.
    """
    pairs = np.frombuffer(text, "<u2", len(text) // 2)
    for stem in _STEMS if not text.isascii() else filter(bytes.isascii, _STEMS):
        if all(byte in text for byte in stem) and any(
            (pairs == (stem[i] | stem[i + 1] << 8)).any() for i in (0, 1)
        ):
            yield from (found.start() for found in re.finditer(stem, text))


def bare_label(row: Row) -> str | None:
    return next(filter(_BARE.fullmatch, row), None)


def label(row: Row) -> str | None:
    """A bare one, or one with other words."""
    return next(filter(_WORDED.fullmatch, row), None)


def may_be_at_edge(text: str) -> bool:
    return bool(_WEAK.search(text) or next(mentions(text.encode(errors="ignore")), -1) >= 0)


def at_edge(rows: Sequence[Row], first: bool) -> dict[int, str]:
    """Of a table's first or last rows, the totals that only their place gives away."""
    found: dict[int, str] = {}
    for i in range(len(rows))[slice(1) if first else slice(-LAST_ROWS, None)]:
        cells = [cell for cell in rows[i] if cell[:1] not in "0123456789"]
        weak = (
            c
            for c in cells
            if _WEAK.fullmatch(c.strip(":*")) or (found and _STATISTIC.fullmatch(c.strip(":*")))
        )
        if (text := label(rows[i]) or next(weak, None)) and not _is_category(text, rows):
            found[i] = text
    return found


def adds_up(X: Rows, row: int) -> bool:
    """Whether, in most columns, a row is the sum of two or more of those right above or below it."""
    X = np.nan_to_num(dense(X[:, :16]))
    values = X[row, X[row] != 0]
    for run in X[:row][::-1], X[row + 1 :]:
        sums = np.cumsum(run[:, X[row] != 0], axis=0, dtype=np.float64)[1:]
        agreeing = (np.abs(sums - values) <= 1e-3 * np.abs(values)).sum(axis=1).max(initial=0)
        if 2 * agreeing > len(values) and agreeing >= min(2, X.shape[1]):
            return True
    return False


def _is_category(text: str, rows: Sequence[Row]) -> bool:
    """Whether so many rows have the label that it is an ordinary value, as Average is of a rating."""
    count = sum(text in row for row in rows)
    return count > 2 and 20 * count > len(rows)
