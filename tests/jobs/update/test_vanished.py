"""--keep-deleted keeps rows that expired, and counts once those that only moved."""

import gzip
import shutil

import numpy as np
import pytest

from jobs.update import update
from pca_core import InputError
from tests.commands import csv_text, save
from tests.jobs.update.lake import Lake

DAY = "dt=2027-01-03"


def expire(lake, folder=DAY):
    return np.vstack([lake.remove(name) for name in list(lake.rows) if name.startswith(folder)])


def test_a_summary_outlives_its_files_until_it_is_pruned(week):
    gone = expire(week)
    assert week.relative(week.update().vanished) == [DAY]
    week.check()
    week.update(keep_deleted=True)
    week.check(gone)
    assert week.update().outcome == "unchanged"
    summaries = len(list(week.state.glob("summaries/*")))
    assert week.relative(week.update(prune=True).pruned) == [DAY]
    week.check()
    assert len(list(week.state.glob("summaries/*"))) < summaries


def test_forget_prunes_only_what_it_names(week):
    gone, _ = expire(week), expire(week, "dt=2027-01-05")
    week.update(keep_deleted=True, forget=[week.data / "*05"])
    week.check(gone)
    with pytest.raises(InputError, match="--forget: no vanished"):
        week.update(forget=[week.data / "dt=2027-01-01"])


def test_a_partition_that_expires_a_file_at_a_time(week):
    gone = []
    for name in "ab":
        gone.append(week.remove(f"{DAY}/{name}.csv"))
        week.update(keep_deleted=False)
        week.check()
        week.update(keep_deleted=True)
        week.check(*gone)


def doubted(lake, **answer):
    """The run is refused and changes nothing. The answer that its message offers settles it."""
    before, ((flag, _),) = lake.snapshot(), answer.items()
    with pytest.raises(InputError, match=f"--keep-deleted: .*--{flag} "):
        lake.update(keep_deleted=True)
    assert lake.snapshot() == before
    lake.update(keep_deleted=True, **{flag: [lake.data / answer[flag]]})
    assert lake.update().outcome == "unchanged"


@pytest.mark.parametrize("answer", ["replaced", "expired"])
def test_a_file_in_a_partition_that_had_expired_is_a_backfill_or_late_rows(week, answer):
    gone = expire(week)
    week.update(keep_deleted=True)
    week.write(f"{DAY}/new.csv")
    doubted(week, **{answer: DAY})
    week.check(*[gone] * (answer == "expired"))


@pytest.mark.parametrize("target", [f"{DAY}/all.parquet", "month=1/all.csv"])
def test_a_compaction_that_a_run_saw_half_done(week, target):
    week.write(target, np.vstack([week.rows[f"{DAY}/{name}.csv"] for name in "ba"]))
    week.update(keep_deleted=True)
    for name in "ab":
        week.remove(f"{DAY}/{name}.csv")
        doubted(week, replaced=DAY)
    week.check()


def test_a_partition_that_loses_its_oldest_file_and_gains_one_each_night(lake):
    gone = []
    for night in range(6):
        lake.write(f"shop=a/{night}.csv")
        gone += [lake.remove(f"shop=a/{night - 2}.csv")] if night > 1 else []
        lake.update(keep_deleted=True, expired="*")
        lake.check(*gone)


def test_days_come_and_go_with_no_question(lake):
    gone = []
    for day in range(6):
        lake.write(f"dt={day}/a.csv")
        gone += [expire(lake, f"dt={day - 2}")] if day > 1 else []
        lake.update(keep_deleted=True)
        lake.check(*gone)


def test_a_file_that_grows_or_is_renamed_has_not_vanished(lake):
    X = lake.write("app.csv")
    lake.update(keep_deleted=True)
    lake.write("app.csv", np.vstack([X, lake.draw()]))
    lake.update()
    lake.rename("app.csv", "old/app.csv")
    lake.update()
    lake.check()


def test_a_log_that_was_rotated_away_is_not_lost(lake):
    X = lake.write("app.csv")
    lake.update(keep_deleted=True)
    lake.write("app.csv")
    doubted(lake, expired="app.csv")
    lake.check(X)


def test_a_file_that_grew_and_was_renamed_is_not_doubled(lake):
    lake.write("app.csv")
    lake.update(keep_deleted=True)
    lake.write("app.1.csv", np.vstack([lake.remove("app.csv"), lake.draw()]))
    doubted(lake, replaced="app.csv")
    lake.check()


def test_a_survivor_that_grows_cannot_be_counted_again(week):
    week.remove(f"{DAY}/a.csv")
    week.update(keep_deleted=True)
    week.write(f"{DAY}/b.csv", np.vstack([week.rows[f"{DAY}/b.csv"], week.draw()]))
    with pytest.raises(InputError, match="one summary"):
        week.update(expired="*")
    doubted(week, replaced=DAY)
    week.check()


def test_the_newest_file_of_a_partition_is_deleted(week):
    week.write(f"{DAY}/late.csv")
    week.update(keep_deleted=True)
    gone = week.remove(f"{DAY}/late.csv")
    week.update()
    week.check(gone)


def test_days_compacted_into_a_month_as_a_new_day_arrives(week):
    week.write("month=1/all.parquet", expire(week, "dt="))
    week.write("dt=2027-02-01/a.csv")
    doubted(week, replaced="dt=*")
    week.check()


def test_hours_overwritten_by_their_day(lake):
    for hour in range(3):
        lake.write(f"{DAY}/hour={hour}/a.csv")
    lake.update(keep_deleted=True)
    lake.write(f"{DAY}/all.csv", expire(lake)[5:])
    doubted(lake, replaced=DAY)
    lake.check()


def test_a_rotated_and_compressed_log(lake):
    X = lake.write("app.csv")
    lake.update(keep_deleted=True)
    lake.rename("app.csv", "app.1.csv")
    lake.write("app.csv")
    lake.update()
    lake.check()
    (lake.data / "app.1.csv").unlink()
    save(lake.data / "app.2.csv.gz", gzip.compress(csv_text(X).encode()))
    doubted(lake, replaced="app.1.csv")
    lake.check()


def test_a_file_that_comes_back_later_under_another_name(week):
    X = week.write("away.csv")
    week.update(keep_deleted=True)
    week.remove("away.csv")
    week.update()
    week.write(f"{DAY}/back.csv", X)
    doubted(week, replaced="away.csv")
    week.check()


def test_the_whole_input_moves(week):
    week.data = shutil.move(week.data, week.data.with_name("elsewhere"))
    week.update(keep_deleted=True)
    week.check()


def test_a_loose_file_goes_as_another_comes(lake):
    lake.write("anchor.csv")
    X = lake.write("x.csv")
    lake.update(keep_deleted=True)
    lake.remove("x.csv")
    lake.write("y.csv", X[:, ::-1])
    doubted(lake, expired="*.csv")
    lake.check(X)


def test_a_file_that_every_day_has_is_no_rename(lake):
    same, gone = lake.draw(2), []
    for day in range(4):
        lake.write(f"dt={day}/same.csv", same)
        lake.write(f"dt={day}/own.csv")
        gone += [expire(lake, f"dt={day - 2}")] if day > 1 else []
        lake.update(keep_deleted=True, expired="*")
        lake.check(*gone)


def test_a_part_that_half_moved_and_half_expired(week):
    gone = week.remove(f"{DAY}/a.csv")
    week.rename(f"{DAY}/b.csv", "dt=2027-01-04/c.csv")
    week.update(keep_deleted=True)
    week.check(gone)
    assert week.relative(week.update(prune=True).pruned) == [DAY]
    week.check()


def test_a_name_with_an_equals_sign_above_the_input_is_no_partition(tmp_path):
    lake = Lake(tmp_path / "env=prod")
    lake.write("1.csv")
    lake.update(keep_deleted=True)
    gone = lake.remove("1.csv")
    lake.write("2.csv")
    doubted(lake, expired="1.csv")
    lake.check(gone)


def test_vanished_summaries_lose_a_column_but_cannot_gain_one_that_was_excluded(week):
    gone = expire(week)
    week.update(keep_deleted=True, exclude="d", reconfigure=True)
    X = np.vstack([gone, *week.rows.values()])
    np.testing.assert_allclose(week.model.mean, X[:, :3].mean(axis=0))
    week.write("dt=2027-01-04/c.csv")
    week.update()
    week.remove("dt=2027-01-04/c.csv")
    expire(week, "dt=2027-01-04")
    with pytest.raises(
        InputError, match="2027-01-04 cannot be read again, and its summary has no column 'd'"
    ):
        week.update(reconfigure=True)


def test_a_new_column_is_gaps_in_vanished_rows(week):
    expire(week)
    save(week.data / "dt=2027-01-08/a.csv", csv_text(np.hstack([week.draw(), week.draw()[:, :1]])))
    assert week.update(keep_deleted=True).columns == {"added": ("e",)}
    assert (week.model.n_samples, week.model.missing) == (300, {"e": 280})


@pytest.mark.parametrize("options", [{}, {"keep_deleted": True}, {"prune": True}])
def test_a_lost_mount_changes_nothing(week, tmp_path, options):
    other = save(tmp_path / "other/x.csv", csv_text(week.draw()))
    before = week.snapshot()
    shutil.rmtree(week.data)
    for message in ("no such file", "no data files"):
        with pytest.raises(InputError, match=message):
            update(week.state, [other, week.data], **options)
        week.data.mkdir(exist_ok=True)
    assert week.snapshot() == before
    assert week.log[-1]["outcome"] == "failed"
