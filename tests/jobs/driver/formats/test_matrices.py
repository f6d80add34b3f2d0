"""Workbooks, .npy, Matrix Market, ARFF, and tables on their side."""

import gzip
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import io, sparse

import jobs
from pca_core import InputError
from tests.commands import csv_text, mrpca, save
from tests.reference import assert_is_pca_of, correlated, svd_pca

X = correlated(200, 5)

runners = pytest.mark.parametrize("runner", ["inline", "local"])


def assert_fits_and_scores(path, rows, keep=(), **options):
    assert_is_pca_of(model := jobs.fit(path, components=2, **options), rows)
    jobs.transform(model, path, out := path.parent / "scores.parquet", keep=keep, **options)
    scores = pd.read_parquet(out)
    assert_allclose(scores[["PC1", "PC2"]], svd_pca(rows)[2][:, :2], atol=1e-7)
    return model, scores


def workbook(path, rows, **other_sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, lines in (other_sheets | {"data": rows}).items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    book.save(path)
    return path


@runners
def test_a_workbook_as_people_make_it(tmp_path, runner):
    rows = [[None, date(2030, 1, 1 + i % 28), f'shop "{i}", east', *x] for i, x in enumerate(X.tolist())]
    top = [["Sales in 2030"], [], [None, "day", "shop", "first\nquarter", *"bcde"]]
    total = [None, "Total", None, *X.sum(axis=0).tolist()]
    path = workbook(tmp_path / "a.xlsx", [*top, *rows, total], notes=[["Made in", 2031]])
    with pytest.raises(InputError, match="a.xlsx, row 204: 'Total' marks"):
        jobs.fit(path, runner=runner)
    model, scores = assert_fits_and_scores(path, X, "day,shop", totals="skip", runner=runner)
    assert model.columns == ("first quarter", *"bcde")
    assert list(scores.loc[1, ["day", "shop"]]) == ["2030-01-02", 'shop "1", east']


def test_sheets(tmp_path):
    path = workbook(tmp_path / "a.xlsx", [list("abcde"), *X.tolist()], old=[list("abcde"), *X[:9].tolist()])
    assert_is_pca_of(jobs.fit(path, sheet="Data"), X)
    with pytest.raises(InputError, match="no sheet 'new', only 'old', 'data'"):
        jobs.fit(path, sheet="new")


@runners
@pytest.mark.parametrize("form", ["<f8", ">f8", "<f4", "<i2", "by columns"])
def test_npy(tmp_path, runner, form):
    np.save(tmp_path / "a.npy", rows := np.asfortranarray(X) if form == "by columns" else X.astype(form))
    assert_fits_and_scores(tmp_path / "a.npy", rows.astype(float), split_size=3000, runner=runner)


def test_npy_faults(tmp_path):
    for name, array in {"flat": X[0], "cube": X.reshape(4, 50, 5), "objects": X.astype(object)}.items():
        np.save(tmp_path / name, array)
        with pytest.raises(InputError, match="save rows by columns of real numbers"):
            jobs.fit(tmp_path / f"{name}.npy")
    np.save(tmp_path / "a.npy", X)
    with pytest.raises(InputError, match="cut short"):
        jobs.fit(save(tmp_path / "cut.npy", (tmp_path / "a.npy").read_bytes()[:-40]))
    with pytest.raises(InputError, match="5 columns without names"):
        jobs.transform(
            jobs.fit(save(tmp_path / "a.csv", csv_text(X[:, :4], []))), tmp_path / "a.npy", tmp_path / "s.csv"
        )


@runners
@pytest.mark.parametrize("density", [0.1, 1])
def test_matrix_market(tmp_path, runner, density):
    rows = correlated(200, 30) * (np.random.default_rng(0).random((200, 30)) < density)
    io.mmwrite(tmp_path / "a.mtx", rows if density == 1 else sparse.coo_array(rows))
    assert_fits_and_scores(tmp_path / "a.mtx", rows, runner=runner)
    io.mmwrite(tmp_path / "t.mtx", sparse.coo_array(rows.T))
    packed = save(tmp_path / "t.mtx.gz", gzip.compress((tmp_path / "t.mtx").read_bytes()))
    assert_fits_and_scores(packed, rows, runner=runner, transpose=True)
    with pytest.raises(InputError, match="not a whole Matrix Market"):
        jobs.fit(save(tmp_path / "cut.mtx", "".join((tmp_path / "t.mtx").read_text().splitlines(True)[:-5])))


@runners
def test_arff(tmp_path, runner):
    top = "% invented\n@RELATION r\n@attribute id integer\n" + "".join(
        f"@attribute '{c} 1' REAL\n" for c in "abcde"
    )
    rows = "".join(f"{i},{','.join(map(repr, x))},{i % 2}\n" for i, x in enumerate(X.tolist()))
    path = save(tmp_path / "a.arff", f"{top}@attribute class {{0,1}}\n\n@data\n{rows}".replace("\n", "\r\n"))
    model, scores = assert_fits_and_scores(path, X, "id,class", runner=runner)
    assert (model.columns[0], list(model.skipped_columns)) == ("a 1", ["id", "class"])
    assert list(scores.loc[3, ["id", "class"]]) == ["3", "1"]
    with pytest.raises(InputError, match="line 212: the row has more than 7 cells"):
        jobs.fit(save(path, path.read_text() + "1,2,3,4,5,6,1,5\n"))


@runners
@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_genes_in_rows(tmp_path, runner, suffix):
    genes = pd.DataFrame(X, columns=[f"s{i}" for i in range(5)]).assign(
        gene=[f"g{i % 199}" for i in range(200)]
    )
    write = getattr(genes.set_index("gene"), {"xlsx": "to_excel"}.get(suffix, f"to_{suffix}"))
    write(path := tmp_path / f"a.{suffix}")
    model, scores = assert_fits_and_scores(path, X.T, "sample", transpose=True, runner=runner)
    assert (model.columns[0], model.columns[-1]) == ("g0", "g0.1")
    assert list(scores["sample"]) == list(genes.columns[:5])


def test_a_report_of_genes_in_rows(tmp_path):
    path = save(tmp_path / "a.csv", pd.DataFrame(X[:30]).add_prefix("s").rename(index="g{}".format).to_csv())
    mrpca("fit", path, "--transpose", "-o", tmp_path / "m.npz")
    mrpca("report", tmp_path / "m.npz", "--data", path, "--transpose", "-o", tmp_path / "r.html")
    assert "The scores are those of 5 rows" in (tmp_path / "r.html").read_text()
    with pytest.raises(InputError, match="a.csv, line 3, column 's0'"):
        jobs.fit(save(path, path.read_text().replace(repr(float(X[1, 0])), "oops")), transpose=True)
