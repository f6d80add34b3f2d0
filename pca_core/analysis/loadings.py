"""How the columns and the components relate, on the scale of correlations, whatever the columns' units."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from pca_core.base.arrays import Matrix, Vector, squared_norms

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
    return squared_norms(_unrotated(model))


def leading(values: Vector, count: int) -> Vector:
    """Where the values of largest magnitude are, largest first; among near ties, in their own order."""
    return np.argsort(-np.round(np.abs(values), 9), kind="stable")[:count]


def _unrotated(model: Model) -> Matrix:
    return model.axes("a table of loadings") / model.spreads[:, None]
