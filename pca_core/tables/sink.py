"""Where rows go. Tasks write parts into a staging folder, and a sink publishes them when all are done."""

from __future__ import annotations

import sys
import tempfile
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pca_core.base import storage
from pca_core.base.errors import InputError
from pca_core.base.storage import Path, guard
from pca_core.tables.delimited.writer import CsvWriter
from pca_core.tables.parquet.writer import ParquetWriter
from pca_core.tables.table import Table
from pca_core.tables.writer import Contents, Writer

_PACKINGS = {"": None, ".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
WRITERS: dict[str, Writer] = {".parquet": ParquetWriter()} | {
    text + packed: CsvWriter(delimiter, compression)
    for text, delimiter in {".csv": ",", ".tsv": "\t"}.items()
    for packed, compression in _PACKINGS.items()
}
WRITER_TYPES = (ParquetWriter, CsvWriter, Contents)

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


Written = tuple[str, int]  # a part, and the bytes of its header


@dataclass(frozen=True)
class Parts:
    """All that a task needs in order to write. Each part is a file in its own right."""

    folder: str
    writer: Writer
    contents: Contents
    mode: int | None = None

    def write(self, prepared: Iterable[Any]) -> Written:
        """Each attempt at a task writes a part of its own."""
        uri = f"{self.folder}/{uuid.uuid4().hex}"
        with storage.create(uri, self.mode) as stream:
            return uri, self.writer.write(stream, self.contents, prepared)


@dataclass(frozen=True)
class Sink(ABC):
    uri: str  # the staging folder goes beside it
    suffix: str

    in_one_piece = True

    @staticmethod
    def at(path: Path, table: Table) -> Sink:
        if path == "-":
            return Stdout(f"{tempfile.gettempdir()}/mrpca", ".csv")
        name = (uri := storage.resolve(path)).lower()
        if suffix := next(filter(name.endswith, WRITERS), None):
            return OneFile(uri, suffix)
        if name.endswith(_OTHERS):
            raise InputError(
                f"{path}: such a file cannot be written; end the name in .parquet, .csv or .tsv (these "
                "two may "
                "add .gz, .bz2 or .zst), or name a folder"
            )
        suffixes = {layout.output_suffix for layout in table.layouts}
        return Folder(uri, suffixes.pop() if len(suffixes) == 1 else ".csv")

    @property
    def writer(self) -> Writer:
        return WRITERS[self.suffix]

    @abstractmethod
    def require_place(self, contents: Contents, overwrite: bool) -> None:
        """Refuse, before any work, a place that holds something else."""

    def parts(self, folder: str, contents: Contents) -> Parts:
        return Parts(folder, self.writer, contents, storage.mode_of(self.uri) if self.in_one_piece else None)

    @abstractmethod
    def commit(self, parts: Parts, written: Sequence[Written]) -> None:
        """Publish the parts, which are in input order."""


class OneFile(Sink):
    def require_place(self, contents: Contents, overwrite: bool) -> None:
        kind = f"file of {contents.kind}"
        guard.require_place(self.uri, kind, lambda uri: self.writer.is_ours(uri, contents), overwrite)

    def commit(self, parts: Parts, written: Sequence[Written]) -> None:
        if len(written) == 1:
            storage.move(written[0][0], self.uri)
            return
        with storage.replacing(self.uri) as stream:
            self.writer.join(stream, parts.contents, written)


class Stdout(Sink):
    def require_place(self, contents: Contents, overwrite: bool) -> None:
        if sys.__stdout__ is None:
            raise InputError("standard output is closed; give a file's name")

    def commit(self, parts: Parts, written: Sequence[Written]) -> None:
        with suppress(BrokenPipeError):  # as under `| head`
            self.writer.join(sys.stdout.buffer, parts.contents, written)


class Folder(Sink):
    in_one_piece = False

    def require_place(self, contents: Contents, overwrite: bool) -> None:
        guard.require_new_folder(self.uri)

    def commit(self, parts: Parts, written: Sequence[Written]) -> None:
        """If that fails, the parts go back, so that no reader takes some of them for all."""
        storage.make_folder(self.uri)
        moved = []
        try:
            for number, (part, _) in enumerate(written):
                storage.move(part, target := f"{self.uri}/part-{number:05d}{self.suffix}")
                moved.append((target, part))
            storage.write(f"{self.uri}/_SUCCESS", b"")
        except BaseException:
            with suppress(OSError):
                for target, source in moved:
                    storage.move(target, source)
                    storage.remove(target)
            raise
