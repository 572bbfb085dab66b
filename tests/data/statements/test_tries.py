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


WRITTEN = {
    "returns": lambda returns: returns.round(5),
    "equity": lambda returns: (50_000 * np.cumprod(1 + np.nan_to_num(returns))).round(2),
}
as_either = pytest.mark.parametrize("written", WRITTEN.values(), ids=WRITTEN)


@as_either
@pytest.mark.parametrize(
    "copy",
    [
        RETURNS.clip(-0.002),
        RETURNS.clip(*np.quantile(RETURNS, [0.01, 0.99])),
        np.where(RETURNS < -0.005, 0, RETURNS),
        np.where(np.abs(RETURNS) > 0.009, np.nan, RETURNS),
        np.where(RETURNS < 0, RETURNS / 2, RETURNS),
    ],
    ids=["floor", "winsorised", "zeroed", "blank", "halved"],
)
def test_a_result_without_its_extremes_is_no_try(tmp_path, written, copy):
    read_as = tries(tmp_path, {"a1": written(copy), "a2": written(RETURNS)})
    assert list(read_as) == ["a2"]
    assert "a1 (a2 with its extremes cut)" in read_as["a2"].notes[-1]


def test_equity_that_is_held_above_a_floor_is_no_try(tmp_path):
    assert list(tries(tmp_path, {"a1": EQUITY.clip(np.median(EQUITY)), "a2": EQUITY})) == ["a2"]


@as_either
@pytest.mark.parametrize("copy", [RETURNS, 2 * RETURNS, RETURNS.clip(-0.002)])
def test_a_lagged_copy_is_a_question(tmp_path, written, copy):
    later = pl.Series(copy).shift(3).to_numpy()
    columns = {"a1": written(later), "a2": written(RETURNS), "a3": written(OTHER)}
    with pytest.raises(InputError, match="'a1' repeats 'a2' 3 rows later"):
        tries(tmp_path, columns)
    assert list(tries(tmp_path, columns, column="ignore=a1")) == ["a2", "a3"]


@as_either
def test_neighbouring_parameters_stakes_and_delays_are_all_tries(tmp_path, written):
    price = pl.Series(PRICE)
    sides = {span: (price - price.rolling_mean(span)).sign() for span in range(10, 30)}
    results = [side.shift(delay) * OTHER for side in sides.values() for delay in (1, 2)]
    results = [result.fill_null(0).to_numpy() for result in results]
    results += [stake * results[0] for stake in (0.5, 0.9, 0.99, -1)]
    # This one is flat on the worst day alone, as one of many neighbours may well be.
    results.append(np.where(results[0] == results[0].min(), 0, results[0]))
    columns = {f"a{number}": written(result) for number, result in enumerate(results)}
    assert list(tries(tmp_path, columns)) == list(columns)
