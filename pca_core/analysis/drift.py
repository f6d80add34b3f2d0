"""How far a model has moved from the one before it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from pca_core.base.names import find
from pca_core.models.projection import Projection

MOVERS = 5


@dataclass(frozen=True)
class Drift:
    angle: float  # degrees: the largest principal angle between the spans of the kept components
    share_angle: float  # degrees: how far the variance moved between the components
    components: tuple[int, int]  # how many were kept, before and after
    shares: tuple[float, ...]  # the change in each one's share of the variance
    means: dict[str, float]  # the columns whose means moved most, in the old standard deviations

    @classmethod
    def between(cls, old: Projection, new: Projection) -> Drift:
        k = min(max(old.k, new.k), len(old.eigenvalues), len(new.eigenvalues))
        shares = new.shares[:k] - old.shares[:k]
        kept = old.k, new.k
        return cls(angle(old, new), _share_angle(old, new), kept, tuple(shares.tolist()), _movers(old, new))

    @property
    def degrees(self) -> float:
        """What --max-drift limits."""
        return max(self.angle, self.share_angle)


def angle(old: Projection, new: Projection) -> float:
    """From its sine, as the cosine of a small angle rounds to 1. A column that a model lacks has weight 0."""
    extra = iter(range(len(old.columns), len(old.columns) + len(new.columns)))
    places = [next(extra) if i is None else i for i in find(new.columns, old.columns)]
    width = max(len(old.columns), max(places) + 1)
    A, B = np.zeros((old.k, width)), np.zeros((new.k, width))
    A[:, : len(old.columns)], B[:, places] = old.components, new.components
    A, B = sorted((A, B), key=len)
    sine = float(np.linalg.norm(A - A @ B.T @ B, 2))
    return math.degrees(math.asin(min(sine, 1)))


def _share_angle(old: Projection, new: Projection) -> float:
    """Between the unit vectors of the square roots of the shares: the kept ones, then the rest as one.

    One wild row can hand all the variance to a direction within the old span, which `angle` cannot see.
    Both models are cut at the larger k, so a k that only crosses its threshold adds nothing.
    """
    k = max(old.k, new.k)
    a, b = (
        np.sqrt(np.bincount(np.arange(len(shares)).clip(max=k), shares, k + 1))
        for shares in (old.shares, new.shares)
    )
    return math.degrees(2 * math.asin(np.linalg.norm(a - b) / 2))


def _movers(old: Projection, new: Projection) -> dict[str, float]:
    """A column that was constant is measured in its new standard deviations."""
    before, after = old.scaling, new.scaling
    moves: dict[str, float] = {}
    for j, i in enumerate(find(after.names, before.names)):
        if i is not None and (unit := before.deviations[i] or after.deviations[j]):
            move = float((after.means[j] - before.means[i]) / unit)
            moves |= {after.names[j]: move} if np.isfinite(move) else {}
    return dict(sorted(moves.items(), key=lambda item: -abs(item[1]))[:MOVERS])
