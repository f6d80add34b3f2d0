"""The verbs that apply a model to files. Their keywords are the command's options."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pca_core
from jobs.driver import output, provenance
from jobs.driver.inputs import Inputs, paths_of
from jobs.driver.output import OUTPUT_GROUPS, Plan
from jobs.driver.session import Session
from jobs.task.verbs import FILLED, Fill, Restore, Score
from pca_core import Model, methods
from pca_core.base import keywords, notes
from pca_core.base.display import counted
from pca_core.base.errors import InputError
from pca_core.base.names import ROW_LABEL, ROW_LABELS, Names, find, matching, outside
from pca_core.base.names import listed as named
from pca_core.base.options import Group, Scoring, option, parse
from pca_core.base.storage import Path
from pca_core.models.scorer import OUTLIERS, UNJUDGED, notes_on
from pca_core.tables.sink import Sink
from pca_core.tables.table import Table
from pca_core.tables.writer import ROWS, SCORES

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from jobs.driver import typed

log = logging.getLogger("mrpca")


@dataclass(frozen=True)
class Shape(Group):
    """The output's columns"""

    keep: tuple[str, ...] = option(
        (), "pass these columns through unchanged: names, globs or row_label", metavar="A,B"
    )
    vector: str | None = option(None, "write the scores as one Parquet column of lists", metavar="NAME")


@dataclass(frozen=True)
class Gaps(Group):
    """Gaps in the new rows"""

    na_values: tuple[str, ...] = option((), "spellings of a missing value, besides the fit's", metavar="A,B")


@keywords.verb(Scoring, Shape, Gaps, *OUTPUT_GROUPS)
def transform(model: Model | Path, inputs: Inputs, out: Path, **options: Unpack[typed.Transform]) -> int:
    """Write the scores of every row, and return how many there were."""
    scoring, shape, gaps, *_ = parse(options, Scoring, Shape, Gaps, *OUTPUT_GROUPS)
    model = with_codes(loaded(model), gaps)

    def plan(session: Session, sink: Sink) -> Plan:
        table = session.table = session.table.matched(model.recipe)
        scorer = methods.scorer(model, scoring, partial(lacking, table))
        table.require(scorer.inputs)
        if shape.vector and not sink.writer.holds_lists:
            raise InputError(
                "--vector needs Parquet output: end its name in .parquet, or pass --output-format parquet"
            )
        made = (shape.vector, *scorer.names[len(scorer.score_names) :]) if shape.vector else scorer.names
        kept, aliases = _kept(table, shape.keep, made)
        verb = Score(scorer, aliases, shape.vector, bool(shape.vector) and table.is_float32(scorer.inputs))
        cells, record = cells_for(kept, aliases, scorer.labelled), provenance.record(scorer, shape.vector)
        return Plan(verb, scorer.inputs, na_values, cells, SCORES, kept + made, record)

    na_values = model.recipe.intake.na_values
    rows, counts = output.write(paths_of(inputs), out, dict(options), na_values, plan)
    notes.tell(notes_on(counts))
    if scoring.outliers and rows:
        log.info(
            f"Outliers at alpha {scoring.alpha:g}: {counts[OUTLIERS]:,} of {rows - counts[UNJUDGED]:,} rows"
            + f"; {counts[UNJUDGED]:,} more have no verdict" * bool(counts[UNJUDGED])
        )
    return rows


@keywords.verb(
    Scoring,
    Shape,
    Gaps,
    *OUTPUT_GROUPS,
    without=("outliers", "explain", "cos2", "normalize", "alpha", "vector"),
)
def reconstruct(model: Model | Path, inputs: Inputs, out: Path, **options: Unpack[typed.Reconstruct]) -> int:
    """Write rows in their original units, from rows or from their scores, and return how many."""
    scoring, shape, gaps, *_ = parse(options, Scoring, Shape, Gaps, *OUTPUT_GROUPS)
    if stray := sorted({*scoring.given(), *shape.given()} - {"--whiten", "--keep"}):
        raise InputError(f"{stray[0]} is for transform, not reconstruct")
    model = with_codes(loaded(model), gaps)
    scorer, na_values = methods.scorer(model, scoring), model.recipe.intake.na_values

    def plan(session: Session, sink: Sink) -> Plan:
        kept, aliases = _kept(session.table, shape.keep, scorer.restored)
        written: Any = ROWS, kept + scorer.restored, {}
        if scores := provenance.scores_in(session, scorer):
            verb = Restore(methods.scorer(model, Scoring(whiten=scores.whitened)), aliases, from_rows=False)
            return Plan(verb, scores.names, (), cells_for(kept, aliases, scorer.beside_scores), *written)
        session.table, cells = session.table.matched(model.recipe), cells_for(kept, aliases, scorer.labelled)
        return Plan(Restore(scorer, aliases, from_rows=True), scorer.inputs, na_values, cells, *written)

    rows, counts = output.write(paths_of(inputs), out, dict(options), na_values, plan)
    notes.tell(notes_on(counts))
    return rows


@keywords.verb(Gaps, *OUTPUT_GROUPS)
def impute(model: Model | Path, inputs: Inputs, out: Path, **options: Unpack[typed.Impute]) -> int:
    """Write the input again with the gaps of the model's columns filled, and return how many rows it has."""
    gaps, *_ = parse(options, Gaps, *OUTPUT_GROUPS)
    model = with_codes(loaded(model), gaps)
    scorer, features, na_values = methods.imputer(model), model.recipe.features, model.recipe.intake.na_values

    def plan(session: Session, sink: Sink) -> Plan:
        table = session.table = session.table.matched(model.recipe)
        names = table.whole_columns or features
        # Text stays as it was typed, unless the output has types, or has another decimal mark.
        as_typed = not (sink.writer.holds_lists or any(layout.has_decimal_commas for layout in table.layouts))
        ours = [name for name, i in zip(names, find(names, features), strict=True) if i is not None]
        parsed = tuple(n for n in ours if not as_typed and "string" in table.type_of(n))
        return Plan(
            Fill(scorer, {}, parsed),
            features,
            na_values,
            cells_for(names, {}, scorer.labelled),
            ROWS,
            names,
            {},
        )

    rows, counts = output.write(paths_of(inputs), out, dict(options), na_values, plan)
    notes.tell(notes_on(counts))
    log.info(f"Filled {counted(counts[FILLED], 'gap')}")
    return rows


def loaded(model: Model | Path) -> Model:
    return model if isinstance(model, Model) else pca_core.load(model)


def lacking(table: Table, names: Names) -> set[str]:
    """Those of some columns that any file lacks."""
    return {name for layout in table.layouts for name in table.lacking(layout, names)}


def with_codes(model: Model, gaps: Gaps) -> Model:
    return replace(model, recipe=model.recipe.with_gap_codes(gaps.na_values))


def _kept(table: Table, patterns: Names, made: Names) -> tuple[Names, dict[str, str]]:
    """The names of the kept columns, and the input's own for any that differs."""
    aliases = row_labels(table) if ROW_LABEL in patterns else {}
    kept = (
        tuple(matching(patterns, (*aliases, *table.keepable), "--keep"))
        if patterns and table.keepable
        else patterns
    )
    if clashes := [name for name in kept if name in made]:
        raise InputError(f"--keep: the output has its own column {named(clashes)}")
    return kept, aliases


def row_labels(table: Table) -> dict[str, str]:
    found = [name for name, kind in table.schema.items() if kind == ROW_LABELS]
    return {ROW_LABEL: found[0]} if found and ROW_LABEL not in table.keepable else {}


def cells_for(kept: Names, aliases: dict[str, str], labelled: Names) -> Names:
    cells = tuple(dict.fromkeys(aliases.get(name, name) for name in kept))
    return cells + tuple(outside(labelled, cells))
