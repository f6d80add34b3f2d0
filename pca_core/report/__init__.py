"""A model as one HTML file that needs no network and no script. matplotlib and jinja2 are imported on use."""

from __future__ import annotations

from typing import Any

import numpy as np

from pca_core.base import storage
from pca_core.base.errors import require_extra
from pca_core.base.storage import Path, guard
from pca_core.models.solution import Solution
from pca_core.report.sampled import Sampled

POINTS = 2000  # in the score plot
TITLE = "Principal components"
MARK = b"""content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">"""  # atop our reports


def require_libraries() -> None:
    require_extra("report", "a report", "matplotlib", "jinja2")


def require_place(path: Path, overwrite: bool = False) -> str:
    """The place as a URI, unless something is there that is not a report of ours."""
    return guard.require_place(path, "report", lambda uri: MARK in storage.read(uri, 400), overwrite)


def html(model: Solution, data: Any = None, title: str = TITLE) -> str:
    """The report. There is a score plot only of `data`, as `transform` takes it."""
    require_libraries()
    from pca_core.report import page

    rows = None if data is None else Sampled.of(data, model, ()).X
    if rows is not None and rows.shape[0] > POINTS:
        rows = rows[np.sort(np.random.default_rng(0).choice(rows.shape[0], POINTS, replace=False))]
    return page.render(model, rows, title)


def write(model: Solution, path: Path, data: Any = None, title: str = TITLE, overwrite: bool = False) -> None:
    """Write the report atomically, to a local path or an hdfs:// or s3:// URI."""
    storage.write(require_place(path, overwrite), html(model, data, title).encode(errors="replace"))
