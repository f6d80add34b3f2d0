"""Hotelling's T2, the residual Q, and the limits that ordinary rows seldom pass."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pca_core.arrays import Matrix, Rows
from pca_core.errors import InputError

if TYPE_CHECKING:
    from pca_core.model import Model

COLUMNS = ("T2", "Q", "outlier")


def limits(model: Model, alpha: float) -> tuple[float, float]:
    raise InputError("--outliers is not built yet")


def statistics(model: Model, X: Rows, T: Matrix, alpha: float) -> Matrix:
    raise InputError("--outliers is not built yet")
