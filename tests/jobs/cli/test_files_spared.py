"""No file is destroyed or exposed, and none is left behind."""

import io
import os
import re
import resource
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import jobs
import pca_core
from pca_core import InputError, JobError, report
from tests.commands import ROOT, csv_text, mrpca, python, save
from tests.reference import assert_is_pca_of, correlated, svd_pca

X = correlated(200, 4)
SCORES = svd_pca(X)[2][:, :2]


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(save(tmp_path / "tmp/keep", "").parent))
    (model := jobs.fit(save(tmp_path / "a.csv", csv_text(X)), components=2)).save("m.npz")
    return model


def litter():
    return [str(path) for path in (*Path().glob(".*"), *Path("tmp").iterdir()) if path.name != "keep"]


@pytest.mark.parametrize(
    "command",
    [
        "fit a.csv -o mine.npz",
        "solve m.npz -o mine.docx",
        "transform m.npz -o data.csv a.csv",
        "transform m.npz a.csv -o data.parquet",
        "reconstruct m.npz a.csv -o data.csv",
        "report m.npz -o mine.html",
    ],
)
def test_only_our_own_output_is_replaced(tmp_path, command):
    np.savez("mine.npz", weights=X)
    with zipfile.ZipFile("mine.docx", "w") as archive:
        archive.writestr("thesis.xml", "years of work")
    save(tmp_path / "mine.html", "<!DOCTYPE html><p>my page")
    pd.read_csv(save(tmp_path / "data.csv", csv_text(X * 2))).to_parquet("data.parquet")
    target = Path(re.search(r"-o (\S+)", command)[1])
    before = target.read_bytes()
    assert "pass --overwrite" in mrpca(*command.split(), code=2).stderr
    assert target.read_bytes() == before
    mrpca(*command.split(), "--overwrite")
    assert target.read_bytes() != before
    if not command.startswith("reconstruct"):  # its CSV looks like any data
        mrpca(*command.split())


def test_python_replaces_only_our_own_output_too(model):
    for write in (model.save, lambda path, **how: report.write(model, path, **how)):
        with pytest.raises(InputError, match="a.csv exists"):
            write("a.csv")
    assert_is_pca_of(jobs.fit("a.csv"), X)
    jobs.reconstruct(model, "a.csv", "rows.parquet")
    jobs.reconstruct(model, "a.csv", "rows.parquet")
    with pytest.raises(InputError, match="not a file of scores"):
        jobs.transform(model, "a.csv", "rows.parquet")


@pytest.mark.parametrize("also_current", [False, True])
def test_a_damaged_numbered_model_is_made_again(tmp_path, also_current):
    mrpca("update", "state", "a.csv")
    for name in ["models/000001.npz", "current.npz"][: 1 + also_current]:
        data = bytearray((path := tmp_path / "state" / name).read_bytes())
        data[len(data) // 2 : len(data) // 2 + 400] = bytes(400)
        path.write_bytes(data)
    said = mrpca("update", "state", "a.csv").stderr
    for name in ("models/000001.npz", "current.npz"):
        assert_is_pca_of(pca_core.solve(tmp_path / "state" / name), X)
    assert "was damaged" in said


@pytest.fixture
def limited_copies(monkeypatch):
    """As on AWS, but at 5 kB and not 5 GiB: one request cannot copy a larger object."""
    from moto.s3.exceptions import S3ClientError
    from moto.s3.models import S3Backend

    copy = S3Backend.copy_object

    def refusing(backend, source, *arguments, **keywords):
        if source.size > 5000:
            raise S3ClientError("InvalidRequest", "The specified copy source is larger than the maximum")
        return copy(backend, source, *arguments, **keywords)

    monkeypatch.setattr(S3Backend, "copy_object", refusing)


@pytest.mark.parametrize("out", ["scores.csv", "parts"])
def test_a_failed_publish_keeps_the_finished_work(model, bucket, limited_copies, out):
    with pytest.raises(JobError, match=f"cannot write .*{out}.*the finished work is kept in s3://"):
        jobs.transform(model, "a.csv", f"{bucket.uri}/{out}")
    (kept,) = (item.get()["Body"].read() for item in bucket.objects.all() if item.size)
    assert_allclose(pd.read_csv(io.BytesIO(kept)), SCORES, atol=1e-9)


def test_output_too_large_for_one_copy_is_published_in_parts(model, bucket, limited_copies, monkeypatch):
    from boto3.s3.transfer import TransferConfig

    monkeypatch.setattr("pca_core.base.storage.s3.MAX_COPY_BYTES", 5000)
    monkeypatch.setattr("boto3.s3.inject.TransferConfig", lambda: TransferConfig(multipart_threshold=5000))
    jobs.transform(model, "a.csv", f"{bucket.uri}/scores.csv")
    (only,) = (item for item in bucket.objects.all() if item.size)
    assert only.key == "scores.csv"
    assert_allclose(pd.read_csv(only.get()["Body"]), SCORES, atol=1e-9)


def test_a_model_that_holds_rows_says_so_and_is_private():
    said = mrpca("fit", "a.csv", "--kernel", "rbf", "-o", "m.npz", umask=0o022).stdout
    assert "holds the whole input" in " ".join(said.split())
    assert os.stat("m.npz").st_mode & 0o777 == 0o600


@pytest.mark.parametrize("launch", [{}, {"split_size": 3000}])
def test_drafts_are_as_private_as_their_targets(model, monkeypatch, launch):
    jobs.transform(model, "a.csv", "scores.csv")
    modes, fsync = [], os.fsync
    for name in ("scores.csv", "m.npz"):
        os.chmod(name, 0o640)

    def look(descriptor):
        drafts = [*Path().glob(".*.tmp"), *Path().glob(".*.tmp/[!.]*")]
        modes.extend(path.stat().st_mode & 0o777 for path in drafts)
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", look)
    monkeypatch.setattr(os, "chmod", lambda *_: None)  # afterwards would be too late
    model.save("m.npz")
    jobs.transform(model, "a.csv", "scores.csv", **launch)
    assert set(modes) == {0o640, 0o700}


def test_no_page_or_message_installs_the_name_from_pypi(model, monkeypatch):
    for path in [
        ROOT / "README.md",
        *ROOT.glob("docs/*.md"),
        *ROOT.glob("pca_core/**/*.py"),
        *ROOT.glob("jobs/**/*.py"),
    ]:
        assert not re.search(r"pip install '?mrpca(\[\w+\])?('|`|$)", path.read_text(), re.M), path
    monkeypatch.setitem(sys.modules, "jinja2", None)
    with pytest.raises(InputError, match=re.escape(f"'{ROOT}[report]'")):
        report.html(model)


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("fit a.csv -o new.npz >&-", 0),
        ("show m.npz --csv variance >&-", 0),
        ("fit a.csv -o new.npz <&- 2>&-", 0),
        ("fit - -o new.npz <&-", 2),
        ("transform m.npz a.csv -o - >&-", 2),
        ("show m.npz >/dev/full", 1),
    ],
)
def test_closed_streams(command, code):
    done = subprocess.run(
        f"{sys.executable} -m jobs.cli {command}", shell=True, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.count("\n")) == (code, bool(code)), done.stderr


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_latin_1_names_and_a_hash_in_tmpdir(tmp_path, monkeypatch, runner):
    name = os.fsdecode("données".encode("latin-1"))
    save(tmp_path / name / f"{name}.csv", csv_text(X))
    monkeypatch.setenv("TMPDIR", str(save(tmp_path / "t#1 [a]/keep", "").parent))
    mrpca("fit", name, "--components", 2, "-o", f"{name}.npz", "-r", runner)
    mrpca("transform", f"{name}.npz", name, "-o", f"{name}.parquet", "-r", runner)
    mrpca("update", f"{name}.state", name, "-r", runner)
    assert_allclose(pd.read_parquet(io.BytesIO(Path(f"{name}.parquet").read_bytes())), SCORES, atol=1e-9)


@pytest.mark.parametrize(
    "command",
    ["fit a.csv -o new.npz", "transform m.npz a.csv -o new.csv", "transform m.npz a.csv -o new.parquet"],
)
def test_a_failed_write_names_its_file(command):
    def restrict():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    said = mrpca(*command.split(), code=1, preexec_fn=restrict).stderr
    assert said == f"mrpca: cannot write {command.split()[-1]}: File too large\n"
    assert litter() == []


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_task_and_the_next_run_no_folder(tmp_path, ending):
    stuck = save(
        tmp_path / "stuck.sh",
        f"echo $$ > {tmp_path}/pid.tmp; mv {tmp_path}/pid.tmp {tmp_path}/pid; exec sleep 60",
    )
    command = ["transform", "m.npz", "a.csv", "-o", "scores.csv", "-r", "local"]
    with subprocess.Popen(
        [sys.executable, "-m", "jobs.cli", *command, "--python-bin", f"sh {stuck}"]
    ) as launcher:
        while not os.path.exists("pid") and launcher.poll() is None:
            time.sleep(0.02)
        task, running = int(Path("pid").read_text()), litter()
        mrpca(*command)
        assert set(litter()) == set(running) != set()  # a live run's folders are left alone
        launcher.send_signal(ending)
        code = launcher.wait(20)
    if ending == signal.SIGKILL:
        os.kill(task, signal.SIGKILL)
        mrpca(*command)
    else:
        assert (code, os.path.exists(f"/proc/{task}")) == (130, False)
    assert litter() == []


@pytest.mark.parametrize("launch", [{}, {"split_size": 3000}], ids=str)
@pytest.mark.parametrize("name", ["s.csv.gz", "s.tsv", "s.TSV.bz2", "s.csv.zst"])
def test_an_output_is_what_its_name_says(model, name, launch):
    for _ in range(2):
        jobs.transform(model, "a.csv", name, **launch)
    with pa.input_stream(name) as stream:
        scores = pd.read_csv(io.BytesIO(stream.read()), sep="\t" if "tsv" in name.lower() else ",")
    assert_allclose(scores[["PC1", "PC2"]], SCORES, atol=1e-9)


def test_a_dash_is_standard_output_and_other_kinds_of_file_are_refused():
    done = python(
        "-m", "jobs.cli", "transform", "m.npz", "-", "-o", "-", "--split-size", 3000, input=csv_text(X)
    )
    assert_allclose(pd.read_csv(io.StringIO(done.stdout)), SCORES, atol=1e-9)
    assert "cannot be written" in mrpca("transform", "m.npz", "a.csv", "-o", "s.xlsx", code=2).stderr
    assert "standard output" in mrpca("fit", "a.csv", "-o", "-", code=2).stderr
    assert sorted(os.listdir()) == ["a.csv", "m.npz", "tmp"]
