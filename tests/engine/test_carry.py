"""Interest, carry and roll-down, and the account's currency, against longhand sums."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import edgeproof
from edgeproof import InputError
from markets import bars

DAYS = np.busday_offset("2023-02-27", np.arange(20))


def closes(values, **more):
    return pl.DataFrame(
        {"date": DAYS[: len(values)], "close": np.array(values, dtype=float), **more}
    )


def held(data, **settings):
    return edgeproof.run(data, "buy-and-hold", **{"spread": 0, "start": 0} | settings).results[0]


@pytest.mark.parametrize(("every", "nights"), [("1mo", 184), ("1d", 183)])
def test_carry_runs_to_the_end_of_the_last_bar(every, nights):
    times = pl.datetime_range(datetime(2022, 1, 1), datetime(2022, 12, 31), every, eager=True)
    frame = bars([100.0] * len(times)).with_columns(time=times)
    assert held(frame, carry="3.65%", start="2022-07-01").net_return == pytest.approx(nights * 1e-4)


def test_weekly_bars_earn_seven_nights_each():
    frame = bars([100.0] * 9, every=timedelta(weeks=1), start=datetime(2024, 1, 1))
    assert held(frame, carry="3.65%").net_return == pytest.approx(8 * 7e-4)


def test_one_file_of_rates_gives_each_pair_its_carry(tmp_path):
    (tmp_path / "rates.csv").write_text(
        "date;usd;EUR;JPY rate\n2023-01-01;5,65;2;\n2023-02-01;;;0,175\n2023-12-01;9;9;9\n"
    )
    pairs = {"EURUSD": closes([1.1] * 12), "USDJPY": closes([130] * 12)}
    found = edgeproof.run(
        pairs, "buy-and-hold", spread=0, start=0, rates=tmp_path / "rates.csv"
    ).results
    # Dollars and euros count 360 days to the year, and yen 365.
    yearly = [(0.02 - 0.0565) / 360, 0.0565 / 360 - 0.00175 / 365]
    assert [one.net_return for one in found] == pytest.approx([14 * rate for rate in yearly])
    assert [(one.currency, one.before_carry) for one in found] == [("USD", False), ("JPY", False)]
    with pytest.raises(InputError, match="no column for GBP, which GBPUSD needs"):
        held({"GBPUSD": closes([1.2] * 5)}, rates=tmp_path / "rates.csv")


def test_a_function_sees_the_carry_that_is_known_and_none_before_the_file():
    rates = pl.DataFrame({"date": DAYS[2:5], "EUR": [1.0, None, 3.0], "USD": [0.0, 0.5, 0.0]})
    study = edgeproof.run(
        {"EURUSD": closes([1.1] * 7)},
        lambda b: b["carry"],
        spread=0,
        start=0,
        rates=rates,
        rates_gaps="unpaid",
    )
    seen = [0, 0, 0.01, 0.005, 0.03, 0.03, 0.03]
    assert study.decisions["position"].to_list() == pytest.approx(seen)


def rates_on(first, last, every="1d", blank=None):
    """The yen pays 3.65% more than the dollar, so a long in USDJPY pays 1 bp a night."""
    days = pl.date_range(date.fromisoformat(first), date.fromisoformat(last), every, eager=True)
    rates = pl.DataFrame({"date": days, "USD": 0.0, "JPY": 3.65})
    is_blank = pl.col("date").dt.month().is_in(blank or [])
    return rates.with_columns(pl.when(~is_blank).then("JPY"))


YEN = {"USDJPY": closes([130] * 12)}


@pytest.mark.parametrize(
    ("rates", "message"),
    [
        (rates_on("2022-10-01", "2022-12-02"), "USD after 2022-12-02"),
        (rates_on("2022-01-01", "2022-11-01", "1mo"), "USD after 2022-11-01"),
        (rates_on("2022-10-01", "2023-06-01", blank=[2, 3]), "JPY from 2023-01-31 to 2023-04-01"),
        (rates_on("2022-10-01", "2023-03-31", blank=[2, 3]), "JPY after 2023-01-31"),
        (
            rates_on("2022-10-01", "2023-06-01", blank=[2, 3]).drop_nulls(),
            "USD from 2023-01-31 to 2023-04-01",
        ),
    ],
)
def test_a_gap_in_the_rates_stops_the_run_until_the_user_says_what_it_is(rates, message):
    with pytest.raises(InputError, match=f"no rate for {message}.*rates_gaps=keep"):
        held(YEN, rates=rates)
    kept, unpaid = (held(YEN, rates=rates, rates_gaps=gaps) for gaps in ("keep", "unpaid"))
    assert (kept.net_return, kept.before_carry) == (pytest.approx(-14e-4), False)
    assert (unpaid.net_return, unpaid.before_carry) == (0, True)


@pytest.mark.parametrize("gaps", [None, "keep"])
def test_rates_that_begin_late_need_a_later_start(gaps):
    rates = rates_on("2023-03-06", "2023-06-01")
    with pytest.raises(InputError, match=r"before 2023-03-06.*a later `start`"):
        held(YEN, rates=rates, rates_gaps=gaps)
    late = held(YEN, rates=rates, rates_gaps=gaps, start="2023-03-06")
    assert late.net_return == pytest.approx(-7e-4)


@pytest.mark.parametrize(
    "rates",
    [
        rates_on("2022-10-01", "2023-03-08"),
        rates_on("2022-01-01", "2023-02-01", "1mo"),
        rates_on("2022-01-01", "2023-06-01", blank=[7, 8]),
    ],
    ids=["a few days behind", "monthly", "a hole before the prices"],
)
def test_a_rate_holds_until_the_next_is_overdue(rates):
    trial = held(YEN, rates=rates)
    assert (trial.net_return, trial.set_aside) == (pytest.approx(-14e-4), [])


def test_a_hold_out_does_not_end_rates_that_go_on_past_it():
    rates = rates_on("2023-01-01", "2024-01-01", "1y")
    sealed = held({"USDJPY": closes([130] * 20)}, rates=rates, holdout="2023-03-15")
    assert sealed.net_return == pytest.approx(-14e-4)


@pytest.mark.parametrize(("currency", "gain"), [(None, 1.0), ("JPY", 1.0), ("usd", 0.5)])
def test_a_long_in_usdjpy_from_100_to_200(currency, gain):
    found = held({"USDJPY": closes([100, 100, 130, 170, 200])}, currency=currency)
    assert (found.net_return, found.buy_and_hold_return) == pytest.approx((gain, gain))
    assert found.currency == (currency or "JPY").upper()


@pytest.mark.parametrize("pair", ["GBPUSD", "EURUSD"])
def test_a_cross_is_converted_by_another_pair(pair, tmp_path):
    cross, sterling = np.array([0.8, 0.8, 0.85, 0.88]), np.array([1.25, 1.25, 1.4, 1.5])
    data = {"EURGBP": closes(cross), pair: closes(sterling * (cross if pair == "EURUSD" else 1))}
    study = edgeproof.run(
        data, "buy-and-hold", spread=0, start=0, currency="USD", out=tmp_path / "study"
    )
    # A dollar buys one euro, which gains 8 pence.
    assert study.results[0].net_return == pytest.approx(0.08 * 1.5)
    assert edgeproof.run(tmp_path / "study" / "study.toml").notices == ["Reused 2 trials."]
    with pytest.raises(InputError, match="no rate converts them into USD"):
        held({"EURGBP": closes(cross)}, currency="USD")


def test_a_payer_on_a_still_curve_loses_its_carry_and_roll_down():
    curve = pl.DataFrame({"date": DAYS[:12], "3m": 1.0, "2y": 2.05, "3y": 2.65})
    duration = 0.0
    for coupon in (0.0115, 0.0145, 0.0175, 0.0205, 0.0235, 0.0265):
        duration += 0.5 * (1 - coupon * duration) / (1 + coupon / 2)
    assert held({"3y": curve}).net_return == pytest.approx(-(0.0165 / duration + 0.006) * 14 / 365)


def test_paying_fixed_in_three_years_since_2003_lost_money(real_data):
    path = real_data / "rates" / "ust_par_yields_1990_2024.parquet"
    trial = held({"3y": path}, start="2003")
    assert 1e4 * (trial.net_return - trial.convexity_return) == pytest.approx(-525, abs=5)
    # Each of six coupons loses its years times the rise in its own rate. That shrinks the annuity.
    since = pl.read_parquet(path).filter(pl.col("date").dt.year() >= 2003)
    rises = np.diff(since.select("6m", "1y", "2y", "3y").drop_nulls().to_numpy() / 100, axis=0)
    ends = np.arange(1, 7) / 2
    shrinkage = [(ends * np.interp(ends, [0.5, 1, 2, 3], rise)).mean() for rise in rises]
    assert trial.convexity_return == pytest.approx(-rises[:, -1] @ shrinkage, abs=1e-4)


def test_momentum_on_short_treasury_yields_is_no_edge(real_data):
    curve = edgeproof.read(real_data / "rates" / "ust_par_yields_1990_2024.parquet").frame
    data = dict.fromkeys(["3m", "6m", "1y", "2y"], curve)
    data |= {
        f"lone{tenor}": curve.select("time", pl.col(tenor).alias("yield")).drop_nulls()
        for tenor in data
    }
    rule = edgeproof.grid(lambda bars, n: pl.col("close").diff(n).sign(), n=[5, 20, 60, 120])
    for name, frame in data.items():
        assert "edge" not in edgeproof.run({name: frame}, rule, spread="0.1bp").summary["verdict"]


def test_each_currency_earns_interest_on_its_own_day_count():
    """Sterling counts 365 days in a year, and the dollar 360."""
    days = np.busday_offset("2024-09-09", np.arange(12))
    prices = pl.DataFrame({"date": days, "close": 1.3})
    rates = pl.DataFrame({"date": ["2024-01-01", "2025-01-01"], "GBP": 5.0, "USD": 2.0})
    study = edgeproof.run({"GBPUSD": prices}, "buy-and-hold", spread=0, start=0, rates=rates)
    assert study.results[0].net_return == pytest.approx(14 * (0.05 / 365 - 0.02 / 360))
