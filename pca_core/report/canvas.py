"""What the plots share: one style, fixed margins, and the way out as SVG.

Text stays text and the browser draws it, with fonts that matplotlib may lack. So no layout here depends on
measuring text, which would be slow as well as wrong.
"""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from markupsafe import Markup
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from pca_core.base.arrays import Matrix
from pca_core.base.display import printable

INK, GREY, PALE, BLUE, RED = "#1f2933", "#66727f", "#c5ccd4", "#2b6cb0", "#c2512b"
PALETTE = (
    BLUE,
    "#e08a1e",
    "#2f9e6e",
    "#b5489b",
    "#56b4e9",
    "#8a6d3b",
    "#7a68c9",
    "#a3a520",
    "#d4556b",
    "#1b7f86",
)
DIVERGING = LinearSegmentedColormap.from_list("loadings", [RED, "#ffffff", BLUE], N=255)
WIDTH = 7.0  # inches, of a plot that takes half the page
LABEL_CELLS = 22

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


@contextmanager
def styled() -> Iterator[None]:
    """Our style, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield


def axes(height: float = 3.6, width: float = WIDTH, top: float = 0.2, right: float = 0.3) -> Axes:
    """On a figure of their own, whose unit is the point. Sizes and margins are in inches."""
    box = (0.9 / width, 0.65 / height, 1 - (0.9 + right) / width, 1 - (0.65 + top) / height)
    return Figure((width, height), dpi=72).add_axes(box)


class Hover(Artist):
    """Texts that a browser shows over some points. It draws nothing."""

    def __init__(self, points: Matrix, texts: Sequence[str]) -> None:
        super().__init__()
        self.points, self.texts = points, texts


def svg(ax: Axes) -> Markup:
    figure: Any = ax.get_figure()
    FigureCanvasSVG(figure).print_svg(
        out := io.StringIO(), metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    spot = Markup('<circle cx="{:.1f}" cy="{:.1f}" r="4"><title>{}</title></circle>')
    spots = Markup().join(
        spot.format(x, 72 * figure.get_figheight() - y, printable(text))
        for hover in ax.artists
        if isinstance(hover, Hover)
        for (x, y), text in zip(ax.transData.transform(hover.points).tolist(), hover.texts, strict=True)
    )
    drawn = out.getvalue()
    return Markup(drawn[drawn.index("<svg") : drawn.rindex("</svg>")]) + Markup(
        '<g class="hover">{}</g></svg>'
    ).format(spots)
