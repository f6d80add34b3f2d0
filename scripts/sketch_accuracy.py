"""Print the table of docs/performance.md: each sketch against the exact eigenvalues of the same rows."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

import pca_core
from pca_core.base.arrays import Vector

N, P, K = 20_000, 2_000, 20
RANKS = np.arange(1.0, P + 1)
SPECTRA = {
    "1/i": 1 / RANKS,
    "1/i²": RANKS**-2,
    "rank 20 + noise": 1 + np.pad(200 * np.linspace(1, 0.3, K) ** 2, (0, P - K)),
    "1/√i": RANKS**-0.5,
    "flat": np.ones(P),
}
FITS: dict[str, dict[str, Any]] = {
    "default": {},
    "`--passes 1`": {"passes": 1},
    "`--sketch sign`": {"sketch": "sign"},
    "`--sketch fjlt`": {"sketch": "fjlt"},
}


def results(spectrum: Vector, awkward: bool) -> Iterator[str]:
    """A line for each fit. Awkward rows have scales from 1e-3 to 1e6 and means of 1e9, and are scaled."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((N, P)) * np.sqrt(spectrum) @ np.linalg.qr(rng.standard_normal((P, P)))[0]
    A = np.corrcoef(X.T) if awkward else np.cov(X.T)
    exact = np.linalg.eigvalsh(A)[::-1][:K]
    if awkward:
        X = X * np.logspace(-3, 6, P) + 1e9
    for name, options in FITS.items():
        model = pca_core.fit(X, mode="randomized", components=K, scale=awkward, **options)
        captured = np.trace(model.components @ A @ model.components.T) / exact.sum()
        error, estimate = np.abs(model.eigenvalues[:K] / exact - 1).max(), model.method["error_estimate"]
        shown = "none" if estimate is None else f"{estimate:.3%}"
        yield f"{name} | {model.method['passes']} | {captured:.3%} | {error:.3%} | {shown}"


def main() -> None:
    print("| Eigenvalues | Fit | Passes | Captured | Worst error | Estimate |\n|---|---|---|---|---|---|")
    cases = [(name, False) for name in SPECTRA] + [(name, True) for name in list(SPECTRA)[:3]]
    for name, awkward in cases:
        for line in results(SPECTRA[name], awkward):
            print(f"| {name}{', awkward' * awkward} | {line} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", pca_core.Note)
    main()
