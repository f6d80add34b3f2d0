"""All that reaches into mrjob 0.7.4, or works around it. The version is pinned, and each fix has a test."""

from __future__ import annotations

import argparse
import getpass
import logging
import os
import re
import shutil
import subprocess
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from threading import Event, Timer
from typing import Any
from urllib.parse import quote

from mrjob import options as mrjob_options
from mrjob.fs.hadoop import HadoopFilesystem
from mrjob.hadoop import HadoopJobRunner
from mrjob.local import LocalMRJobRunner, _TaskFailedException
from mrjob.step import StepFailedException

from pca_core.base import parallel
from pca_core.base.errors import InputError, JobError, require_extra

log = logging.getLogger("mrpca.cluster")

Opts = Mapping[str, Any]

DEFAULTS: dict[str, Opts] = {
    "all": {
        "bootstrap_mrjob": False,  # its zip lacks the shims that Python 3.12 and 3.13 need
        "check_input_paths": False,  # planning has; mrjob would start a JVM for each
        "cleanup_on_failure": ["TMP", "JOB"],
        "read_logs": False,  # tasks say why they failed; mrjob can wait ten minutes for logs
    },
    "emr": {
        "release_label": "emr-7.10.0",
        "applications": ["Hadoop"],
        "iam_service_role": "EMR_DefaultRole_V2",
        "iam_instance_profile": "EMR_EC2_DefaultRole",
        "cleanup": ["TMP"],  # not the logs: a later pass on this cluster may fail
        "cloud_fs_sync_secs": 0,  # S3 is strongly consistent
        # One cluster serves every pass. We end it; if the launcher dies, the idle time-out does.
        "emr_action_on_failure": "CONTINUE",
        "extra_cluster_params": {
            "Instances.KeepJobFlowAliveWhenNoSteps": True,
            "AutoTerminationPolicy": {"IdleTimeout": 900},
            # The v2 role needs this tag at launch, and mrjob adds its `tags` only afterwards.
            "Tags": [{"Key": "for-use-with-amazon-emr-managed-policies", "Value": "true"}],
        },
    },
}
_SECRET = re.compile(r"secret|password|session.token|access.key", re.I)


def hadoop_user() -> str:
    return os.environ.get("HADOOP_USER_NAME") or getpass.getuser()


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
        self._class = {"local": lambda: _Local, "hadoop": lambda: _Hadoop, "emr": _emr}[alias]()
        self._options, self._stack = dict(options), ExitStack()
        self.job_ids: list[str] = []
        if unknown := set(options) - set(mrjob_options._RUNNER_OPTS):
            raise InputError(f"mrjob has no runner option {min(unknown)!r}")
        if absent := [path for path in conf_paths if not os.path.exists(os.path.expanduser(path))]:
            raise InputError(f"{absent[0]}: no such mrjob.conf file")
        self._conf_paths = list(conf_paths) or None
        try:
            runner = self._runner({}, {})
        except Exception as error:  # mrjob raises every kind for a bad configuration
            raise InputError(f"mrjob's configuration: {' '.join(str(error).split())}") from error
        secrets = list(filter(_SECRET.search, [*runner._opts["cmdenv"], *runner._opts["jobconf"]]))
        if secrets and alias != "local":
            raise InputError(
                f"{secrets[0]} would be a job argument, which others can read; set it on the nodes"
            )
        self.tmp_dir: str = runner.tmp_dir()

    def run(
        self,
        job: Any,
        inputs: list[str],
        output: str,
        defaults: Opts,
        essentials: Opts,
        reached: Callable[[float], None],
    ) -> None:
        """The user's configuration overrides `defaults`, and `essentials` override it."""
        steps = job([])._steps_desc()
        runner = self._runner(
            defaults,
            essentials,
            mr_job_script=job.mr_job_script(),
            steps=steps,
            input_paths=inputs,
            output_dir=output,
        )
        runner.reached = reached
        self._stack.callback(runner.cleanup)
        try:
            runner.run()
        except JobError:
            raise
        except StepFailedException as error:
            raise JobError(f"the job failed; {runner.where_to_look()}") from error
        except Exception as error:
            raise JobError(f"the job could not be run: {type(error).__name__}: {error}") from error
        finally:
            self.job_ids += runner.job_ids()
            if cluster := getattr(runner, "_cluster_id", None):
                self._options["cluster_id"] = cluster

    def close(self) -> None:
        self._stack.close()

    def _runner(self, defaults: Opts, essentials: Opts, **job: Any) -> Any:
        layers = [DEFAULTS["all"], DEFAULTS.get(self._class.alias, {}), defaults]
        return self._class(
            layers, essentials, conf_paths=self._conf_paths, stdin=[b""], **job, **self._options
        )


class _Layered:
    """mrjob has no place for a program's own defaults: a job's settings override the user's file."""

    reached: Callable[[float], None]

    def __init__(self, defaults: list[Opts], essentials: Opts, **kwargs: Any) -> None:
        self._layers = [("mrpca", layer) for layer in defaults], ("mrpca", essentials)
        super().__init__(**kwargs)

    def _combine_confs(self, confs: list[Any]) -> Any:
        defaults, essentials = self._layers
        return super()._combine_confs([*confs[:2], *defaults, *confs[2:], essentials])  # type: ignore[misc]


class _Local(_Layered, LocalMRJobRunner):
    def tmp_dir(self) -> str:
        return self._opts["local_tmp_dir"] or tempfile.gettempdir()

    def job_ids(self) -> list[str]:
        return []

    def where_to_look(self) -> str:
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


class _HadoopFiles(HadoopFilesystem):
    def put(self, src: str, path: str) -> None:
        """`hadoop fs -put` takes its source for a URI, and fails on a space."""
        self.invoke_hadoop(["fs", "-put", quote(os.path.abspath(src)), path])


class _Hadoop(_Layered, HadoopJobRunner):
    _job_id: str | None = None
    _diagnosis = ""

    def tmp_dir(self) -> str:
        if not shutil.which(self.get_hadoop_bin()[0]):
            raise InputError("-r hadoop needs the hadoop program: put it on PATH, or set HADOOP_HOME")
        return self._opts["hadoop_tmp_dir"]

    def _fix_opt(self, name: str, value: Any, source: str) -> Any:
        """mrjob puts a relative folder in the login name's home, whatever HADOOP_USER_NAME says."""
        if name == "hadoop_tmp_dir" and "://" not in value:
            value = "hdfs://" + os.path.join(f"/user/{hadoop_user()}", value)
        return super()._fix_opt(name, value, source)

    def job_ids(self) -> list[str]:
        return [self._job_id] if self._job_id else []

    def where_to_look(self) -> str:
        if not self._job_id:
            return f"Hadoop said: {self._diagnosis}"
        if re.search("failed with code|configuring object|Broken pipe|Stream closed", self._diagnosis):
            self._diagnosis += " (does the nodes' Python have mrpca's dependencies? see docs/hadoop.md)"
        return (
            f"{self._diagnosis}; logs: yarn logs -applicationId {self._job_id.replace('job', 'application')}"
        )

    def _run(self) -> None:
        self.fs.hadoop.__class__ = _HadoopFiles
        super()._run()

    def _run_hadoop(self, args: list[str], env: dict[str, str], record_callback: Any) -> tuple[int, Opts]:
        """mrjob leaves the job running after Ctrl-C. The client must outlive it, to tell us the job's id."""
        pipes: Any = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(
            args, env=env, text=True, errors="replace", start_new_session=True, **pipes
        ) as client:
            assert client.stdout is not None
            try:
                for line in client.stdout:
                    self._heed(line.rstrip())
            except BaseException:
                self._kill(client)
                raise
        return client.returncode, {"counters": {"mrpca": {}}}

    def _heed(self, line: str) -> None:
        log.debug("%s", line)
        if found := re.search(r"Running job: (job_\w+)", line):
            self._job_id = found[1]
            log.info("Running %s", self._job_id)
        elif found := re.search(r"map (\d+)% reduce", line):
            self.reached(int(found[1]) / 100)
        elif not self._diagnosis and re.search(r"Error|Exception|memory limit|state (FAILED|KILLED)", line):
            self._diagnosis = line.strip()[:300]

    def _kill(self, client: subprocess.Popen[str]) -> None:
        deadline = Timer(60, client.kill)
        deadline.start()
        while not self._job_id and client.stdout and (line := client.stdout.readline()):
            self._heed(line)
        deadline.cancel()
        client.kill()
        if self._job_id:
            log.warning("Killing %s", self._job_id)
            subprocess.run(
                [*self.get_hadoop_bin(), "job", "-kill", self._job_id], capture_output=True, check=False
            )


def _emr() -> Any:
    """Made on use, because mrjob.emr imports boto3."""
    require_extra("emr", "-r emr", "boto3")
    from mrjob import emr

    class Emr(_Layered, emr.EMRJobRunner):
        def tmp_dir(self) -> str:
            if not self._opts["python_bin"]:
                raise InputError("-r emr needs python_bin, a Python with numpy; start from conf/emr.conf")
            return self._opts["cloud_tmp_dir"]

        def job_ids(self) -> list[str]:
            return list(self._step_ids)

        def where_to_look(self) -> str:
            return f"see cluster {self._cluster_id}, whose logs are in {self._opts['cloud_log_dir']}"

        def get_hadoop_version(self) -> str:
            """Without a version, mrjob cannot build a step that has no reducer."""
            return super().get_hadoop_version() or "3"

        def _set_cloud_tmp_dir(self) -> None:
            """mrjob would invent a bucket, which the nodes' role may not write to."""
            raise InputError("-r emr needs --cloud-tmp-dir s3://BUCKET/FOLDER/")

        def _create_cluster(self, persistent: bool = False) -> str:
            """mrjob notes a cluster's id only after tagging it: a failure there would leave it billing."""
            self._cluster_id = self.make_emr_client().run_job_flow(**self._cluster_kwargs())["JobFlowId"]
            log.info("Started cluster %s", self._cluster_id)
            if self._opts["tags"]:
                self._add_tags(self._opts["tags"], self._cluster_id)
            return self._cluster_id

        def _cleanup_job(self) -> None:
            """mrjob leaves its step running on a cluster that it did not start."""
            if self._opts["cluster_id"] and self._step_ids:
                try:
                    self.make_emr_client().cancel_steps(ClusterId=self._cluster_id, StepIds=self._step_ids)
                except Exception as error:
                    log.warning("Could not cancel step %s: %s", self._step_ids[-1], error)

    return Emr
