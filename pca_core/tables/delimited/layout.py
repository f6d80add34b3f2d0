"""Delimited text: how a file of it is laid out, and cut into chunks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import IO

from pca_core.base.errors import InputError
from pca_core.base.names import EMPTY, KEYS, NUMBER, Names, numbered, positions, repeated
from pca_core.features.recipe import Recipe
from pca_core.tables.delimited import mending
from pca_core.tables.delimited.dialect import Dialect
from pca_core.tables.delimited.edges import Judged
from pca_core.tables.delimited.parser import Parser
from pca_core.tables.delimited.strays import Strays
from pca_core.tables.files import File
from pca_core.tables.layout import Fault, Layout, Pieces, Request, Split
from pca_core.tables.reading import Reading
from pca_core.tables.text import cells
from pca_core.tables.text.head import Head
from pca_core.tables.text.lines import Chunk, Coding, count_lines, whole_lines
from pca_core.tables.where.values import Spelling

CELL_BYTES = 8  # about what a number takes as text
MIN_CHUNK_BYTES = 1 << 16


@dataclass(frozen=True)
class TextLayout(Layout):
    coding: Coding
    dialect: Dialect
    preamble: str  # all that is above the first row, header included; one character for each byte
    has_header: bool
    names: Names
    cell_kinds: Names
    width: int  # cells in a row: more than the names if rows end in a delimiter
    decimal: str
    multiline: bool  # quoted cells hold line breaks, so the file must be read from its start
    on_totals: str  # --totals
    named: bool = False  # by --names
    decimal_told: bool = False  # by --decimal or --as-is
    doubts: tuple[tuple[Names, str], ...] = ()  # rows at its edges that may be no data, and why
    end_unseen: bool = False  # by planning, so that a task must judge the last rows
    end: int | None = None  # the offset at which --max-rows ends the table

    @property
    def kinds(self) -> Names:
        return tuple(NUMBER if kind == cells.BOOLEAN else kind for kind in self.cell_kinds)

    @property
    def repeated(self) -> Names:
        return repeated(self.names)

    @property
    def splittable(self) -> bool:
        return self.coding.plain and not self.multiline

    @property
    def is_serial(self) -> bool:
        return self.coding.compression is not None

    @property
    def is_by_place(self) -> bool:
        return not (self.has_header or self.named)

    @property
    def has_decimal_commas(self) -> bool:
        return self.decimal == ","

    def spelling(self, names: Names, na_values: Names) -> Spelling:
        kinds = {name: self.kinds[positions([name], self.names, "the file")[0]] for name in names}
        numeric = {name for name, kind in kinds.items() if kind in (NUMBER, *KEYS)}
        return Spelling(na_values, self.decimal, ("", "\\N"), numeric, has_times=False)

    def uncut(self) -> TextLayout | None:
        return replace(self, multiline=True) if self.splittable else None

    def matched(self, recipe: Recipe, file: File) -> TextLayout:
        width, own = len(self.names), recipe.last_place
        if (
            self.has_header
            or self.named
            or not own
            or (width >= own and set(self.cell_kinds[own:]) <= {EMPTY})
        ):
            return self
        example = ",".join(numbered(own) + numbered(max(width - own, 0), "other"))
        shown = f", such as --names {example} if the model's come first" * (own < width <= 12)
        raise InputError(
            f"{file} has {width:,} columns without names, and the model's table had {own:,}; "
            f"say which is which with --names{shown}"
        )

    def can_be_piped(self, file: File, split_size: int) -> bool:
        """Piped lines do not show where a file ends, so its ends must have nothing wrong with them."""
        if not self.splittable or self.end or len(self.preamble) >= split_size:
            return False
        head = Head(file, Reading())
        opening, ending = head.text[len(self.preamble) :], head.text if head.whole else head.tail
        return ending.endswith((b"\n", b"\r")) and not self._strays.at_edges(opening, ending)

    @property
    def kept_types(self) -> Names:
        return ("string",) * len(self.names)

    def cuts(self, file: File, size: int) -> list[int]:
        return self.coding.cuts(file, size, len(self.preamble)) if self.splittable else []

    def count_rows(self, file: File, most: int) -> int:
        above = count_lines(self.preamble.encode("latin-1")) + 1
        return self.coding.count_lines(file, most + above) - above

    def place(self, fault: Fault) -> str:
        return self.coding.place(fault)

    def explain(self, fault: Fault) -> str:
        """A task cannot count the rows above a fault, so it leaves that to be filled in."""
        if mending.ROWS_ABOVE in fault.problem:
            end, lines = self.coding.line(fault) - 1, count_lines(self.preamble.encode("latin-1"))
            whole, rows = Split(fault.file, 0, 0, fault.file.size), 0
            for chunk in self.coding.chunks(whole, 1 << 20, len(self.preamble), self._record_end):
                rows += sum(
                    lines + after <= end for after in self._row_ends(chunk.data.splitlines(keepends=True))
                )
                if (lines := lines + count_lines(chunk.data)) >= end:
                    break
            fault = replace(fault, problem=fault.problem.replace(mending.ROWS_ABOVE, str(rows)))
        return super().explain(fault)

    def limited(self, file: File, rows: int) -> TextLayout:
        end = self.coding.end_of_rows(file, len(self.preamble), rows, self._row_ends, self._record_end)
        return replace(self, end=end)

    def _row_ends(self, lines: list[bytes]) -> Iterator[int]:
        return (record.end for record in self.dialect.records(lines))

    @property
    def _strays(self) -> Strays:
        numeric = [j for j, kind in enumerate(self.cell_kinds) if kind == NUMBER] if self.end_unseen else []
        unseen = (Judged.of(numeric, len(self.names)), len(self.names)) if numeric else None
        return Strays(self.dialect, self.on_totals, self.doubts, unseen)

    def pieces(self, split: Split, request: Request) -> Pieces:
        chunks = self.coding.chunks(
            split, self._chunk_bytes(request), len(self.preamble), self._record_end, self.end
        )
        parser = _parser(self, request)
        return (partial(parser.batch, split, chunk) for chunk in chunks)

    def piped_pieces(self, split: Split, request: Request, lines: IO[bytes]) -> Pieces:
        """The same, from lines that Hadoop pipes in. It rewrites line ends, so places are in lines."""
        count = 1 if split.start else count_lines(self.preamble.encode("latin-1"))
        for _ in range(0 if split.start else count):
            lines.readline()
        for data, _ in whole_lines(lines.read, self._chunk_bytes(request), self._record_end, split.file):
            yield partial(_parser(self, request).batch, split, Chunk(data, split.start, count))
            count += data.count(b"\n")

    def parser(self, request: Request) -> Parser:
        numbers = positions(request.numbers, self.names, "the file")
        flags = {j for j in numbers if self.cell_kinds[j] == cells.BOOLEAN}
        missing = cells.MISSING | {text.strip() for text in request.na_values}
        mender = mending.Mender(
            self.dialect,
            self.names,
            self.preamble if self.has_header else None,
            self.width,
            self.decimal,
            numbers,
            flags,
            missing,
            self._strays,
            ends_in_number=self.width - 1 in numbers and self.cell_kinds[self.width - 1] != EMPTY,
        )
        span = range(min(numbers), max(numbers) + 1) if numbers else range(0)
        plain = set(self.cell_kinds[span.start : span.stop]) <= {NUMBER, EMPTY}
        return Parser(
            mender, request, span if plain else range(0), self.multiline, self.is_serial, self.decimal_told
        )

    def _record_end(self, data: bytes) -> int:
        return self.dialect.record_end(data, wary=self.multiline)

    def _chunk_bytes(self, request: Request) -> int:
        return max(request.rows * max(len(request.numbers), 1) * CELL_BYTES, MIN_CHUNK_BYTES)


_parser = lru_cache(maxsize=8)(TextLayout.parser)
