"""The report's pictures. Each takes numbers and names, and knows nothing of models."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pca_core.analysis.results import Table
from pca_core.base.arrays import Matrix, Vector
from pca_core.base.display import shortened
from pca_core.report.canvas import BLUE, DIVERGING, GREY, LABEL_CELLS, PALE, RED, WIDTH, arrows, axes, svg

MARKED_POINTS = 60  # a longer curve is only a line
CIRCLE_ARROWS, BIPLOT_ARROWS, CIRCLE_DOTS = 12, 6, 1500
STRIP_CELLS = 500


@svg
def scree(eigenvalues: Vector, k: int) -> Axes:
    shown = eigenvalues[: max(2 * k, 30)]
    ax = _curve(shown, k, ylabel="Eigenvalue", ylim=(0, 1.06 * shown[0]))
    _mark_cut(ax, k, len(shown), f"{k:,} kept", 0.95)
    return ax


@svg
def cumulative(shares: Vector, k: int, target: float | None) -> Axes:
    reached = shares.cumsum()[: max(2 * k, 30)]
    ax = _curve(reached, k, ylabel="Cumulative share of variance", ylim=(0, 1.04 * max(1, reached[-1])))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if target is not None:
        ax.axhline(target, color=GREY, lw=0.8, ls=":")
    _mark_cut(ax, k, len(reached), f"{reached[k - 1]:.1%}", 0.05 if reached[k - 1] > 0.4 else 0.7)
    return ax


@svg
def circle(correlations: Table, labels: Sequence[str]) -> Axes:
    """Each column's correlations with the first two components."""
    ax = axes(4.75, left=1.55, right=1.55, xlim=(-1.05, 1.05), ylim=(-1.05, 1.05), xlabel=labels[0])
    ax.set(xticks=[-1, -0.5, 0, 0.5, 1], yticks=[], frame_on=False)
    ax.text(0.02, 1.03, labels[1], ha="center", va="bottom")
    ax.add_patch(Circle((0, 0), 1, fill=False, color=GREY, lw=0.8))
    ax.add_patch(Circle((0, 0), 0.5, fill=False, color=PALE, lw=0.6, ls="--"))
    _cross(ax)
    if (p := len(correlations.rows)) > CIRCLE_ARROWS:
        _dots(ax, correlations.values[:: -(-p // CIRCLE_DOTS)], BLUE)
    named = correlations.leading(CIRCLE_ARROWS, 2)
    arrows(ax, named.values, named.rows, named.values[:, 0] < 0)
    return ax


@svg
def scores(points: Matrix, flagged: Vector, labels: Sequence[str], correlations: Table | None) -> Axes:
    """The first two scores; with `correlations`, a biplot."""
    ax = axes(4.75, right=0.3 if correlations is None else 1.55, xlabel=labels[0], ylabel=labels[1])
    _dots(ax, points[~flagged], BLUE)
    _dots(ax, points[flagged], RED)
    _cross(ax)
    if correlations is not None:
        named = correlations.leading(BIPLOT_ARROWS, 2)
        tips = (
            named.values / np.abs(named.values).max() * 2.5 * np.sqrt(np.square(points[:, :2]).mean(axis=0))
        )
        ax.update_datalim(tips)
        ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
        arrows(ax, tips, named.rows, np.zeros(len(tips), bool))
    return ax


@svg
def histogram(values: Vector, label: str, counted: str, span: tuple[float, float] | None = None) -> Axes:
    ax = axes(xlabel=label, ylabel=counted)
    ax.stairs(*np.histogram(values, 40, span or _span(values)), fill=True, color=BLUE)
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    return ax


@svg
def strip(loadings: Table, limit: float) -> Axes:
    """A heat map of all the columns, in their order. Neighbours that share a cell show their largest."""
    p, k = loadings.values.shape
    groups = np.array_split(loadings.values, min(p, STRIP_CELLS))
    starts = np.cumsum([0, *map(len, groups)])
    cells = np.array([group[np.abs(group).argmax(axis=0), np.arange(k)] for group in groups])
    ax = axes(1.1 + 0.25 * k, 2 * WIDTH, right=0.9)
    ax.imshow(cells.T, DIVERGING, vmin=-limit, vmax=limit, aspect="auto", interpolation="none")
    ticks = np.linspace(0, len(groups) - 1, 7).astype(int)
    ax.set_xticks(ticks, [shortened(loadings.rows[starts[i]], LABEL_CELLS) for i in ticks])
    ax.set_yticks(range(k), loadings.columns)
    return ax


def _span(values: Vector) -> tuple[float, float]:
    """The values' range, widened if floats of their size are too coarse to cut it into bins."""
    low, high = float(values.min()), float(values.max())
    margin = max(1e-12 * max(-low, high) - (high - low), 0) if high > low else max(1e-3 * abs(low), 0.5)
    return low - margin, high + margin


def _curve(values: Vector, k: int, **settings: Any) -> Axes:
    ax = axes(xlabel="Component", xlim=(0.5, len(values) + 0.5), **settings)
    x, marker = np.arange(1, len(values) + 1), "o" if len(values) <= MARKED_POINTS else ""
    ax.plot(x[k - 1 :], values[k - 1 :], color=PALE, marker=marker, ms=5, clip_on=False)
    ax.plot(x[:k], values[:k], color=BLUE, marker=marker, ms=5, clip_on=False)
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    return ax


def _mark_cut(ax: Axes, k: int, count: int, text: str, height: float) -> None:
    ax.axvline(k + 0.5, color=RED, lw=1, ls="--", clip_on=False)
    side = 1 if k < 0.8 * count else -1
    where, align = k + 0.5 + side * 0.015 * count, "left" if side > 0 else "right"
    ax.text(where, height, text, color=RED, ha=align, va="center", transform=ax.get_xaxis_transform())


def _dots(ax: Axes, points: Matrix, color: str) -> None:
    size, alpha = (5, 0.7) if len(points) < 300 else (3.5, 0.35)
    ax.plot(points[:, 0], points[:, 1], "o", color=color, ms=size, mew=0, alpha=alpha)


def _cross(ax: Axes) -> None:
    ax.axhline(0, color=PALE, lw=0.6, zorder=0)
    ax.axvline(0, color=PALE, lw=0.6, zorder=0)
