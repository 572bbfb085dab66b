"""Whoever sends every order to a plain cash account holds the backtest's units and profit."""

from collections import Counter
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import edgeproof

DAYS = 60
JUDGED = 40
CAPITAL = 2_000_000
BASIS = 1.5
"""Each contract trades this far above the one before it."""
FACTS = {
    "BOND": {"currency": "USD", "multiplier": 1000, "tick": 0.01, "fee": 2},
    "FUND": {"kind": "fund", "currency": "USD", "lot": 10, "tick": 0.01, "fee": 0.01},
}
RULES = f"""
import polars as pl

# Both are flat until the first study's last row, so that the account makes every deal.
AWAKE = pl.int_range(pl.len()) >= {JUDGED - 1}
CLOSE = pl.col("close")


def trend(bars):
    return bars.select(AWAKE * CLOSE.pct_change(4).sign() * (1 + (CLOSE.pct_change(9) > 0)) / 2)


def steady(bars):
    return bars.select(AWAKE * 0.5)


def breakout(bars):
    entries = dict(buy_stop=CLOSE * 1.00213, sell_stop=CLOSE * 0.99787)
    return bars.select(**entries, size=0.7 * AWAKE, stop_loss=CLOSE * 0.00437)
"""
CASES = pytest.mark.parametrize(
    ("rule", "options"), [("trend", {}), ("trend", {"stop_loss": 0.3}), ("breakout", {})]
)


def market(name, seed, *, gaps):
    """Daily opens and closes of a future that rolls three times, or of a fund that splits."""
    steps = np.random.default_rng(seed).normal(0, [0.2 * gaps, 0.5], (DAYS, 2))
    rolls = np.searchsorted([30, 44, 46 + seed % 9], range(DAYS), "right")
    steps[np.diff(rolls, prepend=0) > 0, 0] = 0
    prices = 100 + 2 * np.round(np.cumsum(steps).reshape(DAYS, 2) / 2, 2)
    splits = np.where(np.arange(DAYS) == 48 + seed % 7, 2, 1)
    if name == "BOND":
        prices = prices + BASIS * rolls[:, None]
        columns = {"contract": [f"B{count}" for count in rolls]}
    else:
        prices = prices / np.cumprod(splits)[:, None]
        columns = {"split": splits}
    opens, closes = prices.round(2).T
    times = [datetime(2024, 1, 1) + timedelta(day) for day in range(DAYS)]
    return pl.DataFrame({"time": times, "open": opens, "close": closes, **columns})


class CashAccount:
    """Market orders fill at the next open, and a stop at the first price at or beyond it."""

    def __init__(self, name):
        self.point = FACTS[name].get("multiplier", 1)
        self.fee = FACTS[name].get("fee", 0)
        self.held = Counter()
        self.cash = 0.0
        self.rolled = 0.0
        """The units that it has dealt only to move from one contract to the next."""

    @property
    def units(self):
        return self.held.total()

    def price_of(self, code, bar, column):
        return bar[column] - (BASIS * (int(bar["contract"][1]) - int(code[1])) if code else 0)

    def deal(self, code, units, price):
        self.held[code] += units
        self.cash -= units * price * self.point + abs(units) * self.fee

    def trade_through(self, bar, tickets):
        """A split changes what is held and what is on order, as it does at a broker."""
        ratio = bar.get("split", 1)
        self.held = Counter({code: ratio * units for code, units in self.held.items()})
        orders = [ticket.order for ticket in tickets]
        self.rolled += ratio * (sum(map(abs, orders)) - abs(sum(orders)))
        for ticket in tickets:
            self.deal(
                ticket.contract, ratio * ticket.order, self.price_of(ticket.contract, bar, "open")
            )
        code = tickets[-1].contract
        orders = {order.type: order for order in tickets[-1].orders or ()}
        if "stop_loss" not in orders:
            return
        stop = orders.pop("stop_loss")
        side = np.sign(self.units)
        opening, close = (self.price_of(code, bar, column) for column in ("open", "close"))
        level = stop.price / ratio if stop.price else opening - side * stop.distance / ratio
        if side and side * (close - level) < 1e-9:
            self.deal(code, -side * ratio * stop.units, close)
        for order in orders.values():
            side = 1 if order.side == "buy" else -1
            if side * (close - order.price / ratio) > -1e-9:
                self.deal(code, side * ratio * order.units, close)

    def equity(self, bar):
        worth = (units * self.price_of(code, bar, "close") for code, units in self.held.items())
        return self.cash + sum(worth) * self.point

    def write(self, path, name):
        rows = [f"{code or name},{units}" for code, units in self.held.items()]
        path.write_text("\n".join(["instrument,units", *rows, ""]))
        return path


class Follower:
    """Runs one strategy on the first rows of one market, as often as a test asks."""

    def __init__(self, folder, name, seed, rule, options):
        (folder / "rules.py").write_text(RULES)
        self.folder = folder
        self.name = name
        self.bars = market(name, seed, gaps=rule == "trend" and not options)
        self.spec = f"{folder}/rules.py:{rule}"
        self.options = options
        self.account = CashAccount(name)
        self.equities = []
        self.held_across_rolls = 0.0

    def study(self, rows):
        settings = {"instruments": FACTS, "capital": CAPITAL, "spread": 0, "start": "2024-01-15"}
        data = {self.name: self.bars[:rows]}
        out = self.folder / str(rows)
        return edgeproof.run(data, self.spec, out=out, jobs=1, **settings, **self.options)

    def signals(self, study, rows):
        held = self.account.write(self.folder / "held.csv", self.name)
        return edgeproof.signal(study, {self.name: self.bars[JUDGED - 1 : rows]}, held=held)

    def trade_through(self, row, tickets):
        """A backtest rolls in the row that shows the roll, and its orders come a row later."""
        bar = self.bars.row(row, named=True)
        account = self.account
        if bar.get("contract") != self.bars.row(row - 1, named=True).get("contract"):
            self.held_across_rolls += abs(account.units)
        account.trade_through(bar, tickets)
        still_to_roll = 2 * self.held_across_rolls - account.rolled
        self.equities.append(account.equity(bar) - account.fee * still_to_roll)

    def assert_made_what_the_backtest_did(self):
        backtest = self.study(DAYS)
        equities = CAPITAL * backtest.returns["net_return"].cum_sum().to_numpy()[JUDGED - DAYS :]
        self.equities[-1] -= abs(self.account.units) * self.account.fee  # a backtest closes out
        assert backtest.results[0].trades
        assert self.equities == pytest.approx(equities.tolist(), abs=1e-4)


@CASES
@pytest.mark.parametrize(("name", "seed"), [("BOND", 0), ("BOND", 1), ("FUND", 2), ("FUND", 3)])
def test_following_signal_day_by_day(tmp_path, name, seed, rule, options):
    follower = Follower(tmp_path, name, seed, rule, options)
    study = follower.study(JUDGED)
    for row in range(JUDGED, DAYS):
        follower.trade_through(row, follower.signals(study, row))
    follower.assert_made_what_the_backtest_did()


@CASES
@pytest.mark.parametrize(("name", "seed"), [("BOND", 4), ("BOND", 5), ("FUND", 6), ("FUND", 7)])
def test_following_paper_bar_by_bar(tmp_path, name, seed, rule, options):
    follower = Follower(tmp_path, name, seed, rule, options)
    study = follower.study(JUDGED)
    tickets = follower.signals(study, JUDGED)
    paper = None
    for row in range(JUDGED, DAYS):
        follower.trade_through(row, tickets)
        bar = follower.bars.row(row, named=True)
        if paper is None or row % 5 == seed % 5:
            paper = edgeproof.Paper(study, follower.spec, state=study.path / "paper.state")
        tickets = paper.quote(**bar)
        assert paper.units[name] == follower.account.units + sum(t.order for t in tickets)
    follower.assert_made_what_the_backtest_did()


def test_a_steady_position_pays_the_backtests_round_trip_at_each_roll(tmp_path):
    follower = Follower(tmp_path, "BOND", 0, "steady", {})
    study = follower.study(JUDGED)
    for row in range(JUDGED, DAYS):
        follower.trade_through(row, follower.signals(study, row))
    follower.assert_made_what_the_backtest_did()
    assert follower.account.rolled == 2 * follower.held_across_rolls == 4 * follower.account.units
