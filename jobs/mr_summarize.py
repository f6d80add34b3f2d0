"""The summary job: each mapper emits its split's (n, e, f, U) or sketch, and one reducer adds them.

python -m jobs.mr_summarize -r hadoop INPUT > summary
mrpca solve summary -o model.npz
"""

from __future__ import annotations

from collections.abc import Iterator

from mrjob.protocol import BytesProtocol

from jobs.streaming import BlockJob
from jobs.work import Outcome
from pca_core.summaries import codec


class MRSummarize(BlockJob):
    INTERNAL_PROTOCOL = BytesProtocol

    def reducer_init(self) -> None:
        self.total = Outcome()

    def reducer(self, task: bytes, tiles: Iterator[bytes]) -> None:
        self.total += codec.decode(codec.untile(tiles))
        self.heartbeat()

    def reducer_final(self) -> None:
        self.emit(self.total)


JOB = MRSummarize

if __name__ == "__main__":
    MRSummarize.main("summarize")
