"""What a method asks of the rows, whether they are in memory or on a cluster."""

from __future__ import annotations

from typing import Protocol

from pca_core.base.names import Names
from pca_core.features.block import Block
from pca_core.summaries.base import Summarizer
from pca_core.summaries.digest import Digest


class Source(Protocol):
    @property
    def columns(self) -> Names: ...

    def summarize(self, summarizer: Summarizer) -> Digest:
        """One pass over all the rows: on a cluster, one job."""

    def sample(self) -> Block:
        """A few rows from all over the input, without a pass. The same for any runner and split size."""
