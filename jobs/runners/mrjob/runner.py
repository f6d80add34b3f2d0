"""Jobs through mrjob: on this machine as processes, on Hadoop, or on EMR."""

from __future__ import annotations

import io
import logging
import os
import uuid
import zipfile
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any

from jobs.runners import sizing
from jobs.runners.launch import Launch
from jobs.runners.mrjob import feeding
from jobs.runners.mrjob import fixes as mrjob_fixes
from jobs.runners.progress import Progress
from jobs.task import streaming
from jobs.task.work import Outcome, Work
from pca_core.base import codec, parallel, storage
from pca_core.base.errors import InputError, JobError
from pca_core.tables.layout import BadInput, Fault, Split, open_planned
from pca_core.tables.table import Plan

log = logging.getLogger("mrpca")

ROOT = Path(streaming.__file__).parents[2]
CODE = "mrpca.zip"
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

    def __init__(self, launch: Launch) -> None:
        self._launch, self._here = launch, launch.runner == "local"
        self._numbers, self._copies = count(), dict[str, str]()
        self._mrjob = mrjob_fixes.Session(launch.runner, launch.conf_path, launch.runner_options or {})
        self._scratch = f"{storage.resolve(self._mrjob.tmp_dir)}/mrpca-{uuid.uuid4().hex}"
        self._stack = ExitStack()
        self._stack.callback(self._remove_scratch)
        self._stack.callback(self._mrjob.close)
        try:
            storage.make_folder(self._scratch, private=True)
        except BaseException:
            self.close()
            raise

    def run(self, plan: Plan, work: Work, progress: Progress) -> Outcome:
        folder = f"{self._scratch}/job-{next(self._numbers)}"
        plan = replace(plan, files=tuple(parallel.ordered_map(self._reachable, plan.files, UPLOAD_THREADS)))
        cores = self._launch.num_cores or parallel.cores()
        size = self._launch.split_size or (
            sizing.local_split(plan, cores) if self._here else sizing.cluster_split(plan, work)
        )
        piped = {} if self._here else feeding.piped_files(plan, size)
        tasks = feeding.manifest_tasks(plan, size, piped)
        threads = max(cores // len(tasks), 1) if self._here else 1

        uploads = {f"tasks/{i:07d}": streaming.manifest(task) for i, task in enumerate(tasks)}
        uploads[streaming.BRIEF] = codec.encode(streaming.Brief(work, threads, piped, f"{folder}/faults"))
        uploads |= {} if self._here else {CODE: _packages()}
        list(
            parallel.ordered_map(
                lambda name: _put(f"{folder}/{name}", uploads[name]), uploads, UPLOAD_THREADS
            )
        )

        groups = len({whole.group for whole in plan.files})
        defaults = {
            "jobconf": sizing.jobconf(plan, work, groups) | {"mapreduce.job.name": work.action.job},
            "cmdenv": ONE_THREAD | {name: os.environ[name] for name in S3_SETTINGS if name in os.environ},
        }
        if self._launch.runner == "hadoop":  # without Kerberos, a task's process belongs to the user `yarn`
            defaults["cmdenv"]["HADOOP_USER_NAME"] = mrjob_fixes.hadoop_user()
        essentials: dict[str, Any] = {
            "jobconf": {
                "mapreduce.input.fileinputformat.split.minsize": size,
                "mapreduce.job.maps": plan.size // size + 1,  # or no split is smaller than a block
                "mapreduce.job.reduces": int(work.action.job.endswith("summarize")),
                "mapreduce.output.fileoutputformat.compress": "false",
            },
            "cmdenv": {"PYTHONPATH": str(ROOT) if self._here else CODE},
            "upload_files": [
                f"{folder}/{name}#{name}" for name in (streaming.BRIEF, CODE) if name in uploads
            ],
        } | ({"num_cores": cores} if self._here else {})
        inputs = [whole.file.copy or whole.file.uri for whole in piped.values()] + [f"{folder}/tasks"] * bool(
            tasks
        )
        try:
            job = import_module(work.action.job).JOB
            self._mrjob.run(job, inputs, f"{folder}/output", defaults, essentials, progress.reached)
        except JobError as error:
            raise _reason(f"{folder}/faults", plan) or error from None
        parts = map(storage.read, _named(f"{folder}/output", "part-"))
        lines = (line for part in parts for line in part.splitlines())
        return Outcome.total(streaming.outcomes(lines))

    def writes_in_one_task(self, plan: Plan) -> bool:
        return False

    def staging(self, out: str) -> str:
        return storage.beside(out) if self._tasks_reach(out) else storage.beside(f"{self._scratch}/parts")

    def close(self) -> None:
        self._stack.close()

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

    def _remove_scratch(self) -> None:
        try:
            storage.remove(self._scratch)
        except OSError as error:
            log.warning("Could not remove %s: %s", self._scratch, error)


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
    names = sorted(info.base_name for info in storage.children(folder))
    return [f"{folder}/{name}" for name in names if name.startswith(prefix) and not name.startswith(".")]


def _reason(folder: str, plan: Plan) -> Exception | None:
    """Why the job failed, as its tasks wrote it down. Of several faults, the first in the input."""
    reasons = []
    for uri in _named(folder)[:100]:
        with suppress(InputError):  # a task was killed as it wrote
            reasons.append(codec.decode(storage.read(uri)))
    order = {whole.file.uri: i for i, whole in enumerate(plan.files)}
    if faults := [reason for reason in reasons if isinstance(reason, Fault)]:
        return BadInput(min(faults, key=lambda f: (order[f.file.uri], f.offset or 0, f.lines)))
    for is_input_error, message in sorted(reasons, reverse=True):
        return InputError(message) if is_input_error else JobError(f"a task failed: {message}")
    return None
