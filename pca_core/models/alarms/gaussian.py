"""The limits of Gaussian rows, from the eigenvalues alone: for a model that was solved without its data."""

from __future__ import annotations

import math

import numpy as np

from pca_core.base.arrays import Vector
from pca_core.models import spectrum
from pca_core.models.projection import Projection


def t2(projection: Projection, values: Vector, alpha: float) -> float:
    """The F limit, less what was gained by keeping the components whose eigenvalues came out high.

    The training rows do vary that much, and users score them too: at most 3 alpha of them may pass.
    """
    from scipy.special import chdtri, fdtri

    n, k = projection.n_samples, int(np.count_nonzero(projection.whitening))
    if n <= k:
        return math.inf
    kept = values[np.flatnonzero(projection.whitening)]
    shrinkage = _variance_ratios(kept, values[values > 0], n).mean() / _variance_ratios(kept, kept, n).mean()
    textbook = k * (n * n - 1) / (n * (n - k)) / fdtri(n - k, k, alpha)
    return float(max(textbook * shrinkage, chdtri(k, min(3 * alpha, 1))))


def q_of_spectrum(projection: Projection, values: Vector, alpha: float) -> float:
    """From all p eigenvalues: the variance of new rows along each component that was not kept."""
    n, k, floors = projection.n_samples, projection.k, projection.noise_floors(len(values))
    if not (values > floors)[k:].any():
        return math.inf
    real = values[values > floors[-1]]
    left = real[k:] * _variance_ratios(real[k:], real, n)
    if (unseen := len(values) - len(real)) and len(real) == n - 1:  # too few rows to span the columns
        left = np.append(left, np.full(unseen, (n - 1) / unseen / np.mean(1 / real)))
    shares = left / left.sum()
    return float(left.sum() * (1 + 1 / n) * pearson(1, 2 * (shares**2).sum(), 8 * (shares**3).sum(), alpha))


def pearson(mean: float, variance: float, third: float, alpha: float) -> float:
    """The upper quantile of the shifted, scaled chi-square that has these three central moments."""
    from scipy.special import chdtri

    if variance <= 0:
        return mean * (1 + spectrum.NEAR_TIE)
    skewness = max(third / variance**1.5, 1e-3)  # with none, this is the normal limit
    df = 8 / skewness**2
    return mean + (float(chdtri(df, alpha)) - df) * math.sqrt(variance / (2 * df))


def _variance_ratios(values: Vector, among: Vector, n: float) -> Vector:
    """For some eigenvalues of n rows, each component's variance in new rows over its variance in those.

    Sample eigenvalues repel each other, so the high ones of a crowd are too high and the low ones too low.
    This is Ledoit and Peche's formula for it, smoothed by a step off the real line. It tends to 1 with n.
    """
    poles = values * (1 + 0.5j / math.sqrt(n))
    return np.array([abs(1 + (among / (z - among)).sum() / (n - 1)) ** -2 for z in poles])
