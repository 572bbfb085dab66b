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
    for piece in pieces:
        required = layout.required
        if layout.kind == "curve" and symbol:
            piece, required = piece.select("row", "time", close=pl.col(symbol)), ("close",)
        elif "symbol" in piece:
            if symbol:
                nameless = pl.col("symbol").fill_null("") == ""
                piece = tally.drop(piece, nameless, "no symbol", table.label).filter(symbol=symbol)
            piece = piece.drop("symbol")
        piece = _drop_bad_prices(table, piece.rechunk(), required, tally)
        if len(piece):
            yield localiser.feed(piece) if localiser else piece


def _drop_bad_prices(
    table: Table, piece: pl.DataFrame, required: tuple[str, ...], tally: Tally
) -> pl.DataFrame:
    floor = -np.inf if table.is_yield or table.layout.kind == "rates" else 0
    prices = [piece[role].to_numpy() for role in required if len(piece)]
    if not all(values.min() > floor and values.max() < np.inf for values in prices):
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
