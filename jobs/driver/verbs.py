"""The verbs on files: plan, launch, collect. Their keywords are the command's options."""

from __future__ import annotations

import logging
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pca_core
from jobs.driver import output
from jobs.driver.session import FileSource, Session
from jobs.runners.launch import Launch
from jobs.task.actions import Transform
from pca_core import methods
from pca_core.api import Path
from pca_core.base import storage
from pca_core.base.arrays import Rows, dense
from pca_core.base.errors import InputError
from pca_core.base.names import Names, find, listed, matching, numbered
from pca_core.base.options import Intake, Keeping, Options, Reading, Scoring, refuse_unknown
from pca_core.model import Model
from pca_core.summaries.digest import Digest
from pca_core.tables import frames, sampling
from pca_core.tables.listing import File, list_files
from pca_core.tables.table import Plan

log = logging.getLogger("mrpca")

Inputs = Path | Iterable[Path]


def fit(inputs: Inputs, **options: Any) -> Model:
    """PCA of files, folders, globs or URIs: `fit("hdfs:///sales", runner="hadoop", components=5)`."""
    with _source(inputs, options) as (source, settings):
        return methods.fit(source, settings)


def summarize(inputs: Inputs, **options: Any) -> Digest:
    """The job without the local step. `pca_core.solve` adds digests and makes a model of them."""
    with _source(inputs, options) as (source, settings):
        return methods.summarize(source, settings)


def transform(model: Model | Path, inputs: Inputs, out: Path, **options: Any) -> int:
    """Write the scores of every row, and return how many there were."""
    return _write(model, inputs, out, options, restore=False)


def reconstruct(model: Model | Path, inputs: Inputs, out: Path, **options: Any) -> int:
    """Write rows in their original units, from rows or from their scores, and return how many."""
    return _write(model, inputs, out, options, restore=True)


def sample(model: Model, inputs: Inputs, **options: Any) -> Rows:
    """A few thousand rows from all over the input, with the model's columns."""
    intake = _intake_for(model, options)
    with _session(inputs, intake, options) as session:
        if not session.plan.files:
            raise InputError("the input has no rows")
        session.plan.require(model.columns)
        return session.explained(
            lambda: sampling.sample(session.plan, session.request(model.columns), intake)
        )


@contextmanager
def _source(inputs: Inputs, options: dict[str, Any]) -> Iterator[tuple[FileSource, Options]]:
    settings, reading = Options.take(options), Reading.take(dict(options))
    with _session(inputs, settings.intake, options) as session:
        source = FileSource(session, settings)
        landmarks = settings.kernel.landmarks
        if isinstance(landmarks, str) and re.fullmatch(r"-?\d+(\.\d+)?", landmarks):
            landmarks = float(landmarks) if "." in landmarks else int(landmarks)
        elif isinstance(landmarks, str | os.PathLike):
            landmarks = _read_whole(landmarks, source.columns, reading)
        yield source, replace(settings, kernel=replace(settings.kernel, landmarks=landmarks))


def _write(model: Model | Path, inputs: Inputs, out: Path, options: dict[str, Any], restore: bool) -> int:
    model = model if isinstance(model, Model) else pca_core.load(model)
    scoring, keeping, intake = Scoring.take(options), Keeping.take(options), _intake_for(model, options)
    if restore and scoring.outliers:
        raise InputError("--outliers is for transform, not reconstruct")
    model = replace(model, digest=replace(model.digest, intake=intake))
    with _session(inputs, intake, options, protect=storage.resolve(out)) as session:
        plan, target = session.plan, output.Output.at(out, session.plan)
        action = Transform(model, scoring, not (restore and _holds_scores(plan, model)), restore)
        plan.require(action.reads)
        if model.scaling.names[0] == "x1" and any("x0" in layout.names[:3] for layout in plan.layouts):
            log.warning(
                "The input has a column x0 and the model begins at x1: do both count from the same index?"
            )
        keep, in_files = _kept(plan, keeping.keep, action.writes)
        direct = not target.is_folder and session.runner.writes_in_one_task(plan)
        action = replace(
            action,
            keep=keep,
            keep_as_text=tuple(
                n for n in in_files if len({layout.type_of(n) for layout in plan.layouts}) > 1
            ),
            folder=session.runner.staging(target.uri),
            format=target.format,
            whole_files=target.is_folder or direct,
            in_one_task=direct,
        )
        try:
            outcome = session.run(session.request(action.reads, in_files, widest=len(action.writes)), action)
            order = {whole.file.uri: i for i, whole in enumerate(plan.files)}
            parts = sorted((order[split.file.uri], split.start, part) for split, part in outcome.parts)
            target.publish([part for *_, part in parts], keep + action.writes, action.whole_files)
        finally:
            storage.remove(action.folder)
    return outcome.rows


@contextmanager
def _session(inputs: Inputs, intake: Intake, options: dict[str, Any], protect: str = "") -> Iterator[Session]:
    reading, launch = Reading.take(options), Launch.take(options)
    refuse_unknown(options)
    with _listed(inputs) as files:
        if protect:
            output.require_safe(protect, files)
        with Session.open(files, reading, intake, launch) as session:
            yield session


@contextmanager
def _listed(inputs: Inputs) -> Iterator[list[File]]:
    """The input files. Standard input, `-`, is copied to a file first, because it may be read twice."""
    if hasattr(inputs, "shape"):
        raise InputError("jobs takes files; for rows in memory, use pca_core.fit and model.transform")
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if "-" not in paths:
        yield list_files(paths)
        return
    with tempfile.TemporaryDirectory(prefix="mrpca-") as folder:
        with open(spool := os.path.join(folder, "stdin"), "wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        yield list_files(spool if path == "-" else path for path in paths)


def _intake_for(model: Model, options: dict[str, Any]) -> Intake:
    """New rows have the training rows' spellings of missing, and any that are added."""
    intake, added = model.digest.intake, Intake(na_values=options.pop("na_values", ()))
    return replace(intake, na_values=intake.na_values + added.na_values)


def _holds_scores(plan: Plan, model: Model) -> bool:
    def has(names: Names) -> bool:
        return not any(layout.absent(names) for layout in plan.layouts)

    if not (plan.files and has(("PC1",))):
        return False
    k, where = model.n_components, plan.files[0].file
    if has(model.columns):
        if "PC1" in model.columns and has(numbered(k, "PC")) and not has((f"PC{k + 1}",)):
            raise InputError(
                f"the model's own columns are PC1, ..., so {where} may hold rows or scores; rename them"
            )
        return False
    if has((f"PC{k + 1}",)):
        raise InputError(
            f"{where} has PC{k + 1}, and the model has {k} components: these are another model's scores"
        )
    return True


def _kept(plan: Plan, patterns: Names, results: Names) -> tuple[Names, Names]:
    """The columns to pass through, and those of them that are in the files rather than in folder names."""
    if not (patterns and plan.files):
        return patterns, ()
    columns = plan.layouts[0].keepable
    folders = [name for name in plan.files[0].file.partition if find([name], columns) == [None]]
    keep = tuple(matching(patterns, [*columns, *folders], "--keep"))
    if clashes := [name for name in keep if name in results]:
        raise InputError(f"--keep: the output has its own column {listed(clashes)}")
    in_files = tuple(name for name in keep if name not in folders)
    plan.require(in_files)
    return keep, in_files


def _read_whole(path: Path, columns: Names, reading: Reading) -> Any:
    with Session.open(list_files([path]), reading, Intake(), Launch()) as session:
        session.plan.require(columns)
        rows = session.explained(lambda: sampling.every_row(session.plan, session.request(columns)))
    return frames.to_table(dense(rows), columns)
