"""What the runners share whose tasks are other processes."""

from __future__ import annotations

import os
from collections.abc import Iterable

from jobs.task.reasons import Reason
from pca_core.base.errors import InputError, JobError
from pca_core.tables.layout import BadInput, Fault
from pca_core.tables.table import Table

_S3 = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_MAX_ATTEMPTS")


def s3_settings() -> dict[str, str]:
    """Where S3 is. Job settings are readable by all, and nodes have roles, so nothing of credentials."""
    return {name: os.environ[name] for name in _S3 if name in os.environ}


def failure(reasons: Iterable[Reason], table: Table) -> Exception | None:
    """The error to raise for what failed tasks said. Of several faults, the first in the input."""
    reasons, order = list(reasons), {whole.file.uri: i for i, whole in enumerate(table.files)}
    if faults := [reason for reason in reasons if isinstance(reason, Fault)]:
        return BadInput(min(faults, key=lambda f: (order[f.file.uri], f.offset or 0, f.lines)))
    for is_input_error, message in sorted((x for x in reasons if isinstance(x, tuple)), reverse=True):
        return InputError(message) if is_input_error else JobError(f"a task failed: {message}")
    return None
