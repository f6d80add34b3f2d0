"""Columns and rows in a plane. Each drawing returns what it had to leave out, in sentences."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Circle

from pca_core.analysis.results import Table
from pca_core.base.arrays import Matrix, Vector
from pca_core.base.display import shortened
from pca_core.report.canvas import BLUE, GREY, INK, LABEL_CELLS, PALE, PALETTE, RED, Hover
from pca_core.report.placing import DISTANCES, Placer

CIRCLE_ARROWS, BIPLOT_ARROWS, CIRCLE_DOTS = 20, 14, 1000  # a circle of more columns has fewer arrows
ELLIPSE = 2.448  # deviations, that hold 95% of a plane's Gaussian
PURPLE = "#6b46c1"


@dataclass(frozen=True, eq=False)
class Marks:
    """How some rows are drawn."""

    flagged: Vector
    labels: Sequence[str] | None
    printed: Vector  # the rows whose labels are printed, the most telling first
    colour: str | None = None  # the column
    shades: Vector | None = None  # its numbers, or its levels as objects
    levels: Sequence[str] = ()


def circle(ax: Axes, columns: Table, beside: Table | None, titles: Sequence[str]) -> list[str]:
    """Each column's correlations with two components. Those `beside` are supplementary."""
    ax.set(xlim=(-1.5, 1.5), ylim=(-1.5, 1.5), xlabel=titles[0], ylabel=titles[1], aspect="equal")
    ax.set(xticks=[-1, -0.5, 0, 0.5, 1], yticks=[-1, -0.5, 0, 0.5, 1])
    ax.add_patch(Circle((0, 0), 1, fill=False, color=GREY, lw=0.8))
    ax.add_patch(Circle((0, 0), 0.5, fill=False, color=PALE, lw=0.6, ls="--"))
    _cross(ax)
    step = -(-len(columns.rows) // CIRCLE_DOTS)
    if len(columns.rows) > CIRCLE_ARROWS:
        _dots(ax, columns.values[::step], BLUE)
    ax.add_artist(Hover(columns.values[::step], columns.rows[::step]))
    placer = Placer(ax)
    placer.avoid(beside.values if beside else np.empty(0))
    left_out = _arrows(
        ax,
        placer,
        columns,
        CIRCLE_ARROWS if len(columns.rows) <= CIRCLE_ARROWS else BIPLOT_ARROWS,
        np.ones(2),
        INK,
    )
    return left_out + (_arrows(ax, placer, beside, BIPLOT_ARROWS, np.ones(2), PURPLE) if beside else [])


def scores(
    ax: Axes, points: Matrix, marks: Marks, columns: Table | None, levels: Table | None, titles: Sequence[str]
) -> list[str]:
    """Two scores of some rows; with `columns`, a biplot. `levels` are the means of supplementary ones."""
    ax.set(xlabel=titles[0], ylabel=titles[1])
    _rows(ax, points, marks, ellipses=True)
    _cross(ax)
    stretch = np.ones(2)
    if columns:
        extent = np.quantile(np.abs(points), 0.99, axis=0)
        stretch = np.where(extent > 0, extent, 1) * 0.85 / (np.abs(columns.values).max() or 1)
        ax.update_datalim(np.vstack([columns.values * stretch * 1.3, [0, 0]]))
    if levels:
        ax.plot(*levels.values.T, "D", color=PURPLE, ms=6, zorder=4)
    ax.margins(0.07)
    ax.autoscale_view()
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    placer, left_out = Placer(ax), list[str]()
    placer.avoid(np.vstack([points[marks.printed], levels.values if levels else points[:0]]), 2)
    if columns:
        left_out += _arrows(ax, placer, columns, BIPLOT_ARROWS, stretch, INK)
    if levels:
        left_out += _named(
            placer, levels.values, levels.rows, levels.values, 10, PURPLE, "supplementary level"
        )
    return left_out + _printed(placer, points, marks)


def distances(ax: Axes, points: Matrix, marks: Marks, limits: Sequence[float], unit: str = "") -> list[str]:
    """Q against T2, and their limits."""
    ax.set(
        xlabel=f"T2{unit or ': the distance within the components'}",
        ylabel=f"Q{unit or ': the distance from them'}",
    )
    tops = 1.12 * np.fmax(points.max(axis=0), np.where(np.isfinite(limits), limits, np.nan)) + 1e-300
    for name, top, limit, line in zip("xy", tops, limits, (ax.axvline, ax.axhline), strict=True):
        if top > 10 * limit > 1e-12 * top:  # one far row must not flatten the others
            getattr(ax, f"set_{name}scale")("symlog", linthresh=10 ** np.ceil(np.log10(limit)), linscale=2)
            getattr(ax, f"{name}axis").set_major_formatter("{x:g}")
        if np.isfinite(limit):
            line(limit, color=RED, lw=1, ls="--")
    _rows(ax, points, marks, ellipses=False)
    ax.set(xlim=(0, tops[0]), ylim=(0, tops[1]))
    (placer := Placer(ax)).avoid(points[marks.printed], 2)
    return _printed(placer, points, marks)


def _rows(ax: Axes, points: Matrix, marks: Marks, ellipses: bool) -> None:
    shades = marks.shades
    if shades is None:
        _dots(ax, points[~marks.flagged], BLUE, len(points))
        _dots(ax, points[marks.flagged], RED)
    elif marks.levels:
        _levels(ax, points, marks, ellipses)
    else:
        _dots(ax, points[np.isnan(shades)], PALE, len(points))
        low, high = np.nanquantile(shades, [0.01, 0.99]) if len(shades) > 200 else (None, None)
        dots = ax.scatter(
            points[:, 0],
            points[:, 1],
            26 if len(points) < 300 else 12,
            shades,
            vmin=low,
            vmax=high,
            lw=0,
            alpha=0.8,
        )
        bar = ax.figure.colorbar(dots, ax.inset_axes((0.45, 1.075, 0.5, 0.02)), orientation="horizontal")
        bar.ax.tick_params(labelsize=10, length=2)
        bar.ax.locator_params(nbins=4)
        ax.text(
            0.43,
            1.085,
            shortened(marks.colour or "", LABEL_CELLS),
            transform=ax.transAxes,
            ha="right",
            va="center",
            parse_math=False,
        )
    if shades is not None:
        ax.plot(*points[marks.flagged].T, "o", mfc="none", mec=RED, ms=9)
    if marks.labels:
        ax.add_artist(Hover(points, marks.labels))


def _levels(ax: Axes, points: Matrix, marks: Marks, ellipses: bool) -> None:
    """A colour, and an ellipse, for each of `marks.levels`. Any others are pale."""
    assert marks.shades is not None
    entries = dict(zip(marks.levels, PALETTE, strict=False))
    _dots(ax, points[others := ~np.isin(marks.shades, list(entries))], PALE, len(points))
    for level, colour in entries.items():
        _dots(ax, own := points[marks.shades == level], colour, len(points))
        if ellipses and len(own) > 2:
            values, vectors = np.linalg.eigh(np.cov(own.T))
            turn = np.exp(1j * np.linspace(0, 2 * np.pi, 65))
            ring = np.column_stack([turn.real, turn.imag]) * ELLIPSE * np.sqrt(values.clip(0)) @ vectors.T
            ax.plot(*(own.mean(axis=0) + ring).T, color=colour, lw=1)
    names = [shortened(level, 14) for level in entries] + ["others"] * bool(others.any())
    keys = [Line2D([], [], color=colour, marker="o", ls="") for colour in (*entries.values(), PALE)]
    legend = ax.legend(
        keys[: len(names)], [" "] * len(names), loc="lower left", bbox_to_anchor=(-0.1, 1, 1.1, 0.1),
        mode="expand", ncols=4, frameon=False, fontsize=10,
        handletextpad=0, labelspacing=0.25, borderaxespad=0,
    )  # fmt: skip
    for text, name in zip(legend.get_texts(), names, strict=True):  # or it would hide `_x`
        text.set(text=name, parse_math=False)


def _arrows(ax: Axes, placer: Placer, columns: Table, most: int, stretch: Vector, colour: str) -> list[str]:
    """The longest. One for whose name there is no room is not drawn."""
    order = np.argsort(-np.hypot(*columns.values.T).round(9), kind="stable")
    longest, tips = order[:most], columns.values[order[:most]] * stretch
    placer.avoid_arrows(tips)
    placed = [
        placer.place(tip, columns.rows[i], 11, tips, len(DISTANCES), color=colour)
        for i, tip in zip(longest, tips, strict=True)
    ]
    zeros = np.zeros(sum(placed))
    style: Any = {"color": colour, "width": 0.003, "headwidth": 5, "zorder": 5}
    ax.quiver(zeros, zeros, *tips[placed].T, angles="xy", scale_units="xy", scale=1, **style)
    if not (rest := [*longest[~np.array(placed)], *order[most:]]):
        return []
    names = ", ".join(
        shortened(columns.rows[i], LABEL_CELLS) for i in rest[:6]
    ) + f" and {len(rest) - 6:,} more" * (len(rest) > 6)
    return [f"Arrows show {sum(placed)} of {len(order):,} columns, the longest first. Left out: {names}."]


def _printed(placer: Placer, points: Matrix, marks: Marks) -> list[str]:
    if not marks.labels:
        return []
    names = [marks.labels[i] for i in marks.printed]
    return _named(placer, points[marks.printed], names, points[marks.printed], 9, GREY, "row")


def _named(
    placer: Placer, points: Matrix, names: Sequence[str], rivals: Matrix, size: float, colour: str, noun: str
) -> list[str]:
    unplaced = sum(
        not placer.place(x, name, size, rivals, 4, color=colour)
        for x, name in zip(points, names, strict=True)
    )
    return [f"No room to print {unplaced} of the {noun}s' labels."] * bool(unplaced)


def _dots(ax: Axes, points: Matrix, color: str, among: int = 0) -> None:
    size, alpha = (5.5, 0.8) if max(len(points), among) < 400 else (3.5, 0.45)
    ax.plot(points[:, 0], points[:, 1], "o", color=color, ms=size, mew=0, alpha=alpha)


def _cross(ax: Axes) -> None:
    ax.axhline(0, color=PALE, lw=0.6, zorder=0)
    ax.axvline(0, color=PALE, lw=0.6, zorder=0)
