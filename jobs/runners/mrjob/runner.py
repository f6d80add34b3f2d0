"""Jobs through mrjob: on this machine as processes, on Hadoop, or on EMR."""

from __future__ import annotations

import glob
import logging
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any

from jobs.runners import sizing
from jobs.runners.launch import Launch
from jobs.runners.mrjob import feeding
from jobs.runners.mrjob.adapter import WRAPPER, Opts
from jobs.runners.mrjob.session import Session
from jobs.runners.progress import Progress
from jobs.runners.remote import failure, s3_settings
from jobs.task import streaming
from jobs.task.wire import WIRE, Brief
from jobs.task.work import Outcome, Work
from pca_core.base import bundle, parallel, storage
from pca_core.base.budget import Budget
from pca_core.base.errors import InputError, JobError
from pca_core.base.storage.hdfs import config
from pca_core.base.storage.places import parts
from pca_core.tables.kept import Kept
from pca_core.tables.layout import Split, open_planned
from pca_core.tables.table import Table

log = logging.getLogger("mrpca")

CODE = "mrpca.zip"
UPLOAD_THREADS = 32  # closing a file on HDFS is mostly waiting


class StreamingRunner:
    """Holds a scratch folder that tasks can reach, so that local input is uploaded once for all passes."""

    def __init__(self, launch: Launch, mrjob: Session, scratch: str) -> None:
        self._launch, self._mrjob, self._scratch = launch, mrjob, scratch
        self._here = launch.runner == "local"
        self._numbers, self._copies = count(), dict[str, str]()
        self._outputs: list[str] = []
        self.job_ids = mrjob.job_ids
        budget = Budget.of(launch.memory or (None if self._here else sizing.NODE_MEMORY))
        self.memory = budget.readers // (launch.cores if self._here else 1)

    @classmethod
    @contextmanager
    def open(cls, launch: Launch) -> Iterator[StreamingRunner]:
        mrjob = Session(launch.runner, launch.conf_path, launch.runner_options or {})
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

        job = import_module(work.action.job).JOB
        manifests = {f"tasks/{i:07d}": streaming.manifest(task) for i, task in enumerate(tasks)}
        brief = WIRE.encode(Brief(work, threads, piped, f"{folder}/faults"))
        code = {} if self._here else _code(job)
        _put_all(folder, manifests | code | {streaming.BRIEF: brief})

        inputs = [config.locate(whole.file.copy or whole.file.uri) for whole in piped.values()]
        if self._here:  # mrjob takes a folder in no order, and the first fault in the input is to be reported
            inputs += [f"{glob.escape(folder)}/{name}" for name in manifests]
        elif manifests:
            inputs.append(f"{folder}/tasks")
        adds = job([]).steps()[0].has_explicit_reducer
        mappers = len(tasks) + sum(-(-whole.size // size) for whole in piped.values())
        defaults = self._defaults(table, work, sizing.jobconf(table, work, mappers, adds))
        essentials = self._essentials(folder, size, table.size // size + 1, adds)
        script = job.mr_job_script() if self._here else f"{folder}/{_script(job).name}"
        try:
            self._mrjob.run(job, script, inputs, f"{folder}/output", defaults, essentials, progress.reached)
        except JobError as error:
            raise failure(_reasons(f"{folder}/faults"), table) or error from None
        outputs = map(storage.read, _named(f"{folder}/output", "part-"))
        return Outcome.total(streaming.outcomes(line for output in outputs for line in output.splitlines()))

    def keeper(self) -> None:
        return None

    def near(self, out: str) -> str:
        self._outputs.append(place := out if self._tasks_reach(out) else f"{self._scratch}/parts")
        return place

    def _defaults(self, table: Table, work: Work, sizes: dict[str, str]) -> Opts:
        """The options that the user's override."""
        jobconf = sizes | {"mapreduce.job.name": work.action.job}
        if self._launch.runner == "hadoop":
            jobconf["mapreduce.job.hdfs-servers"] = self._name_services(table)
        variables = sizing.ONE_THREAD | ({} if self._here else sizing.IN_CONTAINER | s3_settings())
        return {"jobconf": jobconf, "cmdenv": variables}

    def _essentials(self, folder: str, split_size: int, splits: int, adds: bool) -> Opts:
        """And those that they do not."""
        jobconf = {
            "mapreduce.input.fileinputformat.split.minsize": split_size,
            "mapreduce.job.maps": splits,  # or none is smaller than a block
            "mapreduce.output.fileoutputformat.compress": "false",
        }
        if self._here or not adds:
            jobconf["mapreduce.job.reduces"] = int(adds)
        if self._here:  # nothing is uploaded: mrjob would take a `#` in the path for the start of a name
            variables = {
                "PYTHONPATH": str(bundle.ROOT),
                streaming.BRIEF_VARIABLE: f"{folder}/{streaming.BRIEF}",
            }
            cores = self._launch.cores
            return {
                "jobconf": jobconf,
                "cmdenv": variables,
                "num_cores": cores,
                "local_tmp_dir": self._scratch,
            }
        shipped = [f"{folder}/{name}#{name}" for name in (streaming.BRIEF, CODE, WRAPPER.name)]
        private = {"hadoop_tmp_dir": folder} if self._launch.runner == "hadoop" else {}
        return {"jobconf": jobconf, "cmdenv": {"PYTHONPATH": CODE}, "upload_files": shipped, **private}

    def _tasks_reach(self, uri: str) -> bool:
        return (
            self._here
            or uri.startswith("s3://")
            or (storage.is_hdfs(uri) and self._launch.runner == "hadoop")
        )

    def _name_services(self, table: Table) -> str:
        """Under Kerberos, Hadoop fetches tokens only for those that it reads itself, and these."""
        places = [self._scratch, *self._outputs, *(x.file.copy or x.file.uri for x in table.files)]
        services = {parts(config.locate(uri))[1] for uri in places if storage.is_hdfs(uri)}
        return ",".join(f"hdfs://{service}" for service in sorted(services))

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


def _script(job: Any) -> Path:
    return Path(job.mr_job_script())


def _code(job: Any) -> dict[str, bytes]:
    """All that a task runs. mrjob would upload its part one file after another."""
    files = {path.name: path.read_bytes() for path in (_script(job), WRAPPER)}
    return files | {CODE: bundle.zipped("jobs", "pca_core")}


def _put_all(folder: str, files: dict[str, bytes]) -> None:
    def put(name: str) -> None:
        with storage.create(f"{folder}/{name}") as stream:
            stream.write(files[name])

    list(parallel.ordered_map(put, files, UPLOAD_THREADS))


def _named(folder: str, prefix: str = "") -> list[str]:
    names = sorted(entry.name for entry in storage.children(folder))
    return [f"{folder}/{name}" for name in names if name.startswith(prefix) and not name.startswith(".")]


def _reasons(folder: str) -> Iterator[Any]:
    """Why tasks failed, as they wrote it down."""
    with suppress(OSError):  # whatever failed the job may fail us too
        for uri in _named(folder)[:100]:
            with suppress(InputError):  # a task was killed as it wrote
                yield WIRE.decode(storage.read(uri))
