"""The summary job: each mapper emits its split's (n, e, f, U) or sketch, and one reducer adds them.

python -m jobs.mr_summarize -r hadoop INPUT > summary
mrpca solve summary -o model.npz
"""

from __future__ import annotations

from jobs.task.streaming import BlockJob, outcomes
from jobs.task.work import Outcome


class MRSummarize(BlockJob):
    def reducer(self, key: bytes, values: object) -> None:
        """Never called. Defining it is what gives the step a reducer."""

    def run_reducer(self, step_num: int = 0) -> None:
        self.emit(Outcome.total(map(self.heard, outcomes(self.stdin))))

    def heard(self, outcome: Outcome) -> Outcome:
        self.heartbeat()
        return outcome


JOB = MRSummarize

if __name__ == "__main__":
    MRSummarize.main("summarize")
