"""The orders that should be working at the broker now, as a user would send them."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from edgeproof.arrays import Record, on_grid
from edgeproof.engine.orders import ENTRIES, EXITS
from edgeproof.market.instrument import Instrument

_SIDES: dict[float, Literal["buy", "sell"]] = {1: "buy", -1: "sell"}


@dataclass(frozen=True)
class RestingOrder:
    """An order that should be at the broker now."""

    type: str
    """`buy_stop`, `sell_stop`, `buy_limit`, `sell_limit`, `stop_loss`, `take_profit` or
    `trailing_stop`."""
    side: Literal["buy", "sell"] | None
    """`buy` or `sell`. It is null for an exit that goes with whichever entry order fills."""
    size: float
    """The order's size, as a share of the capital."""
    price: float | None
    """The price at which the order rests. It is null for the exit of a trade that has not been
    filled yet."""
    distance: float | None = None
    """For an exit with no price yet, its distance from the fill. For a trailing stop, its distance
    from the best price."""
    units: float | None = None
    """With a capital, the order's size in units, rounded to whole lots."""


def position_to_hold(broker: Record, time: int) -> float:
    """Give the position of a `BROKER` once the market orders that it has at `time` are filled."""
    may_enter = broker["resumes"] <= time
    if np.isnan(broker["size"]):
        return float(broker["wanted"] * (may_enter and not broker["blocked"])) + 0.0
    if broker["position"] and not broker["closing"]:
        return float(broker["position"])
    return float(broker["enter"] * broker["size"] * may_enter) + 0.0


def sizing_time(broker: Record) -> int:
    """Give the time of the decision that a `BROKER`'s position or entry orders are sized on."""
    is_held = broker["position"] and not broker["closing"]
    is_kept = not np.isnan(broker["size"]) or broker["wanted"] == broker["position"]
    return int(broker["held_sized" if is_held and is_kept else "sized"])


def working_orders(
    broker: Record, time: int, mid: float, adjustment: float, instrument: Instrument
) -> tuple[float, list[RestingOrder]]:
    """Give the position that a `BROKER` should hold, and its orders in the market's own prices."""
    position = position_to_hold(broker, time)
    side = float(np.sign(position))
    size = abs(position)

    def traded(price: float) -> float:
        return float(on_grid(np.array(price / instrument.split_factor_at(time))))

    if side and side == np.sign(broker["position"]) and not broker["closing"]:
        gains = broker["stop"], broker["target"], broker["extreme"] - broker["trail"]
        return position, [
            RestingOrder(
                name,
                _SIDES[-side],
                size,
                traded(side * (broker["entry"] + gain) - adjustment),
                traded(broker["trail"]) if name == "trailing_stop" else None,
            )
            for name, gain in zip(EXITS, gains, strict=True)
            if math.isfinite(gain)
        ]
    entries = []
    if not side and broker["size"] > 0 and broker["resumes"] <= time:
        size = float(broker["size"])
        entries = [
            RestingOrder(name, _SIDES[1 - 2 * (kind % 2)], size, traded(price - adjustment))
            for kind, (name, price) in enumerate(zip(ENTRIES, broker["resting"], strict=True))
            if not math.isnan(price)
        ]
    distances = np.where(np.isnan(broker["fixed"]), broker["shares"] * abs(mid), broker["fixed"])
    exits = []
    for name, distance, level in zip(EXITS, distances, (*broker["levels"], np.nan), strict=True):
        if not math.isnan(level):
            exits.append(RestingOrder(name, _SIDES.get(-side), size, traded(level - adjustment)))
        elif not math.isnan(distance):
            exits.append(RestingOrder(name, _SIDES.get(-side), size, None, traded(distance)))
    return position, entries + exits if side or entries else []
