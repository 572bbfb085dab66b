"""The matching of orders at one quote: a tick, or a bar's open or close."""

from math import isnan

import numpy as np

from edgeproof.arrays import Record, compiled
from edgeproof.engine.execution.broker_state import TOUCH, deal, entry_depth
from edgeproof.engine.execution.reasons import (
    ENTRY,
    HELD,
    SIGNAL,
    STOP_LOSS,
    TAKE_PROFIT,
    TRAILING_STOP,
)


@compiled
def _exit_passed(broker: Record, price: float, margin: float) -> int:
    """Give the stop or the target of the open trade that a price has reached, or else `HELD`."""
    gain = np.sign(broker["position"]) * price - broker["entry"]
    line = max(broker["stop"], broker["extreme"] - broker["trail"])
    if gain <= line + TOUCH:
        return TRAILING_STOP if line > broker["stop"] + TOUCH else STOP_LOSS
    return TAKE_PROFIT if gain >= broker["target"] + margin else HELD


@compiled
def _market_orders(
    broker: Record,
    fills: tuple[Record, Record],
    at: tuple[int, bool, float, float],
    quote: tuple[float, float],
    margin: float,
    may_enter: bool,
) -> int:
    """Deal any market orders that have arrived, and count the fills.

    An exit at a price that is past the trade's stop or target is named for that.
    """
    bid, ask = quote
    made = 0
    has_entries = not isnan(broker["size"])
    ends = broker["closing"] or (not has_entries and broker["wanted"] * broker["position"] <= 0)
    if broker["position"] and ends:
        price = bid if broker["position"] > 0 else ask
        passed = _exit_passed(broker, price, margin)
        if broker["closing"] or passed != HELD:
            deal(broker, fills[0], at, price, 0.0, SIGNAL if passed == HELD else passed)
            fills[0]["rested"] = 0
            made = 1
    position = wanted = broker["position"]
    if not has_entries:
        wanted = broker["wanted"] if may_enter and not broker["blocked"] else 0.0
    elif may_enter and not position:
        wanted = broker["enter"] * broker["size"]
    if wanted == position:
        return made
    deal(broker, fills[made], at, ask if wanted > position else bid, wanted, SIGNAL)
    broker["worst"] = min(broker["worst"], (bid - ask) * (wanted * position <= 0))
    return made + 1


@compiled
def _exit_orders(
    broker: Record,
    fill: Record,
    at: tuple[int, bool, float, float],
    quote: tuple[float, float],
    margin: float,
) -> int:
    """Test the open trade's stops and target at a quote, and count the fills."""
    side = np.sign(broker["position"])
    price = quote[0] if side > 0 else quote[1]
    reason = _exit_passed(broker, price, margin)
    if reason == HELD:
        gain = side * price - broker["entry"]
        broker["new_target"] = 0
        broker["extreme"] = max(broker["extreme"], gain)
        broker["worst"] = min(broker["worst"], gain)
        broker["best"] = max(broker["best"], gain)
        return 0
    # A new target that the market had passed already meets the market.
    if reason == TAKE_PROFIT and not broker["new_target"]:
        price = side * (broker["entry"] + broker["target"])
    deal(broker, fill, at, price, 0.0, reason)
    return 1


@compiled
def _entry_orders(
    broker: Record,
    fill: Record,
    at: tuple[int, bool, float, float],
    quote: tuple[float, float],
    margin: float,
) -> int:
    """Fill the entry order that a quote is furthest past, if there is one, and count the fills."""
    bid, ask = quote
    first = -1
    deepest = 0.0
    for kind in range(4):
        depth = entry_depth(broker["resting"][kind], kind, bid, ask, margin)
        if depth >= deepest:
            first = kind
            deepest = depth
    if first < 0:
        return 0
    price = broker["resting"][first] if first >= 2 else bid if first else ask
    deal(broker, fill, at, price, (1 - 2 * (first % 2)) * broker["size"], ENTRY)
    broker["worst"] = (-ask if first % 2 else bid) - broker["entry"]
    return 1


@compiled
def at_quote(
    broker: Record,
    fills: tuple[Record, Record],
    at: tuple[int, bool, float, float],
    quote: tuple[float, float],
    margin: float,
    may_enter: bool,
    takes_orders: bool,
) -> int:
    """Match market orders and then those that rest, and count the fills.

    The market orders were sent before the quote, and one that ends a trade cancelled its exits.
    """
    stays = 0.0 if takes_orders and broker["closing"] else broker["position"]
    made = _market_orders(broker, fills, at, quote, margin, may_enter) if takes_orders else 0
    if stays * broker["position"] > 0:
        return made + _exit_orders(broker, fills[made], at, quote, margin)
    if not broker["position"] and may_enter and broker["size"] > 0:
        return made + _entry_orders(broker, fills[made], at, quote, margin)
    return made
