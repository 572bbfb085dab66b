"""Ticks, trade prints and bars in one form: the prices at which one could deal."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from edgeproof.arrays import Floats, Ints, Records, on_grid
from edgeproof.errors import InputError
from edgeproof.market.calendar import bar_closes, shifted
from edgeproof.market.instrument import Instrument
from edgeproof.market.units import DAY, Distance, PriceGap

Columns: TypeAlias = Mapping[str, NDArray[Any]]
"""A piece of a series: plain columns as arrays, `time` in nanoseconds."""


def columns_of(piece: pl.DataFrame) -> Columns:
    used = (column for column in piece if column.name not in ("side", "contra_party"))
    return {column.name: column.to_physical().to_numpy() for column in used}


@dataclass(frozen=True)
class BarDetail:
    """What a bar holds besides its close. Prices are mids where there is an ask."""

    open_time: Ints
    open_bid: Floats
    open_ask: Floats
    high: Floats
    low: Floats
    extremes: tuple[Floats, Floats, Floats, Floats] | None
    """The high bid, high ask, low bid and low ask, if the data has highs and lows."""


@dataclass(frozen=True)
class Quotes:
    """A piece of a series. Each row is a tick, or a bar as it stands at its close."""

    first_row: int
    time: Ints
    """When the row becomes known."""
    bid: Floats
    ask: Floats
    volume: Floats
    """The size of each row. It is 1 for a tick, or for a print of unknown size."""
    adjustment: Floats
    """What to add to a price to take out the contract rolls and dividends so far."""
    rolls: Ints
    """How many times the contract has changed so far."""
    bars: BarDetail | None = None


@dataclass(frozen=True)
class StatedSpread:
    """The spread that the user has given for prices with no ask."""

    instrument: Instrument
    gap: PriceGap

    @classmethod
    def of(cls, instrument: Instrument, spread: Distance | None) -> "StatedSpread | None":
        """Give None where the data's own bid and ask, or its own spread, are used."""
        if spread is None or instrument.has_ask:
            return None
        return cls(instrument, instrument.cost(spread))

    def at(self, mids: Floats, times: Ints) -> Floats:
        """Give the full spread at some mids, at the middles or the closes of their bars."""
        return self.gap.at(mids, self.instrument.split_factors(times))

    def around(self, mids: Floats, times: Ints) -> tuple[Floats, Floats]:
        half = self.at(mids, times) / 2
        return mids - half, mids + half

    def put_on(self, events: Records) -> Records:
        """Set the spread of a clock's events in place, and give them."""
        events["spread"] = on_grid(self.at(events["price"] - events["adjustment"], events["time"]))
        return events

    def added_to(self, quotes: Quotes) -> Quotes:
        bid, ask = self.around(quotes.bid, quotes.time)
        if bars := quotes.bars:
            open_bid, open_ask = self.around(bars.open_bid, quotes.time)
            extremes = bars.extremes and (
                *self.around(bars.extremes[0], quotes.time),
                *self.around(bars.extremes[2], quotes.time),
            )
            bars = replace(bars, open_bid=open_bid, open_ask=open_ask, extremes=extremes)
        return replace(quotes, bid=bid, ask=ask, bars=bars)


class Quoter:
    """A quoter turns the pieces of one series into `Quotes`.

    Where a `spread` is stated, bid and ask are both the mid, so that one pass serves them all.
    """

    def __init__(self, instrument: Instrument, spread: Distance | None) -> None:
        if spread is None and not (instrument.has_ask or instrument.has_spread):
            lack = (
                "has only the least spread of each bar, and orders pay more."
                if instrument.spread_is_floor
                else "has no ask or spread, and costs are never assumed to be zero."
            )
            raise InputError(
                f"{instrument.name} {lack} "
                f"Give the full spread, such as {instrument.spread_example}; `spread=0` is allowed."
            )
        self._instrument = instrument
        self.stated_spread = StatedSpread.of(instrument, spread)
        self._rows = 0
        self._edges = ["high", "low", *["ask_high", "ask_low"] * instrument.has_ask]
        self._adjuster = Adjuster()
        self._closed = np.empty(0, np.int64)

    def feed(self, piece: Columns) -> Quotes:
        """Give the quotes of the next `piece`, which has at least one row."""
        time = piece["time"]
        first_row = self._rows
        self._rows = self._rows + len(time)
        if self._instrument.kind == "bars":
            return self._from_bars(first_row, piece)
        if self._instrument.kind == "ticks":
            bid = piece["bid"]
            ask = piece["ask"]
        else:
            bid, ask = self._either_side(piece, "price")
        adjusted = np.broadcast_to(0.0, len(time)), np.broadcast_to(0, len(time))
        if "contract" in piece:
            mids = (bid + ask) / 2
            adjusted = self._adjuster.feed(piece, mids, mids)
        volume = piece.get("volume", np.broadcast_to(1.0, len(time)))
        return Quotes(first_row, time, bid, ask, volume, *adjusted)

    def _either_side(self, piece: Columns, column: str) -> tuple[Floats, Floats]:
        price = piece[column]
        if self._instrument.has_ask:
            return price, piece[f"ask_{column}"]
        if self.stated_spread:
            return price, price
        half = piece["spread"] / 2
        return price - half, price + half

    def _from_bars(self, first_row: int, piece: Columns) -> Quotes:
        assert self._instrument.bar_length is not None
        time = piece["time"]
        bid, ask = self._either_side(piece, "close")
        if self._instrument.closes_only:
            open_bid = bid
            open_ask = ask
        else:
            open_bid, open_ask = self._either_side(piece, "open")
        opens = (open_bid + open_ask) / 2
        closes = (bid + ask) / 2
        high, low = (
            (piece[edge] + piece.get(f"ask_{edge}", piece[edge])) / 2 if edge in piece else body
            for edge, body in (("high", np.fmax(opens, closes)), ("low", np.fmin(opens, closes)))
        )
        volume = piece.get("volume", np.full(len(time), np.nan))
        opened = time
        closed = bar_closes(self._instrument, time)
        for start, length in self._instrument.short_bars:
            closed = np.where(time % DAY == start, time + length, closed)
        if self._instrument.dated_by_end and not self._instrument.closes_only:
            first = shifted(closed[:1], self._instrument.zone, -self._instrument.bar_length)
            opened = np.concatenate([self._closed if len(self._closed) else first, closed[:-1]])
            self._closed = closed[-1:]
        extremes = None
        if not self._instrument.closes_only and all(edge in piece for edge in self._edges):
            extremes = (*self._either_side(piece, "high"), *self._either_side(piece, "low"))
        bars = BarDetail(opened, open_bid, open_ask, high, low, extremes)
        adjustment, rolls = self._adjuster.feed(piece, opens, closes)
        return Quotes(first_row, closed, bid, ask, volume, adjustment, rolls, bars)


class Adjuster:
    """Adjusts forwards: shifting earlier prices instead would tell them of later rolls."""

    def __init__(self) -> None:
        self._adjustment = 0.0
        self._rolls = 0
        self._last_close = np.nan
        self._last_contract: object = None

    def feed(self, piece: Columns, opens: Floats, closes: Floats) -> tuple[Floats, Ints]:
        """Give what to add to each row to take out the rolls and dividends so far.

        The second array counts those rolls.
        """
        steps = piece.get("dividend", np.zeros(len(opens)))
        rolled = np.zeros(len(opens), dtype=bool)
        if "contract" in piece:
            contract = piece["contract"]
            rolled[1:] = contract[1:] != contract[:-1]
            rolled[0] = self._last_contract is not None and contract[0] != self._last_contract
            steps = steps + np.where(rolled, np.r_[self._last_close, closes[:-1]] - opens, 0.0)
            self._last_contract = contract[-1]
            self._last_close = closes[-1]
        adjustment = on_grid(self._adjustment + np.cumsum(on_grid(steps)))
        rolls = self._rolls + np.cumsum(rolled)
        self._adjustment = adjustment[-1]
        self._rolls = int(rolls[-1])
        return adjustment, rolls
