"""How the in-memory peers read a file or a folder: with Polars, the fastest reader that we know."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs


def scan(path: str) -> pl.LazyFrame:
    """The numeric columns."""
    parquet = path.endswith(".parquet") or any(Path(path).glob("*/*.parquet"))
    return (pl.scan_parquet if parquet else pl.scan_csv)(path).select(cs.numeric().cast(pl.Float64))


def matrix(path: str) -> np.ndarray:
    """The numeric columns, with each gap filled by its column's mean."""
    frame = scan(path).collect()
    if gappy := [column.name for column in frame if column.has_nulls()]:
        frame = frame.with_columns(pl.col(gappy).fill_null(strategy="mean"))
    return frame.to_numpy(writable=True)


def standardized(path: str) -> np.ndarray:
    """Scaled with the divisor n - 1, so that a kernel's gamma means the same as in mrpca."""
    X = matrix(path)
    return (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)


def vectors(path: str) -> np.ndarray:
    """The one column of lists, in its own type."""
    column = pl.read_parquet(path).to_series()
    return (column.list.to_array(len(column[0])) if column.dtype == pl.List else column).to_numpy(
        writable=True
    )


def as_stored(path: str) -> np.ndarray:
    """Like `matrix`, but float32 stays float32, and a column of lists is the rows."""
    if not path.endswith(".parquet"):
        return matrix(path)
    if next(iter(pl.read_parquet_schema(path).values())).is_nested():
        return vectors(path)
    return pl.read_parquet(path).to_numpy(writable=True)
