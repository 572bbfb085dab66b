"""The times that come next on a series' own calendar."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from edgeproof.arrays import Ints
from edgeproof.errors import InputError
from edgeproof.market.bar_length import bar_length
from edgeproof.market.calendar import ROLLOVER, SATURDAY, first_day, month_of, weekday
from edgeproof.market.holidays import coming_holidays
from edgeproof.market.units import DAY, HOUR, WEEK
from edgeproof.market.zones import NEW_YORK, UTC_ZONE, Zone

_LAST_DAY = np.iinfo(np.int64).max // DAY - 2
_SPARE = 3600
"""This many extra times are made, to make up for those in an hour that the clocks skip."""
_RULE_FITS = 0.8
"""The share of rows that a rule for the day of the month must explain. Holidays move the rest."""
_SHORTEST_HALF_MONTH = 13
_LONGEST_HALF_MONTH = 19
_SHORTEST_MONTH = 27
"""The usual steps, in days, of rows that come twice a month or monthly, as holidays move them."""
_DAYS_IN_A_MONTH = 30.44
_STEADY_SHARE = 0.9
"""Rows that are whole weeks apart keep to weeks, not months, if this share of steps are equal."""
_MARKET_CLOCKS = (NEW_YORK, Zone("Europe/London", "Europe/London"), UTC_ZONE)


def next_times(times: Ints, zone: Zone | None, count: int) -> Ints:
    """Give the `count` times that follow `times`, which are two or more, and in order."""
    wall = zone.wall(times) if zone else times
    if np.diff(wall // DAY).all():
        days = _next_days(wall // DAY, count)
        if days[-1] > _LAST_DAY:
            raise InputError(f"`steps={count}` runs past the year 2261. Ask for fewer.")
        ahead = days * DAY + wall[-1] % DAY
    else:
        zone = zone and _market_clock(times, zone)
        ahead = _next_hours(zone.wall(times) if zone else times, count + _SPARE)
    return np.unique(zone.instants(ahead) if zone else ahead)[:count]


def _market_clock(times: Ints, stamped_in: Zone) -> Zone:
    """Give the zone in which the series keeps the same hours each week, wherever it is stamped."""
    recent = times[times > times[-1] - 53 * WEEK]
    slots = {
        zone: len(np.unique(zone.wall(recent) % WEEK)) for zone in (stamped_in, *_MARKET_CLOCKS)
    }
    opens = NEW_YORK.wall(recent[1:][np.diff(recent) > 1.5 * DAY])
    like_fx = len(opens) and np.mean(opens % DAY // HOUR * HOUR == ROLLOVER) > _RULE_FITS
    return NEW_YORK if like_fx else min(slots, key=slots.__getitem__)


def _open_weekdays(days: Ints) -> Ints:
    """Give the days of the week on which the market is open, as far as these days show."""
    seen = np.unique(weekday(days))
    if seen[-1] < SATURDAY:
        return np.arange(SATURDAY)
    return seen if days[-1] - days[0] >= 14 else np.arange(7)


def _next_days(days: Ints, count: int) -> Ints:
    """Give the next days of a series with at most one row a day: monthly, weekly or daily."""
    ahead = np.arange(1, count + 1)
    steps = np.diff(days)
    step = int(np.quantile(steps, 0.5, method="lower"))
    if step >= _SHORTEST_HALF_MONTH:
        weekly = step % 7 == 0 and len(days) > 3 and (steps == step).mean() >= _STEADY_SHARE
        if not weekly and (monthly := _by_the_month(days, step, count)) is not None:
            return monthly
    weekdays = weekday(days)
    if step % 7 == 0:  # a holiday may have moved the last row off its usual day
        drift = (weekdays[-1] - np.bincount(weekdays).argmax() + 3) % 7 - 3
        return np.asarray(days[-1] - drift + step * ahead)
    mask = np.isin(np.arange(7), _open_weekdays(days)).tolist()
    dates = days.astype("datetime64[D]")
    stride = int(np.quantile(np.busday_count(dates[:-1], dates[1:], mask), 0.5, method="lower"))
    shut = coming_holidays(days, min(days[-1] + 2 * count + 7, _LAST_DAY))
    holidays = (shut if stride == 1 else shut[:0]).astype("datetime64[D]")
    return np.busday_offset(dates[-1], stride * ahead, "raise", mask, holidays).astype(np.int64)


def _by_the_month(days: Ints, step: int, count: int) -> Ints | None:
    """Give the next days by the one or two rules, such as the third Friday, that the rows follow.

    It gives None if the rows do not go by the month.
    """
    twice_a_month = step <= _LONGEST_HALF_MONTH
    if not twice_a_month and step < _SHORTEST_MONTH:
        return None
    months_apart = max(round(step / _DAYS_IN_A_MONTH), 1)
    months = month_of(days)
    explained = np.zeros(len(days), dtype=bool)
    by_rule = []
    for _ in range(2 if twice_a_month else 1):
        fits = [(dates == days) & ~explained for dates in _monthly_rules(months)]
        best = int(np.argmax([fit.sum() for fit in fits]))
        explained |= fits[best]
        last_month = months[fits[best]][-1] if fits[best].any() else months[-1]
        passed = (months[-1] - last_month) // months_apart  # the rule may have last fitted long ago
        ahead = last_month + months_apart * (passed + np.arange(count + 3))
        by_rule.append(next(islice(_monthly_rules(ahead), best, None)))
    if twice_a_month and explained.mean() < _RULE_FITS:
        return None
    coming: Ints = np.unique(np.concatenate(by_rule))
    # A holiday may have brought the last row forward by a few days.
    last_day = days[-1] if explained[-1] else days[-1] + 4
    return coming[np.searchsorted(coming, last_day, "right") :][:count]


def _monthly_rules(months: Ints) -> Iterator[Ints]:
    """Yield, for each way to pick a day of the month, the day that it picks in each of `months`."""
    firsts = first_day(months)
    lasts = first_day(months + 1) - 1
    fixed = [np.minimum(firsts + day, lasts) for day in (30, *range(30))]
    yield from fixed
    for dates in fixed:
        for roll in ("modifiedpreceding", "modifiedfollowing"):
            yield np.busday_offset(dates.astype("datetime64[D]"), 0, roll).astype(np.int64)
    for day in range(SATURDAY):
        yield from (firsts + (day - weekday(firsts)) % 7 + 7 * week for week in range(4))
        yield lasts - (weekday(lasts) - day) % 7


def _next_hours(wall: Ints, count: int) -> Ints:
    """Give the next wall times of a series with several rows a day, in its hours of the week."""
    step = bar_length(np.sort(wall)) or DAY
    span = wall[-1] - wall[0]
    unbroken = span < DAY and (np.diff(wall) <= 2 * step).all()
    if DAY % step or unbroken:
        return np.asarray(wall[-1] + step * np.arange(1, count + 1))
    monday = (wall[-1] // DAY - weekday(wall[-1:] // DAY)[0]) * DAY
    if span >= 2 * WEEK:  # recent weeks only, as trading hours change
        slots = np.unique((wall[wall > wall[-1] - 4 * WEEK] - monday) % WEEK)
    else:
        slots = np.add.outer(_open_weekdays(wall // DAY) * DAY, np.unique(wall % DAY)).ravel()
    first = np.searchsorted(slots, wall[-1] - monday, side="right")
    weeks, slot = np.divmod(first + np.arange(count + count // 8), len(slots))
    ahead = monday + weeks * WEEK + slots[slot]
    shut = coming_holidays(np.unique(wall // DAY), min(ahead[-1] // DAY, _LAST_DAY))
    return np.asarray(ahead[~np.isin(ahead // DAY, shut)])
