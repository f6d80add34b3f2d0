"""A model as one HTML file that needs no network and no script. matplotlib and jinja2 are imported on use."""

from __future__ import annotations

from typing import Any

from pca_core.base import storage
from pca_core.base.errors import InputError, require_extra
from pca_core.base.keywords import verb
from pca_core.base.look import Look
from pca_core.base.names import listed
from pca_core.base.options import parse
from pca_core.base.storage import Path, guard
from pca_core.models.solution import Solution
from pca_core.report.sampled import Sampled

TITLE = "Principal components"
MARK = b"""content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">"""  # atop our reports
PLOTS = ("scree", "cumulative", "circle", "scores", "outliers", "heat", "communalities")


def require_libraries() -> None:
    require_extra("report", "a report", "matplotlib", "jinja2")


def require_place(path: Path, overwrite: bool = False) -> str:
    """The place as a URI, unless something is there that is not a report of ours."""
    return guard.require_place(path, "report", lambda uri: MARK in storage.read(uri, 400), overwrite)


@verb()
def html(model: Solution, data: Any = None, title: str = TITLE, **look: Any) -> str:
    """The report, with the rows of `data` as `transform` takes it. `look` is `color`, `label`, `axes`."""
    require_libraries()
    from pca_core.report import page

    return page.render(_scene(model, data, look), title)


@verb()
def write(
    model: Solution, path: Path, data: Any = None, title: str = TITLE, overwrite: bool = False, **look: Any
) -> None:
    """Write the report atomically, to a local path or an hdfs:// or s3:// URI."""
    storage.write(require_place(path, overwrite), html(model, data, title, **look).encode(errors="replace"))


@verb()
def plot(model: Solution, name: str, ax: Any = None, data: Any = None, **look: Any) -> Any:
    """Draw one of the report's PLOTS on Matplotlib axes, or on a new pyplot figure, and return the axes."""
    if name not in PLOTS:
        raise InputError(f"there is no plot {name!r}; the plots are {listed(PLOTS, len(PLOTS))}")
    require_extra("report", "a plot", "matplotlib", "jinja2")
    from matplotlib import pyplot, rc_context

    scene = _scene(model, data, look)
    with rc_context({"text.parse_math": False}):
        ax = ax or pyplot.subplots(figsize=(7, 7 if name in ("circle", "scores") else 4))[1]
        if left_out := getattr(scene, name)(ax, next(iter(scene.pairs), (0, 1))):
            ax.text(
                0, -0.14, "\n".join(left_out), transform=ax.transAxes, va="top", size="x-small", wrap=True
            )
    return ax


def _scene(model: Solution, data: Any, keywords: dict[str, Any]) -> Any:
    from pca_core.report.scene import Scene

    (look,) = parse(keywords, Look)
    if data is None and look.columns:
        raise InputError(f"{look.given()[0]} is for rows, so give some with --data")
    return Scene(model, None if data is None else Sampled.of(data, model, look.columns), look)
