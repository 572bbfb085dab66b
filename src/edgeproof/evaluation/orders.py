"""Decisions that carry resting orders, and the exits that any strategy can be given."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from edgeproof.arrays import Records
from edgeproof.evaluation.audit import Probe
from edgeproof.evaluation.strategy import Decider
from edgeproof.evaluation.targets import Advance, Allocator, Market, Targets
from edgeproof.evaluation.walk_forward import DECISION
from edgeproof.market.units import PriceGap

ENTRIES = ("buy_stop", "sell_stop", "buy_limit", "sell_limit")
EXITS = ("stop_loss", "take_profit", "trailing_stop")
ORDER_COLUMNS = (*ENTRIES, "size", "exit", *EXITS)
"""What a user's function may return besides `position`."""

_SHARES = tuple(f"{name}_share" for name in EXITS)
ORDERS = np.dtype(DECISION.descr + [(name, "f8") for name in (*ORDER_COLUMNS, *_SHARES, "enter")])
"""A decision with orders. NaN is no order. Prices are on the scale that the strategy sees.

Where there is a `size`, the trial trades by entry orders and `position` is not dealt. `enter` is
the side of an entry at market, which waits until the trial is flat. An exit's distance from the
fill is in price, or else its `_share` of the fill."""


def has_orders(decisions: Records) -> bool:
    return bool(decisions.dtype == ORDERS)


def with_orders(decisions: Records) -> Records:
    """A copy, as `ORDERS`."""
    orders = np.full((len(decisions), ORDERS.itemsize // 8), np.nan).view(ORDERS)[:, 0]
    for name in decisions.dtype.names or ():
        orders[name] = decisions[name]
    return orders


def set_exit(orders: Records, name: str, gap: PriceGap) -> None:
    """Where the strategy has set none of its own."""
    unset = np.isnan(orders[name]) & np.isnan(orders[f"{name}_share"])
    orders[f"{name}_share" if gap.share else name][unset] = gap.share or gap.fixed


@dataclass(frozen=True)
class Bracketed:
    """Makes each decision a trade of its own, which only its target or its stop can end.

    A decision made during a trade is entered when that ends, unless a later one has come.
    """

    inner: Decider
    gap: PriceGap

    def feed(self, events: Records) -> Records:
        orders = with_orders(self.inner.feed(events))
        orders["enter"], orders["size"] = np.sign(orders["position"]), np.abs(orders["position"])
        set_exit(orders, "stop_loss", self.gap)
        set_exit(orders, "take_profit", self.gap)
        return orders

    def remarks(self) -> list[str]:
        return self.inner.remarks()


@dataclass(frozen=True)
class WithExits:
    """Gives each instrument's trades the same stops and targets."""

    inner: Allocator
    gaps: Mapping[str, Mapping[str, PriceGap]]
    """By instrument, and by name in `EXITS`."""

    def feed(self, market: Market, advance: Advance | None = None) -> Targets:
        decisions = self.inner.feed(market, advance).decisions
        orders = {name: with_orders(own) for name, own in decisions.items()}
        for name, own in orders.items():
            for kind, gap in self.gaps[name].items():
                set_exit(own, kind, gap)
        return Targets(orders)

    def probes(self, market: Market) -> list[tuple[Probe, Records]]:
        return self.inner.probes(market)

    def remarks(self) -> list[str]:
        return self.inner.remarks()
