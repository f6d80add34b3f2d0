"""Use every core. Parsing and BLAS release the GIL, so threads are enough."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from threading import Event
from typing import Any, Generic, TypeVar

import numpy as np

REUSED_BYTES = 16 << 20

A = TypeVar("A")
B = TypeVar("B")


class cached(Generic[B]):
    """`functools.cached_property`, which before Python 3.12 makes all threads share one lock."""

    def __init__(self, compute: Callable[[Any], B]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, owner: type) -> B:
        return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def one_blas_thread() -> Any:
    """A context for worker threads: one BLAS thread each is faster than sharing a pool."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> Any:
    """Finding them takes longer than a small fit."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@cache
def reuse_freed_memory() -> None:
    """Once glibc has freed a block this large, it reuses smaller ones instead of returning them.

    Faulting each block's pages in again would cost a tenth of a job.
    """
    np.empty(REUSED_BYTES, np.uint8)


def ordered_map(
    function: Callable[[A], B], items: Iterable[A], threads: int, over: Event | None = None
) -> Iterator[B]:
    """`map` on some threads. Results keep their order, so sums repeat to the bit; few wait in memory.

    `over` is set when no more results are wanted, so that long calls can give up.
    """
    reuse_freed_memory()
    if threads == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads)
    running: deque[Future[B]] = deque()
    try:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        if over is not None:
            over.set()
        pool.shutdown(cancel_futures=True)
