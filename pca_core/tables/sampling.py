"""A fixed sample of the input, from a few places in it. It depends on no runner and no split size."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from pca_core.base import budget
from pca_core.base.arrays import Rows, cells_per_row, stack
from pca_core.base.budget import WIDE_COLUMNS
from pca_core.base.errors import CellError, InputError
from pca_core.features import checks
from pca_core.tables.kept import Kept
from pca_core.tables.layout import BadInput, Batch, Request
from pca_core.tables.table import Table

SMALL_BYTES = 256 << 20
PLACES = 16
MIN_PLACE_BYTES = 256 << 10
OPENED_BYTES = 128 << 20  # opening a wide row group decodes all of it, so open few


def sample(table: Table, request: Request, vet: Callable[[Rows], object], kept: Kept | None = None) -> Rows:
    """Evenly spaced rows of `request.numbers`, with NaN in the gaps. `vet` may raise a CellError."""
    return sample_with_cells(table, request, vet, kept)[0]


def sample_with_cells(
    table: Table, request: Request, vet: Callable[[Rows], object], kept: Kept | None = None
) -> tuple[Rows, Any]:
    """The `sample`, and an Arrow table of the same rows of `request.keep`, or None.

    Each place gives its first batch. A large, wide row group is decoded whole, so it gives all, to be `kept`.
    """
    request = replace(request, coded=False)
    opened = OPENED_BYTES // (table.reader_bytes() + 1)
    splits = list(table.splits(max(table.size // PLACES, MIN_PLACE_BYTES) if opened > 1 else MIN_PLACE_BYTES))
    parts, cells = [np.empty((0, len(request.numbers)))], list[Any]()

    def take(batch: Batch, share: float) -> None:
        n, count = batch.X.shape[0], int(budget.sample_rows(cells_per_row(batch.X)) * share)
        rows = np.linspace(0, n - 1, min(n, max(count, 1))).astype(int)
        try:
            X = batch.X[rows]
            parts.append(checks.cells(X, request.numbers, request.na_values).widened().X if X.shape[1] else X)
            cells.extend([batch.kept.take(rows)] if request.keep else [])
            vet(parts[-1])
        except CellError as error:
            raise BadInput(batch.fault(rows[error.row], error.column, error.problem)) from None

    if opened <= 1 and len(request.numbers) > WIDE_COLUMNS:
        for split in splits:
            decode = partial(table.read, split, request)
            for piece in kept.read(split, decode) if kept else decode():
                take(batch := piece(), batch.size / split.size)
            if any(part.shape[0] for part in parts):
                break
        return stack(parts), pa.concat_tables(cells) if cells else None
    places = max(1, min(PLACES, opened, len(splits)))
    request = replace(request, rows=2 * budget.sample_rows(len(request.numbers)) // places)
    starts = np.linspace(0, len(splits) - 1, places).astype(int).tolist()
    for start, stop in pairwise([*starts, len(splits)]):
        wanted = request.rows // 2 if request.where else 1  # it may keep few rows of each batch
        with closing(piece for split in splits[start:stop] for piece in table.read(split, request)) as pieces:
            for piece in pieces:
                take(batch := piece(), 1 / places)
                if (wanted := wanted - batch.X.shape[0]) <= 0:
                    break
    return stack(parts), pa.concat_tables(cells) if cells else None


def every_row(table: Table, request: Request) -> Rows:
    """All of a small input, such as a file of landmarks."""
    if table.size > SMALL_BYTES:
        raise InputError(
            f"{table.files[0].file} is read into memory, and the limit is {SMALL_BYTES >> 20} MB"
        )
    pieces = (piece for whole in table.files for piece in table.read(whole, request))
    return stack([np.empty((0, len(request.numbers))), *(piece().X for piece in pieces)])
