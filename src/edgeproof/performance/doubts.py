"""The one registry of doubts: the ways in which a profit on paper may never have been paid.

A doubt is a function under the `doubt` decorator. Its name is the function's. It is shown one
subject, such as the ledger of an instrument, and gives the part of the gain that is not real if
the doubt is true, or None if the doubt does not apply. The verdict tests a trial again without
that gain. A new doubt needs nothing outside this file.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np

from edgeproof.data.curve_carry import CurveCarry
from edgeproof.engine.accounting.ledger import InstrumentLedger
from edgeproof.errors import unknown
from edgeproof.performance.gains import (
    DoubtedGain,
    drift_held,
    gain_at,
    gain_by_weekday,
    held_over_moves,
)
from edgeproof.performance.price_evidence import (
    PriceEvidence,
    gain_from_leads,
    held_once_a_cycle,
    sold,
    spike_gains,
)
from edgeproof.performance.subjects import (
    Followed,
    ImportedSeries,
    ImportedTrades,
    PackageFlows,
    Provenance,
    Reruns,
    Unquoted,
)
from edgeproof.stats.bootstrap import LEVEL
from edgeproof.stats.closed_trades import (
    gains_from_raised_stakes,
    losses_still_open,
    sits_out_losses,
)
from edgeproof.stats.measures import periods_per_year, sharpe_and_error
from edgeproof.stats.price_artefacts import one_sided_jumps, regular_gains
from edgeproof.stats.returns import Doubt, Returns
from edgeproof.stats.verdict import ALL_DOUBTS

_Finder: TypeAlias = Callable[[Any], DoubtedGain | None]
_Found = TypeVar("_Found", bound=_Finder)


@dataclass(frozen=True)
class DoubtSpec:
    """One entry of the registry."""

    name: str
    subjects: tuple[type, ...]
    """The kinds of subject that it is about."""
    find: _Finder
    check: str
    """A question whose answer is yes for a trial that passes under it."""
    reason: str
    """Two sentences for a trial that fails: what the profit rests on, and what would settle it."""
    always_tested: bool = False
    """Whether it is tested even where it would add to the profit, since a figure reports it."""
    may_be_ruled_out: bool = True


DOUBTS: dict[str, DoubtSpec] = {}
_BEST_REAL_SHARPE = 3.0
_ERRORS_IN_AN_INTERVAL = 1.96
_FITTED_ANYWAY = 0.7
"""The test's own critical value already allows for this much of such a t."""
_ONLY_TOGETHER = "No one doubt explains the profit, but together they could."


def doubt(
    *subjects: type,
    check: str,
    reason: str,
    always_tested: bool = False,
    may_be_ruled_out: bool = True,
) -> Callable[[_Found], _Found]:
    """Enter a function in the registry."""

    def register(find: _Found) -> _Found:
        name = find.__name__
        DOUBTS[name] = DoubtSpec(
            name, subjects, find, check, reason, always_tested, may_be_ruled_out
        )
        return find

    return register


def doubted_gains(subject: object, *, only_reported: bool = False) -> dict[str, DoubtedGain]:
    """Give the gain under each doubt that applies to the subject, by the doubt's name."""
    specs = (spec for spec in DOUBTS.values() if isinstance(subject, spec.subjects))
    specs = (spec for spec in specs if spec.always_tested or not only_reported)
    return {spec.name: gain for spec in specs if (gain := spec.find(subject))}


def daily_doubts(subject: object) -> tuple[Doubt, ...]:
    """Give the doubts that would take something from a subject whose returns are daily."""
    gains = doubted_gains(subject).items()
    return tuple(
        Doubt(name, part.gain, 0 * part.gain, part.gain if part.timing is None else part.timing)
        for name, part in gains
        if part.gain.sum() > 0 or isinstance(subject, Reruns)  # a rerun may gain more, by luck
    )


def reason_for(p_doubts: Mapping[str, float]) -> str | None:
    """Say why a trial is unproven, from its p-value under each doubt. None if it is not."""
    failed = [name for name, p_value in p_doubts.items() if p_value > LEVEL]
    if failed == [ALL_DOUBTS]:
        return f"{_ONLY_TOGETHER} {_reasons([name for name in p_doubts if name != ALL_DOUBTS])}"
    return _reasons([name for name in failed if name != ALL_DOUBTS]) or None


def _reasons(names: Sequence[str]) -> str:
    """Give each doubt's two sentences, and then the option that takes the user's word for it."""
    told = [name for name in names if not (name == "interest" and "rollover" in names)]
    sentences = [DOUBTS[name].reason for name in told]  # the same data settles those two
    if waivable := [name for name in names if DOUBTS[name].may_be_ruled_out]:
        sentences.append(f"Or, if you know better, give `rule_out={','.join(waivable)}`.")
    return " ".join(sentences)


def doubts_named(given: Iterable[object]) -> tuple[str, ...]:
    """Read the names of doubts that a user rules out, which may be joined by commas."""
    known = [name for name, spec in DOUBTS.items() if spec.may_be_ruled_out]
    names = {
        name.strip().lower().replace("-", "_") for text in given for name in str(text).split(",")
    }
    for name in sorted(names - {"", *known}):
        raise unknown("doubt", name, known)
    return tuple(sorted(names - {""}))


# Doubts about a backtest on quotes


@doubt(
    InstrumentLedger,
    check="Does it hold without the gains across the FX rollover?",
    reason="The profit rests on gains across the FX rollover, which interest would offset. Give "
    "the interest for all its dates with `rates` or `carry`.",
    always_tested=True,
)
def rollover(ledger: InstrumentLedger) -> DoubtedGain | None:
    """A spot price steps at 17:00 New York by about the interest that a holder pays or earns."""
    valuation = ledger.valuation
    if not valuation.calendar.rolls_over:
        return None
    marks = valuation.at_rollover
    if marks is None:  # its hour is unknown, so take the worst
        marks = valuation.hours == np.bincount(valuation.hours, ledger.gross, 24).argmax()
    if carry := valuation.recording.data.carry:
        marks = marks & np.isnan(carry.known_on(valuation.mark_days))
    return DoubtedGain(ledger.gross * marks) if marks.any() or not carry else None


@doubt(
    InstrumentLedger,
    check="Does it hold if interest cancels the slow drift in spot?",
    reason="The profit rests on a slow drift in spot, which the interest that a holder pays could "
    "cancel. Give the interest for all its dates with `rates` or `carry`.",
)
def interest(ledger: InstrumentLedger) -> DoubtedGain | None:
    """Forward prices may have foretold the slow drift. A holder then paid it back overnight."""
    return drift_held(ledger) if ledger.valuation.calendar.instrument.is_fx else None


@doubt(
    InstrumentLedger,
    check="Does it hold if carry and roll-down cancel the slow drift in the yield?",
    reason="The profit rests on a slow drift in the yield, which its carry and roll-down could "
    "cancel. Pick a tenor of over a year from a file with the whole curve and a short rate, or "
    "give `carry`.",
)
def yield_carry(ledger: InstrumentLedger) -> DoubtedGain | None:
    """Forward rates may have foretold the slow drift in a yield, as forward prices do in FX."""
    return drift_held(ledger) if ledger.valuation.calendar.instrument.is_yield else None


@doubt(
    InstrumentLedger,
    check="Does it hold if the curve's rates are zero rates?",
    reason="The profit rests on reading the curve as par rates, and nothing says that it is. Give "
    "`curve_type=par` or `curve_type=zero`.",
)
def zero_rates(ledger: InstrumentLedger) -> DoubtedGain | None:
    """The same numbers earn another carry and convexity as zero rates than as par rates."""
    carry = ledger.valuation.recording.data.carry
    if not isinstance(carry, CurveCarry) or carry.excess_over_zero is None:
        return None
    excess = ledger.valuation.accruals(carry.excess_over_zero)
    return DoubtedGain(np.append(0.0, ledger.exposure[:-1]) * excess, excess)


@doubt(
    InstrumentLedger,
    check="Does it hold if holding costs cancel its slow drift and its regular steps?",
    reason="The profit rests on a slow drift or on regular steps, which interest, dividends or "
    "rolls that were not given could cancel. Give its dividends or contracts in the file, or what "
    "a holder earns with `carry`, which may be 0.",
)
def holding_costs(ledger: InstrumentLedger) -> DoubtedGain | None:
    """Whatever an instrument is called, its price may move by what a holder pays or is paid."""
    evidence = PriceEvidence.of(ledger)
    if not evidence.lacks_holding_costs:
        return None
    valuation = ledger.valuation
    steps = evidence.overnight_steps(ledger)
    if not evidence.may_roll:  # it is a fund, so such a step may be a dividend
        steps |= evidence.jumps | held_once_a_cycle(ledger)
    drift = drift_held(ledger)
    if drift is None or drift.market is None:
        return gain_at(ledger, steps)
    gain = drift.gain
    if valuation.recording.data.kind is None:  # futures on an index price in its way back
        returning = held_over_moves(ledger) * evidence.pull_to_the_mean
        gain = gain + returning * (returning.sum() > 0)
    return DoubtedGain(
        np.where(steps, ledger.gross, gain), np.where(steps, valuation.moves, drift.market)
    )


@doubt(
    InstrumentLedger,
    check="Does it hold with the bounce between bid and ask paid?",
    reason="The profit could be bid-ask bounce: opens repeat the close before, and closes bounce "
    "by more than the spread that was paid. Give ticks, or bars with a bid and an ask.",
)
def bounce(ledger: InstrumentLedger) -> DoubtedGain | None:
    """A print is at the bid or the ask, so dealing at it again gains a spread that nobody gets."""
    evidence = PriceEvidence.of(ledger)
    if (reversals := evidence.reversals) is None:
        return None
    fills = ledger.fills
    bars, at_open = evidence.bars_dealt(fills)
    paid = (fills.quotes["ask"] - fills.quotes["bid"]) / 2
    unpaid = np.maximum(reversals.half_spread - paid, 0) * reversals.repeats[bars]
    gains = sold(fills) * reversals.bounce[bars] + np.abs(sold(fills)) * unpaid
    return DoubtedGain(ledger.at_marks(gains * at_open)) if gains.any() else None


@doubt(
    InstrumentLedger,
    check="Does it hold without the gains from spikes?",
    reason="The profit rests on spikes that reverse at once, which may be bad prints. Give data "
    "with those prints removed, or quotes from a second source.",
)
def bad_prints(ledger: InstrumentLedger) -> DoubtedGain | None:
    """A large move that is taken back at once may never have been on offer."""
    evidence = PriceEvidence.of(ledger)
    gains = spike_gains(ledger)
    if (reversals := evidence.reversals) is not None:
        bars, at_open = evidence.bars_dealt(ledger.fills)
        likely = sold(ledger.fills) * reversals.bad_prints[bars] * at_open
        gains = likely if likely.sum() > gains.sum() else gains
    return DoubtedGain(ledger.at_marks(gains)) if gains.any() else None


@doubt(
    InstrumentLedger,
    check="Does it hold without the jumps that may be futures rolls?",
    reason="The profit rests on jumps that recur like the rolls of a future, and no rolls are "
    "marked. Add a contract column, or state in `instruments` that it is a fund.",
)
def unmarked_rolls(ledger: InstrumentLedger) -> DoubtedGain | None:
    """The jump from one futures contract to the next is no profit."""
    evidence = PriceEvidence.of(ledger)
    if not evidence.may_roll:
        return None
    return gain_at(ledger, evidence.jumps | held_once_a_cycle(ledger))


@doubt(
    InstrumentLedger,
    check="Does it hold without the prices that look filled in?",
    reason="The profit rests on straight runs of prices, which look like filled gaps. Give the "
    "data with those rows left out.",
)
def filled_prices(ledger: InstrumentLedger) -> DoubtedGain | None:
    """A gap that was filled by a straight line foretells its own next step."""
    if ledger.valuation.calendar.instrument.kind != "bars":
        return None
    return gain_at(ledger, PriceEvidence.of(ledger).interpolated)


@doubt(
    InstrumentLedger,
    check="Does it hold without the steps in the yield that come round with the calendar?",
    reason="The profit rests on steps that come round each week or month, as when a new issue "
    "takes over the quoted yield. Give the prices of the bills, bonds or futures that you deal.",
)
def new_issues(ledger: InstrumentLedger) -> DoubtedGain | None:
    """A yield of constant maturity moves to another security at each auction, which pays nobody."""
    valuation = ledger.valuation
    instrument = valuation.calendar.instrument
    if not instrument.is_yield or instrument.has_contracts:
        return None
    return gain_at(ledger, held_once_a_cycle(ledger)) or gain_by_weekday(ledger)


@doubt(
    InstrumentLedger,
    check="Does it hold without the instruments whose prices look smoothed?",
    reason="The profit rests on prices whose changes carry over from bar to bar, as in averages, "
    "Heikin-Ashi or Renko bars and lagging indexes, and nobody can deal at those. Give the prices "
    "that traded, or quotes with a bid and an ask.",
)
def smoothed_prices(ledger: InstrumentLedger) -> DoubtedGain | None:
    """A price that lags the market foretells its own next steps, for however long it lags."""
    return DoubtedGain(ledger.gross) if PriceEvidence.of(ledger).is_smoothed else None


@doubt(
    Followed,
    check="Does it hold without following the last day's changes in other series?",
    reason="The profit rests on one series leading another by less than a day, which feeds on "
    "different clocks or with different closes also do. Check each file's `tz` and `stamp` against "
    "a sharp move in both, and delay a doubtful series by a day with `with_lag`.",
)
def clocks(followed: Followed) -> DoubtedGain | None:
    """A feed whose stamps are early seems to foretell every market that moves with it."""
    return DoubtedGain(gain_from_leads(followed)) if followed.others else None


@doubt(
    InstrumentLedger,
    check="Does it hold if orders that filled within a bar are dealt at its close?",
    reason="The profit rests on orders filled within bars, at prices that may never have been on "
    "offer. Give ticks or finer bars, and decide on these with `bars`.",
)
def fills_within_bars(ledger: InstrumentLedger) -> DoubtedGain | None:
    """The price may have jumped past a stop, and a wick that reached a limit may be a bad print.

    A bar's close is a price that existed, so such orders are dealt there instead.
    """
    fills = ledger.fills
    if fills.notes is None or not fills.notes["from_close"].any():
        return None
    return DoubtedGain(ledger.at_marks(sold(fills) * fills.notes["from_close"]))


# Doubts about a swaption book


@doubt(
    PackageFlows,
    check="Does it hold with frozen vols drawn straight to their next change?",
    reason="The profit rests on vols that were frozen, or about to be. Give vols that are updated "
    "each day, or leave the frozen ones out.",
)
def stale_vols(packages: PackageFlows) -> DoubtedGain | None:
    """A vol that is not updated foretells its own next move."""
    return _gain_over_repriced(packages, "gain if stale_vols")


@doubt(
    PackageFlows,
    check="Does it hold without the jumps in vols that reverse?",
    reason="The profit rests on jumps in vols that reverse within a week, or on kinks in their "
    "smiles, which may be bad quotes. Give vols with those removed, or from a second source.",
)
def vol_spikes(packages: PackageFlows) -> DoubtedGain | None:
    """A vol that jumps and comes back may never have been on offer."""
    return _gain_over_repriced(packages, "gain if vol_spikes")


def _gain_over_repriced(packages: PackageFlows, column: str) -> DoubtedGain | None:
    """Give each flow's gain over that in `column`, where it is priced on mended vols."""
    flows = packages.flows
    if column not in flows:
        return None
    market = (flows["market_return"] - flows["size"] * flows[column]).to_numpy()
    return DoubtedGain(flows["signal"].to_numpy() * market, market)


# Doubts about results that were made elsewhere


@doubt(
    ImportedTrades,
    ImportedSeries,
    check="Does it hold with the losses that its closed trades could hide?",
    reason="Closed trades hide open losses, and an account that sits out its losers wins for "
    "months before it loses everything. Give prices with `quotes`, or its daily equity.",
)
def open_losses(record: ImportedTrades | ImportedSeries) -> DoubtedGain | None:
    """A record of closed trades says nothing of the losses that are still open."""
    if isinstance(record, ImportedSeries):
        hides_losses = record.closed_only and sits_out_losses(record.net)
        return DoubtedGain(record.net) if hides_losses else None
    hidden = losses_still_open(record.closed, marked=record.all_marked)
    if not record.all_marked:
        hidden = hidden + max(-record.open_profit, 0) / len(hidden)
    return DoubtedGain(record.by_day(record.exit_times, hidden))


@doubt(
    ImportedTrades,
    check="Does it hold with every trade at the same size?",
    reason="The profit rests on raising the stake after a loss, as a martingale does until one run "
    "of losses ends it. Only a record at an even size would settle it.",
)
def raised_stakes(record: ImportedTrades) -> DoubtedGain:
    """A martingale wins until its first long run of losses."""
    return DoubtedGain(record.by_day(record.exit_times, gains_from_raised_stakes(record.closed)))


@doubt(
    ImportedTrades,
    check="Does it hold with its fills moved inside the quotes?",
    reason="The profit rests on fills at prices outside the quotes. Check the test's fills, and "
    "that the quotes are of the same market and clock.",
)
def fills_off_quotes(record: ImportedTrades) -> DoubtedGain | None:
    """Another tool's tester may fill at prices that the market never showed."""
    if record.gains_off_quotes is None:
        return None
    return DoubtedGain(record.by_day(*record.gains_off_quotes))


@doubt(
    ImportedSeries,
    check="Does it hold without the jumps that may be deposits?",
    reason="The profit rests on one-sided or regular jumps in equity, which may be deposits. Add a "
    "column named deposit, or give the returns.",
)
def deposits(series: ImportedSeries) -> DoubtedGain | None:
    """Money that is paid into an account is no profit."""
    if not series.from_equity:
        return None
    path = np.cumsum(series.net)
    paid_in = one_sided_jumps(path, path) | regular_gains(series.days, series.net)
    return DoubtedGain(series.net * paid_in)


# Doubts about any trial


@doubt(
    Provenance,
    Reruns,
    check="Does it hold without the data that the audit can't cut?",
    reason="Its code rests on data that the audit can't cut, and which may hold the future. Fit "
    "models in a Forecaster, give series with `with_` and calendars with `events`, and say when a "
    "column was known with `with_lag=COLUMN=0`.",
)
def outside_data(trial: Provenance | Reruns) -> DoubtedGain | None:
    """Numbers that were worked out from the whole history foretell it."""
    if isinstance(trial, Provenance):
        return DoubtedGain(trial.gross) if trial.unaudited_data else None
    lost = _lost_in(trial.scrambled, trial.returns)
    if lost is None or trial.free_numbers is None:
        return lost
    # The best choice of k numbers gains a t of about the root of k, and no more.
    net = trial.returns.net
    fitted = np.full(len(net), (math.sqrt(trial.free_numbers) - _FITTED_ANYWAY) * net.std())
    fitted /= math.sqrt(len(net))
    return DoubtedGain(fitted) if fitted.sum() < lost.gain.sum() else lost


@doubt(
    Reruns,
    check="Does it hold with each instrument's prices on another scale?",
    reason="The profit rests on the levels of prices, which tell the future if the history was "
    "scaled to today's. Give prices as they traded with their contracts, or use only returns.",
)
def adjusted_levels(trial: Reruns) -> DoubtedGain | None:
    """In a history that was scaled to end at today's price, what is cheap goes on to rise."""
    return _lost_in(trial.rescaled, trial.returns)


def _lost_in(rerun: Returns | None, returns: Returns) -> DoubtedGain | None:
    """Give what a trial made over and above a rerun of it."""
    if rerun is None or rerun.timing is None or returns.timing is None:
        return None
    gain = returns.net - rerun.net
    costs = (returns.gross - returns.net) - (rerun.gross - rerun.net)
    return DoubtedGain(gain, timing=returns.timing - rerun.timing - costs)


@doubt(
    Unquoted,
    check="Is its Sharpe ratio within what markets allow?",
    reason="Its Sharpe ratio is surely above 3, which on prices with no bid and ask is nearly "
    "always a fault in the data. Give quotes with a bid and an ask.",
)
def too_good(trial: Unquoted) -> DoubtedGain | None:
    """This is for the faults that no other doubt foresaw."""
    returns = trial.returns
    if (estimate := sharpe_and_error(returns.net)) is None:
        return None
    sharpe, error = estimate
    lowest = (sharpe - _ERRORS_IN_AN_INTERVAL * error) * math.sqrt(
        periods_per_year(returns.days) or 0
    )
    return DoubtedGain(returns.gross) if lowest > _BEST_REAL_SHARPE else None


@doubt(
    Provenance,
    check="Has it been through today's checks on the data?",
    reason="An earlier edgeproof computed it, without today's checks on the data. Name it in a run "
    "to compute it again.",
    may_be_ruled_out=False,
)
def earlier_version(trial: Provenance) -> DoubtedGain | None:
    """A doubt that was not worked out at the time could explain all of the profit."""
    return None if trial.checked_today else DoubtedGain(trial.gross)
