"""Checking FX data's zone against the weekend, from Friday 17:00 to Sunday 17:00 New York."""

from dataclasses import dataclass

import numpy as np

from edgeproof.arrays import Ints
from edgeproof.market.calendar import STRAY
from edgeproof.market.instrument import Instrument
from edgeproof.market.units import DAY, HOUR, MINUTE, WEEK
from edgeproof.market.zones import NEW_YORK, Zone

_FIRST_CLOSE = DAY + 17 * HOUR  # 1970 began on a Thursday
_SLACK = 30 * MINUTE
_WEEKEND = (46 * HOUR + 30 * MINUTE, 51 * HOUR)
"""A longer gap is a holiday or a cut to trading hours, and says little about the clock."""
_MOST_MISFITS = 0.2
_CANDIDATES = (
    *("UTC", "NY+7", "America/New_York", "Europe/London", "Europe/Berlin", "Europe/Athens"),
    *("America/Chicago", "America/Los_Angeles", "Asia/Tokyo", "Australia/Sydney", "UTC+5:30"),
    *(f"UTC{hours:+}" for hours in range(-11, 14) if hours),
)


@dataclass(frozen=True)
class ZoneCheck:
    weekends: int
    fits: bool | None
    """None if the zone is unknown."""
    suggested: str | None
    message: str


def check_zone(instrument: Instrument, before: Ints, after: Ints) -> ZoneCheck | None:
    """The data stops at each of `before` and resumes at `after`. None if that shows nothing.

    A zone is wrong if it puts prices where the market is shut. A late open alone is not held
    against it, since brokers open late and files lack an hour a day.
    """
    if not instrument.is_fx or (instrument.bar_length or 0) > HOUR:
        return None
    before, after = _long_pauses(before, after, instrument.bar_length or 0)
    weekend = (after - before >= _WEEKEND[0]) & (after - before <= _WEEKEND[1])
    closes, opens, zone = before[weekend], after[weekend], instrument.zone
    if zone:
        closes, opens = zone.wall(closes), zone.wall(opens)
    # Two days lost in midweek are no weekend on any clock.
    weekend = np.abs(_from_close(closes)) <= DAY
    closes, opens = closes[weekend], opens[weekend]
    if not (count := len(opens)):
        return None
    misfits = _misfit(zone, closes, opens)[0] if zone else count
    if zone and misfits <= _MOST_MISFITS * count:
        return ZoneCheck(count, True, None, f"The weekly open fits the zone {zone.name}.")
    scores = {name: _misfit(Zone.parse(name), closes, opens) for name in _CANDIDATES}
    best = min(scores, key=scores.__getitem__)
    suggested = best if scores[best][0] <= _MOST_MISFITS * count else None
    advice = f"The weekly open fits `tz={best}`." if suggested else "No usual zone fits."
    if suggested and (twins := [n for n in scores if n != best and scores[n] == scores[best]]):
        advice += f" These dates cannot tell that from {' or '.join(twins)}."
    if zone is None:
        return ZoneCheck(count, None, suggested, advice)
    message = (
        f"The weekends contradict the time zone: read as {zone.name}, the market is not shut from "
        f"Friday 17:00 to Sunday 17:00 New York in {misfits:,} of {count:,} weekends. {advice}"
    )
    return ZoneCheck(count, False, suggested, message)


def _long_pauses(before: Ints, after: Ints, bar_length: int) -> tuple[Ints, Ints]:
    """Two with one stray row between them are one."""
    long = after - before + bar_length > STRAY
    before, after = before[long], after[long]
    strays = np.flatnonzero(before[1:] - after[:-1] <= bar_length)
    return np.delete(before, strays + 1), np.delete(after, strays)


def _from_close(new_york: Ints) -> Ints:
    return (new_york - _FIRST_CLOSE + WEEK // 2) % WEEK - WEEK // 2


def _misfit(zone: Zone, closes: Ints, opens: Ints) -> tuple[int, int]:
    """The weekends with prices while the market is shut; and, to break ties, the hours off."""
    closed = _from_close(NEW_YORK.wall(zone.instants(closes)))
    opened = _from_close(NEW_YORK.wall(zone.instants(opens)) - 2 * DAY)
    # A feed whose weekend is short has prices in the closure on any clock.
    slack = _SLACK + np.maximum(closed - opened, 0)
    misfits = (closed > slack) | (opened < -slack)
    # Opening late is more common than closing early.
    hours = 2 * np.abs(np.rint(closed / HOUR)) + np.abs(np.rint(opened / HOUR))
    return int(misfits.sum()), int(hours.sum())
