"""Directional changes: reversals of a fixed size from the last extreme, and their overshoots."""

import numpy as np
from numpy.typing import ArrayLike

from edgeproof.arrays import POINTS_PER_UNIT, Floats, Ints, Records, compiled

DIRECTIONAL_CHANGE = np.dtype(
    [
        ("time", "i8"),
        ("price", "f8"),
        ("direction", "i8"),
        ("extreme_time", "i8"),
        ("extreme_price", "f8"),
        ("overshoot", "f8"),
    ]
)
"""An event, where it is confirmed, and the extreme that it turned from. `overshoot` is how far the
trend that it ends ran on past its own confirmation, in price; NaN for the first event."""

_TREND = np.dtype(
    [
        ("direction", "i8"),
        ("confirmed", "f8"),
        ("high", "f8"),
        ("high_time", "i8"),
        ("low", "f8"),
        ("low_time", "i8"),
    ]
)


class DirectionalChanges:
    """Finds events in prices fed in pieces of any size.

    The threshold is `share` of the extreme's price (0.0005 is 0.05%), plus `fixed`.
    """

    def __init__(self, share: float = 0.0005, fixed: float = 0.0) -> None:
        if min(share, fixed) < 0 or share + fixed == 0:
            raise ValueError("The threshold must be above zero.")
        self._share, self._fixed = float(share), float(fixed)
        self._trend = np.array([(0, np.nan, -np.inf, 0, np.inf, 0)], _TREND)

    def feed(self, times: ArrayLike, prices: ArrayLike) -> Records:
        """The `DIRECTIONAL_CHANGE`s confirmed in this piece. `times` are whole numbers."""
        stamps = np.array(times, dtype=np.int64)
        events = np.empty(len(stamps), DIRECTIONAL_CHANGE)
        levels = np.array(prices, dtype=float)
        count = _reversals(stamps, levels, self._share, self._fixed, self._trend, events)
        return events[:count].copy()


@compiled
def _reaches(distance: float, extreme: float, share: float, fixed: float) -> bool:
    threshold = max(np.rint((fixed + share * abs(extreme)) * POINTS_PER_UNIT), 1.0)
    return bool(np.rint(distance * POINTS_PER_UNIT) >= threshold)


@compiled
def _reversals(
    times: Ints, prices: Floats, share: float, fixed: float, state: Records, events: Records
) -> int:
    trend, count = state[0], 0
    for row in range(len(prices)):
        time, price = times[row], prices[row]
        if price > trend["high"]:
            trend["high"], trend["high_time"] = price, time
        if price < trend["low"]:
            trend["low"], trend["low_time"] = price, time
        event = events[count]
        if trend["direction"] >= 0 and _reaches(trend["high"] - price, trend["high"], share, fixed):
            event["direction"] = -1
            event["extreme_price"], event["extreme_time"] = trend["high"], trend["high_time"]
        elif trend["direction"] <= 0 and _reaches(price - trend["low"], trend["low"], share, fixed):
            event["direction"] = 1
            event["extreme_price"], event["extreme_time"] = trend["low"], trend["low_time"]
        else:
            continue
        event["time"], event["price"] = time, price
        event["overshoot"] = abs(event["extreme_price"] - trend["confirmed"])
        trend["direction"], trend["confirmed"] = event["direction"], price
        trend["high"] = trend["low"] = price
        trend["high_time"] = trend["low_time"] = time
        count += 1
    return count
