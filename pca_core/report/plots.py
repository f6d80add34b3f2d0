"""Curves, histograms and the heat map. Each takes numbers and names, and knows nothing of models."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pca_core.analysis.results import Table
from pca_core.base.arrays import Vector
from pca_core.base.display import shortened
from pca_core.report.canvas import BLUE, DIVERGING, GREY, PALE, RED

MARKED_POINTS = 60  # a longer curve is only a line
STRIP_CELLS = 500


def scree(ax: Axes, eigenvalues: Vector, k: int, noise: Vector | None) -> None:
    shown = eigenvalues[: max(2 * k, 30)]
    _curve(
        ax, shown, k, ylabel="Eigenvalue", ylim=(0, 1.06 * max(shown[0], 0 if noise is None else noise[0]))
    )
    if noise is not None:
        ceilings = noise[: len(shown)]
        ax.plot(
            np.arange(len(ceilings)) + 1, ceilings, color=GREY, lw=1, ls=":", label="Noise, 95th percentile"
        )
        ax.legend(
            loc="lower right",
            bbox_to_anchor=(1, 0.99),
            frameon=False,
            fontsize=10,
            borderpad=0,
            borderaxespad=0,
        )
    _mark_cut(ax, k, len(shown), f"{k:,} kept", 0.95)


def cumulative(ax: Axes, shares: Vector, k: int, target: float | None) -> None:
    reached = shares.cumsum()[: max(2 * k, 30)]
    _curve(ax, reached, k, ylabel="Cumulative share of variance", ylim=(0, 1.04 * max(1, reached[-1])))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if target is not None:
        ax.axhline(target, color=GREY, lw=0.8, ls=":")
    _mark_cut(ax, k, len(reached), f"{reached[k - 1]:.1%}", 0.05 if reached[k - 1] > 0.4 else 0.7)


def histogram(
    ax: Axes, values: Vector, label: str, counted: str, span: tuple[float, float] | None = None
) -> None:
    ax.set(xlabel=label, ylabel=counted)
    ax.stairs(*np.histogram(values, 40, span or _span(values)), fill=True, color=BLUE)
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))


def strip(ax: Axes, loadings: Table, limit: float) -> None:
    """A heat map of all the columns, in their order. Neighbours that share a cell show their largest."""
    p, k = loadings.values.shape
    groups = np.array_split(loadings.values, min(p, STRIP_CELLS))
    starts = np.cumsum([0, *map(len, groups)])
    cells = np.array([group[np.abs(group).argmax(axis=0), np.arange(k)] for group in groups])
    ax.imshow(cells.T, DIVERGING, vmin=-limit, vmax=limit, aspect="auto", interpolation="none")
    ticks = np.linspace(0, len(groups) - 1, 7).astype(int)
    ax.set_xticks(ticks, [shortened(loadings.rows[starts[i]], 18) for i in ticks])
    ax.set_yticks(range(k), loadings.columns)


def _span(values: Vector) -> tuple[float, float]:
    """The values' range, widened if floats of their size are too coarse to cut it into bins."""
    low, high = float(values.min()), float(values.max())
    margin = max(1e-12 * max(-low, high) - (high - low), 0) if high > low else max(1e-3 * abs(low), 0.5)
    return low - margin, high + margin


def _curve(ax: Axes, values: Vector, k: int, **settings: Any) -> None:
    ax.set(xlabel="Component", xlim=(0.5, len(values) + 0.5), **settings)
    x, marker = np.arange(1, len(values) + 1), "o" if len(values) <= MARKED_POINTS else ""
    ax.plot(x[k - 1 :], values[k - 1 :], color=PALE, marker=marker, ms=5, clip_on=False)
    ax.plot(x[:k], values[:k], color=BLUE, marker=marker, ms=5, clip_on=False)
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))


def _mark_cut(ax: Axes, k: int, count: int, text: str, height: float) -> None:
    ax.axvline(k + 0.5, color=RED, lw=1, ls="--", clip_on=False)
    side = 1 if k < 0.8 * count else -1
    where, align = k + 0.5 + side * 0.015 * count, "left" if side > 0 else "right"
    ax.text(where, height, text, color=RED, ha=align, va="center", transform=ax.get_xaxis_transform())
