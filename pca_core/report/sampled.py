"""Some rows for a report to draw, with the columns by which it colours and labels them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from pca_core.base.arrays import Rows, Vector, dense
from pca_core.base.names import ROW_LABEL, ROW_LABELS, Names, numbered, positions
from pca_core.models.solution import Solution
from pca_core.tables import frames


@dataclass(frozen=True, eq=False)
class Sampled:
    X: Rows  # the model's numeric columns
    cells: dict[str, Any]  # Arrow columns by name; ROW_LABEL if the rows have labels

    @classmethod
    def of(cls, data: Any, model: Solution, wanted: Names) -> Sampled:
        """From a table such as `transform` takes. A pandas index that is not 0, 1, ... labels the rows."""
        if isinstance(data, Sampled):
            return data
        table = frames.as_table(data, model.recipe.intake)
        X = frames.rows_for(table, model.recipe, model.projection.scaling.numeric)
        if not frames.is_frame(table):
            chosen = dense(table[:, positions(wanted, numbered(table.shape[1]), "the array")])
            return cls(X, frames.by_name(frames.to_table(chosen, wanted)) if wanted else {})
        cells, columns = frames.by_name(table), frames.columns_of(table)
        labels = [
            cells[name]
            for name, kind in zip(columns.fields, columns.field_kinds, strict=True)
            if kind == ROW_LABELS
        ]
        if (index := getattr(data, "index", None)) is not None and type(index).__name__ != "RangeIndex":
            labels.append(
                frames.as_arrow(index.to_flat_index().astype(str).to_frame(name=ROW_LABEL)).column(0)
            )
            cells = {str(index.name): labels[-1]} | cells
        return cls(X, ({ROW_LABEL: labels[0]} if labels else {}) | cells)

    def take(self, rows: Vector) -> Sampled:
        return Sampled(self.X[rows], {name: column.take(rows) for name, column in self.cells.items()})

    def column(self, name: str, option: str) -> Any:
        (i,) = positions([name], tuple(self.cells), f"{option}: the data")
        return list(self.cells.values())[i]

    def texts(self, name: str, option: str, na_values: Names) -> Vector:
        """A column's cells as levels."""
        from pca_core.tables.arrow import levels

        texts, codes = levels.coded(self.column(name, option), name, na_values)
        return np.array(texts, object)[codes]

    def keyed(self, labelled: Names, na_values: Names) -> Rows:
        """X, and after it the keys of some columns."""
        if not labelled:
            return self.X
        from pca_core.tables.arrow import levels

        return levels.beside(self.X, {name: self.column(name, "report") for name in labelled}, na_values)
