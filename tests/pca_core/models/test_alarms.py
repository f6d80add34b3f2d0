import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.datasets import load_breast_cancer

import pca_core
from pca_core import InputError, Note
from pca_core.models.alarms.calibration import Measured
from scripts import outlier_rates
from tests.reference import S, correlated, limits, svd_pca

MODES = [{}, {"mode": "randomized", "components": 8}, {"kernel": "rbf", "components": 8, "landmarks": 100}]


def gaussian(n, p, decay, seed):
    return np.random.default_rng(seed).normal(size=(n, p)) * np.arange(1, p + 1) ** (-decay / 2)


def flagged(model, rows, alpha=0.01):
    return np.asarray(model.transform(rows, outliers=True, alpha=alpha))[:, -1].astype(float).mean()


def without_data(model):
    return pca_core.solve(model.digest)


def test_statistics_agree_with_an_svd():
    X = correlated(300, 6)
    eigenvalues, _, scores = svd_pca(X)
    model = pca_core.fit(X, components=2)
    T2, Q, flag = model.transform(X, outliers=True, alpha=0.2)[:, 2:].T
    assert_allclose(T2, (scores**2 / eigenvalues)[:, :2].sum(axis=1))
    assert_allclose(Q, (scores[:, 2:] ** 2).sum(axis=1))
    assert_array_equal(flag, (np.column_stack([T2, Q]) > limits(model, 0.2)).any(axis=1))


@pytest.mark.parametrize("kind", outlier_rates.KINDS)
@pytest.mark.parametrize("options", MODES, ids=str)
def test_one_new_row_in_a_hundred_is_flagged_whatever_the_distribution(kind, options):
    model = pca_core.fit(outlier_rates.rows(kind, 15_000, 20, seed=1), **options)
    assert 0.007 < flagged(model, outlier_rates.rows(kind, 40_000, 20, seed=2)) < 0.014


@pytest.mark.parametrize("alpha", [0.3, 0.05, 0.001])
def test_any_alpha_is_the_share_flagged(alpha):
    model = pca_core.fit(outlier_rates.rows("t(5)", 20_000, 10, seed=1))
    assert flagged(model, outlier_rates.rows("t(5)", 200_000, 10, seed=2), alpha) == pytest.approx(
        alpha, rel=0.3
    )


@pytest.mark.parametrize(
    "form", [np.asarray, lambda X: np.array_split(X, 700), lambda X: iter(np.split(X, 30))]
)
def test_the_sample_stands_for_sorted_and_periodic_rows(form):
    X = outlier_rates.rows("Lognormal", 120_000, 6, seed=1)
    X = X[np.argsort(X[:, 0])]
    X[::16] *= 3
    assert 0.008 < flagged(pca_core.fit(form(X)), X) < 0.012


@pytest.mark.parametrize(("n", "p", "k"), [(40, 6, 2), (30, 200, 3), (60, 5, 5)])
def test_a_training_row_is_measured_as_by_the_model_of_the_others(n, p, k):
    X = gaussian(n, p, 0, seed=1) + gaussian(n, k, 0, seed=2) @ gaussian(k, p, 0, seed=3) * 2
    expected = []
    for i in range(n):
        others = np.delete(X, i, axis=0)
        values, V, _ = svd_pca(others, scale=False)
        t = V[:k] @ (z := X[i] - others.mean(axis=0))
        expected.append([(t**2 / values[:k]).sum(), z @ z - t @ t])
    found = Measured.of(pca_core.fit(X, components=k, scale=False).projection, X, None, trained=True)
    assert_allclose(found.distances.T, expected, rtol=0.05, atol=0.01)


@pytest.mark.parametrize(("n", "p"), [(1000, 100), (100, 300)])
@pytest.mark.parametrize("k", [20, None])
def test_few_rows_of_pure_noise_make_neither_new_ones_nor_their_own_outliers(n, p, k):
    model = pca_core.fit(X := gaussian(n, p, 0, seed=1), components=k)
    assert flagged(model, gaussian(5000, p, 0, seed=2)) < 0.05
    assert flagged(model, X) < 0.05


@pytest.mark.parametrize("options", [{}, {"components": 5}, {"components": 5, "mode": "randomized"}], ids=str)
def test_the_limits_of_few_wide_rows_suit_new_ones(options):
    new = outlier_rates.rows("Gaussian", 1500, 1100, seed=9)
    models = (pca_core.fit(outlier_rates.rows("Gaussian", 200, 1100, seed), **options) for seed in range(4))
    assert 0.025 < np.mean([flagged(model, new, 0.05) for model in models]) < 0.08


def test_past_its_sample_the_tail_is_extended_and_said_to_be():
    new = outlier_rates.rows("t(5)", 300_000, 5, seed=99)
    models = [pca_core.fit(outlier_rates.rows("t(5)", 1000, 5, seed)) for seed in range(7)]
    with pytest.warns(Note, match="1,000 rows are too few for alpha 0.0003, so a Pareto tail"):
        assert 1e-4 < np.median([flagged(model, new, 3e-4) for model in models]) < 9e-4
    assert not models[0].outlier_limits().extended
    assert (np.diff([limits(models[0], alpha) for alpha in np.geomspace(0.5, 1e-9, 40)], axis=0) >= 0).all()


@pytest.mark.parametrize("decay", [0, 1, 2])
@pytest.mark.parametrize("options", [{"components": 5}, {}])
def test_a_model_solved_without_data_has_gaussian_limits(decay, options):
    model = without_data(pca_core.fit(gaussian(20_000, 50, decay, seed=1), scale=False, **options))
    assert model.outlier_limits().basis == "gaussian"
    assert flagged(model, gaussian(60_000, 50, decay, seed=2)) == pytest.approx(0.01, abs=0.002)


def test_with_all_components_the_gaussian_limit_is_the_textbook_one():
    n, k = 30, 4
    limit = without_data(pca_core.fit(correlated(n, k), components=k)).outlier_limits(0.05).T2
    assert limit == pytest.approx(k * (n + 1) * (n - 1) / (n * (n - k)) * stats.f.ppf(0.95, k, n - k))


@pytest.mark.parametrize("mode", ["regular", "randomized"])
def test_planted_outliers_are_flagged(mode):
    model = pca_core.fit(gaussian(5000, 30, 2, seed=1), scale=False, components=3, mode=mode)
    along, across, ordinary = 6 * np.eye(30)[0], np.eye(30)[20] * 2, np.zeros(30)
    assert model.transform([along, across, ordinary], outliers=True)[:, -1].tolist() == [1, 1, 0]


@pytest.mark.parametrize("mode", ["regular", "randomized"])
def test_without_residual_variance_q_flags_nothing(mode):
    model = pca_core.fit(S, scale=False, components=2, mode=mode)
    assert math.inf == model.outlier_limits().Q
    assert not model.transform(S, outliers=True)[:, -1].any()


def test_weights_count_as_repeats():
    X, rng = outlier_rates.rows("t(5)", 8000, 6, seed=1), np.random.default_rng(0)
    weights = np.where(np.abs(X[:, 0]) > 1, 1, rng.integers(3, 9, len(X)))
    model = pca_core.fit(np.column_stack([X, weights]), weights="x7")
    assert flagged(model, X.repeat(weights, axis=0)) == pytest.approx(0.01, rel=0.1)


def test_a_kernel_flags_by_q_alone():
    X = correlated(400, 3)
    model = pca_core.fit(X, kernel="rbf", components=5)
    Q, flag = model.transform(X, outliers=True, alpha=0.05)[:, -2:].T
    assert 10 <= flag.sum() <= 20  # its own rows are nearer than new ones
    assert Q[flag == 1].min() > Q[flag == 0].max()
    assert not model.transform(X, outliers=True, alpha=1e-9)[:, -1].any()


def test_kernel_novelty_finds_most_malignant_rows():
    X, benign = load_breast_cancer(return_X_y=True)
    assert flagged(pca_core.fit(X[benign == 1], kernel="rbf"), X[benign == 0]) > 0.6


def test_solving_again_keeps_the_limits_only_while_they_are_true():
    X = correlated(300, 10)
    model = pca_core.fit(X, components=3, mode="randomized")
    assert pca_core.solve(model, rotate="varimax").outlier_limits() == model.outlier_limits()
    for other in (pca_core.solve(model, components=2), pca_core.solve(model, center=False)):
        assert other.outlier_limits().basis == "gaussian"
    with pytest.raises(InputError, match="--outliers.*mrpca calibrate"):
        pca_core.solve(pca_core.fit(X, kernel="rbf"), components=2).transform(X, outliers=True)


@pytest.mark.parametrize("options", MODES, ids=str)
def test_calibration_flags_alpha_of_its_own_rows(options):
    rows = outlier_rates.rows("Lognormal", 30_000, 12, seed=2)
    model = pca_core.fit(outlier_rates.rows("Gaussian", 500, 12, seed=1) + 1.5, **options).calibrate(rows)
    assert (model.outlier_limits().basis, model.outlier_limits().rows) == ("calibration", 30_000)
    assert flagged(model, rows, 0.05) == pytest.approx(0.05, rel=0.03)


@pytest.mark.parametrize("options", MODES, ids=str)
def test_a_shifted_column_is_named_as_the_cause(options):
    frame = pd.DataFrame(outlier_rates.rows("Gaussian", 4000, 12, seed=1)).add_prefix("sensor ")
    model = pca_core.fit(frame[:3000], **options)
    for name in frame:
        found = model.transform(frame[3000:].assign(**{name: frame[name] + 6}), explain=True)
        alarms = found[found.outlier]
        assert len(alarms) > 500
        assert (alarms.cause == name).mean() > 0.95
        assert alarms.cause_share.between(0, 1).all()
        assert found[~found.outlier].cause.isna().all()


def test_the_causes_share_is_what_mending_its_cell_would_take_off_the_distance():
    X = correlated(500, 5)
    row, P = X[0] + [0, 0, 90, 0, 0] - X.mean(axis=0), np.linalg.inv(np.cov(X.T))
    others = np.delete(row, 2)
    rest = others @ np.linalg.inv(np.cov(np.delete(X, 2, axis=1).T)) @ others
    found = pca_core.fit(X, components=5).transform([row + X.mean(axis=0)], explain=True)[0, -2:]
    assert_allclose(found, [2, 1 - rest / (row @ P @ row)])


@pytest.mark.parametrize("options", MODES, ids=str)
def test_moving_a_constant_column_is_an_alarm(options):
    frame = pd.DataFrame(correlated(600, 9)).add_prefix("c")
    frame.insert(2, "valve", 0.1)
    model = pca_core.fit(frame, **options)
    new = pd.DataFrame([frame.median()] * 4).assign(valve=[0.1, float(np.float32(0.1)), np.nan, 0.2])
    found = model.transform(new, explain=True)
    assert found.outlier.tolist() == [False, False, False, True]
    assert found.iloc[3][["cause", "cause_share"]].tolist() == ["valve", 1]
    assert model.transform(new.to_numpy(), outliers=True)[:, -1].tolist() == [0, 0, 0, 1]
    assert not model.transform(new.drop(columns="valve"), outliers=True).outlier.any()


def test_new_words_are_ordinary_where_rare_ones_were():
    X = sparse.random(2000, 1500, 0.0006, random_state=0).toarray()
    X[:, :3] = gaussian(2000, 3, 0, seed=0)
    assert flagged(pca_core.fit(X[:1000], components=2, scale=False), X[1000:]) < 0.03


def test_a_row_without_a_value_gets_no_verdict():
    frame = pd.DataFrame(correlated(100, 3))
    found = pca_core.fit(frame).transform(pd.DataFrame([[np.nan] * 3, frame.mean()]), outliers=True)
    assert found[["T2", "Q", "outlier"]].isna().to_numpy().tolist() == [[True] * 3, [False] * 3]


def test_a_model_holds_no_sampled_row(tmp_path):
    X = correlated(300, 4)
    pca_core.fit(X).save(tmp_path / "m.npz")
    stored = np.concatenate([x.ravel() for x in np.load(tmp_path / "m.npz").values()])
    assert not np.isin(X, stored).any()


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


@pytest.mark.parametrize("options", [{}, {"missing": "mean"}, {"mode": "randomized"}, {"center": False}])
def test_a_gap_does_not_make_a_row_an_outlier(options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 2)) @ rng.normal(size=(2, 8)) + 0.1 * rng.normal(size=(5000, 8))
    X[rng.random(X.shape) < 0.02] = np.nan
    model, gappy = pca_core.fit(X, components=2, **options), X[np.isnan(X).any(axis=1)]
    assert model.transform(gappy, outliers=True)[:, -1].mean() < 0.03
    gappy[:, 0] = 10 * np.nanstd(X[:, 0])
    assert model.transform(gappy, outliers=True)[:, -1].all()


@pytest.mark.parametrize("gaps", [1, 4, 5])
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
    assert_allclose(model.impute(gappy), filled)
    assert_allclose(*(model.transform(rows, outliers=True) for rows in (gappy, filled)), atol=1e-8)


def test_q_has_a_limit_beside_a_huge_column():
    X = gaussian(20_000, 4, 0, seed=1) * [1e8, 1, 1, 1]
    model = pca_core.fit(X, scale=False, components=1)
    for each in (model, without_data(model)):
        assert_allclose(
            (each.transform(X, outliers=True)[:, -3:-1] > limits(each)).mean(axis=0), 0.005, atol=0.002
        )
