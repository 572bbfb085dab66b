"""Fills and profit: positions held along a run of quotes, on a constant notional."""

from dataclasses import dataclass

import numpy as np

from edgeproof.arrays import Floats, Records, compiled
from edgeproof.market.units import PriceGap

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
    ]
)
"""A run of positions of one sign. Returns and `turnover` are shares of the notional. Points and
`turnover_units` treat a position of 1 as one unit, so points are in price."""

_HOLDING = np.dtype(
    [("position", "f8"), ("units", "f8"), ("mid", "f8"), ("adjustment", "f8"), ("rolls", "i8")]
)


@dataclass(frozen=True)
class Entries:
    """The return earned on reaching each quote, and the trades that closed."""

    gross: Floats
    cost: Floats
    trades: Records


class Ledger:
    """Keeps its holding between pieces.

    A position of 1 buys one notional's worth at the mid of its fill, and holds those units until
    the position changes. For yields it holds a duration of one year.
    """

    def __init__(self, commission: PriceGap, *, is_yield: bool = False) -> None:
        self._commission, self._is_yield = commission, is_yield
        self._holding = np.zeros(1, _HOLDING)
        self._trade = np.zeros(1, TRADE)

    @property
    def position(self) -> float:
        return float(self._holding["position"][0])

    def feed(self, quotes: Records, targets: Floats, carry: Floats) -> Entries:
        """At each quote, move to its target position, unless that is NaN.

        `carry` is the share of its value that a long position earned since the quote before.
        """
        gross, cost = np.zeros(len(quotes)), np.zeros(len(quotes))
        trades = np.empty(len(quotes) - int(np.isnan(targets).sum()), TRADE)
        fixed, share = self._commission.fixed, self._commission.share
        closed = _post(
            quotes, targets, carry, fixed, share, self._is_yield,
            self._holding, self._trade, gross, cost, trades,
        )  # fmt: skip
        return Entries(gross, cost, trades[:closed])


@compiled
def _charge(trade: Records, units: float, position: float, each: float, value: float) -> float:
    """Deal `units` at a cost of `each`, and return that cost."""
    trade["net_return"] -= units * each
    trade["net_points"] -= position * each
    trade["turnover"] += units * value
    trade["turnover_units"] += position
    return units * each


@compiled
def _post(
    quotes: Records,
    targets: Floats,
    carry: Floats,
    fixed_commission: float,
    commission_share: float,
    is_yield: bool,
    holding: Records,
    open_trade: Records,
    gross: Floats,
    cost: Floats,
    trades: Records,
) -> int:
    held, trade = holding[0], open_trade[0]
    closed = 0
    for row in range(len(quotes)):
        quote = quotes[row]
        mid = (quote["bid"] + quote["ask"]) / 2
        value = 100.0 if is_yield else mid
        each = (quote["ask"] - quote["bid"]) / 2 + fixed_commission + commission_share * abs(mid)
        position, units = held["position"], held["units"]
        if position != 0:
            change = (mid - held["mid"]) + (quote["adjustment"] - held["adjustment"])
            change += carry[row] * (100.0 if is_yield else held["mid"])
            gross[row] = units * change
            trade["gross_return"] += units * change
            trade["net_return"] += units * change
            trade["gross_points"] += position * change
            trade["net_points"] += position * change
            sides = 2 * (quote["rolls"] - held["rolls"])
            if sides:
                cost[row] += _charge(trade, sides * abs(units), sides * abs(position), each, value)
        held["mid"], held["adjustment"], held["rolls"] = mid, quote["adjustment"], quote["rolls"]

        target = targets[row]
        if np.isnan(target) or target == position:
            continue
        if position != 0 and target * position <= 0:
            cost[row] += _charge(trade, abs(units), abs(position), each, value)
            trade["exit_time"] = quote["time"]
            trade["exit_price"] = quote["bid"] if position > 0 else quote["ask"]
            trades[closed] = trade
            closed += 1
            position = units = 0.0
        if position == 0:
            trade["entry_time"], trade["side"] = quote["time"], 1 if target > 0 else -1
            trade["entry_price"] = quote["ask"] if target > 0 else quote["bid"]
            trade["gross_return"] = trade["net_return"] = trade["turnover"] = 0.0
            trade["gross_points"] = trade["net_points"] = trade["turnover_units"] = 0.0
        wanted = target / value
        cost[row] += _charge(trade, abs(wanted - units), abs(target - position), each, value)
        held["position"], held["units"] = target, wanted
    return closed
