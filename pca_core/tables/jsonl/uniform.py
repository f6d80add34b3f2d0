"""Lines as a program writes them: flat, each with the same keys in the same order.

The colons then show where every value is, and Arrow converts all the numbers in one call, which takes two
thirds of the time of its JSON parser. Every byte between two values is checked.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pca_core.base.arrays import Matrix, Vector

_PAIR = re.compile(rb'([{,] ?"([^"\\:]*)": ?)("[^"\\]*"|[^"\[{},:\s]+)')
_WORD = 8  # bytes that are compared at once
_NULL = int.from_bytes(b"null", "little")


class Template(NamedTuple):
    """What is the same in every line. A joint is all that stands before a value, from the one before it."""

    keys: dict[str, int]
    colons: int  # in a line
    own_colon: Vector  # for each key, which of them follows it
    before: Vector  # and how many bytes of its joint stand before that colon
    lengths: Vector  # of the joints
    ending: bytes  # of a line
    # The joints, in words: whose each is, where in it, which bytes count, and what they are.
    owners: Vector
    places: Vector
    masks: Vector
    words: Vector


def parse(data: bytes, schema: pa.Schema, wanted: Collection[str], exact: Collection[str]) -> Any:
    """The `wanted` fields, if each line has just the keys of `schema`. Or else None.

    Those that are `exact` come in their own types, and other numbers as floats.
    """
    first = data[: data.find(b"\n") + 1]
    pairs = _PAIR.findall(first)
    shape = tuple((joint, value.count(b":")) for joint, _, value in pairs)
    ending = first[sum(len(joint) + len(value) for joint, _, value in pairs) :]
    if ending not in (b"}\n", b"}\r\n") or not pairs or b"\\" in data:
        return None
    template, types = _template(shape, ending), dict(zip(schema.names, schema.types, strict=True))
    if len(template.keys) < len(pairs) or template.keys.keys() != types.keys():
        return None
    # With a line's ending in front, the first joint is like the others. Words may reach past the end.
    text = pa.py_buffer(b"".join([ending, data, b"\n" * (not data.endswith(b"\n")), bytes(_WORD)]))
    if (bounds := _bounds(text, template)) is None:
        return None
    floats = [name for name in wanted if name not in exact and types[name] in (pa.float64(), pa.int64())]
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        X = _floats(text, bounds, [template.keys[name] for name in floats])
        columns = {name: _array(pa.float64(), None, X[j]) for j, name in enumerate(floats)}
        for name in (name for name in wanted if name not in columns):
            columns[name] = _column(text, bounds[:, template.keys[name]], types[name])
        return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))
    return None


@lru_cache(maxsize=4)
def _template(shape: tuple[tuple[bytes, int], ...], ending: bytes) -> Template:
    """`shape` has each key's joint, and the number of colons in its value."""
    joints = [ending * (not j) + joint for j, (joint, _) in enumerate(shape)]
    counts = np.array([1 + colons for _, colons in shape])
    pieces = [
        (j, i, joint[i : i + _WORD]) for j, joint in enumerate(joints) for i in range(0, len(joint), _WORD)
    ]
    return Template(
        {joint.split(b'"')[1].decode(errors="replace"): j for j, joint in enumerate(joints)},
        int(counts.sum()),
        np.cumsum(counts) - counts,
        np.array([joint.index(b":") for joint in joints]),
        np.array(list(map(len, joints))),
        ending,
        np.array([j for j, _, _ in pieces]),
        np.array([i for _, i, _ in pieces]),
        np.array([256 ** len(piece) - 1 for *_, piece in pieces], np.uint64),
        np.array([int.from_bytes(piece, "little") for *_, piece in pieces], np.uint64),
    )


def _bounds(text: Any, template: Template) -> Matrix | None:
    """(rows, keys, 2) where each value begins and ends, if every joint is in its place."""
    characters, end = np.frombuffer(text, np.uint8), text.size - _WORD - len(template.ending)
    pairs = (characters[: text.size & ~1] == ord(":")).view("<u2")  # NumPy finds denser marks faster
    colons = 2 * (found := np.flatnonzero(pairs != 0)) + (pairs.take(found) >> 8)
    if len(colons) % template.colons or text[end:-_WORD].to_pybytes() != template.ending:
        return None
    joints = colons.reshape(-1, template.colons).take(template.own_colon, axis=1) - template.before
    bounds = np.empty((*joints.shape, 2), np.int64)
    np.add(joints, template.lengths, out=bounds[..., 0])
    bounds.reshape(-1)[1:-1:2], bounds[-1, -1, 1] = joints.reshape(-1)[1:], end
    if joints[0, 0] or (bounds[..., 1] <= bounds[..., 0]).any():
        return None
    found = _words(text)[joints.take(template.owners, axis=1) + template.places]
    is_whole = np.count_nonzero(characters == ord("\n")) == len(joints) + 1  # no value holds a line's end
    return bounds if is_whole and ((found & template.masks) == template.words).all() else None


def _floats(text: Any, bounds: Matrix, keys: list[int]) -> Matrix:
    """(keys, rows) with NaN for null. To Arrow, all that is not wanted is null, which it passes over."""
    valid = np.zeros(bounds.shape, bool)
    valid[:, keys, 0] = True
    with suppress(pa.ArrowInvalid):
        return _converted(text, bounds, valid)[:, keys, 0].T.copy()
    valid[..., 0] &= ~_is_null(text, bounds)
    return np.where(valid, _converted(text, bounds, valid), np.nan)[:, keys, 0].T.copy()


def _converted(text: Any, bounds: Matrix, valid: Matrix) -> Matrix:
    offsets = np.append(bounds, bounds[-1, -1, 1])
    numbers = _array(pa.large_string(), valid, offsets, text).cast(pa.float64())
    return np.frombuffer(numbers.buffers()[1], np.float64, bounds.size).reshape(bounds.shape)


def _column(text: Any, bounds: Matrix, type_: pa.DataType) -> Any:
    """One key's values, from their (rows, 2) bounds."""
    valid, characters = np.zeros(bounds.shape, bool), np.frombuffer(text, np.uint8)
    given = valid[:, 0] = ~_is_null(text, bounds)
    if is_text := pa.types.is_string(type_):
        bounds = bounds + np.outer(given, [1, -1])
        ends = bounds[given]
        if not ((characters[ends - [1, 0]] == ord('"')).all() and (ends[:, 0] <= ends[:, 1]).all()):
            raise pa.ArrowInvalid("not text")
    pieces = _array(pa.large_binary(), valid, np.append(bounds, bounds[-1, 1]), text)
    values = pieces.take(_array(pa.int64(), None, np.arange(0, bounds.size, 2))).cast(pa.string())
    if is_text and b'"' in values.buffers()[2].to_pybytes():
        raise pa.ArrowInvalid("not one text")
    return values.cast(type_)


def _is_null(text: Any, bounds: Matrix) -> Matrix:
    return (bounds[..., 1] - bounds[..., 0] == 4) & (_words(text)[bounds[..., 0]] & 0xFFFFFFFF == _NULL)


def _words(text: Any) -> Vector:
    """The word that begins at each byte."""
    return np.ndarray(text.size - _WORD + 1, "<u8", text, strides=(1,))


def _array(type_: pa.DataType, valid: Matrix | None, values: Vector, text: Any = None) -> Any:
    """Without a copy, and without `pa.array`, which imports pandas. For text, the values are offsets."""
    bitmap = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    buffers = [bitmap, pa.py_buffer(values)] + [text] * (text is not None)
    return pa.Array.from_buffers(type_, len(values) - (text is not None), buffers)
