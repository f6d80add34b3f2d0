"""Run one command, and measure its wall time and the peak memory of its process tree (on Linux)."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event, Thread

SAMPLE_SECONDS = 0.025
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")  # every program picks its own BLAS kernels


class Failure(Exception):
    """A program failed, or gave a wrong answer."""


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    finished: bool  # False if it was stopped at the time limit
    stdout: str
    stderr: str
    folder: Path


def run(argv: list[str], folder: Path, limit: float) -> Run:
    """Run in `folder`, with this interpreter's programs first on the PATH, for at most `limit` seconds."""
    env = {name: value for name, value in os.environ.items() if name not in UNSET}
    env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    with TemporaryFile("w+") as out, TemporaryFile("w+") as err:
        start = time.perf_counter()
        child = subprocess.Popen(
            argv,
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
        watcher = _Watcher(child.pid, start + limit)
        watcher.start()
        try:
            child.wait()
            seconds = time.perf_counter() - start
        finally:
            watcher.done.set()
            watcher.join()
            _kill(child.pid)  # what it left behind must not slow the next program
        out.seek(0)
        err.seek(0)
        result = Run(seconds, watcher.peak / 1e6, seconds < limit, out.read(), err.read(), folder)
    if result.finished and child.returncode:
        raise Failure(f"`{' '.join(argv)}` exited with {child.returncode}:\n{result.stderr[-2000:]}")
    return result


class _Watcher(Thread):
    """Samples a tree's memory, and enforces its deadline.

    `ru_maxrss` would not do: it covers one process, and starts from the size of the parent.
    """

    def __init__(self, pid: int, deadline: float) -> None:
        super().__init__()
        self.pid, self.deadline, self.peak, self.done = pid, deadline, 0, Event()

    def run(self) -> None:
        while not self.done.wait(SAMPLE_SECONDS):
            self.peak = max(self.peak, _peak_bytes(self.pid))
            if time.perf_counter() > self.deadline:
                _kill(self.pid)


def _peak_bytes(pid: int) -> int:
    """The resident high-water marks of a process and its living descendants, added up."""
    total = 0
    with suppress(OSError):  # it may end at any moment
        if mark := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            total += 1024 * int(mark[1])
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(_peak_bytes(int(child)) for child in children.read_text().split())
    return total


def _kill(group: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)
