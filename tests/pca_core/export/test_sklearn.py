import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import pca_core
from pca_core import InputError
from tests.commands import python
from tests.reference import S, correlated, svd_pca

pytestmark = pytest.mark.filterwarnings("error", "ignore::pca_core.Note")


def gappy():
    X = correlated(200, 6)
    X[np.random.default_rng(0).random(X.shape) < 0.05] = np.nan
    return X


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scale": False},
        {"center": False},
        {"center": False, "scale": False},
        {"missing": "pairwise"},
        {"rotate": "varimax"},
        {"rotate": "promax", "center": False},
        {"mode": "randomized"},
    ],
)
def test_the_pipeline_gives_our_scores_and_our_rows(options, whiten):
    X = gappy()
    model = pca_core.fit(X, components=3, **options)
    pipeline, scores = model.to_sklearn(whiten), model.transform(X, whiten=whiten)
    assert_allclose(pipeline.transform(X), scores, rtol=0, atol=1e-10)
    assert_allclose(pipeline.inverse_transform(scores), model.inverse_transform(scores, whiten), atol=1e-10)


def test_the_pca_step_is_what_scikit_learn_would_have_fitted():
    X = correlated(100, 5)
    ours, theirs = pca_core.fit(X, components=2, scale=False).to_sklearn(), PCA(2).fit(X)
    for name in ("components_", "explained_variance_ratio_", "singular_values_", "noise_variance_"):
        assert_allclose(getattr(ours["pca"], name), getattr(theirs, name))


def test_frames_with_columns_that_the_fit_left_out():
    frame = pd.DataFrame(gappy(), columns=list("abcdef")).assign(name="x", same=1.0, id=range(200))
    model = pca_core.fit(frame, exclude="id")
    shuffled = frame.iloc[:, ::-1]
    assert_allclose(model.to_sklearn().transform(shuffled), model.transform(frame), rtol=0, atol=1e-10)


def test_an_array_with_a_constant_column():
    X = np.insert(correlated(50, 4), 1, 3.0, axis=1)
    model = pca_core.fit(X)
    assert_allclose(model.to_sklearn().transform(X), model.transform(X), rtol=0, atol=1e-10)


def test_columns_in_another_order_are_never_misread():
    frame = pd.DataFrame(correlated(50, 3), columns=list("abc"))
    model = pca_core.fit(frame)
    assert_allclose(model.to_sklearn().transform(frame), model.transform(frame), rtol=0, atol=1e-10)
    with pytest.raises(ValueError, match="same order"):
        model.to_sklearn().transform(frame[list("cba")])


def test_a_gap_is_not_filled_under_missing_drop():
    with pytest.raises(ValueError, match="NaN"):
        pca_core.fit(gappy(), missing="drop").to_sklearn().transform(gappy())


def test_a_null_component_whitens_to_zero():
    assert not pca_core.fit(S, components=3).to_sklearn(whiten=True).transform(S)[:, 2].any()


def test_a_pipeline_that_selects_nothing_holds_nothing_of_ours():
    frame = pd.DataFrame(gappy(), columns=list("abcdef"))
    assert b"pca_core" not in pickle.dumps(pca_core.fit(frame, components=2, rotate="promax").to_sklearn())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "rbf"}, "to_sklearn.*--kernel"),
        ({"na_values": "-200"}, "--na-values -200"),
        ({"sketch": "sign", "components": 2}, "--whiten"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        pca_core.fit(correlated(30, 4), **options).to_sklearn(whiten=True)


def test_without_scikit_learn(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(InputError, match=r"/.*\[sklearn\]"):
        pca_core.fit(S).to_sklearn()


@pytest.mark.parametrize("names", [["x1", "x2", "x3"], [0, 1, 2], [2, 0, 1], [1.5, 10, 20]])
def test_numbered_columns_are_matched_by_name(names):
    frame = pd.DataFrame(correlated(50, 3), columns=names)
    model = pca_core.fit(frame)
    arrays = [frame.to_numpy()] * (names[0] in ("x1", 0))
    for rows in (frame, frame.iloc[:, ::-1], frame.rename(columns=str), *arrays):
        assert_allclose(model.to_sklearn().transform(rows), model.transform(frame), rtol=0, atol=1e-10)
    with pytest.raises(ValueError, match="columns are missing"):
        model.to_sklearn().transform(frame.iloc[:, 1:])
    if not arrays:  # by place, its columns would be labelled 0, 1, 2
        with pytest.raises(AttributeError, match="rename"):
            model.to_sklearn().transform(frame.to_numpy())


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (pd.DataFrame(correlated(50, 4), columns=["x1", "x2", "x3", "y"]), {"exclude": "y"}),
        (correlated(50, 4), {"exclude": "x1"}),
        (correlated(50, 4), {"exclude": "x4"}),
        (correlated(50, 4), {"columns": "x3,x1"}),
        (pd.DataFrame(gappy(), columns=list("abcdef")).astype("Float64"), {}),
        (pd.DataFrame(gappy(), columns=list("abcdef")).astype("Float64").assign(name="x"), {}),
    ],
)
def test_the_pipeline_takes_the_table_that_was_fitted(data, options):
    model = pca_core.fit(data, **options)
    assert_allclose(model.to_sklearn().transform(data), model.transform(data), rtol=0, atol=1e-10)
    assert len(model.to_sklearn().get_feature_names_out()) == model.n_components


def test_a_pipeline_that_selects_can_be_saved():
    X = correlated(50, 4)
    pipeline = pickle.loads(pickle.dumps(pca_core.fit(X, exclude="x1", components=2).to_sklearn()))
    assert_allclose(pipeline.transform(X), svd_pca(X[:, 1:])[2][:, :2], rtol=0, atol=1e-10)


def test_pickles_load_and_score_without_mrpca(tmp_path):
    X = correlated(50, 4)
    frame, cases = pd.DataFrame(X, columns=list("abcd")), []
    for data, options in [
        (X, {}),
        (X, {"exclude": "x2", "missing": "mean"}),
        (frame, {"exclude": "a", "rotate": "promax", "components": 2}),
        (pd.DataFrame(X), {}),
    ]:
        model = pca_core.fit(data, **options)
        cases.append((model.to_sklearn(whiten=True), data, np.asarray(model.transform(data, whiten=True))))
    (tmp_path / "cases").write_bytes(pickle.dumps(cases))
    program = """if True:
        import pickle, sys
        sys.modules["pca_core"] = None
        for pipeline, rows, scores in pickle.load(open("cases", "rb")):
            assert abs(pipeline.transform(rows) - scores).max() < 1e-10
    """
    python("-c", program, cwd=tmp_path)


def test_a_pickle_refuses_a_gap_that_it_cannot_predict():
    with pytest.raises(ValueError, match="NaN"):
        pickle.loads(pickle.dumps(pca_core.fit(gappy()).to_sklearn())).transform(gappy())


@pytest.mark.parametrize("options", [{}, {"rotate": "varimax"}, {"exclude": "x1", "center": False}])
def test_fitting_again_changes_no_step(options):
    X, other = correlated(50, 4), correlated(60, 4, seed=1)
    model = pca_core.fit(X, components=2, **options)
    pipeline, scores = model.to_sklearn(whiten=True), model.transform(other, whiten=True)
    assert_allclose(clone(pipeline).fit(other).transform(other), scores, rtol=0, atol=1e-10)
    search = GridSearchCV(make_pipeline(pipeline, Ridge()), {"ridge__alpha": [1, 2]}).fit(other, other[:, 0])
    assert_allclose(search.best_estimator_[0].transform(other), scores, rtol=0, atol=1e-10)
    with pytest.raises(ValueError, match="frozen"):
        pipeline.set_params(pca__n_components=1)


def test_a_pipeline_that_selects_gives_frames_when_asked():
    frame = pd.DataFrame(correlated(50, 4), columns=list("abcd"), index=range(7, 57))
    model = pca_core.fit(frame, exclude="b", components=2, missing="mean")
    with pytest.warns(UserWarning, match="was fitted without feature names"):
        scores = model.to_sklearn().set_output(transform="pandas").transform(frame)
    pd.testing.assert_frame_equal(scores.set_axis(["PC1", "PC2"], axis=1), model.transform(frame))
