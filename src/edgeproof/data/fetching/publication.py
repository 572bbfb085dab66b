"""What the sources say of their series: when they publish them, and what a curve's rates are."""

import re
from collections.abc import Sequence
from datetime import time

import polars as pl

from edgeproof.market.tenors import tenor_in

_DAILY_RATES = r"(DGS|DFII)\d+(MO)?|DTB\d+(WK|YR)?|T\d+Y(\d+[YM]|IE|IFR|FF)|SOFR|EFFR|OBFR"
_EXCHANGE_RATES = r"DEX[A-Z]{4}"
_CLOCKS = {"ecb": (time(12), "Europe/Berlin"), "fred": (time(16, 15), "America/New_York")}
_CURVE_TYPES = {"ecb": "zero", "fred": "par"}
_FRIDAY = 5
_LONGEST_HOLIDAY = pl.duration(days=5)


def with_known_at(rows: pl.DataFrame, source: str, names: Sequence[str]) -> pl.DataFrame:
    """Add the column known_at, in UTC, if every series keeps to a schedule.

    The ECB gives a day's curve at noon on the next working day. The Fed gives a day's rates by
    16:15 on the next, and a week's exchange rates at that time on the first working day after it.
    """
    ids = [name.upper() for name in names]
    if source == "ecb" or all(re.fullmatch(_DAILY_RATES, name) for name in ids):
        after = pl.col("date")
    elif all(re.fullmatch(_EXCHANGE_RATES, name) for name in ids):
        after = pl.col("date").dt.truncate("1w") + pl.duration(days=4)
    else:
        return rows
    # A weekday with no value was a holiday.
    has_value = pl.any_horizontal(pl.selectors.float().is_not_null())
    working = rows.filter(has_value).select(working="date").unique().sort("working")
    days = rows.select(after=after).join_asof(
        working, left_on="after", right_on="working", strategy="forward", allow_exact_matches=False
    )
    weekday = pl.col("after").dt.weekday()
    days_to_monday = 8 - weekday
    step = pl.when(weekday >= _FRIDAY).then(days_to_monday).otherwise(1)
    next_weekday = pl.col("after") + pl.duration(days=step)
    day = pl.min_horizontal(
        pl.coalesce("working", next_weekday), pl.col("after") + _LONGEST_HOLIDAY
    )
    clock, zone = _CLOCKS[source]
    known = day.dt.combine(clock).dt.replace_time_zone(zone).dt.convert_time_zone("UTC")
    return rows.hstack(days.select(known_at=known))


def with_curve_type(rows: pl.DataFrame, source: str) -> pl.DataFrame:
    """Add the column curve_type, if the rows are a curve."""
    if not any(map(tenor_in, rows.columns)):
        return rows
    return rows.with_columns(curve_type=pl.lit(_CURVE_TYPES[source]))
