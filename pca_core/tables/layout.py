"""What a file format provides, and the few types through which it speaks."""

from __future__ import annotations

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, Protocol

from pca_core.base import storage
from pca_core.base.arrays import Rows
from pca_core.base.codec import storable
from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.tables.listing import File


@storable("split")
@dataclass(frozen=True)
class Split:
    """The rows that belong to a range of a file's bytes. Ranges that tile a file give each row once."""

    file: File
    layout: int  # which of the plan's layouts
    start: int
    stop: int
    group: str = ""  # a job gives one summary for each group

    @property
    def size(self) -> int:
        return self.stop - self.start


@storable("request")
@dataclass(frozen=True)
class Request:
    """What a job wants from every file."""

    numbers: Names  # the columns of each batch's X
    keep: Names = ()  # columns to pass through unchanged
    na_values: Names = ()
    max_bad_rows: int = 0
    rows: int = 4096  # about how many rows a batch should have
    sparse: bool = True  # sparse rows will stay so: a batch may have more of them, in the same memory
    spare_cores: bool = False  # the reader may use threads of its own


@storable("fault")
@dataclass(frozen=True)
class Fault:
    """Something wrong at a place in a file. A task knows the offset; the launcher finds the line."""

    file: File
    problem: str
    offset: int | None = None  # bytes into the text, or rows into a binary table
    lines: int = 0  # lines after that offset
    column: str | None = None
    cut: bool = False  # the cause may be a split that ends inside a quoted cell


class BadInput(InputError):
    def __init__(self, fault: Fault) -> None:
        super().__init__(f"{fault.file}: {fault.problem}")
        self.fault = fault


@dataclass(frozen=True, eq=False)
class Batch:
    X: Rows  # (b, len(request.numbers)) float64, NaN in the gaps
    kept: Any  # an Arrow table of `request.keep`, or None
    key: str  # unique in the input, and the same on a retry
    size: int  # about how many of the file's bytes it took
    fault: Callable[[int, str, str], Fault]  # (row, column, problem) -> where that is in the file
    skipped: tuple[Fault, ...] = ()  # malformed rows, under --max-bad-rows


Piece = Callable[[], Batch]  # read but not yet parsed, so that any thread can do the costly part
Pieces = Generator[Piece, None, None]


class Layout(Protocol):
    """How one file is laid out: decided once, while planning, and shared by files that are alike."""

    @property
    def names(self) -> Names: ...

    @property
    def kinds(self) -> Names:
        """For each name: NUMBER, EMPTY, or why the column is no feature."""

    @property
    def keepable(self) -> Names:
        """The columns that can be passed through. A list is one of these, and many `names`."""

    def absent(self, names: Names) -> list[str]:
        """Those of `names` that such a file cannot give."""

    def type_of(self, name: str) -> str:
        """The Arrow type in which a kept column comes."""

    def cuts(self, file: File, size: int) -> list[int]:
        """The offsets inside the file at which splits of about `size` bytes begin."""

    def reader_bytes(self, file: File) -> int:
        """About how much memory an open reader of the file holds."""

    def pieces(self, split: Split, request: Request) -> Pieces: ...

    def place(self, fault: Fault) -> str:
        """A fault's offset in the user's terms, such as "line 12"."""


def open_planned(file: File) -> Any:
    """Open a file, unless it is no longer the one that was listed."""
    handle = storage.open_file(file.copy or file.uri)
    if handle.size() != file.size:
        handle.close()
        raise BadInput(Fault(file, "it changed while it was being read; run again when it is complete"))
    return handle
