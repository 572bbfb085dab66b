"""Carry and momentum across dollar pairs, as one book.

edgeproof run SPOT --rates RATES -s examples/g10.py:carry_momentum --spread 2bp --out study

Policy rates stay as they are until they are changed, so for a file of those add --rates-gaps keep.
"""

import polars as pl

import edgeproof


@edgeproof.portfolio
def carry_momentum(bars, months=3):
    """Long the currencies that pay most and have risen most, and short the others. Set monthly."""
    # 1 where a long holds the foreign currency, as in EURUSD, and -1 where it holds dollars.
    side = pl.when(pl.col("symbol").str.ends_with("USD")).then(1).otherwise(-1)
    trend = pl.col("close").pct_change(21 * months).over("symbol")
    bars = bars.with_columns(carry=side * pl.col("carry"), trend=side * trend)
    score = pl.col("carry").rank() + pl.col("trend").rank()
    bars = bars.with_columns(score=(score - score.mean()).over("time"))
    weight = (pl.col("score") / pl.col("score").abs().sum().over("time")).fill_nan(0)
    month = pl.col("time").dt.truncate("1mo")
    return bars.with_columns(weight=2 * side * weight).select(
        pl.col("weight").first().over("symbol", month)
    )


@edgeproof.portfolio
def trend(bars, months=12):
    """Long each pair that has risen, and short each that has fallen, equally. Set monthly."""
    side = pl.col("close").pct_change(21 * months).sign().over("symbol")
    month = pl.col("time").dt.truncate("1mo")
    weights = bars.with_columns(weight=side).with_columns(pl.col("weight") / pl.len().over("time"))
    return weights.select(pl.col("weight").first().over("symbol", month))
