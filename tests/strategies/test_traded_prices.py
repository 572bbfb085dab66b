"""Users' code sees prices as a trader saw them that day, against that definition written out."""

from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

import edgeproof
from edgeproof.settings.progress import silent
from edgeproof.study.backtest.plan import BacktestPlan
from edgeproof.study.planner import Planner
from markets import bars

COUNT = 240
DAILY = timedelta(days=1)


def future(seed=0, gap=-3.0, every=40):
    """A contract that is cheaper by `gap` at each roll, with prices on a tick of 0.01."""
    contract = pl.int_range(pl.len()) // every
    prices = (pl.col("open", "high", "low", "close") + gap * contract).round(2)
    walk = bars(100 + np.random.default_rng(seed).normal(0, 0.4, COUNT).cumsum(), every=DAILY)
    return walk.with_columns(prices, contract=contract)


def fund(seed=0):
    """It pays a dividend every 50 days, and splits four for one on day 130."""
    row = pl.int_range(pl.len())
    paid = pl.when(row % 50 == 49).then(2.0).otherwise(0.0)
    shares = pl.when(row >= 130).then(4.0).otherwise(1.0)
    walk = bars(200 + np.random.default_rng(seed).normal(0, 0.8, COUNT).cumsum(), every=DAILY)
    return walk.with_columns(
        ((pl.col("open", "high", "low", "close") - paid.cum_sum()) / shares).round(2),
        dividend=paid / shares,
        split=pl.when(row == 130).then(4.0).otherwise(1.0),
    )


def as_seen(frame, day):
    """The bars up to a day, with each earlier price scaled for what has happened since."""
    rows = frame.head(day + 1).to_dicts()
    factor = 1.0
    scaled = []
    for before, row in reversed(list(zip([None, *rows], rows, strict=False))):
        prices = {name: round(row[name] * factor, 9) for name in ("open", "high", "low", "close")}
        scaled.append({"time": row["time"], **prices})
        if before and before.get("contract") != row.get("contract"):
            factor *= row["open"] / before["close"]
        if before and "split" in row:
            factor *= (1 - row["dividend"] / before["close"]) / row["split"]
    return pl.DataFrame(scaled[::-1])


def volatility_target(bars):
    return 0.001 / bars["close"].pct_change().rolling_std(10)


def move_in_points(bars):
    return (bars["close"].diff(30) > 0.505).cast(pl.Float64)


def level(bars):
    return (bars["close"] < 91.005).cast(pl.Float64)


def risk_in_points(bars):
    return 0.1 / (bars["high"] - bars["low"]).rolling_mean(10)


def in_pandas(bars: pd.DataFrame):
    return np.sign(bars["close"] - bars["close"].shift(45) - 0.205)


@pytest.mark.parametrize("market", [future, fund])
@pytest.mark.parametrize(
    "rule", [volatility_target, move_in_points, level, risk_in_points, in_pandas]
)
def test_each_decision_is_the_one_on_that_days_history(market, rule):
    frame = market()
    (trial,) = edgeproof.run({"X": frame}, rule, spread=0, start=0.2, debug=True)
    positions = trial.decisions["position"].to_list()
    expected = []
    for day in range(COUNT - len(positions), COUNT):
        seen = as_seen(frame, day)
        answer = rule(seen.to_pandas() if rule is in_pandas else seen)
        expected.append(np.nan_to_num(answer.to_numpy()[-1]))
    assert positions == pytest.approx(expected, abs=1e-6)


def test_a_rule_that_is_free_of_scale_is_not_called_for_each_stretch():
    def lengths_seen(rule):
        lengths = set()

        def noting(bars):
            lengths.add(len(bars))
            return rule(bars)

        plan = BacktestPlan({"X": future(every=10, gap=-0.5)}, [noting], {"spread": 0, "start": 0})
        ((batch, trial),) = plan.expand(Planner())
        ((_, data),) = batch.load([trial], silent)
        trial.compute(data, audits=False)
        return lengths

    assert lengths_seen(volatility_target) == {COUNT}
    assert lengths_seen(move_in_points) == set(range(10, COUNT + 1, 10))


@pytest.mark.parametrize("market", [future, fund])
@pytest.mark.parametrize("offset", [0.0, 0.015])
def test_orders_and_distances_are_in_traded_prices(market, offset):
    def breakout(bars):
        return bars.select(buy_stop=pl.col("high") + offset, stop_loss=0.3, take_profit=0.2)

    frame = market()
    (trial,) = edgeproof.run({"X": frame}, breakout, spread=0, start=0, debug=True)
    trades = trial.trades.filter(exit_reason="take_profit").with_columns(
        row=pl.col("entry_time").dt.truncate("1d").dt.epoch("d") - frame["time"].dt.epoch("d")[0],
        gain=pl.col("gross_return") * pl.col("entry_price"),
    )
    clear = (trades["row"] != 130).to_numpy()
    assert len(trades) > 5 and (trades["row"] > 130).any()
    assert trades["gain"].to_numpy()[clear] == pytest.approx(0.2, abs=1e-8)


@pytest.mark.parametrize("rule", [volatility_target, move_in_points])
def test_a_leak_is_caught_across_rolls(rule):
    def peeking(bars):
        return rule(bars).shift(-1)

    (trial,) = edgeproof.run({"X": future()}, peeking, spread=0, start=0.2)
    assert trial.verdict == "looks-ahead"


def test_a_portfolio_compares_the_levels_that_traded():
    @edgeproof.portfolio
    def cheapest(bars):
        return bars.select(pl.col("close") == pl.col("close").min().over("time"))

    frames = {"A": future(1, -3.0), "B": future(2, 2.0, 70).with_columns(pl.col(pl.Float64) - 9)}
    (trial,) = edgeproof.run(frames, cheapest, spread=0, start=0, debug=True)
    held = trial.decisions.filter(instrument="A")["position"]
    cheaper = frames["A"]["close"].round(2) <= frames["B"]["close"].round(2)
    assert held.to_list() == cheaper.cast(pl.Float64).to_list() and held.n_unique() == 2


def test_costs_in_price_are_in_traded_prices_after_a_split():
    frame = fund().drop("dividend").with_columns(pl.col("open", "high", "low", "close") * 0 + 200)
    frame = frame.with_columns(pl.col("open", "high", "low", "close") / pl.col("split").cum_prod())
    options = {"spread": 0.1, "commission": 0.05, "start": 0.7}
    (trial,) = edgeproof.run({"X": frame}, "buy-and-hold", **options)
    assert trial.net_return == pytest.approx(-(0.1 + 2 * 0.05) / 50)


def test_a_built_in_return_across_a_roll_is_the_new_contracts():
    frame = future()
    (trial,) = edgeproof.run({"X": frame}, "last-move", spread=0, start=0)
    assert trial.decisions["forecast"][40] == pytest.approx(
        frame["close"][40] / frame["open"][40] - 1
    )


def test_a_narrow_band_of_prices_is_seen_though_no_power_of_two_reaches_it():
    closes = np.r_[np.linspace(100, 101, 40), np.linspace(150, 153, 40)].round(2)
    frame = bars(closes, closes, contract=["H"] * 40 + ["M"] * 40)
    outside_the_band = lambda _: ~pl.col("close").is_between(151, 152)  # noqa: E731
    study = edgeproof.run({"bond": frame}, outside_the_band, spread=0, start=0)
    assert study.decisions["position"].to_list() == list((closes < 151) | (closes > 152))
