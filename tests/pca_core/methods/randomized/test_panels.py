import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from pca_core.methods.randomized import panels


@pytest.mark.parametrize("panel_bytes", [1, 500, 1 << 20])
def test_products_do_not_depend_on_the_panels(monkeypatch, panel_bytes):
    monkeypatch.setattr(panels, "PANEL_BYTES", panel_bytes)
    rng = np.random.default_rng(0)
    D = rng.normal(size=(30, 101)) * (rng.random((30, 101)) < 0.2)
    W, H = rng.normal(size=(101, 3)), rng.normal(size=(30, 3))
    cut = panels.Panels(sparse.csr_array(D), 3)
    assert_allclose(cut.times(W), D @ W, atol=1e-12)
    assert_allclose(cut.transposed_times(H), D.T @ H, atol=1e-12)
