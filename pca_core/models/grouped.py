"""Scoring by group: each row goes to its own group's scorer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from pca_core.base.arrays import Matrix, Rows, Vector
from pca_core.base.errors import CellError
from pca_core.base.names import Names, numbered, positions
from pca_core.features import labels
from pca_core.models.scorer import UNKNOWN, Scorer

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class GroupScorer(Scorer):
    """Its own fields are the pooled model's. A row of a group that has no scorer gets no values."""

    keys: Matrix | None = None  # (G, len(by))
    scorers: tuple[Scorer, ...] = ()

    block_bytes = 8 << 20  # or each group has too few rows in it

    @property
    def labelled(self) -> Names:
        return self.indicators.categories + self.recipe.intake.by

    @property
    def beside_scores(self) -> Names:
        return self.recipe.intake.by

    @cached_property
    def score_names(self) -> Names:
        return numbered(max((scorer.projection.k for scorer in self.scorers), default=1), "PC")

    def score(self, X: Rows, single: bool = True) -> Matrix:
        result = np.full((X.shape[0], len(self.names)), np.nan)
        for scorer, rows, values in self._each(X, lambda x, own: x.score(self._own(x, own), single=False)):
            k = scorer.projection.k
            result[rows, :k], result[rows, len(self.score_names) :] = values[:, :k], values[:, k:]
        return result

    def limits_of(self, X: Rows) -> Matrix:
        return np.array([*(scorer.limits for scorer in self.scorers), (np.nan, np.nan)], float)[
            self._members(X)
        ]

    def unknown(self, X: Rows) -> dict[str, int]:
        return {UNKNOWN: int((self._members(X) < 0).sum())}

    def count(self, X: Rows, scored: Matrix) -> dict[str, int]:
        counts = self._flags(scored) | self.unknown(X)
        if self.indicators.width:
            for _, _, found in self._each(X, lambda x, own: x.count(self._own(x, own), scored[:0])):
                counts |= {name: counts.get(name, 0) + n for name, n in found.items()}
        return counts

    def unscore(self, scores: Matrix) -> Matrix:
        result, p = np.full((len(scores), len(self.restored)), np.nan), len(self.recipe.features)
        for scorer, rows, values in self._each(scores, lambda x, own: x.unscore(own[:, : x.projection.k])):
            result[rows, :p] = values[:, :p]
            for j, name in enumerate(self.restored[p:], p):
                places = np.append(
                    labels.places(*(labels.keys(x.texts(name)) for x in (scorer, self))), np.nan
                )
                result[rows, j] = places[np.nan_to_num(values[:, j], nan=-1).astype(int)]
        return result

    def fills(self, X: Rows) -> Matrix | None:
        result = np.full((X.shape[0], p := len(self.recipe.features)), np.nan)

        def fills(scorer: Scorer, rows: Rows) -> Matrix | None:
            return scorer.fills(
                rows[:, [*range(p), *(p + j for j in positions(scorer.labelled, self.labelled, ""))]]
            )

        for _, rows, values in self._each(X, fills):
            result[rows] = np.nan if values is None else values
        return result

    def _own(self, scorer: Scorer, X: Rows) -> Rows:
        """A column may be constant in a group, and so be none of its inputs."""
        ours, theirs = self.inputs + self.indicators.categories, scorer.inputs + scorer.labelled
        return X[:, : len(ours)] if ours == theirs else X[:, positions(theirs, ours, "the pooled model")]

    def _members(self, X: Rows) -> Vector:
        """Each row's scorer, or -1."""
        found, numbers = labels.distinct(labels.split(X, len(self.recipe.intake.by))[1])
        return np.array([self._numbers.get(tuple(keys), -1) for keys in found.tolist()], int)[numbers]

    @cached_property
    def _numbers(self) -> dict[tuple[float, ...], int]:
        assert self.keys is not None
        return {tuple(keys): i for i, keys in enumerate(self.keys.tolist())}

    def _each(self, X: Rows, verb: Callable[[Scorer, Rows], T]) -> Iterator[tuple[Scorer, Vector, T]]:
        if not X.shape[0]:
            return
        members = self._members(X)
        order = np.argsort(members, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(members[order])) + 1):
            if (i := members[rows[0]]) >= 0:
                try:
                    yield self.scorers[i], rows, verb(self.scorers[i], X[rows])
                except CellError as error:
                    raise CellError(int(rows[error.row]), error.column, error.problem) from None
