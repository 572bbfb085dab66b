"""The times that come next on a series' own calendar. Holidays to come are not known."""

import numpy as np

from edgeproof.arrays import Ints
from edgeproof.errors import InputError
from edgeproof.market.reading.bars import bar_length
from edgeproof.market.units import DAY
from edgeproof.market.zones import Zone

_WEEK = 7 * DAY
_LAST_DAY = np.iinfo(np.int64).max // DAY - 2
_SPARE = 3600
"""Extra times, to make up for those in an hour that the clocks skip."""


def next_times(times: Ints, zone: Zone | None, count: int) -> Ints:
    """`count` times after `times`, of which there are two or more, in order."""
    wall = zone.wall(times) if zone else times
    if np.diff(wall // DAY).all():
        days = _next_days(wall // DAY, count)
        if days[-1] > _LAST_DAY:
            raise InputError(f"--steps {count} runs past the year 2261. Ask for fewer.")
        ahead = days * DAY + wall[-1] % DAY
    else:
        ahead = _next_hours(wall, count + _SPARE)
    return np.unique(zone.instants(ahead) if zone else ahead)[:count]


def _weekday(days: Ints) -> Ints:
    """Monday is 0."""
    return (days + 3) % 7


def _open_weekdays(days: Ints) -> Ints:
    seen = np.unique(_weekday(days))
    if seen[-1] < 5:
        return np.arange(5)
    return seen if days[-1] - days[0] >= 14 else np.arange(7)


def _next_days(days: Ints, count: int) -> Ints:
    ahead = np.arange(1, count + 1)
    step = int(np.quantile(np.diff(days), 0.5, method="lower"))
    if step >= 27 and not (len(days) > 3 and step % 7 == 0 and (np.diff(days) == step).all()):
        return _next_months(days, ahead * round(step / 30.44))
    weekdays = _weekday(days)
    if step % 7 == 0:  # a holiday may have moved the last row off its usual day
        drift = (weekdays[-1] - np.bincount(weekdays).argmax() + 3) % 7 - 3
        return np.asarray(days[-1] - drift + step * ahead)
    mask = np.isin(np.arange(7), _open_weekdays(days)).tolist()
    dates = days.astype("datetime64[D]")
    stride = np.quantile(np.busday_count(dates[:-1], dates[1:], mask), 0.5, method="lower")
    return np.busday_offset(dates[-1], int(stride) * ahead, weekmask=mask).astype(np.int64)


def _next_months(days: Ints, ahead: Ints) -> Ints:
    def first_day(months: Ints) -> Ints:
        return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)

    def on_weekday(dates: Ints, *, forward: bool) -> Ints:
        rolled = np.busday_offset(
            dates.astype("datetime64[D]"), 0, "forward" if forward else "backward"
        )
        return rolled.astype(np.int64)

    months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    since_start, until_end = days - first_day(months), first_day(months + 1) - 1 - days
    starts, ends = first_day(months[-1] + ahead), first_day(months[-1] + ahead + 1) - 1
    no_weekends = _weekday(days).max() < 5
    if not until_end.any():
        return ends
    if no_weekends and since_start.min() != since_start.max():
        if until_end.max() <= 4:
            return on_weekday(ends, forward=False)
        if since_start.max() <= 4:
            return on_weekday(starts, forward=True)
    return np.minimum(starts + int(np.bincount(since_start).argmax()), ends)


def _next_hours(wall: Ints, count: int) -> Ints:
    step = bar_length(np.sort(wall)) or DAY
    span = wall[-1] - wall[0]
    unbroken = span < DAY and (np.diff(wall) <= 2 * step).all()
    if DAY % step or unbroken:
        return np.asarray(wall[-1] + step * np.arange(1, count + 1))
    monday = (wall[-1] // DAY - _weekday(wall[-1:] // DAY)[0]) * DAY
    if span >= 2 * _WEEK:  # recent weeks only, as hours move with the clocks
        slots = np.unique((wall[wall > wall[-1] - 4 * _WEEK] - monday) % _WEEK)
    else:
        slots = np.add.outer(_open_weekdays(wall // DAY) * DAY, np.unique(wall % DAY)).ravel()
    first = np.searchsorted(slots, wall[-1] - monday, side="right")
    weeks, slot = np.divmod(first + np.arange(count), len(slots))
    return np.asarray(monday + weeks * _WEEK + slots[slot])
