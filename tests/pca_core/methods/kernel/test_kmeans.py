import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans

from pca_core.methods.kernel.kmeans import centres, clusters


def test_it_is_as_good_as_scikit_learn():
    rng = np.random.default_rng(0)
    Y, weights = rng.normal(size=(2000, 5)), rng.uniform(1, 9, 2000)
    labels = clusters(Y, weights, 50, seed=0)
    inertia = weights @ np.square(Y - centres(Y, weights, labels)[labels]).sum(axis=1)
    assert inertia < 1.03 * KMeans(50, n_init=1, random_state=0).fit(Y, sample_weight=weights).inertia_


def test_rounding_in_the_means_and_weights_breaks_no_tie():
    Y = np.random.default_rng(0).integers(0, 3, size=(1500, 6)).astype(float)
    labels = clusters(Y, np.ones(1500), 60, seed=0)
    weights = 0.1 + np.random.default_rng(1).normal(0, 1e-17, 1500)
    assert_array_equal(clusters((Y[:, ::-1] - 1 / 3) / 0.7, weights, 60, seed=0), labels)


def test_too_few_places_give_fewer_clusters():
    for places in (1, 3):
        Y, weights = np.tile(np.eye(3)[:places], (4, 1)), np.ones(4 * places)
        found = centres(Y, weights, clusters(Y, weights, 8, seed=0))
        assert_allclose(sorted(found.tolist()), sorted(Y[:places].tolist()))
