"""The same events up to a cut and others after it, on which an audit runs a strategy again."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from edgeproof.arrays import Floats, Ints, Records, as_rows, joined, run_starts
from edgeproof.data.exogenous import outside_fields


@dataclass(frozen=True)
class _Series:
    """One instrument's rows among the events, and the lowest and highest of each field to move."""

    rows: Ints
    ranges: dict[str, tuple[float, float]]


class OtherFutures:
    """Makes other futures for every instrument among some events, and every series it reads."""

    _latest: ClassVar[list[Self]] = []

    def __init__(self, events: Records) -> None:
        self._events = events

    @classmethod
    def of(cls, events: Records) -> Self:
        """Give the futures for these events. The trials of a grid share them."""
        if not (cls._latest and cls._latest[0]._events is events):
            cls._latest[:] = [cls(events)]
        return cls._latest[0]

    @cached_property
    def _series(self) -> dict[int, _Series]:
        events = self._events
        is_portfolio = "instrument" in (events.dtype.names or ())
        owners = events["instrument"] if is_portfolio else np.ones(len(events), np.int64)
        order = np.argsort(owners, kind="stable")
        starts = run_starts(owners[order])
        # The times of events are known in advance, and stay.
        moving = [name for name in outside_fields(events) if events.dtype[name].kind == "f"]
        ends = {
            name: [pick.reduceat(events[name][order], starts) for pick in (np.fmin, np.fmax)]
            for name in ("price", *moving)
        }
        return {
            int(owners[rows[0]]): _Series(
                rows, {name: (lows[place], highs[place]) for name, (lows, highs) in ends.items()}
            )
            for place, rows in enumerate(np.split(order, starts[1:]))
        }

    def after(self, cut: int, reach: int, *, rising: bool) -> Records:
        """Give the events after row `cut` and up to the time of row `reach`, with other values."""
        times = self._events["time"]
        end = bisect_right(times, times[min(reach, len(times) - 1)])
        altered = joined(self._events[cut + 1 : end])
        for place, series in self._series.items():
            first, beyond = np.searchsorted(series.rows, (cut + 1, end))
            rows = series.rows[first:beyond] - (cut + 1)
            later = altered.take(rows)
            last = self._events[series.rows[max(first - 1, 0)]]
            side = 1 if rising == place % 2 else -1
            moves = {
                name: _mover(np.nan_to_num(last[name]), *ends, side)
                for name, ends in series.ranges.items()
            }
            _alter(later, moves, side)
            as_rows(altered)[rows] = as_rows(later)
        return altered


def _mover(last: float, low: float, high: float, side: int) -> Callable[[Floats], Floats]:
    """Give a function that alters later values: a jump, then their steps mirrored and larger.

    Values that were positive stay so.
    """
    span = high - low or 1.0
    room = min(span, 0.4 * last) if low > 0 and last else span
    return lambda values: np.asarray(last + room * (side - np.tanh(1.5 * (values - last) / room)))


def _alter(later: Records, moves: dict[str, Callable[[Floats], Floats]], side: int) -> None:
    """Change every field of one instrument's later events, in place."""
    names = later.dtype.names or ()
    moved = moves["price"]
    if "high" in names:
        # Prices are mirrored, so the old low becomes the new high.
        later["high"], later["low"] = moved(later["low"]), moved(later["high"])
        later["open"] = moved(later["open"])
        later["volume"] = (later["volume"][::-1] + 1) * (30 if side > 0 else 0.03)
    if "direction" in names:
        later["direction"] *= -1
        later["duration"] = 3 * later["duration"][::-1]
    later["spread"] *= 3
    for name, move in moves.items():
        later[name] = move(later[name])
