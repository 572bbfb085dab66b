"""The parts of a ledger's gain that several doubts take away."""

from dataclasses import dataclass

import numpy as np

from edgeproof.arrays import Flags, Floats
from edgeproof.engine.accounting.ledger import InstrumentLedger
from edgeproof.market.calendar import weekday
from edgeproof.performance.price_evidence import PriceEvidence


@dataclass(frozen=True, eq=False)
class DoubtedGain:
    """What is not real if a doubt is true. It has a value for each of its subject's returns."""

    gain: Floats
    market: Floats | None = None
    """The part of the market's own return that is not real either."""
    timing: Floats | None = None
    """The part of the return of the trial's timing that is not real, if it is not the `gain`."""


def held_over_moves(ledger: InstrumentLedger) -> Floats:
    """Give the exposure to the move up to each mark.

    The fill at a bar's open is posted at its close, and a daily bar's night is its own.
    """
    valuation = ledger.valuation
    is_daily = len(valuation.days) == len(valuation.quotes)
    if is_daily and not valuation.calendar.instrument.closes_only:
        return ledger.exposure
    return np.append(0.0, ledger.exposure[:-1])


def drift_held(ledger: InstrumentLedger) -> DoubtedGain | None:
    """Give the gain from the market's slow drift, over the nights whose carry was not given."""
    valuation = ledger.valuation
    if not valuation.unpaid_nights.any():
        return None
    drift = PriceEvidence.of(ledger).drift
    overnight = held_over_moves(ledger)
    # A weekend's interest falls on one day of the week.
    weekly = gain_by_weekday(ledger).gain * (valuation.unpaid_nights > 0)
    return DoubtedGain(overnight * drift + weekly * (weekly.sum() > 0), drift)


def gain_by_weekday(ledger: InstrumentLedger) -> DoubtedGain:
    """Give the gain of the part of a position that depends only on the day of the week."""
    valuation = ledger.valuation
    held = held_over_moves(ledger)
    days = weekday(valuation.mark_days)
    usual = np.bincount(days, held) / np.maximum(np.bincount(days), 1)
    return DoubtedGain((usual[days] - held.mean()) * valuation.moves)


def gain_at(ledger: InstrumentLedger, marks: Flags) -> DoubtedGain | None:
    """Give the whole gain at some marks, for the trial and for the market."""
    if not marks.any():
        return None
    return DoubtedGain(ledger.gross * marks, ledger.valuation.moves * marks)
