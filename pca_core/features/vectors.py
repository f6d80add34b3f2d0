"""Columns that are the elements of one float32 vector, and so share one unit and one rounding."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from pca_core.base.arrays import Vector
from pca_core.base.names import Names

WHOLE = ""  # the vector that all the columns make up
ELEMENTS = 32  # so many numbered float32 columns are taken for a vector


def find(features: Names, is_float32: Callable[[Names], bool]) -> Names:
    """The vectors among some features: lists by their names, or else WHOLE."""
    numbered = len(features) >= ELEMENTS and all(name[-1:].isdigit() for name in features[-ELEMENTS:])
    if numbered and is_float32(features):
        return (WHOLE,)
    if "[" not in "".join(features):
        return ()
    return tuple(name[:-3] for name in features if name.endswith("[0]") and is_float32((name,)))


def sizes(vectors: Names, names: Names, means: Vector, deviations: Vector) -> Vector:
    """For each column, the usual magnitude of its vector's elements; 0 if it is in none."""
    found, magnitudes = np.zeros(len(names)), np.hypot(np.nan_to_num(means), deviations)
    for vector in vectors:
        members = np.array([vector == WHOLE or name.startswith(f"{vector}[") for name in names])
        if (alive := members & (magnitudes > 0)).any():
            found[members] = np.median(magnitudes[alive])
    return found
