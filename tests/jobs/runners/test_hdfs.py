"""HDFS without a job, on the single-node cluster: `make test-hadoop`."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import pca_core
from pca_core.base import storage
from pca_core.base.storage.hdfs import upload
from tests.cluster import X, hadoop, put, with_conf
from tests.commands import csv_text, mrpca
from tests.reference import assert_is_pca_of

pytestmark = pytest.mark.hadoop


def test_one_of_many_rivals_creates_a_new_file(folder):
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda i: storage.write_new(f"{folder}/a", b"%d" % i), range(8)))
    assert won.count(True) == 1
    assert [storage.read(entry.uri) for entry in storage.children(folder)] == [b"%d" % won.index(True)]


def test_the_clients_settings_shape_a_file(folder, tmp_path):
    settings = {
        "dfs.replication": "${two}",
        "two": 2,
        "dfs.blocksize": "2m",
        "fs.permissions.umask-mode": "027",
    }
    data = put(f"{folder}/a.csv", csv_text(X)).replace("hdfs://", "hdfs://localhost")
    mrpca("fit", data, "-o", f"{folder}/m.npz", env=with_conf(tmp_path, settings))
    assert hadoop("fs", "-stat", "%r %o %a", f"{folder}/m.npz").split() == ["2", str(2 << 20), "640"]
    assert_is_pca_of(pca_core.load(f"{folder}/m.npz"), X)


def test_a_refusal_is_one_line(folder):
    storage.write(secret := f"{folder}/secret.csv", csv_text(X).encode(), private=True)
    data, env = put(f"{folder}/a.csv", csv_text(X)), os.environ | {"HADOOP_USER_NAME": "stranger"}
    for fit, named in ([secret, "-o", "m.npz"], secret), ([data, "-o", f"{folder}/m.npz"], f"{folder}/m.npz"):
        said = mrpca("fit", *fit, env=env, code=2).stderr
        assert said.count("\n") == 1
        assert len(said) < 500
        assert named in said
        assert "Permission denied: user=stranger" in said


def test_a_large_file_goes_through_hadoops_client_under_any_name(folder, monkeypatch):
    monkeypatch.setattr(upload, "KEPT_BYTES", 1000)
    decoy, pieces = put(f"{folder}/1 b/x", "decoy"), [os.urandom(700) for _ in range(5)]
    for uri in f"{folder}/[1] */x", f"{folder}/{{a,b}} %41\\ 数据#?":
        with storage.create(uri, 0o640) as stream:
            stream.writelines(pieces)
            assert stream._put
        assert storage.read(uri) == b"".join(pieces)
    assert storage.read(decoy) == b"decoy"
    assert hadoop("fs", "-stat", "%a", f"{folder}/*a,b*").strip() == "640"
