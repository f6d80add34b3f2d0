"""Time `fit` and `transform` on arrays beside scikit-learn, in one process: make bench-memory"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA

import pca_core


def cases() -> Iterator[tuple[str, Any, int]]:
    rng = np.random.default_rng(0)

    def rows(n: int, p: int, dtype: type = np.float64) -> np.ndarray:
        X = rng.standard_normal((n, p), dtype)
        X += rng.standard_normal((n, 20), dtype) @ (rng.standard_normal((20, p), dtype) / 2)
        return X + dtype(1)

    yield "200 x 20,000", rows(200, 20_000), 20
    yield "1,000,000 x 20", rows(1_000_000, 20), 5
    yield "200,000 x 768, float32", rows(200_000, 768, np.float32), 128
    yield "150 x 4", rows(150, 4), 2
    yield (
        "sparse 60,000 x 2,000 at 7%",
        sparse.csr_array(np.where((X := rows(60_000, 2_000)) > 4.61, X, 0)),
        50,
    )


def seconds(*calls: Callable[[], object]) -> list[float]:
    """The median of interleaved runs. Each waits for the other's BLAS threads to stop spinning."""
    runs: list[list[float]] = [[] for _ in calls]
    while len(runs[0]) < 5 or (sum(map(sum, runs)) < 2 and len(runs[0]) < 200):
        for call, times in zip(calls, runs, strict=True):
            time.sleep(0.15 if times and times[-1] > 0.005 else 0)
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
    return list(map(median, runs))


def errors(X: Any, k: int, *found: np.ndarray) -> list[float]:
    """The worst of each program's eigenvalues against float64 NumPy, as a share of the largest."""
    D = (X.toarray() if sparse.issparse(X) else X).astype(np.float64)
    D -= D.mean(axis=0)
    exact = np.linalg.eigvalsh((D.T @ D if len(D) > D.shape[1] else D @ D.T) / (len(D) - 1))[::-1][:k]
    return [float(np.abs(values[:k] - exact).max() / exact[0]) for values in found]


def main() -> None:
    print(
        "| Input | Call | ms | Ratio | The estimator's | Our error | scikit-learn's |\n|---|---|" + "--:|" * 5
    )
    for name, X, k in cases():
        fits = [
            partial(pca_core.fit, X, components=k, scale=False),
            partial(pca_core.PCA(k).fit, X),
            partial(PCA(k, random_state=0).fit, X),
        ]
        model, estimator, peer = (fit() for fit in fits)
        *ours, theirs = errors(X, k, model.eigenvalues, peer.explained_variance_)
        rows = {
            (name, "fit", f"{max(ours):.0e} | {theirs:.0e}"): fits,
            ("", "transform", "|"): [partial(x.transform, X) for x in (model, estimator, peer)],
        }
        for (label, verb, accuracy), calls in rows.items():
            a, b, c = seconds(*calls)
            time_ = f"{1000 * a:.3g}" if a < 1 else f"{1000 * a:,.0f}"
            print(f"| {label} | `{verb}` | {time_} | {c / a:.2f} | {c / b:.2f} | {accuracy} |", flush=True)


if __name__ == "__main__":
    main()
