import shutil
from datetime import date, datetime, timedelta, timezone

import numpy as np
import pytest

from jobs.update.window import date_of
from pca_core import InputError
from pca_core.tables.files import File
from tests.commands import save
from tests.jobs.update.lake import assert_pca_up_to_signs


def days(lake, first, last):
    return np.vstack([X for name, X in lake.rows.items() if first <= int(name[11:13]) <= last])


def test_the_window_moves_with_no_new_file(week, opened):
    for today in range(5, 10):
        week.update(**{"window": "3d"} if today == 5 else {}, as_of=f"2027-01-0{today}")
        assert_pca_up_to_signs(week.model, days(week, today - 2, today))
    with pytest.raises(InputError, match="no rows in the 3 days up to 2027-01-10"):
        week.update(as_of=date(2027, 1, 10))
    week.update(window="all")
    assert not [uri for uri in opened if uri.endswith(".csv")]
    week.check()


def test_days_outside_are_not_read_until_they_are_inside(week):
    save(week.data / "dt=2026-01-01/junk.csv", b"\0\1\2")
    week.write("dt=2027-01-01/a.csv")
    assert week.update(window="2d", as_of="2027-01-07").read == ()
    assert week.relative(week.update(window="1w", as_of="2027-01-07").read) == ["dt=2027-01-01"]
    assert_pca_up_to_signs(week.model, days(week, 1, 7))


def test_a_deleted_day_leaves_with_the_window(week):
    shutil.rmtree(week.data / "dt=2027-01-04")
    for today in (6, 7):
        week.update(window="3d", as_of=f"2027-01-0{today}", keep_deleted=True)
        assert_pca_up_to_signs(week.model, days(week, today - 2, today))


def test_the_clock_ends_the_window_and_tomorrow_counts(lake):
    today = datetime.now(timezone.utc).date()
    rows = [lake.write(f"dt={today + timedelta(days)}/a.csv") for days in (-30, -28, 1)]
    lake.update(window="30d")
    assert_pca_up_to_signs(lake.model, np.vstack(rows[1:]))


@pytest.mark.parametrize(
    "folder",
    [
        "dt=2027-01-02",
        "shop=20250101/day=2027-01-02/hour=03",
        "snapshot=2026-05-05/dt=2027-01-02",
        "ts=2027-01-02 03%3A00%3A00",
        "Year=2027/month=1/day=02",
        "ds=20270102",
    ],
)
def test_spellings_of_a_date(folder):
    assert date_of(File(f"/data/{folder}/x.csv", 1, 1)) == date(2027, 1, 2)


@pytest.mark.parametrize("name", ["loose.csv", "dt=2027-02-30/x.csv", "dt=__HIVE_DEFAULT_PARTITION__/x.csv"])
def test_an_undated_file_is_refused(week, name):
    week.write(name)
    with pytest.raises(InputError, match=f"{name} is in no dated partition"):
        week.update(window="30d")
