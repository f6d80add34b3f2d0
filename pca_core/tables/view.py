"""A file's rows as its table has them: with the columns that it lacks, and only those that --where keeps."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import lru_cache, partial
from typing import IO, Any

import numpy as np
import pyarrow as pa

from pca_core.base.arrays import Rows, dense
from pca_core.base.errors import CellError, InputError
from pca_core.base.names import find, outside
from pca_core.tables import partitions
from pca_core.tables.arrow import types
from pca_core.tables.files import File
from pca_core.tables.layout import BadInput, Batch, Fault, Layout, Pieces, Request, Split
from pca_core.tables.where.values import Spelling


def pieces(layout: Layout, split: Split, request: Request, piped: IO[bytes] | None = None) -> Pieces:
    """`piped` has the split's lines, if Hadoop reads them for us."""
    view = _view(layout, request)
    found = layout.piped_pieces(split, view.own, piped) if piped else layout.pieces(split, view.own)
    with closing(found):
        yield from found if view.is_plain else (partial(view.batch, piece, split.file) for piece in found)


class View:
    """One request on one layout."""

    def __init__(self, layout: Layout, request: Request) -> None:
        self.request, self.types, self.partitions = request, dict(request.types), dict(request.partitions)
        self.tested = request.where.columns if request.where else ()
        self.lacking = set(layout.absent(request.numbers))
        numbers = tuple(name for name in request.numbers if name not in self.lacking)
        wanted = tuple(dict.fromkeys(request.keep + self.tested))
        absent = self.absent = set(layout.absent(wanted))
        keep = tuple(name for name in wanted if name not in absent)
        self.own = replace(
            request,
            numbers=numbers,
            keep=keep if keep or numbers else layout.keepable[:1],  # by which the rows are counted
            lacking=tuple(sorted(absent | self.lacking)),
        )
        self.spelling = layout.spelling(tuple(set(self.tested) - absent), request.na_values)
        self.is_plain = not (self.lacking or self.own.keep or wanted)

    def batch(self, piece: Callable[[], Batch], file: File) -> Batch:
        batch, request = piece(), self.request
        X, rows, keep = batch.X, batch.X.shape[0], request.keep
        X = self._widened(X, file) if self.lacking else X
        kept = pa.table([self._kept(name, batch, file) for name in keep], list(keep)) if keep else None
        if not request.where:
            return replace(batch, X=X, kept=kept)
        columns = {name: self._tested(name, batch, file) for name in self.tested}
        try:
            places = np.flatnonzero(request.where.holds(columns, rows, self.spelling))
        except CellError as error:
            raise BadInput(batch.fault(error.row, error.column, error.problem)) from None
        except InputError as error:
            raise BadInput(Fault(file, str(error))) from None
        if len(places) < rows:
            X, kept = _taken(X, places), None if kept is None else kept.take(places)
        locate = batch.fault
        return replace(batch, X=X, kept=kept, fault=lambda row, *rest: locate(places[row], *rest))

    def _widened(self, X: Rows, file: File) -> Rows:
        """A column that the file lacks is its partition's value, or else gaps."""
        names, partition = self.request.numbers, file.partition
        wide = np.full((X.shape[0], len(names)), np.nan, order="F")
        if own := [j for j, name in enumerate(names) if name not in self.lacking]:
            wide[:, own] = dense(X)
        for name, j in zip(partition, find(tuple(partition), names), strict=True):
            if j is not None and names[j] in self.lacking:
                wide[:, j] = Spelling().number(partitions.value(partition[name], "string")).to_numpy(False)[0]
        return wide

    def _kept(self, name: str, batch: Batch, file: File) -> Any:
        if name in self.absent:
            return self._constant(name, file, batch.X.shape[0])
        column = batch.kept[name]
        if name not in self.types or column.type == (type_ := types.of(self.types[name])):
            return column
        if self.request.coded and pa.types.is_dictionary(column.type) and str(type_).endswith("string"):
            return column
        try:
            return column.cast(type_)
        except pa.ArrowException as error:
            raise BadInput(Fault(file, f"it cannot be kept as {type_}: {error}", column=name)) from None

    def _tested(self, name: str, batch: Batch, file: File) -> Any:
        """A partition's value wins over a column of its name, as files were chosen by it."""
        if outside([name], tuple(file.partition)):
            return pa.nulls(1) if name in self.absent else batch.kept[name]
        return partitions.value(partitions.text(file, name), self.partitions.get(name, "string"))

    def _constant(self, name: str, file: File, rows: int) -> Any:
        value = partitions.value(partitions.text(file, name), self.types.get(name, "string"))
        return pa.repeat(value[0], rows) if value[0].is_valid else pa.nulls(rows, value.type)


def _taken(X: Rows, places: Any) -> Rows:
    """Arrow's matrices lie column by column, and indexing their rows is slow."""
    return X.T.take(places, axis=1).T if isinstance(X, np.ndarray) and X.flags.f_contiguous else X[places]


_view = lru_cache(maxsize=8)(View)
