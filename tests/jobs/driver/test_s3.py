"""s3:// input and output, on a mock S3 endpoint."""

import gzip
import io
import os
import socket

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import jobs
import pca_core
from pca_core.base import storage
from tests.commands import csv_text, mrpca
from tests.reference import assert_is_pca_of, correlated, svd_pca

X = correlated(600, 4)


def fill(bucket):
    parquet = pd.DataFrame(X[400:], columns=list("abcd")).to_parquet(row_group_size=50)
    bucket.put_object(Key="in/1 数据+%41.csv", Body=csv_text(X[:300]))
    bucket.put_object(Key="in/2/a.csv.gz", Body=gzip.compress(csv_text(X[300:400]).encode()))
    bucket.put_object(Key="in/3.parquet", Body=parquet)
    bucket.put_object(Key="in/_SUCCESS", Body="")


def content(bucket, key):
    return io.BytesIO(bucket.Object(key).get()["Body"].read())


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_input_model_and_scores_on_s3(bucket, runner):
    fill(bucket)
    model, launch = f"{bucket.uri}/m.npz", ["-r", runner, "--split-size", 15_000, "-v"]
    said = mrpca("fit", f"{bucket.uri}/in/", "-o", model, *launch).stderr
    assert_is_pca_of(pca_core.load(model), X)
    for out in ("scores.csv", "parts"):
        said += mrpca("transform", model, f"{bucket.uri}/in/*", "-o", f"{bucket.uri}/{out}", *launch).stderr
    keys = sorted(item.key for item in bucket.objects.all() if not item.key.endswith("/"))
    parts = [pd.read_csv(content(bucket, key)) for key in keys if key.startswith("parts/part-")]
    for scores in (pd.read_csv(content(bucket, "scores.csv")), pd.concat(parts)):
        assert_allclose(scores["PC1"], svd_pca(X)[2][:, 0], atol=1e-10)
    assert not [key for key in keys if ".tmp" in key]
    secret = os.environ["AWS_SECRET_ACCESS_KEY"]
    assert secret not in said
    assert secret.encode() not in content(bucket, "m.npz").read()


def test_a_bad_object_is_named_with_its_line(bucket, tmp_path):
    bucket.put_object(Key="a.csv", Body="a,b\n1,2\n3,x\n4,5\n")
    assert f"{bucket.uri}/a.csv, line 3" in mrpca("fit", bucket.uri, "-o", tmp_path / "m.npz", code=2).stderr
    assert "no such file" in mrpca("fit", f"{bucket.uri}/b.csv", "-o", tmp_path / "m.npz", code=2).stderr


def test_a_new_object_replaces_nothing(bucket):
    assert [storage.write_new(f"{bucket.uri}/a", data) for data in (b"1", b"1", b"2")] == [True, False, False]
    assert content(bucket, "a").read() == b"1"


@pytest.fixture
def refusing(monkeypatch):
    """refusing(code, status, times): the mock answers so to the next requests for an object's bytes."""
    from moto.s3.responses import S3Response

    def install(code, status, times):
        asked, answer = [], S3Response._key_response_get

        def refuse(*arguments, **keywords):
            asked.append(code)
            if len(asked) <= times:
                return status, {}, f"<Error><Code>{code}</Code><Message>Not now</Message></Error>"
            return answer(*arguments, **keywords)

        monkeypatch.setattr(S3Response, "_key_response_get", refuse)
        return asked

    return install


@pytest.mark.parametrize("size", [2, 5000])
def test_throttling_is_waited_out(bucket, refusing, size):
    bucket.put_object(Key="a", Body=b"x" * size)
    asked = refusing("SlowDown", 503, times=3)
    assert storage.read(f"{bucket.uri}/a") == b"x" * size
    assert len(asked) == 4


def test_attempts_are_the_users_to_limit_and_the_object_is_named(bucket, refusing, monkeypatch):
    bucket.put_object(Key="a.csv", Body=csv_text(X))
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    asked = refusing("SlowDown", 503, times=99)
    with pytest.raises(OSError, match=f"^{bucket.uri}/a.csv: AWS Error"):
        storage.read(f"{bucket.uri}/a.csv")
    assert len(asked) == 2


def test_an_object_that_may_not_be_read_is_named(bucket, refusing):
    fill(bucket)
    refusing("AccessDenied", 403, times=99)
    with pytest.raises(PermissionError, match=f"^{bucket.uri}/in/3.parquet: .*ACCESS_DENIED"):
        jobs.fit(f"{bucket.uri}/in/3.parquet")


def test_an_endpoint_that_is_down_is_named_at_once(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint := "http://{}:{}".format(*closed.getsockname()))
        with pytest.raises(OSError, match=f"s3://nowhere: cannot reach {endpoint}"):
            storage.info("s3://nowhere/a")
