"""The one calendar: trading days, weeks, months, sessions, value dates and the FX rollover."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from edgeproof.arrays import Flags, Ints
from edgeproof.market.holidays import settlement_days
from edgeproof.market.instrument import Instrument
from edgeproof.market.sessions import Session
from edgeproof.market.units import DAY, HOUR, MINUTE, MONTH, WEEK
from edgeproof.market.zones import NEW_YORK, UTC_ZONE, Zone

ROLLOVER = 17 * HOUR
"""When the FX day ends, on New York's clock."""

ROLLOVER_WINDOW = (16 * HOUR + 45 * MINUTE, 18 * HOUR + 15 * MINUTE)
"""When spreads are wide around the rollover, on New York's clock."""

STRAY = 12 * HOUR
"""A row with more than this of silence on each side does not show that the market was open."""

FRIDAY = 4
SATURDAY = 5
SUNDAY = 6

_FIRST_SUNDAY = 3 * DAY  # 1970 began on a Thursday
_FIRST_MONDAY = 4
_CLOCK_CHANGE_MONTHS = (3, 4, 9, 10, 11)
_NEXT_DAY_PAIRS = ("USDCAD", "USDTRY", "USDPHP", "USDRUB")
_LONGEST_FX_WEEKEND = 53 * HOUR


def weekday(days: Ints) -> Ints:
    """Give the weekday of days counted from 1970-01-01, with 0 for Monday."""
    return (days + 3) % 7


def month_of(days: Ints) -> Ints:
    """Give the month of each day, counted from January 1970."""
    return days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)


def first_day(months: Ints) -> Ints:
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)


def shifted(times: Ints, zone: Zone | None, length: int) -> Ints:
    """Move `times` by a bar's length, which may be below zero or a number of calendar months."""
    if length % MONTH:
        return times + length
    wall = zone.wall(times) if zone else times
    month = month_of(wall // DAY + 1)  # FX months open on the evening before
    into = wall - first_day(month) * DAY
    # A month that opens on its first business day still ends with the month.
    into = np.where((into > 0) & (into < WEEK), into % DAY, into)
    moved = first_day(month + length // MONTH) * DAY + into
    return zone.instants(moved) if zone else moved


def bar_closes(instrument: Instrument, times: Ints) -> Ints:
    """Give the moments at which the instrument's own bars with these times become known."""
    length = DAY if instrument.dated_by_end else instrument.bar_length
    return shifted(times, instrument.zone, length) if length else times


@dataclass(frozen=True)
class WeeklyOpens:
    """How far a clock runs ahead of New York, week by week, judged by when FX reopens."""

    since: Ints
    lead: Ints

    @classmethod
    def find(cls, wall: Ints, length: int = 0) -> Self | None:
        """Find the weekly opens among the sorted wall-clock times of rows that last `length`.

        None unless the data runs round the clock, and most weekends end at about the same hour.
        The first row after a weekend of office hours says nothing of New York.
        """
        silent = np.diff(wall) > STRAY
        wall = np.delete(wall, 1 + np.flatnonzero(silent[:-1] & silent[1:]))
        pauses = np.diff(wall)
        weekends = pauses >= 36 * HOUR
        if not weekends.any() or np.median(pauses[weekends]) > _LONGEST_FX_WEEKEND + length:
            return None
        hours = np.unique(wall % DAY // HOUR) * HOUR
        if np.diff(hours, append=hours[0] + DAY).max() > max(length, HOUR) + HOUR:
            return None
        opens = wall[1:][weekends]
        nearest_hour = (opens + 10 * MINUTE) // HOUR * HOUR
        lead = (nearest_hour - _FIRST_SUNDAY - ROLLOVER + WEEK // 2) % WEEK - WEEK // 2
        possible = (lead >= -8 * HOUR) & (lead <= 19 * HOUR)
        opens = opens[possible]
        lead = lead[possible]
        if not len(opens):
            return None
        leads, counts = np.unique(lead, return_counts=True)
        usual = np.abs(lead - leads[counts.argmax()]) <= HOUR
        if usual.mean() <= 0.5:
            return None
        opens = opens[usual]
        lead = lead[usual]
        # An open that is an hour late is a holiday, unless clocks change in that month.
        months = month_of(opens // DAY) % 12 + 1
        lead[0] = lead[:3].min() if months[0] not in _CLOCK_CHANGE_MONTHS else lead[0]
        for week in range(1, len(lead)):
            if lead[week] > lead[week - 1] and months[week] not in _CLOCK_CHANGE_MONTHS:
                lead[week] = lead[week - 1]
        return cls(opens, lead)

    def new_york(self, wall: Ints) -> Ints:
        week = np.maximum(np.searchsorted(self.since, wall, side="right") - 1, 0)
        return wall - self.lead[week]


@dataclass(frozen=True)
class Periods:
    """For each of some times, the longer bar that it falls in."""

    opens: Ints
    closes: Ints
    sealed: Ints
    """When no more rows can join it: its close, or later if some stray past the close."""


@dataclass(frozen=True)
class _DayClock:
    """A day is dated by its end. Both ends count from that date's midnight in `zone`."""

    zone: Zone
    opens: int = 0
    closes: int = DAY

    def days(self, times: Ints) -> Ints:
        return (self.zone.wall(times) + DAY - self.closes) // DAY


_FX_DAYS = _DayClock(NEW_YORK, ROLLOVER - DAY, ROLLOVER)


def _opens_on_sundays(instrument: Instrument, times: Ints) -> bool:
    """Tell whether intraday bars come on most Sundays, and yet the market shuts at weekends.

    Such futures pause at about 17:00 New York each day, between one trading day and the next.
    """
    if (instrument.bar_length or 0) >= DAY:
        return False
    zone = instrument.zone
    wall = zone.wall(times) if zone else times
    by_date = np.bincount(weekday(np.unique(wall // DAY)), minlength=7)
    if by_date[SUNDAY] < 2 or 2 * by_date[SUNDAY] <= np.median(by_date[:SATURDAY]):
        return False
    # On the clock of FX, all of such a week falls from Monday to Friday.
    days = _FX_DAYS.days(times) if zone else (wall + DAY // 2) // DAY
    rows = np.bincount(weekday(days), minlength=7)
    at_weekends = rows[SUNDAY] + (rows[SATURDAY] if zone else 0)
    return bool(at_weekends < 0.1 * np.median(rows[:SATURDAY]))


@dataclass(frozen=True)
class Calendar:
    """A calendar places an instrument's times in days, longer periods and hours."""

    instrument: Instrument
    session: Session | None = None
    weekly_opens: WeeklyOpens | None = None
    late_fridays: bool = True
    """Whether FX rows may come after the week has closed."""
    open_at_weekends: bool = False
    """FX data that runs right through its Saturdays keeps them as days."""
    opens_on_sundays: bool = False
    """Whether it is an exchange whose week opens on Sunday evening, with Monday's session."""

    @classmethod
    def of(cls, instrument: Instrument, times: Ints, session: Session | None = None) -> Self:
        """Make an instrument's calendar, with what the times of all its bars show of an FX week."""
        if not instrument.is_fx:
            return cls(instrument, session, opens_on_sundays=_opens_on_sundays(instrument, times))
        plain = cls(instrument, session)
        length = instrument.bar_length or 0
        counts = np.bincount(weekday(plain._clock.days(times)), minlength=7)
        needs_opens = plain.rolls_over and not instrument.zoned
        return cls(
            instrument,
            session,
            WeeklyOpens.find(times, length) if needs_opens else None,
            late_fridays=bool(counts[SATURDAY]),
            open_at_weekends=bool(length <= DAY and 2 * counts[SATURDAY] > np.median(counts[:5])),
        )

    def with_weekly_opens(self, times: Ints) -> Self:
        """Add the weekly opens of ticks, whose times are known only after a pass.

        `times` may be a sample of them.
        """
        if self.knows_rollover or not self.rolls_over or self.instrument.bar_length:
            return self
        return replace(self, weekly_opens=WeeklyOpens.find(times))

    @property
    def rolls_over(self) -> bool:
        """Whether the data is FX, and fine enough to show the rollover."""
        return self.instrument.is_fx and (self.instrument.bar_length or 0) < DAY

    @property
    def knows_rollover(self) -> bool:
        return self.rolls_over and (self.instrument.zoned or self.weekly_opens is not None)

    @property
    def day_ends(self) -> str:
        """When the trading day ends, in words for a sentence."""
        if self._clock is _FX_DAYS:
            return "17:00 New York"
        return "the session's close" if self._clock.closes < DAY else "midnight"

    @cached_property
    def _clock(self) -> _DayClock:
        data_zone = self.instrument.zone or UTC_ZONE
        session = self.session
        usual = (
            _FX_DAYS
            if (self.rolls_over or self.opens_on_sundays) and self.instrument.zoned
            else _DayClock(data_zone)
        )
        if session is None:
            return usual
        zone = session.zone or data_zone
        if session.closes <= session.opens:
            closes = session.closes or DAY
            return _DayClock(zone, session.opens - DAY * bool(session.closes), closes)
        midwinter_and_midsummer = np.array([19_372, 19_553]) * DAY
        firsts, lasts = (
            usual.days(zone.instants(midwinter_and_midsummer + time))
            for time in (session.opens, session.closes - 1)
        )
        return usual if (firsts == lasts).all() else _DayClock(zone)

    @property
    def _skips_weekends(self) -> bool:
        return self.opens_on_sundays or (self.instrument.is_fx and not self.open_at_weekends)

    def wall(self, times: Ints) -> Ints:
        zone = self.instrument.zone
        return times if zone is None else zone.wall(times)

    def hours(self, times: Ints) -> Ints:
        """Give the hour of each time on the data's clock."""
        return self.wall(times) % DAY // HOUR

    def days(self, times: Ints) -> Ints:
        """Give the trading day of each time.

        An FX row on a Saturday counts for Friday, and one on a Sunday for Monday.
        """
        days = self._clock.days(times)
        if self._skips_weekends:
            day = weekday(days)
            days = days - (day == SATURDAY) + (day == SUNDAY)
        return days

    def periods(self, times: Ints, length: int) -> Periods:
        """Give the bar that each of the sorted `times` falls in, for a `length` over an hour."""
        if length % MONTH and length % DAY:
            zone = self.instrument.zone or UTC_ZONE
            first, last = zone.wall(times[[0, -1]]) // length
            edges = np.unique(zone.instants(np.arange(first - 1, last + 3) * length))
            slots = np.searchsorted(edges, times, side="right")
            return Periods(edges[slots - 1], edges[slots], edges[slots])
        days = self.days(times)
        if length % MONTH:
            span = length // DAY
            firsts = days - (days - _FIRST_MONDAY * (not length % WEEK)) % span
            lasts = firsts + span - 1
        else:
            months = month_of(days) - month_of(days) % (length // MONTH)
            firsts = first_day(months)
            lasts = first_day(months + length // MONTH) - 1
        waits = np.zeros(len(days), dtype=bool)
        if self._skips_weekends:
            lasts = lasts - np.maximum(weekday(lasts) - FRIDAY, 0)
            waits = (weekday(lasts) == FRIDAY) & self.late_fridays
        clock = self._clock
        closes = clock.zone.instants(lasts * DAY + clock.closes)
        return Periods(
            clock.zone.instants(firsts * DAY + clock.opens), closes, closes + waits * DAY
        )

    def rollover_days(self, times: Ints) -> Ints:
        """Give each time's day of interest, which ends at the rollover if that is known."""
        if not self.knows_rollover:
            return self.wall(times) // DAY
        return (self._new_york(times) + DAY - ROLLOVER) // DAY

    def value_days(self, days: Ints) -> Ints:
        """Give the day on which a deal settles, for each of some sorted days.

        Spot FX takes two business days, or one for a few pairs. A dollar holiday does not hold up
        the first of two, but nothing settles on one.
        """
        pair = self.instrument.pair
        if pair is None or not len(days):
            return days
        span = (int(days[0]), int(days[-1]) + 31)
        currencies = {pair.base, pair.quote}
        dates = np.busday_offset(days.astype("datetime64[D]"), 0, roll="forward")
        a_day = np.timedelta64(1, "D")
        if pair not in _NEXT_DAY_PAIRS:
            abroad = settlement_days(currencies - {"USD"}, *span)
            dates = np.busday_offset(dates + a_day, 0, roll="forward", busdaycal=abroad)
        everywhere = settlement_days(currencies | {"USD"}, *span)
        return np.busday_offset(dates + a_day, 0, "forward", busdaycal=everywhere).astype(np.int64)

    def in_rollover_window(self, times: Ints) -> Flags:
        time_of_day = self._new_york(times) % DAY
        return (time_of_day >= ROLLOVER_WINDOW[0]) & (time_of_day < ROLLOVER_WINDOW[1])

    def _new_york(self, times: Ints) -> Ints:
        return self.weekly_opens.new_york(times) if self.weekly_opens else NEW_YORK.wall(times)
