"""Tasks as threads of this process. mrjob's inline runner is serial, and first copies all input by line."""

from __future__ import annotations

from concurrent.futures import CancelledError
from threading import Event

from jobs.runners import sizing
from jobs.runners.launch import Launch
from jobs.runners.progress import Progress
from jobs.task.work import Outcome, Work
from pca_core.base import parallel, storage
from pca_core.tables.delimited.layout import TextLayout
from pca_core.tables.table import Plan


class InlineRunner:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch

    def run(self, plan: Plan, work: Work, progress: Progress) -> Outcome:
        cores = self._launch.num_cores or parallel.cores()
        size = self._launch.split_size or sizing.inline_split(plan, cores)
        tasks = [plan.files] if work.action.in_one_task else plan.tasks(size)
        workers = sizing.inline_workers(plan, work, cores)
        in_full_waves = len(tasks) - len(tasks) % workers
        over = Event()

        def report(rows: int, size: int) -> None:
            if over.is_set():
                raise CancelledError
            progress.read(rows, size)

        def mapper(number: int) -> Outcome:
            """Cores that no task of the same wave would use go to this one's batches."""
            wave = workers if number < in_full_waves else len(tasks) - in_full_waves
            return work.map(tasks[number], -(-cores // wave), report)

        with parallel.one_blas_thread():
            return Outcome.total(
                parallel.ordered_map(mapper, range(len(tasks)), min(workers, len(tasks)), over)
            )

    def writes_in_one_task(self, plan: Plan) -> bool:
        """Not if there are several files to decompress, or to fetch: a task reads on one thread."""
        compressed = any(isinstance(x, TextLayout) and x.coding.compression for x in plan.layouts)
        slow = compressed or any(whole.file.is_remote for whole in plan.files)
        return not (self._launch.split_size or (slow and len(plan.files) > 1))

    def staging(self, out: str) -> str:
        return storage.beside(out)

    def close(self) -> None:
        pass
