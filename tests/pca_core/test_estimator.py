import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn import decomposition
from sklearn.datasets import load_digits, load_wine
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import pca_core
from pca_core import PCA
from tests.commands import python
from tests.reference import correlated, holed, svd_pca

ARRAYS = ("components_", "explained_variance_", "explained_variance_ratio_", "singular_values_", "mean_")
NUMBERS = ("noise_variance_", "n_components_", "n_samples_", "n_features_in_")


def assert_close(ours, theirs, tolerance=1e-9):
    assert np.shape(ours) == np.shape(theirs)
    assert_allclose(ours, theirs, rtol=0, atol=tolerance * np.abs(theirs).max(initial=0))


def assert_same_fit(ours, theirs, tolerance=1e-9):
    for name in ARRAYS + NUMBERS:
        assert_close(getattr(ours, name), getattr(theirs, name), tolerance)


def full(n_components=None, **parameters):
    return decomposition.PCA(n_components, svd_solver="full", **parameters)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [PCA(), PCA(2, whiten=True, scale=True, rotate="varimax")], ids=repr)
def test_scikit_learns_own_checks(estimator):
    results = check_estimator(estimator)
    assert len(results) > 50
    assert [
        x["check_name"] for x in results if x["status"] != "passed" and "array_api" not in x["check_name"]
    ] == []


def test_it_has_scikit_learns_parameters_and_defaults():
    assert PCA().get_params() == decomposition.PCA().get_params() | {"scale": False, "rotate": None}


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("k", [None, 0, 1, 3, 0.9, "mle"])
def test_dense_rows(k, whiten):
    X, new = np.split(correlated(230, 8), [200])
    ours, theirs = PCA(k, whiten=whiten), full(k, whiten=whiten)
    assert_close(ours.fit_transform(X), theirs.fit_transform(X))
    assert_same_fit(ours, theirs)
    assert_close(T := ours.transform(new), theirs.transform(new))
    assert_close(
        ours.inverse_transform(T), theirs.inverse_transform(T) if k != 0 else np.tile(X.mean(0), (30, 1))
    )
    assert_close(ours.score_samples(new), theirs.score_samples(new))
    assert_close(ours.get_covariance(), theirs.get_covariance())
    assert list(ours.get_feature_names_out()) == list(theirs.get_feature_names_out())


@pytest.mark.parametrize("solver", ["auto", "full", "arpack", "randomized"])
@pytest.mark.parametrize("shape", [(20, 50), (30, 1200), (30, 5200)])
def test_wide_rows(shape, solver):
    X = np.random.default_rng(0).normal(size=shape) + 3
    ours, theirs = PCA(5, svd_solver=solver).fit(X), full(5).fit(X)
    assert_same_fit(ours, theirs)
    assert_close(ours.transform(X), theirs.transform(X))


def test_very_many_columns_and_rows_are_sketched():
    X = sparse.random(1100, 5100, density=0.002, random_state=0) @ sparse.diags(0.9 ** np.arange(5100) + 1e-3)
    ours = PCA(3, random_state=1).fit(X)
    assert ours.model_.method["mode"] == "randomized"
    assert_same_fit(ours, decomposition.PCA(3, random_state=0).fit(X), 1e-4)


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_sparse_rows(form):
    X = correlated(300, 40) * (np.random.default_rng(1).random((300, 40)) < 0.1)
    X[:, 7] = 0
    ours, theirs = PCA(6).fit(form(X)), full(6).fit(X)
    assert_same_fit(ours, theirs)
    assert_close(ours.transform(form(X)), theirs.transform(X))


@pytest.mark.parametrize("shape", [(300, 6), (2500, 130)])
def test_float32_stays_float32(shape):
    X = correlated(*shape).astype(np.float32)
    ours, theirs = PCA(4).fit(X), full(4).fit(X.astype(float))
    assert {getattr(ours, name).dtype for name in ARRAYS} == {ours.transform(X).dtype} == {X.dtype}
    assert_same_fit(ours, theirs, 1e-6)
    assert_close(ours.transform(X), theirs.transform(X), 1e-5)


@pytest.mark.parametrize(("X", "rank"), [(load_digits().data, 61), (correlated(12, 30), 11)])
def test_components_without_variance_complete_the_basis(X, rank):
    ours, theirs, new = PCA().fit(X), full().fit(X), X[:5] + 1
    assert (ours.n_components_, ours.model_.n_components) == (theirs.n_components_, rank)
    assert_close(ours.explained_variance_, theirs.explained_variance_)
    assert_close(ours.components_[:rank], theirs.components_[:rank], 1e-7)
    assert_close(ours.components_ @ ours.components_.T, np.eye(ours.n_components_))
    assert_close(T := ours.transform(new), (new - X.mean(axis=0)) @ ours.components_.T)
    assert_close(ours.inverse_transform(T), T @ ours.components_ + X.mean(axis=0))
    assert not ours.set_params(whiten=True).transform(new)[:, rank:].any()


@pytest.mark.parametrize("seed", range(6))
def test_partial_fit_is_fit_however_the_rows_are_cut(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, p := (7, 90, 1100)[seed % 3])) * rng.uniform(1, 9, p) + 1e6
    ours = PCA(4)
    for rows in np.split(X, [1, 3, *np.sort(rng.choice(range(4, 60), 3, replace=False))]):
        ours = pickle.loads(pickle.dumps(ours.partial_fit(rows)))
    assert_same_fit(ours, full(4).fit(X), 1e-7)


def test_partial_fit_goes_on_from_fit_with_or_without_weights():
    X, counts = correlated(90, 5), np.append(np.arange(40) % 4, np.ones(50, int))
    ours = PCA(2).fit(X[:40], sample_weight=counts[:40]).partial_fit(X[40:])
    assert_same_fit(ours, full(2).fit(X.repeat(counts, axis=0)))


def test_too_few_rows_wait_for_more():
    X = correlated(30, 5)
    ours = PCA(3).partial_fit(X[:2])
    with pytest.raises(NotFittedError, match="n_components=3 must be between 0 and"):
        ours.transform(X)
    assert_same_fit(ours.fit(X[10:]), full(3).fit(X[10:]))


def test_scale_is_correlation_pca_and_the_density_keeps_its_units():
    X = correlated(100, 5)
    ours, (eigenvalues, components, scores) = PCA(scale=True).fit(X), svd_pca(X)
    assert_close(ours.explained_variance_, eigenvalues)
    assert_close(ours.components_, components)
    assert_close(ours.transform(X), scores)
    assert_close(ours.score_samples(X), stats.multivariate_normal(X.mean(axis=0), np.cov(X.T)).logpdf(X))


@pytest.mark.parametrize("rotate", ["varimax", "promax"])
def test_rotated_attributes_describe_the_rotated_scores(rotate):
    X = correlated(100, 6)
    ours, plain = PCA(3, scale=True, rotate=rotate).fit(X), PCA(3, scale=True).fit(X)
    assert_close(T := ours.transform(X), pca_core.fit(X, components=3, rotate=rotate).transform(X))
    assert_close(T, stats.zscore(X, ddof=1) @ ours.components_.T)
    assert_close(ours.explained_variance_, T.var(axis=0, ddof=1))
    assert_close(ours.inverse_transform(T), plain.inverse_transform(plain.transform(X)))
    assert_close(ours.score_samples(X), plain.score_samples(X))


def test_gaps():
    X = holed(correlated(300, 5), 0.05)
    ours = PCA(2, scale=True).fit(X)
    assert_close(ours.explained_variance_, np.linalg.eigvalsh(pd.DataFrame(X).corr())[:-3:-1])
    assert_close(ours.transform(X), pca_core.fit(X, components=2).transform(X))


def test_every_column_of_a_frame_counts_and_keeps_its_name():
    frame = pd.DataFrame(correlated(50, 2), columns=["a", "b"], index=range(5, 55)).assign(user_id=range(50))
    frame.loc[7, "a"] = -9999
    ours, theirs = (x.set_output(transform="pandas").fit(frame) for x in (PCA(2), full(2)))
    pd.testing.assert_frame_equal(ours.transform(frame), theirs.transform(frame))
    assert ours.model_.columns == ("a", "b", "user_id")
    with pytest.raises(ValueError, match="same order"):
        ours.transform(frame.iloc[:, ::-1])


def test_in_a_grid_search_on_two_processes():
    X, y = load_wine(return_X_y=True)
    ours, theirs = (
        GridSearchCV(
            make_pipeline(step, RidgeClassifier()),
            {"pca__n_components": [1, 3, 6]},
            n_jobs=jobs,
            error_score="raise",
        ).fit(X, y)
        for step, jobs in ((PCA(whiten=True), 2), (full(whiten=True), 1))
    )
    assert_close(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    assert_same_fit(ours.best_estimator_["pca"], theirs.best_estimator_["pca"])


@pytest.mark.parametrize(
    ("parameters", "X", "weights", "message"),
    [
        ({"n_components": 4}, correlated(9, 3), None, "n_components=4 must be between 0 and"),
        ({"n_components": "mle"}, correlated(3, 9), None, "only supported if n_samples >= n_features"),
        ({"rotate": "oblimin"}, correlated(9, 3), None, "'rotate' parameter"),
        ({}, correlated(9, 3) * [1, np.inf, 1], None, "infinity .* column 'x2'"),
        ({}, correlated(9, 3), np.full(9, 1 / 9), "the weights add up to 1"),
    ],
)
def test_refusals(parameters, X, weights, message):
    with pytest.raises(ValueError, match=message):
        PCA(**parameters).fit(X, sample_weight=weights)


def test_a_change_that_transform_would_ignore_is_refused():
    with pytest.raises(ValueError, match="read-only"):
        PCA().fit(correlated(9, 3)).components_[0] *= -1


def test_scikit_learn_is_imported_on_use(monkeypatch):
    python("-c", "import sys; from pca_core import *; assert 'sklearn' not in sys.modules")
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(pca_core.InputError, match=r"\[sklearn\]"):
        pca_core.PCA()
