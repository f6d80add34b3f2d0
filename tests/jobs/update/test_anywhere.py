"""A lake's table as input, and the state on a disk, on HDFS or on S3."""

import json
import random
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import jobs
import pca_core
from jobs.driver.source import FileSource
from jobs.update import Busy, restore, update
from jobs.update.racing import RacedFolder
from pca_core import InputError, Note
from pca_core.base import storage
from tests.cluster import folder  # noqa: F401
from tests.commands import ROOT, csv_text, mrpca, save
from tests.lakes import Delta, Iceberg, assert_has_eigenvalues_of, day, rows_of

both = pytest.mark.parametrize("kind", [Delta, Iceberg])
on_cluster = pytest.mark.hadoop


@pytest.fixture
def state(request, tmp_path):
    if request.param == "disk":
        return str(tmp_path / "state")
    on_s3 = request.param == "s3"
    return (request.getfixturevalue("bucket").uri if on_s3 else request.getfixturevalue("folder")) + "/state"


remote = pytest.mark.parametrize("state", ["s3", pytest.param("hdfs", marks=on_cluster)], indirect=True)


def current(state):
    return pca_core.load(f"{state}/current.npz")


def days(run):
    return [name.rpartition("dt=")[2] for name in run.read]


# Thirty nights on the mock S3 take too long for every run of the tests.
@pytest.mark.parametrize(
    "state", ["disk", *(pytest.param(x, marks=on_cluster) for x in ("s3", "hdfs"))], indirect=True
)
def test_thirty_nights(tmp_path, state):
    lake, rng, left = Delta(tmp_path / "t"), random.Random(0), Counter()
    command, pipe = [sys.executable, "-m", "tests.jobs.update.worker"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=ROOT) as worker:

        def run(moment=0):
            print(json.dumps([state, lake.uri, moment]), file=worker.stdin, flush=True)
            return int(worker.stdout.readline())

        calls, old = 0, None
        for night in range(30):
            columns = "abcd" if night >= 20 else "abc"
            for number in {7: [], 9: [9, 7], 12: [12, 12]}.get(night, [night]):  # day 7 is late
                lake.append(rows_of(number, seed=rng.randrange(99), columns=columns))
            for number in [3, 4, 5] if night == 15 else []:
                lake.overwrite(rows_of(number, 25, seed=100 + number))
            if night == 17:
                lake.compact()
            new = lake.read()
            if night and not run(rng.randrange(calls // 2 * (night % 2), calls)):
                is_new = current(state).n_samples == len(new) != len(old)
                assert_has_eigenvalues_of(current(state), new if is_new else old)
                left[is_new] += 1
            calls, old = max(run(), calls * 9 // 10), new
            assert_has_eigenvalues_of(current(state), new)
    print(f"Kills that left the old model: {left[False]}; the new one: {left[True]}")
    assert left.total() >= 15
    assert update(state, lake.uri).outcome == "unchanged"


@both
def test_only_the_partitions_that_changed_are_read(tmp_path, opened, kind):
    lake, state = kind(tmp_path / "t", tmp_path), str(tmp_path / "state")

    def night(expected, **options):
        opened.clear()
        run = update(state, lake.uri, **options)
        assert days(run) == [str(day(number)) for number in expected]
        assert {uri.partition("dt=")[2][:10] for uri in opened if "dt=" in uri} == set(days(run))
        assert_has_eigenvalues_of(current(state), lake.read())
        assert run.snapshot == lake.snapshot
        return run

    lake.append(pa.concat_tables(map(rows_of, range(3))))
    first = night([0, 1, 2]).snapshot
    night([])
    lake.delete(f"user_id = {2**60 + 1003}")
    night([1])
    lake.append(rows_of(3, columns="abcd"))
    with pytest.warns(Note, match="Columns added: 'd'"):
        assert night([3]).columns == {"added": ("d",)}
    assert current(state).snapshot == lake.snapshot
    assert update(state, lake.uri, snapshot=first).rows == 120
    assert update(state, lake.uri).rows == 159
    assert update(state, lake.uri, window="2d", as_of=day(3)).rows == 80


def test_a_table_drops_renames_and_reuses_names(tmp_path):
    lake, state = Iceberg(tmp_path / "t", tmp_path), str(tmp_path / "state")
    lake.append(rows_of(0, columns="abcde"))
    update(state, lake.uri)
    for change, reads in [
        (lambda schema: schema.delete_column("e"), 0),
        (lambda schema: schema.rename_column("d", "x"), 1),
        (lambda schema: schema.delete_column("a").rename_column("b", "a"), 1),
    ]:
        change(lake.table.update_schema()).commit()
        assert len(update(state, lake.uri).read) == reads
        assert_has_eigenvalues_of(current(state), rows := lake.read())
        assert current(state).mean == pytest.approx(
            [pc.mean(rows[x]).as_py() for x in current(state).columns]
        )


@pytest.mark.parametrize(
    "options", [{}, {"missing": "mean"}, {"log1p": "[ae]"}, {"missing": "drop"}], ids=str
)
def test_plain_files_gain_and_lose_columns(lake, options):
    def night(number, names):
        X = np.abs(lake.draw(30)) + 1.7e9 * np.array([name == "e" for name in names])
        save(lake.data / f"{number}.csv", csv_text(X, names))
        run = lake.update(**options)
        lake.check_against_fit(**options)
        return len(run.read), run.columns

    night(1, "abcd")
    save(
        lake.data / "2.csv",
        csv_text(np.abs(np.hstack([lake.draw(30), lake.draw(30)]))[:, :5] + np.eye(5)[4] * 1.7e9),
    )
    run = lake.update(**options)
    lake.check_against_fit(**options)
    rereads = options.get("missing") == "drop"
    assert (len(run.read), run.columns, lake.log[-1]["columns"]) == (
        1 + rereads,
        {"added": ("e",)},
        {"added": ["e"]},
    )
    if not rereads:
        assert night(3, "abce") == (1, {"dropped": ("d",)})
        assert night(4, "abce") == (1, {})


def test_columns_pins_the_list(lake):
    lake.write("1.csv")
    lake.update(columns="a,b,c")
    save(lake.data / "2.csv", csv_text(lake.draw(), "abcz"))
    assert (lake.update().columns, lake.model.columns) == ({}, tuple("abc"))


def test_where_is_part_of_the_recipe(week, opened):
    where = f"dt >= '2027-01-06' and a > {(middle := week.model.mean[0])}"
    with pytest.raises(InputError, match="conflicts with the state"):
        week.update(where=where)
    opened.clear()
    assert days(week.update(where=where, reconfigure=True)) == ["2027-01-06", "2027-01-07"]
    assert not [uri for uri in opened if "dt=2027-01-05" in uri]
    week.write("dt=2027-01-08/a.csv")
    week.write("dt=2027-01-01/late.csv")
    assert days(week.update()) == ["2027-01-08"]
    X = np.vstack([X for name, X in week.rows.items() if name >= "dt=2027-01-06"])
    assert_has_eigenvalues_of(week.model, pa.table(list(X[X[:, 0] > middle].T), list("abcd")))


@remote
def test_of_two_runs_at_once_one_commits(lake, state, monkeypatch):
    """They saw different input, so anything of the loser's would show."""
    lake.write("1.csv")
    update(state, lake.data)
    inputs = [[lake.data, save(lake.data.parent / f"{n}.csv", csv_text(lake.draw(n)))] for n in (7, 9)]
    together, commit = Barrier(2), RacedFolder.commit
    monkeypatch.setattr(RacedFolder, "commit", lambda *arguments: (together.wait(60), commit(*arguments)))
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(update, state, paths) for paths in inputs]
    monkeypatch.setattr(RacedFolder, "commit", commit)
    (winner,) = (i for i, run in enumerate(runs) if not run.exception())
    assert isinstance(runs[1 - winner].exception(), Busy)
    assert current(state).eigenvalues == pytest.approx(jobs.fit(inputs[winner]).eigenvalues, abs=1e-10)
    log = [json.loads(storage.read(entry.uri))["outcome"] for entry in storage.children(f"{state}/log")]
    assert sorted(log) == ["busy", "updated", "updated"]
    assert update(state, inputs[winner]).outcome == "unchanged"
    assert restore(state, 1).rows == current(state).n_samples == 20
    assert len(storage.children(f"{state}/models")) == 2


@remote
def test_a_run_that_slept_through_many_commits_changes_nothing(lake, state, monkeypatch):
    read = FileSource.summarize_groups

    def overtaken(*arguments):
        monkeypatch.setattr(FileSource, "summarize_groups", read)
        for number in range(2, 7):
            lake.write(f"{number}.csv")
            update(state, lake.data, keep_models=1)
        return read(*arguments)

    lake.write("0.csv")
    update(state, lake.data)
    lake.write("1.csv")
    monkeypatch.setattr(FileSource, "summarize_groups", overtaken)
    with pytest.raises(Busy):
        update(state, lake.data)
    assert current(state).n_samples == 140


def test_a_local_state_goes_on_after_it_is_copied_to_s3(week, bucket):
    for path in filter(lambda path: path.is_file(), week.state.rglob("*")):
        bucket.upload_file(path, f"state/{path.relative_to(week.state)}")
    week.write("dt=2027-01-08/a.csv")
    run = json.loads(mrpca("update", state := f"{bucket.uri}/state", week.data, "--json").stdout)
    assert (run["model"], run["rows"], run["files"], run["notes"]) == (2, 300, 1, [])
    assert restore(state, 1).rows == 280


@on_cluster
@both
def test_a_table_on_hdfs_through_hadoop(tmp_path, folder, kind):  # noqa: F811
    lake = kind(f"hdfs://127.0.0.1:8020{storage.path_of(folder)}/t", tmp_path)
    lake.append(pa.concat_tables(map(rows_of, range(3))))
    lake.delete(f"user_id = {2**60 + 1003}")
    lake.append(rows_of(3, columns="abcd"))
    options = [f"{folder}/t", "-r", "hadoop", "--json", "--where", "dt > '2027-01-01'"]
    run = json.loads(mrpca("update", f"{folder}/state", *options).stdout)
    assert_has_eigenvalues_of(current(f"{folder}/state"), lake.read().filter(pc.field("dt") > day(0)))
    assert [name[:4] for name in run["job_ids"]] == ["job_"]
    for _ in range(2 if kind is Delta else 0):
        output = ["-o", f"{folder}/out", "--partition-by", "dt", "--overwrite"]
        assert (
            json.loads(mrpca("transform", f"{folder}/state/current.npz", *options, *output).stdout)["rows"]
            == 119
        )
        assert sorted(x.name for x in storage.children(f"{folder}/out")) == [
            "_SUCCESS",
            *(f"dt={day(i)}" for i in (1, 2, 3)),
        ]
        options[1:3] = []
