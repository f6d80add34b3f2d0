"""What every summary and every summarizer is. One suite of laws tests them all."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Protocol

from pca_core.base import budget
from pca_core.base.errors import InputError
from pca_core.base.names import Names, find, listed
from pca_core.features.block import Block


class Summary(Protocol):
    """Data that adds, in any order and grouping. Adding changes neither side."""

    @property
    def columns(self) -> Names: ...

    @property
    def fingerprint(self) -> str: ...

    @property
    def n(self) -> float: ...

    def __add__(self, other: Any) -> Any: ...


class Summarizer(ABC):
    """Frozen configuration that turns a block, never an empty one, into a summary."""

    takes_float32: ClassVar[bool] = False
    holds_rows: ClassVar[bool] = False  # whether rows of the input can be read from it

    @property
    def shares_blas(self) -> bool:
        """Whether its products are few and large, so that each should use every core."""
        return False

    @property
    @abstractmethod
    def summary_bytes(self) -> int:
        """The most that one summary takes. Containers and splits are sized from it."""

    def block_rows(self, p: int) -> int:
        return budget.block_rows(p, self.summary_bytes)

    @abstractmethod
    def empty(self) -> Any: ...

    @abstractmethod
    def __call__(self, block: Block) -> Any: ...

    def finish(self, summary: Any) -> tuple[Summarizer, Any]:
        """What a digest holds, once all the rows are in."""
        return self, summary


def alignment(ours: Summary, theirs: Summary) -> list[int] | None:
    """Check that two summaries can be added. Say where our columns are in theirs, if they differ."""
    if type(ours) is not type(theirs):
        kinds = " and ".join(type(summary).__name__ for summary in (ours, theirs))
        raise InputError(f"cannot add summaries of different kinds: {kinds}")
    order = None
    if ours.columns != theirs.columns:
        found = find(ours.columns, theirs.columns)
        order = [i for i in found if i is not None]
        odd = [name for name, i in zip(ours.columns, found, strict=True) if i is None]
        odd += [theirs.columns[i] for i in sorted(set(range(len(theirs.columns))) - set(order))]
        if odd:
            raise InputError(f"cannot add summaries of different columns: only one has {listed(odd)}")
    if ours.fingerprint != theirs.fingerprint:
        raise InputError(
            "cannot add summaries that were made with different settings, seeds or landmarks: "
            f"their fingerprints are {ours.fingerprint} and {theirs.fingerprint}"
        )
    return order
