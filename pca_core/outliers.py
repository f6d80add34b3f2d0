"""Hotelling's T2, the residual Q, and the limits that ordinary rows seldom pass.

T2 is a row's squared distance from the mean within the kept components, in standard deviations.
Q is its squared distance from those components. Neither depends on a rotation.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from pca_core import spectrum
from pca_core.arrays import Matrix, Rows, Vector
from pca_core.errors import InputError
from pca_core.summaries.block import Block

if TYPE_CHECKING:
    from pca_core.model import Model

M = TypeVar("M", bound="Model")

COLUMNS = ("T2", "Q", "outlier")


def calibrated(model: M, sample: Block) -> M:
    """The model with the Q of some training rows, whose columns are `scaling.names`.

    `sampled_q` is (2, m): Q in ascending order, and each one's weight. No row can be told from it.
    """
    if not sample.n:
        return model
    X = sample.X[:, model.scaling.used] if model.scaling.skipped else sample.X
    Q = model.residual(X, model.project(X))
    weights = np.ones(len(Q)) if sample.weights is None else sample.weights
    return replace(model, sampled_q=np.stack([Q, weights])[:, np.argsort(Q, kind="stable")])


def statistics(model: Model, X: Rows, T: Matrix, alpha: float) -> Matrix:
    """(b, 3) T2, Q, and 1 where either is past its limit. T is `model.project(X)`."""
    t2_limit, q_limit = limits(model, alpha)
    T2, Q = np.square(T * model.whitening).sum(axis=1), model.residual(X, T)
    return np.column_stack([T2, Q, (t2_limit < T2) | (q_limit < Q)])


def limits(model: Model, alpha: float) -> tuple[float, float]:
    """The T2 and the Q that a share `alpha` of new, ordinary rows exceed. An infinite one flags nothing."""
    if model.method["mode"] == "regular":
        return _t2_limit(model, alpha), _q_limit(model.eigenvalues[model.n_components :], model, alpha)
    if model.sampled_q is None:
        raise InputError(
            f"--outliers: a {model.method['mode']} model takes Q's limit from a sample of its training rows, "
            "and this one was solved again without them; fit it with these options"
        )
    Q, weights = model.sampled_q
    if np.average(Q, weights=weights) <= spectrum.ROUNDING * model.total_variance:
        q_limit = math.inf
    elif model.method["mode"] == "kernel":
        q_limit = _quantile(Q, weights, alpha)
    else:
        q_limit = _fitted(Q, weights, alpha)
    # In feature space a novel row has small scores, not large ones: T2 says nothing about it.
    return math.inf if model.method["mode"] == "kernel" else _t2_limit(model, alpha), q_limit


def _t2_limit(model: Model, alpha: float) -> float:
    from scipy.special import fdtri

    n, k = model.n_samples, int(np.count_nonzero(model.whitening))
    return k * (n * n - 1) / (n * (n - k)) / float(fdtri(n - k, k, alpha)) if n > k else math.inf


def _q_limit(left: Vector, model: Model, alpha: float) -> float:
    total = left.sum()
    if total <= spectrum.ROUNDING * model.total_variance:
        return math.inf
    shares = left / total
    return float(total * _pearson(1, 2 * (shares**2).sum(), 8 * (shares**3).sum(), alpha))


def _fitted(Q: Vector, weights: Vector, alpha: float) -> float:
    """Pearson's limit from a sample's own moments."""
    mean = np.average(Q, weights=weights)
    second, third = (np.average((Q / mean - 1) ** power, weights=weights) for power in (2, 3))
    return float(mean * _pearson(1, second, third, alpha))


def _quantile(Q: Vector, weights: Vector, alpha: float) -> float:
    """The sample's own quantile. Past its last value, the tail is Pearson's."""
    reached = np.cumsum(weights) / weights.sum() * len(Q) / (len(Q) + 1)
    i = np.searchsorted(reached, 1 - alpha)
    return float(Q[i] if i < len(Q) else max(Q[-1], _fitted(Q, weights, alpha)))


def _pearson(mean: float, variance: float, third: float, alpha: float) -> float:
    """The upper quantile of the shifted, scaled chi-square that has these three central moments."""
    from scipy.special import chdtri

    if variance <= 0:
        return mean * (1 + spectrum.NEAR_TIE)
    skewness = max(third / variance**1.5, 1e-3)  # with none, this is the normal limit
    df = 8 / skewness**2
    return mean + (float(chdtri(df, alpha)) - df) * math.sqrt(variance / (2 * df))
