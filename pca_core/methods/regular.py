"""Exact PCA in one pass: moments -> correlation or covariance matrix -> eigenpairs."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np

from pca_core.base.arrays import MAX_DENSE_CELLS, Vector
from pca_core.base.errors import InputError
from pca_core.base.options import Analysis
from pca_core.features.recipe import Recipe
from pca_core.methods import em
from pca_core.methods.base import Options, Source
from pca_core.models.linear import Exact
from pca_core.models.scatter import ALL_PAIRS, Factored, Scatter
from pca_core.models.solution import Solution
from pca_core.summaries.base import Summarizer
from pca_core.summaries.crosser import Crosser
from pca_core.summaries.digest import Digest
from pca_core.summaries.moments import MAX_COLUMNS, MomentsSummarizer
from pca_core.summaries.rows import RowsSummarizer

SUMMARIZER = MomentsSummarizer, Crosser
FULL_RULES = ("pairwise", "em")  # for gaps: these need the full matrix
MATRICES_HELD = 8  # p x p matrices alive at once, in the adding and in the eigensolver
FEW_ROWS, FEW_ROWS_FOR_K = 5_000, 1_000  # a sketch is quick if it is told k


def fit(source: Source, options: Options, few: int = 0) -> Solution:
    digest, passes, change = _summarize(source, options, few)
    solution = solve(digest)
    if passes == 1:
        return solution
    unsettled = [f"--missing em still moved by {change:.2g} in pass {passes}; more --passes would settle it."]
    notes = (*solution.notes, *unsettled * (change > em.TOLERANCE))
    return replace(solution, method=solution.method | {"passes": passes}, notes=notes)


def solve(digest: Digest) -> Solution:
    digest.require_rows()
    require_plain_analysis(digest.recipe, digest.analysis)
    matrix = Scatter.of(digest)
    top = matrix.top()
    projection = Exact(
        n_samples=matrix.n,
        scaling=matrix.scaling,
        eigenvalues=top.values,
        components=top.components,
        total_variance=top.total,
        scores_observed=matrix.digest.gap_rule in FULL_RULES,
        rounding=matrix.summary.rounding,
    )
    method = {"mode": "regular"} | ({"solver": "Gram"} if isinstance(matrix, Factored) else {})
    digest = _stored(digest, matrix)
    return Solution.of(digest, projection.rotated(digest.analysis.rotate), method, list(top.notes))


def summarize(source: Source, options: Options, few: int = 0) -> Digest:
    digest = _summarize(source, options, few)[0]
    if digest.summary.n > 1:
        with suppress(InputError):  # rows that do not vary are their own mean, and leave nothing to hide
            return _stored(digest, Scatter.of(digest))
    return digest


def require_plain_analysis(recipe: Recipe, analysis: Analysis) -> None:
    intake = recipe.intake
    if intake.categorical and (
        stray := ["--no-scale"] * (not analysis.scale) + ["--components parallel"] * analysis.is_parallel
    ):
        raise InputError(
            f"{stray[0]} does not go with --categorical, which gives each level a scale of its own"
        )
    if (intake.categorical or intake.supplementary) and not analysis.center:
        raise InputError(
            f"--no-center does not go with --{'categorical' if intake.categorical else 'supplementary'}"
        )


def _stored(digest: Digest, matrix: Scatter) -> Digest:
    return replace(digest, summary=matrix.stored()) if isinstance(matrix, Factored) else digest


def _summarize(source: Source, options: Options, few: int) -> tuple[Digest, int, float]:
    """And the passes that it took, and by how much the last one changed it."""
    require_plain_analysis(source.recipe, options.analysis)
    digest = source.summarize(summarizer(source.recipe, few))
    if not (options.intake.missing == "em" and digest.census.missing):
        return digest, 1, 0.0
    digest.require_rows()
    scaling = Scatter.of(replace(digest, analysis=Analysis())).scaling
    return em.converged(source, digest, scaling, options.method.passes)


def summarizer(recipe: Recipe, few: int = 0) -> Summarizer:
    """Up to `few` rows are solved by their Gram matrix, if they are wide."""
    if recipe.is_crossed:
        return Crosser(recipe.features + recipe.described, recipe.categories, recipe.intake.by)
    p, pairwise = len(recipe.features), recipe.intake.missing in ("auto", "pairwise")
    if p > MAX_COLUMNS and not few:
        raise InputError(
            f"regular mode on {p:,} columns would need about {MATRICES_HELD * 8 * p * p / 1e9:,.0f} GB "
            f"({8 * p * p / 1e9:,.0f} GB a matrix), and its limit is {MAX_COLUMNS:,} columns; "
            "use --mode randomized, or fewer --columns"
        )
    moments = MomentsSummarizer(recipe.features, pairwise)
    return RowsSummarizer(moments, few) if p > ALL_PAIRS else moments


def few_rows(p: int, options: Options) -> int:
    """How many rows of very many columns are better solved exactly than sketched."""
    if options.intake.missing in FULL_RULES:
        return 0
    return min(FEW_ROWS_FOR_K if options.analysis.count else FEW_ROWS, MAX_DENSE_CELLS // p)


def scatter(solution: Solution, analysis: Analysis, purpose: str) -> Scatter:
    return Scatter.of(replace(solution.digest, analysis=analysis))


def spectrum_of(solution: Solution) -> Vector:
    """Those that the fit left out are found now."""
    projection = solution.projection
    values, p = projection.eigenvalues, len(projection.columns)
    if len(values) == p or values.sum() >= projection.total_variance * (1 - 1e-12):
        return np.pad(values, (0, p - len(values)))
    return scatter(solution, solution.analysis, "").values()
