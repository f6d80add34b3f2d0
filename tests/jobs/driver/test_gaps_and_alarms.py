import csv
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from pyarrow import parquet
from sklearn.datasets import load_wine

import jobs
import pca_core
from jobs.update import update
from pca_core import InputError
from scripts.outlier_rates import rows
from tests.commands import csv_text, mrpca, save
from tests.reference import correlated, em, holed, limits


def flagged(model, X, alpha=0.01):
    return model.transform(X, outliers=True, alpha=alpha)[:, -1].mean()


def stored(path, X):
    path.parent.mkdir(exist_ok=True)
    pd.DataFrame(X).add_prefix("c").to_parquet(path, row_group_size=7000)
    return path


@pytest.mark.parametrize(("runner", "X"), [("inline", load_wine().data), ("local", correlated(60, 2))])
def test_em_on_files_is_the_plain_one(tmp_path, runner, X):
    X = holed(X, 0.2 if runner == "inline" else 0.05)
    X = X[~np.isnan(X).all(axis=1)]
    model = jobs.fit(
        save(tmp_path / "a.csv", csv_text(X)), missing="em", scale=False, runner=runner, split_size=9000
    )
    assert_allclose(model.eigenvalues, np.linalg.eigvalsh(em(X)[1])[::-1] * len(X) / (len(X) - 1), rtol=1e-6)


def test_the_output_names_the_choice_and_the_limits(tmp_path):
    data, model = save(tmp_path / "a.csv", csv_text(holed(correlated(400, 4), 0.05))), tmp_path / "m.npz"
    assert "(--missing auto chose pairwise)" in mrpca("fit", data, "-o", model).stdout
    assert "Outlier limits at alpha 0.01: T2 " in mrpca("show", model).stdout
    shown = json.loads(mrpca("show", model, "--json").stdout)["limits"]
    done = mrpca("transform", model, data, "--explain", "-o", tmp_path / "s.csv")
    scores = pd.read_csv(tmp_path / "s.csv")
    assert (shown["alpha"], shown["basis"]) == (0.01, "sample")
    assert scores.outlier.tolist() == ((shown["T2"] < scores.T2) | (shown["Q"] < scores.Q)).tolist()
    assert f"Outliers at alpha 0.01: {scores.outlier.sum()} of 400 rows" in done.stderr
    assert set(scores.cause[scores.outlier]) <= set("abcd")
    jobs.transform(model, data, tmp_path / "s.csv")  # it is still known for our own


@pytest.mark.parametrize("options", [{"runner": "local"}, {"split_size": 50_000}], ids=str)
def test_limits_are_those_of_the_rows_in_memory(tmp_path, options):
    X = rows("t(5)", 3000, 6, seed=1)
    assert_allclose(
        limits(jobs.fit(save(tmp_path / "a.csv", csv_text(X)), **options)), limits(pca_core.fit(X))
    )


def test_the_sample_is_drawn_from_all_of_every_file(tmp_path):
    X = rows("Lognormal", 150_000, 5, seed=1)
    X = X[np.argsort(X.sum(axis=1))]
    stored(tmp_path / "in" / "a.parquet", X[:100_000])
    pd.DataFrame(X[100_000:].round(3)).add_prefix("c").to_csv(tmp_path / "in" / "b.csv.gz", index=False)
    assert 0.008 < flagged(jobs.fit(tmp_path / "in"), X) < 0.012


@pytest.mark.parametrize(
    "options", [{}, {"mode": "randomized", "components": 2}, {"kernel": "rbf", "landmarks": 50}], ids=str
)
def test_calibration_counts_every_row_on_any_runner(tmp_path, options):
    model, X = (
        pca_core.fit(pd.DataFrame(rows("Gaussian", 400, 6, 1)).add_prefix("c"), **options),
        rows("t(5)", 30_000, 6, 2),
    )
    data = stored(tmp_path / "a.parquet", X)
    here, there = jobs.calibrate(model, data), jobs.calibrate(model, data, runner="local", split_size=600_000)
    assert_allclose(limits(here), limits(there))
    assert flagged(here, X, 0.05) == pytest.approx(0.05, rel=0.03)
    assert_allclose(here.transform(X[:9]), model.transform(X[:9]))


def test_the_command_calibrates_in_place_and_knows_training_rows(tmp_path):
    data, model = stored(tmp_path / "a.parquet", rows("Gaussian", 400, 300, 1)), tmp_path / "m.npz"
    pca_core.solve(jobs.fit(data), components=40).save(model)
    assert "from a calibration (400 rows)" in mrpca("calibrate", model, data, "-o", model).stdout
    assert flagged(pca_core.load(model), rows("Gaussian", 4000, 300, 2)) < 0.04


@pytest.mark.parametrize("kind", ["t(5)", "Lognormal"])
def test_an_updates_limits_stand_for_all_its_nights(tmp_path, kind):
    new, state = rows(kind, 50_000, 10, seed=99), tmp_path / "state"
    for night, (n, k) in enumerate([(4000, 4), (6000, 4), (40, 4), (5000, 5), (0, 6)]):
        if n:
            stored(tmp_path / "in" / f"{night}.parquet", rows(kind, n, 10, night))
        update(state, tmp_path / "in", components=k, reconfigure=True)
        model = pca_core.load(state / "current.npz")
        assert model.outlier_limits().basis == "sample"
        assert 0.007 < flagged(model, new) < 0.014


def test_em_cannot_be_updated(tmp_path):
    with pytest.raises(InputError, match="--missing em.*use `mrpca fit`"):
        update(tmp_path / "state", tmp_path / "in", missing="em")


LINE = pd.DataFrame({"x": np.arange(9.0), "y": np.arange(9.0) * 2})


def test_impute_leaves_every_other_cell_as_it_was_typed(tmp_path):
    typed = 'id,y,note,x\n007,2.50,"a, b",1.250\n008,NA,,3\n009,1e1,c,\n'
    pca_core.fit(LINE).save(tmp_path / "m.npz")
    done = mrpca("impute", tmp_path / "m.npz", save(tmp_path / "a.csv", typed), "-o", "-")
    found, expected = (list(csv.reader(text.splitlines())) for text in (done.stdout, typed))
    assert_allclose([float(found[2][1]), float(found[3][3])], [6, 5])
    expected[2][1], expected[3][3] = found[2][1], found[3][3]
    assert found == expected
    assert "Filled 2 gaps" in done.stderr


@pytest.mark.parametrize("out", ["out.csv", "out.parquet"])
def test_impute_writes_one_decimal_mark(tmp_path, out):
    jobs.impute(pca_core.fit(LINE), save(tmp_path / "a.csv", "x;y\n1,5;3,0\n2,5;\n"), tmp_path / out)
    found = (pd.read_csv if out.endswith("csv") else pd.read_parquet)(tmp_path / out)
    assert_allclose(found, [[1.5, 3], [2.5, 5]])


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_impute_keeps_parquets_types(tmp_path, runner):
    def table(x, y):
        return pa.table(
            {
                "at": pa.array([1, 2], pa.timestamp("ms")),
                "x": pa.array(x, pa.int32()),
                "y": pa.array(y, pa.float32()),
            }
        )

    parquet.write_table(table([None, 3], [8, None]), tmp_path / "a.parquet")
    jobs.impute(pca_core.fit(LINE), tmp_path / "a.parquet", tmp_path / "out.parquet", runner=runner)
    assert parquet.read_table(tmp_path / "out.parquet").equals(table([4, 3], [8, 6]))


def test_sparse_rows_reach_the_reducer(tmp_path):
    X = np.random.default_rng(0).random((30, 1100))
    X[X < 0.98] = 0
    lines = ("0 " + " ".join(f"{j + 1}:{row[j]}" for j in np.flatnonzero(row)) + "\n" for row in X)
    model = jobs.fit(save(tmp_path / "a.libsvm", "".join(lines)), scale=False, runner="local")
    assert_allclose(model.eigenvalues[:5], np.linalg.eigvalsh(np.cov(X.T))[:-6:-1])
