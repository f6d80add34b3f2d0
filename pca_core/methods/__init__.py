"""The ways from rows to a solution. Only this folder knows which one made a model.

A method is a module in METHODS with these names:

SUMMARIZER                              the class of the summarizer that its digests hold
fit(source, options) -> Solution        its passes over the rows, then `solve`
solve(digest) -> Solution               its local step
scatter(solution, analysis, purpose)    the full matrix, or why it has none
spectrum_of(solution)                   all its eigenvalues, for Gaussian limits
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from pca_core.base import notes
from pca_core.base.names import Names, outside
from pca_core.base.options import Analysis, Scoring
from pca_core.features import labels
from pca_core.methods import alarms, regular
from pca_core.methods.base import Options, Source
from pca_core.methods.choice import METHODS, choose, is_free
from pca_core.methods.groups import Groups
from pca_core.methods.randomized import fitting as randomized
from pca_core.models.grouped import GroupScorer
from pca_core.models.scatter import Scatter
from pca_core.models.scorer import Scorer
from pca_core.models.solution import Solution
from pca_core.summaries.digest import Digest

FALLBACK_COLUMNS = 10_000  # --mode auto is regular up to here if the variance is out of a sketch's reach

Absent = Callable[[Names], Iterable[str]]


def fit(source: Source, options: Options) -> Solution:
    solution = _fit(source, options)
    seen = source.notes(solution.projection.scaling, solution.projection.n_samples)
    solution = alarms.updated(replace(solution, notes=(*solution.notes, *seen)), draw := source.sights.draw)
    if not (draw and solution.recipe.intake.by):
        return solution
    return replace(solution, read_group_limits=cache(lambda: Groups(solution).limits(draw.block())))


def _fit(source: Source, options: Options) -> Solution:
    method, few = choose(source, options)
    if method is regular:
        return regular.fit(source, options, few)
    if method is randomized and is_free(options) and len(source.recipe.features) <= FALLBACK_COLUMNS:
        return randomized.fit(source, options, otherwise=partial(regular.fit, source, options))
    return method.fit(source, options)


def summarize(source: Source, options: Options) -> Digest:
    """The passes alone. Regular mode needs no solution, so even one row gives a digest to add later."""
    method, few = choose(source, options)
    return regular.summarize(source, options, few) if method is regular else fit(source, options).digest


def solve(digest: Digest) -> Solution:
    return next(m for m in METHODS.values() if isinstance(digest.summarizer, m.SUMMARIZER)).solve(digest)


def scatter(solution: Solution, analysis: Analysis, purpose: str) -> Scatter:
    """The matrix that some analysis of the same rows would decompose."""
    return METHODS[solution.method["mode"]].scatter(solution, analysis, purpose)


def limits(solution: Solution, alpha: float) -> alarms.Bounds:
    """The T2 and the Q, one of which a share `alpha` of new, ordinary rows exceed."""
    return alarms.bounds(solution, alpha, partial(METHODS[solution.method["mode"]].spectrum_of, solution))


def scorer(solution: Solution, scoring: Scoring, absent: Absent = lambda _: ()) -> Scorer:
    """Refuses what this solution cannot give. `absent` says which of some columns the input lacks."""
    if not solution.recipe.intake.by:
        found, bounds = _scorer(solution, scoring, absent)
    else:
        groups, pooled = Groups(solution), _scorer(solution, scoring, absent, watching=True)[0]

        def unread(names: Names) -> list[str]:
            return outside(names, pooled.inputs)

        each = [_scorer(model, scoring, unread) for model in groups.values()]
        keys = np.array([labels.keys(groups.cells(key)) for key in groups]).reshape(
            len(each), len(solution.recipe.intake.by)
        )
        found = GroupScorer(
            pooled.recipe,
            pooled.projection,
            scoring,
            pooled.limits,
            pooled.watch,
            keys,
            tuple(x for x, _ in each),
        )
        bounds = each[0][1] if each else None
    notes.tell([bounds.extension] if bounds and bounds.extended else [])
    return found


def _scorer(
    solution: Solution, scoring: Scoring, absent: Absent, watching: bool = False
) -> tuple[Scorer, alarms.Bounds | None]:
    if scoring.whiten:
        solution.projection.variances("--whiten")
    if not scoring.outliers:
        return Scorer(solution.recipe, solution.projection, scoring), None
    bounds = limits(solution, scoring.alpha)
    watch = (
        alarms.watch(solution, absent) if watching or not solution.limits or solution.limits.watches else None
    )
    return Scorer(solution.recipe, solution.projection, scoring, (bounds.T2, bounds.Q), watch), bounds


def imputer(solution: Solution) -> Scorer:
    solution.projection.axes("impute")
    return scorer(solution, Scoring())


def keeping_limits(solution: Solution, source: Solution) -> Solution:
    """A model solved again from `source` alone has the same limits, if it kept the same components."""
    ours, theirs = ((s.projection.k, s.analysis.center, s.analysis.scale) for s in (solution, source))
    return (
        replace(solution, read_limits=source.read_limits, read_group_limits=source.read_group_limits)
        if ours == theirs
        else solution
    )
