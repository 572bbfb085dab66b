"""Whoever sends every order to a plain cash account holds the backtest's units and profit."""

import io
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import edgeproof
from cash_account import BASIS, CashAccount

FIRST = datetime(2024, 1, 1)
JUDGED = 40
ROWS = 60
CAPITAL = 2_000_000
FACTS = {
    "BOND": {"currency": "USD", "multiplier": 1000, "tick": 0.01, "fee": 2},
    "FUND": {"kind": "fund", "currency": "USD", "lot": 10, "tick": 0.01, "fee": 0.01},
}
SPREAD = 0.04
RULES = """
import polars as pl

# All are flat until the first study's last bar, so that the account makes every deal.
AWAKE = pl.int_range(pl.len()) >= {last_bar}
CLOSE = pl.col("close")


def trend(bars):
    return bars.select(AWAKE * CLOSE.pct_change(2).sign() * (1 + (CLOSE.pct_change(5) > 0)) / 2)


def breakout(bars):
    entries = dict(buy_stop=CLOSE * 1.00213, sell_stop=CLOSE * 0.99787)
    return bars.select(**entries, size=0.7 * AWAKE, stop_loss=CLOSE * 0.00437)


def fade(bars):
    entries = dict(buy_limit=CLOSE * 0.99787, sell_limit=CLOSE * 1.00213)
    return bars.select(**entries, size=0.7 * AWAKE, exit=pl.int_range(pl.len()) % 3 == 0)
"""
CASES = {
    "market": ("trend", {}),
    "bracket": ("trend", {"stop_loss": 0.3, "take_profit": 0.4}),
    "trailing": ("trend", {"trailing_stop": 0.5}),
    "breakout": ("breakout", {}),
    "fade": ("fade", {}),
}


def market(name, seed, layout, rows):
    """A future that rolls about every fourth row, or a fund that splits. Both gap at the open."""
    random = np.random.default_rng(seed)
    steps = random.normal(0, [0.3, 0.5], (rows, 2))
    is_roll = (random.random(rows) < 0.25) & (name == "BOND")
    steps[is_roll, : 2 if layout == "closes" else 1] = 0  # no file shows the old contract's move
    prices = 100 + 2 * np.round(np.cumsum(steps).reshape(rows, 2) / 2, 2)
    if name == "BOND":
        prices = prices + BASIS * is_roll.cumsum()[:, None]
        columns = {"contract": [f"B{count}" for count in is_roll.cumsum()]}
    else:
        splits = np.where(np.arange(rows) == JUDGED + 8 + seed % 7, 2, 1)
        prices = prices / np.cumprod(splits)[:, None]
        columns = {"split": splits}
    opens, closes = prices.round(2).T
    every = timedelta(hours=12 if layout == "half days" else 24)
    times = [FIRST + every * row for row in range(rows)]
    bars = pl.DataFrame({"time": times, "open": opens, "close": closes, **columns})
    return bars.drop("open") if layout == "closes" else bars


class Follower:
    """Decides once a day on one market, whose first rows are judged and whose others are news."""

    def __init__(self, folder, name, seed, layout, case, rows=ROWS):
        self.folder = folder
        self.name = name
        self.bars = market(name, seed, layout, rows)
        self.rows_a_day = 2 if layout == "half days" else 1
        rule, self.options = CASES[case]
        (folder / "rules.py").write_text(RULES.format(last_bar=JUDGED // self.rows_a_day - 1))
        self.spec = f"{folder}/rules.py:{rule}"
        self.facts = FACTS[name] | {"spread": SPREAD}
        self.account = CashAccount(self.facts)
        self.equities = []

    def study(self, rows):
        return edgeproof.run(
            {self.name: self.bars[:rows]},
            self.spec,
            out=self.folder / str(rows),
            jobs=1,
            instruments={self.name: self.facts},
            capital=CAPITAL,
            start="2024-01-15",
            bars="1d",
            **self.options,
        )

    def signals(self, study, rows):
        held = self.account.write(self.folder / "held.csv", self.name)
        return edgeproof.signal(study, {self.name: self.bars[JUDGED - 1 : rows]}, held=held)

    def trade_through(self, row):
        bar = self.bars.row(row, named=True)
        self.account.trade_through(bar)
        self.equities.append(self.account.equity(bar))
        return bar

    def assert_made_what_the_backtest_did(self):
        backtest = self.study(len(self.bars))
        made = self.equities[self.rows_a_day - 1 :: self.rows_a_day]
        judged = CAPITAL * backtest.returns["net_return"].cum_sum().to_numpy()[-len(made) :]
        assert backtest.results[0].trades
        assert made[:-1] == pytest.approx(
            judged[:-1].tolist(), abs=1e-4
        )  # it closes out at the end


def follow_signal(follower):
    study = follower.study(JUDGED)
    for row in range(JUDGED, len(follower.bars)):
        follower.account.send(follower.signals(study, row))
        follower.trade_through(row)
    follower.assert_made_what_the_backtest_did()


def follow_paper(follower):
    """Follow it bar by bar with restarts, and see that one batch gives the same lines."""
    study = follower.study(JUDGED)
    account = follower.account
    account.send(follower.signals(study, JUDGED))
    lines = []
    for row in range(JUDGED, len(follower.bars)):
        if row % 10 == 0:
            paper = edgeproof.Paper(study, follower.spec, state=study.path / "paper.state")
        tickets = paper.quote(**follower.trade_through(row))
        account.send(tickets)
        lines += tickets
        assert paper.units[follower.name] == account.units + sum(line.order for line in tickets)
    follower.assert_made_what_the_backtest_did()
    assert edgeproof.Paper(study, follower.spec).quotes(follower.bars[JUDGED:]) == lines


@pytest.mark.parametrize(
    ("name", "layout", "case"),
    [
        *(("BOND", "days", case) for case in CASES),
        *(("FUND", "days", case) for case in ("market", "bracket", "breakout")),
        ("BOND", "closes", "market"),
        ("BOND", "closes", "breakout"),
        ("BOND", "half days", "market"),
        ("BOND", "half days", "bracket"),
    ],
)
def test_following_signal_row_by_row(tmp_path, name, layout, case):
    follow_signal(Follower(tmp_path, name, len(case), layout, case))


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    ("name", "layout"),
    [("BOND", "days"), ("BOND", "closes"), ("BOND", "half days"), ("FUND", "days")],
)
def test_following_paper_bar_by_bar(tmp_path, name, layout, case):
    follow_paper(Follower(tmp_path, name, len(layout + case), layout, case, rows=90))


def test_after_a_restart_paper_still_knows_the_hours_that_the_market_keeps(tmp_path):
    follow_paper(Follower(tmp_path, "FUND", 3, "half days", "market", rows=104))


def test_paper_sends_the_entry_that_waited_for_a_trade_to_end(tmp_path):
    ticks = edgeproof.simulate(seed=3, days=40, ticks_per_day=500, edge=0.7)
    spec = "smbr:delta=10pip,exits=delta"
    settings = {"capital": CAPITAL, "start": ticks["time"][15_000], "jobs": 1}
    study = edgeproof.run({"EURUSD": ticks[:18_000]}, spec, out=tmp_path, **settings)
    paper = edgeproof.Paper(study, spec)
    told = [(ticks["time"][17_999], paper.position)]
    units = paper.units["EURUSD"]
    for line in paper.quotes(ticks[18_000:]):
        units = 0 if line.filled else units + line.order
        assert units == line.units
        told.append((datetime.fromisoformat(line.time), line.position))
    trades = edgeproof.run({"EURUSD": ticks}, spec, **settings).trades
    trades = trades.filter(pl.col("entry_time") > told[0][0])
    assert len(trades) > 20
    for entry_time, side in trades["entry_time", "side"].rows():
        assert [position for time, position in told if time < entry_time][-1] == side


def office_hours():
    """Hourly bars of a future that trades from 08:00 to 17:00."""
    hours = [FIRST + timedelta(day, hours=hour) for day in range(33) for hour in range(8, 17)]
    closes = 100 + np.random.default_rng(0).normal(0, 0.1, len(hours)).cumsum().round(2)
    return pl.DataFrame({"time": hours, "open": np.r_[100, closes[:-1]], "close": closes})


@pytest.fixture
def day_trader(tmp_path):
    """It is long, and closes out at 15:00."""
    bars = office_hours()
    settings = {"instruments": {"BOND": FACTS["BOND"]}, "capital": CAPITAL, "spread": 0}
    data = {"BOND": bars[: 9 * 30]}
    study = edgeproof.run(data, "buy-and-hold", flat_at="15:00", out=tmp_path, **settings)
    return study, bars[9 * 30 :]


def test_signal_says_when_a_trial_that_was_closed_out_goes_back_in(day_trader):
    study, _ = day_trader
    (signal,) = edgeproof.signal(study)
    assert signal.units == 0
    assert "until 2024-01-31 00:00. From then its position is +1, or +20 units" in signal.note


def test_paper_goes_back_in_when_it_is_told_that_the_time_has_come(day_trader):
    study, newer = day_trader
    paper = edgeproof.Paper(study, "buy-and-hold", state=study.path / "state")
    assert paper.at(datetime(2024, 1, 30, 23)) == []
    assert [line.order for line in paper.at(datetime(2024, 1, 31, 7))] == [20]
    paper = edgeproof.Paper(study, "buy-and-hold", state=study.path / "state")
    assert paper.at(datetime(2024, 1, 31, 8)) == []
    assert [line.order for line in paper.quotes(newer[:9]) if line.order] == [-20]


def test_paper_goes_back_in_on_the_days_first_row_though_no_decision_is_due(tmp_path, day_trader):
    study, newer = day_trader
    study = edgeproof.run(study.path / "study.toml", bars="1w", out=tmp_path / "weekly")
    paper = edgeproof.Paper(study, "buy-and-hold")
    lines = [line for row in newer.iter_rows(named=True) for line in paper.quote(**row)]
    assert [(line.time[11:13], line.position) for line in lines] == [("09", 1), ("15", 0)] * 3
    assert edgeproof.Paper(study, "buy-and-hold").quotes(newer) == lines


def test_the_feed_may_tell_the_time_so_that_a_short_day_is_decided_on_at_its_close(tmp_path):
    bars = office_hours()
    data = {"BOND": bars[: 9 * 30]}
    study = edgeproof.run(data, "last-move", bars="1d", spread=0, out=tmp_path)
    short_day = bars[9 * 30 :][:5].write_csv()

    def times(text):
        paper = edgeproof.Paper(study, "last-move", complain=complaints.append)
        return [line.time for line in paper.follow(io.BytesIO(text.encode()))]

    complaints = []
    assert times(short_day + "at 2024-01-31 23:00\n") == []
    assert times(short_day + "AT 2024-02-01T00:00\n") == ["2024-02-01T00:00:00"]
    assert not complaints
    assert times(short_day + "at 1/2/2024\nat 2024-02-01T00:00Z\n") == []
    assert ["isoformat" in complaints[0], "names a zone" in complaints[1]] == [True, True]


def hourly_ticks(days, mids=()):
    """Three ticks in each hour from 08:00 to 16:00. The last day starts with `mids`."""
    minutes = [timedelta(day, minutes=at) for day in range(days) for at in range(481, 960, 20)]
    prices = 100 + np.random.default_rng(0).uniform(-0.2, 0.2, len(minutes)).round(2)
    prices[len(prices) - 24 :][: len(mids)] = mids
    times = [FIRST + minute for minute in minutes]
    return pl.DataFrame({"time": times, "bid": prices - 0.01, "ask": prices + 0.01})


def on_ticks(ticks, rule, folder, **options):
    """Give a `Paper` that has all the ticks but the last day's."""
    facts = {"FUND": FACTS["FUND"]}
    settings = {"instruments": facts, "capital": CAPITAL, "bars": "1h", "out": folder, "jobs": 1}
    return edgeproof.Paper(edgeproof.run({"FUND": ticks[:-24]}, rule, **settings | options), rule)


def above_the_market(bars):
    level = pl.col("close").round(0) + 1 + pl.int_range(pl.len()) % 2 / 100
    return bars.select(buy_stop=level, stop_loss=0.5)


def test_a_restart_is_sized_on_a_bar_that_no_tick_has_proved_over(tmp_path):
    def turning(bars):
        return bars.select(1 + pl.int_range(pl.len()) % 2)

    paper = on_ticks(hourly_ticks(20), turning, tmp_path, flat_at="14:00")
    (line,) = (line for line in paper.at(datetime(2024, 1, 20, 7)) if line.order)
    assert line.order == pytest.approx(2 * CAPITAL / line.price, abs=5)


def test_a_close_out_cancels_the_entry_orders_of_a_trial_that_is_flat(tmp_path):
    ticks = hourly_ticks(20)
    paper = on_ticks(ticks, above_the_market, tmp_path, flat_at="14:30")
    *_, before, closing = paper.quotes(ticks[-24:-3])
    assert (before.time[11:16], len(before.orders)) == ("14:00", 2)
    assert (closing.time[11:16], closing.orders) == ("14:41", ())


def test_a_stop_hands_over_to_the_entry_order_that_is_still_on_its_way(tmp_path):
    ticks = hourly_ticks(20, [100, 101.1, 100.9, 100.5, 101.2, 102.1])
    paper = on_ticks(ticks, above_the_market, tmp_path, latency="5m")
    entry, stop, again = (line for line in paper.quotes(ticks[-24:-18]) if line.filled)
    assert (entry.filled, stop.filled, again.filled) == ("entry", "stop_loss", "entry")
    assert (stop.orders[0].type, stop.orders[0].units) == ("buy_stop", again.units)


def test_a_stop_that_the_entrys_own_tick_has_passed_ends_the_trade_there():
    class Passed(edgeproof.BarStrategy):
        def on_bar(self, bar, account):
            if bar.close > 100.4:
                return edgeproof.Orders(position=1, stop_price=100.25)
            return None

    ticks = hourly_ticks(20, [100.3, 100.4, 100.5, 100.0, *[100.3] * 20])
    trades = edgeproof.run({"FUND": ticks}, Passed, bars="1h").trades
    assert trades["entry_price", "exit_price", "exit_reason"].rows() == [
        (pytest.approx(100.01), pytest.approx(99.99), "stop_loss")
    ]


@pytest.mark.parametrize("year", ["0001", "9999"])
def test_a_time_in_a_year_that_cannot_be_kept_is_told_of_and_skipped(tmp_path, year):
    ticks = hourly_ticks(20).with_columns(pl.col("time").dt.replace_time_zone("UTC"))
    study = edgeproof.run({"FUND": ticks}, "last-move", bars="1h", out=tmp_path)
    complaints = []
    paper = edgeproof.Paper(study, "last-move", complain=complaints.append)
    feed = f"time,bid,ask\n2024-01-21T08:01:00Z,99.99,100.01\nat {year}-01-01\n"
    list(paper.follow(io.BytesIO(feed.encode())))
    (complaint,) = complaints
    assert "from 1678 to 2261" in complaint
