"""mrjob's options, and its runners for the jobs of one command."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache
from importlib import import_module
from typing import Any

from mrjob import options as mrjob_options
from mrjob.step import StepFailedException

from jobs.runners.mrjob.adapter import Opts
from pca_core.base.errors import InputError, JobError, require_extra

_SECRET = re.compile(r"secret|password|session.token|access.key", re.I)


def add_runner_arguments(parser: argparse.ArgumentParser) -> list[str]:
    """Teach a parser mrjob's runner options, but for those it has. Returns their names."""
    taken = {action.dest for action in parser._actions}
    names = sorted(set(mrjob_options._RUNNER_OPTS) - taken)
    for name in names:
        mrjob_options._add_runner_args_for_opt(parser, name)
    parser.add_argument("--no-conf", action="store_const", const=[os.devnull], dest="conf_path")
    return names


class Session:
    """One mrjob runner for each job, all cleaned up together, so that EMR's cluster lasts for every pass."""

    def __init__(self, alias: str, conf_paths: Sequence[str], options: Opts) -> None:
        self._class = _adapter(alias)
        self._options, self._stack = dict(options), ExitStack()
        self.job_ids: list[str] = []
        if unknown := set(options) - set(mrjob_options._RUNNER_OPTS):
            raise InputError(f"mrjob has no runner option {min(unknown)!r}")
        if absent := [path for path in conf_paths if not os.path.exists(os.path.expanduser(path))]:
            raise InputError(f"{absent[0]}: no such mrjob.conf file")
        self._conf_paths = list(conf_paths) or None
        try:
            runner = self._runner([], {})
        except Exception as error:  # mrjob raises every kind for a bad configuration
            raise InputError(f"mrjob's configuration: {' '.join(str(error).split())}") from error
        secrets = list(filter(_SECRET.search, [*runner._opts["cmdenv"], *runner._opts["jobconf"]]))
        if secrets and alias != "local":
            raise InputError(
                f"{secrets[0]} would be a job argument, which others can read; set it on the nodes"
            )
        self.tmp_dir: str = runner.tmp_dir()
        named = runner._opts["python_bin"] or runner._opts["task_python_bin"]
        self._python: Callable[[], Opts] = cache(dict if named else runner.node_python)

    def run(
        self,
        job: Any,
        script: str,
        inputs: list[str],
        output: str,
        defaults: Opts,
        essentials: Opts,
        reached: Callable[[float], None],
    ) -> None:
        """The user's configuration overrides `defaults`, and `essentials` override it."""
        steps = job([])._steps_desc()
        runner = self._runner(
            [self._python(), defaults],
            essentials,
            mr_job_script=script,
            steps=steps,
            input_paths=inputs,
            output_dir=output,
        )
        runner.reached = reached
        self._stack.callback(runner.cleanup)
        try:
            runner.run()
        except (JobError, OSError):
            raise
        except StepFailedException as error:
            raise JobError(f"the job failed; {runner.diagnosis()}") from error
        except Exception as error:
            raise JobError(f"the job could not be run: {type(error).__name__}: {error}") from error
        finally:
            self.job_ids += runner.job_ids()
            if cluster := getattr(runner, "_cluster_id", None):
                self._options["cluster_id"] = cluster

    def close(self) -> None:
        self._stack.close()

    def _runner(self, defaults: list[Opts], essentials: Opts, **job: Any) -> Any:
        return self._class(
            defaults, essentials, conf_paths=self._conf_paths, stdin=[b""], **job, **self._options
        )


def _adapter(alias: str) -> Any:
    """Imported on use, because mrjob.emr imports boto3."""
    if alias == "emr":
        require_extra("emr", "-r emr", "boto3")
    return getattr(import_module(f"jobs.runners.mrjob.{alias}"), alias.title())
