"""The transform job, map only: each mapper writes its split's scores, and emits the name of that part.

Hadoop keeps the output of one attempt at each task, so the launcher publishes each part once.

    python -m jobs.mr_transform -r hadoop --model model.npz INPUT -o OUT
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO

from jobs.task.streaming import BlockJob
from jobs.task.work import Outcome
from pca_core.tables.table import Task


class MRTransform(BlockJob):
    def mapper(self, task: Task, lines: IO[bytes] | None) -> Iterator[tuple[None, Outcome]]:
        yield None, self.do(task, lines)


JOB = MRTransform

if __name__ == "__main__":
    MRTransform.main("transform")
