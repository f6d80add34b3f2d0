import operator
from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from pca_core.features.checks import cells
from pca_core.summaries.sample import SampleSummarizer

COLUMNS = ("a", "b", "c")


def sample_of(X, size, pieces=1):
    summarizer = SampleSummarizer(COLUMNS, size)
    return reduce(operator.add, (summarizer(cells(part, COLUMNS)) for part in np.array_split(X, pieces)))


def test_sorted_input_is_sampled_evenly():
    X = np.outer(np.arange(100_000.0), [1, 0, 2])
    block = sample_of(X, 2000, pieces=7).block()
    assert len(block.X) == 2000
    assert block.n == pytest.approx(100_000)
    assert_allclose(np.histogram(block.X[:, 0], 5, (0, 100_000))[0], 400, rtol=0.15)


def test_each_row_has_its_total_weight():
    X = np.random.default_rng(0).integers(0, 9, size=(5000, 3)).astype(float)
    for size, complete in ((100, False), (1000, True)):
        sample = sample_of(X, size, pieces=11)
        assert sample.complete == complete
        assert_array_equal(sample.weights[:size], [(row == X).all(axis=1).sum() for row in sample.X[:size]])


def test_heavy_rows_are_found_under_any_split_and_order():
    rng = np.random.default_rng(0)
    X = np.vstack([np.repeat(np.eye(3), [40_000, 4000, 1000], axis=0), rng.normal(size=(35_000, 3))])
    block = sample_of(X, 1000).block()
    assert_allclose(np.sort(block.weights)[-4:], [35, 1000, 4000, 40_000], rtol=0.01)
    for rows, pieces in ((X[::-1], 13), (rng.permutation(X), 40)):
        other = sample_of(rows, 1000, pieces).block()
        assert_array_equal(other.X, block.X)
        assert_array_equal(other.weights, block.weights)


def test_means_and_variances_cover_all_the_rows():
    X = np.random.default_rng(0).normal(size=(900, 3)) + 1e9
    X[:400, 0] = X[::3, 1] = np.nan
    margins = sample_of(X, 10, pieces=9).margins
    assert_allclose(margins.mean - 1e9, np.nanmean(X - 1e9, axis=0), atol=1e-7)
    assert_allclose(margins.squares / margins.counts, np.nanvar(X - 1e9, axis=0), rtol=1e-12)


def test_a_key_depends_only_on_the_values_their_names_and_the_seed():
    keys = SampleSummarizer(COLUMNS, 10).keys
    X = np.indices((40, 40, 40)).reshape(3, -1).T - 20.0
    assert len(np.unique(keys(X))) == len(X)
    assert_array_equal(keys(sparse.csr_array(X)), keys(X))
    assert_array_equal(SampleSummarizer(("C", "b", "a"), 10).keys(X[:, ::-1]), keys(X))
    assert_array_equal(keys(np.array([[-0.0, -np.nan, 1]])), keys(np.array([[0, np.nan, 1]])))
    assert not (SampleSummarizer(COLUMNS, 10, seed=1).keys(X) == keys(X)).any()
