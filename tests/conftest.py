import os

from pca_core.base import keywords

# Before any S3 client is imported: tests talk to loopback only.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="test-key-id",
    AWS_SECRET_ACCESS_KEY="test-secret-key",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    MRJOB_CONF=os.devnull,
)

keywords.FLAGS.set(True)  # the tests quote messages as the command prints them
