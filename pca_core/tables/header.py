"""Find the header among a file's first rows. Where it could go either way, ask."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import pairwise

from pca_core.errors import InputError
from pca_core.names import NUMBER
from pca_core.tables import cells
from pca_core.tables.dialect import Record, table_width

ASK = "pass --header if it holds the column names, or --no-header if it is data"


class Top:
    """The first rows of a file, and which columns hold numbers further down."""

    def __init__(self, records: Sequence[Record], missing: Collection[str], where: str) -> None:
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

    def header(self, told: bool | None, comment: Record | None) -> Record | None:
        """The row of names. `comment` is the last `#` line above the rows, which may be that row."""
        if told is False:
            return None
        if found := self._worded():
            return found
        if comment and self.fits(comment) and self._is_names(comment):
            return comment
        first = next(
            (r for r in self.table if sum(map(bool, r.cells)) > min(self.width // 2, 2)), self.table[0]
        )
        if told:
            return first
        if doubt := self._doubt(first, comment):
            raise InputError(f"{self.where}, {doubt}")
        return None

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
        blanks = [self.row(record)[1:].count("") for record in (upper, lower)]
        return upper.cells != lower.cells and (upper.end < lower.line or blanks[0] > blanks[1])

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

    def _doubt(self, first: Record, comment: Record | None) -> str | None:
        """Why the rows may not all be data, though no row of names was found."""
        top, row = self.records[0], self.row(first)
        lone = self.width > 2 and not any(top.cells[1:])
        if (lone or not self.fits(top)) and all(map(self._is_word, filter(None, top.cells))):
            return (
                f"line {top.line + 1}: it has {sum(map(bool, top.cells))} cells and the rows have {self.width}, "
                "so it is not their header; mend it, pass --skip-rows if it is a title, or --no-header if it "
                "is data (and see --delimiter)"
            )
        if comment and self.width > 1 and self.fits(comment) and self._count(comment)[0]:
            return f"line {comment.line + 1}: this may be a comment or a row; pass --skip-rows to say where rows begin"
        if (j := next((j for j in self.numeric if self._is_word(row[j])), None)) is not None:
            return f"line {first.line + 1}, column 'x{j + 1}': {row[j]!r} is not a number, yet others here are; {ASK}"
        if why := self._like_labels(first):
            return f"line {first.line + 1}: these numbers may be labels ({why}); {ASK}"
        return None

    def _like_labels(self, first: Record) -> str | None:
        rows = [self.row(record) for record in self.table if record.line >= first.line][:50]
        columns = [[_value(row[j]) for row in rows] for j in self.numeric]
        found = [(top, [x for x in rest if x is not None]) for top, *rest in columns if top is not None]
        labels = [top for top, _ in found]
        steps = [b - a for a, b in pairwise(labels)]
        if not steps or not (min(steps) > 0 or max(steps) < 0):
            return None
        even, whole = max(steps) - min(steps) <= 1e-6 * abs(steps[0]), all(x % 1 == 0 for x in labels)
        if even and steps[0] == 1 and (labels[0] == 0 or (labels[0] == 1 and len(labels) > 3)):
            return "they count the columns"
        if even and whole and abs(steps[0]) <= 10 and min(labels) >= 1800 and max(labels) <= 2200:
            return "they look like years"
        if len(labels) > 2 and (even or len(labels) > 5):
            below = [x for _, rest in found for x in rest]
            if len(labels) > 5 and even and not _is_even([rest[0] for _, rest in found if rest]):
                return "they are evenly spaced, and the next row is not"
            if whole and even and 2 * sum(x % 1 != 0 for x in below) > len(below):
                return "they are evenly spaced whole numbers, above fractions"
        if len(labels) > 2 and 2 * sum(_is_far(top, rest) for top, rest in found) > len(found):
            return "they are in order, and far from the rows below"
        return None


def _is_even(values: list[float]) -> bool:
    return len({round(b - a, 9) for a, b in pairwise(values)}) <= 1


def _is_far(value: float, others: list[float]) -> bool:
    if len(others) < 3:
        return bool(others) and abs(value) > 100 * max(map(abs, others))
    low, high = min(others), max(others)
    return not low - 3 * (high - low) <= value <= high + 3 * (high - low)


def _value(cell: str) -> float | None:
    cell = cell.replace(",", ".")
    return float(cell) if cells.NUMBERS["."].fullmatch(cell) and cell[-1] in "0123456789." else None
