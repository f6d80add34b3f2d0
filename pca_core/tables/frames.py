"""Tables in memory (arrays, sparse matrices, data frames, Arrow) as named float64 columns, and back.

pyarrow is imported on use, so that arrays need only numpy.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from pca_core.base import arrays
from pca_core.base.arrays import Matrix, Rows
from pca_core.base.errors import InputError
from pca_core.base.names import Names, numbered, positions
from pca_core.models import limits as outliers


def is_frame(data: Any) -> bool:
    return hasattr(data, "columns") and not arrays.is_sparse(data)


def as_arrow(frame: Any) -> Any:
    """A pandas, Polars or Arrow table as an Arrow table. A pandas index is not a column."""
    import pyarrow as pa

    try:
        if _is_pandas(frame):
            return _from_pandas(frame.rename(columns=str))
        return frame if isinstance(frame, pa.Table) else pa.table(frame)
    except InputError:
        raise
    except (pa.ArrowException, ValueError) as error:
        raise InputError(f"cannot read the data frame: {'; '.join(map(str, error.args))}") from error


def _from_pandas(frame: Any) -> Any:
    """A column of mixed objects, such as ids that are partly numbers, is text unless most are numbers."""
    import pyarrow as pa

    try:
        return pa.Table.from_pandas(frame, preserve_index=False)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        text: dict[str, type] = {}
        for name in (name for name, dtype in frame.dtypes.items() if dtype.name == "object"):
            cells = frame[name].dropna()
            words = [cell for cell in cells if isinstance(cell, str)]
            numbers, like_ids = len(cells) - len(words), any(map(str.isdigit, "".join(set(words))))
            if words and numbers > len(words if like_ids else set(words)):
                raise InputError(f"column {name!r} has {words[0]!r} among its numbers; make it NaN") from None
            text |= {name: str} if words else {}
        return pa.Table.from_pandas(frame.astype(text), preserve_index=False)


def as_array(data: Any) -> Rows:
    """A 2-d array or sparse matrix of numbers, not yet float64. A masked cell becomes a gap."""
    if arrays.is_sparse(data):
        from scipy.sparse import csr_array

        X = csr_array(data, dtype=np.float64)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        return X
    try:
        X = data.astype(np.float64).filled(np.nan) if hasattr(data, "filled") else np.asarray(data)
        if X.dtype.kind in "OUS":
            X = X.astype(np.float64)
    except (ValueError, TypeError) as error:
        raise InputError(f"the data is not a table of numbers: {error}") from error
    if X.ndim != 2 or X.dtype.kind not in "biuf":
        raise InputError(
            f"the data must be rows by columns of real numbers, not {X.dtype} of shape {X.shape}"
        )
    return X


def rows_of(data: Any, columns: Names, among: Names = (), or_numbered: bool = False) -> Rows:
    """The named columns of a table.

    An array has no names, so it must be `columns` or `among` in order, or, if that is allowed, x1, x2, ...
    """
    if is_frame(data):
        from pca_core.tables.arrow.columns import Columns

        table = as_arrow(data)
        found = Columns.of(table.schema, table.column)
        return found.matrix(table, positions(columns, found.names, "the table"))
    X = as_array(data)
    if X.shape[1] != len(columns):
        if or_numbered and X.shape[1] > len(among):
            among = numbered(X.shape[1])
        if X.shape[1] != len(among):
            raise InputError(f"the array has {X.shape[1]} columns, and the model takes {len(columns)}")
        X = X[:, positions(columns, among, "the array")]
    return X.astype(np.float64, copy=False)


def like(data: Any, values: Matrix, names: Sequence[str]) -> Any:
    """A result in the form that `data` came in: a frame with these names and its index, or an array."""
    if not is_frame(data):
        return values
    table = to_table(values, names)
    if _is_pandas(data):
        return table.to_pandas().set_axis(data.index)
    return type(data)(table) if type(data).__module__.startswith("polars") else table


def to_table(values: Matrix, names: Sequence[str]) -> Any:
    """A matrix as an Arrow table, with nulls for NaNs. The `outlier` after `T2` and `Q` is a flag."""
    import pyarrow as pa

    columns = []
    for column in np.ascontiguousarray(values.T):  # pa.array would import pandas, which takes 0.2 s
        gaps = np.isnan(column)
        valid = pa.py_buffer(np.packbits(~gaps, bitorder="little")) if gaps.any() else None
        columns.append(pa.Array.from_buffers(pa.float64(), len(column), [valid, pa.py_buffer(column)]))
    if tuple(names[-3:]) == outliers.COLUMNS:
        columns[-1] = columns[-1].cast(pa.bool_())
    return pa.Table.from_arrays(columns, names=list(names))


def _is_pandas(data: Any) -> bool:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)
