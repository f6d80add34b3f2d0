"""Print the table in docs/results.md: how many new Gaussian rows pass each limit at alpha 0.01."""

from __future__ import annotations

import numpy as np

import pca_core
from pca_core import methods

NEW_ROWS = 100_000
FITS = [  # rows, columns, mode, components
    (20_000, 50, "regular", 5),
    (20_000, 50, "regular", None),
    (20_000, 200, "regular", 10),
    (20_000, 200, "regular", None),
    (2_000, 200, "regular", 10),
    (20_000, 200, "randomized", 10),
]


def rates(n: int, p: int, mode: str, components: int | None, decay: int) -> str:
    rng, deviations = np.random.default_rng(0), np.arange(1, p + 1) ** (-decay / 2)
    model = pca_core.fit(rng.normal(size=(n, p)) * deviations, scale=False, mode=mode, components=components)
    scores = model.transform(rng.normal(size=(NEW_ROWS, p)) * deviations, outliers=True)
    t2, q = (scores[:, -3:-1] > methods.limits(model, 0.01)).mean(axis=0)
    return f"{t2:.2%}, {q:.2%}"


if __name__ == "__main__":
    print("| Fit | k | Flat | 1/i | 1/i^2 |\n|---|---|---|---|---|")
    for n, p, mode, k in FITS:
        cells = " | ".join(rates(n, p, mode, k, decay) for decay in range(3))
        print(f"| {n:,} x {p}, {mode} | {k or 'for 85%'} | {cells} |")
