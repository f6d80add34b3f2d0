from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import pca_core
from pca_core import InputError, report
from tests.reference import correlated, svd_pca


@pytest.mark.parametrize("huge", [1e4, 1e8, 1e11])
@pytest.mark.parametrize("p", [4, 60])
@pytest.mark.parametrize("place", [0, 2, -1])
def test_whitening_tells_small_components_from_null_ones(huge, p, place):
    X = np.random.default_rng(0).normal(size=(3000, p))
    X = np.insert(X, 0, X[:, 0] + X[:, 2], axis=1)
    X[:, place if place else 4] *= huge
    scores = pca_core.fit(X, scale=False, components=p + 1).transform(X, whiten=True)
    assert_allclose(scores.std(axis=0, ddof=1), [1] * p + [0], atol=1e-6)


def test_a_misspelt_keyword_is_refused():
    X = correlated(20, 3)
    with pytest.raises(InputError, match="unknown option 'whitten'"):
        pca_core.fit(X).transform(X, whitten=True)


@pytest.mark.parametrize("options", [{}, {"mode": "randomized"}, {"kernel": "rbf"}])
def test_weights_must_add_up_to_two(options):
    def fit(total):
        X = np.column_stack([correlated(50, 3), np.full(50, total / 50)])
        return pca_core.fit(X, weights="x4", **options)

    for total in (1 + 1e-15, 1.5):
        with pytest.raises(InputError, match="add up to 2 or more"):
            fit(total)
    assert fit(2 - 1e-15).n_samples == pytest.approx(2)


def test_tables_are_labelled_frames():
    X = correlated(80, 4)
    model, (eigenvalues, _, scores) = (
        pca_core.fit(pd.DataFrame(X, columns=list("abcd")), components=2),
        svd_pca(X),
    )
    correlations = np.corrcoef(X.T, scores[:, :2].T)[:4, 4:]
    expected = pd.DataFrame(correlations, pd.Index(list("abcd"), name="column"), ["PC1", "PC2"])
    pd.testing.assert_frame_equal(model.table("loadings"), expected)
    assert model.table("variance").loc["PC2", "eigenvalue"] == pytest.approx(eigenvalues[1])
    with pytest.raises(InputError, match="the tables are variance, components"):
        model.table("loading")


@pytest.mark.parametrize("options", [{}, {"kernel": "rbf"}, {"by": "<i>g</i>"}, {"categorical": "<i>g</i>"}])
def test_a_notebook_shows_a_model_and_names_stay_text(options):
    frame = pd.DataFrame(correlated(80, 30)).rename(columns=lambda j: f"<script>{j}&")
    model = pca_core.fit(frame.assign(**{"<i>g</i>": ["<u>", "v"] * 40}), components=3, **options)
    card = ElementTree.fromstring(model._repr_html_().replace("<br>", "<br/>"))
    assert not {node.tag for node in card.iter()} & {"script", "i", "u"}
    text = "".join(card.itertext())
    assert f"{model.explained_variance_ratio[:3].sum():.1%}" in text
    assert ("<script>" in text and "Loadings (12 x 3 of 3" in text) == ("kernel" not in options)


@pytest.mark.parametrize("name", report.PLOTS)
def test_each_plot_is_drawn_on_the_axes_given(name):
    frame, (other, ax) = pd.DataFrame(correlated(60, 5)), Figure().subplots(2)
    assert pca_core.fit(frame, components=2).plot(name, frame, ax) is ax
    assert (ax.has_data(), other.has_data()) == (True, False)
