import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import pca_core
from pca_core import InputError
from pca_core.analysis import diagnostics
from tests.reference import correlated


def partial_correlation(X, i, j):
    others = np.column_stack([np.ones(len(X)), np.delete(X, [i, j], axis=1)])
    left = X[:, [i, j]] - others @ np.linalg.lstsq(others, X[:, [i, j]], rcond=None)[0]
    return np.corrcoef(left.T)[0, 1]


@pytest.mark.parametrize("options", [{}, {"scale": False}, {"scale": False, "center": False}])
def test_kmo_and_bartlett_from_their_definitions(options):
    X = np.random.default_rng(0).normal(size=(40, 5)) + np.linspace(0, 2, 40)[:, None]
    model = pca_core.fit(np.column_stack([X, np.full(40, 7)]), **options)
    R = np.corrcoef(X.T)
    assert_allclose(diagnostics.correlation(model)[1], R)

    plain = (R**2).sum(axis=0) - 1
    partial = np.array([sum(partial_correlation(X, i, j) ** 2 for j in range(5) if j != i) for i in range(5)])
    found = diagnostics.adequacy(model)
    assert found.kmo == pytest.approx(plain.sum() / (plain + partial).sum())
    assert_allclose(list(found.kmo_by_column.values()), plain / (plain + partial))
    chi_square = -(39 - 15 / 6) * np.log(np.linalg.det(R))
    bartlett = found.bartlett
    assert_allclose([bartlett.chi_square, bartlett.df], [chi_square, 10])
    assert_allclose(bartlett.p_value, stats.chi2.sf(chi_square, 10))


def test_pairwise_bartlett_counts_the_fewest_shared_rows():
    frame = pd.DataFrame(correlated(100, 3))
    frame.iloc[:10, 0] = frame.iloc[10:15, 1] = np.nan
    found = diagnostics.adequacy(pca_core.fit(frame, missing="pairwise"))
    assert found.bartlett.chi_square == pytest.approx(-(84 - 11 / 6) * np.log(np.linalg.det(frame.corr())))


def test_a_singular_matrix_names_the_columns_to_blame():
    frame = pd.DataFrame(correlated(100, 4), columns=list("abcd")).eval("total = a + c")
    with pytest.raises(InputError, match="singular, with rank 4 for 5 columns") as caught:
        diagnostics.adequacy(pca_core.fit(frame))
    assert [name for name in frame if repr(name) in str(caught.value)] == ["a", "c", "total"]


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (correlated(5, 8), {}, "5 rows are too few for 8 columns"),
        (correlated(9, 1), {}, "only one column"),
        ([[1, 1], [1, -1], [-1, 1], [-1, -1]], {}, "every correlation is 0"),
        (correlated(50, 4), {"mode": "randomized"}, "KMO.*--mode regular"),
        (correlated(50, 4), {"kernel": "rbf"}, "KMO.*without --kernel"),
    ],
)
def test_what_is_undefined_is_explained(X, options, message):
    with pytest.raises(InputError, match=message):
        diagnostics.adequacy(pca_core.fit(X, **options))
