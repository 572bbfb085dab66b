"""Only a column that looks like returns or equity, and follows from no other, is a try."""

import numpy as np
import polars as pl
import pytest

from edgeproof import InputError
from statements import read

RANDOM = np.random.default_rng(5)
DAYS = np.busday_offset("2022-01-03", np.arange(250))
RETURNS, OTHER = RANDOM.normal(-0.001, 0.005, (2, 250))
EQUITY = 50_000 * np.cumprod(1 + RETURNS)
PEAK = np.maximum.accumulate(EQUITY)
PRICE = 83.2 * np.cumprod(1 + OTHER)


def tries(folder, columns, **options):
    return read(folder, pl.DataFrame({"date": DAYS} | columns).write_csv(), **options)


@pytest.mark.parametrize("result", [EQUITY, RETURNS], ids=["equity", "returns"])
@pytest.mark.parametrize(
    "beside",
    [
        {"x": 1 - EQUITY / PEAK},
        {"x": EQUITY - PEAK},
        {"x": np.arange(250)},
        {"x": np.sign(OTHER)},
        {"x": np.abs(OTHER)},
        {"x": np.cumsum(RETURNS)},
        {"x": np.diff(EQUITY, prepend=50_000)},
        {"Close": PRICE},
    ],
    ids=["drawdown", "in money", "row", "position", "turnover", "sum", "profit", "price"],
)
def test_what_stands_beside_a_result_is_no_try(tmp_path, result, beside):
    read_as = tries(tmp_path, {"mine": result} | beside)
    assert list(read_as) == ["mine"]
    assert f"not used: {next(iter(beside))} (" in read_as["mine"].notes[-1]


@pytest.mark.parametrize("result", [EQUITY, RETURNS], ids=["equity", "returns"])
def test_a_price_under_any_other_name_is_a_question(tmp_path, result):
    columns = {"mine": result, "Bund": PRICE}
    with pytest.raises(InputError, match="They are mine, Bund"):
        tries(tmp_path, columns)
    for choice in ("try=mine", "ignore=Bund"):
        assert list(tries(tmp_path, columns, column=choice)) == ["mine"]


def test_tries_that_are_alike_or_named_for_flows_all_count(tmp_path):
    columns = {"order_flow": RETURNS, "money_flow_index": OTHER, "flow": RETURNS}
    assert list(tries(tmp_path, columns)) == list(columns)


def test_tries_may_be_named_like_the_columns_of_trades(tmp_path):
    columns = dict(zip(["market", "size", "entry", "profit"], [RETURNS, OTHER] * 2, strict=True))
    assert list(tries(tmp_path, columns)) == list(columns)


def test_a_prices_own_returns_and_a_results_logs_are_no_tries(tmp_path):
    columns = {"close": PRICE, "ret": OTHER, "mine": RETURNS, "log_mine": np.log1p(RETURNS)}
    assert list(tries(tmp_path, columns)) == ["mine"]


def test_a_rolling_average_beside_equity_is_a_question(tmp_path):
    average = pl.Series(EQUITY).rolling_mean(10, min_samples=1)
    with pytest.raises(InputError, match="rolling average"):
        tries(tmp_path, {"a": EQUITY, "b": average})


def test_a_gross_column_goes_with_its_net_one(tmp_path):
    (name, series), *others = tries(tmp_path, {"Gross ret": RETURNS + 1e-3, "ret": RETURNS}).items()
    assert (name, others) == ("ret", [])
    assert series.gross - series.net == pytest.approx(np.full(250, 1e-3))


def test_a_withdrawal_is_a_question_as_a_deposit_is(tmp_path):
    taken = -20_000.0 * (np.arange(250) == 100)
    columns = {"equity": EQUITY + np.cumsum(taken)}
    with pytest.raises(InputError, match="may be a withdrawal"):
        tries(tmp_path, columns)
    assert tries(tmp_path, columns | {"withdrawal": -taken})["equity"].net.min() > -0.05


def test_a_table_that_may_be_a_list_of_trades_is_never_tries(tmp_path):
    columns = {"Papier": ["A", "B"] * 125, "Ertrag": 1e4 * RETURNS, "Einstand": PRICE}
    with pytest.raises(InputError, match="may be a list of trades"):
        tries(tmp_path, columns)
    with pytest.raises(InputError, match="list of trades"):
        tries(tmp_path, {"Type": ["Buy", "Sell"] * 125, "Price": PRICE, "Won": RETURNS})


def test_too_many_columns_are_refused_from_the_header(tmp_path):
    header = ",".join(f"t{number}" for number in range(6000))
    text = f"date,{header}\n2024-01-02{',0.1' * 6000}\nnever read{',x' * 6000}\n"
    with pytest.raises(InputError, match="6,000 columns, past the limit"):
        read(tmp_path, text)


def test_a_rolling_average_of_returns_is_a_question(tmp_path):
    smooth = np.convolve(RETURNS, np.ones(4) / 4, "same")
    with pytest.raises(InputError, match="rolling average"):
        tries(tmp_path, {"a": RETURNS, "b": smooth})


def test_log_returns_are_no_second_try(tmp_path):
    assert list(tries(tmp_path, {"ret": RETURNS, "logret": np.log1p(RETURNS)})) == ["ret"]


def test_equity_that_ends_in_ruin_is_still_a_try(tmp_path):
    ruined = np.where(np.arange(250) < 200, EQUITY, 0)
    assert tries(tmp_path, {"equity": ruined})["equity"].net.sum() == pytest.approx(-EQUITY[0])


def test_days_that_add_up_several_trades_are_no_list_of_trades(tmp_path):
    profits = (1e4 * RETURNS).round(2)
    columns = {"pnl": profits, "trades": np.arange(250) % 7, "volume": np.arange(250) % 9 * 100}
    with pytest.raises(InputError, match="a row for each day, with a count in 'trades'"):
        tries(tmp_path, columns)
    assert tries(tmp_path, columns, column="try=pnl")["pnl"].net == pytest.approx(profits)


def test_a_running_return_in_percent_is_no_money(tmp_path):
    (series,) = tries(tmp_path, {"a": [f"{level:.4%}" for level in np.cumsum(RETURNS)]}).values()
    assert not series.in_money
    assert series.net == pytest.approx(RETURNS[1:], abs=2e-6)
