"""What the report says about a model, and how much of it fits. page.html lays it out."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import jinja2
import numpy as np
from markupsafe import Markup
from matplotlib.colors import to_hex

from pca_core import methods
from pca_core.analysis import diagnostics, loadings, remarks, results
from pca_core.analysis.results import Table
from pca_core.base.arrays import Matrix, Rows, Vector
from pca_core.base.errors import InputError
from pca_core.base.options import Scoring
from pca_core.methods.alarms import Bounds
from pca_core.models.projection import Projection
from pca_core.models.scorer import Scorer
from pca_core.models.solution import Solution
from pca_core.report import plots
from pca_core.report.canvas import DIVERGING

ROWS, COMPONENTS, LEADERS = 24, 12, 6  # the most that a table or a list shows


def render(model: Solution, rows: Rows | None, title: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pca_core.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters["as"] = format
    template = environment.get_template("page.html")
    return template.render(
        page=Page(model, rows), model=model, projection=model.projection, title=title, most=ROWS
    ).lstrip()


class Sample(NamedTuple):
    rows: Rows
    scores: Matrix
    flagged: Vector | None  # which are outliers, if the model can tell


@dataclass(frozen=True)
class Page:
    model: Solution
    rows: Rows | None  # a sample, with the model's columns

    @property
    def projection(self) -> Projection:
        return self.model.projection

    @cached_property
    def structure(self) -> Table | None:
        """The columns' correlations with the scores, if the model has them of its own."""
        return results.available(self.model, "structure")

    @cached_property
    def components(self) -> Table | None:
        return results.available(self.model, "components")

    @property
    def oblique(self) -> bool:
        return self.model.analysis.rotate == "promax"

    @property
    def method(self) -> str:
        return results.method(self.model)

    @cached_property
    def shares(self) -> Vector:
        """(k,) of the variance, for each score."""
        projection, rotation = self.projection, self.projection.rotation
        return (
            rotation.variances / projection.total_variance if rotation else projection.shares[: projection.k]
        )

    @cached_property
    def labels(self) -> list[str]:
        return [f"PC{i} ({share:.1%})" for i, share in enumerate(self.shares[:COMPONENTS], 1)]

    # Variance

    @cached_property
    def variance(self) -> Table:
        return results.variance(self.projection)

    @property
    def remarks(self) -> list[str]:
        return remarks.on_cut(self.model)

    def scree(self) -> Markup:
        return plots.scree(self.projection.eigenvalues, self.projection.k)

    def cumulative(self) -> Markup:
        return plots.cumulative(self.projection.shares, self.projection.k, self.model.analysis.share)

    # Columns

    @cached_property
    def correlations(self) -> Table | None:
        """Of the columns with the scores. Without linear components, they come from the sample."""
        if self.components or self.sample is None or len(self.sample.scores) < 3:
            return self.structure
        rows, scores, _ = self.sample
        Z, T = (_unit_columns(M) for M in (self.projection.scaling.apply(rows), scores[:, :COMPONENTS]))
        return results.by_component(self.projection, Z.T @ T)

    @cached_property
    def loadings(self) -> Table | None:
        """The best that the model has: loadings, sampled correlations, or the components themselves."""
        return results.available(self.model, "loadings") or self.components or self.correlations

    @cached_property
    def limit(self) -> float:
        """The size of a loading at full colour."""
        assert self.loadings is not None
        largest = float(np.abs(self.loadings.values[:, :COMPONENTS]).max())
        return largest if 0 < largest < 0.5 else 1

    def heat_map(self) -> Table:
        assert self.loadings is not None
        return self.loadings.leading(ROWS, COMPONENTS)

    def colours(self, value: float) -> str:
        size = value / self.limit
        return f"background:{to_hex(DIVERGING((1 + size) / 2))}" + (";color:#fff" if abs(size) > 0.75 else "")

    def digits(self, value: float) -> str:
        places = 2 if self.limit == 1 else 3
        return f"{round(value, places) + 0:.{places}f}".replace("-", "−")

    def strip(self) -> Markup:
        assert self.loadings is not None
        return plots.strip(
            self.loadings.take(np.arange(len(self.projection.columns)), COMPONENTS), self.limit
        )

    def circle(self) -> Markup | None:
        if self.correlations is None or self.projection.k < 2:
            return None
        return plots.circle(self.correlations, self.labels)

    def leaders(self) -> list[tuple[str, list[tuple[str, float]]]]:
        """Each component's label, and its columns of largest loading."""
        table = self.loadings
        assert table is not None
        return [
            (label, [(table.rows[i], values[i]) for i in loadings.leading(values, LEADERS)])
            for label, values in zip(self.labels, table.values.T, strict=False)
        ]

    @cached_property
    def communalities(self) -> dict[str, float]:
        return (
            dict(zip(self.projection.columns, loadings.communalities(self.projection), strict=True))
            if self.structure
            else {}
        )

    def communality_histogram(self) -> Markup:
        return plots.histogram(
            np.minimum(loadings.communalities(self.projection), 1), "Communality", "Columns", (0, 1)
        )

    @cached_property
    def adequacy(self) -> diagnostics.Adequacy | str:
        """KMO and Bartlett's test, or why there are none."""
        try:
            return diagnostics.adequacy(self.model)
        except InputError as error:
            return str(error)

    # Rows

    @cached_property
    def limits(self) -> Bounds | None:
        try:
            return methods.limits(self.model, Scoring.alpha)
        except InputError:
            return None

    @cached_property
    def sample(self) -> Sample | None:
        """Without the rows that --missing drop leaves unscored."""
        if self.rows is None:
            return None
        bounds = (self.limits.T2, self.limits.Q) if self.limits else None
        scorer = Scorer(self.model.recipe, self.projection, Scoring(outliers=bool(bounds)), bounds)
        scores = scorer.score(self.rows)
        scored = np.flatnonzero(~np.isnan(scores[:, 0]))
        if not scored.size:
            raise InputError("the data for the score plot has no complete row")
        flagged = scores[scored, -1] > 0 if scorer.limits else None
        return Sample(
            scorer.features.block(self.rows[scored]).X, scores[scored, : self.projection.k], flagged
        )

    def score_plot(self) -> Markup:
        assert self.sample is not None
        _, scores, flagged = self.sample
        if self.projection.k == 1:
            return plots.histogram(scores[:, 0], self.labels[0], "Rows")
        flagged = np.zeros(len(scores), bool) if flagged is None else flagged
        return plots.scores(scores, flagged, self.labels, self.structure)


def _unit_columns(matrix: Matrix) -> Matrix:
    centred = matrix - matrix.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    return centred / np.where(lengths > 0, lengths, 1)
