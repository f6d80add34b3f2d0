"""The one way from a table's columns to features, for fitting and for scoring.

A new step is a field of `Intake` and some lines of `Recipe`. Which summaries may add, and what `update` must
read again, follow from the field.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pca_core.base.arrays import Matrix, Rows, Vector, dense, is_sparse
from pca_core.base.errors import CellError, InputError
from pca_core.base.names import FEATURES, Names, find, fold, listed, matching, positions
from pca_core.base.options import AS_IS, Group, flag, option
from pca_core.features import checks, vectors
from pca_core.features.block import Block
from pca_core.features.census import Census


@dataclass(frozen=True)
class Intake(Group):
    """Which columns and rows count"""

    columns: tuple[str, ...] = option((), "use only these columns: names or globs", sums=False, metavar="A,B")
    exclude: tuple[str, ...] = option(
        (), "leave out these columns: names or globs", sums=False, metavar="A,B"
    )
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


class Log(NamedTuple):
    apply: Any
    undo: Any
    floor: float  # values must be above it
    way_out: str


LOGS = {"log": Log(np.log, np.exp, 0, "use --log1p for zeros, or "), "log1p": Log(np.log1p, np.expm1, -1, "")}


@dataclass(frozen=True)
class Recipe:
    features: Names
    intake: Intake  # with the columns of each log spelled out
    # Input without names is matched by place: it must begin and end like the table that was fitted.
    first_place: int = 1  # 0 if that had a column x0
    last_place: int = 0  # its columns x1, x2, ... ran to here; 0 if it had none, or that is not known
    vectors: Names = ()  # the float32 vectors among the features

    @classmethod
    def choose(
        cls, kinds: Mapping[str, str], intake: Intake, partitions: Names = ()
    ) -> tuple[Recipe, dict[str, str]]:
        """The recipe for a table's columns (name -> kind), and those that it skips (name -> reason)."""
        features, skipped = _features(kinds, intake)
        logs: Any = {name: tuple(matching(getattr(intake, name), features, flag(name))) for name in LOGS}
        if both := set(logs["log"]) & set(logs["log1p"]):
            raise InputError(f"--log and --log1p both name {listed(sorted(both))}")
        last = bisect_left(range(1, len(kinds) + 1), True, key=lambda place: f"x{place}" not in kinds)
        return cls(features, replace(intake, **logs), int("x0" not in kinds), last), skipped

    @property
    def inputs(self) -> Names:
        """The columns to read: the features, then the weights if there are any."""
        return self.features if self.intake.weights is None else (*self.features, self.intake.weights)

    @property
    def narrowed(self) -> bool:
        """Whether the options may have left numeric columns out."""
        return bool(self.intake.columns or self.intake.exclude or self.intake.weights)

    @property
    def logged(self) -> dict[str, Names]:
        """Option -> the features that it is applied to."""
        return {flag(name): names for name in LOGS if (names := getattr(self.intake, name))}

    @property
    def fingerprint(self) -> dict[str, Any]:
        """What the sums mean, option by option. A gap is a gap however it was spelled."""

        def folded(value: Any) -> Any:
            if isinstance(value, frozenset):
                return frozenset(map(fold, value))
            return fold(value) if isinstance(value, str) else value

        options = {flag(name): folded(x) for name, x in self.intake.deciding().items() if name != "na_values"}
        return options | {"--where": self.intake.where}

    def differences(self, other: Recipe) -> list[str]:
        """The options for whose sake the sums of the two must not be added."""
        theirs = other.fingerprint | {"--missing": self.merged(other).intake.missing}
        ours = self.fingerprint | {"--missing": other.merged(self).intake.missing}
        return [name for name, value in ours.items() if value != theirs[name]]

    def merged(self, other: Recipe) -> Recipe:
        """The recipe of the sum of both: --missing auto gives way to either of its own choices."""
        if self.intake.missing == "auto" and other.intake.missing in ("mean", "pairwise"):
            return replace(self, intake=replace(self.intake, missing=other.intake.missing))
        return self

    def with_vectors(self, is_float32: Callable[[Names], bool]) -> Recipe:
        return replace(self, vectors=vectors.find(self.features, is_float32))

    def allowing_gaps(self) -> Recipe:
        return replace(self, intake=replace(self.intake, missing="auto"))

    def only(self, features: Names) -> Recipe:
        """The recipe of some of the features."""
        logs: Any = {
            name: tuple(features[j] for j in find(getattr(self.intake, name), features) if j is not None)
            for name in LOGS
        }
        return replace(self, features=features, intake=replace(self.intake, **logs))

    def with_gap_codes(self, na_values: Names) -> Recipe:
        return replace(self, intake=replace(self.intake, na_values=self.intake.na_values + na_values))

    def __call__(
        self, rows: Rows, key: str = "", look: Callable[[Block], object] | None = None
    ) -> tuple[Block, Census]:
        """Of some rows of `inputs`, those that count in a fit, and what was found."""
        intake, weights = self.intake, None
        if intake.weights is not None:
            weights, rows = (
                checks.weights(dense(rows[:, [-1]])[:, 0], intake.weights, intake.na_values),
                rows[:, :-1],
            )
        return checks.counted(self.block(rows, look), weights, self.features, intake.missing, key)

    def block(self, X: Rows, look: Callable[[Block], object] | None = None) -> Block:
        """The features of every one of some rows. `look` is shown their cells before any are changed."""
        block = checks.cells(
            X, self.features, self.intake.na_values, self.intake.missing == "error", bool(look)
        )
        if look:
            look(block)
        for name, index in self._logs.items():
            block = replace(block, X=self._logged(block.X, name, index))
        return block

    def undo(self, X: Matrix) -> Matrix:
        """Features in their columns' own units. X is changed in place."""
        for name, index in self._logs.items():
            with np.errstate(over="ignore"):
                X[:, index] = LOGS[name].undo(X[:, index])
        return X

    @cached_property
    def _logs(self) -> dict[str, Vector]:
        chosen = {name: getattr(self.intake, name) for name in LOGS}
        return {name: np.array(positions(x, self.features, "the model")) for name, x in chosen.items() if x}

    def _logged(self, X: Rows, name: str, index: Vector) -> Rows:
        log = LOGS[name]
        part = X[:, index]
        if (part.min() if is_sparse(part) else np.fmin.reduce(part, axis=None, initial=np.inf)) <= log.floor:
            row, j = np.argwhere(dense(part) <= log.floor)[0]
            problem = f"{flag(name)} needs values above {log.floor}, not {part[row, j]:g}; {log.way_out}"
            raise CellError(int(row), self.features[index[j]], f"{problem}make it a gap with --na-values")
        X = X.astype(np.float64)
        if is_sparse(X):  # an absent cell is 0, and stays so: under --log there is none
            cells = np.isin(X.indices, index)
            X.data[cells] = log.apply(X.data[cells])
        else:
            X[:, index] = log.apply(part, dtype=np.float64)
        return X


def _features(kinds: Mapping[str, str], intake: Intake) -> tuple[Names, dict[str, str]]:
    names = tuple(kinds)
    asked = matching(intake.columns, names, "--columns") if intake.columns else names
    unwanted = set(matching(intake.exclude, names, "--exclude"))
    if intake.weights is not None:
        unwanted.add(names[positions([intake.weights], names, "--weights: the input")[0]])
    # A column that the user spelled out is read whatever it looks like: a bad cell then says why not.
    insisted = {names[i] for i in find(intake.columns, names) if i is not None}
    others = {name for name, kind in kinds.items() if kind not in FEATURES} - insisted - unwanted
    skipped = {name: kinds[name] for name in asked if name in others} if others else {}
    unwanted |= others
    features = tuple([name for name in asked if name not in unwanted] if unwanted else asked)
    if not features:
        why = ", ".join(f"{name!r} is {kind}" for name, kind in list(skipped.items())[:5])
        raise InputError(f"no numeric column to analyse: {why or 'none is left'}")
    return features, skipped
