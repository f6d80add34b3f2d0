"""On a secure cluster, as a user who is not the login name: `make test-kerberos`. Tasks have only tokens."""

import os

import pytest

import jobs
import pca_core
from pca_core.base.storage.hdfs import config
from tests.cluster import FRAME, ON_HADOOP, X, assert_scored_once, counter, hadoop, put
from tests.commands import mrpca
from tests.reference import assert_is_pca_of

pytestmark = pytest.mark.kerberos


@pytest.fixture
def data(folder):
    """One file for Hadoop to split, and one that a task opens through another name service."""
    assert config.settings()["fs.defaultFS"] == "hdfs://localhost:8020"
    large = put(f"{folder}/1.csv", FRAME[:10_000].to_csv(index=False))
    small = put(f"{folder}/2.parquet", FRAME[10_000:].to_parquet(index=False))
    return [large, small.replace("hdfs://", "hdfs://pair")]


def test_transform(folder, data):
    jobs.fit(data).save("m.npz")
    mrpca(
        "transform",
        "m.npz",
        *data,
        "--split-size",
        400_000,
        "--keep",
        "id",
        "-o",
        f"{folder}/out",
        *ON_HADOOP,
    )
    assert_scored_once(f"{folder}/out")
    assert hadoop("fs", "-stat", "%u", f"{folder}/out/part-00000.csv").strip() == "analyst"


def test_fits_mappers(data):
    """The secure shuffle needs libhadoop.so, which Maven's jars lack. With no reducer, the launcher adds."""
    job = ["--split-size", 400_000, "-D", "mapreduce.job.reduces=0", *ON_HADOOP]
    assert counter("Launched map tasks", mrpca("fit", *data, "-o", "m.npz", *job).stderr) >= 3
    assert_is_pca_of(pca_core.load("m.npz"), X)


def test_no_ticket_is_one_line(data, tmp_path):
    env = os.environ | {"KRB5CCNAME": str(tmp_path / "none")}
    said = mrpca("fit", *data, "-o", "m.npz", env=env, code=2).stderr
    assert said.count("\n") == 1
    assert "run kinit" in said


def test_a_task_without_tokens_says_so_in_the_diagnostics(data):
    tokenless = [
        "--cmdenv",
        f"HADOOP_TOKEN_FILE_LOCATION={os.devnull}/none",
        "-D",
        "mapreduce.map.maxattempts=2",
    ]
    said = mrpca("fit", data[1], "-o", "m.npz", "-r", "hadoop", *tokenless, code=1).stderr
    assert f"a task failed: {data[1]}: Kerberos did not let us in" in said
