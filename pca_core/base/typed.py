"""For editors. `python -m scripts.keywords` writes this file from the option groups."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, TypedDict

from numpy.typing import ArrayLike


class Fit(TypedDict, total=False):
    columns: str | Iterable[str | float] | None
    exclude: str | Iterable[str | float] | None
    categorical: str | Iterable[str | float] | None
    supplementary: str | Iterable[str | float] | None
    by: str | Iterable[str | float] | None
    missing: Literal["auto", "mean", "pairwise", "em", "drop", "error"]
    na_values: str | Iterable[str | float] | None
    weights: str | ArrayLike | None
    log: str | Iterable[str | float] | None
    log1p: str | Iterable[str | float] | None
    where: str | None
    as_is: bool
    variance: float | None
    components: int | str | None
    min_eigenvalue: float | None
    scale: bool
    center: bool
    rotate: Literal["varimax", "promax", "none"] | None
    mode: Literal["auto", "regular", "randomized"]
    sketch: Literal["nystrom", "sign", "fjlt"] | None
    extra_components: int | None
    passes: int | None
    seed: int
    kernel: Literal["rbf", "poly", "linear", "cosine"] | None
    gamma: float | None
    degree: int | None
    coef0: float | None
    landmarks: Any


class Solve(TypedDict, total=False):
    variance: float | None
    components: int | str | None
    min_eigenvalue: float | None
    scale: bool
    center: bool
    rotate: Literal["varimax", "promax", "none"] | None


class Transform(TypedDict, total=False):
    whiten: bool | None
    outliers: bool
    explain: bool
    cos2: bool
    normalize: bool
    alpha: float


class Plot(TypedDict, total=False):
    color: str | None
    label: str | None
    axes: str | Iterable[str | float] | None


class Export(TypedDict, total=False):
    to: Literal["json", "sql", "onnx"] | None
    whiten: bool
    dialect: Literal["duckdb", "spark", "postgres"]
    table: str
    keep: str | Iterable[str | float] | None
    flat: bool
