"""A value means the same on the way in, and on the way out."""

import json
from datetime import datetime, timezone

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import dump_svmlight_file

import jobs
import pca_core
from pca_core import InputError
from tests.commands import csv_text, save
from tests.reference import assert_is_pca_of, correlated, svd_pca

X = correlated(60, 3)
FRAME = pd.DataFrame(X, columns=list("abc"))
SCORES = svd_pca(X)[2]
SPARK = b"org.apache.spark.sql.parquet.row.metadata"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("form", ["float32", "mixed", "lists", "array", "wide"])
def test_a_gap_code_in_float32(form):
    rows = (correlated(60, 1100) if form == "wide" else X).astype(np.float32)
    rows[7, 1] = -999.9
    frame = pd.DataFrame(rows).add_prefix("c")
    mixed = frame.astype({"c0": float})
    data = {"float32": frame, "lists": pd.DataFrame({"v": list(rows)}), "array": rows}.get(form, mixed)
    models = [pca_core.fit(data, na_values=[-999.9], missing="drop", components=2)]
    assert np.isnan(np.asarray(models[0].transform(data))[7]).all()
    if form != "array":
        data.to_parquet("a.parquet")
        models.append(jobs.fit("a.parquet", na_values=[-999.9], missing="drop", components=2))
    for model in models:
        assert_is_pca_of(model, np.delete(rows, 7, axis=0).astype(float))


def test_a_gap_code_is_not_rounded_for_float64():
    frame = FRAME.assign(a=[1e8, *FRAME["a"][1:]], b=FRAME["b"].astype(np.float32))
    assert pca_core.fit(frame, na_values=[99_999_999]).missing == {}


def test_sparks_timestamps_vectors_and_null_partitions_are_kept(tmp_path):
    times = [datetime(9999, 12, 31, tzinfo=timezone.utc), datetime(1, 1, 2, tzinfo=timezone.utc)] * 30
    vector = {"type": 1, "size": None, "indices": None, "values": [1.0, 2.0]}
    parts = [
        ("type", pa.int8()),
        ("size", pa.int32()),
        ("indices", pa.list_(pa.int32())),
        ("values", pa.list_(pa.float64())),
    ]
    table = (
        pa.table(FRAME)
        .append_column("t", pa.array(times))
        .append_column("v", pa.array([vector] * 60, pa.struct(parts)))
    )
    types = {"t": "timestamp", "v": {"type": "udt", "class": "org.apache.spark.ml.linalg.VectorUDT"}}
    fields = [{"name": name, "type": types.get(name, "double")} for name in table.column_names]
    (folder := tmp_path / "in/d=__HIVE_DEFAULT_PARTITION__").mkdir(parents=True)
    with pq.ParquetWriter(
        folder / "a.parquet", table.schema, use_deprecated_int96_timestamps=True, store_schema=False
    ) as writer:
        writer.write_table(table, row_group_size=20)
        writer.add_key_value_metadata({SPARK: json.dumps({"type": "struct", "fields": fields})})
    for launch in ({}, {"split_size": 100}):
        jobs.transform(
            jobs.fit("in", columns="a,b,c", components=1), "in", "out.parquet", keep="t,v,d", **launch
        )
        out = pq.read_table("out.parquet")
        assert out.select(["t", "v", "d"]).to_pydict() == {"t": times, "v": [vector] * 60, "d": [None] * 60}
        described = json.loads(out.schema.metadata[SPARK])["fields"]
        assert [field["type"] for field in described] == [*types.values(), "string", "double"]


@pytest.mark.parametrize("last", ["", ",,,\n"], ids=["as saved", "mended"])
def test_backslashes_in_sparks_csv(tmp_path, last):
    cells = {
        r'"say \"hi\""': 'say "hi"',
        r'"C:\\a,b"': r"C:\a,b",
        r"\\host\x": r"\\host\x",
        '"\\\\\n\\\\"': "\\\n\\",
    }
    lines = csv_text(X).splitlines()
    notes = ["note", *list(cells) * 15]
    path = save(tmp_path / "a.csv", "".join(f"{a},{b}\n" for a, b in zip(lines, notes, strict=True)) + last)
    jobs.transform(jobs.fit(path), path, "out.parquet", keep="note")
    assert list(pd.read_parquet("out.parquet")["note"]) == list(cells.values()) * 15


def test_escaped_quotes_that_the_head_does_not_show(tmp_path):
    text = "a,b,note\n" + "1,2,x\n3,1,x\n" * 9000 + '2,2,"say \\"hi\\" now"\n' + "1,2,x\n" * 9000
    model = jobs.fit(path := save(tmp_path / "a.csv", text))
    with pytest.raises(InputError, match="line 18002.*--quotes backslash"):
        jobs.transform(model, path, "out.parquet", keep="note")
    jobs.transform(model, path, "out.parquet", keep="note", quotes="backslash")
    assert pd.read_parquet("out.parquet")["note"][18000] == 'say "hi" now'


def test_unnamed_columns_must_be_as_many_or_be_named(tmp_path):
    model = jobs.fit(save(tmp_path / "three.csv", csv_text(X, [])), components=3)
    save(tmp_path / "four.csv", csv_text(np.column_stack([X[::-1, 0], X]), []))
    with pytest.raises(InputError, match="4 columns without names.*had 3.*--names"):
        jobs.transform(model, "four.csv", "out.csv")
    jobs.transform(model, "four.csv", "out.csv", names="id,x1,x2,x3")
    assert_allclose(pd.read_csv("out.csv"), SCORES, atol=1e-9)


@pytest.mark.parametrize("model_base", [0, 1])
def test_libsvm_that_counts_from_the_other_index(model_base):
    for name, base in (("fit.svm", model_base), ("new.svm", 1 - model_base)):
        dump_svmlight_file(X, np.zeros(60), name, zero_based=not base)
    model = jobs.fit("fit.svm", components=3)
    with pytest.raises(InputError, match=f"counts from {model_base}.*--index-base {1 - model_base}"):
        jobs.transform(model, "new.svm", "out.csv")
    jobs.transform(model, "new.svm", "out.csv", index_base=1 - model_base)
    assert_allclose(pd.read_csv("out.csv"), SCORES, atol=1e-9)


@pytest.mark.parametrize("before", [1, 8, 40])
def test_a_file_reads_the_same_wherever_it_stands(tmp_path, before):
    def folder(name, usual, odd):
        for i in range(before):
            save(tmp_path / name / f"{i:02}.csv", usual(np.roll(X, i, axis=0)))
        save(tmp_path / name / "z.csv", odd)
        return name

    with pytest.raises(InputError, match="z.csv.*thousands separator"):
        jobs.fit(
            folder("points", lambda rows: csv_text(rows, delimiter=";"), "a;b;c\n1.018;2;3\n2.500;1;4\n")
        )
    with pytest.raises(InputError, match="z.csv.*years"):
        jobs.fit(folder("years", lambda rows: csv_text(rows, []), csv_text(X, ["2019", "2020", "2021"])))
    quoted = folder("quotes", lambda rows: "a,b,note\n1,2,x\n3,5,y\n", 'a,b,note\n2,2,x\n4,1,"5\\" disk"\n')
    jobs.transform(jobs.fit(quoted), quoted, "out.parquet", keep="note")
    assert list(pd.read_parquet("out.parquet")["note"])[-1] == '5" disk'


def test_the_order_of_the_inputs_does_not_order_the_columns(tmp_path):
    paths = [
        save(tmp_path / "1.csv", csv_text(X[:30])),
        save(tmp_path / "2.csv", csv_text(X[30:, ::-1], "CBA")),
    ]
    assert jobs.fit(paths).columns == jobs.fit(paths[::-1]).columns == ("a", "b", "c")


def test_scores_know_their_whitening_and_their_model():
    FRAME.to_csv("a.csv", index=False)
    model, other = jobs.fit("a.csv", components=3), jobs.fit("a.csv", components=3, scale=False)
    for options in ({"whiten": True}, {"whiten": True, "vector": "v"}, {}):
        jobs.transform(model, "a.csv", "scores.parquet", **options)
        jobs.reconstruct(model, "scores.parquet", "rows.parquet")
        assert_allclose(pd.read_parquet("rows.parquet"), X, atol=1e-9)
    with pytest.raises(InputError, match="not whitened"):
        jobs.reconstruct(model, "scores.parquet", "rows.parquet", whiten=True)
    with pytest.raises(InputError, match="another model's scores"):
        jobs.reconstruct(other, "scores.parquet", "rows.parquet")


def test_text_that_looks_whitened_is_asked_about():
    FRAME.to_csv("a.csv", index=False)
    jobs.transform(model := jobs.fit("a.csv", components=3), "a.csv", "scores.csv", whiten=True)
    with pytest.raises(InputError, match="pass --whiten, or --no-whiten"):
        jobs.reconstruct(model, "scores.csv", "rows.csv")
    jobs.reconstruct(model, "scores.csv", "rows.csv", whiten=True)
    assert_allclose(pd.read_csv("rows.csv"), X, atol=1e-9)


def test_a_name_that_a_spreadsheet_would_run_reads_back():
    FRAME.rename(columns={"a": "-log10(p)"}).to_csv("a.csv", index=False)
    jobs.reconstruct(model := jobs.fit("a.csv", components=3), "a.csv", "rows.csv")
    jobs.transform(model, "rows.csv", "scores.csv")
    assert_allclose(pd.read_csv("scores.csv"), SCORES, atol=1e-9)
    assert jobs.fit("rows.csv").columns == model.columns
