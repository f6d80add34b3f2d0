"""Rows of totals, which reports and pivot tables put first or last."""

from __future__ import annotations

import re

from pca_core.tables.delimited.dialect import Dialect, Record

LAST_ROWS = 8
LABEL_BYTES = 128
LABEL_CELLS = 3  # a label stands in one of the first cells

_TOTAL = re.compile(
    r"((grand|sub|overall)[ -]?)?total(s|e|es)?\b.*|sum|all|overall|average|avg\.?|mean|median"
    r"|summe|gesamt(summe|ergebnis)?|insgesamt|somme|suma|totaal|итого|всего|[合总總小][计計]|[합총소]계",
    re.I,
)
_LETTER = re.compile(r"[^\W\d]")
_STATISTIC = re.compile(r"min(imum)?|max(imum)?|s\.?d\.?|st(d|dev)\.?|var(iance)?|count|n", re.I)

Row = tuple[str, ...]


def find(dialect: Dialect, opening: bytes, ending: bytes) -> dict[Row, str]:
    """The totals among a file's first and last rows, each with its label.

    `opening` and `ending` are fixed parts of the file, so that the answer depends on no split.
    """
    blank = b'\r\n\t "' + dialect.delimiter.encode()
    first = opening.lstrip(blank)[:LABEL_BYTES].splitlines()[:1]
    last = list(filter(bytes.strip, ending.rstrip(blank).splitlines()[-4 * LAST_ROWS :]))[-LAST_ROWS:]
    found: dict[Row, str] = {}
    for window, rows, lines in (opening, slice(1), first), (ending, slice(-LAST_ROWS, None), last):
        starts = b"\n".join(line[:LABEL_BYTES] for line in lines).decode(errors="ignore")
        if not (_LETTER.search(starts) and _TOTAL.search(starts)):  # a glance spares most files the parsing
            continue
        records = list(dialect.records(window.splitlines(keepends=True)))
        after_total = False
        for record in records[rows]:
            label = _label(record, _TOTAL) or (after_total and _label(record, _STATISTIC))
            if label and not _is_category(label, records):
                found[tuple(record.cells)], after_total = label, True
    return found


def _label(record: Record, pattern: re.Pattern[str]) -> str | None:
    first = next(i for i, cell in enumerate(record.cells) if cell)
    return next(
        (c for c in record.cells[first : first + LABEL_CELLS] if pattern.fullmatch(c.strip(":*"))), None
    )


def _is_category(label: str, records: list[Record]) -> bool:
    """Whether so many rows have the label that it is an ordinary value."""
    count = sum(label in record.cells for record in records)
    return count > 2 and 20 * count > len(records)
