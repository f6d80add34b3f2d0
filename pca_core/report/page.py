"""What the report says about a model, and how much of it fits. page.html lays it out."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import jinja2
import numpy as np
from markupsafe import Markup
from matplotlib.colors import to_hex

from pca_core.analysis import comparison, diagnostics, loadings, remarks, results
from pca_core.analysis.results import Table
from pca_core.base.errors import InputError
from pca_core.base.names import find
from pca_core.methods.groups import Groups
from pca_core.report import canvas
from pca_core.report.canvas import DIVERGING, WIDTH
from pca_core.report.scene import COMPONENTS, Pair, Scene

ROWS, LEADERS = 24, 6  # the most that a table or a list shows


def render(scene: Scene, title: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pca_core.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters["as"] = format
    names = {"page": Page(scene), "scene": scene, "model": scene.model, "projection": scene.projection}
    with canvas.styled():
        return environment.get_template("page.html").render(**names, title=title, most=ROWS).lstrip()


class Picture(NamedTuple):
    svg: Markup
    left_out: str


@dataclass(frozen=True)
class Page:
    scene: Scene

    def picture(self, name: str, pair: Pair = (0, 1)) -> Picture:
        scene = self.scene
        if name == "heat":
            ax = canvas.axes(1.1 + 0.25 * min(scene.projection.k, COMPONENTS), 2 * WIDTH, right=0.9)
        elif name in ("circle", "scores") and scene.projection.k > 1:
            ax = canvas.axes(7.1, top=0.65)
        else:
            ax = canvas.axes(5, top=0.65) if name == "outliers" else canvas.axes()
        left_out = " ".join(getattr(scene, name)(ax, pair))
        return Picture(canvas.svg(ax), left_out)

    @property
    def oblique(self) -> bool:
        return self.scene.model.analysis.rotate == "promax"

    @property
    def method(self) -> str:
        return results.method(self.scene.model)

    @cached_property
    def variance(self) -> Table:
        return results.variance(self.scene.projection)

    @property
    def remarks(self) -> list[str]:
        return remarks.on_cut(self.scene.model)

    def heat_map(self) -> Table:
        assert self.scene.loadings is not None
        return self.scene.loadings.leading(ROWS, COMPONENTS)

    def colours(self, value: float) -> str:
        size = value / self.scene.full_colour
        return f"background:{to_hex(DIVERGING((1 + size) / 2))}" + (";color:#fff" if abs(size) > 0.75 else "")

    def digits(self, value: float) -> str:
        places = 2 if self.scene.full_colour == 1 else 3
        return f"{round(value, places) + 0:.{places}f}".replace("-", "−")

    def leaders(self) -> list[tuple[str, list[tuple[str, float]]]]:
        """Each component's title, and its columns of largest loading."""
        table = self.scene.loadings
        assert table is not None
        return [
            (title, [(table.rows[i], values[i]) for i in loadings.leading(values, LEADERS)])
            for title, values in zip(self.scene.titles[:COMPONENTS], table.values.T, strict=False)
        ]

    @cached_property
    def communalities(self) -> dict[str, float]:
        projection = self.scene.projection
        return (
            dict(zip(projection.columns, loadings.communalities(projection), strict=True))
            if self.scene.structure
            else {}
        )

    @cached_property
    def adequacy(self) -> diagnostics.Adequacy | str:
        """KMO and Bartlett's test, or why there are none."""
        try:
            return diagnostics.adequacy(self.scene.model)
        except InputError as error:
            return str(error)

    @cached_property
    def every_group(self) -> Groups:
        return Groups(self.scene.model)

    @cached_property
    def groups(self) -> list[comparison.Compared]:
        return comparison.groups(self.scene.model, ROWS)

    def first_loadings(self) -> tuple[list[str], list[tuple[str, list[float | None]]]]:
        """Some groups, and the loadings of the pooled model's leading columns on each one's PC1."""
        keys = [group.key for group in self.groups if not group.unfitted][:COMPONENTS]
        names, columns = self.heat_map().rows, []
        for projection in (self.scene.projection, *(self.every_group[key].projection for key in keys)):
            values = loadings.pattern(projection)[:, 0]
            columns.append([None if j is None else values[j] for j in find(names, projection.columns)])
        return ["All", *keys], list(zip(names, np.array(columns, object).T.tolist(), strict=True))
