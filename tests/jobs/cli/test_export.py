import json
import sys

import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pca_core
from pca_core import InputError, export
from tests.commands import mrpca
from tests.reference import correlated, svd_pca

X = correlated(40, 3)


def test_the_command_writes_what_scores_rows(tmp_path):
    frame = pd.DataFrame(X, columns=list("abc"))
    pca_core.fit(frame, components=2).save(model := tmp_path / "model.npz")
    recipe = json.loads(mrpca("export", model, "--to", "json", "-o", "-").stdout)
    assert recipe["columns"] == ["a", "b", "c"]
    assert_allclose((X - recipe["mean"]) @ np.array(recipe["matrix"]), svd_pca(X)[2][:, :2], atol=1e-9)
    mrpca("export", model, "--table", 'main.my "rows"; --', "--keep", "a", "-o", query := tmp_path / "q.sql")
    with duckdb.connect() as db:
        db.from_df(frame).create_view('my "rows"; --')
        scores = db.sql(f"SELECT * FROM ({query.read_text()})").df()
    assert list(scores) == ["a", "PC1", "PC2"]
    assert_allclose(scores, np.column_stack([X[:, 0], svd_pca(X)[2][:, :2]]), atol=1e-9)


@pytest.mark.parametrize("form", export.FORMS)
def test_an_export_replaces_only_an_export(tmp_path, form):
    model, path = pca_core.fit(X), tmp_path / f"mine.{form}"
    path.write_text("mine")
    with pytest.raises(InputError, match="not a model export of ours"):
        export.write(model, path)
    assert path.read_text() == "mine"
    export.write(model, path, overwrite=True)
    before = path.read_bytes()
    export.write(model, path, whiten=True)
    assert path.read_bytes() != before


def test_its_size_does_not_follow_the_sums_or_the_rows():
    recipe = json.loads(export.exported(pca_core.fit(correlated(30, 50), components=2), to="json"))
    assert sum(np.size(value) for value in recipe.values()) < 50 * 6


@pytest.mark.parametrize(
    ("names", "fitting", "options", "message"),
    [
        ("abc", {"kernel": "rbf"}, {"to": "json"}, "export: a .*kernel"),
        ("abc", {"sketch": "sign", "components": 2}, {"to": "onnx", "whiten": True}, "whiten.* needs true"),
        ("abc", {}, {}, "say which form"),
        ("abc", {}, {"to": "json", "table": "t"}, "table.* needs .*sql"),
        ("abc", {}, {"to": "sql", "dialect": "sqlite"}, "one of 'duckdb'"),
        ("abc", {}, {"to": "sql", "keep": "pc1"}, "'pc1' twice"),
        ("aAb", {}, {"to": "sql"}, "'a' twice"),
        (["a", "b", "${env:c}"], {}, {"to": "sql", "dialect": "spark"}, "for a variable"),
    ],
)
def test_refusals(names, fitting, options, message):
    with pytest.raises(InputError, match=message):
        export.exported(pca_core.fit(pd.DataFrame(X, columns=list(names)), **fitting), **options)


@pytest.mark.parametrize(("form", "library"), [("sql", "sqlglot"), ("onnx", "onnx")])
def test_a_missing_library_is_named(monkeypatch, form, library):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match=rf"needs {library}.*\[{form}\]"):
        export.exported(pca_core.fit(X), to=form)


def test_only_sql_holds_groups_and_any_form_holds_one(tmp_path):
    model = pca_core.fit(pd.DataFrame(X).assign(site=["a", "b"] * 20), by="site", components=2)
    for form in ("json", "onnx"):
        with pytest.raises(InputError, match="cannot hold the groups of --by"):
            model.export(to=form)
    with pytest.raises(InputError, match="to_sklearn cannot hold --by"):
        model.to_sklearn()
    model.save(tmp_path / "m.npz")
    recipe = json.loads(mrpca("export", tmp_path / "m.npz", "--group", "b", "--to", "json", "-o", "-").stdout)
    scores = (X[1::2] - recipe["mean"]) @ np.array(recipe["matrix"])
    assert_allclose(abs(scores), abs(svd_pca(X[1::2])[2][:, :2]), atol=1e-9)


def test_times_with_a_zone_are_refused_as_levels():
    days = pd.to_datetime(["2024-01-01", "2024-01-02"] * 20, utc=True)
    with pytest.raises(InputError, match="zoned times of 'day'"):
        pca_core.fit(pd.DataFrame(X).assign(day=days), categorical="day").export(to="sql")
