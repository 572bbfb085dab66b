"""Tables of bars as one series, without unfinished bars, splits or misplaced closes."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from edgeproof.data.series.corporate_actions import Part, with_events
from edgeproof.data.series.merging import whole
from edgeproof.data.series.misprints import misprinted
from edgeproof.data.series.splits import change_of_unit
from edgeproof.data.tables.layouts import ASK_OHLC, OHLC
from edgeproof.data.tables.row_counts import RowCounts
from edgeproof.data.tables.table import Table
from edgeproof.errors import InputError
from edgeproof.market.bar_length import bar_length, ends_unfinished
from edgeproof.market.units import DAY, format_duration
from edgeproof.market.zones import format_time

_PRICES = (*OHLC, *ASK_OHLC)
_ORDER = ("time", *_PRICES, "volume", "spread", "dividend", "contract")
_WIDEST_SPREAD = 0.03
_LEAST_STRAY_SHARE, _LEAST_STRAY_YIELD = 0.005, 0.05
_NO_BODY = 0.1
"""An open and a close that are within this share of their bar's range count as one price."""
_NEARBY_ROWS = 31
_CLEAR_DEVIATIONS = 3


def load_bars(
    tables: Sequence[tuple[Table, str | None]], row_counts: RowCounts, *, is_fx: bool
) -> tuple[pl.DataFrame, dict[int, float]]:
    """The plain columns, with `time` as it is stamped, and the splits.

    Prices after a split are put in terms of the shares before, so that none tells of a later one.
    Each split is its row, with what the prices from there on were multiplied by.
    """
    parts = [
        (table, symbol, _finished(table, whole(table, symbol, row_counts), row_counts))
        for table, symbol in tables
    ]
    _check_alike(parts)
    first = parts[0][0]
    rows = with_events(parts, row_counts, is_fx=is_fx)
    if "spread" in rows:
        rows = _with_sound_spreads(rows, first.label, row_counts, is_yield=first.is_yield)
    factors = rows["split"].cum_prod()
    if (factors != 1).any():
        rows = _rescaled(rows, factors)
    rows = _with_true_closes(rows, first, row_counts)
    if first.options.jumps != "moves":
        _check_extremes(rows, factors, parts)
    kept = [name for name in _ORDER if name in rows]
    if not rows["dividend"].abs().sum():
        kept.remove("dividend")
    splits = {row: factors[row] for row in (rows["split"] != 1).arg_true()}
    return rows.select(kept).rechunk(), splits


def _finished(table: Table, rows: pl.DataFrame, row_counts: RowCounts) -> pl.DataFrame:
    last = pl.col("row") == rows["row"][-1]
    if ends_unfinished(rows["time"].to_numpy()):
        return row_counts.drop(
            rows, last, "the last row is a live quote, not a whole bar", table.label
        )
    if len(rows) > 1 and _ends_off_its_range(rows, is_yield=table.is_yield):
        why = "the last close is far outside its high and low"
        return row_counts.drop(rows, last, why, table.label)
    return rows


def _ends_off_its_range(rows: pl.DataFrame, *, is_yield: bool) -> bool:
    """Nothing comes after it to show a spike, and today's position would rest on it.

    A settlement may lie a little outside.
    """
    if not {"high", "low"} <= set(rows.columns):
        return False
    high, low, close = (rows[name].tail(500).to_numpy() for name in ("high", "low", "close"))
    outside = np.maximum(close - high, low - close)
    least = _LEAST_STRAY_YIELD if is_yield else _LEAST_STRAY_SHARE * low[-1]
    return bool(outside[-1] > max(least, 3 * np.median(high - low), 2 * outside[:-1].max()))


def _check_extremes(rows: pl.DataFrame, factors: pl.Series, parts: list[Part]) -> None:
    """Ask about a high or low that looks mistyped, as it would fill orders and move a channel."""
    is_yield = parts[0][0].is_yield
    closes = rows["close"].to_numpy()
    before = np.append(closes[:1], closes[:-1])
    largest_move = float(np.abs(closes - before).max(initial=0))
    for name in ("high", "low", "ask_high", "ask_low"):
        if name not in rows:
            continue
        prices = rows[name].to_numpy()
        is_far = misprinted(before, closes, prices[:, None], largest_move, is_yield=is_yield)
        if is_far.any():
            row = int(is_far.argmax())
            price, close = prices[row] / factors[row], closes[row] / factors[row]
            stamp = rows["time"][row]
            table = next(table for table, _, own in reversed(parts) if stamp in own["time"])
            time = format_time(stamp, zoned=table.zone is not None)
            raise InputError(
                f"{table.label}: the {name} at {time}, {price:.9g}, is far from its close of "
                f"{close:.9g} and from the one before. Mend or remove that row. If the market "
                "really went there, run the study with `jumps=moves`."
            )


def _check_alike(parts: list[Part]) -> None:
    if len(parts) == 1:
        return
    longest, _, most = max(parts, key=lambda part: len(part[2]))
    usual = bar_length(most["time"].to_numpy())
    for table, _, frame in parts:
        own = bar_length(frame["time"].to_numpy())
        # A few rows of a thin market may all lie several bars apart.
        if own and usual and own != usual and (own % usual or len(frame) > 5):
            raise InputError(
                f"{longest.label} has bars of {format_duration(usual)} and {table.label} of "
                f"{format_duration(own)}, under one name. Give each its own, with NAME=PATH."
            )
        if odd := (set(frame.columns) ^ set(most.columns)) & {*_PRICES, "spread", "contract"}:
            raise InputError(
                f"Only one of {longest.label} and {table.label} has {', '.join(sorted(odd))}. "
                "Give files with the same columns, or give each its own name with NAME=PATH."
            )


def _rescaled(rows: pl.DataFrame, factors: pl.Series) -> pl.DataFrame:
    """Where the unit changes, a row may have some prices in the old one and some in the new."""
    closes = rows["close"].to_numpy()
    in_one_unit = rows.with_columns(
        rows[name] * change_of_unit(closes / rows[name].to_numpy())
        for name in _PRICES
        if name in rows
    )
    amounts = [name for name in (*_PRICES, "spread", "dividend") if name in rows]
    return in_one_unit.with_columns((pl.col(amounts) * factors).round(12))


def _with_true_closes(rows: pl.DataFrame, table: Table, row_counts: RowCounts) -> pl.DataFrame:
    """Yahoo's daily FX gives each day's open as its close, beside a high and low that come later.

    Those would tell a strategy the next move. The day really ended at the next row's open.
    """
    if not set(OHLC) <= set(rows.columns) or "ask_close" in rows or "contract" in rows:
        return rows
    if np.median(np.diff(rows["time"].to_numpy()[:1000], append=0)) < DAY // 2:
        return rows
    early = _closes_are_opens(rows)
    if not early.any():
        return rows
    opens, high, low, close = map(pl.col, OHLC)
    place = format_time(rows["time"].filter(early)[0], zoned=table.zone is not None)
    row_counts.add(
        "given the next open as the close, as the closes are really opens",
        int(early[:-1].sum()),
        place,
    )
    row_counts.add(
        "set aside: its close is its open, and no later row gives one", early[-1], table.label
    )
    true = pl.when(early).then(opens.shift(-1) + pl.col("dividend").shift(-1)).otherwise(close)
    ranged = {"high": pl.max_horizontal(high, true), "low": pl.min_horizontal(low, true)}
    return rows.with_columns(close=true, **ranged).drop_nulls("close")


def _closes_are_opens(rows: pl.DataFrame) -> pl.Series:
    """Flag the stretches in which a row's open and close are one price, and that is its first.

    A day's range reaches from its first price to its last. So if the one price is the first, the
    range takes in the next row's. If it is the last, as where opens were copied from closes, the
    range takes in the previous row's. Each pair of rows votes for the one that is nearer to true.
    Without a clear vote nothing is flagged, as a wrong repair would show each close a day early.
    """
    opens, high, low, close = map(pl.col, OHLC)

    def distance_outside(price: pl.Expr) -> pl.Expr:
        return pl.max_horizontal(price - high, low - price, 0)

    def nearby_sum(values: pl.Expr) -> pl.Expr:
        return values.rolling_sum(_NEARBY_ROWS, min_samples=1, center=True)

    is_one_price = (close - opens).abs() < _NO_BODY * (high - low)
    vote = (distance_outside(close.shift()).shift(-1) - distance_outside(opens.shift(-1))).sign()
    votes = rows.select(vote=vote.fill_null(0), has_no_body=2 * is_one_price.cast(pl.Int64) - 1)
    votes = votes.with_columns(
        early=(nearby_sum(pl.col("has_no_body")) > 0) & (nearby_sum(pl.col("vote")) > 0)
    )
    stretch = pl.col("early").rle_id()
    lead = pl.col("vote").sum().over(stretch)
    cast = pl.col("vote").abs().sum().over(stretch)
    is_clear = (lead >= _CLEAR_DEVIATIONS * cast.sqrt()) & (2 * lead > cast)
    return votes.select(pl.col("early") & is_clear).to_series()


def _with_sound_spreads(
    rows: pl.DataFrame, label: str, row_counts: RowCounts, *, is_yield: bool
) -> pl.DataFrame:
    spread = rows["spread"].fill_nan(None)
    spread = spread.set(~(spread.is_finite() & (spread >= 0)).fill_null(True), None)
    if not spread.sum():  # a column of zeros is a vendor's way to say that it does not know
        return rows.drop("spread")
    if 2 * (spread > _WIDEST_SPREAD * rows["close"].abs()).sum() > len(rows) and not is_yield:
        raise InputError(
            f"{label}: a spread of {spread.median()!s} beside a price of {rows['close'][0]:g} "
            "must be in points or pips. Say what to divide it by, such as `scale=100000`."
        )
    row_counts.add("given the spread of the bar before, having none", spread.null_count(), label)
    return rows.with_columns(spread.forward_fill().backward_fill())
