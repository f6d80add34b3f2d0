"""The map and the reduce, in the form that every runner and the in-memory API share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from pca_core.base.arrays import Rows, is_sparse
from pca_core.base.codec import storable
from pca_core.base.names import Names
from pca_core.base.options import Intake, Options
from pca_core.features.block import Block, admit
from pca_core.features.census import Census
from pca_core.summaries.base import Summarizer
from pca_core.summaries.digest import Digest

BLOCK_BYTES = 4 << 20  # stays in the cache
MAX_BLOCK_BYTES = 64 << 20
SAMPLE_ROWS = 4096
SAMPLE_CELLS = 4 << 20


@storable("tally")
@dataclass(frozen=True, eq=False)
class Tally:
    """A summary and the census of the same rows. The summary of no rows is None, and costs nothing."""

    summary: Any
    census: Census

    @classmethod
    def of(cls, rows: Rows, summarizer: Summarizer, intake: Intake, key: str) -> Tally:
        """The map step. `rows` has the columns `inputs(summarizer.columns, intake)`."""
        block, census = block_of(rows, summarizer.columns, intake, key)
        return cls(summarizer(block) if block.n else None, census)

    def __add__(self, other: Tally) -> Tally:
        """The reduce step."""
        ours, theirs = self.summary, other.summary
        summary = theirs if ours is None else ours if theirs is None else ours + theirs
        return Tally(summary, self.census + other.census)

    def digest(self, summarizer: Summarizer, skipped: dict[str, str], options: Options) -> Digest:
        summary = summarizer.empty() if self.summary is None else self.summary
        census = self.census + Census(skipped=skipped)
        return Digest(summarizer, summary, census, options.intake, options.analysis)


NOTHING = Tally(None, Census())


def inputs(columns: Names, intake: Intake) -> Names:
    """The columns to read: the features, then the weights if there are any."""
    return columns if intake.weights is None else (*columns, intake.weights)


def block_of(rows: Rows, columns: Names, intake: Intake, key: str = "") -> tuple[Block, Census]:
    if intake.weights is None:
        return admit(rows, None, columns, intake, key)
    weights = rows[:, [-1]].toarray()[:, 0] if is_sparse(rows) else rows[:, -1]
    return admit(rows[:, :-1], weights, columns, intake, key)


def block_rows(p: int, summary_bytes: int = 0) -> int:
    """Rows in a dense block: few enough for the cache, yet enough to outweigh adding its summary."""
    return max(1, min(max(BLOCK_BYTES, 4 * summary_bytes), MAX_BLOCK_BYTES) // (8 * p))


def sample_rows(p: int) -> int:
    """Rows in a source's fixed sample, if each takes p cells."""
    return min(SAMPLE_ROWS, max(SAMPLE_CELLS // max(p, 1), 32))


def stack(parts: list[Rows]) -> Rows:
    if not any(map(is_sparse, parts)):
        return np.vstack(parts)
    from scipy import sparse

    return sparse.csr_array(sparse.vstack([sparse.csr_array(part) for part in parts]))
