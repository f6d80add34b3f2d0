"""The runners. Only `inline` is imported unasked: mrjob takes longer to import than a small job to run."""

from __future__ import annotations

from jobs.launch import Launch, Runner
from jobs.runners.inline import InlineRunner


def open_runner(launch: Launch) -> Runner:
    if launch.runner == "inline":
        return InlineRunner(launch)
    from jobs.runners.streamed import StreamingRunner

    return StreamingRunner(launch)
