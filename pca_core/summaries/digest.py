"""A summary with all that the local step needs to solve it. This is what a summary file holds."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pca_core.base import codec
from pca_core.base.arrays import Vector
from pca_core.base.errors import InputError
from pca_core.base.names import find, listed, positions
from pca_core.base.options import Analysis
from pca_core.features.census import Census
from pca_core.features.labels import Levels
from pca_core.features.recipe import Recipe
from pca_core.features.scaling import Scaling
from pca_core.summaries.moments import Moments


@dataclass(frozen=True, eq=False)
class Digest:
    summarizer: Any  # a Summarizer
    summary: Any  # what it made of the rows
    census: Census
    recipe: Recipe
    analysis: Analysis
    sources: Vector = field(
        default_factory=lambda: np.zeros(0, np.uint64)
    )  # a hash of each file that was read
    snapshot: str | None = None  # of the lake table that was read
    levels: Levels = ()  # of the fitted categories, once the summary is `flat.plain`; never stored

    def __add__(self, other: Digest) -> Digest:
        """The digest of both sets of rows, with the first one's analysis and column order."""
        if differences := self.recipe.differences(other.recipe):
            raise InputError(f"cannot add summaries made with different {' and '.join(differences)}")
        if self.recipe.intake.missing == "em" and (self.census.missing or other.census.missing):
            raise InputError(
                "cannot add summaries of --missing em, whose gaps follow their own rows; fit all the rows "
                "together, or fit the parts without it"
            )
        summary = self.summary + other.summary
        ours = positions(list(other.census.missing), summary.columns, "the summary")
        missing = {summary.columns[i]: n for i, n in zip(ours, other.census.missing.values(), strict=True)}
        census, sources = (
            self.census + replace(other.census, missing=missing),
            np.append(self.sources, other.sources),
        )
        return replace(
            self,
            summary=summary,
            census=census,
            recipe=self.recipe.merged(other.recipe),
            sources=sources,
            snapshot=None,
        )

    def over(self, recipe: Recipe) -> Digest:
        """An exact digest, in another recipe's features. One that these rows lack is all gaps."""
        columns, theirs, census = recipe.features, self.recipe.features, self.census
        if self.summary.columns == (every := columns + recipe.described):
            return replace(self, recipe=recipe)
        gaps = (census.rows if i is None else census.missing.get(theirs[i]) for i in find(columns, theirs))
        census = replace(census, missing={name: n for name, n in zip(columns, gaps, strict=True) if n})
        summarizer, summary = replace(self.summarizer, columns=every), self.summary.over(every)
        return replace(self, summarizer=summarizer, summary=summary, census=census, recipe=recipe)

    def traced(self) -> Digest:
        """With some source. Rows that came from no known file are known by their summary."""
        if self.sources.size or not self.summary.n:
            return self
        return replace(self, sources=np.array([int(codec.fingerprint(self.summary), 16)], np.uint64))

    def scaling(self, counts: Vector, means: Vector, variances: Vector) -> Scaling:
        return Scaling.of(
            self.summary.columns, counts, means, variances, self.analysis, self.recipe.vectors, self.levels
        )

    @property
    def gap_rule(self) -> str:
        """--missing, with auto decided: pairwise where the sums allow it, and rows outnumber columns."""
        missing, summary = self.recipe.intake.missing, self.summary
        if missing != "auto":
            return missing
        full = isinstance(summary, Moments) and (summary.pairs is None or summary.pairs.F is not None)
        return "pairwise" if full and summary.n > len(summary.columns) else "mean"

    def require_rows(self) -> None:
        """Refuse rows that are too few to have a variance, or the components that are asked for."""
        n, census = self.summary.n, self.census
        if n >= 2 - 1e-9:  # weights that add up to 2 may round to less
            rows, k = census.rows - census.dropped, self.analysis.count or 0
            if 0 < (most := rows - self.analysis.center) < k:
                raise InputError(
                    f"--components is {k}, but {rows:,} rows have only {most:,}; pass --components {most}"
                )
            return
        if census.dropped:
            empty = [name for name, count in census.missing.items() if count == census.rows]
            way_out = f"--exclude the empty column {listed(empty)}" if empty else "use --missing mean"
            raise InputError(f"--missing drop leaves {n:g} of {census.rows:,} rows; {way_out}")
        if self.recipe.intake.weights is not None and (census.rows > 1 or n > 1):
            raise InputError(
                f"the weights add up to {n:.10g}; they are frequencies, and must add up to 2 or more"
            )
        raise InputError(
            f"the input has {'only one row' if census.rows else 'no rows'}; PCA needs two or more"
        )
