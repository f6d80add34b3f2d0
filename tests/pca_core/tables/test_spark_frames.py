"""Spark frames in `pca_core.fit` and `model.transform`: `make test-spark`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import KernelPCA

import pca_core
from pca_core import InputError
from tests.reference import assert_is_pca_of, correlated, svd_pca

pytestmark = pytest.mark.spark

X = correlated(3000, 4) + 1e6
NAMES = ["a.b", "c `d`", "数据", "E"]
ROWS = pd.DataFrame(X, columns=NAMES).assign(label=[f"r{i:04}" for i in range(len(X))])


@pytest.fixture(scope="module")
def frame(spark):
    """Some partitions are empty, and the others have several batches."""
    spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 400)
    from pyspark.sql.functions import substring

    yield spark.createDataFrame(ROWS).repartition(6, substring("label", 2, 1)).cache()
    spark.conf.unset("spark.sql.execution.arrow.maxRecordsPerBatch")


@pytest.fixture
def never_collected(frame, monkeypatch):
    """The driver may have only the first rows."""
    whole = type(frame)._collect_as_arrow

    def few(*arguments, **keywords):
        batches = whole(*arguments, **keywords)
        assert sum(map(len, batches)) <= 256
        return batches

    monkeypatch.setattr(type(frame), "_collect_as_arrow", few)
    for name in ("__arrow_c_stream__", "toLocalIterator"):
        monkeypatch.setattr(type(frame), name, None, raising=False)


def test_a_frame_is_fitted_and_scored_where_it_is(frame, never_collected):
    model = pca_core.fit(frame, components=4)
    assert_is_pca_of(model, X)
    assert model.columns == tuple(NAMES)
    scores = model.transform(frame, outliers=True)
    assert type(scores) is type(frame)
    assert scores.columns[:5] == ["label", "PC1", "PC2", "PC3", "PC4"]
    rows = sorted(scores.collect())
    assert [row.label for row in rows] == list(ROWS["label"])
    assert_allclose([row[1:5] for row in rows], svd_pca(X)[2], atol=1e-7)
    assert {type(row.outlier) for row in rows} == {bool}


def test_large_summaries_are_added_on_the_executors(frame, monkeypatch):
    monkeypatch.setattr("pca_core.tables.spark.executors.COLLECTED_BYTES", 1)
    assert_is_pca_of(pca_core.fit(frame), X)


def test_nulls_integers_and_decimals(spark):
    rows = correlated(50, 3).round(2) * [100, 1, 1]
    rows[:, 0], rows[3, 1] = rows[:, 0].round(), np.nan
    cells = [(int(a), None if np.isnan(b) else float(b), float(c)) for a, b, c in rows]
    frame = spark.createDataFrame(cells, "a int, b double, c double")
    frame = frame.withColumn("c", frame.c.cast("decimal(9,2)"))
    assert_is_pca_of(pca_core.fit(frame, missing="drop"), np.delete(rows, 3, axis=0))


def test_many_columns_of_one_type_keep_their_values_and_nulls(spark):
    """They travel as arrays. Only the doubles are features; the others must pass through as they are."""
    rows, big = correlated(300, 20), 2**60
    cells = [
        [
            x
            for j, value in enumerate(row)
            for x in (None if i == j else value, None if i == j + 1 else big + i + j)
        ]
        for i, row in enumerate(rows.tolist())
    ]
    frame = spark.createDataFrame(cells, ", ".join(f"x{j} double, n{j} long" for j in range(20)))
    assert_is_pca_of(model := pca_core.fit(frame, columns=["x*"], missing="drop", components=2), rows[20:])
    found = model.transform(frame).collect()
    assert [list(row[:20]) for row in found] == [row[1::2] for row in cells]
    assert_allclose([row[20:] for row in found[20:]], svd_pca(rows[20:])[2][:, :2], atol=1e-9)


@pytest.mark.parametrize("form", ["array", "vector"])
def test_a_column_of_vectors(spark, form):
    from pyspark.ml.functions import array_to_vector

    frame = spark.createDataFrame(
        [(f"r{i:02}", row) for i, row in enumerate(X[:60].tolist())], ["label", "v"]
    )
    frame = frame.withColumn("v", array_to_vector("v")) if form == "vector" else frame
    assert_is_pca_of(model := pca_core.fit(frame, components=2), X[:60])
    assert_allclose(
        [row[1:] for row in sorted(model.transform(frame).collect())], svd_pca(X[:60])[2][:, :2], atol=1e-7
    )


def test_methods_of_several_passes(spark):
    rows = correlated(200, 150)
    frame = spark.createDataFrame([(row,) for row in rows.tolist()], ["v"])
    model = pca_core.fit(frame, mode="randomized", components=2)
    assert_allclose(model.eigenvalues[:2], svd_pca(rows)[0][:2], rtol=1e-4)
    model = pca_core.fit(frame, kernel="rbf", gamma=0.01, landmarks=200, components=2, scale=False)
    theirs = KernelPCA(2, kernel="rbf", gamma=0.01).fit(rows)
    assert_allclose(model.eigenvalues[:2], theirs.eigenvalues_ / 199, rtol=1e-6)


def test_bad_frames_are_refused_in_one_line(spark, frame):
    infinite = spark.createDataFrame([(1.0, 2.0), (2.0, float("inf")), (4.0, 1.0)], ["a", "b"]).coalesce(1)
    with pytest.raises(InputError, match=r"^partition 0, row 2, column 'b': [^\n]*$"):
        pca_core.fit(infinite)
    with pytest.raises(InputError, match="rows"):
        pca_core.fit(infinite.limit(0))
    model = pca_core.fit(ROWS)
    with pytest.raises(InputError, match="no column 'E'"):
        model.transform(frame.drop("E"))
    with pytest.raises(InputError, match="its own column 'PC1'"):
        model.transform(frame.withColumnRenamed("label", "PC1"))
    assert model.transform(frame.limit(0)).count() == 0


def test_a_filter(frame):
    assert_is_pca_of(pca_core.fit(frame, where="label >= 'r1500'"), X[1500:])


def test_outliers_are_explained_and_limits_calibrated(spark, frame):
    model = pca_core.fit(frame, components=2)
    for limited in model, model.calibrate(frame):
        flags = [row.outlier for row in limited.transform(frame, outliers=True, alpha=0.05).collect()]
        assert np.mean(flags) == pytest.approx(0.05, abs=0.015)
    odd = X.mean(axis=0) + [0, 0, 50, 0] * X.std(axis=0)
    rows = spark.createDataFrame([X.mean(axis=0).tolist(), odd.tolist()], NAMES)
    found = model.transform(rows, explain=True).collect()
    assert [row.outlier for row in found] == [False, True]
    assert found[1].cause == NAMES[2]


def test_the_sample_for_limits_stands_for_uneven_partitions(spark):
    """Four fifths of the rows are in one partition of twenty, and only the others have heavy tails."""
    rng = np.random.default_rng(0)
    rows = np.vstack([rng.normal(size=(80_000, 3)), rng.standard_t(5, size=(20_000, 3)) * 2]) @ rng.normal(
        size=(3, 3)
    )
    parts = [spark.createDataFrame(pd.DataFrame(x)) for x in (rows[:80_000], rows[80_000:])]
    model = pca_core.fit(parts[0].coalesce(1).union(parts[1].repartition(19)), components=2)
    flags = model.transform(pd.DataFrame(rows), outliers=True, alpha=0.05)["outlier"]
    assert flags.mean() == pytest.approx(0.05, rel=0.2)


def test_gaps_are_filled_and_rows_restored(spark):
    line = spark.createDataFrame([(float(x), 2.0 * x) for x in range(9)], ["x", "y"])
    model = pca_core.fit(line)
    gappy = spark.createDataFrame([("a", 3.0, None), ("b", None, 10.0)], "label string, x double, y double")
    filled = model.impute(gappy).collect()
    assert [row.label for row in filled] == ["a", "b"]
    assert_allclose([row[1:] for row in filled], [[3, 6], [5, 10]])
    assert_allclose(model.inverse_transform(model.transform(line)).collect(), line.collect(), atol=1e-12)
