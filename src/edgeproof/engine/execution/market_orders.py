"""The matching of market orders alone, which needs only the quote after each decision.

Resting orders must be walked along every quote, and so every quote must be kept. On ticks that
is thousands of times the work, which is why trials with no resting orders have this path.
"""

from typing import NamedTuple

import numpy as np

from edgeproof.arrays import Floats, Ints, Records, first_after
from edgeproof.engine.decisions import Decisions
from edgeproof.engine.execution.matches import Matches
from edgeproof.engine.execution.reasons import SIGNAL
from edgeproof.engine.replay.valuation import Valuation


class Meetings(NamedTuple):
    """Where some market orders meet the quotes of one piece."""

    orders: Ints
    """The places of the orders that are dealt. Of those that wait for the same quote only the last
    is, as they are netted."""
    quotes: Records
    """The `QUOTE` that each of them meets."""
    marks: Ints
    """The place of the first mark at or after each of those quotes."""
    first_waiting: int
    """The place of the first order whose quote is still to come."""


def meet_quotes(times: Ints, latency: int, valuation: Valuation) -> Meetings:
    """Meet each order, sent at one of some sorted times, with the first quote after it comes."""
    rows = first_after(valuation.dealable_stamps, times + latency)
    met = int(np.searchsorted(rows, len(valuation.dealable)))
    dealt = np.flatnonzero(rows[:met] != np.concatenate([rows[1:met], [-1]]))
    rows = rows[dealt]
    quotes = valuation.dealable.take(rows)
    # A day of 23 hours opens before the one before it has run its usual length.
    quotes["time"] = np.maximum(quotes["time"], times[dealt])
    return Meetings(dealt, quotes, valuation.dealable_marks[rows], met)


class MarketOrders:
    """Matches each change of position with the first dealable quote after its order arrives."""

    def __init__(self, latency: int) -> None:
        self._latency = latency
        self._wanted = 0.0
        self._waiting_times = np.empty(0, np.int64)
        self._waiting_positions = np.empty(0)

    def feed(self, decisions: Decisions, valuation: Valuation, *, final: bool) -> Matches:
        times, positions = self._orders(decisions.changed)
        met = meet_quotes(times, self._latency, valuation)
        self._waiting_times = times[met.first_waiting :]
        self._waiting_positions = positions[met.first_waiting :]
        reasons = np.full(len(met.orders), SIGNAL, np.int8)
        matches = Matches(met.quotes, met.marks, positions[met.orders], reasons, times[met.orders])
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
