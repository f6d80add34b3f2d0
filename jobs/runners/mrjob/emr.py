"""mrjob's EMR runner, with one cluster for every pass, and defaults that need no file."""

from __future__ import annotations

import logging
import os
import shlex
from typing import Any, ClassVar

import boto3
from botocore.exceptions import BotoCoreError, ClientError
from mrjob.emr import EMRJobRunner

from jobs.runners import node_env
from jobs.runners.mrjob.adapter import Adapter, Opts
from pca_core.base.errors import InputError

log = logging.getLogger("mrpca.cluster")

ENV = "/opt/mrpca"


class Emr(Adapter, EMRJobRunner):
    DEFAULTS: ClassVar[Opts] = {
        "release_label": "emr-7.10.0",
        "applications": ["Hadoop"],
        "instance_type": "m6i.xlarge",
        "num_core_instances": 2,
        "iam_service_role": "EMR_DefaultRole_V2",
        "iam_instance_profile": "EMR_EC2_DefaultRole",
        "cleanup": ["TMP"],  # not the logs: a later pass on this cluster may fail
        "cloud_fs_sync_secs": 0,  # S3 is strongly consistent
        # One cluster serves every pass. We end it; if the launcher dies, the idle time-out does.
        "emr_action_on_failure": "CONTINUE",
        "extra_cluster_params": {
            "Instances.KeepJobFlowAliveWhenNoSteps": True,
            "AutoTerminationPolicy": {"IdleTimeout": 900},
            # The v2 role needs this tag at launch, and mrjob adds its `tags` only afterwards.
            "Tags": [{"Key": "for-use-with-amazon-emr-managed-policies", "Value": "true"}],
        },
    }

    def __init__(self, defaults: list[Opts], essentials: Opts, **kwargs: Any) -> None:
        """mrjob passes over the region that the user has set for AWS's own tools."""
        region = os.environ.get("AWS_REGION") or boto3.Session().region_name or "us-east-1"
        super().__init__([{"region": region}, *defaults], essentials, **kwargs)

    def tmp_dir(self) -> str:
        return self._opts["cloud_tmp_dir"]

    def node_python(self) -> Opts:
        """The launcher's versions, or the newest before them that the nodes' Python can have."""
        found = node_env.installed(node_env.LIBRARIES)
        libraries = shlex.join(
            f"{name}<={library.version.partition('+')[0]}" for name, library in found.items()
        )
        bootstrap = [
            "command -v python3.11 || sudo dnf install -y python3.11",
            f"sudo python3.11 -m venv {ENV}",
            f"sudo {ENV}/bin/pip install --quiet --prefer-binary {libraries}",
        ]
        return {"bootstrap": bootstrap, "python_bin": f"{ENV}/bin/python"}

    def job_ids(self) -> list[str]:
        return list(self._step_ids)

    def diagnosis(self) -> str:
        """mrjob logs these reasons at a level that nobody sees."""
        reasons = []
        try:
            cluster = self._describe_cluster()["Status"]
            step = self.make_emr_client().describe_step(ClusterId=self._cluster_id, StepId=self._step_ids[-1])
            reasons.append(f"step {self._step_ids[-1]} {_fate(step['Step']['Status'])}")
            if cluster["State"].startswith("TERMINAT"):
                reasons.insert(0, f"cluster {self._cluster_id} {_fate(cluster)}")
        except (BotoCoreError, ClientError) as error:
            reasons.append(f"EMR would not say why ({error})")
        return "; ".join([*reasons, f"the logs are in {self._opts['cloud_log_dir']}{self._cluster_id}/"])

    def get_hadoop_version(self) -> str:
        """Without a version, mrjob cannot build a step that has no reducer."""
        return super().get_hadoop_version() or "3"

    def _set_cloud_tmp_dir(self) -> None:
        """mrjob would invent a bucket, which the nodes' role may not write to."""
        raise InputError("-r emr needs --cloud-tmp-dir s3://BUCKET/FOLDER/")

    def _create_cluster(self, persistent: bool = False) -> str:
        """mrjob notes a cluster's id only after tagging it: a failure there would leave it billing."""
        self._cluster_id = self.make_emr_client().run_job_flow(**self._cluster_kwargs())["JobFlowId"]
        log.info("Started cluster %s", self._cluster_id)
        if self._opts["tags"]:
            self._add_tags(self._opts["tags"], self._cluster_id)
        return self._cluster_id

    def _cleanup_job(self) -> None:
        """mrjob leaves its step running on a cluster that it did not start."""
        if self._opts["cluster_id"] and self._step_ids:
            try:
                self.make_emr_client().cancel_steps(ClusterId=self._cluster_id, StepIds=self._step_ids)
            except Exception as error:
                log.warning("Could not cancel step %s: %s", self._step_ids[-1], error)


def _fate(status: dict[str, Any]) -> str:
    details = [*status.get("StateChangeReason", {}).values(), *status.get("FailureDetails", {}).values()]
    said = ": ".join(" ".join(text.split())[:300] for text in details if text and text != "NONE")
    return f"is {status['State']}" + f" ({said})" * bool(said)
