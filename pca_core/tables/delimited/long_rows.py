"""Long rows of numbers, parsed as one column. Arrow pays for each column of each chunk, which few rows of
thousands of cells never repay."""

from __future__ import annotations

from typing import Any

import pyarrow as pa
from pyarrow import csv

from pca_core.base.arrays import Matrix
from pca_core.tables.arrow.tensors import to_matrix


def parse(data: bytes, mark: bytes, width: int, span: range, convert: Any) -> tuple[Matrix, bytes] | None:
    """The cells in `span` of each line as numbers, and the lines with that span as one empty cell.

    None if a line is not as wide as it should be. `convert` names the one column "0".
    """
    middles, others, after = [], [], width - span.stop
    for line in filter(None, data.splitlines()):
        if line.count(mark) != width - 1:  # a short row would shift all the rest
            return None
        *left, line = line.split(mark, span.start)
        line, *right = line.rsplit(mark, after)
        if any(cell.count(b'"') % 2 for cell in (*left, *right)):
            return None
        middles.append(line.replace(mark, b"\n"))
        others.append(mark.join([*left, b"", *right]))
    text = b"\n".join([*middles, b""])
    read = csv.ReadOptions(column_names=["0"], use_threads=False, block_size=len(text) + 1)
    dialect = csv.ParseOptions(delimiter=mark.decode(), quote_char=False, ignore_empty_lines=False)
    X = to_matrix(csv.read_csv(pa.py_buffer(text), read, dialect, convert))
    return X.reshape(len(middles), len(span)), b"\n".join([*others, b""])
