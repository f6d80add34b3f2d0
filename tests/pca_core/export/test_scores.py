"""Every form gives `transform`'s scores, in the program that it is for."""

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
