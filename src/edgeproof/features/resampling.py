"""Longer bars as plain columns, for writing to a file."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from edgeproof.arrays import Records, on_grid
from edgeproof.features.bars import BarClock, bar_frame
from edgeproof.market.calendar import bar_closes
from edgeproof.market.prices import Prices
from edgeproof.market.quotes import Quoter, columns_of
from edgeproof.market.units import Distance
from edgeproof.market.zones import as_nanoseconds


def resampled(prices: Prices, length: int) -> Iterator[pl.DataFrame]:
    """The bars that a strategy would see, and the unfinished last one, at traded prices."""
    instrument = prices.instrument
    if length == instrument.bar_length:
        yield from prices.pieces()
        return
    priced = instrument.has_ask or instrument.has_spread
    quoter, clock = (
        Quoter(instrument, None if priced else Distance(0)),
        BarClock(length, prices.calendar),
    )

    def finished() -> Iterator[Records]:
        for piece in prices.pieces():
            yield clock.feed(quoter.feed(columns_of(piece)))
        yield clock.unfinished

    for bars in finished() if instrument.kind != "bars" else [np.concatenate(list(finished()))]:
        for name in ("open", "high", "low", "price"):
            bars[name] = on_grid(bars[name] - bars["adjustment"])
        frame = bar_frame(bars, zoned=instrument.zoned).drop([] if priced else ["spread"])
        yield (
            _with_contracts_and_dividends(frame, bars, prices)
            if instrument.kind == "bars"
            else frame
        )


def _with_contracts_and_dividends(
    frame: pl.DataFrame, bars: Records, prices: Prices
) -> pl.DataFrame:
    short = prices.frame
    closes = bar_closes(prices.instrument, as_nanoseconds(short["time"]))
    last = np.searchsorted(closes, bars["time"], side="right") - 1
    if "dividend" in short:
        paid = np.diff(short["dividend"].cum_sum().to_numpy()[last], prepend=0.0)
        frame = frame.with_columns(dividend=on_grid(paid))
    if "contract" in short:
        frame = frame.with_columns(short["contract"].gather(last))
    return frame if "volume" in short else frame.drop("volume")
