"""The library's verbs."""

from __future__ import annotations

import operator
import os
from dataclasses import replace
from functools import reduce
from typing import Any

from pca_core import methods
from pca_core.base import codec, storage
from pca_core.base.errors import InputError
from pca_core.base.options import Options, refuse_unknown
from pca_core.model import Model
from pca_core.models import limits as outliers
from pca_core.summaries.digest import Digest
from pca_core.tables.memory import MemorySource

Path = str | os.PathLike[str]


def fit(data: Any, **options: Any) -> Model:
    """PCA of an array, a sparse matrix, a data frame, an Arrow table, or a list or iterator of them.

    The keywords are the command's options: `components=3`, `scale=False`, `exclude=["id"]`, ...
    """
    settings = Options.take(options)
    refuse_unknown(options)
    return methods.fit(MemorySource(data, settings), settings)


def solve(*sources: Model | Digest | Path, **analysis: Any) -> Model:
    """Add models or summaries, or files of them, and solve again without the data.

    The first one's analysis holds, but for the keywords given: `components=3`, `scale=False`, ...
    """
    if not sources:
        raise InputError("solve needs at least one model or summary")
    found = (source if isinstance(source, Model | Digest) else _read(source) for source in sources)
    first = next(found)
    digest = reduce(operator.add, map(_digest, found), _digest(first))
    model = methods.solve(replace(digest, analysis=digest.analysis.but(**analysis)))
    return outliers.carried_over(model, first) if isinstance(first, Model) and len(sources) == 1 else model


def load(path: Path) -> Model:
    """Open a saved model, from a local path or an hdfs:// or s3:// URI."""
    model = _read(path)
    if not isinstance(model, Model):
        raise InputError(f"{path} is a summary; `mrpca solve` makes a model of it")
    return model


def _digest(source: Model | Digest) -> Digest:
    return source.digest if isinstance(source, Model) else source


def _read(path: Path) -> Model | Digest:
    uri = storage.resolve(path)
    with storage.open_file(uri) as file:
        start = file.read(2)  # so that a huge data file, named by mistake, is not read whole
        data = start + file.read() if start in (b"PK", b"0:") else start
    found = codec.decode(data, str(path))
    if not isinstance(found, Model | Digest):
        raise InputError(f"{path} is not an mrpca model or summary")
    return found
