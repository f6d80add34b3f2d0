"""For tests that run under `cluster.sh run`."""

import io
import os
import re
import shutil
import subprocess
import uuid

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from jobs.runners import node_env
from pca_core.base import storage
from pca_core.base.storage.hdfs import config
from tests.commands import ROOT, save
from tests.reference import correlated, svd_pca

CLUSTER = ROOT / "scripts/cluster/cluster.sh"
ON_HADOOP = ["-r", "hadoop", "-v"]
X = correlated(12_000, 5).round(4) + 1e6
FRAME = pd.DataFrame(X, columns=list("abcde")).assign(id=[f"r{i:05}" for i in range(len(X))])


def hadoop(*arguments, program="hadoop"):
    return subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, check=True).stdout


def put(uri, content):
    storage.write(uri, content.encode() if isinstance(content, str) else content)
    return uri


def counter(name, said):
    return int(re.search(rf"{re.escape(name)}=(\d+)", said)[1])


def running_jobs():
    return re.findall(r"application_\d+_\d+", hadoop("application", "-list", program="yarn"))


def scratch():
    return f"hdfs:///user/{config.user()}/tmp/mrjob"


def node_python():
    """The archive that `-r hadoop` keeps."""
    return node_env.cached(f"{scratch()}/mrpca-env-{config.user()}")


def slow_first_attempt(tmp_path, then):
    """A task Python that gives the first attempt at mapper 0 half of its split, and `then` does something."""
    script = f"""case $mapreduce_task_attempt_id in
      *_m_000000_0) mkfifo half; env/bin/python "$@" < half & exec 3> half; head -c 100000 >&3; {then} ;;
      *) exec env/bin/python "$@" ;;
    esac"""
    task = save(tmp_path / "a b" / "task.sh", script)
    return ["--files", task, "--archives", f"{node_python()}#env", "--task-python-bin", "sh task.sh"]


@pytest.fixture
def folder(monkeypatch, tmp_path):
    """A new folder on HDFS. Afterwards, no job may have left a temporary file."""

    def left():
        return {entry.name for entry in storage.children(scratch()) if "mrpca-env-" not in entry.name}

    monkeypatch.chdir(tmp_path)
    before = left()
    yield (uri := f"hdfs:///tmp/test-{uuid.uuid4().hex}")
    storage.remove(uri)
    assert left() == before


def with_conf(tmp_path, settings):
    """The environment of a client whose configuration has these settings too."""
    conf = shutil.copytree(os.environ["HADOOP_CONF_DIR"], tmp_path / "conf", dirs_exist_ok=True)
    more = "".join(f"<property><name>{k}</name><value>{v}</value></property>" for k, v in settings.items())
    for site in conf.glob("*-site.xml"):
        site.write_text(site.read_text().replace("</configuration>", f"{more}</configuration>"))
    return os.environ | {"HADOOP_CONF_DIR": str(conf)}


def scores_in(uri):
    """A folder's parts, or one file."""
    parts = sorted(entry.uri for entry in storage.children(uri) if not entry.name.startswith("_"))
    return pd.concat(pd.read_csv(io.BytesIO(storage.read(part))) for part in parts)


def assert_scored_once(uri):
    scores = scores_in(uri)
    assert list(scores["id"]) == list(FRAME["id"])
    assert_allclose(scores["PC1"], svd_pca(X)[2][:, 0], atol=1e-8)
