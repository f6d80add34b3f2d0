"""The action that sums each batch."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from jobs.task.work import Outcome
from pca_core.features.census import Census
from pca_core.features.recipe import Recipe
from pca_core.summaries.base import Summarizer
from pca_core.summaries.tally import Tally
from pca_core.tables import frames
from pca_core.tables.arrow import levels
from pca_core.tables.layout import Batch, Split
from pca_core.tables.table import Task

SLACK = 1.5  # a batch's share of the rows may be so many times its share of the bytes


@dataclass(frozen=True, eq=False)
class Summarize:
    recipe: Recipe
    summarizer: Summarizer
    looks_among: int = 0  # in a first pass, which looks for extremes and draws a sample: the input's bytes

    job: ClassVar[str] = "jobs.mr_summarize"
    prefers_one_task = False

    @property
    def shares_blas(self) -> bool:
        return self.summarizer.shares_blas

    @property
    def state_bytes(self) -> int:
        return self.summarizer.summary_bytes

    def apply(self, batch: Batch, split: Split) -> Outcome:
        locate, share = (
            batch.place if self.looks_among else None,
            SLACK * batch.size / (self.looks_among or 1),
        )
        cells, seen = frames.by_name(batch.kept), set[str]()
        keys = levels.beside(np.empty((batch.X.shape[0], 0)), cells, self.recipe.intake.na_values, seen)
        tally = Tally.of(batch.X, self.recipe, self.summarizer, batch.key, locate, share, keys).naming(seen)
        return Outcome({split.group: tally + Tally(None, Census(bad_rows=len(batch.skipped)))})

    def collect(self, results: Iterable[Outcome], task: Task) -> Outcome:
        return sum(results, Outcome())
