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
from pca_core.tables.files import File
from pca_core.tables.lakes import marks

log = logging.getLogger("mrpca")

MAX_ALTERNATIVES = 10_000

_BRACES = re.compile(r"\{([^{}]*)\}")
_MAGIC = re.compile(r"[*?[]")
_MARKER = re.compile(r"\..*|_[^=]*|~\$.*|.*(\.crc|_\$folder\$)|thumbs\.db|desktop\.ini", re.I | re.S)
_UNFINISHED = re.compile(
    r".*(\.(tmp|temp|part|partial|filepart|crdownload|inprogress|_copying_)|~)", re.I | re.S
)


def list_files(inputs: Iterable[Path], snapshot: str | None = None) -> list[File]:
    """Each input's files in order of name. A file that two inputs reach counts once.

    Of a lake's table, they are the live files of one snapshot.
    """
    files: dict[str, File] = {}
    lone: list[str] = []  # all that a folder or a glob has is not one chosen file, and so counts double
    for given in inputs:
        found = _listed(given, snapshot)
        if len(found) == 1 and not found[0].lake and found[0].uri != storage.resolve(given):
            lone.append(found[0].uri)
        for file in found:
            first = files.setdefault(storage.real(file.uri), file)
            if (first.lake and first.lake.snapshot) != (file.lake and file.lake.snapshot):
                raise InputError(
                    f"{file} is in the input twice, and not of one snapshot; give its table once"
                )
    marks.refuse_if_inside([file.uri for file in files.values() if not file.lake] + lone)
    if snapshot is not None and len(lakes := {file.lake.uri for file in files.values() if file.lake}) != 1:
        raise InputError(f"--snapshot needs one Delta Lake or Iceberg table, and the input has {len(lakes)}")
    return list(files.values())


def _listed(given: Path, snapshot: str | None) -> list[File]:
    if lake := marks.named(given, snapshot):
        return lake.files()
    unfinished: list[str] = []
    starts = roots(given)
    found = [file for root, patterns in starts for file in _glob(root, patterns, unfinished, snapshot)]
    if unfinished:
        log.info("Left out, as still being written: %s", listed(map(storage.shown, unfinished)))
    if not found:
        empty = any(not patterns for _, patterns in starts)
        raise InputError(f"{given}: {'no data files in this folder' if empty else 'no such file'}")
    return found


def roots(given: Path) -> list[tuple[Entry, list[str]]]:
    """The places at which an input begins, and the patterns below each. A name that exists is no pattern."""
    if marks.is_in_catalog(given):
        return []
    found = []
    for whole in _alternatives(storage.resolve(given)):
        uri, patterns = whole, list[str]()
        while (entry := storage.info(uri)) is None and _MAGIC.search(storage.path_of(uri)):
            uri, _, name = uri.rpartition("/")
            uri = uri or "/"
            patterns.insert(0, name)
        found += [(entry, patterns)] if entry else []
    return found


def _alternatives(uri: str) -> list[str]:
    """What Hadoop's {a,b} stand for. They may nest, and hold slashes."""
    found, waiting = list[str](), [uri]
    while waiting:
        text = waiting.pop()
        real = (m for m in _BRACES.finditer(text) if not storage.info(_through_name(text, m.end())))
        if braces := next(real, None):
            waiting += [text[: braces.start()] + x + text[braces.end() :] for x in braces[1].split(",")[::-1]]
        else:
            found.append(storage.resolve(text))
        if len(found) + len(waiting) > MAX_ALTERNATIVES:
            raise InputError(
                f"the braces in {storage.shown(uri)} stand for over {MAX_ALTERNATIVES:,} paths, the limit"
            )
    return list(dict.fromkeys(found))


def _through_name(uri: str, offset: int) -> str:
    """Up to the end of the name that holds this offset."""
    return uri[:offset] + uri[offset:].partition("/")[0]


def reaches(given: Path, uri: str) -> bool:
    """Whether an input would list a file at this place, if there were one."""

    def leads_to(patterns: list[str], names: list[str]) -> bool:
        if not (patterns and names):
            return not patterns and all(_is_wanted(name, "*") for name in names)
        if patterns[0] == "**":
            return leads_to(patterns[1:], names) or (
                _is_wanted(names[0], "*") and leads_to(patterns, names[1:])
            )
        return _is_wanted(names[0], patterns[0]) and leads_to(patterns[1:], names[1:])

    place = storage.real(uri)
    tops = ((storage.real(root.uri).rstrip("/") + "/", patterns) for root, patterns in roots(given))
    return any(place.startswith(top) and leads_to(below, place[len(top) :].split("/")) for top, below in tops)


def _glob(entry: Entry, patterns: list[str], unfinished: list[str], snapshot: str | None) -> Iterator[File]:
    if entry.kind == "folder":
        children = entry.children or storage.children(entry.uri, deep=not patterns)
        if lake := marks.rooted_at(entry.uri, children, snapshot, whole=not patterns):
            yield from lake.files()
            return
        pattern, *rest = patterns or ["*"]
        if pattern == "**":
            yield from _glob(entry, rest or ["*"], unfinished, snapshot)
            pattern, rest = "*", patterns
        for child in sorted(children, key=lambda child: (child.name, child.kind)):
            if _is_wanted(child.name, pattern):
                yield from _glob(child, rest, unfinished, snapshot)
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
