"""Tables that a Python program holds: where their rows are summed and scored."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pca_core.base.names import Names
from pca_core.methods.base import Options, Source
from pca_core.models.scorer import Scorer
from pca_core.tables import frames, memory


def source(data: Any, options: Options) -> Source:
    if _is_spark(data):
        from pca_core.tables.spark.frames import SparkSource

        return SparkSource(data, options)
    return memory.MemorySource(data, options)


def scored(scorer: Scorer, data: Any) -> Any:
    """The scorer's columns for every row, in the form of `data`."""
    if _is_spark(data):
        return _on_executors(data, scored, scorer, scorer.projection.columns)
    rows = frames.rows_for(data, scorer.recipe, scorer.projection.columns)
    return frames.like(data, memory.by_blocks(scorer.score, rows), scorer.names)


def unscored(scorer: Scorer, scores: Any) -> Any:
    """Rows in their original units, in the form of `scores`."""
    if _is_spark(scores):
        return _on_executors(scores, unscored, scorer, scorer.score_names)
    T = frames.scores_of(scores, scorer.score_names)
    return frames.like(scores, memory.by_blocks(scorer.unscore, T), scorer.recipe.features)


def _is_spark(data: Any) -> bool:
    return hasattr(type(data), "mapInArrow")


def _on_executors(frame: Any, verb: Callable[[Scorer, Any], Any], scorer: Scorer, reads: Names) -> Any:
    from pca_core.tables.spark.frames import transformed

    return transformed(frame, verb, scorer, reads)
