"""No order is given across a hole in the data, and no weekend or holiday is taken for one."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import edgeproof
from markets import echoing

TIME = pl.col("time")
DATE = TIME.dt.date()


def weekdays(count, every, start=datetime(2024, 1, 8, tzinfo=UTC)):
    return echoing(count, every=every, start=start).filter(TIME.dt.weekday() < 6)


HOURS = weekdays(24 * 60, timedelta(hours=1))
DAYS = weekdays(770, timedelta(days=1), datetime(2023, 1, 2, tzinfo=UTC))


def withheld(rows, since, folder, **options):
    study = edgeproof.run({"bond": rows.filter(since > DATE)}, "last-move", spread=0, out=folder)
    (signal,) = edgeproof.signal(study, {"bond": rows}, **options)
    assert (signal.position is None) == (signal.return_since is None) == bool(signal.withheld)
    return signal.withheld


@pytest.mark.parametrize(
    ("rows", "missing"),
    [
        (DAYS, DATE.eq(date(2024, 2, 14))),
        (DAYS, DATE.eq(date(2024, 6, 12))),
        (DAYS, TIME.dt.month().is_in([4, 6])),
        (HOURS, DATE.eq(date(2024, 2, 28))),
        (HOURS, DATE.eq(date(2024, 2, 14)) & (TIME.dt.hour() < 16)),
        (echoing(30, every=timedelta(weeks=1)), DATE.eq(date(2024, 6, 10))),
    ],
    ids=["the first day", "a later day", "a month", "a day of hours", "16 hours", "a weekly bar"],
)
def test_a_hole_withholds_the_order(tmp_path, rows, missing):
    since = date(2024, 2, 14)
    assert withheld(rows, since, tmp_path / "whole") is None
    assert withheld(rows.remove(missing), since, tmp_path / "holed") == "hole"


def test_the_days_that_the_message_names_settle_it(tmp_path):
    rows = HOURS.remove(DATE.is_between(date(2024, 2, 27), date(2024, 2, 28)))
    assert withheld(rows, date(2024, 2, 14), tmp_path, closed="2024-02-27") == "hole"
    assert withheld(rows, date(2024, 2, 14), tmp_path, closed="2024-02-27..2024-02-28") is None
    assert "closed=2024-02-27..2024-02-28" in edgeproof.signal(tmp_path, {"bond": rows})[0].note
    with pytest.raises(edgeproof.InputError, match="write a day as"):
        edgeproof.signal(tmp_path, closed="Tuesday")


def test_a_week_of_holidays_is_no_hole_in_a_market_that_keeps_that_calendar(tmp_path):
    import QuantLib

    rows = weekdays(900, timedelta(days=1), datetime(2017, 1, 2, tzinfo=UTC))
    is_open = [
        QuantLib.Japan().isBusinessDay(QuantLib.Date(time.day, time.month, time.year))
        for time in rows["time"]
    ]
    golden_week = DATE.is_between(date(2019, 4, 27), date(2019, 5, 6))
    assert withheld(rows.filter(is_open), date(2019, 4, 1), tmp_path / "tokyo") is None
    assert withheld(rows.remove(golden_week), date(2019, 4, 1), tmp_path / "other") == "hole"


def test_christmas_is_no_hole_though_the_history_has_not_seen_one(tmp_path):
    shut = DATE.is_in(
        [date(2024, 12, 24), date(2024, 12, 25), date(2024, 12, 26), date(2025, 1, 1)]
    )
    assert withheld(DAYS[270:].remove(shut), date(2024, 12, 1), tmp_path) is None


@pytest.mark.parametrize("seed", range(3))
def test_a_thin_market_may_pause_as_it_has_before(tmp_path, seed):
    rows = HOURS.filter(np.random.default_rng(seed).random(len(HOURS)) < 0.1)
    assert withheld(rows, date(2024, 2, 26), tmp_path) is None


@pytest.mark.parametrize("size", [1, 100])
def test_paper_stops_at_a_hole_until_it_is_told_that_the_market_was_shut(tmp_path, size):
    old = HOURS.filter(date(2024, 2, 14) > DATE)
    new = HOURS.filter(date(2024, 2, 14) < DATE)[:4]
    study = edgeproof.run({"bond": old}, "last-move", spread=0, out=tmp_path)

    def decisions(**options):
        paper = edgeproof.Paper(study, "last-move", **options)
        return [made for rows in new.iter_slices(size) for made in paper.quotes(rows)]

    with pytest.raises(edgeproof.InputError, match="closed=2024-02-14`"):
        decisions()
    assert len(decisions(closed=date(2024, 2, 14))) == len(new)
