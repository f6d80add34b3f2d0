"""Sizes that need no tuning: of splits, of containers, and of the number of tasks at once."""

from __future__ import annotations

from math import isqrt

from jobs.task.work import Work
from pca_core.base.budget import MB
from pca_core.tables.table import Table

SMALL_BYTES = 1 << 16  # such input is one batch
HDFS_BLOCK = 128 * MB
NODE_MEMORY = "3G"  # in place of --memory, as the launcher cannot see the nodes
HEAP_MB = 512  # Streaming's JVM only pipes lines and sorts tiles; by default it would claim 80%
JVM_MB = HEAP_MB + 128
PYTHON_MB = 256
STATES_HELD = 6  # two summaries, both moved to one origin, their sum, and its bytes
BATCHES_HELD = 6  # as read, parsed, stacked and centred, and the next
PUT_MB = 256  # a task that writes rows may need Hadoop's client beside it
REDUCER_BYTES = 32 << 30  # of summaries: one reducer fetches and adds them in about a minute

ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# YARN kills a container that maps 2.1 times its size. Left alone, the JVM and Arrow each reserve a
# gigabyte that they never use, and every library starts a thread for each of the node's cores.
IN_CONTAINER = {
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "MALLOC_ARENA_MAX": "1",
    "TOKIO_WORKER_THREADS": "2",
    "TMPDIR": "tmp",  # the container's own
}
JAVA_OPTS = (
    f"-Xmx{HEAP_MB}m -XX:CompressedClassSpaceSize=64m -XX:ReservedCodeCacheSize=64m -XX:ParallelGCThreads=2"
)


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


def spark_split(table: Table, work: Work, slots: int) -> int:
    """A task costs little to start, so each slot gets two, which evens out their ends."""
    return _clamp(
        max(min(table.size // (2 * slots) + MB, 512 * MB), 8 * work.action.state_bytes), 16 * MB, 8192 * MB
    )


def reducers(mappers: int, summary_bytes: int) -> int:
    """One, unless it would have nothing to add or would be the bottleneck.

    The launcher adds their results, which past the root of `mappers` would be the bottleneck in turn.
    """
    return _clamp(-(-mappers * summary_bytes // REDUCER_BYTES), 1, isqrt(mappers)) if mappers > 1 else 0


def jobconf(table: Table, work: Work, mappers: int, adds: bool) -> dict[str, str]:
    groups = len({whole.group for whole in table.files})
    state = work.action.state_bytes * (STATES_HELD + 2 * (groups - 1))
    batches = BATCHES_HELD * 8 * work.request.rows * len(work.request.numbers)
    return {
        "mapreduce.job.reduces": str(reducers(mappers, work.action.state_bytes)),
        "mapreduce.map.memory.mb": _container(
            state + batches + table.reader_bytes() + (not adds) * PUT_MB * MB
        ),
        "mapreduce.reduce.memory.mb": _container(state),
        "mapreduce.map.java.opts": JAVA_OPTS,
        "mapreduce.reduce.java.opts": JAVA_OPTS,
        "mapreduce.task.io.sort.mb": "64",
        "mapreduce.reduce.shuffle.input.buffer.percent": "0.4",
    }


def _container(python_bytes: int) -> str:
    return str(-(-(JVM_MB + PYTHON_MB + python_bytes // MB) // 512) * 512)


def _clamp(value: int, low: int, high: int) -> int:
    return max(low, min(value, high))
