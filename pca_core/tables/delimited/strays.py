"""Lines of a chunk that parse as rows and may be none: totals, and those that planning doubted."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from pca_core.tables import totals
from pca_core.tables.delimited.dialect import Dialect
from pca_core.tables.text.lines import Chunk, last_line_end

Row = tuple[str, ...]


@dataclass(frozen=True)
class Strays:
    dialect: Dialect
    on_totals: str  # --totals
    doubts: tuple[tuple[Row, str], ...]  # each row, and why

    def totals(self, chunk: Chunk) -> dict[Row, str]:
        """The rows that are totals by their labels, or that --totals skip takes for such."""
        if self.on_totals == "keep":
            return {}
        label = totals.label if self.on_totals == "skip" else totals.bare_label
        found = {row: text for _, row in self.mentioned(chunk.data) if (text := label(row))}
        return found | self.at_edges(chunk.opening, chunk.ending)

    def at_edges(self, opening: bytes, ending: bytes) -> dict[Row, str]:
        """`opening` and `ending` are fixed parts of the file, so that the answer depends on no split."""
        blank, found = b'\r\n\t "' + self.dialect.delimiter.encode(), dict[Row, str]()
        first = opening.lstrip(blank).splitlines()[:1]
        last = list(filter(bytes.strip, ending.rstrip(blank).splitlines()[-4 * totals.LAST_ROWS :]))
        for window, lines, is_first in (opening, first, True), (ending, last[-totals.LAST_ROWS :], False):
            words = b" ".join(lines).translate(None, b"0123456789.+-" + blank)
            if words and totals.may_be_at_edge(words.decode(errors="ignore")):
                rows = [tuple(r.cells) for r in self.dialect.records(window.splitlines(keepends=True))]
                found |= {rows[i]: text for i, text in totals.at_edge(rows, is_first).items()}
        return found

    def mentioned(self, data: bytes) -> Iterator[tuple[int, Row]]:
        """The lines in which a label of totals may stand, each with its offset."""
        for start in sorted({last_line_end(data, at) for at in totals.mentions(data)}):
            stop = data.find(b"\n", start) + 1 or data.find(b"\r", start) + 1 or len(data)
            for record in self.dialect.records(data[start:stop].splitlines()[:1]):
                yield start, tuple(record.cells)

    def may_be_doubted(self, chunk: Chunk) -> bool:
        cells = (
            [cell.encode(errors="surrogateescape") for cell in row[:16] if '"' not in cell]
            for row, _ in self.doubts
        )
        return any(all(cell in chunk.data for cell in row) for row in cells)

    def doubt(self, row: Row) -> str | None:
        for cells, why in self.doubts:
            if row[: len(cells)] == cells[: len(row)]:
                way_out = f"pass --max-bad-rows {len(self.doubts)} to leave it out, or --as-is if it is data"
                return f"this may be no row of the table, as {why}; {way_out}"
        return None
