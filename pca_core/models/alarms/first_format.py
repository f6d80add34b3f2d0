"""The limits of a model that format 1 stored. It flags as it did: each limit is passed with chance alpha."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pca_core.base.arrays import Matrix, Vector
from pca_core.models import spectrum
from pca_core.models.alarms.gaussian import pearson
from pca_core.models.projection import Projection


@dataclass(frozen=True, eq=False)
class SeparateLimits:
    sampled_q: Matrix | None  # (2, rows) of a sketch or a kernel: ascending Q, and their weights

    basis = "separate"
    watches = False

    def q(self, projection: Projection, alpha: float) -> float:
        """A sketch's is Pearson's, raised as in a regression on k scores. A kernel's is the quantile."""
        assert self.sampled_q is not None
        (Q, weights), n, k = self.sampled_q, projection.n_samples, projection.k
        if np.average(Q, weights=weights) <= spectrum.ROUNDING * projection.total_variance:
            return np.inf
        if projection.alarming[0]:
            return _fitted(Q, weights, alpha) * (n + k + 1) / max(n - k - 1, 1)
        i = np.searchsorted(np.cumsum(weights) / weights.sum() * len(Q) / (len(Q) + 1), 1 - alpha)
        return float(Q[i] if i < len(Q) else max(Q[-1], _fitted(Q, weights, alpha)))


def _fitted(Q: Vector, weights: Vector, alpha: float) -> float:
    """Pearson's limit from a sample's own moments."""
    mean = np.average(Q, weights=weights)
    second, third = (np.average((Q / mean - 1) ** power, weights=weights) for power in (2, 3))
    return float(mean * pearson(1, second, third, alpha))
