"""From a finished backtest to its figures and tables."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias, TypeVar

import numpy as np

from edgeproof.arrays import Floats, Records, joined
from edgeproof.engine.accounting.account import Ledgers
from edgeproof.engine.accounting.ledger import InstrumentLedger
from edgeproof.engine.allocation.blend import Blend
from edgeproof.engine.allocation.each_alone import EachAlone
from edgeproof.engine.allocation.exits import WithExits
from edgeproof.engine.allocation.spreads import WithSpreads
from edgeproof.engine.decisions import Decisions
from edgeproof.engine.execution.order_checks import order_remarks
from edgeproof.engine.replay.recording import Recording, Recordings
from edgeproof.engine.strategy import ClockSetting, LearningStrategy
from edgeproof.features.indicators import macd, past_returns
from edgeproof.market.units import DAY, format_duration
from edgeproof.performance.bond_paper import bond_figures
from edgeproof.performance.daily_returns import (
    plain_returns,
    portfolio_bets,
    returns_of,
)
from edgeproof.performance.price_evidence import spike_gains
from edgeproof.stats.measures import (
    Outcomes,
    direction_figures,
    periods_per_year,
    ratio,
    return_figures,
    sharpe_and_error,
    trade_figures,
)
from edgeproof.stats.returns import Returns
from edgeproof.stats.verdict import could_pass
from edgeproof.study.backtest.account_figures import account_figures
from edgeproof.study.backtest.assumptions import assumptions
from edgeproof.study.backtest.curve_profit import curve_profit
from edgeproof.study.backtest.data_faults import unpaid_gaps
from edgeproof.study.backtest.experiments import followed_series
from edgeproof.study.backtest.setup import BacktestSetup
from edgeproof.study.backtest.tables import decision_times, tables_of
from edgeproof.study.store.results import Details, MarketFigures, Share
from edgeproof.study.store.tables import TIMES
from edgeproof.study.strategy_trial import EngineRun
from edgeproof.study.trial import TrialOutput
from edgeproof.validation.samples import next_returns

T = TypeVar("T")
_Run: TypeAlias = EngineRun[Recordings, Ledgers]
_ENDLESS_WARM_UP = 2**62


def backtest_output(setup: BacktestSetup, run: _Run) -> TrialOutput:
    data = run.data
    ledgers = run.postings
    first = setup.instruments[0]
    alone = len(data) == 1
    on_bars = bool(setup.bar_length(first))
    decisions = {name: _as_held(run.targets.decisions[name], ledgers[name]) for name in data}
    remarks = [line for name in data for line in _order_remarks(setup, data[name], decisions[name])]
    returns = _with_its_doubts(setup, run, decisions)
    positions = _end_to_end([decisions[name]["position"] for name in data])
    outcomes = _outcomes(setup, data, decisions)
    trades = _end_to_end([ledger.trades for ledger in ledgers.values()])
    figures: list[object] = [
        direction_figures(positions, outcomes),
        trade_figures(trades, first.pip if alone else None),
        return_figures(returns.days, returns.gross, returns.net),
        _market_figures(setup, run, decisions, returns),
        _best_case_figures(setup, run, returns),
        curve_profit(ledgers),
        *account_figures(setup, run, returns),
    ]
    if on_bars:
        late = plain_returns(setup.account(run.start).feed(run.targets.delayed(), data, final=True))
        returns = replace(returns, late=late.net)
        figures.append(_late_figures(late))
    recording = data[first.name]
    clock = setup.clocks[first.name]
    events = recording.clocks[clock]
    if on_bars and alone and not setup.members:
        since = len(events) - len(positions)
        trend = _macd(recording, clock)[since:]
        figures.append(bond_figures(recording, events[since:], positions, outcomes, trend, returns))
    allocator = run.engine.allocator
    resting = any(ledger.fills.resting for ledger in ledgers.values())
    details = Details(
        [*assumptions(setup, data, run.start, resting=resting), *allocator.remarks(), *remarks],
        net_by_hour=_net_by_hour(ledgers),
        last_marks={name: int(data[name].marks["time"][-1]) for name in data},
        quoted=all(instrument.has_ask for instrument in setup.instruments),
    )
    if isinstance(allocator, Blend):
        figures.append(MarketFigures(correlations=allocator.correlations()))
    while isinstance(allocator, WithSpreads | WithExits):
        allocator = allocator.inner
    if alone and isinstance(allocator, EachAlone):
        strategy = allocator.strategies[first.name]
        paper = strategy.paper_figures(events, decisions[first.name])
        details = replace(details, diagnostics=strategy.diagnostics(), paper=paper)
        figures.append(MarketFigures(paper=paper.figures if paper else None))
    times = _once_a_clock(setup, data, decisions, TIMES, lambda: decision_times(data, decisions))
    return TrialOutput(figures, returns, details, {TIMES: times, **tables_of(decisions, ledgers)})


def _with_its_doubts(
    setup: BacktestSetup, run: _Run, decisions: Mapping[str, Decisions]
) -> Returns:
    """Give the returns. A trial that no study could pass is spared the doubts."""
    ledgers = run.postings
    if not (setup.is_judged_in_part or could_pass(plain_returns(ledgers).net)):
        return returns_of(ledgers, doubted="reported")
    followed = followed_series(setup, run, decisions)
    return returns_of(ledgers, followed, doubted="all" if setup.is_judged_in_part else "gains")


def _market_figures(
    setup: BacktestSetup, run: _Run, decisions: Mapping[str, Decisions], returns: Returns
) -> MarketFigures:
    data = run.data
    ledgers = run.postings
    first = setup.instruments[0]
    length = setup.bar_length(first)
    undecided = warm_up = 0
    if isinstance(learner := setup.strategy(first), LearningStrategy):
        undecided = sum(int(np.isnan(decisions[name]["forecast"]).sum()) for name in data)
        warm_up = min(learner.lookback + learner.fewest_rows + 1, _ENDLESS_WARM_UP)
    spiked = [recording.whole.spiked for recording in data.values()]
    spike_return = float(sum(spike_gains(ledger).sum() for ledger in ledgers.values()))
    return MarketFigures(
        before_carry=any(
            (recording.instrument.is_fx and not recording.data.carry)
            or unpaid_gaps(recording, run.start)
            for recording in data.values()
        ),
        clock=str(setup.clocks[first.name]),
        bars=format_duration(length) if length and "bars" not in setup.varied_settings else None,
        points=sum(len(data[name].clocks[setup.clocks[name]]) for name in data),
        undecided=undecided,
        warm_up=warm_up,
        bets=portfolio_bets({name: decisions[name]["position"] for name in data}, ledgers),
        buy_and_hold_return=0.0 if returns.hold is None else float(returns.hold.sum()),
        spikes=sum(int(quotes["first"][quotes["time"] >= run.start].sum()) for quotes in spiked),
        spike_return=spike_return,
        spike_share=ratio(spike_return, returns.gross.sum()),
        instruments=_shares(ledgers, returns) if setup.is_portfolio else None,
    )


def _best_case_figures(setup: BacktestSetup, run: _Run, returns: Returns) -> MarketFigures:
    """Deal resting orders again, with the better reading of each bar that leaves a choice."""
    states = [ledger.fills.resting for ledger in run.postings.values() if ledger.fills.resting]
    if not states:
        return MarketFigures()
    ambiguous = sum(state.ambiguous_bars for state in states)
    if ambiguous:
        account = setup.account(run.start, best_case=True)
        returns = plain_returns(account.feed(run.targets, run.data, final=True))
    return MarketFigures(ambiguous_bars=ambiguous, hopeful_net_return=float(returns.net.sum()))


def _late_figures(late: Returns) -> MarketFigures:
    estimate = sharpe_and_error(late.net)
    return MarketFigures(
        late_gross_return=float(late.gross.sum()),
        late_net_return=float(late.net.sum()),
        late_sharpe=estimate and estimate[0] * math.sqrt(periods_per_year(late.days) or 0),
    )


def _end_to_end(parts: Sequence[Records]) -> Records:
    return parts[0] if len(parts) == 1 else joined(*parts)


def _as_held(decisions: Decisions, ledger: InstrumentLedger) -> Decisions:
    """Entry orders want no position, so give them the one that was held at the decision."""
    resting = ledger.fills.resting
    if not (resting and "size" in decisions.columns):
        return decisions
    by_orders = ~np.isnan(decisions["size"]) & np.isnan(decisions["enter"])
    return decisions.with_columns(position=np.where(by_orders, resting.held, decisions["position"]))


def _order_remarks(setup: BacktestSetup, recording: Recording, decisions: Decisions) -> list[str]:
    clocks = setup.clocks_of(recording.instrument.name)
    if not decisions.has_orders or len(clocks) > 1:
        return []
    events = recording.events_behind(decisions, clocks)
    return order_remarks(decisions, events, recording.instrument)


def _once_a_clock(
    setup: BacktestSetup,
    data: Recordings,
    decisions: Mapping[str, Decisions],
    what: object,
    make: Callable[[], T],
) -> T:
    """Make something that depends only on when a trial decides, once for all such trials."""
    if any(len(setup.clocks_of(name)) > 1 for name in data):
        return make()
    first, *others = data.values()
    when = ((name, len(decisions[name]), setup.clocks[name]) for name in decisions)
    return first.cache.get((what, *when), make, others)


def _outcomes(
    setup: BacktestSetup, data: Recordings, decisions: Mapping[str, Decisions]
) -> Outcomes:
    """Give the change after each decision, up to the clock's next time."""

    def changes(name: str) -> Floats:
        count = len(decisions[name])
        if len(setup.clocks_of(name)) > 1:  # its members decide at different times
            return np.full(count, np.nan)
        events = data[name].clocks[setup.clocks[name]]
        return next_returns(events, data[name].instrument)[len(events) - count :]

    def outcomes() -> Outcomes:
        return Outcomes(_end_to_end([changes(name) for name in decisions]))

    return _once_a_clock(setup, data, decisions, Outcomes, outcomes)


def _macd(recording: Recording, clock: ClockSetting) -> Floats:
    def line() -> Floats:
        return macd(past_returns(recording.clocks[clock], recording.instrument))[0]

    return recording.cache.get((macd, clock), line)


def _net_by_hour(ledgers: Ledgers) -> list[float] | None:
    totals = np.zeros(24)
    for ledger in ledgers.values():
        if (ledger.valuation.calendar.instrument.bar_length or 0) >= DAY:
            return None
        np.add.at(totals, ledger.valuation.hours, ledger.net)
    return list(totals.tolist())


def _shares(ledgers: Ledgers, returns: Returns) -> list[Share]:
    profit = float(returns.net.sum())
    costs = float((returns.gross - returns.net).sum())
    shares = []
    for name, ledger in ledgers.items():
        gross = float(ledger.gross.sum())
        net = float(ledger.net.sum())
        shares.append(
            Share(
                instrument=name,
                trades=len(ledger.trades),
                gross_return=gross,
                net_return=net,
                cost=gross - net,
                profit_share=net / profit if profit else None,
                cost_share=ratio(gross - net, costs),
                mean_exposure=ledger.mean_exposure,
            )
        )
    return shares
