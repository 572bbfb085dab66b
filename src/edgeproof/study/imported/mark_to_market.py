"""A statement's trades against the user's quotes: their value while open, and their fills."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from edgeproof.arrays import Floats, Ints
from edgeproof.data.prices import Prices
from edgeproof.data.statements.records import Statement
from edgeproof.errors import InputError
from edgeproof.features.resampling import resampled
from edgeproof.market.instrument import find_pair
from edgeproof.market.units import DAY, HOUR, MINUTE
from edgeproof.market.zones import Zone

_LEEWAY = 2e-4
"""A fill may lie this share of the price outside its bar: two feeds and a spread differ by that."""
_MOST_OUTSIDE = 0.5
_CLOCKS = ("UTC", "NY+7", *(f"UTC{hours:+}" for hours in sorted(range(-11, 15), key=abs) if hours))


@dataclass(frozen=True)
class Marks:
    """The value of one symbol's trades at the close of each bar while any is open.

    Its times are on the report's clock.
    """

    trades: int
    times: Ints
    changes: Floats
    """The change in the gain of the open trades. A trade's last change takes its gain to zero."""
    realised: Floats
    market: Floats
    exposure: Floats


@dataclass(frozen=True)
class Marked:
    marks: list[Marks]
    outside: int
    """How many fills lie outside their bar's range."""
    outside_gains: Floats
    """For each of the statement's trades, what such fills gained."""
    notes: list[str]


class _Bars:
    def __init__(self, prices: Prices) -> None:
        self.length = max(prices.instrument.bar_length or 0, MINUTE)
        frame = pl.concat(resampled(prices, self.length))
        self.zoned = prices.instrument.zoned
        self.opens = frame["time"].to_physical().to_numpy()
        self.close, self.high, self.low = (
            frame[name if name in frame else "close"].to_numpy()
            for name in ("close", "high", "low")
        )
        self.high = frame["ask_high"].to_numpy() if "ask_high" in frame else self.high
        self.has_range = "high" in frame

    def beyond(self, clock: Zone | None, times: Ints, prices: Floats) -> Floats:
        """Give how far each price is above its bar's range or below it, and NaN with no bar."""
        times = clock.instants(times) if clock else times
        at = np.maximum(np.searchsorted(self.opens, times, side="right") - 1, 0)
        inside = np.clip(prices, self.low[at] * (1 - _LEEWAY), self.high[at] * (1 + _LEEWAY))
        quoted = (times >= self.opens[at]) & (times < self.opens[at] + self.length + MINUTE)
        return np.where(quoted & self.has_range, prices - inside, np.nan)


def marked(statement: Statement, quotes: Sequence[Prices], zone: Zone | None) -> Marked:
    """Value a statement's open trades at some quotes. `zone` is the statement's.

    Without it, the zone is taken that puts most fills in their bars.
    """
    trades = statement.trades.with_row_index("place")
    if trades.select(pl.any_horizontal(pl.col("entry_time", "entry_price").is_null()).all()).item():
        raise InputError(
            "`quotes` can mark only trades that have an entry_time and an entry_price."
        )
    known = trades.drop_nulls(["side", "entry_time", "entry_price"])
    parts = known.partition_by("symbol", as_dict=True)
    by_name = {prices.instrument.pair or prices.name.upper(): prices for prices in quotes}
    marks = list[Marks]()
    outside = 0
    gains = np.zeros(len(trades))
    notes = list[str]()
    for (symbol,), symbol_trades in parts.items():
        name = find_pair(symbol or "") or str(symbol).upper()
        lone = len(parts) == len(quotes) == 1 and not (
            find_pair(name) and quotes[0].instrument.pair
        )
        if (prices := quotes[0] if lone else by_name.get(name)) is None:
            continue
        bars = _Bars(prices)
        clocks: list[Zone | None] = [zone if bars.zoned and not statement.zoned else None]
        if zone is None and not statement.zoned and bars.length < DAY:
            clocks = list(map(Zone.parse, _CLOCKS))
        clock = max(
            clocks,
            key=lambda candidate: int((_fills_beyond(bars, candidate, symbol_trades) == 0).sum()),
        )
        beyond = _fills_beyond(bars, clock, symbol_trades)
        checked = int(np.isfinite(beyond).sum())
        off = int((np.abs(beyond) > 0).sum())
        if len(clocks) > 1 and clock and checked:
            notes.append(f"The fills of {name} fit its quotes best on the clock {clock.name}.")
        worth = _worth_of_a_point(symbol_trades)
        gains[symbol_trades["place"]] = worth * np.diff(np.nan_to_num(beyond), axis=0)[0]
        outside += off
        notes.append(f"{off:,} of {checked:,} fills of {name} lie outside its quotes.")
        if off > _MOST_OUTSIDE * checked > 2:
            notes.append(
                f"Most do, so the trades of {name} are not marked at them. Check the symbol, "
                "and `tz`."
            )
        else:
            marks += filter(None, [_marks(bars, clock, symbol_trades, worth)])
    if not (marks or outside):
        symbols = ", ".join(sorted(str(symbol) for (symbol,) in parts)[:5])
        raise InputError(
            f"`quotes` has no prices for the symbols and dates of these trades ({symbols}). Name "
            "them, as in EURUSD=FILE."
        )
    count = sum(symbol_marks.trades for symbol_marks in marks)
    return Marked(
        marks,
        outside,
        gains,
        [*notes, f"{count:,} of {len(trades):,} trades are marked at the quotes while open."],
    )


def _fills_beyond(bars: _Bars, clock: Zone | None, trades: pl.DataFrame) -> Floats:
    """Give how far the entries and the exits lie beyond their bars, in shape (2, trades)."""
    return np.array(
        [
            bars.beyond(
                clock,
                trades[f"{end}_time"].fill_null(0).to_numpy(),
                trades[f"{end}_price"].to_numpy(),
            )
            for end in ("entry", "exit")
        ]
    )


def _worth_of_a_point(trades: pl.DataFrame) -> Floats:
    """Give what each trade gains as the price rises by 1. The larger moves tell it best."""
    move = pl.col("side") * (pl.col("exit_price") - pl.col("entry_price"))
    size = pl.col("size").fill_null(1.0)
    each = (pl.col("profit") / (move * size)).filter(
        (move != 0) & (move.abs() >= move.abs().median())
    )
    return np.asarray(
        trades.select(pl.col("side") * size * each.median().fill_null(0)).to_series().to_numpy()
    )


def _marks(bars: _Bars, clock: Zone | None, trades: pl.DataFrame, worth: Floats) -> Marks | None:
    ends = bars.opens + bars.length - 1
    ends = np.maximum.accumulate(clock.wall(ends) if clock else ends)
    last = trades.select(pl.max_horizontal("entry_time", "exit_time").max()).item()
    entries = trades["entry_time"].to_numpy()
    exits = trades["exit_time"].fill_null(2**62).to_numpy()
    covered = (entries >= ends[0] - bars.length) & (np.minimum(exits, last) <= ends[-1] + HOUR)
    if not covered.any():
        return None
    kept = slice(
        int(np.searchsorted(ends, entries[covered].min())), int(np.searchsorted(ends, last)) + 1
    )
    times = ends[kept]
    close = bars.close[kept]
    since, until = (np.searchsorted(times, moments[covered]) for moments in (entries, exits))

    def held(amounts: Floats) -> Floats:
        steps = np.bincount(since, amounts, len(times) + 1) - np.bincount(
            until, amounts, len(times) + 1
        )
        return np.asarray(np.cumsum(steps)[:-1])

    worth = worth[covered]
    units = held(worth)
    floating = units * close - held(worth * trades["entry_price"].to_numpy()[covered])
    realised = np.bincount(until, trades["profit"].to_numpy()[covered], len(times) + 1)[:-1]
    market = np.diff(close, prepend=close[0]) / np.abs(np.append(close[0], close[:-1]))
    return Marks(
        int(covered.sum()),
        times,
        np.diff(floating, prepend=0.0),
        realised.astype(float),
        market,
        units * close,
    )
