"""A kernel and its landmarks. The landmarks' images span the part of feature space that a model sees."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pca_core.base.arrays import Matrix, Vector, squared_norms
from pca_core.methods.kernel.kernels import Kernel
from pca_core.models import spectrum

SLICE_ROWS = 1024  # their kernel values stay in cache, yet outweigh adding an m x m product
SLICE_CELLS = 1 << 21  # a bound for very wide rows, which are dense in a slice
NULL = 1e-12  # of K_ZZ's largest eigenvalue: directions below this are rounding error
PREIMAGE_STEPS = 200
PREIMAGE_TOLERANCE = 1e-7  # of the landmarks' spread


@dataclass(frozen=True, eq=False)
class Basis:
    """All rows here are in standard units."""

    kernel: Kernel
    Z: Matrix  # (m, p)  the landmarks

    @cached_property
    def origin(self) -> Vector:
        """Rows are measured from among the landmarks if the kernel allows, so large means cancel nothing."""
        return np.median(self.Z, axis=0) if self.kernel.shift_invariant else np.zeros(self.Z.shape[1])

    @cached_property
    def _Z(self) -> Matrix:
        return self.Z - self.origin

    @cached_property
    def gram(self) -> Matrix:
        """(m, m) K_ZZ."""
        return self.at(self.Z)

    def at(self, Y: Matrix) -> Matrix:
        """(b, m) k(y, Z)."""
        return self.kernel(Y - self.origin, self._Z)

    def diagonal(self, Y: Matrix) -> Vector:
        """(b,) k(y, y)."""
        return self.kernel.diagonal(Y - self.origin)

    def slices(self, rows: int) -> list[slice]:
        """Cut some rows into pieces that are small enough for `at`. No rows are one empty piece."""
        step = max(1, min(SLICE_ROWS, SLICE_CELLS // self.Z.shape[1]))
        return [slice(start, start + step) for start in range(0, max(rows, 1), step)]

    def whitener(self, resolution: float) -> Matrix:
        """(m, r) K_ZZ^(-1/2), without the directions in which the landmarks vary by under `resolution`."""
        values, vectors = spectrum.eigenpairs(self.gram)
        real = values > max(NULL * values[0], resolution * len(values))
        return vectors[real].T / np.sqrt(values[real])

    def preimages(self, C: Matrix) -> Matrix:
        """(b, p) rows whose images are nearest to the points sum(c_j phi(z_j)). C is (b, m).

        Each starts at its nearest landmark and takes the kernel's steps. A step that does not bring it
        nearer is tried again at half the length, so the result is never worse than that landmark.
        """
        kernel, Z = self.kernel, self._Z
        distances = self.gram.diagonal() - 2 * C @ self.gram  # squared, less a constant for each point
        Y, distance = Z[distances.argmin(axis=1)], distances.min(axis=1)
        pace, moving = np.ones(len(C)), np.arange(len(C))
        settled = PREIMAGE_TOLERANCE**2 * Z.var(axis=0).sum()
        with np.errstate(all="ignore"):  # a step that is not finite is not taken
            for _ in range(PREIMAGE_STEPS):
                y, c = Y[moving], C[moving]
                move = (kernel.step(y, c, Z) - y) * pace[moving, None]
                y += move
                tried = kernel.diagonal(y) - 2 * np.einsum("ij,ij->i", c, kernel(y, Z))
                nearer = tried <= distance[moving]
                Y[moving[nearer]], distance[moving[nearer]] = y[nearer], tried[nearer]
                pace[moving] = np.minimum(pace[moving] * np.where(nearer, 1.1, 0.5), 1)
                if not (moving := moving[squared_norms(move) > settled]).size:
                    break
        return Y + self.origin
