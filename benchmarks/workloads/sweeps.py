"""A user's sweep of 400 long-or-flat crosses, from the call to the result, beside two peers.

All are held to one core. Ours audits, judges, and writes its folder and report. They only deal.
"""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import product
from multiprocessing import get_context
from tempfile import TemporaryDirectory, mkdtemp
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import raptorbt
import vectorbt
from arch.bootstrap import StepM

import edgeproof
from benchmarks.measuring import Result, fastest
from edgeproof.api import studies
from edgeproof.engine.loop import Engine
from edgeproof.strategies.user.functions import FunctionDecider
from edgeproof.study import strategy_trial
from edgeproof.study.backtest.trial import Backtest
from edgeproof.study.run import runner

FAST = range(2, 42, 2)
SLOW = range(50, 250, 10)
HALF_SPREAD = 0.5e-4


def cross(bars, fast, slow):
    return bars["close"].rolling_mean(fast) > bars["close"].rolling_mean(slow)


def cross_in_points(bars, fast, slow):
    """A threshold in points depends on the scale of prices, so each contract needs a call."""
    gap = bars["close"].rolling_mean(fast) - bars["close"].rolling_mean(slow)
    return gap > 0.1


def random_bars(count: int, every: timedelta, seed: int = 0) -> pl.DataFrame:
    steps = np.random.default_rng(seed).standard_t(5, (count, 4)) * 0.002
    path = 100 * np.exp(np.cumsum(steps * (every / timedelta(days=1)) ** 0.5)).reshape(count, 4)
    start = datetime(2000, 1, 3, tzinfo=UTC)
    times = pl.datetime_range(start, start + every * (count - 1), every, eager=True)
    prices = {"open": path[:, 0], "high": path.max(1), "low": path.min(1), "close": path[:, 3]}
    return pl.DataFrame({"time": times} | {k: v.round(4) for k, v in prices.items()})


def with_rolls(bars: pl.DataFrame) -> pl.DataFrame:
    """The same market as a future, whose price steps by 0.5% into each quarter's contract."""
    contract = pl.col("time").dt.truncate("1q").rle_id()
    prices = pl.col("open", "high", "low", "close") * 0.995**contract
    return bars.with_columns(prices.round(4), contract=contract)


def ours(bars: pl.DataFrame, rule, home: str, **settings) -> edgeproof.StudyResult:
    grid, folder = edgeproof.grid(rule, fast=FAST, slow=SLOW), mkdtemp(dir=home)
    study = edgeproof.run(
        {"BUND": bars}, grid, spread="1bp", start=0, jobs=1, out=folder, **settings
    )
    assert study.summary["sharpe"].count() == len(FAST) * len(SLOW)
    return study


def with_raptorbt(bars: pl.DataFrame, *, keeps_returns: bool = False) -> list[np.ndarray]:
    arrays = {name: bars[name].to_numpy() for name in ("open", "high", "low", "close")}
    arrays |= {"timestamps": bars["time"].dt.epoch("ns").to_numpy(), "volume": np.ones(len(bars))}
    config = raptorbt.BacktestConfig(initial_capital=1e6, fees=HALF_SPREAD)
    kept = []
    for fast, slow in product(FAST, SLOW):
        is_long = cross(bars, fast, slow).fill_null(False).to_numpy()
        result = raptorbt.run_single_backtest(
            **arrays, entries=is_long, exits=~is_long, config=config
        )
        kept.append(result.returns() if keeps_returns else result.metrics.sharpe_ratio)
    return kept


def with_raptorbt_and_a_test(bars: pl.DataFrame) -> None:
    """Correct for the 400 tries with arch's step-down test, at its default of 1,000 draws."""
    losses = -np.column_stack(with_raptorbt(bars, keeps_returns=True))
    StepM(np.zeros(len(losses)), losses, seed=0).compute()


def with_vectorbt(bars: pl.DataFrame, batch: int) -> None:
    opens = pd.Series(bars["open"].to_numpy())
    close = pd.Series(bars["close"].to_numpy())
    pairs = list(product(FAST, SLOW))
    for first in range(0, len(pairs), batch):
        fast_spans, slow_spans = zip(*pairs[first : first + batch], strict=True)
        fast = vectorbt.MA.run(close, list(fast_spans), short_name="fast")
        slow = vectorbt.MA.run(close, list(slow_spans), short_name="slow")
        is_long = fast.ma_above(slow).vbt.fshift(1, False)
        book = vectorbt.Portfolio.from_signals(
            close, is_long, ~is_long, price=opens, slippage=HALF_SPREAD, freq="1h"
        )
        book.sharpe_ratio(), book.max_drawdown(), book.total_return(), book.trades.win_rate()


def shares_of_the_time(bars: pl.DataFrame, home: str) -> dict[str, float]:
    """Give the share of a sweep that each of its stages takes."""
    stages = {
        "audits": (strategy_trial, "audit"),
        "the rule's own calls": (FunctionDecider, "feed"),
        "dealing and figures": (Backtest, "output"),
        "first dealing": (Engine, "feed"),
        "the verdict": (runner, "judged"),
        "the report": (studies, "_documents"),
        "the three tables": (studies, "publish"),
    }
    seconds = Counter[str]()

    def timed(stage: str, function: Callable) -> Callable:
        def timing(*arguments, **named):
            began = time.perf_counter()
            result = function(*arguments, **named)
            seconds[stage] += time.perf_counter() - began
            return result

        return timing

    with ExitStack() as stack:
        for stage, (owner, name) in stages.items():
            stack.enter_context(patch.object(owner, name, timed(stage, getattr(owner, name))))
        timed("all", ours)(bars, cross, home)
    seconds["dealing and figures"] += seconds.pop("first dealing") - seconds["the rule's own calls"]
    whole = seconds.pop("all")
    seconds["keeping the trials, and the rest"] = whole - seconds.total()
    return {stage: spent / whole for stage, spent in seconds.items()}


def measure() -> Iterator[Result]:
    """In a process that has one core from its start, so that no library starts more threads."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        with get_context("spawn").Pool(1) as pool:
            yield from pool.apply(_both_sizes)
    finally:
        os.sched_setaffinity(0, cores)


def _both_sizes() -> list[Result]:
    hourly = random_bars(100_000, timedelta(hours=1))
    daily = random_bars(6000, timedelta(days=1))
    return [
        *_side_by_side("100,000 hourly bars", hourly, batch=20, goal=1.5),
        *_side_by_side("6,000 daily bars", daily, batch=400, goal=0.25),
        _beside_a_test(daily),
        _cost_of_rolls("100,000 hourly bars", hourly, cross, 1.3),
        _cost_of_rolls("6,000 daily bars", daily, cross, 1.3),
        _cost_of_rolls("6,000 daily bars and a threshold in points", daily, cross_in_points),
    ]


def _cost_of_rolls(what: str, bars: pl.DataFrame, rule, target: float = np.inf) -> Result:
    with TemporaryDirectory() as home:
        jobs = [partial(ours, frame, rule, home) for frame in (with_rolls(bars), bars)]
        rolled, plain = fastest(*jobs, rounds=12 if np.isfinite(target) else 2)
    detail = f"{rolled:.2f} s against {plain:.2f} s"
    return Result(f"{what}, with rolls, times as slow", rolled / plain, detail, at_most=target)


def _side_by_side(what: str, bars: pl.DataFrame, batch: int, goal: float) -> Iterator[Result]:
    """`batch` is how many rules vectorbt is quickest to take at once."""
    with TemporaryDirectory() as home:
        mine, raptor, vector = fastest(
            partial(ours, bars, cross, home),
            partial(with_raptorbt, bars),
            partial(with_vectorbt, bars, batch),
            rounds=3,
        )
        shares = shares_of_the_time(bars, home)
    detail = f"{mine:.2f} s against {raptor:.2f} s"
    yield Result(f"{what}, speed over raptorbt's", raptor / mine, detail, at_least=goal)
    yield Result("  over vectorbt's", vector / mine, f"{vector:.2f} s")
    for stage, share in shares.items():
        yield Result(f"  share of the time in {stage}", round(share, 2))


def _beside_a_test(bars: pl.DataFrame) -> Result:
    with TemporaryDirectory() as home:
        (mine,) = fastest(partial(ours, bars, cross, home), rounds=1)
    began = time.perf_counter()
    with_raptorbt_and_a_test(bars)
    theirs = time.perf_counter() - began
    detail = f"{mine:.2f} s against {theirs:.1f} s"
    return Result("6,000 daily bars, speed over raptorbt with arch's StepM", theirs / mine, detail)
