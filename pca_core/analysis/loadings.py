"""How the columns and the components relate, on the scale of correlations, whatever the columns' units."""

from __future__ import annotations

import numpy as np

from pca_core.base.arrays import Matrix, Vector, squared_norms
from pca_core.models.projection import Projection


def pattern(projection: Projection) -> Matrix:
    """(p, k) the coefficients of each standardised column on the whitened scores, rotated if they are."""
    unrotated = _unrotated(projection)
    return unrotated @ projection.rotation.matrix if projection.rotation else unrotated


def structure(projection: Projection) -> Matrix:
    """(p, k) each column's correlation with each score. Only under promax does it differ from `pattern`."""
    return (
        pattern(projection) @ projection.rotation.correlations if projection.rotation else pattern(projection)
    )


def communalities(projection: Projection) -> Vector:
    return squared_norms(_unrotated(projection))


def contributions(projection: Projection) -> Matrix:
    """(p, k) each column's percentage of each component's variance, in the units of the analysis."""
    directions = projection.directions("a table of contributions").T
    if projection.rotation:
        directions = projection.axes("") @ projection.rotation.matrix
    return 100 * np.square(directions) / squared_norms(directions.T)


def cos2(projection: Projection) -> Matrix:
    """(p, k) the share of each column's variance that each score explains."""
    return np.square(structure(projection))


def leading(values: Vector, count: int) -> Vector:
    """Where the values of largest magnitude are, largest first; among near ties, in their own order."""
    return np.argsort(-np.round(np.abs(values), 9), kind="stable")[:count]


def _unrotated(projection: Projection) -> Matrix:
    return projection.axes("a table of loadings") / projection.spreads[:, None]
