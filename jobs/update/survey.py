"""What the input holds now: its files, their parts, and what planning knows of each."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from jobs.update.settings import Settings
from jobs.update.state import Stamp, State
from pca_core.base import codec, storage
from pca_core.base.errors import InputError
from pca_core.tables import files, formats
from pca_core.tables.files import File
from pca_core.tables.layout import Survey, open_planned
from pca_core.tables.listing import list_files, roots

END_BYTES = 64 << 10  # of each end of a file, in its mark

_PARTITION = re.compile(r".*/[^/=]+=[^/]*(?=/)", re.DOTALL)
_CACHE = codec.Codec.of(*formats.LAYOUT_TYPES)


def listing(inputs: Sequence[str], snapshot: str | None) -> dict[File, str]:
    """Each input file, and the name of its part. Opens none.

    A partition is the innermost name=value folder above a file. One that lies above the input's own folder,
    as in /srv/env=prod/logs, is only a path.
    """
    listed = list_files(inputs, snapshot)
    tops = (root for given in inputs for root, _ in roots(given))
    folders = (storage.parent(root.uri) if root.kind == "file" else root.uri for root in tops)
    outer = {found[0] for folder in folders if (found := _PARTITION.match(folder))}

    def part_of(uri: str) -> str:
        found = _PARTITION.match(uri)
        return found[0] if found and found[0] not in outer else uri

    return {file: part_of(file.uri) for file in listed}


def mark(file: File, size: int) -> str:
    """Of the first `size` bytes of a file."""
    digest = hashlib.sha256(b"%d" % size)
    with open_planned(file) as handle:
        for start in sorted({0, max(size - END_BYTES, 0)}):
            digest.update(handle.read_at(min(size, END_BYTES), start))
    return digest.hexdigest()[:16]


class Known:
    """The survey and the stamp of each version of a file. Surveys are kept in a cache that may be lost."""

    def __init__(self, state: State, settings: Settings, cache: bytes) -> None:
        self._settings, self._cache = settings, cache
        self._stamps = {stamp.file: stamp for part in state.vanished + state.present for stamp in part.files}
        self._seen = {alias: stamp.seen for stamp in self._stamps.values() for alias in stamp.aliases}
        self._tonight = 1 + max([*self._seen.values(), *(part.cleared for part in state.vanished)], default=0)
        self._surveys: dict[str, Survey] = {}
        self.opened: set[File] = set()
        with suppress(InputError, ValueError, TypeError):
            edition, layouts, entries = _CACHE.decode(cache)
            if edition == self._edition():
                self._surveys = {key: Survey(layouts[i], *rest) for key, i, *rest in entries}

    def surveys(self, wanted: Sequence[File]) -> list[Survey]:
        new = self._open([file for file in wanted if _key(file) not in self._surveys])
        found = formats.surveys(new, self._settings.reading, self._settings.options.intake.na_values)
        self._surveys |= zip(map(_key, new), found, strict=True)
        return [self._surveys[_key(file)] for file in wanted]

    def stamps(self, wanted: Sequence[File]) -> list[Stamp]:
        """Of files that have been surveyed."""
        new = self._open([file for file in wanted if file not in self._stamps])
        for file, found in zip(new, files.each(lambda file: mark(file, file.size), new), strict=True):
            seen = self._seen.get((found, file.modified_ns), self._seen.get((found, file.uri), self._tonight))
            self._stamps[file] = Stamp(*file.version, found, bool(self._surveys[_key(file)].layout), seen)
        return [self._stamps[file] for file in wanted]

    def cache(self, state: State) -> bytes | None:
        """What to keep for the next run, unless that is kept already."""
        numbers: dict[object, int] = {}
        keys = (_key(stamp.file) for part in state.parts for stamp in part.files)
        used = {key: self._surveys[key] for key in keys if key in self._surveys}
        entries = [
            (k, numbers.setdefault(s.layout, len(numbers)), s.title, s.opening, s.types)
            for k, s in used.items()
        ]
        data = _CACHE.encode((self._edition(), list(numbers), entries))
        return None if data == self._cache else data

    def _open(self, new: list[File]) -> list[File]:
        self.opened.update(new)
        files.settle(new)
        return new

    def _edition(self) -> str:
        """Surveys hold for these options and for this copy of the readers."""
        intake, reader = self._settings.options.intake, storage.info(formats.__file__)
        return codec.fingerprint(
            (
                replace(self._settings.reading, max_bad_rows=0),
                sorted(intake.na_values),
                reader and reader.modified_ns,
            )
        )


def _key(file: File) -> str:
    return " ".join(map(str, file.version))
