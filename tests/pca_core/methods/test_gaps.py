from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine

import pca_core
from pca_core import InputError
from tests.reference import correlated, em, holed, svd_pca

WINE = load_wine().data


def test_by_default_gaps_bias_neither_eigenvalues_nor_scores():
    scores = svd_pca(WINE)[2]
    found, slopes = [], []
    for seed in range(30):
        model = pca_core.fit(X := holed(WINE, 0.2, seed))
        found.append(model.eigenvalues[:3])
        slopes.append(abs(np.polyfit(scores[:, 0], model.transform(X)[:, 0], 1)[0]))
        assert model.explained_variance_ratio.sum() == pytest.approx(1)
    assert_allclose(np.mean(found, axis=0), [4.71, 2.50, 1.45], rtol=0.03)
    assert np.mean(slopes) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("shape", "options", "rule"),
    [
        ((60, 8), {}, "pairwise"),
        ((8, 8), {}, "mean"),
        ((20, 1100), {}, "mean"),
        ((60, 8), {"mode": "randomized", "components": 2}, "mean"),
        ((60, 8), {"kernel": "rbf"}, "mean"),
    ],
)
def test_auto_is_pairwise_only_on_a_full_matrix_of_more_rows_than_columns(shape, options, rule):
    X = holed(correlated(*shape), 0.05)
    model, named = pca_core.fit(X, **options), pca_core.fit(X, missing=rule, **options)
    assert model.gap_rule == rule
    assert_allclose(model.transform(X), named.transform(X), atol=1e-9)


@pytest.mark.parametrize("rule", ["mean", "pairwise"])
def test_auto_adds_to_either_of_its_choices(rule):
    frame = pd.DataFrame(holed(correlated(200, 4), 0.1))
    expected = np.linalg.eigvalsh((frame.fillna(frame.mean()) if rule == "mean" else frame).corr())[::-1]
    parts = pca_core.fit(frame[:90]), pca_core.fit(frame[90:], missing=rule)
    for model in (pca_core.solve(*parts), pca_core.solve(*parts[::-1])):
        assert model.gap_rule == rule
        assert_allclose(model.eigenvalues, expected)


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("shared", [0, 3])
def test_columns_that_hardly_meet_are_related_through_the_others(scale, shared):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(4000, 1)) + 0.3 * rng.normal(size=(4000, 6))) * np.arange(1, 7)
    expected = svd_pca(X, scale)[0]
    X[2000 + shared :, 0] = X[:2000, 1] = np.nan
    model = pca_core.fit(X, scale=scale)
    assert model.eigenvalues[0] == pytest.approx(expected[0], rel=0.01)
    assert any("'x1' and 'x2' share too few" in note for note in model.notes)


def test_a_nearly_empty_column_invents_no_component():
    X = np.random.default_rng(0).normal(size=(5000, 60))
    X[4:, 0] = np.nan
    assert pca_core.fit(X).eigenvalues[0] < 1.3


def test_columns_that_never_meet_any_other_are_uncorrelated():
    assert_allclose(pca_core.fit([[1, np.nan], [2, np.nan], [np.nan, 1], [np.nan, 2]]).eigenvalues, [1, 1])


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("seed", range(2))
def test_em_is_the_plain_one(scale, seed):
    X = holed(WINE, 0.2, seed)
    mean, covariance = em(X)
    covariance *= 1 / np.outer(*[covariance.diagonal() ** 0.5] * 2) if scale else len(X) / (len(X) - 1)
    model = pca_core.fit(np.array_split(X, 3), missing="em", scale=scale)
    assert_allclose(model.eigenvalues, np.linalg.eigvalsh(covariance)[::-1], rtol=1e-6)
    assert_allclose(model.mean, mean, rtol=1e-7)
    assert model.method["passes"] < 40


def test_em_takes_weights_large_means_and_odd_columns():
    X, weights = holed(correlated(150, 4), 0.15), np.random.default_rng(0).integers(1, 4, 150)
    odd = np.column_stack([X + 1e6, holed(np.full((150, 1), 7.0), 0.1), np.full(150, np.nan), weights])
    model = pca_core.fit(odd, missing="em", weights="x7", scale=False)
    n, covariance = weights.sum(), em(X.repeat(weights, axis=0))[1]
    assert_allclose(model.eigenvalues, np.linalg.eigvalsh(covariance)[::-1] * n / (n - 1), rtol=1e-6)
    assert model.skipped_columns == {"x5": "constant", "x6": "empty"}


def test_em_finds_a_column_that_is_the_sum_of_others():
    X = correlated(300, 3)
    X = np.column_stack([X, X.sum(axis=1)])
    gappy = X.copy()
    gappy[np.arange(120), np.arange(120) % 4] = np.nan
    model = pca_core.fit(gappy, missing="em", components=3)
    assert_allclose(model.eigenvalues, svd_pca(X)[0], atol=1e-6)
    assert_allclose(model.impute(gappy), X, atol=1e-4)


def test_em_says_when_it_was_stopped_early():
    model = pca_core.fit(holed(WINE, 0.2), missing="em", passes=3)
    assert model.method["passes"] == 3
    assert "more --passes" in model.notes[0]


def test_what_em_cannot_do_is_refused():
    X = holed(correlated(40, 4), 0.1)
    with pytest.raises(InputError, match="cannot add summaries of --missing em"):
        pca_core.solve(pca_core.fit(X[:20], missing="em"), pca_core.fit(X[20:], missing="em"))
    for data, options in ((X.T, {}), (X, {"kernel": "rbf"}), (X, {"mode": "randomized"})):
        with pytest.raises(InputError, match="--missing em"):
            pca_core.fit(data, missing="em", **options)


@pytest.mark.parametrize(("p", "k", "share"), [(12, 3, 0.3), (60, 30, 0.4), (60, 4, 0.6), (1100, 5, 0.003)])
def test_a_gap_is_imputed_as_its_conditional_mean(p, k, share):
    X = correlated(1200, p)
    model, gappy = pca_core.fit(X, components=k, scale=False), holed(X[:12], share)
    values, V, _ = svd_pca(X, scale=False)
    C, expected = (
        V[:k].T * (values[:k] - values[k:].mean()) @ V[:k] + values[k:].mean() * np.eye(p),
        gappy.copy(),
    )
    for row, gaps in zip(expected, np.isnan(gappy), strict=True):
        pulls = np.linalg.solve(C[np.ix_(~gaps, ~gaps)], (row - model.mean)[~gaps])
        row[gaps] = model.mean[gaps] + C[np.ix_(gaps, ~gaps)] @ pulls
    assert_allclose(model.impute(gappy), expected, rtol=1e-7)
    assert_allclose(model.transform(gappy), (expected - model.mean) @ V[:k].T, atol=1e-7)


def test_imputing_undoes_logs_and_fills_gap_codes():
    x = np.random.default_rng(0).normal(size=200)
    model = pca_core.fit(np.column_stack([x, np.exp(x)]), log="x2", na_values="-9", missing="error")
    assert_allclose(model.impute([[1, -9], [np.nan, np.e**2]]), [[1, np.e], [2, np.e**2]])


@pytest.mark.parametrize("kind", [lambda table: table, pl.from_arrow, pa.Table.to_pandas])
def test_imputing_keeps_every_other_cell_and_every_type(kind):
    x = np.arange(8.0)

    def table(holes):
        def column(values, type_, hole):
            return pa.array([None if holes and i == hole else v for i, v in enumerate(values)], type_)

        return pa.table(
            {
                "name": pa.array(["a", None] * 4),
                "single": column(x / 4, pa.float32(), 1),
                "whole": column(range(0, 24, 3), pa.int16(), 2),
                "money": column([Decimal(i) / 4 for i in range(8)], pa.decimal128(6, 2), 3),
                "v": pa.array([[a, None if holes and a == 4 else 2 * a] for a in x], pa.list_(pa.float64())),
                "fixed": column([5.0] * 8, pa.float64(), 5),
            }
        )

    gappy = kind(table(holes=True))
    filled = pca_core.fit(table(holes=False)).impute(gappy)
    assert type(filled) is type(gappy)
    assert pa.table(filled).schema.types == pa.table(gappy).schema.types
    for name, expected in table(holes=False).to_pydict().items():
        found = pa.table(filled)[name].to_pylist()
        assert found == expected if name in ("name", "money") else np.allclose(found, expected)
