"""A model and some of its rows, ready to be drawn."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from pca_core import methods
from pca_core.analysis import loadings, remarks, results
from pca_core.analysis.results import Table
from pca_core.base.arrays import Matrix, Vector
from pca_core.base.errors import InputError
from pca_core.base.names import ROW_LABEL
from pca_core.base.options import Scoring
from pca_core.features import labels
from pca_core.methods.alarms import Bounds
from pca_core.models.projection import Projection
from pca_core.models.scorer import Scorer
from pca_core.models.solution import Solution
from pca_core.report import maps, plots
from pca_core.report.canvas import PALETTE
from pca_core.report.maps import Marks
from pca_core.report.sampled import Look, Sampled

POINTS, FEW_ROWS, WORST = 2000, 60, 10  # drawn; all labelled; listed
COMPONENTS, PAIRED = 12, 3  # in tables; in planes

Pair = tuple[int, int]


class Alarm(NamedTuple):
    label: str
    T2: float
    Q: float
    cause: str
    share: float


@dataclass(frozen=True)
class Scene:
    """Each drawing takes axes and a pair of components, and returns what it left out."""

    model: Solution
    data: Sampled | None
    look: Look

    @property
    def projection(self) -> Projection:
        return self.model.projection

    @cached_property
    def pairs(self) -> list[Pair]:
        k, asked = self.projection.k, self.look.components
        if max(asked, default=0) >= k:
            raise InputError(
                f"--axes names PC{max(asked) + 1}, and the model has {k} component{'s' * (k > 1)}"
            )
        return list(combinations(asked or range(min(k, PAIRED)), 2))

    @cached_property
    def titles(self) -> list[str]:
        projection, rotation = self.projection, self.projection.rotation
        shares = (
            rotation.variances / projection.total_variance if rotation else projection.shares[: projection.k]
        )
        return [f"PC{i} ({share:.1%})" for i, share in enumerate(shares, 1)]

    @cached_property
    def structure(self) -> Table | None:
        """The columns' correlations with the scores, if the model has them of its own."""
        return results.available(self.model, "structure")

    @cached_property
    def components(self) -> Table | None:
        return results.available(self.model, "components")

    @cached_property
    def correlations(self) -> Table | None:
        """Of the columns with the scores. Without linear components, they come from the rows."""
        if self.components or self.data is None or len(self.drawn) < 3:
            return self.structure
        X = self._scorer.features.block(self.data.X[self.drawn]).X
        Z, T = (
            _unit_columns(M)
            for M in (self.projection.scaling.apply(X), self.scored[self.drawn, : self.projection.k])
        )
        return results.by_component(self.projection, Z.T @ T)

    @cached_property
    def loadings(self) -> Table | None:
        """The best that the model has: loadings, sampled correlations, or the components themselves."""
        return results.available(self.model, "loadings") or self.components or self.correlations

    @cached_property
    def supplementary(self) -> tuple[Table | None, Table | None]:
        """The numeric columns' correlations, and the levels' mean scores."""
        if not (table := results.available(self.model, "supplementary")):
            return None, None
        known, count = np.flatnonzero(~np.isnan(table.values[:, 0])), len(self.model.recipe.described)
        numbers, levels = (
            table.take(rows) if len(rows) else None for rows in (known[known < count], known[known >= count])
        )
        return numbers, levels

    @cached_property
    def limits(self) -> Bounds | None:
        with suppress(InputError):
            return methods.limits(self.model, Scoring.alpha)
        return None

    # Rows

    @cached_property
    def _scorer(self) -> Scorer:
        """A grouped model's rows are drawn in the one plane of the pooled model."""
        bounds = (self.limits.T2, self.limits.Q) if self.limits else None
        return Scorer(self.model.recipe, self.projection, Scoring(explain=bool(bounds)), bounds)

    @cached_property
    def scored(self) -> Matrix:
        if self.data is None:
            raise InputError("this plot is of rows, so give some as `data`")
        return self._scorer.score(self.data.keyed(self._scorer.labelled, self.model.recipe.intake.na_values))

    @cached_property
    def flagged(self) -> Vector:
        """The outliers, worst first."""
        if not self.limits:
            return np.zeros(0, int)
        T2, Q, flags = self.scored[:, -5:-2].T
        rows = np.flatnonzero(flags > 0)
        return rows[
            np.argsort(-np.maximum(T2 / self.limits.T2, Q / max(self.limits.Q, 1e-300))[rows], kind="stable")
        ]

    @cached_property
    def drawn(self) -> Vector:
        """The worst rows and a sample of the others, without those that have no scores."""
        rows = np.flatnonzero(~np.isnan(self.scored[:, 0]))
        if not rows.size:
            raise InputError("the data for the score plot has no complete row")
        others = np.random.default_rng(0).permutation(np.setdiff1d(rows, worst := self.flagged[:WORST]))
        return np.sort(np.append(worst, others[: POINTS - len(worst)]))

    @cached_property
    def labels(self) -> Vector | None:
        assert self.data is not None
        name = self.look.label or (ROW_LABEL if ROW_LABEL in self.data.cells else None)
        return None if name is None else self.data.as_typed(name, "--label")

    @property
    def alarms(self) -> list[Alarm]:
        assert self.data is not None
        found = []
        for i in self.flagged[:WORST].tolist():
            T2, Q, _, cause, share = self.scored[i, -5:].tolist()
            label = (
                f"{'row' if self.data.whole else 'sampled row'} {i + 1:,}"
                if self.labels is None
                else self.labels[i]
            )
            found.append(Alarm(label, T2, Q, self._scorer.restored[int(cause)], share))
        return found

    @cached_property
    def marks(self) -> Marks:
        assert self.data is not None
        drawn, intake = self.drawn, self.model.recipe.intake
        worst = drawn.searchsorted(self.flagged[:WORST])
        outward = np.argsort(-np.square(self.scored[drawn, : min(self.projection.k, PAIRED)]).sum(axis=1))
        printed = np.array(
            list(dict.fromkeys([*worst, *outward[: FEW_ROWS * (len(drawn) <= FEW_ROWS)]])), int
        )
        marks = Marks(
            np.isin(drawn, self.flagged),
            None if self.labels is None else self.labels[drawn].tolist(),
            printed,
        )
        if not (name := self.look.color or next(iter(intake.by), None)):
            return marks
        texts = self.data.take(drawn).texts(name, "--color", intake.na_values)
        if name not in self.model.recipe.labelled and len(set(texts)) > len(PALETTE):
            with suppress(ValueError):
                numbers = np.array(
                    [np.nan if x == labels.MISSING else float(x.replace(",", ".")) for x in texts]
                )
                return replace(marks, colour=name, shades=np.where(np.isfinite(numbers), numbers, np.nan))
        commonest = [level for level, _ in Counter(texts).most_common(len(PALETTE))]
        return replace(marks, colour=name, shades=texts, levels=sorted(commonest, key=labels.in_order))

    # Drawings

    def scree(self, ax: Axes, pair: Pair) -> list[str]:
        plots.scree(ax, self.projection.eigenvalues, self.projection.k, remarks.noise_line(self.model))
        return []

    def cumulative(self, ax: Axes, pair: Pair) -> list[str]:
        plots.cumulative(ax, self.projection.shares, self.projection.k, self.model.analysis.share)
        return []

    def circle(self, ax: Axes, pair: Pair) -> list[str]:
        if self.correlations is None or self.projection.k < 2:
            raise InputError("a circle needs two components, and their correlations with the columns")
        columns, beside = (_plane(x, pair) for x in (self.correlations, self.supplementary[0]))
        assert columns is not None
        return maps.circle(ax, columns, beside, [self.titles[j] for j in pair])

    def scores(self, ax: Axes, pair: Pair) -> list[str]:
        if self.projection.k == 1:
            plots.histogram(ax, self.scored[self.drawn, 0], self.titles[0], "Rows")
            return []
        columns, levels = (_plane(x, pair) for x in (self.structure, self.supplementary[1]))
        points, titles = self.scored[self.drawn][:, pair], [self.titles[j] for j in pair]
        return maps.scores(ax, points, self.marks, columns, levels, titles)

    def outliers(self, ax: Axes, pair: Pair) -> list[str]:
        limits, points = (
            methods.limits(self.model, Scoring.alpha),
            np.nan_to_num(self.scored[self.drawn, -5:-3]),
        )
        marks = replace(self.marks, printed=self.drawn.searchsorted(self.flagged[:WORST]))
        return maps.distances(ax, points, marks, (limits.T2, limits.Q))

    def heat(self, ax: Axes, pair: Pair) -> list[str]:
        if self.loadings is None:
            raise InputError("a kernel model's loadings come from rows, so give some as `data`")
        plots.strip(
            ax, self.loadings.take(np.arange(len(self.projection.columns)), COMPONENTS), self.full_colour
        )
        return []

    def communalities(self, ax: Axes, pair: Pair) -> list[str]:
        plots.histogram(
            ax, np.minimum(loadings.communalities(self.projection), 1), "Communality", "Columns", (0, 1)
        )
        return []

    @cached_property
    def full_colour(self) -> float:
        """The size of a loading that has it."""
        assert self.loadings is not None
        largest = float(np.abs(self.loadings.values[:, :COMPONENTS]).max())
        return largest if 0 < largest < 0.5 else 1


def _plane(table: Table | None, pair: Pair) -> Table | None:
    return table and replace(
        table, columns=tuple(table.columns[j] for j in pair), values=table.values[:, pair]
    )


def _unit_columns(matrix: Matrix) -> Matrix:
    centred = matrix - matrix.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    return centred / np.where(lengths > 0, lengths, 1)
