"""Tables in memory (arrays, sparse matrices, data frames, Arrow) as named columns of floats, and back.

pyarrow is imported on use, so that arrays need only numpy.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pca_core.analysis.results import Table
from pca_core.base import arrays
from pca_core.base.arrays import Matrix, Rows
from pca_core.base.errors import InputError
from pca_core.base.names import Names, numbered, positions, require_distinct
from pca_core.features.recipe import Recipe
from pca_core.models.scorer import OUTLIER_COLUMNS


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

        X = csr_array(data, dtype=np.float32 if data.dtype == np.float32 else np.float64)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        return X
    try:
        X = (
            data.astype(np.result_type(data.dtype, np.float32) if data.dtype.kind == "f" else float).filled(
                np.nan
            )
            if hasattr(data, "filled")
            else np.asarray(data)
        )
        if X.dtype.kind in "OUS":
            X = X.astype(np.float64)
    except (ValueError, TypeError) as error:
        raise InputError(f"the data is not a table of numbers: {error}") from error
    if X.ndim != 2 or X.dtype.kind not in "biuf":
        raise InputError(
            f"the data must be rows by columns of real numbers, not {X.dtype} of shape {X.shape}"
        )
    return X


def as_table(data: Any) -> Any:
    return as_arrow(data) if is_frame(data) else as_array(data)


def columns_of(table: Any) -> Any:
    from pca_core.tables.arrow.columns import Columns

    require_distinct(table.schema.names, "the table")
    return Columns.of(table.schema, table.column)


def reader(table: Any, names: Names, na_values: Names = ()) -> Callable[[int, int], Rows]:
    """(first row, count) -> those rows of an Arrow table's named columns."""
    columns = columns_of(table)
    index = positions(names, columns.names, "the table")
    return lambda start, count: columns.matrix(table.slice(start, count), index, na_values)


def rows_for(data: Any, recipe: Recipe, columns: Names) -> Rows:
    """Some of a recipe's features, from a table.

    An array has no names, so it must be `columns`, or all the features, or as wide as the fitted one.
    """
    if is_frame(table := as_table(data)):
        return reader(table, columns, recipe.intake.na_values)(0, len(table))
    width = table.shape[1]
    whole = recipe.narrowed and width > len(recipe.features) and recipe.last_place in (0, width)
    return _by_place(table, columns, numbered(width) if whole else recipe.features)


def scores_of(data: Any, names: Names) -> Rows:
    if is_frame(table := as_table(data)):
        return reader(table, names)(0, len(table))
    return _by_place(table, names, names + OUTLIER_COLUMNS)


def _by_place(X: Rows, columns: Names, among: Names) -> Rows:
    if X.shape[1] == len(columns):
        return X
    if X.shape[1] != len(among):
        raise InputError(f"the array has {X.shape[1]} columns, and the model takes {len(columns)}")
    return X[:, positions(columns, among, "the array")]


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
    for column in np.ascontiguousarray(
        values.T, np.float64
    ):  # pa.array would import pandas, which takes 0.2 s
        gaps = np.isnan(column)
        valid = pa.py_buffer(np.packbits(~gaps, bitorder="little")) if gaps.any() else None
        columns.append(pa.Array.from_buffers(pa.float64(), len(column), [valid, pa.py_buffer(column)]))
    if tuple(names[-3:]) == OUTLIER_COLUMNS:
        columns[-1] = columns[-1].cast(pa.bool_())
    return pa.Table.from_arrays(columns, names=list(names))


def labelled(table: Table) -> Any:
    """One of the results' tables in Arrow, with the rows' labels first."""
    import pyarrow as pa

    corner = "" if table.corner in table.columns else table.corner
    return to_table(table.values, table.columns).add_column(0, corner, pa.array(table.rows))


def to_vectors(values: Matrix) -> Any:
    """A matrix as one Arrow column of lists, in its own type."""
    import pyarrow as pa

    cells = pa.py_buffer(np.ascontiguousarray(values))
    items = pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), values.size, [None, cells])
    return pa.FixedSizeListArray.from_arrays(items, values.shape[1])


def _is_pandas(data: Any) -> bool:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)
