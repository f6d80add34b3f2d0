import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import pairwise_kernels

import pca_core
from scripts.rings import rings

DIGITS = np.random.default_rng(0).permutation(load_digits().data / 16)


def points(table):
    return np.column_stack([table["x"], table["y"]])


def separated(scores):
    """Whether two thresholds tell the three rings apart."""
    low, middle, high = sorted(np.split(scores, 3), key=np.mean)
    return low.max() < middle.min() and middle.max() < high.min()


@pytest.mark.parametrize(("rows_each", "landmarks"), [(200, None), (5000, 100)])
def test_the_first_component_separates_the_rings(rows_each, landmarks):
    X = points(rings(rows_each))
    model = pca_core.fit(X, kernel="rbf", gamma=0.2, scale=False, landmarks=landmarks)
    assert separated(model.transform(X)[:, 0])
    assert not separated(pca_core.fit(X).transform(X)[:, 0])


def test_points_between_the_rings_are_novel():
    model = pca_core.fit(points(rings()), kernel="rbf", gamma=0.5, scale=False, components=40)
    new = points(rings(seed=1))
    between = np.vstack([new[200:400] * 2 / 3, new[400:] * 4 / 5])
    ordinary, novel = (model.transform(X, outliers=True) for X in (new, between))
    assert roc_auc_score([0] * 600 + [1] * 400, np.r_[ordinary[:, -2], novel[:, -2]]) >= 0.99
    assert ordinary[:, -1].mean() <= 0.02
    assert novel[:, -1].mean() >= 0.99


def test_the_threshold_holds_on_new_rows_with_many_components():
    model = pca_core.fit(DIGITS[:1000], kernel="rbf", scale=False, components=150)
    assert 0.02 < model.transform(DIGITS[1000:], outliers=True, alpha=0.05)[:, -1].mean() < 0.1


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear", "cosine"])
def test_q_is_the_squared_distance_in_feature_space(kernel):
    train, new = DIGITS[:100], DIGITS[100:130]
    options = {"gamma": 0.1} if kernel in ("rbf", "poly") else {}
    K = pairwise_kernels(np.vstack([train, new]), metric=kernel, **options)
    values, vectors = np.linalg.eigh(K)
    images = vectors * np.sqrt(values.clip(0))
    pca = PCA(5, svd_solver="full").fit(images[:100])
    expected = np.square(images - pca.inverse_transform(pca.transform(images))).sum(axis=1)[100:]
    model = pca_core.fit(train, kernel=kernel, scale=False, components=5, **options)
    assert_allclose(model.transform(new, outliers=True)[:, -2], expected, rtol=1e-8)


def test_denoising_beats_the_best_linear_pca():
    train, clean = DIGITS[:1000], DIGITS[1000:1300]
    noisy = clean + np.random.default_rng(1).normal(0, 0.25, clean.shape)
    mean, V = train.mean(axis=0), PCA().fit(train).components_
    linear = min(np.square((noisy - mean) @ V[:k].T @ V[:k] + mean - clean).mean() for k in range(65))
    model = pca_core.fit(train, kernel="rbf", gamma=0.2, scale=False, components=400)
    assert np.square(model.inverse_transform(model.transform(noisy)) - clean).mean() <= 0.7 * linear


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear", "cosine"])
def test_all_the_components_give_a_new_row_back(kernel):
    X = np.random.default_rng(0).uniform(-1, 1, size=(330, 3))
    model = pca_core.fit(X[:300], kernel=kernel, scale=False, variance=1)
    back, rows = model.inverse_transform(model.transform(X[300:])), X[300:]
    if kernel == "cosine":
        back, rows = (Y / np.linalg.norm(Y, axis=1, keepdims=True) for Y in (back, rows))
    assert_allclose(back, rows, atol=1e-4)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear", "cosine"])
def test_far_rows_zero_rows_and_no_rows_give_numbers(kernel):
    model = pca_core.fit(DIGITS[:50], kernel=kernel, scale=False)
    for X in (np.outer([0, 1e6, -1], np.ones(64)), DIGITS[:0]):
        assert np.isfinite(model.transform(X, outliers=True)).all()
        back = model.inverse_transform(model.transform(X))
        assert back.shape == X.shape
        assert np.isfinite(back).all()


@pytest.mark.parametrize("landmarks", [None, 50])
@pytest.mark.parametrize("alpha", [0.01, 1e-6])
def test_a_far_row_is_novel_on_skewed_data(landmarks, alpha):
    X = np.random.default_rng(0).lognormal(0, 1, (5300, 10))
    model = pca_core.fit(X[:300], kernel="rbf", landmarks=landmarks)
    far = np.outer([1e6, -1e6, 100], np.ones(10))
    assert model.transform(far, outliers=True, alpha=alpha)[:, -1].all()
    assert model.transform(X[300:], outliers=True, alpha=alpha)[:, -1].mean() < 0.03


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_a_far_row_is_novel_when_the_components_hold_every_training_row(kernel):
    X = np.array([[0.0, 0], [1, 0], [0, 1]])
    model = pca_core.fit(X.repeat(100, axis=0), kernel=kernel, components=2)
    assert model.transform([*X, [50, 50]], outliers=True)[:, -1].tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("kernel", [None, "rbf", "poly", "linear", "cosine"])
def test_a_dropped_row_is_reconstructed_as_gaps(kernel):
    X = DIGITS[:50].copy()
    X[3, 20] = np.nan
    model = pca_core.fit(X, kernel=kernel, missing="drop", components=3)
    scores = model.transform(X)
    back = model.inverse_transform(scores)
    assert np.isnan(back[3]).all()
    assert np.isnan(model.inverse_transform(scores[3:4])).all()
    assert_allclose(back[4:], model.inverse_transform(scores[4:]), atol=1e-5)
