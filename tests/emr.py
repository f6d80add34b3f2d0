"""EMR on moto. moto records steps and never runs them, so `Amazon` plays the cluster."""

import io
import os
import subprocess
import sys
import time
from contextlib import contextmanager

from moto.core import DEFAULT_ACCOUNT_ID
from moto.emr.models import emr_backends

from tests.commands import ROOT


class Amazon:
    def __init__(self, bucket):
        self.bucket = bucket
        self._earlier = {cluster.id for cluster in self._all()}

    def _all(self):
        return [
            c
            for backend in list(emr_backends[DEFAULT_ACCOUNT_ID].values())
            for c in list(backend.clusters.values())
        ]

    @property
    def clusters(self):
        return [cluster for cluster in self._all() if cluster.id not in self._earlier]

    @property
    def steps(self):
        return [step for cluster in self.clusters for step in cluster.steps]

    @contextmanager
    def launch(self, *arguments):
        """Start `mrpca ... -r emr` with no conf file."""
        options = ["-r", "emr", "--cloud-tmp-dir", f"{self.bucket.uri}/tmp/"]
        options += ["--check-cluster-every", "0.1", "--emr-endpoint", os.environ["AWS_ENDPOINT_URL"]]
        options += ["--s3-endpoint", os.environ["AWS_ENDPOINT_URL"]]
        command = [sys.executable, "-m", "jobs.cli", *map(str, arguments), *options]
        with subprocess.Popen(
            command, cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as job:
            try:
                yield job
            finally:
                job.kill()

    def new_steps(self, job):
        """Each step as it is submitted, until the launcher ends."""
        seen, deadline = 0, time.monotonic() + 600
        while job.poll() is None:
            assert time.monotonic() < deadline
            for step in self.steps[seen:]:
                seen += 1
                yield step
            time.sleep(0.05)

    def objects(self, uri):
        """uri -> content, for an object or all that is under a prefix."""
        found = self.bucket.objects.filter(Prefix=uri.removeprefix(f"{self.bucket.uri}/"))
        return {f"{self.bucket.uri}/{item.key}": item.get()["Body"].read() for item in found if item.size}

    def put(self, uri, data):
        self.bucket.upload_fileobj(io.BytesIO(data), uri.removeprefix(f"{self.bucket.uri}/"))


def values(arguments, flag):
    return [arguments[i + 1] for i, word in enumerate(arguments) if word == flag]
