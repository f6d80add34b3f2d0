"""A session's files, as a source for any method."""

from __future__ import annotations

import os
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jobs.driver.session import Session
from jobs.task.actions import Summarize
from pca_core.base.arrays import Rows
from pca_core.base.options import Analysis
from pca_core.features.block import Block
from pca_core.features.recipe import Recipe
from pca_core.features.scaling import Scaling
from pca_core.summaries.base import Summarizer
from pca_core.summaries.digest import Digest
from pca_core.summaries.tally import NOTHING, Tally
from pca_core.tables import frames, sampling
from pca_core.tables.arrow import levels
from pca_core.tables.kept import Kept
from pca_core.tables.layout import Request
from pca_core.tables.listing import list_files
from pca_core.tables.table import Table


@dataclass
class FileSource:
    session: Session
    recipe: Recipe
    skipped: dict[str, str]
    analysis: Analysis
    _rows: int = 0  # in a batch, once that is the same for every pass
    sights: Tally = NOTHING  # of all that it has read
    _kept: Kept | None = None

    def summarize(self, summarizer: Summarizer) -> Digest:
        return self.summarize_groups(summarizer, look=self.sights is NOTHING)[""]

    def summarize_groups(self, summarizer: Summarizer, look: bool = True) -> dict[str, Digest]:
        """One pass, and a digest for each `group` of the table's files."""
        request = self._request(self._rows or summarizer.block_rows(self.recipe.width))
        action = Summarize(self.recipe, summarizer, self.session.table.size * look)
        tallies = self.session.run(request, action, self._kept).tallies
        if look:
            self.sights = sum((tally.sights for tally in tallies.values()), self.sights)
        if look and self.sights.extremes:
            self.sights.extremes.refuse_codes(self.recipe.features, self._where)
        keys = defaultdict(list)
        for whole in self.session.table.files:
            keys[whole.group].append(whole.file.key)
        return {
            group: replace(
                tallies.pop(group, NOTHING).digest(self.recipe, summarizer, self.skipped, self.analysis),
                sources=np.array(sources, np.uint64),
                snapshot=self.session.table.snapshot,
            )
            for group, sources in keys.items()
        }

    def notes(self, scaling: Scaling, n: float) -> list[str]:
        extremes = self.sights.extremes
        return extremes.notes(self.recipe, scaling, n, self._where) if extremes else []

    def has_at_most(self, rows: int) -> bool:
        return self.session.explained(lambda: self.session.table.has_at_most(rows))

    def expect_passes(self, summarizer: Summarizer | None) -> None:
        self._rows = summarizer.block_rows(self.recipe.width) if summarizer else 0
        self._kept = self.session.runner.keeper() if summarizer else None

    def sample(self) -> Block:
        session, request = self.session, self._request(self._rows)
        numbers = self.recipe.but(categorical=())
        X, cells = session.explained(
            lambda: sampling.sample_with_cells(session.table, request, numbers, self._kept)
        )
        return self.recipe(levels.beside(X, frames.by_name(cells), self.recipe.intake.na_values))[0]

    def other_rows(self, table: Any) -> Rows:
        features, na_values = self.recipe.features, self.recipe.intake.na_values
        if not isinstance(table, str | os.PathLike):
            return frames.rows_for(table, self.recipe, features)
        reading = replace(self.session.reading, where=None, snapshot=None)
        other = replace(self.session, table=Table.open(list_files([table]), reading, na_values))
        other.table.require(features)
        return other.explained(lambda: sampling.every_row(other.table, other.request(features, na_values)))

    def __post_init__(self) -> None:
        self._where = self.session.table.where  # an update narrows the session's table for each job

    def _request(self, rows: int) -> Request:
        recipe = self.recipe
        request = self.session.request(recipe.inputs, recipe.intake.na_values, rows, recipe.labelled)
        return replace(request, coded=True)
