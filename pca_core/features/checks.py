"""The steps that every recipe takes: mark the gaps, refuse what no analysis can take, and count."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from pca_core.base.arrays import MAX_DENSE_CELLS, Rows, Vector, column_range, dense, floats, is_sparse
from pca_core.base.errors import CellError
from pca_core.base.names import Names
from pca_core.features.block import Block
from pca_core.features.census import Census

LARGEST = 1e140  # past this, sums of squares could overflow
REFUSED = "the value is missing, and --missing is 'error'"


def cells(
    X: Rows, columns: Names, na_values: Names = (), refuse_gaps: bool = False, spans: bool = False
) -> Block:
    """Some rows with their gaps marked. `spans` asks for each column's range, which costs a little more."""
    if not X.shape[1]:
        return Block(dense(X).astype(np.float64))
    too_large = is_sparse(X) and X.shape[0] * X.shape[1] > MAX_DENSE_CELLS
    if too_large and na_values:
        _require_plain(X, columns, na_values)
    for code in gap_codes(na_values, X.dtype) if na_values else ():
        if ((X.data if is_sparse(X) else X) == code).any():
            X = np.where(dense(X) == code, np.nan, dense(X))
    X = floats(X)
    flat = X.data if is_sparse(X) else X
    low, high = column_range(X) if spans else (flat.min(initial=0), flat.max(initial=0))
    if float(low.min()) >= -LARGEST and float(high.max()) <= LARGEST:  # false of a NaN
        return Block(X, span=(low, high) if spans else None)
    if too_large:
        _require_plain(X, columns, na_values)
    X = dense(X).astype(np.float64, copy=False)
    low, high = span = column_range(X, gaps=True)
    if (high > LARGEST).any() or (low < -LARGEST).any():
        row, j = np.argwhere(np.abs(X) > LARGEST)[0]
        problem = "is infinite" if np.isinf(X[row, j]) else f"is past the limit of {LARGEST:g}"
        raise CellError(int(row), columns[j], f"the value {problem}; --na-values={X[row, j]} makes it a gap")
    gaps = np.isnan(X)
    if not gaps.any():
        return Block(X, span=span)
    if refuse_gaps:
        row, j = np.argwhere(gaps)[0]
        raise CellError(int(row), columns[j], REFUSED)
    return Block(X, gaps, span=span)


def weights(values: Vector, column: str, na_values: Names) -> Vector:
    coded, values = np.isin(values, gap_codes(na_values, values.dtype)), values.astype(np.float64)
    if (bad := coded | ~((values >= 0) & (values < LARGEST))).any():
        raise CellError(
            int(bad.argmax()), column, "a weight must be a number, 0 or more, and cannot be missing"
        )
    return values


def counted(block: Block, columns: Names, missing: str, unlabelled: Vector | None) -> tuple[Block, Census]:
    """Leave out the rows that do not count, and say what was found. `unlabelled` rows lack a category."""
    gaps, weights, rows = block.gaps, block.weights, block.X.shape[0]
    if gaps is None and weights is None and unlabelled is None:
        return block, Census(rows)
    kept, found = np.ones(rows, dtype=bool) if weights is None else weights > 0, {}
    incomplete = np.zeros(rows, bool) if unlabelled is None else unlabelled
    if gaps is not None:
        counts = rows - (block if weights is None else replace(block, weights=None)).counts
        found = {columns[j]: int(counts[j]) for j in np.flatnonzero(counts)}
        if missing == "drop":
            incomplete, block = incomplete | gaps.any(axis=1), replace(block, gaps=None)
    kept &= ~incomplete
    return block if kept.all() else block.rows(kept), Census(rows, int(incomplete.sum()), found)


def gap_codes(texts: Sequence[str], dtype: np.dtype | type = np.float64) -> Vector:
    """The --na-values that are numbers, as a column of this type holds them: float32 has -999.90002."""
    numbers = []
    for text in texts:
        with suppress(ValueError):
            numbers.append(float(text))
    with np.errstate(over="ignore", under="ignore"):
        codes = np.array(numbers).astype(dtype if np.dtype(dtype).kind == "f" else np.float64)
    return codes[np.isclose(codes.astype(np.float64), numbers, rtol=1e-3, atol=0)] if numbers else codes


def _require_plain(X: Rows, columns: Names, na_values: Names) -> None:
    """Gaps are marked in dense rows, and these would not fit."""
    odd = ~(np.abs(X.data) <= LARGEST) | np.isin(X.data, gap_codes(na_values, X.dtype))
    if odd.any():
        i = odd.argmax()
        problem = f"{X.data[i]} is missing or too large, and rows this wide and sparse cannot hold gaps"
        raise CellError(int(np.searchsorted(X.indptr, i, "right")) - 1, columns[X.indices[i]], problem)
