"""Refuse, before any work, an output that cannot be written or would destroy something."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress

from pca_core.base import storage
from pca_core.base.errors import InputError
from pca_core.base.storage import Path


def require_writable(uri: str) -> None:
    if storage.is_local(uri):
        folder = os.path.dirname(uri)
        while not os.path.exists(folder):
            folder = os.path.dirname(folder)
        if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
            raise InputError(
                f"cannot write {storage.shown(uri)}: {storage.shown(folder)} is no writable folder"
            )


def require_place(path: Path, kind: str, is_ours: Callable[[str], bool], overwrite: bool) -> str:
    """The URI of a file that may be written: a new one, or our own output of this kind."""
    if path == "-":
        raise InputError(f"a {kind} cannot go to standard output; give a file's name")
    require_writable(uri := storage.resolve(path))
    storage.sweep(uri)
    if (entry := storage.info(uri)) is None or (entry.kind == "file" and (overwrite or not entry.size)):
        return uri
    with suppress(InputError):
        if entry.kind == "file" and is_ours(uri):
            return uri
    way_out = ", or pass --overwrite" * (entry.kind == "file")
    raise InputError(
        f"{storage.shown(uri)} exists and is not a {kind} of ours, so it stays; choose another "
        f"output{way_out}"
    )


def require_new_folder(uri: str) -> None:
    require_writable(uri)
    if (entry := storage.info(uri)) and (entry.kind != "folder" or storage.children(uri)):
        raise InputError(f"{storage.shown(uri)} exists; a folder of parts must be new or empty, as in Hadoop")
