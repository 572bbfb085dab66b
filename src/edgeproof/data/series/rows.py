"""One table's rows for one symbol: oldest first, placed in time, and fit to trade on."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from edgeproof.data.files.aliases import NO
from edgeproof.data.tables.row_counts import CROSSED, RowCounts
from edgeproof.data.tables.table import Table
from edgeproof.errors import InputError
from edgeproof.market.curve_spreads import curve_spread
from edgeproof.market.instrument import find_pair


class BelowZeroError(InputError):
    """Values that are read as prices really are below zero."""


def sound_rows(table: Table, symbol: str | None, row_counts: RowCounts) -> Iterator[pl.DataFrame]:
    """Pieces with `row`, `time` and the table's other columns. None is empty.

    In a curve, `symbol` picks one tenor, a slope or a fly, whose yields become the `close`.
    """
    layout = table.layout
    pieces = table.pieces(row_counts)
    if table.until is not None:
        until = np.array([table.until])
        cut = int((table.wall_zone.wall(until) if table.wall_zone else until)[0])
        pieces = (kept for piece in pieces if len(kept := piece.filter(pl.col("time") < cut)))
    if table.newest_first:
        pieces = (piece.reverse() for piece in reversed(list(pieces)))
    distinct = layout.kind not in ("ticks", "trades")
    localiser = table.localiser(distinct=distinct)
    if table.left_out:
        row_counts.notes.setdefault(table.left_out, table.label)
    latest = pl.DataFrame({"bid": [None], "ask": [None]}, dict.fromkeys(["bid", "ask"], pl.Float64))
    contract = ""
    for piece in pieces:
        required = layout.required
        if layout.kind == "curve" and symbol:
            piece = _of_tenors(table, piece, symbol)
            required = ("close",)
        elif "symbol" in piece:
            piece = _of_symbol(table, piece, symbol, row_counts)
        if table.profile.quotes_carry_forward and layout.kind == "ticks":
            latest = pl.concat([latest[-1:], piece.select("bid", "ask")]).select(
                pl.all().forward_fill()
            )
            piece = piece.with_columns(latest[1:])
        piece = _drop_filled(table, piece, required, row_counts)
        piece = drop_void(table, piece, row_counts)
        if "contract" in piece and not distinct:
            named = pl.col("contract").replace("", None).forward_fill().fill_null(contract)
            piece = piece.with_columns(named)
            contract = piece["contract"][-1] if len(piece) else contract
        piece = _drop_bad_prices(table, piece, required, symbol, row_counts)
        if len(piece):
            yield localiser.feed(piece) if localiser else piece


def _of_tenors(table: Table, piece: pl.DataFrame, name: str) -> pl.DataFrame:
    weights = curve_spread(name) or {name: 1}
    if absent := [tenor for tenor in weights if tenor not in table.symbols]:
        raise InputError(
            f"{name} needs the tenor {absent[0]}, and {table.label} has {', '.join(table.symbols)}."
        )
    close = pl.sum_horizontal(
        (weight * pl.col(tenor) for tenor, weight in weights.items()), ignore_nulls=False
    )
    columns = {"close": close if name in weights else close.round(10)}
    if flags := [f"{tenor} filled" for tenor in weights if tenor in table.flags]:
        columns["close filled"] = pl.any_horizontal(flags)
    return piece.select("row", "time", **columns)


def _of_symbol(
    table: Table, piece: pl.DataFrame, symbol: str | None, row_counts: RowCounts
) -> pl.DataFrame:
    if table.spreads:
        is_spread = pl.col("symbol").is_in(table.spreads).fill_null(False)
        piece = row_counts.drop(piece, is_spread, "it is a spread between contracts", table.label)
    if symbol and (piece["symbol"] != symbol).fill_null(True).any():
        named = pl.col("symbol").fill_null("") != ""
        if len(strangers := piece.filter(named, ~pl.col("symbol").is_in(table.symbols))):
            raise InputError(
                f"{table.label}, row {strangers['row'][0]}: the symbol changes from {symbol} to "
                f"{strangers['symbol'][0]}. Give the file the header symbol,time,bid,ask."
            )
        if len(table.symbols) > 1:
            piece = row_counts.drop(piece, ~named, "no symbol", table.label).filter(symbol=symbol)
    return piece.drop("symbol")


def _drop_filled(
    table: Table, piece: pl.DataFrame, required: tuple[str, ...], row_counts: RowCounts
) -> pl.DataFrame:
    """Nobody traded at a value that `impute` made up, and it was made from later ones."""
    flags = {
        name.removesuffix(" filled"): name for name in piece.columns if name.endswith(" filled")
    }
    if not flags:
        return piece
    filled = pl.any_horizontal(flags.values())
    if required:
        piece = row_counts.drop(piece, filled, "its value was filled in, not quoted", table.label)
    elif len(rows := piece.filter(filled)):
        place = f"{table.label}, row {rows['row'][0]}"
        row_counts.add("with a value set aside: it was filled in, not quoted", len(rows), place)
        piece = piece.with_columns(pl.when(~pl.col(f)).then(role) for role, f in flags.items())
    return piece.drop(flags.values())


def drop_void(table: Table, piece: pl.DataFrame, row_counts: RowCounts) -> pl.DataFrame:
    """Without the rows that the vendor itself marks as no market data."""
    if "complete" in piece:
        unfinished = pl.col("complete").str.to_lowercase().is_in(NO[1:]).fill_null(False)
        piece = row_counts.drop(piece, unfinished, "the bar is not complete", table.label)
        piece = piece.drop("complete")
    if "status" in piece:
        void = pl.col("status").str.to_lowercase().is_in(table.profile.void).fill_null(False)
        piece = row_counts.drop(piece, void, "the trade was cancelled", table.label).drop("status")
    if table.profile.pads_closed_hours and {"volume", "high", "low"} <= set(piece.columns):
        padding = ((pl.col("volume") == 0) & (pl.col("high") == pl.col("low"))).fill_null(False)
        piece = row_counts.drop(
            piece, padding, "a filler bar while the market was shut", table.label
        )
    return piece


def _drop_bad_prices(
    table: Table,
    piece: pl.DataFrame,
    required: tuple[str, ...],
    symbol: str | None,
    row_counts: RowCounts,
) -> pl.DataFrame:
    floor = -np.inf if table.is_yield or table.layout.kind == "rates" else 0
    prices = [piece[role] for role in required]
    if any(p.null_count() or not np.isfinite(float(p.sum())) or (p <= floor).any() for p in prices):
        missing = pl.any_horizontal(~pl.col(required).is_finite().fill_null(False))
        piece = row_counts.drop(piece, missing, "a price is missing", table.label)
        if floor == 0:
            _check_not_below_zero(table, piece, required, symbol)
        too_low = pl.any_horizontal(pl.col(required) <= floor)
        piece = row_counts.drop(piece, too_low, "a price is zero or negative", table.label)
    for bid, ask in (("bid", "ask"), ("open", "ask_open"), ("close", "ask_close")):
        if ask in piece and (crossed := piece[bid] > piece[ask]).any():
            if 2 * crossed.sum() > len(piece) > 3:
                raise InputError(
                    f"{table.label}: the bid is above the ask in most rows, as in row "
                    f"{piece.filter(crossed)['row'][0]}. Are the two columns swapped?"
                )
            piece = row_counts.drop(piece, crossed, CROSSED, table.label)
    return piece


def _check_not_below_zero(
    table: Table, piece: pl.DataFrame, required: tuple[str, ...], symbol: str | None
) -> None:
    """A few negative values are misprints or marks such as -999, unless a market fell to them."""
    negative = piece.filter(pl.all_horizontal(pl.col(required) < 0))
    many = len(negative) > max(3, 0.01 * len(piece))
    if not many and "close" in piece and not find_pair(symbol or table.sheet.file_name):
        close, low = pl.col("close"), pl.col("low" if "low" in piece else "close")
        sign_lost = (close / close.shift()).is_between(-1.1, -0.9).fill_null(True)
        marks = low.is_in([-1.0, -99.0, -999.0, -9999.0]) if "high" in piece else low % 1 == 0
        fell = (low < 0) & ~marks & ~sign_lost
        if "high" in piece:
            fell &= close.is_between(low, pl.col("high")) & (low < pl.col("high"))
        negative = piece.filter(fell)
        many = len(negative) > 0
    if many:
        raise BelowZeroError(
            f"{table.label} has values below zero, as in row {negative['row'][0]}. Prices below "
            "zero, such as crude oil futures once had, are not supported: a return is a share of "
            "the price. Give the rows before or after. If these are yields, give `yields`."
        )
