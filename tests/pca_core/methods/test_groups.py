import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles

import pca_core
from pca_core import InputError, Note, results
from pca_core.summaries import crossed
from tests.reference import correlated, famd, holed, mixed, svd_pca

NUMBERS = ["x0", "x1", "x2", "x3"]


def shops(sizes=(60, 200, 9), seed=0):
    """Each shop has its own correlations, and one has a huge mean."""
    parts = (
        pd.DataFrame(correlated(n, 4, i) + 1e8 * (i == 1), columns=NUMBERS).assign(shop=f"s{i}")
        for i, n in enumerate(sizes)
    )
    return pd.concat(parts).sample(frac=1, random_state=seed).reset_index(drop=True)


def pieces(frame, count):
    return [frame.iloc[rows] for rows in np.array_split(np.arange(len(frame)), count)]


@pytest.mark.parametrize("count", [1, 40])
@pytest.mark.parametrize("scale", [True, False])
def test_each_group_is_numpys_pca_of_its_rows(tmp_path, count, scale):
    frame = shops()
    pca_core.fit(pieces(frame, count), by="shop", scale=scale).save(tmp_path / "m.npz")
    model = pca_core.load(tmp_path / "m.npz")
    scores = model.transform(frame)
    assert list(model.groups) == ["s0", "s1", "s2"]
    assert_allclose(model.eigenvalues[0], svd_pca(frame[NUMBERS].to_numpy(), scale)[0][0])
    for key, rows in frame.groupby("shop"):
        (values, _, expected), group = svd_pca(rows[NUMBERS].to_numpy(), scale), model.groups[key]
        k = group.n_components
        assert k == np.argmax(values.cumsum() >= 0.85 * values.sum()) + 1
        assert_allclose(group.eigenvalues, values, rtol=1e-9)
        assert_allclose(scores.loc[rows.index].abs().iloc[:, :k], np.abs(expected[:, :k]), atol=1e-6)
        assert scores.loc[rows.index].iloc[:, k:].isna().all(axis=None)
        assert all(
            ours @ theirs >= 0 for ours, theirs in zip(group.components, model.components, strict=False)
        )


def test_groups_with_gaps_and_weights():
    frame = shops((80, 200, 50))
    frame[NUMBERS] = holed(frame[NUMBERS].to_numpy(), 0.1)
    frame.loc[frame.shop == "s2", "x3"] = np.nan
    weights = np.random.default_rng(0).integers(1, 4, len(frame))
    model = pca_core.fit(pieces(frame.assign(w=weights), 11), by="shop", weights="w")
    for key, rows in frame.loc[frame.index.repeat(weights)].groupby("shop"):
        rows = rows[NUMBERS].dropna(axis=1, how="all")
        assert_allclose(
            model.groups[key].eigenvalues,
            np.linalg.eigvalsh((rows - rows.mean()).corr())[::-1].clip(0),
            atol=1e-9,
        )
    filled = model.impute(frame)
    assert_allclose(
        filled[frame.shop == "s0"][NUMBERS], model.group("s0").impute(frame[frame.shop == "s0"])[NUMBERS]
    )


def test_groups_of_two_columns_with_categories():
    frame = mixed(900)
    model = pca_core.fit(pieces(frame, 6), by="open,size", categorical="colour", variance=1)
    for (is_open, size), rows in frame.groupby(["open", "size"]):
        expected = famd(rows[["a", "b", "c", "colour"]], ["colour"])[0]
        assert_allclose(model.group((is_open, size)).eigenvalues, expected, atol=1e-10)
    assert model.group("open=true,size=7").n_samples == model.groups["true,7"].n_samples
    back = model.inverse_transform(model.transform(frame).join(frame[["open", "size"]]))
    assert back.colour.tolist() == frame.colour.tolist()
    assert_allclose(back.a, frame.a, atol=1e-9)


def test_small_and_unknown_groups_get_no_scores_and_are_counted():
    frame = pd.concat([shops((60, 30)), shops().head(1).assign(shop="kiosk")], ignore_index=True)
    model = pca_core.fit(frame, by="shop")
    assert results.describe(model)["groups"][0] == {
        "key": "kiosk",
        "rows": 1,
        "n_components": None,
        "shares": [],
        "angle": None,
        "unfitted": "it has only one row",
    }
    with pytest.warns(Note, match="2 rows of groups without a model"):
        scores = model.transform(frame.head(3).assign(shop=["s0", "kiosk", "new"]), outliers=True)
    assert scores.isna().all(axis=1).tolist() == [False, True, True]
    for key, message in (("kiosk", "only one row"), ("new", "the groups are 'kiosk', 's0', 's1'")):
        with pytest.raises(InputError, match=message):
            model.group(key)


def test_the_angle_is_between_the_leading_planes():
    frame = mixed(500)[["a", "b", "c", "open"]]
    pooled = svd_pca(frame[["a", "b", "c"]].to_numpy())[1][:2]
    own = svd_pca(frame[frame.open][["a", "b", "c"]].to_numpy())[1][:2]
    found = results.describe(pca_core.fit(frame, by="open", components=3))["groups"][1]
    assert found["angle"] == pytest.approx(np.degrees(subspace_angles(pooled.T, own.T).max()))


def test_models_of_different_groups_add_and_can_be_cut_again():
    frame = shops().sort_values("shop")
    model = pca_core.solve(
        pca_core.fit(frame[:100], by="shop"), pca_core.fit(frame[100:], by="shop"), components=1
    )
    for key, rows in frame.groupby("shop"):
        assert_allclose(model.groups[key].eigenvalues, svd_pca(rows[NUMBERS].to_numpy())[0], rtol=1e-8)
        assert model.groups[key].n_components == 1


@pytest.mark.parametrize("groups", [3, 150])
def test_alpha_holds_across_groups(groups):
    def rows(n, seed):
        rng = np.random.default_rng(seed)
        shop, x = rng.integers(groups, size=n), rng.normal(size=(n, 1))
        X = (x + rng.normal(size=(n, 5))) / np.sqrt(rng.chisquare(5, (n, 1))) * (
            1 + shop[:, None]
        ) + 9 * shop[:, None]
        return pd.DataFrame(X).assign(shop=shop)

    assert (
        0.007
        < pca_core.fit(rows(40_000, 1), by="shop").transform(rows(40_000, 2), outliers=True).outlier.mean()
        < 0.014
    )


def test_too_many_groups_are_refused_by_name(monkeypatch):
    monkeypatch.setattr(crossed, "MAX_GROUPS", 100)
    with pytest.raises(InputError, match="--by: 'x0' makes more than 100 groups"):
        pca_core.fit(pieces(shops(), 10), by="x0")


def test_a_large_group_has_limits_of_its_own_and_constants_are_watched():
    def rows(n, seed):
        X = np.random.default_rng(seed).normal(size=(n, 4))
        X[: n // 4] = np.exp(X[: n // 4])
        return pd.DataFrame(X).assign(kind=np.where(np.arange(n) < n // 4, "skewed", "plain"), valve=5.0)

    model, new = pca_core.fit(rows(20_000, 1), by="kind"), rows(80_000, 2)
    assert model.transform(new, outliers=True).outlier.groupby(new.kind).mean().between(0.007, 0.014).all()
    for each in (model, pca_core.fit(rows(200, 1), by="kind")):
        assert each.transform(new[:5].assign(valve=900), explain=True).cause.tolist() == ["valve"] * 5
