"""The bar clock: a decision point at the close of each bar."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from edgeproof.arrays import Ints, Records, on_grid, run_starts
from edgeproof.errors import InputError
from edgeproof.market.calendar import Calendar, Periods
from edgeproof.market.quotes import Quotes
from edgeproof.market.units import DAY, HOUR, MINUTE, MONTH, format_duration
from edgeproof.market.zones import as_datetimes

BAR = np.dtype(
    [
        ("time", "i8"),
        ("price", "f8"),
        ("adjustment", "f8"),
        ("rolls", "i8"),
        ("spread", "f8"),
        ("open_time", "i8"),
        ("open", "f8"),
        ("high", "f8"),
        ("low", "f8"),
        ("volume", "f8"),
    ]
)
"""A finished bar. `time` is its close and `price` its closing mid. Its four prices have
`adjustment` added, so that they do not jump at a roll or a dividend."""


@dataclass(frozen=True)
class EveryBar:
    """The setting of a bar clock. Without a `length`, the data's own bars."""

    length: int | None

    def start(self, calendar: Calendar) -> "BarClock":
        return BarClock(self.length, calendar)

    def __str__(self) -> str:
        return f"each bar of {format_duration(self.length)}" if self.length else "each bar"


class BarClock:
    """Builds bars from ticks, prints or shorter bars. Where there are none, there is no bar.

    A bar is finished by a shorter bar that reaches its end, or by the first row after it.
    """

    def __init__(self, length: int | None, calendar: Calendar) -> None:
        instrument = calendar.instrument
        own = instrument.bar_length
        if not length and not own:
            raise InputError(
                f"{instrument.name} is {instrument.kind}, and this strategy needs bars. "
                "Give their length, such as `bars=5m`."
            )
        if length and own and not makes_up(own, length):
            raise InputError(
                f"{instrument.name} has bars of {format_duration(own)}, from which bars of "
                f"{format_duration(length)} cannot be made. Give `bars` a multiple of that."
            )
        self._length = None if length == own else length
        self._calendar = calendar
        self._phase: int | None = None
        self._last_open = np.iinfo(np.int64).min
        self.unfinished = np.empty(0, BAR)

    def feed(self, quotes: Quotes) -> Records:
        """The `BAR`s that this piece finishes."""
        detail, adjustment = quotes.bars, quotes.adjustment
        closes = (quotes.bid + quotes.ask) / 2 + adjustment
        opens = highs = lows = closes
        placed = quotes.time
        if detail is not None:
            opens = (detail.open_bid + detail.open_ask) / 2 + adjustment
            highs, lows = detail.high + adjustment, detail.low + adjustment
            placed = (detail.open_time + quotes.time) // 2
        if self._length is None:
            assert detail is not None
            firsts = np.arange(len(closes))
            periods = Periods(detail.open_time, quotes.time, quotes.time)
        else:
            firsts, periods = self._periods(placed, self._length)
        lasts = np.append(firsts[1:], len(closes)) - 1

        bars = np.empty(len(firsts), BAR)
        bars["open_time"] = periods.opens
        bars["time"] = np.maximum(periods.closes, quotes.time[lasts])
        bars["open"], bars["price"] = on_grid(opens[firsts]), on_grid(closes[lasts])
        bars["high"] = on_grid(np.maximum.reduceat(highs, firsts))
        bars["low"] = on_grid(np.minimum.reduceat(lows, firsts))
        bars["volume"] = np.add.reduceat(quotes.volume, firsts)
        bars["spread"] = on_grid(quotes.ask[lasts] - quotes.bid[lasts])
        bars["adjustment"], bars["rolls"] = adjustment[lasts], quotes.rolls[lasts]
        # Live, a row can stray in after its bar was decided on.
        bars = self._after_unfinished(bars[bars["open_time"] > self._last_open])
        finished = max(len(bars) - int(quotes.time[-1] < periods.sealed[-1]), 0)
        self.unfinished = bars[finished:].copy()
        self._last_open = bars["open_time"][finished - 1] if finished else self._last_open
        return bars[:finished]

    def _after_unfinished(self, bars: Records) -> Records:
        if not len(self.unfinished):
            return bars
        earlier, first = self.unfinished[0], bars[0]
        if earlier["open_time"] != first["open_time"]:
            return np.concatenate([self.unfinished, bars])
        first["open"], first["volume"] = earlier["open"], earlier["volume"] + first["volume"]
        first["high"], first["low"] = (
            max(earlier["high"], first["high"]),
            min(earlier["low"], first["low"]),
        )
        return bars

    def _periods(self, times: Ints, length: int) -> tuple[Ints, Periods]:
        """Each bar's first row, and its period."""
        if length <= HOUR:  # these keep their length when clocks change
            if self._phase is None:
                self._phase = int(self._calendar.wall(times[:1])[0] - times[0]) % HOUR
            counts = (times + self._phase) // length
            firsts = run_starts(counts)
            opens = counts[firsts] * length - self._phase
            return firsts, Periods(opens, opens + length, opens + length)
        # Days and sessions turn on a minute, so the calendar need not see every tick.
        rows = run_starts(times // (math.gcd(length, MINUTE) if length % MONTH else MINUTE))
        found = self._calendar.periods(times[rows], length)
        at = run_starts(found.opens)
        return rows[at], Periods(found.opens[at], found.closes[at], found.sealed[at])


def makes_up(short: int, long: int) -> bool:
    """Whether bars of one length fit into those of another."""
    in_days = not long % MONTH and not DAY % short
    return in_days or not long % short


def bar_frame(bars: Records, *, zoned: bool) -> pl.DataFrame:
    """`BAR`s in plain columns, where `time` is each bar's open."""
    sources = {"open": "open", "high": "high", "low": "low", "close": "price"}
    sources |= {"volume": "volume", "spread": "spread"}
    columns = (pl.Series(name, bars[own].copy(), nan_to_null=True) for name, own in sources.items())
    return pl.DataFrame([as_datetimes(bars["open_time"], zoned=zoned), *columns])
