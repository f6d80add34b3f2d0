"""The spelling of places, and what a listing says of them."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from pca_core.base.errors import InputError

Path = str | os.PathLike[str]

_URI = re.compile(r"([A-Za-z][A-Za-z0-9+]+)://([^/]*)(.*)", re.DOTALL)


class Entry(NamedTuple):
    uri: str
    kind: Literal["file", "folder", "other"]
    size: int = 0
    modified_ns: int = 0
    changed_ns: int = 0  # a local file's ctime, which no rewrite can keep
    children: list[Entry] | None = None  # a folder's, if the same listing gave them

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]


def resolve(path: Path) -> str:
    """The one spelling of a place: an absolute path, or a URI. Nothing in it is percent-encoded."""
    if not isinstance(path, str | os.PathLike) or not (text := os.fspath(path)):
        raise InputError(f"{path!r:.40} is not a path")
    if not (match := _URI.fullmatch(text)):
        return os.path.abspath(os.path.expanduser(text))
    scheme, host, rest = match[1].lower(), match[2], re.sub("/+", "/", match[3]).rstrip("/")
    if "@" in host or (scheme.startswith("s3") and ":" in host):
        raise InputError(f"a {scheme}:// URI must not hold credentials; put them in the environment")
    if scheme == "file":
        return rest or "/"
    if scheme not in ("hdfs", "viewfs", "s3", "s3a", "s3n"):
        raise InputError(f"{scheme}:// is not supported; use a local path, hdfs://, viewfs:// or s3://")
    return f"{'s3' if scheme.startswith('s3') else scheme}://{host}{rest}"


def parts(uri: str) -> tuple[str, str, str]:
    """Scheme, host and path. A local place has only the last."""
    return (match[1], match[2], match[3]) if (match := _URI.fullmatch(uri)) else ("", "", uri)


def is_local(uri: str) -> bool:
    return not _URI.fullmatch(uri)


def is_hdfs(uri: str) -> bool:
    return uri.startswith(("hdfs://", "viewfs://"))


def path_of(uri: str) -> str:
    return parts(uri)[2]


def parent(uri: str) -> str:
    return uri.rpartition("/")[0] or "/"


def shown(uri: str) -> str:
    """A place as a message names it: relative, if it is under the working directory."""
    with suppress(OSError):
        return uri.removeprefix(os.getcwd() + os.sep)
    return uri


def ranged_file(size: int, read_range: Callable[[int, int], bytes]) -> Any:
    """An Arrow file over `read_range(offset, count)`, which is never asked for bytes past the end."""
    import pyarrow as pa

    class Ranged(io.RawIOBase):
        position = 0

        def readable(self) -> bool:
            return True

        def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
            self.position = offset + (0, self.position, size)[whence]
            return self.position

        def read(self, count: int = -1) -> bytes:
            if (count := min(size - self.position, size if count < 0 else count)) <= 0:
                return b""
            self.position += count
            return read_range(self.position - count, count)

    return pa.PythonFile(Ranged(), mode="r")
