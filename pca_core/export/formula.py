"""The one description from which JSON, SQL and ONNX are written: scores = (features - mean) @ matrix."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pca_core import methods
from pca_core.base.arrays import Matrix, Vector
from pca_core.base.names import Names
from pca_core.base.options import Scoring
from pca_core.features.checks import LARGEST, gap_codes
from pca_core.features.recipe import LOGS, Recipe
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


@dataclass(frozen=True, eq=False)
class Formula:
    numbers: tuple[Number, ...]
    gap_codes: Vector  # values that are gaps, besides null and NaN
    fill: Vector | None  # (p,) the feature that stands for a gap. Without it, such a row has no scores
    mean: Vector  # (p,)
    matrix: Matrix  # (p, k) with the scaling, the rotation and the whitening in it
    scores: Names

    @classmethod
    def of(cls, model: Solution, whiten: bool) -> Formula:
        scorer = methods.scorer(model, Scoring(whiten=whiten))
        projection, recipe, scaling = scorer.projection, scorer.features, scorer.projection.scaling
        matrix = projection.from_plain(projection.directions("export").T / scaling.scale[:, None], whiten)
        logs = {column: name for name in LOGS for column in getattr(recipe.intake, name)}
        codes, certain = _codes(recipe)
        fills = certain and not projection.scores_observed and recipe.intake.missing not in ("drop", "error")
        means, variances = scaling.means[scaling.used], scaling.deviations[scaling.used] ** 2
        flags = (variances > means * (1 - means) / 10) & (variances <= 2 * means * (1 - means))
        return cls(
            numbers=tuple(
                Number(x, logs.get(x), flag) for x, flag in zip(projection.columns, flags, strict=True)
            ),
            gap_codes=codes,
            fill=means if fills else None,
            mean=scaling.mean,
            matrix=matrix,
            scores=scorer.score_names,
        )

    @property
    def columns(self) -> Names:
        return tuple(number.column for number in self.numbers)


def _codes(recipe: Recipe) -> tuple[Vector, bool]:
    """Also as float32 holds them; and whether those are surely gaps, as 1e8 for 99999999 is not."""
    written, single = (gap_codes(recipe.intake.na_values, dtype) for dtype in (np.float64, np.float32))
    rounded = np.setdiff1d(single, written)
    codes = np.union1d(written, rounded)
    return codes[~np.isnan(codes)], bool((rounded % 1 != 0).all())
