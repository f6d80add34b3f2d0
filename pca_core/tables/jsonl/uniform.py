"""Lines as a program writes them: flat, each with the same keys in the same order.

With colons for commas they are CSV, which Arrow parses faster than JSON. Every key is still checked.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

_PAIR = re.compile(rb'( ?"([^"\\:,{}]*)" ?): ?(?:"[^"\\]*"|[^"\[{,:]+)(?:,|\}\r?$)')
_AS_CSV = bytes.maketrans(b":}", b", ")
_UNQUOTED = csv.ParseOptions(quote_char=False)
_NULLS = [before + "null" + after for before in ("", " ") for after in ("", " ")]


def parse(data: bytes, schema: pa.Schema, wanted: Collection[str]) -> Any:
    """The `wanted` fields, if they are numbers and each line has just the keys of `schema`. Or None."""
    pairs = list(_PAIR.finditer(first := data[: data.find(b"\n")], 1))
    if first[:1] != b"{" or sum(len(pair[0]) for pair in pairs) != len(first) - 1:
        return None
    keys, place = {}, 0
    for pair in pairs:
        keys[pair[2].decode(errors="replace")] = place, b"{" * (not place) + pair[1]
        place += 1 + pair[0].count(b":") + pair[0].count(b",", 0, -1)
    types = dict(zip(schema.names, schema.types, strict=True))
    if (
        len(keys) != len(pairs)
        or keys.keys() != types.keys()
        or any(types[x] not in _NUMBERS for x in wanted)
    ):
        return None
    read = csv.ReadOptions(column_names=_names(place), use_threads=False, block_size=len(data) + 2)
    columns = {str(i): pa.binary(len(key)) for i, key in keys.values()}
    columns |= {str(keys[name][0] + 1): types[name] for name in wanted}
    convert = csv.ConvertOptions(column_types=columns, include_columns=list(columns), null_values=_NULLS)
    with suppress(pa.ArrowInvalid):
        table = csv.read_csv(pa.py_buffer(data.translate(_AS_CSV)), read, _UNQUOTED, convert)
        (rows,) = table.to_batches()
        same = (
            rows[i].buffers()[1].to_pybytes() == key * len(rows) for i, (_, key) in enumerate(keys.values())
        )
        if all(same) and np.count_nonzero(np.frombuffer(data, np.uint8) == ord("}")) == len(rows):
            return rows.select(range(len(keys), len(columns))).rename_columns(list(wanted))
    return None


_NUMBERS = (pa.float64(), pa.int64())


@lru_cache(maxsize=4)
def _names(count: int) -> list[str]:
    return list(map(str, range(count)))
