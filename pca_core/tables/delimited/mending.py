"""The slow path for a chunk of text: drop lines that are no rows, and say what is wrong with the bad ones."""

from __future__ import annotations

import csv
import io
import re
from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pca_core.base.names import Names, fold, unguarded
from pca_core.tables import totals
from pca_core.tables.delimited.dialect import Dialect, Record
from pca_core.tables.delimited.strays import Strays
from pca_core.tables.text import cells
from pca_core.tables.text.lines import Chunk

ROWS_ABOVE = "\0rows"  # in a problem, stands for the number of rows above its place


class Flaw(NamedTuple):
    line: int  # in the chunk, from 0
    column: str | None
    problem: str
    fatal: bool = False  # the rows after it would be misread, so --max-bad-rows cannot pass it


class Mended(NamedTuple):
    data: bytes  # the good rows, as Arrow can parse them
    lines: list[int]  # where each of them was in the chunk
    flaws: list[Flaw]  # one for each row left out
    covered: set[int]  # the lines that continue a quoted cell
    totals: Names  # the labels of those that --totals skip left out


@dataclass(frozen=True)
class Mender:
    dialect: Dialect
    names: Names
    preamble: str | None  # all that is above the rows, if it has a header
    width: int
    decimal: str
    numbers: Sequence[int]  # the cells that must be numbers
    flags: Collection[int]  # those of them that are true or false
    missing: Collection[str]
    strays: Strays
    ends_in_number: bool  # the last cell of a row usually holds one

    def is_needed(self, chunk: Chunk) -> bool:
        """Whether Arrow would take this chunk without complaint, and get it wrong."""
        quoted_after_space = self.dialect.padded and self.dialect.has_quotes(chunk.data)
        if quoted_after_space or self._is_cut_short(chunk) or self.strays.of(chunk).may_be_doubted(chunk):
            return True
        if (
            not self.numbers
            and self.preamble
            and self.names[-1].encode(errors="surrogateescape") in chunk.data
        ):
            return True  # no number would give away a repeated header
        return self.has_labels and bool(self.strays.totals(chunk))

    @property
    def has_labels(self) -> bool:
        return len(self.numbers) < self.width

    def has_bare_row(self, data: bytes) -> bool:
        delimiter = re.escape(self.dialect.delimiter.encode())
        return bool(re.search(rb'[\r\n][ ",;%s]+[\r\n]' % delimiter, b"\n%s\n" % data))

    def bare_rows(self, chunk: Chunk, mended: Mended) -> tuple[int, int]:
        """How many lines of bare delimiters stand above the last row, and how many below it."""
        mark, covered, bare = self.dialect.delimiter.encode(), mended.covered, []
        for number, line in enumerate(chunk.data.splitlines()):
            if number not in covered and mark != b" " and mark in line and not line.strip(mark + b' ",;'):
                bare.append(number)
        above = sum(number < mended.lines[-1] for number in bare) if mended.lines else 0
        return above, len(bare) - above

    def mend(self, chunk: Chunk) -> Mended:
        records = list(self.dialect.records(chunk.data.splitlines(keepends=True)))
        labelled, strays, text = self.strays.totals(chunk), self.strays.of(chunk), io.StringIO()
        lines, flaws, left_out = list[int](), list[Flaw](), list[str]()
        writer = csv.writer(text, delimiter=self.dialect.delimiter, quoting=csv.QUOTE_ALL)
        for i, record in enumerate(records):
            flaw, label = self._flaw(record), labelled.get(tuple(record.cells))
            if not self.numbers and self._is_header_again(record):
                continue
            if flaw and self.numbers and self._is_names(record):
                since = bisect_right(records, lines[-1], hi=i, key=lambda r: r.line) if lines else 0
                is_amid = bool(lines or not self._is_at_top(chunk)) and not self._is_at_end(
                    chunk, records[i + 1 :]
                )
                if flaw := self._second_header(
                    flaw, records[since : i + 1], lines[-1] if lines else None, is_amid
                ):
                    flaws.append(flaw)
            elif label and self.strays.on_totals == "skip":
                left_out.append(label)
            elif problem := totals.problem(label) if label else strays.doubt(tuple(record.cells)):
                flaws.append(Flaw(record.line, None, problem))
            elif flaw:
                flaws.append(flaw)
            elif record is records[-1] and self._is_cut_short(chunk):
                problem = "the file stops at a delimiter, so it may be cut short; if not, end the line"
                flaws.append(Flaw(record.line, self.names[-1], problem))
            else:
                row = record.raw[: len(self.names)] + [""] * (self.width - len(self.names))
                for j in self.numbers:
                    row[j] = record.cells[j]
                writer.writerow(row)
                lines.append(record.line)
        covered = {i for record in records for i in range(record.line + 1, record.end)}
        return Mended(
            text.getvalue().encode(errors="surrogateescape"), lines, flaws, covered, tuple(left_out)
        )

    def _flaw(self, record: Record) -> Flaw | None:
        row, count = record.cells, len(self.names)
        if len(row) < count:
            shown = repr(self.dialect.delimiter.join(row)[:30])
            cause = f"{shown} may be cut short, or be no row; --max-bad-rows 1 leaves it out"
            if not any(map(cells.is_plain, row)):
                cause += f", and --max-rows {ROWS_ABOVE} ends the table above it"
            return Flaw(record.line, None, f"the row has {len(row)} cells, not {count}; {cause}")
        if any(row[count:]):
            doubled = self.dialect.delimiter == "\t" and sum(map(bool, row)) == count
            cause = (
                "if a run of tabs is one, pass --delimiter space"
                if doubled
                else "a cell may hold an unquoted delimiter; --max-bad-rows 1 leaves it out"
            )
            return Flaw(record.line, None, f"the row has {len(row)} cells, not {count}; {cause}")
        is_number = cells.NUMBERS[self.decimal].fullmatch
        for j in self.numbers:
            cell = row[j]
            if cell in self.missing or (cell in _FLAGS if j in self.flags else is_number(cell)):
                continue
            if j in self.flags:
                return Flaw(record.line, self.names[j], f"{cell[:40]!r} is neither true nor false")
            return Flaw(record.line, self.names[j], cells.why_not_a_number(cell, self.names[j], self.decimal))
        return None

    def _is_names(self, record: Record) -> bool:
        """Whether a row has different words, and no number, where the numbers go."""
        if self._is_header_again(record) or self._is_reordered(record):
            return True
        words = [record.cells[j] for j in self.numbers if j < len(record.cells)]
        fits = len(words) == len(self.numbers) and not any(record.cells[len(self.names) :])
        return fits and len(set(words) - set(self.missing)) > 1 and not any(map(cells.is_numeric, words))

    def _second_header(
        self, flaw: Flaw, since: Sequence[Record], last_row: int | None, is_amid: bool
    ) -> Flaw | None:
        """`since` has the lines since the last row, and then a row of names. `cat` repeats a file's top.

        `is_amid` says that the file has rows both above and below.
        """
        *above, record = since
        first_only = f"pass --max-rows {ROWS_ABOVE} for the first"
        if self._is_reordered(record):
            problem = (
                "the header comes again with its columns in another order; give the files that were joined"
            )
            return Flaw(record.line, None, f"{problem}, or {first_only}", fatal=True)
        if self._is_header_again(record):
            top = self.dialect.records((self.preamble or "").encode("latin-1").splitlines(keepends=True))
            known = {tuple(r.cells) for r in top}
            above = [r for r in above if tuple(r.cells) not in known and not any(r.cells[1:])]
            if not above:
                return None
        if not is_amid and (last_row is None or not (above or record.line > last_row + 1)):
            problem = (
                f"{record.cells[self.numbers[0]][:40]!r} is not a number, and the row has none: it may "
                "be units, a note or a second header; pass --max-bad-rows 1 to leave it out"
            )
            return flaw._replace(problem=problem)
        return Flaw(
            (above or [record])[0].line, None, f"a second table begins here; {first_only}", fatal=True
        )

    def _is_at_top(self, chunk: Chunk) -> bool:
        """Piped lines have no `opening`, and are counted from the start of their split."""
        above = (self.preamble or "").count("\n")
        return bool(chunk.opening) or (not chunk.offset and chunk.lines <= above)

    def _is_at_end(self, chunk: Chunk, below: Sequence[Record]) -> bool:
        ends_file = bool(chunk.ending) and chunk.data.endswith(chunk.ending[-len(chunk.data) :])
        return ends_file and all(map(self._flaw, below))

    def _is_reordered(self, record: Record) -> bool:
        ours, theirs = ([fold(x.lstrip("\ufeff")) for x in row if x] for row in (self.names, record.cells))
        return ours != theirs and sorted(ours) == sorted(theirs)

    def _is_cut_short(self, chunk: Chunk) -> bool:
        delimiter = self.dialect.delimiter.encode()
        if delimiter == b" " or not chunk.data.endswith(delimiter) or not self.ends_in_number:
            return False
        return bool(chunk.data.splitlines()[-1].strip(delimiter + b' "'))

    def _is_header_again(self, record: Record) -> bool:
        """Files that were joined with `cat` repeat their header."""
        return self.preamble is not None and all(
            j < len(record.cells)
            and unguarded(record.cells[j]).lstrip("\ufeff# ") == self.names[j].lstrip("# ")
            for j in self.numbers or range(len(self.names))
        )


_FLAGS = cells.BOOLEANS | {"0", "1"}
