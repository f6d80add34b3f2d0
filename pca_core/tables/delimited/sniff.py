"""Decide a delimited file's layout from its head. Nothing about a layout is decided anywhere else."""

from __future__ import annotations

import re
from collections.abc import Sequence
from hashlib import sha1

from pca_core.base.errors import InputError
from pca_core.base.names import (
    EMPTY,
    MAX_COLUMNS,
    NUMBER,
    ROW_LABELS,
    Names,
    is_row_labels,
    numbered,
    require_distinct,
    unguarded,
)
from pca_core.tables.delimited import ordinary, screening
from pca_core.tables.delimited.dialect import DELIMITERS, Dialect
from pca_core.tables.delimited.header import Top
from pca_core.tables.delimited.layout import TextLayout
from pca_core.tables.layout import Survey
from pca_core.tables.text import cells
from pca_core.tables.text.head import Head

BOM = b"\xef\xbb\xbf"
_COMMENT = re.compile(rb"#(?!N/A|[A-Z/0]+[!?])|%+ (?=[^,;\t]*$)")
# It is part of the name in "# of orders", "#OTU ID" and "# visits,# orders".
_COMMENT_SIGN = re.compile(rb"^(?!# (of|per) |#[A-Z]|#.*[,;\t|]#)[#%]+ *(?=[^\s,;|])")
_SEP_LINE = re.compile(rb'"?sep=(.)"?[;,\t]*\s*', re.I)
_NOT_TABLES = {
    rb"PK\x03\x04": "a zip archive, and no spreadsheet; unpack it",
    rb"\xfd7zXZ": "xz-compressed; use gzip, bzip2 or zstd",
    rb'(?i)\s*(\{\s*"|\[\s*[\[{]|<\?xml|<html|<!doctype|<table)': "JSON, XML or HTML; export it as CSV",
    rb"%PDF|(?:[^\0\x0e-\x19]{0,64}[\0\x0e-\x19]){4}": "a binary file; if it is UTF-16, pass --encoding",
}


def survey(head: Head, na_values: Names) -> Survey:
    missing = cells.MISSING.union(na_values)
    _refuse_others(head)
    found = Survey(layout) if (layout := ordinary.layout_of(head, missing)) else _sniff(head, missing)
    if (
        isinstance(found.layout, TextLayout)
        and not found.layout.has_header
        and head.reading.header is None
        and not head.reading.as_is
    ):
        return Survey(found.layout, opening=_opening(head, found.layout))
    return found


def _refuse_others(head: Head) -> None:
    where = str(head.file)
    if len(head.text) > MAX_COLUMNS:
        line = head.text[: head.text.find(b"\n")]
        if (
            b"\r" not in line[:-1]
            and (width := max(line.count(d.encode()) for d in DELIMITERS) + 1) > MAX_COLUMNS
        ):
            raise InputError(f"{where}: {width:,} columns are more than the limit of {MAX_COLUMNS:,}")
    for magic, what in _NOT_TABLES.items():
        if re.match(magic, head.text):
            raise InputError(f"{where} is {what}")


def _sniff(head: Head, missing: frozenset[str]) -> Survey:
    reading, where = head.reading, str(head.file)
    lines = head.text.removeprefix(BOM).splitlines(keepends=True)
    start, delimiter, comment_line = _preamble(lines, reading.skip_rows)
    if start >= len(lines):
        return Survey()
    dialect = (
        Dialect.sniff(lines[start:], reading.delimiter or delimiter, reading.quotes)
        if head.coding.sheet is None
        else Dialect(told=True)
    )
    records = list(dialect.records(lines[start:], start))
    if not head.whole and len(records) > 2:
        records.pop()  # it may stop inside a quoted cell
    if not records:
        if head.whole:
            return Survey()
        raise InputError(f"{where} begins with {len(lines):,} lines that hold nothing; pass --skip-rows")

    if reading.max_rows:  # what comes after the table must not count
        with_numbers = [i for i, record in enumerate(records) if any(map(cells.is_plain, record.cells))]
        records = (
            records[: with_numbers[reading.max_rows - 1] + 2]
            if len(with_numbers) > reading.max_rows
            else records
        )
    top, comment = Top(records, missing, where), None
    if comment_line is not None:
        text = _COMMENT_SIGN.sub(b"", lines[comment_line])
        comment = next(dialect.records([text], comment_line), None)
    header = top.header(reading.header, comment, at_top=reading.skip_rows is not None, as_is=reading.as_is)
    if header:
        start = header.end
    if head.whole and records[-1].line < start:
        return Survey(title=tuple(filter(None, header.cells)) if header else ())

    multiline = any(record.end > record.line + 1 for record in records if record.line >= start)
    ending = (
        []
        if multiline or reading.max_rows
        else dialect.records(head.tail.splitlines(keepends=True), len(lines))
    )
    rows = [top.row(r) for r in (*records, *ending) if r.line >= start and top.fits(r)][: reading.max_rows]
    columns = [[row[j] for row in rows] for j in range(top.width)]
    kinds = [cells.kind_of(column, missing, head.whole) for column in columns]
    names = _names(top.row(header), kinds, where) if header else _given_names(reading.names, kinds, where)
    for j, name in enumerate(names):
        if header and (is_row_labels(name) or not any(header.cells[: j + 1])):
            kinds[j] = ROW_LABELS
    numbers = [cell for column, kind in zip(columns, kinds, strict=True) if kind == NUMBER for cell in column]
    layout = TextLayout(
        coding=head.coding,
        dialect=dialect,
        preamble=(BOM * head.text.startswith(BOM) + b"".join(lines[:start])).decode("latin-1"),
        has_header=header is not None,
        names=names,
        cell_kinds=tuple(kinds[: len(names)]),
        width=top.width,
        decimal=reading.decimal or _decimal(numbers, dialect.delimiter, where),
        multiline=multiline,
        on_totals=reading.on_totals,
        decimal_told=bool(reading.decimal) or reading.as_is or head.coding.sheet is not None,
        named=bool(reading.names),
    )
    layout = screening.screened(layout, head, rows, head.whole and not reading.max_rows)
    return Survey(layout.limited(head.file, reading.max_rows) if reading.max_rows else layout)


def _opening(head: Head, layout: TextLayout) -> tuple[str, str]:
    """The first hash is empty if that row could not be names, because a cell or the row repeats."""
    first, *rest = head.text[len(layout.preamble) :].lstrip(b"\r\n").splitlines()[:50]
    row = layout.dialect.tidy(first).split(layout.dialect.delimiter.encode())
    could_be = len(set(row)) == len(row) > 1 and first not in rest
    return sha1(first).hexdigest()[:16] * could_be, sha1(b"\n".join(rest)).hexdigest()[:16]


def _given_names(given: Names, kinds: list[str], where: str) -> Names:
    if given and not (len(given) <= len(kinds) and set(kinds[len(given) :]) <= {EMPTY}):
        raise InputError(f"--names gives {len(given):,} names, and {where} has {len(kinds):,} columns")
    require_distinct(given, "--names")
    return given or numbered(len(kinds))


def _preamble(lines: Sequence[bytes], skip_rows: int | None) -> tuple[int, str | None, int | None]:
    """Pass blank, `#` and `sep=` lines: the next line, the delimiter they name, and the last comment."""
    start, delimiter, comment = skip_rows or 0, None, None
    # Rows may begin with # themselves, as colours do. Then so do the last ones.
    commented = skip_rows is None and not all(_COMMENT.match(line) for line in lines[-2:])
    while start < len(lines):
        line = lines[start]
        if named := _SEP_LINE.fullmatch(line):
            delimiter = named[1].decode("latin-1")
        elif commented and _COMMENT.match(line):
            comment = start
        elif line.strip():
            break
        start += 1
    return start, delimiter, comment


def _names(row: list[str], kinds: list[str], where: str) -> Names:
    """A trailing delimiter makes no column. Any other unnamed one is named by its place."""
    while not row[-1] and kinds[len(row) - 1] == EMPTY:
        row = row[:-1]
    places = numbered(len(row))
    names = tuple(unguarded(" ".join(name.splitlines())) or places[j] * (j > 0) for j, name in enumerate(row))
    if bad := next((name for name in names if re.search("[\udc80-\udcff]", name)), None):
        raise InputError(
            f"{where}: the column name {bad.encode(errors='surrogateescape')!r} is not UTF-8; "
            "give the file's --encoding, such as cp1252, gbk or cp949"
        )
    return names


def _decimal(numbers: list[str], delimiter: str, where: str) -> str:
    """The decimal mark. 1,234 and 1.234 prove nothing: they may have thousands separators."""
    marked = {mark: [c for c in numbers if mark in c and cells.NUMBERS[mark].fullmatch(c)] for mark in ".,"}
    proof = {mark: sum(not cells.COULD_BE_THOUSANDS.fullmatch(c) for c in marked[mark]) for mark in ".,"}
    if delimiter == ";" and not any(proof.values()):
        if marked["."]:
            raise InputError(
                f"{where}: in a semicolon file {marked['.'][0]!r} may have a thousands separator; "
                "pass --decimal . if that is a decimal point, or export plain numbers"
            )
        return "," if marked[","] else "."
    return "," if delimiter != "," and proof[","] > proof["."] else "."
