"""Lines of a chunk that parse as rows and may be none: totals, and odd ones at the file's edges."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from pca_core.tables import totals
from pca_core.tables.delimited import edges
from pca_core.tables.delimited.dialect import Dialect
from pca_core.tables.text.lines import Chunk, last_line_end

Row = tuple[str, ...]


@dataclass(frozen=True)
class Strays:
    dialect: Dialect
    on_totals: str  # --totals
    doubts: tuple[tuple[Row, str], ...]  # each row, and why
    unseen_end: tuple[edges.Judged, int] | None = (
        None  # if planning saw no end: how to judge it, and its width
    )

    def of(self, chunk: Chunk) -> Strays:
        """With the doubts about the file's last rows, if those are in this chunk."""
        if not (self.unseen_end and chunk.ending):
            return self
        (judged, width), data = self.unseen_end, chunk.data
        start = len(data)
        for _ in range(2 * edges.ROWS):
            start = last_line_end(data, max(start - 2, 0))
        records = self.dialect.records(data[start:].splitlines(keepends=True))
        rows = [tuple(record.cells) for record in records if len(record.cells) >= width][::-1]
        found = ((rows[i], why) for i, why in edges.doubtful(rows, judged).items())
        return replace(
            self, doubts=(*self.doubts, *(x for x in found if not totals.at_edge([x[0]], first=True)))
        )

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
                return edges.problem(why, len(self.doubts))
        return None
