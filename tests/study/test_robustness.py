"""The table of how the best trials stand up, with each figure against longhand."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import edgeproof
from edgeproof.stats.drawdown_range import drawdown_range
from markets import echoing

DATES = np.busday_offset("2018-01-01", np.arange(1000))
PRICES = echoing(1600, 0.2, every=timedelta(days=1))
FREE = {"carry": 0, "jobs": 1}


def follow(bars, n=1, side="with"):
    change = bars["close"] - bars["close"].shift(n)
    return (change.sign() * (1 if side == "with" else -1)).fill_null(0)


def deepest(returns):
    equity = peak = worst = 0.0
    for value in returns:
        equity += value
        peak = max(peak, equity)
        worst = max(worst, peak - equity)
    return worst


def row(trial, case):
    return trial.robustness.row(by_predicate=pl.col("case") == case, named=True)


def assert_is_of(trial, case, returns):
    returns = np.asarray(returns)
    sharpe = returns.mean() / returns.std(ddof=1) * trial.periods_per_year**0.5
    figures = [row(trial, case)[key] for key in ("days", "net_return", "sharpe", "max_drawdown")]
    assert figures == pytest.approx([len(returns), returns.sum(), sharpe, deepest(returns)])


def assert_splits_by(trial, market, net):
    volatility = np.array([np.std(market[day - 20 : day]) for day in range(20, len(market))])
    is_wild = volatility > np.median(volatility)
    assert_is_of(trial, "calm_markets", net[20:][~is_wild])
    assert_is_of(trial, "wild_markets", net[20:][is_wild])


@pytest.fixture(scope="module")
def study():
    rules = edgeproof.grid(follow, n=[1, 2, 3, 10], side=["with", "against"])
    return edgeproof.run({"EURUSD": PRICES}, rules, spread="10pip", **FREE)


@pytest.fixture(scope="module")
def best(study):
    return max(study, key=lambda trial: trial.sharpe)


def test_only_the_best_five_have_it_and_it_makes_no_try(study, best):
    assert study.robustness["trial"].n_unique() == study.report.count("How it stands up") == 5
    assert min(study, key=lambda trial: trial.sharpe).robustness.is_empty()
    assert (len(study), best.corrected_for) == (8, 8)
    assert_is_of(best, "as_run", best.returns["net_return"])


def test_double_costs_equal_a_run_at_twice_the_spread(best):
    (dear,) = edgeproof.run({"EURUSD": PRICES}, follow, spread="20pip", **FREE)
    assert dear.net_return < best.net_return - 1e-3
    assert row(best, "double_costs")["net_return"] == pytest.approx(dear.net_return, abs=1e-5)
    returns = best.returns
    assert_is_of(best, "double_costs", 2 * returns["net_return"] - returns["gross_return"])


def test_a_bar_late_equals_a_rule_that_waits_a_bar(best):
    def waits(bars):
        positions = follow(bars).shift().fill_null(0).to_numpy().copy()
        positions[: len(PRICES) - best.figures.decisions + 1] = 0
        return positions

    (late,) = edgeproof.run({"EURUSD": PRICES}, waits, spread="10pip", **FREE)
    assert_is_of(best, "bar_late", late.returns["net_return"])


def test_without_its_best_year(best):
    returns = best.returns.with_columns(year=pl.col("date").dt.year())
    year = returns.group_by("year").agg(pl.sum("net_return")).sort("net_return")["year"][-1]
    assert row(best, "without_best_year")["detail"] == str(year)
    assert_is_of(best, "without_best_year", returns.filter(pl.col("year") != year)["net_return"])


def test_without_its_best_instrument():
    other = echoing(1600, seed=3, every=timedelta(days=1))
    data = {"GBPUSD": other, "EURUSD": PRICES}
    book = edgeproof.run(data, follow, spread="10pip", combine=True, **FREE)[-1]
    rest = book.trades.filter(pl.col("instrument") == "GBPUSD")["net_return"].sum()
    case = row(book, "without_best_instrument")
    assert (case["detail"], case["net_return"]) == ("EURUSD", pytest.approx(rest))
    assert 0 != case["sharpe"] < book.sharpe


def test_a_backtests_calm_and_wild_days_are_its_markets():
    random = np.random.default_rng(2)
    changes = random.standard_normal(1000) * np.tile([0.002, 0.01], 5).repeat(100)
    closes = 100 * np.cumprod(1 + changes)
    prices = pl.DataFrame({"date": DATES, "close": closes})
    (trial,) = edgeproof.run({"FUND": prices}, follow, spread="1bp", **FREE)
    net = trial.returns["net_return"].to_numpy()
    market = changes[-len(net) :].copy()
    market[0] = 0  # it is first marked at that day's close
    assert_splits_by(trial, market, net)


def test_a_result_made_elsewhere_has_only_the_cases_that_apply(tmp_path):
    market, net = 0.01 * np.random.default_rng(0).standard_normal((2, 1000)) + 0.001
    returns = pl.DataFrame({"date": DATES, "rule": net})
    cases = edgeproof.judge(returns).robustness["case"].to_list()
    assert cases[:3] == ["as_run", "without_best_year", "drawdown_same_length"]
    edgeproof.judge(returns, against=returns.with_columns(rule=market), out=tmp_path)
    (trial,) = edgeproof.load(tmp_path)
    assert_splits_by(trial, market, net)
    year = row(trial, "drawdown_year")
    assert year["days"] == 261
    assert year["drawdown_low"] < year["max_drawdown"] < year["drawdown_high"]
    assert year["max_drawdown"] < row(trial, "drawdown_same_length")["max_drawdown"]
    assert year["max_drawdown"] < row(trial, "drawdown_year_no_edge")["max_drawdown"]


def test_neighbours_are_one_step_away_in_one_setting(study):
    by_choice = {(trial.parameters["n"], trial.parameters["side"]): trial for trial in study}
    rows = by_choice[3, "with"].robustness.filter(pl.col("case") == "neighbour")
    assert rows["detail"].to_list() == ["n=2", "n=10", "side=against"]
    others = [by_choice[2, "with"], by_choice[10, "with"], by_choice[3, "against"]]
    assert rows["sharpe"].to_list() == [other.sharpe for other in others]


def test_bars_are_ordered_by_length_and_other_costs_are_no_neighbours():
    study = edgeproof.run(
        {"EURUSD": echoing(12_000, 0.2)}, "last-move", bars="1h,2h,1d", spread=[0, "1pip"], **FREE
    )
    rows = study.robustness.filter(pl.col("case") == "neighbour")
    expected = {"1h": ["bars=2h"], "2h": ["bars=1h", "bars=1d"], "1d": ["bars=2h"]}
    assert rows["trial"].n_unique() == 5
    for (trial,), cases in rows.group_by("trial"):
        assert cases["detail"].to_list() == expected[study[trial].bars]


def test_the_range_of_drawdowns_is_that_of_fresh_years():
    random = np.random.default_rng(0)
    record = random.standard_normal(20_000)
    record = 0.0005 + 0.01 * (record - record.mean())
    fresh = [deepest(year) for year in 0.0005 + 0.01 * random.standard_normal((2000, 250))]
    expected = np.quantile(fresh, [0.05, 0.5, 0.95])
    assert list(drawdown_range(record, 250, 21)) == pytest.approx(expected, rel=0.08)
    assert list(drawdown_range(np.full(100, -0.01), 30, 5)) == pytest.approx([0.3] * 3)


def test_blocks_keep_bad_spells_together():
    spells = np.tile([0.01, -0.01], 25).repeat(20)
    assert drawdown_range(spells, 250, 21).median > 1.5 * drawdown_range(spells, 250, 1).median
