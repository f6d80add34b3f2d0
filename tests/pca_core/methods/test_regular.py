from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import pca_core
from pca_core import InputError
from tests.reference import S_EIGENVALUES, T_EIGENVALUES, S, T, assert_is_pca_of, correlated, svd_pca

NA = np.nan
GAPPY = np.array([[1, 2], [2, NA], [3, 5], [4, 4], [NA, 9]])


def in_pieces(X, seed):
    cuts = np.sort(np.random.default_rng(seed).integers(0, len(X), 6))
    return np.split(X, cuts)


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize(("n", "p"), [(500, 7), (6, 15), (40_000, 12)])
def test_agrees_with_a_two_pass_svd(n, p, scale, offset):
    X = correlated(n, p) + offset
    model = pca_core.fit(in_pieces(X, n), scale=scale)
    assert_is_pca_of(model, X, scale=scale)
    scores = svd_pca(X, scale=scale)[2][:, : model.n_components]
    assert_allclose(
        model.transform(X), scores, atol=1e-6 if offset else 1e-10
    )  # a mean of 1e9 rounds at 1e-7


@pytest.mark.parametrize("scale", [True, False])
def test_without_centring(scale):
    X = correlated(200, 5)
    assert_is_pca_of(pca_core.fit(X, center=False, scale=scale), X, center=False, scale=scale)


@pytest.mark.parametrize(("X", "expected"), [(S, S_EIGENVALUES), (T, T_EIGENVALUES)])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_known_eigenvalues(X, expected, offset):
    assert_allclose(pca_core.fit(X + offset, scale=False).eigenvalues, expected, atol=1e-8)


def test_a_far_first_row_and_a_drifting_mean():
    far = correlated(3000, 4)
    far[0] = [1e7, -3e7, 2e6, 5e7]
    drifting = correlated(3000, 4) + np.linspace(0, 1e6, 3000)[:, None] * [1, 2, 3, 5]
    for X in (far, drifting):
        assert_is_pca_of(pca_core.fit(np.array_split(X, 300), scale=False), X, scale=False)


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
def test_sums_are_float64(dtype):
    assert pca_core.fit(np.array([[100], [-100]], dtype), scale=False).eigenvalues[0] == 20_000


def test_sparse_rows_give_the_dense_model():
    X = correlated(300, 6) * (np.random.default_rng(1).random((300, 6)) < 0.3)
    X[:, 0] += 1e9
    model = pca_core.fit(sparse.csr_matrix(X))
    assert_is_pca_of(model, X)
    assert_allclose(model.transform(sparse.coo_matrix(X)), svd_pca(X)[2][:, : model.n_components], atol=1e-6)


@pytest.mark.parametrize(
    ("rule", "k"),
    [
        ({}, 2),
        ({"variance": 0.5}, 1),
        ({"variance": 4 / 7}, 1),
        ({"variance": 1}, 2),
        ({"min_eigenvalue": 15}, 2),
    ],
)
def test_how_many_components(rule, k):
    assert pca_core.fit(S, scale=False, **rule).n_components == k


def test_ratios_count_the_components_left_out():
    assert pca_core.fit(S, scale=False, components=1).explained_variance_ratio[0] == pytest.approx(4 / 7)


@pytest.mark.parametrize(("value", "reason"), [(0.1, "constant"), (NA, "empty")])
def test_a_column_without_variance_is_skipped_and_named(value, reason):
    X = np.column_stack([T, np.full(6, value)])
    model = pca_core.fit([X[:1], X[1:4], X[4:]], scale=False, components=2)
    assert_allclose(model.eigenvalues, T_EIGENVALUES, atol=1e-8)
    assert model.skipped_columns == {"x3": reason}
    assert_allclose(model.inverse_transform(model.transform(X)), X, atol=1e-12)


def test_tied_loadings_keep_their_signs():
    X = correlated(50, 2) * [1, -1]
    for seed in range(20):
        rows = np.random.default_rng(seed).permutation(X)
        assert (pca_core.fit(in_pieces(rows, seed), components=2).components[:, 0] > 0).all()


def test_no_eigenvalue_is_negative():
    model = pca_core.fit([[0, 1, 0, 7, 0], [2, 0, 3, 4, 5], [4, 0, 0, 6, 7]], scale=False)
    assert_allclose(model.eigenvalues, [18.00624707, 4.66041959, 0, 0, 0], atol=1e-8)
    assert (model.eigenvalues >= 0).all()


def test_whitening_leaves_a_null_component_at_zero():
    scores = pca_core.fit(S, scale=False, components=3).transform(S, whiten=True)
    assert_allclose(scores.var(axis=0, ddof=1), [1, 1, 0], atol=1e-12)


@pytest.mark.parametrize(
    ("missing", "expected"), [("mean", [6.60504121, 1.14495879]), ("drop", [4.16666667, 0.5])]
)
def test_known_answers_with_gaps(missing, expected):
    model = pca_core.fit(GAPPY, scale=False, missing=missing)
    assert_allclose(model.eigenvalues, expected, atol=1e-8)
    assert model.missing == {"x1": 1, "x2": 1}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("scale", [True, False])
def test_gaps_in_any_split_match_pandas(seed, scale):
    X = correlated(400, 6, seed) + 1e6
    X[:, :4][np.random.default_rng(seed).random((400, 4)) < 0.1] = NA
    X[:150, 1] = NA
    frame, pieces = pd.DataFrame(X - 1e6), in_pieces(X, seed)
    assert_is_pca_of(
        pca_core.fit(pieces, scale=scale, missing="mean"), frame.fillna(frame.mean()).to_numpy(), scale=scale
    )
    assert_is_pca_of(
        pca_core.fit(pieces, scale=scale, missing="drop"), frame.dropna().to_numpy(), scale=scale
    )
    expected = np.linalg.eigvalsh(frame.corr() if scale else frame.cov())[::-1].clip(0)
    for missing in ("auto", "pairwise"):
        assert_allclose(pca_core.fit(pieces, scale=scale, missing=missing).eigenvalues, expected, atol=1e-9)


def test_an_impossible_pairwise_matrix_is_said_to_be_so():
    half = np.array([[1, 1, NA], [NA, 1, 1], [1, NA, -1]])
    model = pca_core.fit(np.vstack([half, -half]), missing="pairwise")
    assert_allclose(model.eigenvalues, [2, 2, 0], atol=1e-12)
    assert "negative eigenvalue, -1" in model.notes[0]


@pytest.mark.parametrize("missing", ["mean", "drop", "pairwise"])
def test_integer_weights_equal_repeated_rows(missing):
    rng = np.random.default_rng(0)
    X, weights = correlated(200, 4), rng.integers(0, 5, 200)
    X[rng.random(X.shape) < 0.05] = NA
    repeated = pd.DataFrame(np.repeat(X, weights, axis=0))
    tables = {"mean": repeated.fillna(repeated.mean()), "drop": repeated.dropna(), "pairwise": repeated}
    model = pca_core.fit(in_pieces(np.column_stack([X, weights]), 0), weights="x5", missing=missing)
    assert_allclose(model.eigenvalues, np.linalg.eigvalsh(tables[missing].corr())[::-1], atol=1e-12)
    assert model.n_samples == len(tables[missing])


def test_a_new_row_is_centred_by_the_training_mean():
    scores = pca_core.fit(T, scale=False, components=2).transform([[3, 2]])
    assert_allclose(np.abs(scores), [[3.6053038, 0.04224385]], atol=1e-7)


def test_merging_matches_columns_by_name():
    frame = pd.DataFrame(T, columns=["a", "b"])
    first, second = frame[:4], frame[4:][["b", "a"]].rename(columns={"a": " A"})
    model = pca_core.solve(pca_core.fit(first, scale=False), pca_core.fit(second, scale=False))
    assert model.columns == ("a", "b")
    assert_is_pca_of(model, T, scale=False)
    assert_allclose(model.transform(second), svd_pca(T, scale=False)[2][4:, :1])


def test_counts_past_two_to_the_31():
    digest = pca_core.fit(T, scale=False).digest
    for _ in range(32):
        digest += digest
    model = pca_core.solve(replace(digest))
    assert model.n_samples == 6 * 2**32
    assert_allclose(model.eigenvalues, np.multiply(T_EIGENVALUES, 5 / 6), atol=1e-8)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.empty((0, 2)), {}, "no rows"),
        (T[:1], {}, "only one row"),
        (pd.DataFrame({"name": ["a", "b"]}), {}, "no numeric column"),
        (np.ones((3, 2)), {}, "constant or empty"),
        ([[1, 2], [3, np.inf]], {}, "row 2, column 'x2'.*infinite"),
        ([[1, 2], [3, 1e200]], {}, "row 2, column 'x2'.*limit"),
        (GAPPY, {"missing": "error"}, "row 2, column 'x2'.*missing"),
        ([[1, NA], [2, NA]], {"missing": "drop"}, "--exclude the empty column 'x2'"),
        (T, {"weights": "x1"}, "row 1, column 'x1'.*weight"),
        (T, {"components": 3}, "only 2"),
        (T, {"variance": 85}, "at most 1"),
        (T, {"variance": 0.5, "components": 1}, "give one"),
        (T, {"columns": "nothing"}, "no column matches 'nothing'"),
        (T, {"gamma": 1}, "--gamma needs --kernel"),
        (T, {"n_components": 1}, "unknown option 'n_components'"),
        (np.zeros((2, 200_000)), {"mode": "regular"}, "320 GB.*--mode randomized"),
    ],
)
def test_refusals_say_why(data, options, message):
    with pytest.raises(InputError, match=message):
        pca_core.fit(data, **options)


def test_many_rows_are_scored_and_restored_block_by_block():
    X = correlated(300_000, 4)
    model = pca_core.fit(X, components=4)
    assert_allclose(scores := model.transform(X), svd_pca(X)[2], atol=1e-9)
    assert_allclose(model.inverse_transform(scores), X, atol=1e-9)
    X[299_000, 1] = np.inf
    with pytest.raises(InputError, match="row 299001, column 'x2'"):
        model.transform(X)
