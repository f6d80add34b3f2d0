"""What a method finds. The public `Model` is one of these, with verbs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pca_core.base.options import Analysis
from pca_core.features.census import Census
from pca_core.features.recipe import Recipe
from pca_core.models import rotation
from pca_core.models.alarms.first_format import SeparateLimits
from pca_core.models.alarms.limits import Limits
from pca_core.models.projection import Projection
from pca_core.summaries.digest import Digest


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    recipe: Recipe
    projection: Projection
    analysis: Analysis
    census: Census
    method: dict[str, Any]  # the mode and its own figures, to be shown; only `methods` acts on them
    notes: tuple[str, ...]  # what the reader of the results must be told
    read_digest: Callable[[], Digest]
    read_limits: Callable[[], Limits | SeparateLimits | None] = lambda: None
    snapshot: str | None = None  # of the lake table that was read
    read_group_limits: Callable[[], dict[str, Limits | None]] = dict

    @staticmethod
    def of(digest: Digest, projection: Projection, method: dict[str, Any], notes: list[str]) -> Solution:
        unsettled = [rotation.UNSETTLED] if projection.rotation and not projection.rotation.converged else []
        facts = digest.recipe, projection, digest.analysis, digest.census
        return Solution(*facts, method, (*notes, *unsettled), lambda: digest, snapshot=digest.snapshot)

    @cached_property
    def digest(self) -> Digest:
        """The sums that it was solved from, so that it can be merged or cut again without the data."""
        return self.read_digest()

    @cached_property
    def limits(self) -> Limits | SeparateLimits | None:
        """Of outliers, if it has any. A fit sets them from its sample when they are first needed."""
        return self.read_limits()

    @cached_property
    def group_limits(self) -> dict[str, Limits | None]:
        """Under --by, those of the groups."""
        return self.read_group_limits()

    @property
    def gap_rule(self) -> str:
        """--missing, with auto decided."""
        missing = self.recipe.intake.missing
        return missing if missing != "auto" else "pairwise" if self.projection.scores_observed else "mean"

    @property
    def skipped_columns(self) -> dict[str, str]:
        return self.census.skipped | self.projection.scaling.skipped()

    @property
    def missing(self) -> dict[str, int]:
        counts = self.census.missing
        return {name: counts[name] for name in self.recipe.features if name in counts} if counts else {}
