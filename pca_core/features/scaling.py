"""Each column's mean and spread: which columns take part, and the way to standard units and back."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pca_core.base.arrays import EPSILON, SINGLE_EPSILON, Matrix, Rows, Vector, dense
from pca_core.base.errors import InputError
from pca_core.base.names import EMPTY, Names, listed
from pca_core.base.options import Analysis
from pca_core.features import labels, vectors
from pca_core.features.labels import Levels

FAINT = 1e-150  # the squares of smaller deviations underflow
CONSTANT = "constant"
TOO_SMALL = "too small to square in float64: multiply it"
TOO_LARGE = "constant in the 16 digits of float64: subtract an offset"


@dataclass(frozen=True, eq=False)
class Scaling:
    """Covers every summarized column. `used` picks the p that are neither empty nor constant."""

    names: Names
    means: Vector  # NaN for an empty column
    deviations: Vector  # standard deviations; exactly 0 for a constant column
    centered: bool
    scaled: bool
    levels: Levels = ()  # what the last of `names` indicate
    fixed: Levels = ()  # the one level of each constant category

    @classmethod
    def of(
        cls,
        names: Names,
        counts: Vector,
        means: Vector,
        variances: Vector,
        analysis: Analysis,
        in_vectors: Names,
        levels: Levels = (),
    ) -> Scaling:
        """A column is constant if it varies by less than the rounding of its mean, or of its vector."""
        deviations = np.sqrt(np.maximum(variances, 0))
        rounding = SINGLE_EPSILON * vectors.sizes(in_vectors, names, means, deviations) if in_vectors else 0
        deviations[deviations <= np.maximum(np.maximum(EPSILON * np.abs(means), rounding), FAINT)] = 0
        varied = labels.varied(levels)
        fixed = tuple(level for level in levels if level not in varied) if len(varied) < len(levels) else ()
        scaling = cls(
            names,
            np.where(counts > 0, means, np.nan),
            deviations,
            analysis.center,
            analysis.scale,
            varied,
            fixed,
        )
        if not scaling.used.size:
            why = [
                f"; {name!r} is {x}" for name, x in scaling.skipped(5).items() if x not in (EMPTY, CONSTANT)
            ]
            raise InputError(
                f"no numeric column varies: {listed(names)} are all constant or empty{''.join(why)}"
            )
        return scaling

    @cached_property
    def used(self) -> Vector:
        constants_count = not (self.centered or self.scaled)
        return np.flatnonzero((self.deviations > 0) | (constants_count & (np.abs(self.means) > 0)))

    @property
    def is_whole(self) -> bool:
        return self.used.size == len(self.names)

    @cached_property
    def columns(self) -> Names:
        return self.names if self.is_whole else tuple([self.names[i] for i in self.used.tolist()])

    @cached_property
    def numeric(self) -> Names:
        """Those of `columns` that are no levels. They come first."""
        return self.columns[: len(self.columns) - len(self.levels)]

    @property
    def used_numeric(self) -> Vector:
        """Where those are among `names`."""
        return self.used[: len(self.numeric)]

    def skipped(self, most: int | None = None) -> dict[str, str]:
        """The columns that are not used, or the first of them, and why. A sparse table can have millions."""
        unused = np.delete(np.arange(len(self.names)), self.used)[:most]
        size = np.abs(self.means[unused])
        cases = np.select([np.isnan(size), (size > 0) & (size < 1e10 * FAINT), size >= 2**53], [1, 2, 3])
        reasons = CONSTANT, EMPTY, TOO_SMALL, TOO_LARGE
        numeric = {
            self.names[i]: reasons[case] for i, case in zip(unused.tolist(), cases.tolist(), strict=True)
        }
        return numeric | {column: CONSTANT for column, _ in self.fixed}

    @cached_property
    def mean(self) -> Vector:
        """(p,) what is subtracted from each column."""
        return self.means[self.used] if self.centered else np.zeros(self.used.size)

    @cached_property
    def scale(self) -> Vector:
        """(p,) what each column is then divided by. For a level, that is sqrt(share n / (n - 1))."""
        scale = self.deviations[self.used] if self.scaled else np.ones(self.used.size)
        if count := len(self.levels):
            scale[-count:] /= np.sqrt(1 - self.means[-count:])
        return scale

    def pick(self, X: Rows) -> Rows:
        """The `numeric` columns, of rows that have all the features."""
        return X if self.is_whole else X[:, self.used_numeric]

    def apply(self, X: Rows) -> Matrix:
        """(b, p) rows in standard units, with each gap at its column's mean."""
        Z = dense(X) - self.mean
        np.copyto(Z, self.means[self.used] - self.mean, where=np.isnan(Z))
        Z /= self.scale
        return Z

    def diagonal(self, n: float) -> Vector:
        """(p,) that of the matrix which the analysis decomposes, for n rows."""
        left_in = (self.means[self.used] - self.mean) / self.scale
        return (self.deviations[self.used] / self.scale) ** 2 + left_in**2 * n / (n - 1)

    def undo(self, Z: Matrix) -> Matrix:
        """(b, p) in standard units -> all of `names` in their own units, constant columns included."""
        X = Z * self.scale + self.mean
        if self.is_whole:
            return X
        whole = np.tile(self.means, (len(Z), 1))
        whole[:, self.used] = X
        return whole
