"""A wide row group, decoded a few columns at a time into blocks of rows.

Read in batches of rows, it would need a decoder for every column at once, and a call to each for every batch.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from pca_core.base import parallel
from pca_core.base.arrays import Matrix
from pca_core.base.budget import Spill

SLAB_BYTES = 2 << 20  # stays in the cache
SLAB_COLUMNS = 128  # and so do the columns' decoders

Decoder = Callable[[Sequence[slice]], Iterator[Matrix]]  # ranges of columns -> all the rows of each


def blocks(
    decode: Decoder, shape: tuple[int, int], dtype: type, size: int, threads: int, memory: int
) -> deque[Callable[[], Matrix]]:
    """For each block of `size` rows, a call that gives it. Past `memory` bytes, they wait on disk."""
    (rows, p), cell = shape, np.dtype(dtype).itemsize
    starts, width = range(0, rows, size), min(max(SLAB_BYTES // (cell * rows), 8), SLAB_COLUMNS)
    empty = [partial(np.empty, (min(size, rows - i), p), dtype, "F") for i in starts]
    held = [make() for make in empty[: memory // (cell * size * p)]]
    spill = Spill() if len(held) < len(empty) else None

    def fill(spans: Sequence[slice]) -> None:
        for span, slab in zip(spans, decode(spans), strict=True):
            for number, i in enumerate(starts):
                part = slab[i : i + size]
                if spill is None or number < len(held):
                    held[number][:, span] = part
                else:
                    spill.write(cell * (i * p + span.start * len(part)), np.asfortranarray(part, dtype))

    spans = [slice(j, j + width) for j in range(0, p, width)]
    threads = min(threads, len(spans))
    deque(parallel.ordered_map(fill, [spans[t::threads] for t in range(threads)], threads), maxlen=0)

    def from_disk(number: int) -> Matrix:
        assert spill is not None
        return spill.read(cell * starts[number] * p, empty[number]())

    found = deque(partial(np.asarray, block) for block in held)
    found.extend(partial(from_disk, number) for number in range(len(held), len(empty)))
    held.clear()
    return found  # type: ignore[return-value]
