"""The one description from which JSON, SQL and ONNX are written: scores = (features - mean) @ matrix.

The features are the numeric columns, and then a 0 or 1 for each level of each category.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pca_core import methods
from pca_core.base.arrays import Matrix, Vector
from pca_core.base.errors import InputError
from pca_core.base.names import Names, numbered
from pca_core.base.options import Scoring
from pca_core.export.spellings import Label
from pca_core.features import labels
from pca_core.features.checks import LARGEST, gap_codes
from pca_core.features.recipe import LOGS, Recipe
from pca_core.methods.groups import Groups
from pca_core.models.solution import Solution

MARK = "mrpca export"  # near the start of every form


class Number(NamedTuple):
    """A numeric column. A value that is no gap must be above `floor` and at most LARGEST."""

    column: str
    log: str | None  # a key of LOGS
    may_be_flag: bool  # whether its variance is near that of booleans with its mean

    @property
    def floor(self) -> float:
        return LOGS[self.log].floor if self.log else -LARGEST


class Map(NamedTuple):
    """From features to scores."""

    fill: Vector | None  # (numbers,) the feature that stands for a gap. Without it, such a row has no scores
    mean: Vector  # (p,)
    matrix: Matrix  # (p, k) with the scaling, the rotation and the whitening in it


@dataclass(frozen=True, eq=False)
class Formula:
    numbers: tuple[Number, ...]
    gap_codes: Vector  # numbers that are gaps, besides null and NaN
    categories: tuple[Label, ...]
    needs_levels: bool  # whether a row that lacks a category has no scores
    by: tuple[Label, ...]
    maps: dict[Names, Map]  # by each group's levels. Without groups, the one key is ()

    @classmethod
    def of(cls, model: Solution, whiten: bool) -> Formula:
        model.projection.directions("export")
        scaling, intake, groups = model.projection.scaling, model.recipe.intake, Groups(model)
        logs = {x: name for name in LOGS for x in getattr(model.recipe.only(scaling.numeric).intake, name)}
        means, variances = scaling.means[scaling.used], scaling.deviations[scaling.used] ** 2
        flags = (variances > means * (1 - means) / 10) & (variances <= 2 * means * (1 - means))
        (codes, certain), refuses = _codes(model.recipe), intake.missing in ("drop", "error")
        models = {groups.cells(key): found for key, found in groups.items()} if intake.by else {(): model}
        if not models:
            raise InputError("export: no group has enough rows for a model")
        return cls(
            numbers=tuple(
                Number(x, logs.get(x), flag) for x, flag in zip(scaling.numeric, flags, strict=False)
            ),
            gap_codes=codes,
            categories=tuple(
                Label.of(
                    name, (level for column, level in scaling.levels if column == name), intake.na_values
                )
                for name in labels.categories(scaling.levels)
            ),
            needs_levels=refuses,
            by=tuple(
                Label.of(name, (key[j] for key in models), intake.na_values)
                for j, name in enumerate(intake.by)
            ),
            maps={key: _map(x, model, whiten, certain and not refuses) for key, x in models.items()},
        )

    @property
    def scores(self) -> Names:
        return numbered(max(found.matrix.shape[1] for found in self.maps.values()), "PC")

    @property
    def gap_spellings(self) -> Names:
        """A row with one of these in a category has no scores."""
        return self.categories[0].spellings(labels.MISSING) if self.categories and self.needs_levels else ()

    def only_map(self, form: str) -> Map:
        if self.by:
            raise InputError(
                f"{form} cannot hold the groups of --by; use --to sql, or choose one with `--group KEY` "
                "(in Python, `model.group(key)`)"
            )
        return self.maps[()]


def _map(model: Solution, pooled: Solution, whiten: bool, may_fill: bool) -> Map:
    """Over the pooled model's features. One that is constant in a group counts for nothing there."""
    projection = methods.scorer(model, Scoring(whiten=whiten)).projection
    scaling, every = projection.scaling, pooled.projection.scaling
    places = {feature: j for j, feature in enumerate((*every.numeric, *every.levels))}
    own = [places[feature] for feature in (*scaling.numeric, *scaling.levels)]
    fill, mean, matrix = np.zeros(len(places)), np.zeros(len(places)), np.zeros((len(places), projection.k))
    fill[own], mean[own] = scaling.means[scaling.used], scaling.mean
    matrix[own] = projection.from_plain(projection.components.T / scaling.scale[:, None], whiten)
    return Map(
        fill[: len(every.numeric)] if may_fill and not projection.scores_observed else None, mean, matrix
    )


def _codes(recipe: Recipe) -> tuple[Vector, bool]:
    """Also as float32 holds them; and whether those are surely gaps, as 1e8 for 99999999 is not."""
    written, single = (gap_codes(recipe.intake.na_values, dtype) for dtype in (np.float64, np.float32))
    rounded = np.setdiff1d(single.astype(np.float64), written)  # NumPy 1 would compare them as float32
    codes = np.union1d(written, rounded)
    return codes[np.isfinite(codes)], bool((rounded % 1 != 0).all())
