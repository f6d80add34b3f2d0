"""Decoded batches, kept from one pass to the next: in memory up to a limit, then on disk, then not at all."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from threading import Lock

import numpy as np

from pca_core.base.arrays import Matrix, Rows, is_sparse
from pca_core.base.budget import Spill
from pca_core.tables.layout import Batch, Fault, Piece, Pieces, Split

SPARSE_BYTES = 32 << 20  # sparse rows come back from disk far faster than they are multiplied


class Kept:
    """For one request. A later pass gets the very batches that the first one did."""

    def __init__(self, room: int) -> None:
        self._room, self._used, self._lock = room, 0, Lock()
        self._spill: Spill | None = None
        self._splits: dict[Split, list[Piece | None]] = {}

    def read(self, split: Split, decode: Callable[[], Pieces]) -> Pieces:
        slots = self._splits.get(split, [None])
        if all(slots):
            yield from filter(None, slots)
            return
        slots = []
        for number, piece in enumerate(decode()):
            slots.append(None)
            yield partial(self._keep, piece, slots, number, decode)
        self._splits[split] = slots

    def _keep(
        self, piece: Piece, slots: list[Piece | None], number: int, decode: Callable[[], Pieces]
    ) -> Batch:
        def fault(row: int, column: str, problem: str) -> Fault:
            """The batch's own would keep its text alive."""
            with closing(decode()) as pieces:
                return next(islice(pieces, number, None))().fault(row, column, problem)

        batch = piece()
        bare = replace(batch, X=None, fault=fault if batch.holds_input else batch.fault)
        with suppress(OSError):  # the disk is full, so the split is read again
            if fetch := self._store(batch.X):
                slots[number] = lambda: replace(bare, X=fetch())
        return batch

    def _store(self, X: Rows) -> Callable[[], Rows] | None:
        arrays = [X.data, X.indices, X.indptr] if is_sparse(X) else [X]
        size = sum(array.nbytes for array in arrays)
        with self._lock:
            if self._used + size <= (min(self._room, SPARSE_BYTES) if is_sparse(X) else self._room):
                self._used += size
                return lambda: X
            spill = self._spill = self._spill or Spill()
        if not spill.has_room(size):
            return None
        fetches, kind, shape = [_spilled(spill, array) for array in arrays], type(X), X.shape
        if len(fetches) == 1:
            return fetches[0]
        return lambda: kind(tuple(fetch() for fetch in fetches), shape=shape)


def _spilled(spill: Spill, array: Matrix) -> Callable[[], Matrix]:
    array = array if array.flags.forc else np.array(array, order="K")
    offset, empty = (
        spill.reserve(array.nbytes),
        partial(np.empty, array.shape, array.dtype, "CF"[np.isfortran(array)]),
    )
    spill.write(offset, array)
    return lambda: spill.read(offset, empty())
