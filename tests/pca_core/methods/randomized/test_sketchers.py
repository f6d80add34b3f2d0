import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from pca_core.base.names import numbered
from pca_core.features.block import Block
from pca_core.methods.randomized.sketchers import NystromSketcher, RandomSketcher
from pca_core.stored.files import CODEC
from tests.reference import correlated

X = correlated(60, 4)


def random_sketcher(kind, seed=0):
    return RandomSketcher(columns=numbered(4), kind=kind, rows=16, seed=seed)


@pytest.mark.parametrize("kind", ["sign", "fjlt"])
def test_a_random_sketch_averages_to_the_covariance(kind):
    blocks = [Block(rows, key=str(i)) for i, rows in enumerate(np.split(X + 1e9, [5, 37]))]
    estimates = []
    for seed in range(400):
        sketcher = random_sketcher(kind, seed)
        C = sum(map(sketcher, blocks), sketcher.empty()).centered() / X.std(axis=0, ddof=1)[:, None]
        estimates.append(C @ C.T / (16 * 59))
    assert_allclose(np.mean(estimates, axis=0), np.corrcoef(X.T), atol=0.05)  # 3 standard errors


def test_sign_is_signs_and_fjlt_has_orthogonal_rows():
    assert set(random_sketcher("sign").H(Block(X), X).flat) == {-1, 1}
    H = random_sketcher("fjlt").H(Block(X), X)
    assert_allclose(H.T @ H, 60 * np.eye(16), atol=1e-10)


@pytest.mark.parametrize("kind", ["sign", "fjlt"])
def test_blocks_never_share_an_h_and_a_retry_repeats_its_own(kind):
    def H(rows, key, seed=0):
        shipped = CODEC.decode(CODEC.encode(random_sketcher(kind, seed)))
        return shipped.H(Block(rows, key=key), rows)

    assert (H(X, "a") == H(np.asfortranarray(X), "a")).all()
    for other in (H(X, "b"), H(X, "a", seed=1), H(X + 1, "a"), H(-X, "a")):
        assert abs(np.corrcoef(H(X, "a").flat, other.flat)[0, 1]) < 0.2


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csr_array])
def test_the_nystrom_sketch_is_the_covariance_times_w_whatever_the_means(form):
    rows = X + 1e12
    W = np.random.default_rng(0).normal(size=(4, 3))
    sketcher = NystromSketcher(
        columns=numbered(4), W=W, random=3, anchor=rows[0], scaled=False, centered=True
    )
    sketch = sum((sketcher(Block(form(part))) for part in np.split(rows, [1, 9, 40])), sketcher.empty())
    assert_allclose(sketch.centered() / 59, np.cov((rows - 1e12).T) @ W, rtol=1e-11)
    assert_allclose(sketch.margins.squares / 59, (rows - 1e12).var(axis=0, ddof=1), rtol=1e-12)
