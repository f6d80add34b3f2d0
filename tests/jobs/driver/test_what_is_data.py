"""Ids, gap codes, totals and odd rows are no data. Skewed, sorted and trending rows are."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse
from sklearn import datasets

import jobs
import pca_core
from jobs.update import update
from pca_core import InputError, Note
from tests.commands import csv_text, mrpca, save
from tests.reference import assert_is_pca_of, correlated

X = correlated(3000, 4).round(4)
FRAME = pd.DataFrame(X, columns=list("abcd"))

formats = pytest.mark.parametrize("suffix", ["csv", "parquet"])


def saved(tmp_path, frame, suffix):
    path = tmp_path / f"a.{suffix}"
    if suffix == "parquet":
        frame.to_parquet(path, index=False, row_group_size=700)
    else:
        (frame.to_csv if suffix == "csv" else frame.to_excel)(path, index=False)
    return path


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_ids_are_skipped_unless_named(tmp_path, suffix):
    n = np.arange(len(X))
    keys = {"id": n, "user_id": n * 7, "CustomerID": np.where(n % 9, n, np.nan), "zipcode": 90000 + n % 50}
    keys |= {"date": 20240101 + n % 28, "timestamp": 1_700_000_000 + n}
    others = {"paid": n % 7, "orders_to_date": n % 11, "time": n % 13, "lipid_id": X[:, 0] ** 2}
    path = saved(tmp_path, FRAME.assign(**keys, **others), suffix)
    model = jobs.fit(path)
    assert list(model.skipped_columns) == list(keys)
    assert_is_pca_of(model, FRAME.assign(**others).to_numpy())
    named = jobs.fit(path, columns=["a", "b", "id"])
    assert_is_pca_of(named, np.c_[X[:, :2], n])
    assert jobs.transform(named, path, tmp_path / "scores.csv") == len(X)
    assert pca_core.fit(FRAME.assign(**keys)).columns == tuple("abcd")


def test_a_state_keeps_the_id_that_it_was_made_with(tmp_path):
    rows = np.c_[np.arange(60), X[:60, :2]]
    save(tmp_path / "in/1.csv", csv_text(rows[:30], ["id", "a", "b"]))
    with pytest.MonkeyPatch.context() as earlier:
        earlier.setattr("pca_core.tables.keys.find", lambda names, values: [])
        update(tmp_path / "state", tmp_path / "in")
    (tmp_path / "state/layouts.npz").unlink()
    save(tmp_path / "in/2.csv", csv_text(rows[30:], ["id", "a", "b"]))
    update(tmp_path / "state", tmp_path / "in")
    assert pca_core.load(tmp_path / "state/current.npz").columns == ("id", "a", "b")
    update(tmp_path / "state", tmp_path / "in", reconfigure=True)
    assert pca_core.load(tmp_path / "state/current.npz").columns == ("a", "b")


@formats
@pytest.mark.parametrize("code", [-200, -999, -9999, 1e20, -999.9, 99999])
def test_one_gap_code_anywhere(tmp_path, suffix, code):
    frame = FRAME.copy()
    frame.loc[1777, "c"] = code
    path, place = saved(tmp_path, frame, suffix), "line 1779" if suffix == "csv" else "row 1778"
    with pytest.raises(InputError, match=f"{place}, column 'c'.*--na-values=") as refusal:
        jobs.fit(path, split_size=9000)
    advised = str(refusal.value).partition("--na-values=")[2].partition(",")[0]
    assert_is_pca_of(jobs.fit(path, na_values=advised, missing="drop"), np.delete(X, 1777, axis=0))
    assert_is_pca_of(jobs.fit(path, as_is=True), frame.to_numpy())


@pytest.mark.parametrize("form", [np.float64, np.float32, np.asfortranarray, "sparse"])
def test_a_gap_code_in_memory(form):
    rows = np.tile(np.abs(X), (3, 50))
    rows[8123, 77] = -999.9

    with pytest.raises(InputError, match="row 8124, column 'x78': -999.9 "):
        pca_core.fit(sparse.csr_array(rows) if form == "sparse" else form(rows))


def test_a_code_among_its_like_is_data():
    assert_is_pca_of(pca_core.fit(rows := np.r_[(X - X.mean(axis=0)) * 100, [[-999, 999, -200, 99]]]), rows)


@formats
@pytest.mark.parametrize("options", [{}, {"runner": "local"}, {"mode": "randomized"}], ids=str)
def test_a_value_that_owns_its_column_is_named(tmp_path, suffix, options):
    frame = FRAME.copy()
    frame.loc[2100, "b"] = 123456.0
    share = 1 - np.delete(X[:, 1], 2100).var() * 2999 / (frame.b.var(ddof=0) * 3000)
    place = "line 2102" if suffix == "csv" else "row 2101"
    with pytest.warns(Note, match=f"{share:.0%} of the variance of 'b': 123456, at .*{place}") as heard:
        jobs.fit(saved(tmp_path, frame, suffix), split_size=20_000, **options)
    assert {note.filename for note in heard if issubclass(note.category, Note)} == {__file__}


def test_a_note_is_printed_once_and_logged(tmp_path):
    path = save(tmp_path / "in/a.csv", csv_text(np.r_[X[:50], X[:1] * [1, 1e5, 1, 1], X[50:99]]) + "x\n")
    done = mrpca("fit", path, "--max-bad-rows", 1, "-o", tmp_path / "m.npz")
    assert (done.stdout.count("One value"), done.stderr.count("One value")) == (1, 0)
    assert done.stderr.startswith("Skipped (1 of 1)")
    mrpca("update", tmp_path / "state", path, "--max-bad-rows", 1)
    skipped, owned = json.loads((tmp_path / "state/log.jsonl").read_text())["notes"]
    assert "line 102" in skipped
    assert "line 52" in owned


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize(
    ("label", "every"),
    [("Total", 10), ("North Total", 10), ("Total North", 1500), ("Grand Total", 1700), ("小计", 900)],
)
def test_totals_anywhere(tmp_path, suffix, label, every):
    parts = []
    for start in range(0, len(X), every):
        part = FRAME[start : start + every].assign(e="x", f="y", region="North")
        parts += [part, part[list("abcd")].sum().to_frame().T.assign(region=label)]
    path = saved(tmp_path, pd.concat(parts[:-1]), suffix)
    with pytest.raises(InputError, match=f"'{label}' marks a totals row"):
        jobs.fit(path)
    for size in (None, 5000):
        assert_is_pca_of(model := jobs.fit(path, totals="skip", split_size=size), X)
    assert jobs.transform(model, path, tmp_path / "s.csv", totals="skip", keep="region") == len(X)
    assert set(pd.read_csv(tmp_path / "s.csv").region) == {"North"}
    assert jobs.fit(path, as_is=True).n_samples == len(X) + len(parts) // 2 - 1


@formats
def test_a_row_of_sums_without_a_label(tmp_path, suffix):
    frame = pd.concat([FRAME[:900], FRAME.sum().to_frame().T, FRAME[900:]])
    with pytest.raises(InputError, match="(line 902|row 901): this row is the sum"):
        jobs.fit(saved(tmp_path, frame, suffix))


def test_totals_in_polars_categories(tmp_path):
    labels = pl.Series(["x"] * 1500 + ["Total"] + [None] * 1499, dtype=pl.Categorical)
    pl.from_pandas(FRAME).with_columns(kind=labels).write_parquet(tmp_path / "a.parquet")
    assert_is_pca_of(jobs.fit(tmp_path / "a.parquet", totals="skip"), np.delete(X, 1500, axis=0))


def test_a_footer_in_a_long_sheet(tmp_path):
    frame = FRAME.set_index(pd.date_range("2030-01-01", periods=len(X)).astype(str))
    frame.loc["Checked"] = 1
    frame.to_excel(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="row 3002.*'Checked'"):
        jobs.fit(tmp_path / "a.xlsx")


@formats
def test_a_word_in_a_name_is_no_total(tmp_path, suffix):
    names = np.resize(["Total Recall", "Heat", "TotalEnergies", "Average", "All"], len(X))
    assert_is_pca_of(jobs.fit(saved(tmp_path, FRAME.assign(title=names), suffix)), X)


@pytest.mark.parametrize(
    ("header", "first"), [("# of orders,b,c,d", "# of orders"), ("# a,b,c,d", "a"), ("#a,#b,#c,#d", "#a")]
)
def test_a_header_that_begins_with_a_hash(tmp_path, header, first):
    model = jobs.fit(save(tmp_path / "a.csv", f"{header}\n{csv_text(X, [])}"))
    assert model.columns[0] == first
    assert_is_pca_of(model, X)


def test_a_commented_header_of_sample_numbers(tmp_path):
    rows = "".join(f"OTU_{i},{a},{b}\n" for i, (a, b) in enumerate(X[:, :2]))
    model = jobs.fit(save(tmp_path / "a.csv", f"# Made from a biom file\n#OTU ID,101,102\n{rows}"))
    assert (model.columns, list(model.skipped_columns)) == (("101", "102"), ["#OTU ID"])
    assert_is_pca_of(model, X[:, :2])


def test_numbers_stored_as_strings(tmp_path):
    texts = [None if i == 5 else "NA" if i == 9 else f" {x}" for i, x in enumerate(X[:, 3])]
    table = pa.table(FRAME[list("abc")]).append_column("d", pa.array(texts))
    pq.write_table(table, tmp_path / "a.parquet")
    assert_is_pca_of(jobs.fit(tmp_path / "a.parquet", missing="drop"), np.delete(X, [5, 9], axis=0))
    texts[2000] = "1,200.5"
    pq.write_table(table.set_column(3, "d", pa.array(texts)), tmp_path / "a.parquet")
    with pytest.raises(InputError, match="row 2001, column 'd'.*thousands"):
        jobs.fit(tmp_path / "a.parquet")


@pytest.mark.parametrize("delimiter", ",;\t")
def test_thousands_points_in_the_middle_only(tmp_path, delimiter):
    rows = np.random.default_rng(0).integers(300, 990, (30_000, 2)).astype(str).astype(object)
    rows[15_000, 1] = "1.018"
    path = save(tmp_path / "a.csv", "\n".join(map(delimiter.join, [["a", "b"], *rows])))
    with pytest.raises(InputError, match="line 15002, column 'b'.*thousands.*--decimal \\."):
        jobs.fit(path)
    assert_is_pca_of(jobs.fit(path, decimal="."), rows.astype(float))


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet", "xlsx", "libsvm", "npy"])
def test_max_rows(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    if suffix == "libsvm":
        datasets.dump_svmlight_file(X, np.zeros(len(X)), str(path), zero_based=False)
    elif suffix == "npy":
        np.save(path, X)
    else:
        FRAME.to_csv(path, index=False) if suffix == "csv.gz" else saved(tmp_path, FRAME, suffix)
    for rows, size in (1000, None), (1000, 4000), (5, None), (9999, None):
        assert_is_pca_of(jobs.fit(path, max_rows=rows, split_size=size), X[:rows])


@pytest.mark.parametrize("name", ["iris", "wine", "digits", "diabetes", "breast_cancer", "linnerud"])
def test_no_stop_on_scikit_learns_data(tmp_path, name):
    frame = getattr(datasets, f"load_{name}")(as_frame=True).frame
    for header in (True, False):
        frame.to_csv(tmp_path / "a.csv", index=False, header=header)
        assert jobs.fit(tmp_path / "a.csv").n_samples == len(frame)


def ordinary_table(seed):
    rng = np.random.default_rng(seed)
    n, p = int(rng.choice([3, 5, 8, 14, 30, 100, 400])), int(rng.integers(2, 12))
    shared, own = rng.normal(size=(n, 1)), rng.normal(size=(n, p))
    rows = [
        own + shared,
        np.exp(1.5 * shared + own),
        rng.standard_t(2, (n, p)),
        rng.pareto(1, (n, p)),
        own.cumsum(axis=0),
        own + np.arange(n)[:, None] * rng.normal(size=p),
        np.exp(np.linspace(0, 8, n)[:, None] * rng.uniform(0.5, 1, p) + own / 20),
        rng.poisson(np.exp(shared + own)) + np.eye(n, p),
    ][seed % 8] * 10 ** rng.integers(0, 4, p)
    if (order := rng.integers(4)) < 2:
        rows = rows[np.argsort(rows.sum(axis=1) * (-1) ** order)]
    if rng.random() < 0.3:
        rows[rng.choice([0, -1])] = np.abs(rows).max(axis=0) * rng.uniform(20, 200) * rng.uniform(0.8, 1.2, p)
    frame = pd.DataFrame(rows.round(rng.choice([0, 2, 3, 9]))).add_prefix("v")
    labels = [
        None,
        [f"C{i}" for i in range(n)],
        pd.date_range("2030-01-01", periods=n),
        rng.choice(["a b", "c"], n),
    ]
    if (label := labels[rng.integers(4)]) is not None:
        frame.insert(0, "label", label)
    return frame


def test_no_stop_on_skewed_sorted_trending_or_tiny_tables(tmp_path):
    stops = {}
    for seed in range(1000):
        (frame := ordinary_table(seed)).to_csv(tmp_path / f"{seed}.csv", index=False)
        try:
            assert jobs.fit(tmp_path / f"{seed}.csv").n_samples == len(frame)
        except InputError as error:
            stops[seed] = str(error).partition(".csv")[2]
    assert stops == {}


DAYS = FRAME.set_axis(pd.date_range("2020-01-01", periods=len(X)).strftime("%Y-%m-%d")).reset_index(
    names="day"
)


@pytest.mark.parametrize("suffix", ["csv.gz", "parquet", "orc", "jsonl"])
@pytest.mark.parametrize("footer", [["Checked", 1, 1, 0, 2], ["2028-03-19", 1000, 2000, 3000, 4000]], ids=str)
def test_a_footer_of_numbers_that_planning_does_not_see(tmp_path, suffix, footer):
    frame, path = pd.concat([DAYS, pd.DataFrame([footer], columns=DAYS.columns)]), tmp_path / f"a.{suffix}"
    options = {"parquet": {"row_group_size": 1000}, "jsonl": {"orient": "records", "lines": True}}.get(
        suffix, {}
    )
    getattr(frame.reset_index(drop=True), f"to_{suffix.rstrip('l').partition('.')[0]}")(
        path, index=False, **options
    )
    with pytest.raises(InputError, match=r"(line|row) 300[12]: this may be no row.*--max-bad-rows 1"):
        jobs.fit(path, split_size=9000)
    assert_is_pca_of(jobs.fit(path, max_bad_rows=1), X)
    assert jobs.fit(path, as_is=True).n_samples == len(X) + 1


def test_an_error_in_a_workbook_is_no_gap(tmp_path):
    frame = FRAME[:50].astype(object)
    frame.iloc[20, 1] = "#DIV/0!"
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    with pytest.raises(InputError, match="row 22, column 'b': '#DIV/0!' is a spreadsheet error"):
        jobs.fit(tmp_path / "a.xlsx")
    assert_is_pca_of(
        jobs.fit(tmp_path / "a.xlsx", na_values="#DIV/0!", missing="drop"), np.delete(X[:50], 20, 0)
    )


@pytest.mark.parametrize("at_a_cut", [False, True])
def test_max_bad_rows_passes_no_other_header(tmp_path, at_a_cut):
    first = FRAME.to_csv(index=False)
    path = save(tmp_path / "a.csv", first + FRAME.set_axis(list("abxy"), axis=1).to_csv(index=False))
    with pytest.raises(InputError, match="line 3002: a second table begins here; pass --max-rows 3000"):
        jobs.fit(path, max_bad_rows=9, split_size=len(first) - 10 if at_a_cut else None)
