"""Publishing a folder of parts. What it held stays until the new parts are complete."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress

from pca_core.base import storage
from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.base.storage import Entry
from pca_core.tables import hive

SUCCESS = "_SUCCESS"

_MARKER = re.compile(
    r"_(SUCCESS|committed.*|started.*|(common_)?metadata|temporary)|\..*\.crc|\.DS_Store|.*_\$folder\$"
    rf"|\..*{storage.DRAFT}"
)
_PART = re.compile(r"part-.*|\d+_\d+|.*\.(csv|tsv|parquet|orc)(\.\w+)?", re.I)


def held(uri: str) -> list[Entry]:
    """What a folder has besides markers."""
    return [entry for entry in storage.children(uri) if not _MARKER.fullmatch(entry.name)]


def require_only_parts(uri: str) -> None:
    """A folder that holds anything else was not named to be replaced."""
    for entry in _below(uri):
        if not ("=" in entry.name if entry.kind == "folder" else _PART.fullmatch(entry.name)):
            raise InputError(
                f"{storage.shown(uri)} holds {storage.shown(entry.uri)}, which is no part of a table, so it "
                "stays; choose another output"
            )


def require_layout(uri: str, names: Names, suffix: str) -> None:
    """Partitions are added only beside their like, or a reader would find rows twice."""
    folder = uri
    for start in (*map(hive.key_of, names), None):
        entries = held(folder)
        for entry in entries:
            is_like = entry.name.startswith(start) if start else entry.name.endswith(suffix)
            if not is_like or (entry.kind == "folder") != bool(start):
                raise InputError(
                    f"{storage.shown(uri)} holds {storage.shown(entry.uri)}, and so is no table of {suffix} "
                    f"parts partitioned by {','.join(names)}; choose another output"
                )
        if not entries:
            return
        folder = entries[0].uri


def publish(uri: str, parts: Mapping[str, Sequence[str]], suffix: str) -> None:
    """Make each folder under `uri` hold just these parts. "" is `uri` itself."""
    renames = not uri.startswith("s3://")
    if "" not in parts or not renames:
        storage.remove(f"{uri}/{SUCCESS}")
    with storage.staging(uri) if renames else nullcontext("") as staging:
        for i, (below, sources) in enumerate(parts.items()):
            target = f"{uri}/{below}" if below else uri
            moves = {source: f"part-{number:05d}{suffix}" for number, source in enumerate(sources)}
            if renames and (storage.children(target) or not storage.info(target)):
                _swap(storage.real(target), moves, not below, f"{staging}/{i}")
            else:  # an empty folder that the user made may be a mount point
                _fill(target, moves, not below)
    if "" not in parts:
        storage.write(f"{uri}/{SUCCESS}", b"")


def _swap(target: str, moves: Mapping[str, str], marked: bool, aside: str) -> None:
    """The new folder is made `aside`, where no reader looks, and takes the old one's place by two renames."""
    old, new, had = f"{aside}/old", f"{aside}/new", storage.info(target)
    _fill(new, moves, marked)
    try:
        if (mode := storage.mode_of(target)) is not None:
            os.chmod(new, mode)
        storage.make_folder(storage.parent(target))
        if had:
            storage.move(target, old)
        storage.move(new, target)
    except BaseException:
        with suppress(OSError):
            if had and not storage.info(target):
                storage.move(old, target)
            _take_back(new, moves)
        raise


def _fill(target: str, moves: Mapping[str, str], marked: bool) -> None:
    """Part by part, as on S3. If that fails in a new folder, no reader must take some parts for all."""
    old = [entry.uri for entry in storage.children(target) if entry.name not in moves.values()]
    was_empty = not storage.children(target)
    storage.make_folder(target)
    try:
        for source, name in moves.items():
            storage.move(source, f"{target}/{name}")
        for uri in old:
            storage.remove(uri)
        if marked:
            storage.write(f"{target}/{SUCCESS}", b"")
    except BaseException:
        with suppress(OSError):
            _take_back(target, moves if was_empty else {})
        raise


def _take_back(target: str, moves: Mapping[str, str]) -> None:
    for source, name in moves.items():
        if storage.info(placed := f"{target}/{name}"):
            storage.move(placed, source)
            storage.remove(placed)


def _below(uri: str) -> Iterator[Entry]:
    for entry in held(uri):
        yield entry
        yield from _below(entry.uri) if entry.kind == "folder" else ()
