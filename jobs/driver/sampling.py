"""Rows for a report."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from jobs.driver.inputs import Inputs, opened
from jobs.runners.launch import Launch
from pca_core import Model
from pca_core.base import budget, keywords
from pca_core.base.arrays import Rows, stack
from pca_core.base.errors import InputError
from pca_core.base.names import Names, positions
from pca_core.base.options import parse
from pca_core.features.labels import categories
from pca_core.report.sampled import Sampled
from pca_core.tables import frames, sampling
from pca_core.tables.layout import Request
from pca_core.tables.reading import Reading
from pca_core.tables.table import Table

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from jobs.driver import typed

from jobs.driver.scoring import Gaps, cells_for, lacking, row_labels, with_codes
from pca_core.report.sampled import readable

WHOLE_BYTES = 16 << 20  # all of a smaller input is read


@keywords.verb(Gaps, Reading, Launch)
def sample(model: Model, inputs: Inputs, cells: Names = (), **options: Unpack[typed.Calibrate]) -> Sampled:
    """A small input, or rows from all over a large one: the model's columns, and some further `cells`."""
    gaps, reading, launch = parse(options, Gaps, Reading, Launch)
    recipe = (model := with_codes(model, gaps)).recipe
    with opened(inputs, reading, recipe.intake.na_values, launch) as session:
        if not session.table.files:
            raise InputError("the input has no rows")
        table = session.table = session.table.matched(recipe)
        numbers, aliases = readable(model, partial(lacking, table)), row_labels(table)
        positions(cells, (*aliases, *table.keepable), "--data")
        labelled = categories(model.projection.scaling.levels) + recipe.intake.by
        table.require(numbers + (read := cells_for((*cells, *aliases), aliases, labelled)))
        request = session.request(numbers, recipe.intake.na_values, keep=read)
        whole = table.size <= WHOLE_BYTES and table.has_at_most(budget.SAMPLE_CELLS // len(model.columns))
        draw = _every_row if whole else partial(sampling.sample_with_cells, vet=recipe.only(numbers).block)
        X, found = session.explained(lambda: draw(session.table, request))
    columns = frames.by_name(found)
    columns |= {name: columns[source] for name, source in aliases.items() if columns}
    return Sampled(X, numbers, columns, np.arange(X.shape[0]), whole and not reading.where)


def _every_row(table: Table, request: Request) -> tuple[Rows, Any]:
    batches = [piece() for whole in table.files for piece in table.read(whole, request)]
    cells = pa.concat_tables(batch.kept for batch in batches) if request.keep else None
    return stack([batch.X for batch in batches]), cells
