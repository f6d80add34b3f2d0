"""Whatever ends a run, the current model is the old one or the new one, and the next run finishes."""

import os
import resource
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

import pca_core
from jobs.driver.source import FileSource
from jobs.update import update
from tests.commands import ROOT, mrpca, python
from tests.jobs.update.lake import assert_pca_up_to_signs


@pytest.fixture
def rows(week):
    """The rows of the old model and of the new one. A day has expired, and only the state knows it."""
    old = np.vstack(list(week.rows.values()))
    gone = [week.remove(f"dt=2027-01-01/{name}.csv") for name in "ab"]
    week.update(keep_deleted=True)
    week.write("dt=2027-01-02/late.csv")
    week.write("dt=2027-01-08/a.csv")
    return {"old": old, "new": np.vstack([*gone, *week.rows.values()])}


def recover(state, data, rows):
    """Say which model a run left, and see the next run finish and clear up."""
    left = None
    if "old" in rows or (state / "current.npz").exists():
        model = pca_core.load(state / "current.npz")
        left = "new" if model.n_samples == len(rows["new"]) else "old"
        assert_pca_up_to_signs(model, rows[left])
    update(state, data)
    assert_pca_up_to_signs(pca_core.load(state / "current.npz"), rows["new"])
    assert not list(state.rglob("*.tmp"))
    return left


def kill_and_recover(lake, rows, trials):
    python("-m", "tests.jobs.update.killer", lake.state, lake.data, trials, cwd=ROOT)
    return Counter(recover(lake.state.with_name(f"state-{i}"), lake.data, rows) for i in range(trials))


def test_kill_9_at_100_moments(week, rows):
    assert kill_and_recover(week, rows, 100).keys() == {"old", "new"}


def test_kill_9_in_the_first_run(lake):
    X = np.vstack([lake.write(f"{name}.csv") for name in "abc"])
    assert None in kill_and_recover(lake, {"new": X}, 20)


@pytest.mark.parametrize("too_large", ["summaries/*.npz", "current.npz", "state.npz"])
def test_a_write_that_fails(week, rows, too_large):
    limit, before = min(path.stat().st_size for path in week.state.glob(too_large)) - 50, week.snapshot()

    def restrict():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    done = mrpca("update", week.state, week.data, code=1, preexec_fn=restrict)
    assert "File too large" in done.stderr
    assert week.snapshot() == before
    assert week.log[-1]["outcome"] == "failed"
    assert recover(week.state, week.data, rows) == "old"


FILL = """
import os, shutil, subprocess, sys
from jobs.update import update

state, data, disk = sys.argv[1:]
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk], check=True)
for pages in range(100):
    shutil.copytree(state, f"{disk}/state")
    with open(f"{disk}/filler", "wb") as filler:
        filler.write(bytes(shutil.disk_usage(disk).free - pages * os.sysconf("SC_PAGE_SIZE")))
    try:
        update(f"{disk}/state", data)
        break
    except OSError as error:
        print(error)
    shutil.move(f"{disk}/state", f"{state}-{pages}")
    os.remove(f"{disk}/filler")
"""


def test_a_full_disk_at_every_write(week, rows, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(
        f"unshare -rm mount -t tmpfs tmpfs '{disk}'", shell=True, capture_output=True
    ).returncode:
        pytest.skip("this user cannot mount a small disk")
    command = ["unshare", "-rm", sys.executable, "-c", FILL, week.state, week.data, disk]
    errors = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    assert 5 < len(errors) < 100
    assert all("No space left" in error for error in errors)
    for pages in range(len(errors)):
        assert recover(tmp_path / f"state-{pages}", week.data, rows) == "old"


def test_a_second_run_steps_aside(week, rows, monkeypatch):
    reading, go_on, read = Event(), Event(), FileSource.summarize_groups
    monkeypatch.setattr(FileSource, "summarize_groups", lambda *a: (reading.set(), go_on.wait(), read(*a))[2])
    with ThreadPoolExecutor() as pool:
        first = pool.submit(week.update)
        try:
            assert reading.wait(60)
            assert "another update" in mrpca("update", week.state, week.data, code=4).stderr
            assert_pca_up_to_signs(week.model, rows["old"])
        finally:
            go_on.set()
        assert first.result().outcome == "updated"
    assert [line["outcome"] for line in week.log[-2:]] == ["busy", "updated"]
    assert recover(week.state, week.data, rows) == "new"


def test_first_runs_started_together(lake):
    for day in range(30):
        lake.write(f"{day}.csv")
    command = [sys.executable, "-m", "jobs.cli", "update", lake.state, lake.data]
    runs = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(3)]
    assert {run.wait() for run in runs} <= {0, 4}
    assert Counter(line["outcome"] for line in lake.log)["updated"] == 1
    assert os.listdir(lake.state / "models") == ["000001.npz"]
    lake.check()
