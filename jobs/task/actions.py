"""What jobs do with a batch: summarize it, or write its scores or its reconstruction."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from jobs.task.work import Outcome, Part
from pca_core.base.names import Names, positions
from pca_core.features.census import Census
from pca_core.features.recipe import Recipe
from pca_core.models.scorer import Scorer
from pca_core.summaries.base import Summarizer
from pca_core.summaries.tally import Tally
from pca_core.tables import frames
from pca_core.tables.layout import Batch, Split
from pca_core.tables.sink import Parts
from pca_core.tables.table import Task


@dataclass(frozen=True, eq=False)
class Summarize:
    recipe: Recipe
    summarizer: Summarizer
    looks: bool = False  # for extremes, as a first pass does

    job: ClassVar[str] = "jobs.mr_summarize"
    prefers_one_task = False

    @property
    def shares_blas(self) -> bool:
        return self.summarizer.shares_blas

    @property
    def state_bytes(self) -> int:
        return self.summarizer.summary_bytes

    def apply(self, batch: Batch, split: Split) -> Outcome:
        locate = batch.place if self.looks else None
        tally = Tally.of(batch.X, self.recipe, self.summarizer, batch.key, locate)
        return Outcome({split.group: tally + Tally(None, Census(bad_rows=len(batch.skipped)))})

    def collect(self, results: Iterable[Outcome], task: Task) -> Outcome:
        return sum(results, Outcome())


@dataclass(frozen=True)
class Passing:
    """The input's columns that pass through to the output."""

    names: Names = ()
    in_files: Names = ()  # the others are partitions
    as_text: Names = ()  # those whose type differs between files

    def column(self, name: str, batch: Batch, split: Split) -> Any:
        if name in self.in_files:
            return batch.kept[name].cast(pa.string()) if name in self.as_text else batch.kept[name]
        partition = split.file.partition
        (i,) = positions([name], list(partition), str(split.file))
        return pa.repeat(pa.scalar(list(partition.values())[i], pa.string()), batch.X.shape[0])


@dataclass(frozen=True, eq=False)
class Transform:
    """Rows -> scores, scores -> rows, or both in turn."""

    scorer: Scorer
    project: bool
    restore: bool
    passing: Passing
    vector: str | None  # the dtype of the one column of lists that holds the scores, if they are to be one
    parts: Parts
    prefers_one_task: bool  # its one part would be the output, with no copying

    job: ClassVar[str] = "jobs.mr_transform"
    shares_blas = False

    @property
    def state_bytes(self) -> int:
        return self.scorer.projection.components.nbytes

    def apply(self, batch: Batch, split: Split) -> tuple[Any, tuple[int, int]]:
        if not batch.X.shape[0]:
            return None, batch.bare
        values = self.scorer.score(batch.X, single=self.vector == "float32") if self.project else batch.X
        if self.restore:
            values = self.scorer.unscore(values)
        names, columns = (
            self.parts.contents.names,
            [self.passing.column(n, batch, split) for n in self.passing.names],
        )
        if self.vector:
            k = self.scorer.projection.k
            columns.append(frames.to_vectors(np.asarray(values[:, :k], self.vector)))
            values = values[:, k:]
        columns += frames.to_table(values, names[len(columns) :]).columns
        return self.parts.writer.prepare(pa.Table.from_arrays(columns, names=list(names))), batch.bare

    def collect(self, results: Iterable[tuple[Any, tuple[int, int]]], task: Task) -> Outcome:
        above = below = 0

        def pieces() -> Iterator[Any]:
            nonlocal above, below
            for prepared, bare in results:
                if prepared is not None:
                    above, below = above + below + bare[0], 0
                    yield prepared
                below += bare[1]

        first = next(rest := pieces(), None)
        written = None if first is None else self.parts.write(chain([first], rest))
        return Outcome(parts=(Part(task[0], written, above, below),))
