import numpy as np
import pytest
from numpy.testing import assert_allclose

import pca_core
from pca_core import InputError
from tests.reference import correlated


@pytest.mark.parametrize("huge", [1e4, 1e8, 1e11])
@pytest.mark.parametrize("p", [4, 60])
@pytest.mark.parametrize("place", [0, 2, -1])
def test_whitening_tells_small_components_from_null_ones(huge, p, place):
    X = np.random.default_rng(0).normal(size=(3000, p))
    X = np.insert(X, 0, X[:, 0] + X[:, 2], axis=1)
    X[:, place if place else 4] *= huge
    scores = pca_core.fit(X, scale=False, components=p + 1).transform(X, whiten=True)
    assert_allclose(scores.std(axis=0, ddof=1), [1] * p + [0], atol=1e-6)


def test_a_misspelt_keyword_is_refused():
    X = correlated(20, 3)
    with pytest.raises(InputError, match="unknown option 'whitten'"):
        pca_core.fit(X).transform(X, whitten=True)


@pytest.mark.parametrize("options", [{}, {"mode": "randomized"}, {"kernel": "rbf"}])
def test_weights_must_add_up_to_two(options):
    def fit(total):
        X = np.column_stack([correlated(50, 3), np.full(50, total / 50)])
        return pca_core.fit(X, weights="x4", **options)

    for total in (1 + 1e-15, 1.5):
        with pytest.raises(InputError, match="add up to 2 or more"):
            fit(total)
    assert fit(2 - 1e-15).n_samples == pytest.approx(2)
