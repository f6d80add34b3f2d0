from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import pca_core
from pca_core import InputError, methods
from pca_core.features.block import Block
from pca_core.methods.base import Options
from pca_core.methods.randomized import fitting
from pca_core.tables.memory import MemorySource
from tests.reference import S_EIGENVALUES, T_EIGENVALUES, S, T, assert_is_pca_of, correlated, svd_pca

NA = np.nan
RANKS = np.arange(1.0, 601)
SPECTRA = {
    "1/i": 1 / RANKS,
    "1/i^2": RANKS**-2,
    "rank 20 plus noise": 1 + np.where(RANKS <= 20, 2000 / RANKS, 0),
    "1/sqrt(i)": RANKS**-0.5,
    "flat": np.ones(600),
}


@cache
def table(spectrum):
    rng = np.random.default_rng(0)
    X = (
        rng.normal(size=(2000, 600))
        * np.sqrt(SPECTRA[spectrum])
        @ np.linalg.qr(rng.normal(size=(600, 600)))[0]
    )
    X.flags.writeable = False
    return X


def fit(data, **options):
    return pca_core.fit(data, mode="randomized", **options)


class Watched(MemorySource):
    """A source that keeps its passes, and whose sample a test can choose."""

    def __init__(self, data, sample=None, **options):
        self.options = Options.of({"mode": "randomized", **options})
        super().__init__(data, self.options)
        self.passes = []
        if sample is not None:
            self.sample = lambda: Block(sample)

    def summarize(self, summarizer):
        self.passes.append(summarizer)
        return super().summarize(summarizer)

    def fit(self):
        return pca_core.Model.of_solution(methods.fit(self, self.options))


def accuracy(model, X, scale=True, center=True):
    """The variance captured, as a share of the best possible, and the worst kept eigenvalue's error."""
    Z = (X - X.mean(axis=0) * center) / (X.std(axis=0, ddof=1) if scale else 1)
    A = Z.T @ Z / (len(X) - 1)
    exact, V = np.linalg.eigvalsh(A)[::-1][: model.n_components], model.components
    assert model.total_variance == pytest.approx(A.trace())
    assert_allclose(V @ V.T, np.eye(len(V)), atol=1e-9)
    assert (model.eigenvalues[: len(V)] <= exact * (1 + 1e-7)).all()
    return np.trace(V @ A @ V.T) / exact.sum(), (1 - model.eigenvalues[: len(V)] / exact).max()


def assert_same_model(a, b, tolerance=1e-9):
    assert_allclose(a.eigenvalues, b.eigenvalues, rtol=0, atol=tolerance * a.eigenvalues[0])
    assert_allclose(a.components, b.components, rtol=0, atol=100 * tolerance)


@pytest.mark.parametrize("spectrum", ["1/i", "1/i^2", "rank 20 plus noise"])
@pytest.mark.parametrize(("scale", "offset"), [(False, 0), (False, 1e9), (True, 0), (True, 1e9)])
def test_the_defaults_and_one_pass_are_accurate(spectrum, scale, offset):
    X = table(spectrum) * (np.logspace(-3, 6, 600) if scale else 1) + offset
    model = fit(X, components=20, scale=scale)
    captured, error = accuracy(model, X - offset, scale)
    assert captured >= 0.999
    assert error <= 0.001
    assert model.method["passes"] <= 4
    assert model.method["converged"]
    assert not model.notes
    assert accuracy(fit(X, components=20, scale=scale, passes=1), X - offset, scale)[0] >= 0.99


@pytest.mark.parametrize("spectrum", ["1/i", "1/sqrt(i)", "flat"])
@pytest.mark.parametrize("passes", [1, 2, 4])
def test_the_estimate_covers_the_error(spectrum, passes):
    source = Watched(table(spectrum), components=10, scale=False, passes=passes)
    model = source.fit()
    assert len(source.passes) == model.method["passes"] == passes
    assert accuracy(model, table(spectrum), scale=False)[1] <= model.method["error_estimate"]


@pytest.mark.parametrize("spectrum", ["flat", "1/sqrt(i)"])
@pytest.mark.parametrize("span_columns", [100, 1600])
def test_a_flat_spectrum_takes_the_passes_that_it_needs(spectrum, span_columns, monkeypatch):
    monkeypatch.setattr(fitting, "SPAN_COLUMNS", span_columns)
    model = fit(table(spectrum), components=10)
    assert accuracy(model, table(spectrum))[1] <= model.method["error_estimate"] <= 0.001


def test_a_fit_that_misses_its_tolerance_fails_unless_the_passes_were_asked_for(monkeypatch):
    monkeypatch.setattr(fitting, "MAX_PASSES", 3)
    with pytest.raises(InputError, match="after 3 passes.*--passes 3"):
        fit(table("flat"), components=10)
    assert "did not converge in 3 passes" in fit(table("flat"), components=10, passes=3).notes[0]


def test_auto_turns_exact_if_the_share_is_out_of_a_sketchs_reach(monkeypatch):
    monkeypatch.setattr(methods.choice, "AUTO_COLUMNS", 100)
    monkeypatch.setattr(methods.regular, "FEW_ROWS", 10)
    assert_is_pca_of(pca_core.fit(table("flat"), variance=0.99), table("flat"))


@pytest.mark.parametrize("scale", [True, False])
def test_without_centring(scale):
    X = table("1/i") + np.linspace(-0.1, 0.1, 600)
    assert accuracy(fit(X, components=5, center=False, scale=scale), X, scale, center=False)[1] <= 0.001


@pytest.mark.parametrize(("n", "p"), [(300, 12), (12, 300)])
@pytest.mark.parametrize("scale", [True, False])
def test_one_pass_is_exact_when_the_rank_fits_in_the_sketch(n, p, scale):
    X = correlated(n, p)
    model = fit(X, components=5, scale=scale)
    assert model.method["passes"] == 1
    assert_is_pca_of(model, X, scale=scale)


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_the_split_does_not_matter(scale, offset):
    X = table("1/i") + offset + np.linspace(0, 1, 2000)[:, None]
    whole, cut = (
        Watched(data, X[::9], components=8, scale=scale) for data in (X, np.split(X, [1, 3, 700, 701]))
    )
    assert_same_model(whole.fit(), cut.fit(), 1e-12)


def test_the_seed_matters_and_repeats():
    a, b, c = (fit(table("1/i"), components=3, seed=seed).eigenvalues for seed in (1, 1, 2))
    assert (a == b).all()
    assert (a != c).any()


@pytest.mark.parametrize("spread", [1e-12, 1e12])
@pytest.mark.parametrize("unseen", [1, 40, 300])
def test_a_misleading_sample_costs_passes_and_no_accuracy(spread, unseen):
    """The columns that the sample shows as constant hold a component, uncorrelated with all the others."""
    X = table("1/i^2").copy()
    basis = np.linalg.qr(np.column_stack([np.ones(2000), X, np.random.default_rng(1).normal(size=2000)]))[0]
    X[:, :unseen] = spread * basis[:, -1:]
    sample = X[:50].copy()
    sample[:, :unseen] = 0
    model = Watched(X, sample, components=8).fit()
    assert model.method["converged"]
    assert accuracy(model, X)[1] <= 0.001
    hasty = Watched(X, sample, components=8, passes=1).fit()
    assert accuracy(hasty, X)[1] <= 1.2 * hasty.method["error_estimate"]


@pytest.mark.parametrize("rows", [0, 1, 2])
def test_a_sample_of_hardly_any_rows(rows):
    X = table("1/i^2") * np.logspace(-3, 6, 600) + 1e6
    assert accuracy(Watched(X, X[:rows], components=5).fit(), X)[1] <= 0.001


@pytest.mark.parametrize("seed", range(12))
def test_passes_that_use_up_every_direction(seed):
    rng = np.random.default_rng(seed)
    p = int(rng.integers(60, 500))
    X = rng.normal(size=(int(rng.integers(40, 900)), p)) * np.arange(1, p + 1) ** -rng.uniform(0, 0.6)
    X[:, rng.random(p) < 0.05] = 1
    rule = rng.choice([{}, {"variance": 0.5}, {"components": 30}, {"components": 10, "passes": 12}])
    model = pca_core.fit(X, mode="randomized", scale=False, **rule)
    exact = np.linalg.svd(X - X.mean(axis=0), compute_uv=False) ** 2 / (len(X) - 1)
    assert model.eigenvalues[: model.n_components] == pytest.approx(exact[: model.n_components], rel=1e-3)


def test_the_85_percent_rule_grows_the_sketch():
    source = Watched(table("1/i"), scale=False)
    model, exact = source.fit(), svd_pca(table("1/i"), scale=False)[0]
    assert model.n_components == np.searchsorted(np.cumsum(exact) / exact.sum(), 0.85) + 1
    assert len(source.passes) <= 6
    assert model.method["converged"]


@pytest.mark.parametrize("rule", [{"variance": 0.95}, {"min_eigenvalue": 0.3}])
def test_a_sketch_that_runs_out_reports_what_it_reached(rule):
    source = Watched(table("flat"), extra_components=0, **rule)
    model = source.fit()
    assert (source.passes[0].size, model.n_components) == (25, 400)
    reached = model.explained_variance_ratio.sum()
    assert reached <= model.transform(table("flat")).var(axis=0, ddof=1).sum() / 600 < 0.95
    assert f"400 components reach {reached:.1%}" in model.notes[-1]


def test_a_threshold_that_only_later_passes_reach():
    exact = svd_pca(table("1/sqrt(i)"), scale=False)[0]
    assert fit(table("1/sqrt(i)"), scale=False, min_eigenvalue=exact[:2].mean()).n_components == 1


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("X", "expected"), [(S, S_EIGENVALUES), (T, T_EIGENVALUES)])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_known_eigenvalues(X, expected, offset, form):
    model = fit([form(X[:1] + offset), form(X[1:] + offset)], scale=False)
    assert_allclose(model.eigenvalues, expected, atol=1e-8)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_ratios_of_a_table_padded_to_70_000_columns(form):
    model = fit(form(np.pad(S, ((0, 0), (0, 69_997)))), scale=False)
    assert_allclose(model.explained_variance_ratio, [4 / 7, 3 / 7, 0], atol=1e-12)


def test_ratios_count_the_components_left_out():
    assert fit(S, scale=False, components=1).explained_variance_ratio[0] == pytest.approx(4 / 7)


def test_null_components_are_orthonormal_and_not_whitened():
    X = np.tile(correlated(4, 200), (2, 1))
    model = fit(X, components=6)
    assert_allclose(model.components @ model.components.T, np.eye(6), atol=1e-12)
    assert_allclose(model.transform(X, whiten=True).var(axis=0, ddof=1), [1, 1, 1, 0, 0, 0], atol=1e-9)


@pytest.mark.parametrize(
    ("n", "p", "mode"), [(1001, 30, "regular"), (1000, 5001, "regular"), (1001, 5001, "randomized")]
)
def test_auto_says_which_mode_it_chose(n, p, mode):
    X = correlated(n, 3) @ np.random.default_rng(0).normal(size=(3, p))
    assert pca_core.fit(X, components=2).method["mode"] == mode


@pytest.mark.parametrize(
    "options", [{}, {"scale": False}, {"center": False}, {"sketch": "sign"}, {"sketch": "fjlt"}]
)
def test_sparse_rows_give_the_dense_model(options):
    X = table("1/i^2")[:400] * (np.random.default_rng(0).random((400, 600)) < 0.1)
    X[:, 0] += 1e9 * options.get("center", True)
    X[:, 5] = 0
    a, b = (fit(rows, components=4, **options) for rows in (X, sparse.csr_array(X)))
    assert_same_model(a, b)
    assert_allclose(b.transform(sparse.csr_array(X)), a.transform(X), atol=1e-4)


def test_integer_weights_equal_repeated_rows():
    X, weights = table("1/i")[:500], np.random.default_rng(0).integers(0, 4, 500)
    weighted = fit(np.column_stack([X, weights]), weights="x601", components=5)
    assert_same_model(weighted, fit(np.repeat(X, weights, axis=0), components=5))
    assert weighted.n_samples == weights.sum()


@pytest.mark.parametrize("sketch", ["nystrom", "sign"])
def test_gaps_take_one_more_pass_and_their_columns_means(sketch):
    X = table("1/i^2")[:600] + 1e6
    X[np.random.default_rng(0).random(X.shape) < 0.02] = NA
    X[:590, 1] = NA
    filled = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
    source = Watched(np.column_stack([X, np.full(600, NA)]), np.empty((0, 601)), components=5, sketch=sketch)
    model = source.fit()
    assert model.skipped_columns == {"x601": "empty"}
    assert model.missing["x2"] >= 590
    assert "one more pass" in model.notes[-1]
    assert (
        len(source.passes)
        == model.method["passes"]
        == fit(filled, components=5, sketch=sketch).method["passes"] + 1
    )
    assert_allclose(model.scale, filled.std(axis=0, ddof=1), rtol=1e-7)
    if sketch == "nystrom":
        assert accuracy(model, filled)[1] <= 0.001


@pytest.mark.parametrize(
    ("missing", "expected"), [("mean", [6.60504121, 1.14495879]), ("drop", [25 / 6, 0.5])]
)
def test_known_answers_with_gaps(missing, expected):
    model = fit([[1, 2], [2, NA], [3, 5], [4, 4], [NA, 9]], scale=False, missing=missing)
    assert_allclose(model.eigenvalues, expected, atol=1e-8)


def test_a_saved_model_is_cut_again_without_the_rows(tmp_path):
    model = fit(table("1/i"), components=5)
    model.save(tmp_path / "model.npz")
    again = pca_core.solve(tmp_path / "model.npz", components=2)
    assert_allclose(again.components, model.components[:2], atol=1e-12)
    assert again.method["passes"] == model.method["passes"]
    assert not pca_core.solve(model, components=len(model.eigenvalues)).method["converged"]


@pytest.mark.parametrize("offset", [0, 1e9])
def test_one_pass_sketches_add_whatever_their_column_order(offset):
    frame = pd.DataFrame(table("1/i") + offset).add_prefix("c")
    first, second, whole = (
        fit(rows, components=5, scale=False, passes=1)
        for rows in (frame[:700], frame.iloc[700:, ::-1], frame)
    )
    assert_same_model(pca_core.solve(first, second), whole, 1e-6 if offset else 1e-12)


def test_new_rows_with_gaps_need_means_to_fill_them():
    gappy = np.vstack([T + 5, [[NA, 1]]])
    complete, filled = fit(T).digest, fit(np.vstack([T, [[NA, 0]]])).digest
    with pytest.raises(InputError, match="gaps in 'x1'"):
        pca_core.solve(complete, Watched(gappy).summarize(complete.summarizer))
    assert "have since moved" in pca_core.solve(filled, Watched(gappy).summarize(filled.summarizer)).notes[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scale": False}, "made for --scale; for --no-scale"),
        ({"center": False}, "made for --center; for --no-center"),
        ({"components": 500}, "the sketch holds only"),
    ],
)
def test_solve_refuses_what_the_sketch_was_not_made_for(change, message):
    with pytest.raises(InputError, match=message):
        pca_core.solve(fit(table("1/i"), components=2), **change)


def test_sketches_with_different_directions_are_not_added():
    a, b = (fit(rows, components=2, scale=False) for rows in np.split(table("1/i"), 2))
    with pytest.raises(InputError, match="fingerprints"):
        pca_core.solve(a, b)


def test_outliers_are_flagged_at_about_the_asked_rate():
    X = table("rank 20 plus noise")
    assert 0.002 < fit(X, components=20).transform(X, outliers=True)[:, -1].mean() < 0.04


@pytest.mark.parametrize("sketch", ["sign", "fjlt"])
@pytest.mark.parametrize("analysis", [{}, {"scale": False}, {"center": False}])
def test_sagemakers_sketches_match_a_direct_computation(sketch, analysis):
    X = correlated(300, 40)
    source = Watched(np.split(X, [100, 103]), components=3, sketch=sketch, **analysis)
    model, (sketcher,) = source.fit(), source.passes
    H = np.vstack(
        [sketcher.H(Block(X[a:b], key=str(a)), X[a:b]) for a, b in [(0, 100), (100, 103), (103, 300)]]
    ).T
    Z = (X - X.mean(axis=0) * analysis.get("center", 1)) / X.std(axis=0, ddof=1) ** analysis.get("scale", 1)
    _, singular, V = np.linalg.svd(H @ Z, full_matrices=False)
    assert H.shape == (13, 300)
    assert_allclose(model.eigenvalues, singular**2 / (13 * 299), rtol=1e-8)
    assert_allclose(np.abs(model.components @ V[:3].T), np.eye(3), atol=1e-8)
    assert model.total_variance == pytest.approx(np.square(Z).sum() / 299)


@pytest.mark.parametrize("sketch", ["sign", "fjlt"])
def test_sagemakers_sketches_are_labelled_as_overestimates(sketch):
    model = fit(T, components=1, sketch=sketch)
    assert model.method["overestimates"]
    assert "overestimates" in model.notes[0]
    for scoring in ("whiten", "outliers"):
        with pytest.raises(InputError, match=f"--{scoring}"):
            model.transform(T, **{scoring: True})
    with pytest.raises(InputError, match="give --components"):
        methods.solve(replace(model.digest, analysis=model.digest.analysis.but(variance=0.5)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"missing": "pairwise"}, "--missing pairwise"),
        ({"components": 3}, "only 2"),
        ({"sketch": "sign"}, "give --components"),
        ({"sketch": "fjlt", "components": 1, "passes": 2}, "--passes needs --sketch nystrom"),
        ({"sketch": "sign", "components": 1, "weights": "x2"}, "--weights needs --sketch nystrom"),
        ({"sketch": "sign", "components": 1, "extra_components": 10**9}, "96 GB"),
    ],
)
def test_refusals_come_before_any_pass(options, message):
    source = Watched(T, **options)
    with pytest.raises(InputError, match=message):
        source.fit()
    assert not source.passes


@pytest.mark.parametrize(
    ("X", "message"),
    [(np.empty((0, 2)), "no rows"), (T[:1], "only one row"), (np.ones((3, 2)), "constant or empty")],
)
def test_rows_without_variance(X, message):
    with pytest.raises(InputError, match=message):
        fit(X)
