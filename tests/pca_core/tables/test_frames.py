import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import pca_core
from tests.reference import correlated, svd_pca

X = correlated(12, 3)
COLUMNS = dict(zip(["키", "b", "c"], X.T, strict=True))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_comes_back_as_the_same_kind_with_names(make):
    frame = make({"name": list("abcdefghijkl")} | COLUMNS)
    model = pca_core.fit(frame, components=3)
    scores = model.transform(frame, outliers=True)
    rows = model.inverse_transform(scores)
    assert type(scores) is type(rows) is type(frame)
    assert pa.table(scores).column_names == ["PC1", "PC2", "PC3", "T2", "Q", "outlier"]
    assert pa.table(scores)["outlier"].type == pa.bool_()
    assert_allclose(scores["PC2"], svd_pca(X)[2][:, 1])
    for name, values in COLUMNS.items():
        assert_allclose(rows[name], values)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([7] * 12, name="id"),
        pd.date_range("2020-01-01", periods=12),
        pd.MultiIndex.from_product([list("abc"), range(4)], names=["shop", "week"]),
    ],
)
def test_the_index_is_kept_and_is_no_feature(index):
    frame = pd.DataFrame(COLUMNS, index)
    model = pca_core.fit(frame)
    assert model.columns == tuple(COLUMNS)
    pd.testing.assert_index_equal(model.inverse_transform(model.transform(frame)).index, index)
    assert model.transform(frame[:0], outliers=True).shape == (0, model.n_components + 3)


def test_a_column_of_mixed_objects_is_text():
    model = pca_core.fit(pd.DataFrame({"id": [1, "A2", None] * 4} | COLUMNS))
    assert model.skipped_columns == {"id": "text"}


def test_a_dropped_row_keeps_its_place():
    frame = pd.DataFrame(COLUMNS).astype("Float64")
    frame.iloc[4, 1] = pd.NA
    scores = pca_core.fit(frame, missing="drop").transform(frame, outliers=True)
    assert np.flatnonzero(scores.isna().all(axis=1)).tolist() == [4]


def test_an_array_may_keep_the_columns_that_were_excluded():
    wider = np.column_stack([np.arange(12), X])
    model = pca_core.fit(wider, exclude="x1")
    assert_allclose(model.transform(wider), model.transform(X))
    with pytest.raises(pca_core.InputError, match="the array has 4 columns"):
        pca_core.fit(X).transform(wider)


def test_a_stray_word_does_not_turn_a_numeric_column_into_text():
    with pytest.raises(pca_core.InputError, match="column 'b' has '\\?' among its numbers"):
        pca_core.fit(pd.DataFrame({"a": [1, 2, 3, 5], "b": [1.5, "?", 2.5, 0.5]}))


def test_a_numeric_column_that_only_a_later_table_has_is_refused():
    frame = pd.DataFrame({"a": [1, 2, 4], "b": [2, 1, 7], "c": [0, 5, 1]})
    with pytest.raises(pca_core.InputError, match="first table has no column 'c'"):
        pca_core.fit([frame[["a", "b"]], frame])
