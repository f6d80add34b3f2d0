"""Exact PCA in one pass: moments -> correlation or covariance matrix -> eigenpairs."""

from __future__ import annotations

import numpy as np

from pca_core.base.arrays import Matrix, Vector
from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.base.options import Analysis, Options
from pca_core.features.scaling import Scaling
from pca_core.methods.base import Source
from pca_core.model import GRADED, Model
from pca_core.models import spectrum
from pca_core.summaries.digest import Digest
from pca_core.summaries.moments import Moments, MomentsSummarizer

SUMMARIZER = MomentsSummarizer
MAX_COLUMNS = 20_000
MATRICES_HELD = 8  # p x p matrices alive at once, in the adding and in the eigensolver


def summarizer(columns: Names, options: Options) -> MomentsSummarizer:
    if (p := len(columns)) > MAX_COLUMNS:
        raise InputError(
            f"regular mode on {p:,} columns would need about {MATRICES_HELD * 8 * p * p / 1e9:,.0f} GB "
            f"({8 * p * p / 1e9:,.0f} GB a matrix), and its limit is {MAX_COLUMNS:,} columns; "
            "use --mode randomized, or fewer --columns"
        )
    return MomentsSummarizer(columns, pairwise=options.intake.missing == "pairwise")


def summarize(source: Source, options: Options) -> Digest:
    return source.summarize(summarizer(source.columns, options))


def fit(source: Source, options: Options) -> Model:
    return solve(summarize(source, options))


def solve(digest: Digest) -> Model:
    digest.require_rows()
    scaling, matrix = standardized(digest.summary, digest.analysis)
    eigenvalues, vectors = _graded_eigenpairs(matrix)
    notes = []
    if is_indefinite(eigenvalues):
        notes.append(
            f"The pairwise matrix has a negative eigenvalue, {eigenvalues[-1]:.6g}, so no table could have "
            "it. Negative eigenvalues count as 0. --missing mean avoids this."
        )
    eigenvalues = np.maximum(eigenvalues, 0)
    total = float(eigenvalues.sum())
    components = spectrum.kept(eigenvalues, vectors, total, digest.analysis)
    return Model(digest, scaling, eigenvalues, components, total, {"mode": "regular"}, tuple(notes))


def is_indefinite(eigenvalues: Vector) -> bool:
    """Whether the last of these descending eigenvalues is negative by more than rounding."""
    return bool(eigenvalues[-1] < -1e-9 * eigenvalues[0])


def _graded_eigenpairs(matrix: Matrix) -> tuple[Vector, Matrix]:
    """Eigenpairs that stay accurate when some columns are tiny beside others.

    LAPACK's error is relative to the largest eigenvalue, so the small ones are found again in their own span.
    """
    values, vectors = spectrum.eigenpairs(matrix)
    small = values < values[0] / GRADED
    if values[0] <= 0 or not small.any() or np.abs(matrix.diagonal()).min() >= values[0] / GRADED:
        return values, vectors
    span = vectors[small]
    values[small], turn = _graded_eigenpairs(span @ matrix @ span.T)
    vectors[small] = turn @ span
    order = np.argsort(-values, kind="stable")
    return values[order], vectors[order]


def standardized(moments: Moments, analysis: Analysis) -> tuple[Scaling, Matrix]:
    """The columns' scaling, and the (p, p) matrix that the analysis decomposes."""
    pairwise = moments.pairs is not None and moments.pairs.F is not None
    matrix = moments.scatter()
    rows = np.maximum(moments.counts, 2) if pairwise else moments.n
    scaling = Scaling.of(
        moments.columns, moments.counts, moments.mean, matrix.diagonal() / (rows - 1), analysis
    )
    if pairwise:
        matrix = _pairwise(moments.select(scaling.used), analysis.scale)
    else:
        if scaling.skipped:
            matrix = matrix[np.ix_(scaling.used, scaling.used)]
        matrix /= np.outer(scaling.scale, scaling.scale * (moments.n - 1))
    if not analysis.center:
        mean = scaling.means[scaling.used] / scaling.scale
        matrix += np.outer(mean, mean * moments.n / (moments.n - 1))
    return scaling, matrix


def _pairwise(moments: Moments, correlation: bool) -> Matrix:
    """Each entry from the rows that have both its columns, as in R and pandas."""
    assert moments.pairs is not None
    N, E, F = moments.pairs.N, moments.pairs.E, moments.pairs.F
    assert F is not None
    with np.errstate(all="ignore"):
        squares = F - E * E / N
        undefined = (N <= 1) | (correlation & ~(squares > 1e-13 * F))
        matrix = (moments.U - E * E.T / N) / (np.sqrt(squares) * np.sqrt(squares.T) if correlation else N - 1)
    if undefined.any():
        a, b = (moments.columns[i] for i in np.argwhere(undefined)[0])
        raise InputError(
            f"--missing pairwise: columns {a!r} and {b!r} share too few differing rows; "
            "--exclude one, or use --missing mean"
        )
    return matrix
