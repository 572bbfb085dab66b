"""The bond paper's samples and ratios, and an effect that lies only in the auctions."""

import json
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import edgeproof
from edgeproof import InputError
from edgeproof.features.indicators import INDICATOR_LOOKBACK
from edgeproof.replication.bonds import printed, protocol
from edgeproof.replication.markets import Market
from edgeproof.strategies.registry import strategy_named
from markets import bars, echoing

HOUR = pl.col("time").dt.hour()


def market_of(frame):
    return Market(edgeproof.read({"bund": frame}))


def test_the_ratios():
    # Six hits, two misses and two unchanged prices.
    trial = {"sign_ratio": 0.75, "unchanged_share": 0.2}
    assert protocol.ties_as_misses(trial) == pytest.approx(0.6)
    # With MACD off 40% of the time, 0.6 becomes 0.6 + 0.4 * 0.4 and a coin 0.5 + 0.5 * 0.4.
    assert protocol.before_adjustment(0.76, coin=0.7) == pytest.approx(0.6)


def test_the_split_counts_bars_and_not_time():
    frame = echoing(3000)
    thin_at_first = pl.concat([frame[:100], frame[2500:]])
    (sample,) = protocol.samples_of(market_of(thin_at_first), ["30m", "1h"], None)
    assert (sample.bars, sample.count, sample.tested) == ("1h", 600, 300)


def test_a_coin_stays_in_its_range_nine_times_in_ten():
    frame = echoing(1200)
    (sample,) = protocol.samples_of(market_of(frame), ["1h"], None)
    returns = frame["close"].pct_change()[601:].to_numpy()
    ratios = np.random.default_rng(0).choice([-1, 1], (4000, 599)) @ returns / np.abs(returns).sum()
    reach = protocol.Results([sample], []).coin_reach
    assert np.mean(np.abs(ratios) < reach) == pytest.approx(0.9, abs=0.015)


@pytest.mark.parametrize(("hours", "kept"), [(None, range(9, 17)), ("10:00-16:00", range(10, 16))])
def test_continuous_trades_lack_the_ends_of_each_day(hours, kept, tmp_path):
    frame = echoing(24 * 100)[22:-10].filter(HOUR.is_between(8, 17))
    rows = protocol.continuous_trades(market_of(frame), hours, tmp_path).prices.frame
    assert rows["time"].to_list() == frame.filter(HOUR.is_in(list(kept)))["time"].to_list()


def test_a_reversal_in_the_auctions_shows_only_in_all_trades():
    frame = echoing(24 * 300)[22:-10].filter(HOUR.is_between(8, 13))
    fair = echoing(len(frame))["close"].to_numpy()
    in_auction = frame["time"].dt.hour().is_in([8, 13]).to_numpy()
    errors = in_auction * np.random.default_rng(1).normal(0, 1, len(frame))
    prices = bars(fair + errors).with_columns(frame["time"])
    result = edgeproof.replicate("bonds", {"bund": prices}, spread=0.01, models="qga", jobs=1)
    continuous = result.tables["Table 6: sign prediction ratio, 1h, continuous trades"]
    everything = result.tables["Table 14: sign prediction ratio, 1h, all trades"]
    assert continuous["Model"].to_list() == ["qga", "logistic", "boosting", "last-move", "A coin"]
    assert (continuous["Paper"][0], everything["Paper"][0]) == ("0.838", "n/a")
    assert float(continuous["Ties left out"][3]) == pytest.approx(0.5, abs=0.05)
    assert float(everything["Ties left out"][3]) < 0.42
    _, _, _, raw, adjusted, _ = continuous.row(3)
    coin = float(continuous["Adjusted"][4])
    lifted = float(raw) + (1 - float(raw)) * (2 * coin - 1)
    assert float(adjusted) == pytest.approx(lifted, abs=0.005)


def test_on_closes_alone_the_protocol_learns_the_next_bar_and_the_verdict_the_fill(tmp_path):
    """Returns echo the one two bars before. A model with the wrong label would call no better
    than a coin, by either measure."""
    closes = {"bund": echoing(6000, 0.2, lag=2).select("time", "close")}
    result = edgeproof.replicate("bonds", closes, spread=0, models="qga", jobs=1, out=tmp_path)
    for title in ("Table 6", "Table 14"):
        table = next(rows for name, rows in result.tables.items() if name.startswith(f"{title}:"))
        assert float(table["Ties left out"][0]) > 0.54
    trials = json.loads((tmp_path / "study" / "summary.json").read_text("utf-8"))["trials"]
    (judged,) = (trial for trial in trials if trial["strategy"] == "qga")
    assert judged["sign_ratio"] < 0.53
    assert judged["p_value"] < 0.01
    assert "there are only closes" in result.report


def test_on_longer_bars_made_from_closes_the_protocol_still_learns_the_next_bar():
    """Only the first half hour of each hour echoes the hour before, and no order can catch it."""
    returns = 0.001 * np.random.default_rng(0).standard_normal((1500, 2))
    for hour in range(1, len(returns)):
        returns[hour, 0] -= 0.7 * returns[hour - 1].sum()
    frame = bars(100 * np.exp(returns.cumsum()), every=timedelta(minutes=30))
    closes = {"bund": frame.select("time", "close")}
    result = edgeproof.replicate("bonds", closes, spread=0, models="qga", jobs=1)
    table = next(rows for name, rows in result.tables.items() if name.startswith("Table 14:"))
    assert float(table["Ties left out"][0]) > 0.68
    assert "For bund there are only closes" in result.report


def test_minute_bars_give_every_table_in_the_papers_order():
    frame = echoing(60 * 620, every=timedelta(minutes=1))
    result = edgeproof.replicate("bonds", {"bund": frame}, spread=0.01, models="qga", jobs=1)
    numbers = [title.partition(":")[0] for title in result.tables if title.startswith("Table")]
    assert numbers == [f"Table {number}" for number in range(1, 16)]
    figures = [getattr(block, "title", "").partition(":")[0] for block in result.document.blocks]
    assert [figure for figure in figures if figure.startswith("Figure")] == [
        f"Figure {number}" for number in (3, 4, 5, 8, 11, 14, 15)
    ]


@pytest.mark.parametrize(
    ("frame", "settings", "message"),
    [
        (echoing(270), {}, r"270 bars of 1h in 11\.2 days.* need 540.* about 23 days"),
        (echoing(900, every=timedelta(1)), {}, "bars of 1d.* at least 540 bars of 1h or less"),
        (echoing(900), {"start": "2024-01-10"}, "need 270 on each side"),
        (echoing(900), {"group": "bnud=corporate"}, "Did you mean 'bund'"),
        (echoing(900), {"models": "lasso"}, "Unknown model of this paper"),
    ],
)
def test_data_that_will_not_do_gets_a_remedy(frame, settings, message):
    with pytest.raises(InputError, match=message):
        edgeproof.replicate("bonds", {"bund": frame}, spread=0.01, **settings)


def test_every_model_is_fitted_on_the_least_data_that_is_accepted():
    frame = echoing(2 * protocol.FEWEST_BARS)
    (sample,) = protocol.samples_of(market_of(frame), ["1h"], None)
    assert sample.long_enough
    for name in printed.MODELS:
        needed = strategy_named(name).fewest_rows + INDICATOR_LOOKBACK
        assert needed < sample.count - sample.tested


@pytest.mark.parametrize(
    ("first_day", "words"),
    [("2023-06-01", "for bund, on the days"), ("2020-01-06", "cover no day")],
)
def test_the_page_says_where_the_curves_were_used(first_day, words, tmp_path):
    edgeproof.simulate("curves", days=400, first_day=first_day, out=tmp_path / "curves.csv")
    settings = {"spread": 0.01, "models": "qga", "curves": tmp_path / "curves.csv", "jobs": 1}
    assert words in edgeproof.replicate("bonds", {"bund": echoing(4000)}, **settings).report
