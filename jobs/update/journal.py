"""What a run did: the Python verbs return it, and the log has it as one line of JSON."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime, timezone
from pathlib import Path

from jobs.update.folder import Busy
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
    read: Names = ()
    vanished: Names = ()  # since the last run
    pruned: Names = ()
    waiting: Names = ()  # files that changed while they were read
    drift: Drift | None = None
    notes: tuple[str, ...] = ()  # what Python callers get as warnings
    error: str | None = None
    seconds: float = 0.0


@contextmanager
def logged(log: Path) -> Iterator[Run]:
    """A record to fill in. It is logged however the block ends."""
    run, start = Run(), time.monotonic()

    def append() -> None:
        run.seconds, run.notes = round(time.monotonic() - start, 3), tuple(heard)
        _append(log, json.dumps(asdict(run)).encode() + b"\n")

    try:
        with notes.recorded() as heard:
            yield run
    except BaseException as error:
        run.outcome = "busy" if isinstance(error, Busy) else "failed"
        run.error = str(error) or type(error).__name__
        with suppress(OSError):  # the first error is the one to report
            append()
        raise
    append()


def _append(log: Path, line: bytes) -> None:
    """A whole line or nothing, even on a full disk."""
    with open(log, "ab", buffering=0) as file:
        if (written := file.write(line)) < len(line):
            file.truncate(file.tell() - written)
            raise OSError(f"no room for another line in {log}")
