from concurrent.futures import ThreadPoolExecutor

import pytest

from pca_core import InputError
from pca_core.base import storage


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def fail_halfway():
        with storage.replacing(str(tmp_path / "a")) as stream:
            stream.write(b"new")
            raise KeyboardInterrupt

    storage.write(str(tmp_path / "a"), b"old")
    with pytest.raises(KeyboardInterrupt):
        fail_halfway()
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a", b"old")]


def test_replacing_keeps_a_link_and_a_private_mode(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    storage.write(str(tmp_path / "link"), b"new")
    assert (tmp_path / "real").read_bytes() == b"new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_one_of_many_rivals_creates_a_new_file(tmp_path):
    uri = str(tmp_path / "new" / "a")
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda i: storage.write_new(uri, b"%d" % i), range(16)))
    assert won.count(True) == 1
    assert [(x.name, x.read_text()) for x in (tmp_path / "new").iterdir()] == [("a", str(won.index(True)))]


@pytest.mark.parametrize(
    ("given", "resolved"),
    [("s3a://b//x/", "s3://b/x"), ("HDFS://nn:8020/a b#c?", "hdfs://nn:8020/a b#c?"), ("file:///a", "/a")],
)
def test_one_spelling_for_each_place(given, resolved):
    assert storage.resolve(given) == resolved


@pytest.mark.parametrize("uri", ["s3://key:hunter2@bucket/a", "s3://key:hunter2/more@bucket/a"])
def test_credentials_in_a_uri_are_refused_and_not_repeated(uri):
    with pytest.raises(InputError, match="credentials") as caught:
        storage.resolve(uri)
    assert "hunter2" not in str(caught.value)
