"""--where keeps the rows that DuckDB keeps, in every format, and reads no more than it must."""

import random
from datetime import date, datetime, timedelta
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import csv, orc

import jobs
import pca_core
from pca_core import InputError
from pca_core.tables import where
from pca_core.tables.parquet import footer
from tests.commands import csv_text, save
from tests.reference import assert_is_pca_of, correlated

N = 240
X = correlated(N, 3).round(3)
ROWS = pa.table(
    {"row_id": 2**60 + np.arange(N)}
    | dict(zip("abc", X.T, strict=True))
    | {
        "k": [None if i % 7 == 0 else i // 20 - 3 for i in range(N)],
        "shop name": [None if i % 11 == 0 else ["NA", "EU", "eu west", "O'Hare"][i // 60] for i in range(N)],
        "day": [date(2027, 1, 1) + timedelta(i // 30) for i in range(N)],
        "ts": pa.array(
            [datetime(2027, 1, 1) + timedelta(hours=i) for i in range(N)], pa.timestamp("us", "UTC")
        ),
        "ok": [i % 3 == 0 for i in range(N)],
    }
)
ATOMS = [
    *(f"k {op} 2" for op in ("=", "<>", "<", "<=", ">", ">=")),
    *(
        "2 < k",
        "k > 1.5",
        "k = '4'",
        "k > '10'",
        "k in (-1, 3, null)",
        "k not in (0, 1)",
        "k not between -1 and 4",
    ),
    *(
        "K is null or k > 7",
        "ROW_ID % 2 = 0",
        "k is null",
        "k is not null",
        "k is distinct from 3",
        "k = null",
        "coalesce(k, 0) = 0",
        "k < a",
        "a < b",
    ),
    *(
        "k % 2 = -1",
        "k / 2 = 1.5",
        "abs(k) + 1 > 2 * 2",
        "-k > 0",
        f"row_id = {2**60 + 101}",
        f"a <= {X[5, 0]}",
    ),
    *("\"shop name\" = 'NA'", "\"shop name\" > 'EU'", "\"shop name\" = 'O''Hare'", '"shop name" is null'),
    *("\"shop name\" like 'e_ %'", "\"shop name\" not ilike 'eu%'", "upper(\"shop name\") = 'EU WEST'"),
    *("day = '2027-01-03'", "day >= date '2027-01-06'", "day(day) in (1, 2)", "day < ts", "hour(ts) < 3"),
    *("ts < '2027-01-02 06:00:00'", "ts > '2027-01-08 12:00:00+02:00'", "cast(ts as date) = '2027-01-04'"),
    *("ok", "ok is not true", "ok = false", "true", "1 = 2"),
]


def conditions(count):
    rng = random.Random(0)

    def made(depth):
        if not depth:
            return rng.choice(ATOMS)
        sign, join = rng.choice(["", "not "]), rng.choice(["and", "or"])
        return f"{sign}({made(depth - 1)} {join} {made(rng.randrange(depth))})"

    return ATOMS + [made(2) for _ in range(count)]


def kept_by_duckdb(text):
    with duckdb.connect() as database:
        database.sql("set timezone = 'UTC'")
        return [row[0] for row in database.sql(f"select row_id from ROWS where {text} order by 1").fetchall()]


@pytest.fixture(scope="module")
def expected():
    return {text: kept_by_duckdb(text) for text in conditions(25)}


def test_a_table_in_memory(expected):
    for text, ids in expected.items():
        assert where.filtered(ROWS, text)["row_id"].to_pylist() == ids, text


WRITERS = {
    "a.parquet": lambda path: pq.write_table(ROWS, path, row_group_size=30),
    "a.csv": lambda path: csv.write_csv(ROWS, path),
    "a.orc": lambda path: orc.write_table(ROWS, path),
    "a.jsonl": lambda path: duckdb.sql(f"copy (from ROWS) to '{path}'"),
    "hive": lambda path: pq.write_to_dataset(ROWS, path, partition_cols=["day", "shop name"]),
}


@pytest.mark.parametrize("name", WRITERS)
def test_files(tmp_path, expected, name):
    WRITERS[name](tmp_path / name)
    model, out = pca_core.fit(pd.DataFrame(X, columns=list("abc"))), tmp_path / "out.parquet"
    for text, ids in expected.items():
        jobs.transform(model, tmp_path / name, out, keep="row_id", where=text)
        assert sorted(map(int, pq.read_table(out)["row_id"].to_pylist())) == ids, text


@pytest.mark.parametrize(
    "options", [{}, {"runner": "local"}, {"mode": "randomized", "components": 3}], ids=str
)
def test_fit(tmp_path, options):
    WRITERS["a.parquet"](tmp_path / "a.parquet")
    model = jobs.fit(tmp_path, columns="a,b,c", where="day > '2027-01-05' and not ok", **options)
    assert_is_pca_of(model, X[[i for i in range(150, N) if i % 3]])


def test_a_level_that_only_other_rows_have_is_none(tmp_path):
    """Parquet's dictionaries hold the text of the rows that are left out too."""
    pq.write_table(ROWS, path := tmp_path / "a.parquet")
    options = {"columns": "a,b,c", "where": "\"shop name\" in ('EU', 'eu west')"}
    assert sorted(jobs.fit(path, by="shop name", **options).groups) == ["EU", "eu west"]
    assert len(jobs.fit(path, categorical="shop name", **options).columns) == 5


def test_values_are_compared_in_their_own_types():
    rows = pa.table(
        {
            "x": pa.array([0.1, np.nan, -999], pa.float32()),
            "d": [Decimal("0.10"), Decimal("0.30"), None],
            "s": [{"n": 1}, None, {"n": 3}],
        }
    )
    for text, wanted in {
        "x = 0.1": [0],
        "x is null": [1, 2],
        "not x < 0": [0],
        "d = 0.3": [1],
        "s.n > 1": [2],
    }.items():
        assert np.flatnonzero(where.holds(rows, text, ("-999",))).tolist() == wanted, text


def test_decimal_commas(tmp_path):
    path = save(tmp_path / "a.csv", csv_text(X, delimiter=";").replace(".", ","))
    assert_is_pca_of(jobs.fit(path, where=f"`A` > {X[3, 0]}"), X[X[:, 0] > X[3, 0]])


def test_one_partition_of_a_hundred_opens_no_other(tmp_path):
    for i in range(100):
        save(tmp_path / f"n={i:02}/part.csv", csv_text(X) if i == 7 else b"Obj\x01")
    assert_is_pca_of(jobs.fit(tmp_path, where="n = 7"), X)


def test_row_groups_that_cannot_match_are_not_decoded(tmp_path):
    pq.write_table(ROWS.select(["a", "b", "c", "day"]), path := tmp_path / "a.parquet", row_group_size=30)
    data, chunk = bytearray(path.read_bytes()), pq.read_metadata(path).row_group(3).column(0)
    data[chunk.dictionary_page_offset : chunk.data_page_offset] = bytes(
        chunk.data_page_offset - chunk.dictionary_page_offset
    )
    footer.metadata.cache_clear()
    with pytest.raises(InputError, match="damaged"):
        jobs.fit(save(path, bytes(data)))
    assert_is_pca_of(
        jobs.fit(path, where="day < '2027-01-04' or day > '2027-01-04'"), np.delete(X, slice(90, 120), 0)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os').system('true')", "cannot use|not valid SQL"),
        ("a > 1; drop table t", "one condition"),
        ("", "one condition"),
        ("a >", "not valid SQL"),
        ("a in (select 1)", "cannot use"),
        ("day < current_date", "cannot use 'CURRENT_DATE'"),
        ('"shop name" = "EU"', "no column is named 'EU'.*single quotes"),
        ("day = 2027-01-02", "line 2, column 'day'.*single quotes"),
        ("k > 'many'", "needs a number"),
        ("(" * 5000 + "ok" + ")" * 5000, "nested too deeply|not valid SQL"),
        ("a > 1e9", "no rows"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals(tmp_path, text, message):
    WRITERS["a.csv"](tmp_path / "a.csv")
    with pytest.raises(InputError, match=message):
        jobs.fit(tmp_path, where=text)


def test_a_fault_is_placed_among_all_the_rows(tmp_path):
    path = save(tmp_path / "a.csv", "a,b\n1,2\n-1,inf\n3,5\n4,inf\n")
    with pytest.raises(InputError, match="line 5, column 'b'"):
        jobs.fit(path, where="a > 0")
