"""Which columns tonight's model has: those that `fit` would choose, and which summaries serve for them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache

from jobs.update.folder import Folder
from jobs.update.settings import Settings
from jobs.update.state import Part, State
from pca_core.base import codec
from pca_core.base.errors import InputError
from pca_core.base.names import Names, find, fold, listed, outside
from pca_core.features.recipe import Recipe
from pca_core.methods import choice
from pca_core.summaries.digest import Digest
from pca_core.tables import agreement
from pca_core.tables.table import Table


@lru_cache(maxsize=8)
def key(columns: Names) -> str:
    """The same for any order and spelling of some columns."""
    return codec.fingerprint(sorted(map(fold, columns)))


def choose(
    table: Table, unread: Sequence[Part], folder: Folder, before: State, settings: Settings, reconfigure: bool
) -> tuple[Recipe, dict[str, str]]:
    """The recipe and the skipped columns. `unread` are the parts that count by their summaries alone."""
    if unread and not table.files:
        last = folder.last_model(before)
        if last is None or (
            reconfigure and settings.options.intake != Settings.of(before.options).options.intake
        ):
            raise InputError(
                "no file that counts is left to choose the columns from; run again when there is one"
            )
        return last.recipe, last.census.skipped
    recipe, skipped = table.recipe(
        settings.options.intake, " and --reconfigure", () if reconfigure else before.columns
    )
    if unread and not reconfigure and table.is_open:  # a column that only vanished files mention still counts
        recipe = replace(
            recipe, features=recipe.features + tuple(outside(before.columns, tuple(table.schema)))
        )
    if before.columns and not (reconfigure or table.is_open) and _is_another_table(table, recipe, before):
        new, gone = outside(recipe.features, before.columns), outside(before.columns, recipe.features)
        raise InputError(
            f"the input's columns are not the state's (new: {listed(new)}; gone: {listed(gone)}); "
            "--reconfigure accepts them"
        )
    choice.require_additive(len(recipe.features), settings.options)
    return recipe.with_vectors(table.is_float32), skipped


def _is_another_table(table: Table, recipe: Recipe, before: State) -> bool:
    differs = outside(recipe.features, before.columns) and outside(before.columns, tuple(table.schema))
    return bool(differs) and agreement.shares_few(before.columns, recipe.features)


def takes_gaps(table: Table, recipe: Recipe) -> bool:
    """Whether a summary that lacks a column can gain it as gaps, without its rows being read."""
    return not table.is_open and recipe.intake.missing not in ("drop", "error")


def held_by(parts: Sequence[Part], table: Table, recipe: Recipe) -> dict[str, Names]:
    """For each part, by name: the features that its summary must have, as its files have them."""
    features = recipe.features
    lacking = [frozenset(table.lacking(layout, features)) for layout in table.layouts]
    if not (any(lacking) and takes_gaps(table, recipe)):
        return {part.name: features for part in parts}
    own = {whole.file: lacking[whole.layout] for whole in table.files}
    rest = cache(lambda absent: tuple(name for name in features if name not in absent))
    return {
        part.name: rest(frozenset.intersection(*(own[stamp.file] for stamp in part.files if stamp.has_rows)))
        for part in parts
    }


def flaw(digest: Digest, recipe: Recipe, needed: Names) -> str | None:
    """Why a stored summary cannot stand for its rows under tonight's recipe, if it cannot."""
    theirs, census = digest.recipe.features, digest.census
    if absent := outside(needed, theirs):
        return f"has no column {listed(absent)}"
    removed = outside(theirs, recipe.features)
    had_values = any(census.missing.get(name) != census.rows for name in removed)
    if (removed and census.dropped) or (had_values and census.bad_rows):
        return "left out rows for the sake of columns that no longer count"
    shared = tuple(
        name for name, i in zip(theirs, find(theirs, recipe.features), strict=True) if i is not None
    )
    if differences := recipe.only(shared).differences(digest.recipe.only(shared)):
        return f"was made with another {' and '.join(differences)}"
    return None


def changes(before: Names, features: Names, held: dict[str, Names], read: set[str]) -> dict[str, Names]:
    """The columns that were added tonight, and those that were dropped: from all parts, or from the last."""
    dropped, older = outside(before, features), held.keys() - read
    if older and max(held) in read:
        dropped += outside(held[max(older)], held[max(held)])
    found = {"added": tuple(outside(features, before)), "dropped": tuple(dropped)} if before else {}
    return {what: names for what, names in found.items() if names}
