"""Sizes that need no tuning: of splits, of containers, and of the number of tasks at once."""

from __future__ import annotations

from jobs.task.work import Work
from pca_core.base.budget import MB
from pca_core.tables.table import Table

SMALL_BYTES = 1 << 16  # such input is one batch
HDFS_BLOCK = 128 * MB
HEAP_MB = 512  # Streaming's JVM only pipes lines and sorts tiles; by default it would claim 80%
JVM_MB = HEAP_MB + 128
PYTHON_MB = 256
STATES_HELD = 6  # two summaries, both moved to one origin, their sum, and its bytes
BATCHES_HELD = 6  # as read, parsed, stacked and centred, and the next


def inline_split(table: Table, cores: int) -> int:
    return _clamp(table.size // (4 * cores), 4 * MB, 32 * MB)


def inline_workers(table: Table, cores: int, memory: int) -> int:
    """Fewer tasks than cores if each would hold much memory. Their batches still use every core."""
    return _clamp(min(max(256 * MB * cores, 768 * MB), memory) // (table.reader_bytes() + 1), 1, cores)


def local_split(table: Table, cores: int) -> int:
    """Each task starts a Python, so make few."""
    return _clamp(table.size // cores + MB, 16 * MB, 1024 * MB)


def cluster_split(table: Table, work: Work) -> int:
    """Large enough to outweigh a container's start, and to keep the shuffle near 1% of the input or less."""
    return _clamp(
        max(min(table.size // 4 + MB, 512 * MB), 32 * work.action.state_bytes), HDFS_BLOCK, 8192 * MB
    )


def jobconf(table: Table, work: Work, groups: int) -> dict[str, str]:
    state = work.action.state_bytes * (STATES_HELD + 2 * (groups - 1))
    batch = 8 * work.request.rows * len(work.request.numbers)
    return {
        "mapreduce.map.memory.mb": _container(state + BATCHES_HELD * batch + table.reader_bytes()),
        "mapreduce.reduce.memory.mb": _container(state),
        "mapreduce.map.java.opts": f"-Xmx{HEAP_MB}m",
        "mapreduce.reduce.java.opts": f"-Xmx{HEAP_MB}m",
        "mapreduce.task.io.sort.mb": "64",
        "mapreduce.reduce.shuffle.input.buffer.percent": "0.4",
    }


def _container(python_bytes: int) -> str:
    return str(-(-(JVM_MB + PYTHON_MB + python_bytes // MB) // 512) * 512)


def _clamp(value: int, low: int, high: int) -> int:
    return max(low, min(value, high))
