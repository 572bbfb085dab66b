"""The London breakout: trade the first break of the night's range.

edgeproof run GBPUSD_M1 --bars 15m --spread 1pip -s examples/breakout.py:london --out study
"""

import polars as pl


def london(bars, stop=20, target=40, pip=0.0001):
    """Stops rest beyond the range of 00:00 to 08:00 London until noon. All is closed at 16:00."""
    opened = pl.col("time_utc").dt.convert_time_zone("Europe/London")
    closed = opened + pl.duration(minutes=15)
    night, day = opened.dt.hour() < 8, opened.dt.date()
    high = pl.when(night).then("high").cum_max().forward_fill().over(day)
    low = pl.when(night).then("low").cum_min().forward_fill().over(day)
    resting = closed.dt.hour().is_between(8, 11)
    return bars.select(
        buy_stop=pl.when(resting).then(high + pip),
        sell_stop=pl.when(resting).then(low - pip),
        exit=closed.dt.hour() >= 16,
        stop_loss=stop * pip,
        take_profit=target * pip,
    )
