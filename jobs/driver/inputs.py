"""From the inputs that the user named to a session on them."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from jobs.driver.session import Session
from jobs.runners.launch import Launch
from pca_core.base import storage
from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.base.storage import Path
from pca_core.tables.files import File
from pca_core.tables.listing import list_files
from pca_core.tables.reading import Reading
from pca_core.tables.table import Table

Inputs = Path | Iterable[Path]


def paths_of(inputs: Inputs) -> list[Path]:
    if hasattr(inputs, "shape"):
        raise InputError("jobs takes files; for rows in memory, use pca_core.fit and model.transform")
    return [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)


@contextmanager
def listed(paths: list[Path], snapshot: str | None = None) -> Iterator[list[File]]:
    """The input files. Standard input, `-`, is copied to a file first, because it may be read twice."""
    with ExitStack() as stack:
        if "-" in paths:
            if sys.__stdin__ is None:
                raise InputError("standard input is closed; give a file's name")
            spool = stack.enter_context(storage.staging(f"{tempfile.gettempdir()}/mrpca")) + "/stdin"
            with storage.writing(spool), storage.create(spool) as file:
                shutil.copyfileobj(sys.stdin.buffer, file)
            paths = [spool if path == "-" else path for path in paths]
        yield list_files(paths, snapshot)


@contextmanager
def opened(inputs: Inputs, reading: Reading, na_values: Names, launch: Launch) -> Iterator[Session]:
    with (
        listed(paths_of(inputs), reading.snapshot) as files,
        Session.open(Table.open(files, reading, na_values), reading, launch) as session,
    ):
        yield session


def require_no_input(uri: str, files: Iterable[File]) -> None:
    top = f"{storage.real(uri)}/"
    if storage.info(uri) and any(f"{storage.real(file.uri)}/".startswith(top) for file in files):
        verb = "holds" if storage.is_folder(uri) else "is"
        raise InputError(
            f"{storage.shown(uri)} {verb} an input, and would be overwritten; choose another output"
        )
