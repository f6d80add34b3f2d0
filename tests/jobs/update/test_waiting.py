"""Files that are still being written wait for the next run."""

import pytest

from jobs.driver.source import FileSource
from jobs.update.survey import Known
from pca_core import JobError
from tests.commands import csv_text, save
from tests.jobs.update.lake import assert_pca_up_to_signs

MOMENTS = {
    "before planning": (Known, "surveys", False),
    "before reading": (FileSource, "summarize_groups", False),
    "after reading": (FileSource, "summarize_groups", True),
}


@pytest.fixture(params=MOMENTS)
def meanwhile(request, monkeypatch):
    """Do something, once, in the middle of the next run."""
    owner, name, after = MOMENTS[request.param]
    original, actions = getattr(owner, name), []

    def interrupted(*arguments, **keywords):
        result = original(*arguments, **keywords) if after else None
        while actions:
            actions.pop()()
        return result if after else original(*arguments, **keywords)

    monkeypatch.setattr(owner, name, interrupted)
    return actions.append


def test_temporary_names(week):
    X = week.draw()
    for name in ("dt=2027-01-07/c.csv.tmp", "dt=2027-01-08/_temporary/0/c.csv", "d.csv._COPYING_"):
        save(week.data / name, csv_text(X))
    assert week.update().outcome == "unchanged"


@pytest.mark.parametrize("name", ["new.csv", "dt=2027-01-07/c.csv", "dt=2027-01-08/c.parquet"])
@pytest.mark.parametrize("change", ["grows", "same size", "vanishes"])
def test_a_new_file_that_changes_waits_and_the_others_do_not(week, meanwhile, name, change):
    week.write("dt=2027-01-07/steady.csv")
    X = week.write(name)
    changes = {"grows": week.draw(40), "same size": X[:, ::-1]}
    meanwhile(lambda: week.write(name, changes[change]) if change in changes else week.remove(name))
    run = week.update()
    assert (week.relative(run.waiting), week.relative(run.read)) == ([name], ["dt=2027-01-07"])
    assert week.model.n_samples == 15 * 20
    assert week.update().waiting == ()
    week.check()


def test_a_partition_that_is_being_rewritten_keeps_its_old_summary(week, meanwhile):
    before = week.model.digest.summary.mean
    week.write("dt=2027-01-02/a.csv")
    meanwhile(lambda: week.write("dt=2027-01-02/b.csv"))
    assert week.update(keep_deleted=True, replaced=[week.data / "dt=2027-01-02"]).outcome == "unchanged"
    assert (week.model.mean == before).all()
    week.update(replaced=[week.data / "dt=2027-01-02"])
    week.check()


def test_a_half_written_row_is_no_error_if_the_file_moves_on(week, monkeypatch):
    X, read = week.draw(), FileSource.summarize_groups
    save(week.data / "new.csv", csv_text(X) + "1.5,")

    def finish_after_failing(*arguments, **keywords):
        try:
            return read(*arguments, **keywords)
        finally:
            week.write("new.csv", X)

    with monkeypatch.context() as patch:
        patch.setattr(FileSource, "summarize_groups", finish_after_failing)
        assert week.relative(week.update().waiting) == ["new.csv"]
    week.update()
    week.check()


def test_a_first_run_with_nothing_steady(lake, meanwhile):
    lake.write("x.csv")
    meanwhile(lambda: lake.write("x.csv"))
    with pytest.raises(JobError, match="no rows yet"):
        lake.update()
    lake.update()
    assert_pca_up_to_signs(lake.model, lake.rows["x.csv"])
