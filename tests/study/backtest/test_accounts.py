"""An account of a given size equals one that is kept longhand, in money."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import edgeproof
from markets import echoing

DAYS = np.busday_offset("2024-09-04", np.arange(25)).tolist()
"""No value date of a euro, a pound or a dollar near these days is a holiday."""
CAPITAL = 5_000_000
FACTS = {
    "BUND": {"currency": "EUR", "multiplier": 1000, "spread": 0.02, "fee": 2, "margin": 2500},
    "JGB": {"currency": "JPY", "multiplier": 1_000_000, "spread": 0.04, "fee": 500, "margin": "2%"},
    "TLT": {
        "kind": "fund",
        "currency": "USD",
        "lot": 100,
        "spread": 0.01,
        "fee": 0.005,
        "margin": "25%",
    },
    "EURGBP": {"lot": 10_000, "spread": 0.0001, "commission": 0.00002, "margin": "3%"},
}
FACTS["TLT"]["markup"] = 0.015
FACTS["EURGBP"]["markup"] = 0.0075
WEIGHTS = {
    name: np.random.default_rng(seed).choice([-1.5, -0.6, 0, 0.8, 2], 9).repeat(3)[: len(DAYS)]
    for seed, name in enumerate(FACTS)
}
ROLL = 13
"""The first row of each future's second contract."""
DIVIDEND = 0.3


def walk(level, seed):
    steps = np.random.default_rng(seed).normal(0, 0.004, (len(DAYS), 2))
    opens, closes = (level * np.exp(steps.cumsum())).reshape(-1, 2).T
    return pl.DataFrame({"date": DAYS, "open": opens, "close": closes})


def future(level, seed):
    is_later = pl.int_range(pl.len()) >= ROLL
    prices = pl.col("open", "close") + 1.3 * is_later
    return walk(level, seed).with_columns(prices, contract=is_later.cast(int) + 1)


MARKETS = {
    "BUND": future(133, 1),
    "JGB": future(144, 2),
    "TLT": walk(98, 3).with_columns(dividend=DIVIDEND * (pl.int_range(pl.len()) == 10)),
    "EURGBP": walk(0.84, 4),
}
RATES = {"EURUSD": walk(1.11, 5), "USDJPY": walk(143, 6), "GBPUSD": walk(1.31, 7)}
DOLLARS = {
    "BUND": RATES["EURUSD"]["close"].to_numpy(),
    "JGB": 1 / RATES["USDJPY"]["close"].to_numpy(),
    "TLT": np.ones(len(DAYS)),
    "EURGBP": RATES["GBPUSD"]["close"].to_numpy(),
}


@edgeproof.portfolio
def book(bars):
    rows = bars.select("symbol", pl.int_range(pl.len()).over("symbol")).iter_rows()
    return [WEIGHTS[symbol][row] for symbol, row in rows]


def longhand(name, capital):
    """Give one instrument's profit and margin in dollars, at each day's close.

    Profit builds up in the instrument's currency, and is changed into dollars at each deal.
    """
    facts = FACTS[name]
    bars = MARKETS[name].to_dicts()
    point = facts.get("multiplier", 1)
    lot = facts.get("lot", 1)
    cost = point * (facts["spread"] / 2 + facts.get("commission", 0)) + facts.get("fee", 0)
    rates = DOLLARS[name]
    units = local = dollars = 0.0
    profits = [0.0]
    margins = [0.0]
    for row in range(1, len(DAYS)):
        before = bars[row - 1]
        bar = bars[row]
        rolls = bar.get("contract") != before.get("contract")
        gap = 0 if rolls else bar["open"] - before["close"] + bar.get("dividend", 0)
        settled = np.busday_offset(DAYS[row - 1 : row + 1], 2 * (name == "EURGBP"))
        nights = int(np.diff(settled).astype(int)[0])
        local += units * point * gap
        local -= abs(units) * before["close"] * facts.get("markup", 0) * nights / 365
        weight = WEIGHTS[name][row - 1]
        wanted = units
        if row == 1 or weight != WEIGHTS[name][row - 2]:
            wanted = lot * round(
                weight * capital / (before["close"] * point * rates[row - 1] * lot)
            )
        is_rolled = "contract" in bar and row == ROLL + 1  # once the new contract has been seen
        if dealt := abs(units) + abs(wanted) if is_rolled else abs(wanted - units):
            dollars += (local - dealt * cost) * rates[row - 1]
            local = 0.0
        units = wanted
        local += units * point * (bar["close"] - bar["open"])
        local -= abs(units) * cost * (row == len(DAYS) - 1)  # a backtest closes out
        profits.append(dollars + local * rates[row])
        margin = facts["margin"]
        if isinstance(margin, str):
            margin = float(margin[:-1]) / 100 * bar["close"] * point
        margins.append(abs(units) * margin * rates[row] * (row < len(DAYS) - 1))
    return np.array(profits), np.array(margins)


def run(data=MARKETS, strategy=book, **options):
    settings = {"instruments": FACTS, "capital": CAPITAL, "start": 0, "jobs": 1}
    return edgeproof.run(data, strategy, **settings | options)


def test_two_foreign_futures_a_fund_and_a_cross_in_a_dollar_account():
    study = run(currency="USD", conversion=RATES)
    (result,) = study.results
    accounts = {name: longhand(name, CAPITAL) for name in FACTS}
    shares = {share.instrument: share.net_return for share in result.instruments}
    assert {name: CAPITAL * share for name, share in shares.items()} == pytest.approx(
        {name: profits[-1] for name, (profits, _) in accounts.items()}, abs=0.005
    )
    profits, margins = sum(np.array(account) for account in accounts.values())
    returns = study.returns["net_return"].to_numpy()
    assert CAPITAL * returns.cumsum() == pytest.approx(profits[-len(returns) :], abs=0.005)
    assert CAPITAL * result.max_margin == pytest.approx(margins.max())
    assert CAPITAL * result.mean_margin == pytest.approx(margins[-len(returns) :].mean())


def rising(count=200):
    """A fund that gains 0.5% and loses 0.3% by turns, on business days."""
    closes = 100 * np.cumprod(np.resize([1.005, 0.997], count))
    days = np.busday_offset(date(2023, 1, 2), np.arange(count))
    return pl.DataFrame({"date": days, "open": np.r_[100, closes[:-1]], "close": closes})


def held(capital, **facts):
    stated = {"fund": {"kind": "fund", "currency": "USD", "spread": 0, **facts}}
    study = run({"fund": rising()}, "buy-and-hold", instruments=stated, capital=capital, start=0.5)
    return study.results[0], study.trades["entry_price"][0]


def test_rounding_costs_the_profit_on_the_shares_that_were_not_bought():
    result, entry = held(15_000, lot=100)
    gain = rising()["close"][-1] - entry
    assert result.net_return == pytest.approx(100 * gain / 15_000)
    assert result.rounding_cost == pytest.approx((15_000 / entry - 100) * gain / 15_000)


def test_impact_follows_the_square_root_law_and_halves_the_profit_at_the_capacity():
    free, entry = held(1e7)
    result, _ = held(1e7, daily_volume=400_000)
    closes = rising()["close"]
    shares = round(1e7 / entry)
    # The 65 returns of 13 weeks give a yearly variance, of which a day has one part in 252.
    deviation = np.sqrt((0.005**2 + 0.003**2) / 2 * 65 * 365.25 / 91 / 252)
    paid = shares * (entry + closes[-1]) * deviation * np.sqrt(shares / 400_000)
    assert result.impact_cost == pytest.approx(paid / 1e7, rel=0.01)
    assert free.net_return - result.net_return == pytest.approx(result.impact_cost)
    at_capacity, _ = held(result.capacity, daily_volume=400_000)
    assert at_capacity.net_return == pytest.approx(free.net_return / 2, rel=1e-4)


def test_a_roll_moves_the_price_as_two_orders_of_the_size_held():
    def impact(contract):
        stated = {"bond": {"currency": "USD", "multiplier": 1, "spread": 0, "daily_volume": 4e5}}
        data = {"bond": rising().with_columns(contract=contract)}
        return run(data, "buy-and-hold", instruments=stated, start=0.5).results[0].impact_cost

    rolled_midway = 1 + pl.int_range(pl.len()) // 150
    assert impact(rolled_midway) == pytest.approx(2 * impact(pl.lit(1)), rel=0.02)


def test_a_fee_is_paid_on_the_shares_that_there_are_after_a_split():
    prices = np.repeat([100.0, 25.0], 5)
    split = np.where(np.arange(10) == 5, 4.0, 1.0)
    fund = pl.DataFrame({"date": DAYS[:10], "open": prices, "close": prices, "split": split})
    stated = {"fund": {"kind": "fund", "currency": "USD", "spread": 0, "fee": 0.01}}
    (result,) = run({"fund": fund}, "buy-and-hold", instruments=stated, capital=10_000).results
    assert 10_000 * result.net_return == pytest.approx(-0.01 * (100 + 400))


def test_a_mark_up_is_a_cost_and_leaves_the_gross_returns_alone():
    def result(**facts):
        stated = {"fund": {"kind": "fund", "currency": "USD", "spread": 0, **facts}}
        return run({"fund": rising()}, "buy-and-hold", instruments=stated).results[0]

    free = result()
    charged = result(markup=0.02)
    assert charged.net_return < free.net_return - 0.01
    assert charged.gross_return == pytest.approx(free.gross_return)
    assert charged.late_gross_return == pytest.approx(free.late_gross_return)


def test_a_euro_future_is_converted_once_its_currency_is_stated():
    days = DAYS[:3]
    bund = pl.DataFrame({"date": days, "open": 100.0, "close": [100.0, 100, 110], "contract": "Z4"})
    euro = pl.DataFrame({"date": days, "close": [1.0, 1.0, 1.2]})
    options = {"spread": 0, "start": 0, "currency": "USD", "conversion": {"EURUSD": euro}}
    with pytest.raises(edgeproof.InputError, match="currency of BUND is not stated"):
        edgeproof.run({"BUND": bund}, "buy-and-hold", **options)
    stated = {"BUND": {"currency": "EUR"}}
    study = edgeproof.run({"BUND": bund}, "buy-and-hold", instruments=stated, **options)
    assert study.results[0].net_return == pytest.approx(0.12)


def test_a_stale_price_is_no_reason_for_a_huge_position():
    steps = np.random.default_rng(0).normal(0, 0.006, (2, 500))
    steps[1, 200:330] = 0
    steps[1, [260, 330]] = 0.0001, -0.03
    days = np.busday_offset("2022-01-03", np.arange(500))
    data = {
        name: pl.DataFrame({"date": days, "close": 100 * np.exp(row.cumsum())})
        for name, row in zip(["live", "thin"], steps, strict=True)
    }
    study = edgeproof.run(data, "buy-and-hold", combine=True, spread=0, start=0.2, jobs=1)
    (combined,) = (result for result in study.results if result.instrument == "live+thin")
    assert combined.annual_volatility == pytest.approx(0.1 / 2**0.5, rel=0.3)


def test_copies_of_one_pair_make_no_more_bets_than_it_does():
    @edgeproof.portfolio
    def trend(bars):
        return bars.select(pl.col("close").diff(5).sign().over("symbol"))

    def bets(copies):
        data = {f"copy {number}": echoing(400) for number in range(copies)}
        return edgeproof.run(data, trend, spread=0, jobs=1).results[0].bets

    assert bets(12) == bets(2) > 10


def volatility_target(returns, decay):
    return 0.1 / (returns.ewm_std(com=decay, min_samples=20) * 252**0.5)


def daily_returns(path):
    """Give each session's return, with no jump between contracts. Sunday belongs to Monday."""
    is_same = pl.col("contract") == pl.col("contract").shift()
    growth = pl.col("close") / pl.when(is_same).then(pl.col("close").shift()).otherwise("open")
    day = pl.col("time").dt.date().dt.add_business_days(0, roll="forward")
    days = pl.read_parquet(path).with_columns(growth=growth).group_by(day=day)
    return days.agg(pl.col("growth").product() - 1).sort("day")


@pytest.mark.parametrize("name", ["bund", "us10y", "us2y", "btp_short"])
def test_a_textbook_volatility_target_is_met_on_bond_futures(real_data, name):
    """Centres of mass of 60 days and of 17.5 (a span of 36) are both usual.

    The quicker one overshoots on the BTP by more than a tenth, longhand too, through 29 May 2018.
    """

    def rule(bars, decay):
        return volatility_target(bars["close"].pct_change(), decay)

    path = real_data / "bonds" / f"{name}_1h.parquet"
    grid = edgeproof.grid(rule, decay=[60, 17.5])
    study = edgeproof.run(path, grid, bars="1d", spread=0, start=0.02, jobs=1)
    achieved = dict(study.summary.select("decay", "annual_volatility").rows())
    assert achieved[60] == pytest.approx(0.1, rel=0.1)
    days = daily_returns(path)
    per_year = len(days) * 365.25 / (days["day"][-1] - days["day"][0]).days
    assert study.results[0].periods_per_year == pytest.approx(per_year, abs=3)
    for decay, volatility in achieved.items():
        made = volatility_target(days["growth"], decay).shift() * days["growth"]
        assert volatility == pytest.approx(made[len(days) // 50 :].std() * per_year**0.5, rel=0.015)
