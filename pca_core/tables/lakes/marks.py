"""How such a table is told from a plain folder. Read as plain files, it would count rows twice."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pca_core.base import storage
from pca_core.base.errors import InputError, require_extra
from pca_core.base.storage import Entry, Path
from pca_core.tables.lakes.delta import Delta
from pca_core.tables.lakes.lake import Lake

_METADATA = re.compile(r"v?(\d+).*\.metadata\.json(\.gz)?")
_BASE, _DELTA = r"base_\d+(_v\d+)?", r"(delete_)?delta_\d+_\d+(_v?\d+)?"
_HIVE = re.compile(rf"(.*?)/(({_BASE}|{_DELTA})/bucket_\d|(base|(delete_)?delta)_0\d{{6}}[_/])", re.S)
_MARKS = {".hoodie": "a Hudi", "_delta_log": "a Delta Lake", "metadata": "an Iceberg"}
_HIVE_NAME = "a Hive transactional"


def is_in_catalog(given: Path) -> bool:
    return str(given).startswith("iceberg://")


def named(given: Path, snapshot: str | None) -> Lake | None:
    """The Iceberg table that an input names by its catalog or by a metadata file, if it does."""
    if is_in_catalog(given):
        return _iceberg(str(given)).in_catalog(str(given), snapshot)
    if _METADATA.fullmatch(str(given).rpartition("/")[2]) and not re.search(r"[*?[{]", str(given)):
        return _iceberg(str(given)).at(storage.resolve(given), snapshot)
    return None


def rooted_at(folder: str, children: Sequence[Entry], snapshot: str | None, whole: bool) -> Lake | None:
    """The table whose folder this is, if it is one's. Unless the `whole` of it is wanted, it is refused."""
    names = [child.name for child in children if child.kind == "folder"]
    if all(any(re.fullmatch(pattern, name) for name in names) for pattern in (_BASE, _DELTA)):
        raise _refusal(folder, _HIVE_NAME)
    versions = _versions(folder) if "metadata" in names else []
    if not (mark := next((x for x in _MARKS if x in names and (x != "metadata" or versions)), None)):
        return None
    if mark == ".hoodie" or not whole:
        raise _refusal(folder, _MARKS[mark])
    return (
        _iceberg(folder).at(_latest(folder, versions), snapshot)
        if mark == "metadata"
        else Delta(folder, snapshot)
    )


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
        for name, kind in _MARKS.items():
            with suppress(OSError):  # a folder above the input may be closed to us
                if storage.is_folder(f"{folder.rstrip('/')}/{name}") and (
                    name != "metadata" or _versions(folder)
                ):
                    raise _refusal(folder, kind)


def _iceberg(name: str) -> Any:
    require_extra("iceberg", f"{storage.shown(name)} is an Iceberg table, and reading it", "pyiceberg")
    from pca_core.tables.lakes.iceberg import Iceberg

    return Iceberg


def _versions(folder: str) -> list[tuple[int, str]]:
    """An Iceberg table's metadata files, each with its number, in order."""
    found = ((_METADATA.fullmatch(x.name), x.uri) for x in storage.children(f"{folder}/metadata"))
    return sorted((int(match[1]), uri) for match, uri in found if match)


def _latest(folder: str, versions: list[tuple[int, str]]) -> str:
    """A number comes twice after a commit that lost a race, or if a dropped table left its files."""
    numbers = Counter(number for number, _ in versions)
    if numbers[versions[-1][0]] > 1 or numbers[0] > 1:
        raise InputError(
            f"{storage.shown(folder)} is an Iceberg table with several lines of metadata, and only its "
            "catalog knows which is current; give iceberg://CATALOG/NAMESPACE.TABLE, or the metadata file"
        )
    return versions[-1][1]


def _refusal(folder: str, kind: str) -> InputError:
    way_out = "export its current rows as plain Parquet, and read those"
    if kind not in (_HIVE_NAME, _MARKS[".hoodie"]):
        way_out = "give that folder itself, and choose its rows with --where"
    return InputError(
        f"{storage.shown(folder)} is {kind} table, whose files include replaced and deleted rows; {way_out}"
    )
