"""What an instrument's prices show in hindsight. It is worked out once for all their trials."""

from dataclasses import dataclass
from functools import cached_property
from weakref import proxy

import numpy as np

from edgeproof.arrays import Flags, Floats, Ints, dot, first_after, joined, run_starts
from edgeproof.data.quality.smoothing import smoothing
from edgeproof.engine.accounting.ledger import InstrumentLedger
from edgeproof.engine.execution.fills import Fills
from edgeproof.engine.replay.accrual import notionals
from edgeproof.engine.replay.kept_quotes import levels, mids
from edgeproof.engine.replay.valuation import Valuation
from edgeproof.market.units import DAY
from edgeproof.performance.subjects import Followed
from edgeproof.stats.price_artefacts import (
    Reversals,
    following_others,
    one_sided_jumps,
    slow_drift,
    straight_runs,
)

_SHORTEST_ROLL_CYCLE = 12
"""In days. No future rolls more often than twice a month."""
_FEWEST_CYCLES = 5
_CYCLE_SLACK = 0.3
"""A cycle is regular if it is within this share of the usual one, as months with holidays are."""
_REGULAR_SHARE = 0.85
"""So many of the cycles must be regular. The `doubts` benchmark holds these three in check."""
_MOST_FILLS_A_CYCLE = 8
_MARKS_SAMPLED = 2000
_HOURS_OF_A_PAIR = 22
_MOST_LAGS = 1500


@dataclass(frozen=True, eq=False)
class PriceEvidence:
    """Signs, in the out-of-sample data, of prices that nobody could have dealt at."""

    valuation: Valuation

    @classmethod
    def of(cls, ledger: InstrumentLedger) -> "PriceEvidence":
        valuation = ledger.valuation
        return valuation.cache.get(cls, lambda: cls(proxy(valuation)))

    @cached_property
    def first_bar(self) -> int:
        return int(self.valuation.before["sequence"][0] // 2)

    @property
    def bars(self) -> tuple[Floats, Floats]:
        """The opens and the closes."""
        whole = self.valuation.recording.whole
        return whole.opens[self.first_bar :], whole.closes[self.first_bar :]

    @cached_property
    def reversals(self) -> Reversals | None:
        """What the next bar takes back, for bars of prints whose opens repeat the close before."""
        instrument = self.valuation.calendar.instrument
        if instrument.kind != "bars" or instrument.has_ask or instrument.closes_only:
            return None
        reversals = Reversals.find(*self.bars)
        return reversals if reversals.repeats.any() else None

    def bars_dealt(self, fills: Fills) -> tuple[Ints, Flags]:
        """Give each fill's bar, and whether the fill was at its open."""
        sequence = fills.quotes["sequence"]
        return (sequence >> 1) - self.first_bar, sequence & 1 == 0

    def marks_of(self, bars: Flags) -> Flags:
        """Tell which marks hold the closes of the flagged bars."""
        marks = np.zeros(len(self.valuation.quotes) + 1, dtype=bool)
        closes = 2 * (self.first_bar + np.flatnonzero(bars)) + 1
        marks[np.searchsorted(self.valuation.quotes["sequence"], closes)] = True
        return marks[:-1]

    @cached_property
    def jumps(self) -> Flags:
        """The marks with jumps that keep coming and nearly all go one way."""
        return self.marks_of(one_sided_jumps(*self.bars))

    @cached_property
    def interpolated(self) -> Flags:
        """The marks that lie on straight runs of prices."""
        return self.marks_of(straight_runs(self.bars[1]))

    @cached_property
    def may_roll(self) -> bool:
        """Whether it could be a future whose rolls are not marked.

        Futures whose rolls are marked, and funds that pay dividends, have adjustments.
        """
        recording = self.valuation.recording
        instrument = recording.instrument
        is_known = instrument.is_fx or instrument.is_yield or instrument.has_contracts
        is_known |= recording.data.kind in ("fund", "pair")
        return instrument.kind == "bars" and not (is_known or recording.marks["adjustment"].any())

    @cached_property
    def lacks_holding_costs(self) -> bool:
        """Whether nothing says what a holder is paid besides its price.

        Pairs and yields have doubts of their own, and a future's holder is paid nothing.
        """
        recording = self.valuation.recording
        instrument = recording.instrument
        is_future = instrument.has_contracts or recording.data.kind == "future"
        is_given = recording.data.carry or recording.marks["adjustment"].any()
        return not (instrument.is_fx or instrument.is_yield or is_future or is_given)

    @cached_property
    def pull_to_the_mean(self) -> Floats:
        """The part of each mark's return that the distance from the mean price foretold."""
        before = np.log(np.abs(mids(joined(self.valuation.before, self.valuation.quotes[:-1]))))
        distance = before - before.mean()
        slope = dot(distance, self.valuation.moves) / max(dot(distance, distance), 1e-300)
        return np.asarray(min(slope, 0.0) * distance)

    def overnight_steps(self, ledger: InstrumentLedger) -> Flags:
        """Find the marks at which a market that never shuts may step by a night's interest."""
        if (known := self._known_overnight_steps) is not None:
            return known.copy()
        hours = self.valuation.hours
        return np.asarray(hours == np.bincount(hours, ledger.gross, 24).argmax())

    @cached_property
    def _known_overnight_steps(self) -> Flags | None:
        """Those marks, or None if the hour of the rollover is unknown."""
        valuation = self.valuation
        hours = valuation.hours
        if valuation.recording.data.kind == "fund" or len(np.unique(hours)) < _HOURS_OF_A_PAIR:
            return np.zeros(len(hours), dtype=bool)
        if valuation.calendar.instrument.zoned:
            return valuation.calendar.in_rollover_window(valuation.stamps)
        return None

    @cached_property
    def is_smoothed(self) -> bool:
        """Whether its prices have no bid and ask, and changes that carry over."""
        recording = self.valuation.recording
        instrument = recording.instrument
        if instrument.has_ask:
            return False
        if instrument.kind != "bars":
            return smoothing(levels(recording.marks)) is not None
        opens = None if instrument.closes_only else recording.whole.opens
        return smoothing(recording.whole.closes, opens) is not None

    @cached_property
    def drift(self) -> Floats:
        """The market's slow drift, at the marks that follow a night with no interest given."""
        valuation = self.valuation
        nights = valuation.unpaid_nights
        day = valuation.day_of_mark
        share = nights / np.maximum(valuation.by_day(nights), 1)[day]
        return slow_drift(valuation.daily_returns[0])[day] * share


def sold(fills: Fills) -> Floats:
    """Give the return that each fill would have gained from a price that was higher by 1."""
    return np.asarray(-fills.units * fills.rate)


def spike_gains(ledger: InstrumentLedger) -> Floats:
    """Give what each fill gained over dealing at the price before a spike."""
    spiked = ledger.valuation.recording.whole.spiked
    sequence = ledger.fills.quotes["sequence"]
    if not len(spiked):
        return np.zeros(len(sequence))
    nearest = np.searchsorted(spiked["sequence"], sequence).clip(max=len(spiked) - 1)
    on_a_spike = spiked["sequence"][nearest] == sequence
    return np.asarray(sold(ledger.fills) * spiked["excess"][nearest] * on_a_spike)


def gain_from_leads(followed: Followed) -> Floats:
    """Give, at each mark, the gain of following what other series did in the last day."""
    valuation = followed.ledger.valuation
    rows = first_after(valuation.dealable_stamps, followed.arrivals)
    rows = rows[rows < len(valuation.dealable)]
    if len(rows) < _FEWEST_CYCLES:
        return np.zeros(len(valuation.quotes))
    count = len(rows)
    step = max(float(np.median(np.diff(followed.arrivals))), 1)
    lags = min(int(DAY / step) + 1, _MOST_LAGS, count)
    own, *others = (_changes(series[:count]) for series in (followed.prices, *followed.others))
    following = following_others(followed.positions[:count], own, others, lags)
    dealt = valuation.dealable[rows]
    returns = np.diff(levels(dealt)) / notionals(valuation.calendar, dealt[:-1])
    marks = valuation.dealable_marks[rows]
    # A move up to a bar's open belongs to the bar before, as the ledger has it.
    marks = np.maximum(marks[1:] - (dealt["sequence"][1:] & 1 == 0), marks[:-1])
    return np.bincount(marks, following[:-1] * returns, len(valuation.quotes)).astype(float)


def _changes(values: Floats) -> Floats:
    """Give each change of a series, as a share of its level if that is always above zero."""
    known = values[np.isfinite(values)]
    scaled = np.log(values) if (known > 0).all() else values
    return np.nan_to_num(np.diff(scaled, prepend=scaled[:1]))


def held_once_a_cycle(ledger: InstrumentLedger) -> Flags:
    """Find the marks of brief positions that come round as a roll does.

    They show a roll whose jump is too small to stand out in the prices.
    """
    valuation = ledger.valuation
    exposure = ledger.exposure
    marks = np.zeros(len(exposure), dtype=bool)
    days = valuation.days[-1] - valuation.days[0]
    if len(ledger.fills) >= _MOST_FILLS_A_CYCLE * days / _SHORTEST_ROLL_CYCLE:
        return marks
    usual = np.median(exposure[:: len(exposure) // _MARKS_SAMPLED | 1])
    reach = np.ptp(exposure) / 4
    for unusual in (exposure > usual + reach, exposure < usual - reach):
        starts = run_starts(unusual)
        cycles = np.diff(valuation.mark_days[starts[unusual[starts]]])
        if len(cycles) < _FEWEST_CYCLES or (cycle := np.median(cycles)) < _SHORTEST_ROLL_CYCLE:
            continue
        if (np.abs(cycles - cycle) <= _CYCLE_SLACK * cycle).mean() >= _REGULAR_SHARE:
            marks |= unusual | np.append(False, unusual[:-1])
    return marks
