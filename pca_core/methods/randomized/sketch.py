"""The randomized job's summary: (B, h, s, n).

From Amazon SageMaker's "How PCA Works". With an l x b matrix H for each block X of b rows:

    B = sum(H X)    h = sum of H's columns    s = sum(x)    C = B - h's / n

Like moments these cancel, so x is measured from an origin near the data. When the origin moves by -d,
each row gains d and each column of H gains some g:

    B_new = B + g's + h'd + n g'd    h_new = h + n g

A random H has g = 0. The Nystrom sketch has H = (X W)', so g = d W, and C = (n - 1) W' Cov.
B and H are held transposed, which is the layout that a product with sparse rows needs.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from pca_core.base.arrays import Matrix, Vector
from pca_core.base.names import Names
from pca_core.summaries.base import alignment
from pca_core.summaries.margins import Margins


@dataclass(frozen=True, eq=False)
class Sketch:
    """The sums (B, h, s, n) of some rows, taken about the origin of their margins."""

    columns: Names
    fingerprint: str
    n: float  # rows, or the sum of their weights
    margins: Margins  # the origin, s and f
    B: Matrix  # (p, l)
    h: Vector  # (l,)
    image: Matrix  # (2, l)  origin W, as a large part and a small one: it gives g without W

    @property
    def has_gaps(self) -> bool:
        """Whether some gaps were left unfilled. If so, only the margins mean anything."""
        return bool((self.margins.counts < self.n).any())

    def centered(self) -> Matrix:
        """(p, l) C, transposed."""
        C = np.outer(self.margins.offset, -self.h)
        C += self.B
        return C

    def __add__(self, other: Sketch) -> Sketch:
        if order := alignment(self, other):
            other = replace(
                other, columns=self.columns, margins=other.margins.select(order), B=other.B[order]
            )
        if not (self.n and other.n):
            return self if self.n else other
        heavy, light = (self, other) if self.n >= other.n else (other, self)
        d, g = light.margins.origin - heavy.margins.origin, (light.image - heavy.image).sum(axis=0)
        h = light.h + light.n * g
        if d.any():
            B = np.column_stack([light.margins.s, d]) @ np.stack([g, h])  # g's + h'd + n g'd
            B += light.B
            B += heavy.B
        else:
            B = heavy.B + light.B
        return replace(heavy, n=heavy.n + light.n, margins=heavy.margins + light.margins, B=B, h=heavy.h + h)
