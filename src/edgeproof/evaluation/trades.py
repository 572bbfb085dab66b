"""Deals grouped into trades."""

import numpy as np

from edgeproof.arrays import Floats, Records

TRADE = np.dtype(
    [
        ("entry_time", "i8"),
        ("exit_time", "i8"),
        ("side", "i8"),
        ("entry_price", "f8"),
        ("exit_price", "f8"),
        ("gross_return", "f8"),
        ("net_return", "f8"),
        ("gross_points", "f8"),
        ("net_points", "f8"),
        ("turnover", "f8"),
        ("turnover_units", "f8"),
        ("opened", "i8"),
        ("closed", "i8"),
    ]
)
"""A run of positions of one sign. Returns and `turnover` are shares of the notional. Points and
`turnover_units` treat a position of 1 as one unit, so points are in price. `opened` and `closed`
are the places of its first and last deals."""


def trades_of(
    deals: Records, quotes: Records, each: Floats, notional: Floats, rates: Floats
) -> tuple[Records, Floats]:
    """The closed `TRADE`s in a ledger's deals, which start flat, and the cost of each deal.

    For each deal, the other arguments give its quote, the cost of one unit in price, its notional
    in the account's currency, and the rate into that currency.
    """
    position, units, rolls = deals["position"], deals["units"], np.diff(quotes["rolls"], prepend=0)
    position_before, units_before = (np.append(0.0, column)[:-1] for column in (position, units))
    level = (quotes["bid"] + quotes["ask"]) / 2 + quotes["adjustment"]
    change = np.diff(level, prepend=0.0)
    turns = position * position_before <= 0
    run = np.cumsum(turns)

    def total(of_old_run: Floats, of_new_run: Floats | float = 0.0) -> Floats:
        runs = int(turns.sum()) + 1
        sums = np.bincount(run - turns, of_old_run, runs) + np.bincount(
            run, turns * of_new_run, runs
        )
        return np.asarray(sums[1:-1], dtype=float)

    def dealt(now: Floats, before: Floats, price: Floats | float) -> Floats:
        closing = np.abs(now * ~turns - before) + 2 * rolls * np.abs(before)
        return total(closing * price, np.abs(now) * price)

    ends = np.flatnonzero(turns)
    entries, exits = quotes[ends[:-1]], quotes[ends[1:]]
    trades = np.empty(len(entries), TRADE)
    trades["opened"], trades["closed"] = ends[:-1], ends[1:]
    trades["entry_time"], trades["exit_time"] = entries["time"], exits["time"]
    trades["side"] = side = np.sign(position[turns][:-1])
    trades["entry_price"] = np.where(side > 0, entries["ask"], entries["bid"])
    trades["exit_price"] = np.where(side > 0, exits["bid"], exits["ask"])
    trades["gross_return"] = total(units_before * change * rates)
    trades["gross_points"] = total(position_before * change)
    trades["net_return"] = trades["gross_return"] - dealt(units, units_before, each * rates)
    trades["net_points"] = trades["gross_points"] - dealt(position, position_before, each)
    trades["turnover"] = dealt(units, units_before, notional)
    trades["turnover_units"] = dealt(position, position_before, 1.0)
    return trades[side != 0], (
        np.abs(units - units_before) + 2 * rolls * np.abs(units_before)
    ) * each * rates
