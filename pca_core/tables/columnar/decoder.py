"""From Arrow's rows to a batch: the numbers, the kept columns, and the rows that are not data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pca_core.base.arrays import Matrix, Rows, Vector, is_sparse
from pca_core.base.errors import CellError, InputError
from pca_core.base.names import positions, repeated
from pca_core.tables import totals
from pca_core.tables.arrow import labels
from pca_core.tables.arrow.columns import Columns
from pca_core.tables.delimited import edges
from pca_core.tables.files import File
from pca_core.tables.layout import BadInput, Batch, Fault, Request
from pca_core.tables.text.head import Head

EDGE_ROWS = edges.ROWS + edges.DEPTH

Locate = Callable[[int, str | None, str], Fault]  # (row, column, problem) -> where that is in the file


@dataclass(frozen=True)
class Screen:
    """Which rows are stopped at."""

    on_totals: str  # --totals
    judges_edges: bool

    @classmethod
    def of(cls, head: Head) -> Screen:
        """The files of a lake's table begin and end anywhere."""
        reading = head.reading
        return cls(reading.on_totals, not (reading.as_is or reading.max_rows or head.file.lake))

    def label_fields(self, columns: Columns) -> list[int]:
        twice = repeated(columns.fields) if columns.strings else ()
        return [
            f for f in sorted(columns.strings) if columns.fields[f] not in twice and self.on_totals != "keep"
        ]


class Decoder:
    """One request on one file. Labels of totals are looked for in the fields `labels`."""

    def __init__(
        self, columns: Columns, screen: Screen, file: File, request: Request, labels: list[int]
    ) -> None:
        self.columns, self.screen, self.file, self.request, self.labels = (
            columns,
            screen,
            file,
            request,
            labels,
        )
        self.index = np.array(positions(request.numbers, columns.names, str(file)), int)
        self.kept = positions(request.keep, columns.fields, str(file))
        self.fields = sorted({*columns.fields_of(self.index), *self.kept, *labels})

    def matrix(self, rows: Any) -> Rows:
        return self.columns.matrix(rows, self.index, self.request.na_values)

    def batch(
        self,
        rows: Any,
        numbers: Callable[[], Rows],
        locate: Locate,
        key: str,
        size: int,
        ends: tuple[bool, bool],
        deleted: Vector | None = None,
    ) -> Batch:
        """`ends` says whether the rows begin the file, and whether they end it."""
        X: Rows
        places: Vector | None = None

        def fault(row: int, column: str | None, problem: str) -> Fault:
            return locate(int(row if places is None else places[row]), column, problem)

        def leave_out(unwanted: Any) -> None:
            nonlocal X, rows, places
            left = np.delete(np.arange(X.shape[0]), unwanted)
            X, rows, places = X[left], rows and rows.take(left), left if places is None else places[left]

        try:
            X = numbers()
        except CellError as error:
            raise BadInput(fault(error.row, error.column, error.problem)) from None
        except InputError as error:
            raise BadInput(Fault(self.file, str(error))) from None
        if deleted is not None:
            leave_out(deleted)
        texts = [_whole(self.columns.column(rows, field)) for field in self.labels]
        skipping = self.screen.on_totals == "skip"
        if found := labels.totals_in(texts, X, *ends, skipping) if texts and X.shape[0] else {}:
            if not skipping:
                raise BadInput(fault(min(found), None, totals.problem(found[min(found)])))
            leave_out(list(found))
        odd = self._odd(rows, X, ends)
        skipped = tuple(fault(row, None, edges.problem(why, len(odd))) for row, why in odd.items())
        if skipped and not self.request.max_bad_rows:
            raise BadInput(skipped[0])
        if odd:
            leave_out(list(odd))
        columns = [self.columns.column(rows, field) for field in self.kept]
        kept = pa.table(columns, list(self.request.keep)) if columns else None
        return Batch(X, kept, key, size, fault, skipped, totals=tuple(found.values()))

    def _odd(self, rows: Any, X: Rows, ends: tuple[bool, bool]) -> dict[int, str]:
        """Row -> why it may be no data, by the rule for the edges of text. Vectors are no one's report."""
        if (
            not (self.screen.judges_edges and any(ends) and X.shape[1])
            or is_sparse(X)
            or any(self.columns.widths)
        ):
            return {}
        label = self.columns.column(rows, self.labels[0]) if self.labels and self.labels[0] < 3 else None
        X, n, found = X[:, :: -(-X.shape[1] // edges.COLUMNS)], len(X), dict[int, str]()
        judged = edges.Judged(range(X.shape[1]), None if label is None else X.shape[1])
        for is_end, order in zip(ends, (range(n), range(n)[::-1]), strict=True):
            doubts = edges.doubtful(_Texts(X, label, order), judged) if is_end else {}
            found |= {order[i]: why for i, why in doubts.items()}
        return found


@dataclass(frozen=True)
class _Texts(Sequence[edges.Row]):
    """Rows as text would have them, each made when it is looked at. The label comes last."""

    X: Matrix
    label: Any
    order: range

    def __len__(self) -> int:
        return len(self.order)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return _Texts(self.X, self.label, self.order[index])
        row = self.order[index]
        return [*map(repr, self.X[row].tolist()), "" if self.label is None else self.label[row].as_py() or ""]


def _whole(column: Any) -> Any:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
