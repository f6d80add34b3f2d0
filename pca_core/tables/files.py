"""One version of an input file, and whether it held still while it was read."""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import unquote

from pca_core.base import parallel, storage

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
    changed_ns: int = 0  # a local file's ctime, which no rewrite can keep
    copy: str | None = None  # where tasks read it, if they cannot reach `uri`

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
        """The name=value folders above the file."""
        folders = (folder.partition("=") for folder in self.uri.split("/")[:-1])
        return {
            unquote(name): None if value == NULL_PARTITION else unquote(value)
            for name, equals, value in folders
            if name and equals
        }


def each(ask: Callable[[F], T], files: Sequence[F]) -> list[T]:
    """Ask something of every file. Remote ones are mostly waiting, so several are asked at once."""
    return list(parallel.ordered_map(ask, files, REMOTE_THREADS if any(f.is_remote for f in files) else 1))


def settle(files: Collection[File]) -> None:
    """Wait until a rewrite of any of these would get a later time. On S3, times are whole seconds."""
    wait, now = 0, time.time_ns()
    for file in files:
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

    pairs = zip(files, each(version_now, files), strict=True)
    return [f for f, now in pairs if now != (f.size, f.modified_ns // tick(f), f.changed_ns)]
