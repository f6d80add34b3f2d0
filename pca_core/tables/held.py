"""Tables that a Python program holds: where their rows are summed and scored."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pca_core.base import notes
from pca_core.base.arrays import Matrix, Rows
from pca_core.base.errors import InputError
from pca_core.base.names import Names, outside
from pca_core.features.recipe import Recipe
from pca_core.methods.base import Options, Source
from pca_core.models.scorer import Scorer, notes_on
from pca_core.tables import frames, memory, series
from pca_core.tables.queries import Query


def source(data: Any, options: Options, recipe: Recipe | None = None) -> Source:
    """The options' weights are a column's name, or else the weights themselves."""
    weights, intake = None, options.intake
    if not isinstance(intake.weights, str | None):
        if _is_spark(data):
            raise InputError("a Spark frame's rows have no order, so --weights takes a column's name")
        weights = frames.weights_of(intake.weights, data)
        options = replace(options, intake=replace(intake, weights=series.WEIGHTS))
    if _is_spark(data):
        from pca_core.tables.spark.frames import SparkSource

        return SparkSource(data, options, recipe)
    return memory.MemorySource(data, options, recipe, weights)


def source_for(data: Any, fitted: Recipe, recipe: Recipe) -> Source:
    """Some of the inputs of a model's recipe, from a table such as `transform` takes."""
    table = data if frames.is_frame(data) else frames.as_table(data, recipe.intake)
    return source(
        table if frames.is_frame(table) else frames.rows_for(table, fitted, recipe.inputs),
        Options.of({}),
        recipe,
    )


def absent(data: Any, used: Names, names: Names) -> list[str]:
    """Those of some columns that a table lacks. An array lacks all if it is only as wide as those `used`."""
    if not frames.is_frame(data):
        return list(names) if frames.as_array(data).shape[1] == len(used) else []
    if _is_spark(data):
        from pca_core.tables.spark.frames import head

        data = head(data)
    elif query := Query.of(data):
        data = query.head()
    return outside(names, frames.columns_of(frames.as_arrow(data)).names)


def scored(scorer: Scorer, data: Any) -> Any:
    """The scorer's columns for every row, in the form of `data`."""
    if _is_elsewhere(data):
        return _in_batches(data, scored, scorer, scorer.inputs)
    rows = frames.rows_for(data, scorer.recipe, scorer.inputs, scorer.labelled)
    values = memory.by_blocks(scorer.score, rows, scorer)
    notes.tell(notes_on(scorer.count(rows, values)))
    return frames.like(data, values, scorer.names, scorer.causes)


def imputed(scorer: Scorer, data: Any) -> Any:
    """A copy of `data` with the gaps of the model's columns filled."""
    if _is_elsewhere(data):
        return _in_batches(data, imputed, scorer, tuple(data.columns) if _is_spark(data) else ())

    def fills(rows: Rows) -> Matrix:
        found = scorer.fills(rows)
        return np.full((rows.shape[0], len(recipe.features)), np.nan) if found is None else found

    recipe = scorer.recipe
    return frames.filled(
        data,
        recipe,
        memory.by_blocks(fills, frames.rows_for(data, recipe, recipe.features, scorer.labelled), scorer),
    )


def unscored(scorer: Scorer, scores: Any) -> Any:
    """Rows in their original units, in the form of `scores`."""
    if _is_elsewhere(scores):
        return _in_batches(scores, unscored, scorer, scorer.score_names)
    T = frames.scores_of(scores, scorer.score_names, scorer.beside_scores)
    return frames.like(scores, memory.by_blocks(scorer.unscore, T, scorer), scorer.restored, scorer.levels)


def _is_spark(data: Any) -> bool:
    return hasattr(type(data), "mapInArrow")


def _is_elsewhere(data: Any) -> bool:
    return _is_spark(data) or Query.of(data) is not None


def _in_batches(frame: Any, verb: Callable[[Scorer, Any], Any], scorer: Scorer, reads: Names) -> Any:
    """A Spark frame keeps its columns, but for those that the verb `reads`."""
    if query := Query.of(frame):
        return query.mapped(partial(verb, scorer))
    from pca_core.tables.spark.frames import transformed

    return transformed(frame, verb, scorer, reads)
