"""A STATE on HDFS or S3, where no lock would be freed when a worker dies.

Runs do not wait for each other. One that began from commit n commits by creating commit n + 1, which only one
can. So that the loser does no harm, nothing that a run writes beforehand has a name that a rival could need
for something else, and a number is never free again: an old commit is emptied, not removed.
"""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timezone
from functools import cached_property

from jobs.update.folder import CODEC, Busy, Folder
from jobs.update.state import State
from pca_core.base import codec, parallel, storage
from pca_core.base.errors import InputError, JobError
from pca_core.summaries.digest import Digest
from pca_core.tables.files import REMOTE_THREADS

WHOLE_COMMITS = 3  # the latest are not emptied


class RacedFolder(Folder):
    _number = 0  # of the commit that this run stands on

    @property
    def has_state(self) -> bool:
        return bool(self._latest() or storage.info(self._manifest))

    @contextmanager
    def turn(self) -> Iterator[State]:
        """A run that has been overtaken may find its files swept away. That is no fault of its own."""
        self._number = self._latest()
        try:
            yield self._state(self._commit_path(self._number))
        except (InputError, JobError, OSError) as error:
            if not isinstance(error, Busy) and self._latest() > self._number:
                raise self._overtaken() from error
            raise

    def commit(self, state: State) -> None:
        """The garbage is listed first: whatever appears after the commit may be the next run's."""
        garbage = self._garbage(state)
        if not storage.write_new(self._commit_path(self._number + 1), CODEC.encode(state)):
            raise self._overtaken()
        self._number += 1
        self.publish(state)
        with suppress(OSError):  # the next commit sweeps too
            list(parallel.ordered_map(storage.remove, garbage, REMOTE_THREADS))
            for entry in storage.children(f"{self.uri}/commits"):
                number = _number_of(entry.name.lstrip("."))
                if entry.name.startswith(".") and number <= self._number:
                    storage.remove(entry.uri)
                elif entry.size and 0 < number <= self._number - WHOLE_COMMITS:
                    storage.write(entry.uri, b"")

    def publish(self, state: State) -> None:
        """A slow run may write over a later one's copy, so it looks again afterwards."""
        number = self._number
        while True:
            try:
                super().publish(state)
            except (InputError, OSError):
                if self._latest() == number:
                    raise
            if number == (number := self._latest()):
                return
            state = self._state(self._commit_path(number))

    def log(self, line: bytes) -> None:
        """Nothing can be appended to, so each line is a file."""
        time = datetime.now(timezone.utc).strftime("%Y%m%dT%H%M%S.%fZ")
        storage.write_new(f"{self.uri}/log/{time}-{uuid.uuid4().hex[:8]}.json", line)

    def model_path(self, state: State, number: int | str) -> str:
        """Rivals give their models the same number, so the name also says what it was solved from."""
        plain = super().model_path(state, number)
        if plain in self._copied:
            return plain
        return f"{plain.removesuffix('.npz')}-{state.models.get(str(number), '')}.npz"

    def key_of(self, digest: Digest) -> str:
        """An earlier run may be about to sweep away its own copy of the same sums."""
        return codec.fingerprint((digest, self._number))

    @cached_property
    def _copied(self) -> set[str]:
        """The models of a local STATE that was copied here."""
        return {entry.uri for entry in storage.children(self._models) if "-" not in entry.name}

    def _mark(self, uri: str) -> None:
        storage.write_new(uri, b"")

    def _latest(self) -> int:
        return max((_number_of(entry.name) for entry in storage.children(f"{self.uri}/commits")), default=0)

    def _commit_path(self, number: int) -> str:
        return f"{self.uri}/commits/{number:09d}.npz" if number else self._manifest

    def _overtaken(self) -> Busy:
        return Busy(f"another update of {self} committed first; this one changed nothing")


def _number_of(name: str) -> int:
    stem = name.partition(".")[0]
    return int(stem) if stem.isdecimal() else 0
