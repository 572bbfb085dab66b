"""The few quotes that a pass keeps: those that an order could meet, and the marks."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from edgeproof.arrays import Floats, Ints, Records, joined, run_starts
from edgeproof.errors import InputError
from edgeproof.market.calendar import Calendar
from edgeproof.market.quotes import Quotes
from edgeproof.market.units import MINUTE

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
"""A kept quote. `sequence` is twice its row, plus 1 unless it is a bar's open. `stamp` places it in
a day and an hour: a bar's open and close both have the bar's middle."""

MARK_EVERY = 15 * MINUTE
"""Every zone's midnight, and both ends of the rollover window, fall on a quarter of an hour."""


def mids(quotes: Records) -> Floats:
    return np.asarray((quotes["bid"] + quotes["ask"]) / 2)


def levels(quotes: Records) -> Floats:
    """Give each mid with its adjustment, so that a change in level is what a holder gained."""
    return np.asarray(mids(quotes) + quotes["adjustment"])


def stamps_of(quotes: Quotes) -> Ints:
    if quotes.bars is None:
        return quotes.time
    return middles(quotes.bars.open_time, quotes.time)


def middles(opens: Ints, closes: Ints) -> Ints:
    """Give the time in the middle of each bar, which settles its trading day."""
    return opens + (closes - opens) // 2


def quotes_at(quotes: Quotes, rows: Ints, *, at_open: bool) -> Records:
    """Give some rows as `QUOTE`s. A bar stands for its close, unless it is asked for `at_open`."""
    kept = np.empty(len(rows), QUOTE)
    bars = quotes.bars
    kept["sequence"] = 2 * (quotes.first_row + rows) + (not at_open)
    kept["time"] = (bars.open_time if bars and at_open else quotes.time)[rows]
    kept["stamp"] = stamps_of(quotes)[rows]
    kept["bid"] = (bars.open_bid if bars and at_open else quotes.bid)[rows]
    kept["ask"] = (bars.open_ask if bars and at_open else quotes.ask)[rows]
    kept["adjustment"] = quotes.adjustment[rows]
    kept["rolls"] = quotes.rolls[rows]
    return kept


def event_quotes(events: Records) -> Records:
    """Give a clock's events as `QUOTE`s with no spread. A bar's close is stamped inside the bar."""
    quotes = np.zeros(len(events), QUOTE)
    quotes["time"] = events["time"]
    quotes["stamp"] = events["time"] - ("open_time" in (events.dtype.names or ()))
    quotes["bid"] = quotes["ask"] = events["price"] - events["adjustment"]
    quotes["adjustment"] = events["adjustment"]
    return quotes


def waits_out_rollover(calendar: Calendar) -> bool:
    """Tell whether orders must wait out the FX rollover.

    Bars with no ask can't show the spread widening then, only a dip that nobody could buy.
    """
    instrument = calendar.instrument
    return calendar.rolls_over and instrument.kind == "bars" and not instrument.has_ask


class DealableQuotes:
    """Thins the quotes to those that an order could meet: the first after each of some times.

    On bars a quote is an open, or an only close, and comes after the times before its bar's middle.
    """

    def __init__(self, calendar: Calendar) -> None:
        instrument = calendar.instrument
        if waits_out_rollover(calendar) and not calendar.knows_rollover:
            raise InputError(
                f"{instrument.name} is intraday FX with no ask, so orders must wait out 17:00 New "
                "York, but the zone is unknown and no weekly open shows that hour. Give `tz`."
            )
        self._calendar = calendar
        self._at_open = instrument.kind == "bars" and not instrument.closes_only
        self._waiting = np.empty(0, np.int64)

    def feed(self, quotes: Quotes, arrivals: Iterable[Ints]) -> Records:
        """Give this piece's dealable `QUOTE`s.

        `arrivals` has the times at which orders may come, for each clock and latency. They are
        taken one lot at a time, so that many latencies need no more memory than one.
        """
        lots = (times for times in chain([self._waiting], arrivals) if len(times))
        if (first := next(lots, None)) is None:
            return np.empty(0, QUOTE)
        stamps = stamps_of(quotes)
        open_rows = None
        if waits_out_rollover(self._calendar):
            assert quotes.bars is not None
            dealt = quotes.bars.open_time if self._at_open else quotes.time
            open_rows = np.flatnonzero(np.append(~self._calendar.in_rollover_window(dealt), True))
        met = np.zeros(len(stamps) + 1, dtype=bool)
        waiting = []
        for times in chain([first], lots):
            rows = np.searchsorted(stamps, times, side="right")
            rows = rows if open_rows is None else open_rows[np.searchsorted(open_rows, rows)]
            met[rows] = True
            waiting.append(times[rows == len(stamps)])
        self._waiting = np.concatenate(waiting)
        return quotes_at(quotes, np.flatnonzero(met[:-1]), at_open=self._at_open)


def marks_of(quotes: Quotes) -> Records:
    """Give the last quote of each quarter of an hour."""
    stamps = stamps_of(quotes)
    first = int(stamps[0]) // MARK_EVERY
    last = int(stamps[-1]) // MARK_EVERY
    if last - first < len(stamps) // 8:
        ends = np.unique(np.searchsorted(stamps, np.arange(first + 1, last + 2) * MARK_EVERY))
    else:
        ends = np.append(run_starts(stamps // MARK_EVERY)[1:], len(stamps))
    return quotes_at(quotes, ends - 1, at_open=False)


def rolls_of(quotes: Quotes, before: Records) -> Records:
    """Give the first row of each new contract. `before` is the last mark before these, if any."""
    so_far = before["rolls"].max(initial=0)
    if quotes.rolls[-1] == so_far:
        return np.empty(0, QUOTE)
    rows = np.searchsorted(quotes.rolls, np.arange(so_far, quotes.rolls[-1]), side="right")
    return quotes_at(quotes, rows, at_open=False)


def joined_marks(parts: Sequence[Records]) -> Records:
    """Give marks end to end, less those that a later quote of the same quarter replaces."""
    marks = joined(*parts)
    quarters = marks["stamp"] // MARK_EVERY
    return marks.compress(np.append(quarters[1:] != quarters[:-1], True))
