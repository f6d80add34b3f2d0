"""The STATE folder. A run writes files that nothing refers to yet, and then replaces state.npz: its commit.

current.npz is a copy of the model that state.npz names. It follows the commit, and a run that dies between
the two leaves the next one to make the copy.
"""

from __future__ import annotations

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pca_core
from jobs.update.state import Part, Stamp, State
from pca_core import Model
from pca_core.base import storage
from pca_core.base.codec import Archive
from pca_core.base.errors import InputError, JobError
from pca_core.stored import files, schema, upgrades
from pca_core.summaries.digest import Digest

CODEC = schema.codec(state=State, part=Part, stamp=Stamp)

_DRAFT = rf"\..*{storage.DRAFT}"  # what `storage.write` leaves if it is killed
_OURS = re.compile(rf"(\d{{6,}}|[0-9a-f]{{16}})\.npz|{_DRAFT}")


class Busy(JobError):
    """Another run holds the state."""


class Folder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not storage.is_local(uri := storage.resolve(path)):
            raise InputError(f"{uri}: STATE must be a local folder, which can be locked; INPUT may be a URI")
        self.path = Path(uri)
        self.current, self.held = self.path / "current.npz", self.path / "held.npz"
        self.log, self.manifest = self.path / "log.jsonl", self.path / "state.npz"
        self._lock, self._models = self.path / "lock", self.path / "models"
        self._summaries, self._layouts = self.path / "summaries", self.path / "layouts.npz"

    def __str__(self) -> str:
        return storage.shown(str(self.path))

    def create(self) -> None:
        """Make the folder, unless it is a state already. One that holds anything else is refused."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self} is a file; STATE is a folder, and comes before INPUT")
        self.path.mkdir(parents=True, exist_ok=True)
        names = {name for name in os.listdir(self.path) if not name.startswith(".")} - {"lost+found"}
        if self.manifest.exists():
            return
        if self.current.name in names and self._lock.name in names:
            raise InputError(f"{self} has lost its state.npz; put it back, or start a new STATE folder")
        if names and not self._lock.exists():
            raise InputError(
                f"{self} holds other files; STATE is a folder of its own, and comes before INPUT"
            )
        self._lock.touch()

    @contextmanager
    def locked(self) -> Iterator[State]:
        """The last committed state. The kernel frees the lock when its process ends, however that happens."""
        with open(self._lock, "ab") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Busy(f"another update of {self} is running; this one did nothing") from None
            state = self._state()
            self._sweep(state)  # what a killed run left may be what fills the disk
            try:
                yield state
            except BaseException:
                with suppress(OSError, InputError):
                    self._sweep(self._state())
                raise

    def commit(self, state: State) -> None:
        storage.write(str(self.manifest), CODEC.encode(state))
        self.publish(state)
        self._sweep(state)

    def publish(self, state: State) -> None:
        """A damaged model is never copied over current.npz."""
        path = self.model_path(state.current)
        if path.exists() and self.current.exists() and self.current.read_bytes() == path.read_bytes():
            return
        if self.healthy(path):
            storage.write(str(self.current), path.read_bytes())

    def healthy(self, path: Path) -> Model | None:
        with suppress(InputError):
            if (model := pca_core.load(path)).digest:  # which is read only now
                return model
        return None

    def last_model(self, state: State) -> Model | None:
        """The current one, or its copy if it is damaged."""
        return (
            (self.healthy(self.model_path(state.current)) or self.healthy(self.current))
            if state.current
            else None
        )

    def cached_layouts(self) -> bytes:
        with suppress(OSError):
            return self._layouts.read_bytes()
        return b""

    def cache_layouts(self, data: bytes | None) -> None:
        with suppress(OSError):  # the next run can do without
            if data is not None:
                storage.write(str(self._layouts), data)

    def model_path(self, number: int | str) -> Path:
        return self._models / f"{int(number):06d}.npz"

    def summary(self, key: str) -> Digest:
        way_out = "--reread makes it again, or --prune drops it if its files have vanished"
        return self._read(self._summary_path(key), Digest, way_out)

    def store(self, key: str, digest: Digest) -> None:
        files.write(digest, str(self._summary_path(key)))

    def _summary_path(self, key: str) -> Path:
        return self._summaries / f"{key}.npz"

    def _state(self) -> State:
        way_out = "put back a copy, or start a new STATE folder"
        return self._read(self.manifest, State, way_out) if self.manifest.exists() else State()

    def _read(self, path: Path, kind: type, way_out: str) -> Any:
        where = storage.shown(str(path))
        try:
            archive = Archive(storage.read(str(path)), where)
            if not isinstance(found := CODEC.build(upgrades.current(archive), archive), kind):
                raise InputError(f"{where} is not the file that the update wrote")
        except InputError as error:
            raise InputError(f"{error}; {way_out}") from None
        return found

    def _sweep(self, state: State) -> None:
        """Delete the files of ours that `state` does not refer to."""
        keys = (*state.sums, *(part.summary for part in state.parts))
        wanted = {f"{key}.npz" for key in keys} | {self.model_path(number).name for number in state.models}
        for folder, ours in (
            (self._summaries, _OURS),
            (self._models, _OURS),
            (self.path, re.compile(_DRAFT)),
        ):
            for name in os.listdir(folder) if folder.exists() else ():
                if name not in wanted and ours.fullmatch(name):
                    os.unlink(folder / name)
