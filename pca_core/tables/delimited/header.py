"""Find the header among a file's first rows. Where it could go either way, ask."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence, Set

from pca_core.base.errors import InputError
from pca_core.base.names import NUMBER
from pca_core.tables.delimited import edges
from pca_core.tables.delimited.dialect import Record, table_width
from pca_core.tables.layout import ASK_HEADER
from pca_core.tables.text import cells

_HEADING = re.compile(r"(?i:\b(id|name)s?\b)|[a-z]ID\b")


class Top:
    """The first rows of a file, and which columns hold numbers further down."""

    def __init__(self, records: Sequence[Record], missing: Set[str], where: str) -> None:
        self.records, self.missing, self.where = records, missing, where
        self.width = table_width([record.cells for record in records])
        self.table = [record for record in records if self.fits(record)]
        lower = [self.row(record) for record in self.table[len(self.table) // 2 :]]
        kinds = (cells.kind_of(column, missing) for column in zip(*lower, strict=True))
        self.numeric = [j for j, kind in enumerate(kinds) if kind in (NUMBER, cells.BOOLEAN)]

    def fits(self, record: Record) -> bool:
        """Whether a row has the table's width, but for trailing delimiters on it or on the others."""
        count = len(record.cells)
        if count >= self.width:
            return not any(record.cells[self.width :])
        last = next(r.cells for r in reversed(self.records) if len(r.cells) == self.width)
        return count == self.width - 1 and not last[-1]

    def row(self, record: Record) -> list[str]:
        return [*record.cells, ""][: self.width]

    def header(self, told: bool | None, comment: Record | None, at_top: bool, as_is: bool) -> Record | None:
        """The row of names. `comment` is the last `#` line above the rows, which may be that row.

        `at_top` says that the user has skipped all that is above the table.
        """
        if told is False:
            return None
        if told and at_top and self.fits(self.records[0]):
            return self.records[0]
        if found := self._worded() or self._one_short():
            self._refuse_rows_above(found)
            self._refuse_header_below(found)
            return found
        if comment and self.fits(comment) and (self._is_names(comment) or self._has_own_label(comment)):
            return comment
        first = next(
            (r for r in self.table if sum(map(bool, r.cells)) > min(self.width // 2, 2)), self.table[0]
        )
        doubt = self._misfit() if not told or self.records[0].end == first.line else None
        if doubt := doubt or (None if told or as_is else self._doubt(first, comment)):
            raise InputError(f"{self.where}, {doubt}")
        return first if told else None

    def _one_short(self) -> Record | None:
        """R, and pandas' printed tables, leave out the name above the row labels."""
        above = [record for record in self.records if record.line < self.table[0].line][-1:]
        if not above or len(above[0].cells) != self.width - 1 or self.width < 3:
            return None
        header, labels = above[0], [record.cells[0] for record in self.table]
        counted = all(map(str.isdigit, labels)) and len(set(labels)) == len(labels)
        if (counted or 0 not in self.numeric) and all(map(self._is_word, header.cells)):
            return header._replace(cells=["", *header.cells])
        return None

    def _refuse_rows_above(self, header: Record) -> None:
        """Export details hold a number here and there. Lines that are full of them are a table."""
        above = [record for record in self.records if record.line < header.line]
        numbers = [(len(record.cells), sum(map(cells.is_plain, record.cells))) for record in above]
        if any(
            lines >= (3 if n > 1 or n == width else 10) for (width, n), lines in Counter(numbers).items() if n
        ):
            raise InputError(
                f"{self.where}, line {header.line + 1}: this looks like a header, but rows of numbers are "
                f"above it; keep one table in the file, or pass --skip-rows {header.line} for the lower one"
            )

    def _refuse_header_below(self, header: Record) -> None:
        """Rows of details can be as wide as the table. Then its header is the last row of words above it."""
        below = [record for record in self.records if record.line > header.line][:60]
        with_numbers = [r for r in below if self.fits(r) and 2 * self._count(r)[0] > len(self.numeric)]
        run = next(
            (
                a
                for a, b, c in zip(with_numbers, with_numbers[1:], with_numbers[2:], strict=False)
                if c.line - a.line == 2
            ),
            None,
        )
        between = [record for record in below if run and record.line < run.line]
        if (
            len(between) < 2
            or not self.fits(last := between[-1])
            or not self._is_names(last)
            or last.cells == header.cells
        ):
            return
        if len(set(last.cells)) == len(last.cells) and not all(
            self.fits(r) and self._is_names(r) for r in between
        ):
            footer = sum(not self.fits(record) for record in self.records[-3:])
            raise InputError(
                f"{self.where}, line {last.line + 1}: this looks like the header, and the rows above it like "
                f"details; pass --skip-rows {last.line}{f' --max-bad-rows {footer}' * bool(footer)}"
            )

    def _has_own_label(self, comment: Record) -> bool:
        """Whether a commented row begins with a name, as "#OTU ID,101,102" does, and is no hidden row."""
        first, others = comment.cells[0], [self.row(record) for record in self.table[:24]]
        like_a_row = edges.shape(first.lstrip("#")) in {edges.shape(row[0]) for row in others}
        return self.width > 2 and self._is_word(first) and (not like_a_row or bool(_HEADING.search(first)))

    def _worded(self) -> Record | None:
        """The first row with words above the numbers, unless rows of numbers run right up to it."""
        above_is_data = False
        for i, record in enumerate(self.table[:50]):
            after_gap = i > 0 and self.table[i - 1].end < record.line
            if self._is_names(record) and (not above_is_data or (after_gap and self.width <= 2)):
                below = self.table[i + 1] if i + 1 < len(self.table) else None
                if not (self.numeric and below and self._is_names(below) and self._yields(record, below)):
                    return record
            above_is_data |= 2 * self._count(record)[0] > len(self.numeric)
        return None

    def _yields(self, upper: Record, lower: Record) -> bool:
        """Of two rows of words, whether the upper one is a title, export details, or names of groups."""
        above, below = (self.row(record)[1:].count("") for record in (upper, lower))
        sparse = above > below and (not upper.cells[0] or 2 * above >= self.width - 1)
        return upper.cells != lower.cells and (sparse or (upper.end < lower.line and self.width <= 2))

    def _is_names(self, record: Record) -> bool:
        if self.numeric:
            return 2 * self._count(record)[1] > len(self.numeric)
        return all(self._is_word(cell) for cell in record.cells if cell) and any(record.cells[-2:])

    def _is_word(self, cell: str) -> bool:
        return not (cell in self.missing or cell in cells.BOOLEANS or cells.is_numeric(cell))

    def _count(self, record: Record) -> tuple[int, int]:
        """How many numbers and how many words a row has in the numeric columns."""
        row = self.row(record)
        values = [row[j] for j in self.numeric if row[j] not in self.missing]
        words = sum(map(self._is_word, values))
        return len(values) - words, words

    def _misfit(self) -> str | None:
        """Why a first line of words cannot be the header."""
        top = self.records[0]
        lone = self.width > 2 and not any(top.cells[1:])
        if (lone or not self.fits(top)) and all(map(self._is_word, filter(None, top.cells))):
            return (
                f"line {top.line + 1}: it has {sum(map(bool, top.cells))} cells and the rows have "
                f"{self.width}, so it is not their header; mend it, or pass --skip-rows if it is a title "
                "(and see --delimiter)"
            )
        return None

    def _doubt(self, first: Record, comment: Record | None) -> str | None:
        """Why the first row may not be data, though it has numbers."""
        if comment and self.width > 1 and self.fits(comment) and self._count(comment)[0]:
            return (
                f"line {comment.line + 1}: this may be a comment or a header; pass --skip-rows "
                f"{comment.line + 1} if it is a comment, or else --skip-rows {comment.line} --header"
            )
        row, *rest = [self.row(record) for record in self.table if record.line >= first.line][:50]
        for j in self.numeric:
            dressed = row[j] not in self.missing | cells.BOOLEANS and not cells.is_plain(row[j])
            if self._is_word(row[j]) or (dressed and rest and cells.is_plain(rest[0][j])):
                return (
                    f"line {first.line + 1}, column 'x{j + 1}': {row[j]!r} is not a plain number; "
                    f"{ASK_HEADER}"
                )
        judged = edges.Judged.of(self.numeric, self.width)
        if len(axes := edges.doubtful([row, *rest], judged)) > 1:
            last = [record for record in self.table if record.line >= first.line][max(axes)]
            return (
                f"line {first.line + 1}: the first {len(axes)} rows may be labels, as "
                f"{axes[max(axes)]}; pass "
                f"--skip-rows {last.line} --header, or --as-is if they are data"
            )
        why = edges.why_header(row, rest, judged) or axes.get(0)
        if not row[0] and all(row[1:]) and len({r[0] for r in rest} - {""}) == len(rest) > 1:
            counts_or_names = 0 not in self.numeric or all(r[0].isdigit() for r in rest)
            why = why or ("their corner is empty, above row labels" if counts_or_names else None)
        return why and f"line {first.line + 1}: these numbers may be labels ({why}); {ASK_HEADER}"
