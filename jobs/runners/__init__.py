"""The runners. Only `inline` is imported unasked: mrjob takes longer to import than a small job to run."""

from __future__ import annotations

from jobs.runners.inline import InlineRunner
from jobs.runners.launch import Launch, Runner


def open_runner(launch: Launch) -> Runner:
    if launch.runner == "inline":
        return InlineRunner(launch)
    from jobs.runners.mrjob.runner import StreamingRunner

    return StreamingRunner(launch)
