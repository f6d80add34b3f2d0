"""What one run tells the next. docs/formats.md describes it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pca_core.base.codec import storable
from pca_core.base.names import Names
from pca_core.tables.layout import Layout
from pca_core.tables.listing import File


@storable("stamp")
@dataclass(frozen=True)
class Stamp:
    """One version of one file."""

    uri: str
    size: int
    modified_ns: int
    changed_ns: int  # a local file's ctime, which no rewrite can keep; 0 elsewhere
    mark: str = ""  # a hash of its size and both ends, which a rename keeps
    layout: str = ""  # a key of `State.layouts`; "" if it has no rows

    @property
    def version(self) -> tuple[str, int, int, int]:
        """What is known without opening the file."""
        return self.uri, self.size, self.modified_ns, self.changed_ns

    @property
    def file(self) -> File:
        return File(self.uri, self.size, self.modified_ns)


@storable("part")
@dataclass(frozen=True)
class Part:
    """The rows that share a stored summary: a partition, or a file outside partitions."""

    name: str  # the URI of the folder or the file
    files: tuple[Stamp, ...]
    summary: str = ""  # its key; "" if it has no rows, or is yet to be read
    columns: str = ""  # a hash of the summary's columns, whatever their order and spelling
    rows: int = 0
    squares: float = 0.0  # the sum of every cell's square: with `rows`, a checksum that adds
    earlier: Part | None = None  # what it was before it last gained files, without a summary

    @property
    def marks(self) -> set[str]:
        return {stamp.mark for stamp in self.files}

    @property
    def has_rows(self) -> bool:
        return any(stamp.layout for stamp in self.files)


def same_checksum(ours: Sequence[Part], theirs: Sequence[Part]) -> bool:
    """Whether two sets of parts may hold the same rows."""
    rows, their_rows = (sum(part.rows for part in side) for side in (ours, theirs))
    if not rows or rows != their_rows:
        return False
    return math.isclose(
        sum(part.squares for part in ours), sum(part.squares for part in theirs), rel_tol=1e-12
    )


@storable("state")
@dataclass(frozen=True, eq=False)
class State:
    options: dict[str, Any] = field(default_factory=dict)  # those that are not at their defaults
    present: tuple[Part, ...] = ()
    vanished: tuple[Part, ...] = ()  # one that is named like a present part is the whole of that remainder
    set_aside: tuple[Part, ...] = ()  # vanished, but some of their rows may be in present parts
    layouts: dict[str, Layout] = field(default_factory=dict)
    columns: Names = ()  # the features of the last run
    counted_layouts: Names = ()  # the keys of the layouts that they were chosen from
    sums: Names = ()  # the keys of the partial sums
    models: dict[str, str] = field(default_factory=dict)  # number -> a hash of all that it was solved from
    current: int = 0  # the number of current.npz

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.present + self.vanished + self.set_aside

    def doubted(self) -> State:
        """This state, with no file taken to be as it was."""
        present = (
            replace(part, files=tuple(replace(stamp, changed_ns=-1) for stamp in part.files))
            for part in self.present
        )
        return replace(self, present=tuple(present))
