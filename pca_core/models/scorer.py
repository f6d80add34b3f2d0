"""Rows to scores and back. This is all of a model that a scoring task is sent."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pca_core.base.arrays import Matrix, Rows, dense, squared_norms
from pca_core.base.names import Names, numbered
from pca_core.base.options import Scoring
from pca_core.features import checks
from pca_core.features.block import Block
from pca_core.features.recipe import Recipe
from pca_core.models.alarms.watch import Watch
from pca_core.models.projection import Projection

OUTLIER_COLUMNS = ("T2", "Q", "outlier")
CAUSE_COLUMNS = ("cause", "cause_share")


@dataclass(frozen=True, eq=False)
class Scorer:
    recipe: Recipe
    projection: Projection
    scoring: Scoring
    limits: tuple[float, float] | None = None  # of T2 and Q, under --outliers
    watch: Watch | None = None

    @property
    def inputs(self) -> Names:
        """The columns that `score` takes."""
        return (self.watch or self.projection).columns

    @cached_property
    def score_names(self) -> Names:
        return numbered(self.projection.k, "PC")

    @property
    def names(self) -> Names:
        """The columns that `score` gives."""
        return self.score_names + OUTLIER_COLUMNS * bool(self.limits) + CAUSE_COLUMNS * self.scoring.explain

    @property
    def levels(self) -> dict[str, Names]:
        """For those of `names` that hold text, what each number stands for."""
        return {"cause": self.inputs} if self.scoring.explain else {}

    @cached_property
    def features(self) -> Recipe:
        """The recipe of `inputs`."""
        return self.recipe.only(self.inputs)

    def score(self, X: Rows, single: bool = True) -> Matrix:
        """(b, len(names)), with NaN for no value. Wide float32 rows give float32 scores, if `single` allows."""
        cells = self.features.block(X)
        cells = cells.widened() if self.limits or not single else cells
        block = cells.only(self.watch.used) if self.watch else cells
        completes = self.projection.scores_observed
        whole = self.projection.completed(block) if completes or self.limits else block.X
        T = self.projection.project(whole if completes else block.X)
        result = self.projection.from_plain(T, bool(self.scoring.whiten)).astype(T.dtype, copy=False)
        if self.scoring.normalize:
            lengths = np.sqrt(squared_norms(result))
            result = result / np.where(lengths > 0, lengths, 1)[:, None]
        if self.limits:
            T = T if completes or whole is block.X else self.projection.project(whole)
            result = np.column_stack([result, self._verdicts(cells, block, whole, T)])
        if self.recipe.intake.missing == "drop" and block.gaps is not None:
            result[block.gaps.any(axis=1)] = np.nan
        return result

    def count(self, scored: Matrix) -> dict[str, int]:
        """What a user is told of some rows that `score` gave."""
        if not self.limits:
            return {}
        flags = scored[:, self.names.index("outlier")]
        return {"outliers": int(np.count_nonzero(flags > 0)), "without a verdict": int(np.isnan(flags).sum())}

    def unscore(self, T: Matrix) -> Matrix:
        """Rows of `recipe.features` from (b, k) scores. A gap in a row's scores makes it all NaN."""
        projection, gaps = self.projection, checks.cells(T, self.score_names).gaps
        if gaps is None:
            plain = projection.to_plain(T.astype(np.float64, copy=False), bool(self.scoring.whiten))
            return self.recipe.undo(projection.scaling.undo(projection.restore(plain)))
        X, whole = np.full((len(gaps), len(self.recipe.features)), np.nan), ~gaps.any(axis=1)
        X[whole] = self.unscore(T[whole])
        return X

    def fills(self, X: Rows) -> Matrix | None:
        """For rows of `recipe.features`, what belongs in each gap, and NaN elsewhere. None without gaps."""
        block, scaling = self.recipe.allowing_gaps().block(X), self.projection.scaling
        if block.gaps is None:
            return None
        rows = np.tile(scaling.means, (len(block.gaps), 1))
        rows[:, scaling.used] = dense(self.projection.completed(block.only(scaling.used)))
        return np.where(block.gaps, self.recipe.undo(rows), np.nan)

    def _verdicts(self, cells: Block, block: Block, whole: Rows, T: Matrix) -> Matrix:
        """T2, Q and the flag; then, for the flagged rows, the cause and its share."""
        assert self.limits is not None
        projection, verdicts = self.projection, np.full((len(T), 5), np.nan)
        T2, Q = squared_norms(T * projection.whitening), projection.residual(whole, T)
        flags = (self.limits[0] < T2) | (self.limits[1] < Q)
        verdicts[:, :3] = np.column_stack([T2, Q, flags])
        if self.scoring.explain and flags.any():
            causes, verdicts[flags, 4] = projection.causes(whole[flags])
            verdicts[flags, 3] = self.watch.used[causes] if self.watch else causes
        if block.gaps is not None:
            verdicts[block.gaps.all(axis=1)] = np.nan
        if self.watch:
            moved = self.watch.moved(cells.X)
            verdicts[moved >= 0, 2:], verdicts[moved >= 0, 3] = 1, moved[moved >= 0]
        return verdicts if self.scoring.explain else verdicts[:, :3]
