"""`fit` decides some things from all the files at once. An update sees them one night at a time."""

import os

import numpy as np
import pytest

import jobs
from jobs.update import stock, update
from pca_core import InputError, methods
from tests.commands import csv_text, save
from tests.jobs.update.lake import assert_pca_up_to_signs, assert_same_up_to_signs


def with_column(X, name, cell):
    lines = csv_text(X).splitlines()
    return "".join(f"{line},{cell(i) if i else name}\n" for i, line in enumerate(lines))


def night(lake, name, text, refused=None, **options):
    """Write or remove a file. The update then gives `fit`'s model, or both are `refused` in such words."""
    (lake.data / name).unlink() if text is None else save(lake.data / name, text)
    if refused is None:
        lake.update(**options)
        lake.check_against_fit(**options)
        return
    before = lake.snapshot()
    with pytest.raises(InputError, match=refused):
        jobs.fit(lake.data, **options)
    with pytest.raises(InputError, match=refused):
        lake.update(**options)
    assert lake.snapshot() == before


CELLS = {"empty": lambda i: "", "text": lambda i: f"word{i}", "number": lambda i: i * i % 7, "absent": None}
CLASHES = {
    frozenset(["number", "text"]): "is not a number",
}


@pytest.mark.parametrize("second", CELLS)
@pytest.mark.parametrize("first", CELLS)
def test_a_column_of_one_kind_and_then_another(lake, first, second):
    def text(kind):
        return with_column(lake.draw(), "z", CELLS[kind]) if CELLS[kind] else csv_text(lake.draw())

    night(lake, "dt=1/x.csv", text(first))
    night(lake, "dt=2/x.csv", text(second), clash := CLASHES.get(frozenset([first, second])))
    if not clash:
        assert lake.model.n_samples == 40
        assert ("z" in lake.model.columns) == ("number" in (first, second))
        night(lake, "dt=1/x.csv", None)


def test_a_column_of_text_that_a_late_file_has_as_numbers(lake):
    for day in range(10, 20):
        save(lake.data / f"{day}.csv", with_column(lake.draw(), "code", CELLS["text"]))
    lake.update()
    night(lake, "20.csv", with_column(lake.draw(), "code", CELLS["number"]), "is not a number")


def test_the_first_file_orders_and_spells_the_columns(lake):
    gappy = lake.draw()
    gappy[:3, 1] = np.nan
    night(lake, "2.csv", csv_text(gappy))
    night(lake, "1.csv", csv_text(gappy[::-1, ::-1] + 1, ["D", "C", "B", "A"]))
    assert (lake.model.columns, lake.model.missing) == (("D", "C", "B", "A"), {"B": 6})
    night(lake, "1.csv", None)
    assert (lake.model.columns, lake.model.missing) == (("a", "b", "c", "d"), {"b": 3})


def test_empty_files_bare_headers_and_single_rows(lake):
    lake.write("dt=5/x.csv")
    for name, text in [
        ("dt=1/x.csv", ""),
        ("dt=2/x.csv", "a,r\n"),
        ("dt=5/y.csv", "a,b,c,d\n"),
        ("z.csv", ""),
    ]:
        night(lake, name, text)
    lake.write("dt=3/x.csv", lake.draw(1))
    night(lake, "dt=1/x.csv", csv_text(lake.write("dt=1/x.csv", lake.draw(1))))
    lake.check()
    night(lake, "dt=5/x.csv", "a,b,c,d\n")


@pytest.mark.parametrize(
    "options",
    [
        {"missing": "mean", "rotate": "varimax", "components": 3},
        {"missing": "pairwise", "scale": False},
        {"missing": "drop", "center": False},
        {"weights": "w", "exclude": "a", "na_values": "4"},
    ],
)
def test_options_and_gaps(lake, options):
    for day in range(4):
        X = lake.draw()
        X[: (0, 3, 20, 5)[day], day] = np.nan
        night(lake, f"{day}.csv", with_column(X, "w", lambda i: i % 3), **options)
    night(lake, "1.csv", None, **options)


def test_large_means_cancel_nothing(lake):
    for day in range(12):
        lake.write(f"{day}.csv", lake.draw() + 1.7e9)
        lake.update()
    lake.remove("0.csv")
    lake.update()
    X = np.vstack(list(lake.rows.values())) - 1.7e9
    np.testing.assert_allclose(lake.model.scale, X.std(axis=0, ddof=1), rtol=1e-12)


def test_bad_rows_are_counted_over_all_nights(lake):
    for day in range(2):
        night(lake, f"{day}.csv", csv_text(lake.draw()) + "1,2\n", max_bad_rows=2)
    night(lake, "2.csv", csv_text(lake.draw()) + "1,2\n", "bad rows.*--max-bad-rows", max_bad_rows=2)
    lake.update(max_bad_rows=3)
    lake.check_against_fit(max_bad_rows=3)
    with pytest.raises(InputError, match="--max-bad-rows is 1"):
        lake.update(max_bad_rows=1)


def test_files_that_begin_with_the_same_numbers(lake):
    night(lake, "1.csv", csv_text(np.vstack([[0.5, 0.1, 0.7, 0.3], lake.draw()]), []))
    night(
        lake, "2.csv", csv_text(np.vstack([[0.5, 0.1, 0.7, 0.3], lake.draw()]), []), "begin with the same row"
    )


def test_libsvm_is_as_wide_as_its_widest_file(lake):
    def text(p):
        return "".join(
            "1 " + " ".join(f"{j + 1}:{x}" for j, x in enumerate(row[:p])) + "\n" for row in lake.draw()
        )

    save(lake.data / "1.svm", text(2))
    for name, content in [("2.svm", text(3)), ("3.svm", text(4)), ("3.svm", None), ("2.svm", None)]:
        night(lake, name, content)


def test_auto_is_refused_where_fit_would_be_randomized(lake, monkeypatch):
    monkeypatch.setattr(methods.choice, "AUTO_COLUMNS", 3)
    lake.write("x.csv")
    with pytest.raises(InputError, match="--mode auto is randomized on 4 columns"):
        lake.update()
    lake.update(mode="regular")
    lake.write("y.csv")
    lake.update()
    lake.check(mode="regular")


def test_a_rewrite_that_keeps_size_and_time(lake):
    X = lake.write("x.csv", lake.draw(5000))
    lake.update()
    path, before = lake.data / "x.csv", os.stat(lake.data / "x.csv")
    X[2500] = X[2500, ::-1]
    lake.write("x.csv", X)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert lake.update().outcome == "updated"
    lake.check()


def test_several_inputs_in_any_order_count_a_file_once(lake):
    lake.write("old/x.csv")
    save(lake.data / "recent/x.csv", csv_text(lake.draw()[:, ::-1], list("dcba")))
    inputs = [lake.data / "recent", lake.data / "*/x.csv"]
    update(lake.state, inputs)
    assert_same_up_to_signs(lake.model, jobs.fit(inputs[::-1]))


def test_parts_too_many_for_one_job(week, monkeypatch):
    monkeypatch.setattr(stock, "JOB_BYTES", 1000)
    assert len(week.update(reread=True).read) == 7
    week.check()


def test_layouts_are_a_cache_that_can_be_lost(week):
    cache = week.state / "layouts.npz"
    for spoil in (cache.unlink, lambda: cache.write_bytes(b"PK junk")):
        spoil()
        run = week.update()
        assert (run.outcome, run.read) == ("unchanged", ())


def test_logs_are_remembered_and_a_change_reads_again(lake):
    X = np.vstack([lake.write(f"dt={day}/x.csv", np.abs(lake.draw())) for day in range(3)])
    lake.update()
    assert len(lake.update(log="a", log1p="c*", reconfigure=True).read) == 3
    X = np.vstack([X, lake.write("dt=3/x.csv", np.abs(lake.draw()))])
    lake.update()
    assert_pca_up_to_signs(
        lake.model, np.column_stack([np.log(X[:, 0]), X[:, 1], np.log1p(X[:, 2]), X[:, 3]])
    )
    lake.remove("dt=0/x.csv")
    with pytest.raises(InputError, match="dt=0 cannot be read again.*another --log"):
        lake.update(keep_deleted=True, log1p="c", reconfigure=True)
