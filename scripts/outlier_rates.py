"""The share of new, ordinary rows that are flagged at alpha 0.01, as a table for the manual.

python -m scripts.outlier_rates [FITS]
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import pca_core

Draw = Callable[[np.random.Generator, Any], Any]  # Gaussian rows -> those of some distribution

KINDS: dict[str, Draw] = {
    "Gaussian": lambda rng, Z: Z,
    "t(5)": lambda rng, Z: Z / np.sqrt(rng.chisquare(5, (len(Z), 1)) / 5),
    "Lognormal": lambda rng, Z: np.exp(Z),
    "Mixture": lambda rng, Z: Z + np.array([0, 4, -9])[rng.choice(3, (len(Z), 1), p=[0.6, 0.3, 0.1])],
}
FITS: list[tuple[int, int, dict[str, Any]]] = [
    (5000, 20, {}),
    (100_000, 20, {}),
    (5000, 200, {"mode": "randomized", "components": 10}),
    (5000, 20, {"kernel": "rbf", "components": 10}),
    (300, 20, {}),
    (300, 2000, {"components": 10}),
    (300, 2000, {}),
]


def rows(kind: str, n: int, p: int, seed: int) -> Any:
    """Five factors and noise. Every seed gives rows of the same distribution."""
    rng, loadings = np.random.default_rng(seed), np.random.default_rng(p).normal(size=(5, p))
    Z = rng.normal(size=(n, 5)) @ loadings + rng.normal(size=(n, p))
    return KINDS[kind](rng, Z / np.sqrt(1 + np.square(loadings).sum(axis=0)))


def rate(kind: str, n: int, p: int, options: dict[str, Any], seed: int) -> float:
    model = pca_core.fit(rows(kind, n, p, 2 * seed), **options)
    new = rows(kind, min(50_000, 8_000_000 // p), p, 2 * seed + 1)
    return float(model.transform(new, outliers=True)[:, -1].mean())


def main(fits: int) -> None:
    warnings.simplefilter("ignore", pca_core.Note)
    print("| Rows x columns | Options |", " | ".join(KINDS), "|\n" + "|---" * (2 + len(KINDS)) + "|")
    for n, p, options in FITS:
        rates = np.array([[100 * rate(kind, n, p, options, seed) for seed in range(fits)] for kind in KINDS])
        cells = (f"{x.mean():.2f} ({x.min():.2f} to {x.max():.2f})" for x in rates)
        given = " ".join(f"--{name} {value}" for name, value in options.items())
        print(f"| {n:,} x {p:,} | {given and f'`{given}`'} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
