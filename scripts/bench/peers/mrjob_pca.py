"""PCA the usual mrjob way, with one mapper call for each line. Usage: DATA [mrjob's options]

It is written with care: each mapper emits its sums once, and multiplies a thousand rows at a time.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from mrjob.job import MRJob
from mrjob.protocol import JSONValueProtocol


class LineByLinePCA(MRJob):
    OUTPUT_PROTOCOL = JSONValueProtocol
    JOBCONF = {"mapreduce.job.reduces": 1}  # noqa: RUF012

    def mapper_init(self) -> None:
        self.rows: list[np.ndarray] = []
        self.sums: list[Any] = [0, 0, 0]  # n, e, U

    def mapper(self, _: None, line: str) -> None:
        if not line.startswith("x"):  # the header
            self.rows.append(np.array(line.split(","), dtype=float))
        if len(self.rows) == 1000:
            self.add_rows()

    def add_rows(self) -> None:
        X, self.rows = np.array(self.rows), []
        self.sums = [old + new for old, new in zip(self.sums, (len(X), X.sum(axis=0), X.T @ X), strict=True)]

    def mapper_final(self) -> Iterator[tuple[None, list[Any]]]:
        if self.rows:
            self.add_rows()
        yield None, [np.asarray(part).tolist() for part in self.sums]

    def reducer(self, _: None, sums: Iterator[list[Any]]) -> Iterator[tuple[None, list[float]]]:
        n, e, U = (sum(map(np.array, parts)) for parts in zip(*sums, strict=True))
        S = U - np.outer(e, e) / n
        values, _ = np.linalg.eigh(S / np.sqrt(np.outer(S.diagonal(), S.diagonal())))
        yield None, (values[::-1] / values.sum()).tolist()


if __name__ == "__main__":
    LineByLinePCA.run()
