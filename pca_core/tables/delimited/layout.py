"""Delimited text. Arrow parses a chunk in one call; a chunk that it refuses is mended, and parsed again."""

from __future__ import annotations

import sys
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import IO, Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from pca_core.base.arrays import Matrix
from pca_core.base.codec import storable
from pca_core.base.names import NUMBER, Names, find, positions
from pca_core.tables.arrow.tensors import to_matrix
from pca_core.tables.delimited import mending, totals
from pca_core.tables.delimited.dialect import Dialect
from pca_core.tables.layout import BadInput, Batch, Fault, Pieces, Request, Split
from pca_core.tables.listing import File
from pca_core.tables.text import cells
from pca_core.tables.text.head import Head
from pca_core.tables.text.lines import Chunk, Coding, count_lines, whole_lines

CELL_BYTES = 8  # about what a number takes as text
MIN_CHUNK_BYTES = 1 << 16

if sys.version_info < (3, 11):
    # There, each call to Arrow scans every Python object for a cycle that its Ctrl-C handler leaves.
    # Our calls are too brief to need the handler.
    pa.enable_signal_handlers(False)
    pa.lib.have_signal_refcycle = False


@storable("text layout")
@dataclass(frozen=True)
class TextLayout:
    coding: Coding
    dialect: Dialect
    preamble: str  # all that is above the first row, header included; one character for each byte
    has_header: bool
    names: Names
    cell_kinds: Names
    width: int  # cells in a row: more than the names if rows end in a delimiter
    decimal: str
    multiline: bool  # quoted cells hold line breaks, so the file must be read from its start
    on_totals: str  # --totals

    @property
    def kinds(self) -> Names:
        return tuple(NUMBER if kind == cells.BOOLEAN else kind for kind in self.cell_kinds)

    @property
    def splittable(self) -> bool:
        return self.coding.plain and not self.multiline

    @property
    def keepable(self) -> Names:
        return self.names

    def can_be_piped(self, head: Head, split_size: int) -> bool:
        """Piped lines do not show where a file ends, so its ends must have nothing wrong with them."""
        if not self.splittable or len(self.preamble) >= split_size:
            return False
        opening, ending = head.text[len(self.preamble) :], head.text if head.whole else head.tail
        return ending.endswith((b"\n", b"\r")) and not totals.find(self.dialect, opening, ending)

    def absent(self, names: Names) -> list[str]:
        return [name for name, i in zip(names, find(names, self.names), strict=True) if i is None]

    def type_of(self, name: str) -> str:
        return "string"

    def cuts(self, file: File, size: int) -> list[int]:
        return self.coding.cuts(file, size, len(self.preamble)) if self.splittable else []

    def reader_bytes(self, file: File) -> int:
        return 0

    def place(self, fault: Fault) -> str:
        return self.coding.place(fault)

    def pieces(self, split: Split, request: Request) -> Pieces:
        chunks = self.coding.chunks(split, self._chunk_bytes(request), len(self.preamble), self._record_end)
        return (partial(_parser(self, request).batch, split, chunk) for chunk in chunks)

    def piped_pieces(self, split: Split, request: Request, lines: IO[bytes]) -> Pieces:
        """The same, from lines that Hadoop pipes in. It rewrites line ends, so places are in lines."""
        count = 1 if split.start else count_lines(self.preamble.encode("latin-1"))
        for _ in range(0 if split.start else count):
            lines.readline()
        for data, _ in whole_lines(lines.read, self._chunk_bytes(request), self._record_end, split.file):
            yield partial(_parser(self, request).batch, split, Chunk(data, split.start, count))
            count += data.count(b"\n")

    def _record_end(self, data: bytes) -> int:
        return self.dialect.record_end(data, wary=self.multiline)

    def _chunk_bytes(self, request: Request) -> int:
        return max(request.rows * len(request.numbers) * CELL_BYTES, MIN_CHUNK_BYTES)


class Parser:
    """One request on one layout."""

    def __init__(self, layout: TextLayout, request: Request) -> None:
        self.layout, self.request = layout, request
        numbers = positions(request.numbers, layout.names, "the file")
        flags = {j for j in numbers if layout.cell_kinds[j] == cells.BOOLEAN}
        missing = cells.MISSING | {text.strip() for text in request.na_values}
        self.mender = mending.Mender(
            layout.dialect,
            layout.names,
            layout.has_header,
            layout.width,
            layout.decimal,
            numbers,
            flags,
            missing,
            layout.on_totals,
        )
        self.fields = [str(j) for j in range(layout.width)]
        self.numbers = [self.fields[j] for j in numbers]
        self.kept = [self.fields[j] for j in positions(request.keep, layout.names, "the file")]
        parse = partial(csv.ParseOptions, delimiter=layout.dialect.delimiter, newlines_in_values=True)
        self.as_mended, self.as_saved = parse(), parse(quote_char=layout.dialect.quotes != "none" and '"')
        convert = partial(
            csv.ConvertOptions,
            null_values=[space + text for text in missing for space in ("", " ")],
            decimal_point=layout.decimal,
        )
        types = {self.fields[j]: pa.bool_() if j in flags else pa.float64() for j in numbers}
        texts = dict.fromkeys(self.kept, pa.binary())
        # A column that is both a feature and kept has two types, and so takes two calls.
        calls = [types, texts] if types.keys() & texts.keys() else [types | texts]
        self.calls = [convert(column_types=call, include_columns=list(call)) for call in calls]

    def batch(self, split: Split, chunk: Chunk) -> Batch:
        dialect, data = self.layout.dialect, chunk.data
        quoted = dialect.has_quotes(data)
        cut = quoted and split.size < split.file.size

        def fault(line: int, column: str | None, problem: str) -> Fault:
            return Fault(split.file, problem, chunk.offset, chunk.lines + line, column, cut)

        def fault_in_row(row: int, column: str, problem: str) -> Fault:
            return replace(fault(self.mender.mend(chunk).lines[row], column, problem), cut=False)

        if (quote := dialect.open_quote(data, wary=self.layout.multiline)) is not None:
            raise BadInput(
                fault(
                    count_lines(data[:quote]),
                    None,
                    "a quote is never closed; if it is only text, pass --quotes none",
                )
            )
        skipped: tuple[Fault, ...] = ()
        if not (parsed := self._as_it_is(chunk)):
            mended = self.mender.mend(chunk)
            skipped = tuple(fault(*flaw) for flaw in mended.flaws[: self.request.max_bad_rows + 1])
            if skipped and not self.request.max_bad_rows:
                raise BadInput(skipped[0])
            parsed = self._parse(mended.data, self.as_mended)
        X, kept = parsed
        if (
            quoted
            and len(X) < count_lines(data)
            and (quote := dialect.stray_quote(data, self.layout.width)) is not None
        ):
            problem = (
                "a quote makes one cell of the next lines, which look like rows; if so, pass --quotes none"
            )
            raise BadInput(fault(count_lines(data[:quote]), None, problem))
        if kept is not None:
            kept = self._as_text(kept, fault_in_row)
        size = len(data) // (1 if self.layout.coding.compression is None else 3)
        return Batch(X, kept, f"{split.file.uri}@{chunk.offset}+{chunk.lines}", size, fault_in_row, skipped)

    def _as_it_is(self, chunk: Chunk) -> tuple[Matrix, Any] | None:
        """The fast path. None if the chunk has something that Arrow refuses, or would misread."""
        if self.mender.is_needed(chunk):
            return None
        data = self.layout.dialect.tidy(chunk.data)
        try:
            X, kept = self._parse(data, self.as_saved)
        except pa.ArrowInvalid:
            return None
        all_gaps = np.isnan(X[np.isnan(X[:, 0])]).all(axis=1).any()
        return None if all_gaps and self.mender.has_bare_row(data) else (X, kept)

    def _parse(self, data: bytes, dialect: Any) -> tuple[Matrix, Any]:
        data = data or b"\n"
        read = csv.ReadOptions(column_names=self.fields, use_threads=False, block_size=len(data) + 1)
        tables = [csv.read_csv(pa.py_buffer(data), read, dialect, call) for call in self.calls]
        if not self.kept:
            return to_matrix(tables[0]), None
        return to_matrix(tables[0].select(self.numbers)), tables[-1].select(self.kept)

    def _as_text(self, kept: pa.Table, fault_in_row: Any) -> pa.Table:
        columns = []
        for name, column in zip(self.request.keep, kept.columns, strict=True):
            try:
                columns.append(column.cast(pa.string()))
            except pa.ArrowInvalid:
                texts = enumerate(column.to_pylist())
                row = next(i for i, text in texts if text != text.decode(errors="ignore").encode())
                raise BadInput(fault_in_row(row, name, "the text is not UTF-8; give --encoding")) from None
        if self.layout.dialect.padded:
            import pyarrow.compute as pc

            columns = [pc.utf8_ltrim(column, " ") for column in columns]
        return pa.Table.from_arrays(columns, names=list(self.request.keep))


_parser = lru_cache(maxsize=8)(Parser)
