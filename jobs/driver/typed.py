"""For editors. `python -m scripts.keywords` writes this file from the option groups."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, TypedDict


class Fit(TypedDict, total=False):
    columns: str | Iterable[str | float] | None
    exclude: str | Iterable[str | float] | None
    categorical: str | Iterable[str | float] | None
    supplementary: str | Iterable[str | float] | None
    by: str | Iterable[str | float] | None
    missing: Literal["auto", "mean", "pairwise", "em", "drop", "error"]
    na_values: str | Iterable[str | float] | None
    weights: str | None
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
    format: Literal["csv", "tsv", "parquet", "orc", "arrow", "jsonl", "libsvm", "npy", "mtx", "arff"] | None
    snapshot: str | None
    sheet: str | None
    header: bool | None
    names: str | Iterable[str | float] | None
    delimiter: str | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    skip_rows: int | None
    max_rows: int | None
    transpose: bool
    quotes: Literal["double", "backslash", "none"] | None
    totals: Literal["error", "skip", "keep"]
    max_bad_rows: int
    all_keys: bool
    index_base: Literal[0, 1] | None
    runner: Literal["inline", "local", "hadoop", "emr", "spark"]
    conf_path: str | Iterable[str | float] | None
    num_cores: int | None
    split_size: int | None
    memory: str | int | None
    progress: bool
    runner_options: Any


class Calibrate(TypedDict, total=False):
    na_values: str | Iterable[str | float] | None
    format: Literal["csv", "tsv", "parquet", "orc", "arrow", "jsonl", "libsvm", "npy", "mtx", "arff"] | None
    where: str | None
    snapshot: str | None
    sheet: str | None
    header: bool | None
    names: str | Iterable[str | float] | None
    delimiter: str | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    skip_rows: int | None
    max_rows: int | None
    transpose: bool
    quotes: Literal["double", "backslash", "none"] | None
    totals: Literal["error", "skip", "keep"]
    max_bad_rows: int
    as_is: bool
    all_keys: bool
    index_base: Literal[0, 1] | None
    runner: Literal["inline", "local", "hadoop", "emr", "spark"]
    conf_path: str | Iterable[str | float] | None
    num_cores: int | None
    split_size: int | None
    memory: str | int | None
    progress: bool
    runner_options: Any


class Transform(TypedDict, total=False):
    whiten: bool | None
    outliers: bool
    explain: bool
    cos2: bool
    normalize: bool
    alpha: float
    keep: str | Iterable[str | float] | None
    vector: str | None
    na_values: str | Iterable[str | float] | None
    overwrite: bool
    output_format: Literal["csv", "parquet"] | None
    partition_by: str | Iterable[str | float] | None
    format: Literal["csv", "tsv", "parquet", "orc", "arrow", "jsonl", "libsvm", "npy", "mtx", "arff"] | None
    where: str | None
    snapshot: str | None
    sheet: str | None
    header: bool | None
    names: str | Iterable[str | float] | None
    delimiter: str | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    skip_rows: int | None
    max_rows: int | None
    transpose: bool
    quotes: Literal["double", "backslash", "none"] | None
    totals: Literal["error", "skip", "keep"]
    max_bad_rows: int
    as_is: bool
    all_keys: bool
    index_base: Literal[0, 1] | None
    runner: Literal["inline", "local", "hadoop", "emr", "spark"]
    conf_path: str | Iterable[str | float] | None
    num_cores: int | None
    split_size: int | None
    memory: str | int | None
    progress: bool
    runner_options: Any


class Reconstruct(TypedDict, total=False):
    whiten: bool | None
    keep: str | Iterable[str | float] | None
    na_values: str | Iterable[str | float] | None
    overwrite: bool
    output_format: Literal["csv", "parquet"] | None
    partition_by: str | Iterable[str | float] | None
    format: Literal["csv", "tsv", "parquet", "orc", "arrow", "jsonl", "libsvm", "npy", "mtx", "arff"] | None
    where: str | None
    snapshot: str | None
    sheet: str | None
    header: bool | None
    names: str | Iterable[str | float] | None
    delimiter: str | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    skip_rows: int | None
    max_rows: int | None
    transpose: bool
    quotes: Literal["double", "backslash", "none"] | None
    totals: Literal["error", "skip", "keep"]
    max_bad_rows: int
    as_is: bool
    all_keys: bool
    index_base: Literal[0, 1] | None
    runner: Literal["inline", "local", "hadoop", "emr", "spark"]
    conf_path: str | Iterable[str | float] | None
    num_cores: int | None
    split_size: int | None
    memory: str | int | None
    progress: bool
    runner_options: Any


class Impute(TypedDict, total=False):
    na_values: str | Iterable[str | float] | None
    overwrite: bool
    output_format: Literal["csv", "parquet"] | None
    partition_by: str | Iterable[str | float] | None
    format: Literal["csv", "tsv", "parquet", "orc", "arrow", "jsonl", "libsvm", "npy", "mtx", "arff"] | None
    where: str | None
    snapshot: str | None
    sheet: str | None
    header: bool | None
    names: str | Iterable[str | float] | None
    delimiter: str | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    skip_rows: int | None
    max_rows: int | None
    transpose: bool
    quotes: Literal["double", "backslash", "none"] | None
    totals: Literal["error", "skip", "keep"]
    max_bad_rows: int
    as_is: bool
    all_keys: bool
    index_base: Literal[0, 1] | None
    runner: Literal["inline", "local", "hadoop", "emr", "spark"]
    conf_path: str | Iterable[str | float] | None
    num_cores: int | None
    split_size: int | None
    memory: str | int | None
    progress: bool
    runner_options: Any
