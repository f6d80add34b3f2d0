"""Which columns tonight's model has: those that `fit` would choose, unless that is a surprise."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from jobs.update.folder import Folder
from jobs.update.settings import Settings
from jobs.update.state import Part, State
from pca_core import methods
from pca_core.base import codec
from pca_core.base.errors import InputError
from pca_core.base.names import EMPTY, NUMBER, Names, fold, listed, outside
from pca_core.features.recipe import Recipe
from pca_core.tables.table import Table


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
    changed = before.columns and key(before.columns) != key(recipe.features)
    if changed and not (reconfigure or table.is_open) and (last := folder.last_model(before)):
        had, unused = before.columns + tuple(last.census.skipped), last.skipped_columns
        changes = {
            "new": [name for name in outside(recipe.features, had) if table.schema[name] == NUMBER],
            "gone": [
                name for name in outside(before.columns, tuple(table.schema)) if unused.get(name) != EMPTY
            ],
        }
        if what := "; ".join(f"{word}: {listed(names)}" for word, names in changes.items() if names):
            raise InputError(f"the input's columns are not the state's ({what}); --reconfigure accepts them")
    methods.require_additive(len(recipe.features), settings.options)
    return recipe.with_vectors(table.is_float32), skipped
