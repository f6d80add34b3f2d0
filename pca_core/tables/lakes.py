"""Table formats that keep replaced and deleted files on disk. Read as plain files, they count rows twice."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from pca_core.base import storage
from pca_core.base.errors import InputError
from pca_core.base.storage import Entry

_ICEBERG = re.compile(r"v?\d+.*\.metadata\.json(\.gz)?")
_BASE, _DELTA = r"base_\d+(_v\d+)?", r"(delete_)?delta_\d+_\d+(_v?\d+)?"
_HIVE = re.compile(rf"(.*?)/(({_BASE}|{_DELTA})/bucket_\d|(base|(delete_)?delta)_0\d{{6}}[_/])", re.S)
_MARKS = {"_delta_log": "a Delta Lake", ".hoodie": "a Hudi", "metadata": "an Iceberg"}
_HIVE_NAME = "a Hive transactional"


def refuse_if_root(folder: str, children: Sequence[Entry]) -> None:
    names = [child.name for child in children if child.kind == "folder"]
    for name in _MARKS.keys() & names:
        _refuse_marked(folder, name)
    if all(any(re.fullmatch(pattern, name) for name in names) for pattern in (_BASE, _DELTA)):
        raise _refusal(folder, _HIVE_NAME)


def refuse_if_inside(uris: Sequence[str]) -> None:
    """Refuse several files of one such table, as a shell makes of a glob. One alone can double no row."""
    if len(uris) < 2:
        return
    for uri in uris:
        if ("base_" in uri or "delta_" in uri) and (found := _HIVE.match(uri)):
            raise _refusal(found[1], _HIVE_NAME)
    top = min(uris).rpartition("/")[0]
    while not max(uris).startswith(f"{top}/") and storage.path_of(top):
        top = top.rpartition("/")[0]
    # Folders below the common one matter only if the listing did not walk them. On S3 each look is a request.
    counts = Counter(map(storage.parent, uris)) if storage.is_local(top) or not top else Counter({top: 2})
    for folder, count in list(counts.items()):
        while storage.path_of(folder).strip("/"):
            counts[folder := storage.parent(folder)] += count
    for folder in (folder for folder, count in counts.items() if count > 1):
        for name in _MARKS:
            with suppress(OSError):  # a folder above the input may be closed to us
                if storage.is_folder(f"{folder.rstrip('/')}/{name}"):
                    _refuse_marked(folder, name)


def _refuse_marked(folder: str, name: str) -> None:
    if name != "metadata" or any(_ICEBERG.fullmatch(x.name) for x in storage.children(f"{folder}/{name}")):
        raise _refusal(folder, _MARKS[name])


def _refusal(folder: str, kind: str) -> InputError:
    return InputError(
        f"{storage.shown(folder)} is {kind} table, whose files include replaced and deleted rows; "
        "export its current rows as plain Parquet, and read those"
    )
