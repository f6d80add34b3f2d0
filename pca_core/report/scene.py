"""A model and some of its rows, ready to be drawn."""

from __future__ import annotations

import warnings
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
from pca_core.base.display import counted
from pca_core.base.errors import InputError
from pca_core.base.look import Look
from pca_core.base.names import ROW_LABEL, outside
from pca_core.base.notes import Note
from pca_core.base.options import Scoring
from pca_core.features import labels
from pca_core.methods.alarms import Bounds
from pca_core.models.projection import Projection
from pca_core.models.scorer import Scorer
from pca_core.models.solution import Solution
from pca_core.report import maps, plots
from pca_core.report.canvas import PALETTE
from pca_core.report.maps import Marks
from pca_core.report.sampled import Sampled

POINTS, FEW_ROWS, WORST = 2000, 60, 10  # drawn; all labelled; listed
COMPONENTS, PAIRED = 12, 3  # in tables; in planes

Pair = tuple[int, int]


class Verdicts(NamedTuple):
    distances: Matrix  # (b, 2) T2 and Q
    ratios: Matrix  # of those to their limits
    flags: Vector
    causes: Vector
    shares: Vector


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
            raise InputError(f"--axes names PC{max(asked) + 1}, and the model has {counted(k, 'component')}")
        return list(combinations(asked or range(min(k, PAIRED)), 2))

    @cached_property
    def titles(self) -> list[str]:
        shares = self.projection.score_variances / self.projection.total_variance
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
        X = self._scorer.features.block(self.rows.rows_for(self._scorer)[self.drawn]).X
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

    @property
    def rows(self) -> Sampled:
        if self.data is None:
            raise InputError("this plot is of rows, so give some as `data`")
        return self.data

    @cached_property
    def _scorer(self) -> Scorer:
        """A grouped model's rows are drawn in the one plane of the pooled model."""
        return Scorer(self.model.recipe, self.projection, Scoring())

    @cached_property
    def scored(self) -> Matrix:
        return self._scorer.score(self.rows.rows_for(self._scorer))

    @cached_property
    def verdicts(self) -> Verdicts:
        """As `transform --explain` gives them."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Note)  # the page says where the limits come from
            judge = methods.scorer(
                self.model, Scoring(explain=True), lambda names: outside(names, self.rows.columns)
            )
        T2, Q, flags, causes, shares = judge.score(rows := self.rows.rows_for(judge))[:, -5:].T
        distances = np.column_stack([T2, Q])
        return Verdicts(
            distances, distances / np.maximum(judge.limits_of(rows), 1e-300), flags > 0, causes, shares
        )

    @cached_property
    def flagged(self) -> Vector:
        """The outliers, worst first. Those within the limits moved a constant column."""
        if not self.limits:
            return np.zeros(0, int)
        rows = np.flatnonzero(self.verdicts.flags & ~np.isnan(self.scored[:, 0]))
        excess = self.verdicts.ratios[rows].max(axis=1)
        return rows[np.argsort(-np.where(excess > 1, excess, np.inf), kind="stable")]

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
        name = self.look.label or (ROW_LABEL if ROW_LABEL in self.rows.cells else None)
        return None if name is None else self.rows.as_typed(name, "--label")

    @property
    def alarms(self) -> list[Alarm]:
        found, verdicts, noun = [], self.verdicts, "row" if self.rows.whole else "sampled row"
        for i in self.flagged[:WORST].tolist():
            label = f"{noun} {self.rows.places[i] + 1:,}" if self.labels is None else self.labels[i]
            (T2, Q), cause = verdicts.distances[i], self._scorer.restored[int(verdicts.causes[i])]
            found.append(Alarm(label, T2, Q, cause, verdicts.shares[i]))
        return found

    @cached_property
    def marks(self) -> Marks:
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
        texts = self.rows.take(drawn).texts(name, "--color", intake.na_values)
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
        marks, verdicts = (
            replace(self.marks, printed=self.drawn.searchsorted(self.flagged[:WORST])),
            self.verdicts,
        )
        if self.model.recipe.intake.by:
            return maps.distances(
                ax, np.nan_to_num(verdicts.ratios[self.drawn]), marks, (1, 1), " over its group's limit"
            )
        limits = methods.limits(self.model, Scoring.alpha)
        return maps.distances(ax, np.nan_to_num(verdicts.distances[self.drawn]), marks, (limits.T2, limits.Q))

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
