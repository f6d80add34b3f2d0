"""A model's results as plain data: tables to print or export, and one description for JSON."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from pca_core import methods
from pca_core.analysis import comparison, diagnostics, loadings, remarks, supplementary
from pca_core.base.arrays import Matrix, Vector, plain_count
from pca_core.base.errors import InputError
from pca_core.base.names import Names, numbered
from pca_core.base.options import Scoring
from pca_core.models.projection import Projection
from pca_core.models.solution import Solution


@dataclass(frozen=True, eq=False)
class Table:
    corner: str  # what the rows are
    rows: Names
    columns: Names
    values: Matrix  # NaN where there is no value

    def take(self, rows: Vector, columns: int | None = None) -> Table:
        """Some rows of the first columns."""
        labels = tuple(self.rows[i] for i in rows)
        return replace(self, rows=labels, columns=self.columns[:columns], values=self.values[rows, :columns])

    def leading(self, most_rows: int, most_columns: int) -> Table:
        """A part that fits a page: each of the first columns' largest entries, in the table's own order."""
        shown = self.values[:, :most_columns]
        ranked = np.column_stack([loadings.leading(column, most_rows) for column in shown.T])
        return self.take(np.sort(list(dict.fromkeys(ranked.ravel()))[:most_rows]), most_columns)


def variance(projection: Projection) -> Table:
    shares = projection.shares
    values = np.column_stack([projection.eigenvalues, shares, shares.cumsum()])
    return Table("component", numbered(len(shares), "PC"), ("eigenvalue", "share", "cumulative"), values)


def by_component(projection: Projection, values: Matrix) -> Table:
    return Table("column", projection.columns, numbered(values.shape[1], "PC"), values)


def _by_column(projection: Projection, name: str, values: Any) -> Table:
    return Table("column", projection.columns, (name,), np.array(values)[:, None])


def _kmo(model: Solution) -> Table:
    kmo = diagnostics.adequacy(model).kmo_by_column
    return _by_column(model.projection, "kmo", [kmo.get(name, np.nan) for name in model.projection.columns])


def _correlation(model: Solution) -> Table:
    names, R = diagnostics.correlation(model)
    return Table("column", names, names, R)


def _supplementary(model: Solution) -> Table:
    names, values = supplementary.coordinates(model)
    return Table("column", names, numbered(values.shape[1], "PC"), values)


def _groups(model: Solution) -> Table:
    found, count = comparison.groups(model), comparison.SHARES
    values = [(x.rows, x.n_components, *(*x.shares, *[None] * count)[:count], x.angle) for x in found]
    columns = "rows", "components", *numbered(count, "share of PC"), "angle"
    return Table("group", tuple(x.key for x in found), columns, np.array(values, float))


# Each raises InputError, with the reason, for a model that cannot give it.
TABLES: dict[str, Callable[[Solution], Table]] = {
    "variance": lambda m: variance(m.projection),
    "components": lambda m: by_component(m.projection, m.projection.directions("a table of components").T),
    "loadings": lambda m: by_component(m.projection, loadings.pattern(m.projection)),
    "structure": lambda m: by_component(m.projection, loadings.structure(m.projection)),
    "communalities": lambda m: _by_column(m.projection, "communality", loadings.communalities(m.projection)),
    "contributions": lambda m: by_component(m.projection, loadings.contributions(m.projection)),
    "cos2": lambda m: by_component(m.projection, loadings.cos2(m.projection)),
    "supplementary": _supplementary,
    "groups": _groups,
    "kmo": _kmo,
    "correlation": _correlation,
}


def available(model: Solution, name: str) -> Table | None:
    """One of TABLES, if the model can give it."""
    try:
        return TABLES[name](model)
    except InputError:
        return None


def method(model: Solution) -> str:
    """How the model was fitted, in one line."""
    analysis, words = model.analysis, [model.projection.title]
    for name, value in model.method.items():
        if name == "mode":
            words += [f"{value} mode"] * (value not in words[0].lower())
            words += ["not centred"] * (not analysis.center) + [f"{analysis.rotate} rotation"] * bool(
                analysis.rotate
            )
        elif isinstance(value, str | int | float) and not isinstance(value, bool):
            words.append(
                f"{name.replace('_', ' ')} {format(value, '.3g' if isinstance(value, float) else '')}"
            )
    return ", ".join(words)


def describe(model: Solution) -> dict[str, Any]:
    """All results, as strict JSON. `unavailable` says why any of them is left out."""
    projection, n = model.projection, model.projection.n_samples
    description: dict[str, Any] = {
        "n_samples": plain_count(n),
        "columns": projection.columns,
        "mean": projection.scaling.mean,
        "scale": projection.scaling.scale,
        "eigenvalues": projection.eigenvalues,
        "explained_variance_ratio": projection.shares,
        "total_variance": projection.total_variance,
        "n_components": projection.k,
        "components": projection.components,
        "skipped_columns": model.skipped_columns,
        "missing": model.missing,
        "dropped_rows": model.census.dropped,
        "bad_rows": model.census.bad_rows,
        "options": asdict(model.recipe.intake) | asdict(model.analysis),
        "method": model.method,
        "notes": model.notes,
        "remarks": remarks.on_cut(model),
        "missing_rule": model.gap_rule,
        "snapshot": model.snapshot,
    }
    if rotation := projection.rotation:
        description["rotation"] = asdict(rotation) | {"correlations": rotation.correlations}
    if model.recipe.intake.supplementary:
        description["supplementary"] = dict(zip(*supplementary.coordinates(model), strict=True))
    if model.recipe.intake.by:
        description["groups"] = [asdict(group) for group in comparison.groups(model)]
    unavailable: dict[str, str] = {}
    try:
        description |= {
            "loadings": loadings.pattern(projection),
            "communalities": loadings.communalities(projection),
            "contributions": loadings.contributions(projection),
            "cos2": loadings.cos2(projection),
        }
    except InputError as error:
        unavailable |= dict.fromkeys(("loadings", "communalities", "contributions", "cos2"), str(error))
    try:
        description |= asdict(diagnostics.adequacy(model))
    except InputError as error:
        unavailable |= dict.fromkeys(("kmo", "kmo_by_column", "bartlett"), str(error))
    try:
        description["limits"] = asdict(methods.limits(model, Scoring.alpha))
    except InputError as error:
        unavailable["limits"] = str(error)
    return _plain(description | {"unavailable": unavailable})


def _plain(value: Any) -> Any:
    """Only JSON's own types, with null for a number that is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if np.isfinite(value).all() else _plain(value.tolist())
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
