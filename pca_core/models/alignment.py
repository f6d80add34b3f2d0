"""Keep a series of models pointing the same way. A component's sign is arbitrary, but its readers' is not."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pca_core.base.arrays import Matrix, Vector
from pca_core.base.names import find
from pca_core.models.projection import Projection


def following(model: Projection, previous: Projection) -> Projection:
    """Columns are matched by name. A component that `previous` lacks keeps its sign."""
    new, old = (each.directions("keeping signs") for each in (model, previous))
    found = find(model.columns, previous.columns)
    ours, theirs = [i for i, j in enumerate(found) if j is not None], [j for j in found if j is not None]

    def agreeing(new: Matrix, old: Matrix) -> Vector:
        k, signs = min(len(new), len(old)), np.ones(len(new))
        signs[:k] = np.where(np.einsum("ij,ij->i", new[:k, ours], old[:k, theirs]) < 0, -1, 1)
        return signs

    plain = agreeing(new, old)[:, None]
    rotation = model.rotation
    if rotation:  # its rows undo the plain flips, and its columns flip the rotated components
        rotated = agreeing(_directions(model), _directions(previous))
        rotation = replace(rotation, matrix=plain * rotation.matrix * rotated)
    return replace(model, components=plain * model.components, rotation=rotation)


def _directions(model: Projection) -> Matrix:
    """(k, p) the row, in standard units, that each score stands for."""
    return model.restore(model.to_plain(np.eye(model.k), whiten=False))
