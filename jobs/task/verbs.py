"""What a model makes of a batch: its scores, its reconstruction, or its gaps filled."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pca_core.base.arrays import Matrix, Rows, dense
from pca_core.base.names import Names, find, positions
from pca_core.models.scorer import Scorer
from pca_core.tables import frames
from pca_core.tables.arrow import filling, levels

FILLED = "filled"

Made = tuple[dict[str, Any], dict[str, int]]  # Arrow columns by name, and counts to tell the user


@dataclass(frozen=True, eq=False)
class Verb:
    scorer: Scorer
    aliases: dict[str, str]  # an output column -> the input's that it repeats

    @property
    def state_bytes(self) -> int:
        return self.scorer.projection.components.nbytes

    @property
    def width(self) -> int:
        """Of the widest rows that it holds."""
        return max(
            len(self.scorer.recipe.features), len(self.scorer.projection.columns), len(self.scorer.names)
        )

    def __call__(self, X: Rows, cells: Mapping[str, Any]) -> Made:
        """`cells` are the columns that were read as they are. One that is made replaces its namesake."""
        made, counts = self._make(X, cells)
        return made | {name: cells[source] for name, source in self.aliases.items()}, counts

    def _make(self, X: Rows, cells: Mapping[str, Any]) -> Made:
        raise NotImplementedError

    def _keyed(self, X: Rows, cells: Mapping[str, Any], names: Names) -> Rows:
        found = zip(names, positions(names, tuple(cells), "the input"), strict=True)
        columns = {name: list(cells.values())[i] for name, i in found}
        return levels.beside(X, columns, self.scorer.recipe.intake.na_values)


@dataclass(frozen=True, eq=False)
class Score(Verb):
    vector: str | None = None  # the one column of lists that holds the scores, if they are to be one
    single: bool = False  # whether that is float32

    def _make(self, X: Rows, cells: Mapping[str, Any]) -> Made:
        scorer, rows = self.scorer, self._keyed(X, cells, self.scorer.labelled)
        values, k = scorer.score(rows, self.single), len(scorer.score_names) * bool(self.vector)
        made = _columns(values[:, k:], scorer.names[k:], scorer.causes)
        if self.vector:
            made[self.vector] = frames.to_vectors(np.asarray(values[:, :k], "f4" if self.single else "f8"))
        return made, scorer.count(rows, values)


@dataclass(frozen=True, eq=False)
class Restore(Verb):
    from_rows: bool  # or from scores

    def _make(self, X: Rows, cells: Mapping[str, Any]) -> Made:
        scorer, counts = self.scorer, {}
        if self.from_rows:
            X = scorer.score(rows := self._keyed(X, cells, scorer.labelled), single=False)
            counts = scorer.count(rows, X)
        values = scorer.unscore(self._keyed(X, cells, scorer.beside_scores))
        return _columns(values, scorer.restored, scorer.levels), counts


@dataclass(frozen=True, eq=False)
class Fill(Verb):
    parsed: Names  # columns of text that are written as the numbers they were read as

    def _make(self, X: Rows, cells: Mapping[str, Any]) -> Made:
        features, rows = self.scorer.recipe.features, self._keyed(X, cells, self.scorer.labelled)
        made = _columns(dense(X[:, find(self.parsed, features)]), self.parsed) if self.parsed else {}
        if (fills := self.scorer.fills(rows)) is None:
            return made, {}
        made |= filling.filled({**cells, **made}, features, fills)
        return made, self.scorer.unknown(rows) | {FILLED: int(np.count_nonzero(~np.isnan(fills)))}


def _columns(values: Matrix, names: Names, texts: Mapping[str, Sequence[str | None]] = {}) -> dict[str, Any]:
    return dict(zip(names, frames.to_table(values, names, texts).columns, strict=True))


VERBS = (Score, Restore, Fill)
