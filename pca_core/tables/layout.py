"""What a file format provides, and the few types through which it speaks."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any, ClassVar

from pca_core.base import storage
from pca_core.base.arrays import Rows
from pca_core.base.errors import InputError
from pca_core.base.names import Names, outside
from pca_core.features.recipe import Recipe
from pca_core.tables.arrow import types
from pca_core.tables.files import File
from pca_core.tables.where.condition import Condition
from pca_core.tables.where.values import Spelling

RECORD = "mrpca"  # the annotation in which our own output says how it was made
ASK_HEADER = "pass --header if it holds the column names, or --no-header if it is data"
CHANGED = "it changed while it was being read; run again when it is complete"


@dataclass(frozen=True)
class Split:
    """The rows that belong to a range of a file's bytes. Ranges that tile a file give each row once."""

    file: File
    layout: int  # which of the table's layouts
    start: int
    stop: int
    group: str = ""  # a job gives one summary for each group

    @property
    def size(self) -> int:
        return self.stop - self.start


@dataclass(frozen=True)
class Request:
    """What a job wants from every file."""

    numbers: Names  # the columns of each batch's X
    keep: Names = ()  # columns to pass through unchanged
    na_values: Names = ()
    max_bad_rows: int = 0
    rows: int = 4096  # about how many rows a batch should have
    sparse: bool = True  # sparse rows will stay so: a batch may have more of them, in the same memory
    threads: int = 1  # that the reader may use
    memory: int = 1 << 30  # that it may hold
    coded: bool = False  # kept text may come as dictionary arrays
    where: Condition | None = None  # a layout may use it to pass over rows; `view` applies it
    lacking: Names = ()  # wanted columns that planning did not find in the file
    types: tuple[tuple[str, str], ...] = ()  # the table's, of the columns that are kept
    partitions: tuple[tuple[str, str], ...] = ()  # and those of the partition columns that `where` tests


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
    X: Rows  # (b, len(request.numbers)) floats, NaN in the gaps
    kept: Any  # an Arrow table of `request.keep`, or None
    key: str  # unique in the input, and the same on a retry
    size: int  # about how many of the file's bytes it took
    fault: Callable[[int, str, str], Fault]  # (row, column, problem) -> where that is in the file
    skipped: tuple[Fault, ...] = ()  # malformed rows, under --max-bad-rows
    bare: tuple[int, int] = (0, 0)  # lines of bare delimiters above its last row, and below it
    totals: Names = ()  # the labels of the rows that --totals skip left out
    holds_input: bool = False  # `fault` keeps the undecoded rows alive

    def place(self, row: int) -> Fault:
        return self.fault(row, "", "")


Piece = Callable[[], Batch]  # read but not yet parsed, so that any thread can do the costly part
Pieces = Generator[Piece, None, None]


class Layout(ABC):
    """How one file is laid out: decided once, while planning, and shared by files that are alike.

    Whatever depends on a file's format is asked here.
    """

    output_suffix: ClassVar[str] = ".csv"  # of the parts that scores of such files are written in
    is_open: ClassVar[bool] = False  # whether a column that no file mentions is one of zeros

    if TYPE_CHECKING:

        @property
        def names(self) -> Names: ...

    @property
    @abstractmethod
    def kinds(self) -> Names:
        """For each name: NUMBER, EMPTY, or why the column is no feature."""

    @property
    @abstractmethod
    def kept_types(self) -> Names:
        """For each of the `keepable`: the Arrow type in which it comes, as `types.spelled` writes it."""

    @abstractmethod
    def cuts(self, file: File, size: int) -> list[int]:
        """The offsets inside the file at which splits of about `size` bytes begin."""

    @abstractmethod
    def count_rows(self, file: File, most: int) -> int:
        """The rows, or a few more. The count may stop once it is past `most`."""

    @abstractmethod
    def pieces(self, split: Split, request: Request) -> Pieces: ...

    @abstractmethod
    def place(self, fault: Fault) -> str:
        """A fault's offset in the user's terms, such as "line 12"."""

    def explain(self, fault: Fault) -> str:
        """The one line that the user sees: file, line, column and cause."""
        place = [str(fault.file)]
        if fault.offset is not None:
            place.append(self.place(fault))
        if fault.column is not None:
            place.append(f"column {fault.column!r}")
        return f"{', '.join(place)}: {fault.problem}"

    # The rest have answers that suit most formats.

    def absent(self, names: Names) -> list[str]:
        """Those of `names` that such a file cannot give."""
        return outside(names, self.names)

    @property
    def repeated(self) -> Names:
        """The names that two columns have. Such a column cannot be used."""
        return ()

    @property
    def keepable(self) -> Names:
        """The columns that can be passed through. A list is one of these, and many `names`."""
        return self.names

    @property
    def annotations(self) -> dict[str, str]:
        """What the file's writer recorded in it."""
        return {}

    @property
    def is_serial(self) -> bool:
        """Whether most of the reading is done on one thread, as decompressing is."""
        return False

    @property
    def is_by_place(self) -> bool:
        """Whether the columns have only the names that their places give them."""
        return False

    @property
    def has_decimal_commas(self) -> bool:
        return False

    def spelling(self, names: Names, na_values: Names) -> Spelling:
        """How --where must read these columns."""
        return Spelling(na_values)

    def is_current(self, file: File) -> bool:
        """Whether this layout, once found for a file, still holds: a lake's table may rename its columns."""
        return True

    def is_float32(self, names: Names) -> bool:
        return False

    def reader_bytes(self, file: File) -> int:
        """About how much memory an open reader of the file would like."""
        return 0

    def among(self, layouts: Collection[Layout]) -> Layout:
        """This layout, in a table that has those."""
        return self

    def matched(self, recipe: Recipe, file: File) -> Layout:
        """This layout, to be scored by a model of that recipe. Refuses columns that might be shifted."""
        return self

    def uncut(self) -> Layout | None:
        """One that is safe from cuts through a cell, if this one is not."""
        return None

    def can_be_piped(self, file: File, split_size: int) -> bool:
        """Whether Hadoop may cut the file, and give its lines to `piped_pieces`."""
        return False

    def piped_pieces(self, split: Split, request: Request, lines: IO[bytes]) -> Pieces:
        raise NotImplementedError


@dataclass(frozen=True)
class Survey:
    """What planning learns of one file, from that file alone."""

    layout: Layout | None = None  # None if it has no rows
    title: Names = ()  # then, its header
    opening: tuple[str, str] | None = (
        None  # if it seems to have no header: hashes of its first row and the next
    )
    types: Names = ()  # of the columns of the `title`, if the format has types

    @classmethod
    def of_schema(cls, schema: Any, file: File) -> Survey:
        """Of a file that has an Arrow schema, and no rows."""
        return (
            cls()
            if file.lake
            else cls(title=tuple(schema.names), types=tuple(map(types.spelled, schema.types)))
        )


def open_planned(file: File) -> Any:
    """Open a file, unless it is no longer the one that was listed."""
    handle = storage.open_file(file.copy or file.uri)
    if handle.size() != file.size:
        handle.close()
        raise BadInput(Fault(file, CHANGED))
    return handle
