"""Hotelling's T2, the residual Q, and the limits that ordinary rows seldom pass.

T2 is a row's squared distance from the mean within the kept components, in standard deviations.
Q is its squared distance from those components. Neither depends on a rotation, and in a linear model
neither counts a gap against its row.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from pca_core.base.arrays import Matrix, Vector, squared_norms
from pca_core.base.errors import InputError
from pca_core.features.block import Block
from pca_core.models import spectrum

if TYPE_CHECKING:
    from pca_core.model import Model

M = TypeVar("M", bound="Model")

COLUMNS = ("T2", "Q", "outlier")
SLICE_CELLS = 1 << 20
_LIMITS: WeakKeyDictionary[Model, dict[float, tuple[float, float]]] = WeakKeyDictionary()  # every block asks


def calibrated(model: M, sample: Block, Q: Vector | None = None) -> M:
    """The model with the Q of some training rows, whose columns are `scaling.names`, or with the given Q.

    `sampled_q` is (2, m): Q in ascending order, and each one's weight. No row can be told from it.
    """
    if not sample.n:
        return model
    if Q is None:
        used = model.scaling.used if model.scaling.skipped else slice(None)
        X = sample.X[:, used] if model.scaling.skipped else sample.X
        block = Block(X, None if sample.gaps is None else sample.gaps[:, used])
        Q = _distances(model, block, model.project(X))[1]
    weights = np.ones(len(Q)) if sample.weights is None else sample.weights
    return replace(model, sampled_q=np.stack([Q, weights])[:, np.argsort(Q, kind="stable")])


def carried_over(model: M, source: Model) -> M:
    """A model solved again from `source` alone has the same Q, if it kept the same components."""
    ours, theirs = ((m.n_components, m.scaling.centered, m.scaling.scaled) for m in (model, source))
    if model.sampled_q is None and ours == theirs:
        return replace(model, sampled_q=source.sampled_q)
    return model


def statistics(model: Model, block: Block, T: Matrix, alpha: float) -> Matrix:
    """(b, 3) T2, Q, and 1 where either is past its limit. T is `model.project(block.X)`."""
    t2_limit, q_limit = limits(model, alpha)
    T2, Q = _distances(model, block, T)
    return np.column_stack([T2, Q, (t2_limit < T2) | (q_limit < Q)])


def _distances(model: Model, block: Block, T: Matrix) -> tuple[Vector, Vector]:
    T2, Q = squared_norms(T * model.whitening), model.residual(block.X, T)
    if block.gaps is not None and not model.is_kernel and model.digest.intake.missing != "drop":
        rows = block.gaps.any(axis=1)
        Z = _completed(model, model.scaling.apply(block.X[rows]), block.gaps[rows])
        T = Z @ model.components.T
        T2[rows], Q[rows] = squared_norms(T * model.whitening), squared_norms(Z - model.restore(T))
    return T2, Q


def _completed(model: Model, Z: Matrix, gaps: Matrix) -> Matrix:
    """Z, changed in place so that each gap holds the value that its row's other cells predict.

    That is the conditional mean under probabilistic PCA, which spreads the variance that was not kept evenly.
    Its inverse covariance is a multiple of I - W W', so with A for the gaps' rows of W, and zeros in the
    gaps of z, they take inv(I - A A') A W'z.
    """
    (k, p), values = model.components.shape, model.eigenvalues[: model.n_components]
    noise = (model.total_variance - values.sum()) / (p - k) if p > k else values[-1]
    noise = max(noise, spectrum.ROUNDING * values[0])
    W = model.components.T * np.sqrt(1 - noise / np.maximum(values, noise))
    Z[gaps] = 0
    U, counts = (Z @ W)[:, :, None], gaps.sum(axis=1)
    for g in np.unique(counts):
        alike, step = np.flatnonzero(counts == g), max(SLICE_CELLS // (g * k), 1)
        for rows in np.split(alike, range(step, len(alike), step)):
            columns = np.nonzero(gaps[rows])[1].reshape(-1, g)
            A = W[columns]  # (rows, g, k)
            At = A.transpose(0, 2, 1)
            if g <= k:
                fill = np.linalg.solve(np.eye(g) - A @ At, A @ U[rows])
            else:  # the same, by the smaller system
                fill = A @ np.linalg.solve(np.eye(k) - At @ A, U[rows])
            Z[rows[:, None], columns] = fill[:, :, 0]
    return Z


def limits(model: Model, alpha: float) -> tuple[float, float]:
    """The T2 and the Q that a share `alpha` of new, ordinary rows exceed. An infinite one flags nothing."""
    known = _LIMITS.setdefault(model, {})
    if alpha not in known:
        known[alpha] = _t2_limit(model, alpha), min(_q_limit(model, alpha), model.q_ceiling)
    return known[alpha]


def _t2_limit(model: Model, alpha: float) -> float:
    """The F limit, less what was gained by keeping the components whose eigenvalues came out high.

    The training rows do vary that much, and users score them too: at most 3 alpha of them may pass.
    """
    from scipy.special import chdtri, fdtri

    n, k = model.n_samples, int(np.count_nonzero(model.whitening))
    if model.is_kernel or n <= k:  # in feature space, a novel row has small scores
        return math.inf
    kept = model.eigenvalues[np.flatnonzero(model.whitening)]
    shrinkage = _variance_ratios(kept, model.eigenvalues, n).mean() / _variance_ratios(kept, kept, n).mean()
    textbook = k * (n * n - 1) / (n * (n - k)) / fdtri(n - k, k, alpha)
    return float(max(textbook * shrinkage, chdtri(k, min(3 * alpha, 1))))


def _q_limit(model: Model, alpha: float) -> float:
    if model.is_regular:
        if not (model.eigenvalues > model.noise_floors)[model.n_components :].any():
            return math.inf
        left = _left_in_new_rows(model)
        shares = left / left.sum()
        return float(left.sum() * _pearson(1, 2 * (shares**2).sum(), 8 * (shares**3).sum(), alpha))
    if model.sampled_q is None:
        raise InputError(
            f"--outliers: a {model.method['mode']} model takes Q's limit from a sample of its training rows, "
            "and this one was solved again without them; fit it with these options"
        )
    Q, weights = model.sampled_q
    if np.average(Q, weights=weights) <= spectrum.ROUNDING * model.total_variance:
        # The sample says nothing. A kernel has no T2 to fall back on, so it flags a row that is further
        # from the components than the training rows are from their centre.
        return model.total_variance if model.is_kernel else math.inf
    if model.is_kernel:
        return _quantile(Q, weights, alpha)
    # As in a regression on k scores and a mean, new rows are left with more than the fitted ones.
    n, fitted = model.n_samples, model.n_components + 1
    return _fitted(Q, weights, alpha) * (n + fitted) / max(n - fitted, 1)


def _left_in_new_rows(model: Model) -> Vector:
    """The variance of new rows along each component that was not kept."""
    n, values = model.n_samples, model.eigenvalues
    real = values[values > model.noise_floors[-1]]
    left = real[model.n_components :] * _variance_ratios(real[model.n_components :], real, n)
    if (unseen := len(values) - len(real)) and len(real) == n - 1:  # too few rows to span the columns
        left = np.append(left, np.full(unseen, (n - 1) / unseen / np.mean(1 / real)))
    return left * (1 + 1 / n)


def _variance_ratios(values: Vector, among: Vector, n: float) -> Vector:
    """For some eigenvalues of n rows, each component's variance in new rows over its variance in those.

    Sample eigenvalues repel each other, so the high ones of a crowd are too high and the low ones too low.
    This is Ledoit and Peche's formula for it, smoothed by a step off the real line. It tends to 1 with n.
    """
    poles = values * (1 + 0.5j / math.sqrt(n))
    return np.array([abs(1 + (among / (z - among)).sum() / (n - 1)) ** -2 for z in poles])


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
