"""Where rows go. Tasks write parts into a staging folder, and a sink publishes them when all are done."""

from __future__ import annotations

import sys
import tempfile
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pca_core.base import storage
from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.base.options import Group, option
from pca_core.base.storage import Path, guard
from pca_core.tables import folders
from pca_core.tables.delimited.writer import CsvWriter
from pca_core.tables.parquet.writer import ParquetWriter
from pca_core.tables.parts import Parts, Written
from pca_core.tables.table import Table
from pca_core.tables.writer import Contents, Writer

_PACKINGS = {"": None, ".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
WRITERS: dict[str, Writer] = {".parquet": ParquetWriter()} | {
    text + packed: CsvWriter(delimiter, compression)
    for text, delimiter in {".csv": ",", ".tsv": "\t"}.items()
    for packed, compression in _PACKINGS.items()
}
WRITER_TYPES = (ParquetWriter, CsvWriter, Contents, Parts, Written)

# Names that say "one file", of a kind that is not written.
_OTHERS = (
    ".gz",
    ".bz2",
    ".zst",
    ".xz",
    ".zip",
    ".txt",
    ".json",
    ".jsonl",
    ".xlsx",
    ".npy",
    ".npz",
    ".orc",
    ".pq",
)


@dataclass(frozen=True)
class Filing(Group):
    """The output's form"""

    output_format: str | None = option(
        None, "of a folder's parts (default: Parquet, unless some input is text)", choices=("csv", "parquet")
    )
    partition_by: tuple[str, ...] = option(
        (), "write Hive partitions; --overwrite then replaces only those written", metavar="A,B"
    )


@dataclass(frozen=True)
class Sink(ABC):
    uri: str  # the staging folder goes beside it
    suffix: str
    overwrite: bool

    in_one_piece = True

    @staticmethod
    def at(path: Path, table: Table, filing: Filing, overwrite: bool) -> Sink:
        asked = filing.output_format and f".{filing.output_format}"
        if path == "-":
            if filing.partition_by:
                raise InputError("--partition-by writes folders; give -o a folder's name")
            return Stdout(f"{tempfile.gettempdir()}/mrpca", asked or ".csv", overwrite)
        name = (uri := storage.resolve(path)).lower()
        if suffix := next(filter(name.endswith, WRITERS), None):
            if asked and (asked == ".parquet") != (suffix == ".parquet"):
                raise InputError(
                    f"--output-format is {filing.output_format}, and {path} ends in {suffix}; change one"
                )
            return (Partitioned if filing.partition_by else OneFile)(uri, suffix, overwrite)
        if name.endswith(_OTHERS):
            raise InputError(
                f"{path}: such a file cannot be written; end the name in .parquet, .csv or .tsv (these "
                "two may add .gz, .bz2 or .zst), or name a folder"
            )
        return (Partitioned if filing.partition_by else Folder)(uri, asked or table.output_suffix, overwrite)

    @property
    def writer(self) -> Writer:
        return WRITERS[self.suffix]

    @abstractmethod
    def require_place(self, contents: Contents, by: Names) -> None:
        """Refuse, before any work, a place that holds something else."""

    def require_room(self, written: Sequence[Written]) -> None:  # noqa: B027
        """Refuse what only the written parts can show."""

    def parts(self, folder: str, contents: Contents, by: Names) -> Parts:
        return Parts(
            folder, self.writer, contents, storage.mode_of(self.uri) if self.in_one_piece else None, by
        )

    @abstractmethod
    def commit(self, parts: Parts, written: Sequence[Written]) -> None:
        """Publish the parts, which are in input order."""

    def _join(self, stream: Any, parts: Parts, written: Sequence[Written]) -> None:
        self.writer.join(stream, parts.contents, [(part.uri, part.header_bytes) for part in written])


class OneFile(Sink):
    def require_place(self, contents: Contents, by: Names) -> None:
        kind = f"file of {contents.kind}"
        guard.require_place(self.uri, kind, lambda uri: self.writer.is_ours(uri, contents), self.overwrite)

    def commit(self, parts: Parts, written: Sequence[Written]) -> None:
        if len(written) == 1:
            storage.move(written[0].uri, self.uri)
            return
        with storage.replacing(self.uri) as stream:
            self._join(stream, parts, written)


class Stdout(Sink):
    def require_place(self, contents: Contents, by: Names) -> None:
        if sys.__stdout__ is None:
            raise InputError("standard output is closed; give a file's name")

    def commit(self, parts: Parts, written: Sequence[Written]) -> None:
        with suppress(BrokenPipeError):  # as under `| head`
            self._join(sys.stdout.buffer, parts, written)


class Folder(Sink):
    in_one_piece = False

    def require_place(self, contents: Contents, by: Names) -> None:
        if self._is_there():
            if storage.children(self.uri) and not self.overwrite:
                raise InputError(
                    f"{storage.shown(self.uri)} exists; a folder of parts must be new or empty, unless "
                    "you pass --overwrite"
                )
            folders.require_only_parts(self.uri)

    def require_room(self, written: Sequence[Written]) -> None:
        for place in () if self.overwrite else self._places(written):
            if storage.children(place):
                raise InputError(f"{storage.shown(place)} exists; pass --overwrite to replace it")

    def commit(self, parts: Parts, written: Sequence[Written]) -> None:
        by_partition = defaultdict(list)
        for part in written:
            by_partition[part.partition].append(part.uri)
        folders.publish(self.uri, by_partition, self.suffix)

    def _places(self, written: Sequence[Written]) -> list[str]:
        return sorted({f"{self.uri}/{part.partition}".removesuffix("/") for part in written})

    def _is_there(self) -> bool:
        guard.require_writable(self.uri)
        if (entry := storage.info(self.uri)) and entry.kind != "folder":
            raise InputError(f"{storage.shown(self.uri)} exists, and is no folder; choose another output")
        return entry is not None


class Partitioned(Folder):
    def require_place(self, contents: Contents, by: Names) -> None:
        if self._is_there():
            folders.require_layout(self.uri, by, self.suffix)

    def require_room(self, written: Sequence[Written]) -> None:
        super().require_room(written)
        for place in self._places(written):
            folders.require_only_parts(place)
