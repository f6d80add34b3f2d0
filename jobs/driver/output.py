"""Run a verb over a table, and publish what its tasks wrote."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pyarrow as pa

from jobs.driver.inputs import opened, require_no_input
from jobs.driver.session import Session
from jobs.runners.launch import Launch
from jobs.task.verbs import Verb
from jobs.task.work import Part
from jobs.task.writing import CountedPart, Transform
from pca_core.base import budget, notes, storage
from pca_core.base.display import counted
from pca_core.base.errors import InputError
from pca_core.base.names import Names, find, outside, positions
from pca_core.base.options import Replacing
from pca_core.base.storage import Path
from pca_core.tables import folders, hive, listing, partitions
from pca_core.tables.arrow import types
from pca_core.tables.parts import Written
from pca_core.tables.reading import Reading
from pca_core.tables.sink import Filing, Sink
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


OUTPUT_GROUPS = (Replacing, Filing, Reading, Launch)


def write(
    paths: list[Path],
    out: Path,
    keywords: dict[str, Any],
    na_values: Names,
    planner: Callable[[Session, Sink], Plan],
) -> tuple[int, Counter[str]]:
    """The rows that were written, and what the verb counted. The keywords are those of OUTPUT_GROUPS."""
    replacing, reading, launch = Replacing.of(keywords), Reading.of(keywords), Launch.of(keywords)
    filing = Filing.of(keywords)
    with opened(paths, reading, na_values, launch) as session:
        if out != "-":
            require_no_input(storage.resolve(out), session.table.listed)
        plan = planner(session, sink := Sink.at(out, session.table, filing, replacing.overwrite))
        plan, by = _partitioned(plan, table := session.table, filing.partition_by)
        table.require(plan.numbers + plan.cells)
        inherited = table.layouts[0].annotations if table.layouts else {}
        contents = Contents(plan.kind, tuple(x for x in plan.names if x not in by), plan.record, inherited)
        sink.require_place(contents, by)
        _require_outside(sink, paths, plan.kind == ROWS)
        width = max(len(plan.numbers), len(plan.names), plan.verb.width)
        rows = budget.block_rows(width, plan.verb.scorer.block_bytes)
        request = session.request(plan.numbers, plan.na_values, rows, plan.cells, sparse=plan.kind == SCORES)
        with storage.staging(session.runner.near(sink.uri)) as folder, storage.writing(sink.uri):
            action = Transform(
                plan.verb, plan.names, parts := sink.parts(folder, contents, by), sink.in_one_piece
            )
            outcome = session.run(request, action)
            done = _in_order(outcome.parts, session.table)
            written = [one for part in done for one in part.written]
            written += _empty_parts(action, plan, table, written, sink)
            sink.require_room(written)
            storage.publish(folder, lambda: sink.commit(parts, written))
    _report_bare_rows(done)
    counts = Counter[str]()
    for part in done:
        counts.update(cast(CountedPart, part).counts)
    return outcome.rows, counts


def _partitioned(plan: Plan, table: Table, given: Names) -> tuple[Plan, Names]:
    """The plan with the partition columns too, and their own spellings."""
    known = (*plan.names, *outside(table.keepable or given, plan.names))
    by = tuple(known[i] for i in positions(tuple(dict.fromkeys(given)), known, "--partition-by: the input"))
    for name in by:
        hive.require_fit(name, types.of(table.type_of(name)))
    more = tuple(name for name in by if name not in plan.names)
    return replace(plan, cells=plan.cells + more, names=plan.names + more), by


def _empty_parts(
    action: Transform, plan: Plan, table: Table, written: list[Written], sink: Sink
) -> list[Written]:
    """A day without rows has a part with only the schema. So has an output that would have no part at all."""
    by, parts = action.parts.by, action.parts
    days = set(_days(table, by)) - {one.partition for one in written} if by else set()
    if not (days or written or (by and folders.held(sink.uri))):
        days = {hive.folder(by, [pa.scalar(None)] * len(by))}
    if not days:
        return []
    kept = pa.schema([(name, types.of(table.type_of(name))) for name in plan.cells]).empty_table()
    rows = action.rows(np.empty((0, len(plan.numbers))), kept)[0].drop_columns(list(by))
    return [parts.write_one(day, [parts.writer.prepare(rows)]) for day in sorted(days)]


def _days(table: Table, by: Names) -> Iterator[str]:
    """The partitions that the input speaks of without rows: by an empty file, or by `--where dt = '...'`."""
    pinned = table.scope.condition.pinned if table.scope.condition else {}
    for values in (pinned, *(file.partition for file in table.rowless)):
        if None not in (index := find(by, tuple(values))):
            texts = [list(values.values())[i or 0] for i in index]
            pairs = zip((None if x is None else str(x) for x in texts), map(table.type_of, by), strict=True)
            with suppress(pa.ArrowInvalid):  # no value of that column is written so
                yield hive.folder(by, [partitions.value(*pair)[0] for pair in pairs])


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
                "from now on; choose another output"
            )


def _in_order(parts: Sequence[Part], table: Table) -> list[Part]:
    order = {whole.file.uri: i for i, whole in enumerate(table.files)}
    return sorted(parts, key=lambda part: (order[part.split.file.uri], part.split.start))


def _report_bare_rows(parts: list[Part]) -> None:
    last = max((i for i, part in enumerate(parts) if part.written), default=0)
    if count := sum(part.bare_above for part in parts) + sum(part.bare_below for part in parts[:last]):
        lines = counted(count, "line")
        advice = "Other programs may count such lines as rows, so join on a --keep column and not by position"
        notes.tell([f"Left out {lines} of bare delimiters between other rows. {advice}"])
