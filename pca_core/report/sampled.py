"""Some rows for a report to draw, with the columns by which it colours and labels them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from pca_core.base.arrays import Rows, Vector, dense
from pca_core.base.errors import InputError
from pca_core.base.names import ROW_LABEL, ROW_LABELS, Names, numbered, positions
from pca_core.base.options import Group, option
from pca_core.models.solution import Solution
from pca_core.tables import frames

MOST_ROWS = 200_000  # that are searched for outliers


@dataclass(frozen=True)
class Look(Group):
    """The plots"""

    color: str | None = option(None, "colour the rows by a category or a number", metavar="COL")
    label: str | None = option(None, "name the rows by this column (default: row_label)", metavar="COL")
    axes: tuple[str, ...] = option((), "the components to plot in pairs (default: 1,2,3)", metavar="1,3")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.axes and (len(set(self.components)) < max(len(self.axes), 2) or min(self.components) < 0):
            raise InputError(
                f"--axes takes two or more different components, such as 1,3, not {','.join(self.axes)}"
            )

    @property
    def components(self) -> list[int]:
        """Counted from 0."""
        return [
            int(x) - 1 for text in self.axes if (x := text.strip().upper().removeprefix("PC")).isdecimal()
        ]

    @property
    def columns(self) -> Names:
        return tuple(dict.fromkeys(name for name in (self.color, self.label) if name is not None))


@dataclass(frozen=True, eq=False)
class Sampled:
    X: Rows  # the model's numeric columns
    cells: dict[str, Any]  # Arrow columns by name; ROW_LABEL if the rows have labels
    whole: bool = True  # whether these are all the rows, in order

    @classmethod
    def of(cls, data: Any, model: Solution, wanted: Names) -> Sampled:
        """From a table such as `transform` takes. A pandas index that is not 0, 1, ... labels the rows."""
        found = data if isinstance(data, Sampled) else cls._of(data, model, wanted)
        n = found.X.shape[0]
        return (
            found
            if n <= MOST_ROWS
            else found.take(np.sort(np.random.default_rng(0).choice(n, MOST_ROWS, False)))
        )

    @classmethod
    def _of(cls, data: Any, model: Solution, wanted: Names) -> Sampled:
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
        return Sampled(self.X[rows], {name: column.take(rows) for name, column in self.cells.items()}, False)

    def having(self, values: dict[str, str], na_values: Names) -> Sampled:
        """The rows that have these levels in these columns."""
        matches = [self.texts(name, "--group", na_values) == value for name, value in values.items()]
        return self.take(np.flatnonzero(np.all(matches, axis=0))) if matches else self

    def column(self, name: str, option: str) -> Any:
        (i,) = positions([name], tuple(self.cells), f"{option}: the data")
        return list(self.cells.values())[i]

    def as_typed(self, name: str, option: str) -> Vector:
        return np.array(["" if x is None else str(x) for x in self.column(name, option).to_pylist()], object)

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
