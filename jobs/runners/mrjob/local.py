"""mrjob's runner of tasks as processes on this machine."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections import deque
from collections.abc import Callable, Iterable
from threading import Event
from typing import Any

from mrjob.local import LocalMRJobRunner, _TaskFailedException
from mrjob.step import StepFailedException

from jobs.runners.mrjob.adapter import Adapter
from pca_core.base import parallel


class Local(Adapter, LocalMRJobRunner):
    def tmp_dir(self) -> str:
        return self._opts["local_tmp_dir"] or tempfile.gettempdir()

    def diagnosis(self) -> str:
        return f"a task's process ended without saying why: {self._failure}"

    def _invoke_task_func(self, task_type: str, step_num: int, task_num: int) -> Callable[..., None]:
        """mrjob keeps no hold on a task's process, and so could not stop it."""

        def invoke(stdin: Any, stdout: Any, stderr: Any, wd: str, env: dict[str, str]) -> None:
            args = self._substep_args(step_num, task_type)
            with subprocess.Popen(args, stdin=stdin, stdout=stdout, stderr=stderr, cwd=wd, env=env) as task:
                try:
                    while task.poll() is None and not self._over.wait(0.005):
                        pass
                finally:
                    task.kill()
            if task.returncode:
                reason = f"exit status {task.returncode}"
                raise _TaskFailedException(
                    reason=reason, step_num=step_num, task_type=task_type, task_num=task_num
                )

        return invoke

    def _run_multiple(self, funcs: Iterable[Callable[[], None]], num_processes: None = None) -> None:
        """mrjob's process pool can hang when tasks fail. Each task is a process anyway."""
        funcs, self._over = list(funcs), Event()
        try:
            results = parallel.ordered_map(lambda run: run(), funcs, self._num_cores(), self._over)
            for done, _ in enumerate(results, 1):
                self.reached(done / len(funcs))
        except StepFailedException as error:
            with open(self._task_stderr_path(error.task_type, 0, error.task_num), errors="replace") as stderr:
                self._failure = "".join(deque(stderr, 1)).strip() or error.reason
            raise

    def _split_reducer_input(self, step_num: int) -> int:
        """mrjob ignores mapreduce.job.reduces, and would give distinct keys several reducers."""
        os.renames(self._sorted_reducer_input_path(step_num), self._task_input_path("reducer", step_num, 0))
        return 1
