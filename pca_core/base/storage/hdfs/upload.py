"""A write that survives a dead DataNode.

For ten minutes the NameNode goes on offering such a node, and hdfs-native cannot ask for another. So the
bytes are kept until they have arrived. They are sent again, to a new draw of nodes; and if that does not
help, through `hadoop fs -put`, which can ask.
"""

from __future__ import annotations

import io
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import closing, suppress
from queue import Empty, SimpleQueue
from tempfile import SpooledTemporaryFile, TemporaryFile
from threading import Thread
from typing import Any

from pca_core.base.storage.hdfs import config
from pca_core.base.storage.hdfs.namenode import at

MB = 1 << 20
KEPT_BYTES = 1024 * MB  # on local disk. A larger file goes straight to Hadoop's client, if there is one
DRAWS = 4  # few, as the NameNode keeps a block's room for each failed one, for some minutes
DRAWS_ALONE = 40  # without Hadoop's client
DRAWING_SECONDS = 5  # about what it costs to start Hadoop's client
STALL_SECONDS = 10
SMALL_JVM = "-Xmx128m -XX:CompressedClassSpaceSize=64m -XX:ReservedCodeCacheSize=32m"  # beside a task


class Upload(io.RawIOBase):
    def __init__(self, uri: str, mode: int) -> None:
        self._kept: Any = SpooledTemporaryFile(16 * MB)  # noqa: SIM115
        self._put: _Put | None = None
        conf = config.settings()
        self._uri, self._mode, self._size, self._program = uri, mode, 0, config.program()
        self._copies = int(conf["dfs.replication"]) if "dfs.replication" in conf else None
        self._block = _bytes(conf["dfs.blocksize"]) if "dfs.blocksize" in conf else None
        self._writer = self._create(self._copies, overwrite=False)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if self._size > KEPT_BYTES and self._program and not self._put:
            self._hand_over(self._program)
        count = (self._put or self._kept).write(data)
        self._size += count
        return count

    def close(self) -> None:
        if self.closed:
            return
        super().close()
        with closing(self._kept):
            if not self._put:
                self._deliver()
            if self._put:
                self._put.finish()

    def __exit__(self, kind: Any, *details: Any) -> None:
        self.abandon() if kind else self.close()

    def abandon(self) -> None:
        """Send nothing more. Whoever made the file removes it."""
        super().close()
        self._kept.close()
        if self._put:
            self._put.kill()

    __del__ = abandon

    def _deliver(self) -> None:
        deadline = time.monotonic() + DRAWING_SECONDS
        for draw in range(1, DRAWS_ALONE + 1):
            try:
                self._send(STALL_SECONDS + 2 * draw)  # ever longer, as the network may only be slow
                break
            except (PermissionError, FileNotFoundError):
                raise
            except OSError:
                if self._program and (draw == DRAWS or time.monotonic() > deadline):
                    return self._hand_over(self._program)
                if draw == DRAWS_ALONE:
                    raise
            self._draw_again(least=2 if draw < DRAWS else 1)
        if draw > 1:
            with at(self._uri) as (client, path):
                client.set_replication(path, self._copies)
        return None

    def _draw_again(self, least: int) -> None:
        """For one node less, as a small cluster's every node is in a full draw. HDFS adds the last copy."""
        with at(self._uri) as (client, path):
            self._copies = self._copies or client.get_file_info(path).replication or 1
        if not self._program:  # each block is a draw, and all must be lucky
            self._block = max(self._block or 128 * MB, -(-self._size // MB) * MB)
        self._writer = self._create(min(max(self._copies - 1, least), self._copies), overwrite=True)

    def _create(self, copies: int | None, overwrite: bool) -> Any:
        with at(self._uri) as (client, path):
            from hdfs_native import WriteOptions

            # The raw writer: its wrapper would try to close a broken file when it is collected.
            return client.inner.create(path, WriteOptions(self._block, copies, self._mode, overwrite))

    def _send(self, patience: float) -> None:
        self._kept.seek(0)
        with at(self._uri):
            while piece := self._kept.read(4 * MB):
                _within(patience, self._writer.write, piece)
            _within(patience, self._writer.close)

    def _hand_over(self, program: str) -> None:
        options = {"fs.permissions.umask-mode": f"{~self._mode & 0o777:03o}"}
        options |= {"dfs.replication": str(self._copies)} if self._copies else {}
        self._put = _Put(program, self._uri, options)
        self._kept.seek(0)
        shutil.copyfileobj(self._kept, self._put, 8 * MB)
        self._kept.close()


class _Put:
    """`hadoop fs -put` from a pipe, over a file that exists: it takes the name for a glob."""

    def __init__(self, program: str, uri: str, options: dict[str, str]) -> None:
        pattern = re.sub(r"[][*?{}\\]", r"\\\g<0>", config.locate(uri))
        command = [
            program,
            "fs",
            *(f"-D{k}={v}" for k, v in options.items()),
            "-put",
            "-f",
            "-d",
            "-",
            pattern,
        ]
        env = os.environ | {"LC_ALL": "C.UTF-8"}
        env["HADOOP_CLIENT_OPTS"] = f"{env.get('HADOOP_CLIENT_OPTS', '')} {SMALL_JVM}"
        self._uri, self._said = uri, TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._process: Any = subprocess.Popen(
            command, env=env, stdin=subprocess.PIPE, stdout=self._said, stderr=self._said
        )

    def write(self, data: Any) -> int:
        try:
            return self._process.stdin.write(data)
        except BrokenPipeError:
            raise self._failure() from None

    def finish(self) -> None:
        with suppress(BrokenPipeError):
            self._process.stdin.close()
        if self._process.wait():
            raise self._failure()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _failure(self) -> OSError:
        code = self._process.wait()
        self._said.seek(0)
        lines = [line.strip() for line in self._said if line.strip() and not line.startswith("\t")]
        return OSError(f"{self._uri}: hadoop fs -put failed: {lines[-1] if lines else f'exit status {code}'}")


def _within(seconds: float, call: Callable[..., Any], *arguments: Any) -> None:
    """On a broken pipeline hdfs-native can wait for ever, so it does that on a thread that can be left."""
    ended: SimpleQueue[BaseException | None] = SimpleQueue()

    def run() -> None:
        try:
            call(*arguments)
            ended.put(None)
        except BaseException as error:
            ended.put(error)

    Thread(target=run, daemon=True).start()
    try:
        if error := ended.get(timeout=seconds):
            raise error
    except Empty:
        raise TimeoutError(f"the DataNodes took nothing for {seconds:.0f} s") from None


def _bytes(size: str) -> int:
    """Such as 134217728 or 128m."""
    unit = " kmgtpe".find(size[-1].lower())
    return int(size[:-1]) << 10 * unit if unit > 0 else int(size)
