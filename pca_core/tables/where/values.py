"""The values that a condition compares. Text is read as a number or a time when it meets one."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pca_core.base.errors import CellError, InputError
from pca_core.features.checks import gap_codes
from pca_core.tables.text import cells

TIME = pa.timestamp("us")  # in UTC
_ZONED = r"\d:\d\d.*(Z|[+-]\d\d(:?\d\d)?)$"


class Unreadable(InputError):
    """Text that is not the number or the time that it is compared with."""

    def __init__(self, texts: Any, read: Callable[[Any], Any], kind: str) -> None:
        low, high = 0, len(texts)
        while high - low > 1:
            try:
                read(texts[low : (middle := (low + high) // 2)])
                low = middle
            except pa.ArrowInvalid:
                high = middle
        super().__init__(f"--where needs {kind}, and {texts[low].as_py()[:40]!r} is none")
        self.row = low

    def in_column(self, name: str) -> CellError:
        return CellError(self.row, name, f"{self}; text and dates go in single quotes")


@dataclass(frozen=True)
class Spelling:
    """How a file writes its values. Every gap is NULL: NaN and the --na-values too."""

    na_values: tuple[str, ...] = ()
    decimal: str = "."
    blanks: tuple[str, ...] = ()  # text that stands for NULL, in a format that has none
    numeric: Collection[str] = ()  # the columns of text that hold numbers
    has_times: bool = True  # if not, text that is written like a time is one

    def column(self, values: Any) -> Any:
        """One array, with the gaps as nulls."""
        import pyarrow.compute as pc

        values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
        values = values.dictionary_decode() if pa.types.is_dictionary(values.type) else values
        if is_text(values):
            values = values.cast(pa.large_string())
            values = pc.utf8_trim_whitespace(values) if self.blanks else values
            return _without(values, [*self.blanks, *self.na_values])
        return self._without_codes(number(values)) if is_number(values) else values

    def number(self, values: Any) -> Any:
        import pyarrow.compute as pc

        if not is_text(values):
            return number(values)
        texts = _without(pc.utf8_trim_whitespace(values), list(cells.MISSING))
        texts = pc.replace_substring(texts, self.decimal, ".") if self.decimal != "." else texts
        with suppress(pa.ArrowInvalid):
            return self._without_codes(texts.cast(pa.int64()))
        with suppress(pa.ArrowInvalid):
            return number(texts.cast(pa.bool_()))
        try:
            return self._without_codes(texts.cast(pa.float64()))
        except pa.ArrowInvalid:
            raise Unreadable(texts, lambda some: some.cast(pa.float64()), "a number") from None

    def _without_codes(self, numbers: Any) -> Any:
        import pyarrow.compute as pc

        if is_float := pa.types.is_floating(numbers.type):
            numbers = pc.if_else(pc.is_nan(numbers), None, numbers)
        codes = gap_codes(self.na_values, np.float32 if numbers.type == pa.float32() else np.float64).tolist()
        return _without(
            numbers, codes if is_float else [int(x) for x in codes if x % 1 == 0 and abs(x) < 2**63]
        )


def is_text(values: Any) -> bool:
    return str(values.type) in ("string", "large_string", "string_view")


def is_number(values: Any) -> bool:
    types = pa.types
    return any(
        is_(values.type) for is_ in (types.is_integer, types.is_floating, types.is_decimal, types.is_boolean)
    )


def is_time(values: Any) -> bool:
    return pa.types.is_timestamp(values.type) or pa.types.is_date(values.type)


def begins_with_date(texts: Any) -> bool:
    return any(map(cells.is_date, texts.drop_null()[:1].to_pylist()))


def number(values: Any) -> Any:
    """As int64 if that is exact, so that long ids compare rightly. float32 stays."""
    if not (is_number(values) or pa.types.is_null(values.type)):
        raise InputError(f"--where cannot use {values.type} as a number; dates go in single quotes")
    if values.type in (pa.float32(), pa.float64()):
        return values
    if not pa.types.is_floating(values.type):
        with suppress(pa.ArrowInvalid):
            return values.cast(pa.int64())
    return (values.cast(pa.string()) if pa.types.is_decimal(values.type) else values).cast(
        pa.float64(), safe=False
    )


def time(values: Any) -> Any:
    """A time that names no zone is in UTC."""
    import pyarrow.compute as pc

    def read(texts: Any) -> Any:
        zoned = pc.match_substring_regex(texts, _ZONED)
        instants = pc.if_else(zoned, texts, None).cast(pa.timestamp("us", "UTC"))
        return pc.coalesce(instants.cast(TIME), pc.if_else(zoned, None, texts).cast(TIME))

    if not is_text(values):
        if not (is_time(values) or pa.types.is_null(values.type)):
            raise InputError(f"--where cannot use {values.type} as a date; dates go in single quotes")
        return values.cast(TIME, safe=False)
    texts = _without(values, list(cells.MISSING))
    try:
        return read(texts)
    except pa.ArrowInvalid:
        raise Unreadable(texts, read, "a date such as 2027-01-02") from None


def _without(values: Any, gaps: list[Any]) -> Any:
    import pyarrow.compute as pc

    return pc.if_else(pc.is_in(values, pa.array(gaps, values.type)), None, values) if gaps else values
