"""Delta Lake and Iceberg tables give the PCA of what their own libraries read."""

import json
import shutil
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import jobs
from pca_core import InputError
from tests.lakes import Delta, Iceberg, assert_has_eigenvalues_of, day, rows_of

both = pytest.mark.parametrize("kind", [Delta, Iceberg])


def history(lake):
    """Changes the table, and stops after each change."""
    for number in 0, 1, 1, 2:
        lake.append(rows_of(number, seed=number + len(lake.read()) if number else 0))
    yield
    lake.overwrite(rows_of(0, seed=9))
    yield
    lake.delete(f"a > {pc.quantile(lake.read()['a'], 0.8)[0]}")
    yield
    lake.compact()
    yield
    lake.append(rows_of(3, columns="abcd"))
    yield


@both
def test_after_each_change_and_back_in_time(tmp_path, kind):
    lake, seen = kind(tmp_path / "a b%41", tmp_path), {}
    for _ in history(lake):
        seen[lake.snapshot] = lake.read()
        assert_has_eigenvalues_of(jobs.fit(lake.uri), lake.read())
    for snapshot, rows in seen.items():
        assert_has_eigenvalues_of(jobs.fit(lake.uri, snapshot=snapshot), rows)
    with pytest.raises(InputError, match="99"):
        jobs.fit(lake.uri, snapshot=99)


@both
def test_on_s3_with_tasks_as_processes(tmp_path, bucket, kind):
    *_, _ = history(lake := kind(f"{bucket.uri}/t", tmp_path))
    where = f"dt <> '{day(1)}'"
    assert_has_eigenvalues_of(
        jobs.fit(lake.uri, runner="local", where=where), lake.read().filter(pc.field("dt") != day(1))
    )


def test_iceberg_by_catalog_and_by_metadata_file(tmp_path, monkeypatch):
    from pyiceberg import catalog
    from pyiceberg.utils.config import Config

    lake = Iceberg(tmp_path / "t", tmp_path)
    lake.append(rows_of(0))
    first = lake.table.metadata_location
    lake.append(rows_of(1))
    monkeypatch.setenv("PYICEBERG_CATALOG__OURS__URI", lake.catalog_uri)
    monkeypatch.setattr(catalog, "_ENV_CONFIG", Config())
    assert_has_eigenvalues_of(jobs.fit("iceberg://ours/db.t"), lake.read())
    assert_has_eigenvalues_of(jobs.fit(first), rows_of(0))
    with pytest.raises(InputError, match="db.none"):
        jobs.fit("iceberg://ours/db.none")
    shutil.copy(first, lake.table.metadata_location.replace(".metadata", "-lost.metadata"))
    with pytest.raises(InputError, match="only its catalog knows"):
        jobs.fit(lake.uri)


def test_iceberg_columns_go_by_id(tmp_path):
    from pyiceberg.types import DoubleType

    lake = Iceberg(tmp_path / "t", tmp_path)
    lake.append(rows_of(0, columns="abcd"))
    for old, new in ("a", "x"), ("b", "a"), ("x", "b"), ("d", "order_id"):
        lake.table.update_schema().rename_column(old, new).commit()
    lake.table.update_schema().delete_column("c").commit()
    lake.table.update_schema().add_column("c", DoubleType()).commit()
    lake.append(rows_of(1, columns=["a", "b", "c", "order_id"]))
    assert_has_eigenvalues_of(jobs.fit(lake.uri), lake.read())


def test_iceberg_delete_files(tmp_path):
    """pyiceberg reads them and writes none."""
    from pyiceberg.manifest import DataFile, DataFileContent, FileFormat

    (lake := Iceberg(tmp_path / "t", tmp_path)).append(rows_of(0))
    (task,) = lake.table.scan().plan_files()

    def delete(content, rows):
        pq.write_table(rows, path := tmp_path / f"t/data/{content.name}.parquet")
        facts = {"file_path": str(path), "record_count": len(rows), "file_size_in_bytes": path.stat().st_size}
        file = DataFile.from_args(
            content=content, file_format=FileFormat.PARQUET, partition=task.file.partition, **facts
        )
        file.spec_id = task.file.spec_id
        with lake.table.transaction() as change, change.update_snapshot().fast_append() as snapshot:
            snapshot.append_data_file(file)

    delete(
        DataFileContent.POSITION_DELETES,
        pa.table({"file_path": [task.file.file_path] * 3, "pos": [0, 9, 39]}),
    )
    assert len(lake.read()) == 37
    assert_has_eigenvalues_of(jobs.fit(lake.uri), lake.read())
    delete(DataFileContent.EQUALITY_DELETES, rows_of(0).select(["user_id"])[:1])
    with pytest.raises(InputError, match="Iceberg table with equality deletes"):
        jobs.fit(lake.uri)


def test_iceberg_widens_a_column(tmp_path):
    from pyiceberg.types import LongType

    lake = Iceberg(tmp_path / "t", tmp_path)
    lake.append(rows_of(0).append_column("n", pa.array(range(40), pa.int32())))
    lake.table.update_schema().update_column("n", LongType()).commit()
    lake.append(rows_of(1).append_column("n", [[2**40] * 40]))
    jobs.transform(jobs.fit(lake.uri), lake.uri, tmp_path / "out.parquet", keep="n", where="n > 37")
    assert pq.read_table(tmp_path / "out.parquet")["n"].to_pylist() == [38, 39] + [2**40] * 40


@both
def test_a_day_that_the_table_lacks_has_its_schema(tmp_path, kind):
    (lake := kind(tmp_path / "t", tmp_path)).append(rows_of(0))
    for number in 0, 1:
        options = {"keep": "user_id,ts", "partition_by": "dt", "where": f"dt = date '{day(number)}'"}
        jobs.transform(jobs.fit(lake.uri), lake.uri, tmp_path / "out", **options)
    assert len({str(pq.read_schema(x)) for x in sorted(tmp_path.glob("out/*/part-00000.parquet"))}) == 1
    assert sorted(x.name for x in (tmp_path / "out").iterdir()) == [
        "_SUCCESS",
        f"dt={day(0)}",
        f"dt={day(1)}",
    ]


def test_delta_deletion_vectors(tmp_path):
    """deltalake reads them and writes none, so this one is made as the protocol says."""
    from deltalake import QueryBuilder
    from pyroaring import BitMap64

    lake = Delta(tmp_path / "t", **{"delta.enableDeletionVectors": "true"})
    lake.append(rows_of(0, 5000))
    bitmap = (1681511377).to_bytes(4, "little") + BitMap64(range(1, 4000, 3)).serialize()
    ends = (number.to_bytes(4, "big") for number in (len(bitmap), zlib.crc32(bitmap)))
    (tmp_path / "t/rows.bin").write_bytes(b"\1" + bitmap.join(ends))
    log = (tmp_path / f"t/_delta_log/{0:020}.json").read_text()
    (add,) = (x["add"] for x in map(json.loads, log.splitlines()) if "add" in x)
    vector = {"storageType": "p", "pathOrInlineDv": (tmp_path / "t/rows.bin").as_uri(), "offset": 1}
    vector |= {"sizeInBytes": len(bitmap), "cardinality": 1333}
    actions = {"remove": {"path": add["path"], "dataChange": True}}, {"add": add | {"deletionVector": vector}}
    (tmp_path / f"t/_delta_log/{1:020}.json").write_text("\n".join(map(json.dumps, actions)))
    rows = pa.table(QueryBuilder().register("t", lake.table).execute("select * from t").read_all())
    assert len(rows) == 5000 - 1333
    for runner in "inline", "local":
        assert_has_eigenvalues_of(jobs.fit(lake.uri, runner=runner), rows)


def test_delta_columns_that_swap_their_names(tmp_path):
    """As after Spark's RENAME COLUMN: files and statistics keep the old names."""
    (lake := Delta(tmp_path / "t")).append(
        rows := rows_of(0).set_column(2, "a", [np.arange(40.0) ** 2 + 1e4])
    )
    log = (tmp_path / f"t/_delta_log/{0:020}.json").read_text()
    (metadata,) = (x["metaData"] for x in map(json.loads, log.splitlines()) if "metaData" in x)
    schema = json.loads(metadata["schemaString"])
    for i, field in enumerate(schema["fields"], 1):
        field["metadata"] = {"delta.columnMapping.id": i, "delta.columnMapping.physicalName": field["name"]}
        field["name"] = {"a": "b", "b": "a"}.get(field["name"], field["name"])
    mapping = {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "6"}
    metadata |= {"schemaString": json.dumps(schema), "configuration": mapping}
    actions = {"protocol": {"minReaderVersion": 2, "minWriterVersion": 5}}, {"metaData": metadata}
    (tmp_path / f"t/_delta_log/{1:020}.json").write_text("\n".join(map(json.dumps, actions)))
    assert_has_eigenvalues_of(model := jobs.fit(lake.uri, where="b >= 1e4"), rows)
    assert model.mean[model.columns.index("b")] > 1e4
    next(tmp_path.glob("t/dt=*/*.parquet")).unlink()
    assert jobs.transform(model, lake.uri, tmp_path / "out.csv", where="b < 1e4") == 0


def test_a_delta_feature_that_is_not_applied_is_refused_by_name(tmp_path):
    (lake := Delta(tmp_path / "t")).append(rows_of(0))
    features = {"readerFeatures": ["newThing"], "writerFeatures": ["newThing"]}
    protocol = {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7} | features}
    (tmp_path / f"t/_delta_log/{1:020}.json").write_text(json.dumps(protocol))
    with pytest.raises(InputError, match="newThing"):
        jobs.fit(lake.uri)


def test_a_partition_is_a_column_like_any_other(tmp_path):
    from deltalake import write_deltalake

    rows = rows_of(0).append_column("size", pa.array([1, 5, None, 7] * 10, pa.int32()))
    rows = rows.append_column("shop", pa.array(["a/b %c", "007"] * 20))
    write_deltalake(tmp_path / "t", rows, partition_by=["size", "shop"])
    model = jobs.fit(tmp_path / "t")
    assert_has_eigenvalues_of(model, rows, ["a", "b", "c", "size"])
    jobs.transform(
        model, tmp_path / "t", tmp_path / "out.parquet", keep=(kept := ["user_id", "size", "shop"])
    )
    assert pq.read_table(tmp_path / "out.parquet").sort_by("user_id").select(kept) == rows.select(kept)


@both
@pytest.mark.parametrize(
    "where", ["dt = '2027-01-02'", "ts >= '2027-01-02 00:00:39.1234' and ts < date '2027-01-03'"]
)
def test_where_opens_only_the_files_that_it_needs(tmp_path, kind, where):
    model, lake = jobs.fit(_saved(tmp_path)), kind(tmp_path / "t", tmp_path)
    lake.append(pa.concat_tables(map(rows_of, range(3))))
    for file in tmp_path.glob("t/**/dt=2027-01-0[13]/*.parquet"):
        file.unlink()
    assert jobs.transform(model, lake.uri, tmp_path / "out.csv", where=where) == (1 if "ts" in where else 40)


def _saved(folder):
    pq.write_table(rows_of(0), folder / "rows.parquet")
    return folder / "rows.parquet"


def test_a_snapshot_needs_one_table(tmp_path):
    with pytest.raises(InputError, match="--snapshot needs one"):
        jobs.fit(_saved(tmp_path), snapshot=1)
