"""Rows to scores and back. This is all of a model that a scoring task is sent."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pca_core.base.arrays import Matrix, Rows, squared_norms
from pca_core.base.names import Names, numbered
from pca_core.base.options import Scoring
from pca_core.features import checks
from pca_core.features.block import Block
from pca_core.features.recipe import Recipe
from pca_core.models.projection import Projection

OUTLIER_COLUMNS = ("T2", "Q", "outlier")


@dataclass(frozen=True, eq=False)
class Scorer:
    recipe: Recipe
    projection: Projection
    scoring: Scoring
    limits: tuple[float, float] | None = None  # of T2 and Q, under --outliers

    @cached_property
    def score_names(self) -> Names:
        return numbered(self.projection.k, "PC")

    @property
    def names(self) -> Names:
        """The columns of `score`."""
        return self.score_names + (OUTLIER_COLUMNS if self.limits else ())

    @cached_property
    def features(self) -> Recipe:
        """The recipe of the columns that are scored."""
        return self.recipe.only(self.projection.columns)

    def score(self, X: Rows, single: bool = True) -> Matrix:
        """(b, k) scores of rows of `projection.columns`, then T2, Q and the flag if asked for.

        Wide float32 rows give float32 scores, if `single` allows.
        """
        block, dropping = self.features.block(X), self.recipe.intake.missing == "drop"
        if self.limits or not single:
            block = block.widened()
        T = self.projection.project(block.X)
        result = self.projection.from_plain(T, bool(self.scoring.whiten)).astype(T.dtype, copy=False)
        if self.scoring.normalize:
            lengths = np.sqrt(squared_norms(result))
            result = result / np.where(lengths > 0, lengths, 1)[:, None]
        if self.limits:
            T2, Q = self.projection.distances(Block(block.X) if dropping else block, T)
            result = np.column_stack([result, T2, Q, (self.limits[0] < T2) | (self.limits[1] < Q)])
        if dropping and block.gaps is not None:
            result[block.gaps.any(axis=1)] = np.nan
        return result

    def unscore(self, T: Matrix) -> Matrix:
        """Rows of `recipe.features` from (b, k) scores. A gap in a row's scores makes it all NaN."""
        projection, gaps = self.projection, checks.cells(T, self.score_names).gaps
        if gaps is None:
            plain = projection.to_plain(T.astype(np.float64, copy=False), bool(self.scoring.whiten))
            return self.recipe.undo(projection.scaling.undo(projection.restore(plain)))
        X, whole = np.full((len(gaps), len(self.recipe.features)), np.nan), ~gaps.any(axis=1)
        X[whole] = self.unscore(T[whole])
        return X
