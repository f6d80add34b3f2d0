import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import jobs
from pca_core import InputError
from pca_core.base.arrays import dense, is_sparse
from pca_core.tables.layout import Request
from pca_core.tables.libsvm import layout as libsvm
from pca_core.tables.listing import list_files
from pca_core.tables.reading import Reading
from pca_core.tables.table import Table
from tests.reference import S_EIGENVALUES, S, assert_is_pca_of, correlated, svd_pca

X = correlated(400, 30) * (np.random.default_rng(0).random((400, 30)) < 0.15)
LABELS = np.arange(400) % 3


@pytest.fixture(autouse=True)
def small_slices(monkeypatch):
    monkeypatch.setattr(libsvm, "SLICE_BYTES", 1000)


@pytest.fixture
def write(tmp_path):
    def write(content, name="rows.libsvm", **dump):
        path = tmp_path / name
        if isinstance(content, np.ndarray):
            dump_svmlight_file(content, LABELS[: len(content)], str(path), **{"zero_based": False} | dump)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def batches(path, split_size=1 << 30, **request):
    plan = Table.open(list_files([path]), Reading())
    (layout,) = plan.layouts
    request = Request(layout.names[len(layout.tags) :], **request)
    return [piece() for split in plan.splits(split_size) for piece in layout.pieces(split, request)]


def read(path, split_size=1 << 30):
    return np.vstack([dense(batch.X) for batch in batches(path, split_size)])


@pytest.mark.parametrize("split_size", [97, 5000, 1 << 30])
@pytest.mark.parametrize("dump", [{}, {"zero_based": True}, {"query_id": LABELS, "comment": "a 1:2 note"}])
def test_reads_what_scikit_learn_reads(write, split_size, dump):
    path = write(X, "rows.txt", **dump)
    assert_array_equal(read(path, split_size), load_svmlight_file(path)[0].toarray())


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_every_part_of_a_line_is_optional(write, end):
    lines = [
        "\ufeff# 9:9",
        "+1 1:+1.5\t3:-2e1 ",
        "",
        "  ",
        "-1",
        "2:.5",
        " 1,2  qid:4 3:7 # 8:1",
        "0 qid:5",
        "1 01:3",
    ]
    path = write(end.join(lines))
    assert read(path).tolist() == [[1.5, 0, -20], [0, 0, 0], [0, 0.5, 0], [0, 0, 7], [0, 0, 0], [3, 0, 0]]
    (batch,) = batches(path, keep=("label", "qid", "x3"))
    assert batch.kept.to_pydict() == {
        "label": ["+1", "-1", "", "1,2", "0", "1"],
        "qid": ["", "", "", "4", "5", ""],
        "x3": [-20, 0, 0, 7, 0, 0],
    }


@pytest.mark.parametrize("mode", ["regular", "randomized"])
def test_fit_leaves_the_label_out(write, mode):
    model = jobs.fit(write(X), mode=mode, components=4, split_size=3000)
    assert_is_pca_of(model, X)
    assert model.skipped_columns == {"label": "class label"}
    assert_allclose(jobs.fit(write(S), mode=mode, scale=False).eigenvalues, S_EIGENVALUES, atol=1e-8)


def test_the_label_can_be_a_column_or_the_weights(write):
    assert_is_pca_of(jobs.fit(write(X), columns="x7,label,x2"), np.column_stack([X[:, 6], LABELS, X[:, 1]]))
    assert_is_pca_of(jobs.fit(write(X), weights="label"), np.repeat(X, LABELS, axis=0))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_widest_row_and_index_zero_can_be_anywhere(write, pack):
    filler = b"1 1:1 2:3\n0 1:2\n" * 3000
    model = jobs.fit(write(pack(filler + b"1 0:4 2:1\n1 2:1 70000:5\n" + filler), "rows"), components=2)
    assert model.columns == ("x0", "x1", "x2", "x70000")


def test_wide_rows_stay_sparse_in_few_batches(write):
    (batch,) = batches(write("1 1:1 200000:2\n" * 1000), rows=1)
    assert is_sparse(batch.X)
    assert batch.X.shape == (1000, 200_000)
    assert max(batch.X.shape[0] for batch in batches(write("1 1:1 2000:2\n" * 99), rows=1, sparse=False)) < 20


def test_files_of_different_widths_are_one_table(write):
    narrow = X[:200] * (np.arange(30) < 10)
    paths = [write(narrow, "a.svm"), write("# nothing\n", "b.svm"), write(X[200:], "c.svm")]
    assert len(Table.open(list_files(paths), Reading()).layouts) == 1
    assert_is_pca_of(jobs.fit(paths), np.vstack([narrow, X[200:]]))


@pytest.mark.parametrize("zero_based", [False, True])
def test_transform_takes_narrower_and_wider_files(write, tmp_path, zero_based):
    model, V = jobs.fit(write(X, zero_based=zero_based), components=2), svd_pca(X)[1][:2]
    narrow = X * (np.arange(30) < 12) * (np.arange(30) > 0)  # index 0 never occurs, and nothing may shift
    for given, meant in [(narrow, narrow), (np.hstack([X, X]), X)]:
        jobs.transform(
            model,
            write(given, "new.svm", zero_based=zero_based),
            tmp_path / "out.csv",
            keep="label",
            index_base=1 - zero_based,
        )
        scores = pd.read_csv(tmp_path / "out.csv")
        assert_array_equal(scores.pop("label"), LABELS)
        assert_allclose(scores, (meant - X.mean(axis=0)) / X.std(axis=0, ddof=1) @ V.T, atol=1e-6)


def test_gaps_are_spelled_as_in_any_file(write):
    path = write("0 1:1 2:2\n0 1:2 2:nan\n0 1:3 2:5\n0 1:4 2:4\n0 1:? 2:9\n")
    assert_allclose(jobs.fit(path, scale=False, missing="mean").eigenvalues, [6.60504121, 1.14495879])


FLAWS = {
    "1 1:1 2:abc": "line 301, column 'x2': 'abc' is not a number",
    "1 1:1 2:": "line 301, column 'x2': the value is cut off",
    "1 1:1 2": "line 301: '2' is not index:value",
    "1 2 1:1": "line 301: '2' is not index:value",
    "1 1:1:2": "line 301: '1' has two colons",
    "1 :1": "line 301: the index ''",
    "1 -1:1": "line 301: the index '-1'",
    "1 1.5:1": "line 301: the index '1.5'",
    "1 9:1 2:1": "line 301: '2' comes too late",
    "1 2:1 2:1": "line 301: '2' comes too late",
}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        *FLAWS.items(),
        ("1 1:1 2:inf", "line 301, column 'x2': the value is infinite"),
        ("1 99999999999:1", "line 301: the index 99999999999 is past the limit"),
    ],
)
def test_faults_name_the_file_and_line(write, line, message):
    path = write("1 1:1 2:3 # note\n\n0 1:2\n" * 100 + line + "\n1 1:5\n" * 9)
    with pytest.raises(InputError, match=f"rows.libsvm, {message}"):
        jobs.fit(path, split_size=1500)


def test_bad_rows_can_be_skipped(write):
    good = write(X).read_text().splitlines()
    path = write("\n".join(good[:100] + list(FLAWS) + good[100:]))
    assert_is_pca_of(jobs.fit(path, max_bad_rows=len(FLAWS)), X)
    with pytest.raises(InputError, match="--max-bad-rows"):
        jobs.fit(path, max_bad_rows=len(FLAWS) - 1)


def test_a_gap_in_very_wide_rows_is_refused_rather_than_made_dense(write):
    with pytest.raises(InputError, match="line 2001, column 'x7'.*cannot hold gaps"):
        jobs.fit(write("1 1:1 100000:2\n" * 2000 + "1 7:nan\n"), components=1)


@pytest.mark.parametrize(
    "text", ["time,a\n12:30,1\n12:31,2\n", "12:30\t1\n12:31\t2\n", "1 12:30 5\n2 12:31 6\n"]
)
def test_times_of_day_are_not_pairs(write, text):
    (layout,) = Table.open(list_files([write(text, "rows.txt")]), Reading()).layouts
    assert not isinstance(layout, libsvm.LibsvmLayout)


def test_options_for_delimited_text_are_refused(write):
    with pytest.raises(InputError, match="--delimiter does not apply"):
        jobs.fit(write(S), delimiter=",")
