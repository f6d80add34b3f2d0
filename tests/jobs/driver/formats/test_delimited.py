"""One table, saved in the ways that people save tables. Each is read whole and in many small splits."""

import bz2
import gzip
import re
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import jobs
import pca_core
from pca_core import InputError
from tests.commands import save
from tests.forms import FORMS, NAMES, ROWS, X, table, with_cell, with_note
from tests.reference import assert_is_pca_of, svd_pca

splits = pytest.mark.parametrize("split_size", [None, 97], ids=["whole", "split"])


@splits
@pytest.mark.parametrize("form", FORMS)
def test_same_result_as_the_clean_file(tmp_path, form, split_size):
    path = save(tmp_path / "DATA.CSV", FORMS[form])
    model = jobs.fit(path, split_size=split_size)
    assert_is_pca_of(model, X)
    assert model.columns == ("height", "weight", "age")
    assert model.skipped_columns["id"] == "text"
    jobs.transform(model, path, tmp_path / "out.parquet", keep="id", split_size=split_size)
    scores = pd.read_parquet(tmp_path / "out.parquet")
    assert_allclose(scores["PC1"], svd_pca(X)[2][:, 0], atol=1e-10)
    assert [name.strip() for name in scores["id"]] == [row[0] for row in ROWS]


@splits
@pytest.mark.parametrize(
    "cell",
    [
        "",
        " ",
        "NA",
        " NA ",
        "N/A",
        "n/a",
        "NaN",
        "null",
        "NULL",
        "None",
        "?",
        "#N/A",
        r"\N",
        '""',
        "-200.0",
        "-",
    ],
)
@pytest.mark.parametrize("row", [0, 30])
def test_spellings_of_missing(tmp_path, cell, row, split_size):
    model = jobs.fit(
        save(tmp_path / "a.csv", with_cell(row, cell)),
        na_values="-200,-",
        missing="mean",
        split_size=split_size,
    )
    filled = X.copy()
    filled[row, 1] = np.delete(X[:, 1], row).mean()
    assert_is_pca_of(model, filled)
    assert model.missing == {"weight": 1}


@splits
def test_a_row_of_gaps_is_a_row_and_a_row_of_delimiters_is_not(tmp_path, split_size):
    text = table([*ROWS[:9], ["nobody", "", "", ""], ["", "", "", ""], ["", "NA", "NA", "NA"], *ROWS[9:]])
    assert jobs.fit(save(tmp_path / "a.csv", text), split_size=split_size).n_samples == len(X) + 2


@splits
@pytest.mark.parametrize(("encoding", "name"), [("gbk", "身高"), ("cp949", "신장"), ("cp1252", "größe")])
def test_legacy_encodings_need_the_option(tmp_path, encoding, name, split_size):
    path = save(tmp_path / "a.csv", table(names=["id", name, "weight", "age"]).encode(encoding))
    with pytest.raises(InputError, match="not UTF-8.*--encoding"):
        jobs.fit(path)
    model = jobs.fit(path, encoding=encoding, split_size=split_size)
    assert model.columns[0] == name
    assert_is_pca_of(model, X)


def test_legacy_text_matters_only_when_it_is_kept(tmp_path):
    path = save(tmp_path / "a.csv", table().replace("r7,", "Zoë,").encode("cp1252"))
    model = jobs.fit(path)
    assert_is_pca_of(model, X)
    with pytest.raises(InputError, match="line 9, column 'id'.*--encoding"):
        jobs.transform(model, path, tmp_path / "out.csv", keep="id")


@splits
def test_hive_parts_among_empty_files_and_markers(tmp_path, split_size):
    for i in range(20):
        save(tmp_path / f"dt=2027-01-{i + 1:02}" / "000000_0", table(ROWS[3 * i : 3 * i + 3], [], "\x01"))
    for name in ("_SUCCESS", ".000000_0.crc", "_temporary/000001_0", "000002_0._COPYING_", "a_$folder$"):
        save(tmp_path / name, b"\0\1junk")
    save(tmp_path / "000003_0", "")
    model = jobs.fit(tmp_path, split_size=split_size)
    assert_is_pca_of(model, X)
    assert model.columns == ("x2", "x3", "x4")


@splits
def test_files_are_aligned_by_name(tmp_path, split_size):
    names = ["id", "Größe", "body weight", "age"]
    other = [" ID", unicodedata.normalize("NFD", "GRÖSSE"), "Body  Weight ", "Ａge"]
    save(tmp_path / "in/1.csv", table(ROWS[:20], names))
    save(tmp_path / "in/2.csv", table([], names))
    save(tmp_path / "in/3.tsv", table([[*row[::-1], "x"] for row in ROWS[20:]], [*other[::-1], "note"], "\t"))
    model = jobs.fit(tmp_path / "in", split_size=split_size)
    assert model.columns == tuple(names[1:])
    assert_is_pca_of(model, X)
    jobs.transform(model, tmp_path / "in", tmp_path / "out.csv", keep="id", split_size=split_size)
    assert_allclose(pd.read_csv(tmp_path / "out.csv")["PC1"], svd_pca(X)[2][:, 0], atol=1e-10)


@splits
def test_a_header_in_each_of_many_files_is_never_counted(tmp_path, split_size):
    for i in range(30):
        save(tmp_path / f"{i:02}.csv", table(ROWS[2 * i : 2 * i + 2]))
    assert_is_pca_of(jobs.fit([tmp_path / "*.csv", tmp_path / "00.csv"], split_size=split_size), X)


@pytest.mark.parametrize(
    "compress", [gzip.compress, bz2.compress, lambda b: pa.compress(b, "zstd", asbytes=True)]
)
def test_every_member_of_a_compressed_file_is_read_or_the_file_is_refused(tmp_path, compress):
    data = compress(table(ROWS[:25]).encode()) + compress(table(ROWS[25:], []).encode())
    assert_is_pca_of(jobs.fit(save(tmp_path / "a", data), split_size=97), X)
    with pytest.raises(InputError, match="cut.gz.*cut short"):
        jobs.fit(save(tmp_path / "cut.gz", data[:-9]))


@pytest.mark.parametrize("split_size", [None, 1000, 30_011])
@pytest.mark.parametrize("note", ['"a\nb"', '"one\n' + 'r1,1,2,3,""x""\n' * 400 + 'two"', '5" disk'])
def test_line_breaks_and_quotes_that_the_head_does_not_show(tmp_path, note, split_size):
    rows = [[*row, "none"] for row in ROWS * 100]
    for row in rows[3000:5000:50]:
        row[-1] = note
    path = save(tmp_path / "a.csv", table(rows, [*NAMES, "note"]))
    assert_is_pca_of(jobs.fit(path, split_size=split_size), np.tile(X, (100, 1)))


def test_true_and_false_are_numbers_as_in_parquet(tmp_path):
    rows = [[*row, str(i % 3 == 0)] for i, row in enumerate(ROWS)]
    model = jobs.fit(save(tmp_path / "a.csv", table(rows, [*NAMES, "member"])))
    assert_is_pca_of(model, np.column_stack([X, np.arange(len(X)) % 3 == 0]))


@pytest.mark.parametrize("name", ["", '""', "Unnamed: 0"])
def test_a_first_column_without_a_name_is_row_labels(tmp_path, name):
    rows = [[str(i), *row[1:]] for i, row in enumerate(ROWS)]
    model = jobs.fit(save(tmp_path / "a.csv", table(rows, [name, *NAMES[1:]])))
    assert_is_pca_of(model, X)
    assert list(model.skipped_columns.values()) == ["row labels"]


def test_numpy_writes_its_header_as_a_comment(tmp_path):
    np.savetxt(tmp_path / "a.txt", X, header="height weight age")
    model = jobs.fit(tmp_path / "a.txt")
    assert model.columns == ("height", "weight", "age")
    assert_is_pca_of(model, X)


def test_types_come_from_no_first_block(tmp_path):
    n = 1_000_000
    path = save(tmp_path / "a.csv", "a,b\n" + "1,\n" * n + "1.5,2\n1,4\n" + "1,\n" * 10_000)
    model = jobs.fit(path, scale=False)
    assert_allclose(model.mean, [1 + 0.5 / (n + 10_002), 3], rtol=1e-14)
    with pytest.raises(InputError, match="b.csv, line 1000002, column 'a': 'A' is not a number"):
        jobs.fit(save(tmp_path / "b.csv", "a\n" + "1\n" * n + "A\n"))


@splits
@pytest.mark.parametrize("row", [0, 41, 59])
@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ('"1,234.5"', "thousands separator"),
        ("1 234.5", "thousands separator"),
        ('"1,234"', "thousands separator"),
        ('"12,5"', "--decimal ,"),
        ("$12.50", "currency"),
        ("12 €", "currency"),
        ("12%", "percent"),
        ("−3.5", "minus"),
        ("(3.5)", "minus"),
        ("3.5-", "minus"),
        ("１２", "full-width"),
        ("#DIV/0!", "spreadsheet error"),
        ("about 12", "not a number"),
        ("-inf", "infinite"),
    ],
)
def test_a_bad_cell_is_named_with_its_place_and_cause(tmp_path, cell, cause, row, split_size):
    with pytest.raises(InputError, match=rf"a.csv, line {row + 2}, column 'weight': .*{cause}"):
        jobs.fit(save(tmp_path / "a.csv", with_cell(row, cell)), split_size=split_size)


@pytest.mark.parametrize("dress", ["${}", "{}%", '"1,00{}"', "({})", "{} €", "{} kg"])
def test_a_whole_column_of_dressed_numbers_is_not_skipped_as_text(tmp_path, dress):
    rows = [[*row, dress.format(i % 10 + 0.5)] for i, row in enumerate(ROWS)]
    path = save(tmp_path / "a.csv", table(rows, [*NAMES, "price"]))
    with pytest.raises(InputError, match="line 2, column 'price'.*--exclude"):
        jobs.fit(path)
    assert_is_pca_of(jobs.fit(path, exclude="pr*"), X)


@splits
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_line_numbers_count_every_kind_of_line(tmp_path, ending, split_size):
    text = ("Title\n\n" + with_cell(40, "x").replace("r5,", '\n"r\n5",')).replace("\n", ending)
    for data in (text.encode(), gzip.compress(text.encode("utf-16"))):
        with pytest.raises(InputError, match="line 46, column 'weight'"):
            jobs.fit(save(tmp_path / "a.csv", data), split_size=split_size)


TOTALS = ["Total", *(f"{x:.2f}" for x in X.sum(axis=0))]
UNITS = ["", "cm", "kg", "years"]
AMBIGUOUS = {
    "units row": (table([UNITS, *ROWS]), "line 2.*units"),
    "two full header rows": (
        table([NAMES, *ROWS], ["who", "body", "body2", "time"]),
        "line 2.*second header",
    ),
    "totals row": (table([*ROWS, TOTALS]) + "\n", "line 62: 'Total' marks a totals row"),
    "duplicate names": (table(names=["id", "a", "a", "b"]), "duplicate column names: 'a'"),
    "short row": (table([*ROWS[:30], ROWS[30][:3], *ROWS[31:]]), "line 32: the row has 3 cells, not 4"),
    "long row": (table([*ROWS[:30], [*ROWS[30], "9"], *ROWS[31:]]), "line 32: the row has 5 cells, not 4"),
    "last line cut short": (table() + "r60,1.5", "line 62: the row has 2 cells"),
    "last line cut at a delimiter": (table() + "r60,1.5,2.5,", "line 62, column 'age'.*cut short"),
    "open quote": (table() + 'r60,1,2,"3\n', "line 62: a quote is never closed"),
    "header of another width": (table(names=NAMES[2:]), "line 1: it has 2 cells and the rows have 4"),
    "totals first": (table([TOTALS, *ROWS]), "line 2: 'Total'"),
    "totals above bare rows": (table([*ROWS, TOTALS]) + ",,,\n" * 200, "line 62: 'Total'"),
    "totals and statistics": (
        table([*ROWS, *([x, *TOTALS[1:]] for x in ("TOTAL SALES", "Min", "SD"))]),
        "line 62",
    ),
    "pandas' margins": (table([*ROWS, ["All", *TOTALS[1:]]]), "line 62: 'All'"),
    "compressed totals": (gzip.compress(table([*ROWS, TOTALS]).encode()), "line 62: 'Total'"),
    "ditto marks": (
        table(delimiter="\t").replace("r3\t", '"\t').replace("r40\t", '"\t'),
        "line 5.*--quotes none",
    ),
    "stray quotes": (table().replace("r3,", '"r3,').replace("r40,", '"r"40,'), "line 5.*--quotes none"),
    "a second table": (
        table(ROWS[:9]) + "\nstat,a,b,c,d,e\n" + "n,1,2,3,4,5\n" * 9,
        "line 12.*--skip-rows 11",
    ),
    "units below a header with a blank": (
        table([["s", "kg", "m", "K"], *ROWS], ["t", "a", "", "c"]),
        "line 2.*units",
    ),
    "an empty corner": (table(names=["", "2.5", "-7.25", "1.5"]), "corner.*--header"),
    "uneven years": (table(names=["country", "1990", "2005", "2019"]), "years.*--header"),
    "hours": (table(names=["gene", "0", "24", "6"]), "whole numbers.*--header"),
    "names with units": (table(names=["name", "400nm", "450nm", "25%"]), "line 1.*--header"),
    "a series": ("0\n1.5\n2.25\n-0.5\n", "--header"),
    "title above no header": ("Report,,,\n" + table(names=[]), "line 1.*--skip-rows"),
    "stray word on a first row": (
        table([["r", "1.5", "oops", "3"], *ROWS], []),
        "line 1, column 'x3'.*--header",
    ),
    "pandas' default header": (table([row[1:] for row in ROWS], ["0", "1", "2"]), "--header.*--no-header"),
    "years": (table(names=["country", "2019", "2020", "2021"]), "years.*--header"),
    "wavelengths": (table([row[1:] for row in ROWS], ["4000.5", "4002.1", "4007.9"]), "far from.*--header"),
    "thousands points": ("a;b\n1.234;5\n2.500;7\n987;1\n", "thousands separator.*--decimal"),
    "one column of decimal commas": ("a\n1,5\n2,25\n3,5\n", "line 1.*--delimiter"),
    "spreadsheet": (b"PK\x03\x04\x14\x00\x06", "spreadsheet"),
    "old spreadsheet": (b"\xd0\xcf\x11\xe0\xa1\xb1", "spreadsheet"),
    "binary": (np.random.default_rng(0).bytes(5000), "binary"),
    "UTF-16 without a mark": (table().encode("utf-16-le"), "--encoding"),
    "JSON": ('[{"a": 1, "b": 2},\n{"a": 3, "b": 5}]\n', "JSON"),
    "JSON from pandas": ('{"a":{"0":1,"1":3},"b":{"0":2,"1":5}}', "JSON"),
    "empty": ("", "no rows"),
    "header only": (table([]), "no rows"),
    "one row": (table(ROWS[:1]), "only one row"),
    "text only": ("a,b\nx,y\nz,w\n", "no numeric column"),
}


@splits
@pytest.mark.parametrize("form", AMBIGUOUS)
def test_a_message_that_names_the_cause(tmp_path, form, split_size):
    content, message = AMBIGUOUS[form]
    with pytest.raises(InputError, match=message):
        jobs.fit(save(tmp_path / "a.csv", content), split_size=split_size)


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("units row", {"max_bad_rows": 1}),
        ("two full header rows", {"skip_rows": 1}),
        ("totals row", {"max_bad_rows": 1}),
        ("title above no header", {"skip_rows": 1}),
        ("pandas' default header", {"header": True}),
        ("years", {"header": True}),
        ("names with units", {"header": True}),
        ("totals first", {"totals": "skip"}),
        ("totals and statistics", {"totals": "skip"}),
        ("ditto marks", {"quotes": "none"}),
        ("stray quotes", {"quotes": "none"}),
        ("wavelengths", {"header": True}),
        ("UTF-16 without a mark", {"encoding": "utf-16-le"}),
    ],
)
def test_the_option_that_the_message_names_settles_it(tmp_path, form, options):
    assert_is_pca_of(jobs.fit(save(tmp_path / "a.csv", AMBIGUOUS[form][0]), **options), X)


def test_no_header_makes_a_doubtful_row_data(tmp_path):
    path = save(tmp_path / "a.csv", AMBIGUOUS["pandas' default header"][0])
    assert_is_pca_of(jobs.fit(path, header=False), np.vstack([[0, 1, 2], X]))


def test_the_same_numbers_atop_several_files_are_not_taken_for_data(tmp_path):
    for i in range(3):
        save(
            tmp_path / f"{i}.csv",
            table([row[1:] for row in ROWS[20 * i : 20 * i + 20]], ["0.5", "-0.25", "0.75"]),
        )
    with pytest.raises(InputError, match="same row.*--header"):
        jobs.fit(tmp_path)
    assert_is_pca_of(jobs.fit(tmp_path, header=True), X)


@splits
def test_faults_that_only_the_last_file_has(tmp_path, split_size):
    for i in range(20):
        save(tmp_path / f"{i:02}.csv", table())
    save(tmp_path / "z.csv", table([["r", "1", "oops", "3"]]))
    with pytest.raises(InputError, match="z.csv, line 2, column 'weight'"):
        jobs.fit(tmp_path, split_size=split_size)
    save(tmp_path / "z.csv", table(names=[*NAMES[:2], "price", "stock"]))
    with pytest.raises(
        InputError, match="00.csv has no column 'price'.*shares too few with .*z.csv.*--exclude"
    ):
        jobs.fit(tmp_path, split_size=split_size)


@splits
def test_max_bad_rows_skips_that_many_and_no_more(tmp_path, split_size):
    rows = [*ROWS[:10], ["short"], *ROWS[10:50], ["r", "1", "x", "3"], *ROWS[50:]]
    path = save(tmp_path / "a.csv", table(rows))
    with pytest.warns(pca_core.Note) as heard:
        model = jobs.fit(path, max_bad_rows=2, split_size=split_size)
    assert_is_pca_of(model, X)
    assert model.census.bad_rows == 2
    assert re.search(
        "of 2.*line 12.*line 53, column 'weight'", " ".join(str(note.message) for note in heard), re.S
    )
    with pytest.raises(InputError, match="line 12.*--max-bad-rows"):
        jobs.fit(path, max_bad_rows=1, split_size=split_size)


@pytest.mark.parametrize("start", ["", table(ROWS * 50)], ids=["first line", "later line"])
def test_an_endless_line_is_refused_without_being_read(tmp_path, start):
    member = gzip.compress(b"1," * (8 << 20))
    path = save(tmp_path / "a.gz", gzip.compress(start.encode()) + member * 200)  # 3 GB
    with pytest.raises(InputError, match="longer than the limit of 64 MB"):
        jobs.fit(path)


@pytest.mark.parametrize("seed", range(40))
def test_random_dialects_and_splits_count_each_row_once(tmp_path, seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(5, 60), rng.integers(2, 9)
    values = (rng.normal(size=(n, p)) * 10.0 ** rng.integers(-1, 4, p)).round(4)
    delimiter, ending = rng.choice([",", ";", "\t", "|"]), rng.choice(["\n", "\r\n", "\r"])
    texts = rng.choice(["plain", 'say "hi"', "a,b;c|d\te", "two\nlines", "été"], n, p=[0.8, *[0.05] * 4])
    frame = pd.DataFrame(values).add_prefix("v")
    frame.insert(rng.integers(p + 1), "note", texts)
    decimal = "," if delimiter == ";" and rng.random() < 0.5 else "."
    text = frame.to_csv(
        sep=delimiter, index=False, header=bool(seed % 3), decimal=decimal, lineterminator="\n"
    )
    path = save(tmp_path / "a.csv", text.replace("\n", ending))
    assert_is_pca_of(jobs.fit(path, split_size=int(rng.integers(1, 400)), components=1), values)


@pytest.mark.parametrize("files_before", [2, 20])
def test_a_column_that_changes_kind_is_noticed_after_any_number_of_files(tmp_path, files_before):
    for i in range(files_before):
        save(tmp_path / f"blank/{i:02}.csv", with_note(""))
        save(tmp_path / f"words/{i:02}.csv", with_note("pending", "unknown"))
    save(tmp_path / "blank/z.csv", with_note("", "a remark"))
    save(tmp_path / "words/z.csv", with_note("1.5", "2"))
    assert jobs.fit(tmp_path / "blank").skipped_columns["note"] == "text"
    with pytest.raises(InputError, match="00.csv, line 2, column 'note'"):
        jobs.fit(tmp_path / "words")


@splits
@pytest.mark.parametrize(
    "text",
    [
        table(names=NAMES[1:], delimiter=" "),
        table([[f'"{i + 1}"', *row[1:]] for i, row in enumerate(ROWS)], NAMES[1:], "\t"),
        table([[str(i), str(i * i), *row[1:]] for i, row in enumerate(ROWS)], ["", "", *NAMES[1:]]),
        table([[str(i), str(i), *row[1:]] for i, row in enumerate(ROWS)], ["", "Unnamed: 0", *NAMES[1:]]),
        table([row[1:] for row in ROWS[1:] + ROWS[:1]], [], " ").replace(".", ","),
        table(names=[], delimiter="\x01").replace("r3", '"r3').replace("r40", '5"'),
    ],
    ids=[
        "R",
        "R's numbered rows",
        "two levels of index",
        "saved twice",
        "aligned decimal commas",
        "Hive's quotes",
    ],
)
def test_other_forms_of_the_same_numbers(tmp_path, text, split_size):
    assert_is_pca_of(jobs.fit(save(tmp_path / "a.txt", text), split_size=split_size), X)


def test_a_row_named_total_can_be_kept(tmp_path):
    path = save(tmp_path / "a.csv", table().replace("r59", "Total Recall"))
    assert_is_pca_of(jobs.fit(path, totals="keep"), X)


def test_a_column_that_begins_with_dashes_is_not_taken_for_text(tmp_path):
    path = save(tmp_path / "a.gz", gzip.compress(("a,b\n" + "1,-\n" * 20_000 + "2,3\n3,5\n").encode()))
    with pytest.raises(InputError, match="line 2, column 'b'.*--na-values"):
        jobs.fit(path)
    assert jobs.fit(path, na_values="-").mean[1] == 4


def test_a_skipped_column_of_measures_says_so(tmp_path):
    model = jobs.fit(save(tmp_path / "a.csv", with_note("12.1 kPa", "9.8 kPa")))
    assert model.skipped_columns["note"] == "text around numbers"
