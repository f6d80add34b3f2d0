"""Rows that are already in memory, as a source for any method."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np

from pca_core.base import budget, parallel
from pca_core.base.arrays import SPARSE_SHARE, Matrix, Rows, cells_per_row, evenly, is_sparse, stack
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
from pca_core.tables import frames

T = TypeVar("T")


class MemorySource:
    """One table, a list of tables, or an iterator of them. An iterator can be read only once."""

    def __init__(self, data: Any, options: Options, recipe: Recipe | None = None) -> None:
        """Without a `recipe`, the options choose one. With one, an array holds just its inputs."""
        self._options, self._spent, self.sights, self._labels = options, False, NOTHING, set[str]()
        tables = [data] if _is_table(data) else data
        self._once = not isinstance(tables, list | tuple)
        rest = (frames.as_table(table, options.intake) for table in tables)
        if (first := next(rest, None)) is None:
            raise InputError("the input has no rows; PCA needs two or more")
        self._kinds = (
            dict.fromkeys(recipe.inputs, NUMBER) if recipe and not frames.is_frame(first) else _kinds(first)
        )
        recipe, self._skipped = (recipe, {}) if recipe else Recipe.choose(self._kinds, options.intake)
        self.recipe = recipe.with_vectors(partial(frames.is_float32, first))
        kept = (frames.filtered(table, options.intake) for table in chain([first], rest))
        self._tables: Iterable[Any] = kept if self._once else list(kept)

    def summarize(self, summarizer: Summarizer) -> Digest:
        if self._spent:
            raise self._second_pass()
        self._spent = self._once
        pieces = self._pieces(summarizer.block_rows(self.recipe.width))
        first, n = self.sights is NOTHING, 0 if self._once else sum(table.shape[0] for table in self._tables)

        def tally(start: int, rows: Rows) -> Tally:
            share = rows.shape[0] / (n or start + rows.shape[0] or 1)
            return Tally.of(
                rows, self.recipe, summarizer, str(start), start.__add__ if first else None, share
            )

        total = sum(_mapped(tally, pieces, summarizer.shares_blas), NOTHING)
        self.sights = total.sights if first else self.sights
        if total.extremes:
            total.extremes.refuse_codes(self.recipe.features, _row)
        return total.naming(self._labels).digest(
            self.recipe, summarizer, self._skipped, self._options.analysis
        )

    def notes(self, scaling: Scaling, n: float) -> list[str]:
        extremes = self.sights.extremes
        return extremes.notes(self.recipe, scaling, n, _row) if extremes else []

    def has_at_most(self, rows: int) -> bool:
        return not self._once and sum(table.shape[0] for table in self._tables) <= rows

    def expect_passes(self, summarizer: Summarizer | None) -> None:
        """They are decoded already."""

    def sample(self) -> Block:
        tables = iter(self._tables)
        chosen = list(islice(tables, 1) if self._once else tables)
        if self._spent:
            raise self._second_pass()
        if self._once:
            self._tables = chain(chosen, tables)
        try:
            parts = []
            for rows in (self._reader(table)(0, table.shape[0]) for table in chosen):
                rows = evenly(rows, -(-budget.sample_rows(cells_per_row(rows)) // len(chosen)))
                parts.append(
                    checks.cells(
                        rows, self.recipe.inputs + self.recipe.labelled, self.recipe.intake.na_values
                    )
                    .widened()
                    .X
                )
            return self.recipe(stack(parts))[0]
        except CellError as error:
            raise InputError(f"column {error.column!r}: {error.problem}") from None

    def other_rows(self, table: Any) -> Rows:
        return frames.rows_for(table, self.recipe, self.recipe.features)

    def _pieces(self, size: int) -> Iterator[tuple[int, Callable[[], Rows]]]:
        """Blocks that are yet to be cut out, each with the number of its first row."""
        start = 0
        for table in self._tables:
            n, rows = table.shape[0], self._reader(table)
            sparseness = len(self.recipe.inputs) // cells_per_row(rows(0, 16)) if n > size else 1
            step = size * (sparseness if sparseness * SPARSE_SHARE > 1 else 1)
            for i in range(0, n, step):
                if self._once:  # the iterator may fill the same array again
                    yield start + i, partial(lambda block: block, rows(i, step).copy())
                else:
                    yield start + i, partial(rows, i, step)
            start += n

    def _reader(self, table: Any) -> Callable[[int, int], Rows]:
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

    def _second_pass(self) -> InputError:
        return InputError(
            "this fit needs several passes, and an iterator gives only one; pass a list of the tables"
        )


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


def _row(number: int) -> str:
    return f"row {number + 1}"


def _is_table(data: Any) -> bool:
    if isinstance(data, str | bytes) or hasattr(data, "__fspath__"):
        raise InputError("pca_core.fit takes rows in memory; for files, use jobs.fit")
    if isinstance(data, list | tuple):
        return bool(data) and not (frames.is_frame(data[0]) or np.ndim(data[0]) == 2)
    return frames.is_frame(data) or hasattr(data, "shape") or not isinstance(data, Iterable)


def _kinds(table: Any) -> dict[str, str]:
    if not frames.is_frame(table):
        return dict.fromkeys(numbered(table.shape[1]), NUMBER)
    found = frames.columns_of(table)
    return dict(zip(found.names, found.kinds, strict=True))
