"""Where a job runs: the options, and what every runner provides."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

from jobs.runners.progress import Progress
from jobs.task.work import Outcome, Work
from pca_core.base import parallel
from pca_core.base.options import COUNT, Group, option
from pca_core.tables.kept import Kept
from pca_core.tables.table import Table


@dataclass(frozen=True)
class Launch(Group):
    """Where to run (mrjob's other runner options, such as --jobconf and --python-bin, work too)"""

    runner: str = option(
        "inline", "default: inline", choices=("inline", "local", "hadoop", "emr", "spark"), flags=["-r"]
    )
    conf_path: tuple[str, ...] = option((), "an mrjob.conf file", metavar="FILE", flags=["-c"])
    num_cores: int | None = option(
        None, "for a run on this machine (default: all)", rule=COUNT, type=int, metavar="N"
    )
    split_size: int | None = option(
        None, "bytes of input for each task", rule=COUNT, type=int, metavar="BYTES"
    )
    memory: str | int | None = option(
        None, "for decoded rows, such as 600M or 4G (default: a quarter of the machine's)", metavar="SIZE"
    )
    progress: bool = option(False, "draw a progress bar (default: on a terminal)", type=bool)
    runner_options: Any = option(None, "mrjob's options by their names in mrjob.conf", python_only=True)

    @property
    def cores(self) -> int:
        return self.num_cores or parallel.cores()


class Runner(Protocol):
    """Runs any number of jobs."""

    memory: int  # that the readers of one process may hold
    job_ids: list[str]  # what the cluster calls the jobs so far

    def run(self, table: Table, work: Work, progress: Progress, kept: Kept | None) -> Outcome: ...

    def keeper(self) -> Kept | None:
        """A place for batches from one job to the next, if its tasks outlive a job."""

    def near(self, out: str) -> str:
        """A place beside which tasks can write the parts of `out`."""
