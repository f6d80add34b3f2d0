"""Keep a series of models pointing the same way. A component's sign is arbitrary, but its readers' is not."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pca_core.base.arrays import Matrix, Vector
from pca_core.base.names import find

if TYPE_CHECKING:
    from pca_core.model import Model


def following(model: Model, previous: Model) -> Model:
    """Columns are matched by name. A component that `previous` lacks keeps its sign."""
    for each in (model, previous):
        each.require_linear("keeping signs")
    found = find(model.columns, previous.columns)
    ours, theirs = [i for i, j in enumerate(found) if j is not None], [j for j in found if j is not None]

    def agreeing(new: Matrix, old: Matrix) -> Vector:
        k, signs = min(len(new), len(old)), np.ones(len(new))
        signs[:k] = np.where(np.einsum("ij,ij->i", new[:k, ours], old[:k, theirs]) < 0, -1, 1)
        return signs

    plain = agreeing(model.components, previous.components)[:, None]
    rotation = model.rotation
    if rotation:  # its rows undo the plain flips, and its columns flip the rotated components
        rotated = agreeing(_directions(model), _directions(previous))
        rotation = replace(rotation, matrix=plain * rotation.matrix * rotated)
    return replace(model, components=plain * model.components, rotation=rotation)


def _directions(model: Model) -> Matrix:
    """(k, p) the row, in standard units, that each score stands for."""
    return model.restore(model.to_plain(np.eye(model.n_components), whiten=False))
