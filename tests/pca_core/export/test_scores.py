"""Every form gives `transform`'s scores, in the program that it is for."""

from datetime import date, datetime

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import pca_core
from tests.reference import correlated, holed, svd_pca

DATABASES = ["duckdb", "postgres", pytest.param("spark", marks=pytest.mark.spark)]
in_sql = pytest.mark.parametrize("engine", DATABASES, indirect=True)
with_checks = pytest.mark.parametrize("engine", ["onnx", *DATABASES], indirect=True)
everywhere = pytest.mark.parametrize("engine", ["numpy", "onnx", *DATABASES], indirect=True)

NAMES = ["seconds", 'a "b"; --', "price", "tiny", "x`y\\ 'z' %s */ é", "z0"]
X = correlated(120, 6)
X[:, 0] += 1.7e9
X[:, 2:4] = np.exp((X[:, 2:4] - X[:, 2:4].mean(axis=0)) / 10) * [1, 1e-11]


def table_of(X, nulls=True):
    return pa.table([pa.array(column, from_pandas=nulls) for column in X.T], NAMES)


def transformed(model, table, **scoring):
    return model.transform(table, **scoring).to_pandas().to_numpy(float)


def assert_same(ours, theirs):
    assert_allclose(ours, theirs, rtol=0, atol=1e-9)


@everywhere
@pytest.mark.parametrize(
    ("options", "whiten"),
    [
        ({}, False),
        ({"scale": False}, True),
        ({"center": False, "exclude": "seconds"}, False),
        ({"rotate": "varimax", "log": "price"}, False),
        ({"rotate": "promax", "log": "price", "log1p": "tiny"}, True),
        ({"mode": "randomized"}, True),
    ],
)
def test_the_scores_are_those_of_transform(engine, options, whiten):
    table = table_of(X).append_column("same", [np.ones(len(X))])
    model = pca_core.fit(table, components=3, **options)
    assert_same(engine(model, table, whiten=whiten), transformed(model, table, whiten=whiten))


@everywhere
def test_and_those_of_an_svd(engine):
    """float64 holds a mean of 1.7e9 to 1e-7, and the SVD centres twice."""
    assert_allclose(engine(pca_core.fit(table_of(X), components=6), table_of(X)), svd_pca(X)[2], atol=1e-6)


@everywhere
@pytest.mark.parametrize("missing", ["auto", "mean", "em", "drop", "error"])
def test_a_row_with_a_gap_gets_its_score_or_null(engine, missing):
    rows = holed(X, 0.05)
    rows[3, 1], rows[4, 2] = -999.9, -1
    model = pca_core.fit(table_of(X), components=2, missing=missing, log="price", na_values="-999.9,-1,x")
    gaps = (np.isnan(rows) | np.isin(rows, [-999.9, -1])).any(axis=1)
    single = table_of(rows).set_column(1, NAMES[1], [rows[:, 1].astype(np.float32)])
    for table in (table_of(rows), table_of(rows, nulls=False), single):
        scores, scored = engine(model, table), ~gaps | (missing == "mean")
        assert np.isnan(scores[~scored]).all()
        assert_same(scores[scored], transformed(model, table.filter(scored)))


@with_checks
def test_a_value_that_transform_refuses_gets_null(engine):
    rows = X[:6].copy()
    rows[0, 2], rows[1, 2], rows[2, 3], rows[3, 0], rows[4, 1] = 0, -3, -1, np.inf, -np.inf
    model = pca_core.fit(table_of(X), missing="mean", log="price", log1p="tiny")
    scores = engine(model, table_of(rows))
    assert np.isnan(scores[:5]).all()
    assert_same(scores[5:], transformed(model, table_of(rows[5:])))


@everywhere
def test_whole_numbers_and_flags(engine):
    table = pa.table({"n": (X[:, 0] * 1000).astype(int), "flag": X[:, 1] > X[0, 1], "x": X[:, 4]})
    model = pca_core.fit(table)
    assert_same(engine(model, table), transformed(model, table))


@in_sql
def test_a_list_column_is_read_by_its_elements(engine):
    table = pa.table({"v": X[:, 1:5].tolist(), "w[1]": X[:, 5]})
    model = pca_core.fit(table)
    assert_same(engine(model, table), transformed(model, table))
    flat = pa.table(list(X.T[1:]), model.columns)
    assert_same(engine(model, flat, flat=True), transformed(model, table))


@pytest.mark.parametrize("engine", ["duckdb"], indirect=True)
def test_768_columns_and_64_components(engine):
    table = pa.table(list(correlated(100, 768).T), [f"e{j}" for j in range(768)])
    model = pca_core.fit(table, components=64)
    assert_same(engine(model, table), transformed(model, table))


def mixed(seed=0):
    """Levels as people, pandas and the databases spell them."""
    rng = np.random.default_rng(seed)
    pools = {
        "kind 'x'": [
            "a",
            " a\t",
            "A",
            'it\'s \\ "b"; --',
            "é\u00a0",
            "a.*",
            "7",
            "7.0",
            "07",
            "TRUE",
            "true",
            "NA",
            "",
            None,
            "gone",
        ],
        "flag": [True, False, None],
        "code": [1.0, 2.5, 2e7, 1.5e10, 1e-5, 1e22, None],
        "n": [3, -4, 10**12, -99],
        "day": [date(2024, 1, 1), date(2024, 2, 29)],
        "when": [datetime(2024, 1, 1), datetime(2024, 1, 1, 12, 30, 0, 500_000)],
    }
    labels = {name: [pool[i] for i in rng.integers(len(pool), size=len(X))] for name, pool in pools.items()}
    return pa.table({"seconds": X[:, 0], "x": X[:, 1], "y": X[:, 4], **labels}), list(pools)


@everywhere
@pytest.mark.parametrize(
    "options", [{}, {"missing": "drop", "rotate": "varimax"}, {"exclude": "seconds,x,y"}]
)
def test_categories(engine, options):
    (table, categories), new = mixed(), mixed(1)[0]
    new = new.set_column(3, "kind 'x'", [["unseen", "ab", *new["kind 'x'"].to_pylist()[2:]]])
    model = pca_core.fit(table, categorical=categories, na_values="gone,-99", components=4, **options)
    expected = transformed(model, new, whiten=True)
    assert np.isnan(expected).any() == ("missing" in options)
    assert_same(engine(model, new, whiten=True), expected)


@in_sql
@pytest.mark.parametrize(
    "options", [{"by": "code"}, {"by": "flag,n", "categorical": "day,kind*", "missing": "mean"}]
)
def test_groups(engine, options):
    table, new = mixed()[0], mixed(1)[0]
    table = table.set_column(2, "y", [np.where(np.isin(table["n"], 3), 1.0, table["y"])])
    new = new.set_column(5, "code", [[99.0, *new["code"].to_pylist()[1:]]])
    new = new.set_column(6, "n", [[99, *new["n"].to_pylist()[1:]]])
    new = new.set_column(1, "x", [holed(X[:, 1], 0.1 * ("missing" in options))])
    model = pca_core.fit(table, columns="seconds,x,y", variance=0.8, **options)
    assert len({group.n_components for group in model.groups.values()}) > 1
    expected = transformed(model, new)
    assert np.isnan(expected[0]).all()
    assert_same(engine(model, new), expected)


@everywhere
def test_one_group_alone(engine):
    table = mixed()[0]
    group = pca_core.fit(table, columns="seconds,x,y", by="day").group("2024-02-29")
    assert_same(engine(group, table), transformed(group, table))
