"""Names for the shapes that the mathematics passes around. Sums are float64; rows may be float32."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[Any]
Matrix: TypeAlias = NDArray[Any]
Rows: TypeAlias = Any  # a Matrix or a scipy.sparse.csr_array, one row for each sample

EPSILON = float(np.finfo(np.float64).eps)
SINGLE_EPSILON = float(np.finfo(np.float32).eps)
# With this share of the cells non-zero, dense rows take little more room, and far less time.
DENSE_SHARE = 0.25
SPARSE_SHARE = 0.04  # and with this share, X'X is quicker as a dense product
MAX_DENSE_CELLS = 1 << 27  # sparse rows are never made dense past this: 1 GB
FOLDED_CELLS = 2048
SINGLE_COLUMNS = 128  # float32 rows at least this wide stay float32, which halves the time of products


def is_sparse(X: Rows) -> bool:
    """Tell a sparse matrix without importing scipy, which would double a small job's time."""
    return hasattr(X, "tocsr")


def dense(X: Rows) -> Matrix:
    return X.toarray() if is_sparse(X) else X


def plain_count(n: float) -> float:
    """A sum of weights, as an int if it is whole."""
    return int(n) if n == int(n) else n


def squared_norms(rows: Matrix) -> Vector:
    return np.einsum("ij,ij->i", rows, rows)


def outer(a: Vector, b: Vector) -> Matrix:
    """Of two vectors, or of two stacks of them."""
    return a[..., :, None] * b[..., None, :]


def from_csr(values: Vector, indices: Vector, starts: Vector, width: int) -> Rows:
    """Rows from their non-zero cells, as whichever of dense and sparse is cheaper to work with."""
    from scipy.sparse import csr_array

    shape = len(starts) - 1, width
    X = csr_array((values, indices.astype(np.int32, copy=False), starts.astype(np.int32)), shape)
    return X.toarray() if len(values) >= DENSE_SHARE * shape[0] * width else X


def side_by_side(parts: list[Rows]) -> Rows:
    """Columns of the same rows, joined. They are sparse if any part is."""
    if len(parts) == 1:
        return parts[0]
    if not any(map(is_sparse, parts)):
        return np.hstack(parts)
    from scipy import sparse

    return sparse.csr_array(sparse.hstack([sparse.csr_array(part) for part in parts], format="csr"))


def stack(parts: list[Rows]) -> Rows:
    """Rows of the same columns, joined. They are sparse if any part is."""
    if not any(map(is_sparse, parts)):
        return np.vstack(parts)
    from scipy import sparse

    return sparse.csr_array(sparse.vstack([sparse.csr_array(part) for part in parts]))


def floats(X: Rows) -> Rows:
    """Rows as float64, unless they are dense, wide and float32."""
    single = X.dtype == np.float32 and X.shape[1] >= SINGLE_COLUMNS and not is_sparse(X)
    return X if single else X.astype(np.float64, copy=False)


def evenly(X: Rows, count: int) -> Rows:
    """Up to `count` evenly spaced rows."""
    n = X.shape[0]
    return X[np.linspace(0, n - 1, min(n, count)).astype(int)]


def cells_per_row(X: Rows) -> int:
    return max(1, X.nnz // max(X.shape[0], 1) if is_sparse(X) else X.shape[1])


def column_range(X: Rows, gaps: bool = False) -> tuple[Vector, Vector]:
    """Each column's lowest and highest value; for sparse rows, one pair for all. Without `gaps`, NaN wins."""
    least, most = (np.fmin, np.fmax) if gaps else (np.minimum, np.maximum)
    if is_sparse(X):
        return least.reduce(X.data, initial=0, keepdims=True), most.reduce(X.data, initial=0, keepdims=True)
    (n, p), fold = X.shape, FOLDED_CELLS // X.shape[1]
    if not n:
        return np.full(p, np.nan), np.full(p, np.nan)
    if not (X.flags.c_contiguous and 1 < fold < n // 2):
        return least.reduce(X), most.reduce(X)
    long, rest = X[: n - n % fold].reshape(-1, fold * p), X[n - n % fold :]  # NumPy is slow down short rows
    low, high = (f.reduce(np.vstack([f.reduce(long).reshape(fold, p), rest])) for f in (least, most))
    return low, high
