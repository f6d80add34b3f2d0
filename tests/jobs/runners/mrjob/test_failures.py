"""On three nodes and two NameNodes, whose daemons are killed: `make test-failures`."""

import os
import re
import subprocess
import sys
import time
from threading import Timer

import polars as pl
import pytest

import jobs
import pca_core
from jobs.runners import sizing
from pca_core.base import storage
from pca_core.base.storage.hdfs import config
from tests.cluster import (
    CLUSTER,
    FRAME,
    ON_HADOOP,
    X,
    assert_scored_once,
    counter,
    hadoop,
    node_python,
    put,
    slow_first_attempt,
)
from tests.commands import mrpca
from tests.reference import assert_is_pca_of, correlated

pytestmark = pytest.mark.failures


@pytest.fixture
def kill():
    """Kill a daemon until the test ends."""
    killed = []

    def kill(daemon):
        killed.append(daemon)
        subprocess.run([CLUSTER, "kill", daemon], check=True)

    yield kill
    for daemon in killed:
        subprocess.run([CLUSTER, "revive", daemon], check=True)


@pytest.fixture
def data(folder):
    """One file for Hadoop to split, and one that a task opens."""
    put(f"{folder}/in/1.csv", FRAME[:10_000].to_csv(index=False))
    put(f"{folder}/in/2.parquet", FRAME[10_000:].to_parquet(index=False))
    return [f"{folder}/in", "--split-size", 330_000]


def interrupted(tmp_path, event, *command):
    """Run a command; call `event(node)` while its first mapper is in mid-split on that node. Gives stderr."""
    halfway, go_on, log = tmp_path / "halfway", tmp_path / "go", tmp_path / "log"
    pause = (
        f"echo $NM_PORT > {halfway}; until [ -e {go_on} ]; do sleep 0.2; done; cat >&3; exec 3>&-; wait $!"
    )
    alone = ["-D", "mapreduce.map.speculative=false"]  # or a second attempt could finish before the pause
    arguments = map(str, [*command, *ON_HADOOP, *alone, *slow_first_attempt(tmp_path, pause)])
    with (
        log.open("w") as said,
        subprocess.Popen([sys.executable, "-m", "jobs.cli", *arguments], stderr=said) as job,
    ):
        while not (halfway.exists() and halfway.read_text()):
            assert job.poll() is None, log.read_text()
            time.sleep(0.1)
        event(halfway.read_text().strip()[-1])
        go_on.touch()
    assert job.returncode == 0, log.read_text()
    return log.read_text()


def test_a_text_file_over_128_mb_goes_through_hadoops_splits(folder):
    rows = correlated(1_100_000, 20).round(4) + 100
    text = pl.DataFrame(rows).write_csv()
    assert len(text) > 1.2 * sizing.HDFS_BLOCK
    said = mrpca("fit", put(f"{folder}/a.csv", text), "-o", "m.npz", *ON_HADOOP).stderr
    assert counter("Map input records", said) == len(rows) + 1
    assert counter("number of splits", said.replace("splits:", "splits=")) == 2
    assert counter("Peak Map Virtual memory (bytes)", said) < 2.1 * 2**30
    assert_is_pca_of(pca_core.load("m.npz"), rows)


def test_several_reducers_are_chosen_and_their_results_added(folder, monkeypatch, caplog):
    monkeypatch.setattr(sizing, "REDUCER_BYTES", 1)
    caplog.set_level("DEBUG", "mrpca")
    text = FRAME.to_csv(index=False)
    assert_is_pca_of(jobs.fit(put(f"{folder}/a.csv", text), runner="hadoop", split_size=len(text) // 9), X)
    assert counter("Launched reduce tasks", caplog.text) == 3
    assert counter("Reduce output records", caplog.text) > 1


def test_a_datanode_killed_during_fit(folder, data, tmp_path, kill):
    interrupted(tmp_path, lambda node: kill(f"datanode{node}"), "fit", *data, "-o", f"{folder}/m.npz")
    assert_is_pca_of(pca_core.load(f"{folder}/m.npz"), X)


def test_a_datanode_killed_during_transform(folder, data, tmp_path, kill):
    jobs.fit(data[0]).save("m.npz")
    transform = ["transform", "m.npz", *data, "--keep", "id", "-o", f"{folder}/out.csv"]
    said = interrupted(tmp_path, lambda node: kill(f"datanode{node}"), *transform)
    assert "Failed map tasks" not in said
    assert_scored_once(f"{folder}/out.csv")


def test_every_write_survives_a_dead_datanode(folder, kill, tmp_path):
    kill("datanode2")
    contents = {f"{folder}/{i}": os.urandom(1000 * i) for i in range(1, 31)}
    for uri, content in contents.items():
        storage.write(uri, content)
    assert {uri: storage.read(uri) for uri in contents} == contents
    assert hadoop("fs", "-stat", "%r", f"{folder}/*").split() == ["3"] * 30
    live = re.findall(
        r"Live_repl=(\d)", hadoop("fsck", storage.path_of(folder), "-files", "-blocks", program="hdfs")
    )
    assert live == ["2"] * 30


@pytest.mark.parametrize("has_hadoop", [True, False])
def test_a_datanode_killed_in_the_middle_of_a_long_file(folder, kill, monkeypatch, has_hadoop):
    """Forty blocks cannot all be lucky, so this takes Hadoop's client; or without it, one large block."""
    settings = dict(config.settings()) | {"dfs.blocksize": "1m"}
    monkeypatch.setattr(config, "settings", lambda: settings)
    if not has_hadoop:
        monkeypatch.setattr(config, "program", lambda: None)
    content = os.urandom(40 << 20)
    with storage.create(f"{folder}/a") as stream:
        stream.write(content)
        (killer := Timer(0.1, kill, ["datanode3"])).start()
    killer.join()
    put(f"{folder}/b", content)
    assert storage.read(f"{folder}/a") == storage.read(f"{folder}/b") == content
    assert hadoop("fs", "-stat", "%r", f"{folder}/*").split() == ["3", "3"]


def test_a_task_writes_through_hadoops_client_within_its_container(folder, data, kill):
    """With four copies, every draw has the dead node, as when that is the task's own."""
    jobs.fit(data[0]).save("m.npz")
    node_python()
    kill("datanode1")
    transform = [
        "transform",
        "m.npz",
        *data,
        "--keep",
        "id",
        "-o",
        f"{folder}/out",
        "-D",
        "dfs.replication=4",
    ]
    assert "Failed map tasks" not in mrpca(*transform, *ON_HADOOP).stderr
    assert_scored_once(f"{folder}/out")
    assert set(hadoop("fs", "-stat", "%r", f"{folder}/out/part*").split()) == {"4"}


def test_a_nodemanager_killed_in_mid_map(data, tmp_path, kill):
    def kill_and_outwait(node):
        kill(f"nodemanager{node}")
        while f":805{node}" in hadoop("node", "-list", program="yarn"):
            time.sleep(2)

    said = interrupted(tmp_path, kill_and_outwait, "fit", *data, "-o", "m.npz")
    assert re.search("Killed map tasks|Failed map tasks|(?s:map 0% .*){2}|Retrying connect", said)
    assert_is_pca_of(pca_core.load("m.npz"), X)


def test_the_namenode_fails_over_during_transform(folder, data, tmp_path):
    def fail_over(old, new):
        subprocess.run([CLUSTER, "kill", f"namenode{old}"], check=True)
        hadoop("haadmin", "-transitionToActive", "--forceactive", new, program="hdfs")

    jobs.fit(data[0]).save("m.npz")
    transform = ["transform", "m.npz", *data, "--keep", "id", "-o", f"{folder}/out"]
    try:
        interrupted(tmp_path, lambda _: fail_over(1, 2), *transform)
        assert_scored_once(f"{folder}/out")
    finally:
        subprocess.run([CLUSTER, "revive", "namenode1"], check=True)
        hadoop("haadmin", "-transitionToStandby", 2, program="hdfs")
        hadoop("haadmin", "-transitionToActive", 1, program="hdfs")
        hadoop("dfsadmin", "-safemode", "wait", program="hdfs")
