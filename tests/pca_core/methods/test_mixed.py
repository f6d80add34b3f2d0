import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import pca_core
from pca_core import InputError, Note, results
from tests.reference import famd, holed, mixed, svd_pca

CATEGORIES = ["colour", "size", "open"]


def pieces(frame, count):
    return [frame.iloc[rows] for rows in np.array_split(np.arange(len(frame)), count)]


def assert_is_famd(model, frame, categories=CATEGORIES):
    values, scores, names = famd(frame, categories)
    assert sorted(model.columns) == sorted(names)
    assert_allclose(model.eigenvalues, values, atol=1e-10)
    assert_allclose(np.abs(model.transform(frame)), np.abs(scores[:, : model.n_components]), atol=1e-8)


@pytest.mark.parametrize("count", [1, 7, 150])
def test_famd_of_rows_sorted_by_category_in_any_split(count):
    frame = mixed(300).sort_values(CATEGORIES)
    frame["a"] += 1e6
    model = pca_core.fit(pieces(frame, count), categorical=CATEGORIES)
    assert_is_famd(model, frame)
    assert model.total_variance == pytest.approx(3 + 3 + 2 + 1)
    assert "colour=red" in model.columns


def test_categories_alone_give_q_times_the_inertias_of_mca():
    frame = mixed(200)[CATEGORIES]
    P = pd.get_dummies(frame.astype(str)).to_numpy(float) / (200 * 3)
    expected = np.outer(P.sum(axis=1), P.sum(axis=0))
    inertias = np.linalg.svd((P - expected) / np.sqrt(expected), compute_uv=False)[:6] ** 2
    model = pca_core.fit(frame, categorical="*")
    assert_allclose(model.eigenvalues, 3 * inertias)
    assert model.projection.title == "Multiple correspondence analysis"


def test_models_that_met_different_levels_add():
    frame = mixed(300).sort_values("colour")
    first, second = frame[:100], frame[100:][frame.columns[::-1]]
    assert_is_famd(
        pca_core.solve(
            pca_core.fit(first, categorical=CATEGORIES), pca_core.fit(second, categorical=CATEGORIES[::-1])
        ),
        frame,
    )


def test_a_level_is_the_same_in_any_type():
    frame = mixed(120)
    others = frame.assign(
        size=frame["size"].astype(float), open=frame.open.astype(str), colour=" " + frame.colour
    )
    typed = pl.from_pandas(frame.astype({"colour": "category"}))
    assert_is_famd(pca_core.fit([frame[:40], others[40:80], typed[80:]], categorical=CATEGORIES), frame)


def test_a_missing_category_is_a_level_or_is_dropped_or_refused():
    frame = mixed(200)
    frame.loc[:9, "colour"], frame.loc[10:19, "colour"] = None, "NA"
    model = pca_core.fit(frame, categorical=CATEGORIES)
    assert_is_famd(model, frame.assign(colour=frame.colour.replace("NA", None).fillna("(missing)")))
    dropped = pca_core.fit(frame, categorical=CATEGORIES, missing="drop")
    assert_is_famd(dropped, frame[20:])
    assert dropped.transform(frame).PC1.isna().sum() == dropped.census.dropped == 20
    with pytest.raises(InputError, match="row 1, column 'colour'.*missing"):
        pca_core.fit(frame, categorical=CATEGORIES, missing="error")


def test_weights_and_gaps_beside_categories():
    frame, weights = mixed(300), np.random.default_rng(0).integers(0, 4, 300)
    frame[["a", "b"]] = holed(frame[["a", "b"]].to_numpy(), 0.1)
    repeated = frame.loc[frame.index.repeat(weights)]
    model = pca_core.fit(
        pieces(frame.assign(w=weights), 9), categorical=CATEGORIES, weights="w", missing="mean"
    )
    assert_is_famd(model, repeated.fillna(repeated[["a", "b"]].mean()))


def test_by_default_gaps_beside_categories_are_pairwise():
    frame = mixed(4000)
    gappy = frame.assign(a=holed(frame.a.to_numpy(), 0.4))
    model = pca_core.fit(pieces(gappy, 5), categorical=CATEGORIES)
    assert_allclose(model.eigenvalues[:2], famd(frame, CATEGORIES)[0][:2], rtol=0.01)
    assert model.notes == ()
    assert (model.impute(gappy).a - frame.a).std() < 0.8 * (gappy.a.fillna(frame.a.mean()) - frame.a).std()


def test_an_unseen_level_is_none_of_the_known_ones():
    model, new = (
        pca_core.fit(mixed(200), categorical=CATEGORIES),
        mixed(3, seed=1).assign(colour=["mauve", "red", "teal"]),
    )
    row = {**new.iloc[0][["a", "b", "c"]], f"size={new['size'][0]}": 1, f"open={str(new.open[0]).lower()}": 1}
    z = (np.array([row.get(name, 0) for name in model.columns]) - model.mean) / model.scale
    with pytest.warns(Note, match=r"never saw.*'colour' \(2\)"):
        assert_allclose(model.transform(new).iloc[0], model.components @ z)


def test_reconstruction_gives_the_likeliest_level():
    frame = mixed(200).assign(site="x")
    frame.loc[:9, "colour"] = None
    model = pca_core.fit(frame, categorical=[*CATEGORIES, "site"], variance=1)
    back = model.inverse_transform(model.transform(frame))
    assert model.skipped_columns == {"site": "constant"}
    assert_allclose(back[["a", "b", "c"]], frame[["a", "b", "c"]], atol=1e-9)
    assert back.colour.fillna("-").tolist() == frame.colour.fillna("-").tolist()
    assert (back["size"].astype(int).tolist(), set(back.site)) == (frame["size"].tolist(), {"x"})


def test_alarms_with_categories():
    model, new = pca_core.fit(mixed(6000), categorical=CATEGORIES), mixed(30_000, seed=1)
    assert 0.007 < model.transform(new, outliers=True).outlier.mean() < 0.014
    assert model.calibrate(new).transform(new, outliers=True).outlier.mean() == pytest.approx(0.01, rel=0.05)
    assert set(model.transform(new[:50].assign(b=99), explain=True).cause) == {"b"}


def test_an_arrays_columns_can_be_categories():
    frame = mixed(100)[["a", "size", "b"]]
    model = pca_core.fit(frame.to_numpy(), categorical="x2")
    assert_allclose(
        np.abs(model.transform(frame.to_numpy())), np.abs(famd(frame, ["size"])[1][:, : model.n_components])
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"categorical": "a"}, "'a' has more than 1,000 levels"),
        ({"categorical": "colour", "kernel": "rbf"}, "--kernel does not go with --categorical"),
        ({"by": "colour", "mode": "randomized"}, "--mode randomized does not go with --by"),
        ({"supplementary": "a", "missing": "em"}, "--missing em does not go with --supplementary"),
        ({"categorical": "colour", "scale": False}, "--no-scale does not go with --categorical"),
        ({"categorical": "color"}, "--categorical: no column matches 'color'"),
        ({"columns": "colour", "exclude": "colour"}, "no numeric column"),
    ],
)
def test_refusals_name_the_option(options, message):
    with pytest.raises(InputError, match=message):
        pca_core.fit(mixed(1500), **options)


@pytest.mark.parametrize(
    "options", [{}, {"rotate": "varimax"}, {"scale": False}, {"categorical": "open"}], ids=str
)
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_supplementary_columns_are_described_without_moving_the_fit(options, gaps):
    frame = mixed(300)
    frame[["a", "b"]] = holed(frame[["a", "b"]].to_numpy(), gaps)
    options = {"missing": "mean", "components": 2, **options}
    model = pca_core.fit(
        pieces(frame, 4),
        supplementary="c,colour,size",
        **{**options, "categorical": ["size", *options.get("categorical", "").split()]},
    )
    scores = model.transform(frame)
    assert_allclose(scores, pca_core.fit(frame, exclude="c,size", **options).transform(frame), atol=1e-9)
    found = results.describe(model)["supplementary"]
    assert_allclose(found["c"], scores.corrwith(frame.c))
    for name in ("colour", "size"):
        for level, means in scores.groupby(frame[name]).mean().iterrows():
            assert_allclose(found[f"{name}={level}"], means, atol=1e-9)


@pytest.mark.parametrize("options", [{"missing": "drop"}, {"categorical": "colour"}, {"by": "open"}], ids=str)
def test_a_supplementary_column_with_gaps_is_described_by_the_rows_that_have_it(options):
    frame = mixed(300)
    frame["c"] = frame.c.where(frame.a > 1)
    model = pca_core.fit(pieces(frame.sort_values("b"), 30), supplementary="c", components=2, **options)
    assert model.n_samples == 300
    model, frame = (model.group(True), frame[frame.open]) if "by" in options else (model, frame)
    assert_allclose(results.describe(model)["supplementary"]["c"], model.transform(frame).corrwith(frame.c))


def test_none_is_a_level_and_a_blank_row_has_no_verdict():
    frame = mixed(90)[["a", "b"]].assign(drug=["None", "A", None] * 30)
    model = pca_core.fit(frame, categorical="drug")
    assert model.columns[2:] == ("drug=A", "drug=None", "drug=(missing)")
    assert model.transform(frame[:3].assign(a=np.nan, b=np.nan), outliers=True).outlier.isna().tolist() == [
        False,
        False,
        True,
    ]


@pytest.mark.parametrize("scale", [True, False])
def test_contributions_and_cos2_follow_their_definitions(scale):
    X = mixed(80)[["a", "b", "c"]].to_numpy()
    (_, V, scores), model = svd_pca(X, scale), pca_core.fit(X, components=2, scale=scale)
    shown = results.describe(model)
    assert_allclose(shown["contributions"], 100 * V[:2].T ** 2)
    assert_allclose(shown["cos2"], np.corrcoef(X.T, scores[:, :2].T)[:3, 3:] ** 2)
    assert_allclose(
        model.transform(X, cos2=True)[:, 2], (scores[:, :2] ** 2).sum(axis=1) / (scores**2).sum(axis=1)
    )


def test_alpha_holds_with_many_rare_levels():
    def rows(n, seed):
        rng, shares = np.random.default_rng(seed), 1 / np.arange(1, 101) ** 1.5
        frame = pd.DataFrame(rng.normal(size=(n, 1)) + rng.normal(size=(n, 3)))
        return frame.assign(kind=rng.choice(100, n, p=shares / shares.sum()))

    models, new = [pca_core.fit(rows(5000, seed), categorical="kind") for seed in range(5)], rows(8000, 99)
    assert 0.007 < np.mean([model.transform(new, outliers=True).outlier.mean() for model in models]) < 0.014
