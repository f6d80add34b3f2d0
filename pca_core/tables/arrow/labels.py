"""Rows of totals in an Arrow batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pca_core.base.arrays import Rows
from pca_core.tables import totals

EDGE_ROWS = 200  # among which a label may prove to be a category


def totals_in(columns: Sequence[Any], X: Rows, first: bool, last: bool, skipping: bool) -> dict[int, str]:
    """Row -> label. `columns` are the text columns, and `first` and `last` say whether it ends the file."""
    found: dict[int, str] = {}
    for is_edge, start in (first, 0), (last, max(X.shape[0] - EDGE_ROWS, 0)):
        if is_edge:
            cells = [column.slice(start, EDGE_ROWS).to_pylist() for column in columns]
            rows = [[(cell or "").strip() for cell in row] for row in zip(*cells, strict=True)]
            for side in [True] * (first and not start) + [False] * (last and start + EDGE_ROWS >= X.shape[0]):
                found |= {start + i: text for i, text in totals.at_edge(rows, side).items()}
    for column in filter(_is_mentioned, columns):
        coded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
        texts = [(text or "").strip() for text in coded.dictionary.to_pylist()]
        codes = coded.indices.cast(pa.int64()).fill_null(-1).to_numpy()
        rows_with = np.flatnonzero(
            np.isin(codes, [i for i, text in enumerate(texts) if totals.label([text])])
        )
        for number, row in enumerate(rows_with.tolist()):
            text = texts[codes[row]]
            if skipping or totals.bare_label([text]) or (number < totals.TESTED and totals.adds_up(X, row)):
                found[row] = text
    return found


def _is_mentioned(column: Any) -> bool:
    strings = column.dictionary if pa.types.is_dictionary(column.type) else column
    data = strings.buffers()[2:]
    return any(buffer is not None and next(totals.mentions(buffer.to_pybytes()), -1) >= 0 for buffer in data)
