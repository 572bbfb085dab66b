"""A rule that is called bar by bar, against its vector twin and a longhand walk."""

from collections import deque
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import edgeproof
from edgeproof import BarStrategy, Orders
from markets import echoing, live

CLOSE = pl.col("close")
BARS = echoing(900, 0.1).with_columns(pl.col(pl.Float64).round(3))
BARS = BARS.with_columns(pl.col("high") + 0.02, pl.col("low") - 0.02)
ROLLING = BARS.with_columns(
    pl.col(pl.Float64) + 3 * (pl.int_range(900) // 200), contract=pl.int_range(900) // 200
)
PYRAMID = Path(__file__).parents[2] / "examples" / "pyramid.py"


class Momentum(BarStrategy):
    def __init__(self, span=5, stop=None):
        self.closes = deque(maxlen=span + 1)
        self.stop = stop

    def on_bar(self, bar, account):
        self.closes.append(bar.close)
        side = np.sign(round(bar.close / self.closes[0] - 1, 9)) * (len(self.closes) > 5)
        return Orders(position=side, stop_loss=self.stop) if self.stop else side


def momentum(frame, span=5, stop=None):
    side = CLOSE.pct_change(span).round(9).sign()
    return frame.select(position=side, stop_loss=stop) if stop else side


class Breakout(BarStrategy):
    def on_bar(self, bar, account):
        return Orders(
            buy_stop=bar.high + 0.05, sell_stop=bar.low - 0.05, take_profit=0.2, stop_loss=0.1
        )


def breakout(frame):
    entries = {"buy_stop": pl.col("high") + 0.05, "sell_stop": pl.col("low") - 0.05}
    return frame.select(**entries, take_profit=0.2, stop_loss=0.1)


@pytest.mark.parametrize("data", [BARS, ROLLING], ids=["plain", "rolls"])
@pytest.mark.parametrize(
    ("twins", "settings"),
    [
        ((Momentum, momentum), {}),
        ((Momentum, momentum), {"bars": "2h", "latency": "1h", "trailing_stop": 0.15}),
        ([edgeproof.grid(rule, stop=[0.1]) for rule in (Momentum, momentum)], {}),
        ((Breakout, breakout), {"flat_at": "20:00"}),
    ],
)
def test_it_equals_its_vector_twin(data, twins, settings):
    by_bar, by_vector = edgeproof.run(
        {"x": data}, twins, spread=0.01, start=0, debug=True, **settings
    )
    assert len(by_bar.trades) > 20
    assert_frame_equal(*(trial.trades.drop("trial", "strategy") for trial in (by_bar, by_vector)))


def longhand_pyramid(frame, step, lookback, limit, half_spread):
    """Give the total profit, and how many times the stop and the daily limit ended a trade."""
    cash = units = yesterday = last_add = 0.0
    held = wanted = stops = limits = 0
    stop = day = None
    closes = []

    def deal(thirds, mid):
        nonlocal cash, units, held
        bought = thirds / 3 / mid - units
        cash -= bought * mid + abs(bought) * half_spread
        units += bought
        held = thirds

    for time, opening, high, low, close in frame.rows():
        if time.date() != day:
            day = time.date()
            yesterday = cash + units * (closes[-1] if closes else 0)
        if wanted != held:
            deal(wanted, opening)
        if held and (low - half_spread <= stop if held > 0 else high + half_spread >= stop):
            deal(0, stop + np.sign(held) * half_spread)
            wanted = 0
            stops += 1
        recent = closes[-lookback:]
        side = (close > max(recent)) - (close < min(recent)) if len(recent) == lookback else 0
        closes.append(close)
        if cash + units * close - yesterday <= -limit:
            limits += bool(held)
            wanted = 0
        elif (not held and side) or (
            0 < abs(held) < 3 and np.sign(held) * (close - last_add) >= step
        ):
            wanted = held + int(np.sign(held) or side)
            last_add = close
            stop = close - 2 * step * np.sign(wanted)
    deal(0, closes[-1])
    return cash, stops, limits


def test_the_pyramid_equals_a_longhand_walk():
    frame = echoing(3000, 0.1, seed=2).with_columns((pl.col(pl.Float64) / 100).round(7))
    spec = f"{PYRAMID}:Pyramid:step=10,lookback=8,daily_loss=0.001"
    (trial,) = edgeproof.run({"x": frame}, spec, spread=0.0001, start=0, jobs=1, debug=True)
    profit, stops, limits = longhand_pyramid(frame, 0.001, 8, 0.001, 0.00005)
    assert min(stops, limits) > 10
    assert len(trial.trades.filter(exit_reason="stop_loss")) == stops
    assert trial.net_return == pytest.approx(profit, abs=1e-9)


class TimeStop(BarStrategy):
    def on_bar(self, bar, account):
        if account.bars_held >= 3:
            return 0
        if not account.position and bar.close > bar.open:
            return Orders(position=0.5, target_price=bar.close + 0.15)
        return None


def test_its_account_is_the_ledgers():
    told = []
    fills = []

    class Telling(TimeStop):
        def on_bar(self, bar, account):
            told.append((bar.time, account.profit))
            return super().on_bar(bar, account)

        def on_fill(self, fill):
            fills.append(fill)

    (trial,) = edgeproof.run(
        {"x": BARS}, Telling, spread=0.01, commission="1bp", start=0, debug=True
    )
    at_midnight = [profit for time, profit in told[: len(BARS)] if time.hour == 23]
    daily = trial.returns["net_return"].cum_sum()
    assert at_midnight == pytest.approx(daily[: len(at_midnight)].to_list(), abs=1e-10)
    trades = trial.trades[:-1]
    assert [fill.price for fill in fills[: 2 * len(trades) : 2]] == pytest.approx(
        trades["entry_price"].to_list()
    )
    assert (trades["exit_time"] - trades["entry_time"]).max() == timedelta(hours=3)
    assert set(trades["exit_reason"]) == {"signal", "take_profit"}


@pytest.mark.parametrize("data", [BARS, ROLLING], ids=["plain", "rolls"])
@pytest.mark.parametrize("spec", [TimeStop, f"{PYRAMID}:Pyramid:step=1000,lookback=8"])
def test_pieces_of_any_size_and_a_later_future_change_nothing(data, spec):
    whole, pieces, cut = (
        live(frame, spec, sizes, name="x", spread=0.01, start="2024-01-12")[1].tolist()
        for frame, sizes in ((data, [10**6]), (data, [1, 70, 2, 31]), (data[:600], [10**6]))
    )
    assert len(cut) > 20
    assert whole == pieces
    assert whole[: len(cut) - 1] == cut[:-1]


def test_signal_and_paper_follow_it(tmp_path):
    spec = f"{PYRAMID}:Pyramid:step=1000,lookback=8"
    study = edgeproof.run(
        {"x": BARS[:700]}, spec, spread=0.01, start="2024-01-12", out=tmp_path, jobs=1
    )
    paper = edgeproof.Paper(study, spec)
    stops = 0
    for row in range(700, 730):
        paper.quotes(BARS[row])
        (signal,) = edgeproof.signal(study, {"x": BARS[699 : row + 1]})
        assert (signal.position, signal.orders) == (paper.position, paper.orders["x"])
        assert bool(signal.position) == any(order.price for order in signal.orders)
        stops += len(signal.orders)
    assert stops > 5


def test_one_instance_can_trade_a_portfolio():
    @edgeproof.portfolio
    class Follower(BarStrategy):
        side = 0

        def on_bar(self, bar, account):
            if bar.symbol == "a":
                self.side = np.sign(bar.close - bar.open)
            return self.side * (bar.symbol == "b")

    (trial,) = edgeproof.run({"a": BARS, "b": echoing(900, seed=5)}, Follower, spread=0, start=0)
    followed = trial.decisions.filter(instrument="b")["position"]
    assert followed.to_list() == (BARS["close"] - BARS["open"]).sign().to_list()


def test_data_that_it_holds_is_doubted_and_its_errors_name_the_line():
    ahead = dict(BARS.select("time", CLOSE.diff().shift(-1).sign()).rows())

    class Peeking(BarStrategy):
        def on_bar(self, bar, account):
            return ahead.get(bar.time)

    class Wrong(BarStrategy):
        def on_bar(self, bar, account):
            return bar.closing

    class Wordy(BarStrategy):
        def on_bar(self, bar, account):
            return "long"

    rules = [Peeking, Wrong, Wordy]
    peeking, wrong, wordy = edgeproof.run({"x": BARS}, rules, spread=0, start=0, simulated=True)
    assert (peeking.verdict, peeking.unaudited_data) == ("unproven", ["ahead"])
    assert "test_bar_by_bar.py, line" in wrong.error
    assert "Wordy.on_bar returned a str" in wordy.error


@pytest.mark.parametrize("level", ["stop_price", "target_price"])
@pytest.mark.parametrize("with_the_entry", [True, False])
def test_a_level_that_the_market_has_passed_fills_at_the_market(level, with_the_entry):
    class Mistaken(BarStrategy):
        def on_bar(self, bar, account):
            wrong = {level: bar.close * (1.05 if level == "stop_price" else 0.95)}
            if account.position:
                return Orders(**wrong)
            return Orders(position=1, **(wrong if with_the_entry else {}))

    trades = edgeproof.run({"x": BARS}, Mistaken, spread=0, start=0).trades[:-1]
    opens = trades.join(
        BARS.cast({"time": trades["exit_time"].dtype}), left_on="exit_time", right_on="time"
    )
    assert len(opens) == len(trades) > 400
    assert opens["exit_price"].to_list() == opens["open"].to_list()


def test_a_list_in_its_class_is_not_shared_between_trials():
    class Slip(BarStrategy):
        closes = []  # noqa: RUF012 - the slip

        def __init__(self, span):
            self.span = span

        def on_bar(self, bar, account):
            self.closes.append(bar.close)
            return len(self.closes) > 600 and bar.close > self.closes[-self.span]

    def made(*spans):
        study = edgeproof.run({"x": BARS}, edgeproof.grid(Slip, span=spans), spread=0, start=0)
        return study[-1].net_return

    assert made(3, 5) == made(5) != 0
    assert not Slip.closes
