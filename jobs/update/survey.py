"""What the input holds now: its files, their parts, and what planning knows of each."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from jobs.update.settings import Settings
from jobs.update.state import Stamp, State
from pca_core.base import codec, storage
from pca_core.base.errors import InputError
from pca_core.tables import files, formats, hive
from pca_core.tables.files import File
from pca_core.tables.layout import Survey, open_planned
from pca_core.tables.listing import list_files, roots
from pca_core.tables.scope import Scope

END_BYTES = 64 << 10  # of each end of a file, in its mark

_PARTITION = re.compile(r".*/[^/=]+=[^/]*(?=/)", re.DOTALL)
_CACHE = codec.Codec.of(*formats.LAYOUT_TYPES)


@dataclass(frozen=True)
class Listing:
    parts: dict[File, str]  # each file that --where may keep rows of, and the name of its part
    scope: Scope
    field_ids: dict[str, str]

    @classmethod
    def of(cls, inputs: Sequence[str], settings: Settings) -> Listing:
        """Opens no file.

        A partition is the innermost name=value folder above a file. One that lies above the input's own
        folder, as in /srv/env=prod/logs, is only a path. A lake's table says itself what its partitions are.
        """
        listed = list_files(inputs, settings.reading.snapshot)
        tops = (root for given in inputs for root, _ in roots(given))
        folders = (storage.parent(root.uri) if root.kind == "file" else root.uri for root in tops)
        outer = {found[0] for folder in folders if (found := _PARTITION.match(folder))}

        def part_of(file: File) -> str:
            if file.lake:
                return f"{file.lake.uri}/{hive.spelled(file.values)}" if file.values else file.uri
            found = _PARTITION.match(file.uri)
            return found[0] if found and found[0] not in outer else file.uri

        scope, lakes = Scope.of(listed, settings.reading.where), dict.fromkeys(file.lake for file in listed)
        return cls(
            {file: part_of(file) for file in scope.chosen(listed, settings.options.intake.na_values)},
            scope,
            {
                f"{lake.uri} {name}": id_
                for lake in lakes
                if lake
                for name, id_ in lake.field_ids.items()
                if id_
            },
        )

    def reuses_a_name(self, state: State) -> bool:
        """Whether a column's name now stands for another than in the summaries."""
        return any(state.field_ids.get(name, id_) != id_ for name, id_ in self.field_ids.items())


def mark(file: File, size: int) -> str:
    """Of the first `size` bytes of a file. One of a lake's table is known by its name."""
    if file.values is not None:
        return codec.fingerprint(file.version)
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
        current: dict[object, bool] = {}

        def is_known(file: File) -> bool:
            if (survey := self._surveys.get(_key(file))) is None or not (file.lake and survey.layout):
                return survey is not None
            if (pair := (id(survey.layout), file.lake)) not in current:
                current[pair] = survey.layout.is_current(file)
            return current[pair]

        new = self._open([file for file in wanted if not is_known(file)])
        found = formats.surveys(new, self._settings.reading, self._settings.options.intake.na_values)
        self._surveys |= zip(map(_key, new), found, strict=True)
        return [self._surveys[_key(file)] for file in wanted]

    def stamps(self, wanted: Sequence[File]) -> list[Stamp]:
        """Of files that have been surveyed."""
        new = self._open([file for file in wanted if file not in self._stamps])
        for file, found in zip(new, files.each(lambda file: mark(file, file.size), new), strict=True):
            seen = self._seen.get((found, file.modified_ns), self._seen.get((found, file.uri), self._tonight))
            self._stamps[file] = Stamp(
                *file.version, found, bool(self._surveys[_key(file)].layout), seen, file.values
            )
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
                replace(self._settings.reading, max_bad_rows=0, where=None, snapshot=None),
                sorted(intake.na_values),
                reader and reader.modified_ns,
            )
        )


def _key(file: File) -> str:
    return " ".join(map(str, file.version))
