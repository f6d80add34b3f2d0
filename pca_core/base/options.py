"""Every option, declared once. The command line and the Python keywords are both made from these."""

from __future__ import annotations

import codecs
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from pca_core.base.codec import storable
from pca_core.base.errors import InputError

G = TypeVar("G", bound="Group")
Rule = tuple[Callable[[Any], bool], str]

POSITIVE: Rule = (lambda x: 0 < x < math.inf, "above 0")
COUNT: Rule = (lambda x: x >= 1 and x % 1 == 0, "a whole number, 1 or more")
WHOLE: Rule = (lambda x: x >= 0 and x % 1 == 0, "a whole number, 0 or more")


def option(default: Any, help: str, *, rule: Rule | None = None, **argparse: Any) -> Any:
    """A field that is also a command-line option. `argparse` holds its type, choices or metavar."""
    if choices := argparse.get("choices"):
        rule = (choices.__contains__, f"one of {', '.join(map(repr, choices))}")
    return field(default=default, metadata={"rule": rule, "argparse": {"help": help, **argparse}})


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
                if type_ and not isinstance(value, Real | np.bool_):
                    raise InputError(
                        f"{flag(spec.name)} takes a value of type {type_.__name__}, not {value!r}"
                    )
                if rule and not rule[0](value):
                    raise InputError(f"{flag(spec.name)} must be {rule[1]}, not {value!r}")
                object.__setattr__(self, spec.name, type_(value) if type_ else value)

    @classmethod
    def take(cls: type[G], keywords: dict[str, Any]) -> G:
        """Make the group from its keywords, and remove those from `keywords`."""
        return cls(**{spec.name: keywords.pop(spec.name) for spec in fields(cls) if spec.name in keywords})

    def given(self) -> list[str]:
        """The options that are not at their defaults, for refusing them by name."""
        values = ((spec, getattr(self, spec.name)) for spec in fields(self))
        return [flag(s.name) for s, v in values if type(v) is not type(s.default) or v != s.default]


def refuse_unknown(keywords: Mapping[str, Any]) -> None:
    if keywords:
        raise InputError(f"unknown option {', '.join(map(repr, keywords))}")


@dataclass(frozen=True)
class Reading(Group):
    """How to read the files (each is otherwise read from the file itself)"""

    format: str | None = option(None, "the files' format", choices=("csv", "tsv", "parquet", "libsvm"))
    header: bool | None = option(None, "whether the first row holds the column names", type=bool)
    delimiter: str | None = option(None, r"one character, 'tab', or 'space' for aligned columns", metavar="C")
    decimal: str | None = option(None, "the decimal mark", choices=(".", ","), metavar="C")
    encoding: str | None = option(None, "such as cp1252, gbk or cp949 (default: UTF-8)", metavar="NAME")
    skip_rows: int | None = option(None, "lines to skip atop each file", rule=WHOLE, type=int, metavar="N")
    quotes: str | None = option(
        None, "how a quoted cell holds a quote", choices=("double", "backslash", "none")
    )
    totals: str = option("error", "what to do about a totals row", choices=("error", "skip", "keep"))
    max_bad_rows: int = option(0, "skip up to N malformed rows", rule=WHOLE, type=int, metavar="N")

    def __post_init__(self) -> None:
        super().__post_init__()
        spelled = {"tab": "\t", r"\t": "\t", "space": " ", r"\001": "\x01", r"\x01": "\x01"}
        delimiter = spelled.get(self.delimiter or "", self.delimiter)
        if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n'):
            raise InputError(f"--delimiter must be one ASCII character, 'tab' or 'space', not {delimiter!r}")
        object.__setattr__(self, "delimiter", delimiter or ("\t" if self.format == "tsv" else None))
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except LookupError:
                raise InputError(f"--encoding: there is no text encoding {self.encoding!r}") from None
            object.__setattr__(self, "encoding", codecs.lookup(self.encoding).name)


@storable("intake")
@dataclass(frozen=True)
class Intake(Group):
    """Which columns and rows count"""

    columns: tuple[str, ...] = option((), "use only these columns: names or globs", metavar="A,B")
    exclude: tuple[str, ...] = option((), "leave out these columns: names or globs", metavar="A,B")
    missing: str = option("mean", "what to do about gaps", choices=("mean", "drop", "pairwise", "error"))
    na_values: tuple[str, ...] = option((), "further spellings of a missing value", metavar="A,B")
    weights: str | None = option(None, "a column of frequency weights", metavar="COL")


@storable("analysis")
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
    components: int | None = option(None, "keep K components", rule=COUNT, type=int, metavar="K")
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
        rules = [flag(name) for name in self._RULES if getattr(self, name) is not None]
        if len(rules) > 1:
            raise InputError(f"{' and '.join(rules)} each say how many components to keep; give one")

    @property
    def share(self) -> float | None:
        """The share of the variance to reach, if that is the rule."""
        return (self.variance or 0.85) if self.components is None and self.min_eigenvalue is None else None

    def but(self, **changes: Any) -> Analysis:
        """This analysis with some changes. A new rule for k replaces the old one."""
        refuse_unknown({name: None for name in changes if name not in {s.name for s in fields(self)}})
        cleared: dict[str, Any] = dict.fromkeys(self._RULES) if changes.keys() & set(self._RULES) else {}
        return replace(self, **(cleared | changes))


@dataclass(frozen=True)
class Method(Group):
    """Exact or randomized"""

    mode: str = option(
        "auto", "auto is regular up to 5,000 columns", choices=("auto", "regular", "randomized")
    )
    sketch: str | None = option(None, "the sketch (default: nystrom)", choices=("nystrom", "sign", "fjlt"))
    extra_components: int | None = option(None, "sketch rows beyond k", rule=WHOLE, type=int, metavar="N")
    passes: int | None = option(
        None, "passes over the data (default: until converged, 5 at most)", rule=COUNT, type=int, metavar="N"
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


@storable("scoring")
@dataclass(frozen=True)
class Scoring(Group):
    """The scores"""

    whiten: bool = option(False, "scores have variance 1", type=bool)
    outliers: bool = option(False, "add the columns T2, Q and outlier", type=bool)
    alpha: float = option(
        0.01,
        "the share of ordinary rows that exceed each limit",
        rule=(lambda x: 0 < x < 1, "between 0 and 1"),
        type=float,
        metavar="A",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if "--alpha" in self.given() and not self.outliers:
            raise InputError("--alpha needs --outliers")


@dataclass(frozen=True)
class Keeping(Group):
    """Other columns of the output"""

    keep: tuple[str, ...] = option((), "pass these columns through unchanged: names or globs", metavar="A,B")


@dataclass(frozen=True)
class Options:
    """All that decides a fit, given the rows."""

    intake: Intake
    analysis: Analysis
    method: Method
    kernel: KernelOptions

    GROUPS = (Intake, Analysis, Method, KernelOptions)

    @classmethod
    def take(cls, keywords: dict[str, Any]) -> Options:
        """Make the options from their keywords, and remove those from `keywords`."""
        groups: list[Any] = [group.take(keywords) for group in cls.GROUPS]
        return cls(*groups)
