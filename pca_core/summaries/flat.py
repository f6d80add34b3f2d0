"""Crossed moments as plain ones, whose columns are named: `mass`, and `species=Adelie`."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from pca_core.base.arrays import Vector
from pca_core.base.names import Names, find
from pca_core.features import labels
from pca_core.features.labels import Levels
from pca_core.summaries.crossed import Crossed
from pca_core.summaries.digest import Digest
from pca_core.summaries.moments import Moments


@dataclass(frozen=True, eq=False)
class Flat:
    digest: Digest
    moments: Moments  # of the numeric columns and all the levels, over all the groups
    levels: dict[tuple[str, str], int]  # those that some row has, in order, and their places

    @classmethod
    def of(cls, digest: Digest) -> Flat:
        crossed, recipe = digest.summary, digest.recipe
        moments, texts, p = crossed.pooled(), digest.census.texts, len(crossed.columns)
        owners = find(crossed.categories, recipe.categories)
        found = [
            (owners[int(j)], texts[key], p + i)
            for i, (j, key) in enumerate(crossed.levels.tolist())
            if moments.e[p + i] > 0
        ]
        found.sort(key=lambda level: (level[0], labels.in_order(level[1])))
        return cls(digest, moments, {(recipe.categories[j or 0], text): i for j, text, i in found})

    def fitted(self) -> Digest:
        """A plain digest of the features, and of the levels of each category that has several."""
        recipe = self.digest.recipe
        levels = self.levels_of(recipe.intake.categorical)
        return replace(
            self.digest, summary=self.select(recipe.features, labels.varied(levels)), levels=levels
        )

    def levels_of(self, categories: Names) -> Levels:
        return tuple(level for level in self.levels if level[0] in categories)

    def select(self, numbers: Names, levels: Levels) -> Moments:
        index: Vector = np.array(
            [*find(numbers, self.digest.summary.columns), *map(self.levels.get, levels)], int
        )
        moments = replace(self.moments.select(index), columns=numbers + labels.names(levels))
        complete = moments.pairs is None or (moments.counts >= moments.n * (1 - 1e-12)).all()
        return replace(moments, pairs=None) if complete else moments


def plain(digest: Digest) -> Digest:
    """The digest that is solved."""
    return Flat.of(digest).fitted() if isinstance(digest.summary, Crossed) else digest
