"""What the input holds now, and whether it held still while we read it."""

from __future__ import annotations

import hashlib
import os
import re
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import TypeVar

from jobs.update.state import Stamp
from pca_core.base import parallel, storage
from pca_core.tables.formats import REMOTE_THREADS
from pca_core.tables.layout import open_planned
from pca_core.tables.listing import File, list_files

END_BYTES = 64 << 10  # of each end of a file, in its mark
SECOND = 10**9

_PARTITION = re.compile(r".*/[^/=]+=[^/]*(?=/)", re.DOTALL)

T = TypeVar("T")


def listing(inputs: Sequence[str]) -> list[tuple[str, Stamp]]:
    """Each input file after the name of its part, in the order that `fit` takes them. Opens none.

    A partition is the innermost name=value folder above a file. One that lies above the input's own folder,
    as in /srv/env=prod/logs, is only a path.
    """
    files = list_files(inputs)
    roots = [_root(uri) for uri in map(storage.resolve, inputs)]
    uris = {file.uri for file in files}
    outer = {
        found[0] for root in roots if (found := _PARTITION.match(_folder(root) if root in uris else root))
    }

    def part_of(uri: str) -> str:
        found = _PARTITION.match(uri)
        return found[0] if found and found[0] not in outer else uri

    return [(part_of(file.uri), _stamp(file)) for file in files]


def changed(stamps: Collection[Stamp]) -> set[str]:
    """The URIs of those that are no longer as they were listed."""
    folders = sorted({_folder(stamp.uri) for stamp in stamps})
    now = {
        f"{folder}/{info.base_name}": info
        for folder, infos in zip(folders, _each(lambda f: storage.children(f or "/"), folders), strict=True)
        for info in infos
    }
    return {
        stamp.uri
        for stamp in stamps
        if not (info := now.get(stamp.uri))
        or _stamp(File(stamp.uri, info.size, info.mtime_ns or 0)).version != stamp.version
    }


def settle(stamps: Collection[Stamp]) -> None:
    """Wait until a rewrite of any of these would get a later time. On S3, times are whole seconds."""
    wait, now = 0, time.time_ns()
    for stamp in stamps:
        written = stamp.changed_ns or stamp.modified_ns
        tick = SECOND // 100 if written % SECOND else SECOND
        wait = max(wait, min(written + tick - now, tick))
    time.sleep(wait / SECOND)


def marks(stamps: Sequence[Stamp]) -> list[str]:
    files = {stamp.uri: stamp.file for stamp in stamps}

    def mark(uri: str) -> str:
        size, digest = files[uri].size, hashlib.sha256(b"%d" % files[uri].size)
        with open_planned(files[uri]) as handle:
            for start in sorted({0, max(size - END_BYTES, 0)}):
                digest.update(handle.read_at(min(size, END_BYTES), start))
        return digest.hexdigest()[:16]

    return _each(mark, [stamp.uri for stamp in stamps])


def _stamp(file: File) -> Stamp:
    changed_ns = 0
    if storage.is_local(file.uri):
        with suppress(FileNotFoundError):
            changed_ns = os.stat(file.uri).st_ctime_ns
    return Stamp(file.uri, file.size, file.modified_ns, changed_ns)


def _root(uri: str) -> str:
    """An input, up to the folder in which its glob begins."""
    return _folder(uri[: magic.start()]) if (magic := re.search(r"[*?[]", uri)) else uri


def _folder(uri: str) -> str:
    return uri.rpartition("/")[0]


def _each(ask: Callable[[str], T], uris: Sequence[str]) -> list[T]:
    return list(parallel.ordered_map(ask, uris, 1 if all(map(storage.is_local, uris)) else REMOTE_THREADS))
