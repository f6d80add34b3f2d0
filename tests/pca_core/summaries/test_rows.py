"""Wide tables: few rows as a factor, many as stacks, and only the leading eigenpairs of either."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import pca_core
from pca_core import InputError, diagnostics, methods, selection
from pca_core.models import scatter
from tests.reference import assert_is_pca_of, limits, svd_pca


def wide(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 8)) * np.arange(9, 1, -1) @ rng.normal(size=(8, p)) + rng.normal(size=(n, p))
    return X * rng.uniform(1, 20, p) + rng.uniform(-50, 50, p)


def assert_leading_pairs(model, X, **analysis):
    values, vectors, scores = svd_pca(X, **analysis)
    k, count = model.n_components, len(model.eigenvalues)
    assert_allclose(model.eigenvalues, np.pad(values, (0, count))[:count], rtol=0, atol=1e-10 * values[0])
    assert_allclose(model.components, vectors[:k], atol=1e-8)
    assert_allclose(model.transform(X), scores[:, :k], atol=1e-7 * np.sqrt(values[0]))
    assert model.total_variance == pytest.approx(values.sum())


@pytest.mark.parametrize("p", [1100, 30_000])
@pytest.mark.parametrize("analysis", [{}, {"scale": False}, {"center": False}], ids=str)
@pytest.mark.parametrize("offset", [0, 1e9])
def test_few_rows_are_exact_at_any_width(p, analysis, offset):
    X = wide(30, p) + offset * analysis.get("center", True)
    model = pca_core.fit(np.split(X, [1, 12]), components=5, **analysis)
    assert model.method == {"mode": "regular", "solver": "Gram"}
    assert_is_pca_of(model, X, **analysis)


def test_few_rows_with_gaps_weights_constants_and_sparse_cells():
    rng = np.random.default_rng(0)
    X, weights = wide(30, 1100) * (rng.random((30, 1100)) < 0.6), rng.integers(0, 4, 30)
    assert_is_pca_of(pca_core.fit(sparse.csr_array(X), components=4), X)
    X[rng.random(X.shape) < 0.05] = np.nan
    frame = pd.DataFrame(np.repeat(X, weights, axis=0))
    model = pca_core.fit(np.column_stack([X, np.ones(30), weights]), weights="x1102", components=4)
    assert model.skipped_columns == {"x1101": "constant"}
    assert_leading_pairs(model, frame.fillna(frame.mean()).to_numpy())


def test_small_columns_beside_a_huge_one_are_resolved():
    X = wide(20, 1100)
    X[:, 0] *= 1e8
    model = pca_core.fit(X, scale=False, components=19)
    assert_allclose(model.eigenvalues[:19], svd_pca(X, scale=False)[0][:19], rtol=1e-6)
    assert_allclose(model.transform(X, whiten=True).std(axis=0, ddof=1), 1, atol=1e-6)


def test_the_model_stores_no_rows(tmp_path):
    """Rows that are turned about their mean have the same moments, so they must give the same file."""
    X = wide(12, 1100)
    turn = np.linalg.qr(np.column_stack([np.ones(12), np.random.default_rng(1).normal(size=(12, 11))]))[0]
    stored = []
    for rows in (X, turn.T[1:].T @ np.linalg.qr(np.eye(11)[::-1] + 0.3)[0] @ turn.T[1:] @ X + X.mean(axis=0)):
        pca_core.fit(rows).save(tmp_path / "m.npz")
        stored.append(np.abs(np.load(tmp_path / "m.npz")["value.digest.summary.F"]))
    assert_allclose(*stored, atol=1e-7)


@pytest.mark.parametrize("sizes", [(10, 20), (500, 500, 200), (10, 700), (700, 10)], ids=str)
def test_solve_adds_factors_and_moments_exactly(sizes):
    frame = pd.DataFrame(wide(sum(sizes), 1010) + 1e6).add_prefix("c")
    ends = np.cumsum(sizes)
    parts = [
        frame[end - size : end].iloc[:, :: (-1) ** i]
        for i, (size, end) in enumerate(zip(sizes, ends, strict=True))
    ]
    model = pca_core.solve(*(pca_core.fit(part, components=1) for part in parts), components=4, scale=False)
    assert_leading_pairs(model, frame.to_numpy(), scale=False)


def test_few_rows_with_gaps_are_solved_again_but_not_added():
    X = wide(40, 1010)
    X[0, 0] = np.nan
    first, second = (pca_core.fit(rows, components=2) for rows in np.split(X, 2))
    assert_allclose(pca_core.solve(first, components=3).components[:2], first.components, atol=1e-10)
    with pytest.raises(InputError, match="few rows with gaps.*--mode regular"):
        pca_core.solve(second, first)
    merged = pca_core.solve(*(pca_core.fit(rows, components=2, mode="regular") for rows in np.split(X, 2)))
    assert_leading_pairs(merged, np.where(np.isnan(X), np.nanmean(X, axis=0), X))


def test_few_rows_answer_the_analyses():
    model, X = pca_core.fit(wide(30, 1010), components=3), wide(30, 1010)
    assert_allclose(diagnostics.correlation(model)[1], np.corrcoef(X.T), atol=1e-10)
    assert len(selection.select(model, 2).columns) == 2
    with pytest.raises(InputError, match="30 rows are too few"):
        diagnostics.adequacy(model)
    regular = pca_core.fit(X, components=3, mode="regular")
    assert_allclose(limits(model), limits(regular))
    assert_allclose(*(limits(pca_core.solve(x.digest)) for x in (model, regular)))


@pytest.mark.parametrize(
    "rule", [{"components": 6}, {"components": 40}, {}, {"variance": 0.999}, {"min_eigenvalue": 9}], ids=str
)
def test_leading_pairs_of_many_wide_rows(rule, monkeypatch):
    monkeypatch.setattr(scatter, "ALL_PAIRS", 100)
    monkeypatch.setattr(methods.regular, "ALL_PAIRS", 100)
    X = wide(1500, 400)
    model = pca_core.fit(np.array_split(X, 11), **rule)
    assert_leading_pairs(model, X)
    monkeypatch.undo()
    whole = pca_core.fit(X, **rule)
    assert model.n_components == whole.n_components
    assert_allclose(*(limits(pca_core.solve(x.digest)) for x in (model, whole)), rtol=1e-6)
    assert_allclose(limits(model), limits(whole), rtol=0.01)


def test_a_repeated_eigenvalue_is_found_as_often_as_it_occurs():
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(1010, 1010)))[0]
    axes = basis * np.sqrt(np.r_[[50] * 6, [20] * 3, np.full(1001, 0.01)])[:, None]
    model = pca_core.fit(np.vstack([axes, -axes]) * np.sqrt(2019 / 2), components=8, scale=False)
    assert_allclose(model.eigenvalues[:8], [50] * 6 + [20] * 2, rtol=1e-10)


def test_an_iterator_may_fill_one_array_again():
    X, buffer = wide(40, 1010), np.empty((10, 1010))
    assert_is_pca_of(
        pca_core.fit((np.copyto(buffer, rows) or buffer for rows in np.split(X, 4)), components=3), X
    )


@pytest.mark.parametrize("factor", [1, 1e-30, 1e25])
def test_float32_products_are_accurate_over_its_whole_range(factor):
    X = (wide(9000, 130) + 300).astype(np.float32)
    X[:, 3] *= np.float32(factor)
    X[:, 5] = X[:, 4] * 2
    frame = pd.DataFrame(X).add_suffix(" units")  # unlike a vector's elements, each has a scale of its own
    model, (values, _, scores) = pca_core.fit(frame, components=130), svd_pca(X.astype(float))
    assert_allclose(model.eigenvalues, values, rtol=0, atol=2e-8 * values[0])
    assert model.notes == ()
    found = model.transform(X, whiten=True)
    assert found.dtype == np.float32
    assert_allclose(found[:, :8], scores[:, :8] / np.sqrt(values[:8]), atol=1e-4)
    assert not found[:, -1].any()
    with pytest.raises(InputError, match="singular"):
        diagnostics.adequacy(model)
