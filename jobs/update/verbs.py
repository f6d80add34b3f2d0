"""`update` and `restore`. Their keywords are the command's options."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from jobs.driver.verbs import Inputs, Path
from jobs.runners.launch import Launch
from jobs.update import journal
from jobs.update.folder import Folder
from jobs.update.journal import Run
from jobs.update.settings import Settings, Tonight
from jobs.update.state import Part, State
from jobs.update.stock import Stock, Stocktaking
from jobs.update.sums import Adder
from pca_core import methods
from pca_core.analysis.drift import Drift
from pca_core.base import codec, storage
from pca_core.base.errors import InputError
from pca_core.base.names import listed
from pca_core.model import Model
from pca_core.summaries.digest import Digest

log = logging.getLogger("mrpca")


def update(state: Path, inputs: Inputs, **options: Any) -> Run:
    """Make STATE/current.npz what `jobs.fit(inputs)` would give now: `update("state", "days", window="30d")`.

    A model that `max_drift` holds back is the outcome "held", not an error. An overlap raises `Busy`.
    """
    launch, tonight = Launch.take(options), Tonight.take(options)
    settings, folder = Settings.of(options), Folder(state)
    paths = [os.fspath(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    _require_apart(folder, paths)
    folder.create()
    with _run(folder) as (run, before):
        trusted = not tonight.reread
        if before.current:
            remembered = Settings.of(before.options)
            settings = remembered.but(options, tonight.reconfigure)
            trusted &= settings.reads_like(remembered)
        taking = Stocktaking(folder, before if trusted else before.doubted(), settings, tonight, launch)
        stock = taking.take(paths)
        if tonight.forget and not stock.pruned:
            raise InputError(f"--forget: no vanished file or partition is {listed(tonight.forget)}")
        run.read = tuple(part.name for part in stock.state.present if part in taking.read)
        run.waiting = tuple(sorted(taking.waiting))
        run.vanished = tuple(part.name for part in _additions(before.vanished, stock.state.vanished))
        run.pruned, run.rows = stock.pruned, sum(part.rows for part in stock.counted)

        after = _solve(folder, stock, settings, tonight, run)
        if vars(after) == vars(before):
            folder.publish(after)
        else:
            folder.commit(after)
        run.model = after.current
        if run.outcome != "held":
            folder.held.unlink(missing_ok=True)
        for part in _additions(before.set_aside, after.set_aside) if settings.retention.keep_deleted else ():
            log.warning(
                "%s lost files while others came or moved. So that no row counts twice, its lost rows leave "
                "the model; summaries/%s.npz still has them",
                storage.shown(part.name),
                part.summary,
            )
    return run


def restore(state: Path, number: int) -> Run:
    """Make an earlier model the current one, until an update replaces it."""
    folder = Folder(state)
    if not folder.manifest.exists():
        raise InputError(f"{folder} is not the STATE of an update, so it has no model to restore")
    with _run(folder) as (run, before):
        if str(number) not in before.models:
            raise InputError(f"--restore: {folder} has no model {number}, only {', '.join(before.models)}")
        run.rows = folder.model(number).digest.census.rows
        folder.commit(replace(before, current=number))
        run.outcome, run.model = "restored", number
    return run


@contextmanager
def _run(folder: Folder) -> Iterator[tuple[Run, State]]:
    with journal.logged(folder.log) as run, folder.locked() as before:
        run.model = before.current or None
        yield run, before


def _solve(folder: Folder, stock: Stock, settings: Settings, tonight: Tonight, run: Run) -> State:
    """Save the model of `stock`, unless it is the current one, and return the state to commit."""
    state, options = stock.state, settings.options
    adder, (_, skipped) = Adder(folder, state.columns, options), stock.plan.choose(options.intake)
    tree = adder.tree(stock.counted)
    basis = codec.fingerprint(
        (tree.key, state.columns, skipped, options.intake, options.analysis, settings.reading.max_bad_rows)
    )
    models, current = state.models, state.current
    run.outcome = "unchanged"
    if basis != models.get(str(current)):
        model = _model_of(adder.total(tree), skipped, settings)
        if current:
            previous = folder.model(current)
            model, run.drift = model.with_signs_of(previous), Drift.between(previous, model)
        if run.drift and tonight.max_drift is not None and run.drift.degrees > tonight.max_drift:
            model.save(folder.held)
            run.outcome = "held"
        else:
            current = max(map(int, models), default=0) + 1
            model.save(folder.model_path(current))
            models, run.outcome = models | {str(current): basis}, "updated"
    newest = list(models)[-settings.retention.keep_models :]
    models = {number: made for number, made in models.items() if number in newest or int(number) == current}
    return replace(state, options=settings.keywords, sums=tuple(tree.sums()), models=models, current=current)


def _model_of(total: Digest, skipped: dict[str, str], settings: Settings) -> Model:
    if (bad := total.census.bad_rows) > (most := settings.reading.max_bad_rows):
        raise InputError(f"the input has {bad:,} bad rows in all, and --max-bad-rows is {most:,}")
    census = replace(total.census, skipped=skipped)
    return methods.solve(replace(total, census=census, analysis=settings.options.analysis))


def _require_apart(folder: Folder, inputs: Sequence[str]) -> None:
    """A state that the input's listing would reach is input itself, from the second night on."""
    if not inputs:
        raise InputError("update needs at least one INPUT")
    patterns = [storage.resolve(given).split("/") for given in inputs]
    for place in (folder.current, *folder.current.parents):
        names = str(place).split("/")
        for given, pattern in zip(inputs, patterns, strict=True):
            if len(names) == len(pattern) and all(map(fnmatchcase, names, pattern)):
                raise InputError(f"{folder} is inside the input {given}; keep STATE elsewhere")
        if place.name.startswith((".", "_")):  # listings pass over these
            return


def _additions(old: Sequence[Part], new: Sequence[Part]) -> list[Part]:
    known = set(old)
    return [part for part in new if part not in known]
