"""One version of an input file, and whether it held still while it was read."""

from __future__ import annotations

import base64
import hashlib
import os
import time
import zlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, TypeVar
from urllib.parse import unquote

import numpy as np

from pca_core.base import parallel, storage
from pca_core.base.arrays import Vector

REMOTE_THREADS = 16
SECOND = 10**9
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"

F = TypeVar("F", bound="File")
T = TypeVar("T")


@dataclass(frozen=True)
class File:
    uri: str
    size: int
    modified_ns: int
    changed_ns: int = 0  # a local file's ctime, which no rewrite can keep; in a lake, a hash of `deleted`
    copy: str | None = None  # where tasks read it, if they cannot reach `uri`
    # Only for the files of a lake's table, which never change.
    values: tuple[tuple[str, str | None], ...] | None = field(default=None, compare=False)  # its partition
    deleted: str = field(default="", compare=False, repr=False)  # its rows that are, as a `deletion`
    lake: Any = field(default=None, compare=False, repr=False)  # the `Lake`, until planning is done

    def __str__(self) -> str:
        return storage.shown(self.uri)

    @property
    def version(self) -> tuple[str, int, int, int]:
        return self.uri, self.size, self.modified_ns, self.changed_ns

    @property
    def key(self) -> int:
        """64 bits that stand for these rows, and tell nothing of them."""
        text = os.fsencode(f"{storage.real(self.uri)} {self.size} {self.modified_ns}")
        return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "big")

    @property
    def is_remote(self) -> bool:
        return not storage.is_local(self.copy or self.uri)

    @property
    def partition(self) -> dict[str, str | None]:
        """The name=value folders above the file, or what its lake's table says."""
        if self.values is not None or "=" not in self.uri:
            return dict(self.values or ())
        folders = (folder.partition("=") for folder in self.uri.split("/")[:-1])
        return {
            unquote(name): None if value == NULL_PARTITION else unquote(value)
            for name, equals, value in folders
            if name and equals
        }

    def without(self, deleted: str) -> File:
        """The version of the file that lacks some rows."""
        mark = int.from_bytes(hashlib.blake2b(deleted.encode(), digest_size=7).digest(), "big")
        return replace(self, deleted=deleted, changed_ns=mark) if deleted else self

    def deleted_among(self, first: int, count: int) -> Vector | None:
        """The places of the deleted rows among some, if there are any."""
        if not self.deleted:
            return None
        bits = np.unpackbits(_bitmap(self.deleted)[first // 8 : (first + count) // 8 + 1])
        places = np.flatnonzero(bits[first % 8 :][:count])
        return places if len(places) else None


def deletion(rows: Vector) -> str:
    """The numbers of some rows, as compact text."""
    bits = np.zeros(int(rows.max(initial=0)) + 1, bool)
    bits[rows] = True
    return base64.b64encode(zlib.compress(np.packbits(bits).tobytes())).decode() if len(rows) else ""


@lru_cache(maxsize=4)
def _bitmap(deleted: str) -> Vector:
    return np.frombuffer(zlib.decompress(base64.b64decode(deleted)), np.uint8)


def each(ask: Callable[[F], T], files: Sequence[F]) -> list[T]:
    """Ask something of every file. Remote ones are mostly waiting, so several are asked at once."""
    return list(parallel.ordered_map(ask, files, REMOTE_THREADS if any(f.is_remote for f in files) else 1))


def settle(files: Collection[File]) -> None:
    """Wait until a rewrite of any of these would get a later time. On S3, times are whole seconds."""
    wait, now = 0, time.time_ns()
    for file in (file for file in files if file.values is None):
        written = file.changed_ns or file.modified_ns
        tick = SECOND // 100 if written % SECOND else SECOND
        wait = max(wait, min(written + tick - now, tick))
    time.sleep(wait / SECOND)


def changed(files: Sequence[File]) -> list[File]:
    """Those that are no longer as they were listed."""

    def version_now(file: File) -> tuple[object, ...] | None:
        entry = storage.info(file.uri)
        return entry and (entry.size, entry.modified_ns // tick(file), entry.changed_ns)

    def tick(file: File) -> int:
        return SECOND if file.uri.startswith("s3://") else 1  # a listing can be finer than an object's header

    files = [file for file in files if file.values is None]
    pairs = zip(files, each(version_now, files), strict=True)
    return [f for f, now in pairs if now != (f.size, f.modified_ns // tick(f), f.changed_ns)]
