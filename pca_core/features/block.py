"""A block of rows as every summarizer gets it: float64, checked, and with its gaps marked."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from pca_core.base.arrays import MAX_DENSE_CELLS, Matrix, Rows, Vector, dense, is_sparse
from pca_core.base.errors import CellError
from pca_core.base.names import Names
from pca_core.base.options import Intake
from pca_core.base.parallel import cached
from pca_core.features.census import Census

LARGEST = 1e140  # past this, sums of squares could overflow


@dataclass(frozen=True, eq=False)
class Block:
    """Summarizers must not change a block's arrays: they may be the caller's."""

    X: Rows  # (b, p)  NaN in the gaps; never sparse if there are gaps
    gaps: Matrix | None = None  # (b, p)  True where a cell is missing; None if none is
    weights: Vector | None = None  # (b,)    how many times each row counts
    key: str = ""  # unique to this block of the input, and the same on a retry

    @property
    def n(self) -> float:
        return self.X.shape[0] if self.weights is None else float(self.weights.sum())

    def total(self, values: Rows) -> Vector:
        """The weighted sum over the rows of a (b, q) matrix."""
        return (np.ones(self.X.shape[0]) if self.weights is None else self.weights) @ values

    @cached
    def counts(self) -> Vector:
        """(p,) how many values each column has."""
        if self.gaps is None:
            return np.full(self.X.shape[1], float(self.n))
        if self.weights is None:
            return self.n - self.gaps.sum(axis=0, dtype=np.int32).astype(np.float64)
        return self.total(~self.gaps)

    def weighted(self, values: Rows) -> Rows:
        """Each row of a (b, q) matrix times its weight."""
        if self.weights is None:
            return values
        column = self.weights[:, None]
        return values.multiply(column).tocsr() if is_sparse(values) else values * column

    def about_origin(self) -> tuple[Vector, Rows]:
        """An origin c near the rows, and X - c with zeros in the gaps.

        Sparse rows stay sparse: only their mostly non-zero columns can cancel, so only those move.
        """
        X = self.X
        if is_sparse(X):
            from scipy.sparse import csr_array

            filled = np.bincount(X.indices, minlength=X.shape[1]) > X.shape[0] / 2
            if not filled.any():
                return np.zeros(X.shape[1]), X
            origin = np.where(filled, self.total(X) / self.n, 0.0)
            return origin, X - csr_array(np.ones((X.shape[0], 1))) @ csr_array(origin[None, :])
        if self.gaps is None:
            origin = self.total(X) / self.n
            return origin, X - origin
        D = X.copy(order="K")
        np.copyto(D, 0.0, where=self.gaps)
        origin = self.total(D) / np.where(self.counts > 0, self.counts, 1)
        D -= origin
        np.copyto(D, 0.0, where=self.gaps)
        return origin, D


def check(X: Rows, columns: Names, intake: Intake) -> Block:
    """Mark the gaps of some rows, and refuse cells that no analysis can take."""
    if is_sparse(X) and X.shape[0] * X.shape[1] > MAX_DENSE_CELLS:
        _require_plain(X, columns, intake)
    values = X.data if is_sparse(X) else X
    for sentinel in sentinels(intake.na_values):
        if (values == sentinel).any():
            values = X = np.where(dense(X) == sentinel, np.nan, dense(X))
    flat = values.ravel(order="K")
    with np.errstate(all="ignore"):
        if flat @ flat < LARGEST**2:  # one BLAS call clears a block with no NaN and nothing huge
            return Block(X)
    X = dense(X)
    if np.fmax.reduce(flat) > LARGEST or np.fmin.reduce(flat) < -LARGEST:
        row, j = np.argwhere(np.abs(X) > LARGEST)[0]
        problem = "is infinite" if np.isinf(X[row, j]) else f"is past the limit of {LARGEST:g}"
        raise CellError(int(row), columns[j], f"the value {problem}; --na-values={X[row, j]} makes it a gap")
    gaps = np.isnan(X)
    if not gaps.any():
        return Block(X)
    if intake.missing == "error":
        row, j = np.argwhere(gaps)[0]
        raise CellError(int(row), columns[j], "the value is missing, and --missing is 'error'")
    return Block(X, gaps)


def _require_plain(X: Rows, columns: Names, intake: Intake) -> None:
    """Gaps are marked in dense rows, and these would not fit."""
    odd = ~(np.abs(X.data) <= LARGEST) | np.isin(X.data, sentinels(intake.na_values))
    if odd.any():
        i = odd.argmax()
        problem = f"{X.data[i]} is missing or too large, and rows this wide and sparse cannot hold gaps"
        raise CellError(int(np.searchsorted(X.indptr, i, "right")) - 1, columns[X.indices[i]], problem)


def admit(X: Rows, weights: Vector | None, columns: Names, intake: Intake, key: str) -> tuple[Block, Census]:
    """Check some rows, leave out those that do not count, and say what was found."""
    block, rows = check(X, columns, intake), X.shape[0]
    if block.gaps is None and weights is None:
        return Block(block.X, key=key), Census(rows)
    counted, missing, dropped = np.ones(rows, dtype=bool), {}, 0
    if weights is not None:
        bad = ~((weights >= 0) & (weights < LARGEST)) | np.isin(weights, sentinels(intake.na_values))
        if bad.any():
            problem = "a weight must be a number, 0 or more, and cannot be missing"
            raise CellError(int(bad.argmax()), str(intake.weights), problem)
        counted = weights > 0
    X, gaps = block.X, block.gaps
    if gaps is not None:
        counts = rows - block.counts
        missing = {columns[j]: int(counts[j]) for j in np.flatnonzero(counts)}
        if intake.missing == "drop":
            incomplete, gaps = gaps.any(axis=1), None
            counted, dropped = counted & ~incomplete, int(incomplete.sum())
    if not counted.all():
        X, gaps, weights = (a if a is None else a[counted] for a in (X, gaps, weights))
    return Block(X, gaps, weights, key), Census(rows, dropped, missing)


def sentinels(texts: Sequence[str]) -> list[float]:
    """The --na-values that are numbers: -200 also means -200.0, and applies to Parquet too."""
    numbers = []
    for text in texts:
        with suppress(ValueError):
            numbers.append(float(text))
    return numbers
