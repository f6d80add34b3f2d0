"""The runners. Only `inline` is imported unasked: mrjob takes longer to import than a small job to run."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext

from jobs.runners.inline import InlineRunner
from jobs.runners.launch import Launch, Runner
from pca_core.base.errors import require_extra


def open_runner(launch: Launch) -> AbstractContextManager[Runner]:
    if launch.runner == "inline":
        return nullcontext(InlineRunner(launch))
    if launch.runner == "spark":
        require_extra("spark", "-r spark", "pyspark", "pandas")
        from jobs.runners.spark import SparkRunner

        return SparkRunner.open(launch)
    from jobs.runners.mrjob.runner import StreamingRunner

    return StreamingRunner.open(launch)
