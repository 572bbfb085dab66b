"""Vendors' units, clocks, names and shapes, each on a few lines made here."""
# ruff: noqa: E501

import gzip
import json
import lzma
import struct
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import edgeproof
from edgeproof import InputError
from edgeproof.market.quotes import Quoter, columns_of
from edgeproof.market.tenors import swaption_in
from edgeproof.market.units import DAY, HOUR, MONTH, Distance
from markets import bars


def utc(*fields):
    return datetime(*fields, tzinfo=UTC)


def lines(header, *cells):
    """A row of `cells` for each day from 15 January."""
    return " | ".join([header, *(f"2024-01-{15 + i},{row}" for i, row in enumerate(cells))])


def test_whole_numbers_are_scaled_by_the_vendor_or_the_option(read_lines):
    text = "ts_event,instrument_id,close | 1705299300000000000,7,{} | 1705299360000000000,7,{}"
    fixed = text.format(5012250000000, 5013000000000)
    for prices in (
        read_lines(fixed),
        read_lines(fixed, scale=1e9),
        read_lines(f"{fixed} | 1705299420000000000,7,{2**63 - 1}"),
        read_lines(text.format(5012.25, 5013)),
        read_lines(lines("date,close", 501225, 501300), scale=100),
    ):
        assert prices.frame["close"].to_list() == [5012.25, 5013]


@pytest.mark.parametrize(
    ("pair", "bid"),
    [("NOKJPY", 12.34567), ("ZARJPY", 1234.567), ("EURCZK", 123.4567), ("USDAED", None)],
)
def test_dukascopy_scales_each_pair_in_its_own_way(tmp_path, pair, bid):
    path = tmp_path / pair / "2023/00/04/01h_ticks.bi5"
    path.parent.mkdir(parents=True)
    record = struct.pack(">IIIff", 5, 1_234_600, 1_234_567, 1, 1)
    path.write_bytes(lzma.compress(record, lzma.FORMAT_ALONE))
    if bid:
        assert edgeproof.read(path).frame["bid"][0] == bid
    else:
        with pytest.raises(InputError, match="`scale"):
            edgeproof.read(path)


def test_metatraders_point_is_the_finest_in_the_file_and_its_spread_only_a_floor(saved, tmp_path):
    days = np.arange("2020-01-01", "2023-01-01", dtype="M8[D]")
    rows = [f"{day},{1.1234 if day < days[-1] else 1.12345},9,12" for day in days]
    path = saved(" | ".join(["<DATE>,<CLOSE>,<TICKVOL>,<SPREAD>", *rows]))
    edgeproof.convert(path, tmp_path / "weekly.csv", bars="1w")
    for data in (path, tmp_path / "weekly.csv"):
        assert edgeproof.read(data).frame["spread"][-1] == 0.00012
        with pytest.raises(InputError, match=r"least spread.*`spread"):
            edgeproof.run(data, "buy-and-hold")


def test_a_spread_in_pips_is_not_taken_for_a_price(read_lines):
    with pytest.raises(InputError, match=r"in pips.*`scale"):
        read_lines(lines("date,close,Spread (pips)", "150.1,1.2", "150.2,1.1"))


@pytest.mark.parametrize("name", ["5s30s (bp)", "DEYC2Y10 Index", "Yield, bps", "10y (bp)"])
def test_basis_points_in_a_header_become_percent(read_lines, name):
    prices = read_lines(lines(f'date,"{name}"', 42.5, -3), column="close=2")
    assert (prices.instrument.is_yield, prices.frame["close"].to_list()) == (True, [0.425, -0.03])


def test_yields_that_may_be_in_basis_points_are_asked_about(read_lines):
    text = lines("date,yield", 142.5, 139)
    with pytest.raises(InputError, match=r"basis points.*`scale=100"):
        read_lines(text)
    assert read_lines(text, scale=100).frame["close"][0] == 1.425
    assert read_lines(text, scale=1).frame["close"][0] == 142.5


@pytest.mark.parametrize(
    ("header", "row", "name", "is_yield"),
    [
        ("Date,DE10Y", "2.1", "a.csv", True),
        ("Date,US10Y", "112.5", "a.csv", False),
        ("Date,Bund 10-Year", "2.1", "a.csv", True),
        ("Date,slv_5y", "22.1", "a.csv", False),
        ("Date,10Y-2Y", "0.3", "a.csv", True),
        ("Date,EURUSD 3M", "1.1", "a.csv", False),
        ("Date,Exchange rate", "1.1", "a.csv", False),
        ("Date,Euribor 3M", "3.9", "a.csv", True),
        ("observation_date,SOFR30DAYAVG", "5.3", "a.csv", True),
        ("observation_date,SOFRINDEX", "1.1", "a.csv", False),
        ("Date,AAA", "5.3", "a.csv", False),
        ("Date,Close", "2.1", "2dey_b_d.csv", True),
        ("Date,Close", "4.1", "^TNX.csv", True),
        ("Date,Ticker,Close", "5UKY.B,4.1", "a.csv", True),
    ],
)
def test_a_rate_is_told_from_a_price_by_its_name(saved, header, row, name, is_yield):
    path = saved(lines(header, *[row] * 8), name)
    assert edgeproof.read(path).instrument.is_yield == is_yield
    notes = " ".join(edgeproof.forecast(path, 1, model="naive").notes)
    assert ("Plain differences" in notes) == is_yield


def test_yields_and_prices_may_share_a_symbol_column(read_lines):
    found = read_lines(lines("date,ticker,close", "^TNX,-0.1", "^TNX,4", "TLT,90", "TLT,91"))
    assert {name: (len(one), one.instrument.is_yield) for name, one in found.items()} == {
        "^TNX": (2, True),
        "TLT": (2, False),
    }


@pytest.mark.parametrize("blank", ["", "-"])
def test_negative_yields_beside_a_missing_one(read_lines, blank):
    prices = read_lines(lines("date,1Y", -0.1, -0.2, blank, -0.3, -0.4, -0.5), column="close=1Y")
    assert prices.frame["close"].to_list() == [-0.1, -0.2, -0.3, -0.4, -0.5]


def test_a_market_below_zero_is_refused_and_a_mark_for_no_value_is_not(read_lines):
    with pytest.raises(InputError, match=r"row 3.*below zero.*not supported"):
        read_lines(lines("date,close", 18.3, -36.9, 9.1))
    for mark in (-999, -18.2):
        assert len(read_lines(lines("date,close", 18.3, mark, 18.1))) == 2


@pytest.mark.parametrize("first", ["09:15", "09:30"])
def test_a_sessions_short_first_bar_is_known_when_the_next_opens(read_lines, first):
    clock = [first, "10:00", "11:00", "12:00", "13:00"]
    rows = [f"2024-01-{day} {time},1,2,1,2" for day in (15, 16, 17) for time in clock]
    prices = read_lines(" | ".join(["date,open,high,low,close", *rows]))
    assert prices.instrument.bar_length == HOUR
    known = Quoter(prices.instrument, Distance(0)).feed(columns_of(prices.frame)).time
    assert (known % DAY / HOUR).tolist() == [10, 11, 12, 13, 14] * 3


@pytest.mark.parametrize(
    ("every", "length", "late"),
    [
        ("1h", HOUR, timedelta(minutes=17, seconds=3)),
        ("1d", DAY, timedelta(hours=11)),
        ("1d", DAY, timedelta(hours=35, minutes=42)),
        ("1w", 7 * DAY, timedelta(days=3)),
        ("1mo", MONTH, timedelta(days=28)),
    ],
)
def test_a_live_last_row_is_set_aside(every, length, late):
    times = pl.datetime_range(datetime(2024, 1, 1), datetime(2024, 10, 1), every, eager=True)[:10]
    prices = edgeproof.read(pl.DataFrame({"time": [*times, times[-1] + late], "close": 1.0}))
    assert (len(prices), prices.instrument.bar_length) == (10, length)
    assert "live quote" in prices.row_counts.lines()[0]


def test_a_bar_that_is_not_complete_is_set_aside(read_lines):
    prices = read_lines(lines("time,complete,c", "True,1", "True,2", "False,3"))
    assert prices.frame["close"].to_list() == [1, 2]
    assert prices.row_counts.set_aside("the bar is not complete") == 1


def test_closes_that_are_really_opens_tell_nothing_of_the_next_move():
    path = 1.1 + 0.001 * np.random.default_rng(0).standard_normal(400 * 24).cumsum()
    days = path.reshape(400, 24)
    true = bars(days[:, -1], every=timedelta(days=1)).with_columns(
        high=pl.max_horizontal("high", days.max(axis=1)),
        low=pl.min_horizontal("low", days.min(axis=1)),
    )
    assert not edgeproof.read(true).row_counts.lines()
    recent = pl.int_range(400) >= 150
    prices = edgeproof.read(
        true.with_columns(close=pl.when(recent).then("open").otherwise("close"))
    )
    assert_frame_equal(prices.frame, edgeproof.read(true).frame[:-1])
    assert "closes are really opens" in prices.row_counts.lines()[0]


def days_of_a_walk(seed):
    days = 1.1 + 0.001 * np.random.default_rng(seed).standard_normal(9600).cumsum().reshape(400, 24)
    daily = bars(days[:, -1], days[:, 0], every=timedelta(days=1))
    return daily.with_columns(high=days.max(axis=1), low=days.min(axis=1))


@pytest.mark.parametrize("seed", range(3))
def test_opens_that_were_copied_from_bouncing_closes_leave_the_closes_alone(seed):
    """The middle of such a day's range foretells the next close, just as it does at Yahoo."""
    bounce = 0.008 * np.random.default_rng([seed, 1]).standard_normal(400)
    copied = days_of_a_walk(seed).with_columns(pl.col("close") + bounce)
    copied = copied.with_columns(
        open="close", high=pl.max_horizontal("high", "close"), low=pl.min_horizontal("low", "close")
    )
    assert edgeproof.read(copied).frame["close"].equals(copied["close"])


@pytest.mark.parametrize("first_of_yahoo", [100, 300])
def test_each_stretch_with_one_price_a_day_is_judged_by_itself(first_of_yahoo):
    true = days_of_a_walk(0)
    price = pl.when(pl.int_range(400) < first_of_yahoo).then("close").otherwise("open")
    closes = edgeproof.read(true.with_columns(open=price, close=price)).frame["close"]
    assert closes[: first_of_yahoo - 15].equals(true["close"][: first_of_yahoo - 15])
    assert closes[first_of_yahoo + 15 :].to_list() == true["open"][first_of_yahoo + 16 :].to_list()


@pytest.mark.parametrize(
    ("name", "text", "first"),
    [
        ("CL 04-24.Last.txt", "20240304 150100;72;74;71;73;9 | 20240304 150200;73;74;71;72;9", utc(2024, 3, 4, 15)),
        ("a.csv", "20180316 090000;72;74;71;73;0 | 20180316 090100;73;74;71;72;0", utc(2018, 3, 16, 13)),
        ("a.csv", "20210316 090000;72;74;71;73;0 | 20210316 090100;73;74;71;72;0", utc(2021, 3, 16, 14)),
        ("a.csv", "20210716 090000;72;74;71;73;0 | 20210716 090100;73;74;71;72;0", utc(2021, 7, 16, 13)),
        ("a.csv", "Time (EET),Close | 2024.07.01 09:00,1 | 2024.07.01 10:00,2", utc(2024, 7, 1, 6)),
        ("a.csv", "Time (Asia/Tokyo),Close | 2024-07-01 09:00,1 | 2024-07-01 10:00,2", utc(2024, 7, 1)),
        ("a.csv", "date,close | 20240701 09:00:00 US/Central,1 | 20240701 10:00:00 US/Central,2", utc(2024, 7, 1, 14)),
        ("a.csv", "date,close | 2024-03-08 09:00 EST,1 | 2024-03-11 09:00 EDT,2", utc(2024, 3, 8, 14)),
        ("a.csv", "DateTime,BidOpen,BidClose,AskOpen,AskClose | 03/04/2024 01:00:00.000,1,1,2,2 | 03/04/2024 02:00:00.000,1,1,2,2", utc(2024, 3, 4, 1)),
        ("a.csv", "Date,Price | Feb 21,2 | Jan 21,1 | Dec 20,3", datetime(2020, 12, 1)),
        ("a.csv", "Date,Price | 2021-01,2 | 2021-02,1", datetime(2021, 1, 1)),
        ("a.csv", "v,o,c,t | 9,1,2,1705299300000 | 9,2,3,1705299360000", utc(2024, 1, 15, 6, 15)),
        ("20240115_x_minute_trade.csv", "60000,72,74,71,73,900 | 120000,73,74,71,72,900", datetime(2024, 1, 15, 0, 1)),
    ],
)  # fmt: skip
def test_a_vendors_clock(read_lines, name, text, first):
    assert read_lines(text, name).frame["time"][0] == first


def test_days_with_no_year_are_not_taken_for_months(read_lines):
    with pytest.raises(InputError, match="day with no year"):
        read_lines("Date,Price | Mar 20,2 | Mar 21,1 | Mar 22,3")


QUOTE = {"bid": 50.0, "ask": 50.25}
PRINT = {"price": 50.5, "volume": 2.0}
BID_AND_ASK = {"open": 50.0, "close": 51.0, "ask_open": 50.5, "ask_close": 51.5}


@pytest.mark.parametrize(
    ("row", "time", "values"),
    [
        ("20240115 06150{} 2500000;50.25;50.00;50.25;3", utc(2024, 1, 15, 6, 15, 0, 250_000), QUOTE),
        ("01/15/2024,06:15:0{},50.00,50.00,50.25,300", datetime(2024, 1, 15, 6, 15), QUOTE),
        ("140000000{0},50.5,2.0,101.0,170529930{0}000,True,True", utc(2024, 1, 15, 6, 15), PRINT),
        ("9{0},50.5,2.0,7,8,170529930{0}000,False,True", utc(2024, 1, 15, 6, 15), PRINT),
        ("20240115 0{}:00,50,52,49,51,0,50.5,52.5,49.5,51.5,0", datetime(2024, 1, 15), BID_AND_ASK),
    ],
)  # fmt: skip
def test_a_file_with_no_header(read_lines, row, time, values):
    first = read_lines(" | ".join(map(row.format, range(3)))).frame.row(0, named=True)
    assert {name: first[name] for name in ("time", *values)} == {"time": time} | values


def test_a_trades_number_is_not_its_time(read_lines):
    text = "1400000001,50.5,1705299300000 | 1400000002,50.6,1705299300500"
    assert read_lines(text, column="price=2").frame["time"][0] == utc(2024, 1, 15, 6, 15)


def test_settlements_outside_the_range_are_bars_and_another_order_is_not(read_lines):
    rows = ["100,102,99,101"] * 5 + ["100,102,99,102.1"]
    assert edgeproof.inspect(read_lines(lines("", *rows)))["inconsistent_bars"]["count"] == 1
    with pytest.raises(InputError, match="no header"):
        read_lines(lines("", *["99,102,100,101"] * 6))


@pytest.mark.parametrize(
    "header",
    [
        "date,1. open,2. high,3. low,4. close",
        "Time,Open,High,Low,Latest",
        "time,bid_o,bid_h,bid_l,bid_c",
        "Data,Otwarcie,Najwyższy,Najnizszy,Zamkniecie",
        "Data,Abertura,Máxima,Mínima,Último",
        "Datum,Eröffn.,Hoch,Tief,Zuletzt",
        "Date,Ouv.,Plus Haut,Plus Bas,Dernier",
        "日付,始値,高値,安値,終値",
    ],
)
def test_other_names_for_a_bars_columns(read_lines, header):
    frame = read_lines(lines(header, "2,4,1,3", "3,5,2,4")).frame
    assert (frame.columns[1:], frame.row(0)[1:]) == (["open", "high", "low", "close"], (2, 4, 1, 3))


def test_a_bar_in_an_unknown_language_is_not_four_instruments(read_lines):
    with pytest.raises(InputError, match="`column"):
        read_lines(lines("Pvm,Avaus,Ylin,Alin,Loppu", "12,14,11,13", "13,15,12,14", "14,15,11,12"))


def test_each_column_of_a_wide_table_is_an_instrument(read_lines):
    found = read_lines(lines("Date,C,LOW,JPY=X,note", "50,200,150,up", "51,,151,", "52,202,152,"))
    assert {name: len(one) for name, one in found.items()} == {"C": 3, "LOW": 2, "USDJPY": 3}
    assert found["USDJPY"].instrument.pip == 0.01
    assert list(read_lines(lines("when,A,B", "5,6", "5,6"), column="date=when")) == ["A", "B"]


def test_tickers_above_their_fields_and_statistics_above_the_header(read_lines):
    above = ",AUDUSD Curncy,,NZDUSD Curncy, | "
    found = read_lines(above + lines("DATES,px_open,px_last,px_open,px_last", *["1,2,3,4"] * 2))
    assert {name: one.frame.row(0)[1:] for name, one in found.items()} == {
        "AUDUSD": (1, 2),
        "NZDUSD": (3, 4),
    }
    for text in (
        ",AUDUSD Curncy | " + lines("DATES,#mine", 1, 2, 3),
        "AUDUSD Curncy,, | High,3,2024-01-17 | Low,1,2024-01-15 | " + lines("Date,Last", 1, 2, 3),
    ):
        prices = read_lines(text)
        assert (prices.name, prices.frame["close"].to_list()) == ("AUDUSD", [1, 2, 3])


def test_a_curves_header_may_wrap_or_be_bare_years(read_lines):
    rows = ["4,3.5,3"] * 2
    assert read_lines(lines('date,2y,"7y\n(%)",30y', *rows)).tenors == ["2y", "7y", "30y"]
    assert read_lines(lines("date,0.5,7,30", *rows), yields=True).tenors == ["6m", "7y", "30y"]
    with pytest.raises(InputError, match="`yields"):
        read_lines(lines("date,2,7,30", *rows))
    with pytest.raises(InputError, match="months or years"):
        read_lines(lines("date,3,6,12", *rows), yields=True)


@pytest.mark.parametrize(
    ("ticker", "point"),
    [
        ("EUSNA310 Curncy", (36, 10)),
        ("USSNA27 ICPL Curncy", (24, 7)),
        ("USSNA105", (120, 5)),
        ("USSNAI30", (9, 30)),
        ("USSNAJ20", (120, 20)),
        ("USSV0F2", (6, 2)),
        ("USSN2025", (240, 25)),
        ("USSN110", None),
        ("1y0y", None),
    ],
)
def test_swaption_tickers(ticker, point):
    found = swaption_in(ticker)
    assert (found and found[:2]) == point


def test_a_column_of_numbers_that_is_left_out_is_named(read_lines):
    curve = read_lines(lines("observation_date,DGS5,T5YIE,note", "4,2,a", "4,2,b"))
    assert curve.row_counts.lines()[0].startswith("Columns of numbers left out: T5YIE (in ")


@pytest.mark.parametrize(
    "option", [{"column": "dividend=x"}, {"stamp": "close"}, {"sheet": "a"}, {"jumps": "moves"}]
)
def test_an_option_with_no_effect_is_an_error(read_lines, option):
    with pytest.raises(InputError, match=rf"`{next(iter(option))}.* no (use|effect)"):
        read_lines("time,bid,ask,x | 2024-01-15 06:15,1,2,3", **option)


def test_json_and_feather_hold_the_same_bars(tmp_path):
    rows = [[1705299300000 + 60_000 * i, 102.0, 104.5, 101.0, 103.0, 9.0] for i in range(3)]
    nested = [{"time": r[0], "mid": dict(zip("ohlc", r[1:5], strict=True)), "v": 9} for r in rows]
    (tmp_path / "a.json").write_text(json.dumps(rows))
    (tmp_path / "b.json.gz").write_bytes(gzip.compress(json.dumps({"candles": nested}).encode()))
    (tmp_path / "c.jsonl").write_text("\n".join(map(json.dumps, nested)))
    expected = bars([103] * 3, [102] * 3, timedelta(minutes=1), utc(2024, 1, 15, 6, 15), volume=9.0)
    expected = expected.with_columns(pl.col("time").dt.cast_time_unit("ns"), high=104.5, low=101.0)
    expected.write_ipc(tmp_path / "d.feather")
    for path in tmp_path.iterdir():
        assert_frame_equal(edgeproof.read(path).frame, expected)
    (tmp_path / "b.json.gz").unlink()
    assert edgeproof.read(tmp_path).name == "d"


def test_a_late_byte_of_another_encoding_costs_no_row(tmp_path):
    rows = "".join(f"{1705299300 + 60 * i},1.5,{'note ' * 9}\n" for i in range(6000))
    (tmp_path / "a.csv").write_bytes(f"time,close,note\n{rows}1705659300,2,é\n".encode("cp1252"))
    assert len(edgeproof.read(tmp_path / "a.csv")) == 6001


def test_a_file_may_be_named_as_at_yahoo_and_its_symbols_be_empty(read_lines):
    assert read_lines(lines("date,symbol,close", ",0.9", ",0.8"), "CHF=X.csv").name == "USDCHF"
