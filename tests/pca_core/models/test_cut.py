import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine

import pca_core
from pca_core import InputError
from pca_core.analysis import remarks
from pca_core.models import noise
from tests.reference import correlated, holed

WINE = load_wine().data


def planted(n, p, seed=0):
    rng = np.random.default_rng(seed)
    return 0.4 * rng.normal(size=(n, 3)) @ rng.normal(size=(3, p)) + rng.normal(size=(n, p))


def test_the_ceilings_of_wine_are_those_of_psych():
    assert_allclose(noise.ceilings(178, 13)[:4], [1.590, 1.435, 1.328, 1.239], atol=0.006)


@pytest.mark.parametrize(("n", "p"), [(30, 3), (12, 40), (400, 70), (70, 200), (10, 1100)])
def test_the_ceilings_are_the_95th_percentiles_of_noise(n, p):
    X = np.random.default_rng(1).normal(size=(300, n, p))
    X = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True) / n**0.5
    drawn = np.linalg.svd(X, compute_uv=False)[:, : min(n - 1, p) // 2 + 1] ** 2
    errors = noise.ceilings(n, p)[: drawn.shape[1]] - np.quantile(drawn, 0.95, axis=0)
    assert np.abs(errors / drawn.std(axis=0)).max() < 0.8


@pytest.mark.parametrize(
    ("X", "options"),
    [
        (WINE, {}),
        (holed(planted(400, 30), 0.3), {}),
        (planted(80, 5000), {}),
        (planted(700, 1100), {}),
        (planted(2000, 300), {"mode": "randomized"}),
    ],
    ids=["wine", "gaps", "few rows", "wide", "randomized"],
)
def test_parallel_analysis_keeps_three(X, options):
    model = pca_core.fit(X, components="parallel", **options)
    assert model.n_components == 3
    assert remarks.on_cut(model) == []


def test_the_default_says_what_is_noise_and_solve_can_drop_it():
    model = pca_core.fit(WINE)
    assert remarks.on_cut(model) == [
        "PC4 to PC6 are no larger than noise; --components parallel keeps only those above it."
    ]
    assert pca_core.solve(model, components="parallel").n_components == 3


def test_pure_noise_keeps_one_component_and_says_what_it_is():
    model = pca_core.fit(np.random.default_rng(0).normal(size=(300, 8)), components="parallel")
    assert (model.n_components, remarks.on_cut(model)) == (1, ["PC1 is no larger than noise."])


@pytest.mark.parametrize(
    "options", [{"scale": False}, {"center": False}, {"kernel": "rbf"}, {"variance": 0.9}]
)
def test_parallel_analysis_is_of_correlations(options):
    with pytest.raises(InputError, match="--components"):
        pca_core.fit(WINE, components="parallel", **options)


def test_a_cut_through_a_tie_is_pointed_out():
    X = np.vstack([np.eye(5), -np.eye(5)]) * [5, 2, 2, 2, 1]
    (remark,) = remarks.on_cut(pca_core.fit(X, components=2, scale=False))
    assert "PC2 to PC4 have tied eigenvalues" in remark
    assert remarks.on_cut(pca_core.fit(X, components=4, scale=False)) == []


def as_list(X):
    return pa.table({"v": pa.array(list(X), pa.list_(pa.float32())), "price": np.arange(len(X)) * 1e-12})


@pytest.mark.parametrize(("form", "name"), [(np.asarray, "x{}"), (pd.DataFrame, "{}"), (as_list, "v[{}]")])
@pytest.mark.parametrize("options", [{}, {"mode": "randomized"}, {"kernel": "rbf"}], ids=str)
def test_dead_dimensions_of_a_vector_are_constant(form, name, options):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(300, 48)) * np.r_[[0.05] * 45, 1e-33, 2e-9, 1e-6]).astype(np.float32)
    model = pca_core.fit(form(X), components=5, **options)
    assert model.skipped_columns == {name.format(j + (form is np.asarray)): "constant" for j in (45, 46)}
    noisy = X + (1e-7 * rng.normal(size=X.shape)).astype(np.float32)
    before, after = (
        np.array(pd.DataFrame(pa.table(x).to_pandas() if form is as_list else x), float)
        for x in (model.transform(form(rows), outliers=True) for rows in (X, noisy))
    )
    assert np.abs(after - before)[:, :5].max() < 0.3
    assert (after[:, -1] != before[:, -1]).mean() < 0.02


@pytest.mark.parametrize("values", [[1e-162, 3e-162, 2e-162], [1e-162, -1e-162, 0], [1e-158, 3e-158, 2e-158]])
def test_a_column_too_small_to_square_is_said_to_be_so(values):
    model = pca_core.fit(np.column_stack([correlated(3, 2), values]))
    assert model.columns == ("x1", "x2")
    assert "'x3' vary by under 1e-150, too little to square" in model.notes[0]


def test_integers_past_the_digits_of_float64_are_not_just_called_constant():
    frame = pd.DataFrame(correlated(40, 2)).assign(load=1_700_000_000_000_000_000 + np.arange(40) % 7)
    assert (
        "16 digits of float64: subtract an offset"
        in pca_core.fit(frame, columns="0,1,load").skipped_columns["load"]
    )
    model = pca_core.fit(frame.assign(load=frame.load + np.arange(40) % 5 * 500), columns="0,1,load")
    assert "'load' vary only in the last of float64's 16 digits" in model.notes[0]
