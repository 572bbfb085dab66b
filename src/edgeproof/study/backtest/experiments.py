"""Experiments on a finished backtest: change what it should not need, and see what it then does."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from edgeproof.arrays import Floats, dot, joined
from edgeproof.data.exogenous import Series
from edgeproof.data.quality.smoothing import tamed
from edgeproof.engine.accounting.account import Ledgers
from edgeproof.engine.decisions import Decisions
from edgeproof.engine.orders import ENTRIES, EXITS
from edgeproof.engine.replay.recording import Recording, Recordings
from edgeproof.engine.strategy import Inputs
from edgeproof.engine.targets import Targets
from edgeproof.errors import StrategyError
from edgeproof.performance.daily_returns import returns_of
from edgeproof.performance.subjects import Followed, Reruns
from edgeproof.stats.returns import Returns
from edgeproof.stats.verdict import could_pass
from edgeproof.strategies.user.hidden_data.file_watch import Watch, watched
from edgeproof.strategies.user.hidden_data.held_numbers import HeldNumbers
from edgeproof.study.backtest.setup import BacktestSetup
from edgeproof.study.strategy_trial import EngineRun, Findings

_Run = EngineRun[Recordings, Ledgers]
_PRICES = ("price", "adjustment", "spread", "open", "high", "low")
_MOST_COLUMNS_NAMED = 8
_FEWEST_VALUES = 30
_CLEAR = 3.0
_MOST_CHANGE_OF_A_LEVEL = 0.5
"""A series is like a price if its changes have less than this share of its level's deviation."""


def experiments(setup: BacktestSetup, run: _Run, returns: Returns, watch: Watch) -> Findings:
    """Find what a user's strategy rests on that the audit can't cut."""
    wholly = [f"the column {name}" for name in _columns_used(setup, run)]
    held = HeldNumbers.of(watch.functions, run.start, max(map(len, run.targets.decisions.values())))
    wholly += held.out_of_reach
    scrambled = None
    if held.names and not wholly:
        with watched() as rerun:
            rerun.scrambles_from = run.start
            try:
                targets = _targets(setup, run, run.data)
            except Exception:  # it may have answered with what stands in for an object
                targets = None
            scrambled = _returns_if_other(setup, run, returns, targets)
    is_at_stake = setup.is_judged_in_part or could_pass(returns.net)
    rescaled = _rescaled(setup, run, returns) if is_at_stake else None
    reruns = Reruns(returns, scrambled, held.free_numbers, rescaled)
    return Findings(wholly, held.names if scrambled else [], reruns)


def _targets(setup: BacktestSetup, run: _Run, data: Recordings) -> Targets | None:
    """Decide again from the start. Give None if the user's code fails."""
    try:
        return setup.allocator(run.start).feed(data)
    except StrategyError:
        return None


def _are_alike(targets: Targets | None, real: Targets) -> bool:
    if targets is None:
        return False
    for name, decisions in real.decisions.items():
        other = targets.decisions[name]
        for column in (decisions.columns.keys() | other.columns.keys()) - {"forecast"}:
            if not np.allclose(other[column], decisions[column], 1e-6, 1e-9, equal_nan=True):
                return False
    return True


def _returns_if_other(
    setup: BacktestSetup, run: _Run, returns: Returns, targets: Targets | None
) -> Returns | None:
    """Give what some targets make, or None if they are the run's own. Code that fails makes 0."""
    if targets is None:
        nothing = np.zeros(len(returns))
        return Returns(returns.days, nothing, nothing, timing=nothing)
    if _are_alike(targets, run.targets):
        return None
    ledgers = setup.account(run.start).feed(targets, run.data, final=True)
    return returns_of(ledgers, doubted="none")


def _columns_used(setup: BacktestSetup, run: _Run) -> list[str]:
    """Name the extra columns that change a decision, of those not said to be known in time."""
    names = sorted({name for recording in run.data.values() for name in recording.data.undeclared})

    def matter(columns: Collection[str]) -> bool:
        data = {name: _with_shuffled(recording, columns) for name, recording in run.data.items()}
        return not _are_alike(_targets(setup, run, data), run.targets)

    if setup.spec.family.reads != Inputs.ALL or not names or not matter(names):
        return []
    if not 1 < len(names) <= _MOST_COLUMNS_NAMED:
        return names
    return [name for name in names if matter([name])] or names


def _with_shuffled(recording: Recording, columns: Collection[str]) -> Recording:
    random = np.random.default_rng(0)
    own = tuple(
        replace(series, values=random.permutation(series.values))
        if series.name in columns
        else series
        for series in recording.data.own
    )
    return replace(recording, data=replace(recording.data, own=own))


def _rescaled(setup: BacktestSetup, run: _Run, returns: Returns) -> Returns | None:
    """Decide on prices whose levels say nothing of where each history ends.

    Each instrument starts from another's first price, or if it is alone, from twice its own.
    """
    names = [name for name, recording in run.data.items() if _may_be_scaled(recording)]
    if setup.spec.family.reads != Inputs.ALL or not names:
        return None
    factors = dict.fromkeys(names, 2.0)
    if setup.spec.family.together and len(names) > 1:
        firsts = np.array([run.data[name].marks["bid"][0] for name in names])
        factors = dict(zip(names, (np.roll(firsts, 1) / firsts).tolist(), strict=True))
    data = {
        name: _scaled(recording, factors.get(name, 1.0)) for name, recording in run.data.items()
    }
    if targets := _targets(setup, run, data):
        prices = {*ENTRIES, *EXITS} - setup.exits.keys()
        decisions = targets.decisions
        targets = Targets(
            {name: _unscaled(decisions[name], prices, factors.get(name, 1.0)) for name in decisions}
        )
    return _returns_if_other(setup, run, returns, targets)


def _may_be_scaled(recording: Recording) -> bool:
    instrument = recording.instrument
    is_as_traded = instrument.has_contracts or instrument.has_ask or recording.data.kind == "pair"
    return not (is_as_traded or instrument.is_fx or instrument.is_yield)


def _scaled(recording: Recording, factor: float) -> Recording:
    clocks = {clock: joined(events) for clock, events in recording.clocks.items()}
    for events in clocks.values():
        for name in set(_PRICES) & set(events.dtype.names or ()):
            events[name] *= factor
    return replace(recording, clocks=clocks)


def _unscaled(decisions: Decisions, prices: Collection[str], factor: float) -> Decisions:
    names = [name for name in decisions.columns if name in prices]
    return decisions.with_columns(**{name: decisions[name] / factor for name in names})


def followed_series(
    setup: BacktestSetup, run: _Run, decisions: Mapping[str, Decisions]
) -> dict[str, Followed]:
    """Give each instrument's positions with the other markets that its strategy could follow."""
    family = setup.spec.family
    has_series = family.reads != Inputs.PRICES and setup.settings.with_
    if not (family.together or has_series):
        return {}
    markets = {}
    for name, recording in run.data.items():
        events = recording.events_on(setup.clocks_of(name))
        markets[name] = Series(name, events["time"], events["price"])
    followed = {}
    for name, recording in run.data.items():
        others = [markets[other] for other in markets if other != name and family.together]
        if has_series:
            others += filter(
                None, (_as_prices(each, markets[name]) for each in recording.data.outside)
            )
        times = decisions[name].times
        followed[name] = Followed(
            run.postings[name],
            times + setup.settings.latency,
            decisions[name]["position"],
            markets[name].at(times),
            [series.at(times) for series in others],
        )
    return followed


def _as_prices(series: Series, market: Series) -> Series | None:
    """Give a series as prices, if it is like prices, or like returns on the same news."""
    if not series.timed_by_its_feed or len(series.values) < _FEWEST_VALUES:
        return None
    values: Floats = series.values.astype(float)
    if np.diff(values).std() < _MOST_CHANGE_OF_A_LEVEL * values.std():
        return series
    changes = np.nan_to_num(np.diff(market.at(series.known)))
    together = dot(tamed(changes), tamed(values[1:])) / math.sqrt(len(changes))
    return replace(series, values=values.cumsum()) if abs(together) > _CLEAR else None
