"""No row is lost, and none counts twice."""

import os
import shutil

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import jobs
import pca_core
from pca_core import InputError
from tests.commands import csv_text, mrpca, save
from tests.reference import assert_is_pca_of, correlated

X = correlated(120, 3)
FRAME = pd.DataFrame(X, columns=list("abc"))


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


LAKES = {
    "Delta Lake": ["_delta_log/00000000000000000000.json", "d=1/old.parquet", "d=1/new.parquet"],
    "Iceberg": ["metadata/00001-9f.metadata.json", "data/old.parquet", "data/new.parquet"],
    "Hudi": [".hoodie/hoodie.properties", "d=1/old.parquet", "d=1/new.parquet"],
    "Hive transactional": [
        "_orc_acid_version",
        "base_0000001/a.parquet",
        "delta_0000002_0000002_0000/a.parquet",
    ],
}


@pytest.mark.parametrize("name", LAKES)
def test_a_table_that_keeps_replaced_files_is_never_read_as_a_folder(tmp_path, name):
    mark, *files = (tmp_path / "lake/t" / path for path in LAKES[name])
    save(mark, "{}")
    for file in files:
        save(file, FRAME.to_parquet())
    parts = ["lake/t/*", "lake/t/*/*.parquet", f"{files[0].parent}/*{files[0].name}", files]
    for inputs in ["lake", "lake/t", *parts, {file.parent for file in files}]:
        with pytest.raises(InputError, match=f"lake/t(.* cannot be read as| is) an? {name} table"):
            jobs.fit(inputs)
    assert_is_pca_of(jobs.fit(files[0]), X)


def test_folders_that_only_sound_like_such_a_table_are_read(tmp_path):
    for name, rows in zip(["metadata", "base_2020", "delta"], np.split(X, 3), strict=True):
        save(tmp_path / "in" / name / "a.csv", csv_text(rows))
    assert_is_pca_of(jobs.fit("in"), X)


@pytest.mark.parametrize("glob", ["", "/day=*", "/*/*.csv", "/**/*.csv"])
def test_s3_keys_that_are_no_tree(bucket, glob):
    keys = ["in/day=1/a.csv", "in/day=2/a.csv", "in//day=3/a.csv", "in/day=4//a.csv"]
    for key, rows in zip(keys, np.split(X, 4), strict=True):
        bucket.put_object(Key=key, Body=csv_text(rows))
    for marker in ("in", "in/day=2"):
        bucket.put_object(Key=marker, Body="")
    assert_is_pca_of(jobs.fit(f"{bucket.uri}/in{glob}"), X)


def test_small_files_that_are_read_together_keep_their_places(tmp_path):
    for i, rows in enumerate(np.split(X, 20)):
        save(tmp_path / f"in/n={i:02}/a.csv", csv_text(rows))
    assert_is_pca_of(model := jobs.fit("in"), X)
    jobs.transform(model, "in", "out.parquet", keep="n")
    assert list(pd.read_parquet("out.parquet")["n"]) == [f"{i // 6:02}" for i in range(120)]
    save(tmp_path / "in/n=11/a.csv", "a,b,c\n1,2,3\n\n4,inf,6\n")
    with pytest.raises(InputError, match="n=11/a.csv, line 4, column 'b'"):
        jobs.fit("in")


def test_a_parquet_footer_that_says_no_rows(tmp_path):
    FRAME[:70].to_parquet("1.parquet")
    data = FRAME[70:].to_parquet(row_group_size=20)
    count = b"\x16" + bytes([2 * 50]) + b"\x19"  # field 3 of the footer, before its list of row groups
    assert data.count(count) == 1
    save(tmp_path / "2.parquet", data.replace(count, b"\x16\x00\x19"))
    assert pq.read_metadata("2.parquet").num_rows == 0
    assert_is_pca_of(jobs.fit(tmp_path, split_size=500), X)


@pytest.mark.parametrize("text", ["Error: connection timed out\n", "error,try again later"])
def test_a_failed_export_is_no_empty_file(tmp_path, text):
    model = jobs.fit(save(tmp_path / "in/1.csv", csv_text(X)))
    save(tmp_path / "in/2.csv", text)
    for verb in (lambda: jobs.fit("in"), lambda: jobs.transform(model, "in/2.csv", "out.csv")):
        with pytest.raises(InputError, match="2.csv has no rows.*none of the table's columns"):
            verb()


@pytest.mark.parametrize("change", ["cut", "rewritten"])
def test_a_file_that_changes_during_the_read(tmp_path, monkeypatch, change):
    from pyarrow import csv

    text = csv_text(np.tile(X, (900, 1)))
    path, read_csv = save(tmp_path / "a.csv", text), csv.read_csv
    later = text[: text.index("\n", len(text) * 9 // 10) + 1] if change == "cut" else text.replace("1", "2")

    def read_and_meddle(*arguments):
        monkeypatch.setattr(csv, "read_csv", read_csv)
        with path.open("r+") as file:
            file.write(later)
            file.truncate()
        return read_csv(*arguments)

    monkeypatch.setattr(csv, "read_csv", read_and_meddle)
    with pytest.raises(InputError, match="a.csv: it changed while it was being read"):
        jobs.fit(path, num_cores=1, split_size=1 << 30)


def test_brackets_in_a_folders_name_are_no_glob(tmp_path, monkeypatch):
    save(tmp_path / "run[1]/a.csv", csv_text(X))
    save(tmp_path / "run1/a.csv", csv_text(X * 2))
    assert_is_pca_of(jobs.fit("run[1]/*.csv"), X)
    monkeypatch.chdir("run[1]")
    assert_is_pca_of(jobs.fit("*.csv"), X)


def test_solve_refuses_rows_that_two_sources_share(tmp_path):
    for name, rows in zip("ab", np.split(X, 2), strict=True):
        jobs.fit(save(tmp_path / f"in/{name}.csv", csv_text(rows))).save(f"{name}.npz")
    pca_core.fit(FRAME).save("memory.npz")
    pca_core.solve("a.npz", "b.npz").save("both.npz")
    assert_is_pca_of(pca_core.load("both.npz"), X)
    jobs.fit("in", split_size=999).save("all.npz")
    for first, second in [("a", "a"), ("memory", "memory"), ("both", "b"), ("a", "all")]:
        shutil.copy(f"{second}.npz", "copy.npz")
        assert (
            "copy.npz has rows that"
            in mrpca("solve", f"{first}.npz", "copy.npz", "-o", "m.npz", code=2).stderr
        )


def test_rows_are_not_written_where_the_next_fit_would_read_them(tmp_path):
    model = jobs.fit(save(tmp_path / "d/a.csv", csv_text(X)))
    os.symlink("d", "link")
    for inputs, out in [("d", "d/rows.csv"), ("d", "link/rows"), ("d/*.csv", "d/rows.csv")]:
        with pytest.raises(InputError, match="is inside the input"):
            jobs.reconstruct(model, inputs, out)
    jobs.reconstruct(model, "d", "d/_rows.csv")
    assert_is_pca_of(jobs.fit("d"), X)


@pytest.mark.parametrize("launch", [[], ["--split-size", 60], ["-r", "local", "--split-size", 4000]], ids=str)
def test_lines_of_bare_delimiters_between_rows_are_counted(tmp_path, launch):
    lines = csv_text(X).splitlines()
    save(
        tmp_path / "a.csv",
        "\n".join([*lines[:5], ",,", *lines[5:90], *[",,"] * 40, *lines[90:], *[",,"] * 99, ""]),
    )
    save(tmp_path / "b.csv", "\n".join([*lines, ",,", ""]))
    jobs.fit("a.csv").save("m.npz")
    assert "Left out 41 lines" in mrpca("transform", "m.npz", "a.csv", "-o", "s.csv", *launch).stderr
    assert "Left out" not in mrpca("transform", "m.npz", "b.csv", "-o", "s.csv").stderr
