"""show, select and report, through the real program."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pca_core
from jobs.cli import text
from pca_core.base import display
from tests.commands import mrpca, python
from tests.reference import S, correlated

FRAME = pd.DataFrame(correlated(120, 5), columns=["=1+1", "매출액", "a,b", "column", "y"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    FRAME.to_csv(folder / "rows.csv", index=False)
    mrpca("fit", "rows.csv", "--components", 2, "--rotate", "promax", "-o", "model.npz", cwd=folder)
    return folder


def test_show_prints_what_its_json_holds(folder):
    printed = mrpca("show", folder / "model.npz").stdout
    found = json.loads(mrpca("show", folder / "model.npz", "--json").stdout, parse_constant=pytest.fail)
    assert_allclose(found["eigenvalues"], np.linalg.eigvalsh(FRAME.corr())[::-1])
    row = next(line for line in printed.splitlines() if line.startswith("y "))
    expected = [*found["loadings"][4], found["communalities"][4], found["kmo_by_column"]["y"]]
    assert_allclose(list(map(float, row.split()[1:])), expected, atol=5e-4)
    assert f"{found['bartlett']['chi_square']:,.4f}, df 10" in printed
    assert "Correlations between the components" in printed


def test_the_correlation_matrix_as_csv_with_no_formula(folder):
    printed = mrpca("show", folder / "model.npz", "--csv", "correlation").stdout
    table = pd.read_csv(io.StringIO(printed), index_col=0)
    assert list(table.index) == list(table.columns) == ["'=1+1", *FRAME.columns[1:]]
    assert_allclose(table, FRAME.corr())


def test_select(folder):
    command = "select", folder / "model.npz", "--count", 1, "--method", "best", "--target", "y"
    squares = FRAME.corr()["y"].drop("y") ** 2
    found = json.loads(mrpca(*command, "--json").stdout)
    assert found == {
        "columns": [squares.idxmax()],
        "explained": [pytest.approx(squares.max())],
        "target": "y",
    }
    assert mrpca(*command).stdout.split()[-1] == f"{squares.max():.2%}"


def test_a_report_replaces_only_a_report(folder):
    mrpca("report", "model.npz", "-o", "r.html", cwd=folder)
    mrpca("report", "model.npz", "-o", "r.html", "--data", "rows.csv", cwd=folder)
    assert "those of 120 rows" in (folder / "r.html").read_text("utf-8")
    assert "not a report" in mrpca("report", "model.npz", "-o", "rows.csv", cwd=folder, code=2).stderr


def test_what_a_model_lacks_is_refused_by_name(tmp_path):
    pca_core.fit(FRAME, mode="randomized").save(model := tmp_path / "m.npz")
    assert "select needs the full matrix" in mrpca("select", model, "--count", 2, code=2).stderr
    assert "--mode regular" in mrpca("show", model, "--csv", "kmo", code=2).stderr


def test_fit_pays_for_no_diagnostics(folder):
    fit = "-m", "jobs.cli", "fit", "rows.csv", "--rotate", "varimax", "-o", "other.npz"
    imported = python("-X", "importtime", *fit, cwd=folder).stderr
    assert not [name for name in ("scipy", "matplotlib", "jinja2", "sklearn") if f" {name}\n" in imported]


@pytest.mark.parametrize(
    ("options", "said"),
    [({}, "singular"), ({"sketch": "sign"}, "overestimate"), ({"kernel": "rbf"}, "kernel rbf")],
)
def test_every_kind_of_model_is_printed(options, said):
    printed = text.details(pca_core.fit(S, components=2, **options))
    assert said in printed
    assert "nan" not in printed.lower()


def test_gaps_and_skipped_columns_are_told():
    frame = FRAME.assign(**{"note\x1b[2J": "text"})
    frame.loc[:2, "y"] = np.nan
    printed = text.overview(pca_core.fit(frame, missing="drop"))
    assert all(
        part in printed for part in ("117 rows", "note [2J (text)", "y (3)", "3 rows with a gap, of 120")
    )


def test_wide_letters_line_up():
    table = text.details(pca_core.fit(FRAME)).partition("Loadings\n")[2].splitlines()[:6]
    assert len(set(map(display.cells, table))) == 1


def test_a_large_model_fits_a_screen_or_two():
    printed = text.details(pca_core.fit(np.random.default_rng(0).normal(size=(300, 200)), components=90))
    assert len(printed.splitlines()) < 80
    assert all(part in printed for part in ("PC90 ", "188 more", "30 leading columns of 200"))


def test_a_report_takes_na_values(folder):
    FRAME.assign(y=["absent", *FRAME["y"][1:]]).to_csv(folder / "odd.csv", index=False)
    mrpca("report", "model.npz", "-o", "odd.html", "--data", "odd.csv", "--na-values", "absent", cwd=folder)
    assert "those of 120 rows" in (folder / "odd.html").read_text("utf-8")
