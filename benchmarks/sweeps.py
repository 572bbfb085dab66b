"""A user's sweep of 400 moving-average crosses, from the call to the result, beside vectorbt.

Both sides are held to one core. Ours audits, judges, and writes its folder and report.
"""

import os
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import product
from multiprocessing import get_context
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import pandas as pd
import polars as pl
import vectorbt

import edgeproof
from benchmarks.measuring import Result, fastest

FAST, SLOW = range(2, 42, 2), range(50, 250, 10)


def cross(bars, fast, slow):
    return (bars["close"].rolling_mean(fast) - bars["close"].rolling_mean(slow)).sign()


def pandas_cross(bars: pd.DataFrame, fast, slow):
    return np.sign(bars["close"].rolling(fast).mean() - bars["close"].rolling(slow).mean())


def random_bars(count: int, every: timedelta, seed: int = 0) -> pl.DataFrame:
    steps = np.random.default_rng(seed).standard_t(5, (count, 4)) * 0.002
    path = 100 * np.exp(np.cumsum(steps * (every / timedelta(days=1)) ** 0.5)).reshape(count, 4)
    start = datetime(2000, 1, 3, tzinfo=UTC)
    times = pl.datetime_range(start, start + every * (count - 1), every, eager=True)
    prices = {"open": path[:, 0], "high": path.max(1), "low": path.min(1), "close": path[:, 3]}
    return pl.DataFrame({"time": times} | {k: v.round(4) for k, v in prices.items()})


def ours(bars: pl.DataFrame, rule, home: str) -> None:
    grid, folder = edgeproof.grid(rule, fast=FAST, slow=SLOW), mkdtemp(dir=home)
    study = edgeproof.run({"BUND": bars}, grid, spread="1bp", start=0, jobs=1, out=folder)
    assert study.summary["sharpe"].count() == len(FAST) * len(SLOW)


def least(bars: pl.DataFrame, home: str) -> Callable[[], None]:
    """A job with none of edgeproof in it: the calls of the rule that a sweep makes, on as many
    bars, and Polars writing each trial's times and positions."""
    calls = []

    def noted(seen, fast, slow):
        calls.append((len(seen), fast, slow))
        return cross(seen, fast, slow)

    ours(bars, noted, home)

    def job() -> None:
        whole = {}
        for rows, fast, slow in calls:
            positions = cross(bars.head(rows), fast, slow)
            if rows == len(bars):
                whole[fast, slow] = pl.DataFrame([bars["time"], positions])
        pl.concat(whole.values()).write_parquet(
            f"{home}/least.parquet", statistics=False, row_group_size=10**6, data_page_size=10**7
        )

    return job


def theirs(bars: pl.DataFrame, batch: int) -> None:
    close, opens = (pd.Series(bars[name].to_numpy()) for name in ("close", "open"))
    pairs = list(product(FAST, SLOW))
    for first in range(0, len(pairs), batch):
        fast, slow = (
            vectorbt.MA.run(close, list(windows), short_name=name)
            for windows, name in zip(
                zip(*pairs[first : first + batch], strict=True), "fs", strict=True
            )
        )
        long, short = (
            fast.ma_above(slow).vbt.fshift(1, False),
            fast.ma_below(slow).vbt.fshift(1, False),
        )
        book = vectorbt.Portfolio.from_signals(
            close, long, short, direction="both", price=opens, slippage=0.5e-4, freq="1h"
        )
        book.sharpe_ratio(), book.max_drawdown(), book.total_return(), book.trades.win_rate()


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
    hourly, daily = random_bars(100_000, timedelta(hours=1)), random_bars(6000, timedelta(days=1))
    return [
        *_side_by_side("100,000 hourly bars", hourly, (10, 20), 2),
        *_side_by_side("6,000 daily bars", daily, (100, 400), 1),
    ]


def _side_by_side(
    what: str, bars: pl.DataFrame, batches: tuple[int, ...], goal: int
) -> Iterator[Result]:
    with TemporaryDirectory() as home:
        jobs = [partial(ours, bars, rule, home) for rule in (cross, pandas_cross)]
        jobs += [least(bars, home), *(partial(theirs, bars, batch) for batch in batches)]
        polars, pandas, floor, *peers = fastest(*jobs, rounds=2)
    for name, seconds, target in (("Polars", polars, goal), ("pandas", pandas, 1)):
        detail = f"{seconds:.1f} s against {min(peers):.1f} s"
        yield Result(
            f"{what}, {name}, times as fast", min(peers) / seconds, detail, at_least=target
        )
    yield Result(f"{what}, the rule and Polars alone", min(peers) / floor, f"{floor:.2f} s")
