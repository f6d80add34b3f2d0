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
from pca_core.base.names import Names, find, fold, listed, matching, positions
from pca_core.base.options import flag
from pca_core.features import checks, labels, vectors
from pca_core.features.block import Block
from pca_core.features.census import Census
from pca_core.features.intake import Intake, assign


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
    described: Names = ()  # the numeric ones among the supplementary columns

    @classmethod
    def choose(
        cls, kinds: Mapping[str, str], intake: Intake, partitions: Names = ()
    ) -> tuple[Recipe, dict[str, str]]:
        """The recipe for a table's columns (name -> kind), and those that it skips (name -> reason)."""
        features, described, intake, skipped = assign(kinds, intake, partitions)
        logs: Any = {name: tuple(matching(getattr(intake, name), features, flag(name))) for name in LOGS}
        if both := set(logs["log"]) & set(logs["log1p"]):
            raise InputError(f"--log and --log1p both name {listed(sorted(both))}")
        last = bisect_left(range(1, len(kinds) + 1), True, key=lambda place: f"x{place}" not in kinds)
        return cls(features, replace(intake, **logs), int("x0" not in kinds), last, (), described), skipped

    @property
    def inputs(self) -> Names:
        """The columns to read as numbers: the features, any weights, and the supplementary ones."""
        weights = () if self.intake.weights is None else (self.intake.weights,)
        return self.features + weights + self.described if weights or self.described else self.features

    @property
    def labelled(self) -> Names:
        """The columns to read as labels. Their keys come after `inputs`."""
        return self.categories + self.intake.by

    @property
    def width(self) -> int:
        return len(self.inputs) + len(self.labelled)

    @property
    def categories(self) -> Names:
        """Those that are fitted, then the supplementary ones."""
        return self.intake.categorical + self.described_categories

    @property
    def described_categories(self) -> Names:
        return tuple(name for name in self.intake.supplementary if name not in self.described)

    @property
    def is_crossed(self) -> bool:
        """Whether it needs the moments of more than the features."""
        return bool(self.labelled or self.described)

    @property
    def narrowed(self) -> bool:
        """Whether the options may have left numeric columns out."""
        return bool(self.intake.columns or self.intake.exclude or self.intake.weights or self.is_crossed)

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
            return self.but(missing=other.intake.missing)
        return self

    def with_vectors(self, is_float32: Callable[[Names], bool]) -> Recipe:
        return replace(self, vectors=vectors.find(self.features, is_float32))

    def but(self, **options: Any) -> Recipe:
        return replace(self, intake=replace(self.intake, **options))

    def only(self, features: Names) -> Recipe:
        """The recipe of some of the features."""
        logs: Any = {
            name: tuple(features[j] for j in find(getattr(self.intake, name), features) if j is not None)
            for name in LOGS
        }
        return replace(self, features=features, intake=replace(self.intake, **logs))

    def for_scoring(self, features: Names, categorical: Names) -> Recipe:
        """Without the columns that no score depends on."""
        return replace(
            self.only(features).but(categorical=categorical, supplementary=(), by=()), described=()
        )

    def with_gap_codes(self, na_values: Names) -> Recipe:
        return self.but(na_values=self.intake.na_values + na_values)

    def __call__(
        self,
        rows: Rows,
        key: str = "",
        look: Callable[[Block], object] | None = None,
        keys: Matrix | None = None,
    ) -> tuple[Block, Census]:
        """Of some rows of `inputs`, those that count in a fit, and what was found.

        The `keys` of `labelled` end each row, unless they are given apart.
        """
        intake, weights, beside, unlabelled = self.intake, None, None, None
        if self.is_crossed:
            rows, keys = labels.split(rows, len(self.labelled)) if keys is None else (rows, keys)
            rows, numbers = labels.split(rows, len(self.described))
            beside = (
                np.hstack([checks.cells(numbers, self.described, intake.na_values).X, keys])
                if self.described
                else keys
            )
            unlabelled = self.unlabelled(keys[:, : len(intake.categorical)], intake.categorical)
        if intake.weights is not None:
            rows, column = labels.split(rows, 1)
            weights = checks.weights(column[:, 0], intake.weights, intake.na_values)
        block = self.block(rows, look)
        return checks.counted(
            Block(block.X, block.gaps, weights, key, beside=beside), self.features, intake.missing, unlabelled
        )

    def unlabelled(self, keys: Matrix, categories: Names) -> Vector | None:
        """Under --missing drop, the rows that lack a category. Otherwise that is a level, or an error."""
        if (
            self.intake.missing not in ("drop", "error")
            or not (gaps := keys == labels.keys([labels.MISSING])).any()
        ):
            return None
        if self.intake.missing == "error":
            row, j = np.argwhere(gaps)[0]
            raise CellError(int(row), categories[j], checks.REFUSED)
        return gaps.any(axis=1)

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
