"""The faults in an instrument's latest data for which no order is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from edgeproof.arrays import Floats, Ints, Records, run_starts
from edgeproof.data.carry import RateGap
from edgeproof.data.quality.feed_checks import longest_pause
from edgeproof.engine.replay.accrual import interest_days
from edgeproof.engine.replay.kept_quotes import MARK_EVERY, mids
from edgeproof.engine.replay.recording import Recording
from edgeproof.live.signal import Withheld
from edgeproof.market.currencies import RateHistory
from edgeproof.market.instrument import Instrument
from edgeproof.market.next_times import next_times
from edgeproof.market.units import DAY, format_duration
from edgeproof.market.zones import format_time

_RECENT_MARKS = 5000
_LARGEST_SPLIT = 99
_WILD_SHARES = 0.02, 0.05
_WILD_YIELDS = 0.2, 0.5
"""A move of up to the first is never wild. Past the second, a day's largest move is no excuse."""
_IF_IT_IS_REAL = "If the move is real, run the study again on data with a later row."


class Fault(NamedTuple):
    kind: Withheld
    sentence: str


@dataclass(frozen=True, eq=False)
class Reach:
    """How far one instrument's data goes."""

    instrument: Instrument
    times: Ints
    """The times of its latest marks."""
    days: Ints
    """The trading day of each."""
    has_moved_on: bool
    """Whether it has rows that the study did not."""

    @classmethod
    def of(cls, recording: Recording, judged_until: int) -> Self:
        marks = recording.marks[-_RECENT_MARKS:]
        times = marks["time"].copy()
        days = recording.calendar.days(marks["stamp"])
        return cls(recording.instrument, times, days, bool(times[-1] > judged_until))

    @property
    def is_daily(self) -> bool:
        return (self.instrument.bar_length or 0) >= DAY

    @property
    def has_leapt(self) -> bool:
        """Whether its last row stands alone after a hole, as one with a wrong date does."""
        longest = longest_pause(self.times[:-1], self.instrument.bar_length or 0)
        return bool(np.diff(self.times[-2:]).sum() > longest)

    @cached_property
    def next_day(self) -> int:
        """The next trading day, by the days that it has kept."""
        days = np.unique(self.days)
        return int(next_times(days * DAY, None, 1)[0] // DAY) if len(days) > 1 else int(days[0]) + 1

    @cached_property
    def next_time(self) -> int:
        """The time by which it has another row, by the hours that it has kept."""
        if self.is_daily:
            return int(self.times[-1] + (self.next_day - self.days[-1]) * DAY)
        length = max(self.instrument.bar_length or 0, MARK_EVERY)
        opens = self.times - length
        if length == MARK_EVERY:
            opens = np.unique((self.times - 1) // MARK_EVERY * MARK_EVERY)
        following = next_times(opens, self.instrument.zone, 1) if len(opens) > 1 else opens + length
        return int(following[0]) + length

    def is_behind(self, other: "Reach") -> bool:
        """Tell whether a row of its own was due by the time that the other has reached."""
        # Daily bars close at different hours, and two unknown clocks may be hours apart.
        if other.is_daily or self.instrument.zoned != other.instrument.zoned:
            last_whole_day = other.days[-1] - (not other.is_daily)
            return bool(self.days[-1] < last_whole_day and self.next_day <= last_whole_day)
        return bool(self.times[-1] < other.times[-1] and self.next_time <= other.times[-1])


def lag_behind(reach: Reach, others: Sequence[Reach]) -> Fault | None:
    """Give the fault of data that stops before that of some others, or leaps on."""
    if reach.has_leapt and any(other.is_behind(reach) for other in others):
        sentence = f"Its last row, {_ending(reach)}, is far ahead of the rest. Check its date."
        return Fault("wild", sentence)
    ahead = [other for other in others if reach.is_behind(other) and not other.has_leapt]
    if not ahead:
        return None
    leader = max(ahead, key=lambda other: other.times[-1])
    lag = leader.times[-1] - reach.times[-1]
    has_ended = lag > longest_pause(reach.times, reach.instrument.bar_length or 0)
    return Fault(
        "ended" if has_ended else "behind",
        f"Its data ends {_ending(reach)}, and that of {leader.instrument.name} {_ending(leader)}. "
        "Give its newer rows, if its market was open.",
    )


def _ending(reach: Reach) -> str:
    if reach.is_daily:
        return f"on {np.datetime64(int(reach.days[-1]), 'D')}"
    return f"at {format_time(int(reach.times[-1]), zoned=reach.instrument.zoned)}"


def too_old(age: float, most: int | None) -> Fault | None:
    """Give the fault of a last quote that is older than the user allows."""
    if most is None or age <= most:
        return None
    return Fault(
        "too_old",
        f"Its last quote is {age / DAY:,.1f} days old, and `max_age` is {format_duration(most)}. "
        "Give its newer rows.",
    )


def gap_in_rates(recording: Recording, judged_until: int) -> Fault | None:
    """Give the fault of rates that are missing on the study's last day, or on any since."""
    carry = recording.data.carry
    marks = recording.marks
    judged = max(int(np.searchsorted(marks["time"], judged_until, side="right")) - 1, 0)
    first, last = interest_days(recording.calendar, marks[[judged, -1]])
    if not (carry and (gaps := carry.gaps_between(first, last))):
        return None
    return Fault("ended" if gaps[-1].resumes > last else "hole", lacking_rates(gaps[-1]))


def lacking_rates(gap: RateGap) -> str:
    return f"{gap.sentence}, and the trial may decide on the carry. Add those rates to that file."


def wild_price(recording: Recording, judged_until: int) -> Fault | None:
    """Give the fault of a last price, or one since the study, that is far from the one before.

    It is far if the move is over twice the largest earlier one, and large even for a whole day.
    A mistyped price looks so, and so does the file of another instrument. A high or a low is
    judged likewise, by how far it reaches beyond the prices around it.
    """
    instrument = recording.instrument
    marks = recording.marks
    first_new = min(int(np.searchsorted(marks["time"], judged_until, side="right")), len(marks) - 1)
    marks = marks[max(first_new - _RECENT_MARKS, 0) :]
    first_new = min(first_new, _RECENT_MARKS)
    if first_new < 2:
        return None
    prices = mids(marks)
    levels = prices + marks["adjustment"]

    def moves(rows: Ints) -> Floats:
        changes: Floats = np.abs(np.diff(levels[rows]))
        return changes if instrument.is_yield else changes / np.abs(prices[rows[:-1]])

    steps = moves(np.arange(len(marks)))
    daily = moves(run_starts(recording.calendar.days(marks["stamp"][:first_new])))
    least, most = _WILD_YIELDS if instrument.is_yield else _WILD_SHARES
    limit = max(2 * steps[: first_new - 1].max(), np.clip(2 * daily.max(initial=0), least, most))
    # A change of unit has been taken out of the prices, but a misplaced point looks so too.
    factors = np.log(np.ones(len(marks)) * instrument.split_factors(marks["stamp"]))
    changes_unit = np.abs(np.diff(factors)) > np.log(_LARGEST_SPLIT)
    changes_unit[: first_new - 1] = False
    wild = np.flatnonzero((steps > limit) | changes_unit) + 1
    if not len(wild):
        return _wild_extreme(recording, marks, first_new, float(limit))
    row = int(wild[0])
    traded = levels[row - 1 : row + 1] - marks["adjustment"][row]
    before, after = traded / np.exp(factors[row - 1 : row + 1])
    return Fault(
        "wild",
        f"Its price at {_row_time(instrument, marks[row])}, {after:.9g}, is far from the "
        f"{before:.9g} before it. Check that row, and that the file is of {instrument.name}. "
        f"{_IF_IT_IS_REAL}",
    )


def _wild_extreme(
    recording: Recording, marks: Records, first_new: int, limit: float
) -> Fault | None:
    """Give the fault of a high or a low, from the mark `first_new` on, that is past the limit."""
    instrument = recording.instrument
    ranges = recording.whole.ranges
    is_recent = ranges.times >= marks["time"][0]
    if not is_recent.any():
        return None
    extremes = ranges.extremes(None)[:, is_recent]
    starts = np.searchsorted(marks["time"], ranges.times[is_recent])
    ends = np.append(starts[1:], len(marks) - 1)
    prices = mids(marks)
    levels = prices + marks["adjustment"]
    neighbours = levels[np.maximum(starts - 1, 0)], levels[ends]
    top = np.maximum.reduce([np.maximum.reduceat(levels, starts), *neighbours])
    bottom = np.minimum.reduce([np.minimum.reduceat(levels, starts), *neighbours])
    above, below = extremes[0] - top, bottom - extremes[-1]
    reach = np.maximum(above, below) / (1 if instrument.is_yield else np.abs(prices[starts]))
    is_new = ends > first_new
    is_new[-1] = True
    is_wild = is_new & (reach > max(limit, 2 * reach[~is_new].max(initial=0)))
    if not is_wild.any():
        return None
    place = int(is_wild.argmax())
    which = "high" if above[place] > below[place] else "low"
    return Fault(
        "wild",
        f"A {which} at or soon after {_row_time(instrument, marks[starts[place]])} is far from "
        f"the prices around it. Check those rows. {_IF_IT_IS_REAL}",
    )


def _row_time(instrument: Instrument, mark: Records) -> str:
    """Spell the time that the mark's row has in the data, where a bar is stamped with its open."""
    middle, close = int(mark["stamp"]), int(mark["time"])
    return format_time(2 * middle - close, zoned=instrument.zoned)


def wild_rate(rate: RateHistory, judged_until: int) -> Fault | None:
    """Give the fault of a rate whose last price, or one since the study, has jumped."""
    steps = np.abs(np.diff(np.log(rate.mids)))
    known = min(int(np.searchsorted(rate.known, judged_until, side="right")), len(steps)) - 1
    earlier = steps[max(known - _RECENT_MARKS, 0) : max(known, 0)]
    if steps[max(known, 0) :].max(initial=0) <= max(2 * earlier.max(initial=0), _WILD_SHARES[1]):
        return None
    return Fault(
        "wild", f"It is sized by {rate.pair}, which has a wild price. Check its last rows."
    )
