"""How many components to keep."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pca_core.base.arrays import Vector
from pca_core.base.errors import InputError
from pca_core.base.options import Analysis
from pca_core.models import noise
from pca_core.models.spectrum import ROUNDING


@dataclass(frozen=True, eq=False)
class Cut:
    """One of three rules: a count, a share of the variance, or a floor for each eigenvalue."""

    analysis: Analysis
    floors: Vector | None = None  # the last holds for any further eigenvalues

    @classmethod
    def of(cls, analysis: Analysis, n: float, p: int) -> Cut:
        if analysis.is_parallel:
            return cls(analysis, noise.ceilings(n, p))
        return cls(analysis, None if analysis.min_eigenvalue is None else np.array([analysis.min_eigenvalue]))

    def __call__(self, eigenvalues: Vector, total: float) -> int:
        """k. If the eigenvalues fall short of the share, all of them."""
        analysis = self.analysis
        if analysis.count:
            if analysis.count > len(eigenvalues):
                raise InputError(f"--components is {analysis.count}, but there are only {len(eigenvalues)}")
            return analysis.count
        if analysis.share:
            short = np.cumsum(eigenvalues) < (analysis.share - ROUNDING) * total
            return min(int(short.sum()) + 1, len(eigenvalues))
        if not (k := self.cleared(eigenvalues)) and analysis.min_eigenvalue:
            raise InputError(
                f"--min-eigenvalue is {analysis.min_eigenvalue:g}, but the largest is {eigenvalues[0]:.6g}"
            )
        return max(k, 1)

    def cleared(self, eigenvalues: Vector) -> int:
        """How many come before the first that is under its floor."""
        assert self.floors is not None
        floors = self.floors.take(np.arange(len(eigenvalues)), mode="clip")
        return int(np.append(eigenvalues < floors * (1 - ROUNDING), True).argmax())

    def falls_short(self, leading: Vector, total: float) -> bool:
        """Whether further components would be kept, if there were eigenvalues for them."""
        if self.floors is not None:
            return self.cleared(np.append(leading, min(leading[-1], total - leading.sum()))) > len(leading)
        share = self.analysis.share
        return share is not None and leading.sum() < (share - 1e3 * ROUNDING) * total
