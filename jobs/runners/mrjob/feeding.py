"""How splits reach the mappers of a streaming job: piped in by Hadoop, or named in a manifest."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import groupby

from jobs.runners import sizing
from pca_core.base import storage
from pca_core.base.storage.hdfs import config
from pca_core.tables.layout import Split
from pca_core.tables.table import Table, Task

MAX_PIPED_FILES = 2000  # each is an argument of one command

# Hadoop would take these for lists, globs or variables, hide them, or decompress them. The JVM reads
# arguments and writes a task's variables in its locale, which may be ASCII.
_UNFIT_NAME = re.compile(r"[,*?\[\]{}\\$]|[^ -~]|/[._][^/]*$|\.(gz|bz2|zst|deflate|snappy|lz4|lzo)$")


def piped_files(table: Table, split_size: int) -> dict[str, Split]:
    """The large plain text files on HDFS, by path. Hadoop's own splits of them keep data locality."""
    piped: dict[str, Split] = {}
    for whole in table.files:
        layout, uri = table.layouts[whole.layout], whole.file.copy or whole.file.uri
        if (
            len(piped) < MAX_PIPED_FILES
            and whole.size >= min(split_size, sizing.HDFS_BLOCK)
            and storage.is_hdfs(uri)
            and not _UNFIT_NAME.search(path := storage.path_of(config.locate(uri)))
            and layout.can_be_piped(whole.file, split_size)
        ):
            piped.setdefault(path, whole)
    return piped


def manifest_tasks(table: Table, split_size: int, piped: dict[str, Split]) -> list[Task]:
    """Tasks for all other files. None spans a piped file, so that parts can be put in input order."""
    taken = set(piped.values())
    runs = (tuple(run) for is_piped, run in groupby(table.files, taken.__contains__) if not is_piped)
    return [task for run in runs for task in replace(table, files=run).tasks(split_size)]
