"""Columns that are described but not fitted: numbers by their correlations, and levels by their mean scores."""

from __future__ import annotations

import numpy as np

from pca_core.base.arrays import Matrix
from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.features import labels
from pca_core.models.solution import Solution
from pca_core.summaries.flat import Flat
from pca_core.summaries.pairs import Pairs


def coordinates(model: Solution) -> tuple[Names, Matrix]:
    """The numeric columns, then the levels, and k values for each. A gap counts as under the model's rule."""
    recipe, projection, scaling = model.recipe, model.projection, model.projection.scaling
    if not recipe.intake.supplementary:
        raise InputError("this model has no supplementary columns; fit it with --supplementary")
    flat, p, s = Flat.of(model.digest), len(recipe.features), len(recipe.described)
    levels = flat.levels_of(recipe.described_categories)
    moments = flat.select(recipe.features + recipe.described, scaling.levels + levels)
    pairs = moments.pairs or Pairs.complete(moments.n, moments.e, None)
    ours = np.where(scaling.used < p, scaling.used, scaling.used + s)
    theirs = np.r_[p : p + s, len(scaling.names) + s : len(moments.e)]
    U, N, E, shared = (x[np.ix_(theirs, ours)] for x in (moments.U, pairs.N, pairs.E.T, pairs.E))
    offsets, filled = (moments.mean - moments.origin)[ours], model.gap_rule == "mean"
    with np.errstate(all="ignore"):
        rows = moments.counts[theirs, None] if filled else N
        spreads = np.sqrt(moments.squares / (moments.counts - 1))[theirs, None]
        means = (moments.e / moments.counts)[theirs, None] if filled else shared / N
        covariances = (U - offsets * shared - means * (E - offsets * N)) / (rows - 1)
        steps = (U - offsets * shared) / (moments.e[theirs, None] if filled else shared)

    def scores(rows: Matrix, whiten: bool) -> Matrix:
        return projection.from_plain(
            np.nan_to_num(rows, posinf=0, neginf=0) / scaling.scale @ projection.components.T, whiten
        )

    correlations = np.clip(
        scores(covariances[:s], True) / np.where(spreads[:s] > 0, spreads[:s], np.nan), -1, 1
    )
    return recipe.described + labels.names(levels), np.vstack([correlations, scores(steps[s:], False)])
