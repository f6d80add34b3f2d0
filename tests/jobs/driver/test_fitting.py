"""Runner, split size, file count and format change nothing beyond rounding."""

import gzip
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import jobs
import pca_core
from jobs.driver.session import require_each_once
from pca_core import InputError, JobError
from pca_core.tables.files import File
from pca_core.tables.layout import Split
from tests.commands import csv_text, save
from tests.reference import T_EIGENVALUES, T, assert_is_pca_of, correlated


def write_as(form, folder, X):
    if form == "parquet":
        pd.DataFrame(X).add_prefix("v").to_parquet(folder / "a.parquet", row_group_size=150)
    elif form == "gzip members":
        members = csv_text(X[:400]), csv_text(X[400:], [])
        save(folder / "a.csv.gz", b"".join(gzip.compress(text.encode()) for text in members))
    elif form == "partitions":
        for i, part in enumerate(np.array_split(X, 12)):
            save(folder / f"day={i}" / "part-0.tsv", csv_text(part, delimiter="\t"))
    else:
        save(folder / "a.csv", csv_text(X, [] if form == "no header" else None))
    save(folder / "_SUCCESS", "not a table")


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("form", ["csv", "no header", "gzip members", "partitions", "parquet"])
def test_every_road_gives_the_svd(tmp_path, form, offset):
    X = correlated(1000, 6) + offset
    write_as(form, tmp_path, X)
    for launch in ({}, {"split_size": 777}, {"num_cores": 1}, {"num_cores": 5, "split_size": 20_000}):
        assert_is_pca_of(jobs.fit(tmp_path, **launch), X)
    if offset:
        assert_is_pca_of(jobs.fit(tmp_path, runner="local", split_size=40_000, scale=False), X, scale=False)


def test_many_batches_and_the_same_bits_every_time(tmp_path):
    X = correlated(60_000, 12).round(3)
    pd.DataFrame(X).add_prefix("v").to_csv(tmp_path / "a.csv", index=False)
    first, second = (jobs.fit(tmp_path / "a.csv", num_cores=3) for _ in range(2))
    assert_is_pca_of(first, X)
    assert first.components.tobytes() == second.components.tobytes()


@pytest.mark.parametrize(
    "options", [{"mode": "randomized", "components": 3}, {"kernel": "rbf", "landmarks": 30}]
)
def test_methods_of_several_passes_give_one_model_on_any_runner(tmp_path, options):
    X = correlated(12_000, 5).round(3) if "kernel" in options else correlated(600, 300).round(3)
    path = save(tmp_path / "a.csv", csv_text(X))
    inline = jobs.fit(path, **options)
    for launch in ({"split_size": 30_000}, {"runner": "local", "split_size": path.stat().st_size // 2}):
        model = jobs.fit(path, **options, **launch)
        assert_allclose(model.eigenvalues[:3], inline.eigenvalues[:3], rtol=1e-10)
        assert_allclose(model.transform(X[:9]), inline.transform(X[:9]), atol=1e-8)


def test_landmarks_from_a_file(tmp_path):
    from sklearn.decomposition import KernelPCA

    X = correlated(40, 3)
    path = save(tmp_path / "a.csv", csv_text(X))
    landmarks = save(tmp_path / "z.csv", csv_text(X[:, ::-1], ["c", "b", "a"]))
    model = jobs.fit(path, kernel="rbf", gamma=0.01, scale=False, landmarks=landmarks)
    assert_allclose(model.eigenvalues[:3] * 39, KernelPCA(3, kernel="rbf", gamma=0.01).fit(X).eigenvalues_)


def test_weights_and_column_choice(tmp_path):
    X, weights = correlated(80, 4), np.arange(80) % 4
    path = save(tmp_path / "a.csv", csv_text(np.column_stack([weights, X]), ["N", "s1", "s2", "s3", "t"]))
    model = jobs.fit(path, weights="n", columns=["S*", "t"], exclude="s2", split_size=500)
    assert_is_pca_of(model, np.repeat(X[:, [0, 2, 3]], weights, axis=0))


def test_a_summary_of_one_row_merges(tmp_path):
    first, last = save(tmp_path / "1.csv", csv_text(T[:5])), save(tmp_path / "2.csv", "b,a\n2,3\n")
    model = pca_core.solve(jobs.summarize(first), jobs.summarize(last), scale=False)
    assert_allclose(model.eigenvalues, T_EIGENVALUES, atol=1e-8)
    with pytest.raises(InputError, match="--missing"):
        pca_core.solve(jobs.summarize(first), jobs.summarize(last, missing="drop"))


def test_a_gap_under_missing_error_has_a_place(tmp_path):
    with pytest.raises(InputError, match="a.csv, line 4, column 'b': the value is missing"):
        jobs.fit(save(tmp_path / "a.csv", "a,b\n1,2\n\n3,NA\n4,5\n"), missing="error")


def test_regular_mode_refuses_a_very_wide_file_before_reading_it(tmp_path):
    path = save(tmp_path / "a.csv", "\n".join(",".join([cell] * 200_000) for cell in "12") + "\n")
    with pytest.raises(InputError, match="200,000 columns.*GB.*--mode randomized"):
        jobs.fit(path, mode="regular")


@pytest.mark.parametrize(
    ("ranges", "message"),
    [([(0, 4), (6, 10)], "4 to 6.*never read"), ([(0, 10), (0, 10)], "twice"), ([], "0 to 10.*never read")],
)
def test_a_split_lost_or_counted_twice_fails_the_job(ranges, message):
    whole = Split(File("/a.csv", 10, 0), 0, 0, 10)
    with pytest.raises(JobError, match=message):
        require_each_once([replace(whole, start=start, stop=stop) for start, stop in ranges], [whole])
