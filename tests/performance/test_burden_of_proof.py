"""Ordinary mistakes get no `edge`, honest code is not refused, and a user's word is recorded."""

import json
import math
import pickle
from datetime import date, timedelta
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.interpolate import CubicSpline
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import edgeproof
from benchmarks.evidence import _false_profits as markets
from edgeproof.report.sentences import verdict_sentence
from edgeproof.stats.looks import after_looks, renewal
from edgeproof.stats.returns import Returns
from edgeproof.stats.verdict import Evidence, judge
from markets import bars, echoing

DAY = timedelta(days=1)
CLOSE = pl.col("close")
WALK = echoing(1500, seed=3, every=DAY, contract=["H"] * 1500)
TRENDING = echoing(2500, 0.12, lag=4, seed=1, every=DAY, contract=["H"] * 2500)
close = WALK["close"].to_numpy()
HOLIDAYS = [date(year, month, 25) for year in range(2024, 2032) for month in (1, 4, 7, 10, 12)]


def echo(frame):
    return CLOSE.pct_change().shift(3).sign()


def result_of(rule, data=TRENDING, **options):
    return edgeproof.run({"x": data}, rule, spread=0, start=0.1, jobs=1, **options).results[0]


@pytest.mark.parametrize(
    ("market", "strength", "doubt"),
    [
        (markets.centred_column, 3, "outside_data"),
        (markets.coefficients, 60, "outside_data"),
        (markets.lookup, 120, "outside_data"),
        (markets.cache, 11, "outside_data"),
        (markets.good_months, 1, "outside_data"),
        (markets.scaled_to_today, 4, "adjusted_levels"),
        (markets.other_closes, 0.25, "clocks"),
        (markets.other_feed, 0.25, "clocks"),
        (markets.lagging_index, 0.35, "smoothed_prices"),
        (markets.auctions, 2, "new_issues"),
        (markets.dividends, 0.1, "holding_costs"),
        (markets.unforeseen, 0.9, "too_good"),
    ],
)
def test_each_mistake_fails_under_its_own_doubt(tmp_path, market, strength, doubt):
    judgements = market(np.random.default_rng([2, 13]), strength, tmp_path).judged()
    assert "edge" not in {judgement.verdict for judgement in judgements}
    assert max((each.p_doubts or {}).get(doubt, 0) for each in judgements) > 0.05


def test_news_at_a_bars_open_is_not_dealt_at_that_open(tmp_path):
    (judgement,) = markets.releases(np.random.default_rng(0), 1, tmp_path).judged()
    assert judgement.verdict == "no-edge"


def test_a_fitted_model_is_doubted_though_the_rule_fits_another():
    rows = np.arange(len(WALK))[:, None]
    model = DecisionTreeRegressor(min_samples_leaf=40).fit(rows[:-1], np.diff(close))

    def rule(frame):
        LinearRegression().fit(rows[:2], rows[:2])
        return np.sign(model.predict(rows[: len(frame)]))

    result = result_of(rule, WALK)
    assert (result.verdict, "model" in result.unaudited_data) == ("unproven", True)
    assert hasattr(model, "tree_")  # the experiment has put it back


@pytest.mark.parametrize("table", [pd.Series, pl.Series, np.array, tuple, dict])
def test_a_lookup_is_found_in_any_container(table):
    means = np.bincount(np.arange(len(close) - 1) % 60, np.diff(close))
    held = dict(enumerate(means)) if table is dict else table(means)
    result = result_of(lambda frame: [np.sign(held[row % 60]) for row in range(len(frame))], WALK)
    assert (result.verdict, result.unaudited_data) == ("unproven", ["held"])


def test_a_column_is_doubted_until_its_time_is_stated_and_only_if_it_matters():
    tips = TRENDING.with_columns(tip=echo(None), spare=1.5, open_interest=echo(None))
    by_tip = lambda _: pl.col("tip")  # noqa: E731
    assert result_of(by_tip, tips).unaudited_data == ["the column tip"]
    assert result_of(by_tip, tips, with_lag="tip=0").verdict == "edge"
    assert result_of(by_tip, tips, with_lag="tip=1d").verdict == "no-edge"
    assert result_of(lambda _: pl.col("open_interest"), tips).verdict == "edge"
    assert result_of(echo, tips).verdict == "edge"


def with_pandas(frame: pd.DataFrame):
    return np.sign(frame.close.pct_change().shift(3))


def off_on_holidays(frame):
    return echo(frame) * ~pl.col("time").dt.date().is_in(HOLIDAYS)


def at_a_yearly_scale(frame, scale=0.1 / 252**0.5, spans=(2, 4, 8, 16, 32, 64)):
    return echo(frame) * scale * len(spans)


@pytest.mark.parametrize("rule", [with_pandas, off_on_holidays, at_a_yearly_scale])
def test_honest_code_keeps_its_edge(rule):
    assert result_of(rule).verdict == "edge"


def test_a_tie_that_rounding_settles_is_no_leak():
    def by_fft(frame):
        prices = frame["close"].to_numpy()
        size = len(prices) + 4
        mean = np.fft.irfft(np.fft.rfft(prices, size) * np.fft.rfft(np.ones(4) / 4, size), size)
        return np.sign(prices - mean[: len(prices)])

    def filled_back(frame):
        return CLOSE.diff().sign().replace(0, None).backward_fill()

    coarse = WALK.with_columns(pl.col(pl.Float64).round(1))
    assert result_of(by_fft, coarse).verdict == "no-edge"
    assert result_of(filled_back, coarse).verdict == "looks-ahead"


def test_a_rule_that_needs_later_rows_gets_a_verdict_and_no_signal(tmp_path):
    (tmp_path / "rule.py").write_text(
        "import polars as pl\n\ndef f(bars):\n    month = pl.col('time').dt.month()\n"
        "    return pl.col('close').pct_change().shift(3).sign() * (month == month.shift(-1))\n"
    )
    result = result_of(f"{tmp_path}/rule.py:f", out=tmp_path / "study")
    (signal,) = edgeproof.signal(tmp_path / "study")
    assert (result.verdict, result.needs_later_rows, signal.position) == ("edge", True, None)
    assert "later rows" in signal.note


def test_a_users_word_is_recorded_and_makes_no_new_try(command):
    echoing(2500, 0.2, every=DAY, contract=["H"] * 2500).write_csv("x.csv")
    words = "run x.csv -s last-move --spread 0 --out study"
    assert "--rule-out smoothed_prices" in " ".join(command(words).out.split())
    assert "You ruled out clocks, smoothed_prices" in " ".join(
        command(words, "--rule-out smoothed_prices,clocks").out.split()
    )
    (result,) = edgeproof.load("study").results
    assert (result.verdict, result.corrected_for, result.looks) == ("edge", 1, 1)
    assert json.loads(command("signal study --json").out)[0]["ruled_out"] == result.ruled_out
    assert "You ruled out" in command("signal study").out
    assert "Smoothed" in command("inspect x.csv").out
    assert command(words, "--rule-out looks-ahead").status == 2
    assert command(words).status == 0
    assert edgeproof.load("study").results[0].verdict == "unproven"


def test_an_edit_to_unused_code_updates_the_same_trial(tmp_path):
    path = tmp_path / "rule.py"
    used = "SPAN = 3\n\ndef f(bars):\n    return bars['close'].diff(SPAN).sign()\n"

    def trials_after(code):
        path.write_text(code)
        return len(edgeproof.run({"x": WALK}, f"{path}:f", spread=0, out=tmp_path / "study"))

    assert trials_after(used) == 1
    assert trials_after(f"import math\n{used}\ndef g(bars):\n    return math.pi\n") == 1
    path.write_text(f"{used}\nOTHER = 2\n")
    assert edgeproof.signal(tmp_path / "study")[0].position is not None
    assert trials_after(used.replace("3", "4")) == 2


def test_each_run_on_more_rows_is_a_look(tmp_path):
    def judged(rows, folder):
        settings = {"spread": 0, "start": "2024-06-01", "out": tmp_path / folder}
        return edgeproof.run({"x": TRENDING[:rows]}, echo, **settings).results[0]

    *_, last = (judged(rows, "often") for rows in (400, 500, 500, 600, 900))
    _, seldom = (judged(rows, "seldom") for rows in (400, 900))
    assert (last.looks, seldom.looks, "This is look 4" in verdict_sentence(last)) == (4, 2, True)
    assert last.p_value == pytest.approx(seldom.p_value)
    assert last.p_value > 2 * judged(900, "once").p_value


def test_noise_seldom_passes_the_bound_however_often_it_is_looked_at():
    days = np.arange(1, 6001)
    ts = np.random.default_rng(0).standard_normal((2000, len(days))).cumsum(axis=1) / np.sqrt(days)
    best = (ts[:, 100:] * np.abs(ts[:, 100:]) - np.log(days[100:] / 100)).max(axis=1)
    passes = [after_looks(math.sqrt(max(square, 0)), 0.0) > 1.645 for square in best]
    assert 0.015 < np.mean(passes) < 0.05
    assert renewal((0, 100), (0, 400)) == pytest.approx(math.log(4))


def test_a_slow_rule_with_years_in_the_market_gets_a_verdict():
    result = result_of(lambda _: (pl.int_range(pl.len()) // 200 % 2) * 2 - 1, WALK)
    assert (result.bets < 10, result.verdict) == (True, "no-edge")


def test_timing_is_tested_at_equal_risk():
    random = np.random.default_rng(2)
    calm = TRENDING.with_columns((pl.col(pl.Float64) - 100) / 30 + 100)
    wild = bars(
        100 * np.cumprod(1 + 0.01 * random.standard_normal(2500)), every=DAY, contract=["H"] * 2500
    )

    @edgeproof.portfolio
    def book(frame):
        timed = 30 * (0.2 + echo(frame).over("symbol"))
        return pl.when(pl.col("symbol") == "calm").then(timed).otherwise(0.02)

    study = edgeproof.run({"calm": calm, "wild": wild}, book, spread=0, start=0.1)
    assert study.results[0].verdict == "edge"


def test_a_sure_loser_among_the_tries_does_not_deflate_an_edge_more_than_luck_can():
    noise = 0.01 * np.random.default_rng(0).standard_normal((3, 1000))
    tries = noise + np.array([[0.002], [0.0], [-0.02]])
    days = np.arange(1000)
    best, *_ = judge([Evidence(Returns(days, net, net), 1000) for net in tries])
    by_luck = edgeproof.stats.deflated_sharpe_ratio(tries[0], 3, 1 / 1000)
    assert (best.verdict, best.deflated_sharpe) == ("edge", pytest.approx(by_luck))
    assert by_luck > 0.95


def test_stated_tries_deflate_a_single_result():
    returns = 0.01 * np.random.default_rng(0).standard_normal(1000) + 0.0012
    frame = pl.DataFrame({"date": markets.DATES[:1000], "return": returns})
    alone, among_many = (edgeproof.judge(frame, tries=tries).results[0] for tries in (1, 1000))
    assert among_many.deflated_sharpe < 0.6 < 0.95 < alone.deflated_sharpe
    assert "not tested against buy-and-hold" in verdict_sentence(alone)


def test_a_long_or_flat_rule_needs_a_larger_edge_to_show():
    both_ways = result_of(echo, WALK).detectable_sharpe
    long_or_flat = result_of(lambda frame: echo(frame) > 0, WALK).detectable_sharpe
    assert long_or_flat / both_ways == pytest.approx(math.sqrt(2), rel=0.06)


def _lookups():
    means = np.bincount(np.arange(len(close) - 1) % 60, np.diff(close))
    words = {slot: "long" if mean > 0 else "short" for slot, mean in enumerate(means)}
    labels = {f"S{slot}" for slot in np.flatnonzero(means > 0)}
    text = json.dumps(means.tolist())
    packed = pickle.dumps(means)
    spline = CubicSpline(np.arange(60), means)
    grouped = pd.Series(means).groupby(np.arange(60))
    cached = cache(lambda: means.copy())
    return [
        lambda slots: [words[slot] == "long" for slot in slots],
        lambda slots: [f"S{slot}" in labels for slot in slots],
        lambda slots: np.array(json.loads(text))[slots] > 0,
        lambda slots: pickle.loads(packed)[slots] > 0,
        lambda slots: spline(slots) > 0,
        lambda slots: grouped.mean().to_numpy()[slots] > 0,
        lambda slots: cached()[slots] > 0,
    ]


@pytest.mark.parametrize("is_long", _lookups())
def test_a_fit_is_doubted_whatever_holds_it(is_long):
    rule = lambda frame: 2 * np.array(is_long(np.arange(len(frame)) % 60)) - 1  # noqa: E731
    assert result_of(rule, WALK).verdict == "unproven"


def test_a_filter_that_a_file_works_out_from_a_formula_is_no_data(tmp_path):
    (tmp_path / "rule.py").write_text(
        "import numpy as np\nKERNEL = np.sinc(np.arange(9) - 3.01)\n\ndef f(bars):\n"
        "    changes = bars['close'].pct_change().fill_null(0)\n"
        "    return np.sign(np.convolve(changes, KERNEL)[: len(bars)])\n"
    )
    assert result_of(f"{tmp_path}/rule.py:f").verdict == "edge"


@pytest.mark.parametrize("name", ["USDTRY", "DEXMXUS"])
def test_a_weekends_interest_is_no_edge(name):
    steps = 0.002 * np.random.default_rng(1).standard_normal(markets.DAYS) + 0.0002 * markets.NIGHTS
    over_weekends = lambda _: pl.col("time").dt.weekday() == 5  # noqa: E731
    (judgement,) = markets.Study(
        {name: markets.bars(np.cumprod(1 + steps))}, [over_weekends]
    ).judged()
    assert judgement.verdict == "unproven"


def test_a_later_export_under_another_name_is_a_later_look():
    net = 0.01 * np.random.default_rng(0).standard_normal(900) + 0.001
    short, long = (
        Evidence(Returns(np.arange(days), net[:days], net[:days])) for days in (800, 900)
    )
    unrelated = Evidence(Returns(np.arange(800), net[100:], net[100:]))
    assert judge([short, long])[1].p_value > 2 * judge([unrelated, long])[1].p_value
