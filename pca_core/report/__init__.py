"""A model as one HTML file that needs no network and no script. matplotlib and jinja2 are imported on use."""

from __future__ import annotations

import os
from importlib.util import find_spec
from typing import Any

import numpy as np

from pca_core.base import storage
from pca_core.base.errors import InputError
from pca_core.model import Model

POINTS = 2000  # in the score plot
TITLE = "Principal components"


def require_libraries() -> None:
    if absent := [name for name in ("matplotlib", "jinja2") if find_spec(name) is None]:
        raise InputError(f"a report needs {' and '.join(absent)}: pip install 'mrpca[report]'")


def html(model: Model, data: Any = None, title: str = TITLE) -> str:
    """The report. A model holds no rows, so there is a score plot only of `data`, as `transform` takes it."""
    require_libraries()
    from pca_core.report import page

    rows = None if data is None else model.rows_of(data)
    if rows is not None and rows.shape[0] > POINTS:
        rows = rows[np.sort(np.random.default_rng(0).choice(rows.shape[0], POINTS, replace=False))]
    return page.render(model, rows, title)


def write(model: Model, path: str | os.PathLike[str], data: Any = None, title: str = TITLE) -> None:
    """Write the report atomically, to a local path or an hdfs:// or s3:// URI."""
    storage.write(storage.resolve(path), html(model, data, title).encode(errors="replace"))
