"""A solution's outlier limits: which it has, and setting them from rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache

from pca_core.base.arrays import Vector
from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.features import labels
from pca_core.features.recipe import Recipe
from pca_core.methods.base import Source
from pca_core.models.alarms import calibration, gaussian
from pca_core.models.alarms.calibration import FEWEST, Calibrator
from pca_core.models.alarms.first_format import SeparateLimits
from pca_core.models.alarms.limits import ALL_ROWS, GAUSSIAN, SAMPLE, Limits
from pca_core.models.alarms.watch import Watch, constants
from pca_core.models.solution import Solution
from pca_core.summaries.draw import Draw

BASES = {
    SAMPLE: "a sample of the training rows, each as if it had been left out",
    ALL_ROWS: "a calibration",
    GAUSSIAN: "the eigenvalues, for Gaussian rows; `mrpca calibrate` sets them from rows",
    SeparateLimits.basis: "mrpca 0.1, which gives each its own alpha; `mrpca calibrate` sets them anew",
}


@dataclass(frozen=True)
class Bounds:
    """The limits at one alpha. An infinite one flags nothing."""

    alpha: float
    T2: float
    Q: float
    basis: str
    rows: int | None = None  # that they rest on
    extended: bool = False  # whether those were too few for this alpha

    def __str__(self) -> str:
        limits = [f"{name} {x:.5g}" for name, x in (("T2", self.T2), ("Q", self.Q)) if math.isfinite(x)]
        rows = f" ({self.rows:,} rows)" if self.rows else ""
        return (
            f"Outlier limits at alpha {self.alpha:g}: {' and '.join(limits) or 'none'}, from "
            f"{BASES[self.basis]}{rows}.{f' {self.extension}' if self.extended else ''}"
        )

    @property
    def extension(self) -> str:
        return f"{self.rows:,} rows are too few for alpha {self.alpha:g}, so a Pareto tail extends them."


def bounds(solution: Solution, alpha: float, spectrum: Callable[[], Vector]) -> Bounds:
    """`spectrum` gives all the eigenvalues."""
    projection, limits = solution.projection, solution.limits
    projection.variances("--outliers")
    if isinstance(limits, Limits):
        found = projection.bounded(*limits.at(alpha))
        return Bounds(alpha, *found, limits.basis, round(limits.levels.rows), alpha < limits.reach)
    if limits and limits.sampled_q is not None:
        t2 = gaussian.t2(projection, projection.eigenvalues, alpha)
        return Bounds(alpha, *projection.bounded(t2, limits.q(projection, alpha)), limits.basis)
    values = spectrum()
    each = alpha if limits or not projection.alarming.all() else 1 - math.sqrt(1 - alpha)
    found = gaussian.t2(projection, values, each), gaussian.q_of_spectrum(projection, values, each)
    return Bounds(alpha, *found, limits.basis if limits else GAUSSIAN)


def updated(solution: Solution, draw: Draw | None, previous: Solution | None = None) -> Solution:
    """With limits from a sample of its rows, or of those that it has gained since `previous`."""
    projection, earlier = solution.projection, previous and (previous.limits, previous.projection)

    @cache
    def read_limits() -> Limits | None:
        sample = draw.block() if draw else None
        if earlier and isinstance(earlier[0], Limits):
            return calibration.carried(earlier[0], earlier[1], projection, solution.recipe, sample)
        return calibration.sampled(projection, solution.recipe, sample) if sample else None

    return replace(solution, read_limits=read_limits)


def watch(solution: Solution, absent: Callable[[Names], Iterable[str]]) -> Watch | None:
    scaling = solution.projection.scaling
    names = tuple(scaling.names[j] for j in constants(scaling).tolist())
    return Watch.of(solution.recipe, scaling, frozenset(absent(names))) if names else None


def calibrated(
    solution: Solution,
    source_of: Callable[[Recipe], Source],
    absent: Callable[[Names], Iterable[str]],
    trained: bool = False,
) -> Solution:
    """With limits from every row of a source. A sample sets the ruler, and one pass counts the levels."""
    solution.projection.variances("calibrate")
    if solution.recipe.intake.by:
        raise InputError(
            "calibrate takes one model, and this has one for each group; fit a group with --where"
        )
    calibrator = Calibrator(solution.projection, watch(solution, absent), trained)
    recipe = solution.recipe.for_scoring(
        calibrator.columns, labels.categories(solution.projection.scaling.levels)
    )
    if (weights := recipe.intake.weights) and list(absent((weights,))):
        recipe = recipe.but(weights=None)
    source = source_of(recipe)
    if len((sample := calibrator.measure(source.sample())).weights) < FEWEST:
        raise InputError(f"limits need {FEWEST} or more rows with values, and the input has fewer")
    calibrator = replace(calibrator, ruler=sample.ruler(solution.projection))
    limits = calibrator.limits(source.summarize(calibrator).summary)
    return replace(solution, read_limits=lambda: limits)
