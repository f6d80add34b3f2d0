"""ORC, Arrow IPC and JSON Lines; structs and tensors; and files that differ in their columns."""

import gzip
import json
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather, orc

import jobs
import pca_core
from pca_core import InputError, Note
from pca_core.tables import sampling
from pca_core.tables.layout import Request
from pca_core.tables.listing import list_files
from pca_core.tables.reading import Reading
from pca_core.tables.table import Table
from tests.commands import csv_text, save
from tests.lakes import assert_has_eigenvalues_of
from tests.reference import assert_is_pca_of, correlated

N = 3000
X = correlated(N, 4).round(4)
FLAT = pa.table(dict(zip("abcd", X.T, strict=True)))
NESTED = pa.table(
    {
        "user_id": 2**60 + np.arange(N),
        "a": X[:, 0],
        "s": [{"when": "2027-01-02 03:04:05", "b": b, "t": {"v": [c, d]}} for _, b, c, d in X.tolist()],
    }
)


def lines(rows, **how):
    return "".join(json.dumps(row, **how) + "\n" for row in rows)


def _stream(rows, path):
    with pa.ipc.new_stream(path, rows.schema) as writer:
        writer.write_table(rows, 100)


WRITERS = {
    "parquet": lambda rows, path: pq.write_table(rows, path, row_group_size=499),
    "orc": lambda rows, path: orc.write_table(rows, path, batch_size=499, stripe_size=1),
    "feather": lambda rows, path: feather.write_feather(rows, path, chunksize=499),
    "feather from Polars": lambda rows, path: pl.DataFrame(rows).write_ipc(path),
    "stream": _stream,
    "JSON": lambda rows, path: save(path, lines(rows.to_pylist())),
    "JSON from Polars": lambda rows, path: pl.DataFrame(rows).write_ndjson(path),
    "JSON in gzip": lambda rows, path: save(path, gzip.compress(lines(rows.to_pylist()).encode())),
}


@pytest.mark.parametrize("split_size", [None, 9000])
@pytest.mark.parametrize("form", WRITERS)
def test_flat_and_nested(tmp_path, form, split_size):
    path, out = tmp_path / "rows", tmp_path / "out.parquet"
    WRITERS[form](FLAT, path)
    assert_is_pca_of(jobs.fit(path, split_size=split_size), X)
    assert_is_pca_of(jobs.fit(path, split_size=split_size, max_rows=1234), X[:1234])
    WRITERS[form](NESTED, path)
    assert_is_pca_of(model := jobs.fit(path, split_size=split_size), X)
    assert model.columns == ("a", "s.b", "s.t.v[0]", "s.t.v[1]")
    jobs.transform(model, path, out, keep="user_id,s,s.when", split_size=split_size)
    found = pq.read_table(out)
    assert found.select(["user_id", "s"]).to_pylist() == NESTED.select(["user_id", "s"]).to_pylist()
    assert set(found["s.when"].to_pylist()) == {"2027-01-02 03:04:05"}


@pytest.mark.parametrize("form", [*WRITERS, "CSV"])
def test_a_request_for_no_numbers(tmp_path, form):
    rows = FLAT.append_column("shop", [[f"s{i}" for i in range(N)]])
    text = rows.to_pandas().to_csv(index=False).splitlines(keepends=True)
    WRITERS.get(form, lambda _, path: save(path, "".join([*text[:99], ",,,,\n", text[0], *text[99:]])))(
        rows, tmp_path / "a"
    )
    table = Table.open(list_files([tmp_path]), Reading())
    for keep in (), ("shop",):
        request = table.requesting(Request((), keep))
        assert np.vstack([piece().X for piece in table.read(table.files[0], request)]).shape == (N, 0)
    sampled, cells = sampling.sample_with_cells(table, table.requesting(Request(("a",), keep)), len)
    assert sampled[:, 0].tolist() == [X[int(name[1:]), 0] for name in cells["shop"].to_pylist()]
    assert sampling.sample_with_cells(table, request, len)[1].num_rows > 99


def test_every_format_is_split_and_travels_to_tasks(tmp_path):
    for form in "orc", "feather", "JSON":
        WRITERS[form](NESTED, tmp_path / form)
        assert len(list(Table.open(list_files([tmp_path / form]), Reading()).splits(9000))) > 2
    assert_is_pca_of(jobs.fit(tmp_path, runner="local"), np.tile(X, (3, 1)))


@pytest.mark.parametrize("form", ["parquet", "feather"])
def test_a_tensor_is_a_vector(tmp_path, form):
    rows = pa.table({"t": pa.FixedShapeTensorArray.from_numpy_ndarray(X.reshape(N, 2, 2))})
    WRITERS[form](rows, tmp_path / "rows")
    assert_is_pca_of(jobs.fit(tmp_path), X)
    assert_is_pca_of(pca_core.fit(rows), X)


def test_a_far_time_in_orc_stops_only_a_job_that_needs_it(tmp_path):
    WRITERS["orc"](FLAT.append_column("until", [[datetime(9999, 12, 31)] * N]), tmp_path / "a.orc")
    assert_is_pca_of(model := jobs.fit(tmp_path / "a.orc"), X)
    with pytest.raises(InputError, match="from 1678 to 2261"):
        jobs.transform(model, tmp_path / "a.orc", tmp_path / "out.csv", keep="until")


def test_a_null_struct_is_gaps(tmp_path):
    rows = pa.table(
        {"s": pa.StructArray.from_arrays([X[:, 0], X[:, 1]], "ab", mask=pa.array(X[:, 2] > X[0, 2]))}
    )
    rows = rows.append_column("c", [X[:, 2]])
    pq.write_table(rows, tmp_path / "a.parquet")
    for model in jobs.fit(tmp_path), pca_core.fit(rows):
        assert_has_eigenvalues_of(model, rows.flatten())


@pytest.mark.parametrize("form", ["orc", "feather", "stream", "JSON"])
def test_a_file_that_is_cut_short(tmp_path, form):
    WRITERS[form](FLAT, path := tmp_path / f"a.{form}")
    with pytest.raises(InputError, match="cut short|line 2999: .* not one whole JSON object|line 3000: "):
        jobs.fit(save(path, path.read_bytes()[:-30]))


@pytest.mark.parametrize("form", ["orc", "feather", "JSON"])
def test_a_bad_value_is_placed(tmp_path, form):
    WRITERS[form](FLAT.set_column(1, "b", [np.where(np.arange(N) == 2000, 1e200, X[:, 1])]), tmp_path / "a")
    with pytest.raises(InputError, match="(row|line) 2001, column 'b'"):
        jobs.fit(tmp_path, split_size=9000)


ROWS = FLAT.to_pylist()


def changed(**cells):
    return lines([*ROWS[:1500], ROWS[1500] | cells, *ROWS[1501:]])


JSON_FORMS = {
    "keys in any order": lines(
        dict(sorted(row.items(), reverse=i % 500 == 499)) for i, row in enumerate(ROWS)
    ),
    "mark, CRLF and blank lines": "\ufeff" + lines(ROWS).replace("\n", "\r\n\r\n"),
    "CR, and no final one": lines(ROWS).replace("\n", "\r").rstrip(),
    "UTF-16": lines(ROWS).encode("utf-16"),
    "a number in quotes": changed(b=str(X[1500, 1])),
    "a late key with text": changed(error="timed out: a, b"),
    "text with colons and commas": lines(
        {"t": "03:04" + ", x" * (i == 1500)} | row for i, row in enumerate(ROWS)
    ),
    "ids of two sorts": lines({"name": i if i % 3 == 0 else f"n{i}"} | row for i, row in enumerate(ROWS)),
}


@pytest.mark.parametrize("form", JSON_FORMS)
def test_json_as_programs_write_it(tmp_path, form):
    assert_is_pca_of(jobs.fit(save(tmp_path / "a.json", JSON_FORMS[form]), split_size=50_000), X)


def test_json_with_absent_keys_and_late_fractions(tmp_path):
    rows = [
        {"a": a if i == 1500 else round(a), "b": b} | ({"c": c} if i % 5 else {})
        for i, (a, b, c, _) in enumerate(X)
    ]
    model = jobs.fit(save(tmp_path / "a.jsonl", lines(rows)))
    assert_has_eigenvalues_of(model, pa.table(pd.DataFrame(rows)))


@pytest.mark.parametrize("more", [{}, {"tags": ["x"]}], ids=["flat", "nested"])
@pytest.mark.parametrize("gap", [None, float("nan")])
def test_json_with_gaps_and_text(tmp_path, more, gap):
    rows = [{"name": f"é:{i}" if i % 9 else None} | row | more for i, row in enumerate(ROWS)]
    rows = [row | {"b": gap} if i % 5 == 1 else row for i, row in enumerate(rows)]
    path = save(tmp_path / "a.jsonl", lines(rows[1:], ensure_ascii=False))
    assert_has_eigenvalues_of(model := jobs.fit(path, split_size=300), pa.table(pd.DataFrame(rows[1:])))
    jobs.transform(model, path, tmp_path / "out.parquet", keep="name", split_size=3000)
    assert pq.read_table(tmp_path / "out.parquet")["name"].to_pylist() == [row["name"] for row in rows[1:]]


def test_a_number_under_a_late_key_is_never_lost(tmp_path):
    rows = [row | ({"e": row["a"] ** 2} if 1400 <= i < 1600 else {}) for i, row in enumerate(ROWS)]
    path = save(tmp_path / "a.jsonl", lines(rows))
    with pytest.raises(InputError, match="line 1401, column 'e'.*--all-keys"):
        jobs.fit(path)
    assert_has_eigenvalues_of(jobs.fit(path, all_keys=True), pa.table(pd.DataFrame(rows)))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"a": 1, "b": "oops", "c": 1, "d": 1}', "'b' is \"oops\", not a number"),
        ('{"a": 1, "b": 2, "c": 1, "d": 1', "not one whole JSON object"),
        ('{"a": 1, "a": 2, "c": 1, "d": 1}', "'a' comes twice"),
        ("[1, 2, 3, 4]", "not one whole JSON object"),
        ("null", "not one whole JSON object"),
    ],
)
def test_a_bad_line_of_json(tmp_path, line, message):
    path = save(tmp_path / "a.jsonl", f"{lines(ROWS[:1500])}\n{line}\n{lines(ROWS[1500:])}")
    with pytest.raises(InputError, match=f"line 1502: .*{message}"):
        jobs.fit(path, split_size=50_000)
    assert_is_pca_of(jobs.fit(path, max_bad_rows=1), X)


@pytest.mark.parametrize(
    ("start", "name"),
    [
        (b"Obj\x01", "Avro"),
        (b"SEQ\x06", "SequenceFile"),
        (b"\x89LZO\0", "LZO"),
        (b"\x0a\x23\xd7\xce", "recordIO"),
    ],
)
def test_other_formats_are_refused_by_name(tmp_path, start, name):
    with pytest.raises(InputError, match=name):
        jobs.fit(save(tmp_path / "part-0", start + bytes(99)))


def test_a_header_that_begins_like_a_format(tmp_path):
    for name in "ORCID", "SEQ", "Object":
        assert_is_pca_of(jobs.fit(save(tmp_path / "a.csv", csv_text(X, [name, *"bcd"]))), X)


def test_a_column_that_some_files_lack_is_gaps(tmp_path):
    parts = [
        FLAT[:1000].drop("d"),
        FLAT[1000:2000].append_column("shop", [["x"] * 1000]),
        FLAT[2000:].drop("a"),
    ]
    (tmp_path / "in").mkdir()
    for form, part in zip(("parquet", "orc"), parts, strict=False):
        WRITERS[form](part, tmp_path / f"in/{len(form)}")
    save(tmp_path / "in/9.csv", csv_text(X[2000:, 1:], "bcd"))
    with pytest.warns(Note, match="is not in 1 of 3 files") as told:
        model = jobs.fit(tmp_path / "in")
    assert sorted(str(note.message)[:3] for note in told) == ["'a'", "'d'"]
    assert_has_eigenvalues_of(model, pa.concat_tables(parts, promote_options="default"))
    assert_has_eigenvalues_of(
        jobs.fit(tmp_path / "in", columns="d,b"), pa.concat_tables(parts, promote_options="default"), "db"
    )
    assert jobs.transform(model, tmp_path / "in", tmp_path / "out.parquet", keep="shop") == N
    assert pq.read_table(tmp_path / "out.parquet")["shop"].null_count == 2000


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [("abcd", "axyz", "shares too few"), ("abcd", "", "without names"), ("", "", "without names")],
)
def test_files_that_are_not_one_table(tmp_path, first, second, message):
    save(tmp_path / "1.csv", csv_text(X, first))
    save(tmp_path / "2.csv", csv_text(X if second else X[:, :3], second))
    with pytest.raises(InputError, match=message):
        jobs.fit(tmp_path)


def test_lists_of_two_lengths_are_not_one_column(tmp_path):
    for width in 3, 4:
        pq.write_table(pa.table({"v": X[:, :width].tolist()}), tmp_path / f"{width}.parquet")
    with pytest.raises(InputError, match="lists are shorter"):
        jobs.fit(tmp_path)
