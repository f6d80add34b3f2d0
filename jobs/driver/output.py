"""Run a verb over a table, and publish what its tasks wrote."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

from jobs.driver.inputs import opened, require_no_input
from jobs.driver.session import Session
from jobs.runners.launch import Launch
from jobs.task.verbs import Verb
from jobs.task.work import Part
from jobs.task.writing import CountedPart, Transform
from pca_core.base import budget, notes, storage
from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.base.options import Replacing
from pca_core.base.storage import Path
from pca_core.tables import listing
from pca_core.tables.reading import Reading
from pca_core.tables.sink import Sink
from pca_core.tables.table import Table
from pca_core.tables.writer import ROWS, SCORES, Contents


@dataclass(frozen=True, eq=False)
class Plan:
    """What to read of a table, and what to make of it."""

    verb: Verb
    numbers: Names  # the columns of each batch's X
    na_values: Names
    cells: Names  # the columns or partitions to read as they are
    kind: str  # SCORES or ROWS
    names: Names  # the output's columns: each is made by the verb, or else is one of `cells`
    record: dict[str, Any]  # how it was made


OUTPUT_GROUPS = (Replacing, Reading, Launch)


def write(
    paths: list[Path],
    out: Path,
    keywords: dict[str, Any],
    na_values: Names,
    planner: Callable[[Session, Sink], Plan],
) -> tuple[int, Counter[str]]:
    """The rows that were written, and what the verb counted. The keywords are those of OUTPUT_GROUPS."""
    replacing, reading, launch = Replacing.of(keywords), Reading.of(keywords), Launch.of(keywords)
    with opened(paths, reading, na_values, launch) as session:
        if out != "-":
            require_no_input(storage.resolve(out), session.table.listed)
        plan = planner(session, sink := Sink.at(out, session.table))
        table = session.table
        table.require(plan.numbers + plan.cells)
        contents = Contents(
            plan.kind, plan.names, plan.record, table.layouts[0].annotations if table.layouts else {}
        )
        sink.require_place(contents, replacing.overwrite)
        _require_outside(sink, paths, plan.kind == ROWS)
        rows = budget.block_rows(max(len(plan.numbers), len(plan.names), len(plan.verb.scorer.score_names)))
        request = session.request(plan.numbers, plan.na_values, rows, plan.cells, sparse=plan.kind == SCORES)
        with storage.staging(session.runner.near(sink.uri)) as folder, storage.writing(sink.uri):
            parts = sink.parts(folder, contents)
            outcome = session.run(request, Transform(plan.verb, parts, sink.in_one_piece))
            done = _in_order(outcome.parts, session.table)
            storage.publish(
                folder, lambda: sink.commit(parts, [part.written for part in done if part.written])
            )
    _report_bare_rows(done)
    counts = Counter[str]()
    for part in done:
        counts.update(cast(CountedPart, part).counts)
    return outcome.rows, counts


def _require_outside(sink: Sink, paths: Sequence[Path], rows: bool) -> None:
    """The next run would read the output as input. Beside a glob's files, only rows could pass for that."""
    place = sink.uri if sink.in_one_piece else f"{sink.uri}/part-00000{sink.suffix}"
    for path in paths:
        if (
            path != "-"
            and listing.reaches(path, place)
            and (rows or storage.is_folder(storage.resolve(path)))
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
