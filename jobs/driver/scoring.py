"""The verbs that apply a model to files. Their keywords are the command's options."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pca_core
from jobs.driver import provenance
from jobs.driver.inputs import Inputs, opened, paths_of, require_no_input
from jobs.runners.launch import Launch
from jobs.task.actions import Passing, Transform
from jobs.task.work import Part
from pca_core import Model, methods
from pca_core.base import budget, notes, storage
from pca_core.base.arrays import Rows
from pca_core.base.errors import InputError
from pca_core.base.names import Names, find, matching
from pca_core.base.names import listed as named
from pca_core.base.options import Group, Replacing, Scoring, option, parse
from pca_core.base.storage import Path
from pca_core.models.scorer import Scorer
from pca_core.tables import listing, sampling
from pca_core.tables.reading import Reading
from pca_core.tables.sink import Sink
from pca_core.tables.table import Table
from pca_core.tables.writer import ROWS, SCORES, Contents


@dataclass(frozen=True)
class Shape(Group):
    """The output's columns"""

    keep: tuple[str, ...] = option((), "pass these columns through unchanged: names or globs", metavar="A,B")
    vector: str | None = option(None, "write the scores as one Parquet column of lists", metavar="NAME")


@dataclass(frozen=True)
class Gaps(Group):
    """Gaps in the new rows"""

    na_values: tuple[str, ...] = option((), "spellings of a missing value, besides the fit's", metavar="A,B")


def transform(model: Model | Path, inputs: Inputs, out: Path, **options: Any) -> int:
    """Write the scores of every row, and return how many there were."""
    return _write(model, paths_of(inputs), out, options, restore=False)


def reconstruct(model: Model | Path, inputs: Inputs, out: Path, **options: Any) -> int:
    """Write rows in their original units, from rows or from their scores, and return how many."""
    return _write(model, paths_of(inputs), out, options, restore=True)


def sample(model: Model, inputs: Inputs, **options: Any) -> Rows:
    """A few thousand rows from all over the input, with the model's columns."""
    gaps, reading, launch = parse(options, Gaps, Reading, Launch)
    recipe = model.recipe.with_gap_codes(gaps.na_values).only(model.columns)
    with opened(inputs, reading, recipe.intake.na_values, launch) as session:
        if not session.table.files:
            raise InputError("the input has no rows")
        session.table = session.table.matched(model.recipe)
        session.table.require(model.columns)
        request = session.request(model.columns, recipe.intake.na_values)
        return session.explained(lambda: sampling.sample(session.table, request, recipe.block))


def _write(model: Model | Path, paths: list[Path], out: Path, keywords: dict[str, Any], restore: bool) -> int:
    groups = Scoring, Shape, Gaps, Replacing, Reading, Launch
    scoring, shape, gaps, replacing, reading, launch = parse(keywords, *groups)
    if restore and (
        stray := sorted({"--outliers", "--normalize", "--vector"} & {*scoring.given(), *shape.given()})
    ):
        raise InputError(f"{stray[0]} is for transform, not reconstruct")
    model = model if isinstance(model, Model) else pca_core.load(model)
    scorer = methods.scorer(replace(model, recipe=model.recipe.with_gap_codes(gaps.na_values)), scoring)
    na_values = scorer.recipe.intake.na_values
    with opened(paths, reading, na_values, launch) as session:
        if out != "-":
            require_no_input(storage.resolve(out), session.table.listed)
        scores = provenance.scores_in(session, scorer) if restore else None
        if scores:
            scorer, reads, na_values = (
                methods.scorer(model, Scoring(whiten=scores.whitened)),
                scores.names,
                (),
            )
        else:
            session.table, reads = session.table.matched(model.recipe), model.columns
        session.table.require(reads)
        sink = Sink.at(out, session.table)
        kept, contents = _columns(session.table, scorer, shape, restore, sink)
        sink.require_place(contents, replacing.overwrite)
        _require_outside(sink, paths, restore)
        vector = shape.vector and ("float32" if session.table.is_float32(reads) else "float64")
        width = max(len(reads), len(contents.names), scorer.projection.k)
        request = session.request(
            reads, na_values, budget.block_rows(width), kept.in_files, sparse=not restore
        )
        with storage.staging(session.runner.near(sink.uri)) as folder, storage.writing(sink.uri):
            parts = sink.parts(folder, contents)
            outcome = session.run(
                request, Transform(scorer, not scores, restore, kept, vector, parts, sink.in_one_piece)
            )
            done = _in_order(outcome.parts, session.table)
            storage.publish(
                folder, lambda: sink.commit(parts, [part.written for part in done if part.written])
            )
    _report_bare_rows(done)
    return outcome.rows


def _columns(
    table: Table, scorer: Scorer, shape: Shape, restore: bool, sink: Sink
) -> tuple[Passing, Contents]:
    results = scorer.recipe.features if restore else scorer.names
    if shape.vector:
        if not sink.writer.holds_lists:
            raise InputError("--vector needs Parquet output: end its name in .parquet")
        results = (shape.vector, *results[scorer.projection.k :])
    kept = _kept(table, shape.keep)
    if clashes := [name for name in kept.names if name in results]:
        raise InputError(f"--keep: the output has its own column {named(clashes)}")
    record = {} if restore else provenance.record(scorer, shape.vector)
    inherited = table.layouts[0].annotations if table.layouts else {}
    return kept, Contents(ROWS if restore else SCORES, kept.names + results, record, inherited)


def _kept(table: Table, patterns: Names) -> Passing:
    if not (patterns and table.files):
        return Passing(patterns)
    columns = table.layouts[0].keepable
    folders = [name for name in table.files[0].file.partition if find([name], columns) == [None]]
    names = tuple(matching(patterns, [*columns, *folders], "--keep"))
    table.require(in_files := tuple(name for name in names if name not in folders))
    return Passing(
        names, in_files, tuple(n for n in in_files if len({x.type_of(n) for x in table.layouts}) > 1)
    )


def _require_outside(sink: Sink, paths: Sequence[Path], restore: bool) -> None:
    """The next run would read the output as input. Beside a glob's files, only rows could pass for that."""
    place = sink.uri if sink.in_one_piece else f"{sink.uri}/part-00000{sink.suffix}"
    for path in paths:
        if (
            path != "-"
            and listing.reaches(path, place)
            and (restore or storage.is_folder(storage.resolve(path)))
        ):
            raise InputError(
                f"{storage.shown(sink.uri)} is inside the input {path}, and would be read as part of it "
                "from now "
                "on; choose another output"
            )


def _in_order(parts: Sequence[Part], table: Table) -> list[Part]:
    order = {whole.file.uri: i for i, whole in enumerate(table.files)}
    return sorted(parts, key=lambda part: (order[part.split.file.uri], part.split.start))


def _report_bare_rows(parts: list[Part]) -> None:
    last = max((i for i, part in enumerate(parts) if part.written), default=0)
    if count := sum(part.bare_above for part in parts) + sum(part.bare_below for part in parts[:last]):
        lines = f"{count:,} line{'s' * (count > 1)}"
        advice = "Other programs may count such lines as rows, so join on a --keep column and not by position"
        notes.tell([f"Left out {lines} of bare delimiters between other rows. {advice}"])
