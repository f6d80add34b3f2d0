from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pca_core
from pca_core import InputError
from pca_core.analysis import selection
from pca_core.analysis.selection import select
from tests.reference import correlated

METHODS = ["forward", "backward", "best"]


def table(seed=0):
    return pd.DataFrame(correlated(60, 8, seed), columns=list("abcdefgh"))


def regression(frame, columns, target, scale=True):
    """The share that some columns explain, by least squares on the rows themselves."""
    Z = (frame - frame.mean()) / (frame.std() if scale else 1)
    X, Y = Z[list(columns)].to_numpy(), (Z[[target]] if target else Z).to_numpy()
    return 1 - np.square(Y - X @ np.linalg.lstsq(X, Y, rcond=None)[0]).sum() / np.square(Y).sum()


def brute_force(method, offered, count, share):
    if method == "best":
        return set(max(combinations(offered, count), key=share))
    chosen = set() if method == "forward" else set(offered)
    while len(chosen) != count:
        steps = set(offered) - chosen if method == "forward" else chosen
        chosen = max((chosen ^ {name} for name in sorted(steps)), key=share)
    return chosen


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("target", [None, "c"])
@pytest.mark.parametrize(("seed", "count", "scale"), [(0, 1, True), (1, 3, True), (2, 4, False)])
def test_equals_regression_on_the_rows(method, target, seed, count, scale, monkeypatch):
    monkeypatch.setattr(selection, "BATCH_CELLS", 100)
    frame = table(seed)

    def share(columns):
        return regression(frame, columns, target, scale)

    found = select(pca_core.fit(frame, scale=scale), count, method, target)
    assert set(found.columns) == brute_force(method, [c for c in frame if c != target], count, share)
    assert_allclose(found.explained, [share(found.columns[: i + 1]) for i in range(count)])


def test_best_subset_finds_a_pair_that_forward_misses():
    common, y, noise = np.random.default_rng(0).normal(size=(3, 200))
    model = pca_core.fit(pd.DataFrame({"a": 9 * common + y, "b": common, "decoy": y + noise, "y": y}))
    assert select(model, 2, "forward", "y").columns[0] == "decoy"
    assert set(select(model, 2, "best", "Y").columns) == {"a", "b"}


@pytest.mark.parametrize("method", METHODS)
def test_dependent_columns(method):
    frame = table()[list("abc")].eval("d = a + b").eval("e = 3 * a").eval("f = b - c")
    model = pca_core.fit(frame)
    assert select(model, 3, method).explained[-1] == pytest.approx(1)
    for target in (None, "e"):
        found = select(model, 2, method, target)
        assert found.explained[-1] == pytest.approx(regression(frame, found.columns, target))
    with pytest.raises(InputError, match="3 columns are enough"):
        select(model, 4, method)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, (20, "best"), "137,846,528,820 subsets.*forward"),
        ({}, (0,), "--count must be from 1 to 40"),
        ({}, (40, "forward", "x1"), "--count must be from 1 to 39"),
        ({}, (2, "sideways"), "--method"),
        ({}, (2, "forward", "y"), "--target.*no column 'y'"),
        ({}, (2, "forward", "x41"), r"skipped 'x41' \(constant\)"),
        ({"mode": "randomized", "components": 2}, (2,), "select needs the full matrix"),
    ],
)
def test_refusals(options, arguments, message):
    model = pca_core.fit(np.column_stack([correlated(100, 40), np.ones(100)]), **options)
    with pytest.raises(InputError, match=message):
        select(model, *arguments)


def test_an_impossible_pairwise_matrix_is_refused():
    half = np.array([[1, 1, np.nan], [np.nan, 1, 1], [1, np.nan, -1]])
    with pytest.raises(InputError, match="negative eigenvalue"):
        select(pca_core.fit(np.vstack([half, -half]), missing="pairwise"), 1)
