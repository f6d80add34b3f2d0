"""How a task writes its rows: as parts in a staging folder, each a file in its own right."""

from __future__ import annotations

import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from pca_core.base import storage
from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.tables import hive
from pca_core.tables.writer import Contents, Writer

HELD_BYTES = 128 << 20  # of rows that wait for more of their partition
MAX_PARTITIONS = 10_000  # of one task

Prepared = list[tuple[str, Any, int]]  # for each partition of a batch: its folder, its rows, and their bytes


@dataclass(frozen=True)
class Written:
    uri: str
    header_bytes: int
    partition: str  # its folder, or ""


@dataclass(frozen=True)
class Parts:
    """All that a task needs in order to write."""

    folder: str
    writer: Writer
    contents: Contents
    mode: int | None = None
    by: Names = ()  # the partition columns, which are not among the `contents`

    def prepare(self, table: Any) -> Prepared:
        """The costly part, for any thread."""
        pairs = hive.divided(table, self.by)
        return [
            (partition, self.writer.prepare(rows), rows.get_total_buffer_size()) for partition, rows in pairs
        ]

    def write(self, batches: Iterable[Prepared]) -> Iterator[Written]:
        """No rows make no part. Partitions take turns, so that any number of them need one open file."""
        pieces = (piece for batch in batches for piece in batch)
        if not self.by:
            for _, first, _ in pieces:
                yield self.write_one("", chain([first], (rows for _, rows, _ in pieces)))
            return
        held, sizes, total = defaultdict(list), Counter[str](), 0
        for partition, rows, size in pieces:
            held[partition].append(rows)
            sizes[partition], total = sizes[partition] + size, total + size
            if len(sizes) > MAX_PARTITIONS:
                raise InputError(
                    f"--partition-by {','.join(self.by)} makes over {MAX_PARTITIONS:,} folders, the limit"
                )
            while total > HELD_BYTES:
                largest = max(held, key=sizes.__getitem__)
                yield self.write_one(largest, held.pop(largest))
                total, sizes[largest] = total - sizes[largest], 0
        yield from (self.write_one(*pair) for pair in held.items())

    def write_one(self, partition: str, prepared: Iterable[Any]) -> Written:
        """Each attempt at a task writes parts of its own."""
        uri = f"{self.folder}/{uuid.uuid4().hex}"
        with storage.create(uri, self.mode) as stream:
            return Written(uri, self.writer.write(stream, self.contents, prepared), partition)
