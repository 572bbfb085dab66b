"""Small markets written out by hand, and short ways through the pipeline."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
from scipy.signal import lfilter

import edgeproof
from edgeproof.arrays import joined
from edgeproof.data.dataset import InstrumentData
from edgeproof.engine.accounting.account import InstrumentAccount
from edgeproof.engine.accounting.ledger import InstrumentLedger
from edgeproof.engine.decisions import Decisions
from edgeproof.engine.execution.broker import ExecutionConfig
from edgeproof.engine.execution.costs import CostModel
from edgeproof.engine.replay.recorder import Recorder
from edgeproof.engine.replay.recording import Recording
from edgeproof.market.contracts import Contract
from edgeproof.market.quotes import columns_of
from edgeproof.market.units import Distance
from edgeproof.performance.daily_returns import returns_of
from edgeproof.strategies.registry import strategy_named
from edgeproof.study.backtest.plan import BacktestPlan
from edgeproof.study.planner import Planner
from edgeproof.validation.walk_forward import decisions_from

MONDAY = datetime(2024, 1, 8, 10, tzinfo=UTC)


def nanoseconds(moment):
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000) * 10**6


def ticks(mids, seconds=None, spread=0.0, start=MONDAY):
    seconds = range(len(mids)) if seconds is None else seconds
    mids = np.array(mids, dtype=float)
    times = [start + timedelta(seconds=float(second)) for second in seconds]
    return pl.DataFrame({"time": times, "bid": mids - spread / 2, "ask": mids + spread / 2})


def cut_up(frame, sizes):
    """Pieces of the given sizes, over and over."""
    columns, first, turn = columns_of(frame.rechunk()), 0, 0
    while first < len(frame):
        size = sizes[turn % len(sizes)]
        yield {name: values[first : first + size] for name, values in columns.items()}
        first, turn = first + size, turn + 1


@dataclass
class Recorded:
    """A pass with one clock."""

    recording: Recording
    points: np.ndarray
    latency: int
    spread: Distance | None = None

    @property
    def fills(self):
        """The engine's fills, if each decision asks for a new position."""
        positions = np.arange(1.0, len(self.points) + 1)
        return ledger_of(self, positions, final=False).fills

    def __getattr__(self, name):
        whole = self.recording.full_sample
        return getattr(whole if hasattr(whole, name) else self.recording, name)


def recorded(frame, clock, name="EURUSD", sizes=(10**9,), spread=None, latency=0, **options):
    prices = edgeproof.read({name: frame}, **options)
    spread = None if spread is None else Distance.parse(spread)
    recorder = Recorder(prices.calendar, spread, [(clock, latency)])
    recording = recorder.record(cut_up(prices.frame, sizes))
    return Recorded(recording, recording.clocks[clock], latency, spread)


@dataclass
class Account:
    ledger: InstrumentLedger
    trades: np.ndarray
    daily: pl.DataFrame


def ledger_of(passed, positions, commission="0", carry=None, final=True):
    """Post the holding of `positions` from the first decision times on."""
    instrument = passed.calendar.instrument
    times = passed.points["time"][: len(positions)]
    decisions = decisions_from(0, times, 0.0, np.array(positions, dtype=float)[: len(times)])
    costs = {"spread": passed.spread, "commission": Distance.parse(commission)}
    contract = replace(Contract.implied_by(instrument), **costs)
    account = InstrumentAccount(CostModel(instrument, contract), ExecutionConfig(0, passed.latency))
    recording = replace(passed.recording, data=InstrumentData(carry))
    return account.feed(Decisions.of(decisions), recording, final=final)


def account_of(passed, positions, commission="0", carry=None):
    ledger = ledger_of(passed, positions, commission, carry)
    return Account(ledger, ledger.trades, returns_of({"x": ledger}).frame())


def quick(name):
    """A SPEC for a registered strategy that makes many decisions with little effort."""
    light = {"delta": "4pip", "epochs": 3, "generations": 2, "population": 4, "trees": 20}
    fields = strategy_named(name).Parameters.model_fields
    values = ",".join(f"{key}={value}" for key, value in light.items() if key in fields)
    return f"{name}:{values}" if values else name


def live(data, spec, sizes, name="EURUSD", passes=None, **settings):
    """The decisions and deals of a trial that is fed its instruments' frames in pieces.

    Calls on the same data and sizes may share a dict of `passes`, as trials on one clock do.
    """
    frames = data if isinstance(data, dict) else {name: data}
    batch, trial = BacktestPlan(frames, [spec], settings).expand(Planner())[-1]
    passes = {} if passes is None else passes
    key = (
        trial.setup.may_rest_orders,
        *(frozenset(trial.setup.wanted(one)) for one in batch.dataset.instruments),
    )
    if key not in passes:
        passes[key] = list(_news(batch.dataset, trial, sizes))
    engine, decisions, deals = trial.engine({}, trial.start((0, 2**62))), [], []
    for market in passes[key]:
        targets, ledgers = engine.feed(market)
        decisions += [own.records for own in targets.decisions.values()]
        deals += [ledger.fills.quotes for ledger in ledgers.values()]
    return tuple(np.sort(joined(*parts)) for parts in (decisions, deals))


def _news(dataset, trial, sizes):
    recorders = {
        name: Recorder(
            prices.calendar,
            trial.setup.settings.spread,
            trial.setup.wanted(name),
            dataset.data_of(name),
            keeps_path=trial.setup.may_rest_orders,
        )
        for name, prices in dataset.instruments.items()
    }
    pieces = (cut_up(prices.frame, sizes) for prices in dataset.instruments.values())
    for turn in zip(*pieces, strict=True):
        news = [one.feed(piece) for one, piece in zip(recorders.values(), turn, strict=True)]
        if any(news):
            pairs = zip(recorders.items(), news, strict=True)
            yield {name: new or one.nothing() for (name, one), new in pairs}


def bars(closes, opens=None, every=timedelta(hours=1), start=MONDAY, **columns):
    """Each bar opens at the close before it, unless `opens` says otherwise."""
    closes = np.array(closes, dtype=float)
    opens = np.r_[closes[0], closes[:-1]] if opens is None else np.array(opens, dtype=float)
    times = pl.datetime_range(start, start + every * (len(closes) - 1), every, eager=True)
    prices = {"open": opens, "high": np.fmax(opens, closes), "low": np.fmin(opens, closes)}
    return pl.DataFrame({"time": times, **prices, "close": closes, **columns})


def echoing(count, coefficient=0.0, lag=1, seed=0, **settings):
    """Bars whose return is `coefficient` times the one `lag` bars before, plus noise."""
    shocks = 0.001 * np.random.default_rng(seed).standard_normal(count)
    returns = lfilter([1.0], [1.0, *[0.0] * (lag - 1), -coefficient], shocks)
    return bars(100 * np.cumprod(1 + returns), **settings)
