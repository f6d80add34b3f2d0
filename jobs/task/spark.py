"""The mapper and the reducer as Spark's executors call them, from bytes to bytes."""

from __future__ import annotations

import base64
import os
from collections.abc import Iterable
from typing import Any

from jobs.task import reasons
from jobs.task.wire import WIRE
from jobs.task.work import Outcome

REASON = "mrpca-reason:"


def mapper(work: bytes, tasks: list[bytes], settings: dict[str, str], batches: Iterable[Any]) -> bytes:
    """`batches` has the number of one task. Spark passes on only the text of an error."""
    os.environ.update(settings | dict(os.environ))
    (number,) = (number for batch in batches for number in batch["id"].to_pylist())
    try:
        return WIRE.encode(WIRE.decode(work).map(WIRE.decode(tasks[number]), 1, lambda rows, size: None))
    except Exception as error:
        reason = base64.b64encode(WIRE.encode(reasons.reason_of(error))).decode()
        raise RuntimeError(f"{reasons.line(error)} {REASON}{reason}") from None


def reducer(outcomes: Iterable[bytes]) -> bytes:
    return WIRE.encode(Outcome.total(map(WIRE.decode, outcomes)))


def first_absent(paths: list[str], batches: Iterable[Any]) -> bytes:
    list(batches)  # or Spark would start a new Python for the next task
    return os.fsencode(next((path for path in paths if not os.path.exists(path)), ""))
