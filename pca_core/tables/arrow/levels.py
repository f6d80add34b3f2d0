"""Arrow columns as labels. A value is the same level whichever format or type it was saved in."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from pca_core.base.arrays import Matrix, Rows, is_sparse, side_by_side
from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.features import labels
from pca_core.tables.text import cells

GAPS = cells.MISSING - {"None"}  # which is often a level, as of a treatment


def beside(X: Rows, columns: Mapping[str, Any], na_values: Names, seen: set[str] | None = None) -> Rows:
    """X, and after it the keys of the columns' cells. `seen` gains their texts."""
    if not columns:
        return X
    p = 0 if is_sparse(X) else X.shape[1]
    rows: Matrix = np.empty((X.shape[0], p + len(columns)), order="F")
    for j, (name, column) in enumerate(columns.items(), p):
        texts, codes = coded(column, name, na_values)
        labels.keys(texts).take(codes, out=rows[:, j], mode="wrap")
        if seen is not None:
            seen.update(texts)
    if is_sparse(X):
        return side_by_side([X, rows])
    rows[:, :p] = X
    return rows


def coded(column: Any, name: str, na_values: Names) -> tuple[list[str], Any]:
    """Some texts, and each cell's place among them."""
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    try:
        if not pa.types.is_dictionary(column.type):
            column = (
                column.cast(pa.string()) if pa.types.is_null(column.type) else column
            ).dictionary_encode()
        texts = column.dictionary.cast(pa.string()).to_pylist()
        if pa.types.is_floating(column.dictionary.type):  # as Python writes them: 20000000000.0, not 2e+10
            texts = [text and repr(float(text)) for text in texts]
    except pa.ArrowException:
        raise InputError(f"column {name!r} is {column.type}, which cannot be a category or a group") from None
    missing, indices = GAPS.union(na_values), column.indices.cast(pa.int32())
    codes = np.frombuffer(indices.buffers()[1] or b"", np.int32, len(indices), 4 * indices.offset)
    if indices.null_count:  # to_numpy would import pandas, which takes 0.2 s
        valid = np.unpackbits(np.frombuffer(indices.buffers()[0], np.uint8), bitorder="little")
        codes = np.where(valid[indices.offset :][: len(codes)], codes, len(texts))
    return [_level(text, missing) for text in [*texts, None]], codes


def _level(text: str | None, missing: frozenset[str]) -> str:
    level = labels.spelled(text or "")
    return labels.MISSING if level in missing or text in missing else level
