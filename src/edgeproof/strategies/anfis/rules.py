"""The ANFIS paper's two rules from a forecast to a position. Both keep their state."""

import numpy as np

from edgeproof.arrays import Floats, compiled


class HoldRule:
    """Listing 1: buy on a forecast rise, sell on a fall, and hold until the forecast turns."""

    def __init__(self) -> None:
        self._position = 0.0

    def feed(self, prices: Floats, changes: Floats, dead_band: Floats) -> Floats:
        """A forecast change within the `dead_band` is skipped; a missing one means flat."""
        wanted = np.append(self._position, np.sign(np.nan_to_num(changes)))
        acts = np.append(True, ~(np.abs(changes) <= dead_band))
        positions = wanted[np.maximum.accumulate(np.arange(len(acts)) * acts)]
        self._position = positions[-1]
        return np.asarray(positions[1:])


class TriggerRule:
    """Listing 2: act only if the forecast price also passes a trigger.

    The trigger starts at the first price. Each time the rule acts, it moves to the forecast before.
    """

    def __init__(self) -> None:
        self._state = np.array([0.0, np.nan, np.nan])

    def feed(self, prices: Floats, changes: Floats, dead_band: Floats) -> Floats:
        """As `HoldRule.feed`. After a missing forecast it starts afresh."""
        return _follow_trigger(np.ascontiguousarray(prices), changes, dead_band, self._state)


@compiled
def _follow_trigger(prices: Floats, changes: Floats, dead_band: Floats, state: Floats) -> Floats:
    positions = np.zeros(len(prices))
    position, trigger, earlier = state[0], state[1], state[2]
    for row in range(len(prices)):
        change, forecast = changes[row], prices[row] + changes[row]
        if np.isnan(change):
            position, trigger = 0.0, np.nan
        elif np.isnan(trigger):
            trigger = earlier = prices[row]
        if abs(change) > dead_band[row] and change * (forecast - trigger) > 0:
            position, trigger = np.sign(change), earlier
        positions[row], earlier = position, forecast
    state[0], state[1], state[2] = position, trigger, earlier
    return positions
