"""Trading days, value dates, and the hour at which FX rolls over."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from edgeproof.arrays import Flags, Ints
from edgeproof.market.instrument import Instrument
from edgeproof.market.units import DAY, HOUR, MINUTE, WEEK
from edgeproof.market.zones import NEW_YORK

ROLLOVER = 17 * HOUR
"""When the FX day ends, on New York's clock."""

ROLLOVER_WINDOW = (16 * HOUR + 45 * MINUTE, 18 * HOUR + 15 * MINUTE)
"""When spreads are wide around the rollover, on New York's clock."""

STRAY = 12 * HOUR
"""A row with more than this of silence on each side does not show that the market was open."""

_FIRST_SUNDAY = 3 * DAY  # 1970 began on a Thursday
_CLOCK_CHANGE_MONTHS = (3, 4, 9, 10, 11)
_NEXT_DAY_PAIRS = ("USDCAD", "USDTRY", "USDPHP", "USDRUB")


@dataclass(frozen=True)
class WeeklyOpens:
    """How far a clock runs ahead of New York, week by week, judged by when FX reopens."""

    since: Ints
    lead: Ints

    @classmethod
    def find(cls, wall: Ints) -> Self | None:
        """From sorted wall-clock times. None unless most weekends end at about the same hour."""
        silent = np.diff(wall) > STRAY
        wall = np.delete(wall, 1 + np.flatnonzero(silent[:-1] & silent[1:]))
        opens = wall[1:][np.diff(wall) >= 36 * HOUR]
        nearest_hour = (opens + 10 * MINUTE) // HOUR * HOUR
        lead = (nearest_hour - _FIRST_SUNDAY - ROLLOVER + WEEK // 2) % WEEK - WEEK // 2
        possible = (lead >= -8 * HOUR) & (lead <= 19 * HOUR)
        opens, lead = opens[possible], lead[possible]
        if not len(opens):
            return None
        leads, counts = np.unique(lead, return_counts=True)
        usual = np.abs(lead - leads[counts.argmax()]) <= HOUR
        if usual.mean() <= 0.5:
            return None
        opens, lead = opens[usual], lead[usual]
        # An open that is an hour late is a holiday, unless clocks change in that month.
        months = opens.astype("datetime64[ns]").astype("datetime64[M]").astype(int) % 12 + 1
        lead[0] = lead[:3].min() if months[0] not in _CLOCK_CHANGE_MONTHS else lead[0]
        for week in range(1, len(lead)):
            if lead[week] > lead[week - 1] and months[week] not in _CLOCK_CHANGE_MONTHS:
                lead[week] = lead[week - 1]
        return cls(opens, lead)

    def new_york(self, wall: Ints) -> Ints:
        week = np.maximum(np.searchsorted(self.since, wall, side="right") - 1, 0)
        return wall - self.lead[week]


@dataclass(frozen=True)
class Calendar:
    """Places an instrument's times in days and hours. Days count from 1970-01-01."""

    instrument: Instrument
    weekly_opens: WeeklyOpens | None = None

    @classmethod
    def of(cls, instrument: Instrument, times: Ints) -> Self:
        """`times` are read only for intraday FX in an unknown zone, to find the weekly open."""
        needs_opens = _is_intraday_fx(instrument) and not instrument.zoned
        return cls(instrument, WeeklyOpens.find(times) if needs_opens else None)

    @property
    def rolls_over(self) -> bool:
        """Whether the data is FX, and fine enough to show the rollover."""
        return _is_intraday_fx(self.instrument)

    @property
    def knows_rollover(self) -> bool:
        return self.rolls_over and (self.instrument.zoned or self.weekly_opens is not None)

    def wall(self, times: Ints) -> Ints:
        zone = self.instrument.zone
        return times if zone is None else zone.wall(times)

    def hours(self, times: Ints) -> Ints:
        """The hour of day on the data's clock."""
        return self.wall(times) % DAY // HOUR

    def days(self, times: Ints) -> Ints:
        """FX days end at 17:00 New York; others, and unknown zones, at midnight."""
        if self.rolls_over and self.instrument.zoned:
            return self.rollover_days(times)
        return self.wall(times) // DAY

    def rollover_days(self, times: Ints) -> Ints:
        """Days that end when interest is paid: at the rollover if that is known."""
        if not self.knows_rollover:
            return self.wall(times) // DAY
        return (self._new_york(times) + DAY - ROLLOVER) // DAY

    def value_days(self, days: Ints) -> Ints:
        """When a deal on each day settles. Spot FX skips weekends, so one rollover counts three."""
        if not self.instrument.is_fx:
            return days
        lag = 1 if self.instrument.pair in _NEXT_DAY_PAIRS else 2
        return np.busday_offset(days.astype("datetime64[D]"), lag, roll="forward").astype(np.int64)

    def in_rollover_window(self, times: Ints) -> Flags:
        time_of_day = self._new_york(times) % DAY
        return (time_of_day >= ROLLOVER_WINDOW[0]) & (time_of_day < ROLLOVER_WINDOW[1])

    def _new_york(self, times: Ints) -> Ints:
        return self.weekly_opens.new_york(times) if self.weekly_opens else NEW_YORK.wall(times)


def _is_intraday_fx(instrument: Instrument) -> bool:
    return instrument.is_fx and (instrument.bar_length or 0) < DAY
