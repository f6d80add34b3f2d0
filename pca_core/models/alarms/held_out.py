"""The T2 and Q that a training row would have under the model of the other rows, without fitting that.

A row draws the components towards itself, so it has less Q, and often more T2, than a new one. Leaving out
a row with scores t takes c t't from the covariance, c = n / (n - 1)^2. By Sherman and Morrison, that turns

    m(z) = sum(t^2 / (eigenvalue - z))    into    G(z) = m / (1 - c m).

The old eigenvalues interlace the new, so a circle about 0 just beyond the first that was not kept has the
kept ones outside it. By Cauchy's formula, T2 is the mean of G on that circle, and Q the mean of -z G.
The scores that were not kept are taken to share the row's Q as their eigenvalues do.
"""

from __future__ import annotations

import numpy as np

from pca_core.base.arrays import Matrix, Vector, squared_norms
from pca_core.models.projection import Projection

# Points on the upper half of the circle, crowded where it crosses the spectrum, and their weights.
_S = np.arange(-12, 5, 0.8)
CIRCLE, ARCS = np.exp(2j * np.arctan(np.exp(_S))), 1 / np.cosh(_S) / (1 / np.cosh(_S)).sum()


def distances(projection: Projection, T: Matrix, Q: Vector) -> Matrix:
    """(2, b) from the rows' plain scores and their Q."""
    n, real = projection.n_samples, projection.whitening > 0
    kept, (rest, masses) = projection.eigenvalues[: projection.k][real], projection.rest
    inner = rest[0] if len(rest) else kept[-1] / 100
    z = CIRCLE * inner * min(kept[-1] / inner, 1e3) ** 0.01
    residual = masses / (masses.sum() or 1) @ (1 / (rest[:, None] - z))
    poles = np.vstack([1 / (kept[:, None] - z), residual])
    m = (np.column_stack([np.square(T[:, real]), Q]) @ poles.view(np.float64)).view(np.complex128)
    change = m * m / ((n - 1) ** 2 / n - m)  # G - m
    T2 = (squared_norms(T * projection.whitening) + change.real @ ARCS) * (n - 2) / (n - 1)
    return np.maximum([T2, Q - (change @ (z * ARCS)).real], 0) * (n / (n - 1)) ** 2
