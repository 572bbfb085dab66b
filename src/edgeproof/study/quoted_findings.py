"""From a finished run on quotes to its figures and tables."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from edgeproof.arrays import Floats, Records, joined
from edgeproof.evaluation.accounts import independent_bets, plain_returns, returns_of
from edgeproof.evaluation.bond_measures import bond_figures
from edgeproof.evaluation.doubts import spike_gains
from edgeproof.evaluation.execution import Holding
from edgeproof.evaluation.metrics import (
    Outcomes,
    direction_figures,
    periods_per_year,
    ratio,
    return_figures,
    sharpe_and_error,
    trade_figures,
)
from edgeproof.evaluation.order_checks import order_remarks
from edgeproof.evaluation.orders import WithExits, has_orders
from edgeproof.evaluation.recording import Recording
from edgeproof.evaluation.resting import to_hold
from edgeproof.evaluation.returns import Returns
from edgeproof.evaluation.samples import next_returns
from edgeproof.evaluation.strategy import ClockSetting, LearningStrategy
from edgeproof.evaluation.targets import Allocator, EachAlone, Targets
from edgeproof.features.indicators import macd, past_returns
from edgeproof.market.units import DAY, format_duration
from edgeproof.study.assumptions import assumptions
from edgeproof.study.quoted_tables import quoted_tables
from edgeproof.study.results import Details, MarketFigures, Share
from edgeproof.study.trials import Findings

if TYPE_CHECKING:
    from edgeproof.study.quoted_trials import QuotedTrial


def quoted_findings(
    trial: "QuotedTrial",
    allocator: Allocator,
    market: Mapping[str, Recording],
    start: int,
    targets: Targets,
    holdings: dict[str, Holding],
) -> Findings:
    first = trial.instruments[0]
    held = _as_held(targets, holdings)
    decisions = held.decisions
    remarks = [
        line for name in market for line in _order_remarks(trial, market[name], decisions[name])
    ]
    returns, alone = returns_of(holdings), len(market) == 1
    wanted = {name: held.positions(name) for name in decisions}
    positions = _end_to_end(list(wanted.values()))
    outcomes = _outcomes(trial, market, decisions)
    length, strategy = trial.bar_length(first), trial.strategy(first)
    learner = strategy if isinstance(strategy, LearningStrategy) else None
    spiked = [one.hindsight.spiked for one in market.values() if one.hindsight]
    spike_return = float(sum(spike_gains(one).sum() for one in holdings.values()))
    own = MarketFigures(
        before_carry=any(
            one.calendar.instrument.is_fx and not one.terms.carry for one in market.values()
        ),
        clock=str(trial.clocks[first.name]),
        bars=format_duration(length) if length and "bars" not in _varied(trial) else None,
        points=sum(len(one.clocks[trial.clocks[name]]) for name, one in market.items()),
        undecided=sum(int(np.isnan(one["forecast"]).sum()) for one in decisions.values())
        if learner
        else 0,
        warm_up=min(learner.lookback + learner.fewest_rows + 1, 2**62) if learner else 0,
        bets=sum(independent_bets(wanted[name], len(one.trades)) for name, one in holdings.items()),
        buy_and_hold_return=0.0 if returns.hold is None else float(returns.hold.sum()),
        spikes=sum(int(one["first"][one["time"] >= start].sum()) for one in spiked),
        spike_return=spike_return,
        spike_share=ratio(spike_return, returns.gross.sum()),
        instruments=_shares(holdings, returns) if trial.is_portfolio else None,
    )
    trades = _end_to_end([holding.trades for holding in holdings.values()])
    figures: list[object] = [
        direction_figures(positions, outcomes),
        trade_figures(trades, first.pip if alone else None),
        return_figures(returns.days, returns.gross, returns.net),
    ]
    if matched := [one.matched for one in holdings.values() if one.matched]:
        ambiguous, hopeful = sum(one.ambiguous for one in matched), returns
        if ambiguous:
            execution = trial.execution(start, hopeful=True)
            hopeful = plain_returns(execution.feed(targets, market, final=True))
        own = replace(own, ambiguous_bars=ambiguous, hopeful_net_return=float(hopeful.net.sum()))
    if length:
        delayed = _delayed(targets, resting=bool(matched))
        late = plain_returns(trial.execution(start).feed(delayed, market, final=True))
        returns, estimate = replace(returns, late=late.net), sharpe_and_error(late.net)
        own = replace(
            own,
            late_gross_return=float(late.gross.sum()),
            late_net_return=float(late.net.sum()),
            late_sharpe=estimate and estimate[0] * math.sqrt(periods_per_year(late.days) or 0),
        )
    recording, clock = market[first.name], trial.clocks[first.name]
    events = recording.clocks[clock]
    if length and alone and not trial.members:
        since = len(events) - len(positions)
        figures.append(
            bond_figures(
                recording,
                events[since:],
                positions,
                outcomes,
                _macd(recording, clock)[since:],
                returns,
            )
        )
    details = Details(
        [*assumptions(trial, market, start, resting=bool(matched)), *allocator.remarks(), *remarks],
        net_by_hour=_by_hour(holdings),
    )
    allocator = allocator.inner if isinstance(allocator, WithExits) else allocator
    if alone and isinstance(allocator, EachAlone):
        run = allocator.strategies[first.name]
        paper = run.paper_figures(events, decisions[first.name])
        details, own = (
            replace(details, diagnostics=run.diagnostics(), paper=paper),
            replace(own, paper=paper.figures if paper else None),
        )
    one_clock = alone and len(trial.wanted(first.name)) == 1
    tables = quoted_tables(market, held, holdings, clock if one_clock else None)
    return Findings([*figures, own], returns, details, tables)


def _end_to_end(parts: Sequence[Records]) -> Records:
    return parts[0] if len(parts) == 1 else joined(*parts)


def _as_held(targets: Targets, holdings: Mapping[str, Holding]) -> Targets:
    """Entry orders want no position, so theirs is the one held at the decision."""
    filled = {}
    for name, decisions in targets.decisions.items():
        if (matched := holdings[name].matched) and has_orders(decisions):
            by_orders = ~np.isnan(decisions["size"]) & np.isnan(decisions["enter"])
            filled[name] = held = decisions.copy()
            held["position"][by_orders] = to_hold(matched.standing, decisions["time"])[by_orders]
    return Targets(targets.decisions | filled) if filled else targets


def _order_remarks(trial: "QuotedTrial", recording: Recording, decisions: Records) -> list[str]:
    instrument = recording.calendar.instrument
    if not has_orders(decisions) or len(trial.wanted(instrument.name)) > 1:
        return []
    events = recording.clocks[trial.clocks[instrument.name]]
    return order_remarks(decisions, events[len(events) - len(decisions) :], instrument)


def _varied(trial: "QuotedTrial") -> list[str]:
    return [key for key, value in trial.own_settings.items() if isinstance(value, list)]


def _outcomes(
    trial: "QuotedTrial", market: Mapping[str, Recording], decisions: Mapping[str, Records]
) -> Outcomes:
    """The change after each decision, up to the clock's next time."""

    def changes(name: str) -> Floats:
        events, count = market[name].clocks[trial.clocks[name]], len(decisions[name])
        if len(trial.wanted(name)) > 1:  # its members decide at different times
            return np.full(count, np.nan)
        return next_returns(events, market[name].calendar.instrument)[len(events) - count :]

    shared = market[trial.instruments[0].name].shared
    key = Outcomes, *((name, len(one), *trial.wanted(name)) for name, one in decisions.items())
    if key not in shared:
        shared[key] = Outcomes(_end_to_end(list(map(changes, decisions))))
    outcomes: Outcomes = shared[key]
    return outcomes


def _macd(recording: Recording, clock: ClockSetting) -> Floats:
    if (key := ("macd", clock)) not in recording.shared:
        returns = past_returns(recording.clocks[clock], recording.calendar.instrument)
        recording.shared[key] = macd(returns)[0]
    line: Floats = recording.shared[key]
    return line


def _delayed(targets: Targets, *, resting: bool) -> Targets:
    """Each wish is sent at the next decision's time. Only resting orders are ever sent again."""
    delayed = {}
    for name, decisions in targets.decisions.items():
        rows = np.arange(len(decisions)) if resting else targets.changes[name]
        rows = rows[rows < len(decisions) - 1]
        delayed[name] = decisions.take(rows)
        delayed[name]["time"] = decisions["time"][rows + 1]
    return Targets(delayed)


def _by_hour(holdings: Mapping[str, Holding]) -> list[float] | None:
    if any((one.valuation.calendar.instrument.bar_length or 0) >= DAY for one in holdings.values()):
        return None
    totals = np.zeros(24)
    for one in holdings.values():
        np.add.at(totals, one.valuation.hours, one.net)
    return list(totals.tolist())


def _shares(holdings: Mapping[str, Holding], returns: Returns) -> list[Share]:
    profit, costs = float(returns.net.sum()), float((returns.gross - returns.net).sum())
    sums = {name: (float(one.gross.sum()), float(one.net.sum())) for name, one in holdings.items()}
    return [
        Share(
            name,
            len(holdings[name].trades),
            gross,
            net,
            gross - net,
            net / profit if profit else None,
            ratio(gross - net, costs),
            holdings[name].mean_exposure,
        )
        for name, (gross, net) in sums.items()
    ]
