"""What jobs do with a batch: summarize it, or write its scores or its reconstruction."""

from __future__ import annotations

import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any, ClassVar

import pyarrow as pa

from jobs.task.work import Outcome
from pca_core.base import storage
from pca_core.base.codec import storable
from pca_core.base.names import Names, positions
from pca_core.base.options import Intake, Scoring
from pca_core.features.census import Census
from pca_core.model import Model
from pca_core.summaries.base import Summarizer
from pca_core.summaries.tally import Tally
from pca_core.tables import frames, writers
from pca_core.tables.layout import Batch, Split
from pca_core.tables.table import Task


@storable("summarize")
@dataclass(frozen=True, eq=False)
class Summarize:
    summarizer: Summarizer
    intake: Intake

    job: ClassVar[str] = "jobs.mr_summarize"
    in_one_task = False

    @property
    def state_bytes(self) -> int:
        return self.summarizer.summary_bytes

    def apply(self, batch: Batch, split: Split) -> Outcome:
        tally = Tally.of(batch.X, self.summarizer, self.intake, batch.key)
        return Outcome({split.group: tally + Tally(None, Census(bad_rows=len(batch.skipped)))})

    def collect(self, results: Iterable[Outcome], task: Task) -> Outcome:
        return sum(results, Outcome())


@storable("transform")
@dataclass(frozen=True, eq=False)
class Transform:
    """Rows -> scores, scores -> rows, or both in turn. Each attempt at a task writes a part of its own."""

    model: Model
    scoring: Scoring
    project: bool
    restore: bool
    keep: Names = ()
    keep_as_text: Names = ()  # those whose type differs between files
    folder: str = ""
    format: str = "csv"
    whole_files: bool = False  # each part is a file in its own right, and not a piece of one
    in_one_task: bool = False

    job: ClassVar[str] = "jobs.mr_transform"

    @property
    def reads(self) -> Names:
        return self.model.columns if self.project else self.model.score_names(Scoring())

    @property
    def writes(self) -> Names:
        return self.model.scaling.names if self.restore else self.model.score_names(self.scoring)

    @property
    def state_bytes(self) -> int:
        return self.model.digest.summarizer.summary_bytes // 4

    def apply(self, batch: Batch, split: Split) -> Any:
        if not (rows := batch.X.shape[0]):
            return None
        values = self.model.score(batch.X, self.scoring) if self.project else batch.X
        if self.restore:
            values = self.model.unscore(values, self.scoring)
        table = frames.to_table(values, self.writes)
        for place, name in enumerate(self.keep):
            if batch.kept is not None and name in batch.kept.column_names:
                column = batch.kept[name]
            else:
                partition = split.file.partition
                (i,) = positions([name], list(partition), str(split.file))
                column = pa.repeat(list(partition.values())[i], rows)
            table = table.add_column(
                place, name, column.cast(pa.string()) if name in self.keep_as_text else column
            )
        return writers.WRITERS[self.format].prepare(table)

    def collect(self, results: Iterable[Any], task: Task) -> Outcome:
        results = (result for result in results if result is not None)
        if (first := next(results, None)) is None:
            return Outcome()
        part = f"{self.folder}/{uuid.uuid4().hex}"
        with storage.create(part) as stream:
            writer = writers.part_writer(
                self.format, stream, self.keep + self.writes if self.whole_files else None
            )
            for result in chain([first], results):
                writer.write(result)
            writer.close()
        return Outcome(parts=((task[0], part),))
