"""Fills grouped into trades. Each figure is a sum of what the ledger has already posted."""

import numpy as np

from edgeproof.arrays import Floats, Records, steps
from edgeproof.engine.execution.fills import Fills
from edgeproof.engine.replay.accrual import notionals
from edgeproof.engine.replay.excursions import excursions
from edgeproof.engine.replay.valuation import Valuation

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
"""A run of positions of one sign. Returns and `turnover` are shares of the capital. Points and
`turnover_units` treat a position of 1 as one unit, so points are in price. `opened` and `closed`
are the places of its first and last fills."""


def trades_of(
    fills: Fills, realised: Floats, markups: Floats | None, valuation: Valuation
) -> Records:
    """Give the closed `TRADE`s among fills that start flat.

    `realised` and `markups` are what the ledger posted at each fill, on the units held until then.
    """
    position = fills.position
    before = np.concatenate([[0.0], position])[:-1]
    turns = position * before <= 0
    closed = np.flatnonzero(turns & (before != 0))
    opens = turns & (position != 0)
    opened = np.flatnonzero(opens)[: len(closed)]
    trades = np.empty(len(closed), TRADE)
    if not len(trades):
        return trades

    def total(amounts: Floats) -> Floats:
        """Sum an amount over the fills that follow each trade's first, up to its last."""
        return np.add.reduceat(amounts[: closed[-1] + 1], opened + 1)

    def dealt(amounts: Floats, sizes: Floats, opening_sizes: Floats) -> Floats:
        """Sum an amount for each unit dealt. The two trades that a reversal joins share it."""
        return total(amounts * (sizes - opening_sizes)) + (amounts * opening_sizes)[opened]

    units = fills.volume, np.abs(fills.held) * opens
    resized = np.abs(position - before)
    resized[fills.rolls] = np.abs(position[fills.rolls]) + np.abs(before[fills.rolls])
    shares = resized, np.abs(position) * opens
    trades["opened"] = opened
    trades["closed"] = closed
    trades["entry_time"] = fills.time[opened]
    trades["exit_time"] = fills.time[closed]
    trades["side"] = np.sign(position[opened])
    trades["entry_price"] = fills.price[opened]
    trades["exit_price"] = fills.price[closed]
    trades["gross_return"] = total(realised)
    trades["net_return"] = trades["gross_return"] - dealt(fills.cost_per_unit * fills.rate, *units)
    trades["gross_points"] = total(before * steps(fills.level))
    trades["net_points"] = trades["gross_points"] - dealt(fills.cost_per_unit, *shares)
    if markups is not None and (paid := valuation.markup_by(fills.quotes)) is not None:
        trades["net_return"] -= total(markups)
        trades["net_points"] -= total(np.abs(before) * steps(paid))
    trades["turnover"] = dealt(notionals(valuation.calendar, fills.quotes) * fills.rate, *units)
    trades["turnover_units"] = dealt(np.ones(len(fills)), *shares)
    return trades


def trade_excursions(trades: Records, fills: Fills, valuation: Valuation) -> tuple[Floats, Floats]:
    """Give how far the price went against each trade and for it, as gains in price."""
    if fills.notes is not None:
        return fills.notes["worst"][trades["closed"]], fills.notes["best"][trades["closed"]]
    ranges = valuation.recording.whole.ranges
    return excursions(ranges, trades, valuation.without_interest(fills.quotes), fills.stated_spread)
