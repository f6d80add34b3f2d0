"""Some files and a runner: launch jobs on them, check what comes back, and say where faults are."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TypeVar

import pyarrow as pa

from jobs.runners import open_runner
from jobs.runners.launch import Launch, Runner
from jobs.runners.progress import Progress
from jobs.task.actions import Summarize
from jobs.task.work import Action, Outcome, Work
from pca_core.base.errors import InputError, JobError
from pca_core.base.names import Names
from pca_core.base.options import Intake, Options, Reading
from pca_core.features.block import Block
from pca_core.summaries import tally
from pca_core.summaries.base import Summarizer
from pca_core.summaries.digest import Digest
from pca_core.tables import sampling
from pca_core.tables.layout import BadInput, Request, Split
from pca_core.tables.listing import File
from pca_core.tables.table import Plan

log = logging.getLogger("mrpca")

T = TypeVar("T")


class Session:
    def __init__(self, plan: Plan, runner: Runner, launch: Launch, request: Request) -> None:
        self.plan, self.runner, self._launch, self._request = plan, runner, launch, request

    @classmethod
    @contextmanager
    def open(
        cls, files: Sequence[File], reading: Reading, intake: Intake, launch: Launch
    ) -> Iterator[Session]:
        plan = Plan.of(files, reading, intake.na_values)
        with closing(open_runner(launch)) as runner:
            yield cls(plan, runner, launch, Request((), (), intake.na_values, reading.max_bad_rows))

    def request(self, numbers: Names, keep: Names = (), summary_bytes: int = 0, widest: int = 0) -> Request:
        rows = tally.block_rows(max(len(numbers), widest), summary_bytes)
        return replace(self._request, numbers=numbers, keep=keep, rows=rows, sparse=widest < len(numbers))

    def run(self, request: Request, action: Action) -> Outcome:
        """One job over every row."""

        def job() -> Outcome:
            if not self.plan.files:
                return Outcome()
            with closing(Progress(self.plan.size, self._launch.progress)) as progress:
                outcome = self.runner.run(self.plan, Work(self.plan.layouts, request, action), progress)
            require_each_once(outcome.done, self.plan.files)
            outcome.require_few_bad_rows(request.max_bad_rows)
            return outcome

        outcome = self.explained(job)
        for fault in outcome.examples:
            log.warning("Skipped (1 of %s): %s", f"{outcome.bad_rows:,}", self.plan.explain(fault))
        return outcome

    def explained(self, read: Callable[[], T]) -> T:
        """Call something that reads the files. If a split cut a quoted cell, call it again uncut."""
        while True:
            try:
                return read()
            except BadInput as error:
                if (uncut := self.plan.uncut(error.fault)) is None:
                    raise InputError(self.plan.explain(error.fault)) from None
                self.plan = uncut
            finally:
                pa.default_memory_pool().release_unused()  # neither numpy nor new threads can reuse it


class FileSource:
    """A session's files, as a source for any method."""

    def __init__(self, session: Session, options: Options) -> None:
        self._session, self._options = session, options
        self.columns, self._skipped = session.plan.choose(options.intake)
        self._inputs = tally.inputs(self.columns, options.intake)
        session.plan.require(self._inputs, "; mend the file, or --exclude the column")

    def summarize(self, summarizer: Summarizer) -> Digest:
        return self.summarize_groups(summarizer)[""]

    def summarize_groups(self, summarizer: Summarizer) -> dict[str, Digest]:
        """One pass, and a digest for each `group` of the plan's files."""
        request = self._session.request(self._inputs, summary_bytes=summarizer.summary_bytes)
        tallies = self._session.run(request, Summarize(summarizer, self._options.intake)).tallies
        groups = dict.fromkeys(whole.group for whole in self._session.plan.files)
        return {
            g: tallies.get(g, tally.NOTHING).digest(summarizer, self._skipped, self._options) for g in groups
        }

    def sample(self) -> Block:
        session, intake = self._session, self._options.intake
        rows = session.explained(lambda: sampling.sample(session.plan, session.request(self._inputs), intake))
        return tally.block_of(rows, self.columns, intake)[0]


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
