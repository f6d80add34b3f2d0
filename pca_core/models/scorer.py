"""Rows to scores and back. This is all of a model that a scoring task is sent."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from pca_core.base.arrays import Matrix, Rows, dense, squared_norms
from pca_core.base.display import counted
from pca_core.base.names import Names, numbered, positions
from pca_core.base.options import Scoring
from pca_core.features import checks, labels
from pca_core.features.block import Block
from pca_core.features.labels import Indicators
from pca_core.features.recipe import Recipe
from pca_core.models.alarms.watch import Watch
from pca_core.models.projection import Projection

OUTLIER_COLUMNS = ("T2", "Q", "outlier")
CAUSE_COLUMNS = ("cause", "cause_share")
# What `count` counts.
OUTLIERS, UNJUDGED, UNKNOWN, UNSEEN = "outliers", "without a verdict", "of unknown groups", "unseen in "


@dataclass(frozen=True, eq=False)
class Scorer:
    recipe: Recipe
    projection: Projection
    scoring: Scoring
    limits: tuple[float, float] | None = None  # of T2 and Q, under --outliers
    watch: Watch | None = None

    block_bytes: ClassVar[int] = 0  # that a block of rows should outweigh

    @property
    def inputs(self) -> Names:
        """The columns that `score` takes as numbers."""
        return self.watch.columns if self.watch else self.projection.scaling.numeric

    @property
    def labelled(self) -> Names:
        """And those whose keys it takes after them."""
        return self.indicators.categories

    @property
    def beside_scores(self) -> Names:
        """The columns whose keys `unscore` takes after the scores."""
        return ()

    @cached_property
    def score_names(self) -> Names:
        return numbered(self.projection.k, "PC")

    @property
    def names(self) -> Names:
        """The columns that `score` gives."""
        extras = ("cos2",) * self.scoring.cos2 + OUTLIER_COLUMNS * bool(self.limits)
        return self.score_names + extras + CAUSE_COLUMNS * self.scoring.explain

    @property
    def restored(self) -> Names:
        """The columns that `unscore` gives."""
        return self.recipe.features + self.recipe.intake.categorical

    @property
    def causes(self) -> dict[str, Names]:
        """What each number in the column `cause` stands for, if there is one."""
        return {"cause": self.restored} if self.scoring.explain else {}

    def texts(self, category: str) -> Names:
        """What each number that `unscore` gives for a category stands for."""
        scaling = self.projection.scaling
        return tuple(level for column, level in scaling.levels + scaling.fixed if column == category)

    @property
    def levels(self) -> dict[str, tuple[str | None, ...]]:
        """The same for all the categories of `restored`, with None for the missing level."""
        named = {name: self.texts(name) for name in self.recipe.intake.categorical}
        return {
            name: tuple(None if x == labels.MISSING else x for x in texts) for name, texts in named.items()
        }

    @cached_property
    def indicators(self) -> Indicators:
        return Indicators(self.projection.scaling.levels)

    @cached_property
    def features(self) -> Recipe:
        """The recipe of `inputs`."""
        return self.recipe.only(self.inputs)

    def score(self, X: Rows, single: bool = True) -> Matrix:
        """(b, len(names)), with NaN for no value. Wide float32 rows keep their type, if `single` allows."""
        X, keys = labels.split(X, len(self.labelled))
        cells, scoring, projection = self.features.block(X), self.scoring, self.projection
        measures = bool(self.limits) or scoring.cos2
        cells = cells.widened() if measures or not single else cells
        block = self.indicators.appended(cells.only(self.watch.used) if self.watch else cells, keys)
        whole = projection.completed(block) if projection.scores_observed or measures else block.X
        T = projection.project(whole if projection.scores_observed else block.X)
        result = projection.from_plain(T, bool(scoring.whiten)).astype(T.dtype, copy=False)
        if scoring.normalize:
            lengths = np.sqrt(squared_norms(result))
            result = result / np.where(lengths > 0, lengths, 1)[:, None]
        if measures:
            T = T if projection.scores_observed or whole is block.X else projection.project(whole)
            result = np.column_stack([result, self._measures(cells, block, keys, whole, T)])
        if (unlabelled := self.recipe.unlabelled(keys, self.labelled)) is not None:
            result[unlabelled] = np.nan
        if self.recipe.intake.missing == "drop" and block.gaps is not None:
            result[block.gaps.any(axis=1)] = np.nan
        return result

    def limits_of(self, X: Rows) -> Matrix:
        """(b, 2) those that each row is held to."""
        return np.tile(np.array(self.limits, float), (X.shape[0], 1))

    def unknown(self, X: Rows) -> dict[str, int]:
        """The part of `count` that needs only the rows' last keys."""
        return {}

    def count(self, X: Rows, scored: Matrix) -> dict[str, int]:
        """What a user is told of some rows, and of what `score` gave for them."""
        if not self.labelled:
            return self._flags(scored)
        unseen = (self.indicators.codes(labels.split(X, len(self.labelled))[1]) < 0).sum(axis=0).tolist()
        return self._flags(scored) | {UNSEEN + name: n for name, n in zip(self.labelled, unseen, strict=True)}

    def unscore(self, scores: Matrix) -> Matrix:
        """(b, len(restored)), with each category's likeliest level. A row with a gap in its scores is NaN."""
        projection, gaps = self.projection, checks.cells(scores, self.score_names).gaps
        if gaps is not None:
            X, whole = np.full((len(gaps), len(self.restored)), np.nan), ~gaps.any(axis=1)
            X[whole] = self.unscore(scores[whole])
            return X
        plain = projection.to_plain(scores.astype(np.float64, copy=False), bool(self.scoring.whiten))
        X, shares = labels.split(projection.scaling.undo(projection.restore(plain)), self.indicators.width)
        members = dict(zip(self.labelled, self.indicators.members, strict=True))
        likeliest = [
            shares[:, members[name]].argmax(axis=1) if name in members else np.zeros(len(X))
            for name in self.recipe.intake.categorical
        ]
        return np.column_stack([self.recipe.undo(X), *likeliest]) if likeliest else self.recipe.undo(X)

    def fills(self, X: Rows) -> Matrix | None:
        """For rows of all the features, what belongs in each gap, and NaN elsewhere. None without gaps."""
        X, keys = labels.split(X, len(self.labelled))
        block, scaling = self.recipe.but(missing="auto").block(X), self.projection.scaling
        if block.gaps is None:
            return None
        rows, used = (
            np.tile(scaling.means[: X.shape[1]], (X.shape[0], 1)),
            scaling.used_numeric,
        )
        rows[:, used] = dense(self.projection.completed(self.indicators.appended(block.only(used), keys)))[
            :, : len(used)
        ]
        return np.where(block.gaps, self.recipe.undo(rows), np.nan)

    def _flags(self, scored: Matrix) -> dict[str, int]:
        if not self.limits:
            return {}
        flags = scored[:, self.names.index("outlier")]
        return {OUTLIERS: int(np.count_nonzero(flags > 0)), UNJUDGED: int(np.isnan(flags).sum())}

    def _measures(self, cells: Block, block: Block, keys: Matrix, whole: Rows, T: Matrix) -> Matrix:
        """Those that were asked for of: cos2, T2, Q, the flag, and a flagged row's cause and its share."""
        projection, found = self.projection, np.full((len(T), 6), np.nan)
        inside, T2, Q = (
            squared_norms(T),
            squared_norms(T * projection.whitening),
            projection.residual(whole, T),
        )
        flags = (self.limits[0] < T2) | (self.limits[1] < Q) if self.limits else np.zeros(len(T), bool)
        found[:, :4] = np.column_stack([inside / np.where(inside + Q > 0, inside + Q, np.nan), T2, Q, flags])
        if self.scoring.explain and flags.any():
            causes, found[flags, 5] = projection.causes(whole[flags])
            sources = projection.scaling.numeric + tuple(column for column, _ in projection.scaling.levels)
            found[flags, 4] = (
                np.array([self.restored.index(name) for name in sources])[causes]
                if self.indicators.width
                else projection.scaling.used[causes]
            )
        found[labels.blank(block, len(projection.scaling.numeric), keys)] = np.nan
        if self.watch and (moving := (moved := self.watch.moved(cells.X)) >= 0).any():
            found[moving, 3:] = 1
            found[moving, 4] = np.take(positions(self.inputs, self.restored, "the model"), moved[moving])
        return found[:, 1 - self.scoring.cos2 : 6 if self.scoring.explain else 4 if self.limits else 1]


def notes_on(counts: Mapping[str, int]) -> list[str]:
    """What `count` found that a user must hear of."""
    unseen = [
        f"{name.removeprefix(UNSEEN)!r} ({n:,})"
        for name, n in counts.items()
        if n and name.startswith(UNSEEN)
    ]
    unknown = counts.get(UNKNOWN, 0)
    return [
        *[f"Levels that the fit never saw count as none of the known ones, in {', '.join(unseen)}."]
        * bool(unseen),
        *[f"{counted(unknown, 'row')} of groups without a model got no values."] * bool(unknown),
    ]
