"""Whole numbers with thousands points, which parse as small fractions: 987, 1.018, 994."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from pca_core.base.arrays import Matrix

PROBES = 16


def suspects(X: Matrix, least: float) -> Iterator[tuple[int, int, int]]:
    """A small fraction among whole numbers from about `least` to 999: (row, column, one of those)."""
    probes = X[:: len(X) // PROBES + 1]
    if not (large := np.abs(probes) >= least).any():
        return
    likely = (large & (probes == np.floor(probes))).any(axis=0)
    for j in np.flatnonzero(likely & ~(np.abs(probes) >= 1000).any(axis=0)).tolist():
        sizes = np.abs(X[:, j])
        if not (is_fraction := sizes > np.floor(sizes)).any() or np.nanmax(sizes) >= 1000:
            continue
        fractions, wholes = sizes[is_fraction], sizes[sizes == np.floor(sizes)]
        if len(wholes) < max(3, len(fractions) / 10) or 5 * np.median(fractions) > np.median(wholes):
            continue  # a measurement is whole now and then, by chance
        if fractions.min() > 1 and np.allclose(1000 * fractions, (1000 * fractions).round(), rtol=1e-12):
            yield int(is_fraction.argmax()), j, int(wholes.max())
