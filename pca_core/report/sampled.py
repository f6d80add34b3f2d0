"""Some rows for a report to draw, with the columns by which it colours and labels them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pca_core.base.arrays import Rows, Vector, dense
from pca_core.base.names import ROW_LABEL, ROW_LABELS, Names, numbered, positions
from pca_core.methods import alarms
from pca_core.models.scorer import Scorer
from pca_core.models.solution import Solution
from pca_core.tables import frames, held

MOST_ROWS = 200_000  # that are searched for outliers


@dataclass(frozen=True, eq=False)
class Sampled:
    X: Rows
    columns: Names  # of X: the model's numeric ones, and any that were constant
    cells: dict[str, Any]  # Arrow columns by name; ROW_LABEL if the rows have labels
    places: Vector  # of the rows, among those that were read
    whole: bool = True  # whether all were read, so that those are their places in the input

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
        numbers = readable(model, partial(held.absent, table, model.projection.scaling.numeric))
        X = frames.rows_for(table, model.recipe, numbers)
        places = np.arange(X.shape[0])
        if not frames.is_frame(table):
            chosen = dense(table[:, positions(wanted, numbered(table.shape[1]), "the array")])
            return cls(X, numbers, frames.by_name(frames.to_table(chosen, wanted)) if wanted else {}, places)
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
        return cls(X, numbers, ({ROW_LABEL: labels[0]} if labels else {}) | cells, places)

    def take(self, rows: Vector) -> Sampled:
        cells = {name: column.take(rows) for name, column in self.cells.items()}
        return replace(self, X=self.X[rows], cells=cells, places=self.places[rows])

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

    def rows_for(self, scorer: Scorer) -> Rows:
        from pca_core.tables.arrow import levels

        X = self.X if scorer.inputs == self.columns else self.X[:, positions(scorer.inputs, self.columns, "")]
        labelled = {name: self.column(name, "report") for name in scorer.labelled}
        return levels.beside(X, labelled, scorer.recipe.intake.na_values)


def readable(model: Solution, absent: Callable[[Names], Iterable[str]]) -> Names:
    """The model's numeric columns, and those that it watches unless they are `absent`."""
    watch = alarms.watch(model, absent)
    return watch.columns if watch else model.projection.scaling.numeric
