"""From what the user typed (files, folders, globs, URIs) to the files that are input."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from pca_core.base import storage
from pca_core.base.errors import InputError
from pca_core.base.names import listed
from pca_core.base.storage import Entry, Path
from pca_core.tables import lakes
from pca_core.tables.files import File

log = logging.getLogger("mrpca")

_MAGIC = re.compile(r"[*?[]")
_MARKER = re.compile(r"\..*|_[^=]*|~\$.*|.*(\.crc|_\$folder\$)|thumbs\.db|desktop\.ini", re.I | re.S)
_UNFINISHED = re.compile(
    r".*(\.(tmp|temp|part|partial|filepart|crdownload|inprogress|_copying_)|~)", re.I | re.S
)


def list_files(inputs: Iterable[Path]) -> list[File]:
    """Each input's files in order of name. A file that two inputs reach counts once."""
    files: dict[str, File] = {}
    for given in inputs:
        unfinished: list[str] = []
        root, patterns = rooted(given)
        found = list(_glob(root, patterns, unfinished)) if root else []
        if unfinished:
            log.info("Left out, as still being written: %s", listed(map(storage.shown, unfinished)))
        if not found:
            empty = root and not patterns
            raise InputError(f"{given}: {'no data files in this folder' if empty else 'no such file'}")
        for file in found:
            files.setdefault(storage.real(file.uri), file)
    lakes.refuse_if_inside([file.uri for file in files.values()])
    return list(files.values())


def rooted(given: Path) -> tuple[Entry | None, list[str]]:
    """The place at which an input begins, and the patterns below that. A name that exists is no pattern."""
    uri, patterns = storage.resolve(given), list[str]()
    while (entry := storage.info(uri)) is None and _MAGIC.search(storage.path_of(uri)):
        uri, _, name = uri.rpartition("/")
        uri = uri or "/"
        patterns.insert(0, name)
    return entry, patterns


def reaches(given: Path, uri: str) -> bool:
    """Whether an input would list a file at this place, if there were one."""
    root, patterns = rooted(given)
    top = storage.real(root.uri).rstrip("/") + "/" if root else None

    def leads_to(patterns: list[str], names: list[str]) -> bool:
        if not (patterns and names):
            return not patterns and all(_is_wanted(name, "*") for name in names)
        if patterns[0] == "**":
            return leads_to(patterns[1:], names) or (
                _is_wanted(names[0], "*") and leads_to(patterns, names[1:])
            )
        return _is_wanted(names[0], patterns[0]) and leads_to(patterns[1:], names[1:])

    place = storage.real(uri)
    return top is not None and place.startswith(top) and leads_to(patterns, place[len(top) :].split("/"))


def _glob(entry: Entry, patterns: list[str], unfinished: list[str]) -> Iterator[File]:
    if entry.kind == "folder":
        pattern, *rest = patterns or ["*"]
        if pattern == "**":
            yield from _glob(entry, rest or ["*"], unfinished)
            pattern, rest = "*", patterns
        children = entry.children or storage.children(entry.uri, deep=not patterns)
        lakes.refuse_if_root(entry.uri, children)
        for child in sorted(children, key=lambda child: (child.name, child.kind)):
            if _is_wanted(child.name, pattern):
                yield from _glob(child, rest, unfinished)
            elif _matches(child.name, pattern):
                unfinished.append(child.uri)
    elif entry.kind == "file" and not patterns:
        yield File(entry.uri, entry.size, entry.modified_ns, entry.changed_ns)
    elif not patterns:
        raise InputError(f"{storage.shown(entry.uri)} is a pipe, a device or a broken link; give a file")


def _matches(name: str, pattern: str) -> bool:
    """Markers and hidden names match only a pattern that spells them out."""
    return name == pattern or (
        fnmatchcase(name, pattern) and (pattern[0] in "._" or not _MARKER.fullmatch(name))
    )


def _is_wanted(name: str, pattern: str) -> bool:
    return _matches(name, pattern) and bool(not _UNFINISHED.fullmatch(name) or _UNFINISHED.fullmatch(pattern))
