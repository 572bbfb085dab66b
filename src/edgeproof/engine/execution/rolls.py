"""The move from one futures contract to the next, dealt as whoever follows the orders deals it.

Nobody knows of a roll before the new contract's first row. So it is an order like any other: it is
sent when that row is known, and meets the first quote after it arrives. A market order that meets
the same quote is netted with it, which closes the old units and opens the new ones.
"""

from dataclasses import replace

import numpy as np

from edgeproof.arrays import Flags, Floats, Ints
from edgeproof.engine.execution.market_orders import meet_quotes
from edgeproof.engine.execution.matches import Holding, Matches
from edgeproof.engine.execution.reasons import ROLL
from edgeproof.engine.replay.valuation import Valuation


class RollOrders:
    """Adds one instrument's rolls to its matches, and keeps those that still wait for a quote."""

    def __init__(self, latency: int) -> None:
        self._latency = latency
        self._waiting = np.empty(0, np.int64)

    def added_to(self, matches: Matches, valuation: Valuation, before: Holding) -> Matches:
        """Give the matches with a roll of whatever is held when each roll meets its quote."""
        if not len(self._waiting) + len(valuation.recording.rolls):
            return matches
        times = np.concatenate([self._waiting, valuation.recording.rolls["time"]])
        met = meet_quotes(times, self._latency, valuation)
        self._waiting = times[met.first_waiting :]
        sequences = met.quotes["sequence"]
        places = np.searchsorted(matches.quotes["sequence"], sequences)
        positions = _before(places, matches.position, before.position)
        is_netted = _has_market_order(matches, places, sequences)
        is_roll = np.zeros(len(matches), dtype=bool)
        is_roll[places[(positions != 0) & is_netted]] = True
        rolls = Matches(
            met.quotes,
            met.marks,
            positions,
            np.full(len(places), ROLL),
            held=None if matches.held is None else _before(places, matches.held, before.held),
            is_roll=np.ones(len(places), dtype=bool),
        )
        alone = np.flatnonzero((positions != 0) & ~is_netted)
        return replace(matches, is_roll=is_roll).with_others(rolls.at(alone), places[alone])


def _before(places: Ints, values: Floats, first: float) -> Floats:
    """Give the value that stands before each of some places. `first` stands before them all."""
    return np.concatenate([[first], values])[places]


def _has_market_order(matches: Matches, places: Ints, sequences: Ints) -> Flags:
    """Tell whether the match at each place is of a market order, at the quote of that sequence."""
    if not len(matches):
        return np.zeros(len(places), dtype=bool)
    places = np.minimum(places, len(matches) - 1)
    is_there: Flags = matches.quotes["sequence"][places] == sequences
    return is_there if matches.notes is None else is_there & (matches.notes["rested"][places] == 0)
