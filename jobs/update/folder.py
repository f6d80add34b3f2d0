"""The STATE folder. A run writes files that nothing refers to yet, and then a new state: its commit.

current.npz is a copy of the model that the state names. It follows the commit, and a run that dies between
the two leaves the next one to make the copy. `locking` and `racing` keep two runs from both committing.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Collection
from contextlib import AbstractContextManager, suppress
from typing import Any

import pca_core
from jobs.update.state import Part, Stamp, State
from pca_core import Model
from pca_core.base import codec, storage
from pca_core.base.codec import Archive
from pca_core.base.errors import InputError, JobError
from pca_core.stored import files, schema, upgrades
from pca_core.summaries.digest import Digest

CODEC = schema.codec(state=State, part=Part, stamp=Stamp)

_DRAFT = re.compile(rf"\..*{storage.DRAFT}")  # what `storage.write` leaves if it is killed
_OURS = re.compile(rf"(\d{{6,}}|(\d{{6,}}-)?[0-9a-f]{{16}})\.npz|{_DRAFT.pattern}")


class Busy(JobError):
    """Another run holds the state, or committed first."""


class Folder(ABC):
    def __init__(self, uri: str) -> None:
        self.uri, self.current, self.held = uri, f"{uri}/current.npz", f"{uri}/held.npz"
        self._manifest, self._layouts = f"{uri}/state.npz", f"{uri}/layouts.npz"
        self._models, self._summaries = f"{uri}/models", f"{uri}/summaries"

    def __str__(self) -> str:
        return storage.shown(self.uri)

    @property
    @abstractmethod
    def has_state(self) -> bool: ...

    @abstractmethod
    def turn(self) -> AbstractContextManager[State]:
        """The last committed state, for a run that may follow it. Raises `Busy`."""

    @abstractmethod
    def commit(self, state: State) -> None: ...

    @abstractmethod
    def log(self, line: bytes) -> None: ...

    def create(self) -> None:
        """Make the folder, unless it is a state already. One that holds anything else is refused."""
        if (entry := storage.info(self.uri)) and entry.kind != "folder":
            raise InputError(f"{self} is a file; STATE is a folder, and comes before INPUT")
        names = {x.name for x in storage.children(self.uri) if not x.name.startswith(".")} - {"lost+found"}
        if self.has_state:
            return
        if {"current.npz", "lock"} <= names:
            raise InputError(f"{self} has lost its state.npz; put it back, or start a new STATE folder")
        if names and not storage.info(f"{self.uri}/lock"):
            raise InputError(
                f"{self} holds other files; STATE is a folder of its own, and comes before INPUT"
            )
        self._mark(f"{self.uri}/lock")

    def publish(self, state: State) -> None:
        """A damaged model is never copied over current.npz."""
        data = _bytes_of(path := self.model_path(state, state.current))
        if data and data != _bytes_of(self.current) and self.healthy(path):
            storage.write(self.current, data)

    def healthy(self, uri: str) -> Model | None:
        with suppress(InputError):
            if (model := pca_core.load(uri)).digest:  # which is read only now
                return model
        return None

    def last_model(self, state: State) -> Model | None:
        """The current one, or its copy if it is damaged."""
        if not state.current:
            return None
        return self.healthy(self.model_path(state, state.current)) or self.healthy(self.current)

    def cached_layouts(self) -> bytes:
        with suppress(OSError):
            return _bytes_of(self._layouts)
        return b""

    def cache_layouts(self, data: bytes | None) -> None:
        with suppress(OSError):  # the next run can do without
            if data is not None:
                storage.write(self._layouts, data)

    def model_path(self, state: State, number: int | str) -> str:
        return f"{self._models}/{int(number):06d}.npz"

    def summary(self, key: str) -> Digest:
        way_out = "--reread makes it again, or --prune drops it if its files have vanished"
        return self._read(f"{self._summaries}/{key}.npz", Digest, way_out)

    def key_of(self, digest: Digest) -> str:
        return codec.fingerprint(digest)

    def store(self, key: str, digest: Digest) -> None:
        files.write(digest, f"{self._summaries}/{key}.npz")

    @abstractmethod
    def _mark(self, uri: str) -> None:
        """Make the empty file by which a folder is known to be ours before its first commit."""

    def _state(self, uri: str) -> State:
        way_out = "put back a copy, or start a new STATE folder"
        return self._read(uri, State, way_out) if storage.info(uri) else State()

    def _read(self, uri: str, kind: type, way_out: str) -> Any:
        where = storage.shown(uri)
        try:
            archive = Archive(storage.read(uri), where)
            if not isinstance(found := CODEC.build(upgrades.current(archive), archive), kind):
                raise InputError(f"{where} is not the file that the update wrote")
        except InputError as error:
            raise InputError(f"{error}; {way_out}") from None
        return found

    def _garbage(self, state: State) -> Collection[str]:
        """The files of ours that `state` does not refer to."""
        keys = (*state.sums, *(part.summary for part in state.parts))
        wanted = {f"{self._summaries}/{key}.npz" for key in keys} | {
            self.model_path(state, n) for n in state.models
        }
        places = (self._summaries, _OURS), (self._models, _OURS), (self.uri, _DRAFT)
        return {
            x.uri for folder, ours in places for x in storage.children(folder) if ours.fullmatch(x.name)
        } - wanted


def _bytes_of(uri: str) -> bytes:
    with suppress(InputError):
        return storage.read(uri)
    return b""
