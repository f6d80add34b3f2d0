"""Wide files on every runner, under any budget."""

import gzip

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jobs
from jobs.runners.inline import InlineRunner
from jobs.task.wire import WIRE
from pca_core import InputError
from pca_core.base.budget import Spill
from pca_core.tables.delimited.parser import Parser
from tests.commands import csv_text, save
from tests.reference import assert_is_pca_of, correlated, svd_pca

RNG = np.random.default_rng(0)
X = (correlated(40, 6) @ RNG.normal(size=(6, 6000)) + RNG.normal(size=(40, 6000))).round(3)
FRAME = pd.DataFrame(X, index=pd.Index([f"s{i}" for i in range(40)], name="sample")).add_prefix("g")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


FORMS = {
    "plain": lambda: FRAME.to_csv(),
    "quoted labels, CRLF": lambda: FRAME.to_csv(quoting=2, lineterminator="\r\n"),
    "decimal commas": lambda: FRAME.to_csv(sep=";", decimal=","),
    "commas in labels": lambda: FRAME.assign(note="a,b").to_csv(),
    "text in the middle": lambda: FRAME.iloc[:, :99].assign(note="x").join(FRAME.iloc[:, 99:]).to_csv(),
    "gzip": lambda: gzip.compress(FRAME.to_csv().encode(), 1),
    "Parquet": lambda: FRAME.to_parquet(),
}


@pytest.mark.parametrize("form", FORMS)
def test_few_long_rows_are_exact(tmp_path, form):
    path = save(tmp_path / "rows", FORMS[form]())
    model = jobs.fit(path, components=3, split_size=700_000)
    assert model.method["solver"] == "Gram"
    assert_is_pca_of(model, X)
    jobs.transform(model, path, "out.csv", keep="sample")
    scores = pd.read_csv("out.csv", index_col=0)
    assert list(scores.index) == list(FRAME.index)
    assert_allclose(scores, svd_pca(X)[2][:, :3], atol=1e-8)


def test_few_rows_as_processes_and_as_a_summary(tmp_path):
    FRAME.to_csv("a.csv")
    assert_is_pca_of(jobs.fit("a.csv", components=3, runner="local", split_size=700_000), X)
    F = jobs.summarize("a.csv").summary.F / X.std(axis=0, ddof=1)
    assert_allclose(F @ F.T / 39, np.diag(svd_pca(X)[0]), atol=1e-7)  # singular vectors, and not rows


def test_a_short_long_row_shifts_nothing(tmp_path):
    lines = csv_text(X).splitlines()
    lines[5], lines[6] = lines[5].partition(",")[2], lines[6] + ",1"
    with pytest.raises(InputError, match="line 6: the row has 5999 cells"):
        jobs.fit(save(tmp_path / "a.csv", "\n".join(lines)))
    lines[5:7] = [",".join(["", "NA", *lines[7].split(",")[2:]])]
    assert jobs.fit(save(tmp_path / "a.csv", "\n".join(lines))).missing == {"a": 1, "b": 1}


def test_a_scoring_task_gets_no_sums(monkeypatch):
    FRAME.to_parquet("a.parquet")
    model, sent, run = jobs.fit("a.parquet", components=2), [], InlineRunner.run
    monkeypatch.setattr(InlineRunner, "run", lambda *a: sent.append(len(WIRE.encode(a[2].action))) or run(*a))
    jobs.transform(model, "a.parquet", "out.csv", outliers=True)
    assert sent[0] < 6 * 8 * 6000  # two components, the means, the deviations and the names


@pytest.mark.parametrize("form", ["csv", "parquet", "libsvm"])
def test_the_budget_changes_the_work_and_never_the_result(monkeypatch, form):
    from sklearn.datasets import dump_svmlight_file

    rows = RNG.normal(size=(500, 1100)).round(2) * (
        RNG.random((500, 1100)) < (0.2 if form == "libsvm" else 1)
    )
    if form == "libsvm":
        dump_svmlight_file(rows, np.zeros(500), "a")
    else:
        getattr(pl.DataFrame(rows), f"write_{form}")("a")
    monkeypatch.setattr("pca_core.tables.sampling.OPENED_BYTES", 1 << 20)
    decoded, spilled, batch, write = [], [], Parser.batch, Spill.write
    monkeypatch.setattr(Parser, "batch", lambda *a: decoded.append(1) or batch(*a))
    monkeypatch.setattr(Spill, "write", lambda *a: spilled.append(1) or write(*a))

    def fit(**launch):
        decoded.clear()
        spilled.clear()
        return jobs.fit("a", mode="randomized", components=2, **launch), len(decoded), bool(spilled)

    (model, once, used_disk), small = fit(), fit(memory="1M")
    assert (used_disk, small[1:]) == (False, (once, True))
    assert_allclose(model.eigenvalues[:2], svd_pca(rows)[0][:2], rtol=1e-3)
    monkeypatch.setattr(Spill, "has_room", lambda *_: False)
    full_disk = fit(memory="1M")
    assert full_disk[1] >= once + (form == "csv") * (model.method["passes"] - 1)
    for other, *_ in (small, full_disk):
        assert_array_equal(other.components, model.components)


@pytest.mark.parametrize("launch", [{}, {"runner": "local", "split_size": 100_000}], ids=str)
@pytest.mark.parametrize(("dtype", "p"), [(np.float32, 130), (np.float32, 9), (np.float64, 130)])
def test_vectors_go_out_in_the_type_that_they_came_in(dtype, p, launch):
    rows = correlated(600, p).astype(dtype)
    pq.write_table(pa.table({"id": map(str, range(600)), "v": list(rows)}), "a.parquet", row_group_size=200)
    model, expected = jobs.fit("a.parquet", components=4), svd_pca(rows.astype(float))[2][:, :4]
    jobs.transform(model, "a.parquet", "out.parquet", vector="small", keep="id", **launch)
    out = pq.read_table("out.parquet")
    assert (out.column_names, out["small"].type) == (["id", "small"], pa.list_(pa.from_numpy_dtype(dtype), 4))
    assert_allclose(out["small"].to_pylist(), expected, atol=1e-4)
    jobs.transform(model, "a.parquet", "out.parquet", vector="small", normalize=True, outliers=True)
    out = pl.read_parquet("out.parquet")
    assert out.columns == ["small", "T2", "Q", "outlier"]
    assert_allclose(out["small"].to_numpy(), expected / np.linalg.norm(expected, axis=1)[:, None], atol=1e-5)
    with pytest.raises(InputError, match="--normalize, which loses"):
        jobs.reconstruct(model, "out.parquet", "rows.csv")
    with pytest.raises(InputError, match="--vector needs Parquet"):
        jobs.transform(model, "a.parquet", "out.csv", vector="small")


def test_too_many_columns_are_refused_before_they_are_named(tmp_path):
    with pytest.raises(InputError, match="5,100,000 columns are more than the limit"):
        jobs.fit(save(tmp_path / "a.csv", (",".join("1" * 5_100_000) + "\n") * 2))
