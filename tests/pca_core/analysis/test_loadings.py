import numpy as np
import pytest
from numpy.testing import assert_allclose

import pca_core
from tests.reference import correlated, svd_pca


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("center", [True, False])
def test_loadings_are_correlations_and_communalities_are_r_squared(scale, center):
    X = correlated(200, 6)
    model = pca_core.fit(X, components=3, scale=scale, center=center)
    scores = svd_pca(X, scale=scale, center=center)[2][:, :3]
    Z = X - X.mean(axis=0) if center else X
    Z, scores = (M / np.linalg.norm(M, axis=0) for M in (Z, scores))
    assert_allclose(model.loadings, Z.T @ scores, atol=1e-9)
    assert_allclose(model.communalities, 1 - np.linalg.lstsq(scores, Z, rcond=None)[1])


def test_a_kernel_model_has_none():
    with pytest.raises(pca_core.InputError, match="loadings.*--kernel"):
        _ = pca_core.fit(correlated(30, 3), kernel="rbf").loadings
