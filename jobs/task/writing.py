"""The action that writes a row for each row that it reads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import pyarrow as pa

from jobs.task.verbs import Verb
from jobs.task.work import Outcome, Part
from pca_core.base.arrays import Rows
from pca_core.base.names import Names
from pca_core.tables import frames
from pca_core.tables.layout import Batch, Split
from pca_core.tables.parts import Parts
from pca_core.tables.table import Task


@dataclass(frozen=True)
class CountedPart(Part):
    counts: dict[str, int]  # what the verb found in its rows


@dataclass(frozen=True, eq=False)
class Transform:
    verb: Verb
    names: Names  # of the output's columns, its partitions included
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
        table, counts = self.rows(batch.X, batch.kept)
        return self.parts.prepare(table), batch.bare, counts

    def rows(self, X: Rows, kept: Any) -> tuple[Any, dict[str, int]]:
        """The output's rows as an Arrow table, and what the verb counted."""
        made, counts = self.verb(X, cells := frames.by_name(kept))
        return pa.Table.from_arrays(list(map((cells | made).get, self.names)), names=list(self.names)), counts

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

        written = tuple(self.parts.write(pieces()))
        return Outcome(parts=(CountedPart(task[0], written, above, below, dict(counts)),))
