"""Tasks on Spark's executors, in the active session or a new one. All passes share one application."""

from __future__ import annotations

import base64
import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from pyspark import SparkContext
from pyspark.sql import SparkSession
from pyspark.sql.utils import is_remote

from jobs.runners import sizing
from jobs.runners.launch import Launch
from jobs.runners.progress import Progress
from jobs.runners.remote import failure, s3_settings
from jobs.task import spark as task
from jobs.task.wire import WIRE
from jobs.task.work import Outcome, Work
from pca_core.base import storage
from pca_core.base.budget import Budget
from pca_core.base.errors import InputError, JobError
from pca_core.tables.kept import Kept
from pca_core.tables.spark import executors
from pca_core.tables.table import Table

log = logging.getLogger("mrpca")

OPTIONS = ("spark_master", "jobconf")  # of mrjob's


class SparkRunner:
    def __init__(self, launch: Launch, session: Any) -> None:
        context = session.sparkContext
        self._launch, self._session, self._here = launch, session, _is_local(context.master)
        self._slots = context.defaultParallelism
        self.job_ids = [context.applicationId]
        budget = Budget.of(launch.memory or (None if self._here else sizing.NODE_MEMORY))
        self.memory = budget.readers // (self._slots if self._here else 1)
        executors.ship(session, "jobs")

    @classmethod
    @contextmanager
    def open(cls, launch: Launch) -> Iterator[SparkRunner]:
        """A session that was there already is left as it is."""
        options = launch.runner_options or {}
        if stray := [
            *sorted(set(options) - set(OPTIONS)),
            *["conf_path"] * bool({*launch.conf_path} - {os.devnull}),
        ]:
            flag = "--" + stray[0].replace("_", "-")
            raise InputError(
                f"{flag} is not for -r spark, which takes --spark-master and -D spark.NAME=VALUE"
            )
        if is_remote():
            raise InputError("-r spark cannot use Spark Connect; give a Spark frame to pca_core.fit instead")
        if SparkContext._active_spark_context:
            if options:
                raise InputError("a Spark session is running, and keeps its settings; give none, or stop it")
            yield cls(launch, SparkSession.builder.getOrCreate())
            return
        with _new_session(launch, **options) as session:
            yield cls(launch, session)

    def run(self, table: Table, work: Work, progress: Progress, kept: Kept | None) -> Outcome:
        self._require_shared([whole.file.uri for whole in table.files])
        tasks = table.tasks(self._launch.split_size or sizing.spark_split(table, work, self._slots))
        mapper = partial(task.mapper, WIRE.encode(work), list(map(WIRE.encode, tasks)), s3_settings())
        try:
            with executors.explained():
                values = executors.mapped(self._numbers(len(tasks)), mapper)
                outcomes = executors.reduced(
                    values, len(tasks), lambda _: work.action.state_bytes, task.reducer
                )
        except JobError as error:
            said = re.findall(task.REASON + r"(\S+)", str(error.__cause__))
            raise failure((WIRE.decode(base64.b64decode(x)) for x in said), table) or error from None
        return Outcome.total(map(WIRE.decode, outcomes))

    def keeper(self) -> None:
        return None

    def near(self, out: str) -> str:
        if not self._here and storage.is_local(out):
            with storage.staging(out) as folder:
                self._require_shared([folder], storage.shown(out))
        return out

    def _numbers(self, count: int) -> Any:
        return self._session.range(count, numPartitions=count)

    def _require_shared(self, uris: list[str], shown: str = "") -> None:
        """As everywhere in Spark, a local path must be the same place on every executor."""
        if self._here or not (paths := list(filter(storage.is_local, uris))[:100]):
            return
        with executors.explained():
            looks = executors.mapped(self._numbers(self._slots), partial(task.first_absent, paths)).collect()
        for absent in filter(None, (os.fsdecode(bytes(row.value)) for row in looks)):
            raise InputError(
                f"Spark's executors cannot see {shown or storage.shown(absent)}; use hdfs://, s3:// or a "
                "folder that every node mounts"
            )


@contextmanager
def _new_session(launch: Launch, spark_master: str | None = None, jobconf: Any = None) -> Iterator[Any]:
    settings = {
        "spark.app.name": "mrpca",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": str(launch.progress).lower(),
    }
    if not log.isEnabledFor(logging.DEBUG):
        settings["spark.log.level"] = "OFF"  # a bad cell is no reason for pages of Java traces
    if master := spark_master or (launch.num_cores and f"local[{launch.num_cores}]"):
        settings["spark.master"] = master
    try:
        session = SparkSession.builder.config(map=settings | dict(jobconf or {})).getOrCreate()
    except Exception as error:  # py4j's, or pyspark's own if there is no Java
        lines = str(error).splitlines() or [repr(error)]
        raise JobError(f"Spark did not start: {lines[min(1, len(lines) - 1)].lstrip(': ')}") from error
    with session:
        context = session.sparkContext
        if (
            _is_local(str(context.master)) and context.pythonExec == "python3"
        ):  # which PATH may find elsewhere
            context.pythonExec = sys.executable
        log.info("Running %s on %s", context.applicationId, context.master)
        yield session


def _is_local(master: str) -> bool:
    return master.partition("[")[0] == "local"
