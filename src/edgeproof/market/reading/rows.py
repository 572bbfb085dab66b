"""One table's rows for one symbol: oldest first, placed in time, and fit to trade on."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from edgeproof.errors import InputError
from edgeproof.market.reading.tables import Table
from edgeproof.market.reading.wall_clocks import Localiser
from edgeproof.market.tally import Tally


def sound_rows(table: Table, symbol: str | None, tally: Tally) -> Iterator[pl.DataFrame]:
    """Pieces with `row`, `time` and the table's other columns. None is empty.

    In a curve, `symbol` picks one tenor, whose yields become the `close`.
    """
    layout = table.layout
    pieces = table.pieces(tally)
    if table.newest_first:
        pieces = (piece.reverse() for piece in reversed(list(pieces)))
    distinct = layout.kind not in ("ticks", "trades")
    localiser = table.wall_zone and Localiser(table.label, table.wall_zone, distinct=distinct)
    latest = pl.DataFrame({"bid": [None], "ask": [None]}, dict.fromkeys(["bid", "ask"], pl.Float64))
    for piece in pieces:
        required = layout.required
        if layout.kind == "curve" and symbol:
            piece, required = piece.select("row", "time", close=pl.col(symbol)), ("close",)
        elif "symbol" in piece:
            piece = _of_symbol(table, piece, symbol, tally)
        if table.profile.quotes_carry_forward and layout.kind == "ticks":
            latest = pl.concat([latest[-1:], piece.select("bid", "ask")]).select(
                pl.all().forward_fill()
            )
            piece = piece.with_columns(latest[1:])
        piece = _drop_void(table, piece, tally)
        piece = _drop_bad_prices(table, piece, required, tally)
        if len(piece):
            yield localiser.feed(piece) if localiser else piece


def _of_symbol(table: Table, piece: pl.DataFrame, symbol: str | None, tally: Tally) -> pl.DataFrame:
    others = (piece["symbol"] != symbol).fill_null(True)
    if symbol and others.any():
        named = pl.col("symbol").fill_null("") != ""
        if len(strangers := piece.filter(named, ~pl.col("symbol").is_in(table.symbols))):
            raise InputError(
                f"{table.label}, row {strangers['row'][0]}: the symbol changes from {symbol} to "
                f"{strangers['symbol'][0]}. Give the file the header symbol,time,bid,ask."
            )
        if len(table.symbols) > 1:
            piece = tally.drop(piece, ~named, "no symbol", table.label).filter(symbol=symbol)
    return piece.drop("symbol")


def _drop_void(table: Table, piece: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    if "status" in piece:
        void = pl.col("status").str.to_lowercase().is_in(table.profile.void).fill_null(False)
        piece = tally.drop(piece, void, "the trade was cancelled", table.label).drop("status")
    if table.profile.pads_closed_hours and {"volume", "high", "low"} <= set(piece.columns):
        padding = ((pl.col("volume") == 0) & (pl.col("high") == pl.col("low"))).fill_null(False)
        piece = tally.drop(piece, padding, "a filler bar while the market was shut", table.label)
    return piece


def _drop_bad_prices(
    table: Table, piece: pl.DataFrame, required: tuple[str, ...], tally: Tally
) -> pl.DataFrame:
    floor = -np.inf if table.is_yield or table.layout.kind == "rates" else 0
    prices = [piece[role] for role in required]
    if any(p.null_count() or not np.isfinite(float(p.sum())) or (p <= floor).any() for p in prices):
        missing = pl.any_horizontal(~pl.col(required).is_finite().fill_null(False))
        piece = tally.drop(piece, missing, "a price is missing", table.label)
        negative = piece.filter(pl.all_horizontal(pl.col(required) < 0))
        if len(negative) > max(3, 0.01 * len(piece)):
            raise InputError(
                f"{table.label} has many values below zero, as in row {negative['row'][0]}, and "
                "prices cannot be. If these are yields in percent, give --yields."
            )
        too_low = pl.any_horizontal(pl.col(required) <= floor)
        piece = tally.drop(piece, too_low, "a price is zero or negative", table.label)
    for bid, ask in (("bid", "ask"), ("open", "ask_open"), ("close", "ask_close")):
        if ask in piece and (crossed := piece[bid] > piece[ask]).any():
            if 2 * crossed.sum() > len(piece) > 3:
                raise InputError(
                    f"{table.label}: the bid is above the ask in most rows, as in row "
                    f"{piece.filter(crossed)['row'][0]}. Are the two columns swapped?"
                )
            piece = tally.drop(piece, crossed, "crossed quote, bid above ask", table.label)
    return piece
