"""From what the user typed (files, folders, globs, URIs) to the files that are input."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import unquote

from pca_core.base import storage
from pca_core.base.codec import storable
from pca_core.base.errors import InputError
from pca_core.base.names import listed

log = logging.getLogger("mrpca")

_MARKER = re.compile(r"\..*|_[^=]*|~\$.*|.*(\.crc|_\$folder\$)|thumbs\.db|desktop\.ini", re.I | re.S)
_UNFINISHED = re.compile(
    r".*(\.(tmp|temp|part|partial|filepart|crdownload|inprogress|_copying_)|~)", re.I | re.S
)


class NoFiles(InputError):
    """An input lists nothing."""


@storable("file")
@dataclass(frozen=True)
class File:
    uri: str
    size: int
    modified_ns: int
    copy: str | None = None  # where tasks read it, if they cannot reach `uri`

    def __str__(self) -> str:
        return storage.shown(self.uri)

    @property
    def is_remote(self) -> bool:
        return not storage.is_local(self.copy or self.uri)

    @property
    def partition(self) -> dict[str, str]:
        """The name=value folders above the file."""
        folders = (folder.partition("=") for folder in self.uri.split("/")[:-1])
        return {unquote(name): unquote(value) for name, equals, value in folders if name and equals}


def list_files(inputs: Iterable[str | os.PathLike[str]]) -> list[File]:
    """Each input's files in order of name. A file that two inputs reach counts once."""
    files: dict[str, File] = {}
    for given in inputs:
        unfinished: list[str] = []
        found = list(_expand(storage.resolve(given), unfinished))
        if unfinished:
            log.info("Left out, as still being written: %s", listed(map(storage.shown, unfinished)))
        if not found:
            why = (
                "no data files in this folder"
                if storage.is_folder(storage.resolve(given))
                else "no such file"
            )
            raise NoFiles(f"{given}: {why}")
        for file in found:
            files.setdefault(identity(file.uri), file)
    return list(files.values())


def identity(uri: str) -> str:
    """The same for every path to one file."""
    return os.path.realpath(uri) if storage.is_local(uri) else uri


def _expand(uri: str, unfinished: list[str]) -> Iterator[File]:
    info = storage.info(uri)
    if info.type.name != "NotFound":
        yield from _files(uri, info, unfinished)
    elif magic := re.search(r"[*?[]", uri):
        start = uri.rfind("/", 0, magic.start())
        yield from _glob(uri[:start], uri[start + 1 :].split("/"), unfinished)


def _glob(folder: str, patterns: list[str], unfinished: list[str]) -> Iterator[File]:
    pattern, *rest = patterns
    if pattern == "**":
        yield from _glob(folder, rest or ["*"], unfinished)
    for uri, info in _entries(folder, unfinished, pattern):
        if info.type.name == "Directory" and (rest or pattern == "**"):
            yield from _glob(uri, patterns if pattern == "**" else rest, unfinished)
        elif not rest:
            yield from _files(uri, info, unfinished)


def _files(uri: str, info: Any, unfinished: list[str]) -> Iterator[File]:
    if info.type.name == "File":
        yield File(uri, info.size, info.mtime_ns or 0)
    elif info.type.name == "Directory":
        for entry in _entries(uri, unfinished):
            yield from _files(*entry, unfinished)
    else:
        raise InputError(f"{storage.shown(uri)} is a pipe, a device or a broken link; give a file")


def _entries(folder: str, unfinished: list[str], pattern: str = "*") -> Iterator[tuple[str, Any]]:
    """What a folder holds, less markers and hidden names, unless the pattern spells those out."""
    entries = {info.path.rstrip("/").rpartition("/")[2]: info for info in storage.children(folder or "/")}
    for name, info in sorted(entries.items()):
        if name != pattern and not fnmatchcase(name, pattern):
            continue
        if _MARKER.fullmatch(name) and not (name == pattern or pattern[0] in "._"):
            continue
        if _UNFINISHED.fullmatch(name) and not _UNFINISHED.fullmatch(pattern):
            unfinished.append(f"{folder}/{name}")
        else:
            yield f"{folder}/{name}", info
