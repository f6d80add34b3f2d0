"""Names for the shapes that the mathematics passes around. All numbers are float64."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[Any]
Matrix: TypeAlias = NDArray[Any]
Rows: TypeAlias = Any  # a Matrix or a scipy.sparse.csr_array, one row for each sample

EPSILON = float(np.finfo(np.float64).eps)


def is_sparse(X: Rows) -> bool:
    """Tell a sparse matrix without importing scipy, which would double a small job's time."""
    return hasattr(X, "tocsr")


def dense(X: Rows) -> Matrix:
    return X.toarray() if is_sparse(X) else X
