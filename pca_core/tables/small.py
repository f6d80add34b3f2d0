"""Small files, taken several at a time: every batch has a fixed cost, which theirs would not outweigh."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

import numpy as np
import pyarrow as pa

from pca_core.base.arrays import is_sparse
from pca_core.tables.layout import Batch, Fault, Piece, Split

FILE_BYTES = 256 << 10
TOGETHER = 8


def bundles(pieces: Iterable[tuple[Split, Piece]]) -> Iterator[tuple[Split, list[Piece]]]:
    """The pieces in order. Those of small files that follow each other in one group come together."""
    held: list[tuple[Split, Piece]] = []
    for split, piece in pieces:
        is_small = split.file.size <= FILE_BYTES
        if held and not (is_small and split.group == held[0][0].group and split.file != held[-1][0].file):
            yield held[0][0], [x for _, x in held]
            held = []
        held.append((split, piece))
        if not is_small or len(held) == TOGETHER:
            yield held[0][0], [x for _, x in held]
            held = []
    if held:
        yield held[0][0], [x for _, x in held]


def joined(batches: Sequence[Batch], most_rows: int) -> Sequence[Batch]:
    """One batch with all their rows, if they are few and alike. Or else the batches as they are."""
    first, starts = batches[0], list(accumulate((batch.X.shape[0] for batch in batches), initial=0))
    if (
        len(batches) == 1
        or starts[-1] > most_rows
        or (first.kept is not None and any(x.kept.schema != first.kept.schema for x in batches))
        or any(is_sparse(x.X) or x.X.dtype != first.X.dtype or any(x.bare) or x.skipped for x in batches)
    ):
        return batches
    faults = [batch.fault for batch in batches]

    def fault(row: int, column: str, problem: str) -> Fault:
        i = bisect_right(starts, row) - 1
        return faults[i](row - starts[i], column, problem)

    return [
        Batch(
            np.concatenate([batch.X for batch in batches]),
            None if first.kept is None else pa.concat_tables(batch.kept for batch in batches),
            first.key,
            sum(batch.size for batch in batches),
            fault,
            totals=tuple(label for batch in batches for label in batch.totals),
        )
    ]
