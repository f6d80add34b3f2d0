import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import pca_core
from pca_core import InputError
from tests.reference import assert_is_pca_of, correlated, svd_pca

LOGGED = np.abs(correlated(200, 4)) / 10
X = np.column_stack([np.exp(LOGGED[:, 0]), LOGGED[:, 1], np.expm1(LOGGED[:, 2:])])
FRAME = pd.DataFrame(X, columns=["price", "age", "n_a", "n_b"])
LOGS = {"log": "Price", "log1p": "n_*"}


@pytest.mark.parametrize("mode", ["regular", "randomized"])
def test_logs_are_taken_before_fitting_and_scoring_and_undone_after(mode):
    model = pca_core.fit(FRAME, components=4, mode=mode, **LOGS)
    assert_is_pca_of(model, LOGGED)
    assert_allclose(scores := model.transform(FRAME), svd_pca(LOGGED)[2], atol=1e-8)
    assert_allclose(model.inverse_transform(scores), X, rtol=1e-9)


def test_landmarks_are_given_and_shown_in_the_inputs_units():
    model = pca_core.fit(FRAME, kernel="rbf", landmarks=FRAME[:20], **LOGS)
    assert_allclose(model.landmarks, X[:20])
    assert_allclose(
        model.eigenvalues, pca_core.fit(LOGGED, kernel="rbf", landmarks=LOGGED[:20]).eigenvalues, atol=1e-9
    )


def test_sparse_rows_take_log1p_and_are_left_as_they_were():
    mask = np.random.default_rng(0).random(X.shape) < 0.2
    rows = sparse.csr_array(np.expm1(LOGGED) * mask)
    assert_is_pca_of(pca_core.fit(rows, log1p="*"), LOGGED * mask)
    assert_allclose(rows.toarray(), np.expm1(LOGGED) * mask)


def test_gap_codes_come_before_logs():
    model = pca_core.fit(FRAME.assign(price=[-1, *X[1:, 0]]), na_values=[-1], missing="drop", **LOGS)
    assert_is_pca_of(model, LOGGED[1:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"log": "age"}, "row 8, column 'age': --log needs values above 0, not 0; use --log1p"),
        ({"log1p": "price"}, "row 3, column 'price': --log1p needs values above -1, not -1;"),
        ({"log": "n_a", "log1p": "n_*"}, "both name 'n_a'"),
        ({"log": "height"}, "--log: no column matches"),
    ],
)
def test_a_value_out_of_range_is_an_error_with_its_place(options, message):
    frame = FRAME.copy()
    frame.loc[7, "age"], frame.loc[2, "price"] = 0, -1
    with pytest.raises(InputError, match=message):
        pca_core.fit(frame, **options)


def test_only_sums_of_one_recipe_add():
    first = pca_core.fit(FRAME[:80], **LOGS)
    second = pca_core.fit(FRAME[80:].iloc[:, ::-1].rename(columns=str.upper), log="pr*", log1p="n_b,n_a")
    assert_is_pca_of(pca_core.solve(first, second), LOGGED)
    with pytest.raises(InputError, match="different --log and --log1p"):
        pca_core.solve(first, pca_core.fit(FRAME[80:]))
    with pytest.raises(InputError, match="cannot export --log"):
        first.to_sklearn()
