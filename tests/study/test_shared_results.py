"""The shared files whose results once came out wrong, through the command."""

import json

import polars as pl
import pytest

HOLD = "-s buy-and-hold --spread 0"


@pytest.fixture
def case(real_data, command):
    folder = real_data.parent / "cases" / "results"
    if not folder.is_dir():
        pytest.skip("needs the shared cases beside the data")

    def run(verb, name, words, out="study"):
        words = [w.replace("rules.py", str(folder / "rules.py")) for w in words.split()]
        done = command(verb, folder / name, words, "--out", out)
        assert done.status == 0, done.err
        if verb != "run":
            return pl.read_csv(out, try_parse_dates=True)
        with open(f"{out}/summary.json") as file:  # noqa: PTH123
            return json.load(file)["trials"][0]

    return run


@pytest.mark.parametrize(
    ("name", "words", "expected"),
    [
        (
            "EURUSD_h4_utc.csv",
            "-s last-move --bars 1d --spread 0 --start 2023-01-16",
            {"days": 25, "trades": 1},
        ),
        (
            "EURUSD_office_hours.csv",
            "-s rules.py:nine_to_ten --spread 0 --start 2023-01-09 --tz UTC",
            {"trades": 25, "net_pips": 250},
        ),
        (
            "fund_hourly_dividend.csv",
            f"{HOLD} --start 2023-01-03 --session 10:00-16:00",
            {"net_return": 0},
        ),
        ("fund_dividend_row_without_prices.csv", f"{HOLD} --start 2023-01-03", {"net_return": 0}),
        ("flat_monthly.csv", f"{HOLD} --carry 3.65% --start 2022-07-01", {"net_return": 0.0184}),
        (
            "EURUSD_up_on_tuesdays.csv",
            "-s rules.py:after_monday --spread 0 --start 2023-01-09 --tz NY+7",
            {"net_pips": 50},
        ),
    ],
)
def test_figures(case, name, words, expected):
    found = case("run", name, words)
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-9)


def test_the_weeks_signal_comes_on_friday_night(case, command):
    case("run", "EURUSD_daily_to_friday.csv", "-s last-move --bars 1w --spread 1pip")
    assert json.loads(command("signal study --json").out)[0]["position"] == -1


def test_a_months_close_stays_in_its_month(case):
    case("run", "index_month_end.csv", HOLD)
    gain = pl.read_parquet("study/returns.parquet").filter(pl.col("net_return") > 0.05)
    assert gain["date"].dt.strftime("%Y-%m").to_list() == ["2022-12"]


@pytest.mark.parametrize(
    ("name", "words", "closes"),
    [
        ("EURUSD_daily_sunday_rows.csv", "--tz UTC --bars 1w", [1.097, 1.094, 1.091, 1.088, 1.085]),
        ("bond_daily.csv", "--bars 1mo", [121, 141, 164, 184, 207, 229]),
        ("index_daily_closes.csv", "--stamp close --bars 1w", [105, 110, 115]),
    ],
)
def test_longer_bars(case, name, words, closes):
    assert case("convert", name, words, "bars.csv")["close"].to_list() == closes


def test_an_overnight_session_is_one_bar(case):
    words = "--tz America/New_York --session 18:00-17:00 --bars 1d"
    assert len(case("convert", "note_future_hourly.csv", words, "bars.csv")) == 15


def test_a_fill_goes_by_time(case):
    filled = case("impute", "yield_uneven_dates.csv", "--model linear", "filled.csv")
    assert filled.filter(filled[:, 2])[0, 1] == pytest.approx(3.017, abs=0.001)
