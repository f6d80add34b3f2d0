"""How the columns and the components relate, on the scale of correlations, whatever the columns' units."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from pca_core.arrays import Matrix, Vector

if TYPE_CHECKING:
    from pca_core.model import Model


def pattern(model: Model) -> Matrix:
    """(p, k) the coefficients of each standardised column on the whitened scores, rotated if they are."""
    unrotated = _unrotated(model)
    return unrotated @ model.rotation.matrix if model.rotation else unrotated


def structure(model: Model) -> Matrix:
    """(p, k) each column's correlation with each score. Only under promax does it differ from `pattern`."""
    return pattern(model) @ model.rotation.correlations if model.rotation else pattern(model)


def communalities(model: Model) -> Vector:
    return np.square(_unrotated(model)).sum(axis=1)


def leading(values: Vector, count: int) -> Vector:
    """Where the values of largest magnitude are, largest first; among near ties, in their own order."""
    return np.argsort(-np.round(np.abs(values), 9), kind="stable")[:count]


def _unrotated(model: Model) -> Matrix:
    axes, scaling, n = model.axes("a table of loadings"), model.scaling, model.n_samples
    left_in = (scaling.means[scaling.used] - scaling.mean) * np.sqrt(n / (n - 1))  # by --no-center
    spreads = np.hypot(scaling.deviations[scaling.used], left_in) / scaling.scale
    return axes / spreads[:, None]
