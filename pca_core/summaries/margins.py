"""Each column's own sums: all that is needed for its mean and its variance."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pca_core.base.arrays import Rows, Vector, is_sparse
from pca_core.features.block import Block


@dataclass(frozen=True, eq=False)
class Margins:
    """The sums (s, f) of each column, taken about `origin`. A gap adds nothing to any sum."""

    counts: Vector  # (p,)  how many values
    origin: Vector  # (p,)
    s: Vector  # (p,)  sum of x - origin
    f: Vector  # (p,)  sum of its square

    @classmethod
    def of(cls, block: Block, origin: Vector, D: Rows) -> Margins:
        """The margins of a block whose `about_origin()` is (origin, D)."""
        counts = block.counts
        f = block.total(D.power(2)) if is_sparse(D) else np.einsum("ij,ij->j", D, block.weighted(D))
        return cls(counts, origin, block.total(D), f)

    @property
    def offset(self) -> Vector:
        """mean - origin, without rounding at the mean's magnitude."""
        return self.s / np.where(self.counts > 0, self.counts, 1.0)

    @property
    def mean(self) -> Vector:
        """NaN for an empty column."""
        return np.where(self.counts > 0, self.origin + self.offset, np.nan)

    @property
    def squares(self) -> Vector:
        """The sum of (x - mean)^2."""
        return np.maximum(self.f - self.s * self.offset, 0)

    def __add__(self, other: Margins) -> Margins:
        """Each column keeps the origin of the side that has more of its values."""
        origin = np.where(self.counts >= other.counts, self.origin, other.origin)
        s, f = np.zeros((2, len(origin)))
        for part in (self, other):
            d = part.origin - origin
            s += part.s + part.counts * d
            f += part.f + d * (2 * part.s + part.counts * d)
        return Margins(self.counts + other.counts, origin, s, f)

    def select(self, index: list[int]) -> Margins:
        return Margins(self.counts[index], self.origin[index], self.s[index], self.f[index])
