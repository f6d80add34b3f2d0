"""What the plots share: one style, fixed margins, labels that cannot collide, and the way out as SVG.

Text stays text and the browser draws it, with fonts that matplotlib may lack. So no layout here depends on
measuring text, which would be slow as well as wrong.
"""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from pca_core.base.arrays import Matrix, Vector
from pca_core.base.display import shortened

P = ParamSpec("P")

INK, GREY, PALE, BLUE, RED = "#1f2933", "#66727f", "#c5ccd4", "#2b6cb0", "#c2512b"
DIVERGING = LinearSegmentedColormap.from_list("loadings", [RED, "#ffffff", BLUE], N=255)
WIDTH = 7.0  # inches, of a plot that takes half the page
LABEL_CELLS = 18
LABEL_GAP = 0.06  # of the plot's height

STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "mrpca",
    "text.parse_math": False,
    "font.size": 12,
    "text.color": INK,
    "axes.edgecolor": PALE,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": PALE,
    "ytick.color": PALE,
    "xtick.labelcolor": GREY,
    "ytick.labelcolor": GREY,
}


def svg(draw: Callable[P, Axes]) -> Callable[P, Markup]:
    """Make a drawing function give an <svg> element, whatever the user's matplotlibrc says."""

    @wraps(draw)
    def element(*args: P.args, **kwargs: P.kwargs) -> Markup:
        out = io.StringIO()
        with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            canvas = FigureCanvasSVG(draw(*args, **kwargs).get_figure())  # type: ignore[arg-type]
            canvas.print_svg(out, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        return Markup(out.getvalue()[out.getvalue().index("<svg") :])

    return element


def axes(
    height: float = 3.6, width: float = WIDTH, left: float = 0.9, right: float = 0.3, **settings: Any
) -> Axes:
    """Sizes and margins are in inches."""
    box = (left / width, 0.65 / height, 1 - (left + right) / width, 1 - 0.85 / height)
    return Figure((width, height)).add_axes(box, **settings)


def arrows(ax: Axes, tips: Matrix, names: Sequence[str], leftward: Vector) -> None:
    """Arrows from the origin. Their names are listed in the right margin, or in the left where asked."""
    zeros = np.zeros(len(tips))
    ax.quiver(zeros, zeros, *tips.T, angles="xy", scale_units="xy", scale=1, color=INK, width=0.004, zorder=3)
    heights = (ax.transData + ax.transAxes.inverted()).transform(tips)[:, 1]
    for x, align, here in ((-0.01, "right", leftward), (1.01, "left", ~leftward)):
        members = sorted(np.flatnonzero(here).tolist(), key=heights.__getitem__)
        for i, y in zip(members, _spread(heights[members]), strict=True):
            foot = (ax.transAxes + ax.transData.inverted()).transform((x, y))
            ax.plot(*np.array([tips[i], foot]).T, color=GREY, lw=0.6, ls=":", clip_on=False)
            ax.text(foot[0], foot[1], shortened(names[i], LABEL_CELLS), ha=align, va="center", size=11)


def _spread(heights: Vector) -> Vector:
    """Heights within 0..1, near these ascending ones, and at least LABEL_GAP apart."""
    steps = LABEL_GAP * np.arange(len(heights))
    free = heights - steps
    middle = (np.maximum.accumulate(free) + np.minimum.accumulate(free[::-1])[::-1]) / 2
    return np.clip(middle, 0, 1 - steps.max(initial=0)) + steps
