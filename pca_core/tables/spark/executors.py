"""Map and add on a Spark cluster. All that travels is our code, Arrow batches and the codec's bytes."""

from __future__ import annotations

import atexit
import re
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from math import isqrt
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import pyarrow as pa
from pyspark import TaskContext

from pca_core.base import bundle, parallel
from pca_core.base.budget import MB
from pca_core.base.errors import InputError, JobError

COLLECTED_BYTES = 256 * MB  # a quarter of what Spark's driver takes by default
VALUES = "key long, value binary"

Batches = Iterator[pa.RecordBatch]
_shipped: WeakKeyDictionary[Any, set[str]] = WeakKeyDictionary()


def ship(session: Any, package: str) -> None:
    """Executors need our libraries, but not mrpca."""
    connect = "connect" in type(session).__module__
    if package in (done := _shipped.setdefault(session if connect else session.sparkContext, set())):
        return
    if connect:
        session.addArtifacts(_zip(package), pyfile=True)
    else:
        session.sparkContext.addPyFile(_zip(package))
    done.add(package)


def partition() -> int:
    """The number of the one that this task has."""
    context = TaskContext.get()
    return context.partitionId() if context else 0


def in_arrow(frame: Any, function: Callable[[Batches], Batches], schema: Any) -> Any:
    ship(frame.sparkSession, "pca_core")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*support pandas")  # of which Arrow batches need nothing
        return frame.mapInArrow(function, schema)


def mapped(frame: Any, mapper: Callable[[Batches], bytes]) -> Any:
    """A frame of one value for each partition."""

    def run(batches: Batches) -> Batches:
        with parallel.one_blas_thread():
            value = mapper(batches)
        yield pa.record_batch({"key": [partition()], "value": pa.array([value], pa.binary())})

    return in_arrow(frame, run, VALUES)


def reduced(
    values: Any, count: int, size: Callable[[int], float], add: Callable[[Iterable[bytes]], bytes]
) -> list[bytes]:
    """Add `count` values on the executors until they can be collected. Each of k takes `size(k)` bytes."""
    while count > 1 and count * size(count) > COLLECTED_BYTES:
        count = isqrt(count)
        groups = values.repartition(count, "key").sortWithinPartitions("key")
        values = mapped(groups, lambda batches: add(x.as_py() for batch in batches for x in batch["value"]))
    return [bytes(row.value) for row in sorted(values.collect())]


@contextmanager
def explained() -> Iterator[None]:
    """A failed job as one line: the task's own error, if there was one."""
    try:
        yield
    except Exception as error:
        if not type(error).__module__.startswith(("pyspark", "py4j")):
            raise
        raised = re.findall(r"^[ |]*(?:\w+\.)*(\w+Error): (.*)", text := str(error), re.M)
        if mendable := [message for kind, message in raised if kind == "InputError"]:
            raise InputError(mendable[0]) from None
        lines = [": ".join(x) for x in raised[-1:]] + re.findall(r"Job aborted.*|^\[.*", text, re.M)
        line = (lines or [text.strip().partition("\n")[0]])[0][:500]
        advice = "; the executors' Python needs mrpca's libraries (see docs/spark.md)"
        raise JobError(f"the Spark job failed: {line}{advice * ('ModuleNotFound' in line)}") from error


@cache
def _zip(package: str) -> str:
    """Spark serves the file from where it is, to executors that start later too."""
    folder = tempfile.mkdtemp(prefix="mrpca-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    (path := Path(folder, f"mrpca-{package}.zip")).write_bytes(bundle.zipped(package))
    return str(path)
