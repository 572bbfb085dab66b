"""How far each trade went against its holder, and for them, while it was open."""

import numpy as np

from edgeproof.arrays import Floats, Ints, Records, compiled_if_long, run_starts, subroutine
from edgeproof.engine.replay.cache import Cache
from edgeproof.market.quotes import Quotes, StatedSpread

_EXTREMES = ("high_bid", "high_ask", "low_bid", "low_ask")
RANGE = np.dtype(
    [("row", "i8"), ("time", "i8"), ("adjustment", "f8")] + [(name, "f8") for name in _EXTREMES]
)
"""The extremes from a row up to the next range's, without the jumps at rolls."""


def ranges_from(quotes: Quotes, rows: Ints) -> Records:
    """Give the `RANGE`s that start at a piece's first row, at some sorted `rows`, and at rolls."""
    bars = quotes.bars
    starts = np.append(0, rows - quotes.first_row)
    if quotes.adjustment.strides[0] and len(steps := run_starts(quotes.adjustment)) > 1:
        starts = np.sort(np.append(starts, steps))
    starts = starts[run_starts(starts)]
    extremes = quotes.bid, quotes.ask, quotes.bid, quotes.ask
    if bars:
        sides = (bars.open_bid, quotes.bid), (bars.open_ask, quotes.ask)
        high_bid, high_ask, low_bid, low_ask = (
            pick(*side) for pick in (np.maximum, np.minimum) for side in sides
        )
        extremes = bars.extremes or (high_bid, high_ask, low_bid, low_ask)
    ranges = np.empty(len(starts), RANGE)
    ranges["row"] = starts + quotes.first_row
    ranges["time"] = quotes.time[starts]
    ranges["adjustment"] = quotes.adjustment[starts]
    for name, prices in zip(_EXTREMES, extremes, strict=True):
        adjusted = prices + quotes.adjustment if quotes.adjustment.strides[0] else prices
        ranges[name] = (np.maximum if "high" in name else np.minimum).reduceat(adjusted, starts)
    return ranges


class Ranges:
    """`RANGE`s, laid out once for any number of trials."""

    def __init__(self, ranges: Records, *, are_mids: bool) -> None:
        """If they `are_mids`, whose bid and ask are the same, only highs and lows are kept."""
        self.rows: Ints = ranges["row"].copy()
        self.times: Ints = ranges["time"].copy()
        self._adjustments = ranges["adjustment"].copy() if ranges["adjustment"].any() else 0.0
        self._extremes = np.array([ranges[name] for name in _EXTREMES[:: 1 + are_mids]])
        self._cache = Cache()

    def extremes(self, spread: StatedSpread | None) -> Floats:
        """Give the high bids, the high asks, the low bids and the low asks, as four rows."""
        if spread is None:
            return self._extremes

        def widened() -> Floats:
            highs, lows = self._extremes - self._adjustments
            sides = *spread.around(highs, self.times), *spread.around(lows, self.times)
            return np.array(sides) + self._adjustments

        return self._cache.latest(StatedSpread, spread, widened)


def excursions(
    ranges: Ranges, trades: Records, quotes: Records, spread: StatedSpread | None
) -> tuple[Floats, Floats]:
    """Give the worst and the best gain in price of each trade, whose fills were at `quotes`.

    It is measured from the fill to the side of the book that would close the trade.
    """
    worst = np.empty(len(trades))
    best = np.empty(len(trades))
    _measure(trades, quotes, ranges.rows, ranges.extremes(spread), worst, best)
    return worst, best


@compiled_if_long
def _measure(
    trades: Records, quotes: Records, rows: Ints, extremes: Floats, worst: Floats, best: Floats
) -> None:
    for index in range(len(trades)):
        trade = trades[index]
        side = trade["side"]
        opened = quotes[trade["opened"]]
        closed = quotes[trade["closed"]]
        first = min(_place(rows, opened["sequence"] // 2), len(rows) - 1)
        last = _place(rows, closed["sequence"] // 2)
        if closed["sequence"] % 2 > opened["sequence"] % 2:
            last = len(rows)  # the last trade may end at a bar's close, and then takes in that bar
        closes_at_ask = int(side < 0)
        highs = extremes[closes_at_ask, first:]
        lows = extremes[2 + closes_at_ask, first:]
        high = highs[0]
        low = lows[0]
        for row in range(1, last - first):
            high = max(high, highs[row])
            low = min(low, lows[row])
        entry = trade["entry_price"] + opened["adjustment"]
        gain_at_high = side * (high - entry)
        gain_at_low = side * (low - entry)
        gain_at_exit = side * (trade["exit_price"] + closed["adjustment"] - entry)
        worst[index] = min(gain_at_high, gain_at_low, gain_at_exit)
        best[index] = max(gain_at_high, gain_at_low, gain_at_exit, 0.0)


@subroutine
def _place(rows: Ints, row: int) -> int:
    """Find the range that starts at a row. On bars every row has one, which spares the search."""
    return row if row < len(rows) and rows[row] == row else int(np.searchsorted(rows, row))
