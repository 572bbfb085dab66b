"""Results made elsewhere: the reports' own totals, planted edges, and accounts that hide losses."""

import json
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

import edgeproof
from benchmarks.evidence.accounts import ACCOUNTS, account, verdict_on
from edgeproof import InputError
from edgeproof.data.statements import cells
from edgeproof.stats.overfitting import grid_overfit
from edgeproof.stats.returns import Returns
from markets import echoing

DATES = [day for n in range(700) if (day := date(2020, 1, 6) + timedelta(n)).weekday() < 5]


def table(**columns):
    return pl.DataFrame({"date": DATES} | columns)


def noise(seed, mean=0.0):
    return mean + 0.01 * np.random.default_rng(seed).standard_normal(len(DATES))


def only(*given, **options):
    (result,) = edgeproof.judge(*given, **options).results
    return result


@pytest.mark.parametrize(
    ("names", "trades", "profit", "still_open"),
    [
        ("mt4_tester_eurusd_2017_fr.htm", 36, -797.76, 0),
        ("mt4_statement_2017.htm", 130, 24.17, 0),
        ("mt5_tester_eurusd.html", 868, 363.00, 0),
        ("mt5_tester_pl.xlsx", 331, 1_118_656.71, 0),
        ("mt5_history.html", 658, -50.84, 85),
        ("mt5_history.xlsx", 9, -49.67, 1),
        ("mt5_history_partial_closes_fr.xlsx", 340, 213.46, 9),
        ("mt4_detailed_losing.htm", 1761, -348_604, 22),
        ("mt4_statement_financing.htm", 42, -266.19 - 2.54, 0),
        ("mt4_tester_rounded.htm", 83, 480.27, 0),
        ("mt4_tester_reopened_ru.htm", 87, 755.67, 0),
        ("tradingview_trades_2024.csv tradingview_summary_2024.csv", 453, 329_964.17, 1),
        ("tradingview_trades_2026_eurusd.csv", 88, 6.61, 0),
        ("tradingview_trades_2026_renamed.csv", 101, 2749.48, 1),
        ("tradingview_report.xlsx", 155, 1503.78, 1),
    ],
)
def test_real_reports_give_their_own_totals(real_data, names, trades, profit, still_open):
    found = only([real_data / "results" / name for name in names.split()])
    assert (found.trades, found.open_trades) == (trades, still_open)
    assert found.net_profit == pytest.approx(profit, abs=0.005)
    assert found.net_return * (found.capital or 1) == pytest.approx(profit, abs=0.005)


def test_real_fills_lie_in_the_quotes_and_open_trades_are_marked(real_data):
    report = real_data / "results" / "mt4_tester_eurusd_2017_fr.htm"
    quotes = real_data / "fx" / "eurusd_m1_2017.parquet"
    closed, marked = only(report), only(report, quotes=quotes)
    on_a_wrong_clock = only(report, quotes=quotes, tz="UTC")
    assert marked.fills_off_quotes == 0 < on_a_wrong_clock.fills_off_quotes
    assert on_a_wrong_clock.max_drawdown == closed.max_drawdown
    assert marked.net_return == pytest.approx(closed.net_return)
    # The report's own worst fall in equity, by the tick, is 2,195.70.
    assert 1e4 * closed.max_drawdown == pytest.approx(1334.42)
    assert 1400 < 1e4 * marked.max_drawdown < 2195.70


def test_the_momentum_factor_is_an_edge(real_data):
    found = edgeproof.judge(real_data / "factors").results
    assert [one.verdict for one in found] == ["edge", "edge"]
    assert all(0.05 < one.annual_return < 0.12 for one in found)


STATEMENT = """<table><tr><td>Currency: EUR
<tr><td>1<td>2024.01.02 09:00:00<td>balance<td>Deposit<td>1 000.00
<tr><td>2<td>2024.01.03 09:00:00<td>buy<td>0.1<td>&lt;b&gt;x<td>1.1<td>0<td>0<td>2024.01.04 09:00:00
<td>1.11<td>-1.00<td>0<td>-0.50<td>100.00
<tr><td>3<td>2024.01.05 09:00:00<td>balance<td>Deposit<td>5 000.00
<tr><td>Closed P/L:<td>{total}</table>"""


def test_deposits_are_no_profit_and_a_total_that_differs_stops_it(tmp_path, monkeypatch):
    (page := tmp_path / "<i>mine.htm").write_text(STATEMENT.format(total="98.50"))
    study = edgeproof.judge(page)
    assert [(one.net_return, one.currency) for one in study.results] == [
        (pytest.approx(0.0985), "EUR")
    ]
    assert "<i>mine" not in study.report
    page.write_text(STATEMENT.format(total="198.50"))
    with pytest.raises(InputError, match=r"add up to 98\.50, but its own total is 198\.50"):
        edgeproof.judge(page)
    monkeypatch.setattr(cells, "LARGEST_REPORT_BYTES", 100)
    with pytest.raises(InputError, match="past the limit"):
        edgeproof.judge(page)


def test_a_studys_own_returns_give_its_p_mean(tmp_path):
    def rule(bars, lag):
        return bars["close"].diff(lag).sign()

    specs = [edgeproof.grid(rule, lag=[1, 2, 3, 900]), "buy-and-hold"]
    study = edgeproof.run({"x": echoing(3000, 0.06)}, specs, spread=0, out=tmp_path)
    again = edgeproof.judge(tmp_path / "returns.parquet").results
    for one in study.results:
        (same,) = (other for other in again if one.trial in other.strategy)
        assert same.p_mean == one.p_mean
    assert 0.001 < study.results[0].p_mean < 0.9


def test_the_best_of_200_noise_columns_is_no_edge_and_is_overfitted():
    found = edgeproof.judge(table(**{f"n{seed}": noise(seed) for seed in range(200)})).results
    best = max(found, key=lambda one: one.sharpe)
    assert (best.verdict, best.corrected_for) == ("no-edge", 200)
    assert 0.3 < best.overfit_probability < 0.8
    assert best.more_years_needed > 0.5
    assert only(table(best=noise(int(best.strategy[1:])))).verdict == "edge"


def test_it_survives_about_as_many_tries_as_it_says():
    returns = table(mine=noise(3, 0.0012))
    survives = only(returns).survives_tries
    assert 4 < survives < 10**5
    verdicts = [only(returns, tries=tries).verdict for tries in (survives // 2, survives * 2)]
    assert verdicts == ["edge", "no-edge"]


def test_overfitting_is_nil_where_one_try_is_always_best_and_sure_where_luck_reverses():
    days = np.arange(len(DATES))
    tries = [Returns(days, one, one) for one in (noise(seed) for seed in range(20))]
    assert grid_overfit([*tries, Returns(days, noise(0, 0.01), noise(0, 0.01))]) == 0
    assert grid_overfit([Returns(days, one.net, one.net - one.net.mean()) for one in tries]) > 0.95


def test_percent_fractions_and_equity_give_one_result():
    returns = noise(1, 0.001)
    deposits = 5000.0 * (np.arange(len(DATES)) == 200)
    equity = [10_000.0]
    for change, paid in zip(returns[1:], deposits[1:], strict=True):
        equity.append(equity[-1] * (1 + change) + paid)
    frames = (
        table(r=returns)[1:],
        table(r=100 * returns)[1:],
        table(equity=equity, deposit=deposits),
    )
    assert [only(one).net_return for one in frames] == pytest.approx([returns[1:].sum()] * 3)
    with pytest.raises(InputError, match="may be a deposit"):
        edgeproof.judge(frames[2].drop("deposit"))
    with pytest.raises(InputError, match="`values=percent`"):
        edgeproof.judge(table(r=6 * returns))
    assert only(table(r=6 * returns), values="percent").net_return == pytest.approx(
        0.06 * returns.sum()
    )


@pytest.mark.parametrize("kind", ACCOUNTS)
def test_accounts_that_hide_losses_seldom_get_an_edge(kind):
    assert sum(verdict_on(account(kind, seed)) == "edge" for seed in range(30)) <= 3


def test_a_list_with_a_real_edge_gets_one_through_the_command(command):
    account("informed", 0).write_csv("trades.csv", separator=";")
    done = command("judge trades.csv --tries 5 --capital 10k --out judged")
    assert all(
        words in " ".join(done.out.split()) for words in ("allows for 5 tries", "look-ahead")
    )
    assert edgeproof.load("judged").results[0].verdict == "edge"
    assert "Reused" in command("run judged/study.toml").out
    assert "give no position" in command("signal judged").err
    command("judge trades.csv --tries 5 --capital 20k --out judged")
    with open("judged/summary.json") as file:  # noqa: PTH123
        assert [one["capital"] for one in json.load(file)["trials"]] == [20_000]


def test_marking_shows_the_dip_that_a_closed_trade_hides():
    opened = datetime(2024, 1, 8, 12)
    quotes = pl.DataFrame(
        {"time": [opened + timedelta(n) for n in range(5)], "bid": [100.0, 97, 90, 96, 101]}
    )
    trade = {"side": "buy", "size": 2, "entry_time": opened, "exit_time": opened + timedelta(4)}
    trades = pl.DataFrame([trade | {"entry_price": 100.0, "exit_price": 101.0}])
    study = edgeproof.judge(trades, quotes=quotes.with_columns(ask="bid"))
    assert study.returns["net_return"].to_list() == pytest.approx([0, -6, -14, 12, 10])


def test_a_list_as_a_european_spreadsheet_saves_it(tmp_path):
    (path := tmp_path / "trades.csv").write_text(
        "My trades\nProfit;Symbol;Size;Close time\n"
        "1.250;eur/usd;1,5;15.01.2024 10:00\n-2.000;EURUSD;0,25;16.01.2024 11:00\n"
    )
    assert only(path).net_profit == -750


@pytest.mark.parametrize("loss", ["{}-", "({})", "\u2212{}"])
def test_a_loss_may_be_written_as_accountants_do(loss):
    returns = noise(1, mean=-0.004).round(5)
    written = [loss.format(f"{-one:.5f}") if one < 0 else f"{one:.5f}" for one in returns]
    found = edgeproof.judge(table(plain=returns, written=written)).summary
    assert found["net_return"].to_list() == pytest.approx([returns.sum()] * 2)


def trade_list(**columns):
    """Its profits are 25 a trade."""
    profits = 1e4 * (noise(1) - noise(1).mean()) + 25
    return table(symbol="EURUSD", profit=profits, **columns).rename({"date": "exit_time"})


@pytest.mark.parametrize(
    ("columns", "each", "unused"),
    [
        *(
            ({name: 30.0}, -5, None)
            for name in ("cost", "IBCommission", "slippage", "Fees (USD)", "levy")
        ),
        ({"financing": -4.0, "Comm": -1.0}, 20, None),
        ({"fee": 3.0, "slippage": 2.0, "total_cost": 5.0}, 20, "total_cost"),
        ({"cost": 110_000.0, "fee": 1.0}, 24, "cost"),
        ({"fee_rate": 0.001, "fee_currency": "USD"}, 25, "fee_rate"),
        *(({name: 30.0}, 25, name) for name in ("rsi", "swap_tenor", "open_interest", "tax_year")),
    ],
)
def test_costs_count_under_any_name_and_other_numbers_are_named(columns, each, unused):
    study = edgeproof.judge(trade_list(**columns))
    assert study.results[0].net_profit == pytest.approx(each * len(DATES))
    told = [line.partition("not used: ")[2] for line in study.notices if "not used" in line]
    assert told == [f"{unused}."] * bool(unused)


def test_a_list_is_in_one_currency_and_in_money():
    assert only(trade_list(Currency="usd")).currency == "USD"
    with pytest.raises(InputError, match="trades in JPY, USD"):
        edgeproof.judge(trade_list(ccy=["USD", "JPY"] * (len(DATES) // 2)))
    converted = trade_list(currency=["EUR", "JPY"] * (len(DATES) // 2)).rename(
        {"profit": "pnl_usd"}
    )
    assert only(converted).currency == "USD"
    with pytest.raises(InputError, match="profits are in percent"):
        edgeproof.judge(trade_list().with_columns(profit=pl.format("{}%", "profit")))


def test_a_table_is_read_for_what_it_holds():
    returns = noise(2)
    running = np.append(0, 1e4 * returns[1:]).cumsum()
    assert only(table(pnl=running)).net_return == pytest.approx(running[-1])
    for frame in (
        table(pnl=[f"{one:.8%}" for one in returns]),
        table(ret=1 + returns),
        table(returns=returns, turnover=np.abs(noise(3)), cost=np.abs(noise(4)) / 100),
    ):
        assert only(frame, capital=1e5).net_return == pytest.approx(returns.sum())


def test_a_factor_named_like_a_cost_is_still_a_try():
    found = edgeproof.judge(table(value=noise(1), leverage=noise(2), volume=noise(3))).results
    assert [one.corrected_for for one in found] == [3] * 3


def test_the_columns_of_a_sweep_may_have_levels():
    levels = pd.MultiIndex.from_product([[5, 10], [50]], names=["fast", "slow"])
    sweep = pd.DataFrame(np.c_[noise(1), noise(2)], pd.DatetimeIndex(DATES), levels)
    found = dict(edgeproof.judge(sweep).summary.select("strategy", "net_return").rows())
    assert found == pytest.approx(
        {"fast=5,slow=50": noise(1).sum(), "fast=10,slow=50": noise(2).sum()}
    )


@pytest.mark.parametrize("seed", range(4))
def test_regular_deposits_are_no_edge_and_a_steady_gain_is(seed):
    days = pl.Series(DATES)
    after_the_25th = (days.dt.day() >= 25).cast(int)
    calendars = [
        np.arange(len(DATES)) % 21 == 7,
        (after_the_25th.diff() == 1).fill_null(False).to_numpy(),
    ]
    trading = 6e4 * (noise(seed) - noise(seed).mean())
    for paid in calendars:
        found = only(table(equity=1e5 + np.cumsum(trading + 2000 * paid)))
        assert (found.verdict, "may be deposits" in found.reason) == ("unproven", True)
    assert only(table(equity=1e5 + np.cumsum(trading + 100))).verdict == "edge"


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("otherwise", [0, 0.002])
def test_a_strategy_that_trades_on_fridays_makes_no_deposits(seed, otherwise):
    fridays = np.array([day.weekday() == 4 for day in DATES])
    returns = np.where(fridays, noise(seed, 0.004) / 2, noise(seed + 9) * 100 * otherwise)
    assert (
        only(table(equity=1e5 * np.cumprod(1 + returns)), jumps="moves").p_doubts.get("deposits", 0)
        < 0.05
    )


def test_a_round_last_return_with_no_newline_after_it_counts(tmp_path):
    returns = np.append(noise(1)[1:], -0.25)
    (path := tmp_path / "mine.csv").write_text(table(r=returns).write_csv().rstrip())
    assert only(path).net_return == pytest.approx(returns.sum())


def test_stated_tries_count_until_others_are_stated(tmp_path):
    table(a=noise(3, 0.0012)).write_csv(path := tmp_path / "best.csv")
    runs = [{"tries": 500}, {}, {"values": "fraction"}, {"tries": 50}]
    found = [only(path, out=tmp_path / "study", **one).corrected_for for one in runs]
    assert found == [500, 500, 500, 50]


def test_an_input_is_never_replaced_by_the_report(tmp_path):
    edgeproof.judge(table(a=noise(1)), out=tmp_path)
    (page := tmp_path / "report.html").write_text(text := STATEMENT.format(total="98.50"))
    with pytest.raises(InputError, match="is an input"):
        edgeproof.judge(page, out=tmp_path)
    assert page.read_text() == text
