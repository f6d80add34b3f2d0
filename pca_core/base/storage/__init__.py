"""Bytes at a local path, or at an hdfs://, viewfs:// or s3:// URI. Credentials come from the environment.

Nothing is written in place. A file is made as a hidden draft beside its target, and moved there when whole.
"""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from typing import Any

from pca_core.base.errors import InputError, JobError
from pca_core.base.storage import local
from pca_core.base.storage.places import (
    Entry,
    Path,
    is_hdfs,
    is_local,
    parent,
    parts,
    path_of,
    resolve,
    shown,
)

__all__ = ["Entry", "Path", "is_hdfs", "is_local", "parent", "path_of", "resolve", "shown"]

DRAFT = r"\.[0-9a-f]{12}\.tmp"  # how the name of a draft ends
PRIVATE = 0o600


class Unpublished(JobError):
    """Finished work could not be put in its place, and was left where it is."""


def _store(uri: str) -> Any:
    return _connect(*parts(uri)[:2])


@cache
def _connect(scheme: str, host: str) -> Any:
    if scheme == "s3":
        from pca_core.base.storage.s3 import S3

        return S3(host)
    if scheme:
        from pca_core.base.storage.hdfs.store import Hdfs

        return Hdfs()
    return local.Local()


def info(uri: str) -> Entry | None:
    return _store(uri).info(uri)


def is_folder(uri: str) -> bool:
    return (entry := info(uri)) is not None and entry.kind == "folder"


def children(uri: str, deep: bool = False) -> list[Entry]:
    """What a folder holds; nothing if there is none. `deep` says that its folders will be wanted too."""
    return _store(uri).children(uri, deep)


def open_file(uri: str) -> Any:
    """A seekable Arrow file."""
    try:
        return _store(uri).open(uri)
    except FileNotFoundError:
        raise InputError(f"{shown(uri)}: no such file") from None
    except PermissionError as error:
        raise InputError(f"{shown(uri)}: no permission to read it" if is_local(uri) else str(error)) from None


def read(uri: str, most: int | None = None) -> bytes:
    with open_file(uri) as file:
        return file.read(most)


def copy(source: str, stream: Any, start: int = 0) -> None:
    with open_file(source) as file:
        file.seek(start)
        while data := file.read_buffer(8 << 20):
            stream.write(data)


def create(uri: str, mode: int | None = None) -> Any:
    """A stream to a new file, whose folder is made if need be."""
    make_folder(parent(uri))
    return _store(uri).create(uri, mode)


def make_folder(uri: str, private: bool = False) -> None:
    """`private` keeps other users out of a new one."""
    _store(uri).make_folder(uri, private)


def remove(uri: str) -> None:
    """Remove a file or a whole folder, if it is there."""
    with suppress(FileNotFoundError):
        _store(uri).remove(uri)


def write(uri: str, data: bytes, private: bool = False) -> None:
    with replacing(uri, private) as stream:
        stream.write(data)


def write_new(uri: str, data: bytes) -> bool:
    """Create a small file, whole, only if nothing is there. Of any number of rivals, one is told True."""
    with writing(uri):
        make_folder(parent(uri))
        return _store(uri).write_new(uri, data, beside(uri))


@contextmanager
def replacing(uri: str, private: bool = False) -> Iterator[Any]:
    """A stream that takes the place of `uri`, whole and durably, only if the block ends well.

    A link and a mode are kept. A `private` file is readable by its owner only.
    """
    draft = beside(uri)
    with _removed_on_failure(draft), writing(uri):
        with create(draft, PRIVATE if private else mode_of(uri)) as stream:
            yield stream
        _store(uri).move(draft, real(uri))


def move(source: str, target: str) -> None:
    """Put a finished file in the place of `target`: by renaming, or else by an atomic copy."""
    with writing(target):
        if _store(source) is _store(target):
            _store(target).move(source, real(target))
        else:
            with replacing(target) as stream:
                copy(source, stream)


def mode_of(uri: str) -> int | None:
    """The permissions that a draft of this place must have, if it has any of its own."""
    return local.mode_of(uri) if is_local(uri) else None


def real(uri: str) -> str:
    """The same for every path to one file."""
    return os.path.realpath(uri) if is_local(uri) else uri


def beside(uri: str) -> str:
    """A fresh hidden name next to a place, which no listing takes for input."""
    return f"{_stem(uri)}.{uuid.uuid4().hex[:12]}.tmp"


@contextmanager
def staging(uri: str) -> Iterator[str]:
    """A private folder beside a place. It is removed afterwards, unless it holds unpublished work."""
    sweep(uri)
    folder = beside(uri)
    with _removed_on_failure(folder):
        with writing(uri):
            make_folder(parent(folder))
            make_folder(folder, private=True)
        with local.held(folder) if is_local(folder) else nullcontext():
            yield folder
    remove(folder)


def publish(folder: str, act: Callable[[], None]) -> None:
    """Do what puts a staging folder's finished work in its place. If that fails, the work stays."""
    try:
        act()
    except (OSError, InputError) as error:
        if is_local(folder):
            remove(f"{folder}/{local.LOCK}")  # without which no later run sweeps it
        raise Unpublished(f"{error}; the finished work is kept in {shown(folder)}") from error


def sweep(uri: str) -> None:
    """Remove the drafts of a local place that killed runs left."""
    if is_local(uri):
        folder, _, name = _stem(uri).rpartition("/")
        with suppress(OSError):
            local.sweep(folder or "/", re.compile(re.escape(name) + DRAFT))


@contextmanager
def writing(uri: str) -> Iterator[None]:
    """Make a failed write name the file that it was for."""
    try:
        yield
    except OSError as error:
        if isinstance(error, BrokenPipeError) or str(error).startswith("cannot write"):
            raise
        raise type(error)(f"cannot write {shown(uri)}: {error.strerror or error}") from error


@contextmanager
def _removed_on_failure(draft: str) -> Iterator[None]:
    try:
        yield
    except Unpublished:
        raise
    except BaseException:
        with suppress(OSError):
            remove(draft)
        raise


def _stem(uri: str) -> str:
    folder, _, name = real(uri).rpartition("/")
    return f"{folder}/.{name[:50]}"
