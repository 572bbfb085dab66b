from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import edgeproof
from edgeproof import InputError
from edgeproof.features.bars import EveryBar
from edgeproof.features.indicators import past_returns
from edgeproof.features.moves import EveryMove
from edgeproof.market.units import DAY, MINUTE, Distance
from markets import MONDAY, account_of, bars, echoing, recorded

OWN_BARS = EveryBar(None)
DAILY = timedelta(days=1)


def passed(frame, spread="0", **options):
    return recorded(frame, OWN_BARS, "bond", spread=spread, **options)


def test_a_signal_at_the_close_fills_at_the_next_open_plus_half_the_spread():
    frame = bars([100, 106, 107], opens=[99, 105, 106])
    (trade,) = account_of(passed(frame, "0.2"), [1, 1, 1]).trades
    assert (trade["entry_price"], trade["exit_price"]) == pytest.approx((105.1, 106.9))
    (trade,) = account_of(passed(frame.select("time", "close")), [1, 1, 1]).trades
    assert trade["entry_price"] == 106


def test_a_bars_own_spread_or_ask_is_used():
    frame = bars([100, 100, 100], spread=[1.0, 2.0, 4.0])
    assert account_of(passed(frame, None), [1, 1, 1]).trades["net_points"] == [-3]
    quoted = bars([100, 100, 100]).with_columns(
        (pl.col("open", "high", "low", "close") + 1).name.prefix("ask_")
    )
    (trade,) = account_of(passed(quoted, None), [1, 1, 1]).trades
    assert (trade["entry_price"], trade["exit_price"]) == (101, 100)
    with pytest.raises(InputError, match="`spread"):
        passed(bars([100, 100], spread=[0.0, 0.0]), None)


def test_trade_prints_fill_at_the_next_later_stamp():
    times = [MONDAY + timedelta(seconds=s) for s in (0, 1, 1, 1, 2, 3)]
    prints = pl.DataFrame({"time": times, "price": [100.0, 99, 100, 100, 99.5, 99.5]})
    study = edgeproof.run(prints, "smbr:delta=1,m=1", spread=0.1, start=0)
    assert study.trials[0]["decisions"] == 2
    found = recorded(prints, EveryMove(Distance(1)), spread="0.1")
    # Both moves end at one stamp, so their orders meet the same print and are netted.
    assert found.fills.price.tolist() == pytest.approx([99.55])
    assert found.fills.position.tolist() == [2]


@pytest.mark.parametrize("sizes", [(1,), (9,)])
def test_the_jump_between_contracts_is_no_return_but_costs_a_round_trip(sizes):
    frame = bars(
        [130, 130, 128.5, 128.5], opens=[130, 130, 128, 128.5], contract=["H", "H", "M", "M"]
    )
    found = passed(frame, "0.02", sizes=sizes)
    (trade,) = account_of(found, [1, 1, 1, 1], commission="0.005").trades
    assert (trade["gross_points"], trade["net_points"]) == pytest.approx((0.5, 0.5 - 2 * 0.03))
    assert past_returns(found.points, found.calendar.instrument)[1:] == pytest.approx(
        [0, 0.5 / 128, 0]
    )


@pytest.mark.parametrize("sizes", [(1,), (9,)])
@pytest.mark.parametrize(
    ("positions", "units_dealt"),
    [
        ([1, 1, 1, 1, 1], 1 + 2 + 1),
        ([0, 1, 1, 1, 1], 1 + 2 + 1),  # bought in the old contract, before the roll was known
        ([0, 0, 1, 1, 1], 1 + 1),
        ([1, 0, 0, 0, 0], 1 + 1),
        ([1, 1, 0, 0, 0], 1 + 1),
        ([1, 1, -1, -1, -1], 1 + 2 + 1),
        ([3, 3, 1, 1, 1], 3 + 4 + 1),
        ([1, 1, 3, 3, 3], 1 + 4 + 3),
        ([3, 3, 3, 1, 1], 3 + 6 + 2 + 1),
    ],
)
def test_a_roll_is_dealt_once_it_is_known_and_is_netted_with_an_order(
    sizes, positions, units_dealt
):
    prices = [130, 130, 128, 128, 128]
    frame = bars(prices, opens=prices, contract=["H", "H", "M", "M", "M"])
    trades = account_of(passed(frame, "0.02", sizes=sizes), positions).trades
    assert trades["net_points"].sum() == pytest.approx(-0.01 * units_dealt)


@pytest.mark.parametrize("payout", [{"Dividends": [0.0, 0, 2, 0]}, {"Adj Close": [98.0] * 4}])
def test_dividends_enter_returns(payout):
    frame = bars([100, 100, 98, 98], opens=[100, 100, 98, 98], every=DAILY, **payout)
    for side in (1, -1):
        assert account_of(passed(frame), [side] * 4).trades["gross_points"] == pytest.approx([0])
    assert account_of(passed(frame.drop(*payout)), [1] * 4).trades["gross_points"] == [-2]


@pytest.mark.parametrize(
    ("column", "options"), [("yield", {}), ("10y", {}), ("close", {"yields": True})]
)
def test_yields_are_traded_for_basis_points_even_below_zero(column, options):
    frame = bars([0.02, 0.01, 0.0, -0.3, 0.21], every=DAILY).select(
        "time", pl.col("close").alias(column)
    )
    study = edgeproof.run(frame, "buy-and-hold", spread="1bp", start=0, **options)
    assert study.trials[0]["net_return"] == pytest.approx(0.0019)
    assert "+19.0 bp" in repr(study)


def test_negative_prices_ask_whether_they_are_yields():
    with pytest.raises(InputError, match="`yields"):
        edgeproof.read(bars(np.linspace(1, -1, 40)))


def minutes_of_fx(weeks=3):
    frame = bars(
        np.ones(weeks * 7 * 96),
        every=timedelta(minutes=15),
        start=datetime(2024, 2, 26, tzinfo=UTC),
    )
    day = pl.col("time").dt.convert_time_zone("America/New_York").dt.offset_by("7h").dt.weekday()
    return frame.filter(day <= 5)


@pytest.mark.parametrize("clock", [None, "UTC", "Europe/Athens"])
def test_fx_orders_wait_out_the_rollover(clock):
    frame = minutes_of_fx().with_columns(spread=0.0001)
    new_york = frame["time"].dt.convert_time_zone("America/New_York").dt.strftime("%H:%M")
    if clock:
        frame = frame.with_columns(
            pl.col("time").dt.convert_time_zone(clock).dt.replace_time_zone(None)
        )
    fills = recorded(frame, OWN_BARS).fills
    # The nth decision asks for a position of n, which the first fill of n or more delivers.
    delivering = fills.position.searchsorted(np.arange(1, fills.position[-1] + 1))
    filled = new_york.gather(fills.quotes["sequence"][delivering] // 2)
    wanted = new_york[1 : len(filled) + 1]
    waits = (wanted >= "16:45") & (wanted < "18:15")
    assert set(filled.filter(waits)) == {"18:15"}
    assert filled.filter(~waits).equals(wanted.filter(~waits))


def test_with_no_zone_and_no_weekly_open_it_asks():
    frame = bars(np.ones(50), start=datetime(2024, 1, 8))
    with pytest.raises(InputError, match="`tz`"):
        recorded(frame, OWN_BARS, spread="1pip")


def test_the_dip_in_the_bid_at_the_rollover_is_no_edge(real_data):
    def overnight(frame):
        closes = frame["time"].dt.offset_by("1m").dt.convert_time_zone("America/New_York")
        return closes.dt.hour().is_in([17, 18])

    path = real_data / "fx" / "audnzd_m1_2017.parquet"
    (row,) = edgeproof.run(path, overnight, spread="2pip", start=0).trials
    assert row["trades"] > 200
    assert row["verdict"] != "edge"
    assert row["gross_pips"] / row["trades"] < 3


def test_the_same_daily_profits_give_the_same_sharpe_ratio():
    frame = echoing(
        12 * 24 * 40, every=timedelta(minutes=5), start=datetime(2024, 1, 1, tzinfo=UTC)
    )
    fine, coarse = (
        edgeproof.run(frame, "buy-and-hold", bars=length, spread=0, start="2024-01-03").trials[0]
        for length in ("5m", "1h")
    )
    assert fine["decisions"] > 11 * coarse["decisions"]
    assert fine["sharpe"] == pytest.approx(coarse["sharpe"])


def test_a_bar_belongs_to_its_own_day_whatever_the_zone():
    frame = bars([1.1, 1.2, 1.3], every=DAILY, start=datetime(2024, 1, 10, tzinfo=UTC))
    daily = account_of(recorded(frame, OWN_BARS, spread="0"), [1, 1, 1]).daily
    assert daily["date"].dt.day().to_list() == [10, 11, 12]
    assert daily["gross_return"].to_list() == pytest.approx([0, 1 / 11, 1 / 11])


def test_fills_one_bar_later_are_shown():
    frame = echoing(3000, 0.4)
    (row,) = edgeproof.run(frame, "last-move", spread=0).trials

    def delayed(frame):
        return frame["close"].diff().sign().shift()

    (late,) = edgeproof.run(frame, delayed, spread=0).trials
    assert row["late_net_return"] == pytest.approx(late["net_return"], abs=0.003)
    assert row["late_net_return"] < 0.6 * row["net_return"]


@pytest.mark.parametrize(
    ("steps", "length"),
    [([5] * 9 + [60], 5 * MINUTE), ([2, 3, 7, 2, 1, 9], MINUTE), ([1440] * 99 + [1380], DAY)],
)
def test_the_length_of_bars_is_found_despite_gaps(steps, length):
    times = [MONDAY + timedelta(minutes=int(m)) for m in np.cumsum(steps)]
    assert (
        edgeproof.read(pl.DataFrame({"time": times, "close": 1.0})).instrument.bar_length == length
    )


def test_mixing_kinds_or_lengths_under_one_name_is_refused(planted):
    with pytest.raises(InputError, match="bars of 1h and the frame of 1d"):
        edgeproof.read({"x": [bars(np.ones(30)), bars(np.ones(9), every=DAILY)]})
    with pytest.raises(InputError, match="holds bars and the frame holds ticks"):
        edgeproof.read({"x": [bars(np.ones(30)), planted]})


@pytest.mark.parametrize("ratio", [2, 0.1])
def test_a_split_in_the_adjusted_closes_is_no_dividend(ratio):
    adjusted = np.array([50.0, 50, 50, 50, 50, 55, 55])
    frame = bars(adjusted * np.repeat([ratio, 1], [3, 4]), every=DAILY, adj_close=adjusted)
    study = edgeproof.run(
        frame.select("time", "close", "adj_close"), "buy-and-hold", spread=0, start=0
    )
    assert study.trials[0]["net_return"] == pytest.approx(0.1)


def test_monthly_bars_close_with_the_month():
    months = pl.datetime_range(datetime(2020, 1, 1), datetime(2021, 1, 1), "1mo", eager=True)
    study = edgeproof.run(
        pl.DataFrame({"time": months, "close": 1.0}), "buy-and-hold", spread=0, start=0
    )
    assert set(study.decisions["time"].dt.day()) == {1}


def test_timing_is_the_gain_over_holding_the_mean_position():
    closes = [100, 100, 100, 90, 90, 90]
    frame = bars(closes, opens=[100, *closes[:-1]])
    daily = account_of(passed(frame), [1, 0, 0, 1, 0, 0]).daily
    assert daily["gross_return"].sum() == pytest.approx(0)
    # It is long on two of its marks, and misses a fall of a tenth.
    marks = len(passed(frame).marks)
    assert daily["timing_return"].sum() == pytest.approx(0.1 * 2 / marks)
