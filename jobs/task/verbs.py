"""What a model makes of a batch: its scores, its reconstruction, or its gaps filled."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pca_core.base.arrays import Matrix, Rows, dense
from pca_core.base.names import Names, find
from pca_core.models.scorer import Scorer
from pca_core.tables import frames
from pca_core.tables.arrow import filling

Made = tuple[dict[str, Any], dict[str, int]]  # Arrow columns by name, and counts to tell the user


@dataclass(frozen=True, eq=False)
class Verb:
    scorer: Scorer

    @property
    def state_bytes(self) -> int:
        return self.scorer.projection.components.nbytes

    def __call__(self, X: Rows, cells: Mapping[str, Any]) -> Made:
        """`cells` are the columns that were read as they are. One that is made replaces its namesake."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Score(Verb):
    vector: str | None = None  # the one column of lists that holds the scores, if they are to be one
    single: bool = False  # whether that is float32

    def __call__(self, X: Rows, cells: Mapping[str, Any]) -> Made:
        scorer = self.scorer
        values, k = scorer.score(X, self.single), len(scorer.score_names) * bool(self.vector)
        made = _columns(values[:, k:], scorer.names[k:], scorer.levels)
        if self.vector:
            made[self.vector] = frames.to_vectors(np.asarray(values[:, :k], "f4" if self.single else "f8"))
        return made, scorer.count(values)


@dataclass(frozen=True, eq=False)
class Restore(Verb):
    from_rows: bool  # or from scores

    def __call__(self, X: Rows, cells: Mapping[str, Any]) -> Made:
        scores = self.scorer.score(X, single=False) if self.from_rows else X
        return _columns(self.scorer.unscore(scores), self.scorer.recipe.features), {}


@dataclass(frozen=True, eq=False)
class Fill(Verb):
    parsed: Names  # columns of text that are written as the numbers they were read as

    def __call__(self, X: Rows, cells: Mapping[str, Any]) -> Made:
        features, fills = self.scorer.recipe.features, self.scorer.fills(X)
        made = _columns(dense(X[:, find(self.parsed, features)]), self.parsed) if self.parsed else {}
        if fills is None:
            return made, {"filled": 0}
        made |= filling.filled({**cells, **made}, features, fills)
        return made, {"filled": int(np.count_nonzero(~np.isnan(fills)))}


def _columns(values: Matrix, names: Names, levels: Mapping[str, Names] = {}) -> dict[str, Any]:
    return dict(zip(names, frames.to_table(values, names, levels).columns, strict=True))


VERBS = (Score, Restore, Fill)
