"""From rows to limits: a sample of the training rows, every row of any input, or one night's rows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from pca_core.base import budget, codec
from pca_core.base.arrays import Matrix, Rows, Vector, cells_per_row, is_sparse, squared_norms
from pca_core.base.names import Names, positions
from pca_core.features.block import Block
from pca_core.features.labels import Indicators, categories
from pca_core.features.recipe import Recipe
from pca_core.models.alarms import held_out
from pca_core.models.alarms.limits import ALL_ROWS, SAMPLE, Histogram, Limits, Ruler
from pca_core.models.alarms.watch import Watch
from pca_core.models.projection import Projection
from pca_core.summaries.base import Summarizer, alignment

UNIT_DEVIATIONS = 2.576  # to the 99.5th percentile
FEWEST = 5  # rows, from which limits can be set
USUAL = 0.01  # if more of the rows move a constant column, and more than FEWEST do, that is no alarm


@dataclass(frozen=True, eq=False)
class Measured:
    """Some rows that have a verdict."""

    distances: Matrix  # (2, b) T2 and Q
    weights: Vector
    moved: float  # the weight of those that move a column which is constant without them
    plain_t2: Vector  # as `transform` gives it

    @classmethod
    def of(
        cls,
        projection: Projection,
        X: Rows,
        weights: Vector | None,
        trained: bool,
        keys: Matrix | None = None,
    ) -> Measured:
        """Rows of its numeric columns, and their categories' keys. `trained` rows are measured as if new."""
        weights = np.ones(X.shape[0]) if weights is None else weights
        indicators, keys = (
            Indicators(projection.scaling.levels),
            np.empty((X.shape[0], 0)) if keys is None else keys,
        )
        step = max(budget.block_rows(cells_per_row(X) + indicators.width) // 2, 64)
        slices = (
            indicators.appended(Block(X[i : i + step]), keys[i : i + step]) for i in range(0, len(keys), step)
        )
        parts = [_measured(projection, block.X, trained) for block in slices]
        T2, Q, plain, lone = values = np.hstack([np.empty((4, 0)), *parts])
        judged = ~np.isnan(T2 + Q)
        return cls(values[:2, judged], weights[judged], float(weights @ lone), plain[judged])

    def ruler(self, projection: Projection) -> Ruler:
        """Training rows are scored too. Few wide ones have far more T2 than new rows, and must pass."""
        T2, Q = self.distances
        return Ruler.of(np.array([np.maximum(T2, self.plain_t2), Q]), self.weights, projection.alarming)

    def levels(self, ruler: Ruler, squares: float) -> Histogram:
        return Histogram.of(ruler.levels(self.distances), self.weights, squares)


def sampled(
    projection: Projection, recipe: Recipe, sample: Block, ruler: Ruler | None = None
) -> Limits | None:
    """From training rows, with all the features and a weight each. None if they are too few."""
    rows = _trained(projection, recipe, sample)
    if len(rows.weights) < (1 if ruler else FEWEST):
        return None
    ruler = ruler or rows.ruler(projection)
    return _limits(ruler, rows.levels(ruler, float(rows.weights @ rows.weights)), rows.moved, SAMPLE)


def shared(groups: list[tuple[Projection, Recipe, Block, float]]) -> Limits | None:
    """Limits for `for_group`, from some groups' samples, each of which is to stand for so many rows."""
    parts, moved = [], 0.0
    for projection, recipe, sample, n in groups:
        if projection.n_samples >= FEWEST and (rows := _trained(projection, recipe, sample)).weights.size:
            parts.append(
                rows.levels(_gaussian(projection), float(rows.weights @ rows.weights)).standing_for(n)
            )
            moved += n * rows.moved / rows.weights.sum()
    if not parts or (levels := sum(parts[1:], parts[0])).rows < FEWEST:
        return None
    return _limits(Ruler(np.zeros(2), np.ones(2)), levels, moved, SAMPLE)


def for_group(limits: Limits | None, projection: Projection) -> Limits | None:
    return replace(limits, ruler=_gaussian(projection)) if limits and projection.n_samples >= FEWEST else None


def carried(
    limits: Limits, old: Projection, new: Projection, recipe: Recipe, sample: Block | None
) -> Limits | None:
    """The limits of `new`, whose rows are those that `sample` stands for, and otherwise some of `old`'s.

    The earlier rows are not read again. Their distances are moved as those of Gaussian rows would be.
    """
    arrived = min(sample.n, new.n_samples) if sample else 0
    if arrived > 0.9 * new.n_samples or (new.alarming & ~np.isfinite(limits.ruler.spreads)).any():
        return sampled(new, recipe, sample) if sample else None
    (old_centres, old_spreads), (centres, spreads) = _roots(old), _roots(new)
    stretch = spreads / old_spreads
    ruler = Ruler(
        centres + (limits.ruler.centres - old_centres) * stretch,
        np.where(new.alarming, limits.ruler.spreads * stretch, np.inf),
    )
    levels = limits.levels.standing_for(new.n_samples - arrived)
    tonight = sampled(new, recipe, sample, ruler) if sample else None
    return replace(limits, ruler=ruler, levels=levels + tonight.levels if tonight else levels)


@dataclass(frozen=True, eq=False)
class Exceedances:
    """The summary of a calibration."""

    columns: Names
    fingerprint: str
    n: float
    levels: Histogram
    moved: float

    def __add__(self, other: Exceedances) -> Exceedances:
        alignment(self, other)
        return replace(
            self, n=self.n + other.n, levels=self.levels + other.levels, moved=self.moved + other.moved
        )


@dataclass(frozen=True, eq=False)
class Calibrator(Summarizer):
    projection: Projection
    watch: Watch | None
    trained: bool
    ruler: Ruler | None = None  # from a sample, before the pass

    @property
    def columns(self) -> Names:
        return self.watch.columns if self.watch else self.projection.scaling.numeric

    @property
    def summary_bytes(self) -> int:
        return 1 << 16

    def measure(self, block: Block) -> Measured:
        X = block.X[:, self.watch.used] if self.watch else block.X
        rows = Measured.of(self.projection, X, block.weights, self.trained, block.beside)
        if self.watch and not self.trained:
            return replace(rows, moved=float(block.total(self.watch.moved(block.X) >= 0)))
        return rows

    def empty(self) -> Exceedances:
        return self(Block(np.empty((0, len(self.columns)))))

    def __call__(self, block: Block) -> Exceedances:
        """A weight is a frequency, so a row of weight 3 is worth three."""
        assert self.ruler is not None
        rows = self.measure(block)
        levels = rows.levels(self.ruler, float(rows.weights @ np.minimum(rows.weights, 1)))
        return Exceedances(self.columns, codec.fingerprint(self.ruler), block.n, levels, rows.moved)

    def limits(self, summary: Exceedances) -> Limits:
        assert self.ruler is not None
        return _limits(self.ruler, summary.levels, summary.moved, ALL_ROWS)


def _trained(projection: Projection, recipe: Recipe, sample: Block) -> Measured:
    scaling, keys = projection.scaling, None
    if scaling.levels and sample.beside is not None:
        keys = sample.beside[:, positions(categories(scaling.levels), recipe.described + recipe.labelled, "")]
    return Measured.of(projection, scaling.pick(sample.X), sample.weights, True, keys)


def _gaussian(projection: Projection) -> Ruler:
    centres, deviations = _roots(projection)
    return Ruler(centres, np.where(projection.alarming, UNIT_DEVIATIONS * deviations, np.inf))


def _limits(ruler: Ruler, levels: Histogram, moved: float, basis: str) -> Limits:
    return Limits(
        ruler, levels, basis, bool(moved / levels.weights.sum() <= max(USUAL, FEWEST / levels.rows))
    )


def _measured(projection: Projection, X: Rows, trained: bool) -> Matrix:
    """(4, b) T2, Q, the plain T2, and whether the row alone moves some column."""
    X = X.astype(np.float64, copy=False)
    gaps = None if is_sparse(X) or not (found := np.isnan(X)).any() else found
    whole = projection.completed(Block(X, gaps))
    T = projection.project(whole)
    T2, Q = squared_norms(T * projection.whitening), projection.residual(whole, T)
    if trained:
        growth, lone = projection.growth_if_left_out(X, squared_norms(T) + Q)
        unseen = held_out.distances(projection, T, Q)
        if count := len(projection.scaling.levels):  # a rare level keeps its variance without the row
            rarest = np.square(projection.scaling.apply(X)[:, -count:]).max(axis=1)
            unseen += rarest / (squared_norms(T) + Q) * (np.array([T2, Q]) - unseen)
        values = np.vstack([unseen * growth, T2, lone])
    else:
        values = np.vstack([T2, Q, T2, np.zeros(len(T))])
    if gaps is not None:
        values[:2, gaps.all(axis=1)] = np.nan
    return values


def _roots(projection: Projection) -> tuple[Vector, Vector]:
    """(2,) the mean and the deviation of the cube roots of Gaussian rows' T2 and Q (Wilson and Hilferty)."""
    values, masses = (
        projection.rest if projection.alarming[1] and len(projection.rest[0]) else np.ones((2, 1))
    )
    k = np.count_nonzero(projection.whitening)
    means, variances = (
        np.array([k, masses.sum()]),
        2 / 9 / np.array([k, masses.sum() ** 2 / (masses @ values)]),
    )
    return np.cbrt(means) * (1 - variances), np.cbrt(means) * np.sqrt(variances)
