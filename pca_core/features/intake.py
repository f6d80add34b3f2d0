"""Which columns and rows count: the options, and the part that they give each of a table's columns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from pca_core.base.errors import InputError
from pca_core.base.names import FEATURES, Names, find, fold, listed, matching, positions
from pca_core.base.options import AS_IS, Group, option


@dataclass(frozen=True)
class Intake(Group):
    """Which columns and rows count"""

    columns: tuple[str, ...] = option((), "use only these columns: names or globs", sums=False, metavar="A,B")
    exclude: tuple[str, ...] = option(
        (), "leave out these columns: names or globs", sums=False, metavar="A,B"
    )
    categorical: tuple[str, ...] = option((), "analyse these columns as categories", metavar="A,B")
    supplementary: tuple[str, ...] = option((), "describe these columns, without fitting them", metavar="A,B")
    by: tuple[str, ...] = option((), "a model for each group of these columns or partitions", metavar="A,B")
    missing: str = option(
        "auto",
        "what to do about gaps (default: pairwise on tall tables, and otherwise the mean)",
        choices=("auto", "mean", "pairwise", "em", "drop", "error"),
    )
    na_values: tuple[str, ...] = option((), "further spellings of a missing value", metavar="A,B")
    weights: str | None = option(None, "a column of frequency weights", metavar="COL")
    log: tuple[str, ...] = option((), "analyse ln(x) of these columns: names or globs", metavar="A,B")
    log1p: tuple[str, ...] = option((), "analyse ln(1 + x) of these, which allows zeros", metavar="A,B")
    where: str | None = option(None, "keep the rows for which an SQL condition holds", metavar="EXPR")
    as_is: bool = option(False, AS_IS, sums=False, type=bool)


class Parts(NamedTuple):
    features: Names
    described: Names  # the numeric ones among the supplementary columns
    intake: Intake  # with the categorical, supplementary and group columns spelled out
    skipped: dict[str, str]  # name -> reason


def assign(kinds: Mapping[str, str], intake: Intake, partitions: Names) -> Parts:
    """`kinds` gives each column's. Each has one part: weight, group, supplementary, category or feature."""
    names, every = tuple(kinds), (*kinds, *partitions)
    asked = matching(intake.columns, names, "--columns") if intake.columns else names
    unwanted = set(matching(intake.exclude, every, "--exclude"))
    if intake.weights is not None:
        unwanted.add(names[positions([intake.weights], names, "--weights: the input")[0]])

    def take(patterns: Names, flag: str) -> Names:
        found = tuple(name for name in matching(patterns, every, flag) if name not in unwanted)
        if patterns and not found and flag != "--categorical":
            raise InputError(f"{flag}: {listed(patterns)} is excluded, or has another part already")
        unwanted.update(found)
        return found

    levelled = set(matching(intake.categorical, every, "--categorical"))
    by, beside = take(intake.by, "--by"), take(intake.supplementary, "--supplementary")
    categorical = take(intake.categorical, "--categorical")
    beside, categorical = (tuple(sorted(x, key=fold)) for x in (beside, categorical))  # so that summaries add
    described = tuple(name for name in beside if kinds.get(name) in FEATURES and name not in levelled)

    # A column that the user spelled out is read whatever it looks like: a bad cell then says why not.
    insisted = {names[i] for i in find(intake.columns, names) if i is not None}
    others = {name for name, kind in kinds.items() if kind not in FEATURES} - insisted - unwanted
    skipped = {name: kinds[name] for name in asked if name in others} if others else {}
    unwanted |= others
    features = tuple([name for name in asked if name not in unwanted] if unwanted else asked)
    if not (features or categorical):
        why = ", ".join(f"{name!r} is {kind}" for name, kind in list(skipped.items())[:5])
        way_out = "; name categories in --categorical" * ("text" in skipped.values())
        raise InputError(f"no numeric column to analyse: {why or 'none is left'}{way_out}")
    return Parts(
        features, described, replace(intake, by=by, supplementary=beside, categorical=categorical), skipped
    )
