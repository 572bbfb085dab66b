"""What paper trading has to tell of one instrument, as the engine has it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from edgeproof.arrays import Ints, Records, joined
from edgeproof.engine.accounting.ledger import InstrumentLedger
from edgeproof.engine.execution.reasons import FILL_REASONS
from edgeproof.engine.replay.kept_quotes import mids
from edgeproof.engine.replay.valuation import Valuation
from edgeproof.live.standing import Standing


@dataclass(frozen=True)
class Moment:
    """A decision, a resting order's fill, a roll, or an order that has waited."""

    time: int
    mid: float
    equity: float
    standing: Standing
    forecast: float | None = None
    filled: str | None = None
    stamp: int = 0
    """For a fill, the middle of its bar, which is after any split that the bar opens with."""
    is_roll: bool = False

    @property
    def place(self) -> int:
        """Its place among the others. A bar's fills follow the decision that came as it opened."""
        return self.stamp or self.time

    @property
    def in_the_shares_of(self) -> int:
        return max(self.time, self.stamp)


def rolls(ledger: InstrumentLedger, now: Standing | None) -> Iterator[Moment]:
    """Give any roll. Its row is a piece of its own, which leaves the orders as they are `now`."""
    for row in ledger.valuation.recording.rolls:
        equity = float(ledger.equity[-1])
        yield Moment(int(row["time"]), float(mids(row)), equity, now or Standing(), is_roll=True)


def resting_fills(ledger: InstrumentLedger, decision_times: Ints) -> Iterator[Moment]:
    """Give the fills that no decision asked for at once, and any order that waited for one."""
    fills = ledger.fills
    if fills.resting is None or fills.notes is None:
        return
    instrument = ledger.valuation.calendar.instrument
    quotes = _in_the_contract_held(fills.quotes, ledger.valuation)
    for row in np.flatnonzero(fills.notes["rested"]):
        time = int(fills.time[row])
        mid = float(mids(quotes[row]))
        state = fills.notes["left"][row]
        stamp = int(quotes["stamp"][row])
        wanted = Standing.of(state, max(time, stamp), mid, quotes["adjustment"][row], instrument)
        moment = Moment(time, mid, float(ledger.cash[row]), wanted, stamp=stamp)
        filled = FILL_REASONS[fills.reason[row]]
        if wanted.position == state["position"]:
            yield replace(moment, filled=filled)
            continue
        as_filled = Standing(float(state["position"]), int(state["held_sized"]), ())
        yield replace(moment, filled=filled, standing=as_filled)
        next_row = stamp + (instrument.bar_length or 1)
        first, end = np.searchsorted(decision_times, [stamp, next_row])
        if first == end:  # or else a decision on the same row takes that order's place
            yield moment


def _in_the_contract_held(quotes: Records, valuation: Valuation) -> Records:
    """Give fills' `QUOTE`s as they traded. In the row that shows a roll, that is in the old one."""
    quotes = valuation.without_interest(quotes)
    if not len(valuation.recording.rolls):
        return quotes
    jump = valuation.before["adjustment"][0] - valuation.recording.rolls["adjustment"][0]
    old = joined(quotes)
    old["bid"] -= jump
    old["ask"] -= jump
    old["adjustment"] += jump
    return old
