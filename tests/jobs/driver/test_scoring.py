import csv
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

import jobs
from pca_core import InputError
from tests.commands import csv_text, save
from tests.reference import T, correlated, svd_pca

X = correlated(400, 5)
SCORES = svd_pca(X)[2][:, :2]
IDS = [f"{i:03}" for i in range(399)] + ["9007199254740993"]


@pytest.fixture
def data(tmp_path):
    frame = pd.DataFrame(X, columns=list("abcde")).assign(id=IDS)
    for day in range(2):
        save(tmp_path / f"in/day={day}/a.csv", frame[200 * day : 200 * day + 200].to_csv(index=False))
    return tmp_path / "in"


@pytest.fixture
def model(data):
    return jobs.fit(data, exclude="id", components=2)


def read(path):
    if path.is_dir():
        return pd.concat(map(read, sorted(path.glob("part-*"))))
    return (
        pd.read_parquet(path)
        if path.suffix == ".parquet"
        else pd.read_csv(path, dtype={"id": str, "day": str})
    )


@pytest.mark.parametrize(
    "launch", [{}, {"split_size": 3000}, {"runner": "local", "split_size": 15_000}], ids=str
)
@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out"])
def test_scores_in_input_order_with_kept_columns_unchanged(tmp_path, model, data, name, launch):
    assert jobs.transform(model, data, tmp_path / name, keep="id,day", **launch) == 400
    scores = read(tmp_path / name)
    assert list(scores) == ["id", "day", "PC1", "PC2"]
    assert (list(scores["id"]), list(map(int, scores["day"]))) == (IDS, [0] * 200 + [1] * 200)
    assert_allclose(scores[["PC1", "PC2"]], SCORES, atol=1e-10)
    assert {path.name for path in tmp_path.iterdir()} == {"in", name}


@pytest.mark.parametrize("whiten", [False, True])
def test_reconstruction_from_rows_or_scores_matches_scikit_learn(tmp_path, data, whiten):
    model = jobs.fit(data, exclude="id", components=2, scale=False)
    peer = PCA(2, whiten=whiten, svd_solver="full").fit(X)
    jobs.transform(model, data, tmp_path / "scores.csv", keep="id", whiten=whiten)
    assert_allclose(read(tmp_path / "scores.csv")[["PC1", "PC2"]], peer.transform(X), atol=1e-9)
    for source in (data, tmp_path / "scores.csv"):
        jobs.reconstruct(model, source, tmp_path / "rows.parquet", keep="id", whiten=whiten)
        rows = read(tmp_path / "rows.parquet")
        assert list(rows["id"]) == IDS
        assert_allclose(rows[list("abcde")], peer.inverse_transform(peer.transform(X)), atol=1e-9)


def test_one_new_row_with_columns_reordered_and_added(tmp_path):
    model = jobs.fit(save(tmp_path / "a.csv", csv_text(T)), scale=False, components=2)
    jobs.transform(model, save(tmp_path / "b.csv", "z,B,a\n7,2,3.00\n"), tmp_path / "out.csv", keep="a")
    _, (kept, *scores) = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert kept == "3.00"
    assert_allclose(np.abs(np.array(scores, float)), [3.6053038, 0.04224385], atol=1e-7)


@pytest.mark.parametrize(("missing", "expected"), [("mean", 0.0), ("drop", np.nan)])
def test_a_row_with_gaps_is_never_lost_and_the_fits_na_values_still_hold(tmp_path, missing, expected):
    path = save(tmp_path / "a.csv", csv_text(T) + "-200,-200\n")
    model = jobs.fit(path, na_values=[-200], missing=missing, components=1)
    jobs.transform(model, path, tmp_path / "out.csv")
    assert_allclose(read(tmp_path / "out.csv")["PC1"][6], expected, atol=1e-12)


def test_csv_output_disarms_formulas_and_parquet_is_exact(tmp_path):
    texts = ["=1+1", "@SUM(A1)", "-2+3", " =x", "-12.5", 'a,"b"\nc']
    columns = {"a": T[:, 0], "b": T[:, 1], "=name": texts, "big": np.arange(6) + 2**53 + 1}
    pq.write_table(pa.table(columns), path := tmp_path / "a.parquet")
    model = jobs.fit(path, columns="a,b")
    for name in ("out.csv", "out.parquet"):
        jobs.transform(model, path, tmp_path / name, keep="=name,big")
    as_csv = pd.read_csv(tmp_path / "out.csv")
    assert list(as_csv["'=name"]) == ["'=1+1", "'@SUM(A1)", "'-2+3", "' =x", *texts[4:]]
    assert list(as_csv["big"]) == list(columns["big"])
    assert pq.read_table(tmp_path / "out.parquet").select(["=name", "big"]) == pq.read_table(path).select(
        [2, 3]
    )


def test_a_kept_column_of_two_types_becomes_text(tmp_path):
    save(tmp_path / "in/1.csv", "a,b,id\n1,2,007\n3,1,008\n")
    pq.write_table(pa.table({"a": [5], "b": [9], "id": [12]}), tmp_path / "in/2.parquet")
    jobs.transform(
        jobs.fit(tmp_path / "in", exclude="id"), tmp_path / "in", tmp_path / "out.parquet", keep="id"
    )
    assert list(read(tmp_path / "out.parquet")["id"]) == ["007", "008", "12"]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_no_rows_give_only_the_names(tmp_path, model, name):
    assert jobs.transform(model, save(tmp_path / "none.csv", "a,b,c,d,e\n"), tmp_path / name) == 0
    assert list(read(tmp_path / name)) == ["PC1", "PC2"]


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_bad_input_damages_nothing(tmp_path, model, data, runner):
    save(data / "day=2/a.csv", "a,b,c,d,e\n1,2,3,4,x\n")
    save(tmp_path / "out.csv", "PC1\n1\n")
    for name in ("out.csv", "folder"):
        with pytest.raises(InputError, match="day=2/a.csv, line 2, column 'e'"):
            jobs.transform(model, data, tmp_path / name, runner=runner, split_size=20_000)
    assert (tmp_path / "out.csv").read_text() == "PC1\n1\n"
    assert {path.name for path in tmp_path.iterdir()} == {"in", "out.csv"}


def test_refusals(tmp_path, model, data):
    (tmp_path / "link.csv").symlink_to(data / "day=0/a.csv")
    for out, options, message in [
        ("link.csv", {}, "is an input"),
        ("in", {}, "holds an input"),
        ("link.csv/out.csv", {}, "cannot write"),
        ("out.csv", {"keep": "nothing"}, "no column matches"),
    ]:
        with pytest.raises(InputError, match=message):
            jobs.transform(model, data, tmp_path / out, **options)
    with pytest.raises(InputError, match="has no column 'e'"):
        jobs.transform(model, save(tmp_path / "b.csv", csv_text(X[:, :4])), tmp_path / "out.csv")
    with pytest.raises(InputError, match="another model's scores"):
        jobs.reconstruct(model, save(tmp_path / "c.csv", "PC1,PC2,PC3\n1,2,3\n"), tmp_path / "out.csv")
    with pytest.raises(InputError, match="--alpha needs --outliers"):
        jobs.transform(model, data, tmp_path / "out.csv", alpha=0.05)
    with pytest.raises(InputError, match="own column 'a'"):
        jobs.reconstruct(model, data, tmp_path / "out.csv", keep="a")


def test_a_kept_partition_has_its_type_and_is_null_outside_it(tmp_path, model, data):
    save(data / "loose.csv", csv_text(X))
    jobs.transform(model, data, tmp_path / "out.parquet", keep="day")
    days = pd.read_parquet(tmp_path / "out.parquet", dtype_backend="pyarrow")["day"]
    assert (str(days.dtype), list(days.fillna(-1))) == ("int64[pyarrow]", [0] * 200 + [1] * 200 + [-1] * 400)


@pytest.mark.parametrize("launch", [{}, {"runner": "local", "split_size": 15_000}], ids=str)
def test_logs_in_files(tmp_path, launch):
    rows = np.column_stack([np.exp(X[:, 0] / 9), X[:, 1:]])
    path = save(tmp_path / "a.csv", csv_text(rows))
    model = jobs.fit(path, log="a", components=5, **launch)
    jobs.transform(model, path, tmp_path / "scores.parquet", **launch)
    assert_allclose(read(tmp_path / "scores.parquet")[["PC1", "PC2"]], SCORES, atol=1e-9)
    jobs.reconstruct(model, tmp_path / "scores.parquet", tmp_path / "rows.csv", **launch)
    assert_allclose(read(tmp_path / "rows.csv"), rows, rtol=1e-9)
    save(path, csv_text(rows) + "-2,1,1,1,1\n")
    for verb in (
        partial(jobs.fit, path, log="a"),
        partial(jobs.transform, model, path, tmp_path / "out.csv"),
    ):
        with pytest.raises(
            InputError, match="a.csv, line 402, column 'a': --log needs values above 0, not -2"
        ):
            verb(**launch)
