"""What a broker remembers of one instrument, and how a decision or a fill changes that.

Prices have their rolls and dividends taken out, so an order moves with the contract. A trade's
`entry` is multiplied by its side, and its other levels are gains from there.
"""

from math import inf, isfinite, isnan, nan

import numpy as np

from edgeproof.arrays import Record, Records, compiled
from edgeproof.engine.execution.reasons import (
    SIGNAL,
    STOP_LOSS,
    TAKE_PROFIT,
    TRAILING_STOP,
)

TOUCH = 5e-10
"""Prices this close are equal."""

_FLOATS = "position wanted blocked size enter entry stop target trail extreme worst best tick"
BROKER = np.dtype(
    [(name, "f8") for name in _FLOATS.split()]
    + [("prices", "f8", 4), ("resting", "f8", 4), ("fixed", "f8", 3), ("shares", "f8", 3)]
    + [("levels", "f8", 2)]
    + [(name, "i8") for name in ("closing", "decided", "flattened", "resumes", "ambiguous")]
    + [(name, "i8") for name in ("sized", "held_sized", "new_target")]
)
"""All that is remembered between steps. `prices` are the entry orders last asked for, and `resting`
those that can still fill. `blocked` is the side that was stopped out, and is still wanted. `sized`
is the time of the last decision that asked for another entry, and `held_sized` what it was at the
last match. `levels` are the stop's and the target's prices, until there is a trade to take them."""

MATCH = np.dtype(
    [(name, "i8") for name in ("step", "decided", "sized", "reason", "inside", "rested")]
    + [(name, "f8") for name in ("bid", "ask", "position", "worst", "best")]
    + [("left", BROKER)]
)
"""This is the record of one fill.

`inside` is whether it fell within a bar, `rested` whether it was no market order, and `left` the
state after it, once the orders on their way have come. `reason`, `worst` and `best` are of the
trade that it closes, if any: why, and how far the price had gone against it and for it.
"""


def idle_broker() -> Records:
    broker = np.zeros(1, BROKER)
    for name in ("size", "prices", "resting", "fixed", "shares", "levels"):
        broker[name] = nan
    broker["flattened"] = broker["resumes"] = broker["decided"] = np.iinfo(np.int64).min
    return broker


@compiled
def _take_levels(broker: Record) -> None:
    """Put any prices that were given for the stop and the target in place of the trade's own."""
    side = np.sign(broker["position"])
    if not isnan(broker["levels"][0]):
        broker["stop"] = side * broker["levels"][0] - broker["entry"]
    if not isnan(broker["levels"][1]):
        broker["target"] = side * broker["levels"][1] - broker["entry"]
        broker["new_target"] = 1
    broker["levels"][:] = nan


@compiled
def receive(broker: Record, order: Record) -> None:
    """Take in a decision that reaches the broker, and replace the orders before it."""
    prices = order["buy_stop"], order["sell_stop"], order["buy_limit"], order["sell_limit"]
    fixed = order["stop_loss"], order["take_profit"], order["trailing_stop"]
    shares = order["stop_loss_share"], order["take_profit_share"], order["trailing_stop_share"]
    enter = 0.0 if isnan(order["enter"]) else order["enter"]
    is_new = order["position"] != broker["wanted"] or enter != broker["enter"]
    is_new |= order["size"] != broker["size"] and not isnan(order["size"])
    if order["afresh"] > 0:
        is_new = True
        broker["blocked"] = 0.0
        broker["prices"][:] = nan
    for kind in range(4):
        if not abs(prices[kind] - broker["prices"][kind]) <= TOUCH:
            is_new |= not isnan(prices[kind])
            broker["resting"][kind] = broker["prices"][kind] = prices[kind]
    if is_new:
        broker["sized"] = order["time"]
        broker["levels"][:] = nan
    for kind in range(3):
        broker["fixed"][kind], broker["shares"][kind] = fixed[kind], shares[kind]
    if order["position"] != broker["wanted"]:
        broker["decided"] = order["time"]
    broker["wanted"] = order["position"]
    broker["size"] = order["size"]
    broker["enter"] = enter
    broker["tick"] = 0.0 if isnan(order["tick"]) else order["tick"]
    if order["exit"] > 0 and broker["position"]:
        broker["closing"] = 1
    if np.sign(broker["wanted"]) != broker["blocked"]:
        broker["blocked"] = 0.0
    if not (isnan(order["stop_price"]) and isnan(order["target_price"])):
        broker["levels"][0] = order["stop_price"]
        broker["levels"][1] = order["target_price"]
        stays = not isnan(broker["size"]) or broker["wanted"] * broker["position"] > 0
        if broker["position"] and stays and not broker["closing"]:
            _take_levels(broker)


@compiled
def _on_tick(distance: float, start: float, tick: float) -> float:
    """Give the distance up from `start` that ends on the nearest tick, and is not zero."""
    if not tick or not isfinite(distance):
        return distance
    rounded = np.rint((start + distance) / tick) * tick - start
    return float(rounded if rounded > TOUCH else rounded + tick)


@compiled
def exit_levels(broker: Record, side: float, price: float) -> tuple[float, float, float]:
    """Give the stop, target and trailing distance of a trade entered at a price, as gains."""
    fixed = broker["fixed"]
    shares = broker["shares"]
    tick = broker["tick"]
    stop = shares[0] * abs(price) if isnan(fixed[0]) else fixed[0]
    target = shares[1] * abs(price) if isnan(fixed[1]) else fixed[1]
    trail = shares[2] * abs(price) if isnan(fixed[2]) else fixed[2]
    return (
        -inf if isnan(stop) else -_on_tick(stop, -side * price, tick),
        inf if isnan(target) else _on_tick(target, side * price, tick),
        inf if isnan(trail) else _on_tick(trail, 0.0, tick),
    )


@compiled
def deal(
    broker: Record,
    fill: Record,
    at: tuple[int, bool, float, float],
    price: float,
    position: float,
    reason: int,
) -> None:
    """Deal to a new `position` at `price`, and record it in `fill`.

    `at` holds the step, whether it is within a bar, the spread and the adjustment.
    """
    step, inside, spread, adjustment = at
    before, side = np.sign(broker["position"]), np.sign(position)
    fill["step"], fill["inside"], fill["decided"] = step, inside, broker["decided"]
    fill["bid"] = price - spread * (position > broker["position"]) - adjustment
    fill["ask"], fill["position"], fill["reason"] = fill["bid"] + spread, position, reason
    fill["sized"] = broker["held_sized"] = broker["sized"]
    gain = before * price - broker["entry"]
    fill["worst"], fill["best"] = min(broker["worst"], gain), max(broker["best"], gain)
    broker["position"], broker["closing"] = position, 0
    broker["new_target"] *= side == before
    if reason in (STOP_LOSS, TAKE_PROFIT, TRAILING_STOP) and np.sign(broker["wanted"]) == before:
        broker["blocked"] = before
    if side and side != before:
        broker["entry"], broker["enter"] = side * price, 0.0
        broker["stop"], broker["target"], broker["trail"] = exit_levels(
            broker, side, price - adjustment
        )
        broker["extreme"] = broker["worst"] = broker["best"] = 0.0
        broker["resting"][:] = nan
        _take_levels(broker)
        if inside:  # one that is on the wrong side of the fill closes the trade where it opened
            broker["stop"] = min(broker["stop"], 0.0)
            broker["target"] = max(broker["target"], 0.0)
    fill["rested"], fill["left"] = reason != SIGNAL, broker


@compiled
def entry_depth(price: float, kind: int, bid: float, ask: float, margin: float) -> float:
    """Give how far a quote is past an entry order: below zero, or NaN, if it does not fill it."""
    past = ask - price if kind % 2 == 0 else price - bid
    return past + TOUCH if kind < 2 else -past - margin
