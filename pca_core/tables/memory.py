"""Rows that are already in memory, as a source for any method."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np

from pca_core.base import budget, parallel
from pca_core.base.arrays import SPARSE_SHARE, Matrix, Rows, Vector, cells_per_row, evenly, is_sparse, stack
from pca_core.base.errors import CellError, InputError
from pca_core.base.names import NUMBER, numbered, positions
from pca_core.features import checks
from pca_core.features.block import Block
from pca_core.features.recipe import Recipe
from pca_core.features.scaling import Scaling
from pca_core.methods.base import Options
from pca_core.models.scorer import Scorer
from pca_core.summaries.base import Summarizer
from pca_core.summaries.digest import Digest
from pca_core.summaries.tally import NOTHING, Tally
from pca_core.tables import frames, series

T = TypeVar("T")
Reader = Callable[[int, int], Rows]


class MemorySource:
    """One table, a list or an iterator of them, or a query. An iterator can be read only once."""

    def __init__(
        self, data: Any, options: Options, recipe: Recipe | None = None, weights: Vector | None = None
    ) -> None:
        """Without a `recipe`, the options choose one. With one, an array holds just its inputs.

        `weights` become the column series.WEIGHTS.
        """
        self._options, self.sights, self._labels = options, NOTHING, set[str]()
        self._tables = series.of(data, options.intake, weights)
        if frames.is_frame(first := self._tables.first):
            self._kinds = _kinds(first)
        else:
            added = () if weights is None else (series.WEIGHTS,)
            names = recipe.inputs if recipe else numbered(first.shape[1] - len(added)) + added
            self._kinds = dict.fromkeys(names, NUMBER)
        recipe, self._skipped = (recipe, {}) if recipe else Recipe.choose(self._kinds, options.intake)
        self.recipe = recipe.with_vectors(partial(frames.is_float32, first))

    def summarize(self, summarizer: Summarizer) -> Digest:
        first, n = self.sights is NOTHING, self._tables.rows
        pieces = self._pieces(
            summarizer.block_rows(self.recipe.width), first and not self.recipe.intake.as_is
        )

        def tally(start: int, rows: Rows) -> Tally:
            share = rows.shape[0] / (n or start + rows.shape[0] or 1)
            return Tally.of(
                rows, self.recipe, summarizer, str(start), start.__add__ if first else None, share
            )

        try:
            total = sum(_mapped(tally, pieces, summarizer.shares_blas), NOTHING)
        except CellError as error:
            raise CellError(self._tables.place(error.row), error.column, error.problem) from None
        self.sights = total.sights if first else self.sights
        if total.extremes:
            total.extremes.refuse_codes(self.recipe.features, self._row)
        return total.naming(self._labels).digest(
            self.recipe, summarizer, self._skipped, self._options.analysis
        )

    def notes(self, scaling: Scaling, n: float) -> list[str]:
        extremes = self.sights.extremes
        return extremes.notes(self.recipe, scaling, n, self._row) if extremes else []

    def has_at_most(self, rows: int) -> bool:
        return self._tables.has_at_most(rows)

    def expect_passes(self, summarizer: Summarizer | None) -> None:
        """They are decoded already."""

    def sample(self) -> Block:
        recipe, parts = self.recipe, []
        chosen = self._tables.some(budget.sample_rows(recipe.width))
        try:
            for rows in (self._reader(table)(0, table.shape[0]) for table in chosen):
                rows = evenly(rows, -(-budget.sample_rows(cells_per_row(rows)) // len(chosen)))
                cells = checks.cells(rows, recipe.inputs + recipe.labelled, recipe.intake.na_values)
                parts.append(cells.widened().X)
            return recipe(stack(parts))[0]
        except CellError as error:
            raise InputError(f"column {error.column!r}: {error.problem}") from None

    def other_rows(self, table: Any) -> Rows:
        return frames.rows_for(table, self.recipe, self.recipe.features)

    def _pieces(self, size: int, screened: bool) -> Iterator[tuple[int, Callable[[], Rows]]]:
        """Blocks that are yet to be cut out, each with the number of its first row."""
        start = 0
        for table in self._tables:
            n, rows = table.shape[0], self._reader(table)
            sparseness = len(self.recipe.inputs) // cells_per_row(rows(0, 16)) if n > size else 1
            step = size * (sparseness if sparseness * SPARSE_SHARE > 1 else 1)
            if screened and frames.is_frame(table):
                rows = _without_totals(rows, table, start == 0, start + n == self._tables.rows)
            for i in range(0, n, step):
                if self._tables.reuses_arrays:
                    yield start + i, partial(lambda block: block, _copied(rows, i, step, start))
                else:
                    yield start + i, partial(rows, i, step)
            start += n

    def _reader(self, table: Any) -> Reader:
        """(first row, count) -> those rows of `recipe.inputs`."""
        inputs = self.recipe.inputs
        if frames.is_frame(table):
            if len(kinds := _kinds(table)) > len(self._kinds):
                positions(
                    Recipe.choose(kinds, self._options.intake)[0].features,
                    self.recipe.features,
                    "the first table",
                )
            return frames.reader(
                table, inputs, self.recipe.intake.na_values, self.recipe.labelled, self._labels
            )
        if table.shape[1] != len(self._kinds):
            raise InputError(f"an array has {table.shape[1]} columns, and the first has {len(self._kinds)}")
        if inputs == (names := tuple(self._kinds)):
            return lambda i, count: table[i : i + count]
        index = positions(inputs, names, "the array")
        return lambda i, count: table[i : i + count][:, index]

    def _row(self, number: int) -> str:
        return f"row {self._tables.place(number) + 1}"


def by_blocks(verb: Callable[[Rows], Matrix], X: Rows, scorer: Scorer) -> Matrix:
    """One of a scorer's verbs on many rows, on every core, with temporaries that stay in the cache."""
    n = X.shape[0]
    size = max(budget.block_rows(cells_per_row(X) + scorer.indicators.width, scorer.block_bytes), 256) * (
        4 if is_sparse(X) else 1
    )
    if n <= size:
        return verb(X)
    first = verb(X[:1])
    result = np.empty(
        (n, first.shape[1]), X.dtype if X.dtype == np.float32 and first.dtype == X.dtype else float
    )

    def fill(start: int, rows: Rows) -> None:
        result[start : start + size] = verb(rows)

    pieces = ((i, partial(X.__getitem__, slice(i, i + size))) for i in range(0, n, size))
    deque(_mapped(fill, pieces, shares_blas=False), maxlen=0)
    return result


def _mapped(
    verb: Callable[[int, Rows], T], pieces: Iterator[tuple[int, Callable[[], Rows]]], shares_blas: bool
) -> Iterator[T]:
    """Threads cost more than a small fit, so one block gets none."""

    def run(piece: tuple[int, Callable[[], Rows]]) -> T:
        start, rows = piece
        try:
            return verb(start, rows())
        except CellError as error:
            raise error.after(start) from None

    if len(first := list(islice(pieces, 2))) < 2:
        yield from map(run, first)
        return
    with nullcontext() if shares_blas else parallel.one_blas_thread():
        yield from parallel.ordered_map(run, chain(first, pieces), parallel.cores())


def _copied(rows: Reader, i: int, count: int, start: int) -> Rows:
    try:
        return rows(i, count).copy()
    except CellError as error:
        raise error.after(start + i) from None


def _kinds(table: Any) -> dict[str, str]:
    found = frames.columns_of(table)
    return dict(zip(found.names, found.kinds, strict=True))


def _without_totals(rows: Reader, table: Any, first: bool, last: bool) -> Reader:
    """Refuses a row that is labelled as a total, as in a file. The table may begin or end the input."""
    from pca_core.tables.arrow.labels import totals_in

    columns = frames.columns_of(table)
    fields = sorted(columns.strings)

    def checked(i: int, count: int) -> Rows:
        X, part = rows(i, count), table.slice(i, count)
        edges = first and i == 0, last and i + count >= len(table)
        texts = {columns.fields[field]: columns.column(part, field).combine_chunks() for field in fields}
        if found := totals_in(list(texts.values()), X, *edges, skipping=False):
            label = found[row := min(found)]
            column = next(name for name, cells in texts.items() if label in str(cells[row]))
            raise CellError(
                row, column, f"{label!r} marks a totals row; remove it, or pass --as-is if it is data"
            )
        return X

    return checked if fields else rows
