"""Hadoop's configuration and addresses. What needs a cluster is in tests/jobs/runners."""

import socket

import pytest

from pca_core import InputError
from pca_core.base import storage
from pca_core.base.storage.hdfs import config


def xml(settings, more=""):
    rows = "".join(f"<property><name>{k}</name><value> {v}\n</value></property>" for k, v in settings.items())
    return f"<configuration xmlns:xi='http://www.w3.org/2001/XInclude'>{rows}{more}</configuration>"


@pytest.fixture
def configure(tmp_path, monkeypatch):
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    return lambda *content, file="core-site.xml": (tmp_path / file).write_text(xml(*content))


@pytest.mark.parametrize(
    ("uri", "located"),
    [
        ("hdfs:///a", "hdfs://nn.example:8020/a"),
        ("hdfs://other/a", "hdfs://other:8020/a"),
        ("hdfs://other:9000", "hdfs://other:9000"),
        ("hdfs://pair/a", "hdfs://pair/a"),
        ("viewfs://all/data/new/a", "hdfs://pair/fresh/a"),
        ("viewfs://all/data/newer", "hdfs://old:8020/d/newer"),
        ("viewfs://all/else", "hdfs://rest:1/else"),
    ],
)
def test_addresses_mean_what_they_mean_to_hadoop(configure, monkeypatch, uri, located):
    monkeypatch.setenv("DOMAIN", "example")
    final = "<property name='host' value='${env.NONE:-nn}.${env.DOMAIN}' final='true'/>"
    configure({"fs.defaultFS": "hdfs://${host}/"}, f"{final}<xi:include href='mounts.xml'/>")
    links = {
        ".link./data": "hdfs://old/d/",
        ".link./data/new": "hdfs://pair/fresh",
        ".linkFallback": "hdfs://rest:1",
    }
    configure({f"fs.viewfs.mounttable.all{k}": v for k, v in links.items()}, file="mounts.xml")
    pair = {"dfs.ha.namenodes.pair": "a, b", "dfs.namenode.rpc-address.pair.b": "b", "host": "too.late"}
    configure(pair, file="hdfs-site.xml")
    assert config.locate(storage.resolve(uri)) == located


def test_no_default_file_system_is_explained(configure):
    with pytest.raises(InputError, match="set HADOOP_CONF_DIR"):
        storage.info("hdfs:///a")


def test_a_namenode_that_is_down_is_named(configure):
    with socket.socket() as one, socket.socket() as two:  # ports of our own, on which nothing listens
        one.bind(("127.0.0.1", 0))
        two.bind(("127.0.0.1", 0))
        a, b = ("{}:{}".format(*x.getsockname()) for x in (one, two))
        configure(
            {
                "dfs.ha.namenodes.x": "a,b",
                "dfs.namenode.rpc-address.x.a": a,
                "dfs.namenode.rpc-address.x.b": b,
            }
        )
        with pytest.raises(OSError, match=rf"^cannot reach the NameNode at {a} \(Connection refused\)$"):
            storage.info(f"hdfs://{a}/a")
        with pytest.raises(OSError, match=f"NameNode at {a} .* or {b} "):
            storage.info("hdfs://x/a")
