"""s3:// input and output, on a mock S3 endpoint."""

import gzip
import io
import os

import pandas as pd
import pytest
from numpy.testing import assert_allclose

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
