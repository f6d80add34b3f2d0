"""What is asked of EMR, on a mock. test_hadoop.py runs the recorded steps on a real cluster."""

import os
import signal
import subprocess

import numpy as np
import pytest

from tests.commands import SAMPLES, mrpca
from tests.emr import Amazon, values


@pytest.mark.parametrize(("ending", "code"), [("FAILED", 1), ("Ctrl-C", 130)])
def test_a_run_that_goes_wrong_leaves_no_cluster_and_no_files(bucket, tmp_path, ending, code):
    amazon = Amazon(bucket)
    with amazon.launch("fit", SAMPLES / "paper.csv", "-o", tmp_path / "m.npz") as job:
        for step in amazon.new_steps(job):
            uploaded = amazon.objects(f"{bucket.uri}/")
            if ending == "FAILED":
                step.state = "FAILED"
            else:
                job.send_signal(signal.SIGINT)
        said = job.stderr.read()
    assert job.returncode == code, said
    assert "Traceback" not in said
    (cluster,) = amazon.clusters
    assert cluster.state.startswith("TERMINAT")
    assert not amazon.objects(f"{bucket.uri}/")
    assert not (tmp_path / "m.npz").exists()

    assert cluster.release_label.startswith("emr-7.")
    assert cluster.service_role == "EMR_DefaultRole_V2"
    assert {"Key": "for-use-with-amazon-emr-managed-policies", "Value": "true"} in cluster.tags
    (bootstrap,) = (data.decode() for uri, data in uploaded.items() if uri.endswith("b.sh"))
    assert f"pip install --quiet --prefer-binary 'numpy<={np.__version__}'" in bootstrap
    subprocess.run(["sh", "-n"], input=bootstrap, text=True, check=True)
    assert "METADATA" not in " ".join(step.args)  # which would switch off the nodes' role
    assert values(step.args, "-mapper") == ["/opt/mrpca/bin/python mr_summarize.py --step-num=0 --mapper"]
    secret = os.environ["AWS_SECRET_ACCESS_KEY"]
    assert secret not in " ".join(step.args) + said
    assert not any(secret.encode() in data for data in uploaded.values())


def test_the_cluster_ends_itself_if_the_launcher_dies(bucket, tmp_path, monkeypatch):
    from moto.emr.responses import ElasticMapReduceResponse as Response

    monkeypatch.setenv("TMPDIR", str(tmp_path))  # a killed launcher cleans nothing up
    asked, run_job_flow = [], Response.run_job_flow

    def recording(response):
        asked.append(response._get_param("AutoTerminationPolicy"))
        return run_job_flow(response)

    monkeypatch.setattr(Response, "run_job_flow", recording)
    amazon = Amazon(bucket)
    with amazon.launch("fit", SAMPLES / "paper.csv", "-o", tmp_path / "m.npz") as job:
        next(amazon.new_steps(job))
    assert asked == [{"IdleTimeout": 900}]


def test_a_cluster_that_dies_says_why(bucket, tmp_path, monkeypatch):
    amazon, why = (
        Amazon(bucket),
        "On the master instance (i-1), bootstrap action 1 returned a non-zero return code",
    )
    with amazon.launch("fit", SAMPLES / "paper.csv", "-o", tmp_path / "m.npz", "-q") as job:
        step = next(amazon.new_steps(job))
        (cluster,) = amazon.clusters
        reason = {"Code": "BOOTSTRAP_FAILURE", "Message": why}
        status = {"State": "TERMINATED_WITH_ERRORS", "StateChangeReason": reason, "Timeline": {}}
        monkeypatch.setattr(type(cluster), "status", status, raising=False)
        step.state = "CANCELLED"
        (said,) = job.stderr
    assert f"cluster {cluster.id} is TERMINATED_WITH_ERRORS (BOOTSTRAP_FAILURE: {why})" in said
    assert f"step {step.id} is CANCELLED" in said


def test_a_step_that_fails_says_why(bucket, tmp_path, monkeypatch):
    amazon = Amazon(bucket)
    with amazon.launch("fit", SAMPLES / "paper.csv", "-o", tmp_path / "m.npz", "-c", "conf/emr.conf") as job:
        step = next(amazon.new_steps(job))
        details = {"Reason": "Access denied.", "Message": "AmazonS3Exception:\n403"}
        status = {"State": "FAILED", "StateChangeReason": {}, "FailureDetails": details, "Timeline": {}}
        monkeypatch.setattr(type(step), "status", status, raising=False)
        assert f"step {step.id} is FAILED (Access denied.: AmazonS3Exception: 403)" in job.stderr.read()


def test_no_cluster_is_started_without_a_folder_for_it(bucket, tmp_path):
    amazon, fit = Amazon(bucket), ["fit", SAMPLES / "paper.csv", "-o", tmp_path / "m.npz", "-r", "emr"]
    assert "--cloud-tmp-dir" in mrpca(*fit, code=2).stderr
    assert not amazon.clusters
