"""Horn's parallel analysis: what the correlation eigenvalues of n rows of p independent columns stay under.

A small matrix is drawn many times. A large one need not be: its eigenvalues lie at the quantiles of the
Marchenko-Pastur law, and each strays from its place by less than the step to the next.
"""

from __future__ import annotations

import numpy as np

from pca_core.base.arrays import Matrix, Vector

DRAWN = 64  # up to this many eigenvalues are found by drawing
MOST = 20_000  # no model has more components
NODES = 512


def ceilings(n: float, p: int) -> Vector:
    """The 95th percentile of each eigenvalue that is not zero, descending."""
    rank = min(p, int(n) - 1)
    if not 1 < rank <= DRAWN or p > 16 * DRAWN:
        return estimates(n, p, 1.645)
    rng, rounds = np.random.default_rng(0), int(np.clip(30_000 / (rank * p), 5, 50))
    draws = [np.linalg.eigvalsh(_correlations(rng, n, p)) for _ in range(rounds)]
    return np.quantile(np.vstack(draws), 0.95, axis=0)[::-1]


def estimates(n: float, p: int, deviations: float) -> Vector:
    """Each eigenvalue's usual place, plus so many of its standard deviations, give or take 0.7 of one."""
    rank, longer = sorted((p, max(int(n) - 1, 1)))
    if rank < 2:
        return np.array([float(p)])
    above = np.arange(min(rank, MOST)) + 0.25
    places, steps = _marchenko_pastur(above / (rank - 0.5), (rank - 0.5) / (longer - 0.5))
    spreads = steps / rank * np.sqrt(np.log(above * (1 - above / (rank - 0.5))) + 3.2) / np.pi
    narrowing = (1 - 1 / p) * (1 - 2 / n)  # of correlations against covariances, as draws show
    return np.minimum.accumulate((1 + (places - 1 + deviations * spreads) * narrowing) * p / rank)


def _correlations(rng: np.random.Generator, n: float, p: int) -> Matrix:
    """100 draws, each as the smaller of its two Gram matrices. Bartlett's triangle stands for the rows."""
    rank = min(p, int(n) - 1)
    R, diagonal = np.triu(rng.standard_normal((100, rank, p)), 1), np.arange(rank)
    R[:, diagonal, diagonal] = np.sqrt(rng.chisquare(n - 1 - diagonal, (100, rank)))
    R /= np.linalg.norm(R, axis=1, keepdims=True)
    return R @ R.transpose(0, 2, 1)


def _marchenko_pastur(shares: Vector, ratio: float) -> tuple[Vector, Vector]:
    """Where the law has these shares above it, and the inverse of its density there."""
    angles, root = np.linspace(0, np.pi, NODES + 1), np.sqrt(ratio)
    middles = angles[1:] - np.pi / NODES / 2
    above = np.append(0, np.cumsum(np.sin(middles) ** 2 / (1 + ratio + 2 * root * np.cos(middles))))
    angle = np.interp(np.cbrt(shares), np.cbrt(above / above[-1]), angles)
    places = 1 + ratio + 2 * root * np.cos(angle)
    return places, np.pi * root * places / np.sin(angle)
