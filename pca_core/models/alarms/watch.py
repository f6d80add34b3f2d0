"""Columns that were constant in training. No component sees them, yet a row that moves one is an outlier."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pca_core.base import budget
from pca_core.base.arrays import Rows, Vector, dense
from pca_core.base.names import Names
from pca_core.features import vectors
from pca_core.features.recipe import Recipe
from pca_core.features.scaling import Scaling

MOST = 5_000  # more constant columns than this are a sparse table's unused indices
OWN, NEIGHBOURS = 1e-6, 1e-3  # a smaller move, beside the column's value or its vector's, is rounding


@dataclass(frozen=True, eq=False)
class Watch:
    columns: Names  # the model's numeric ones and the watched ones, in the table's order
    used: Vector  # where the model's are among them
    watched: Vector  # and the others
    values: Vector
    tolerances: Vector

    @classmethod
    def of(cls, recipe: Recipe, scaling: Scaling, absent: frozenset[str]) -> Watch | None:
        """None if there is nothing to watch."""
        constant = [j for j in constants(scaling).tolist() if scaling.names[j] not in absent]
        if not constant:
            return None
        used = scaling.used_numeric
        every, values = np.union1d(used, constant), scaling.means[constant]
        sizes = vectors.sizes(recipe.vectors, scaling.names, scaling.means, scaling.deviations)[constant]
        tolerances = np.maximum(OWN * np.abs(values), NEIGHBOURS * sizes)
        columns = tuple(scaling.names[j] for j in every.tolist())
        return cls(columns, every.searchsorted(used), every.searchsorted(constant), values, tolerances)

    def moved(self, X: Rows) -> Vector:
        """(b,) the first of `columns` that each row moves, or -1. A gap moves nothing."""
        first, step = np.full(X.shape[0], -1), budget.block_rows(len(self.watched))
        for i in range(0, len(first), step):
            moves = np.abs(dense(X[i : i + step][:, self.watched]) - self.values) > self.tolerances
            first[i : i + step] = np.where(moves.any(axis=1), self.watched[moves.argmax(axis=1)], -1)
        return first


def constants(scaling: Scaling) -> Vector:
    """Where they are among `scaling.names`."""
    unused = np.delete(np.arange(len(scaling.names)), scaling.used)
    return unused[~np.isnan(scaling.means[unused])] if len(unused) <= MOST else unused[:0]
