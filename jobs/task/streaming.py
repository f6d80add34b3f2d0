"""What a task does on a node: find its splits, do the work, and speak Hadoop Streaming's lines of text."""

from __future__ import annotations

import base64
import os
import sys
import time
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from mrjob.job import MRJob

import jobs.task.actions  # noqa: F401  (decoding needs its classes)
from jobs.task.work import Outcome, Work
from pca_core.base import codec, parallel, storage
from pca_core.base.errors import InputError
from pca_core.tables.layout import BadInput, Split
from pca_core.tables.table import Task

BRIEF = "brief.npz"
HEARTBEAT_SECONDS = 10


@codec.storable("brief")
@dataclass(frozen=True, eq=False)
class Brief:
    """The file that every task of a job finds in its working directory."""

    work: Work
    threads: int
    piped: dict[str, Split]  # path -> a file that Hadoop splits and pipes in; other input is manifests
    faults: str  # the folder in which a failing task says why


def manifest(task: Task) -> bytes:
    """A task's splits, as one line."""
    return base64.b64encode(codec.encode(task)) + b"\n"


def outcomes(lines: Iterable[bytes]) -> Iterator[Outcome]:
    """Undo `BlockJob.emit`. One outcome's lines come together, in any order."""
    pairs = (line.split(b"\t") for line in lines)
    for _, tiles in groupby(pairs, key=lambda pair: pair[0]):
        yield codec.decode(codec.untile(tile for _, tile in tiles), "a task's output")


class BlockJob(MRJob):
    """An MRJob whose mapper takes megabytes at a time. mrjob's own loop makes a call for each line."""

    _last_beat = 0.0

    @cached_property
    def brief(self) -> Brief:
        with open(BRIEF, "rb") as file:
            return codec.decode(file.read(), BRIEF)

    def mapper(self, key: None, value: bytes) -> None:
        """Never called. Defining it is what gives the step a mapper."""

    def run_mapper(self, step_num: int = 0) -> None:
        work, threads = self.brief.work, self.brief.threads
        path = storage.path_of(os.environ.get("mapreduce_map_input_file", ""))  # noqa: SIM112
        with parallel.one_blas_thread():
            if whole := self.brief.piped.get(path):
                start, length = (int(os.environ[f"mapreduce_map_input_{x}"]) for x in ("start", "length"))
                split = replace(whole, start=start, stop=start + length)
                self.emit(work.map((split,), threads, self.heartbeat, piped=self.stdin))
            else:
                for line in self.stdin:
                    self.emit(work.map(codec.decode(base64.b64decode(line)), threads, self.heartbeat))

    def emit(self, outcome: Outcome) -> None:
        """Write an outcome as tiles under one key, which is made from its first split."""
        key = codec.fingerprint(outcome.done[:1]).encode()
        for tile in codec.tiles(codec.encode(outcome)):
            self.stdout.write(b"%s\t%s\n" % (key, tile))
        self.stdout.flush()

    def heartbeat(self, *_: int) -> None:
        """Hadoop kills a task that is silent for ten minutes."""
        if time.monotonic() - self._last_beat > HEARTBEAT_SECONDS:
            self._last_beat = time.monotonic()
            self.set_status("working")

    def execute(self) -> None:
        """A failing task leaves its reason where the launcher looks: Hadoop passes on only an exit code."""
        try:
            super().execute()
        except Exception as error:
            reason = (
                error.fault if isinstance(error, BadInput) else (isinstance(error, InputError), _line(error))
            )
            storage.write(f"{self.brief.faults}/{uuid.uuid4().hex}", codec.encode(reason))
            raise

    @classmethod
    def main(cls, command: str) -> None:
        """Be a task if Hadoop says so. Otherwise this is a launch: hand the process to the launcher."""
        if not {"--mapper", "--reducer"} & set(sys.argv):
            os.execv(sys.executable, [sys.executable, "-m", "jobs.cli.plain", command, *sys.argv[1:]])
        cls.run()


def _line(error: Exception) -> str:
    text = " ".join(str(error).split())
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"
