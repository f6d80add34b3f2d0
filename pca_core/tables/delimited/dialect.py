"""How lines divide into cells: the delimiter, and quotes."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pca_core.tables.text import cells
from pca_core.tables.text.lines import MAX_LINE_BYTES, count_lines, last_line_end

HIVE = "\x01"  # Hive never quotes
DELIMITERS = HIVE + "\t;|,"  # in a tie the rarer in text wins: "1,5;2,5" has two cells, not three
ALIGNED = " "  # any run of spaces and tabs

_BACKSLASHED = re.compile(rb'\\[\\"]')
# Rules, psql's count of rows, a code fence, and DOS's end of file.
_DECORATION = re.compile(r"[-=+|:, \t]*(---|===)[-=+|:, \t]*|\(\d+ rows?\)|```\w*|\x1a")


class Record(NamedTuple):
    line: int  # where it begins, from 0
    end: int  # the line after it
    raw: list[str]
    cells: list[str]  # without the spaces around them


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    padded: bool = False  # a space follows every delimiter, and is no part of the cell
    quotes: str = "double"  # a quote in a quoted cell is "" as usual, or \" as Spark writes it; or "none"
    told: bool = False  # by --quotes

    @classmethod
    def sniff(cls, lines: Sequence[bytes], delimiter: str | None, quotes: str | None) -> Dialect:
        """Read the lines with each delimiter in turn, and keep the one that makes the best table.

        csv.Sniffer will not do: it takes decimal commas for delimiters, and title lines defeat it.
        """
        text, last = b"".join(lines), lines[-1].rstrip()

        def with_(delimiter: str, padded: bool) -> Dialect:
            escaped = cls(delimiter).may_be_backslashed(text)
            usual = "none" if delimiter == HIVE else "backslash" if escaped else "double"
            return cls(delimiter, padded and delimiter != ALIGNED, quotes or usual, bool(quotes))

        if delimiter is None:
            scores = {d: with_(d, True)._score(lines) for d in DELIMITERS if d.encode() in text}
            delimiter = max(scores, key=scores.__getitem__, default=",")
            best = scores.get(delimiter, (False, 0, 0))
            spaced_commas = delimiter == "," and all(map(cells.is_plain, last.decode("latin-1").split()))
            if (spaced_commas or not best[0]) and with_(ALIGNED, False)._score(lines) > max(
                best, (True, 0, 0)
            ):
                delimiter = ALIGNED
        mark = delimiter.encode()
        return with_(delimiter, last.count(mark + b" ") >= max(last.count(mark) - 1, 1))

    def _score(self, lines: Sequence[bytes]) -> tuple[bool, int, int]:
        rows = [record.cells for record in self.records(lines)]
        width = table_width(rows)
        table = [row for row in rows if len(row) == width > 1]
        numbers = sum(cells.is_numeric(cell) for row in table[-8:] for cell in row)
        return numbers > 0, len(table), numbers

    def records(self, lines: Sequence[bytes], first: int = 0) -> Iterator[Record]:
        """The rows of some lines, as Python objects: only for samples and for chunks with faults.

        Blank lines, bare delimiters and rules are no rows. Bytes that are not UTF-8 pass through.
        """
        csv.field_size_limit(MAX_LINE_BYTES)
        if self.quotes == "backslash":  # a quoted cell may run over several lines
            lines = self._unescaped(b"".join(lines)).splitlines(keepends=True)
        texts = (
            self._aligned(line).decode(errors="surrogateescape").replace("\0", "\ufffd") for line in lines
        )
        quoting: Any = csv.QUOTE_NONE if self.quotes == "none" else csv.QUOTE_MINIMAL
        reader = csv.reader(texts, delimiter=self.delimiter, skipinitialspace=self.padded, quoting=quoting)
        line = first
        for raw in reader:
            record = Record(line, first + reader.line_num, raw, [cell.strip() for cell in raw])
            if (
                raw and raw[-1][-1:] in (",", ";") and not raw[-1].strip(",; ")
            ):  # left by another program's save
                record.cells[-1] = ""
            line = record.end
            if any(record.cells) and not _DECORATION.fullmatch(" ".join(record.cells).strip()):
                yield record

    def tidy(self, data: bytes) -> bytes:
        """Aligned columns with one space between them, and quotes doubled. Other text is left as it is."""
        if self.quotes == "backslash" and b"\\" in data:
            data = self._unescaped(data)
        return self._aligned(data)

    def _aligned(self, data: bytes) -> bytes:
        if self.delimiter != ALIGNED:
            return data
        split = re.compile(rb'(?:"[^"]*")+|\S+').findall if b'"' in data else bytes.split
        tidied = b"\n".join([b" ".join(split(line)) for line in data.splitlines()])
        return tidied + b"\n" * data.endswith((b"\n", b"\r"))

    def record_end(self, data: bytes, wary: bool = False) -> int:
        """How many of these bytes are whole records: the last line end that is not inside quotes."""
        end = last_line_end(data)
        for start, stop in reversed(self._quoted(data, end, wary)):
            if stop <= end:
                break
            end = min(end, last_line_end(data, start))
        return end

    def open_quote(self, data: bytes, wary: bool = False) -> int | None:
        """Where a quoted cell begins that these bytes do not close."""
        spans = self._quoted(data, len(data), wary)
        return spans[-1][0] if spans and spans[-1][1] > len(data) else None

    def stray_quote(self, data: bytes, width: int) -> int | None:
        """Where a quote stands that is meant as text, such as a ditto mark, and would swallow rows."""
        mark = self.delimiter.encode()
        for start, stop in self._quoted(data, len(data), wary=True):
            inside = data[start + 1 : stop - 1]
            if not (breaks := count_lines(inside)):
                continue
            whole_rows = inside.count(mark) == breaks * (width - 1) > 0
            unlike_text = mark in b"\t|" or inside.startswith(mark)
            if data[stop : stop + 1] not in mark + b" \r\n" or (whole_rows and unlike_text):
                return start
        return None

    def has_quotes(self, data: bytes) -> bool:
        return self.quotes != "none" and b'"' in data

    def may_be_backslashed(self, data: bytes) -> bool:
        return b'\\"' in data and bool(
            re.search(rb'[^\\]\\"[^"\r\n%s]' % re.escape(self.delimiter.encode()), data)
        )

    def _unescaped(self, data: bytes) -> bytes:
        """Spark escapes quotes and backslashes, but only within quoted cells."""

        def plain(cell: re.Match[bytes]) -> bytes:
            return _BACKSLASHED.sub(lambda found: b'""' if found[0] == b'\\"' else b"\\", cell[0])

        opens = re.escape(self.delimiter.encode()) + b" " * self.padded
        return re.sub(rb'(?s)"(?<![^%s\r\n]")(?:[^"\\]|\\.|"")*"?' % opens, plain, data)

    def _doubled(self, data: bytes) -> bytes:
        """The same number of bytes, with each escaped quote as two quotes."""
        if self.quotes != "backslash":
            return data
        return _BACKSLASHED.sub(lambda found: found[0][1:] * 2, data)

    def _quoted(self, data: bytes, end: int, wary: bool) -> list[tuple[int, int]]:
        """The spans of the quoted cells, if one may be open at `end`. An open one stops past `end`."""
        if not self.has_quotes(data):
            return []
        data = self._doubled(data)
        if not (wary or data.count(b'"', 0, end) % 2):
            return []
        opens = re.escape(self.delimiter.encode()) + b" " * self.padded
        cell = re.compile(rb'"(?<![^%s\r\n]")[^"]*(?:""[^"]*)*(")?' % opens)
        return [(m.start(), m.end() + (m[1] is None)) for m in cell.finditer(data, 0, end)]


def table_width(rows: Sequence[list[str]]) -> int:
    """The width of the rows that hold the most numbers. One that a header shares counts double."""
    numbers: Counter[int] = Counter()
    headed = set()
    for row in rows:
        probe = row[:: len(row) // 16 + 1]
        found = sum(map(cells.is_numeric, probe))
        numbers[len(row)] += found * len(row) // len(probe)
        if not found:
            headed.add(len(row))
    return max(numbers, key=lambda width: (numbers[width] * (1 + (width in headed)), width), default=1)
