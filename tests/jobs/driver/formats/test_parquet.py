from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

import jobs
from pca_core import InputError
from tests.commands import csv_text, save
from tests.reference import assert_is_pca_of, correlated, svd_pca

X = correlated(300, 4)


def write(path, columns, **how):
    pq.write_table(pa.table(columns), path, **how)
    return path


@pytest.mark.parametrize("split_size", [None, 1, 2000])
def test_every_numeric_type_is_read_and_the_rest_are_named(tmp_path, split_size):
    small, cents = np.arange(300) % 201 - 100, X[:, 1].round(2)
    columns = {
        "single": X[:, 0].astype(np.float32),
        "small": small.astype(np.int8),
        "price": [Decimal(f"{x:.2f}") for x in cents],
        "flag": X[:, 2] > X[:, 2].mean(),
        "huge": (X[:, 3] * 1e12 + 2.0**63).astype(np.uint64),
        "name": pa.array(["a", "b"] * 150).dictionary_encode(),
        "day": pa.array(np.arange(300, dtype=np.int32), pa.date32()),
        "nothing": pa.nulls(300),
    }
    model = jobs.fit(write(tmp_path / "part-0", columns, row_group_size=70), split_size=split_size)
    expected = np.column_stack([columns["single"], small, cents, columns["flag"], columns["huge"]])
    assert_allclose(model.eigenvalues, svd_pca(expected)[0], atol=1e-9)
    assert model.skipped_columns == {"name": "text", "day": "date", "nothing": "empty"}


@pytest.mark.parametrize(
    "type_", [pa.list_(pa.float64()), pa.large_list(pa.float64()), pa.list_(pa.float64(), 3)]
)
def test_a_list_is_one_column_for_each_place(tmp_path, type_):
    path = write(tmp_path / "a.parquet", {"v": pa.array(X[:, :3].tolist(), type_), "w": X[:, 3]})
    model = jobs.fit(path)
    assert model.columns == ("v[0]", "v[1]", "v[2]", "w")
    assert_is_pca_of(model, X)
    assert_is_pca_of(jobs.fit(path, columns="w,v", exclude="v[1]"), X[:, [3, 0, 2]])
    jobs.transform(model, path, tmp_path / "out.parquet", keep="v")
    assert pq.read_table(tmp_path / "out.parquet")["v"].to_pylist() == X[:, :3].tolist()


def test_a_null_list_is_gaps_and_a_short_one_is_a_fault(tmp_path):
    lists = [None, *X.tolist()]
    assert_is_pca_of(jobs.fit(write(tmp_path / "a.parquet", {"v": lists}), missing="drop"), X)
    with pytest.raises(InputError, match="b.parquet, row 302, column 'v': the list has 1 values"):
        jobs.fit(write(tmp_path / "b.parquet", {"v": [*lists, [1.0]]}, row_group_size=100))


def test_a_pandas_index_is_no_feature(tmp_path):
    pd.DataFrame(X, columns=list("abcd"), index=np.arange(300) ** 2).to_parquet(tmp_path / "a.parquet")
    assert_is_pca_of(jobs.fit(tmp_path / "a.parquet"), X)


def test_formats_mix_and_files_without_rows_are_passed_over(tmp_path):
    frame = pd.DataFrame(X, columns=list("abcd"))
    save(tmp_path / "1.csv", csv_text(X[:100]))
    frame[100:][list("dcba")].to_parquet(tmp_path / "2.PARQUET", index=False)
    frame[:0].to_parquet(tmp_path / "3.parquet")
    assert_is_pca_of(jobs.fit(tmp_path), X)


def test_faults_name_the_file(tmp_path):
    path = write(tmp_path / "a.parquet", {"a": [*X[:, 0], np.inf], "s": ["x"] * 301}, row_group_size=50)
    with pytest.raises(InputError, match="a.parquet, row 301, column 'a'.*infinite"):
        jobs.fit(path, split_size=1)
    with pytest.raises(InputError, match="a.parquet, row 1, column 's': 'x' is not a number"):
        jobs.fit(path, columns="s")
    data = path.read_bytes()
    for damaged in (data[:-20], data[:4] + bytes(60) + data[64:]):
        with pytest.raises(InputError, match="b.parquet.*cut short or damaged"):
            jobs.fit(save(tmp_path / "b.parquet", damaged))
