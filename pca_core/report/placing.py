"""Labels at their own points. None overlaps another, and one that had to move away is tied to its point."""

from __future__ import annotations

from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pca_core.base import display
from pca_core.base.arrays import Matrix, Vector
from pca_core.report.canvas import GREY, LABEL_CELLS

CELL, WIDER, LINE = 0.6, 0.2, 1.3  # at most, in ems
DISTANCES = (4, 14, 24, 38, 54, 75)  # in points
TURNS = np.radians([0, 30, -30, 60, -60, 90, -90, 135, -135, 180])


class Placer:
    """For axes whose limits are set. All lengths here are in points."""

    def __init__(self, ax: Axes) -> None:
        figure: Any = ax.get_figure()
        ax.apply_aspect()
        self._ax, self._unit = ax, 72 / figure.dpi
        self._frame = ax.get_window_extent().extents * self._unit
        self._taken, self._ties, self._shafts = np.empty((0, 4)), np.empty((0, 2)), np.empty((0, 2))

    def avoid(self, points: Matrix, radius: float = 3) -> None:
        centres = self._ax.transData.transform(points.reshape(-1, 2)) * self._unit
        self._taken = np.vstack([self._taken, np.hstack([centres - radius, centres + radius])])

    def avoid_arrows(self, tips: Matrix) -> None:
        self.avoid(tips)
        shafts = np.linspace(0, tips, 60).reshape(-1, 2)
        self._shafts = np.vstack([self._shafts, self._ax.transData.transform(shafts) * self._unit])

    def place(self, point: Vector, text: str, size: float, rivals: Matrix, reach: int, color: str) -> bool:
        """Outward from the origin if there is room, within `reach` of DISTANCES. False if there is none.

        It is tied to its point unless it touches that, and none of the `rivals`, which include the point.
        """
        text, ax = display.shortened(text, LABEL_CELLS), self._ax
        start, origin = ax.transData.transform(np.array([point, [0, 0]])) * self._unit
        others = ax.transData.transform(rivals.reshape(-1, 2)) * self._unit
        width = CELL * display.cells(text) + WIDER * sum(x.isupper() or x in "mw@%=" for x in text)
        half, outward = np.array([width, LINE]) * size / 2, np.arctan2(*np.nan_to_num(start - origin)[::-1])
        for shafts, distance, turn in product((self._shafts, others[:0]), DISTANCES[:reach], TURNS):
            way = np.array([np.cos(outward + turn), np.sin(outward + turn)])
            side, foot = np.where(np.abs(way) > 0.35, np.sign(way), 0), start + distance * way
            box, tie = (
                np.hstack([foot + (side - 1) * half, foot + (side + 1) * half]),
                np.linspace(start, foot, distance // 2)[3:],
            )
            near = _apart(box, others) < (size if distance == DISTANCES[0] else 5)
            if (
                self._is_free(box, tie)
                and _apart(box, shafts).all()
                and near.sum() <= (distance == DISTANCES[0])
            ):
                self._taken, self._ties = np.vstack([self._taken, box]), np.vstack([self._ties, tie])
                self._write(point, text, foot - start, side.astype(int), size=size, color=color)
                return True
        return False

    def _write(self, point: Vector, text: str, offset: Vector, side: Vector, **style: Any) -> None:
        place: Any = {"xy": tuple(point), "xytext": tuple(offset), "textcoords": "offset points"}
        if np.hypot(*offset) > DISTANCES[0] + 1:
            line = {"arrowstyle": "-", "color": GREY, "lw": 0.6, "shrinkA": 0, "shrinkB": 1}
            self._ax.annotate("", arrowprops=line, zorder=6, **place)
        ha, va = ("center", "left", "right")[side[0]], ("center", "bottom", "top")[side[1]]
        self._ax.annotate(text, ha=ha, va=va, zorder=7, parse_math=False, **place, **style)

    def _is_free(self, box: Vector, tie: Matrix) -> bool:
        taken, frame = self._taken, self._frame
        if (
            (box[:2] < frame[:2]).any()
            or (box[2:] > frame[2:] + 12).any()
            or (_apart(box, self._ties) == 0).any()
        ):
            return False
        overlaps = ((box[:2] < taken[:, 2:]) & (box[2:] > taken[:, :2])).all(axis=1)
        labels = taken[taken[:, 3] - taken[:, 1] > 10]
        crosses = ((tie[:, None] > labels[:, :2]) & (tie[:, None] < labels[:, 2:])).all(axis=2)
        return not (overlaps.any() or crosses.any())


def _apart(box: Vector, points: Matrix) -> Vector:
    """Each point's distance from the box."""
    return np.hypot(*(points - points.clip(box[:2], box[2:])).T)
