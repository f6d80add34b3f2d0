"""This machine's files. Names go to Arrow as bytes, because they need not be UTF-8."""

from __future__ import annotations

import fcntl
import os
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pca_core.base.errors import InputError
from pca_core.base.storage.places import Entry, shown

LOCK = ".lock"


class Local:
    def info(self, uri: str) -> Entry | None:
        try:
            found = os.stat(uri)
        except (FileNotFoundError, NotADirectoryError):
            return None
        if stat.S_ISREG(found.st_mode):
            return Entry(uri, "file", found.st_size, found.st_mtime_ns, found.st_ctime_ns)
        return Entry(uri, "folder" if stat.S_ISDIR(found.st_mode) else "other")

    def children(self, uri: str, deep: bool) -> list[Entry]:
        """A broken link is listed, so that it cannot hide rows."""
        paths = [os.path.join(uri, name) for name in os.listdir(uri)] if os.path.isdir(uri) else []
        return [self.info(path) or Entry(path, "other") for path in paths if os.path.lexists(path)]

    def open(self, uri: str) -> Any:
        import pyarrow as pa

        try:
            os.close(os.open(uri, os.O_RDONLY | os.O_NONBLOCK))  # for Python's errors, which have kinds
            if os.path.isdir(uri):
                raise InputError(f"{shown(uri)}: is a folder")
            return pa.OSFile(os.fsencode(uri))
        except NotADirectoryError:
            raise FileNotFoundError from None

    def create(self, uri: str, mode: int | None) -> Any:
        descriptor = os.open(uri, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else mode)
        if mode is not None:
            os.fchmod(descriptor, mode)  # whatever the umask
        _hold(descriptor)
        return open(descriptor, "wb")

    def write_new(self, uri: str, data: bytes, draft: str) -> bool:
        try:
            with self.create(draft, None) as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
                os.link(draft, uri)  # unlike a rename, it replaces nothing
        except FileExistsError:
            return False
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)
        _sync(os.path.dirname(uri))
        return True

    def make_folder(self, uri: str, private: bool) -> None:
        os.makedirs(uri, 0o700 if private else 0o777, exist_ok=True)

    def move(self, source: str, target: str) -> None:
        """Atomically and durably."""
        if os.path.exists(target) and not os.path.isfile(target):
            raise InputError(f"{shown(target)} is a folder or a device, and cannot be replaced by a file")
        _sync(source)
        os.replace(source, target)
        _sync(os.path.dirname(target))

    def remove(self, uri: str) -> None:
        shutil.rmtree(uri) if os.path.isdir(uri) else os.unlink(uri)


def mode_of(uri: str) -> int | None:
    with suppress(OSError):
        return stat.S_IMODE(os.stat(uri).st_mode)
    return None


@contextmanager
def held(folder: str) -> Iterator[None]:
    """Keep `sweep` away from a folder. The kernel frees the lock when its process ends."""
    with open(os.path.join(folder, LOCK), "ab") as lock:
        _hold(lock.fileno())
        yield


def sweep(folder: str, drafts: re.Pattern[str]) -> None:
    """Remove the drafts that killed runs left: those whose lock no process holds."""
    for name in filter(drafts.fullmatch, os.listdir(folder) if os.path.isdir(folder) else ()):
        path = os.path.join(folder, name)
        with (
            suppress(OSError),
            open(os.path.join(path, LOCK) if os.path.isdir(path) else path, "r+b") as lock,
        ):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            Local().remove(path)


def _hold(descriptor: int) -> None:
    with suppress(OSError):  # where there are no locks, nothing is swept
        fcntl.flock(descriptor, fcntl.LOCK_EX)


def _sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
