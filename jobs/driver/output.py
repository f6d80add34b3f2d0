"""Where results go: refuse a place that would damage something, and publish parts only when all are done."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pca_core.base import storage
from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.tables import writers
from pca_core.tables.listing import File, identity
from pca_core.tables.parquet.layout import ParquetLayout
from pca_core.tables.table import Plan


def require_safe(uri: str, inputs: Iterable[File] = ()) -> None:
    """Refuse, before any work, an output that is an input or cannot be written."""
    if identity(uri) in {identity(file.uri) for file in inputs}:
        raise InputError(f"{storage.shown(uri)} is an input, and would be overwritten; choose another output")
    if storage.is_local(uri):
        folder = os.path.dirname(uri)
        while not os.path.exists(folder):
            folder = os.path.dirname(folder)
        if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
            raise InputError(
                f"cannot write {storage.shown(uri)}: {storage.shown(folder)} is no writable folder"
            )


def require_new_folder(uri: str) -> None:
    if storage.info(uri).type.name != "NotFound" and (not storage.is_folder(uri) or storage.children(uri)):
        raise InputError(f"{storage.shown(uri)} exists; a folder of parts must be new or empty, as in Hadoop")


def require_place_for(kind: str, starts: tuple[bytes, ...], path: str | os.PathLike[str]) -> None:
    """A model replaces only a model, a report only a report: `-o *.csv` must not cost the first file."""
    uri = storage.resolve(path)
    require_safe(uri)
    info = storage.info(uri)
    if info.type.name == "File" and info.size:
        with storage.open_file(uri) as file:
            if file.read(64).lower().startswith(starts):
                return
    elif info.type.name in ("File", "NotFound"):
        return
    raise InputError(
        f"{path} exists and is not a {kind}, so it will not be overwritten; choose another output"
    )


def require_place_for_model(path: str | os.PathLike[str]) -> None:
    if os.fspath(path).lower().endswith((".xlsx", ".zip", ".ods")):  # zip archives, as a model is
        raise InputError(f"{path}: a model is an .npz file")
    require_place_for("model", (b"pk\x03\x04",), path)


@dataclass(frozen=True)
class Output:
    """One .csv or .parquet file in input order, or else a folder of parts."""

    uri: str
    format: str
    is_folder: bool

    @classmethod
    def at(cls, path: str | os.PathLike[str], plan: Plan) -> Output:
        uri = storage.resolve(path)
        extension = os.path.splitext(uri)[1].lower().lstrip(".")
        if extension in writers.WRITERS:
            if storage.is_folder(uri):
                raise InputError(f"{path} is a folder, and its name says that the output is one file")
            return cls(uri, extension, False)
        require_new_folder(uri)
        parquet = plan.layouts and all(isinstance(layout, ParquetLayout) for layout in plan.layouts)
        return cls(uri, "parquet" if parquet else "csv", True)

    def publish(self, parts: Sequence[str], names: Names, whole_files: bool) -> None:
        if not self.is_folder and whole_files and parts:
            (only,) = parts
            storage.commit(only, self.uri)
            return
        if not self.is_folder:
            with storage.replacing(self.uri) as stream:
                writer = writers.WRITERS[self.format](stream, names)
                for part in parts:
                    writer.append(part)
                writer.close()
            return
        storage.make_folder(self.uri)
        published = []
        try:
            for number, part in enumerate(parts):
                published.append(f"{self.uri}/part-{number:05d}.{self.format}")
                storage.move(part, published[-1])
            storage.write(f"{self.uri}/_SUCCESS", b"")
        except BaseException:
            for uri in published:
                storage.remove(uri)
            raise
