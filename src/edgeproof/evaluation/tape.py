"""One pass over an instrument's data, keeping only what its trials need."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from edgeproof.arrays import Ints, Records, run_starts
from edgeproof.errors import InputError
from edgeproof.evaluation.strategy import ClockSetting
from edgeproof.market.calendar import Calendar
from edgeproof.market.instrument import Instrument
from edgeproof.market.quality.prints import PrintFilter
from edgeproof.market.quality.spikes import SPIKED, SpikeFinder
from edgeproof.market.quality.zone_check import check_zone
from edgeproof.market.quotes import Columns, Quoter, Quotes
from edgeproof.market.units import MINUTE, Distance

QUOTE = np.dtype(
    [
        ("sequence", "i8"),
        ("time", "i8"),
        ("stamp", "i8"),
        ("bid", "f8"),
        ("ask", "f8"),
        ("adjustment", "f8"),
        ("rolls", "i8"),
    ]
)
"""A kept quote. `sequence` orders quotes that share a time. `stamp` places it in a day and an
hour: a bar's open and close both have the bar's middle."""

MARK_EVERY = 15 * MINUTE
"""Every zone's midnight, and both ends of the rollover window, fall on a quarter of an hour."""


def _quotes_at(quotes: Quotes, rows: Ints, *, at_open: bool) -> Records:
    kept = np.empty(len(rows), QUOTE)
    bars = quotes.bars
    kept["sequence"] = 2 * (quotes.first_row + rows) + (not at_open)
    kept["time"] = (bars.open_time if bars and at_open else quotes.time)[rows]
    kept["stamp"] = _stamps(quotes)[rows]
    kept["bid"] = (bars.open_bid if bars and at_open else quotes.bid)[rows]
    kept["ask"] = (bars.open_ask if bars and at_open else quotes.ask)[rows]
    kept["adjustment"], kept["rolls"] = quotes.adjustment[rows], quotes.rolls[rows]
    return kept


def _stamps(quotes: Quotes) -> Ints:
    if quotes.bars is None:
        return quotes.time
    return quotes.bars.open_time + (quotes.time - quotes.bars.open_time) // 2


class FillRecorder:
    """Finds the quote at which each point's order is filled, in this piece or a later one.

    On ticks it is the first stamped strictly later than the order's arrival. On bars it is the
    open, or the only close, of the first bar whose middle is later than that.
    """

    def __init__(self, calendar: Calendar, latency: int) -> None:
        instrument = calendar.instrument
        if waits_out_rollover(calendar) and not calendar.knows_rollover:
            raise InputError(
                f"{instrument.name} is intraday FX with no ask, so orders must wait out 17:00 New "
                "York, but the zone is unknown and no weekly open shows that hour. Give --tz."
            )
        self._calendar, self._latency = calendar, latency
        self._at_open = instrument.kind == "bars" and not instrument.closes_only
        self._waiting = np.empty(0, np.int64)

    def feed(self, quotes: Quotes, decided: Ints) -> Records:
        """The `QUOTE`s of the oldest waiting orders, in order."""
        self._waiting = np.concatenate([self._waiting, decided])
        if not len(self._waiting):
            return np.empty(0, QUOTE)
        rows = np.searchsorted(_stamps(quotes), self._waiting + self._latency, side="right")
        if waits_out_rollover(self._calendar):
            assert quotes.bars is not None
            dealt = quotes.bars.open_time if self._at_open else quotes.time
            open_rows = np.flatnonzero(~self._calendar.in_rollover_window(dealt))
            rows = np.append(open_rows, len(dealt))[np.searchsorted(open_rows, rows)]
        rows = rows[rows < len(quotes.time)]
        fills = _quotes_at(quotes, rows, at_open=self._at_open)
        # A day of 23 hours opens before the one before it has run its usual length.
        fills["time"] = np.maximum(fills["time"], self._waiting[: len(rows)])
        self._waiting = self._waiting[len(rows) :]
        return fills


def waits_out_rollover(calendar: Calendar) -> bool:
    """Bars with no ask can't show the spread widening, only a dip that nobody could buy."""
    instrument = calendar.instrument
    return calendar.rolls_over and instrument.kind == "bars" and not instrument.has_ask


class MarkRecorder:
    """Keeps the last quote of every quarter of an hour, for valuing open positions."""

    def __init__(self) -> None:
        self.latest = np.empty(0, QUOTE)

    def feed(self, quotes: Quotes) -> Records:
        """The marks of the quarters that have ended. `latest` is the last quote so far."""
        stamps = _stamps(quotes)
        first, last = int(stamps[0]) // MARK_EVERY, int(stamps[-1]) // MARK_EVERY
        if last - first < len(stamps) // 8:
            ends = np.unique(np.searchsorted(stamps, np.arange(first + 1, last + 2) * MARK_EVERY))
        else:
            ends = np.append(run_starts(stamps // MARK_EVERY)[1:], len(stamps))
        marks = _quotes_at(quotes, ends - 1, at_open=False)
        ended = self.latest[self.latest["stamp"] // MARK_EVERY < first]
        self.latest = marks[-1:].copy()
        return np.concatenate([ended, marks[:-1]])


@dataclass(frozen=True)
class TapeRequest:
    """Trials that agree on these share a tape."""

    clock: ClockSetting
    spread: Distance | None = None
    latency: int = 0


@dataclass(frozen=True)
class Tape:
    """What is left of the data after the pass."""

    calendar: Calendar
    points: Records
    fills: Records
    """One for each point, except the last few if the data ended first."""
    marks: Records
    first_time: int
    last_time: int
    rows: int
    spiked: Records
    """The `SPIKED` quotes. They are found in hindsight, so no strategy may see them."""
    warnings: list[str]
    """Prints that were never used, and doubts about the zone."""


class Recorder:
    """Runs every requested clock, with its fills and marks, over pieces of any size."""

    def __init__(self, calendar: Calendar, requests: Iterable[TapeRequest]) -> None:
        instrument: Instrument = calendar.instrument
        self._calendar = calendar
        self._clocks = {
            request: (request.clock.start(calendar), FillRecorder(calendar, request.latency))
            for request in requests
        }
        self._spreads = {
            request.spread: (Quoter(instrument, request.spread), MarkRecorder())
            for request in self._clocks
        }
        self._prints = PrintFilter(instrument) if instrument.kind == "trades" else None
        self._spikes, self._spiked = SpikeFinder(instrument), [np.empty(0, SPIKED)]
        self._no_news: dict[TapeRequest, tuple[Records, Records, Records]] = {}

    def feed(self, piece: Columns) -> dict[TapeRequest, tuple[Records, Records, Records]]:
        """For each request, the new points, fills and marks."""
        if self._prints:
            piece = self._prints.feed(piece)
            if not len(piece["time"]):  # never the first piece, since the first print passes
                return dict(self._no_news)
        if len(spiked := self._spikes.feed(piece)):
            self._spiked.append(spiked)
        news = {}
        for spread, (quoter, marker) in self._spreads.items():
            quotes = quoter.feed(piece)
            marks = marker.feed(quotes)
            for request, (clock, filler) in self._clocks.items():
                if request.spread == spread:
                    points = clock.feed(quotes)
                    news[request] = points, filler.feed(quotes, points["time"]), marks
        self._no_news = self._no_news or {
            request: (points[:0].copy(), fills[:0].copy(), marks[:0].copy())
            for request, (points, fills, marks) in news.items()
        }
        return news

    def latest(self, request: TapeRequest) -> Records:
        """The last quote so far, as one `QUOTE`."""
        return self._spreads[request.spread][1].latest

    def record(self, pieces: Iterable[Columns]) -> dict[TapeRequest, Tape]:
        """Feed all of a series, which has at least one row."""
        news, first_time, last_time, rows = [], 0, 0, 0
        for piece in pieces:
            first_time = first_time if rows else int(piece["time"][0])
            last_time, rows = int(piece["time"][-1]), rows + len(piece["time"])
            news.append(self.feed(piece))
        tapes, marks, warnings = {}, {}, []
        spiked = np.concatenate(self._spiked)
        for request in self._clocks:
            points, fills, ended = zip(*(new[request] for new in news), strict=True)
            if request.spread not in marks:
                marks[request.spread] = np.concatenate([*ended, self.latest(request)])
                warnings = self._warnings(marks[request.spread])
            tapes[request] = Tape(
                self._calendar.with_weekly_opens(marks[request.spread]["time"] - 1),
                np.concatenate(points),
                np.concatenate(fills),
                marks[request.spread],
                first_time,
                last_time,
                rows,
                spiked,
                warnings,
            )
        return tapes

    def _warnings(self, marks: Records) -> list[str]:
        instrument, time = self._calendar.instrument, marks["time"]
        lines = self._prints.lines() if self._prints else []
        if instrument.zoned:
            check = check_zone(instrument, time[:-1], time[1:] - (instrument.bar_length or 0))
            lines += [check.message] if check and not check.fits else []
        return lines
