"""A whole study of a bar-by-bar rule on a million bars, against peers with the same rule."""

from collections import deque
from collections.abc import Iterator
from datetime import datetime, timedelta
from tempfile import TemporaryDirectory

import backtesting
import numpy as np
import pandas as pd
import polars as pl
import raptorbt

import edgeproof
from benchmarks.measuring import Result, fastest

BARS = 1_000_000
SPAN = 60
HELD = 30


class Ours(edgeproof.BarStrategy):
    """Buy a rise of half a percent over an hour, and sell half an hour later."""

    def __init__(self):
        self.closes = deque(maxlen=SPAN)

    def on_bar(self, bar, account):
        self.closes.append(bar.close)
        if account.position:
            return 0 if account.bars_held >= HELD else None
        return 1 if bar.close > 1.005 * self.closes[0] else None


class Theirs(backtesting.Strategy):
    def init(self):
        self.closes = deque(maxlen=SPAN)
        self.held = 0

    def next(self):
        close = self.data.Close[-1]
        self.closes.append(close)
        if self.position:
            self.held += 1
            if self.held >= HELD:
                self.position.close()
        elif close > 1.005 * self.closes[0]:
            self.held = 0
            self.buy(size=1)


class Raptors(raptorbt.Strategy):
    def on_start(self, ctx):
        self.closes = deque(maxlen=SPAN)
        self.held = 0

    def on_bar(self, ctx):
        close = ctx.bar.close
        self.closes.append(close)
        if not ctx.is_flat:
            self.held += 1
            if self.held >= HELD:
                self.close_position()
        elif close > 1.005 * self.closes[0]:
            self.held = 0
            self.enter(size_frac=0.1)


def market() -> pl.DataFrame:
    closes = 100 * np.exp(np.cumsum(4e-4 * np.random.default_rng(0).standard_normal(BARS)))
    opens = np.r_[closes[0], closes[:-1]]
    first = datetime(2020, 1, 1)
    times = pl.datetime_range(first, first + timedelta(minutes=BARS - 1), "1m", eager=True)
    edges = {"high": np.fmax(opens, closes), "low": np.fmin(opens, closes)}
    return pl.DataFrame({"time": times, "open": opens, **edges, "close": closes})


def measure() -> Iterator[Result]:
    frame = market()
    table = pd.DataFrame({column.name: column.to_numpy() for column in frame})
    table = table.set_index("time").rename(columns=str.title)
    trades = {}

    def ours() -> None:
        with TemporaryDirectory() as folder:
            study = edgeproof.run({"x": frame}, Ours, spread=0.001, start=0, out=folder, jobs=1)
            trades["ours"] = study.results[0].trades

    def theirs() -> None:
        test = backtesting.Backtest(table, Theirs, cash=1e6, spread=1e-5, finalize_trades=True)
        trades["theirs"] = test.run()["# Trades"]

    arrays = {name: frame[name].to_numpy() for name in ("open", "high", "low", "close")}
    arrays |= {"timestamps": frame["time"].dt.epoch("ns").to_numpy(), "volume": np.ones(BARS)}

    def raptors() -> None:
        config = raptorbt.BacktestConfig(initial_capital=1e6)
        raptorbt.run_strategies([Raptors()], {"x": arrays}, config, bar_stamp="close")

    mine, peers, raptor = fastest(ours, theirs, raptors, rounds=2)
    assert trades["ours"] == trades["theirs"], trades
    detail = f"{mine:.1f} s against {peers:.1f} s, {trades['ours']:,} trades"
    yield Result("speed over backtesting.py's", peers / mine, detail, at_least=2)

    yield Result("raptorbt's speed over backtesting.py's", peers / raptor, f"{raptor:.1f} s")
