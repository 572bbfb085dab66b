"""Tables of bars as one series: their length, spreads, contracts and dividends."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from edgeproof.arrays import Ints
from edgeproof.errors import InputError
from edgeproof.market.reading.layouts import ASK_OHLC, OHLC
from edgeproof.market.reading.merging import merged, whole
from edgeproof.market.reading.tables import Table
from edgeproof.market.tally import Tally
from edgeproof.market.units import DAY, format_duration

_ORDER = ("time", *OHLC, *ASK_OHLC, "volume", "spread", "dividend", "contract")
_ROUNDING_IN_ADJUSTED_CLOSES = 2e-5
_PAYOUTS = (-0.02, 0.15)
"""As shares of the price. A step in the adjustment outside these is a split."""
_WIDEST_SPREAD = 0.03


def bar_length(times: Ints) -> int | None:
    """The longest step of which nearly all steps are multiples. None for a single time."""
    steps = np.diff(times)
    steps, counts = np.unique(steps[steps > 0], return_counts=True)
    if not len(steps):
        return None
    shares = counts / counts.sum()
    short = steps[np.cumsum(shares) - shares <= 0.05][:50]
    for step in short[::-1]:
        if shares[steps % step == 0].sum() >= 0.95:
            return int(step)
    if short[-1] > DAY // 2:  # months, or days that close at different hours
        return max(round(int(steps[np.searchsorted(np.cumsum(shares), 0.5)]) / DAY), 1) * DAY
    return int(steps[0])


def load_bars(tables: Sequence[tuple[Table, str | None]], tally: Tally) -> pl.DataFrame:
    """The plain columns, with `time` as it is stamped."""
    parts = [(table, whole(table, symbol, tally)) for table, symbol in tables]
    _check_alike(parts)
    rows = merged([(table, _with_dividends(table, frame)) for table, frame in parts], tally)
    label = parts[0][0].label
    if "dividend" in rows:
        rows = rows.with_columns(pl.col("dividend").fill_nan(None).fill_null(0.0))
        rows = rows if rows["dividend"].abs().sum() else rows.drop("dividend")
    if "split" in rows:
        rows = _without_splits(rows, label, tally)
    if "contract" in rows:
        named = pl.col("contract").replace("", None)
        rows = rows.with_columns(named.forward_fill().backward_fill().fill_null(""))
    if "spread" in rows:
        rows = _with_sound_spreads(rows, label, tally, is_yield=parts[0][0].is_yield)
    return rows.select(name for name in _ORDER if name in rows).rechunk()


def _check_alike(parts: list[tuple[Table, pl.DataFrame]]) -> None:
    if len(parts) == 1:
        return
    longest, most = max(parts, key=lambda part: len(part[1]))
    usual = bar_length(most["time"].to_numpy())
    for table, frame in parts:
        own = bar_length(frame["time"].to_numpy())
        # A few rows of a thin market may all lie several bars apart.
        if own and usual and own != usual and (own % usual or len(frame) > 5):
            raise InputError(
                f"{longest.label} has bars of {format_duration(usual)} and {table.label} of "
                f"{format_duration(own)}, under one name. Give each its own, with NAME=PATH."
            )
        if odd := (set(frame.columns) ^ set(most.columns)) & {
            *OHLC,
            *ASK_OHLC,
            "spread",
            "contract",
        }:
            raise InputError(
                f"Only one of {longest.label} and {table.label} has {', '.join(sorted(odd))}. "
                "Give files with the same columns, or give each its own name with NAME=PATH."
            )


def _with_dividends(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """Adjusted closes imply the payouts. Rounding in them implies none."""
    if "adjusted_close" not in rows or "dividend" in rows:
        return rows.drop("adjusted_close", strict=False)
    factor = (pl.col("adjusted_close") / pl.col("close")).replace(0.0, None).forward_fill()
    paid = 1 - factor.shift() / factor
    is_payout = paid.is_between(*_PAYOUTS)
    dividend = pl.when(is_payout, paid.abs() > _ROUNDING_IN_ADJUSTED_CLOSES).then(
        paid * pl.col("close").shift()
    )
    split = pl.when(~is_payout).then(factor / factor.shift())
    return rows.with_columns(dividend=dividend.otherwise(0.0), split=split).drop("adjusted_close")


def _without_splits(rows: pl.DataFrame, label: str, tally: Tally) -> pl.DataFrame:
    """Later prices are put in terms of the shares before."""
    ratio = rows["split"].fill_null(1.0).cum_prod()
    tally.add("rescaled, as the adjusted closes show a split", int((ratio != 1).sum()), label)
    return rows.with_columns(pl.col(name) * ratio for name in (*OHLC, "dividend") if name in rows)


def _with_sound_spreads(
    rows: pl.DataFrame, label: str, tally: Tally, *, is_yield: bool
) -> pl.DataFrame:
    spread = rows["spread"].fill_nan(None)
    spread = spread.set(~(spread.is_finite() & (spread >= 0)).fill_null(True), None)
    if not spread.sum():  # a column of zeros is a vendor's way to say that it does not know
        return rows.drop("spread")
    if 2 * (spread > _WIDEST_SPREAD * rows["close"].abs()).sum() > len(rows) and not is_yield:
        raise InputError(
            f"{label}: a spread of {spread.median()!s} beside a price of {rows['close'][0]:g} "
            "must be in points or pips. Say what to divide it by, such as --scale 100000."
        )
    tally.add("given the spread of the bar before, having none", spread.null_count(), label)
    return rows.with_columns(spread.forward_fill().backward_fill())
