"""A calendar spread traded every week: its features, its returns, and its marks for a book."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from edgeproof.arrays import Floats, Ints
from edgeproof.errors import InputError
from edgeproof.rates.dates import spell_day
from edgeproof.rates.market import SwaptionMarket
from edgeproof.rates.spread_features import LAGS, metrics, row_of
from edgeproof.rates.spreads import (
    BASIS_POINT,
    CORRELATION_BUMP,
    DAYS_PER_YEAR,
    CalendarSpread,
    package,
)

COST_IN_VEGAS = 0.75
"""Paid on entry and again on unwind, in basis points of normal vol."""

_WEDNESDAY = 6  # 1970-01-07
_LATEST_UNWIND = 7  # days late, past which a return is no longer the holding period's


@dataclass(frozen=True)
class SpreadHistory:
    """`table` has a row for each weekly package: `date`, the `FEATURES`, and its outcome.

    `excess_return`, `cost`, `paper_cost` and `entry_cost` are shares of the entry value. All but
    the last are null, as `known_on` is, until the package is unwound.

    `marks` follows one package for each date, filled at the next quotes and sized to a gross vega
    of 1, in basis points of normal vol. `fills` gives its prices in basis points of notional.

    `set_aside` counts the packages with no positive value. Nothing is struck, filled, marked or
    unwound at the quotes of a date that does not cover the trade, and nothing is dealt at stale
    ones. For each doubt about the vols, `marks` also has the `gain if` that is true.
    """

    table: pl.DataFrame
    marks: pl.DataFrame
    fills: pl.DataFrame
    set_aside: int


def weekly_rows(days: Ints) -> Ints:
    """The last quote on or before each Wednesday that the data has reached."""
    wednesday = days + (_WEDNESDAY - days) % 7
    ends_week = np.append(wednesday[1:] != wednesday[:-1], days[-1] == wednesday[-1])
    return np.flatnonzero(ends_week)


def spread_history(
    market: SwaptionMarket, trade: CalendarSpread, holding_days: int
) -> SpreadHistory:
    longest = int(np.ceil(trade.expiry * DAYS_PER_YEAR))
    if not 1 <= holding_days <= longest:
        raise InputError(
            f"{trade.name} can be held for 1 to {longest} days, when its first leg expires, and "
            f"not for {holding_days}. Choose another holding period, or a later expiry."
        )
    trade.check_quoted(market)
    weekly = weekly_rows(market.days)
    struck = weekly[trade.covered(market)[weekly] & ~trade.is_stale(market, weekly)]
    value = package(market, trade, struck).value
    rows = struck[value > 0]
    growth = _funding_growth(market)
    outcomes = _outcomes(market, trade, rows, holding_days, growth)
    table = _features(market, trade, rows, outcomes).hstack(outcomes)
    marks, fills = _book(market, trade, rows, weekly, holding_days, growth)
    return SpreadHistory(table, marks, fills, int(np.sum(value <= 0)))


def latest_row(
    market: SwaptionMarket, trade: CalendarSpread, history: SpreadHistory, day: int
) -> pl.DataFrame:
    """`date`, the `FEATURES` and `entry_cost` on any quoted day; empty if it can't be priced."""
    row = row_of(market, day)
    now = package(market, trade, row)
    features = _features(market, trade, row, history.table)
    return features.with_columns(
        entry_cost=pl.Series(_cost(now.gross_vega)) / pl.Series(now.value)
    ).filter(pl.Series((now.value > 0) & trade.covered(market)[row]))


def _features(
    market: SwaptionMarket, trade: CalendarSpread, rows: Ints, outcomes: pl.DataFrame
) -> pl.DataFrame:
    known = outcomes.drop_nulls("known_on")
    days = market.days[rows]
    count = np.searchsorted(known["known_on"].to_physical().to_numpy(), days, side="right")
    returns = np.concatenate([np.full(len(LAGS), np.nan), known["excess_return"].to_numpy()])
    lags = {name: returns[count + len(LAGS) - lag] for lag, name in enumerate(LAGS, 1)}
    columns = {"date": _dates(days), **metrics(market, trade, rows), **lags}
    return pl.DataFrame(columns).fill_nan(None)


def _outcomes(
    market: SwaptionMarket, trade: CalendarSpread, rows: Ints, holding_days: int, growth: Floats
) -> pl.DataFrame:
    """The paper's eq. 1, from the trade date's quotes to the first ones after the holding."""
    days = market.days
    due = days[rows] + holding_days
    exits = _first_dealable(market, trade, due, days[rows])
    reached, exits = exits < len(days), np.minimum(exits, len(days) - 1)
    known = reached & (days[exits] <= due + _LATEST_UNWIND)
    start = package(market, trade, rows)
    age = np.where(known, days[exits] - days[rows], 0) / DAYS_PER_YEAR
    end = package(market, trade, exits, age, start.long.strike)
    later = pl.DataFrame(
        {
            "excess_return": end.value / start.value - growth[exits] / growth[rows],
            "cost": _cost(start.gross_vega + end.gross_vega) / start.value,
            "paper_cost": _cost(np.abs(start.net_vega) + np.abs(end.net_vega)) / start.value,
            "known_on": _dates(days[exits]),
        }
    ).select(pl.when(pl.Series(known)).then(pl.all()).name.keep())
    return later.insert_column(3, pl.Series("entry_cost", _cost(start.gross_vega) / start.value))


def _book(
    market: SwaptionMarket,
    trade: CalendarSpread,
    rows: Ints,
    weekly: Ints,
    holding_days: int,
    growth: Floats,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The marks and the fills. An unwind between weekly dates is booked on the next one."""
    days = market.days
    entries = _first_covered(market, trade, days[rows] + 1)
    rows, entries = rows[entries < len(days)], entries[entries < len(days)]
    fresh = ~trade.is_stale(market, entries)  # an order that meets a stale quote is dropped
    rows, entries = rows[fresh], entries[fresh]
    exits = _first_dealable(market, trade, days[entries] + holding_days, days[entries])
    last_covered = np.maximum.accumulate(trade.covered(market) * np.arange(len(days)))
    start = package(market, trade, entries)
    strike, price, size = start.long.strike, start.value, start.gross_vega * BASIS_POINT

    first = np.searchsorted(weekly, entries)
    counts = np.minimum(np.searchsorted(weekly, exits) + 1, len(weekly)) - first
    owner = np.repeat(np.arange(len(rows)), counts)
    step = np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]
    marked = weekly[first[owner] + step]
    quoted = np.minimum(last_covered[marked], exits[owner])
    age = (days[quoted] - days[entries][owner]) / DAYS_PER_YEAR
    held = package(market, trade, quoted, age, strike[owner])

    opening, value = step == 0, held.value
    if len(unpriced := quoted[np.isnan(value)]):
        raise InputError(
            f"{trade.name} has no value on {spell_day(days[unpriced.min()])}, as its "
            "rates have no correlation then. Check for a stale curve, or give `correlation`."
        )
    since = np.where(opening, entries[owner], np.roll(quoted, 1))

    def gains(price: Floats, value: Floats) -> Floats:
        before = np.where(opening, price[owner], np.roll(value, 1))
        return np.asarray((value - before * growth[quoted] / growth[since]) / size[owner])

    doubted = {
        f"gain if {name}": gains(
            package(other, trade, entries).value,
            package(other, trade, quoted, age, strike[owner]).value,
        )
        for name, other in market.in_hindsight.items()
    }
    traded = opening * start.gross_vega[owner] + (quoted == exits[owner]) * held.gross_vega
    marks = pl.DataFrame(
        {
            "date": _dates(days[rows][owner]),
            "mark_date": _dates(days[marked]),
            "gain": gains(price, value),
            "cost": _cost(traded) / size[owner],
            **doubted,
        }
    )

    closed = exits < len(days)
    last = np.where(closed, exits, entries)
    end = package(market, trade, last, (days[last] - days[entries]) / DAYS_PER_YEAR, strike)
    fills = pl.DataFrame(
        {
            "date": _dates(days[rows]),
            "entry_date": _dates(days[entries]),
            "exit_date": _dates(days[last]),
            "entry_price": price / BASIS_POINT,
            "exit_price": end.value / BASIS_POINT,
        }
    ).with_columns(pl.when(pl.Series(closed)).then(pl.col("exit_date", "exit_price")).name.keep())
    return marks, fills


def _first_covered(market: SwaptionMarket, trade: CalendarSpread, due: Ints) -> Ints:
    """The first row from each day on that covers the trade, or one past the last row."""
    rows = np.flatnonzero(trade.covered(market))
    return np.append(rows, len(market.days))[np.searchsorted(market.days[rows], due)]


def _first_dealable(market: SwaptionMarket, trade: CalendarSpread, due: Ints, struck: Ints) -> Ints:
    """As `_first_covered`, past any rows that are stale for a package struck on those days."""
    days, found = market.days, _first_covered(market, trade, due)
    waiting = np.flatnonzero(found < len(days))
    while len(waiting):
        rows = found[waiting]
        waiting = waiting[
            trade.is_stale(market, rows, (days[rows] - struck[waiting]) / DAYS_PER_YEAR)
        ]
        found[waiting] = _first_covered(market, trade, days[found[waiting]] + 1)
        waiting = waiting[found[waiting] < len(days)]
    return found


def dealing_terms(
    market: SwaptionMarket, trade: CalendarSpread, holding_days: int
) -> tuple[float, float]:
    """For a package struck on the last date: its cost, and what `CORRELATION_BUMP` does to it.

    The cost is of entry and unwind at that date's quotes, as a share of the value. The change in
    value is in basis points of notional.
    """
    row = np.array([len(market.days) - 1])
    now, bumped = (package(market, trade, row, correlation_bump=b) for b in (0, CORRELATION_BUMP))
    aged = package(market, trade, row, holding_days / DAYS_PER_YEAR, now.long.strike)
    cost = _cost(now.gross_vega + aged.gross_vega) / now.value
    return float(cost[0]), float((bumped.value - now.value)[0] / BASIS_POINT)


def _funding_growth(market: SwaptionMarket) -> Floats:
    """What 1, borrowed on the first day and rolled at each day's 3-month rate, has become."""
    rates = market.funding(np.arange(len(market.days) - 1))
    return np.cumprod(np.append(1.0, 1 + rates * np.diff(market.days) / DAYS_PER_YEAR))


def _cost(vega: Floats) -> Floats:
    return COST_IN_VEGAS * BASIS_POINT * vega


def _dates(days: Ints) -> pl.Series:
    return pl.Series(days).cast(pl.Date)
