"""What a reader should know of where the components were cut."""

from __future__ import annotations

import numpy as np

from pca_core.base.arrays import Vector
from pca_core.models import noise
from pca_core.models.cut import Cut
from pca_core.models.solution import Solution

TIED = 1e-4  # eigenvalues that differ by a smaller share
CLEARLY = 1  # deviations of noise: parallel analysis keeps nothing under this, whatever the estimate's error


def on_cut(model: Solution) -> list[str]:
    return _on_noise(model) + _on_ties(model)


def noise_line(model: Solution) -> Vector | None:
    """The ceilings of parallel analysis, if the eigenvalues are those of correlations."""
    size = _noise_size(model)
    return noise.ceilings(*size) if size else None


def _noise_size(model: Solution) -> tuple[float, int] | None:
    projection = model.projection
    if not projection.is_of_correlations:
        return None
    p = len(projection.columns)
    return model.census.paired(projection.n_samples, p, model.gap_rule), p


def _on_noise(model: Solution) -> list[str]:
    if not (size := _noise_size(model)) or size[1] < 2:
        return []
    k, parallel = model.projection.k, model.analysis.is_parallel
    floors = noise.ceilings(*size) if parallel and k == 1 else noise.estimates(*size, CLEARLY)
    if (clear := Cut(model.analysis, floors).cleared(model.projection.eigenvalues[:k])) == k:
        return []
    subject = (
        f"PC{k} is" if clear == k - 1 else f"PC{clear + 1} {'and' if clear == k - 2 else 'to'} PC{k} are"
    )
    way_out = "; --components parallel keeps only those above it" * (clear > 0)
    return [f"{subject} no larger than noise{way_out}."]


def _on_ties(model: Solution) -> list[str]:
    projection = model.projection
    values, k = projection.eigenvalues, projection.k
    tied = np.flatnonzero(np.abs(values - values[k - 1]) <= TIED * values[k - 1])
    if tied[-1] < k or not projection.whitening[-1]:
        return []
    first, last = tied[0] + 1, tied[-1] + 1
    return [
        f"PC{first} {'and' if last == first + 1 else 'to'} PC{last} have tied eigenvalues, and the cut at "
        f"{k} goes through them, so which directions are kept is arbitrary. --components {last} keeps all."
    ]
