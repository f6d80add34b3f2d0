"""How the groups of a --by model differ."""

from __future__ import annotations

from dataclasses import dataclass, replace

from pca_core.analysis import drift
from pca_core.base.errors import InputError
from pca_core.methods.groups import Groups
from pca_core.models.solution import Solution

SHARES = 3  # leading ones
PLANE = 2  # components, whose spans are compared


@dataclass(frozen=True)
class Compared:
    key: str
    rows: float
    n_components: int | None = None
    shares: tuple[float, ...] = ()
    angle: float | None = None  # degrees, between its leading plane and the pooled model's
    unfitted: str | None = None  # why it has no model


def groups(model: Solution, most: int | None = None) -> list[Compared]:
    """In order. With `most`, only so many of the largest."""
    if not (every := Groups(model)).places:
        raise InputError("this model has no groups; fit it with --by")
    largest = set(sorted(every.places, key=every.rows, reverse=True)[:most])
    return [_compared(every, key, model) for key in every.places if key in largest]


def _compared(every: Groups, key: str, pooled: Solution) -> Compared:
    if isinstance(found := every.solve(key), str):
        return Compared(key, every.rows(key), unfitted=found)
    ours, theirs = found.projection, pooled.projection
    k = min(ours.k, theirs.k, PLANE)
    angle = drift.angle(*(replace(x, components=x.components[:k]) for x in (theirs, ours)))
    return Compared(key, every.rows(key), ours.k, tuple(ours.shares[:SHARES].tolist()), angle)
