"""Options, declared once. The command line and the Python keywords are both made from these groups."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from pca_core.base.errors import InputError

G = TypeVar("G", bound="Group")
Rule = tuple[Callable[[Any], bool], str]

POSITIVE: Rule = (lambda x: 0 < x < math.inf, "above 0")
COUNT: Rule = (lambda x: x >= 1 and x % 1 == 0, "a whole number, 1 or more")
WHOLE: Rule = (lambda x: x >= 0 and x % 1 == 0, "a whole number, 0 or more")

SKLEARN = {
    "n_components": "components",
    "sample_weight": "weights",
    "random_state": "seed",
    "svd_solver": "mode",
}
AS_IS = "take doubtful rows and values as data, without stopping"


def option(default: Any, help: str, *, rule: Rule | None = None, sums: bool = True, **argparse: Any) -> Any:
    """A field that is also a command-line option. `argparse` holds its type, choices or metavar.

    `sums` is false if a change leaves a file's sums of given columns as they are.
    """
    if choices := argparse.get("choices"):
        rule = (choices.__contains__, f"one of {', '.join(map(repr, choices))}")
    return field(
        default=default, metadata={"rule": rule, "sums": sums, "argparse": {"help": help, **argparse}}
    )


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Group:
    """Options that travel together. Those whose default is () take a list or a comma-separated string."""

    def __post_init__(self) -> None:
        for spec in fields(self):
            value, rule = getattr(self, spec.name), spec.metadata["rule"]
            if spec.default == ():
                items = value.split(",") if isinstance(value, str) else () if value is None else value
                items = items if isinstance(items, Iterable) else [items]
                object.__setattr__(self, spec.name, tuple(map(str, items)))
            elif value is not None:
                type_ = spec.metadata["argparse"].get("type")
                type_ = type_ if isinstance(type_, type) else None  # a function only reads the command line
                if type_ and not isinstance(value, Real | np.bool_):
                    raise InputError(
                        f"{flag(spec.name)} takes a value of type {type_.__name__}, not {value!r}"
                    )
                if rule and not rule[0](value):
                    raise InputError(f"{flag(spec.name)} must be {rule[1]}, not {value!r}")
                object.__setattr__(self, spec.name, type_(value) if type_ else value)

    @classmethod
    def of(cls: type[G], keywords: Mapping[str, Any]) -> G:
        """The group, from those of the keywords that are its own."""
        return cls(**{spec.name: keywords[spec.name] for spec in fields(cls) if spec.name in keywords})

    def deciding(self) -> dict[str, Any]:
        """The options on which a file's sums depend. The order within a list is no difference."""
        values = {spec.name: getattr(self, spec.name) for spec in fields(self) if spec.metadata["sums"]}
        return {name: frozenset(x) if isinstance(x, tuple) else x for name, x in values.items()}

    def given(self) -> list[str]:
        """The options that are not at their defaults, for refusing them by name."""
        values = ((spec, getattr(self, spec.name)) for spec in fields(self))
        return [flag(s.name) for s, v in values if type(v) is not type(s.default) or v != s.default]


def refuse_unknown(keywords: Iterable[str], *groups: type[Group]) -> None:
    known = {spec.name for group in groups for spec in fields(group)}
    if unknown := [name for name in keywords if name not in known]:
        from difflib import get_close_matches

        meant = [x for name in unknown for x in get_close_matches(SKLEARN.get(name, name), known, 1, 0.75)]
        advice = f"; did you mean {', '.join(map(repr, meant))}?" * bool(meant)
        raise InputError(f"unknown option {', '.join(map(repr, unknown))}{advice}")


def parse(keywords: Mapping[str, Any], *groups: type[Group]) -> list[Any]:
    """One object for each group. Every keyword must belong to one of them."""
    refuse_unknown(keywords, *groups)
    return [group.of(keywords) for group in groups]


def _number_or_word(text: str) -> int | str:
    return int(text) if text.removeprefix("-").isdecimal() else text


@dataclass(frozen=True)
class Analysis(Group):
    """The local step"""

    variance: float | None = option(
        None,
        "keep the fewest components that reach this share of the variance (default: 0.85)",
        rule=(lambda x: 0 < x <= 1, "a share above 0 and at most 1, such as 0.85"),
        type=float,
        metavar="SHARE",
    )
    components: int | str | None = option(
        None,
        "keep K components; or 'parallel': those that are larger than noise",
        type=_number_or_word,
        metavar="K",
    )
    min_eigenvalue: float | None = option(
        None, "keep the components whose eigenvalue is at least L", rule=POSITIVE, type=float, metavar="L"
    )
    scale: bool = option(True, "correlation PCA (the default), or covariance PCA", type=bool)
    center: bool = option(True, "subtract the means (the default), or not", type=bool)
    rotate: str | None = option(None, "rotate the kept components", choices=("varimax", "promax", "none"))

    _RULES = ("variance", "components", "min_eigenvalue")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rotate == "none":
            object.__setattr__(self, "rotate", None)
        if isinstance(self.components, Real) and COUNT[0](self.components):
            object.__setattr__(self, "components", int(self.components))
        elif not (self.components is None or self.is_parallel):
            raise InputError(f"--components must be {COUNT[1]}, or 'parallel', not {self.components!r}")
        if self.is_parallel and not (self.scale and self.center):
            raise InputError(
                "--components parallel compares correlations with those of noise, so it does not go with "
                f"--no-{'center' if self.scale else 'scale'}"
            )
        rules = [flag(name) for name in self._RULES if getattr(self, name) is not None]
        if len(rules) > 1:
            raise InputError(f"{' and '.join(rules)} each say how many components to keep; give one")

    @property
    def is_parallel(self) -> bool:
        return isinstance(self.components, str) and self.components == "parallel"

    @property
    def count(self) -> int | None:
        """k, if it was given."""
        return self.components if isinstance(self.components, int) else None

    @property
    def share(self) -> float | None:
        """The share of the variance to reach, if that is the rule."""
        return (self.variance or 0.85) if self.components is None and self.min_eigenvalue is None else None

    def but(self, **changes: Any) -> Analysis:
        """This analysis with some changes. A new rule for k replaces the old one."""
        refuse_unknown(changes, Analysis)
        cleared: dict[str, Any] = dict.fromkeys(self._RULES) if changes.keys() & set(self._RULES) else {}
        return replace(self, **(cleared | changes))


@dataclass(frozen=True)
class Method(Group):
    """Exact or randomized"""

    mode: str = option(
        "auto",
        "auto is exact up to 5,000 columns, and beyond for few rows",
        choices=("auto", "regular", "randomized"),
    )
    sketch: str | None = option(None, "the sketch (default: nystrom)", choices=("nystrom", "sign", "fjlt"))
    extra_components: int | None = option(None, "sketch rows beyond k", rule=WHOLE, type=int, metavar="N")
    passes: int | None = option(
        None, "passes of a sketch or of em (default: until it converges)", rule=COUNT, type=int, metavar="N"
    )
    seed: int = option(0, "for sketches and landmarks", rule=WHOLE, type=int, metavar="N")


@dataclass(frozen=True)
class KernelOptions(Group):
    """Kernel PCA (parameters mean what they do in scikit-learn)"""

    kernel: str | None = option(None, "the kernel", choices=("rbf", "poly", "linear", "cosine"))
    gamma: float | None = option(None, "for rbf and poly", rule=POSITIVE, type=float, metavar="G")
    degree: int | None = option(None, "for poly (default: 3)", rule=COUNT, type=int, metavar="D")
    coef0: float | None = option(None, "for poly (default: 1)", type=float, metavar="C")
    landmarks: Any = option(None, "how many landmarks, or a file of them", metavar="M")


@dataclass(frozen=True)
class Scoring(Group):
    """The scores"""

    whiten: bool | None = option(None, "scores have variance 1", type=bool)
    outliers: bool = option(False, "add the columns T2, Q and outlier", type=bool)
    explain: bool = option(False, "add also each outlier's cause and cause_share", type=bool)
    cos2: bool = option(False, "add cos2: the share of each row that the components hold", type=bool)
    normalize: bool = option(False, "scale each row of scores to length 1", type=bool)
    alpha: float = option(
        0.01,
        "the share of ordinary rows that are flagged",
        rule=(lambda x: 0 < x < 1, "between 0 and 1"),
        type=float,
        metavar="A",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "outliers", self.outliers or self.explain)
        if "--alpha" in self.given() and not self.outliers:
            raise InputError("--alpha needs --outliers")


@dataclass(frozen=True)
class Replacing(Group):
    """The output file"""

    overwrite: bool = option(False, "replace a file that is not mrpca's own output of this kind", type=bool)
