"""On the real single-node cluster: `make test-hadoop`. Its tasks cannot see the checkout."""

import gzip
import io
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import jobs
import pca_core
from pca_core.base import storage
from tests.cluster import (
    FRAME,
    ON_HADOOP,
    X,
    assert_scored_once,
    counter,
    hadoop,
    node_python,
    put,
    running_jobs,
    scratch,
    slow_first_attempt,
    with_conf,
)
from tests.commands import ROOT, csv_text, mrpca, python, save
from tests.emr import Amazon, values
from tests.forms import FORMS
from tests.forms import X as FORMS_X
from tests.reference import assert_is_pca_of, correlated, svd_pca

pytestmark = pytest.mark.hadoop


@pytest.fixture
def mixed(folder):
    """Two files that Hadoop splits, each with a header; gzip; Parquet; a workbook; and a local file."""
    put(f"{folder}/in/1.csv", FRAME[:4000].to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"))
    put(
        f"{folder}/in/2.csv.gz",
        b"".join(gzip.compress(FRAME[i : i + 500].to_csv(index=False).encode()) for i in (4000, 4500)),
    )
    put(f"{folder}/in/3 it's big.csv", "Title\n\n" + FRAME[5000:9000][["id", *"edcba"]].to_csv(index=False))
    put(f"{folder}/in/4.parquet", FRAME[9000:11_400].to_parquet(index=False, row_group_size=500))
    FRAME[11_400:11_500].to_excel(workbook := io.BytesIO(), index=False)
    put(f"{folder}/in/5.xlsx", workbook.getvalue())
    put(f"{folder}/in/_SUCCESS", "")
    FRAME[11_500:].to_csv("a $(b) 'c' 数据.csv", index=False)
    return [f"{folder}/in", "a $(b) 'c' 数据.csv", "--split-size", 140_000]


def test_every_format_gives_the_svd_and_every_row_is_scored_once(folder, mixed):
    said = mrpca("fit", *mixed, "-o", f"{folder}/model.npz", *ON_HADOOP).stderr
    assert_is_pca_of(pca_core.load(f"{folder}/model.npz"), X)
    assert counter("Launched map tasks", said) >= 6
    assert counter("Launched reduce tasks", said) == 1
    assert counter("Peak Map Virtual memory (bytes)", said) < 0.9 * 2.1 * 2**30
    assert counter("Map input records", said) > 8000  # the two large files came through Hadoop's splits

    mrpca("transform", f"{folder}/model.npz", *mixed, "--keep", "id", "-o", f"{folder}/scores", *ON_HADOOP)
    parts = sorted(info.name for info in storage.children(f"{folder}/scores"))
    assert parts[0] == "_SUCCESS"
    assert_scored_once(f"{folder}/scores")

    mrpca("reconstruct", f"{folder}/model.npz", f"{folder}/scores", "-o", "rows.parquet", *ON_HADOOP)
    model = pca_core.load(f"{folder}/model.npz")
    _, V, T = svd_pca(X)
    expected = T[:, : model.n_components] @ V[: model.n_components] * X.std(axis=0, ddof=1) + X.mean(axis=0)
    assert_allclose(pd.read_parquet("rows.parquet"), expected, rtol=1e-12)
    assert {info.name for info in storage.children(folder)} == {"in", "model.npz", "scores"}


def test_a_mapper_killed_in_mid_split_changes_nothing(folder, tmp_path):
    data = [put(f"{folder}/a.csv", FRAME.to_csv(index=False)), "--split-size", 400_000, *ON_HADOOP]
    killed = slow_first_attempt(tmp_path, "sleep 3; kill -9 $!; exit 137")
    assert counter("Failed map tasks", mrpca("fit", *data, *killed, "-o", "m.npz").stderr) == 1
    assert_is_pca_of(pca_core.load("m.npz"), X)

    # This attempt dies only after it has written a part, with half of its rows.
    late = slow_first_attempt(tmp_path, "exec 3>&-; wait; exit 1")
    said = mrpca(
        "transform", "m.npz", *data, *late, "--max-bad-rows", 1, "--keep", "id", "-o", f"{folder}/out.csv"
    )
    assert counter("Failed map tasks", said.stderr) == 1
    assert list(pd.read_csv(io.BytesIO(storage.read(f"{folder}/out.csv")))["id"]) == list(FRAME["id"])


def test_a_speculated_task_counts_once(folder, tmp_path):
    data = [put(f"{folder}/a.csv", FRAME.to_csv(index=False)), "--split-size", 250_000, *ON_HADOOP]
    stuck = [*slow_first_attempt(tmp_path, "sleep 500"), "-D", "mapreduce.map.speculative=true"]
    stuck += [
        "-D",
        "yarn.app.mapreduce.am.job.task.estimator.class=org.apache.hadoop.mapreduce.v2.app.speculate.SimpleExponentialTaskRuntimeEstimator",
    ]
    stuck += ["-D", "yarn.app.mapreduce.am.job.task.estimator.simple.exponential.smooth.stagnated-ms=2000"]
    stuck += ["-D", "yarn.app.mapreduce.am.job.task.estimator.simple.exponential.smooth.skip-initials=1"]
    said = mrpca("fit", *data, *stuck, "-o", "m.npz", timeout=240).stderr
    assert counter("Killed map tasks", said) >= 1
    assert_is_pca_of(pca_core.load("m.npz"), X)


@pytest.mark.parametrize("damage", ["cell", "gzip"])
def test_a_tasks_fault_is_the_line_that_inline_gives(folder, damage):
    text = FRAME.to_csv(index=False, lineterminator="\r\n")
    content = text.replace(",r09000", "x,r09000") if damage == "cell" else gzip.compress(text.encode())[:-99]
    fit = ["fit", put(f"{folder}/bad", content), "--split-size", 400_000, "-o", "m.npz", "-q"]
    said = mrpca(*fit, *ON_HADOOP[:-1], "-D", "mapreduce.map.maxattempts=2", code=2).stderr
    assert said == mrpca(*fit, code=2).stderr
    assert (
        f"{folder}/bad" + (", line 9002, column 'e'" if damage == "cell" else ": the gzip file is cut")
        in said
    )
    assert not os.path.exists("m.npz")


def test_tasks_cannot_reach_the_checkout_and_a_python_that_fails_is_explained(folder):
    fit = ["fit", put(f"{folder}/a.csv", csv_text(X[:9])), "-o", "m.npz", *ON_HADOOP[:-1]]
    said = mrpca(
        *fit, "--python-bin", ROOT / ".venv/bin/python", "-D", "mapreduce.map.maxattempts=2", code=1
    ).stderr
    assert re.search(r"Python does not start \(.*bin/python: not found\); see docs/hadoop.md", said)
    assert "yarn logs -applicationId" in said


def test_a_task_that_cannot_write_its_reason_gives_it_in_the_diagnostics(folder):
    """The task is made another user, who may neither read the input nor write beside the job."""
    storage.write(data := f"{folder}/a.csv", csv_text(X[:9]).encode(), private=True)
    stranger = ["--cmdenv", "HADOOP_USER_NAME=stranger", "-D", "mapreduce.map.maxattempts=1"]
    said = mrpca("fit", data, "-o", "m.npz", "-r", "hadoop", "-q", *stranger, code=1).stderr
    assert said.count("\n") == 1
    assert f"a task failed: {data}: Permission denied: user=stranger" in said


def test_a_task_over_its_memory_is_explained(folder):
    small = ["-D", "mapreduce.map.memory.mb=256", "-D", "mapreduce.map.maxattempts=1"]
    said = mrpca("fit", put(f"{folder}/a.csv", csv_text(X)), "-o", "m.npz", "-r", "hadoop", *small, code=1)
    assert re.search("beyond the 'VIRTUAL' memory limit.*raise -D mapreduce.map.memory.mb", said.stderr)


def test_an_installed_wheel_needs_no_other_file(folder, tmp_path):
    """Its libraries are the test's own, so the nodes' Python that other tests packed serves it too."""
    source = tmp_path / "source"
    for name in ("jobs", "pca_core"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    python("-c", "from setuptools import build_meta; build_meta.build_wheel('..')", cwd=source)
    shutil.rmtree(source)
    python("-m", "venv", "--without-pip", "env")
    python("-m", "pip", "--python", "env/bin/python", "install", "--no-deps", *tmp_path.glob("*.whl"))
    save(next(tmp_path.glob("env/lib/*/site-packages")) / "libraries.pth", sysconfig.get_path("purelib"))
    fit = ["env/bin/mrpca", "fit", "-r", "hadoop", put(f"{folder}/a.csv", csv_text(X)), "-o", "m.npz"]
    subprocess.run(fit, check=True)
    assert_is_pca_of(pca_core.load("m.npz"), X)
    where = subprocess.check_output(["env/bin/python", "-c", "import jobs; print(jobs.__file__)"], text=True)
    assert where.startswith(str(tmp_path))


def test_ctrl_c_kills_the_job(folder, tmp_path):
    fit = ["fit", put(f"{folder}/a.csv", csv_text(X)), "-o", "m.npz", *ON_HADOOP]
    command = [sys.executable, "-m", "jobs.cli", *map(str, fit + slow_first_attempt(tmp_path, "sleep 500"))]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as launcher:
        assert any("Running job" in line for line in launcher.stderr)
        assert running_jobs()
        assert re.search(r"^drwx------ .*/mrpca-[0-9a-f]+$", hadoop("fs", "-ls", scratch()), re.M)
        os.killpg(launcher.pid, signal.SIGINT)
        assert "interrupted" in launcher.stderr.read()
    assert launcher.returncode == 130
    assert not running_jobs()


def test_tasks_write_as_the_user_who_launched_them(folder):
    data = put(f"{folder}/a.csv", csv_text(X[:50]))
    jobs.fit(data).save("m.npz")
    hadoop("fs", "-chown", "analyst", folder)
    as_analyst = os.environ | {"HADOOP_USER_NAME": "analyst"}
    mrpca("transform", "m.npz", data, "-o", f"{folder}/out", *ON_HADOOP, env=as_analyst)
    assert hadoop("fs", "-stat", "%u", f"{folder}/out/part-00000.csv").strip() == "analyst"


def test_viewfs_as_the_default_file_system(folder, tmp_path):
    """Two mount points under one folder, no fallback, and addresses without a port."""
    put(f"{folder}/a/a.csv", FRAME[:8000].to_csv(index=False))
    put(f"{folder}/b/b.csv", FRAME[8000:].to_csv(index=False))
    here = "hdfs://localhost" + storage.path_of(folder)
    links = {"/in/1": f"{here}/a", "/in/2": f"{here}/b", "/out": here}
    links |= {x: "hdfs://localhost" + x for x in ("/tmp", "/user")}
    table = {f"fs.viewfs.mounttable.all.link.{path}": target for path, target in links.items()}
    env = with_conf(tmp_path, table | {"fs.defaultFS": "viewfs://${table}", "table": "all"})
    data = ["viewfs:///in", "--split-size", 300_000, *ON_HADOOP]
    said = mrpca("fit", *data, "-o", "viewfs://all/out/m.npz", env=env).stderr
    assert counter("Map input records", said) > 8000
    assert_is_pca_of(pca_core.load(f"{folder}/m.npz"), X)
    mrpca("transform", f"{folder}/m.npz", *data, "--keep", "id", "-o", "viewfs://all/out/scores", env=env)
    assert_scored_once(f"{folder}/scores")


def test_4000_columns_on_default_settings(folder):
    wide = correlated(300, 40).round(2) @ np.random.default_rng(0).integers(-2, 3, (40, 4000))
    for i, rows in enumerate(np.array_split(wide, 2)):
        put(f"{folder}/{i}.csv", csv_text(rows))
    mrpca("fit", folder, "-o", "m.npz", *ON_HADOOP)
    assert_is_pca_of(pca_core.load("m.npz"), wide)


def test_2000_small_files_on_default_settings_and_the_plain_launch(folder, tmp_path):
    for i, rows in enumerate(np.array_split(X, 2000)):
        save(tmp_path / f"many/{i}.csv", csv_text(rows))
    hadoop("fs", "-mkdir", "-p", folder)
    hadoop("fs", "-put", "-d", "-t", 32, tmp_path / "many", folder)
    done = python("-m", "jobs.mr_summarize", *ON_HADOOP, folder)
    assert counter("Launched map tasks", done.stderr) < 5
    assert_is_pca_of(pca_core.solve(save(tmp_path / "summary", done.stdout)), X)


def test_the_forms_of_files_and_of_names(folder):
    names = [
        "a b",
        "it's",
        'a "b"',
        "$(touch x);&",
        "${user.name}",
        "数据",
        "a,b",
        "[1]*",
        "%41+#",
        "plain.gz",
    ]
    forms = ["decimal commas", "CR", "UTF-8 mark", "aligned", "export details", "bare delimiters", "UTF-16"]
    forms += ["line breaks in text", "no final newline", "sep line"]
    for name, form in zip(names, forms, strict=True):
        put(f"{folder}/{name}", FORMS[form])
    mrpca("fit", folder, "--split-size", 900, "-o", "m.npz", *ON_HADOOP)
    assert_is_pca_of(pca_core.load("m.npz"), np.tile(FORMS_X, (10, 1)))
    assert "forbids a colon" in mrpca("fit", folder, "-o", f"{folder}/a:b.npz", *ON_HADOOP, code=2).stderr


def test_a_line_break_in_quotes_across_hadoops_split(folder):
    frame = FRAME.assign(id=["x" if i != 6000 else "1,2,3,4,5,y\n" * 20_000 for i in range(len(X))])
    data = put(f"{folder}/a.csv", frame.to_csv(index=False))
    mrpca(
        "fit", data, "--split-size", 480_000, "-o", "m.npz", "-D", "mapreduce.map.maxattempts=1", *ON_HADOOP
    )
    assert_is_pca_of(pca_core.load("m.npz"), X)


@pytest.mark.parametrize(
    "options", [{"mode": "randomized", "components": 3}, {"kernel": "rbf", "landmarks": 30}]
)
def test_randomized_and_kernel_models_equal_the_inline_ones(folder, options):
    rows = X if "kernel" in options else correlated(600, 300).round(3)
    text = csv_text(rows)
    data = put(f"{folder}/a.csv", text)
    model = jobs.fit(data, runner="hadoop", split_size=len(text) // 2, **options)
    inline = jobs.fit(data, **options)
    assert_allclose(model.eigenvalues[:3], inline.eigenvalues[:3], rtol=1e-10)
    assert_allclose(model.transform(rows[:9]), inline.transform(rows[:9]), atol=1e-8)


def test_update_reads_new_partitions_of_hdfs_in_one_job(folder):
    for day in range(4):
        put(f"{folder}/dt=2027-01-0{day + 1}/a.csv", csv_text(X[3000 * day : 3000 * day + 3000]))
        if day >= 2:
            assert mrpca("update", "state", folder, *ON_HADOOP).stderr.count("Running job:") == 1
    assert_allclose(pca_core.load("state/current.npz").eigenvalues, svd_pca(X)[0], atol=1e-10)


@pytest.fixture
def node_credentials(tmp_path):
    """Nodes have credentials of their own, as an instance role gives them."""
    file = save(tmp_path / "credentials", "[default]\naws_access_key_id=node\naws_secret_access_key=node\n")
    return ["--cmdenv", f"AWS_SHARED_CREDENTIALS_FILE={file}", "--cmdenv", "AWS_EC2_METADATA_DISABLED=true"]


def test_s3_input_and_output(folder, bucket, node_credentials):
    data = [put(f"{bucket.uri}/a.csv", FRAME.to_csv(index=False)), *ON_HADOOP, *node_credentials]
    said = mrpca("fit", *data, "-o", f"{bucket.uri}/m.npz").stderr
    said += mrpca("transform", f"{bucket.uri}/m.npz", *data, "-o", f"{bucket.uri}/out.parquet").stderr
    scores = pd.read_parquet(io.BytesIO(storage.read(f"{bucket.uri}/out.parquet")))
    assert_allclose(scores["PC1"], svd_pca(X)[2][:, 0], atol=1e-8)
    assert os.environ["AWS_SECRET_ACCESS_KEY"] not in said


def play(step, amazon, folder):
    """Run a recorded step's own command. This Hadoop has no S3 client, so HDFS mirrors what it reads."""
    (output,) = values(step.args, "-output")

    def mirror(text):
        return text.replace(amazon.bucket.uri, folder)

    for uri in [*values(step.args, "-input"), *values(step.args, "-files")[0].split(",")]:
        for name, data in amazon.objects(uri.partition("#")[0]).items():
            storage.write(mirror(name), data)
    assert step.args[0] == "hadoop-streaming"
    (jar,) = (ROOT / os.environ["HADOOP_HOME"]).glob("**/hadoop-streaming*.jar")
    arguments = [mirror(word).replace("/opt/mrpca/", "env/") for word in step.args[1:]]
    hadoop("jar", jar, "-archives", f"{node_python()}#env", *arguments)
    for info in storage.children(mirror(output)):
        amazon.put(f"{output}{info.name}", storage.read(info.uri))
    step.state = "COMPLETED"


def test_emrs_steps_run_and_one_cluster_serves_every_pass(folder, bucket, node_credentials, tmp_path):
    rows, amazon = correlated(600, 300).round(3), Amazon(bucket)
    data = [
        put(f"{bucket.uri}/in/1.csv", csv_text(rows[:400])),
        save(tmp_path / "2.csv", csv_text(rows[400:])),
    ]
    model, out = f"{bucket.uri}/m.npz", f"{bucket.uri}/out.csv"
    for command in (
        ["fit", *data, "--mode", "randomized", "--components", 2, "--passes", 2, "-o", model],
        ["transform", model, *data, "-o", out],
    ):
        with amazon.launch(*command, *node_credentials) as job:
            for step in amazon.new_steps(job):
                if step.state != "COMPLETED":
                    play(step, amazon, folder)
            assert job.returncode == 0, job.stderr.read()
    assert [len(cluster.steps) for cluster in amazon.clusters] == [2, 1]
    assert all(cluster.state.startswith("TERMINAT") for cluster in amazon.clusters)
    eigenvalues, _, scores = svd_pca(rows)
    assert_allclose(pca_core.load(model).eigenvalues[:2], eigenvalues[:2], rtol=1e-4)
    assert_allclose(pd.read_csv(io.BytesIO(storage.read(out)))["PC1"], scores[:, 0], atol=1e-2)
    assert not amazon.objects(f"{bucket.uri}/tmp/")
