"""A STATE on this machine. A run holds a lock, and commits by replacing state.npz."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from jobs.update.folder import CODEC, Busy, Folder
from jobs.update.state import State
from pca_core.base import storage
from pca_core.base.errors import InputError


class LockedFolder(Folder):
    @property
    def has_state(self) -> bool:
        return os.path.exists(self._manifest)

    @contextmanager
    def turn(self) -> Iterator[State]:
        """The kernel frees the lock when its process ends, however that happens."""
        with open(f"{self.uri}/lock", "ab") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Busy(f"another update of {self} is running; this one did nothing") from None
            state = self._state(self._manifest)
            self._sweep(state)  # what a killed run left may be what fills the disk
            try:
                yield state
            except BaseException:
                with suppress(OSError, InputError):
                    self._sweep(self._state(self._manifest))
                raise

    def commit(self, state: State) -> None:
        storage.write(self._manifest, CODEC.encode(state))
        self.publish(state)
        self._sweep(state)

    def log(self, line: bytes) -> None:
        """A whole line or nothing, even on a full disk."""
        with open(path := f"{self.uri}/log.jsonl", "ab", buffering=0) as file:
            if (written := file.write(line)) < len(line):
                file.truncate(file.tell() - written)
                raise OSError(f"no room for another line in {path}")

    def _mark(self, uri: str) -> None:
        storage.make_folder(self.uri)
        Path(uri).touch()

    def _sweep(self, state: State) -> None:
        for uri in self._garbage(state):
            os.unlink(uri)
