"""Each vendor's habits, and each thing that a file can leave unclear, on small files made here."""

import gzip
import lzma
import struct
import zipfile
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import edgeproof
from edgeproof import InputError
from edgeproof.data.files import archives
from edgeproof.data.files import text as raw_tables
from edgeproof.data.files.text import TextTable
from markets import bars, echoing, ticks

PLAIN = "time,open,high,low,close\n2024-01-15 06:15,2,4,1,3\n2024-01-15 06:30,3,5,2,4\n"


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="prices.csv", encoding="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return edgeproof.read(tmp_path / name, **options)

    return read_text


def utc(*fields):
    return datetime(*fields, tzinfo=UTC)


def test_histdata_keeps_new_york_time_with_daylight_saving(read):
    summer = read("20170707 083000;1.14;1.16;1.13;1.15;0\n20170707 083100;1.15;1.16;1.13;1.14;0\n")
    assert summer.frame.row(0) == (utc(2017, 7, 7, 12, 30), 1.14, 1.16, 1.13, 1.15, 0)
    winter = read("20170106 083000125,1.0551,1.0553,0\n")
    assert winter.frame.row(0) == (utc(2017, 1, 6, 13, 30, 0, 125_000), 1.0551, 1.0553)


def test_metatrader_has_no_zone_until_it_is_given(read):
    text = "2024.01.15,06:15,1.1,1.12,1.09,1.11,7\n2024.01.15,06:30,1.11,1.12,1.09,1.1,9\n"
    assert read(text).frame["time"][0] == datetime(2024, 1, 15, 6, 15)
    for zone in ("Europe/Athens", "NY+7"):
        assert read(text, tz=zone).frame["time"][0] == utc(2024, 1, 15, 4, 15)


def test_bars_through_the_repeated_hour_are_all_kept(read):
    text = "time,close\n" + "".join(
        f"2023-11-05 {t}:30,{i + 1}\n" for i, t in enumerate([0, 1, 1, 2])
    )
    frame = read(text, tz="America/New_York").frame
    assert frame["time"].dt.hour().to_list() == [4, 5, 6, 7]
    assert frame["close"].to_list() == [1, 2, 3, 4]
    with pytest.raises(InputError, match="skip 2024-03-10 02:30"):
        read(text.replace("2023-11-05", "2024-03-10"), tz="America/New_York")


@pytest.mark.parametrize("size", [1, 10**6])
def test_metatrader_5_ticks_carry_an_unchanged_side_forward(read, monkeypatch, size):
    monkeypatch.setattr(raw_tables, "PIECE_CHARACTERS", size)
    text = (
        "<DATE> <TIME> <BID> <ASK> <LAST> <VOLUME> <FLAGS>\r\n"
        "2024.01.15 06:15:00.100 1.1001 1.1004   6\r\n"
        "2024.01.15 06:15:00.200  1.1005   4\r\n"
        "2024.01.15 06:15:00.300 1.1002    2\r\n"
    )
    frame = read(text.replace(" ", "\t"), encoding="utf-16").frame
    assert frame.drop("time").rows() == [(1.1001, 1.1004), (1.1001, 1.1005), (1.1002, 1.1005)]


def test_a_spread_in_points_needs_its_scale(read):
    text = "time,close,spread\n2024-01-15 06:15,150.123,12\n2024-01-15 06:30,150.2,15\n"
    vendors = (
        text.replace("spread", "tick_volume,spread").replace(",1", ",7,1").replace(",7,150", ",150")
    )
    assert read(vendors).frame["spread"].to_list() == [0.012, 0.015]
    with pytest.raises(InputError, match="`scale"):
        read(text)
    assert read(text, scale=1000).frame["spread"].to_list() == [0.012, 0.015]


def bi5(path, layout, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    data = b"".join(struct.pack(layout, *record) for record in records)
    path.write_bytes(lzma.compress(data, lzma.FORMAT_ALONE) if records else b"")


def test_a_dukascopy_tree(tmp_path):
    gold = tmp_path / "XAUUSD" / "2019" / "01"
    bi5(gold / "04" / "00h_ticks.bi5", ">IIIff")
    bi5(gold / "04" / "01h_ticks.bi5", ">IIIff", (994, 1_212_000, 1_211_841, 1, 1))
    bi5(gold / "05_ticks.bi5", ">IIIff", (7_200_000, 1_213_000, 1_212_500, 1, 1))
    assert edgeproof.read(tmp_path).frame.rows() == [
        (utc(2019, 2, 4, 1, 0, 0, 994_000), 1211.841, 1212),
        (utc(2019, 2, 5, 2), 1212.5, 1213),
    ]
    renamed = (tmp_path / "XAUUSD").rename(tmp_path / "BUNDTREUR")
    with pytest.raises(InputError, match="`scale"):
        edgeproof.read(renamed)
    assert edgeproof.read(renamed, scale=10_000).frame["bid"][0] == 121.1841
    broken = renamed / "2019" / "01" / "05_ticks.bi5"
    broken.write_bytes(broken.read_bytes()[:-12])
    with pytest.raises(InputError, match="cut short"):
        len(edgeproof.read(renamed, scale=1))
    with pytest.raises(InputError, match="date from its path"):
        edgeproof.read(broken.rename(tmp_path / "ticks.bi5"))


def test_dukascopy_candles_with_both_sides(tmp_path):
    for side, more in (("BID", 0), ("ASK", 10)):
        candles = [(60 * i, *(110_000 + more + p for p in (2, 3, 1, 4)), 1) for i in range(2)]
        bi5(tmp_path / f"EURUSD/2019/00/02/{side}_candles_min_1.bi5", ">IIIIIf", *candles)
    row = edgeproof.read(tmp_path).frame.row(1)
    assert row[:6] == (utc(2019, 1, 2, 0, 1), 1.10002, 1.10004, 1.10001, 1.10003, 1.10012)


@pytest.mark.parametrize(
    ("written", "prices"),
    [
        (["112-14+", "112-146"], [112.453125, 112 + 14.75 / 32]),
        (["112'145", "112'147"], [112.453125, 112 + 14.75 / 32]),
        (["99-31 3/4", "100-00¼"], [99 + 31.75 / 32, 100 + 0.25 / 32]),
        (['"1,234.5"', "999.25"], [1234.5, 999.25]),
    ],
)
def test_ways_to_write_a_price(read, written, prices):
    text = f"date,close\n2024-01-15,{written[0]}\n2024-01-16,{written[1]}\n"
    assert read(text).frame["close"].to_list() == prices


def test_a_comma_that_may_mark_thousands_is_asked_about(read):
    text = "date\tclose\n2024-01-15\t1,234\n2024-01-16\t1,235\n"
    with pytest.raises(InputError, match="`decimal"):
        read(text)
    assert read(text, decimal="comma").frame["close"][0] == 1.234
    assert read(text, decimal="point").frame["close"][0] == 1234


@pytest.mark.parametrize("zeros", ["", "000", "000000", "000000000", ".0"])
def test_epoch_stamps_in_any_unit(read, zeros):
    frame = read(f"time,price\n1705299300{zeros},1\n1705299301{zeros},2\n").frame
    assert frame["time"].to_list() == [utc(2024, 1, 15, 6, 15), utc(2024, 1, 15, 6, 15, 1)]


def test_day_or_month_first_is_settled_by_any_row_or_by_the_option(read):
    text = "date,close\n01/02/2024,1\n02/02/2024,2\n"
    with pytest.raises(InputError, match=r"fits both day-first and month-first.*`date_order"):
        read(text)
    assert read(text, date_order="mdy").frame["time"][0] == datetime(2024, 1, 2)
    early = "".join(f"01/02/2024 10:{i // 60:02}:{i % 60:02},1\n" for i in range(3000))
    assert read(f"time,price\n{early}13/02/2024 10:00:00,1\n").frame["time"][0].month == 2


def test_treasury_files_with_a_new_tenor_are_matched_by_name(read, tmp_path):
    read("Date,1 Mo,3 Mo,10 Yr\n01/02/2024,5.5,5.4,3.9\n", "rates-2024.csv")
    read('Date,"1 Mo","1.5 Month","3 Mo","10 Yr"\n03/04/2025,4.3,4.35,4.4,4.2\n', "rates-2025.csv")
    curves = edgeproof.read(tmp_path)
    assert (curves.tenors, curves.compounding) == (["1m", "1.5m", "3m", "10y"], "par")
    assert curves.frame.rows() == [
        (datetime(2024, 1, 2), 5.5, None, 5.4, 3.9),
        (datetime(2025, 3, 4), 4.3, 4.35, 4.4, 4.2),
    ]


def test_missing_values_are_not_zero(read):
    fred = read("DATE,DGS3MO\n2024-01-15,.\n2024-01-16,5.4\n2024-01-17,\n")
    assert fred.frame["3m"].to_list() == [None, 5.4, None]
    yahoo = read(PLAIN + "2024-01-15 06:45,null,null,null,null\n")
    assert (len(yahoo), yahoo.row_counts.counts) == (2, {"set aside: a price is missing": 1})


def test_a_curve_with_a_row_for_each_tenor(read):
    rows = [
        f"{code},2024-01-{day},{day / 10}\n" for code in ("SR_10Y", "SR_1Y6M") for day in (15, 16)
    ]
    curves = read("DATA_TYPE_FM,TIME_PERIOD,OBS_VALUE\n" + "".join(rows))
    assert (curves.tenors, curves.compounding) == (["18m", "10y"], "zero")
    assert curves.frame["18m"].to_list() == [1.5, 1.6]


def test_each_tenor_of_a_curve_can_be_traded(read, tmp_path):
    read("date,2y,10y\n2024-01-15,4,3\n2024-01-16,4,3\n2024-01-17,4.1,3.3\n", "ust.csv")
    both = edgeproof.run(
        tmp_path / "ust.csv", "buy-and-hold", spread=0, start=0, out=tmp_path / "a"
    )

    def annuity(two, ten):
        total = 0.0
        for par in np.interp(np.arange(1, 21) / 2, [2, 10], [two, ten]):
            total += 0.5 * (1 - par * total) / (1 + par / 2)
        return total

    carry = (0.01 / annuity(0.04, 0.03) + 0.01 / 8) / 365  # a night on an inverted curve
    gain = 0.003 * annuity(0.041, 0.033) / annuity(0.04, 0.03)
    assert dict(both.summary["instrument", "net_return"].iter_rows()) == pytest.approx(
        {"ust 2y": 0.001, "ust 10y": gain + carry}
    )
    assert edgeproof.run(tmp_path / "a" / "study.toml").notices == ["Reused 2 trials."]


def test_yfinance_prices_already_hold_their_dividends(read):
    text = "Date,Close,Dividends,Stock Splits\n2024-01-15,10,0,0\n2024-01-16,10,1,0\n"
    assert "dividend" not in read(text).frame
    assert read(text.replace("Stock Splits", "Volume")).frame["dividend"].to_list() == [0, 1]


def test_yfinance_with_several_tickers(tmp_path):
    columns = pd.MultiIndex.from_product(
        [["Close", "Open"], ["TLT", "EURUSD=X"]], names=["Price", "Ticker"]
    )
    dates = pd.date_range("2024-01-15", periods=2, name="Date")
    frame = pd.DataFrame([[90.0, 1.1, 91, 1.2]] * 2, dates, columns)
    frame.to_csv(tmp_path / "both.csv")
    for data in (frame, tmp_path / "both.csv"):
        found = {name: one.frame.row(0)[1:] for name, one in edgeproof.read(data).items()}
        assert found == {"EURUSD": (1.2, 1.1), "TLT": (91, 90)}


def test_options_name_a_column_and_the_stamps_side(read):
    text = "when,Settle,Prior\n2024-01-15 06:15,2,1\n2024-01-15 06:30,3,2\n"
    with pytest.raises(InputError, match="`column"):
        read(text)
    frame = read(text, column={"close": "settle"}, stamp="close").frame
    assert frame.row(0) == (datetime(2024, 1, 15, 6), 2)
    with pytest.raises(InputError, match="Did you mean 'Settle'"):
        read(text, column="close=Setle")


def test_with_no_header_the_ask_is_the_higher_quote(read):
    assert read("2024-01-15 06:15:01,1.1002,1.1001,5,7\n").frame.row(0)[1:] == (1.1001, 1.1002)
    muddled = "2024-01-15 06:15,1.1,1.2,1.15\n"
    with pytest.raises(InputError, match="no header"):
        read(muddled)
    assert read(muddled, column=["bid=2", "ask=4"]).frame.row(0)[1:] == (1.1, 1.15)


def test_overlapping_downloads_keep_the_later_files_bar(read, tmp_path):
    read(PLAIN + "2024-01-15 06:45,4,4,4,4\n", "b_eurusd.csv")
    read(PLAIN.replace("06:15,2,4,1,3", "06:45,4,6,3,5").replace("06:30", "07:00"), "a_eurusd.csv")
    prices = edgeproof.read(tmp_path)
    assert prices.frame["close"].to_list() == [3, 4, 5, 4]
    assert "replaces it" in prices.row_counts.lines()[0]
    with pytest.raises(InputError, match="same time and other values"):
        edgeproof.read({"x": [bars(np.ones(50)), bars(np.full(50, 2))]})


def test_a_session_keeps_its_hours_through_daylight_saving():
    frame = bars(np.ones(24 * 5), start=utc(2024, 3, 8))
    prices = edgeproof.read(frame, session="08:00-10:30 America/New_York")
    assert prices.frame["time"].dt.hour().to_list() == [13, 14] * 2 + [12, 13] * 3
    assert "110 rows set aside: outside the session" in prices.row_counts.lines()[0]
    overnight = edgeproof.read(ticks([1] * 24, np.arange(24) * 3600), session="22-2")
    assert overnight.frame["time"].dt.hour().to_list() == [22, 23, 0, 1]
    with pytest.raises(InputError, match="`tz"):
        edgeproof.read(
            frame.with_columns(pl.col("time").dt.replace_time_zone(None)), session="8-9 UTC"
        )


def test_archives_and_workbooks_hold_the_same_table(read, tmp_path):
    expected = read(PLAIN).frame
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(PLAIN.encode()))
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        archive.writestr("b.csv", PLAIN)
        archive.writestr("b.txt", "a report on gaps")
        archive.writestr("__MACOSX/._b.csv", "\0")
    with xlsxwriter.Workbook(tmp_path / "c.xlsx") as book:
        book.add_worksheet("Cover").write(0, 0, "Prices")
        expected.write_excel(book, "Data", position="B3")
    for name in ("a.csv.gz", "b.zip", "c.xlsx"):
        assert_frame_equal(edgeproof.read(tmp_path / name).frame, expected)
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-30])
        with pytest.raises(InputError, match="cannot be read"):
            edgeproof.read(tmp_path / name)


def test_what_expands_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED", 2**20)
    bomb = b"time,bid,ask\n" + b"2024-01-15 06:15:00,1,2\n" * 400_000
    (tmp_path / "a.gz").write_bytes(gzip.compress(bomb))
    with zipfile.ZipFile(tmp_path / "b.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("b.csv", bomb)
    with xlsxwriter.Workbook(tmp_path / "c.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "time")
        sheet.write("XFD1048576", 1)
    for name in ("a.gz", "b.zip", "c.xlsx"):
        with pytest.raises(InputError, match="limit"):
            len(edgeproof.read(tmp_path / name))


def test_text_written_to_csv_is_no_formula(tmp_path):
    edgeproof.convert(bars([1, 2], contract=["=1+1", "@A1"]), tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["contract"].to_list() == ["'=1+1", "'@A1"]


def test_convert_never_overwrites_its_input_or_leaves_half_a_file(command, planted, tmp_path):
    planted.write_csv("a.csv")
    assert "one of the inputs" in command("convert a.csv --out a.csv").err
    planted.sample(fraction=1, shuffle=True, seed=0).write_csv("b.csv")
    assert command("convert b.csv --out a.csv").status == 2
    assert len(pl.read_csv("a.csv")) == len(planted)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "b.csv"]


def test_converted_bars_trade_as_the_short_ones_do(tmp_path):
    closes = (
        100
        + np.cumsum(np.random.default_rng(0).normal(0, 0.1, 48)).round(2)
        + np.repeat([0, 5], [18, 30])
    )
    opens = np.r_[100, closes[:-1]] + 5 * (np.arange(48) == 18)
    frame = bars(
        closes, opens, start=utc(2024, 1, 8), contract=[3] * 18 + [6] * 30, dividend=np.eye(48)[30]
    )
    edgeproof.convert(frame, tmp_path / "long.csv", bars="4h")
    short, long = (
        edgeproof.run(data, "last-move", bars="4h", spread=0, start=0).trades
        for data in (frame, tmp_path / "long.csv")
    )
    assert_frame_equal(*(trades.select("entry_time", "side") for trades in (short, long)))
    assert long["net_return"].sum() == pytest.approx(short["net_return"].sum(), abs=1e-3)


@given(
    st.integers(0, 999),
    st.sampled_from([".csv", ".parquet"]),
    st.sampled_from([None, "UTC"]),
    st.sampled_from([1, 10**3, 10**6, 10**9]),
    st.sampled_from([1e-4, 1.0, 1e5]),
)
def test_what_is_written_reads_back(tmp_path_factory, seed, suffix, zone, step, level):
    random = np.random.default_rng(seed)
    times = 1_700_000_000 * 10**9 + step * np.cumsum(random.integers(0, 2000, 40))
    bid = level * random.uniform(1, 2, 40)
    frame = pl.DataFrame(
        {"time": pl.Series(times).cast(pl.Datetime("ns", zone)), "bid": bid, "ask": bid * 1.01}
    )
    path = tmp_path_factory.mktemp("written") / f"ticks{suffix}"
    edgeproof.convert(frame, path)
    assert_frame_equal(edgeproof.read(path).frame, frame, check_exact=True)


@given(st.integers(0, 999), st.sampled_from([("1m", "5m"), ("5m", "1h"), ("1h", "1d")]))
def test_resampling_in_two_steps_is_resampling_in_one(tmp_path_factory, seed, lengths):
    frame = edgeproof.simulate(seed=seed, days=3, ticks_per_day=3000)
    folder = tmp_path_factory.mktemp("bars")
    edgeproof.convert(frame, folder / "short.csv", bars=lengths[0])
    edgeproof.convert(folder / "short.csv", folder / "twice.csv", bars=lengths[1])
    edgeproof.convert(frame, folder / "once.csv", bars=lengths[1])
    twice, once = (edgeproof.read(folder / name) for name in ("twice.csv", "once.csv"))
    assert_frame_equal(twice.frame, once.frame)
    assert timedelta(microseconds=once.instrument.bar_length / 1000) == pd.Timedelta(
        lengths[1].replace("d", "D")
    )


def test_volumes_with_suffixes_and_beside_decimal_commas(read):
    text = "date;close;vol.\n2024-01-15;1,5;2,5K\n2024-01-16;1,25;5MM+\n2024-01-17;1,75;lots\n"
    assert read(text).frame["volume"].to_list() == [2500, 5e6, None]


def test_a_vol_matrix_with_its_expiries_in_any_column(read):
    vols = read("1Yr,5Yr,Expiry\n80,90,6Mo\n85,,2Yr\n")
    assert vols.frame["expiry_months", "tenor_years", "vol"].rows() == [
        (6, 1, 80),
        (6, 5, 90),
        (24, 1, 85),
    ]


def test_a_tenor_picked_as_the_close_is_still_a_yield(read):
    text = "date,10y,2y\n2024-01-15,4.1,4.5\n2024-01-16,4.2,4.6\n"
    picked = read(text, column="close=10y")
    assert (picked.instrument.is_yield, picked.frame["close"].to_list()) == (True, [4.1, 4.2])
    assert not read(text, column="price=10y").instrument.is_yield


def test_a_file_of_many_symbols_is_read_no_more_often_than_one_of_two(tmp_path, monkeypatch):
    pieces, reads = TextTable.pieces, []
    monkeypatch.setattr(TextTable, "pieces", lambda *given: reads.append(1) or pieces(*given))
    frames = {f"S{seed}": echoing(80, seed=seed).with_columns(dividend=0.0) for seed in range(9)}

    def read(count):
        named = [one.with_columns(symbol=pl.lit(name)) for name, one in frames.items()]
        pl.concat(named[:count]).sort("time").write_csv(tmp_path / "all.csv")
        reads.clear()
        return edgeproof.read(tmp_path / "all.csv"), len(reads)

    (_, two), (series, nine) = read(2), read(9)
    assert two == nine
    for name, frame in frames.items():
        assert series[name].frame["close"].to_list() == frame["close"].to_list()
