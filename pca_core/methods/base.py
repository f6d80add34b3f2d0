"""What a method is given: its options, and rows that may be in memory or on a cluster."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from pca_core.base.arrays import Rows
from pca_core.base.options import Analysis, KernelOptions, Method
from pca_core.features.block import Block
from pca_core.features.intake import Intake
from pca_core.features.recipe import Recipe
from pca_core.features.scaling import Scaling
from pca_core.summaries.base import Summarizer
from pca_core.summaries.digest import Digest
from pca_core.summaries.tally import Tally


@dataclass(frozen=True)
class Options:
    """All that decides a fit, given the rows."""

    intake: Intake
    analysis: Analysis
    method: Method
    kernel: KernelOptions

    GROUPS = (Intake, Analysis, Method, KernelOptions)

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Options:
        groups: list[Any] = [group.of(keywords) for group in cls.GROUPS]
        return cls(*groups)


class Source(Protocol):
    recipe: Recipe
    sights: Tally  # what the first pass saw besides its sums

    def summarize(self, summarizer: Summarizer) -> Digest:
        """One pass over all the rows: on a cluster, one job."""

    def notes(self, scaling: Scaling, n: float) -> list[str]:
        """What the first pass saw that a reader of this result should know."""

    def has_at_most(self, rows: int) -> bool:
        """Whether the input is known, without a pass, to have no more rows."""

    def expect_passes(self, summarizer: Summarizer | None) -> None:
        """Several passes like this one will follow, so decoded rows are worth keeping. None ends that."""

    def sample(self) -> Block:
        """A few rows from all over the input, without a pass. The same for any runner and split size."""

    def other_rows(self, table: Any) -> Rows:
        """The columns `recipe.features` of another small table, such as one of landmarks."""
