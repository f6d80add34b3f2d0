"""A file of JSON Lines: its keys, and its chunks as batches."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from pca_core.base.errors import InputError
from pca_core.base.names import Names, outside
from pca_core.tables.arrow import nesting, tensors, types
from pca_core.tables.arrow.columns import Columns
from pca_core.tables.columnar.decoder import Decoder, Screen
from pca_core.tables.columnar.layout import Typed
from pca_core.tables.files import File
from pca_core.tables.jsonl import parsing, uniform
from pca_core.tables.layout import BadInput, Batch, Fault, Pieces, Request, Split, Survey
from pca_core.tables.text.head import Head
from pca_core.tables.text.lines import Chunk, Coding
from pca_core.tables.where.values import Spelling

CELL_BYTES = 8  # of text in a chunk, for each cell of a batch
MIN_CHUNK_BYTES = 1 << 16

_SUFFIX = re.compile(r"\.(jsonl|ndjson)(\.\w+)?$", re.I)
_OBJECT = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"[^\r\n]*\}[ \t]*(?:[\r\n]\s*\{|\s*$)')


@dataclass(frozen=True)
class JsonLayout(Typed):
    coding: Coding
    end: int | None = None  # the offset at which --max-rows ends the table

    @property
    def is_serial(self) -> bool:
        return self.coding.compression is not None

    def spelling(self, names: Names, na_values: Names) -> Spelling:
        return Spelling(na_values, has_times=False)

    def cuts(self, file: File, size: int) -> list[int]:
        return self.coding.cuts(file, size)

    def count_rows(self, file: File, most: int) -> int:
        return self.coding.count_lines(file, most + 1)

    def place(self, fault: Fault) -> str:
        return self.coding.place(fault)

    def pieces(self, split: Split, request: Request) -> Pieces:
        size = max(request.rows * max(len(request.numbers), 1) * CELL_BYTES, MIN_CHUNK_BYTES)
        decoder = Decoder(
            self.columns, self.screen, split.file, request, self.screen.label_fields(self.columns)
        )
        return (
            partial(self._batch, decoder, chunk) for chunk in self.coding.chunks(split, size, stop=self.end)
        )

    def _batch(self, decoder: Decoder, chunk: Chunk) -> Batch:
        file, request, data = decoder.file, decoder.request, parsing.tidy(chunk.data)
        schema, flaws = _schema(self.columns), dict[int, str]()

        def at_line(line: int, column: str | None, problem: str) -> Fault:
            return Fault(file, problem, chunk.offset, line, column)

        @cache
        def lines() -> list[int]:
            return [i for i in parsing.filled(data.splitlines()) if i not in flaws]

        def locate(row: int, column: str | None, problem: str) -> Fault:
            return at_line(lines()[row], column, problem)

        wanted = dict.fromkeys(self.columns.path(field)[0] for field in decoder.fields)
        exact = {self.columns.path(field)[0] for field in decoder.kept}
        if (rows := uniform.parse(data, schema, wanted, exact)) is None:
            needed = pa.schema([field for field in schema if field.name in wanted])
            rows, flaws = parsing.parse(data, schema, needed, request.na_values, request.max_bad_rows + 1)
            if flaws and not request.max_bad_rows:
                raise BadInput(at_line(min(flaws), None, flaws[min(flaws)]))
            for row, name in self._unplanned(rows, request):
                problem = "this key has no value in the lines that planning reads; pass --all-keys"
                raise BadInput(locate(row, name, problem))
            rows = parsing.completed(rows, needed)
        ends = (
            bool(chunk.opening),
            bool(chunk.ending) and chunk.data.endswith(chunk.ending[-len(chunk.data) :]),
        )
        size, key = len(data) // (3 if self.is_serial else 1), f"{file.uri}@{chunk.offset}"
        batch = decoder.batch(rows, partial(decoder.matrix, rows), locate, key, size, ends)
        skipped = tuple(at_line(line, None, problem) for line, problem in flaws.items())
        return replace(batch, skipped=skipped + batch.skipped, holds_input=True)

    def _unplanned(self, rows: Any, request: Request) -> Iterator[tuple[int, str]]:
        """Keys that planning did not see, and that would have counted, each with its first row."""
        nodes = {".".join(path): (path, type_) for path, type_ in nesting.nodes(rows.schema)}
        for name in outside(tuple(nodes), self.keepable):
            path, type_ = nodes[name]
            item = tensors.item_type(type_) or type_
            is_number = pa.types.is_integer(item) or pa.types.is_floating(item) or pa.types.is_boolean(item)
            if is_number or not outside([name], request.lacking):
                given = nesting.column(rows, path).is_valid().to_numpy()
                yield from ((int(row), name) for row in np.flatnonzero(given)[:1])


@lru_cache(maxsize=8)
def _schema(columns: Columns) -> pa.Schema:
    tops = (field for field in range(len(columns.fields)) if len(columns.path(field)) == 1)
    return pa.schema([(columns.fields[field], types.of(columns.types[field])) for field in tops])


def recognises(head: Head) -> bool:
    """By its name, or by lines of objects. One line whose values are all objects or lists is a document."""
    if _SUFFIX.search(head.file.uri):
        return True
    if not _OBJECT.match(head.text):
        return False
    with suppress(ValueError, RecursionError):
        return not all(isinstance(x, dict | list) for x in json.loads(head.text).values())
    return True


def survey(head: Head, na_values: Names) -> Survey:
    reading, file, end = head.reading, head.file, None
    if reading.max_rows:
        end = head.coding.end_of_rows(file, 0, reading.max_rows, lambda x: (i + 1 for i in parsing.filled(x)))
    texts: Any = [head.text[:end] + (b"" if end else head.tail)]
    if reading.all_keys:
        texts = (x.data for x in head.coding.chunks(Split(file, 0, 0, file.size), 4 << 20, stop=end))
    if (rows := parsing.sample(map(parsing.tidy, texts))) is None:
        if parsing.tidy(head.text).strip():
            raise InputError(f"{file} is not JSON Lines, which has one whole object on each line")
        return Survey()
    columns = Columns.of(rows.schema, lambda name: rows[name].drop_null(), str(file), na_values)
    return Survey(JsonLayout(columns, Screen.of(head), head.coding, end))
