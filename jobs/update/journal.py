"""What a run did: the Python verbs return it, and the log has it as one line of JSON."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime, timezone

from jobs.driver import account
from jobs.update.folder import Busy, Folder
from pca_core.analysis.drift import Drift
from pca_core.base import notes
from pca_core.base.names import Names


@dataclass
class Run:
    """Files and partitions are named by their URIs."""

    time: str = field(default_factory=lambda: datetime.now(timezone.utc).isoformat(timespec="seconds"))
    outcome: str = "failed"  # or "updated", "unchanged", "held", "restored", "busy"
    model: int | None = None  # the number of current.npz
    rows: int | None = None  # in the model that this run made or confirmed
    snapshot: str | None = None  # of the lake's table
    files: int = 0  # that were read
    read: Names = ()
    vanished: Names = ()  # since the last run
    pruned: Names = ()
    waiting: Names = ()  # files that changed while they were read
    columns: dict[str, Names] = field(default_factory=dict)  # "added" and "dropped", if any were
    drift: Drift | None = None
    notes: tuple[str, ...] = ()  # what Python callers get as warnings
    error: str | None = None
    seconds: float = 0.0
    job_ids: Names = ()  # on a cluster

    @property
    def json(self) -> str:
        return json.dumps(asdict(self))


@contextmanager
def logged(folder: Folder) -> Iterator[Run]:
    """A record to fill in. It is logged however the block ends."""
    run, start = Run(), time.monotonic()

    def append() -> None:
        run.seconds, run.notes = round(time.monotonic() - start, 3), tuple(heard)
        run.files, run.job_ids = len(done.files), tuple(done.job_ids)
        folder.log(f"{run.json}\n".encode())

    try:
        with notes.recorded() as heard, account.kept() as done:
            yield run
    except BaseException as error:
        run.outcome = "busy" if isinstance(error, Busy) else "failed"
        run.error = str(error) or type(error).__name__
        with suppress(OSError):  # the first error is the one to report
            append()
        raise
    append()
