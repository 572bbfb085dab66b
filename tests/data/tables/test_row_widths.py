"""A row that has lost or gained a cell is refused, and never read under the wrong names."""

from datetime import date, timedelta

import polars as pl
import pytest

import edgeproof
from edgeproof import InputError
from edgeproof.data.carry import ShortRates
from edgeproof.data.instruments_file import read_instruments
from edgeproof.data.series.dated import DatedTable
from edgeproof.settings.reading import ReadOptions
from statements import read

TRADES = "exit_time,size,profit,commission,comment\n2024-03-04,1,10,2,\n{}\n2024-03-06,1,5,2,\n"
FACTS = "instrument,kind,multiplier,tick,lot,fee,notes\n"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2024-03-05,-300,2", "fewer"),
        ("2024-03-05,-300,2,", "fewer"),
        ("2024-03-05,1,-1,300.00,2,", "more"),
        ("2024-03-05,1,-1,300.00,2,stopped", "more"),
    ],
)
def test_a_trade_whose_numbers_have_moved_is_refused(tmp_path, row, cause):
    with pytest.raises(InputError, match=f"row 3 has {cause} cells"):
        read(tmp_path, TRADES.format(row))


@pytest.mark.parametrize("ending", ["", ",late, again", ',"on two\nlines, 1"', ",\n  "])
def test_words_after_the_numbers_may_be_left_off_or_hold_commas(tmp_path, ending):
    assert read(tmp_path, TRADES.format(f"2024-03-05,1,-300,2{ending}")).net_profit == -291


@pytest.mark.parametrize("row", ["BUND,future,1000,0.01,2", "BUND,future,1000,0.01,2,"])
def test_an_instrument_that_lacks_a_cell_is_refused(tmp_path, row):
    (path := tmp_path / "instruments.csv").write_text(FACTS + row)
    with pytest.raises(InputError, match="row 2 has fewer cells"):
        read_instruments(path)


def test_an_instrument_may_leave_off_its_note(tmp_path):
    (path := tmp_path / "instruments.csv").write_text(FACTS + "2y,yield,,,1,2\n  \n10y,yield,,,5,3")
    assert [facts["fee"] for facts in read_instruments(path).values()] == ["2", "3"]


@pytest.mark.parametrize("header", ["date,EUR,GBP,USD", "date,2y,5y,10y"])
def test_a_row_of_several_series_that_lacks_a_cell_is_refused(tmp_path, header):
    rows = ["2024-03-04,3.9,5.2,5.3", "2024-03-05,5.2,5.3", "2024-03-06,3.9,5.2,5.3"]
    rows += [f"2024-03-{day},3.9,5.2,5.3" for day in range(11, 16)]
    (path := tmp_path / "rates.csv").write_text("\n".join([header, *rows, ""]))
    with pytest.raises(InputError, match="row 3 has fewer cells"):
        edgeproof.read(path)
    with pytest.raises(InputError, match="row 3 has fewer cells"):
        DatedTable.read(path, ReadOptions.check({})).numbers()


def test_the_newest_row_of_rates_may_not_lack_a_cell(tmp_path):
    rows = [f"2024-03-{day:02},3.9,5.3" for day in range(1, 31)]
    (path := tmp_path / "rates.csv").write_text(
        "\n".join(["date,EUR,USD", *rows, "2024-03-31,5.4"])
    )
    with pytest.raises(InputError, match="row 32 has fewer cells"):
        ShortRates.read(path, ReadOptions.check({}))


def test_a_line_of_prose_under_a_table_is_no_short_row(tmp_path):
    rows = [f"2024-03-{day:02},1,2" for day in range(1, 31)]
    (path := tmp_path / "x.csv").write_text("\n".join(["date,a,b", *rows, "Source: ECB,"]))
    assert DatedTable.read(path, ReadOptions.check({})).about.present.sum() == 30
    path.write_text(path.read_text() + " our sums")
    assert DatedTable.read(path, ReadOptions.check({})).about.present.sum() == 30


@pytest.mark.parametrize(
    "text",
    [
        "exit_time,size,profit,commission,comment\n{0}4,1,10,2\n{0}5,1,-1,300.00,2\n{0}6,1,5,2\n",
        "exit_time,symbol,profit,commission\n{0}4,A,10.5\n{0}5,A,-1,300\n{0}6,A,5\n",
        "exit_time,symbol,profit,comment\n{0}4,A,10.50,\n{0}5,A,-1,300.00\n{0}6,A,5.00,late\n",
        "exit_time,symbol,profit,swap\n{0}4,A,10.50,0.10\n{0}5,A,-1,300.00\n{0}6,A,5.00,0.20\n",
        "exit_time,profit,symbol,comment\n{0}4,10,A\n{0}5,-1,300.00,A\n{0}6,5,A,late\n",
        "exit_time,symbol,profit,fee\n{0}4,A,10.5,\n{0}5,A,-1,300\n{0}6,A,5.25,\n",
        "exit_time,symbol,profit,comment\n{0}4,A,10,ok\n{0}5,A,-1,300\n{0}6,A,5,ok\n",
    ],
)
def test_a_comma_of_thousands_may_not_fill_a_column_that_was_left_off(tmp_path, text):
    with pytest.raises(InputError, match=r"row 3: -1,300\S* may be one number under 'profit'"):
        read(tmp_path, text.format("2024-03-0"))


@pytest.mark.parametrize("first", ["1,150.25,10,", "0.5,1.08,10", "2,151.5,10"])
def test_a_size_beside_a_price_is_no_split_number(tmp_path, first):
    rows = [f"2024-03-04,{first}", "2024-03-05,1,150.75,-4,late", "2024-03-06,0.2,1.09,1,"]
    text = "\n".join(["exit_time,size,exit_price,profit,comment", *rows, ""])
    assert read(tmp_path, text).net_profit == 7


def with_rows_short(path, header, row, short, rows, count=28):
    days = pl.date_range(date(2010, 1, 1), date(2010, 1, 1) + timedelta(count - 1), eager=True)
    lines = [f"{day},{short if at in rows else row}" for at, day in enumerate(days)]
    path.write_text("\n".join([header, *lines, ""]))
    return path


BAR = ("date,open,high,low,close,adj close", "100,102,99,101,100.5", "102,99,101,100.5")
WIDE = ("date,AAA,BBB,CCC", "10.5,20.5,30.5", "10.5,30.5")


@pytest.mark.parametrize("table", [BAR, WIDE])
@pytest.mark.parametrize("rows", [[0], [9], [9, 10, 11], range(5), range(20, 28)])
def test_short_rows_of_prices_are_refused(tmp_path, table, rows):
    with pytest.raises(InputError, match=r"row \d+ has fewer cells"):
        edgeproof.read(with_rows_short(tmp_path / "x.csv", *table, rows))


@pytest.mark.parametrize(("rows", "count"), [([27], 28), ([1500], 2000)])
def test_a_short_last_row_or_one_in_thousands_is_set_aside(tmp_path, rows, count):
    prices = edgeproof.read(with_rows_short(tmp_path / "x.csv", *BAR, rows, count))
    assert (len(prices), prices.row_counts.set_aside("it has lost or gained a cell")) == (
        count - 1,
        1,
    )


@pytest.mark.parametrize("rows", [range(8), range(20, 28)])
def test_a_series_may_start_late_or_end_with_its_cells_left_off(tmp_path, rows):
    series = edgeproof.read(with_rows_short(tmp_path / "x.csv", *WIDE[:2], "10.5,20.5", rows))
    assert [len(prices) for prices in series.values()] == [28, 28, 20]


def test_a_column_that_most_bars_leave_off_is_no_fault(tmp_path):
    rows = set(range(28)) - {5, 7}
    path = with_rows_short(tmp_path / "x.csv", "date,close,dividend", "100,0.5", "100", rows)
    assert len(edgeproof.read(path)) == 28


@pytest.mark.parametrize("rows", [[9], range(28)])
@pytest.mark.parametrize("long", ["1,200.5,1,210.5", "1200,5,1210,5"])
def test_prices_with_unquoted_commas_are_refused(tmp_path, rows, long):
    path = with_rows_short(tmp_path / "x.csv", "date,open,close", "1200.5,1210.5", long, rows)
    with pytest.raises(InputError, match=r"row \d+ has more cells"):
        edgeproof.read(path)


@pytest.mark.parametrize("last", ["adj close", "unread"])
@pytest.mark.parametrize("odd", ["1,00,102,99,101,100.5", BAR[2]])
def test_an_odd_row_is_found_far_down_a_large_file(tmp_path, last, odd):
    header = f"date,open,high,low,close,{last}"
    path = with_rows_short(tmp_path / "x.csv", header, BAR[1], odd, [9000], 10_000)
    assert edgeproof.read(path).row_counts.set_aside("it has lost or gained a cell") == 1


@pytest.mark.parametrize(("usual", "other"), [("100.5,ok", "100.5"), ("100.5", "100.5,,")])
def test_words_or_blanks_after_the_prices_move_none(tmp_path, usual, other):
    path = with_rows_short(tmp_path / "x.csv", "date,close,note", usual, other, [3, 9])
    assert len(edgeproof.read(path)) == 28


def test_prices_that_grow_commas_for_most_of_a_file_are_refused(tmp_path):
    path = with_rows_short(
        tmp_path / "x.csv", "date,close", "999.5", "1,000.5", range(1200, 3000), 3000
    )
    with pytest.raises(InputError, match="row 1202 has more cells"):
        edgeproof.read(path)
