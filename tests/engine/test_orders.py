"""Stops, targets and entry orders, against longhand walks and bars made by hand."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import edgeproof
from edgeproof.engine.execution.reasons import EXIT_REASONS
from edgeproof.engine.replay import quote_store as paths
from edgeproof.report.sentences import verdict_sentence
from edgeproof.settings.progress import silent
from edgeproof.study.backtest.plan import BacktestPlan
from edgeproof.study.planner import Planner
from edgeproof.study.store.results import TrialResult, merged
from edgeproof.study.store.tables import row_by_row
from markets import MONDAY, live, ticks

PIP = 1e-4


def trial_on(data, strategy, name="EURUSD", **settings):
    """Its trades and figures, with no study folder."""
    plan = BacktestPlan({name: data}, [strategy], {"start": 0} | settings)
    ((batch, trial),) = plan.expand(Planner())
    ((_, market),) = batch.load([trial], silent)
    found = trial.compute(market, audits=False)
    return found.tables["trades"].frame(), found


def ohlc(*rows, every=timedelta(days=1), start=MONDAY, **columns):
    times = [start + every * row for row in range(len(rows))]
    prices = dict(zip(("open", "high", "low", "close"), np.array(rows, float).T, strict=True))
    return pl.DataFrame({"time": times, **prices, **columns})


def giving(**columns):
    def rule(bars):
        def column(values):
            values = values if isinstance(values, list) else [values]
            return pl.Series((values + values[-1:] * len(bars))[: len(bars)], dtype=pl.Float64)

        return pl.DataFrame({name: column(values) for name, values in columns.items()})

    return rule


def fills(trades):
    return trades.select("side", "entry_price", "exit_price", "exit_reason").rows()


def walk(quotes, wishes, stop, target, trail):
    """Trades, tick by tick and in whole tenths of a pip. A wish is a side, or four entry prices."""
    trades, side, wanted, blocked, wishes = [], 0, 0, 0, list(wishes)
    asked, resting = [None] * 4, [None] * 4
    entry = peak = worst = 0

    def close(price, why):
        gain = side * (price - entry)
        trades.append((side, entry, price, why, min(worst, gain), max(peak, gain)))

    for time, bid, ask in quotes:
        while wishes and wishes[0][0] < time:
            if isinstance(wish := wishes.pop(0)[1], list):
                resting = [n if n != a else r for n, a, r in zip(wish, asked, resting, strict=True)]
                asked, wanted = wish, None
            else:
                wanted, blocked = wish, blocked * (wish == blocked)
        if side:
            gain, why = side * ((price := bid if side > 0 else ask) - entry), None
            if gain <= max(-stop, peak - trail):
                why = "stop_loss" if -stop >= peak - trail else "trailing_stop"
            elif gain >= target:
                why, price = "take_profit", entry + side * target
            elif wanted is not None and wanted != side:
                why = "signal"
            if why:
                close(price, why)
                side, blocked = 0, side * (wanted == side)
                if wanted is None:
                    continue
            else:
                peak, worst = max(peak, gain), min(worst, gain)
        if side:
            continue
        buy_stop, sell_stop, buy_limit, sell_limit = resting
        if wanted and not blocked:
            side, entry = wanted, ask if wanted > 0 else bid
        elif buy_stop and ask >= buy_stop:
            side, entry = 1, ask
        elif sell_stop and bid <= sell_stop:
            side, entry = -1, bid
        elif buy_limit and ask <= buy_limit:
            side, entry = 1, buy_limit
        elif sell_limit and bid >= sell_limit:
            side, entry = -1, sell_limit
        if side:
            resting, peak, worst = [None] * 4, 0, side * ((bid if side > 0 else ask) - entry)
    return trades


def rough_ticks(seed, count=6000):
    random = np.random.default_rng(seed)
    bids = 1.1 + np.cumsum(np.round(4 * random.standard_t(3, count))) * 1e-5
    frame = ticks(bids, np.cumsum(random.integers(1, 9, count)))
    return frame.with_columns(ask=(pl.col("bid") + random.integers(1, 12, count) * 1e-5).round(5))


def trend(bars):
    return bars["close"].diff(3).round(7).sign()


def around(kinds, away):
    def rule(bars):
        anchor = pl.col("close").round(4)
        prices = {"buy_stop": 1, "sell_stop": -1, "buy_limit": -1, "sell_limit": 1}
        return bars.select(**{kind: anchor + prices[kind] * away * PIP for kind in kinds})

    return rule


RULES = [
    trend,
    around(["buy_stop", "sell_stop"], 2),
    around(["buy_limit", "sell_limit"], 2),
    around(["buy_stop", "buy_limit"], 3),
]


def check_against_the_walk(data, rule, pips, name="EURUSD", pip=PIP, bars="2m"):
    names = ("stop_loss", "take_profit", "trailing_stop")
    exits = {name: f"{size}pip" for name, size in zip(names, pips, strict=True) if size}
    trades, found = trial_on(data, rule, name, bars=bars, **exits)

    def tenths(price):
        return price and round(10 * price / pip)

    wishes = []
    decisions = row_by_row(found.tables["decisions"].frame(), found.tables["times"].frame())
    for row in decisions.iter_rows(named=True):
        prices = [tenths(row.get(k)) for k in ("buy_stop", "sell_stop", "buy_limit", "sell_limit")]
        wishes.append((row["time"], prices if "size" in row else row["position"]))
    quotes = [
        (time, tenths(bid), tenths(ask)) for time, bid, ask in data["time", "bid", "ask"].rows()
    ]
    expected = walk(quotes, wishes, *(10 * (size or np.inf) for size in pips))
    closed = trades.filter(pl.col("exit_reason") != "end")
    columns = "side", "entry_price", "exit_price", "exit_reason", "worst_pips", "best_pips"
    assert len(expected) > 20
    assert expected == [
        (side, tenths(entry), tenths(out), why, round(10 * worst), round(10 * best))
        for side, entry, out, why, worst, best in closed[columns].rows()
    ]
    return exits


@pytest.mark.parametrize("rule", range(len(RULES)))
@pytest.mark.parametrize("pips", [(3, 5, None), (None, None, 2), (2, 4, 3)])
def test_orders_on_ticks_equal_a_longhand_walk_in_pieces_of_any_size(rule, pips):
    data = rough_ticks(rule)
    exits = check_against_the_walk(data, RULES[rule], pips)
    whole, pieces = (
        live(data[:1500], RULES[rule], sizes, bars="2m", start=0, latency="3s", **exits)[1]
        for sizes in ([10**6], [1, 70, 2, 311])
    )
    assert len(whole) > 5
    assert whole.tolist() == pieces.tolist()


def test_orders_on_real_ticks_equal_the_walk_when_the_path_is_on_disk(real_data, monkeypatch):
    monkeypatch.setattr(paths, "_MOST_ROWS_IN_MEMORY", 0)
    data = edgeproof.read(next((real_data / "fx").glob("gbpjpy_ticks*"))).frame[:100_000]
    check_against_the_walk(data, trend, (8, 12, 10), "GBPJPY", 0.01, "5m")


@pytest.mark.parametrize("length", [None, "1m"])
def test_a_stop_that_cannot_be_reached_changes_nothing(length):
    data, settings = rough_ticks(9, 30_000), {"bars": "5m", "carry": "3%"}
    if length:
        data = edgeproof.read({"EURUSD": data}).frame.group_by_dynamic("time", every=length)
        bid = pl.col("bid")
        data = data.agg(open=bid.first(), high=bid.max(), low=bid.min(), close=bid.last())
        settings["spread"] = "1pip"
    (plain, before), (stopped, after) = (
        trial_on(data, trend, **settings, **far) for far in ({}, {"stop_loss": "9000pip"})
    )
    assert len(plain) > 50
    assert plain.select(pl.exclude(pl.Float64)).equals(stopped.select(pl.exclude(pl.Float64)))
    figures = (one.select(pl.col(pl.Float64)).to_numpy() for one in (plain, stopped))
    np.testing.assert_allclose(*figures, atol=1e-9)
    np.testing.assert_allclose(before.returns.net, after.returns.net, atol=1e-12)


QUIET = 100, 100, 100, 100
BRACKET = {"position": 1, "stop_loss": 2, "take_profit": 3}


@pytest.mark.parametrize(
    ("orders", "bars", "expected", "ambiguous"),
    [
        (BRACKET, [(100, 101, 97, 99)], (1, 100, 98, "stop_loss"), 0),
        (BRACKET, [(100, 104, 99, 101)], (1, 100, 103, "take_profit"), 0),
        (BRACKET, [(100, 103, 99, 101)], (1, 100, 101, "end"), 0),
        (BRACKET, [(100, 104, 97, 104)], (1, 100, 98, "stop_loss"), 1),
        (BRACKET, [QUIET, (95, 105, 94, 99)], (1, 100, 95, "stop_loss"), 0),
        (BRACKET, [QUIET, (106, 107, 90, 99)], (1, 100, 103, "take_profit"), 0),
        (BRACKET | {"position": -1}, [(100, 102, 99, 99)], (-1, 100, 102, "stop_loss"), 0),
        (
            {"position": 1, "trailing_stop": 3},
            [(100, 102, 100, 102), (102, 102, 98, 99)],
            (1, 100, 99, "trailing_stop"),
            0,
        ),
        (
            {"position": 1, "trailing_stop": 3},
            [(100, 106, 99, 105)],
            (1, 100, 99, "trailing_stop"),
            1,
        ),
        ({"buy_stop": 101}, [(100, 102, 99, 102)], (1, 101, 102, "end"), 0),
        ({"buy_stop": 101}, [(103, 104, 99, 102)], (1, 103, 102, "end"), 0),
        ({"buy_limit": 99}, [(97, 104, 96, 102)], (1, 99, 102, "end"), 0),
        ({"buy_stop": 101, "sell_stop": 99}, [(100, 103, 98, 102)], (-1, 99, 102, "end"), 1),
        ({"buy_stop": 101, "sell_limit": 102}, [(100, 103, 99, 100)], (1, 101, 100, "end"), 0),
        ({"buy_stop": 101, "stop_loss": 2}, [(100, 103, 98, 102)], (1, 101, 99, "stop_loss"), 1),
        ({"buy_limit": 99, "take_profit": 2}, [(100, 103, 98, 100)], (1, 99, 100, "end"), 1),
        (
            {"buy_stop": 101, "exit": [0, 1]},
            [(100, 102, 99, 102), (104, 105, 90, 95)],
            (1, 101, 104, "signal"),
            0,
        ),
    ],
)
def test_within_a_bar_the_worse_comes_first(orders, bars, expected, ambiguous):
    trades, found = trial_on(ohlc(QUIET, *bars), giving(**orders), "GOLD", spread=0)
    figures = merged(TrialResult(trial="", instrument="", strategy=""), *found.figures)
    assert fills(trades) == [expected]
    assert figures.ambiguous_bars == ambiguous
    assert (figures.hopeful_net_return > found.returns.net.sum() + 1e-12) == bool(ambiguous)


@pytest.mark.parametrize(
    ("positions", "opening", "expected", "units_dealt"),
    [
        ([1, 0], 106, (1, 100, 106, "take_profit"), 1 + 1),  # the target had been cancelled
        ([1, 0], 95, (1, 100, 95, "stop_loss"), 1 + 1),
        ([1, 3], 95, (1, 100, 95, "stop_loss"), 1 + 2 + 3),
    ],
)
def test_a_market_order_goes_before_a_stop_or_a_target_at_the_same_quote(
    positions, opening, expected, units_dealt
):
    data = ohlc(QUIET, QUIET, [opening] * 4, [opening] * 4)
    rule = giving(**BRACKET | {"position": positions})
    trades, _ = trial_on(data, rule, "GOLD", spread=0, commission="0.01")
    assert fills(trades) == [expected]
    paid = trades["gross_return"][0] - trades["net_return"][0]
    assert paid == pytest.approx(units_dealt * 0.01 / 100, rel=0.06)


def test_an_entry_order_waits_for_the_end_of_the_bar_whose_open_stopped_the_last_trade():
    data = ohlc(QUIET, (100, 102, 100, 102), (95, 104, 95, 96), (96, 105, 96, 105))
    trades, _ = trial_on(data, giving(buy_stop=[101, 103, 104], stop_loss=9), "GOLD", spread=0)
    assert fills(trades) == [(1, 101, 105, "end")]
    trades, _ = trial_on(data, giving(buy_stop=[101, 103, 104], stop_loss=5.5), "GOLD", spread=0)
    assert [entry for _, entry, _, _ in fills(trades)] == [101, 104]


def test_a_range_trades_once_and_a_stopped_side_waits_for_a_change():
    swing = 100, 102, 96, 100
    data = ohlc(QUIET, *[(100, 102, 100, 102), (102, 102, 96, 100)] * 3)
    same = giving(buy_stop=101, stop_loss=3)
    withdrawn = giving(buy_stop=[101, None, 101], stop_loss=3)
    assert [len(trial_on(data, one, "GOLD", spread=0)[0]) for one in (same, withdrawn)] == [1, 2]
    wishes = giving(position=[1, 2, 0, 1], stop_loss=3)
    trades, _ = trial_on(ohlc(QUIET, *[swing] * 5), wishes, "GOLD", spread=0)
    assert trades["entry_time"].dt.day().to_list() == [MONDAY.day + 1, MONDAY.day + 4]


def test_stops_move_with_a_roll_and_with_a_dividend():
    rows = QUIET, QUIET, (95, 96, 94, 95), (95, 95, 92, 93)
    for marked in ({"contract": ["H", "H", "M", "M"]}, {"dividend": [0.0, 0, 5, 0]}):
        trades, _ = trial_on(ohlc(*rows, **marked), giving(**BRACKET), "GOLD", spread=0)
        assert fills(trades) == [(1, 100, 93, "stop_loss")]
        assert trades["net_return"][0] == pytest.approx(-0.02)


def fx_bars(every, count, start):
    return ohlc(*[(1.1, 1.1001, 1.0999, 1.1)] * count, every=every, start=start)


def test_with_no_ask_a_stop_waits_out_the_rollover_window():
    data = fx_bars(timedelta(minutes=15), 30, datetime(2024, 1, 9, 19, tzinfo=UTC))
    dips = pl.col("time").dt.hour() == 22
    data = data.with_columns(low=pl.when(dips).then(1.09).otherwise("low"))
    trades, _ = trial_on(data, giving(position=1), spread="1pip", stop_loss="10pip")
    assert trades["exit_reason"].to_list() == ["end"]


@pytest.mark.parametrize(
    ("minutes", "at", "out", "back"),
    [
        (15, "Fri 16:45 America/New_York", "12 21:45", "14 23:15"),
        (60, "Fri 16:45 America/New_York", "12 21:00", "15 00:00"),
        (15, "friday 17:00 America/New_York", "12 21:45", "14 23:15"),
        (15, "15:00", "11 15:00", "11 23:15"),
        (60, "16:45 America/New_York", "11 21:00", "12 00:00"),
        (60, "Fri 20:00 Europe/Berlin", "12 19:00", "15 00:00"),
        (60, "15:00", "11 15:00", "12 00:00"),
    ],
)
def test_flat_at_closes_before_the_weekend_and_trades_again_after(minutes, at, out, back):
    data = fx_bars(
        timedelta(minutes=minutes), 120 * 60 // minutes, datetime(2024, 1, 11, tzinfo=UTC)
    )
    shut = datetime(2024, 1, 12, 22, tzinfo=UTC), datetime(2024, 1, 14, 22, tzinfo=UTC)
    data = data.filter(~pl.col("time").is_between(*shut, closed="left"))
    trades, _ = trial_on(data, giving(position=1), spread="1pip", flat_at=at)
    assert trades["exit_reason"][0] == "flat_at"
    assert f"{trades['exit_time'][0]:%d %H:%M}" == out
    assert f"{trades['entry_time'][1]:%d %H:%M}" == back
    assert not trades.filter(pl.col("entry_time") < shut[0], pl.col("exit_time") > shut[1]).height


def test_on_closes_alone_a_close_out_in_the_rollover_takes_the_close_before_it():
    data = fx_bars(timedelta(hours=1), 40, datetime(2024, 1, 10, tzinfo=UTC))
    at = "16:45 America/New_York"
    trades, _ = trial_on(data.select("time", "close"), giving(position=1), spread=0, flat_at=at)
    times = trades["exit_time"][0], trades["entry_time"][1]
    assert [f"{time:%d %H:%M}" for time in times] == ["10 21:00", "11 00:00"]


def test_a_close_out_after_the_last_price_of_the_day_is_refused():
    hours = fx_bars(timedelta(hours=1), 24 * 12, MONDAY)
    data = hours.filter(pl.col("time").dt.hour().is_between(8, 16), pl.col("time").dt.weekday() < 6)
    trades, _ = trial_on(data, giving(position=1), "bond", spread=0, flat_at="16:30")
    assert (trades["exit_time"].dt.date() == trades["entry_time"].dt.date()).all()
    with pytest.raises(edgeproof.InputError, match="last price of bond, which is at about 17:00"):
        trial_on(data, giving(position=1), "bond", spread=0, flat_at="17:25")


def test_the_verdict_says_when_the_order_within_bars_decides_the_result():
    wide = ohlc(*[(100, 103, 97, 100)] * 150)
    wide = wide.with_columns(pl.col(pl.Float64) + np.random.default_rng(0).normal(0, 0.01, 150))

    def sentence(distance):
        def rule(bars):
            side = 1 - 2 * (pl.int_range(pl.len()) % 2)
            return bars.select(position=side, stop_loss=distance, take_profit=distance)

        return verdict_sentence(edgeproof.run({"bond": wide}, rule, spread=0, start=0).results[0])

    assert ["give finer data" in sentence(distance) for distance in (1.0, 5.0)] == [True, False]


def test_a_state_model_can_end_each_trade_at_delta():
    data = rough_ticks(3, 20_000)
    trades, _ = trial_on(data, "smbr:delta=5pip,exits=delta", start=0.3, refit=50)
    pips = {why: part["net_pips"] for (why,), part in trades.group_by("exit_reason")}
    assert pips.keys() - {"end"} == {"stop_loss", "take_profit"}
    assert (pips["take_profit"] == 5).all()
    assert pips["stop_loss"].min() < pips["stop_loss"].max() == -5
    assert set(pips) < set(EXIT_REASONS)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"stop_loss": "0.2pip"}, "inside the spread"),
        ({"trailing_stop": "-3pip"}, "no sign"),
        ({"take_profit": 0}, "as it opens"),
        ({"stop_loss": 20}, "Write 20pip"),
        ({"flat_at": "Friday"}, "time of the day or week"),
    ],
)
def test_bad_exits_are_refused(settings, message):
    with pytest.raises(edgeproof.InputError, match=message):
        trial_on(rough_ticks(0, 500), trend, bars="1m", **settings)


def test_bad_orders_fail_their_trial_and_a_peeking_stop_looks_ahead(tmp_path):
    close = pl.col("close")
    columns = {
        "wrong side of the market": {"buy_stop": close - 5 * PIP},
        "wrong side of the fill": {"position": close.sign(), "stop_loss": -PIP},
        "looks like a price": {"position": close.sign(), "stop_loss": close - 9 * PIP},
        "inside the spread": {"position": close.sign(), "stop_loss": PIP / 10},
        "If that is in pips": {"position": close.sign(), "stop_loss": 20},
        "Name it stop_loss": {"position": close.sign(), "stoploss": PIP},
        "both position and buy_limit": {"position": close.sign(), "buy_limit": close},
        "its take_profit went from": {
            "position": close.sign(),
            "take_profit": (pl.col("high").shift(-1) - close).abs() + PIP,
        },
    }
    rules = [lambda bars, own=own: bars.select(**own) for own in columns.values()]
    study = edgeproof.run({"EURUSD": rough_ticks(0)}, rules, bars="2m", out=tmp_path)
    for message, result in zip(columns, study.results, strict=True):
        assert message in result.error
    assert [one.verdict for one in study.results] == ["failed"] * 7 + ["looks-ahead"]


def test_a_wide_stop_that_follows_the_price_is_not_taken_for_pips():
    def rule(bars):
        return bars.select(position=1, stop_loss=0.06 * pl.col("close"))

    yen = rough_ticks(0, 500).with_columns(pl.col("bid", "ask") * 100)
    assert trial_on(yen, rule, "USDJPY", bars="1m")[0]["exit_reason"].to_list() == ["end"]


def test_signal_and_paper_give_the_orders_to_rest(tmp_path, command):
    rule = tmp_path / "rule.py"
    rule.write_text(
        "def above(bars):\n    return bars.select(buy_stop=bars['close'] * 0 + 101, stop_loss=2)\n"
    )
    ohlc(*[QUIET] * 6).write_csv(tmp_path / "gold.csv")
    study = tmp_path / "study"
    edgeproof.run(tmp_path / "gold.csv", f"{rule}:above", spread=0, take_profit="500bp", out=study)
    (before,) = json.loads(command("signal", study, "--json").out)
    assert before["position"] == 0
    assert [tuple(order.values())[:5] for order in before["orders"]] == [
        ("buy_stop", "buy", 1, 101, None),
        ("stop_loss", None, 1, None, 2),
        ("take_profit", None, 1, None, 5),
    ]
    paper = edgeproof.Paper(study, f"{rule}:above")
    day = MONDAY + timedelta(days=6)
    fill, decision = paper.quote(day, open=102, high=103, low=101, close=103)
    assert (fill.filled, fill.price, decision.filled, paper.position) == ("entry", 102, None, 1)
    assert [(one.type, one.side, one.price) for one in decision.orders] == [
        ("stop_loss", "sell", 100),
        ("take_profit", "sell", 107.1),
    ]
    fill, decision = paper.quote(day + timedelta(days=1), open=99, high=103, low=98, close=103)
    assert (fill.filled, decision.position, decision.orders) == ("stop_loss", 0, ())
    assert fill.profit == pytest.approx(-3 / 102)


def test_a_gap_past_a_limit_and_its_stop_is_sold_at_the_open():
    prices = ohlc(*[(100, 100.5, 99.5, 100)] * 3, *[(93, 93.5, 92.5, 93)] * 3)
    trades, _ = trial_on(prices, giving(buy_limit=99, stop_loss=2), "fund", spread=0)
    assert trades.select("entry_price", "exit_price", "exit_reason").rows() == [
        (99, 93, "stop_loss")
    ]


@pytest.mark.parametrize("column", ["stop_price", "stoploss", "target"])
def test_a_column_that_looks_like_an_order_is_not_ignored(column):
    prices = ohlc(*[(100, 100.5, 99.5, 100)] * 6)
    rule = giving(position=1, **{column: 99})
    (result,) = edgeproof.run(prices, rule, spread=0).results
    assert (result.verdict, column in result.error) == ("failed", True)


@pytest.mark.parametrize("exits", [{}, {"stop_loss": "9000pip"}])
def test_an_order_misses_the_quote_of_the_very_moment_that_it_arrives(exits):
    data = ticks(1.1 + PIP * np.arange(300))
    trades, _ = trial_on(data, giving(position=1), bars="1m", latency="3s", **exits)
    assert trades["entry_time"].to_list() == [MONDAY + timedelta(minutes=1, seconds=4)]


@pytest.mark.parametrize(("asked", "dealt"), [(101.2, 101.25), (101.1, 101.0)])
def test_an_entry_order_rests_on_the_nearest_tick(asked, dealt):
    prices = ohlc(QUIET, (100, 102, 99, 102))
    stated = {"GOLD": {"tick": 0.25}}
    trades, _ = trial_on(prices, giving(buy_stop=asked), "GOLD", spread=0, instruments=stated)
    assert trades["entry_price"].to_list() == [dealt]


def test_on_daily_closes_a_friday_close_out_stays_flat_until_monday():
    days = np.busday_offset("2024-01-08", np.arange(13))
    closes = pl.DataFrame({"date": days, "close": 100.0 + np.arange(13)})
    trades, _ = trial_on(closes, giving(position=1), "bond", spread=0, flat_at="Fri 16:00")
    assert fills(trades)[1:] == [(1, 105, 109, "flat_at"), (1, 110, 112, "end")]
