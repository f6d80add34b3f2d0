"""A Spark frame's rows as Arrow tables, on the executors or on the driver."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql.pandas.types import to_arrow_schema

from pca_core.tables.spark.executors import Batches

PACKED_TYPES = ("double", "float", "bigint", "int")
MANY = 16  # Spark writes so many columns of one type faster as one column of arrays
STRIP = 256  # rows that stay in the cache while they are turned

Packing = tuple[list[str], list[list[int]]]  # a frame's names, and the places that each column sent holds


def packed(frame: Any) -> tuple[Any, Packing]:
    """The frame to send, and how to undo that. Its names are plain, as Spark takes a dot for a path."""
    places = defaultdict(list)
    for j, (_, type_) in enumerate(frame.dtypes):
        places[type_ if type_ in PACKED_TYPES else j].append(j)
    groups = [x for same in places.values() for x in ([same] if len(same) >= MANY else [[j] for j in same])]
    sent = (f"array({','.join(f'c{j}' for j in x)})" if len(x) > 1 else f"c{x[0]}" for x in groups)
    return plain(frame).selectExpr(*(f"{x} AS g{i}" for i, x in enumerate(sent))), (frame.columns, groups)


def plain(frame: Any) -> Any:
    return frame.toDF(*(f"c{j}" for j in range(len(frame.columns))))


def tables(batches: Batches, packing: Packing) -> Iterator[tuple[int, pa.Table]]:
    """Each batch with its own columns again, and with the number of its first row."""
    (names, groups), first = packing, 0
    for batch in filter(len, batches):
        columns: dict[int, pa.Array] = {}
        for group, column in zip(groups, batch.columns, strict=True):
            columns |= dict(zip(group, _unpacked(column) if len(group) > 1 else [column], strict=True))
        yield first, pa.Table.from_arrays([columns[j] for j in range(len(names))], names)
        first += len(batch)


def collected(frame: Any) -> pa.Table:
    """A small frame, on the driver."""
    sent, packing = packed(frame)
    batches = sent.toArrow().to_batches() if hasattr(sent, "toArrow") else sent._collect_as_arrow()  # in 3.5
    found = [table for _, table in tables(batches, packing)]
    return pa.concat_tables(found) if found else to_arrow_schema(frame.schema).empty_table()


def _unpacked(lists: Any) -> list[Any]:
    cells = lists.flatten()

    def by_column(flat: Any) -> Any:
        rows = flat.to_numpy(zero_copy_only=False).reshape(len(lists), -1)
        strips = [rows[i : i + STRIP].T for i in range(0, len(rows), STRIP)]
        return np.concatenate(strips, axis=1, out=np.empty(rows.shape[::-1], rows.dtype))

    if not cells.null_count:
        return list(map(pa.array, by_column(cells)))
    values, gaps = by_column(cells.fill_null(0)), by_column(cells.is_null())
    return [pa.array(column, mask=mask) for column, mask in zip(values, gaps, strict=True)]
