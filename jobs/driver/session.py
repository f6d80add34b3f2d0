"""A table and a runner: launch jobs on them, check what comes back, and say where faults are."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import TypeVar

import pyarrow as pa

from jobs.driver import account
from jobs.runners import open_runner
from jobs.runners.launch import Launch, Runner
from jobs.runners.progress import Progress
from jobs.task.work import Action, Outcome, Work
from pca_core.base import budget, notes
from pca_core.base.errors import InputError, JobError
from pca_core.base.names import Names, listed
from pca_core.tables import files
from pca_core.tables.kept import Kept
from pca_core.tables.layout import CHANGED, BadInput, Request, Split
from pca_core.tables.reading import Reading
from pca_core.tables.table import Table

log = logging.getLogger("mrpca")

T = TypeVar("T")


@dataclass
class Session:
    table: Table
    reading: Reading
    launch: Launch
    runner: Runner
    tells_of_gaps: bool = True  # of the columns that some files lack
    _told: tuple[Split, ...] = ()

    @classmethod
    @contextmanager
    def open(cls, table: Table, reading: Reading, launch: Launch) -> Iterator[Session]:
        with open_runner(launch) as runner:
            account.current().snapshot = table.snapshot
            try:
                yield cls(table, reading, launch, runner)
            finally:
                account.current().job_ids += runner.job_ids

    def request(
        self, numbers: Names, na_values: Names, rows: int = 0, keep: Names = (), sparse: bool = True
    ) -> Request:
        rows = rows or budget.block_rows(max(len(numbers), 1))
        most_bad, cores = self.reading.max_bad_rows, self.launch.cores
        return self.table.requesting(
            Request(numbers, keep, na_values, most_bad, rows, sparse, cores, self.runner.memory)
        )

    def run(self, request: Request, action: Action, kept: Kept | None = None) -> Outcome:
        """One job over every row."""

        def job() -> Outcome:
            if not self.table.files:
                return Outcome()
            with closing(Progress(self.table.size, self.launch.progress)) as progress:
                outcome = self.runner.run(
                    self.table, Work(self.table.layouts, request, action), progress, kept
                )
            require_each_once(outcome.done, self.table.files)
            outcome.require_few_bad_rows(request.max_bad_rows)
            return outcome

        outcome = self.explained(job)
        self._require_unchanged()
        account.current().rows = outcome.rows
        account.current().files.update(whole.file.uri for whole in self.table.files)
        if self.table.files != self._told:  # later passes leave out the same rows
            self._told = self.table.files
            notes.tell(self.table.notes(request.numbers) if self.tells_of_gaps else ())
            notes.tell(
                f"Skipped (1 of {outcome.bad_rows:,}): {self.table.explain(x)}" for x in outcome.examples
            )
            if outcome.totals:
                log.info(
                    "Left out as totals: %s",
                    listed(f"{label} ({n:,})" for label, n in outcome.totals.items()),
                )
        return outcome

    def explained(self, read: Callable[[], T]) -> T:
        """Call something that reads the files. If a split cut a quoted cell, call it again uncut."""
        while True:
            try:
                return read()
            except BadInput as error:
                self._require_unchanged()
                if (uncut := self.table.uncut(error.fault)) is None:
                    raise InputError(self.table.explain(error.fault)) from None
                self.table = uncut
            finally:
                pa.default_memory_pool().release_unused()  # neither numpy nor new threads can reuse it

    def _require_unchanged(self) -> None:
        """What was read of a file that changed meanwhile may be a blend of two."""
        for file in files.changed([whole.file for whole in self.table.files]):
            raise InputError(f"{file}: {CHANGED}")


def require_each_once(done: Sequence[Split], files: Sequence[Split]) -> None:
    """The splits that tasks say they did must tile every file, with no gap and no overlap."""
    ranges = defaultdict(list)
    for split in done:
        ranges[split.file.uri].append((split.start, split.stop))
    for whole in files:
        reached = 0
        for start, stop in [*sorted(ranges[whole.file.uri]), (whole.stop, whole.stop)]:
            if start != reached:
                what = "never read" if start > reached else "read twice"
                span = f"{min(start, reached):,} to {max(start, reached):,}"
                raise JobError(f"bytes {span} of {whole.file} were {what}; the result was thrown away")
            reached = stop
