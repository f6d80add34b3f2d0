import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pca_core
from pca_core import InputError
from pca_core.analysis import loadings
from pca_core.models import rotation
from tests.reference import S, T, correlated, svd_pca

ROTATIONS = ["varimax", "promax"]


def three_traits(n=400, seed=0):
    """Nine columns, three for each of three correlated traits."""
    rng = np.random.default_rng(seed)
    traits = rng.normal(size=(n, 3)) + 0.6 * rng.normal(size=(n, 1))
    return (traits.repeat(3, axis=1) + rng.normal(size=(n, 9)) * np.linspace(0.3, 1, 9)) * np.arange(1, 10)


def reference_varimax(A):
    """The gradient method, which shares nothing with our pairwise turns."""
    lengths = np.linalg.norm(A, axis=1, keepdims=True)
    B, M = A / lengths, np.eye(A.shape[1])
    for _ in range(1000):
        L = B @ M
        u, _, vt = np.linalg.svd(B.T @ (L**3 - L * (L**2).mean(axis=0)))
        M = u @ vt
    return A @ M


def arranged(L):
    L = L[:, np.argsort(-(L**2).sum(axis=0))]
    return L * np.sign(L[np.abs(L).argmax(axis=0), np.arange(L.shape[1])])


@pytest.mark.parametrize("k", [3, 4])
def test_loadings_agree_with_the_textbook_algorithms(k):
    X = three_traits()
    eigenvalues, components, _ = svd_pca(X)
    V = reference_varimax(components[:k].T * np.sqrt(eigenvalues[:k]))
    assert_allclose(pca_core.fit(X, components=k, rotate="varimax").loadings, arranged(V), atol=1e-8)

    target = np.sign(V) * (V / np.linalg.norm(V, axis=1, keepdims=True)) ** 4
    U = np.linalg.inv(V.T @ V) @ V.T @ target
    pattern = V @ U * np.sqrt(np.linalg.inv(U.T @ U).diagonal())
    assert_allclose(pca_core.fit(X, components=k, rotate="promax").loadings, arranged(pattern), atol=1e-8)


def test_varimax_leaves_a_symmetric_start():
    r = np.corrcoef(T.T)[0, 1]
    high, low = (np.sqrt(1 + r) + np.array([1, -1]) * np.sqrt(1 - r)) / 2
    found = pca_core.fit(T, components=2, rotate="varimax").loadings
    assert_allclose(np.sort(found), [[low, high], [low, high]])


@pytest.mark.parametrize("rotate", ROTATIONS)
@pytest.mark.parametrize("options", [{}, {"scale": False}, {"mode": "randomized"}])
def test_scores_and_loadings_belong_together(rotate, options):
    X = three_traits()
    model = pca_core.fit(X, components=3, rotate=rotate, **options)
    scores, white = model.transform(X), model.transform(X, whiten=True)
    Z = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    assert_allclose(np.linalg.lstsq(white, Z, rcond=None)[0].T, model.loadings, atol=1e-7)
    assert_allclose(np.corrcoef(X.T, scores.T)[:9, 9:], loadings.structure(model.projection), atol=1e-7)
    assert_allclose(np.cov(white.T), model.rotation.correlations, atol=1e-7)
    assert_allclose(white.var(axis=0, ddof=1), 1)
    assert_allclose(scores.var(axis=0, ddof=1), model.rotation.variances)
    assert np.allclose(model.rotation.correlations, np.eye(3)) == (rotate == "varimax")


@pytest.mark.parametrize("rotate", ROTATIONS)
@pytest.mark.parametrize("whiten", [False, True])
def test_reconstruction_and_outliers_do_not_change(rotate, whiten):
    X = three_traits()
    plain, rotated = (pca_core.fit(X, components=3, rotate=r) for r in (None, rotate))
    a, b = (model.transform(X, whiten=whiten, outliers=True) for model in (plain, rotated))
    assert_allclose(a[:, 3:], b[:, 3:])
    assert_allclose(plain.inverse_transform(a, whiten), rotated.inverse_transform(b, whiten), atol=1e-10)
    assert_allclose(plain.communalities, rotated.communalities)


def test_a_rotation_is_saved_and_can_be_undone(tmp_path):
    X = three_traits()
    model = pca_core.fit(X, components=3, rotate="promax")
    model.save(tmp_path / "m.npz")
    assert_array_equal(pca_core.load(tmp_path / "m.npz").transform(X), model.transform(X))
    assert_allclose(pca_core.solve(model, rotate=None).transform(X), svd_pca(X)[2][:, :3], atol=1e-10)


@pytest.mark.parametrize("rotate", ROTATIONS)
def test_one_component_stays_as_it_is(rotate):
    X = correlated(50, 4)
    assert_allclose(pca_core.fit(X, components=1, rotate=rotate).transform(X), svd_pca(X)[2][:, :1])


@pytest.mark.parametrize("rotate", ROTATIONS)
def test_a_column_outside_the_kept_components_has_no_say(rotate):
    X = three_traits()
    known = np.column_stack([np.ones(len(X)), X])
    noise = np.random.default_rng(1).normal(size=len(X))
    stranger = noise - known @ np.linalg.lstsq(known, noise, rcond=None)[0]
    wider = pca_core.fit(np.column_stack([X, stranger]), components=2, rotate=rotate)
    assert_allclose(wider.loadings[9], 0, atol=1e-10)
    assert_allclose(wider.loadings[:9], pca_core.fit(X, components=2, rotate=rotate).loadings, atol=0.02)


def test_an_unfinished_search_is_noted(monkeypatch):
    monkeypatch.setattr(rotation, "MAX_SWEEPS", 1)
    assert "still turning" in pca_core.fit(three_traits(), components=4, rotate="varimax").notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"components": 3}, "--rotate: only 2 of the 3"),
        ({"components": 2, "kernel": "rbf"}, "--rotate"),
        ({"components": 2, "sketch": "sign"}, "--rotate.*--sketch sign"),
    ],
)
def test_what_cannot_be_rotated_is_refused_by_the_fit(options, message):
    with pytest.raises(InputError, match=message):
        pca_core.fit(S, rotate="varimax", **options)
