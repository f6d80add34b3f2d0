"""What one run tells the next. `pca_core.stored.schema` says what of it is stored."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from pca_core.base.names import Names
from pca_core.tables.files import File


@dataclass(frozen=True)
class Stamp:
    """One version of one file."""

    uri: str
    size: int
    modified_ns: int
    changed_ns: int
    mark: str  # a hash of its size and both ends
    has_rows: bool
    seen: int  # when its content first came: later arrivals have higher numbers
    values: tuple[tuple[str, str | None], ...] | None = None  # its partition, if it is in a lake's table

    @property
    def file(self) -> File:
        return File(self.uri, self.size, self.modified_ns, self.changed_ns, values=self.values)

    @property
    def aliases(self) -> set[tuple[str, object]]:
        """Two stamps that share one are of the same file: renamed, or written again as it was."""
        return {(self.mark, self.modified_ns), (self.mark, self.uri)}


@dataclass(frozen=True)
class Part:
    """The rows that share a stored summary: a partition, or a file outside partitions."""

    name: str  # the URI of the folder or the file
    files: tuple[Stamp, ...]
    summary: str = ""  # its key; "" if it has no rows, or is yet to be read
    columns: str = ""  # a hash of the features that its files have, whatever their order and spelling
    rows: int = 0
    cleared: int = 0  # once it has vanished: no file seen up to here holds its rows

    @property
    def has_rows(self) -> bool:
        return any(stamp.has_rows for stamp in self.files)


@dataclass(frozen=True, eq=False)
class State:
    options: dict[str, Any] = field(default_factory=dict)  # those that are not at their defaults
    present: tuple[Part, ...] = ()
    vanished: tuple[Part, ...] = ()  # each has lost some or all of its files
    set_aside: tuple[Part, ...] = ()  # by format 1, and never counted
    columns: Names = ()  # the features of the last run
    sums: Names = ()  # the keys of the partial sums
    models: dict[str, str] = field(default_factory=dict)  # number -> a hash of all that it was solved from
    current: int = 0  # the number of current.npz
    field_ids: dict[str, str] = field(default_factory=dict)  # a lake's column -> what it last stood for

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
