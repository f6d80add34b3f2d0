import math
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import pca_core
from pca_core import InputError, methods
from pca_core.features.block import Block
from pca_core.models import limits
from tests.reference import S, correlated, svd_pca


def gaussian(n, p, decay, seed):
    return np.random.default_rng(seed).normal(size=(n, p)) * np.arange(1, p + 1) ** (-decay / 2)


def exceedances(model, rows, alpha=0.01):
    return (model.transform(rows, outliers=True)[:, -3:-1] > methods.limits(model, alpha)).mean(axis=0)


def test_statistics_agree_with_an_svd():
    X = correlated(300, 6)
    eigenvalues, _, scores = svd_pca(X)
    model = pca_core.fit(X, components=2)
    T2, Q, flag = model.transform(X, outliers=True, alpha=0.2)[:, 2:].T
    assert_allclose(T2, (scores**2 / eigenvalues)[:, :2].sum(axis=1))
    assert_allclose(Q, (scores[:, 2:] ** 2).sum(axis=1))
    assert_array_equal(flag, (np.column_stack([T2, Q]) > methods.limits(model, 0.2)).any(axis=1))


@pytest.mark.parametrize("decay", [0, 1, 2])
@pytest.mark.parametrize("components", [5, None])
def test_one_new_row_in_a_hundred_passes_each_limit(decay, components):
    model = pca_core.fit(gaussian(20_000, 50, decay, seed=1), scale=False, components=components)
    assert_allclose(exceedances(model, gaussian(100_000, 50, decay, seed=2)), 0.01, atol=0.002)


@pytest.mark.parametrize(("n", "p"), [(1000, 100), (100, 300)])
def test_few_rows_do_not_make_ordinary_ones_outliers(n, p):
    X = gaussian(n, p, 0, seed=1)
    model = pca_core.fit(X, components=20)
    assert exceedances(model, gaussian(5000, p, 0, seed=2)).max() < 0.05
    assert exceedances(model, X).max() < 0.05


def test_with_all_components_the_t2_limit_is_the_textbook_one():
    n, k = 30, 4
    limit = methods.limits(pca_core.fit(correlated(n, k), components=k), 0.05)[0]
    assert limit == pytest.approx(k * (n + 1) * (n - 1) / (n * (n - k)) * stats.f.ppf(0.95, k, n - k))


@pytest.mark.parametrize("mode", ["regular", "randomized"])
def test_planted_outliers_are_flagged(mode):
    model = pca_core.fit(gaussian(5000, 30, 2, seed=1), scale=False, components=3, mode=mode)
    along, across, ordinary = 6 * np.eye(30)[0], np.eye(30)[20] * 2, np.zeros(30)
    assert model.transform([along, across, ordinary], outliers=True)[:, -1].tolist() == [1, 1, 0]


@pytest.mark.parametrize("mode", ["regular", "randomized"])
def test_without_residual_variance_q_flags_nothing(mode):
    model = pca_core.fit(S, scale=False, components=2, mode=mode)
    assert methods.limits(model, 0.01)[1] == math.inf
    assert not model.transform(S, outliers=True)[:, -1].any()


@pytest.mark.parametrize("alpha", [0.01, 0.1])
def test_a_sketch_takes_its_limit_from_a_sample(alpha):
    model = pca_core.fit(gaussian(10_000, 60, 2, seed=1), scale=False, components=5, mode="randomized")
    assert_allclose(exceedances(model, gaussian(50_000, 60, 2, seed=2), alpha), alpha, rtol=0.3)


def test_a_sketch_of_few_wide_rows_passes_new_ones():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2300, 10)) @ rng.normal(size=(10, 2000)) + rng.normal(size=(2300, 2000))
    model = pca_core.fit(X[:300], scale=False, components=10, mode="randomized")
    assert exceedances(model, X[300:]).max() < 0.03


def test_a_samples_weights_count_as_repeats():
    X, weights = correlated(200, 8), np.random.default_rng(0).integers(1, 5, 200)
    model = pca_core.fit(X, components=2, mode="randomized")
    samples = Block(X, weights=weights * 1.0), Block(X.repeat(weights, axis=0))
    assert_allclose(*(methods.limits(limits.calibrated(model, block), 0.01) for block in samples))


def test_a_kernel_flags_by_q_alone():
    X = correlated(400, 3)
    model = pca_core.fit(X, kernel="rbf", components=5)
    Q, flag = model.transform(X, outliers=True, alpha=0.05)[:, -2:].T
    assert flag.sum() == pytest.approx(20, abs=1)
    assert Q[flag == 1].min() > Q[flag == 0].max()
    assert not model.transform(X, outliers=True, alpha=1e-9)[:, -1].any()


def test_solving_again_keeps_the_sample_only_while_it_is_true():
    X = correlated(300, 10)
    model = pca_core.fit(X, components=3, mode="randomized")
    assert methods.limits(pca_core.solve(model, rotate="varimax"), 0.01) == methods.limits(model, 0.01)
    for other in (pca_core.solve(model, components=2), pca_core.solve(model, center=False)):
        with pytest.raises(InputError, match="--outliers.*solved again"):
            other.transform(X, outliers=True)


def test_sparse_rows_give_the_dense_answer():
    X = sparse.random(500, 20, 0.2, random_state=0).toarray()
    X[:, 3] += 1e6
    model = pca_core.fit(X, components=4)
    assert_allclose(*(model.transform(rows, outliers=True) for rows in (sparse.csr_array(X), X)), atol=1e-7)


def test_sparse_rows_stay_sparse():
    n, p, rng = 2000, 20_000, np.random.default_rng(0)
    X = sparse.csr_array(
        (rng.random(10 * n), (np.arange(n).repeat(10), rng.integers(p, size=10 * n))), (n, p)
    )
    model = pca_core.fit(X, components=2, scale=False, passes=1, extra_components=4)
    tracemalloc.start()
    model.transform(X, outliers=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * n * len(model.columns) / 10


@pytest.mark.parametrize("options", [{}, {"missing": "pairwise"}, {"mode": "randomized"}, {"center": False}])
def test_a_gap_does_not_make_a_row_an_outlier(options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 2)) @ rng.normal(size=(2, 8)) + 0.1 * rng.normal(size=(5000, 8))
    X[rng.random(X.shape) < 0.02] = np.nan
    model, gappy = pca_core.fit(X, components=2, **options), X[np.isnan(X).any(axis=1)]
    assert model.transform(gappy, outliers=True)[:, -1].mean() < 0.03
    gappy[:, 0] = 10 * np.nanstd(X[:, 0])
    assert model.transform(gappy, outliers=True)[:, -1].all()


@pytest.mark.parametrize("gaps", [1, 4, 6])
@pytest.mark.parametrize("k", [2, 6])
def test_a_gap_counts_as_its_conditional_mean(gaps, k):
    X = correlated(300, 6)
    model = pca_core.fit(X, components=k, scale=False)
    V, noise = model.components, model.eigenvalues[min(k, 5) :].mean()
    C = V.T * (model.eigenvalues[:k] - noise) @ V + noise * np.eye(6)
    gappy, filled = X.copy(), X.copy()
    gappy[:, :gaps] = np.nan
    slopes = np.linalg.solve(C[gaps:, gaps:], C[gaps:, :gaps])
    filled[:, :gaps] = model.mean[:gaps] + (X - model.mean)[:, gaps:] @ slopes
    assert_allclose(*(model.transform(rows, outliers=True)[:, -3:] for rows in (gappy, filled)), atol=1e-8)


def test_q_has_a_limit_beside_a_huge_column():
    X = gaussian(20_000, 4, 0, seed=1) * [1e8, 1, 1, 1]
    assert_allclose(exceedances(pca_core.fit(X, scale=False, components=1), X), 0.01, atol=0.003)
