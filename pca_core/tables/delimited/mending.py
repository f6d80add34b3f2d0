"""The slow path for a chunk of text: drop lines that are no rows, and say what is wrong with the bad ones."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pca_core.base.names import Names, unguarded
from pca_core.tables.delimited import totals
from pca_core.tables.delimited.dialect import Dialect, Record
from pca_core.tables.text import cells
from pca_core.tables.text.lines import Chunk


class Flaw(NamedTuple):
    line: int  # in the chunk, from 0
    column: str | None
    problem: str


class Mended(NamedTuple):
    data: bytes  # the good rows, as Arrow can parse them
    lines: list[int]  # where each of them was in the chunk
    flaws: list[Flaw]  # one for each row left out
    covered: set[int]  # the lines that continue a quoted cell


@dataclass(frozen=True)
class Mender:
    dialect: Dialect
    names: Names
    has_header: bool
    width: int
    decimal: str
    numbers: Sequence[int]  # the cells that must be numbers
    flags: Collection[int]  # those of them that are true or false
    missing: Collection[str]
    on_totals: str  # --totals

    def is_needed(self, chunk: Chunk) -> bool:
        """Whether Arrow would take this chunk without complaint, and get it wrong."""
        quoted_after_space = self.dialect.padded and self.dialect.has_quotes(chunk.data)
        return quoted_after_space or self._is_cut_short(chunk) or bool(self._totals(chunk))

    def has_bare_row(self, data: bytes) -> bool:
        delimiter = re.escape(self.dialect.delimiter.encode())
        return bool(re.search(rb'[\r\n][ "%s]+[\r\n]' % delimiter, b"\n%s\n" % data))

    def bare_rows(self, chunk: Chunk, mended: Mended) -> tuple[int, int]:
        """How many lines of bare delimiters stand above the last row, and how many below it."""
        mark, covered, bare = self.dialect.delimiter.encode(), mended.covered, []
        for number, line in enumerate(chunk.data.splitlines()):
            if number not in covered and mark != b" " and mark in line and not line.strip(mark + b' "'):
                bare.append(number)
        above = sum(number < mended.lines[-1] for number in bare) if mended.lines else 0
        return above, len(bare) - above

    def mend(self, chunk: Chunk) -> Mended:
        records = list(self.dialect.records(chunk.data.splitlines(keepends=True)))
        labelled, covered = (
            self._totals(chunk),
            {i for record in records for i in range(record.line + 1, record.end)},
        )
        if self.on_totals == "skip":
            records = [record for record in records if tuple(record.cells) not in labelled]
        text, lines, flaws = io.StringIO(), [], []
        writer = csv.writer(text, delimiter=self.dialect.delimiter, quoting=csv.QUOTE_ALL)
        for record in records:
            flaw = self._flaw(record)
            if label := labelled.get(tuple(record.cells)):
                problem = f"{label!r} marks a totals row; pass --totals skip, or --totals keep if it is data"
                flaw = Flaw(record.line, None, problem)
            elif not flaw and record is records[-1] and self._is_cut_short(chunk):
                problem = "the file stops at a delimiter, so it may be cut short; if not, end the line"
                flaw = Flaw(record.line, self.names[-1], problem)
            if flaw is None:
                row = record.raw[: len(self.names)] + [""] * (self.width - len(self.names))
                for j in self.numbers:
                    row[j] = record.cells[j]
                writer.writerow(row)
                lines.append(record.line)
            elif not self._is_header_again(record):
                flaws.append(flaw)
        return Mended(text.getvalue().encode(errors="surrogateescape"), lines, flaws, covered)

    def _flaw(self, record: Record) -> Flaw | None:
        row, count = record.cells, len(self.names)
        if len(row) < count or any(row[count:]):
            short = (
                f"{self.dialect.delimiter.join(row)[:30]!r} may be cut short, or be no row (see --skip-rows)"
            )
            cause = short if len(row) < count else "a cell may hold an unquoted delimiter (see --quotes)"
            return Flaw(record.line, None, f"the row has {len(row)} cells, not {count}; {cause}")
        is_number = cells.NUMBERS[self.decimal].fullmatch
        for j in self.numbers:
            cell = row[j]
            if cell in self.missing or (cell in _FLAGS if j in self.flags else is_number(cell)):
                continue
            if j in self.flags:
                return Flaw(record.line, self.names[j], f"{cell[:40]!r} is neither true nor false")
            problem = cells.why_not_a_number(cell, self.decimal)
            if not any(cells.is_numeric(row[j]) for j in self.numbers) and len(self.numbers) > 1:
                problem = (
                    f"{cell[:40]!r} is not a number, and the row has none: it may be units, a note or a "
                    "second header; remove it, skip it with --max-bad-rows, or start there with --skip-rows"
                )
            return Flaw(record.line, self.names[j], problem)
        return None

    def _totals(self, chunk: Chunk) -> dict[totals.Row, str]:
        return {} if self.on_totals == "keep" else totals.find(self.dialect, chunk.opening, chunk.ending)

    def _is_cut_short(self, chunk: Chunk) -> bool:
        delimiter = self.dialect.delimiter.encode()
        if delimiter == b" " or not chunk.data.endswith(delimiter) or self.width - 1 not in self.numbers:
            return False
        return bool(chunk.data.splitlines()[-1].strip(delimiter + b' "'))

    def _is_header_again(self, record: Record) -> bool:
        """Files that were joined with `cat` repeat their header."""
        return self.has_header and all(
            j < len(record.cells) and unguarded(record.cells[j].lstrip("\ufeff")) == self.names[j]
            for j in self.numbers
        )


_FLAGS = cells.BOOLEANS | {"0", "1"}
