"""A projection over all the columns, and with components of no variance, as scikit-learn keeps them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pca_core.base.arrays import Matrix
from pca_core.features.scaling import Scaling
from pca_core.models import spectrum
from pca_core.models.linear import Linear
from pca_core.models.projection import Projection


def every_column(scaling: Scaling) -> Scaling:
    """A constant column is divided by 1, and an empty one has the mean 0."""
    if scaling.is_whole:
        return scaling
    deviations = np.where(scaling.deviations > 0, scaling.deviations, 1)
    return replace(scaling, means=np.nan_to_num(scaling.means), deviations=deviations)


def widened(components: Matrix, scaling: Scaling) -> Matrix:
    """With zeros for the columns that are not used."""
    if scaling.is_whole:
        return components
    wide = np.zeros((len(components), len(scaling.names)))
    wide[:, scaling.used] = components
    return wide


def beyond(projection: Projection, count: int) -> Linear:
    """So many further directions, for a projection that has kept all the variance. Its own decide them."""
    V = widened(projection.components, projection.scaling)
    rest = np.linalg.qr(np.pad(V, ((0, count), (0, 0))).T)[0].T[len(V) :]
    return Linear(
        n_samples=projection.n_samples,
        scaling=every_column(projection.scaling),
        eigenvalues=np.zeros(count),
        components=rest * spectrum.signs(rest)[:, None],
        total_variance=projection.total_variance,
    )
