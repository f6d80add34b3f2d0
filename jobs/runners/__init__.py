"""The runners. Only `inline` is imported unasked: mrjob takes longer to import than a small job to run."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext

from jobs.runners.inline import InlineRunner
from jobs.runners.launch import Launch, Runner


def open_runner(launch: Launch) -> AbstractContextManager[Runner]:
    if launch.runner == "inline":
        return nullcontext(InlineRunner(launch))
    from jobs.runners.mrjob.runner import StreamingRunner

    return StreamingRunner.open(launch)
