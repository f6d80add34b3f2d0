import fcntl
import json
import os
import pty
import struct
import subprocess
import sys
import termios

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pca_core
from tests.commands import SAMPLES, csv_text, mrpca, python, save
from tests.reference import assert_is_pca_of, correlated, svd_pca

X = correlated(200, 4)


@pytest.fixture(autouse=True)
def _in_a_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "a.csv", csv_text(X))


def test_fit_says_what_it_used_and_show_gives_the_numbers():
    done = mrpca("fit", SAMPLES / "customers.csv", "-o", "model.npz")
    assert done.stderr == ""
    assert all(word in done.stdout for word in ("PC1", "basket_value", "customer_id", "text"))
    shown = json.loads(mrpca("show", "model.npz", "--json").stdout)
    frame = pd.read_csv(SAMPLES / "customers.csv").select_dtypes("number")
    eigenvalues, vectors = np.linalg.eigh(frame.corr())
    eigenvalues, components = eigenvalues[::-1], vectors.T[::-1]
    components *= np.sign(components[np.arange(len(components)), np.abs(components).argmax(axis=1)])[:, None]
    assert_allclose(shown["eigenvalues"], eigenvalues, atol=1e-10)
    assert_allclose(shown["components"], components[: shown["n_components"]], atol=1e-9)
    assert shown["n_components"] == np.argmax(np.cumsum(eigenvalues) >= 8.5) + 1
    assert shown["missing"] == {name: count for name, count in frame.isna().sum().items() if count}
    assert shown["skipped_columns"] == {"customer_id": "text", "region": "text"}


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_the_plain_mrjob_launch(tmp_path, runner):
    save(tmp_path / "1.csv", csv_text(X[:150]))
    save(tmp_path / "first", python("-m", "jobs.mr_summarize", "-r", runner, "--no-scale", "1.csv").stdout)
    python("-m", "jobs.mr_summarize", "-r", runner, "--output-dir", "second", input=csv_text(X[150:]))
    mrpca("solve", "first", "second", "-o", "model.npz")
    assert_is_pca_of(pca_core.load("model.npz"), X, scale=False)
    python("-m", "jobs.mr_transform", "-r", runner, "--model", "model.npz", "a.csv", "-o", "out.csv")
    assert_allclose(pd.read_csv("out.csv")["PC1"], svd_pca(X, scale=False)[2][:, 0], atol=1e-9)


def test_solve_chooses_again_and_keeps_what_it_is_not_told():
    mrpca("fit", "a.csv", "--no-scale", "--components", "1", "-o", "1.npz")
    mrpca("solve", "1.npz", "--variance", "1", "-o", "2.npz")
    mrpca("solve", "1.npz", "--scale", "-o", "3.npz")
    assert [pca_core.load(f"{i}.npz").n_components for i in (1, 2, 3)] == [1, 4, 1]
    assert_is_pca_of(pca_core.load("2.npz"), X, scale=False)
    assert_is_pca_of(pca_core.load("3.npz"), X)
    mrpca("transform", "2.npz", "a.csv", "-o", "scores.parquet", "--whiten")
    mrpca("reconstruct", "2.npz", "scores.parquet", "-o", "rows.csv", "--whiten")
    assert_allclose(pd.read_csv("rows.csv"), X, atol=1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit bad.csv -o model.npz", "bad.csv, line 3, column 'b': 'x' is not a number"),
        ("fit bad.csv -o model.npz -r local", "bad.csv, line 3, column 'b': 'x' is not a number"),
        ("fit none.csv -o model.npz", "none.csv: no such file"),
        ("fit a.csv -o a.csv", "not a model"),
        ("fit -o bad.csv a.csv", "not a model"),
        ("fit a.csv -o .", "not a model"),
        ("fit a.csv", "required"),
        ("fit a.csv -o model.npz --componets 2", "unknown argument --componets"),
        ("fit a.csv -o model.npz --components 0", "--components must be"),
        ("fit a.csv -o model.npz --encoding klingon", "no text encoding"),
        ("fit a.csv -o model.npz -r local -c none.conf", "none.conf"),
        ("fit a.csv -o model.npz -r local -c a.csv", "configuration"),
        ("fit a.csv -o model.npz -r hadoop --hadoop-bin /none", "needs the hadoop program"),
        ("fit gs://a/b -o model.npz", "gs:// is not supported"),
        ("show a.csv", "a.csv is damaged, or is not an mrpca model"),
        ("solve model.npz -o model.npz", "is an input"),
        ("transform model.npz a.csv -o a.csv", "is an input"),
    ],
)
def test_a_mistake_is_one_line_and_damages_nothing(tmp_path, arguments, message):
    save(tmp_path / "bad.csv", "a,b\n1,2\n3,x\n4,5\n")
    pca_core.fit(pd.read_csv("a.csv")).save("model.npz")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = mrpca(*arguments.split(), code=2)
    assert message in done.stderr
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_empty_input_name_is_not_the_working_directory():
    assert "'' is not a path" in mrpca("fit", "", "-o", "m.npz", code=2).stderr


def test_a_failed_job_exits_with_1(tmp_path):
    done = mrpca("fit", "-r", "local", "--python-bin", f"{sys.executable} -S", "a.csv", "-o", "m.npz", code=1)
    assert "No module named" in done.stderr
    assert not (tmp_path / "m.npz").exists()


def test_help_and_unknown_commands():
    assert "reconstruct" in mrpca("--help").stdout
    assert "--min-eigenvalue" in mrpca("fit", "--help").stdout
    assert "no command 'fti'" in mrpca("fti", code=2).stderr


def test_a_small_fit_imports_nothing_heavy():
    imports = python("-X", "importtime", "-m", "jobs.cli", "fit", "a.csv", "-o", "m.npz").stderr
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports.splitlines()}
    assert "pyarrow" in loaded
    assert not loaded & {"mrjob", "scipy", "pandas", "matplotlib", "boto3", "tqdm"}


def test_progress_is_drawn_on_a_terminal():
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    command = [sys.executable, "-m", "jobs.cli", "fit", "a.csv", "-o", "m.npz"]
    environment = os.environ | {"TQDM_MININTERVAL": "0"}
    subprocess.run(command, stderr=theirs, stdout=subprocess.DEVNULL, env=environment, check=True)
    drawn = os.read(ours, 10_000).decode()
    assert "200 rows" in drawn
    assert "B/s" in drawn
