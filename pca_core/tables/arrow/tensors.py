"""Arrow values as matrices of floats: plain numbers, lists of them, tensors, and Spark ML's vectors."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from pca_core.base.arrays import MAX_DENSE_CELLS, Matrix, Rows, Vector, dense, from_csr
from pca_core.base.errors import CellError, InputError

SPARK_FIELDS = ["type", "size", "indices", "values"]  # a dense vector has type 1, and only values


def to_matrix(table: pa.Table | pa.RecordBatch) -> Matrix:
    """Numeric fields as one matrix, in one library call. It is float32 if they all are, or else float64."""
    if not (table.num_rows and table.num_columns):
        return np.empty((table.num_rows, table.num_columns))
    batch, *more = table.to_batches() if isinstance(table, pa.Table) else [table]
    if more:
        batch = table.combine_chunks().to_batches()[0]
    types = set(batch.schema.types)
    if not all(pa.types.is_integer(type_) or type_ in (pa.float32(), pa.float64()) for type_ in types):
        try:
            batch = pa.RecordBatch.from_arrays(list(map(_floats, batch.columns)), names=batch.schema.names)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise InputError(f"a column is not numeric: {error}") from error
    X = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()
    return X if types == {pa.float32()} else X.astype(np.float64, copy=False)


def item_type(type_: pa.DataType) -> pa.DataType | None:
    """The type of a list's or a vector's items. None for any other type."""
    if _is_vector(type_):
        type_ = type_.field("values").type
    type_ = type_.storage_type if isinstance(type_, pa.FixedShapeTensorType) else type_
    is_list = pa.types.is_list(type_) or pa.types.is_large_list(type_) or pa.types.is_fixed_size_list(type_)
    return type_.value_type if is_list else None


def width_of(cells: Any) -> int | None:
    """The length of the first list or vector that is not null."""
    if pa.types.is_fixed_size_list((cells := _stored(cells)).type):
        return cells.type.list_size
    first = next((cell for cell in cells if cell.is_valid), None)
    if first is None or not _is_vector(cells.type):
        return None if first is None else len(first)
    return len(first["values"]) if first["type"].as_py() else first["size"].as_py()


def rows_of(cells: Any, name: str, width: int) -> Rows:
    """(b, width) lists or vectors as rows. A null one is a row of gaps."""
    return (_vector_rows if _is_vector(cells.type) else _list_rows)(_stored(cells), name, width)


def _stored(cells: Any) -> Any:
    """A tensor is stored as one list."""
    return cells.cast(cells.type.storage_type) if isinstance(cells.type, pa.FixedShapeTensorType) else cells


def _list_rows(lists: Any, name: str, width: int) -> Matrix:
    lengths, values = _unnested(lists)
    present = _present(lengths, name, width)
    if present.all():
        return values.reshape(-1, width)
    X = np.full((len(lists), width), np.nan, values.dtype)
    X[present] = values.reshape(-1, width)
    return X


def _vector_rows(vectors: Any, name: str, width: int) -> Rows:
    """Spark picks the form of each vector apart, so a batch may mix dense and sparse ones."""
    types, sizes, index_lists, value_lists = vectors.flatten()
    listed = _numbers(types) == 0
    if not listed.any():
        return _list_rows(value_lists, name, width)
    (counts, values), (index_counts, given) = _unnested(value_lists), _unnested(index_lists)
    present = _present(np.where(listed, _numbers(sizes), counts), name, width)
    counts = np.nan_to_num(counts).astype(np.int64)
    _refuse(
        np.nan_to_num(index_counts) != counts * listed,
        name,
        "the vector's indices and values differ in number",
    )
    starts = np.concatenate([[0], np.cumsum(counts)])
    row = np.repeat(np.arange(len(counts)), counts)
    indices = (np.arange(len(values)) - starts[row]).astype(np.float64)
    indices[listed[row]] = given
    wrong = ~((indices >= 0) & (indices < width))
    wrong[1:] |= (np.diff(indices) <= 0) & (np.diff(row) == 0)
    problem = f"the vector's indices must ascend, from 0 to at most {width - 1}"
    _refuse(np.bincount(row[wrong], minlength=1) > 0, name, problem)
    X = from_csr(values, indices, starts, width)
    if not present.all():
        if len(counts) * width > MAX_DENSE_CELLS:
            _refuse(~present, name, "the vector is null, and rows this wide and sparse cannot hold gaps")
        X = dense(X)
        X[~present] = np.nan
    return X


def _present(lengths: Vector, name: str, width: int) -> Vector:
    """Which cells are not null. Those must all be as long as the first."""
    present = ~np.isnan(lengths)
    wrong = present & (lengths != width)
    if wrong.any():
        _refuse(wrong, name, f"the list has {lengths[wrong][0]:.0f} values, and the first has {width}")
    return present


def _refuse(rows: Vector, name: str, problem: str) -> None:
    if rows.any():
        raise CellError(int(rows.argmax()), name, problem)


def _unnested(lists: Any) -> tuple[Vector, Vector]:
    """Each list's length, or NaN if it is null, and all their items end to end."""
    import pyarrow.compute as pc

    items = pc.list_flatten(lists)
    if (
        isinstance(items, pa.Array)
        and items.type in (pa.float32(), pa.float64())
        and len(items)
        and not items.null_count
    ):
        dtype = np.dtype(f"f{items.type.byte_width}")
        values = np.frombuffer(
            items.buffers()[1], dtype, len(items), items.offset * dtype.itemsize
        )  # no copy
    else:
        values = _numbers(items)
    return _numbers(pc.list_value_length(lists)), values


def _numbers(array: Any) -> Vector:
    return to_matrix(pa.table([array], ["values"]))[:, 0]


def _floats(array: pa.Array) -> pa.Array:
    if pa.types.is_decimal(array.type):  # Arrow's direct cast can be an ulp off; its parser is exact
        array = array.cast(pa.string())
    return array.cast(pa.float64(), safe=False)


def _is_vector(type_: pa.DataType) -> bool:
    return pa.types.is_struct(type_) and [field.name for field in type_] == SPARK_FIELDS
