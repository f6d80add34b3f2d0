"""LIBSVM files. Index i is the column `x{i}`, unless a model that counts otherwise says so."""

from __future__ import annotations

import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from pca_core.base import parallel
from pca_core.base.arrays import Matrix, Rows, Vector, dense, from_csr, side_by_side
from pca_core.base.errors import InputError
from pca_core.base.names import NUMBER, Names, fold
from pca_core.features.recipe import Recipe
from pca_core.tables import frames
from pca_core.tables.files import File
from pca_core.tables.layout import BadInput, Batch, Fault, Layout, Pieces, Request, Split, Survey
from pca_core.tables.libsvm import grammar
from pca_core.tables.libsvm.grammar import TAGS, Malformed, Records
from pca_core.tables.text import cells
from pca_core.tables.text.head import Head
from pca_core.tables.text.lines import Chunk, Coding, count_lines, last_line_end, whole_lines

SLICE_BYTES = 1 << 20  # parsed at a time, so that the fields' positions stay in the cache
SHORT_LINE_BYTES = 64

_LINE = re.compile(rb"\s*([-+.,\deE]+\s+)?(qid:\d+\s+)?(\d+:[^\s:,;]+(\s+|$))+")
_SUFFIX = re.compile(r"\.(libsvm|svm|svmlight)(\.\w+)?$", re.I)
_FEATURE = re.compile(r"x(0|[1-9][0-9]{0,8})", re.I)


@dataclass(frozen=True)
class LibsvmLayout(Layout):
    coding: Coding
    first: int  # 0 if that index occurs, or else 1
    last: int  # the largest index
    has_qid: bool
    told: bool = False  # `first` is --index-base
    end: int | None = None  # the offset at which --max-rows ends the table
    shift: int = 0  # index i is the column x{i + shift}

    is_open = True

    @property
    def tags(self) -> Names:
        return TAGS if self.has_qid else TAGS[:1]

    @cached_property
    def names(self) -> Names:
        return (*self.tags, *[f"x{i}" for i in range(self.first + self.shift, self.last + self.shift + 1)])

    @property
    def kinds(self) -> Names:
        return ("class label", "query id")[: len(self.tags)] + (NUMBER,) * (self.last + 1 - self.first)

    @property
    def is_serial(self) -> bool:
        return self.coding.compression is not None

    def among(self, layouts: Collection[Layout]) -> LibsvmLayout:
        """LIBSVM files have the same columns, so that a thousand parts share one layout."""
        ours = [layout for layout in layouts if isinstance(layout, LibsvmLayout)]
        return replace(self, first=min(x.first for x in ours), last=max(x.last for x in ours))

    def matched(self, recipe: Recipe, file: File) -> LibsvmLayout:
        if self.first != recipe.first_place and not self.told:
            seen = "has the index 0" if self.first == 0 else "never has the index 0"
            ways = "--index-base 0" + " if it counts from 0 too, or --index-base 1 if from 1" * self.first
            ways += " if its first index is the model's first column" * (not self.first)
            raise InputError(f"{file} {seen}, and the model counts from {recipe.first_place}; pass {ways}")
        return replace(self, shift=recipe.first_place - self.first)

    def absent(self, names: Names) -> list[str]:
        """An index that a file never mentions is a column of zeros, so a narrower file lacks nothing."""
        if names == self.names[len(self.tags) :]:
            return []
        return [name for name in names if _index(name) is None and fold(name) not in self.tags]

    @property
    def kept_types(self) -> Names:
        return tuple("double" if kind == NUMBER else "string" for kind in self.kinds)

    def cuts(self, file: File, size: int) -> list[int]:
        return self.coding.cuts(file, size)

    def count_rows(self, file: File, most: int) -> int:
        return self.coding.count_lines(file, most + 1) - 1

    def place(self, fault: Fault) -> str:
        return self.coding.place(fault)

    def pieces(self, split: Split, request: Request) -> Pieces:
        row_bytes = 8 * len(request.numbers) if request.sparse else SHORT_LINE_BYTES
        chunks, reader = (
            self.coding.chunks(split, request.rows * row_bytes, stop=self.end),
            _reader(self, request),
        )
        return (partial(reader.batch, split.file, chunk) for chunk in chunks)


def recognises(head: Head) -> bool:
    """By its name, or else if most of its first lines fit the grammar."""
    if _SUFFIX.search(head.file.uri):
        return True
    if _stray_options(head) or b":" not in head.text:
        return False
    lines = [line for line in grammar.tidy(head.text).splitlines()[:100] if len(line.split()) > 1]
    return 2 * sum(map(bool, map(_LINE.fullmatch, lines))) > len(lines)


def survey(head: Head, na_values: Names) -> Survey:
    """Reads the whole file: the largest index may be on its last line."""
    if stray := _stray_options(head):
        raise InputError(f"{head.file} is LIBSVM text, to which {stray[0]} does not apply")

    def extent(chunk: Chunk) -> tuple[bool, int, bool, bool]:
        text = grammar.tidy(chunk.data)
        try:
            return *grammar.extent(text), grammar.has_qid(text), not text.isspace()
        except Malformed as flaw:
            place = head.coding.place(_fault(head.file, Chunk(text, chunk.offset), flaw))
            raise InputError(f"{head.file}, {place}: {flaw.problem}") from None

    rows = head.reading.max_rows
    end = rows and head.coding.end_of_rows(
        head.file, 0, rows, lambda lines: (i + 1 for i, x in enumerate(lines) if x.partition(b"#")[0].strip())
    )
    chunks = head.coding.chunks(Split(head.file, 0, 0, head.file.size), 4 * SLICE_BYTES, stop=end)
    found = [(False, 0, False, False), *parallel.ordered_map(extent, chunks, parallel.cores())]
    has_zero, last, has_qid, has_rows = map(max, zip(*found, strict=True))
    base = head.reading.index_base
    if has_zero and base:
        raise InputError(f"{head.file} has the index 0, so it does not count from 1; pass --index-base 0")
    first = int(not has_zero) if base is None else base
    return Survey(
        LibsvmLayout(head.coding, first, last, has_qid, base is not None, end) if has_rows else None
    )


class Reader:
    """One request on one layout."""

    def __init__(self, layout: LibsvmLayout, request: Request) -> None:
        self.layout, self.request = layout, request
        self.missing = cells.MISSING.union(text.strip() for text in request.na_values)
        self.width = layout.last + 1 - layout.first
        self.numbers = self._positions(request.numbers)
        self.numeric_tags = [tag for i, tag in enumerate(TAGS, self.width + 1) if i in self.numbers]

    def batch(self, file: File, chunk: Chunk) -> Batch:
        skipped: list[Fault] = []
        _, parts, tags = zip(*self._slices(file, chunk, skipped), strict=True)
        starts = np.cumsum(np.concatenate([[0], *(part.counts for part in parts)]))
        indices = np.concatenate([part.indices for part in parts]) - self.layout.first
        X = from_csr(np.concatenate([part.values for part in parts]), indices, starts, self.width)
        if self.request.keep or not np.array_equal(self.numbers, np.arange(self.width)):
            whole = side_by_side([X, np.vstack(tags)])
            X = whole[:, self.numbers]
        kept = None
        if self.request.keep:
            kept = pa.table([self._kept(name, whole, parts) for name in self.request.keep], self.request.keep)
        size = len(chunk.data) // (1 if self.layout.coding.compression is None else 3)
        fault = partial(self._fault_in_row, file, chunk)
        return Batch(X, kept, f"{file.uri}@{chunk.offset}", size, fault, tuple(skipped), holds_input=True)

    def _slices(
        self, file: File, chunk: Chunk, skipped: list[Fault]
    ) -> Iterator[tuple[Chunk, Records, Matrix]]:
        """A chunk in tidy, parsed slices. A malformed line is blanked out, and its fault put in `skipped`."""
        offset = chunk.offset
        for data, _ in whole_lines(io.BytesIO(chunk.data).read, SLICE_BYTES, last_line_end, file):
            piece, parsed = Chunk(grammar.tidy(data), offset), None
            while parsed is None:
                try:
                    parsed = self._parse(piece.data)
                except Malformed as flaw:
                    skipped.append(_fault(file, piece, flaw))
                    if not self.request.max_bad_rows:
                        raise BadInput(skipped[0]) from None
                    doomed = len(skipped) > self.request.max_bad_rows  # the job will fail: look no further
                    piece = Chunk(
                        b"\n" if doomed else grammar.without_line(piece.data, flaw.position), offset
                    )
            yield piece, *parsed
            offset += len(data)

    def _parse(self, text: bytes) -> tuple[Records, Matrix]:
        """The records, and (b, 3) the columns after the features: zeros, and the tags that are numbers."""
        records = grammar.parse(text, self.missing - {""}, range(self.layout.first, self.layout.last + 1))
        tags = np.zeros((len(records.counts), 1 + len(TAGS)))
        for tag in self.numeric_tags:
            tags[:, 1 + TAGS.index(tag)] = records.tags[tag].numbers(self.missing, tag)
        return records, tags

    def _positions(self, names: Names) -> Vector:
        """Where the named columns are among the features, the column of zeros, and the tags."""
        first, last = self.layout.first + self.layout.shift, self.layout.last + self.layout.shift
        if names == self.layout.names[len(self.layout.tags) :]:
            return np.arange(self.width)

        def position(name: str) -> int:
            if (index := _index(name)) is None:
                return self.width + 1 + TAGS.index(fold(name))
            return index - first if first <= index <= last else self.width

        return np.array([position(name) for name in names])

    def _kept(self, name: str, whole: Rows, parts: Sequence[Records]) -> Any:
        if _index(name) is not None:
            return frames.to_table(dense(whole[:, self._positions((name,))]), [name])[name]
        return pa.chunked_array([part.tags[fold(name)].strings().drop_null() for part in parts])

    def _fault_in_row(self, file: File, chunk: Chunk, row: int, column: str, problem: str) -> Fault:
        for piece, records, _ in self._slices(file, chunk, []):
            if row < len(records.positions):
                return _fault(file, piece, Malformed(records.positions[row], problem, column))
            row -= len(records.positions)
        raise IndexError(row)


_reader = lru_cache(maxsize=8)(Reader)


def _fault(file: File, chunk: Chunk, flaw: Malformed) -> Fault:
    return Fault(file, flaw.problem, chunk.offset, count_lines(chunk.data[: flaw.position]), flaw.column)


def _index(name: str) -> int | None:
    return int(found[1]) if (found := _FEATURE.fullmatch(name)) else None


def _stray_options(head: Head) -> list[str]:
    """The options that were given, and that only delimited text has."""
    return [
        flag
        for flag in head.reading.given()
        if flag
        not in (
            "--format",
            "--encoding",
            "--max-bad-rows",
            "--index-base",
            "--max-rows",
            "--transpose",
            "--as-is",
        )
    ]
