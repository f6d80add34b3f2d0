import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pca_core
from pca_core.analysis import results
from tests.reference import S, correlated, svd_pca


def described(model):
    return json.loads(json.dumps(results.describe(model), allow_nan=False))


def test_the_description_of_a_regular_model():
    X = correlated(50, 4)
    found = described(pca_core.fit(np.column_stack([X, np.full(50, np.nan)]), components=2))
    eigenvalues, components, _ = svd_pca(X)
    expected = {
        "n_samples": 50,
        "n_components": 2,
        "total_variance": 4,
        "mean": X.mean(axis=0),
        "scale": X.std(axis=0, ddof=1),
        "eigenvalues": eigenvalues,
        "explained_variance_ratio": eigenvalues / 4,
        "components": components[:2],
    }
    for key, value in expected.items():
        assert_allclose(found[key], value)
    assert found["columns"] == ["x1", "x2", "x3", "x4"]
    assert (found["skipped_columns"], found["missing"]) == ({"x5": "empty"}, {"x5": 50})
    assert (found["method"], found["notes"], found["unavailable"]) == ({"mode": "regular"}, [], {})
    assert 0 < found["kmo"] < 1
    assert list(found["bartlett"]) == ["chi_square", "df", "p_value"]


@pytest.mark.parametrize(
    ("options", "absent", "why"),
    [
        ({"rotate": "promax"}, "kmo", "singular"),
        ({"sketch": "nystrom"}, "bartlett", "--mode regular"),
        ({"sketch": "sign"}, "loadings", "overestimates"),
        ({"kernel": "rbf"}, "communalities", "--kernel"),
    ],
)
def test_what_is_left_out_has_a_reason(options, absent, why):
    found = described(pca_core.fit(S, components=2, **options))
    assert absent not in found
    assert why in found["unavailable"][absent]


def test_a_number_that_json_lacks_is_null():
    method = {"mode": "regular", "error": np.float64("inf"), "errors": np.array([1, np.nan])}
    found = described(replace(pca_core.fit(S), method=method))["method"]
    assert (found["error"], found["errors"]) == (None, [1, None])


def test_the_leading_part_serves_every_component():
    values = np.array([[0.9, 0], [0.8, 0], [0.1, 0.1], [0.7, 0], [0, -0.3]])
    assert results.Table("column", tuple("abcde"), ("PC1", "PC2"), values).leading(3, 2).rows == tuple("abe")
