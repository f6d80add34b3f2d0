"""The workarounds that need no cluster. The others are in test_hadoop.py and test_emr.py."""

import json
import sys

import pytest

import jobs
from pca_core import InputError
from tests.commands import csv_text, mrpca, save
from tests.reference import assert_is_pca_of, correlated

X = correlated(300, 3)


@pytest.fixture
def spy(tmp_path):
    """A python_bin that notes each task's kind and settings, in `tasks`."""
    script = (
        f'echo "$3 $OPENBLAS_NUM_THREADS $mapreduce_map_memory_mb $mapreduce_job_reduces" >> {tmp_path}/tasks'
    )
    return ["sh", str(save(tmp_path / "spy.sh", f'{script}\nexec {sys.executable} "$@"\n'))]


def test_many_mappers_one_reducer_and_the_users_settings_win(tmp_path, spy):
    path = save(tmp_path / "it's a $(file) 数据.csv", csv_text(X))
    jobconf = {"mapreduce.map.memory.mb": 777, "mapreduce.job.reduces": 9}
    conf = save(
        tmp_path / "mrjob.conf", json.dumps({"runners": {"local": {"python_bin": spy, "jobconf": jobconf}}})
    )
    assert_is_pca_of(jobs.fit(path, runner="local", conf_path=[conf], split_size=path.stat().st_size // 3), X)
    assert (tmp_path / "tasks").read_text().splitlines() == ["--mapper 1 777 1"] * 3 + ["--reducer 1 777 1"]


def test_a_job_whose_tasks_all_fail_ends_and_leaves_nothing(tmp_path):
    path = save(tmp_path / "a.csv", "a,b\n" + "1,2\n3,x\n" * 500)
    (tmp_path / "tmp").mkdir()
    launch = ["-r", "local", "--split-size", 500, "--local-tmp-dir", tmp_path / "tmp"]
    assert "line 3," in mrpca("fit", path, "-o", tmp_path / "m.npz", *launch, code=2, timeout=120).stderr
    assert not list((tmp_path / "tmp").iterdir())


def test_a_credential_is_never_made_a_job_argument(tmp_path):
    options = {"cmdenv": {"AWS_SECRET_ACCESS_KEY": "hunter2"}, "hadoop_bin": "true"}
    with pytest.raises(InputError, match="AWS_SECRET_ACCESS_KEY would be a job argument") as caught:
        jobs.fit(save(tmp_path / "a.csv", csv_text(X)), runner="hadoop", runner_options=options)
    assert "hunter2" not in str(caught.value)


def test_tasks_import_nothing_that_only_the_launcher_needs(tmp_path):
    log = tmp_path / "imports"
    script = save(tmp_path / "spy.sh", f'exec {sys.executable} -X importtime "$@" 2>> {log}\n')
    launch = {"runner": "local", "runner_options": {"python_bin": f"sh {script}"}}
    path = save(tmp_path / "a.csv", csv_text(X))
    jobs.transform(jobs.fit(path, **launch), path, tmp_path / "out.csv", **launch)
    loaded = {line.rpartition("|")[2].strip() for line in log.read_text().splitlines()}
    assert "jobs.task.work" in loaded
    assert not loaded & {
        "jobs.driver",
        "jobs.cli",
        "pca_core.report",
        "tqdm",
        "boto3",
        "matplotlib",
        "sklearn",
    }
