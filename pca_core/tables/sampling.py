"""A fixed sample of the input, from a few places in it. It depends on no runner and no split size."""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace

import numpy as np

from pca_core.base.arrays import Rows, is_sparse
from pca_core.base.errors import CellError, InputError
from pca_core.base.options import Intake
from pca_core.features.block import check
from pca_core.summaries import tally
from pca_core.tables.layout import BadInput, Request
from pca_core.tables.table import Plan

SMALL_BYTES = 256 << 20
PLACES = 16
MIN_PLACE_BYTES = 256 << 10
READER_BUDGET = 128 << 20  # opening a wide row group decodes most of it, so open few


def sample(plan: Plan, request: Request, intake: Intake) -> Rows:
    """Evenly spaced rows of `request.numbers`, from the first batch at each place."""
    splits = list(plan.splits(max(plan.size // PLACES, MIN_PLACE_BYTES)))
    reader_bytes = plan.layouts[splits[0].layout].reader_bytes(splits[0].file)
    places = max(1, min(PLACES, len(splits), READER_BUDGET // (reader_bytes + 1)))
    request = replace(request, keep=(), rows=2 * tally.sample_rows(len(request.numbers)) // places)
    parts = [np.empty((0, len(request.numbers)))]
    for i in np.linspace(0, len(splits) - 1, places).astype(int):
        split = splits[i]
        with closing(plan.layouts[split.layout].pieces(split, request)) as pieces:
            if (piece := next(pieces, None)) is None:
                continue
            batch = piece()
        try:
            X = check(batch.X, request.numbers, intake).X
        except CellError as error:
            raise BadInput(batch.fault(error.row, error.column, error.problem)) from None
        n, p = X.shape
        wanted = tally.sample_rows(X.nnz // max(n, 1) if is_sparse(X) else p) // places
        parts.append(X[np.linspace(0, n - 1, min(n, wanted)).astype(int)])
    return tally.stack(parts)


def every_row(plan: Plan, request: Request) -> Rows:
    """All of a small input, such as a file of landmarks."""
    if plan.size > SMALL_BYTES:
        raise InputError(f"{plan.files[0].file} is read into memory, and the limit is {SMALL_BYTES >> 20} MB")
    pieces = (piece for whole in plan.files for piece in plan.layouts[whole.layout].pieces(whole, request))
    return tally.stack([np.empty((0, len(request.numbers))), *(piece().X for piece in pieces)])
