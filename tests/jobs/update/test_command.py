"""`mrpca update` as cron runs it."""

import os
import pty
import subprocess
import sys
from datetime import datetime, timezone
from pathlib import Path

import boto3
import numpy as np
import pytest
from moto.server import ThreadedMotoServer

from tests.commands import ROOT, csv_text, mrpca, save
from tests.jobs.update.lake import assert_pca_up_to_signs


@pytest.mark.parametrize("extra", ["", " -r local"])
def test_the_crontab_line_needs_no_environment(lake, extra):
    (line,) = (line for line in (ROOT / "conf/crontab").read_text().splitlines() if line[:1].isdigit())
    command = line.split(maxsplit=5)[5] + extra
    program = Path(sys.executable).with_name("mrpca")
    for old, new in [
        ("/opt/mrpca/bin/mrpca", program),
        ("/var/lib/mrpca/sales", lake.state),
        ("/data/sales", lake.data),
    ]:
        command = command.replace(f"{old} ", f"'{new}' ")
    day = f"dt={datetime.now(timezone.utc).date()}"
    save(lake.data / day / "next.csv.tmp", "a,b")
    for shop in ("北京", "Köln"):
        for name in ("ü.csv", "x.parquet"):
            lake.write(f"{day}/shop={shop}/{name}", lake.draw(500))
        done = subprocess.run(["env", "-i", "/bin/sh", "-c", command], capture_output=True, cwd="/")
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
        lake.check()
    assert [line["rows"] for line in lake.log] == [1000, 2000]


def test_a_terminal_gets_an_account(week):
    week.write("new.csv")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "jobs.cli", "update", week.state, week.data]
    out = subprocess.check_output(command, stderr=theirs, text=True)
    os.close(ours)
    os.close(theirs)
    assert out.startswith("Model 2: updated, 1 read, turned by")
    assert "300 rows" in out


def test_exit_codes(week):
    week.write("odd.csv", week.draw(100) * [1, -9, 1, 1])
    assert "held.npz" in mrpca("update", week.state, week.data, "--max-drift", 0.1, code=3).stderr
    assert "--no-scale conflicts" in mrpca("update", week.state, week.data, "--no-scale", code=2).stderr
    assert "at least one INPUT" in mrpca("update", week.state, code=2).stderr
    assert "no INPUT" in mrpca("update", week.state, week.data, "--restore", 1, code=2).stderr
    mrpca("update", week.state, week.data)
    mrpca("update", week.state, "--restore", 1)
    assert [line["outcome"] for line in week.log] == ["updated", "held", "failed", "updated", "restored"]
    assert week.model.n_samples == 280


def test_s3(lake):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    s3, rows = boto3.client("s3", endpoint_url=endpoint), {}

    def put(key, X):
        s3.put_object(Bucket="nightly", Key=f"data/{key}", Body=csv_text(X))
        rows[key] = X

    def night(read, *options):
        env = os.environ | {"AWS_ENDPOINT_URL": endpoint}
        mrpca("update", lake.state, "s3://nightly/data", "--keep-deleted", *options, env=env)
        assert lake.log[-1]["read"] == [f"s3://nightly/data/{name}" for name in read]
        assert_pca_up_to_signs(lake.model, np.vstack(list(rows.values())))

    try:
        s3.create_bucket(Bucket="nightly")
        for key in ("dt=1/a.csv", "dt=2/a.csv", "dt=3/a.csv", "loose.csv"):
            put(key, lake.draw())
        night(["dt=1", "dt=2", "dt=3", "loose.csv"])
        put("dt=2/a.csv", rows["dt=2/a.csv"][:, ::-1])  # the same size
        put("dt=2/moved.csv", rows.pop("loose.csv"))
        for key in ("loose.csv", "dt=1/a.csv"):
            s3.delete_object(Bucket="nightly", Key=f"data/{key}")
        night(["dt=2"], "--replaced", "s3://nightly/data/dt=2,s3://nightly/data/*.csv")
        night([])
    finally:
        server.stop()
