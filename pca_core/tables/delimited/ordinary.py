"""A quick survey of text as programs write it: perhaps a header, then rows of one width, with no quotes.

It makes a thousand part files, or a hundred thousand columns, quick to plan. At any doubt it gives up, and
`sniff` takes the long way.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from pca_core.base.names import NUMBER, ROW_LABELS, Names, is_row_labels, numbered, unguarded
from pca_core.tables.delimited import edges, screening
from pca_core.tables.delimited.dialect import DELIMITERS, HIVE, Dialect
from pca_core.tables.delimited.layout import TextLayout
from pca_core.tables.text import cells
from pca_core.tables.text.head import Head

JUDGED_ROWS = 12  # against which a first row of numbers is judged

_FIGURES = b"0123456789.+-eE"


def layout_of(head: Head, missing: frozenset[str]) -> TextLayout | None:
    reading, text = head.reading, head.text
    first = text[: text.find(b"\n") + 1]
    found = [d for d in DELIMITERS if d.encode() in first]
    if (
        reading.skip_rows
        or reading.names
        or reading.max_rows
        or len(found) != 1
        or reading.delimiter not in (None, found[0])
    ):
        return None
    dialect = Dialect(
        delimiter := found[0],
        False,
        reading.quotes or ("none" if delimiter == HIVE else "double"),
        bool(reading.quotes),
    )
    header = _header(first, dialect, missing) if reading.header is not False else None
    if (reading.header and not header) or re.match(rb"[#%]|\xef\xbb\xbf|sep=", first) or b"\r" in first[:-2]:
        return None
    mark, body = delimiter.encode(), text[len(first) if header else 0 :] + head.tail
    shapes = set(body.translate(None, _FIGURES + b"," * (delimiter != ",")).splitlines())
    width = len(header) if header else first.count(mark) + 1
    if not shapes or any(x.count(mark) != width - 1 or b'"' in x or mark + b" " in x for x in shapes):
        return None

    row = body[: re.search(rb"[\r\n]|$", body).start()].decode(errors="surrogateescape")  # type: ignore[union-attr]
    decimal = reading.decimal or ("," if delimiter != "," and b"," in body else ".")
    tops, plain = row.split(delimiter), cells.plain_row(delimiter, decimal)
    odd = {j for x in shapes if len(x) >= width for j, rest in enumerate(x.split(mark)) if rest}
    odd |= (
        set()
        if plain(row)
        else {j for j, cell in enumerate(tops) if not cells.NUMBERS[decimal].fullmatch(cell)}
    )
    kinds, rows = [NUMBER] * width, []
    if odd or not header:
        lines = body.decode(errors="surrogateescape").replace("\r", "\n").split("\n")
        rows = [line.split(delimiter) for line in filter(None, lines if odd else lines[: 2 * JUDGED_ROWS])]
    for j in odd:
        kinds[j] = cells.kind_of([row[j].strip() for row in rows], missing, head.whole)
    numeric = [j for j, kind in enumerate(kinds) if kind == NUMBER]
    others = {cell for j in odd if kinds[j] == NUMBER for cell in {row[j] for row in rows} - missing}
    if not numeric or not all(map(cells.is_plain, others)):
        return None
    if not reading.decimal and (delimiter == ";" or decimal == ","):
        proven = any(decimal in tops[j] and not cells.COULD_BE_THOUSANDS.fullmatch(tops[j]) for j in numeric)
        if not proven or (decimal == "," and b"." in body):
            return None
    doubted, judged = not header and reading.header is None, edges.Judged.of(numeric, width)
    if doubted and (
        not all(tops)
        or edges.why_header(rows[0], rows[edges.DEPTH if len(rows) > 9 else 1 :][:JUDGED_ROWS], judged)
    ):
        return None
    if header and is_row_labels(header[0]):
        kinds[0] = ROW_LABELS
    layout = TextLayout(
        coding=head.coding,
        dialect=dialect,
        preamble=first.decode("latin-1") if header else "",
        has_header=bool(header),
        names=header or _numbered(width),
        cell_kinds=tuple(kinds),
        width=width,
        decimal=decimal,
        multiline=False,
        on_totals=reading.on_totals,
        decimal_told=bool(reading.decimal) or reading.as_is,
    )
    return screening.screened(
        layout, head, Lines(list(filter(None, body.splitlines())), delimiter), head.whole
    )


class Lines(Sequence[edges.Row]):
    """Rows that are split into cells only if they are looked at."""

    def __init__(self, lines: list[bytes], delimiter: str) -> None:
        self._lines, self._delimiter = lines, delimiter

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Lines(self._lines[index], self._delimiter)
        return _cells(self._lines[index], self._delimiter)


@lru_cache(maxsize=2 * edges.ROWS)
def _cells(line: bytes, delimiter: str) -> list[str]:
    return line.decode(errors="surrogateescape").split(delimiter)


_numbered = lru_cache(maxsize=4)(numbered)


@lru_cache(maxsize=4)
def _header(line: bytes, dialect: Dialect, missing: frozenset[str]) -> Names | None:
    """The names in a line, if it is all different words. The first may be blank, above row labels."""
    if dialect.delimiter.encode() + b" " in line or b"\\" in line or line.count(b'"') % 2:
        return None
    record = next(dialect.records([line]), None)
    names = tuple(map(unguarded, record.cells)) if record else ()
    words = names[bool(names) and not names[0] :]
    if not words or not (missing.isdisjoint(words) and cells.BOOLEANS.isdisjoint(words)):
        return None
    if (
        any(map(cells.is_numeric, words))
        or any(map(is_row_labels, names[1:]))
        or len(set(names)) < len(names)
    ):
        return None
    return None if re.search("[\udc80-\udcff]", "".join(names)) else names
