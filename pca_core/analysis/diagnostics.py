"""Is the table worth a PCA? The correlation matrix, Kaiser-Meyer-Olkin and Bartlett's test of sphericity."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pca_core import methods
from pca_core.analysis import loadings
from pca_core.base.arrays import Matrix, Vector
from pca_core.base.errors import InputError
from pca_core.base.keywords import verb
from pca_core.base.names import Names, listed
from pca_core.base.options import Analysis
from pca_core.models import spectrum
from pca_core.models.scatter import Scatter, is_indefinite
from pca_core.models.solution import Solution

# Kaiser's words for KMO, and the least value that earns each.
GRADES = {"marvellous": 0.9, "meritorious": 0.8, "middling": 0.7, "mediocre": 0.6, "miserable": 0.5}


@dataclass(frozen=True)
class Bartlett:
    """The test that no column is correlated with any other."""

    chi_square: float
    df: int
    p_value: float

    def __str__(self) -> str:
        p = "< 0.0001" if self.p_value < 1e-4 else f"= {self.p_value:.4f}"
        return f"chi-square {self.chi_square:,.4f}, df {self.df:,}, p {p}"


@dataclass(frozen=True)
class Adequacy:
    kmo: float
    kmo_by_column: dict[str, float]  # without the columns that correlate with no other, for which it is 0 / 0
    bartlett: Bartlett

    def __str__(self) -> str:
        return f"Kaiser-Meyer-Olkin (KMO): {self.kmo:.4f}, {self.grade}"

    @property
    def grade(self) -> str:
        return next((word for word, least in GRADES.items() if self.kmo >= least), "unacceptable")


def correlation(model: Solution, purpose: str = "a table of correlations") -> tuple[Names, Matrix]:
    """The columns that vary and their correlations, even if the model is of covariances or not centred."""
    scatter = methods.scatter(model, Analysis(), purpose)
    return scatter.scaling.columns, _correlations(scatter)


@verb()
def adequacy(model: Solution) -> Adequacy:
    """KMO and Bartlett's test. Where they are undefined, the InputError says why."""
    return _adequacy(methods.scatter(model, Analysis(), "KMO, like Bartlett's test,"))


def _correlations(scatter: Scatter) -> Matrix:
    R = scatter.dense()
    if scatter.scaling.levels:
        R /= np.sqrt(np.outer(R.diagonal(), R.diagonal()))
    np.fill_diagonal(R, 1)
    return R


def _adequacy(scatter: Scatter) -> Adequacy:
    from scipy.special import chdtrc

    names = scatter.scaling.columns
    n, p = scatter.fewest_rows, len(names)
    if scatter.scaling.levels:
        raise _undefined("they are for numeric columns, and this model has categories")
    if p < 2:
        raise _undefined("only one column varies")
    if n <= p:
        raise _undefined(f"the correlation matrix is singular, as {n:,g} rows are too few for {p:,} columns")
    values, vectors = spectrum.eigenpairs(R := _correlations(scatter))
    _require_invertible(values, vectors, names, max(spectrum.ROUNDING, scatter.summary.rounding))

    inverse = vectors.T / values @ vectors
    partial = inverse / np.sqrt(np.outer(inverse.diagonal(), inverse.diagonal()))
    plain, partials = _off_diagonal_squares(R), _off_diagonal_squares(partial)
    correlated = np.flatnonzero(plain > spectrum.ROUNDING**2)
    if not correlated.size:
        raise _undefined("every correlation is 0")
    chi_square = max(0.0, -(n - 1 - (2 * p + 5) / 6) * float(np.log(values).sum()))
    df = p * (p - 1) // 2
    return Adequacy(
        float(plain.sum() / (plain.sum() + partials.sum())),
        {names[j]: float(plain[j] / (plain[j] + partials[j])) for j in correlated},
        Bartlett(chi_square, df, float(chdtrc(df, chi_square))),
    )


def _require_invertible(values: Vector, vectors: Matrix, names: Names, rounding: float) -> None:
    null = values <= rounding * values[0]
    if is_indefinite(values[0], values[-1] + rounding * values[0]):
        raise _undefined("the pairwise correlation matrix has a negative eigenvalue; use --missing mean")
    if null.any():
        involvement = np.square(vectors[null]).sum(axis=0)
        involved = loadings.leading(involvement, int(np.count_nonzero(involvement > 1e-8)))
        raise _undefined(
            f"the correlation matrix is singular, with rank {len(names) - null.sum():,} for {len(names):,} "
            f"columns. Among {listed(names[j] for j in involved)}, some are linear functions of the others: "
            "--exclude those. The components are not affected"
        )


def _off_diagonal_squares(matrix: Matrix) -> Vector:
    squares = np.square(matrix)
    np.fill_diagonal(squares, 0)
    return squares.sum(axis=0)


def _undefined(why: str) -> InputError:
    return InputError(f"KMO and Bartlett's test are undefined: {why}")
