"""Arrow parses a chunk of text in one call. A chunk that it refuses is mended, and parsed again."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from pca_core.base.arrays import Matrix
from pca_core.base.names import positions
from pca_core.base.parallel import cached
from pca_core.tables import totals
from pca_core.tables.arrow.tensors import to_matrix
from pca_core.tables.delimited import long_rows, mending, thousands
from pca_core.tables.layout import BadInput, Batch, Fault, Request, Split
from pca_core.tables.text.lines import Chunk, count_lines

LONG_ROW_CELLS, FEW_ROWS = 500, 250  # in a chunk of such rows, Arrow's cost for each column is the larger

if sys.version_info < (3, 11):
    # There, each call to Arrow scans every Python object for a cycle that its Ctrl-C handler leaves.
    # Our calls are too brief to need the handler.
    pa.enable_signal_handlers(False)
    pa.lib.have_signal_refcycle = False


class Parser:
    """One request on one layout."""

    def __init__(
        self,
        mender: mending.Mender,
        request: Request,
        span: range,
        multiline: bool,
        packed: bool,
        decimal_told: bool,
    ) -> None:
        """`span` covers the cells that must be numbers, if it has no others but numbers."""
        self.mender, self.request, self.dialect = mender, request, mender.dialect
        self.span, self.multiline, self.packed, self.decimal_told = span, multiline, packed, decimal_told
        self.kept = positions(request.keep, mender.names, "the file")
        parse = partial(csv.ParseOptions, delimiter=self.dialect.delimiter, newlines_in_values=True)
        self.as_mended, self.as_saved = parse(), parse(quote_char=self.dialect.quotes != "none" and '"')

    @cached
    def _calls(self) -> list[Any]:
        """A column that is both a feature and kept has two types, and so takes two calls."""
        types = {j: pa.bool_() if j in self.mender.flags else pa.float64() for j in self.mender.numbers}
        texts = dict.fromkeys(self.kept, pa.binary())
        return list(map(self._convert, [types, texts] if types.keys() & texts.keys() else [types | texts]))

    @cached
    def _picked(self) -> Any:
        """Where the numbers are in `span`."""
        index = np.array(self.mender.numbers) - self.span.start
        return slice(None) if np.array_equal(index, range(len(self.span))) else index

    def _convert(self, types: dict[int, Any]) -> Any:
        return csv.ConvertOptions(
            null_values=[space + text for text in self.mender.missing for space in ("", " ")],
            decimal_point=self.mender.decimal,
            column_types={str(j): type_ for j, type_ in types.items()},
            include_columns=list(map(str, types)),
        )

    def batch(self, split: Split, chunk: Chunk) -> Batch:
        dialect, data = self.dialect, chunk.data
        quoted = dialect.has_quotes(data)
        cut = quoted and split.size < split.file.size

        def fault(line: int, column: str | None, problem: str) -> Fault:
            return Fault(split.file, problem, chunk.offset, chunk.lines + line, column, cut)

        @cache
        def lines() -> Sequence[int]:
            """Where each row is in the chunk."""
            if mended is None and len(X) == count_lines(data) + (not data.endswith((b"\n", b"\r"))):
                return range(len(X))
            return (mended or self.mender.mend(chunk)).lines

        def fault_in_row(row: int, column: str | None, problem: str) -> Fault:
            return replace(fault(lines()[row], column, problem), cut=False)

        if (quote := dialect.open_quote(data, wary=self.multiline)) is not None:
            raise BadInput(
                fault(
                    count_lines(data[:quote]),
                    None,
                    "a quote is never closed; if it is only text, pass --quotes none",
                )
            )
        if (
            self.kept
            and quoted
            and dialect.quotes == "double"
            and not dialect.told
            and dialect.may_be_backslashed(data)
        ):
            problem = (
                "a backslash stands before a quote; pass --quotes backslash if Spark wrote it, or else "
                "--quotes double"
            )
            raise BadInput(fault(count_lines(data[: data.index(b'\\"')]), None, problem))
        skipped: tuple[Fault, ...] = ()
        bare, mended = (0, 0), None
        if not (parsed := self._as_it_is(chunk)):
            mended = self.mender.mend(chunk)
            for flaw in (flaw for flaw in mended.flaws if flaw.fatal):
                raise BadInput(fault(*flaw[:3]))
            skipped = tuple(fault(*flaw[:3]) for flaw in mended.flaws[: self.request.max_bad_rows + 1])
            if skipped and not self.request.max_bad_rows:
                raise BadInput(skipped[0])
            parsed, bare = self._parse(mended.data, self.as_mended), self.mender.bare_rows(chunk, mended)
        X, kept = parsed
        if (
            quoted
            and len(X) < count_lines(data)
            and (quote := dialect.stray_quote(data, self.mender.width)) is not None
        ):
            problem = (
                "a quote makes one cell of the next lines, which look like rows; if so, pass --quotes none"
            )
            raise BadInput(fault(count_lines(data[:quote]), None, problem))
        for row, column, problem in self._misread(chunk, X, lines):
            raise BadInput(fault_in_row(row, column, problem))
        if kept is not None:
            kept = self._as_text(kept, fault_in_row)
        size = len(data) // (3 if self.packed else 1)
        return Batch(
            X,
            kept,
            f"{split.file.uri}@{chunk.offset}+{chunk.lines}",
            size,
            fault_in_row,
            skipped,
            bare,
            mended.totals if mended else (),
            holds_input=True,
        )

    def _misread(
        self, chunk: Chunk, X: Matrix, lines: Callable[[], Sequence[int]]
    ) -> Iterator[tuple[int, str | None, str]]:
        """Rows that parsed, and that only their numbers show to be wrong: (row, column, problem)."""
        mender, data = self.mender, chunk.data
        if mender.has_labels and mender.strays.on_totals == "error":
            labelled = (
                (at, label) for at, row in mender.strays.mentioned(data) if (label := totals.label(row))
            )
            for at, label in islice(labelled, totals.TESTED):
                if (line := count_lines(data[:at])) in lines() and totals.adds_up(
                    X, row := lines().index(line)
                ):
                    yield row, None, totals.problem(label)
        if self.decimal_told or mender.decimal != "." or b"." not in data:
            return
        for row, j, whole in thousands.suspects(X, 1 if self.dialect.delimiter == ";" else 100):
            text = f"{abs(X[row, j]):.3f}"
            if text.encode() in data and not re.search(rb"\b%d\.0+\b" % whole, data):  # as floats are written
                problem = f"{text!r} stands among whole numbers, and may have a thousands separator"
                way_out = "export plain numbers, or pass --decimal . if not"
                yield row, mender.names[mender.numbers[j]], f"{problem}; {way_out}"

    def _as_it_is(self, chunk: Chunk) -> tuple[Matrix, Any] | None:
        """The fast path. None if the chunk has something that Arrow refuses, or would misread."""
        if self.mender.is_needed(chunk):
            return None
        data = self.dialect.tidy(chunk.data)
        try:
            X, kept = self._parse(data, self.as_saved)
        except pa.ArrowInvalid:
            return None
        all_gaps = not X.shape[1] or np.isnan(X[np.isnan(X[:, 0])]).all(axis=1).any()
        return None if all_gaps and self.mender.has_bare_row(data) else (X, kept)

    def _parse(self, data: bytes, dialect: Any) -> tuple[Matrix, Any]:
        width, span = self.mender.width, self.span
        few_long_rows = len(span) >= LONG_ROW_CELLS and 0 < len(data) < FEW_ROWS * (data.find(b"\n") + 1)
        if few_long_rows and dialect is self.as_saved and not any(j in span for j in self.kept):
            with suppress(pa.ArrowInvalid):
                mark = self.dialect.delimiter.encode()
                if found := long_rows.parse(data, mark, width, span, self._convert({0: pa.float64()})):
                    kept = {j - (len(span) - 1) * (j > span.start): pa.binary() for j in self.kept}
                    rest = (
                        _read(found[1], width - len(span) + 1, dialect, self._convert(kept)) if kept else None
                    )
                    return found[0][:, self._picked], rest
        tables = [_read(data, width, dialect, call) for call in self._calls]
        if not self.kept:
            return to_matrix(tables[0]), None
        return to_matrix(tables[0].select(range(len(self.mender.numbers)))), tables[-1].select(
            list(map(str, self.kept))
        )

    def _as_text(self, kept: pa.Table, fault_in_row: Any) -> pa.Table:
        columns = []
        for name, column in zip(self.request.keep, kept.columns, strict=True):
            try:
                columns.append(column.cast(pa.string()))
            except pa.ArrowInvalid:
                texts = enumerate(column.to_pylist())
                row = next(i for i, text in texts if text != text.decode(errors="ignore").encode())
                raise BadInput(fault_in_row(row, name, "the text is not UTF-8; give --encoding")) from None
        if self.dialect.padded:
            import pyarrow.compute as pc

            columns = [pc.utf8_ltrim(column, " ") for column in columns]
        return pa.Table.from_arrays(columns, names=list(self.request.keep))


def _read(data: bytes, width: int, dialect: Any, convert: Any) -> pa.Table:
    read = csv.ReadOptions(
        column_names=list(map(str, range(width))), use_threads=False, block_size=len(data) + 2
    )
    return csv.read_csv(pa.py_buffer(data or b"\n"), read, dialect, convert)
