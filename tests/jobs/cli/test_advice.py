"""Files that imitate real faults. Each gives NumPy's answer, at once or with a refusal's options."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

import pca_core
from tests.commands import ROOT, mrpca, save
from tests.reference import assert_is_pca_of, correlated

FAULTS = ROOT / "tests/fixtures/faults"
X = correlated(40, 3).round(3)

READ = {
    "sparse.mtx": (9, [1.7001, 1.1270, 0.8067]),
    "sparse_comment.mtx": (9, [1.7001, 1.1270, 0.8067]),
    "table.arff": (8, [2.0421, 0.7298, 0.2281]),
    "r_write_table.txt": (8, [1.5569, 0.8129, 0.6301]),
    "genes_in_rows.csv --transpose": (4, [5.3927, 4.0006, 2.6067]),
    "duplicate_names.csv": (8, [3.1724, 0.4745, 0.2701]),
    "last_cell_empty.csv": (8, [2.1943, 0.7293, 0.0765]),
    "empty_tail.csv": (14, [2.4185, 0.3580, 0.2235]),
}
STOPPED = {
    "two_axis_rows.csv": (14, [3.3810, 1.2280, 0.9969]),
    "two_axis_rows.csv --header": (14, [3.3810, 1.2280, 0.9969]),
    "code_row.csv": (14, [2.2737, 0.7596, 0.5302]),
    "numbered_samples_with_flags.csv": (14, [2.8300, 0.6750, 0.2776]),
    "metadata_rows.txt": (14, [2.1384, 0.9858, 0.4772]),
    "metadata_rows.txt --max-bad-rows 100": (14, [2.1384, 0.9858, 0.4772]),
    "stacked_tables.csv": (14, [2.0628, 0.7923, 0.1449]),
    "stacked_tables.csv --max-bad-rows 100": (14, [2.0628, 0.7923, 0.1449]),
    "sentinel.csv --missing drop": (11, [1.2896, 0.9958, 0.7146]),
    "double_tab.txt": (14, [1.4616, 0.9210, 0.6175]),
}


def advice(message):
    """The first run of options in a refusal, as a shell would split it."""
    value = r"""'[^']*'|-?\d[\d.,e+-]*\d|\d|\.|skip|space|ND|\w\d"""
    return shlex.split(re.search(rf"(?: --[a-z-]+(?:[= ](?:{value})(?!\w))?)+", message.partition(";")[2])[0])


def following_the_advice(tmp_path, path, *options):
    command = "fit", path, *options, "-o", tmp_path / "m.npz"
    message = mrpca(*command, code=2).stderr
    mrpca(*command, *advice(message))
    return pca_core.load(tmp_path / "m.npz"), message


@pytest.mark.parametrize("case", READ | STOPPED)
def test_the_right_result(tmp_path, case):
    name, *options = case.split()
    if case in READ:
        mrpca("fit", FAULTS / name, *options, "-o", tmp_path / "m.npz")
        model = pca_core.load(tmp_path / "m.npz")
    else:
        model, message = following_the_advice(tmp_path, FAULTS / name, *options)
        assert re.search(r", line \d+", message)
    rows, eigenvalues = (READ | STOPPED)[case]
    assert model.n_samples == rows
    assert model.eigenvalues[:3] == pytest.approx(eigenvalues, abs=1e-4)


def test_a_word_across_a_row_is_a_gap(tmp_path):
    model, _ = following_the_advice(tmp_path, FAULTS / "holiday_row.csv", "--missing", "drop")
    frame = pd.read_csv(FAULTS / "holiday_row.csv", index_col=0, na_values="ND").dropna()
    assert_is_pca_of(model, frame.to_numpy())


def test_footnote_letters(tmp_path):
    model, message = following_the_advice(tmp_path, FAULTS / "flags.tsv")
    assert "'41 b' has a footnote's letters" in message
    r = abs(pd.read_table(FAULTS / "flags.tsv")[["y1", "y3"]].corr().y1.y3)
    assert model.eigenvalues == pytest.approx([1 + r, 1 - r])


def test_a_matrix_and_too_many_components(tmp_path):
    model, message = following_the_advice(tmp_path, FAULTS / "correlation_matrix.csv")
    assert "correlation" in message
    assert model.n_samples == 3
    model, message = following_the_advice(tmp_path, FAULTS / "few_rows.csv", "--components", "6")
    assert "4 rows have only 3" in message
    assert model.n_components == 3


def lines(rows, label="2031-01-{:02}"):
    return "".join(f"{label.format(i + 1)},{a},{b},{c}\n" for i, (a, b, c) in enumerate(rows))


HEADER = "day,a,b,c\n"
TYPED = {
    "a footer": HEADER + lines(X) + "Source: our own survey\n",
    "a footer of numbers": HEADER + lines(X) + "Checked,1,1,0\n",
    "sums without a label": "a,b,c\n" + "".join(f"{a},{b},{c}\n" for a, b, c in [*X, X.sum(axis=0)]),
    "units": HEADER + "date,m,kg,s\n" + lines(X),
    "a header in another order": HEADER + lines(X) + "day,b,a,c\n" + lines(X[:9, [1, 0, 2]]),
    "a second table": HEADER + lines(X) + "\nday,p,q,r\n" + lines(X[:9] * 7),
    "subtotals": HEADER
    + "".join(lines(x) + "Total,{},{},{}\n".format(*x.sum(axis=0)) for x in np.split(X, 4)),
    "a sum in the middle": HEADER
    + lines(X[:20])
    + "North Total,{},{},{}\n".format(*X[:20].sum(axis=0))
    + lines(X[20:]),
    "a short row": HEADER + lines(X[:20]) + "2031-02-01,4\n" + lines(X[20:]),
    "a long row": HEADER + lines(X[:20]) + "2031-02-01,4,5,6,7\n" + lines(X[20:]),
    "two columns of one name": "d d,a,b,c,d d\n" + lines(X, "{}.5").replace("\n", ",7.5\n"),
}


@pytest.mark.parametrize("case", TYPED)
def test_other_refusals(tmp_path, case):
    assert_is_pca_of(following_the_advice(tmp_path, save(tmp_path / "a.csv", TYPED[case]))[0], X)


@pytest.mark.parametrize("case", ["a header in another order", "a second table"])
def test_max_bad_rows_passes_no_other_table(tmp_path, case):
    path = save(tmp_path / "a.csv", TYPED[case])
    assert_is_pca_of(following_the_advice(tmp_path, path, "--max-bad-rows", "1000")[0], X)


def test_a_header_that_swaps_only_text_columns(tmp_path):
    rows = lines(X, "{},x").replace(",x", "x,y")
    path = save(tmp_path / "a.csv", f"u,v,a,b,c\n{rows}v,u,a,b,c\n{rows}")
    assert_is_pca_of(following_the_advice(tmp_path, path)[0], X)


def test_several_sheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame(X, columns=list("abc")).to_excel(book, sheet_name="this year")
        pd.DataFrame(X[:9], columns=list("abc")).to_excel(book, sheet_name="last year")
    assert_is_pca_of(following_the_advice(tmp_path, tmp_path / "a.xlsx")[0], X)
