"""The models of a --by fit's groups. Each is solved from its own sums when it is first needed."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from pca_core.base.arrays import plain_count
from pca_core.base.errors import InputError
from pca_core.base.names import Names, listed
from pca_core.features import labels
from pca_core.features.block import Block
from pca_core.features.census import Census
from pca_core.methods import regular
from pca_core.models import alignment
from pca_core.models.alarms import calibration
from pca_core.models.alarms.limits import Limits
from pca_core.models.solution import Solution

OWN_ROWS = 500  # in the sample, from which a group gets limits of its own
MEASURED = 100  # of the other groups, whose sampled rows set the limits of them all
SHARED = ""  # no group's key


class Groups(Mapping[str, Solution]):
    """Key -> model, in order. A key is the group's values, joined by commas."""

    def __init__(self, pooled: Solution) -> None:
        self._pooled, self._solved = pooled, dict[str, Solution | str]()

    def __getitem__(self, key: str) -> Solution:
        if key not in self.places or isinstance(found := self.solve(key), str):
            raise KeyError(key)
        return found

    def __iter__(self) -> Iterator[str]:
        return (key for key in self.places if not isinstance(self.solve(key), str))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def named(self, typed: str) -> Solution:
        if isinstance(found := self.solve(key := self.key(typed)), str):
            raise InputError(f"--group: {key!r} has no model: {found}")
        return found

    def key(self, key: str) -> str:
        """As the user may type it: `Adelie,male`, or `species=Adelie,sex=male`."""
        by = self._pooled.recipe.intake.by
        if not by:
            raise InputError("--group: this model has no groups; fit it with --by")
        if key not in self.places and len(parts := key.split(",")) == len(by):
            key = ",".join(
                labels.spelled(x.strip().removeprefix(f"{name}=")) for name, x in zip(by, parts, strict=True)
            )
        if key not in self.places:
            raise InputError(f"--group: there is no group {key!r}; the groups are {listed(self.places, 10)}")
        return key

    @property
    def too_small(self) -> Names:
        """The groups of too few rows, or of rows that are all alike. That is told without solving any."""
        least = max(2, (self._pooled.analysis.count or 0) + self._pooled.analysis.center) - 1e-9
        alike = (self._pooled.digest.summary.moments.squares <= 0).all(axis=1)
        return tuple(key for key, i in self.places.items() if self.rows(key) < least or alike[i])

    def rows(self, key: str) -> float:
        return plain_count(float(self._pooled.digest.summary.moments.n[self.places[key], 0]))

    @cached_property
    def places(self) -> dict[str, int]:
        """Of all the groups, among the summary's."""
        if not self._pooled.recipe.intake.by:
            return {}
        digest = self._pooled.digest
        found = [tuple(map(digest.census.texts.__getitem__, keys)) for keys in digest.summary.groups.tolist()]
        order = sorted(range(len(found)), key=lambda i: tuple(map(labels.in_order, found[i])))
        return {key_of(found[i]): i for i in order}

    def cells(self, key: str) -> Names:
        """The group's value in each of the --by columns."""
        digest = self._pooled.digest
        return tuple(digest.census.texts[x] for x in digest.summary.groups[self.places[key]].tolist())

    def limits(self, sample: Block) -> dict[str, Limits | None]:
        """Those of each group that has enough sampled rows, and those that the others share."""
        assert sample.beside is not None
        found, numbers = labels.distinct(labels.split(sample.beside, len(self._pooled.recipe.intake.by))[1])
        large, texts = np.bincount(numbers) >= OWN_ROWS, self._pooled.census.texts
        reached = (np.bincount(numbers, sample.weights) * ~large).cumsum()
        draws = np.bincount(
            reached.searchsorted((np.arange(MEASURED) + 0.5) / MEASURED * reached[-1]), minlength=len(large)
        )
        own, parts = {}, []
        for i in np.flatnonzero(large | (draws > 0)):
            if model := self.get(key := key_of(tuple(map(texts.__getitem__, found[i].tolist())))):
                part = model.projection, model.recipe, sample.rows(numbers == i)
                if large[i]:
                    own[key] = calibration.sampled(*part)
                else:
                    parts.append((*part, draws[i] * reached[-1] / MEASURED))
        return own | {SHARED: calibration.shared(parts)}

    def solve(self, key: str) -> Solution | str:
        """A group's model, or why it has none."""
        if key not in self._solved:
            try:
                self._solved[key] = self._solution(key)
            except InputError as error:
                self._solved[key] = str(error).partition(";")[0].replace("the input", "it")
        return self._solved[key]

    def _solution(self, key: str) -> Solution:
        pooled, digest = self._pooled, self._pooled.digest
        summary = digest.summary.only(self.places[key])
        gaps = zip(summary.columns, (summary.n - summary.moments.counts[0]).tolist(), strict=False)
        missing = {name: round(n) for name, n in gaps if n >= 0.5}
        met = tuple(digest.census.texts[key] for key in set(summary.levels[:, 1].tolist()))
        census = Census(math.ceil(summary.n), 0, missing, digest.census.skipped, labels=met)
        summarizer, recipe = replace(digest.summarizer, by=()), digest.recipe.but(by=())
        found = regular.solve(
            replace(digest, summarizer=summarizer, summary=summary, census=census, recipe=recipe)
        )
        projection = alignment.following(found.projection, pooled.projection)

        def read_limits() -> Limits | None:
            return pooled.group_limits.get(key) or calibration.for_group(
                pooled.group_limits.get(SHARED), projection
            )

        return replace(found, projection=projection, recipe=pooled.recipe.but(by=()), read_limits=read_limits)


def key_of(values: Names) -> str:
    """Among several values, one that holds a comma is quoted."""
    return ",".join(f'"{x}"' if "," in x and len(values) > 1 else x for x in values)
