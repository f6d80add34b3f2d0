"""Weights as an array, queries, and the places of rows."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import pca_core
from pca_core import InputError
from pca_core.tables import queries
from tests.reference import assert_is_pca_of, correlated, holed, svd_pca

pytestmark = pytest.mark.filterwarnings("error", "ignore::pca_core.Note")

X = correlated(700, 4)
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(site=np.repeat(list("pq"), 350))
COUNTS = np.arange(700) % 4


@pytest.fixture(params=["polars", "duckdb"])
def query(request, monkeypatch):
    monkeypatch.setattr(queries, "BATCH_ROWS", 100)
    with duckdb.connect() as db:
        yield (lambda frame: pl.from_pandas(frame).lazy()) if request.param == "polars" else db.from_df


def collected(result):
    return (result.collect() if isinstance(result, pl.LazyFrame) else result).to_pandas()


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        sparse.csr_array,
        pd.DataFrame,
        pl.DataFrame,
        lambda X: np.split(X, [9]),
        lambda X: iter(np.split(X, 7)),
    ],
)
@pytest.mark.parametrize("weights", [COUNTS, COUNTS.tolist(), pd.Series(COUNTS), pl.Series(COUNTS)])
def test_weights_as_an_array_repeat_rows(form, weights):
    assert_is_pca_of(pca_core.fit(form(X), weights=weights), X.repeat(COUNTS, axis=0))


def test_weights_stay_with_their_rows_under_a_filter_and_are_no_column():
    model, kept = pca_core.fit(X, weights=COUNTS, where=f"x1 > {X[0, 0]}", components=2), X[:, 0] > X[0, 0]
    assert_is_pca_of(model, rows := X[kept].repeat(COUNTS[kept], axis=0))
    assert_allclose(model.transform(rows), svd_pca(rows)[2][:, :2], atol=1e-9)
    assert model.calibrate(X).outlier_limits().rows == 700


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (COUNTS[1:], "699 weights for 700 rows"),
        (np.ones(701), "701 weights for 700 rows"),
        (np.ones((700, 1)), "one number for each row"),
        (["a"] * 700, "one number for each row"),
        (3, "one number for each row"),
        (-COUNTS, "row 2.* 0 or more"),
        (pd.Series(COUNTS)[::-1], "another index"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(InputError, match=message):
        pca_core.fit(FRAME, weights=weights)


@pytest.mark.parametrize("options", [{}, {"mode": "randomized", "components": 2}])
def test_a_query_is_fitted_in_one_pass_or_several(query, options):
    assert_is_pca_of(pca_core.fit(query(FRAME), **options), X)
    model = pca_core.fit(query(FRAME), where="site = 'q'", weights=COUNTS, **options)
    assert_is_pca_of(model, X[350:].repeat(COUNTS[350:], axis=0))


def test_a_query_gives_groups_kernels_and_limits(query):
    group = pca_core.fit(query(FRAME), by="site").group("q")
    assert_allclose(group.eigenvalues, svd_pca(X[350:])[0])
    kernel = pca_core.fit(query(FRAME), kernel="linear", landmarks=20, components=2)
    assert_allclose(kernel.eigenvalues[:2], svd_pca(X)[0][:2])
    assert pca_core.fit(FRAME).calibrate(query(FRAME)).outlier_limits().rows == 700


def test_a_query_is_scored_restored_and_filled(query):
    model = pca_core.fit(FRAME, components=4)
    scores = collected(model.transform(query(FRAME), outliers=True))
    assert_allclose(scores.filter(like="PC"), svd_pca(X)[2], atol=1e-9)
    assert_allclose(collected(model.inverse_transform(query(scores))), X, atol=1e-9)
    gappy = FRAME.assign(a=holed(X[:, 0], 0.1))
    pd.testing.assert_frame_equal(collected(model.impute(query(gappy))), model.impute(gappy))
    assert collected(model.transform(query(FRAME[:0]))).shape == (0, 4)
    with pytest.raises(InputError, match="no rows"):
        pca_core.fit(query(FRAME[:0]))


def test_a_filter_on_lazy_scores_sees_the_scores():
    scores, expected = pca_core.fit(FRAME).transform(pl.from_pandas(FRAME).lazy()), svd_pca(X)[2]
    found = scores.filter(pl.col("PC1") > 1).select("PC2").head(5).collect(engine="streaming")
    assert_allclose(found["PC2"], expected[expected[:, 0] > 1, 1][:5], atol=1e-9)


def test_a_query_is_never_held_whole(monkeypatch):
    monkeypatch.setattr(queries, "BATCH_ROWS", 1000)
    sizes, reader = [], pca_core.tables.frames.reader
    monkeypatch.setattr(pca_core.tables.frames, "reader", lambda t, *x: sizes.append(len(t)) or reader(t, *x))
    with duckdb.connect() as db:
        relation = db.sql("SELECT sin(i) AS a, cos(3 * i) AS b FROM range(20000) AS t(i)")
        for data in (relation, pl.DataFrame(relation).lazy()):
            assert pca_core.fit(data).n_samples == 20_000
    assert max(sizes) <= 1000


def test_a_query_that_changes_between_passes_is_refused():
    lengths = iter(range(700, 0, -1))
    lazy = pl.from_pandas(FRAME).lazy().map_batches(lambda frame: frame.head(next(lengths)))
    with pytest.raises(InputError, match="rows and then"):
        pca_core.fit(lazy, mode="randomized", components=1)


@pytest.mark.parametrize(
    "form", [lambda x: x, lambda x: iter([x[:400], x[400:]]), lambda x: pl.from_pandas(x).lazy()]
)
@pytest.mark.parametrize(("value", "message"), [(np.inf, "is infinite"), (-9999, "a code for a gap")])
def test_a_row_is_named_by_its_place_before_the_filter(form, value, message):
    frame = FRAME.copy()
    frame.loc[500, "b"] = value
    with pytest.raises(InputError, match=f"row 501, column 'b'.*{message}"):
        pca_core.fit(form(frame), where="site = 'q'")


@pytest.mark.parametrize("form", [lambda x: x, pa.table, lambda x: iter([x[:200], x[200:]])])
def test_a_totals_row_stops_a_frame_as_it_does_a_file(form):
    frame = FRAME.copy()
    frame.loc[300, "site"] = "Total"
    with pytest.raises(InputError, match="row 301, column 'site': 'Total' marks a totals row"):
        pca_core.fit(form(frame))
    assert_is_pca_of(pca_core.fit(form(frame), as_is=True), X)


def test_an_array_is_scored_in_its_own_order_after_columns_reorders_it():
    model = pca_core.fit(X, columns="x4,x2,x3,x1", components=2)
    assert_allclose(model.transform(X), svd_pca(X)[2][:, :2], atol=1e-9)
