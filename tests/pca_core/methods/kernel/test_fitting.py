import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA, KernelPCA
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler

import pca_core
from pca_core import InputError, methods
from pca_core.methods.base import Options
from pca_core.tables.memory import MemorySource
from tests.reference import T, svd_pca

DIGITS = load_digits().data / 16
CLOUD = np.random.default_rng(0).normal(size=(12_000, 4)) * [3, 2, 1, 0.5] + [
    1,
    -2,
    0,
    4,
]  # outgrows the sample
KERNELS = [
    {"kernel": "rbf", "gamma": 0.2},
    {"kernel": "poly"},
    {"kernel": "poly", "gamma": 0.1, "degree": 4, "coef0": 0},
    {"kernel": "linear"},
    {"kernel": "cosine"},
]


def assert_same_model(a, b, rows, atol=1e-9):
    assert a.n_samples == pytest.approx(b.n_samples)
    assert_allclose(a.landmarks, b.landmarks, rtol=1e-14, atol=atol)
    assert_allclose(a.explained_variance_ratio, b.explained_variance_ratio, rtol=0, atol=atol)
    assert_allclose(a.transform(rows, outliers=True), b.transform(rows, outliers=True), atol=100 * atol)


def exact_rbf_eigenvalues(X, weights, gamma):
    K, shares = rbf_kernel(X, gamma=gamma), weights / weights.sum()
    K = K - shares @ K - (K @ shares)[:, None] + shares @ K @ shares
    return np.linalg.eigvalsh(K * np.sqrt(np.outer(weights, weights)))[::-1] / (weights.sum() - 1)


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_with_every_row_a_landmark_it_is_scikit_learn(kernel, scale):
    train, new = (CLOUD[:250], CLOUD[250:400]) if scale else (DIGITS[:250], DIGITS[250:400])
    seen = StandardScaler().fit(train).transform if scale else np.asarray
    shrink = np.sqrt(249 / 250) if scale else 1  # our deviations divide by n - 1
    theirs = KernelPCA(eigen_solver="dense", **kernel).fit(seen(train) * shrink)
    model = pca_core.fit(train, scale=scale, variance=0.99, **kernel)
    assert model.method["exact"]
    assert model.method["missed_share"] == 0
    assert_allclose(model.eigenvalues * 249, theirs.eigenvalues_[: len(model.eigenvalues)], rtol=0, atol=1e-8)
    assert model.total_variance * 249 == pytest.approx(theirs.eigenvalues_.sum(), abs=1e-8)
    for rows in (train, new):
        expected = theirs.transform(seen(rows) * shrink)[:, : model.n_components]
        assert_allclose(model.transform(rows), expected, rtol=0, atol=1e-8)


def test_a_table_of_all_the_rows_is_exact_too():
    X = np.vstack([CLOUD[:100], CLOUD[:30]])
    model = pca_core.fit(X, kernel="rbf", landmarks=np.vstack([CLOUD[:120], CLOUD[:5]]))
    assert model.method["exact"]
    assert_allclose(model.transform(X), pca_core.fit(X, kernel="rbf").transform(X), atol=1e-10)
    assert not pca_core.fit(X, kernel="rbf", landmarks=CLOUD[1:200]).method["exact"]


def test_two_doubled_points_have_one_component():
    X = [[0], [0], [1], [1]]
    model = pca_core.fit(X, kernel="rbf", gamma=1, scale=False)
    assert len(model.eigenvalues) == 1
    scores = model.transform(X)[:, 0]
    assert_allclose(scores * np.sign(scores[0]), [0.562192, 0.562192, -0.562192, -0.562192], atol=1e-6)


@pytest.mark.parametrize("offset", [10, 1e9])
def test_the_linear_kernel_is_linear_pca(offset):
    model = pca_core.fit(T + offset, kernel="linear", scale=False, components=1)
    _, components, scores = svd_pca(T, scale=False)
    ours = model.transform(T + offset)
    assert_allclose(ours * np.sign(ours[0] * scores[0, 0]), scores[:, :1], atol=1e-12)
    assert_allclose(model.inverse_transform(ours), scores[:, :1] @ components[:1] + offset, rtol=1e-13)


@pytest.mark.parametrize("kernel", KERNELS[:3], ids=str)
def test_given_landmarks_it_is_pca_of_nystroem_features(kernel):
    X, Z = CLOUD / 3, CLOUD[:25] / 3
    features = Nystroem(n_components=25, **kernel).fit(Z).transform(X)
    theirs = PCA(4, svd_solver="full").fit(features)
    model = pca_core.fit(X, scale=False, components=4, landmarks=Z, **kernel)
    assert_allclose(model.eigenvalues[:4], theirs.explained_variance_, rtol=1e-8)
    assert_allclose(np.abs(model.transform(X)), np.abs(theirs.transform(features)), atol=1e-7)


@pytest.mark.parametrize("scale", [True, False])
def test_a_hundred_landmarks_are_within_half_a_percent_on_digits(scale):
    model = pca_core.fit(DIGITS, kernel="rbf", landmarks=100, scale=scale)
    Y = (DIGITS - DIGITS.mean(axis=0)) / (DIGITS.std(axis=0, ddof=1) + 1e-300) if scale else DIGITS
    gamma = 1 / (2 * np.median(pdist(Y, "sqeuclidean")))
    exact = exact_rbf_eigenvalues(Y, np.ones(len(Y)), gamma)
    assert model.method["gamma"] == pytest.approx(gamma)
    assert (model.method["landmarks"], model.method["exact"]) == (100, False)
    assert_allclose(model.eigenvalues[:5], exact[:5], rtol=0.005)
    assert model.total_variance == pytest.approx(exact.sum(), rel=0.002)
    assert model.method["missed_share"] == pytest.approx(1 - model.eigenvalues.sum() / exact.sum(), abs=0.002)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "cosine"])
@pytest.mark.parametrize("rounded", [False, True])
def test_split_and_order_change_nothing(kernel, rounded):
    X = (CLOUD * 3).round() if rounded else CLOUD.copy()  # whole numbers tie in k-means
    X[::50, 1] = np.nan
    options = {"kernel": kernel, "landmarks": 40, "seed": 3}
    shuffled = np.array_split(np.random.default_rng(1).permutation(X), 9)
    in_order = np.array_split(X[X[:, 0].argsort()], 4)
    assert_same_model(pca_core.fit(shuffled, **options), pca_core.fit(in_order, **options), X[:200])


def test_column_order_changes_nothing_even_with_large_means():
    frame = pd.DataFrame((CLOUD * 64).round() + 1e9, columns=list("abcd"))
    model = pca_core.fit(frame, kernel="rbf", landmarks=40)
    turned = frame[list("dbac")]
    other = pca_core.fit([turned[5000:], turned[:5000]], kernel="rbf", landmarks=40)
    assert_allclose(other.transform(turned), model.transform(frame), atol=1e-7)


def test_the_seed_chooses_the_landmarks():
    a, b = (pca_core.fit(CLOUD, kernel="rbf", landmarks=30, seed=seed) for seed in (0, 1))
    assert not np.allclose(a.landmarks, b.landmarks)
    assert_allclose(a.explained_variance_ratio[:3], b.explained_variance_ratio[:3], rtol=0.05)


@pytest.mark.parametrize("rows", [150, 12_000])
def test_weights_sparse_rows_and_gaps_equal_their_plain_forms(rows):
    rng = np.random.default_rng(2)
    X, weights = CLOUD[:rows] * (rng.random((rows, 4)) < 0.7), rng.integers(0, 40, rows) // 5
    options = {"kernel": "rbf", "landmarks": None if rows < 1000 else 30}
    plain = pca_core.fit(np.repeat(X, weights, axis=0), **options)
    for form in (np.asarray, sparse.csr_array):
        weighted = pca_core.fit(form(np.column_stack([X, weights])), weights="x5", **options)
        assert_same_model(weighted, plain, form(X[:50]))

    X[::7, 0] = np.nan
    filled = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
    options = {"kernel": "rbf", "gamma": 0.3, "landmarks": CLOUD[:20]}
    assert_same_model(pca_core.fit(X, **options), pca_core.fit(filled, **options), X[:0])
    complete = X[~np.isnan(X[:, 0])]
    assert_same_model(pca_core.fit(X, missing="drop", **options), pca_core.fit(complete, **options), X[:0])


def test_a_row_that_is_most_of_the_input_gets_a_landmark():
    rest = np.random.default_rng(0).normal(5, 1, size=(60_000, 3))
    pieces = [np.zeros((270_000, 3)), rest, np.zeros((270_000, 3))]
    for seed in range(2):
        model = pca_core.fit(pieces, kernel="rbf", gamma=0.1, scale=False, landmarks=50, seed=seed)
        assert np.abs(model.landmarks).max(axis=1).min() == 0
        assert model.method["missed_share"] < 1e-3
    exact = exact_rbf_eigenvalues(np.vstack([np.zeros(3), rest[:600]]), np.r_[540_000, [100] * 600], 0.1)
    assert model.eigenvalues[0] == pytest.approx(exact[0], rel=0.01)


@pytest.mark.parametrize(("rows", "passes"), [(3000, 1), (12_000, 2)])
def test_two_passes_or_one_if_the_sample_holds_everything(rows, passes):
    options, summarizers = Options.of({"kernel": "rbf", "landmarks": 10}), []

    class Counted(MemorySource):
        def summarize(self, summarizer):
            summarizers.append(summarizer)
            return super().summarize(summarizer)

    assert methods.fit(Counted(CLOUD[:rows], options), options).digest.census.rows == rows
    assert len(summarizers) == passes


def test_constant_and_empty_columns():
    X = np.column_stack([CLOUD[:60], np.full(60, 0.1), np.full(60, np.nan)])
    for scale, skipped in ((True, {"x5": "constant", "x6": "empty"}), (False, {"x6": "empty"})):
        model = pca_core.fit(X, kernel="rbf", scale=scale, variance=1)
        assert model.skipped_columns == skipped
        assert_allclose(
            model.eigenvalues, pca_core.fit(X[:, :4], kernel="rbf", scale=scale).eigenvalues, atol=1e-12
        )
        assert_allclose(model.inverse_transform(model.transform(X)), X, atol=1e-6)


def test_a_saved_model_is_solved_again_without_the_rows(tmp_path):
    model = pca_core.fit(CLOUD, kernel="rbf", landmarks=20, scale=False, components=2)
    model.save(path := tmp_path / "model.npz")
    assert path.stat().st_size < 200_000  # 20 landmarks, and a Q and a weight for each sampled row
    assert_same_model(pca_core.load(path), model, CLOUD[:20], atol=0)
    wider = pca_core.solve(path, components=5)
    assert_allclose(wider.transform(CLOUD)[:, :2], model.transform(CLOUD), atol=1e-12)
    assert_allclose(wider.transform(CLOUD, whiten=True).var(axis=0, ddof=1), 1)
    for change, message in (({"scale": True}, "--scale changes"), ({"center": False}, "--no-center")):
        with pytest.raises(InputError, match=message):
            pca_core.solve(path, **change)


def test_models_with_one_feature_map_add():
    frame = pd.DataFrame(CLOUD[:900], columns=list("abcd"))
    options = {"kernel": "rbf", "gamma": 0.1, "scale": False, "landmarks": frame[:30]}
    parts = [pca_core.fit(part, **options) for part in (frame[:30], frame[30:][list("dcba")])]
    merged, whole = pca_core.solve(*parts), pca_core.fit(frame, **options)
    assert [model.method["exact"] for model in (parts[0], merged)] == [True, False]
    assert merged.total_variance == pytest.approx(whole.total_variance)
    assert_allclose(merged.transform(frame), whole.transform(frame), atol=1e-10)
    assert pca_core.solve(parts[0].digest + parts[0].digest).method["exact"]
    for other in ({"gamma": 0.2}, {"landmarks": frame[1:31]}, {"scale": True}):
        with pytest.raises(InputError, match="different settings, seeds or landmarks"):
            pca_core.solve(whole, pca_core.fit(frame, **options | other))


def test_a_share_out_of_reach_applies_to_what_is_captured():
    model = pca_core.fit(CLOUD[:500], kernel="rbf", gamma=0.4, landmarks=12)
    shares = np.cumsum(model.eigenvalues) / model.eigenvalues.sum()
    k = model.n_components
    assert shares[k - 2] < 0.85 <= shares[k - 1]
    (note,) = model.notes
    for share in (model.method["missed_share"], shares[k - 1], model.explained_variance_ratio[:k].sum()):
        assert f"{share:.1%}" in note


@pytest.mark.parametrize("landmarks", [None, 50])
@pytest.mark.parametrize(
    ("kernel", "gamma", "fault"),
    [("rbf", 1e-5, "almost constant"), ("poly", 1e-5, "almost constant"), ("rbf", 200, "all alike")],
)
def test_a_bad_gamma_is_named_with_a_better_one(kernel, gamma, fault, landmarks):
    options = {"kernel": kernel, "landmarks": landmarks}
    note = pca_core.fit(CLOUD[:200], gamma=gamma, **options).notes[0]
    assert fault in note
    better = pca_core.fit(CLOUD[:200], gamma=float(note.split()[-1][:-1]), **options)
    assert [note for note in better.notes if "holds the whole input" not in note] == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "randomized"}, "--mode randomized"),
        ({"sketch": "sign"}, "--sketch"),
        ({"passes": 2}, "--passes"),
        ({"extra_components": 0}, "--extra-components"),
        ({"rotate": "varimax"}, "--rotate"),
        ({"center": False}, "--no-center"),
        ({"missing": "pairwise"}, "--missing pairwise"),
        ({"degree": 2}, "--degree is not a parameter of --kernel rbf"),
        ({"kernel": "cosine", "gamma": 1}, "--gamma is not"),
        ({"kernel": "linear", "coef0": 0}, "--coef0 is not"),
        ({"kernel": "poly", "coef0": -1}, "--coef0 must be 0 or more"),
        ({"landmarks": 0}, "--landmarks must be a whole number"),
        ({"landmarks": 2.5}, "--landmarks must be a whole number"),
        ({"landmarks": 5001}, "limit of 5,000"),
        ({"landmarks": np.ones((3, 5))}, "--landmarks: the array has 5 columns"),
        ({"landmarks": np.ones((0, 2))}, "--landmarks: the table has no rows"),
        ({"landmarks": [[1, np.inf]]}, "--landmarks: row 1, column 'x2'.*infinite"),
    ],
)
def test_senseless_options_are_refused_before_any_pass(options, message):
    settings = Options.of({"kernel": "rbf"} | options)
    source = MemorySource(T, settings)
    source.summarize = None
    with pytest.raises(InputError, match=message):
        methods.fit(source, settings)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (T[:1], {}, "only one row"),
        (np.ones((3, 2)), {"scale": False}, "constant or empty"),
        (T, {"gamma": 1e-30}, "no variance.*Try --gamma"),
        (T, {"kernel": "linear", "landmarks": 1}, "no variance.*--landmarks"),
        (T, {"kernel": "linear", "components": 3}, "only 2"),
        (T * 1e100, {"kernel": "poly", "scale": False}, "overflow"),
        (sparse.eye(3, 100_000), {"landmarks": 500}, "100,000 columns allow 166 landmarks"),
    ],
)
def test_refusals_say_why(data, options, message):
    with pytest.raises(InputError, match=message):
        pca_core.fit(data, **{"kernel": "rbf"} | options)


def test_an_overflow_outside_the_sample_is_refused():
    digest = pca_core.fit(T, kernel="poly", scale=False).digest
    options = Options.of({"scale": False})
    later = MemorySource(T * 1e100, options).summarize(digest.summarizer)
    with pytest.raises(InputError, match="overflow"):
        pca_core.solve(later)
