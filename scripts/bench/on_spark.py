"""Time `-r spark` and a Spark frame beside Spark ML, in one warm session: make bench-spark"""

from __future__ import annotations

import argparse
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pyarrow.dataset
from pyspark.ml import Pipeline
from pyspark.ml.feature import PCA, StandardScaler, VectorAssembler
from pyspark.sql import SparkSession

import jobs
import pca_core
from scripts import datasets
from scripts.bench.data import PARQUET, Data
from scripts.bench.programs import RESULTS

K = 20
WARMING_ROWS = 100_000
TARGETS = {"-r spark": 5, "Spark frame": 2}


def programs(spark: Any) -> dict[str, Callable[[str], Any]]:
    """Each goes from a folder of Parquet files to the components' shares of the variance."""

    def spark_ml(path: str, cache: bool) -> Any:
        table = spark.read.parquet(path)
        rows = VectorAssembler(inputCols=table.columns, outputCol="x").transform(table).select("x")
        stages = [StandardScaler(inputCol="x", outputCol="z"), PCA(k=K, inputCol="z", outputCol="scores")]
        model = Pipeline(stages=stages).fit(rows.cache() if cache else rows)
        rows.unpersist(blocking=True)
        return model.stages[-1].explainedVariance.toArray()

    return {
        "-r spark": lambda path: jobs.fit(path, runner="spark", components=K).explained_variance_ratio,
        "Spark frame": lambda path: (
            pca_core.fit(spark.read.parquet(path), components=K).explained_variance_ratio
        ),
        "Spark ML, cached": lambda path: spark_ml(path, cache=True),
        "Spark ML": lambda path: spark_ml(path, cache=False),
    }


def written_by(spark: Any, rows: int, cache: Path) -> str:
    source = Data(datasets.paper, rows, 200, PARQUET).path(cache)
    if not (folder := source.with_suffix(".spark") / "_SUCCESS").exists():
        table = spark.read.parquet(str(source)).repartition(max(2, rows // 250_000))
        table.write.parquet(str(folder.parent), "overwrite")
    return str(folder.parent)


def exact(path: str) -> Any:
    """The data's means are near zero, so plain sums are exact enough."""
    n, sums, products = 0, 0, 0
    for batch in pyarrow.dataset.dataset(path).to_batches(batch_readahead=1, fragment_readahead=1):
        X = np.column_stack(batch.columns)
        n, sums, products = n + len(X), sums + X.sum(axis=0), products + X.T @ X
    scatter = products - np.outer(sums, sums) / n
    lengths = np.sqrt(scatter.diagonal())
    return np.linalg.eigvalsh(scatter / np.outer(lengths, lengths))[::-1][:K] / len(lengths)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--master", default="local[*]", help="such as local-cluster[2,1,6144]")
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="0 only writes the input")
    parser.add_argument("--skip", nargs="*", default=[], metavar="PROGRAM")
    arguments = parser.parse_args()
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable, SPARK_SCALA_VERSION="2.13")
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    settings |= {"spark.driver.memory": "10g", "spark.executor.memory": "6g", "spark.log.level": "ERROR"}
    with SparkSession.builder.master(arguments.master).config(map=settings).getOrCreate() as spark:
        small, path = (written_by(spark, rows, RESULTS / "data") for rows in (WARMING_ROWS, arguments.rows))
        if not arguments.repeats:
            return
        timed = {name: run for name, run in programs(spark).items() if name not in arguments.skip}
        runs, answers = {name: list[float]() for name in timed}, {}
        shares = exact(path)  # which also brings the files into the page cache
        for run in timed.values():
            run(small)
        for _ in range(arguments.repeats):
            for name, run in timed.items():
                start = time.perf_counter()
                answers[name] = run(path)[:K]
                runs[name].append(time.perf_counter() - start)
                print(f"{name}: {runs[name][-1]:.1f} s", file=sys.stderr)
    seconds = {name: median(times) for name, times in runs.items()}
    best = min((value for name, value in seconds.items() if name not in TARGETS), default=np.nan)
    print("| Program | Seconds | Spark ML's best over this | Target | Error |\n|---|" + "--:|" * 4)
    for name, value in seconds.items():
        error = np.abs(answers[name] / shares - 1).max()
        print(f"| {name} | {value:.1f} | {best / value:.2f} | {TARGETS.get(name, '')} | {error:.0e} |")


if __name__ == "__main__":
    main()
