"""The one byte form of all that is stored or shuffled: an .npz file with a JSON header, and no pickle.

docs/formats.md describes it. A `Codec` builds only the types that it is given.
"""

from __future__ import annotations

import base64
import dataclasses
import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from pca_core.base.arrays import is_sparse
from pca_core.base.errors import InputError

FORMAT = "mrpca"
VERSION = 2
TILE_BYTES = 2 << 20  # Hadoop holds each line several times over in its heap
LONG_LIST = 1000  # of strings: it is stored once, outside the header

Node = Any  # a value as JSON


class Form(NamedTuple):
    """How an object is made, and which of its attributes are kept."""

    make: Callable[..., Any]
    fields: tuple[str, ...]


class Record(NamedTuple):
    """An object to be written that has no class of its own."""

    tag: str
    fields: Mapping[str, Any]


class Archive:
    """An open container. Arrays are read only when they are asked for."""

    def __init__(self, source: bytes | Any, where: str = "the data") -> None:
        """`source` is a seekable file, its bytes, or its `tiles` written one to a line."""
        self.where, self._lists = where, dict[str, tuple[str, ...]]()
        with self.reading():
            if isinstance(source, bytes):
                source = io.BytesIO(source if source.startswith(b"PK") else untile(source.splitlines()))
            self._arrays = np.lib.npyio.NpzFile(source, allow_pickle=False)
            header = json.loads(self._arrays["header"].tobytes())
            if header["format"] != FORMAT:
                raise ValueError("another program's format")
            self.version, self.value = int(header["version"]), header.get("value")
        if self.version > VERSION:
            raise InputError(
                f"{where} has format version {self.version}, from a newer mrpca; upgrade to read it"
            )

    def array(self, path: str) -> Any:
        return self._arrays[path]

    def strings(self, path: str) -> tuple[str, ...]:
        if path not in self._lists:
            self._lists[path] = tuple(json.loads(self.array(path).tobytes()))
        return self._lists[path]

    @contextmanager
    def reading(self) -> Iterator[None]:
        damage = (ValueError, LookupError, TypeError, AttributeError, EOFError, OSError, RuntimeError)
        try:
            yield
        except (*damage, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{self.where} is damaged, or is not an mrpca model or summary") from error


class Codec:
    def __init__(self, forms: Mapping[str, Form]) -> None:
        self._forms = forms
        self._tags = {form.make: tag for tag, form in forms.items()}

    @classmethod
    def of(cls, *types: type) -> Codec:
        """For dataclasses that only the same code will read, so that their own fields can be the format."""
        return cls({f"{t.__module__}.{t.__name__}": _form_of(t) for t in types})

    def encode(self, value: Any) -> bytes:
        self.write(value, out := io.BytesIO())
        return out.getvalue()

    def write(self, value: Any, stream: Any) -> None:
        flat = _Flattener(lambda type_: (tag := self._tags[type_], self._forms[tag]))
        header = {"format": FORMAT, "version": VERSION, "value": flat.node(value, "value")}
        with zipfile.ZipFile(stream, "w") as archive:
            for name, array in ({"header": _json_bytes(header)} | flat.arrays).items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)

    def decode(self, data: bytes, where: str = "the data") -> Any:
        archive = Archive(data, where)
        return self.build(archive.value, archive)

    def build(self, node: Node, archive: Archive) -> Any:
        with archive.reading():
            return self._built(node, archive)

    def _built(self, node: Node, archive: Archive) -> Any:
        match node:
            case list():
                return tuple(x if type(x) is str else self._built(x, archive) for x in node)
            case {"type": tag, "fields": parts}:
                make, names = self._forms[tag]
                return make(**{name: self._built(parts[name], archive) for name in names})
            case {"dict": items}:
                return {key: self._built(item, archive) for key, item in items.items()}
            case {"array": path}:
                return archive.array(path)
            case {"sparse": parts, "shape": shape}:
                from scipy.sparse import csr_array

                return csr_array(self._built(parts, archive), tuple(shape))
            case {"strings": path}:
                return archive.strings(path)
            case {"triangle": path, "size": size}:
                return _from_triangle(archive.array(path), size)
        return node


def fingerprint(value: Any) -> str:
    """A short hash of plain values, arrays and dataclasses."""
    flat = _Flattener(lambda type_: (type_.__name__, _form_of(type_)))
    digest = hashlib.sha256(json.dumps(flat.node(value, "value")).encode())
    for array in flat.arrays.values():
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


class _Flattener:
    """Turns values into JSON, and moves their arrays into `arrays` under their paths."""

    def __init__(self, describe: Callable[[type], tuple[str, Form]]) -> None:
        self._describe = describe
        self._lists: dict[tuple[str, ...], str] = {}
        self.arrays: dict[str, Any] = {}

    def node(self, value: Any, path: str) -> Node:
        if dataclasses.is_dataclass(value):
            tag, form = self._describe(type(value))
            value = Record(tag, {name: getattr(value, name) for name in form.fields})
        if isinstance(value, Record):
            return {
                "type": value.tag,
                "fields": {k: self.node(v, f"{path}.{k}") for k, v in value.fields.items()},
            }
        if isinstance(value, np.ndarray):
            if _is_symmetric(value):
                self.arrays[path] = np.concatenate([row[i:] for i, row in enumerate(value)])
                return {"triangle": path, "size": len(value)}
            self.arrays[path] = value
            return {"array": path}
        if is_sparse(value):
            return {
                "sparse": self.node((value.data, value.indices, value.indptr), path),
                "shape": value.shape,
            }
        if isinstance(value, dict):
            items = enumerate(value.items())
            return {"dict": {key: self.node(item, f"{path}.{i}") for i, (key, item) in items}}
        if isinstance(value, tuple) and len(value) > LONG_LIST and isinstance(value[0], str):
            if self._lists.setdefault(value, path) == path:
                self.arrays[path] = _json_bytes(value)
            return {"strings": self._lists[value]}
        if isinstance(value, tuple | list):
            return [x if type(x) is str else self.node(x, f"{path}.{i}") for i, x in enumerate(value)]
        return value.item() if isinstance(value, np.generic) else value


def _form_of(type_: type) -> Form:
    return Form(type_, tuple(field.name for field in dataclasses.fields(type_)))


def _json_bytes(value: Any) -> Any:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


_STRIP = 64  # rows whose mirror image, read down the columns, stays in the cache


def _is_symmetric(A: Any) -> bool:
    if A.ndim != 2 or not A.shape[0] == A.shape[1] > 1:
        return False
    return all(
        np.array_equal(A[i : i + _STRIP, i:].T, A[i:, i : i + _STRIP]) for i in range(0, len(A), _STRIP)
    )


def _from_triangle(triangle: Any, size: int) -> Any:
    if triangle.size != size * (size + 1) // 2:
        raise ValueError("a triangle of the wrong size")
    matrix, upper = np.empty((size, size), triangle.dtype), ~np.tri(size, k=-1, dtype=bool)
    matrix[upper] = matrix.T[upper] = triangle
    return matrix
