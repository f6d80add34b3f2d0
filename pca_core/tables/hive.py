"""Writing Hive's partitions: rows go to name=value folders, and leave those columns behind."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.tables.files import NULL_PARTITION

_ESCAPED = re.compile(
    r"""[\x00-\x1f\x7f"#%'*/:=?\\{\[\]^]"""
)  # as Hive does: Spark decodes no others rightly


def folder(names: Names, values: Sequence[Any]) -> str:
    """The partition of some Arrow scalars. As in Hive, empty text counts as null."""
    return spelled(zip(names, map(_text, values), strict=True))


def spelled(pairs: Iterable[tuple[str, str | None]]) -> str:
    return "/".join(key_of(name) + (_escaped(text) if text else NULL_PARTITION) for name, text in pairs)


def key_of(name: str) -> str:
    """How the folders of a column begin."""
    return f"{_escaped(name)}="


def divided(table: Any, names: Names) -> Iterator[tuple[str, Any]]:
    """Each partition's folder, and its rows in their order."""
    if not names:
        yield "", table
        return
    codes = np.zeros(len(table), np.int64)
    for name in names:
        values = table[name].combine_chunks()
        values = values.dictionary_decode() if pa.types.is_dictionary(values.type) else values
        coded = values.dictionary_encode(null_encoding="encode")
        codes = np.unique(codes * len(coded.dictionary) + coded.indices.to_numpy(), return_inverse=True)[1]
    order, rest = np.argsort(codes, kind="stable"), table.drop_columns(list(names))
    for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        values = [table[name][int(rows[0])] for name in names]
        yield folder(names, values), rest if len(rows) == len(rest) else rest.take(rows)


def require_fit(name: str, type_: pa.DataType) -> None:
    if type_.num_fields or "binary" in str(type_) or isinstance(type_, pa.BaseExtensionType):
        raise InputError(f"--partition-by: {name!r} is {type_}, which cannot name a folder")


def _text(value: Any) -> str:
    if not value.is_valid:
        return ""
    if pa.types.is_timestamp(value.type):  # in UTC, as Spark writes it
        return re.sub(r"\.0+$", "", value.cast(pa.timestamp(value.type.unit)).cast(pa.string()).as_py())
    return value.cast(pa.string()).as_py()


def _escaped(text: str) -> str:
    return _ESCAPED.sub(lambda found: f"%{ord(found[0]):02X}", text)
