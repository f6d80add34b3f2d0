"""Options, signs, drift, earlier models, and how little a run opens."""

from datetime import date, timedelta

import numpy as np
import pytest
from scipy.linalg import subspace_angles

import jobs
import pca_core
from jobs.update import restore, update
from pca_core import InputError
from tests.commands import csv_text, save
from tests.reference import svd_pca


def test_options_are_remembered_and_conflicts_refused(lake):
    lake.write("1.csv")
    lake.update(scale=False, exclude=["d"])
    lake.write("2.csv")
    lake.update(exclude="d", variance=0.85, missing="auto", mode="regular")
    lake.check_against_fit(scale=False, exclude="d")
    before = lake.snapshot()
    for conflict in (
        {"scale": True},
        {"components": 2},
        {"missing": "drop"},
        {"header": False},
        {"exclude": "c"},
    ):
        with pytest.raises(InputError, match=f"{next(iter(conflict))}.* made with --exclude d --no-scale"):
            lake.update(**conflict)
    assert lake.snapshot() == before


@pytest.mark.parametrize(
    ("options", "reads"),
    [({"components": 3, "scale": False}, 0), ({"exclude": "a"}, 0), ({"missing": "drop"}, 7)],
)
def test_reconfigure_reads_again_only_if_it_must(week, options, reads):
    assert len(week.update(reconfigure=True, **options).read) == reads
    assert week.update().outcome == "unchanged"
    week.check_against_fit(**options)


def test_another_tables_columns_are_refused_until_they_are_accepted(lake):
    lake.write("1.csv")
    lake.update()
    save(lake.data / "2.csv", csv_text(lake.draw(), list("axyz")))
    with pytest.raises(InputError, match="1.csv has no column 'x'.*shares too few"):
        lake.update()
    lake.remove("1.csv")
    with pytest.raises(InputError, match="new: 'x', 'y', 'z'; gone: 'b', 'c', 'd'"):
        lake.update()
    lake.update(reconfigure=True)
    lake.check_against_fit()


@pytest.mark.parametrize(("name", "value"), [("mode", "randomized"), ("sketch", "sign"), ("kernel", "rbf")])
def test_other_modes_are_refused_by_name(lake, name, value):
    with pytest.raises(InputError, match=f"--{name} {value}: only regular mode"):
        lake.update(**{name: value})
    assert not lake.state.exists()


def test_signs_hold_where_a_fresh_fit_flips(lake):
    def line(slope):
        t = np.linspace(-1, 1, 30)
        return np.column_stack([t, slope * t + np.cos(40 * t) / 50])

    fresh, ours = [], []
    for slope in (-0.9, -1.1, -0.9):
        save(lake.data / "x.csv", csv_text(line(slope)))
        lake.update(scale=False)
        ours.append(lake.model.components[0, 0] > 0)
        fresh.append(jobs.fit(lake.data, scale=False).components[0, 0] > 0)
    assert (fresh, ours) == ([True, False, True], [True, True, True])


def test_drift_is_measured_and_can_hold_a_model_back(week):
    old = np.vstack(list(week.rows.values()))
    week.write("odd.csv", week.draw(100) + np.array([0, 0, -40, 9]))
    new, before = np.vstack(list(week.rows.values())), week.model
    run = week.update(max_drift=0.5)
    assert (run.outcome, run.model, week.model.n_samples) == ("held", 1, len(old))
    held = pca_core.load(week.state / "held.npz")

    (old_values, A, _), (new_values, B, _) = svd_pca(old), svd_pca(new)
    angle = np.degrees(subspace_angles(A[: before.n_components].T, B[: held.n_components].T).max())
    moves = dict(zip("abcd", (new.mean(axis=0) - old.mean(axis=0)) / old.std(axis=0, ddof=1), strict=True))
    drift = week.log[-1]["drift"]
    assert drift["angle"] == pytest.approx(angle)
    assert drift["shares"] == pytest.approx(((new_values - old_values) / 4)[: max(drift["components"])])
    assert drift["means"] == pytest.approx(moves)
    assert list(drift["means"]) == sorted(moves, key=lambda name: -abs(moves[name]))

    assert week.update(max_drift=0.5).outcome == "held"
    run = week.update()
    assert (run.outcome, run.read) == ("updated", ())
    assert not (week.state / "held.npz").exists()
    week.check()


def test_earlier_models_are_kept_and_restored(lake):
    for day in range(1, 6):
        lake.write(f"{day}.csv")
        assert lake.update(keep_models=3).model == day
    assert sorted(path.stem for path in lake.state.glob("models/*")) == ["000003", "000004", "000005"]
    with pytest.raises(InputError, match="no model 2, only 3, 4, 5"):
        restore(lake.state, 2)
    restore(lake.state, 3)
    assert lake.model.n_samples == 60
    assert lake.update().model == 6
    lake.check()


def test_a_night_opens_only_its_own_day_and_few_summaries(lake, opened):
    days = [f"dt={date(2026, 1, 1) + timedelta(day)}" for day in range(365)]
    for day in days[:-1]:
        lake.write(f"{day}/a.csv", lake.draw(3))
    lake.update()
    lake.write(f"{days[-1]}/a.csv")
    opened.clear()
    lake.update()
    assert {uri for uri in opened if uri.endswith(".csv")} == {f"{lake.data}/{days[-1]}/a.csv"}
    assert len(opened) < 120
    opened.clear()
    before = lake.snapshot()
    assert lake.update().outcome == "unchanged"
    assert lake.snapshot() == before
    assert not [uri for uri in opened if uri.endswith(".csv") or "summaries/" in uri]
    lake.check()


def test_damage_is_named_and_mended(week):
    (week.state / "current.npz").unlink()
    week.update()
    week.check()
    for path in week.state.glob("summaries/*"):
        path.write_bytes(path.read_bytes()[:100])
    week.write("new.csv")
    with pytest.raises(InputError, match="is damaged.*--reread"):
        week.update()
    week.update(reread=True)
    week.check()
    (week.state / "state.npz").unlink()
    before = week.snapshot()
    with pytest.raises(InputError, match="lost its state.npz"):
        week.update()
    assert week.snapshot() == before


def test_places_that_cannot_be_a_state(lake):
    lake.write("x.csv")
    for state, inputs, message in [
        (lake.data, lake.state, "holds other files"),
        (lake.data / "x.csv", lake.state, "is a file"),
        (lake.data / "state", lake.data, "inside the input"),
        (lake.data / "state", lake.data / "*", "inside the input"),
    ]:
        with pytest.raises(InputError, match=message):
            update(state, inputs)
    assert [path.name for path in lake.data.iterdir()] == ["x.csv"]
    for outcome in ("updated", "unchanged"):
        assert update(lake.data / "_state", lake.data).outcome == outcome


def test_the_order_of_a_list_is_no_conflict(lake):
    lake.write("1.csv")
    lake.update(exclude="a,d", na_values="?,-")
    assert lake.update(exclude="d,a", na_values="-,?").outcome == "unchanged"
    with pytest.raises(InputError, match="conflicts"):
        lake.update(exclude="d")


@pytest.mark.parametrize(("options", "kept"), [({}, (3, 1)), ({"components": 3}, (3, 3))])
def test_a_wild_row_within_the_old_span_is_held(lake, options, kept):
    rng = np.random.default_rng(0)
    lake.write("1.csv", rng.normal(size=(500, 3)).repeat(2, axis=1) + 0.1 * rng.normal(size=(500, 6)))
    lake.update(**options)
    lake.write("2.csv", np.full((1, 6), -9999.0))
    run = lake.update(max_drift=30)
    assert (run.outcome, run.drift.components) == ("held", kept)
    assert run.drift.share_angle == pytest.approx(np.degrees(np.arccos(3**-0.5)), abs=3)


def test_a_k_that_only_crosses_its_threshold_is_not_held(lake):
    axes = np.vstack([np.eye(5), -np.eye(5)])
    above, below = (axes * np.sqrt([40, 30, third, 10, 5]) for third in (15.2, 14.8))
    lake.write("1.csv", above)
    lake.update(scale=False)
    for rows, kept in ((below, (3, 4)), (above, (4, 3))):
        lake.write("1.csv", rows)
        run = lake.update(max_drift=1)
        assert (run.outcome, run.drift.components) == ("updated", kept)
