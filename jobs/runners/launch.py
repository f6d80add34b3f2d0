"""Where a job runs: the options, and what every runner provides."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

from jobs.runners.progress import Progress
from jobs.task.work import Outcome, Work
from pca_core.base.options import COUNT, Group, option
from pca_core.tables.table import Plan


@dataclass(frozen=True)
class Launch(Group):
    """Where to run (mrjob's other runner options, such as --jobconf and --python-bin, work too)"""

    runner: str = option(
        "inline", "default: inline", choices=("inline", "local", "hadoop", "emr"), flags=["-r"]
    )
    conf_path: tuple[str, ...] = option((), "an mrjob.conf file", metavar="FILE", flags=["-c"])
    num_cores: int | None = option(
        None, "for inline and local (default: all)", rule=COUNT, type=int, metavar="N"
    )
    split_size: int | None = option(
        None, "bytes of input for each task", rule=COUNT, type=int, metavar="BYTES"
    )
    progress: bool = option(False, "draw a progress bar (default: on a terminal)", type=bool)
    runner_options: Any = option(None, "mrjob's options by their names in mrjob.conf", python_only=True)


class Runner(Protocol):
    """Runs any number of jobs, and cleans up after them all when it is closed."""

    def run(self, plan: Plan, work: Work, progress: Progress) -> Outcome: ...

    def writes_in_one_task(self, plan: Plan) -> bool:
        """Whether one task can use all the cores, and so write a single output file with no copying."""

    def staging(self, out: str) -> str:
        """A fresh folder that tasks can write to, for output that is bound for `out`."""

    def close(self) -> None: ...
