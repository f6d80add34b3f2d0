"""LIBSVM's grammar: `label qid:7 index:value ... # comment`, where every part is optional.

NumPy finds where the fields begin and end. Arrow parses them where they lie, all in one call.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pca_core.base.arrays import Vector
from pca_core.base.names import MAX_COLUMNS

SPACE, COLON, LF, CR = b" :\n\r"
TAGS = LABEL, QID = "label", "qid"


class Malformed(Exception):
    """Something wrong at a byte of the text."""

    def __init__(self, position: int, problem: str, column: str | None = None) -> None:
        super().__init__(problem)
        self.position, self.problem, self.column = int(position), problem, column


@dataclass(frozen=True, eq=False)
class Fields:
    """Pieces of a text, in order and apart."""

    text: bytes
    starts: Vector
    stops: Vector

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, which: Any) -> Fields:
        return Fields(self.text, self.starts[which], self.stops[which])

    def shown(self, i: int) -> str:
        return self.text[self.starts[i] : self.stops[i]].decode(errors="replace")[:40]

    def strings(self, present: Vector | None = None) -> pa.Array:
        """Without a copy: entry 2i is field i, and the text between two fields is a null."""
        offsets = np.zeros(2 * len(self) + 1, np.int32)
        offsets[:-1:2], offsets[1::2], offsets[-1] = self.starts, self.stops, len(self.text)
        if present is None:
            valid = np.full(len(self) // 4 + 1, 0b01010101, np.uint8)
        else:
            valid = np.packbits(np.column_stack([present, np.zeros_like(present)]), bitorder="little")
        return pa.Array.from_buffers(
            pa.string(), 2 * len(self), list(map(pa.py_buffer, (valid, offsets, self.text)))
        )

    def parsed(self, dtype: type, present: Vector | None = None) -> Vector:
        """The fields as numbers. Raises ArrowInvalid if one is not."""
        numbers = self.strings(present).cast(pa.from_numpy_dtype(dtype))
        return np.frombuffer(numbers.buffers()[1], dtype, len(numbers))[::2]

    def first_unparsed(self, dtype: type, present: Vector | None = None) -> int:
        """By halving, so that Arrow alone decides what a number is."""
        strings, low, high = self.strings(present), 0, len(self)
        while high - low > 1:
            middle = (low + high) // 2
            try:
                strings[2 * low : 2 * middle].cast(pa.from_numpy_dtype(dtype))
                low = middle
            except pa.ArrowInvalid:
                high = middle
        return low

    def numbers(self, missing: Collection[str], column: str | None = None) -> Vector:
        """The fields as floats, with NaN for a missing one."""
        try:
            return self.parsed(np.float64).copy()
        except pa.ArrowInvalid:
            import pyarrow.compute as pc

        present = ~pc.is_in(self.strings(), pa.array(list(missing))).to_numpy(zero_copy_only=False)[::2]
        try:
            return np.where(present, self.parsed(np.float64, present), np.nan)
        except pa.ArrowInvalid:
            i = self.first_unparsed(np.float64, present)
        problem = f"{self.shown(i)!r} is not a number" if self.shown(i) else "the value is cut off"
        raise Malformed(self.starts[i], problem, column)


@dataclass(frozen=True, eq=False)
class Records:
    """The rows of some lines. A blank line is no row."""

    positions: Vector  # (b,)  where each row's line begins
    counts: Vector  # (b,)  its pairs
    indices: Vector  # of all rows, end to end
    values: Vector
    tags: dict[str, Fields]  # LABEL and QID: a field for each row, empty if it has none


def parse(text: bytes, missing: Collection[str], known: range) -> Records:
    """`text` is whole lines, as `tidy` leaves them. `known` is the indices that `extent` found."""
    data = np.frombuffer(text, np.uint8)
    stops = np.flatnonzero((data <= SPACE) | (data == COLON))
    fields = Fields(text, np.concatenate([[0], stops[:-1] + 1]), stops)
    closers = data[stops]
    is_key = closers == COLON
    is_value = np.roll(is_key, 1)
    _refuse(fields[is_key & is_value], "has two colons around it")
    keys, ends = np.flatnonzero(is_key), np.flatnonzero((closers == LF) | (closers == CR))
    begins = np.concatenate([[0], stops[ends[:-1]] + 1])

    labels = np.flatnonzero(~(is_key | is_value) & (fields.starts < stops))
    lines = np.searchsorted(ends, labels)
    pairs_before = np.concatenate([[0], np.searchsorted(keys, ends)])
    stray = (np.searchsorted(keys, labels) > pairs_before[lines]) | (np.diff(lines, prepend=-1) == 0)
    _refuse(fields[labels[stray]], "is not index:value")
    counts = np.diff(pairs_before)
    is_row = counts > 0
    is_row[lines] = True

    qids = keys[:0]
    if has_qid(text):
        is_qid = stops[keys] - fields.starts[keys] == len(QID)
        for offset, letter in enumerate(QID.encode()):
            is_qid[is_qid] = data[fields.starts[keys[is_qid]] + offset] == letter
        qids, keys = keys[is_qid] + 1, keys[~is_qid]
        counts = np.diff(np.searchsorted(keys, ends), prepend=0)
    tags = {}
    for name, found in ((LABEL, labels), (QID, qids)):
        bounds = np.stack([begins, begins])
        bounds[:, np.searchsorted(ends, found)] = fields.starts[found], stops[found]
        tags[name] = Fields(text, *bounds[:, is_row])

    indices = _indices(fields[keys], counts, known)
    try:
        values = fields[keys + 1].numbers(missing)
    except Malformed as flaw:
        flaw.column = f"x{indices[np.searchsorted(stops[keys], flaw.position) - 1]}"
        raise
    return Records(begins[is_row], counts[is_row], indices, values, tags)


def has_qid(text: bytes) -> bool:
    return b"q" in text and b"qid:" in text  # one byte is found many times faster


def tidy(text: bytes) -> bytes:
    """The same lines without their comments, the last one ended."""
    text = text.removeprefix(b"\xef\xbb\xbf")
    if b"#" in text:
        text = re.sub(rb"#[^\r\n]*", b" ", text)
    return text if text.endswith(b"\n") else text + b"\n"


def without_line(text: bytes, position: int) -> bytes:
    """Tidy lines, with the one that holds this byte left blank."""
    start = max(text.rfind(b"\n", 0, position), text.rfind(b"\r", 0, position)) + 1
    return text[:start] + re.sub(rb"[^\r\n]*", b" ", text[start:], count=1)


def extent(text: bytes) -> tuple[bool, int]:
    """Whether index 0 occurs in some tidy lines, and the largest index.

    Indices ascend, so each line's first and last are enough, and this takes a fraction of a parse.
    """
    import pyarrow.compute as pc

    data = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero(data <= CR)
    ends = ends[(data[ends] == LF) | (data[ends] == CR)]
    lines = Fields(text, np.concatenate([[0], ends[:-1] + 1]), ends)
    strings = lines.strings().view(pa.binary())
    zero = pc.any(pc.match_substring_regex(strings, r"^\s*([^\s:]+\s+)?(qid:\S*\s+)?0+:")).as_py()
    last = pc.struct_field(pc.extract_regex(strings, r"(?:^|\s)(?P<index>\d{1,18}):\S*\s*$"), 0)
    last = last.view(pa.string()).cast(pa.int64())
    largest = pc.max(last).as_py() or 0
    if largest > MAX_COLUMNS:
        line = pc.index(last, largest).as_py() // 2
        raise Malformed(lines.starts[line], f"the index {largest} is past the limit of {MAX_COLUMNS:,}")
    return bool(zero), largest


def _indices(keys: Fields, counts: Vector, known: range) -> Vector:
    try:
        indices = keys.parsed(np.uint32).astype(np.int64)
    except pa.ArrowInvalid:
        i = keys.first_unparsed(np.uint32)
        raise Malformed(keys.starts[i], f"the index {keys.shown(i)!r} is not a column's number") from None
    falling = np.diff(indices, prepend=-1) <= 0
    falling[(np.cumsum(counts) - counts)[counts > 0]] = False
    _refuse(keys[falling], "comes too late: a line's indices must ascend, and not repeat")
    _refuse(keys[(indices < known.start) | (indices >= known.stop)], "is not a plain index")
    return indices


def _refuse(wrong: Fields, problem: str) -> None:
    if len(wrong):
        raise Malformed(wrong.starts[0], f"{wrong.shown(0)!r} {problem}")
