"""What the jobs of one run did, for --json and for the log of an update."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass
class Account:
    rows: int = 0  # of the last job: a fit's passes all read the same
    files: set[str] = field(default_factory=set)  # that were read
    snapshot: str | None = None
    job_ids: list[str] = field(default_factory=list)  # as the cluster knows them


_current: ContextVar[Account | None] = ContextVar("account", default=None)


def current() -> Account:
    """The one that this thread is keeping, or else one that nobody will read."""
    return _current.get() or Account()


@contextmanager
def kept() -> Iterator[Account]:
    token = _current.set(account := Account())
    try:
        yield account
    finally:
        _current.reset(token)
