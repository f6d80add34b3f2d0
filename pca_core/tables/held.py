"""Tables that a Python program holds: where their rows are summed and scored."""

from __future__ import annotations

from typing import Any

from pca_core.methods.base import Options, Source
from pca_core.models.scorer import Scorer
from pca_core.tables import frames, memory


def source(data: Any, options: Options) -> Source:
    return memory.MemorySource(data, options)


def scored(scorer: Scorer, data: Any) -> Any:
    """The scorer's columns for every row, in the form of `data`."""
    rows = frames.rows_for(data, scorer.recipe, scorer.projection.columns)
    return frames.like(data, memory.by_blocks(scorer.score, rows), scorer.names)
