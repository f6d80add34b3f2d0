"""Tables in memory (arrays, sparse matrices, data frames, Arrow) as named columns of floats, and back.

pyarrow is imported on use, so that arrays need only numpy.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from pca_core.analysis.results import Table
from pca_core.base import arrays
from pca_core.base.arrays import Matrix, Rows, Vector
from pca_core.base.errors import InputError
from pca_core.base.names import Names, numbered, positions, require_distinct
from pca_core.features.intake import Intake
from pca_core.features.recipe import Recipe
from pca_core.models.scorer import OUTLIER_COLUMNS
from pca_core.tables.queries import Query


def is_frame(data: Any) -> bool:
    """Asked of the type, since a lazy frame would work out its columns."""
    return hasattr(type(data), "columns") and not arrays.is_sparse(data)


def as_arrow(frame: Any) -> Any:
    """A pandas, Polars or Arrow table as an Arrow table. A pandas index is not a column."""
    import pyarrow as pa

    if Query.of(frame):
        raise InputError("this takes rows in memory; collect the query first, or a sample of it")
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


def as_table(data: Any, intake: Intake | None = None) -> Any:
    """An Arrow table or an array. If the options name labels, an array becomes a table of x1, x2, ..."""
    if is_frame(data):
        return as_arrow(data)
    X = as_array(data)
    return (
        to_table(arrays.dense(X), numbered(X.shape[1]))
        if intake and (intake.categorical or intake.supplementary or intake.by)
        else X
    )


def by_name(table: Any) -> dict[str, Any]:
    """The columns of an Arrow table, or of None."""
    return {} if table is None else dict(zip(table.column_names, table.columns, strict=True))


def holds(table: Any, intake: Intake) -> Vector:
    """For each row of an array or an Arrow table, whether --where keeps it."""
    from pca_core.tables import where

    assert intake.where
    if not is_frame(table):
        tested = where.parse(intake.where).columns
        cells = table[:, positions(tested, numbered(table.shape[1]), "--where: the array")]
        table = to_table(arrays.dense(cells), tested)
    return where.holds(table, intake.where, intake.na_values)


def columns_of(table: Any) -> Any:
    from pca_core.tables.arrow.columns import Columns

    require_distinct(table.schema.names, "the table")
    return Columns.of(table.schema, table.column)


def reader(
    table: Any, names: Names, na_values: Names = (), labelled: Names = (), seen: set[str] | None = None
) -> Callable[[int, int], Rows]:
    """(first row, count) -> those rows of an Arrow table's named columns, and the keys of the `labelled`."""
    from pca_core.tables.arrow import levels

    columns = columns_of(table)
    index, fields = (
        positions(names, columns.names, "the table"),
        positions(labelled, columns.fields, "the table"),
    )

    def rows(start: int, count: int) -> Rows:
        part = table.slice(start, count)
        X = columns.matrix(part, index, na_values) if index else np.empty((len(part), 0))
        return levels.beside(X, dict(zip(labelled, map(part.column, fields), strict=True)), na_values, seen)

    return rows


def rows_for(data: Any, recipe: Recipe, columns: Names, labelled: Names = ()) -> Rows:
    """Some of a recipe's features, from a table, and the keys of the `labelled` columns.

    An array has no names, so it must be `columns`, or all the features, or as wide as the fitted one.
    """
    if is_frame(table := as_table(data, recipe.intake if labelled else None)):
        return reader(table, columns, recipe.intake.na_values, labelled)(0, len(table))
    width = table.shape[1]
    if recipe.intake.columns and width == recipe.last_place and set(recipe.features) <= set(numbered(width)):
        return table[:, positions(columns, numbered(width), "the array")]  # --columns may have reordered them
    whole = recipe.narrowed and width > len(recipe.features) and recipe.last_place in (0, width)
    return _by_place(table, columns, numbered(width) if whole else recipe.features)


def is_float32(table: Any, names: Names) -> bool:
    if not is_frame(table):
        return table.dtype == np.float32
    columns = columns_of(table)
    return columns.dtype(positions(names, columns.names, "the table")) is np.float32


def scores_of(data: Any, names: Names, labelled: Names = ()) -> Rows:
    if is_frame(table := as_table(data)):
        return reader(table, names, (), labelled)(0, len(table))
    if labelled:
        raise InputError(f"scores by group need the column {labelled[0]!r} beside them, so give a frame")
    return _by_place(table, names, names + OUTLIER_COLUMNS)


def _by_place(X: Rows, columns: Names, among: Names) -> Rows:
    if X.shape[1] == len(columns):
        return X
    if X.shape[1] != len(among):
        raise InputError(f"the array has {X.shape[1]} columns, and the model takes {len(columns)}")
    return X[:, positions(columns, among, "the array")]


def like(
    data: Any, values: Matrix, names: Sequence[str], levels: Mapping[str, Sequence[str | None]] = {}
) -> Any:
    """A result in the form that `data` came in: a frame with these names and its index, or an array."""
    if not is_frame(data):
        return values
    return _as_frame(data, to_table(values, names, levels))


def filled(data: Any, recipe: Recipe, fills: Matrix) -> Any:
    """A copy of a table, with `fills` wherever they are not NaN. They have the recipe's features."""
    from pca_core.tables.arrow import filling

    if not is_frame(data):
        X = arrays.dense(as_array(data))
        X = X.astype(X.dtype if X.dtype.kind == "f" else float)
        places = rows_for(np.arange(X.shape[1])[None], recipe, recipe.features)[0]
        X[:, places] = np.where(np.isnan(fills), X[:, places], fills)
        return X
    table = as_arrow(data)
    changed = filling.filled(by_name(table), recipe.features, fills)
    places = {table.column_names.index(name): column for name, column in changed.items()}
    if _is_pandas(data):
        data = data.copy()
        for i, column in places.items():
            kind, cells = data.dtypes.iloc[i], column.to_pandas()
            data.isetitem(i, (cells.astype(kind) if kind.kind in "iuf" else cells).array)
        return data
    for i, column in places.items():
        table = table.set_column(i, table.column_names[i], column)
    return _as_frame(data, table)


def _as_frame(data: Any, table: Any) -> Any:
    if _is_pandas(data):
        return table.to_pandas().set_axis(data.index)
    return type(data)(table) if type(data).__module__.startswith("polars") else table


def to_table(values: Matrix, names: Sequence[str], levels: Mapping[str, Sequence[str | None]] = {}) -> Any:
    """A matrix as an Arrow table, with nulls for NaNs. A column with `levels` holds their numbers.

    The `outlier` after `T2` and `Q` is a flag.
    """
    import pyarrow as pa

    columns = []
    for column in np.ascontiguousarray(
        values.T, np.float64
    ):  # pa.array would import pandas, which takes 0.2 s
        gaps = np.isnan(column)
        valid = pa.py_buffer(np.packbits(~gaps, bitorder="little")) if gaps.any() else None
        columns.append(pa.Array.from_buffers(pa.float64(), len(column), [valid, pa.py_buffer(column)]))
    for j, name in enumerate(names):
        if name in levels:
            columns[j] = pa.array(levels[name], pa.string()).take(columns[j].cast(pa.int32()))
        elif tuple(names[j - 2 : j + 1]) == OUTLIER_COLUMNS:
            columns[j] = columns[j].cast(pa.bool_())
    return pa.Table.from_arrays(columns, names=list(names))


def labelled(table: Table) -> Any:
    """One of the results' tables in Arrow, with the rows' labels first."""
    import pyarrow as pa

    corner = "" if table.corner in table.columns else table.corner
    return to_table(table.values, table.columns).add_column(0, corner, pa.array(table.rows))


def to_pandas(table: Table) -> Any:
    import pandas as pd

    return pd.DataFrame(table.values, pd.Index(table.rows, name=table.corner), list(table.columns), copy=True)


def weights_of(weights: Any, data: Any) -> Vector:
    """One for each row, by place."""
    if _is_pandas(data) and hasattr(weights, "iloc") and not weights.index.equals(data.index):
        raise InputError("the weights have another index than the frame; reindex them, or give an array")
    with suppress(ValueError, TypeError):
        if (found := np.ma.filled(np.ma.asarray(weights, np.float64), np.nan)).ndim == 1:
            return found
    raise InputError("--weights takes a column's name, or an array with one number for each row")


def to_vectors(values: Matrix) -> Any:
    """A matrix as one Arrow column of lists, in its own type."""
    import pyarrow as pa

    cells = pa.py_buffer(np.ascontiguousarray(values))
    items = pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), values.size, [None, cells])
    return pa.FixedSizeListArray.from_arrays(items, values.shape[1])


def _is_pandas(data: Any) -> bool:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)
