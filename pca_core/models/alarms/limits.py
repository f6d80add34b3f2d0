"""Limits from rows, whatever their distribution.

A ruler turns a row's T2 and Q into one level, so that `alpha` is the share of rows past either limit. The
levels are counted in narrow buckets, which add, and from which no row can be told.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from pca_core.base.arrays import Matrix, Vector

STEP = 0.001  # of a bucket, in asinh(level)
ENOUGH = 3  # rows past a limit; with fewer, the tail is extended
TAIL_ROWS = 30  # the fewest that it is fitted to
UNIT_SHARE = 0.005  # of the rows, whose T2 or whose Q is past level 1
SAMPLE, ALL_ROWS, GAUSSIAN = "sample", "calibration", "gaussian"


@dataclass(frozen=True, eq=False)
class Ruler:
    """Cube roots, under which a chi-square is all but normal, less their median and over their spread."""

    centres: Vector  # (2,) for T2 and Q
    spreads: Vector  # (2,) infinite for one that flags nothing

    @classmethod
    def of(cls, distances: Matrix, weights: Vector, active: Vector) -> Ruler:
        """`distances` is (2, rows)."""
        roots, share = np.cbrt(distances), max(UNIT_SHARE, 2 / (len(weights) + 4))
        centres, highs = np.array([_quantiles(x, weights, [0.5, 1 - share]) for x in roots]).T
        spreads = np.maximum(highs - centres, 1e-3 * roots.max(axis=1) + 1e-100)
        return cls(centres, np.where(active, spreads, np.inf))

    def levels(self, distances: Matrix) -> Vector:
        levels = (np.cbrt(distances) - self.centres[:, None]) / self.spreads[:, None]
        return levels[np.isfinite(self.spreads)].max(axis=0, initial=-10)

    def at(self, level: float) -> Vector:
        """(2,) the T2 and the Q."""
        return np.where(np.isfinite(self.spreads), self.centres + (level or STEP) * self.spreads, np.inf) ** 3


@dataclass(frozen=True, eq=False)
class Histogram:
    """How much weight each bucket holds."""

    buckets: Vector  # ascending
    weights: Vector
    squares: float  # the sum of the rows' squared weights, for how many rows they are worth

    @classmethod
    def of(cls, levels: Vector, weights: Vector, squares: float) -> Histogram:
        return cls._summed(
            np.rint(np.arcsinh(np.minimum(levels, 1e100)) / STEP).astype(int), weights, squares
        )

    @classmethod
    def _summed(cls, buckets: Vector, weights: Vector, squares: float) -> Histogram:
        sums = np.bincount(buckets - (lowest := buckets.min(initial=0)), weights)
        return cls(np.flatnonzero(sums) + lowest, sums[sums > 0], float(squares))

    def __add__(self, other: Histogram) -> Histogram:
        buckets, weights = np.append(self.buckets, other.buckets), np.append(self.weights, other.weights)
        return self._summed(buckets, weights, self.squares + other.squares)

    def standing_for(self, n: float) -> Histogram:
        factor = n / self.weights.sum()
        return replace(self, weights=self.weights * factor, squares=self.squares * factor**2)

    @property
    def rows(self) -> float:
        """Kish's effective number."""
        return float(self.weights.sum() ** 2 / self.squares)

    @property
    def edges(self) -> Vector:
        """The level at each bucket's upper end."""
        return np.sinh((self.buckets + 0.5) * STEP)

    def passed_by(self, share: float) -> float:
        """The level that a new row is as likely to pass more often as less (Hyndman and Fan's eighth)."""
        counts = self.weights[::-1] * (self.rows / self.weights.sum())
        ends = counts.cumsum()
        places = np.column_stack([np.minimum(ends - counts + 1, ends), ends]).ravel()
        return float(np.interp(share * (self.rows + 1 / 3) + 1 / 3, places, self.edges[::-1].repeat(2)))


@dataclass(frozen=True, eq=False)
class Limits:
    ruler: Ruler
    levels: Histogram
    basis: str  # SAMPLE or ALL_ROWS
    watches: bool  # whether it is rare for a row to move a column that is otherwise constant

    @property
    def reach(self) -> float:
        """The least alpha that the rows themselves can answer."""
        return min(ENOUGH / self.levels.rows, 0.25)

    def at(self, alpha: float) -> Vector:
        """(2,) the T2 and the Q, one of which a share `alpha` of the rows pass."""
        level = self.levels.passed_by(max(alpha, self.reach))
        return self.ruler.at(level if alpha >= self.reach else self._extended(level, alpha))

    def _extended(self, level: float, alpha: float) -> float:
        """A generalised Pareto tail, fitted to the largest values of the more skewed distance."""
        ruler, levels = self.ruler, self.levels
        if not np.isfinite(ruler.spreads).any():
            return level
        i = np.argmin(np.where(np.isfinite(ruler.spreads), ruler.centres / ruler.spreads, np.inf))
        centre = ruler.centres[i] / ruler.spreads[i]
        share = min(max(TAIL_ROWS, 3 * levels.rows**0.5) / levels.rows, 0.25)
        excess = (centre + levels.edges) ** 3 - (centre + levels.passed_by(share)) ** 3
        if not (beyond := excess > 0).any():
            return level
        shape, scale = _pareto(excess[beyond], levels.weights[beyond])
        rise = scale * ((share / alpha) ** shape - (share / self.reach) ** shape) / shape
        return float(np.cbrt((centre + level) ** 3 + rise) - centre)


def _pareto(excess: Vector, weights: Vector) -> tuple[float, float]:
    """The likeliest shape, from 0 to 1, and scale. For a given ratio of the two, the shape is a mean."""
    ratios = np.geomspace(1e-4, 1e2, 300) / _quantiles(excess, weights, [0.5])[0]
    shapes = np.minimum(np.average(logs := np.log1p(ratios[:, None] * excess), axis=1, weights=weights), 1)
    best = np.argmax(np.log(ratios / shapes) - (1 + 1 / shapes) * np.average(logs, axis=1, weights=weights))
    return shapes[best], shapes[best] / ratios[best]


def _quantiles(values: Vector, weights: Vector, shares: list[float]) -> Vector:
    reached = weights[order := np.argsort(values)].cumsum()
    return values[order[reached.searchsorted(np.multiply(shares, reached[-1] * (1 - 1e-12)))]]
