"""Draw docs/images/rings.png: python -m scripts.rings_picture"""

from __future__ import annotations

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import pca_core
from scripts.rings import RADII, rings

PICTURE = Path(__file__).parent.parent / "docs" / "images" / "rings.png"
COLOURS = ("#0072b2", "#e69f00", "#009e73")


def draw() -> Figure:
    table = rings()
    X, ring = np.column_stack([table["x"], table["y"]]), np.array(table["ring"])
    linear = pca_core.fit(X, scale=False, components=2)
    kernel = pca_core.fit(X, scale=False, components=2, kernel="rbf", gamma=0.2)
    novelty = pca_core.fit(X, scale=False, components=40, kernel="rbf", gamma=0.5)

    figure = Figure(figsize=(12, 4.7), layout="constrained")
    before, after, flags = figure.subplots(1, 3)
    for axes, points in ((before, linear.transform(X)), (after, kernel.transform(X)), (flags, X)):
        for name, colour in zip(RADII, COLOURS, strict=True):
            axes.scatter(*points[ring == name].T, s=7, color=colour, label=name, zorder=2)
    ticks = np.linspace(-6, 6, 240)
    grid = np.stack(np.meshgrid(ticks, ticks), axis=-1)
    novel = novelty.transform(grid.reshape(-1, 2), outliers=True)[:, -1].reshape(grid.shape[:2])
    flags.contourf(ticks, ticks, novel, levels=[0.5, 1.5], colors=["0.85"])

    before.set(
        title="Linear PCA only turns the rings", xlabel="PC1", ylabel="PC2", xlim=(-6, 6), ylim=(-6, 6)
    )
    after.set(title="Kernel PCA: PC1 separates them", xlabel="PC1", ylabel="PC2")
    flags.set(title="Grey points are flagged as novel", xlabel="x", ylabel="y")
    for axes in figure.axes:
        axes.set_box_aspect(1)
    figure.legend(
        *before.get_legend_handles_labels(), loc="outside lower center", ncols=3, markerscale=2, frameon=False
    )
    return figure


if __name__ == "__main__":
    draw().savefig(PICTURE, dpi=100, metadata={"Software": None})
