"""A model's results as plain data: tables to print or export, and one description for JSON."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from pca_core.analysis import diagnostics, loadings
from pca_core.base.arrays import Matrix, Vector
from pca_core.base.errors import InputError
from pca_core.base.names import Names, numbered
from pca_core.model import Model
from pca_core.tables import frames


@dataclass(frozen=True, eq=False)
class Table:
    corner: str  # what the rows are
    rows: Names
    columns: Names
    values: Matrix  # NaN where there is no value

    def to_arrow(self) -> Any:
        import pyarrow as pa

        corner = "" if self.corner in self.columns else self.corner
        return frames.to_table(self.values, self.columns).add_column(0, corner, pa.array(self.rows))

    def take(self, rows: Vector, columns: int | None = None) -> Table:
        """Some rows of the first columns."""
        labels = tuple(self.rows[i] for i in rows)
        return replace(self, rows=labels, columns=self.columns[:columns], values=self.values[rows, :columns])

    def leading(self, most_rows: int, most_columns: int) -> Table:
        """A part that fits a page: each of the first columns' largest entries, in the table's own order."""
        shown = self.values[:, :most_columns]
        ranked = np.column_stack([loadings.leading(column, most_rows) for column in shown.T])
        return self.take(np.sort(list(dict.fromkeys(ranked.ravel()))[:most_rows]), most_columns)


def variance(model: Model) -> Table:
    shares = model.explained_variance_ratio
    values = np.column_stack([model.eigenvalues, shares, shares.cumsum()])
    return Table("component", numbered(len(shares), "PC"), ("eigenvalue", "share", "cumulative"), values)


def _components(model: Model) -> Table:
    model.require_linear("a table of components")
    return by_component(model, model.components.T)


def _communalities(model: Model) -> Table:
    return Table("column", model.columns, ("communality",), model.communalities[:, None])


def _kmo(model: Model) -> Table:
    kmo = diagnostics.adequacy(model).kmo_by_column
    return Table("column", model.columns, ("kmo",), np.array([[kmo.get(c, np.nan)] for c in model.columns]))


def _correlation(model: Model) -> Table:
    names, R = diagnostics.correlation(model)
    return Table("column", names, names, R)


def by_component(model: Model, values: Matrix) -> Table:
    return Table("column", model.columns, numbered(values.shape[1], "PC"), values)


# Each raises InputError, with the reason, for a model that cannot give it.
TABLES: dict[str, Callable[[Model], Table]] = {
    "variance": variance,
    "components": _components,
    "loadings": lambda model: by_component(model, model.loadings),
    "structure": lambda model: by_component(model, loadings.structure(model)),
    "communalities": _communalities,
    "kmo": _kmo,
    "correlation": _correlation,
}


def loadings_or_components(model: Model) -> Table:
    """A linear model's loadings, or its unit components if its eigenvalues are too high to give any."""
    return TABLES["components" if model.overestimates else "loadings"](model)


def method(model: Model) -> str:
    """How the model was fitted, in one line."""
    analysis, mode = model.digest.analysis, model.method["mode"]
    kind = "Kernel" if model.is_kernel else "Correlation" if analysis.scale else "Covariance"
    words = [f"{kind} PCA"] if model.is_kernel else [f"{kind} PCA", f"{mode} mode"]
    words += [] if analysis.center else ["not centred"]
    words += [f"{analysis.rotate} rotation"] if analysis.rotate else []
    for name, value in model.method.items():
        if name != "mode" and isinstance(value, str | int | float) and not isinstance(value, bool):
            words.append(
                f"{name.replace('_', ' ')} {format(value, '.3g' if isinstance(value, float) else '')}"
            )
    return ", ".join(words)


def describe(model: Model) -> dict[str, Any]:
    """All results, as strict JSON. `unavailable` says why any of them is left out."""
    analysis, census = model.digest.analysis, model.digest.census
    description: dict[str, Any] = {
        "n_samples": model.n_samples,
        "columns": model.columns,
        "mean": model.mean,
        "scale": model.scale,
        "eigenvalues": model.eigenvalues,
        "explained_variance_ratio": model.explained_variance_ratio,
        "total_variance": model.total_variance,
        "n_components": model.n_components,
        "components": model.components,
        "skipped_columns": model.skipped_columns,
        "missing": model.missing,
        "dropped_rows": census.dropped,
        "bad_rows": census.bad_rows,
        "options": asdict(model.digest.intake) | asdict(analysis),
        "method": model.method,
        "notes": model.notes,
    }
    if rotation := model.rotation:
        description["rotation"] = asdict(rotation) | {"correlations": rotation.correlations}
    unavailable: dict[str, str] = {}
    try:
        description |= {"loadings": model.loadings, "communalities": model.communalities}
    except InputError as error:
        unavailable |= dict.fromkeys(("loadings", "communalities"), str(error))
    try:
        description |= asdict(diagnostics.adequacy(model))
    except InputError as error:
        unavailable |= dict.fromkeys(("kmo", "kmo_by_column", "bartlett"), str(error))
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
