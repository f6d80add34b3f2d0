"""Each column's mean and spread: which columns take part, and the way to standard units and back."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pca_core.base.arrays import EPSILON, Matrix, Rows, Vector, dense, is_sparse
from pca_core.base.codec import storable
from pca_core.base.errors import InputError
from pca_core.base.names import EMPTY, Names, listed
from pca_core.base.options import Analysis
from pca_core.features.block import Block


@storable("scaling")
@dataclass(frozen=True, eq=False)
class Scaling:
    """Covers every summarized column. `used` picks the p that are neither empty nor constant."""

    names: Names
    means: Vector  # NaN for an empty column
    deviations: Vector  # standard deviations; exactly 0 for a constant column
    centered: bool
    scaled: bool

    @classmethod
    def of(
        cls, names: Names, counts: Vector, means: Vector, variances: Vector, analysis: Analysis
    ) -> Scaling:
        deviations = np.sqrt(np.maximum(variances, 0))
        deviations[deviations <= EPSILON * np.abs(means)] = 0  # all that is left is the mean's rounding
        scaling = cls(names, np.where(counts > 0, means, np.nan), deviations, analysis.center, analysis.scale)
        if not scaling.used.size:
            raise InputError(f"no numeric column varies: {listed(names)} are all constant or empty")
        return scaling

    @cached_property
    def used(self) -> Vector:
        constants_count = not (self.centered or self.scaled)
        return np.flatnonzero((self.deviations > 0) | (constants_count & (np.abs(self.means) > 0)))

    @cached_property
    def columns(self) -> Names:
        return tuple(self.names[i] for i in self.used)

    @cached_property
    def skipped(self) -> dict[str, str]:
        unused = np.setdiff1d(np.arange(len(self.names)), self.used, assume_unique=True)
        return {self.names[i]: EMPTY if np.isnan(self.means[i]) else "constant" for i in unused}

    @cached_property
    def mean(self) -> Vector:
        """(p,) what is subtracted from each column."""
        return self.means[self.used] if self.centered else np.zeros(self.used.size)

    @cached_property
    def scale(self) -> Vector:
        """(p,) what each column is then divided by."""
        return self.deviations[self.used] if self.scaled else np.ones(self.used.size)

    def apply(self, X: Rows) -> Matrix:
        """(b, p) rows in standard units, with each gap at its column's mean."""
        Z = dense(X) - self.mean
        np.copyto(Z, self.means[self.used] - self.mean, where=np.isnan(Z))
        Z /= self.scale
        return Z

    def project(self, X: Rows, directions: Matrix) -> Matrix:
        """`apply(X) @ directions`, without making sparse rows dense."""
        scaled = directions / self.scale[:, None]
        if is_sparse(X):
            origin, D = Block(X).about_origin()
            return D @ scaled + (origin - self.mean) @ scaled
        T = (X - self.mean) @ scaled
        if (gappy := np.isnan(T[:, 0])).any():
            T[gappy] = self.apply(X[gappy]) @ directions
        return T

    def undo(self, Z: Matrix) -> Matrix:
        """(b, p) in standard units -> all of `names` in their own units, constant columns included."""
        X = Z * self.scale + self.mean
        if not self.skipped:
            return X
        whole = np.tile(self.means, (len(Z), 1))
        whole[:, self.used] = X
        return whole
