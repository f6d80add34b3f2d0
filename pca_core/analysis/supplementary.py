"""Columns that are described but not fitted: numbers by their correlations, levels by their mean scores."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pca_core.base.arrays import Matrix, Vector
from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.features import labels
from pca_core.features.labels import Levels
from pca_core.models.solution import Solution
from pca_core.summaries.flat import Flat
from pca_core.summaries.moments import Moments
from pca_core.summaries.pairs import Pairs


def coordinates(model: Solution) -> tuple[Names, Matrix]:
    """The numeric columns, then the levels, and k values for each. A feature's gap counts as in the fit."""
    recipe, projection = model.recipe, model.projection
    if not recipe.intake.supplementary:
        raise InputError("this model has no supplementary columns; fit it with --supplementary")
    flat = Flat.of(model.digest)
    W = projection.from_plain(projection.components.T / projection.scaling.scale[:, None], whiten=False)
    levels = flat.levels_of(recipe.described_categories)
    with np.errstate(all="ignore"):
        found = [
            *(_correlations(model, flat, name, W) for name in recipe.described),
            _means(model, flat, levels) @ W,
        ]
    return recipe.described + labels.names(levels), np.vstack(found)


def _correlations(model: Solution, flat: Flat, name: str, W: Matrix) -> Vector:
    """Over the rows that have the column."""
    if name in (crossed := model.digest.summary).lacking:
        flat = replace(flat, moments=crossed.having(name).pooled())
    moments, pairs = _centred(model, flat, (name,), ())
    C = np.nan_to_num((moments.U - pairs.E * pairs.E.T / pairs.N) / (pairs.N - 1), posinf=0, neginf=0)
    variances = np.einsum("ik,ik->k", W, C[:-1, :-1] @ W) * C[-1, -1]
    return np.clip(C[-1, :-1] @ W / np.sqrt(np.where(variances > 0, variances, np.nan)), -1, 1)


def _means(model: Solution, flat: Flat, levels: Levels) -> Matrix:
    """(levels, p) how far the rows of each lie from the mean of all."""
    (moments, pairs), p = _centred(model, flat, (), levels), len(model.projection.columns)
    return np.nan_to_num(moments.U[p:, :p] / pairs.E[p:, :p])


def _centred(model: Solution, flat: Flat, numbers: Names, levels: Levels) -> tuple[Moments, Pairs]:
    """The model's columns about their means, and then some others. A gap that holds the mean is no gap."""
    scaling = model.projection.scaling
    moments = flat.select(scaling.numeric + numbers, scaling.levels + levels)
    count, p = len(scaling.numeric), len(scaling.columns)
    moments = moments.select(
        np.r_[:count, count + len(numbers) : len(moments.e), count : count + len(numbers)]
    )
    moments = moments.about(np.append(scaling.mean, moments.origin[p:]))
    if moments.pairs and model.gap_rule != "mean":
        return moments, moments.pairs
    return moments, Pairs.complete(moments.n, moments.e, None)
