"""Exact PCA in one pass: moments -> correlation or covariance matrix -> eigenpairs."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np

from pca_core.base.arrays import MAX_DENSE_CELLS
from pca_core.base.errors import InputError
from pca_core.base.options import Analysis
from pca_core.features.recipe import Recipe
from pca_core.methods.base import Options, Source
from pca_core.models import limits as formulas
from pca_core.models.linear import Exact
from pca_core.models.scatter import ALL_PAIRS, Factored, Scatter, is_indefinite
from pca_core.models.solution import Solution
from pca_core.summaries.base import Summarizer
from pca_core.summaries.digest import Digest
from pca_core.summaries.moments import MAX_COLUMNS, MomentsSummarizer
from pca_core.summaries.rows import RowsSummarizer

SUMMARIZER = MomentsSummarizer
MATRICES_HELD = 8  # p x p matrices alive at once, in the adding and in the eigensolver
FEW_ROWS, FEW_ROWS_FOR_K = 5_000, 1_000  # a sketch is quick if it is told k


def fit(source: Source, options: Options, few: int = 0) -> Solution:
    return solve(source.summarize(summarizer(source.recipe, few)))


def solve(digest: Digest) -> Solution:
    digest.require_rows()
    matrix = Scatter.of(digest.summary, digest.analysis)
    top = matrix.top()
    projection = Exact(
        n_samples=matrix.n,
        scaling=matrix.scaling,
        eigenvalues=top.values,
        components=top.components,
        total_variance=top.total,
        rounding=digest.summary.rounding,
    )
    notes = []
    if (
        digest.recipe.intake.missing == "pairwise"
        and digest.census.missing
        and is_indefinite(top.values[0], top.lowest)
    ):
        notes.append(
            f"The pairwise matrix has a negative eigenvalue, {top.lowest:.6g}, so no table could have "
            "it. Negative eigenvalues count as 0. --missing mean avoids this."
        )
    method = {"mode": "regular"} | ({"solver": "Gram"} if isinstance(matrix, Factored) else {})
    digest = replace(digest, summary=matrix.stored())
    return Solution.of(digest, projection.rotated(digest.analysis.rotate), method, notes)


def summarize(source: Source, options: Options, few: int = 0) -> Digest:
    digest = source.summarize(summarizer(source.recipe, few))
    if digest.summary.n > 1:
        with suppress(InputError):  # rows that do not vary are their own mean, and leave nothing to hide
            return replace(digest, summary=Scatter.of(digest.summary, digest.analysis).stored())
    return digest


def summarizer(recipe: Recipe, few: int = 0) -> Summarizer:
    """Up to `few` rows are solved by their Gram matrix, if they are wide."""
    p, pairwise = len(recipe.features), recipe.intake.missing == "pairwise"
    if p > MAX_COLUMNS and not few:
        raise InputError(
            f"regular mode on {p:,} columns would need about {MATRICES_HELD * 8 * p * p / 1e9:,.0f} GB "
            f"({8 * p * p / 1e9:,.0f} GB a matrix), and its limit is {MAX_COLUMNS:,} columns; "
            "use --mode randomized, or fewer --columns"
        )
    moments = MomentsSummarizer(recipe.features, pairwise)
    return RowsSummarizer(moments, 0 if pairwise else few) if p > ALL_PAIRS else moments


def few_rows(p: int, options: Options) -> int:
    """How many rows of very many columns are better solved exactly than sketched."""
    if options.intake.missing == "pairwise":
        return 0
    return min(FEW_ROWS_FOR_K if options.analysis.components else FEW_ROWS, MAX_DENSE_CELLS // p)


def scatter(solution: Solution, analysis: Analysis, purpose: str) -> Scatter:
    return Scatter.of(solution.digest.summary, analysis)


def limits(solution: Solution, alpha: float) -> tuple[float, float]:
    """They take every eigenvalue, so those that the fit left out are found now."""
    projection = solution.projection
    values, p = projection.eigenvalues, len(projection.columns)
    if len(values) < p:
        whole = values.sum() >= projection.total_variance * (1 - 1e-12)
        values = (
            np.pad(values, (0, p - len(values)))
            if whole
            else scatter(solution, solution.analysis, "").values()
        )
    return formulas.t2(projection, values, alpha), formulas.q_of_spectrum(projection, values, alpha)
