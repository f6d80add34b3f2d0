"""What the formats of typed columns share. A split owns the groups of rows that begin in it."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pca_core.base.names import Names, outside, positions, repeated
from pca_core.tables.arrow.columns import Columns
from pca_core.tables.columnar.decoder import EDGE_ROWS, Decoder, Screen
from pca_core.tables.files import File
from pca_core.tables.layout import BadInput, Batch, Fault, Layout, Pieces, Request, Split


class Group(NamedTuple):
    """A row group, a stripe or a record batch."""

    number: int
    first_row: int
    rows: int
    offset: int  # its share of the rows, as a place in the file: writers differ on the real offsets


def groups_of(file: File, counts: Sequence[int]) -> list[Group]:
    """Those that have rows. A short last one shares its offset, so that a file's end is read in one piece."""
    *firsts, total = accumulate(counts, initial=0)
    groups: list[Group] = []
    for i, first in enumerate(firsts):
        if counts[i]:
            joins = groups and total - first < EDGE_ROWS
            groups.append(
                Group(i, first, counts[i], groups[-1].offset if joins else first * file.size // total)
            )
    return groups


@dataclass(frozen=True)
class Typed(Layout):
    """A file whose rows come as Arrow tables."""

    columns: Columns
    screen: Screen

    output_suffix = ".parquet"

    @property
    def names(self) -> Names:
        return self.columns.names

    @property
    def kinds(self) -> Names:
        return self.columns.kinds

    @property
    def keepable(self) -> Names:
        return self.columns.fields

    @property
    def repeated(self) -> Names:
        return repeated(self.keepable)

    def absent(self, names: Names) -> list[str]:
        return outside(super().absent(names), self.keepable)

    @property
    def kept_types(self) -> Names:
        return self.columns.types

    def is_float32(self, names: Names) -> bool:
        return self.columns.dtype(positions(names, self.names, "the file")) == np.float32

    def is_current(self, file: File) -> bool:
        return self.columns.is_named_by(file.lake.named) if file.lake else not self.columns.stored


@dataclass(frozen=True)
class Columnar(Typed):
    most_rows: int | None  # --max-rows

    @abstractmethod
    def groups(self, file: File) -> list[Group]: ...

    @abstractmethod
    def batches(self, decoder: Decoder, groups: Sequence[Group], size: int) -> Iterator[Any]:
        """The rows of some consecutive groups, with at least the decoder's fields. `size` is a wish."""

    def may_match(self, file: File, group: Group, request: Request) -> bool:
        """False if its statistics show that `request.where` is true of no row."""
        return True

    def label_fields(self, file: File, groups: Sequence[Group]) -> list[int]:
        """Those in which a label of totals may stand."""
        return self.screen.label_fields(self.columns)

    def cuts(self, file: File, size: int) -> list[int]:
        cuts = [0]
        for group in self.groups(file):
            if group.offset - cuts[-1] >= size:
                cuts.append(group.offset)
        return cuts[1:]

    def count_rows(self, file: File, most: int) -> int:
        return sum(group.rows for group in self.groups(file))

    def place(self, fault: Fault) -> str:
        return f"row {(fault.offset or 0) + 1}"

    def pieces(self, split: Split, request: Request) -> Pieces:
        file, every = split.file, self.groups(split.file)
        rows = len(range(sum(group.rows for group in every))[: self.most_rows])

        def is_wanted(group: Group) -> bool:
            owned = split.start <= group.offset < split.stop and group.first_row < rows
            return owned and (not request.where or self.may_match(file, group, request))

        for groups in [list(run) for wanted, run in groupby(every, is_wanted) if wanted]:
            decoder = Decoder(self.columns, self.screen, file, request, self.label_fields(file, groups))
            yield from self.read(Numbered(decoder, rows), groups)

    def read(self, numbered: Numbered, groups: Sequence[Group]) -> Pieces:
        decoder, first = numbered.decoder, groups[0].first_row
        stop = min(groups[-1].first_row + groups[-1].rows, numbered.rows)
        size = self.batch_rows(numbered)
        for rows in _even(decoder.file, self.batches(decoder, groups, size), size, stop - first):
            yield partial(numbered.batch, first, rows, partial(decoder.matrix, rows))
            first += len(rows)

    def batch_rows(self, numbered: Numbered) -> int:
        return numbered.decoder.request.rows


@dataclass(frozen=True)
class Numbered:
    """Decodes rows that are known by their numbers in a file of so many `rows`."""

    decoder: Decoder
    rows: int

    def batch(self, first: int, rows: Any, numbers: Any, count: int | None = None) -> Batch:
        file, count = self.decoder.file, len(rows) if count is None else count
        return self.decoder.batch(
            rows,
            numbers,
            lambda row, column, problem: Fault(file, problem, first + row, column=column),
            f"{file.uri}@{first}",
            count * file.size // self.rows,
            (not first, first + count == self.rows),
            file.deleted_among(first, count),
        )


def _even(file: File, batches: Iterator[Any], size: int, left: int) -> Iterator[Any]:
    """The first `left` rows, in batches of about `size`. Neither the first nor the last is very short."""
    held: list[Any] = []
    for batch in batches:
        while len(batch):
            room = (size if left - size >= EDGE_ROWS else left) - sum(map(len, held))
            held, batch = [*held, batch.slice(0, room)], batch.slice(min(room, len(batch)))
            count = sum(map(len, held))
            if count == left or (4 * count >= size and left - count >= EDGE_ROWS):
                yield pa.concat_batches(held) if len(held) > 1 else held[0]
                if not (left := left - count):
                    return
                held = []
    raise BadInput(Fault(file, "it has fewer rows than its footer says"))


@contextmanager
def sound(file: File, kind: str) -> Iterator[None]:
    """Arrow's complaints about a file, as a fault."""
    try:
        yield
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError, OSError) as error:
        if isinstance(error, OSError) and (
            error.errno or "AWS Error" in str(error) or "HDFS: " in str(error)
        ):
            raise  # the disk or the network, not the file
        problem = f"the {kind} file is cut short or damaged ({' '.join(str(error).split())[:200]})"
        if "out of range for nanosecond" in str(error):
            problem = (
                "Arrow reads ORC's times only from 1678 to 2261, and it has others; export it as Parquet"
            )
        raise BadInput(Fault(file, problem)) from error
