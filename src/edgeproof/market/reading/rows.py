"""One table's rows for one symbol: oldest first, placed in time, and fit to trade on."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from edgeproof.errors import InputError
from edgeproof.market.reading.tables import Table
from edgeproof.market.reading.wall_clocks import Localiser
from edgeproof.market.tally import Tally


def sound_rows(table: Table, symbol: str | None, tally: Tally) -> Iterator[pl.DataFrame]:
    """Pieces with `row`, `time` and the table's numbers. None is empty."""
    pieces = table.pieces(tally)
    if table.newest_first:
        pieces = (piece.reverse() for piece in reversed(list(pieces)))
    distinct = table.layout.kind not in ("ticks", "trades")
    localiser = table.wall_zone and Localiser(table.label, table.wall_zone, distinct=distinct)
    for piece in pieces:
        if "symbol" in piece:
            piece = piece.filter(pl.col("symbol") == symbol) if symbol else piece
            piece = piece.drop("symbol")
        piece = _drop_bad_prices(table, piece, tally)
        if len(piece):
            yield localiser.feed(piece) if localiser else piece


def _drop_bad_prices(table: Table, piece: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    piece = piece.rechunk()
    prices = [piece[role].to_numpy() for role in table.layout.required]
    positive = table.layout.kind != "rates"
    floor = 0 if positive else -np.inf
    if not all(len(p) == 0 or (p.min() > floor and p.max() < np.inf) for p in prices):
        required = pl.col(table.layout.required)
        missing = pl.any_horizontal(~required.is_finite().fill_null(False))
        piece = tally.drop(piece, missing, "a price is missing", table.label)
        too_low = pl.any_horizontal(required <= floor)
        piece = tally.drop(piece, too_low, "a price is zero or negative", table.label)
    if "ask" in piece and (piece["bid"] > piece["ask"]).any():
        crossed = pl.col("bid") > pl.col("ask")
        if piece.select(crossed.mean()).item() > 0.5 and len(piece) > 3:
            raise InputError(
                f"{table.label}: the bid is above the ask in most rows, as in row "
                f"{piece.filter(crossed)['row'][0]}. Are the two columns swapped?"
            )
        piece = tally.drop(piece, crossed, "crossed quote, bid above ask", table.label)
    return piece
