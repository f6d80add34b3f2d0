"""The summary job: each mapper emits its split's (n, e, f, U) or sketch, and one reducer adds them.

python -m jobs.mr_summarize -r hadoop INPUT > summary
mrpca solve summary -o model.npz
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import IO

from jobs.task.streaming import BlockJob
from jobs.task.work import Outcome
from pca_core.tables.table import Task


class MRSummarize(BlockJob):
    def mapper(self, task: Task, lines: IO[bytes] | None) -> Iterator[tuple[None, Outcome]]:
        """Splits -> batches -> recipe -> summarizer -> the sum of their summaries."""
        yield None, self.do(task, lines)

    def reducer(self, key: None, outcomes: Iterable[Outcome]) -> Iterator[tuple[None, Outcome]]:
        yield key, Outcome.total(outcomes)


JOB = MRSummarize

if __name__ == "__main__":
    MRSummarize.main("summarize")
