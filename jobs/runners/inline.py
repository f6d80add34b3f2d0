"""Tasks as threads of this process. mrjob's inline runner is serial, and first copies all input by line."""

from __future__ import annotations

from concurrent.futures import CancelledError
from contextlib import nullcontext
from dataclasses import replace
from threading import Event

from jobs.runners import sizing
from jobs.runners.launch import Launch
from jobs.runners.progress import Progress
from jobs.task.work import Outcome, Work
from pca_core.base import parallel
from pca_core.base.budget import Budget
from pca_core.tables.kept import Kept
from pca_core.tables.table import Table, Task


class InlineRunner:
    def __init__(self, launch: Launch) -> None:
        self._launch, self._budget = launch, Budget.of(launch.memory)
        self.memory = self._budget.readers
        self.job_ids: list[str] = []

    def run(self, table: Table, work: Work, progress: Progress, kept: Kept | None) -> Outcome:
        cores, tasks = self._launch.cores, self._tasks(table, work)
        workers = min(sizing.inline_workers(table, cores, self.memory), len(tasks))
        work = replace(work, request=replace(work.request, memory=self.memory // workers))
        in_full_waves = len(tasks) - len(tasks) % workers
        over = Event()

        def report(rows: int, size: int) -> None:
            if over.is_set():
                raise CancelledError
            progress.read(rows, size)

        def mapper(number: int) -> Outcome:
            """Cores that no task of the same wave would use go to this one's batches."""
            wave = workers if number < in_full_waves else len(tasks) - in_full_waves
            return work.map(tasks[number], -(-cores // wave), report, kept=kept)

        shared = work.action.shares_blas and not self._launch.num_cores
        with nullcontext() if shared or table.size < sizing.SMALL_BYTES else parallel.one_blas_thread():
            return Outcome.total(parallel.ordered_map(mapper, range(len(tasks)), workers, over))

    def keeper(self) -> Kept:
        return Kept(self._budget.kept)

    def near(self, out: str) -> str:
        return out

    def _tasks(self, table: Table, work: Work) -> list[Task]:
        """One task can use all the cores, but not to decompress or to fetch several files."""
        size = self._launch.split_size
        serial = any(x.is_serial for x in table.layouts) or any(whole.file.is_remote for whole in table.files)
        if work.action.prefers_one_task and not (size or (serial and len(table.files) > 1)):
            return [table.files]
        return table.tasks(size or sizing.inline_split(table, self._launch.cores))
