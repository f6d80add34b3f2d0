"""A random-looking 64-bit key for each row, from its content and a seed alone."""

from __future__ import annotations

import hashlib

import numpy as np

from pca_core.base.arrays import Matrix, Rows, Vector, is_sparse
from pca_core.base.names import Names, fold

SLICE_CELLS = 32_768


def salts(columns: Names, seed: int) -> Vector:
    """An odd number for each column. It comes from the name, so the columns' order changes no key."""
    folded = [fold(name) for name in columns]
    spelled = folded if len(set(folded)) == len(columns) else columns  # `x` and `X` can be two columns
    digests = (hashlib.blake2b(f"{seed}:{name}".encode(), digest_size=8).digest() for name in spelled)
    return np.frombuffer(b"".join(digests), "<u8") | np.uint64(1)


def row_keys(X: Rows, salts: Vector) -> Vector:
    """(b,) uint64. A zero cell adds nothing, so sparse and dense rows agree."""
    if is_sparse(X):
        running = np.cumsum(np.append(np.uint64(0), _mixed(_bits(X.data)) * salts[X.indices]))
        sums = np.diff(running[X.indptr])
    else:
        step = max(1, SLICE_CELLS // len(salts))
        sums = np.concatenate([_mixed(_bits(X[i : i + step])) @ salts for i in range(0, len(X), step)])
    return _mixed(sums + salts.sum())


def _bits(values: Matrix) -> Matrix:
    """A copy as integers, with one spelling of zero and one of NaN."""
    copy = values + 0.0
    copy[np.isnan(copy)] = np.nan
    return copy.view(np.uint64)


def _mixed(z: Matrix) -> Matrix:
    """SplitMix64's finalizer, in place: each bit in changes about half the bits out, and 0 stays 0."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        z ^= z >> np.uint64(shift)
        z *= np.uint64(factor)
    z ^= z >> np.uint64(31)
    return z
