"""The action that writes a row for each row that it reads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, ClassVar

import pyarrow as pa

from jobs.task.verbs import Verb
from jobs.task.work import Outcome, Part
from pca_core.tables import frames
from pca_core.tables.layout import Batch, Split
from pca_core.tables.sink import Parts
from pca_core.tables.table import Task


@dataclass(frozen=True)
class CountedPart(Part):
    counts: dict[str, int]  # what the verb found in its rows


@dataclass(frozen=True, eq=False)
class Transform:
    verb: Verb
    parts: Parts
    prefers_one_task: bool  # its one part would be the output, with no copying

    job: ClassVar[str] = "jobs.mr_transform"
    shares_blas = False

    @property
    def state_bytes(self) -> int:
        return self.verb.state_bytes

    def apply(self, batch: Batch, split: Split) -> tuple[Any, tuple[int, int], dict[str, int]]:
        if not batch.X.shape[0]:
            return None, batch.bare, {}
        cells, names = frames.by_name(batch.kept), self.parts.contents.names
        made, counts = self.verb(batch.X, cells)
        table = pa.Table.from_arrays(list(map((cells | made).get, names)), names=list(names))
        return self.parts.writer.prepare(table), batch.bare, counts

    def collect(self, results: Iterable[tuple[Any, tuple[int, int], dict[str, int]]], task: Task) -> Outcome:
        above, below, counts = 0, 0, Counter[str]()

        def pieces() -> Iterator[Any]:
            nonlocal above, below
            for prepared, bare, found in results:
                counts.update(found)
                if prepared is not None:
                    above, below = above + below + bare[0], 0
                    yield prepared
                below += bare[1]

        first = next(rest := pieces(), None)
        written = None if first is None else self.parts.write(chain([first], rest))
        return Outcome(parts=(CountedPart(task[0], written, above, below, dict(counts)),))
