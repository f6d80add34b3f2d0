"""Read what a program found, as a vector that another program's can be compared with."""

from __future__ import annotations

import json
import re
from collections.abc import Callable

import numpy as np
import polars as pl

import pca_core
from pca_core.base.arrays import Vector
from scripts.bench.figures import MAP_SECONDS, SHUFFLE
from scripts.bench.process import Run

Answer = Callable[[Run], Vector]


def error(found: Vector, expected: Vector) -> float:
    """The worst relative error, over the leading entries that both have."""
    k = min(len(found), len(expected))
    return float(np.abs(found[:k] / expected[:k] - 1).max())


def model(path: str = "model.npz", attribute: str = "explained_variance_ratio") -> Answer:
    """A figure for each kept component. Shares of variance are the same for divisors n and n - 1."""

    def read(run: Run) -> Vector:
        fitted = pca_core.load(run.folder / path)
        return getattr(fitted, attribute)[: fitted.n_components]

    return read


def printed(run: Run) -> Vector:
    """A JSON list on the last line of the output."""
    return np.array(json.loads(run.stdout.splitlines()[-1]))


def scores(run: Run) -> Vector:
    """A checksum for each column of scores, which depends on the rows' order but not on sign or scale."""
    (path,) = run.folder.glob("scores.*")
    frame = (pl.read_csv if path.suffix == ".csv" else pl.read_parquet)(path)
    T = (frame.to_series() if frame.dtypes[0].is_nested() else frame).to_numpy().astype(np.float64)
    sums = np.arange(len(T)) @ np.abs(T)
    return sums / np.linalg.norm(T)


def weka(run: Run) -> Vector:
    """The `proportion` column of WEKA's table."""
    table = run.stdout.partition("cumulative")[2].partition("Eigenvectors")[0]
    return np.array([float(line.split()[1]) for line in table.strip().splitlines()])


def counters(run: Run, input_bytes: int) -> dict[str, float]:
    """Figures from Hadoop's counters, if the program printed any."""
    units = {
        MAP_SECONDS: (r"Total time spent by all map tasks \(ms\)", 1000),
        SHUFFLE: ("Reduce shuffle bytes", input_bytes),
    }
    return {
        figure.name: int(found[-1]) / unit
        for figure, (counter, unit) in units.items()
        if (found := re.findall(counter + r"\s*[=:]\s*(\d+)", run.stderr))
    }
