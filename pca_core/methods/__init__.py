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
from types import ModuleType

import numpy as np

from pca_core.base import notes
from pca_core.base.errors import InputError
from pca_core.base.names import Names, outside
from pca_core.base.options import Analysis, Scoring
from pca_core.features import labels
from pca_core.methods import alarms, regular
from pca_core.methods.base import Options, Source
from pca_core.methods.groups import Groups
from pca_core.methods.kernel import fitting as kernel
from pca_core.methods.randomized import fitting as randomized
from pca_core.models.grouped import GroupScorer
from pca_core.models.scatter import Scatter
from pca_core.models.scorer import Scorer
from pca_core.models.solution import Solution
from pca_core.summaries.digest import Digest

AUTO_COLUMNS = 5_000  # --mode auto is regular up to here, on every machine
FALLBACK_COLUMNS = 10_000  # and up to here if the variance asked for is out of a sketch's reach

Absent = Callable[[Names], Iterable[str]]

METHODS = {"regular": regular, "randomized": randomized, "kernel": kernel}


def fit(source: Source, options: Options) -> Solution:
    solution = _fit(source, options)
    seen = source.notes(solution.projection.scaling, solution.projection.n_samples)
    solution = alarms.updated(replace(solution, notes=(*solution.notes, *seen)), draw := source.sights.draw)
    if not (draw and solution.recipe.intake.by):
        return solution
    return replace(solution, read_group_limits=cache(lambda: Groups(solution).limits(draw.block())))


def _fit(source: Source, options: Options) -> Solution:
    method, few = _choose(source, options)
    if method is regular:
        return regular.fit(source, options, few)
    if method is randomized and _is_free(options) and len(source.recipe.features) <= FALLBACK_COLUMNS:
        return randomized.fit(source, options, otherwise=partial(regular.fit, source, options))
    return method.fit(source, options)


def summarize(source: Source, options: Options) -> Digest:
    """The passes alone. Regular mode needs no solution, so even one row gives a digest to add later."""
    method, few = _choose(source, options)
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


def require_additive(p: int, options: Options) -> None:
    """Refuse options under which the summaries of separate parts would not add up to the fit of all."""
    if options.intake.by:
        raise InputError("--by cannot be updated; use `mrpca fit`, or a STATE with --where for each group")
    if options.intake.missing == "em":
        raise InputError(
            "--missing em reads every row in each round, so it cannot be updated; use `mrpca fit`"
        )
    if (method := _asked(options)) is regular or (method is None and p <= AUTO_COLUMNS):
        return
    exact = "only regular mode can be updated exactly"
    if method is None:
        raise InputError(
            f"--mode auto is randomized on {p:,} columns, or holds its few rows, and {exact}; "
            "give --mode regular, or fewer --columns"
        )
    given = {"kernel": options.kernel.kernel, "sketch": options.method.sketch, "mode": options.method.mode}
    name = next(filter(given.get, given))
    raise InputError(f"--{name} {given[name]}: {exact}; use `mrpca fit`")


def _choose(source: Source, options: Options) -> tuple[ModuleType, int]:
    """The method, and up to how many rows regular mode is to solve their Gram matrix instead."""
    if source.recipe.is_crossed:
        _require_regular(options)
        return regular, 0
    if method := _asked(options):
        return method, 0
    p = len(source.recipe.features)
    if p <= AUTO_COLUMNS:
        return regular, 0 if options.intake.missing in regular.FULL_RULES else p // 2
    few = regular.few_rows(p, options)
    return (regular, few) if _is_free(options) and few and source.has_at_most(few) else (randomized, 0)


def _require_regular(options: Options) -> None:
    ours = next(x for x in options.intake.given() if x in ("--categorical", "--supplementary", "--by"))
    stray = options.kernel.given() + ["--mode randomized"] * (options.method.mode == "randomized")
    if stray := stray + ["--missing em"] * (options.intake.missing == "em") + _sketching(options):
        raise InputError(f"{stray[0]} does not go with {ours}, which takes one exact pass; leave one out")


def _asked(options: Options) -> ModuleType | None:
    method = options.method
    if options.kernel.kernel is not None:
        return kernel
    if stray := options.kernel.given():
        raise InputError(f"{stray[0]} needs --kernel")
    if method.mode == "regular" and (sketching := _sketching(options)):
        raise InputError(f"{sketching[0]} is for --mode randomized, not regular")
    return randomized if method.sketch else METHODS.get(method.mode)


def _sketching(options: Options) -> list[str]:
    others = ("--mode", "--seed", *["--passes"] * (options.intake.missing == "em"))
    return [flag for flag in options.method.given() if flag not in others]


def _is_free(options: Options) -> bool:
    """Whether the user has left the method wholly to us."""
    return options.method.mode == "auto" and not _sketching(options)
