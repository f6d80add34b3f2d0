"""mrjob's Hadoop runner, made to start one JVM for a job, to say why one failed, and to stop it."""

from __future__ import annotations

import logging
import os
import re
import shutil
import subprocess
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from threading import Timer
from typing import Any

from mrjob.fs.hadoop import HadoopFilesystem
from mrjob.hadoop import HadoopJobRunner

from jobs.runners import node_env
from jobs.runners.mrjob.adapter import WRAPPER, Adapter, Opts
from pca_core.base import storage
from pca_core.base.errors import InputError
from pca_core.base.storage.hdfs import config

log = logging.getLogger("mrpca.cluster")

ENV = "mrpca-env"
HISTORY_SECONDS = 30

# What Hadoop may say, the most telling first; and what to do about it.
_CAUSES = {
    r"(?s)AM Container.*?(beyond [^.]*memory limit.*?virtual memory used)": (
        "the application master ran {}; raise -D yarn.app.mapreduce.am.resource.mb"
    ),
    r"beyond [^.]*memory limit.*virtual memory used": (
        "a task ran {}; raise -D mapreduce.map.memory.mb or mapreduce.reduce.memory.mb"
    ),
    r".*\S(?=\s*\nmrpca: exit status 12[67])": "the nodes' Python does not start ({}); see docs/hadoop.md",
    r".*(?:ImportError|ModuleNotFoundError|GLIBC_).*(?=\s*\nmrpca: exit status)": (
        "the nodes' Python lacks something ({}); see docs/hadoop.md"
    ),
    r"mrpca: (exit status 1[3-9]\d)": "a task's Python was killed ({})",
    r".*\S(?=\s*\nmrpca: exit status)": "a task failed: {}",
    r"(?:Error Launching job|Error launching job|Exception in thread).*": "{}",
    r"(?:Error: |Timed out after).*": "{}",
}


class Hadoop(Adapter, HadoopJobRunner):
    def __init__(self, defaults: list[Opts], essentials: Opts, **kwargs: Any) -> None:
        ours = {
            "cmdenv": {"HADOOP_USER_NAME": config.user()},  # without Kerberos, a task belongs to `yarn`
            # With no spare DataNode, a job would lose its history file, and its client would then fail.
            "jobconf": {"dfs.client.block.write.replace-datanode-on-failure.best-effort": "true"},
        }
        super().__init__([ours, *defaults], essentials, **kwargs)
        self.fs.hadoop.__class__ = _Files
        self._said, self._waiting = deque[str](maxlen=2000), False
        self._job_id: str | None = None

    def tmp_dir(self) -> str:
        if not shutil.which(self.get_hadoop_bin()[0]):
            raise InputError("-r hadoop needs the hadoop program: put it on PATH, or set HADOOP_HOME")
        folder = storage.resolve(self._opts["hadoop_tmp_dir"])
        return config.locate(folder) if storage.is_hdfs(folder) else folder

    def node_python(self) -> Opts:
        archive = node_env.cached(f"{self.tmp_dir()}/{ENV}-{config.user()}")
        return {"upload_archives": [f"{archive}#{ENV}"], "python_bin": f"{ENV}/bin/python"}

    def job_ids(self) -> list[str]:
        return [self._job_id] if self._job_id else []

    def diagnosis(self) -> str:
        cause = cause_in(self._said) or (self._job_id and cause_in(self._history()))
        telling = [x for x in self._said if re.search("Exception|state (FAILED|KILLED)", x)]
        cause = cause or " ".join(telling[:1] or list(self._said)[-1:]).strip()[:300]
        if "Task failed task_" in cause:  # and the job's history is closed to this user
            cause += (
                " (Hadoop says why only of a task that it tries again: pass -D mapreduce.map.maxattempts=2)"
            )
        if not self._job_id:
            return f"Hadoop said: {cause}"
        return f"{cause}; logs: yarn logs -applicationId {self._job_id.replace('job', 'application')}"

    def get_hadoop_version(self) -> str:
        """mrjob would start a JVM to ask, and needs to know only that it is not Hadoop 1."""
        return "3"

    def _fix_opt(self, name: str, value: Any, source: str) -> Any:
        """mrjob puts a relative folder in the login name's home, whoever HDFS takes us for."""
        if name == "hadoop_tmp_dir" and "://" not in value:
            homes = config.settings().get("dfs.user.home.dir.prefix", "/user")
            value = "hdfs://" + os.path.join(homes, config.user(), value)
        return super()._fix_opt(name, value, source)

    def _script_args_for_step(self, *step: Any, **how: Any) -> list[str]:
        return ["sh", WRAPPER.name, *super()._script_args_for_step(*step, **how)]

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
        elif (found := re.search(r"Retrying connect to server: (\S+)\.", line)) and not self._waiting:
            self._waiting = True
            log.warning("Hadoop is waiting for %s to answer", found[1])
        elif not line.startswith("\t"):  # a Java trace, or a counter
            self._said.append(re.sub(r"^[-/\d]+ [:,\d]+ [A-Z]+ [\w.]+: ", "", line))

    def _history(self) -> list[str]:
        """The client prints the diagnostics of every attempt at a task but the last."""
        with suppress(subprocess.TimeoutExpired):
            return self._job_command("-history", HISTORY_SECONDS).splitlines()
        return []

    def _kill(self, client: subprocess.Popen[str]) -> None:
        deadline = Timer(60, client.kill)
        deadline.start()
        while not self._job_id and client.stdout and (line := client.stdout.readline()):
            self._heed(line)
        deadline.cancel()
        client.kill()
        if self._job_id:
            log.warning("Killing %s", self._job_id)
            self._job_command("-kill")

    def _job_command(self, verb: str, seconds: float | None = None) -> str:
        command = [*self.get_hadoop_bin(), "job", verb, *self.job_ids()]
        return subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=seconds
        ).stdout


def cause_in(lines: Iterable[str]) -> str | None:
    text = "\n".join(line[:1000] for line in lines)
    for pattern, message in _CAUSES.items():
        if found := re.search(pattern, text):
            return message.format(found[found.lastindex or 0].strip()[:400])
    return None


class _Files(HadoopFilesystem):
    """mrjob starts a JVM for each of these."""

    def mkdir(self, path: str) -> None:
        """`put` does."""

    def put(self, src: str, path: str) -> None:
        with storage.create(storage.resolve(path)) as stream:
            storage.copy(os.path.abspath(src), stream)

    def rm(self, path_glob: str) -> None:
        """All that is put lies in our scratch folder, and goes with it."""
