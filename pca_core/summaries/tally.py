"""The map and the reduce, in the form that every runner and the in-memory API share."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

from pca_core.base.arrays import Matrix, Rows
from pca_core.base.options import Analysis
from pca_core.features.block import Block
from pca_core.features.census import Census
from pca_core.features.extremes import Extremes, Locate
from pca_core.features.recipe import Recipe
from pca_core.summaries.base import Summarizer
from pca_core.summaries.digest import Digest
from pca_core.summaries.draw import Draw


@dataclass(frozen=True, eq=False)
class Tally:
    """A summary and the census of the same rows. The summary of no rows is None, and costs nothing."""

    summary: Any
    census: Census
    extremes: Extremes | None = None
    draw: Draw | None = None

    @classmethod
    def of(
        cls,
        rows: Rows,
        recipe: Recipe,
        summarizer: Summarizer,
        key: str,
        locate: Locate | None = None,
        share: float = 1.0,
        keys: Matrix | None = None,
    ) -> Tally:
        """The map step. `rows` has the columns `recipe.inputs`, and is at most `share` of the input.

        With `locate`, as in a first pass, it also looks for extremes and draws a sample.
        """
        seen: list[Extremes] = []

        def look(cells: Block) -> None:
            if locate and min(cells.X.shape):
                seen.append(Extremes.of(cells, locate, recipe.intake.as_is))

        block, census = recipe(rows, key, locate and look, keys)
        summary = summarizer(block if summarizer.takes_float32 else block.widened()) if block.n else None
        draw = Draw.of(block, share) if locate and block.n else None
        return cls(summary, census, seen[0] if seen else None, draw)

    def __add__(self, other: Tally) -> Tally:
        """The reduce step."""
        return Tally(*(_sum(getattr(self, spec.name), getattr(other, spec.name)) for spec in fields(self)))

    def naming(self, labels: Iterable[str]) -> Tally:
        """With the texts of its rows' keys."""
        return replace(self, census=self.census + Census(labels=tuple(labels)))

    @property
    def sights(self) -> Tally:
        """What a first pass saw besides the sums."""
        return Tally(None, Census(), self.extremes, self.draw)

    def digest(
        self, recipe: Recipe, summarizer: Summarizer, skipped: dict[str, str], analysis: Analysis
    ) -> Digest:
        summarizer, summary = summarizer.finish(summarizer.empty() if self.summary is None else self.summary)
        return Digest(summarizer, summary, self.census + Census(skipped=skipped), recipe, analysis)


NOTHING = Tally(None, Census())


def _sum(ours: Any, theirs: Any) -> Any:
    return theirs if ours is None else ours if theirs is None else ours + theirs
