"""A matrix whose every entry comes from the rows that have both its columns, as in R and pandas."""

from __future__ import annotations

import numpy as np

from pca_core.base.arrays import Matrix
from pca_core.base.names import Names
from pca_core.features.scaling import Scaling
from pca_core.models import spectrum
from pca_core.summaries.moments import Moments

FEW_ROWS = 10
NEGATIVE = (
    "The pairwise matrix has a negative eigenvalue, {:.6g}, so no table could have it. Negative eigenvalues "
    "count as 0. --missing em avoids this."
)


def matrix(moments: Moments, scaling: Scaling) -> tuple[Matrix, Matrix]:
    """(p, p) correlations or covariances, and which of them had to be inferred from the others.

    A level keeps the scale that it has among all rows, so that a category's levels still add up to 1.
    """
    deviations, correlation, count = scaling.deviations[scaling.used], scaling.scaled, len(scaling.levels)
    assert moments.pairs is not None
    N, E, F = moments.pairs.N, moments.pairs.E, moments.pairs.F
    assert F is not None
    with np.errstate(all="ignore"):
        A, thin = moments.U - E * E.T / N, _enough(moments) > N
        if correlation:
            squares = F - E * E / N
            if count:
                squares[-count:] = np.square(scaling.scale[-count:, None]) * (N[-count:] - 1)
            flat = ~(squares > 1e-13 * F)
            thin |= flat | flat.T
            A /= np.sqrt(squares, out=squares) * squares.T
        else:
            A /= N - 1
    units = np.ones(len(A)) if correlation else np.where(deviations > 0, deviations, 1)
    np.fill_diagonal(A, np.square(deviations / scaling.scale))
    np.fill_diagonal(thin, False)
    if thin.any():
        A[thin] = (_inferred(np.where(thin, 0, A) / np.outer(units, units), thin) * np.outer(units, units))[
            thin
        ]
    return A, thin


def notes_on(thin: Matrix, names: Names) -> list[str]:
    if not (count := int(thin.sum()) // 2):
        return []
    a, b = (names[i] for i in np.unravel_index(thin.argmax(), thin.shape))
    others = f", like {count - 1:,} more of the pairs," * (count > 1)
    return [
        f"{a!r} and {b!r}{others} share too few differing rows. Their correlation is inferred from those "
        "with the other columns."
    ]


def _enough(moments: Moments) -> float:
    """Chance correlations from N rows add up to an eigenvalue of about sqrt(p / N), which must not count."""
    return max(min(max(FEW_ROWS, len(moments.columns)), moments.n / 10), 2)


def _inferred(R: Matrix, thin: Matrix) -> Matrix:
    """What the correlations would be if columns were related only through those that meet all others."""
    met = ~thin
    lone = met.sum(axis=0) == 1
    hubs = np.flatnonzero((met | lone).all(axis=1) & ~lone)
    values, vectors = spectrum.eigenpairs(R[np.ix_(hubs, hubs)])
    real = values > max(1e-6, -2 * values.min(initial=0))
    paths = R[:, hubs] @ vectors[real].T / np.sqrt(values[real])
    return np.clip(paths @ paths.T, -1, 1)
