"""Weighted k-means, for choosing landmarks.

k-means is chaotic: one tie broken the other way moves every centre. So it runs on rows and centres rounded
to whole numbers. That hides the rounding in the column means, which depends on the split, and it makes
every distance exact, whatever the BLAS or the order of the columns.
"""

from __future__ import annotations

import math

import numpy as np

from pca_core.base.arrays import Matrix, Vector, squared_norms
from pca_core.methods.kernel.kernels import squared_distances

DRAWS = 4
ITERATIONS = 10
GRID = 1000 * math.pi  # cells in a typical row's length. Irrational, so that no round number is a tie
FARTHEST = 1e12  # cells; squares of more could overflow
SLICE_CELLS = 1 << 17


def clusters(Y: Matrix, weights: Vector, count: int, seed: int) -> Vector:
    """(s,) each row's cluster. There are fewer than `count` if the rows have too few places."""
    G = Y - np.median(Y, axis=0)
    lengths = np.sqrt(squared_norms(G))
    if not lengths.any():
        return np.zeros(len(Y), dtype=int)
    G = np.rint(G * (GRID / np.median(lengths[lengths > 0]))).clip(-FARTHEST, FARTHEST)
    weights = np.maximum(weights / weights.max(), 1e-30).astype(np.float32).astype(np.float64)
    labels = _nearest(G, _spread_out(G, weights, count, np.random.default_rng(seed)))
    for _ in range(ITERATIONS):
        labels, before = _nearest(G, np.rint(centres(G, weights, labels))), labels
        if np.array_equal(labels, before):
            break
    return labels


def centres(Y: Matrix, weights: Vector, labels: Vector) -> Matrix:
    """The weighted mean of each cluster that has rows."""
    order = np.argsort(labels, kind="stable")
    starts = np.unique(labels[order], return_index=True)[1]
    column = weights[order, None]
    return np.add.reduceat(Y[order] * column, starts) / np.add.reduceat(column, starts)


def _spread_out(G: Matrix, weights: Vector, count: int, rng: np.random.Generator) -> Matrix:
    """Greedy k-means++: draw a few rows by their squared distance from the centres so far; keep the best."""
    norms, distances, columns = squared_norms(G), np.full(len(G), np.inf), np.ascontiguousarray(G.T)
    chosen: list[int] = []
    odds = np.cumsum(weights)
    while len(chosen) < count and odds[-1] > 0:
        drawn = np.searchsorted(odds, (1 - rng.random(DRAWS)) * odds[-1])
        after = (-2 * G[drawn] @ columns + norms + norms[drawn, None]).clip(0, distances)
        best = (after * weights).sum(axis=1).argmin()
        chosen.append(drawn[best])
        distances = after[best]
        odds = np.cumsum(weights * distances)
    return G[chosen]


def _nearest(G: Matrix, centres: Matrix) -> Vector:
    step = max(SLICE_CELLS // len(centres), 256)
    parts = (squared_distances(G[i : i + step], centres) for i in range(0, len(G), step))
    return np.concatenate([part.argmin(axis=1) for part in parts])
