"""Three concentric rings, which no straight line can tell apart."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

RADII = {"inner": 1.0, "middle": 3.0, "outer": 5.0}


def rings(rows_each: int = 200, noise: float = 0.1, seed: int = 0) -> pa.Table:
    """The columns x, y and ring, ring by ring. Points are evenly spaced, then moved by Gaussian noise."""
    angles = np.tile(np.linspace(0, 2 * np.pi, rows_each, endpoint=False), len(RADII))
    circles = np.repeat(list(RADII.values()), rows_each) * np.array([np.cos(angles), np.sin(angles)])
    x, y = np.random.default_rng(seed).normal(circles, noise).round(4)
    return pa.table({"x": x, "y": y, "ring": np.repeat(list(RADII), rows_each)})
