"""Holes in newer data: the pauses that no weekend, holiday or thin trading explains."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import BeforeValidator

from edgeproof.arrays import Flags, Floats, Ints
from edgeproof.engine.replay.recording import Recording
from edgeproof.errors import InputError
from edgeproof.market.holidays import possible_holidays
from edgeproof.market.units import DAY, HOUR, WEEK
from edgeproof.market.zones import format_time
from edgeproof.settings.declare import option
from edgeproof.study.settings import listed

_EVIDENCE = 104 * WEEK
_HALF_A_DAY = 0.5
"""An early close loses up to this much of a day's trading, and so may a late open."""
_LONGEST_RARE_CLOSURE = 2
"""In trading days. Storms and days of mourning shut a market for about so long."""
_LONG_WEEKEND = 4 * DAY


def _closed_days(given: object) -> tuple[int, ...]:
    days = set[int]()
    for text in (part for item in listed(given) for part in str(item).split(",")):
        try:
            ends = [date.fromisoformat(end.strip()) for end in text.split("..", 1)]
        except ValueError:
            raise InputError(
                "write a day as 2025-01-09, or some as 2025-01-09..2025-01-14."
            ) from None
        first, last = (np.datetime64(end, "D").astype(int) for end in (min(ends), max(ends)))
        days.update(range(first, last + 1))
    return tuple(sorted(days))


ClosedOption: TypeAlias = Annotated[tuple[int, ...], BeforeValidator(_closed_days)]
ClosedDays: TypeAlias = str | date | Sequence[str | date]


def closed_field() -> Any:
    meaning = "A day on which the market was shut, or FIRST..LAST. Missing rows there are no hole."
    return option("DATE", meaning, (), repeats=True)


class HoleFinder:
    """Measures each pause in days of trading lost, by the hours that a history has kept.

    A pause is a hole if it loses over half a day, and over twice as much as any in the history
    but the longest, which may be a hole itself.
    """

    def __init__(self, recording: Recording, until: int, closed: Sequence[int]) -> None:
        """The history is the marks up to `until`. `closed` are days that the user says it shut."""
        marks = recording.marks
        self.rows = max(int(np.searchsorted(marks["time"], until, side="right")), 1)
        stamps = marks["stamp"][: self.rows]
        self._history: Ints = stamps[np.searchsorted(stamps, stamps[-1] - _EVIDENCE) :].copy()
        self._calendar = recording.calendar
        self._length = recording.instrument.bar_length or 0
        self._slot = HOUR if self._length <= HOUR else DAY
        self._closed = np.array(closed, np.int64)

    def first_in(self, stamps: Ints) -> str | None:
        """Describe the first hole among the stamps of some rows, with its remedy."""
        rows = np.flatnonzero(np.diff(stamps) > max(self._slot, self._length))
        if not len(rows):
            return None
        before = stamps[rows]
        after = stamps[rows + 1]
        are_holes = self._skip_a_bar if self._length > DAY else self._lose_too_much
        holes = np.flatnonzero(are_holes(before, after))
        return self._sentence(before[holes[0]], after[holes[0]]) if len(holes) else None

    def _skip_a_bar(self, before: Ints, after: Ints) -> Flags:
        """Bars of several days are judged by their length, which holidays change little."""
        first, last = (self._calendar.wall(times) // DAY for times in (before, after))
        closed = np.searchsorted(self._closed, last) - np.searchsorted(self._closed, first)
        usual = max(self._length, _largest(np.diff(self._history), 2))
        return np.asarray(after - before - closed * DAY > max(1.5 * usual, usual + _LONG_WEEKEND))

    def _lose_too_much(self, before: Ints, after: Ints) -> Flags:
        first, last = map(self._slots, (before, after))
        holes = self._lost(first, last, self._closed) > _HALF_A_DAY
        if holes.any():  # only then are the calendars of holidays loaded
            holes &= self._unexplained(first, last) > max(_HALF_A_DAY, 2 * self._usual_loss)
        return holes

    def _slots(self, stamps: Ints) -> Ints:
        return self._calendar.wall(stamps) // self._slot

    @cached_property
    def _filled(self) -> Ints:
        return np.unique(self._slots(self._history))

    @cached_property
    def _weights(self) -> Floats:
        """For each slot of the week, how often it has had a row, as a share of the fullest day."""
        count = WEEK // self._slot
        passed = np.bincount(np.arange(self._filled[0], self._filled[-1] + 1) % count, None, count)
        shares = np.bincount(self._filled % count, None, count) / np.maximum(passed, 1)
        # An hour that a short history has not reached may be one of trading.
        fullest = np.where(passed, shares, 1).reshape(7, -1).sum(axis=1).max()
        return np.asarray(shares / fullest)

    def _lost(self, first: Ints, last: Ints, shut: Ints) -> Floats:
        """Give the days of trading between some pairs of slots, less the days that are `shut`."""
        slots = np.arange(first.min(), last.max() + 1)
        is_open = ~np.isin(slots * self._slot // DAY, shut)
        so_far = np.cumsum(self._weights[slots % len(self._weights)] * is_open)
        return np.asarray(so_far[np.maximum(last - 1, first) - slots[0]] - so_far[first - slots[0]])

    def _unexplained(self, first: Ints, last: Ints) -> Floats:
        """Give what is lost beyond holidays, and beyond a day's trading beside one, as its eve."""
        first_day, last_day = (slots * self._slot // DAY for slots in (first, last))
        days = np.unique(self._filled * self._slot // DAY)
        holidays = possible_holidays(days, int(first_day.min()), int(last_day.max()))
        has_holiday = np.searchsorted(holidays, last_day) > np.searchsorted(holidays, first_day + 1)
        return np.asarray(self._lost(first, last, np.union1d(holidays, self._closed)) - has_holiday)

    @cached_property
    def _usual_loss(self) -> float:
        """What the history's own pauses lose, as a thin market's do, but for a few long holes."""
        filled = self._filled
        if len(filled) < 2:
            return 0.0
        losses = self._unexplained(filled[:-1], filled[1:])
        return min(_largest(losses, 2), 2 * _largest(losses, 5) + _LONGEST_RARE_CLOSURE)

    def _sentence(self, before: int, after: int) -> str:
        zoned = self._calendar.instrument.zoned
        opens = np.array([before, after]) - self._length // 2
        since, until = (format_time(int(time), zoned=zoned) for time in opens)
        first, last = self._slots(np.array([before, after])) + np.array([1, -1])
        days = (str(np.datetime64(int(slot) * self._slot // DAY, "D")) for slot in (first, last))
        return (
            f"There is no row between those of {since} and {until}, and no weekend or holiday "
            "explains that. Give the missing rows, or if its market was shut, give "
            f"`closed={'..'.join(dict.fromkeys(days))}`."
        )


def _largest(values: Floats | Ints, rank: int) -> float:
    """Give the value of some rank, where 1 is the largest, or 0 if there are too few."""
    return float(np.sort(values)[-rank]) if len(values) >= rank else 0.0
