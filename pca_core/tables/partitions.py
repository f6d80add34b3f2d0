"""Hive's name=value folders, and the partitions of a lake's table: columns that are constant in each file."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import Any

import pyarrow as pa

from pca_core.base.names import find
from pca_core.tables.arrow import types
from pca_core.tables.files import File
from pca_core.tables.where import values

_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")


def found_in(files: Iterable[File]) -> dict[str, set[str]]:
    """Each partition column's values, but for null."""
    found: dict[str, set[str]] = defaultdict(set)
    for file in files:
        for name, text in file.partition.items():
            found[name] |= set() if text is None else {text}
    return found


def type_of(texts: Collection[str]) -> str:
    """Whole numbers and dates are typed if that loses nothing. So 007 stays text."""
    if texts and all(map(_WHOLE.fullmatch, texts)):
        return "int64"
    with suppress(ValueError):
        if texts and all(date.fromisoformat(text).isoformat() == text for text in texts):
            return types.spelled(pa.date32())
    return "string"


def text(file: File, name: str) -> str | None:
    """The file's value of a partition column. None also if it is in no such partition."""
    partition = file.partition
    (i,) = find([name], tuple(partition))
    return None if i is None else list(partition.values())[i]


@lru_cache(maxsize=256)
def value(text: str | None, type_name: str) -> Any:
    """An array of one item."""
    type_, texts = types.of(type_name), pa.array([text], pa.string())
    if text is None:
        return pa.nulls(1, type_)
    return (values.time(texts) if pa.types.is_timestamp(type_) else texts).cast(type_)
