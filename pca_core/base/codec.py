"""The one byte form of all that is stored or shuffled: an .npz file with a JSON header, and no pickle.

docs/formats.md describes it. Decoding builds only classes that are marked `@storable`.
"""

from __future__ import annotations

import base64
import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from pca_core.base.errors import InputError

FORMAT = "mrpca"
VERSION = 1
TILE_BYTES = 2 << 20  # Hadoop holds each line several times over in its heap

T = TypeVar("T")
_CLASSES: dict[str, type] = {}
_TAGS: dict[type, str] = {}


def storable(tag: str) -> Callable[[type[T]], type[T]]:
    """Give a dataclass a byte form. Once released, its tag and field names are part of the format."""

    def register(cls: type[T]) -> type[T]:
        _CLASSES[tag], _TAGS[cls] = cls, tag
        return cls

    return register


def encode(value: Any) -> bytes:
    arrays: dict[str, Any] = {}
    header = {"format": FORMAT, "version": VERSION, "value": _flatten(value, "value", arrays)}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    out = io.BytesIO()
    np.savez(out, **arrays)
    return out.getvalue()


def decode(data: bytes, where: str = "the data") -> Any:
    """Undo `encode`, or `tiles` written one to a line."""
    try:
        if not data.startswith(b"PK"):
            data = untile(data.splitlines())
        if not data.startswith(b"PK"):
            raise ValueError("not an .npz file")
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            header = json.loads(arrays["header"].tobytes())
            if header["format"] != FORMAT:
                raise ValueError("another program's format")
            if header["version"] <= VERSION:
                return _rebuild(header["value"], arrays)
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        EOFError,
        OSError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"{where} is damaged, or is not an mrpca model or summary") from error
    raise InputError(
        f"{where} has format version {header['version']}, from a newer mrpca; upgrade to read it"
    )


def fingerprint(value: Any) -> str:
    """A short hash of a summarizer's configuration."""
    arrays: dict[str, Any] = {}
    digest = hashlib.sha256(json.dumps(_flatten(value, "value", arrays)).encode())
    for array in arrays.values():
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]


def tiles(data: bytes) -> Iterator[bytes]:
    """Cut bytes into numbered lines of text, which may arrive in any order."""
    for number, start in enumerate(range(0, len(data), TILE_BYTES)):
        yield b"%d:%s" % (number, base64.b64encode(data[start : start + TILE_BYTES]))


def untile(lines: Iterable[bytes]) -> bytes:
    pairs = (line.strip().split(b":") for line in lines)
    pieces = {int(number): base64.b64decode(text) for number, text in pairs}
    return b"".join(pieces[number] for number in range(len(pieces)))


def _flatten(value: Any, path: str, arrays: dict[str, Any]) -> Any:
    """Turn a value into JSON, moving its arrays into `arrays` under their paths."""
    if type(value) in _TAGS:
        parts = {f.name: _flatten(getattr(value, f.name), f"{path}.{f.name}", arrays) for f in fields(value)}
        return {"type": _TAGS[type(value)], "fields": parts}
    if isinstance(value, np.ndarray):
        if value.ndim == 2 and len(value) > 1 and np.array_equal(value, value.T):
            arrays[path] = value[_upper(len(value))]
            return {"triangle": path, "size": len(value)}
        arrays[path] = value
        return {"array": path}
    if isinstance(value, dict):
        items = enumerate(value.items())
        return {"dict": {key: _flatten(item, f"{path}.{i}", arrays) for i, (key, item) in items}}
    if isinstance(value, tuple | list):
        return [x if type(x) is str else _flatten(x, f"{path}.{i}", arrays) for i, x in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _rebuild(node: Any, arrays: Any) -> Any:
    match node:
        case str():
            return node
        case list():
            return tuple(_rebuild(item, arrays) for item in node)
        case {"type": tag, "fields": parts}:
            return _CLASSES[tag](**{name: _rebuild(part, arrays) for name, part in parts.items()})
        case {"dict": items}:
            return {key: _rebuild(item, arrays) for key, item in items.items()}
        case {"array": path}:
            return arrays[path]
        case {"triangle": path, "size": size}:
            triangle = arrays[path]
            if triangle.size != size * (size + 1) // 2:
                raise ValueError("a triangle of the wrong size")
            matrix, upper = np.empty((size, size), triangle.dtype), _upper(size)
            matrix[upper] = matrix.T[upper] = triangle
            return matrix
    return node


def _upper(size: int) -> Any:
    return ~np.tri(size, k=-1, dtype=bool)
