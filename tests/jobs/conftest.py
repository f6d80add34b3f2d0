import logging
import os
import uuid

import pytest


@pytest.fixture(scope="session")
def moto_url():
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield "http://{}:{}".format(*server.get_host_and_port())
    server.stop()


@pytest.fixture
def bucket(moto_url, monkeypatch):
    """A new bucket on a mock S3, as a boto3 resource. Its `uri` is for mrpca."""
    import boto3

    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1," + os.environ.get("NO_PROXY", ""))
    bucket = boto3.resource("s3").create_bucket(Bucket=f"test-{uuid.uuid4().hex[:12]}")
    bucket.uri = f"s3://{bucket.name}"
    return bucket
