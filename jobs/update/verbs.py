"""`update` and `restore`. Their keywords are the command's options."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

from jobs.driver.inputs import Inputs, paths_of
from jobs.runners.launch import Launch
from jobs.update import journal, survey
from jobs.update.folder import Folder
from jobs.update.journal import Run
from jobs.update.locking import LockedFolder
from jobs.update.racing import RacedFolder
from jobs.update.settings import Settings, Tonight
from jobs.update.state import State
from jobs.update.stock import Stock, Stocktaking
from jobs.update.sums import Adder
from pca_core import Model, methods
from pca_core.analysis.drift import Drift
from pca_core.base import codec, notes, storage
from pca_core.base.errors import InputError
from pca_core.base.names import listed
from pca_core.base.storage import Path
from pca_core.methods import alarms
from pca_core.stored import files
from pca_core.summaries.digest import Digest
from pca_core.tables import listing


def update(state: Path, inputs: Inputs, **options: Any) -> Run:
    """Make STATE/current.npz what `jobs.fit(inputs)` would give now: `update("state", "days", window="30d")`.

    A model that `max_drift` holds back is the outcome "held", not an error. An overlap raises `Busy`.
    """
    launch, tonight = Launch.of(options), Tonight.of(options)
    options = {
        k: v for k, v in options.items() if k not in {spec.name for spec in fields(Launch) + fields(Tonight)}
    }
    settings, folder = Settings.of(options), folder_at(state)
    paths = [os.fspath(path) for path in paths_of(inputs)]
    _require_apart(folder, paths)
    folder.create()
    with _run(folder) as (run, before):
        trusted = not tonight.reread
        if before.current:
            remembered = Settings.of(before.options)
            settings = remembered.but(options, tonight.reconfigure)
            trusted &= settings.reads_like(remembered)
        listed_now = survey.Listing.of(paths, settings)
        trusted &= not listed_now.reuses_a_name(before)
        taking = Stocktaking(folder, before if trusted else before.doubted(), settings, tonight, launch)
        stock = taking.take(listed_now)
        if tonight.forget and not stock.pruned:
            raise InputError(f"--forget: no vanished file or partition is {listed(tonight.forget)}")
        run.read = tuple(part.name for part in stock.state.present if part in taking.read)
        run.waiting = tuple(sorted(taking.waiting))
        gone = {(part.name, part.files) for part in before.vanished}
        run.vanished = tuple(
            part.name for part in stock.state.vanished if (part.name, part.files) not in gone
        )
        run.pruned, run.rows = stock.pruned, sum(part.rows for part in stock.counted)

        run.snapshot, run.columns = listed_now.scope.snapshot, stock.changes
        if stock.takes_gaps and not tonight.reconfigure:
            notes.tell(f"Columns {what}: {listed(names)}" for what, names in stock.changes.items())

        after = _solve(folder, stock, settings, tonight, run)
        if vars(after) == vars(before):
            folder.publish(after)
        else:
            folder.commit(after)
        run.model = after.current
        if run.outcome != "held":
            storage.remove(folder.held)
        folder.cache_layouts(taking.known.cache(after))
    return run


def restore(state: Path, number: int) -> Run:
    """Make an earlier model the current one, until an update replaces it."""
    folder = folder_at(state)
    if not folder.has_state:
        raise InputError(f"{folder} is not the STATE of an update, so it has no model to restore")
    with _run(folder) as (run, before):
        if str(number) not in before.models:
            raise InputError(f"--restore: {folder} has no model {number}, only {', '.join(before.models)}")
        if not (model := folder.healthy(folder.model_path(before, number))):
            raise InputError(
                f"--restore: model {number} of {folder} is damaged; restore another, or run an update"
            )
        run.rows = model.census.rows
        folder.commit(replace(before, current=number))
        run.outcome, run.model = "restored", number
    return run


def folder_at(state: Path) -> Folder:
    uri = storage.resolve(state)
    return LockedFolder(uri) if storage.is_local(uri) else RacedFolder(uri)


@contextmanager
def _run(folder: Folder) -> Iterator[tuple[Run, State]]:
    with journal.logged(folder) as run, folder.turn() as before:
        run.model = before.current or None
        yield run, before


def _solve(folder: Folder, stock: Stock, settings: Settings, tonight: Tonight, run: Run) -> State:
    """Save the model of `stock`, unless it is the current one and whole, and return the state to commit."""
    state, adder = stock.state, Adder(folder, stock)
    tree = adder.tree(stock.counted)
    basis = codec.fingerprint(
        (tree.key, stock.recipe, stock.skipped, settings.options.analysis, settings.reading.max_bad_rows)
    )
    models, current = state.models, state.current
    same, run.outcome = basis == models.get(str(current)), "unchanged"
    if not (same and folder.healthy(folder.model_path(state, current))):
        previous = folder.last_model(state)
        model = _model_of(replace(adder.total(tree), snapshot=run.snapshot), stock, settings, previous)
        if previous:
            model, run.drift = (
                model.with_signs_of(previous),
                Drift.between(previous.projection, model.projection),
            )
        if run.drift and not same and tonight.max_drift is not None and run.drift.degrees > tonight.max_drift:
            files.write(model, folder.held)
            run.outcome = "held"
        else:
            current = current if same else max(map(int, models), default=0) + 1
            models, run.outcome = models | {str(current): basis}, "updated"
            files.write(model, folder.model_path(replace(state, models=models), current))
        if same:
            notes.tell(
                [f"Model {current} of {folder} was damaged, and has been made again from the summaries"]
            )
    newest = list(models)[-settings.retention.keep_models :]
    models = {number: made for number, made in models.items() if number in newest or int(number) == current}
    return replace(state, options=settings.keywords, sums=tuple(tree.sums()), models=models, current=current)


def _model_of(total: Digest, stock: Stock, settings: Settings, previous: Model | None) -> Model:
    if (bad := total.census.bad_rows) > (most := settings.reading.max_bad_rows):
        raise InputError(f"the input has {bad:,} bad rows in all, and --max-bad-rows is {most:,}")
    census = replace(total.census, skipped=stock.skipped)
    found = methods.solve(replace(total, census=census, analysis=settings.options.analysis))
    seen = stock.source.notes(found.projection.scaling, found.projection.n_samples) if stock.source else []
    found = alarms.updated(found, stock.source.sights.draw if stock.source else None, previous)
    return Model.announced(replace(found, notes=(*found.notes, *seen)))


def _require_apart(folder: Folder, inputs: Sequence[str]) -> None:
    """A state that the input's listing would reach is input itself, from the second night on."""
    if not inputs:
        raise InputError("update needs at least one INPUT")
    for given in inputs:
        if listing.reaches(given, folder.current):
            raise InputError(f"{folder} is inside the input {given}; keep STATE elsewhere")
