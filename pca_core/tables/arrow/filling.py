"""Put values into the gaps of Arrow columns, and leave each other cell, and each column's type, as it is."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from pca_core.base.arrays import Matrix, Vector, dense
from pca_core.base.errors import InputError
from pca_core.base.names import Names, find
from pca_core.tables.arrow import tensors


def filled(columns: Mapping[str, Any], features: Names, fills: Matrix) -> dict[str, Any]:
    """Those of the columns that change. `fills` is (b, features), with NaN for a cell that stays."""
    gappy = np.flatnonzero(~np.isnan(fills).all(axis=0)).tolist()
    names, changed, elements = tuple(columns), {}, dict[str, dict[int, Vector]]()
    for j, i in zip(gappy, find([features[j] for j in gappy], names), strict=True):
        if i is not None:
            changed[names[i]] = _single(columns[names[i]], fills[:, j])
            continue
        field, _, place = features[j].removesuffix("]").rpartition("[")
        if (i := find([field], names)[0]) is None:
            raise InputError(
                f"impute cannot fill {features[j]!r}, which lies in a struct; make it a column first"
            )
        elements.setdefault(names[i], {})[int(place)] = fills[:, j]
    return changed | {name: _list(columns[name], name, given, features) for name, given in elements.items()}


def _single(column: Any, fills: Vector) -> Any:
    import pyarrow.compute as pc

    type_ = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    type_ = pa.float64() if pa.types.is_null(type_) else type_
    return pc.coalesce(_as(type_, fills), column.cast(type_)).cast(
        column.type if type_ != pa.float64() else type_
    )


def _list(column: Any, name: str, fills: Mapping[int, Vector], features: Names) -> Any:
    width = tensors.width_of(column) or sum(feature.startswith(f"{name}[") for feature in features)
    rows = dense(tensors.rows_of(column, name, width)).astype(np.float64)
    for place, values in fills.items():
        rows[:, place] = np.where(np.isnan(values), rows[:, place], values)
    return pa.FixedSizeListArray.from_arrays(_as(tensors.item_type(column.type), rows.ravel()), width).cast(
        column.type
    )


def _as(type_: pa.DataType, values: Vector) -> Any:
    """A type that holds no fractions gets the nearest value that it does hold."""
    if pa.types.is_boolean(type_):
        values = np.rint(values).clip(0, 1)
    elif pa.types.is_integer(type_):
        limits = np.iinfo(type_.to_pandas_dtype())
        values = np.rint(values).clip(limits.min, limits.max)
    return pa.array(values, mask=np.isnan(values)).cast(type_, safe=False)
