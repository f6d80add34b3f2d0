"""Hadoop Streaming's lines of text: tasks in, and outcomes out."""

from __future__ import annotations

import base64
import os
import sys
import time
import traceback
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import IO

from mrjob.job import MRJob

from jobs.task import reasons
from jobs.task.wire import WIRE, Brief
from jobs.task.work import Outcome
from pca_core.base import codec, storage
from pca_core.base.errors import InputError
from pca_core.tables.table import Task

BRIEF = "brief.npz"  # in the task's working directory, unless BRIEF_VARIABLE has its path
BRIEF_VARIABLE = "MRPCA_BRIEF"
HEARTBEAT_SECONDS = 10
LEFT_A_REASON = 3  # an exit status, which mrpca-task.sh knows


def manifest(task: Task) -> bytes:
    """A task's splits, as one line."""
    return base64.b64encode(WIRE.encode(task)) + b"\n"


def outcomes(lines: Iterable[bytes]) -> Iterator[Outcome]:
    """Undo `BlockJob.emit`. One outcome's lines come together, in any order."""
    pairs = (line.split(b"\t") for line in lines)
    for _, tiles in groupby(pairs, key=lambda pair: pair[0]):
        yield WIRE.decode(codec.untile(tile for _, tile in tiles), "a task's output")


class BlockJob(MRJob):
    """An MRJob whose records are whole tasks and their outcomes, where mrjob's own are lines."""

    _last_beat = 0.0

    @cached_property
    def brief(self) -> Brief:
        with open(os.environ.get(BRIEF_VARIABLE, BRIEF), "rb") as file:
            return WIRE.decode(file.read(), BRIEF)

    def do(self, task: Task, lines: IO[bytes] | None) -> Outcome:
        return self.brief.work.map(task, self.brief.threads, self.heartbeat, piped=lines)

    def run_mapper(self, step_num: int = 0) -> None:
        self.emit(self.map_pairs(self._tasks(), step_num))

    def run_reducer(self, step_num: int = 0) -> None:
        self.emit(self.reduce_pairs(self._outcomes(), step_num))

    def _outcomes(self) -> Iterator[tuple[None, Outcome]]:
        """All have one key, whatever they were sorted by."""
        for outcome in outcomes(self.stdin):
            self.heartbeat()
            yield None, outcome

    def _tasks(self) -> Iterator[tuple[Task, IO[bytes] | None]]:
        """Some splits to open; or one whose lines Hadoop pipes in, with those lines."""
        path = storage.path_of(os.environ.get("mapreduce_map_input_file", ""))  # noqa: SIM112
        if whole := self.brief.piped.get(path):
            start, length = (int(os.environ[f"mapreduce_map_input_{x}"]) for x in ("start", "length"))
            yield (replace(whole, start=start, stop=start + length),), self.stdin
        else:
            yield from ((WIRE.decode(base64.b64decode(line)), None) for line in self.stdin)

    def emit(self, pairs: Iterable[tuple[None, Outcome]]) -> None:
        """Write each outcome as tiles under one key, which is made from its first split."""
        for _, outcome in pairs:
            key = codec.fingerprint(outcome.done[:1]).encode()
            for tile in codec.tiles(WIRE.encode(outcome)):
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
            traceback.print_exc()
            try:
                storage.write(
                    f"{self.brief.faults}/{uuid.uuid4().hex}", WIRE.encode(reasons.reason_of(error))
                )
            except (OSError, InputError):
                sys.exit(reasons.line(error))  # the last line of stderr, for the job's diagnostics
            sys.exit(LEFT_A_REASON)

    @classmethod
    def main(cls, command: str) -> None:
        """Be a task if Hadoop says so. Otherwise this is a launch: hand the process to the launcher."""
        if not {"--mapper", "--reducer"} & set(sys.argv):
            os.execv(sys.executable, [sys.executable, "-m", "jobs.cli.plain", command, *sys.argv[1:]])
        cls.run()
