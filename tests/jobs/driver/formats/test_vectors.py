import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jobs
import pca_core
from pca_core import InputError
from pca_core.base.arrays import dense, is_sparse
from pca_core.tables import frames
from pca_core.tables.layout import Request
from pca_core.tables.listing import list_files
from pca_core.tables.reading import Reading
from pca_core.tables.table import Table
from tests.reference import assert_is_pca_of, correlated, svd_pca

VECTOR = pa.struct(
    {"type": pa.int8(), "size": pa.int32(), "indices": pa.list_(pa.int32()), "values": pa.list_(pa.float64())}
)
X = correlated(300, 20) * (np.random.default_rng(0).random((300, 20)) < 0.1)
NAMES = tuple(f"v[{i}]" for i in range(20))


def sparse_vector(size, indices, values):
    return {"type": 0, "size": size, "indices": indices, "values": values}


def vectors(rows, is_dense=lambda i: False):
    return pa.array(
        [
            {"type": 1, "values": x} if is_dense(i) else sparse_vector(len(x), np.flatnonzero(x), x[x != 0])
            for i, x in enumerate(rows)
        ],
        VECTOR,
    )


FORMS = {"sparse": lambda i: False, "dense": lambda i: True, "mixed": lambda i: i % 50 == 0}


@pytest.mark.parametrize("form", FORMS)
def test_spark_vectors_are_columns(form):
    column = vectors(X, FORMS[form])
    table = pa.table({"a": np.arange(300), "v": pa.chunked_array([column[:7], column[7:]])})
    rows = frames.reader(table, NAMES)(3, 300)
    assert is_sparse(rows) == (form != "dense")
    assert_array_equal(dense(rows), X[3:])
    some = frames.reader(table, ("v[5]", "a", "v[1]"))(0, 300)
    assert_array_equal(dense(some), np.column_stack([X[:, 5], np.arange(300), X[:, 1]]))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("mode", ["regular", "randomized"])
def test_fit_and_transform_parquet(tmp_path, form, mode):
    table = pa.table({"id": list(map(str, range(300))), "v": vectors(X, FORMS[form])})
    pq.write_table(table, path := tmp_path / "rows.parquet", row_group_size=70)
    model = jobs.fit(path, mode=mode, components=3, split_size=1000)
    assert_is_pca_of(model, X)
    assert_is_pca_of(pca_core.fit(table, mode=mode, components=3), X)
    jobs.transform(model, path, tmp_path / "out.csv", keep="id")
    assert_allclose(pd.read_csv(tmp_path / "out.csv", index_col="id"), svd_pca(X)[2][:, :3], atol=1e-6)


def test_wide_vectors_come_in_few_batches(tmp_path):
    column = pa.array([sparse_vector(50_000, [i, 49_999], [1, 2]) for i in range(2000)], VECTOR)
    pq.write_table(pa.table({"v": column}), tmp_path / "rows.parquet")
    plan = Table.open(list_files([tmp_path]), Reading())
    (piece,) = plan.layouts[0].pieces(plan.files[0], Request(plan.layouts[0].names, rows=1))
    assert piece().X.nnz == 4000


@pytest.mark.parametrize("form", FORMS)
def test_a_null_vector_is_a_row_of_gaps(form):
    table = pa.table({"v": pa.concat_arrays([pa.nulls(2, VECTOR), vectors(X, FORMS[form])])})
    assert_is_pca_of(pca_core.fit(table, missing="drop"), X)


@pytest.mark.parametrize(
    "type_", [pa.list_(pa.float64()), pa.large_list(pa.float64()), pa.list_(pa.float64(), 20)]
)
def test_lists_are_columns(type_):
    assert_is_pca_of(pca_core.fit(pa.table({"v": pa.array([None, *X], type_)}), missing="drop"), X)


@pytest.mark.parametrize(
    ("vector", "message"),
    [
        (sparse_vector(21, [0], [1]), "21 values, and the first has 20"),
        ({"type": 1, "values": [1, 2]}, "2 values, and the first has 20"),
        (sparse_vector(20, [0, 1], [1]), "differ in number"),
        (sparse_vector(20, [20], [1]), "at most 19"),
        (sparse_vector(20, [-1], [1]), "from 0"),
        (sparse_vector(20, [None], [1]), "from 0"),
        (sparse_vector(20, [3, 3], [1, 1]), "must ascend"),
    ],
)
def test_a_malformed_vector_is_refused_by_row(tmp_path, vector, message):
    column = pa.concat_arrays([vectors(X), pa.array([vector], VECTOR)])
    pq.write_table(pa.table({"v": column}), tmp_path / "rows.parquet")
    with pytest.raises(InputError, match=f"rows.parquet, row 301, column 'v': .*{message}"):
        jobs.fit(tmp_path)
