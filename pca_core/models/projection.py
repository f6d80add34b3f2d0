"""All that scoring needs of a model, and no sums. Each kind answers the same verbs, or says why it cannot."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from pca_core.base.arrays import EPSILON, Matrix, Rows, Vector
from pca_core.base.names import Names
from pca_core.features import labels
from pca_core.features.block import Block
from pca_core.features.scaling import Scaling
from pca_core.models.rotation import Rotation
from pca_core.models.spectrum import ROUNDING


@dataclass(frozen=True, eq=False, kw_only=True)
class Projection(ABC):
    """Rows have the columns `columns`. Plain scores T are neither rotated nor whitened."""

    n_samples: float
    scaling: Scaling
    eigenvalues: Vector  # all that were computed, descending; each is the variance of its scores
    components: Matrix  # k rows
    total_variance: float
    rotation: Rotation | None = None
    scores_observed: bool = False  # whether a row with gaps is scored as `completed`, or with the means

    caveat: ClassVar[str] = ""  # to follow any share of the variance
    holds_rows: ClassVar[bool] = False  # whether rows of the input can be read from it

    @property
    def columns(self) -> Names:
        return self.scaling.columns

    @property
    def k(self) -> int:
        return len(self.components)

    @property
    def shares(self) -> Vector:
        """Of the total variance, for each of `eigenvalues`."""
        return self.eigenvalues / self.total_variance

    @property
    def spreads(self) -> Vector:
        """(p,) each column's standard deviation in standard units; without centring, about zero."""
        return np.sqrt(self.scaling.diagonal(self.n_samples))

    @property
    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def project(self, X: Rows) -> Matrix:
        """(b, k) plain scores."""

    @abstractmethod
    def restore(self, T: Matrix) -> Matrix:
        """(b, p) rows in standard units."""

    @abstractmethod
    def residual(self, X: Rows, T: Matrix) -> Vector:
        """(b,) Q: each row's squared distance from the components' span. T is `project(X)`."""

    @abstractmethod
    def directions(self, purpose: str) -> Matrix:
        """(k, p) the components as unit combinations of the columns."""

    @abstractmethod
    def causes(self, X: Rows) -> tuple[Vector, Vector]:
        """(b,) the column that does most to make each row unusual, and its share of that."""

    def variances(self, purpose: str) -> Vector:
        """(k,) of the plain scores."""
        return self.eigenvalues[: self.k]

    @property
    def score_variances(self) -> Vector:
        """(k,) of the scores as the user gets them, unless they are whitened."""
        return self.rotation.variances if self.rotation else self.eigenvalues[: self.k]

    def axes(self, purpose: str) -> Matrix:
        """(p, k) the components, each as long as its scores' standard deviation."""
        return self.directions(purpose).T * np.sqrt(self.variances(purpose))

    def completed(self, block: Block) -> Rows:
        """Its rows, with each gap at the value that the other cells predict, if this kind can tell."""
        return block.X

    def growth_if_left_out(self, X: Rows, lengths: Vector) -> tuple[Vector, Vector]:
        """(b,) by what factor training rows' squared `lengths` grow if each has no part in the scaling.

        And whether each is alone in moving some column.
        """
        return np.ones(len(lengths)), np.zeros(len(lengths))

    @property
    def is_of_correlations(self) -> bool:
        """Whether the eigenvalues are those of a correlation matrix."""
        return False

    @property
    def alarming(self) -> Vector:
        """(2,) whether T2, and whether Q, can flag a row."""
        return np.array([True, len(self.rest[0]) > 0 or self.n_samples - 1 <= self.k < self.rank])

    def bounded(self, T2: float, Q: float) -> tuple[float, float]:
        """The limits to use, given those that rows suggest."""
        return float(T2), float(Q)

    @property
    def rank(self) -> int:
        """The columns, less one for each category, whose levels add up to 1."""
        return len(self.columns) - len(labels.categories(self.scaling.levels))

    @property
    def dimensions(self) -> float:
        """The most eigenvalues that could be above 0."""
        return min(self.rank, self.n_samples - self.scaling.centered)

    @cached_property
    def rest(self) -> tuple[Vector, Vector]:
        """The eigenvalues that were not kept, and the variance at each. Those not computed stand as one."""
        values, k = self.eigenvalues, self.k
        known = values[k:][(values > self.noise_floors(len(values)))[k:]]
        unknown, count = self.total_variance - values.sum(), self.dimensions - len(values)
        if count <= 0 or unknown <= 1e3 * ROUNDING * self.total_variance:
            return known, known
        return np.append(known, min(unknown / count, values[-1])), np.append(known, unknown)

    def noise_floors(self, count: int) -> Vector:
        """For the first `count` eigenvalues, the size up to which each is only rounding error."""
        return np.full(count, self.eigenvalues[0] * EPSILON * max(count, 16))

    @cached_property
    def whitening(self) -> Vector:
        """(k,) 1 / sqrt(eigenvalue), or 0 for a component that is only rounding error."""
        values = self.eigenvalues[: self.k]
        real = values > self.noise_floors(len(self.eigenvalues))[: self.k]
        return real / np.sqrt(np.where(real, values, 1))

    def from_plain(self, T: Matrix, whiten: bool) -> Matrix:
        """(b, k) scores as the user gets them."""
        if self.rotation:
            return self.rotation.apply(T * self.whitening, whiten)
        return T * self.whitening if whiten else T

    def to_plain(self, scores: Matrix, whiten: bool) -> Matrix:
        if self.rotation:
            scores, whiten = self.rotation.undo(scores, whiten), True
        return scores * np.sqrt(self.eigenvalues[: self.k]) if whiten else scores
