"""`-r spark`, in the tests' session and in new ones: `make test-spark`."""

import fcntl
import gzip
import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import jobs
import pca_core
from pca_core import InputError
from tests.commands import csv_text, mrpca, save
from tests.reference import assert_is_pca_of, correlated, em, holed, svd_pca
from tests.spark import LOOPBACK, SETTINGS

pytestmark = pytest.mark.spark

X = correlated(6000, 5).round(4) + 1e6
FRAME = pd.DataFrame(X, columns=list("abcde")).assign(id=[f"r{i}" for i in range(len(X))])
ON_SPARK = {"runner": "spark", "split_size": 50_000}


@pytest.fixture
def data(tmp_path):
    save(tmp_path / "in/1 数据.csv", FRAME[:4000].to_csv(index=False))
    save(tmp_path / "in/2.csv.gz", gzip.compress(FRAME[4000:5000].to_csv(index=False).encode()))
    save(tmp_path / "in/3.parquet", FRAME[5000:].to_parquet(index=False))
    return tmp_path / "in"


def test_files_give_the_svd_and_every_row_is_scored_once(spark, data, tmp_path):
    assert_is_pca_of(model := jobs.fit(data, **ON_SPARK), X)
    jobs.transform(model, data, tmp_path / "out.parquet", keep=["id"], **ON_SPARK)
    scores = pd.read_parquet(tmp_path / "out.parquet")
    assert list(scores["id"]) == list(FRAME["id"])
    assert_allclose(scores["PC1"], svd_pca(X)[2][:, 0], atol=1e-8)
    assert spark.range(3).count() == 3  # the session is still the caller's


def test_large_summaries_are_added_on_the_executors(spark, data, monkeypatch):
    monkeypatch.setattr("pca_core.tables.spark.executors.COLLECTED_BYTES", 1)
    assert_is_pca_of(jobs.fit(data, **ON_SPARK), X)


def test_several_passes(spark, tmp_path):
    rows = correlated(600, 300).round(3)
    model = jobs.fit(
        save(tmp_path / "a.csv", csv_text(rows)), mode="randomized", components=2, runner="spark"
    )
    assert_allclose(model.eigenvalues[:2], svd_pca(rows)[0][:2], rtol=1e-4)


def test_em_and_calibration(spark, data, tmp_path):
    rows = holed(correlated(200, 3), 0.05)
    path = save(tmp_path / "a.csv", csv_text(rows))
    model = jobs.fit(path, missing="em", scale=False, runner="spark", split_size=6000)
    assert_allclose(model.eigenvalues, np.linalg.eigvalsh(em(rows)[1])[::-1] * 200 / 199, rtol=1e-6)
    model = jobs.calibrate(jobs.fit(data, components=2), data, **ON_SPARK)
    assert model.transform(FRAME, outliers=True, alpha=0.05)["outlier"].mean() == pytest.approx(0.05, rel=0.1)


def test_a_file_that_only_the_launcher_has_is_refused(spark, data, monkeypatch):
    monkeypatch.setattr("jobs.runners.spark._is_local", lambda master: False)
    with (data / "3.parquet").open("rb") as file:
        ours = fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, 900)
    with pytest.raises(InputError, match=f"executors cannot see /proc/self/fd/{ours}"):
        jobs.fit(f"/proc/self/fd/{ours}", runner="spark")
    os.close(ours)


def test_a_running_session_keeps_its_settings(spark, data):
    with pytest.raises(InputError, match="keeps its settings"):
        jobs.fit(data, runner="spark", runner_options={"spark_master": "local[1]"})


def test_a_new_session_gives_the_line_that_inline_gives(tmp_path):
    env = {name: value for name, value in (os.environ | LOOPBACK).items() if name != "PYSPARK_PYTHON"}
    bad = save(tmp_path / "bad.csv", FRAME.to_csv(index=False).replace(",r5000", "x,r5000"))
    fit = ["fit", bad, "--split-size", 100_000, "-o", tmp_path / "m.npz", "-q"]
    said = mrpca(*fit, "-r", "spark", env=env, code=2).stderr
    assert said.endswith(mrpca(*fit, code=2).stderr)
    assert "line 5002, column 'e'" in said
    assert len(said) < 2000


SEPARATE = """
import os, sys
import pandas as pd
import jobs, pca_core
from pyspark.sql import SparkSession

data, settings = sys.argv[1], dict(x.split("=", 1) for x in sys.argv[2:])
with SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate() as spark:
    print(spark.range(1).rdd.map(lambda _: sys.prefix).first())
    model = jobs.fit(data, runner="spark", split_size=50_000)
    model.save("files.npz")
    jobs.transform(model, data, "out.csv", keep=["id"], runner="spark", split_size=50_000)

    def dying(batches):
        from pyspark import TaskContext
        for batch in batches:
            yield batch
            if TaskContext.get().partitionId() == 1 and not TaskContext.get().attemptNumber():
                os._exit(1)

    frame = spark.createDataFrame(pd.read_parquet("all.parquet")).repartition(3, "id")
    pca_core.fit(frame.mapInArrow(dying, frame.schema)).save("frame.npz")
"""


def test_executors_in_their_own_processes_with_the_packed_python_and_failing_tasks(data, tmp_path):
    """They have no mrpca but what is shipped. In each job, one task's Python is killed in mid-task."""
    mrpca("node-env", tmp_path / "env.tar.gz")
    FRAME.to_parquet(tmp_path / "all.parquet")
    save(
        tmp_path / "hooks/sitecustomize.py",
        f"""
import os, sys

def die_once(event, arguments):
    if event == "open" and str(arguments[0]).endswith("3.parquet"):
        scoring = any(name.startswith(".out.csv") for name in os.listdir({str(tmp_path)!r}))
        try:
            os.mkdir({str(tmp_path)!r} + f"/killed-{{scoring}}")
        except FileExistsError:
            return
        os.kill(os.getpid(), 9)

sys.addaudithook(die_once)
""",
    )
    settings = SETTINGS | {
        "spark.archives": f"{tmp_path}/env.tar.gz#env",
        "spark.executorEnv.PYTHONPATH": tmp_path / "hooks",
    }
    env = os.environ | LOOPBACK | {"PYSPARK_PYTHON": "./env/bin/python", "SPARK_SCALA_VERSION": "2.13"}
    done = subprocess.run(
        [sys.executable, "-c", SEPARATE, data, *(f"{k}={v}" for k, v in settings.items())],
        env=env,
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout.strip().endswith("/env")
    assert len(list(tmp_path.glob("killed-*"))) == 2
    assert len(re.findall("Lost task", done.stderr)) >= 3
    for model in ("files.npz", "frame.npz"):
        assert_is_pca_of(pca_core.load(tmp_path / model), X)
    assert list(pd.read_csv(tmp_path / "out.csv")["id"]) == list(FRAME["id"])
