"""The matching of market orders alone, which needs only the quote after each decision.

Resting orders must be walked along every quote, and so every quote must be kept. On ticks that
is thousands of times the work, which is why trials with no resting orders have this path.
"""

import numpy as np

from edgeproof.arrays import Floats, Ints, first_after
from edgeproof.engine.decisions import Decisions
from edgeproof.engine.execution.matches import Matches
from edgeproof.engine.execution.reasons import SIGNAL
from edgeproof.engine.replay.valuation import Valuation


class MarketOrders:
    """Matches each change of position with the first dealable quote after its order arrives."""

    def __init__(self, latency: int) -> None:
        self._latency = latency
        self._wanted = 0.0
        self._waiting_times = np.empty(0, np.int64)
        self._waiting_positions = np.empty(0)

    def feed(self, decisions: Decisions, valuation: Valuation, *, final: bool) -> Matches:
        times, positions = self._orders(decisions.changed)
        rows = first_after(valuation.dealable_stamps, times + self._latency)
        met = int(np.searchsorted(rows, len(valuation.dealable)))
        self._waiting_times = times[met:]
        self._waiting_positions = positions[met:]
        # Orders that wait for the same quote are netted, so only the last of them is dealt.
        dealt = np.flatnonzero(rows[:met] != np.concatenate([rows[1:met], [-1]]))
        rows = rows[dealt]
        quotes = valuation.dealable.take(rows)
        # A day of 23 hours opens before the one before it has run its usual length.
        quotes["time"] = np.maximum(quotes["time"], times[dealt])
        reasons = np.full(len(rows), SIGNAL, np.int8)
        matches = Matches(
            quotes, valuation.dealable_marks[rows], positions[dealt], reasons, times[dealt]
        )
        return matches.closed_out(valuation.marks) if final else matches

    def _orders(self, decisions: Decisions) -> tuple[Ints, Floats]:
        """Give the time and the wanted position of each order, with those that are waiting."""
        wanted = np.concatenate([[self._wanted], decisions["position"]])
        changes = np.flatnonzero(wanted[1:] != wanted[:-1])
        self._wanted = wanted[-1]
        return (
            np.concatenate([self._waiting_times, decisions.times[changes]]),
            np.concatenate([self._waiting_positions, wanted[changes + 1]]),
        )
