"""What planning concludes from a text file's sampled rows, however it came by them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pca_core.base.errors import InputError
from pca_core.base.names import NUMBER
from pca_core.tables import keys, totals
from pca_core.tables.delimited import edges
from pca_core.tables.delimited.edges import Judged, Row
from pca_core.tables.delimited.layout import TextLayout
from pca_core.tables.text import cells
from pca_core.tables.text.head import Head


def screened(layout: TextLayout, head: Head, rows: Sequence[Row], whole: bool) -> TextLayout:
    """The layout with its ids and its doubtful rows. `rows` are from both ends, or the `whole` table."""
    kinds = list(layout.cell_kinds)

    def values(j: int) -> list[float]:
        texts = (row[j].strip() for row in rows) if kinds[j] == NUMBER else ()
        return [
            float(text.replace(",", ".")) for text in texts if cells.is_plain(text) and text[-1].isdigit()
        ]

    for j, kind in keys.find(layout.names, values):
        kinds[j] = kind
    if tuple(kinds) != layout.cell_kinds:
        layout = replace(layout, cell_kinds=tuple(kinds))
    numeric = [j for j, kind in enumerate(kinds) if kind == NUMBER]
    if head.reading.as_is or not numeric:
        return layout
    if edges.is_matrix(rows, numeric, layout.names):
        raise InputError(
            f"{head.file} looks like a correlation, covariance or distance matrix, and PCA needs the "
            "rows that "
            "it came from; pass --as-is if these are rows"
        )
    judged, doubts = Judged.of(numeric, len(kinds)), dict[tuple[str, ...], str]()
    sees_end = whole or bool(head.tail and not layout.multiline)
    ends = [rows] * layout.has_header + [rows[::-1]] * (sees_end and not head.reading.max_rows)
    layout = layout if sees_end or head.reading.max_rows else replace(layout, end_unseen=True)
    for end in ends:
        doubts |= {_key(end[i]): why for i, why in edges.doubtful(end, judged).items()}
        if whole and edges.is_sum(end, judged):
            doubts[_key(end[0])] = "it is the sum of the others"
    found = tuple((row, why) for row, why in doubts.items() if not totals.at_edge([row], first=True))
    return replace(layout, doubts=found) if found else layout


def _key(row: Row) -> tuple[str, ...]:
    return tuple(cell.strip() for cell in row)
