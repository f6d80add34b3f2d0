import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import jobs
import pca_core
from jobs.update import update
from pca_core import InputError, Note
from tests.commands import mrpca, save
from tests.reference import famd, mixed, svd_pca

CATEGORIES = ["colour", "size", "open"]
FRAME = mixed(400).sort_values(CATEGORIES, ignore_index=True)


def partitioned(folder, frame=FRAME):
    for colour, rows in frame.groupby("colour"):
        (folder / f"colour={colour}").mkdir(parents=True)
        rows.drop(columns="colour").to_parquet(folder / f"colour={colour}" / "a.parquet", index=False)
    return folder


@pytest.mark.parametrize(("runner", "split_size"), [("inline", 300), ("local", 100_000)])
def test_famd_of_sorted_files_in_many_splits(tmp_path, runner, split_size):
    FRAME[:250].to_csv(tmp_path / "a.csv", index=False)
    FRAME[250:].to_parquet(tmp_path / "b.parquet", index=False, row_group_size=20)
    inputs, how = [tmp_path / "a.csv", tmp_path / "b.parquet"], {"runner": runner, "split_size": split_size}
    model, (values, scores, _) = jobs.fit(inputs, categorical=CATEGORIES, **how), famd(FRAME, CATEGORIES)
    assert_allclose(model.eigenvalues, values, atol=1e-10)
    jobs.transform(model, inputs, tmp_path / "s.csv", **how)
    assert_allclose(pd.read_csv(tmp_path / "s.csv").abs(), np.abs(scores[:, : model.n_components]), atol=1e-8)


def test_a_table_of_categories_alone(tmp_path):
    FRAME[CATEGORIES].to_csv(tmp_path / "a.csv", index=False)
    model = jobs.fit(tmp_path / "a.csv", categorical="*", variance=1)
    assert_allclose(model.eigenvalues, famd(FRAME[CATEGORIES], CATEGORIES)[0], atol=1e-10)
    jobs.transform(model, tmp_path / "a.csv", tmp_path / "s.parquet")
    for source in ("a.csv", "s.parquet"):
        jobs.reconstruct(model, tmp_path / source, tmp_path / "back.csv", overwrite=True)
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "back.csv")[CATEGORIES], FRAME[CATEGORIES])


def test_update_meets_new_levels(tmp_path):
    for night, rows in enumerate(np.array_split(np.arange(len(FRAME)), 3)):
        save(tmp_path / "in" / f"{night}.csv", FRAME.iloc[rows].to_csv(index=False))
        update(tmp_path / "state", tmp_path / "in", categorical=CATEGORIES, supplementary="c")
        model, seen = pca_core.load(tmp_path / "state" / "current.npz"), FRAME[: rows[-1] + 1]
        assert_allclose(model.eigenvalues, famd(seen.drop(columns="c"), CATEGORIES)[0], atol=1e-10)
    with pytest.raises(InputError, match="--by cannot be updated"):
        update(tmp_path / "other", tmp_path / "in", by="colour")


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_groups_may_be_partitions(tmp_path, runner):
    data = partitioned(tmp_path / "in")
    model = jobs.fit(data, by="colour", columns="a,b,c", components=2, runner=runner)
    jobs.transform(model, data, tmp_path / "s.csv", keep="colour", runner=runner)
    scores = pd.read_csv(tmp_path / "s.csv")
    for colour, rows in FRAME.groupby("colour"):
        expected = svd_pca(rows[["a", "b", "c"]].to_numpy())[2][:, :2]
        assert_allclose(scores[scores.colour == colour][["PC1", "PC2"]].abs(), np.abs(expected), atol=1e-9)


def test_unseen_levels_and_unknown_groups_are_counted(tmp_path):
    FRAME[:5].assign(colour=["pink", "pink", "red", "red", "red"], size=[2, 2, 2, 2, 99]).to_csv(
        tmp_path / "new.csv", index=False
    )
    model = pca_core.fit(FRAME, categorical="colour", by="size")
    with pytest.warns(Note) as heard:
        jobs.transform(model, tmp_path / "new.csv", tmp_path / "s.csv")
    assert "'colour' (2)" in str(heard[0].message)
    assert "1 row of groups without a model" in str(heard[1].message)
    assert pd.read_csv(tmp_path / "s.csv").PC1.isna().tolist() == [False] * 4 + [True]


def test_the_commands_compare_groups_and_pick_one(tmp_path):
    data, model = tmp_path / "a.csv", tmp_path / "m.npz"
    pd.concat([FRAME, FRAME[:1].assign(colour="pink")]).to_csv(data, index=False)
    printed = mrpca("fit", data, "--by", "colour", "--supplementary", "open,c", "-o", model).stdout
    assert "5 groups by colour" in printed
    assert "Too small to fit: pink (1 row)" in printed
    shown = mrpca("show", model).stdout
    assert all(
        x in shown for x in ("angle", "pink has no model", "their correlations", "Contributions", "cos2")
    )
    table = pd.read_csv(io.StringIO(mrpca("show", model, "--csv", "groups").stdout), index_col="group")
    assert table.rows.drop("pink").to_dict() == FRAME.colour.value_counts().to_dict()
    red = json.loads(mrpca("show", model, "--json", "--group", "red").stdout)
    assert_allclose(
        red["eigenvalues"], svd_pca(FRAME[FRAME.colour == "red"][["a", "b", "size"]].to_numpy())[0]
    )
    assert (
        "there is no group 'teal'" in mrpca("select", model, "--count", 1, "--group", "teal", code=2).stderr
    )


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_row_labels_have_a_name(tmp_path, name):
    frame = FRAME[["a", "b"]].set_axis([f"state {i}" for i in FRAME.index])
    (frame.to_csv if name == "a.csv" else frame.to_parquet)(tmp_path / name)
    jobs.transform(pca_core.fit(frame), tmp_path / name, tmp_path / "s.csv", keep="row_label", cos2=True)
    scores = pd.read_csv(tmp_path / "s.csv")
    assert (scores.columns[0], scores.columns[-1]) == ("row_label", "cos2")
    assert scores.row_label.tolist() == frame.index.tolist()


@pytest.mark.parametrize(
    "values",
    [pd.to_datetime(["2020-01-01", "2020-01-02"]), pd.to_datetime(["2020-01-01 08:30:00"] * 2), [2e10, 1e-7]],
)
def test_a_group_is_the_same_in_parquet_and_in_csv(tmp_path, values):
    frame = FRAME[["a", "b", "c"]].assign(day=np.tile(values, 200))
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_csv(tmp_path / "a.csv", index=False)
    model = jobs.fit(tmp_path / "a.parquet", by="day")
    jobs.transform(model, tmp_path / "a.csv", tmp_path / "s.csv", keep="day")
    assert pd.read_csv(tmp_path / "s.csv").PC1.notna().all()
    assert model.group(values[0]).n_samples == (frame.day == values[0]).sum()


def test_groups_of_different_k_are_rebuilt_from_text_and_unknown_ones_counted(tmp_path):
    frame = FRAME[["a", "b", "c", "open"]].assign(
        c=FRAME.c.where(FRAME.open, 3.0), b=FRAME.b.where(FRAME.open, FRAME.a + 99)
    )
    frame.to_csv(tmp_path / "a.csv", index=False)
    model = jobs.fit(tmp_path / "a.csv", by="open", variance=0.999, scale=False)
    jobs.transform(model, tmp_path / "a.csv", tmp_path / "s.csv", keep="open")
    jobs.reconstruct(model, tmp_path / "s.csv", tmp_path / "back.csv")
    assert_allclose(pd.read_csv(tmp_path / "back.csv"), frame[["a", "b", "c"]], atol=1e-9)
    with pytest.warns(Note, match="1 row of groups without a model"):
        jobs.impute(model, save(tmp_path / "new.csv", "a,b,c,open\n1,,3,maybe\n"), tmp_path / "filled.csv")
