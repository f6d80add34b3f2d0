"""Jobs through mrjob: on this machine as processes, on Hadoop, or on EMR."""

from __future__ import annotations

import glob
import io
import logging
import os
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any

from jobs.runners import sizing
from jobs.runners.launch import Launch
from jobs.runners.mrjob import feeding, fixes
from jobs.runners.progress import Progress
from jobs.task import streaming
from jobs.task.wire import WIRE, Brief
from jobs.task.work import Outcome, Work
from pca_core.base import parallel, storage
from pca_core.base.budget import Budget
from pca_core.base.errors import InputError, JobError
from pca_core.tables.kept import Kept
from pca_core.tables.layout import BadInput, Fault, Split, open_planned
from pca_core.tables.table import Table

log = logging.getLogger("mrpca")

ROOT = Path(streaming.__file__).parents[2]
CODE = "mrpca.zip"
NODE_MEMORY = "3G"  # in place of --memory, as the launcher cannot see the nodes
UPLOAD_THREADS = 32  # closing a file on HDFS is mostly waiting
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Tasks are told where S3 is. They are never told a credential: job settings are readable by all.
S3_SETTINGS = (
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_EC2_METADATA_DISABLED",
)


class StreamingRunner:
    """Holds a scratch folder that tasks can reach, so that local input is uploaded once for all passes."""

    def __init__(self, launch: Launch, mrjob: fixes.Session, scratch: str) -> None:
        self._launch, self._here, self._mrjob, self._scratch = (
            launch,
            launch.runner == "local",
            mrjob,
            scratch,
        )
        self._numbers, self._copies = count(), dict[str, str]()
        self.job_ids = mrjob.job_ids
        budget = Budget.of(launch.memory or (None if self._here else NODE_MEMORY))
        self.memory = budget.readers // (launch.cores if self._here else 1)

    @classmethod
    @contextmanager
    def open(cls, launch: Launch) -> Iterator[StreamingRunner]:
        mrjob = fixes.Session(launch.runner, launch.conf_path, launch.runner_options or {})
        with _scratch(storage.resolve(mrjob.tmp_dir)) as scratch, closing(mrjob):
            yield cls(launch, mrjob, scratch)

    def run(self, table: Table, work: Work, progress: Progress, kept: Kept | None) -> Outcome:
        folder = f"{self._scratch}/job-{next(self._numbers)}"
        table = replace(
            table, files=tuple(parallel.ordered_map(self._reachable, table.files, UPLOAD_THREADS))
        )
        cores = self._launch.cores
        size = self._launch.split_size or (
            sizing.local_split(table, cores) if self._here else sizing.cluster_split(table, work)
        )
        piped = {} if self._here else feeding.piped_files(table, size)
        tasks = feeding.manifest_tasks(table, size, piped)
        threads = max(cores // len(tasks), 1) if self._here else 1

        uploads = {f"tasks/{i:07d}": streaming.manifest(task) for i, task in enumerate(tasks)}
        uploads[streaming.BRIEF] = WIRE.encode(Brief(work, threads, piped, f"{folder}/faults"))
        uploads |= {} if self._here else {CODE: _packages()}
        list(
            parallel.ordered_map(
                lambda name: _put(f"{folder}/{name}", uploads[name]), uploads, UPLOAD_THREADS
            )
        )

        groups = len({whole.group for whole in table.files})
        defaults = {
            "jobconf": sizing.jobconf(table, work, groups) | {"mapreduce.job.name": work.action.job},
            "cmdenv": ONE_THREAD | {name: os.environ[name] for name in S3_SETTINGS if name in os.environ},
        }
        if self._launch.runner == "hadoop":  # without Kerberos, a task's process belongs to the user `yarn`
            defaults["cmdenv"]["HADOOP_USER_NAME"] = fixes.hadoop_user()
        job = import_module(work.action.job).JOB
        essentials: dict[str, Any] = {
            "jobconf": {
                "mapreduce.input.fileinputformat.split.minsize": size,
                "mapreduce.job.maps": table.size // size + 1,  # or no split is smaller than a block
                "mapreduce.job.reduces": int(job([]).steps()[0].has_explicit_reducer),
                "mapreduce.output.fileoutputformat.compress": "false",
            }
        }
        if self._here:  # nothing is uploaded: mrjob would take a `#` in the path for the start of a name
            variables = {"PYTHONPATH": str(ROOT), streaming.BRIEF_VARIABLE: f"{folder}/{streaming.BRIEF}"}
            essentials |= {"cmdenv": variables, "num_cores": cores, "local_tmp_dir": self._scratch}
        else:
            shipped = [f"{folder}/{name}#{name}" for name in (streaming.BRIEF, CODE)]
            essentials |= {"cmdenv": {"PYTHONPATH": CODE}, "upload_files": shipped}
        # mrjob takes a local folder in no order, and the first fault in the input is the one to report.
        manifests = [x for x in uploads if x.startswith("tasks/")] if self._here else ["tasks"] * bool(tasks)
        inputs = [whole.file.copy or whole.file.uri for whole in piped.values()] + [
            f"{glob.escape(folder) if self._here else folder}/{x}" for x in manifests
        ]
        try:
            self._mrjob.run(job, inputs, f"{folder}/output", defaults, essentials, progress.reached)
        except JobError as error:
            raise _reason(f"{folder}/faults", table) or error from None
        parts = map(storage.read, _named(f"{folder}/output", "part-"))
        lines = (line for part in parts for line in part.splitlines())
        return Outcome.total(streaming.outcomes(lines))

    def keeper(self) -> None:
        return None

    def near(self, out: str) -> str:
        return out if self._tasks_reach(out) else f"{self._scratch}/parts"

    def _tasks_reach(self, uri: str) -> bool:
        return self._here or uri.startswith(("s3://", self._scratch.partition("/")[0]))

    def _reachable(self, whole: Split) -> Split:
        file = whole.file
        if self._tasks_reach(file.uri):
            return whole
        if file.uri not in self._copies:
            copy = self._copies[file.uri] = f"{self._scratch}/input/{uuid.uuid4().hex}"
            open_planned(file).close()
            with storage.create(copy) as stream:
                storage.copy(file.uri, stream)
        return replace(whole, file=replace(file, copy=self._copies[file.uri]))


@contextmanager
def _scratch(tmp_dir: str) -> Iterator[str]:
    """A private folder. On a cluster its name must not be hidden, or Hadoop would pass over what is in it."""
    if storage.is_local(tmp_dir):
        with storage.staging(f"{tmp_dir}/mrpca") as folder:
            yield folder
        return
    folder, wanted = f"{tmp_dir}/mrpca-{uuid.uuid4().hex}", False
    try:
        storage.make_folder(folder, private=True)
        yield folder
    except storage.Unpublished as error:
        wanted = folder in str(error)
        raise
    finally:
        try:
            if not wanted:
                storage.remove(folder)
        except OSError as error:
            log.warning("Could not remove %s: %s", folder, error)


def _put(uri: str, data: bytes) -> None:
    with storage.create(uri) as stream:
        stream.write(data)


def _packages() -> bytes:
    """Both packages, as a zip that Python imports from."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", strict_timestamps=False) as archive:
        for package in ("jobs", "pca_core"):
            for path in sorted((ROOT / package).rglob("*.py")):
                archive.write(path, path.relative_to(ROOT))
    return data.getvalue()


def _named(folder: str, prefix: str = "") -> list[str]:
    names = sorted(entry.name for entry in storage.children(folder))
    return [f"{folder}/{name}" for name in names if name.startswith(prefix) and not name.startswith(".")]


def _reason(folder: str, table: Table) -> Exception | None:
    """Why the job failed, as its tasks wrote it down. Of several faults, the first in the input."""
    reasons = []
    for uri in _named(folder)[:100]:
        with suppress(InputError):  # a task was killed as it wrote
            reasons.append(WIRE.decode(storage.read(uri)))
    order = {whole.file.uri: i for i, whole in enumerate(table.files)}
    if faults := [reason for reason in reasons if isinstance(reason, Fault)]:
        return BadInput(min(faults, key=lambda f: (order[f.file.uri], f.offset or 0, f.lines)))
    for is_input_error, message in sorted(reasons, reverse=True):
        return InputError(message) if is_input_error else JobError(f"a task failed: {message}")
    return None
