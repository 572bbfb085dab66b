"""How far each trade went against its holder, and for them, while it was open."""

import numpy as np

from edgeproof.arrays import Floats, Ints, Records, run_starts
from edgeproof.market.quotes import Quotes

_EXTREMES = ("high_bid", "high_ask", "low_bid", "low_ask")
RANGE = np.dtype([("row", "i8")] + [(name, "f8") for name in _EXTREMES])
"""The extremes from a row up to the next range's, without the jumps at rolls."""


def ranges_from(quotes: Quotes, rows: Ints) -> Records:
    """The `RANGE`s that start at a piece's first row, and at each of some sorted later ones."""
    starts, bars = np.append(0, rows - quotes.first_row), quotes.bars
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
    for name, prices in zip(_EXTREMES, extremes, strict=True):
        adjusted = prices + quotes.adjustment if quotes.adjustment.strides[0] else prices
        ranges[name] = (np.maximum if "high" in name else np.minimum).reduceat(adjusted, starts)
    return ranges


class Ranges:
    """`RANGE`s, laid out once for any number of trials."""

    def __init__(self, ranges: Records) -> None:
        self.rows: Ints = ranges["row"].copy()
        self.extremes = {name: np.append(ranges[name], 0.0) for name in _EXTREMES}


def excursions(
    ranges: Ranges, entries: Records, exits: Records, sides: Ints
) -> tuple[Floats, Floats]:
    """The worst and the best gain in price, of trades in order that were dealt at those `QUOTE`s.

    It is measured from the fill to the side of the book that would close the trade.
    """
    rows = [entries["sequence"] // 2, exits["sequence"] // 2]
    # The last trade may end at a bar's close, and then takes in that bar.
    firsts, lasts = (np.searchsorted(ranges.rows, one) for one in rows)
    lasts = np.where(exits["sequence"] % 2 > entries["sequence"] % 2, len(ranges.rows), lasts)
    edges, long = np.column_stack([firsts, lasts]).ravel(), sides > 0

    def extreme(name: str) -> Floats:
        pick = np.maximum if "high" in name else np.minimum
        return np.asarray(pick.reduceat(ranges.extremes[name], edges)[::2])

    entry = np.where(long, entries["ask"], entries["bid"]) + entries["adjustment"]
    closed = sides * (np.where(long, exits["bid"], exits["ask"]) + exits["adjustment"] - entry)
    worst = np.where(long, extreme("low_bid") - entry, entry - extreme("high_ask"))
    best = np.where(long, extreme("high_bid") - entry, entry - extreme("low_ask"))
    return np.minimum(worst, closed), np.maximum(np.maximum(best, closed), 0.0)
