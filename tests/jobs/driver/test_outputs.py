"""Folders and partitions of output: what replaces what, and what other engines read of them."""

import json
import os
from datetime import date

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from pyarrow import csv, orc

import jobs
import pca_core
from pca_core import InputError, JobError
from pca_core.base import storage
from pca_core.tables import parts
from tests.commands import mrpca, save
from tests.lakes import Delta, Iceberg, day, rows_of
from tests.reference import svd_pca

ROWS = pa.concat_tables(map(rows_of, range(3)))
MODEL = pca_core.fit(ROWS.select(list("abc")), components=2)
KEPT = ["user_id", "ts", "dt"]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pq.write_to_dataset(ROWS, "in", partition_cols=["dt"])


def by_duckdb(out):
    with duckdb.connect() as database:
        database.sql("set timezone = 'UTC'")
        suffix = next(os.path.splitext(x)[1] for _, _, names in os.walk(out) for x in names if "part-" in x)
        return pa.table(database.sql(f"from '{out}/**/part-*{suffix}' order by user_id"))


def files_in(uri):
    below = (
        x
        for entry in storage.children(uri)
        for x in (files_in(entry.uri) if entry.kind == "folder" else [entry.uri])
    )
    return {x: storage.read(x) for x in below}


def sources(tmp_path):
    """The same rows in each typed format."""
    orc.write_table(ROWS, "in.orc")
    for lake in Delta(tmp_path / "delta"), Iceberg(tmp_path / "iceberg", tmp_path):
        lake.append(ROWS)
    return ["in", "in.orc", "delta", "iceberg"]


def outputs(tmp_path):
    """Every kind: by each verb, from each source, in each form."""
    csv.write_csv(ROWS, "in.csv")
    cases = [(source, "parquet", by) for source in sources(tmp_path) for by in ((), "dt")]
    cases += [(source, "csv", by) for source in ("in", "in.csv") for by in ((), "dt")]
    for i, (source, form, by) in enumerate(cases):
        jobs.transform(
            MODEL, source, f"out{i}", keep=KEPT, output_format=form, partition_by=by, outliers=True
        )
        yield f"out{i}", form
    jobs.transform(MODEL, "in", "vectors", keep=KEPT, vector="v", partition_by="dt")
    jobs.reconstruct(MODEL, "delta", "rows", keep=KEPT, partition_by="dt")
    jobs.impute(MODEL, "iceberg", "filled", partition_by="dt")
    yield from ((out, "parquet") for out in ("vectors", "rows", "filled"))


def test_duckdb_reads_every_kind(tmp_path):
    for out, _ in outputs(tmp_path):
        found = by_duckdb(out)
        assert found.select(KEPT).to_pylist() == ROWS.select(KEPT).to_pylist(), out
        if "PC1" in found.schema.names:
            assert_allclose(found["PC1"], svd_pca(np.array(ROWS.select(list("abc"))))[2][:, 0], atol=1e-10)


@pytest.mark.spark
def test_spark_reads_every_kind(tmp_path, spark):
    def read(out, form="parquet"):
        return spark.read.format(form).options(header=True, inferSchema=True).load(str(tmp_path / out))

    for out, form in outputs(tmp_path):
        assert (
            read(out, form).select(KEPT).sort("user_id").toArrow().to_pylist()
            == ROWS.select(KEPT).to_pylist()
        ), out
    spark.createDataFrame(ROWS).write.partitionBy("dt").orc(str(tmp_path / "by-spark.orc.d"))
    spark.createDataFrame(ROWS).write.partitionBy("dt").parquet(str(tmp_path / "by-spark"))
    for source in "by-spark", "by-spark.orc.d":
        jobs.transform(MODEL, source, "one.parquet", keep=KEPT)
        found = read("one.parquet").select(KEPT).sort("user_id")
        assert found.toArrow().cast(ROWS.select(KEPT).schema) == ROWS.select(KEPT)
    for i, options in enumerate([{}, {"partition_by": "dt"}, {"partition_by": "dt", "where": "a > 1e9"}]):
        jobs.transform(MODEL, "by-spark", f"none{i}", keep=KEPT, **{"where": "dt = '2027-02-01'"} | options)
        assert (read(f"none{i}").count(), read(f"none{i}").dtypes[:2]) == (
            0,
            [("user_id", "bigint"), ("ts", "timestamp")],
        )
    pq.write_table(ROWS.append_column("shop", [ODD * 20]), "odd.parquet")
    jobs.transform(MODEL, "odd.parquet", "odd", keep="user_id", partition_by="shop")
    assert [row.shop for row in read("odd").sort("user_id").collect()] == ODD * 20


ODD = ["a/b", "50% = x:y", "São Paulo", "..", None, "+1 #"]


def test_any_text_names_a_partition(monkeypatch):
    monkeypatch.setattr(parts, "HELD_BYTES", 2000)
    pq.write_table(rows := ROWS.append_column("shop", [ODD * 20]), "odd.parquet", row_group_size=30)
    jobs.transform(MODEL, "odd.parquet", "out", keep="user_id", partition_by="shop,dt", split_size=3000)
    assert (
        by_duckdb("out").select(["user_id", "shop", "dt"]).to_pylist()
        == rows.select(["user_id", "shop", "dt"]).to_pylist()
    )


@pytest.fixture(params=["disk", "s3"])
def out(request, tmp_path):
    return f"{request.getfixturevalue('bucket').uri}/out" if request.param == "s3" else str(tmp_path / "out")


def test_a_backfill_replaces_only_its_days(out):
    def run(where, **options):
        return jobs.transform(MODEL, "in", out, keep="user_id", partition_by="dt", where=where, **options)

    assert run(f"dt < '{day(2)}'", split_size=1) + run(f"dt = '{day(2)}'") == 120
    before = files_in(out)
    with pytest.raises(InputError, match=f"dt={day(1)} exists; pass --overwrite"):
        run(f"dt >= '{day(1)}'")
    assert (run("true", overwrite=True), files_in(out)) == (120, before)
    assert run(f"dt = '{day(1)}' and user_id % 2 = 0", overwrite=True) == 20
    assert run(f"dt = '{day(2)}' and a > 1e9", overwrite=True) == 0
    counts = {
        x[len(out) :]: len(pq.read_table(pa.py_buffer(data))) for x, data in files_in(out).items() if data
    }
    assert counts == {f"/dt={day(i)}/part-00000.parquet": n for i, n in enumerate([40, 20, 0])}


def test_overwrite_leaves_no_old_part(out):
    jobs.transform(MODEL, "in", out, split_size=1)
    with pytest.raises(InputError, match="--overwrite"):
        jobs.transform(MODEL, "in", out)
    jobs.transform(MODEL, "in", out, overwrite=True, output_format="csv")
    assert sorted(files_in(out)) == [f"{out}/_SUCCESS", f"{out}/part-00000.csv"]


def test_the_old_folder_stays_if_the_run_fails(tmp_path, monkeypatch):
    jobs.transform(MODEL, "in", out := str(tmp_path / "out"))
    os.chmod(out, 0o750)
    before, move = files_in(out), storage.move
    with pytest.raises(InputError, match="line 3"):
        jobs.transform(MODEL, ["in", save(tmp_path / "z.csv", "a,b,c\n1,2,3\n1,x,3\n")], out, overwrite=True)
    with monkeypatch.context() as patch:
        patch.setattr(storage, "move", lambda a, b: move(a + "?" * a.endswith("/new"), b))
        with pytest.raises(JobError, match="the finished work is kept"):
            jobs.transform(MODEL, "in", out, overwrite=True, keep="dt")
    assert files_in(out) == before
    assert list(tmp_path.glob(".out.*/*"))
    jobs.transform(MODEL, "in", out, overwrite=True)
    assert os.stat(out).st_mode & 0o777 == 0o750


@pytest.mark.parametrize(
    ("held", "options", "message"),
    [
        ("notes.txt", {}, "no part of a table"),
        ("_delta_log/0.json", {}, "no part of a table"),
        ("part-00000.parquet", {"partition_by": "dt"}, "no table of .parquet parts partitioned by dt"),
        ("dt=1/part-00000.csv", {"partition_by": "dt"}, "no table of .parquet parts"),
        ("dt=1/h=1/part-00000.parquet", {"partition_by": "dt"}, "no table of .parquet parts"),
    ],
)
def test_overwrite_spares_what_is_no_such_output(tmp_path, held, options, message):
    save(tmp_path / "out" / held, "precious")
    with pytest.raises(InputError, match=message):
        jobs.transform(MODEL, "in", "out", overwrite=True, **options)
    assert list(files_in(str(tmp_path / "out")).values()) == [b"precious"]


def test_an_input_is_never_replaced():
    for source, out in ("in", "in"), (f"in/dt={day(0)}", "in"), ("*/dt=*/*.parquet", "in"):
        with pytest.raises(InputError, match="holds an input"):
            jobs.transform(MODEL, source, out, overwrite=True, where="dt = '2030-01-01'")


@pytest.mark.parametrize("by", [(), "dt"])
def test_a_day_without_rows_has_the_schema(by):
    os.mkdir("in/dt=2027-02-01")
    pq.write_table(ROWS.drop("dt")[:0], "in/dt=2027-02-01/part-0.parquet")
    jobs.transform(MODEL, "in/dt=2027-01-01", "full", keep=KEPT, partition_by=by, outliers=True, explain=True)
    assert (
        jobs.transform(
            MODEL, "in/dt=2027-02-01", "none", keep=KEPT, partition_by=by, outliers=True, explain=True
        )
        == 0
    )
    full, none = (
        f"{out}{f'/dt={dt}' * bool(by)}/part-00000.parquet"
        for out, dt in [("full", day(0)), ("none", date(2027, 2, 1))]
    )
    assert pq.read_schema(none) == pq.read_schema(full)


def test_kept_columns_of_a_changing_table(tmp_path):
    lake = Iceberg(tmp_path / "t", tmp_path)
    lake.append(rows_of(0).append_column("s", [[{"old": i} for i in range(40)]]))
    lake.table.update_schema().rename_column("s.old", "new").commit()
    lake.append(rows_of(1).append_column("shop", [["x"] * 40]))
    jobs.transform(MODEL, lake.uri, "out.parquet", keep="user_id,s,shop")
    expected = lake.read().select(["user_id", "s", "shop"]).sort_by("user_id")
    assert pq.read_table("out.parquet").select(range(3)).to_pylist() == expected.to_pylist()


def test_json_tells_a_scheduler_of_the_run(tmp_path):
    (lake := Delta(tmp_path / "t")).append(ROWS)
    lake.append(rows_of(3, columns="abcd"))
    fitted = json.loads(mrpca("fit", "t", "-o", "m.npz", "--json", "--missing", "mean").stdout)
    assert 0 < fitted.pop("seconds") < 60
    assert "'d' is not in 3 of 4 files" in fitted.pop("notes")[0]
    assert fitted == {"rows": 160, "files": 4, "snapshot": "1", "job_ids": []}
    assert pca_core.load("m.npz").snapshot == "1"
    scored = json.loads(
        mrpca("transform", "m.npz", "t", "-o", "out", "--json", "--where", "dt > '2027-01-03'").stdout
    )
    assert (scored["rows"], scored["files"]) == (len(lake.read().filter(pc.field("dt") > day(2))), 1)
    assert (
        "--json needs standard output" in mrpca("transform", "m.npz", "t", "-o", "-", "--json", code=2).stderr
    )
