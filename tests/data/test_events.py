"""A roll, a split, a change of unit or a dividend is no move, and is never lost with its row."""

from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

import edgeproof
from edgeproof import InputError
from edgeproof.live.feed.parser import Feed
from markets import bars, ticks

DAY = timedelta(days=1)
ROWS = 48
FLAT = 1 + 0.002 * np.sin(np.arange(ROWS) * 2 * np.pi * 7 / (ROWS - 1))
"""Wiggles that end where they began."""
THIRDS = np.arange(ROWS) // 16
LATER = np.arange(ROWS) >= 30
ON_THE_DAY = np.arange(ROWS) == 30


def stepped(levels, **columns):
    """Daily bars that open where the last one closed, but for the steps in `levels`."""
    opens = np.r_[FLAT[0], FLAT[:-1]]
    return bars(levels * FLAT, levels * opens, every=DAY, start=datetime(2023, 1, 2), **columns)


def held(data, **options):
    study = edgeproof.run(data, "buy-and-hold", spread=0, start=0, **options)
    return study.trials[0]["gross_return"]


ROLLED = 100.0 + 5 * THIRDS
FLAT_ENOUGH = pytest.approx(0, abs=0.005)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("instrument_id", [71, 9, 512]),
        ("#RIC", ["FGBLH3", "FGBLM3", "FGBLU3"]),
        ("Expiry", ["2023-03-08", "2023-06-08", "2023-09-07"]),
        ("Kontraktmonat", [202303, 202306, 202309]),
        ("maturity", ["2023-03-08", "2023-06-08", "2023-09-07"]),
        ("code", ["ZN H23", "ZN M23", "ZN U23"]),
    ],
)
def test_a_contract_by_any_name_marks_the_rolls(name, values):
    frame = stepped(ROLLED, **{name: np.array(values)[THIRDS]})
    assert edgeproof.inspect(frame)["rolls"] == 2
    assert held(frame) == FLAT_ENOUGH


def coded(*codes, level=1):
    return stepped(level * ROLLED, symbol=np.array(codes)[THIRDS])


@pytest.mark.parametrize(
    "codes",
    [("ESH3", "ESM3", "ESU3"), ("ES Z22", "ES H23", "ES M23"), ("ESZ9 Index", "ESH0", "ESM0")],
)
def test_successive_codes_in_a_symbol_column_are_one_future(codes):
    frame = coded(*codes)
    quotes = ticks(ROLLED * FLAT, np.arange(ROWS) * 43_200).with_columns(frame["symbol"])
    for data in (frame, frame.reverse(), quotes, frame.with_columns(instrument_id=THIRDS)):
        assert (edgeproof.read(data).name, edgeproof.inspect(data)["rolls"]) == ("ES", 2)
        assert held(data) == FLAT_ENOUGH
    assert edgeproof.read(frame, column="symbol=symbol").keys() == {*codes}


def test_each_root_is_a_future_and_codes_side_by_side_stay_apart():
    together = [stepped(9.0, symbol=[name] * ROWS) for name in ("CLK3", "CLM3", "IBM")]
    chains = [coded("ESH3", "ESM3", "ESU3"), coded("NQH3", "NQM3", "NQU3", level=3)]
    found = edgeproof.read(pl.concat([*together, *chains]).sort("time"))
    assert {name: (len(one), one.instrument.has_contracts) for name, one in found.items()} == {
        name: (ROWS, name in ("ES", "NQ")) for name in ("CLK3", "CLM3", "ES", "IBM", "NQ")
    }


@pytest.mark.parametrize("cuts", [(0, 16, 32, 48), (0, 32, 48)])
def test_files_of_successive_codes_under_one_name_roll(tmp_path, cuts):
    for first, end in pairwise(cuts):
        coded("ESH3", "ESM3", "ESU3")[first:end].write_csv(tmp_path / f"{first}.csv")
    assert held({"ES": tmp_path}) == FLAT_ENOUGH


def test_a_live_feed_rolls_when_its_symbol_does():
    prices, told = edgeproof.read(coded("ESH3", "ESM3", "ESU3")), []
    feed = Feed(prices, prices.frame, told.append)
    feed.text(["time,symbol,open,high,low,close"])
    codes = {19: "ESU3", 20: "NQU3", 21: "ESZ3", 22: "ES"}
    piece = feed.text([f"2023-02-{day},{code},110,110,110,110" for day, code in codes.items()])
    assert list(piece["contract"]) == ["ESU3", "ESZ3", "ESZ3"]
    assert told == ["Skipped line 3: it is not for ES."]


@pytest.mark.parametrize("flagged", [[16, 32], [15, 31]])
def test_a_flag_on_either_side_of_a_roll_marks_it(flagged):
    frame = stepped(ROLLED, is_roll=np.isin(np.arange(ROWS), flagged))
    assert edgeproof.read(frame).frame["contract"].to_list() == [str(n + 1) for n in THIRDS]


def test_a_column_that_only_shares_a_name_with_an_event_is_none():
    frame = stepped(90.0, split=np.where(LATER, "test", "train"), closed=ON_THE_DAY, roll=FLAT)
    assert edgeproof.read(frame).frame.equals(edgeproof.read(stepped(90.0)).frame)


def test_an_unknown_column_that_changes_with_the_jumps_is_asked_about():
    frame = stepped(ROLLED, leg=THIRDS)
    with pytest.raises(InputError, match=r"row 17.*'leg' changes.*`column=contract=6"):
        edgeproof.read(frame)
    assert held(frame, column="contract=leg") == FLAT_ENOUGH
    assert held(frame, jumps="moves") == pytest.approx(0.1, abs=0.005)
    assert "contract" not in edgeproof.read(stepped(100.0, leg=THIRDS)).frame


def test_ids_that_run_side_by_side_or_change_daily_are_no_contracts():
    both = pl.concat([stepped(100.0, ric=["A.L"] * ROWS), stepped(7.0, ric=["B.L"] * ROWS)])
    for frame in (both, both.sort("time")):
        assert {name: len(one) for name, one in edgeproof.read(frame).items()} == {
            "A.L": ROWS,
            "B.L": ROWS,
        }
    shares = bars(np.ones(96), start=datetime(2024, 1, 8), instrument_id=np.arange(96) // 24)
    assert "contract" not in edgeproof.read(shares).frame


@pytest.mark.parametrize("columns", [["bid", "ask"], ["price"]])
def test_ticks_and_prints_roll_too(tmp_path, columns):
    frame = ticks(ROLLED * FLAT, np.arange(ROWS) * 43_200).with_columns(price="bid")
    frame = frame.select("time", *columns, PRICE_CONTRACT=pl.Series(20230300 + 300 * THIRDS))
    found = edgeproof.inspect(frame)
    assert (found["rolls"], found["wild_prints"] or 0) == (2, 0)
    assert held(frame) == FLAT_ENOUGH
    edgeproof.convert(frame, tmp_path / "daily.csv", bars="1d")
    assert held(tmp_path / "daily.csv") == FLAT_ENOUGH


@pytest.mark.parametrize(
    ("name", "cell", "none", "ratio"),
    [
        ("Stock Splits", "5.0", "0.0", 5),
        ("8. split coefficient", "0.1", "1.0", 0.1),
        ("splitFactor", "0.25", "1", 4),
        ("Aktiensplit", "3:2", "", 1.5),
    ],
)
def test_a_split_is_taken_out_only_where_the_price_jumps(name, cell, none, ratio):
    marks = {name: np.where(ON_THE_DAY, cell, none)}
    for levels in (np.where(LATER, 90 / ratio, 90), 90.0):
        assert edgeproof.read(stepped(levels, **marks)).frame["close"].to_list() == pytest.approx(
            90 * FLAT
        )


@pytest.mark.parametrize("factor", [100, 0.01, 1000])
@pytest.mark.parametrize("rows", [LATER, ON_THE_DAY])
def test_a_change_of_unit_is_taken_out_and_told_of(factor, rows):
    prices = edgeproof.read(stepped(np.where(rows, 2.5 * factor, 2.5)))
    assert prices.frame["close"].to_list() == pytest.approx(2.5 * FLAT)
    assert f"factor of {max(factor, 1 / factor):g}" in prices.row_counts.lines()[0]
    assert "row 31" in prices.row_counts.lines()[0]


def test_a_row_in_two_units_is_put_in_one():
    frame = stepped(2.5).with_columns(pl.col("close", "high") * np.where(ON_THE_DAY, 100, 1))
    np.testing.assert_allclose(edgeproof.read(frame).frame[:, 1:], stepped(2.5)[:, 1:])


def test_ticks_that_change_unit_are_refused():
    with pytest.raises(InputError, match="row 31: prices change by a factor of 100"):
        len(edgeproof.read(ticks(np.where(LATER, 250, 2.5))))


@pytest.mark.parametrize("factor", [2, 1 / 3, 10, 3 / 2, 2 / 3, 4 / 3, 3 / 4, 5 / 4, 4 / 5, 5 / 2])
def test_an_unmarked_split_may_be_a_crash_so_it_is_asked_about(factor):
    frame = stepped(np.where(LATER, 90 / factor, 90))
    with pytest.raises(InputError, match=r"row 31.*`jumps=splits.*`jumps=moves"):
        edgeproof.read(frame)
    assert held(frame, jumps="splits") == FLAT_ENOUGH
    assert held(frame, jumps="moves") == pytest.approx(1 / factor - 1, abs=0.01)


def test_a_crash_a_bad_print_and_a_devaluation_are_moves():
    for name, levels in (
        ("share", np.where(LATER, 38, 90)),
        ("share", np.where(ON_THE_DAY, 45, 90)),
        ("USDARS", np.where(LATER, 800, 400)),
    ):
        closes = edgeproof.read({name: stepped(levels)}).frame["close"]
        assert closes.to_list() == pytest.approx(levels * FLAT)


def test_a_split_by_a_fraction_leaves_the_days_own_move():
    frame = stepped(np.where(LATER, 61.2, 90)).select("time", "close")
    assert held(frame, jumps="splits") == pytest.approx(0.02, abs=0.005)


def test_the_question_names_every_jump_that_its_answer_settles():
    with pytest.raises(InputError, match=r"row 17.*factor of 2\..*1 more.*row 33"):
        edgeproof.read(stepped(np.array([100, 50, 40])[THIRDS]))


FIFTH_OFF = np.where(LATER, 72, 90)
PANIC = 1 + 0.03 * np.isin(np.arange(ROWS), [26, 28, 31, 33, 35]) * np.arange(ROWS) / 25


@pytest.mark.parametrize(
    "frame",
    [
        stepped(np.where(LATER, 76, 90)),
        stepped(FIFTH_OFF * PANIC),
        stepped(FIFTH_OFF, split=np.zeros(ROWS)),
        stepped(FIFTH_OFF, adj_close=FIFTH_OFF * FLAT),
        stepped(FIFTH_OFF, contract=["H3"] * ROWS),
        bars(FIFTH_OFF * FLAT, FIFTH_OFF * FLAT),
        bars(FIFTH_OFF * FLAT, np.r_[90, (FIFTH_OFF * FLAT)[:-1]], every=DAY),
    ],
    ids=["no ratio", "panic", "splits marked", "adjusted", "future", "in a session", "in a bar"],
)
def test_a_large_move_that_is_unlike_a_split_is_kept(frame):
    assert edgeproof.read(frame).frame["close"].to_list() == frame["close"].to_list()


PAID = "time,close,dividend | 2023-01-02,100,0 | 2023-01-03,100,0 | {} | 2023-01-05,99,0"


@pytest.mark.parametrize(
    "row",
    [
        "2023-01-04,,1",
        "2023-01-04,0,1",
        "2023-01-04,,0.25 | 2023-01-04,99,0.75",
        "2023-01-04,99,1 | 2023-01-04,99,0",
        "2023-01-04,99,1 | 2023-01-04,99,1",
    ],
)
def test_a_dividend_outlives_its_row(read_lines, row):
    assert read_lines(PAID.format(row)).frame["dividend"].to_list()[:3] == [0, 0, 1]


@pytest.mark.parametrize("row", [",99,1", "2023-01-04,99,one"])
def test_a_dividend_that_cannot_be_placed_stops_the_run(saved, row):
    later = "".join(f" | {day},99,0" for day in np.arange("2023-02", "2027-01", dtype="M8[D]"))
    with pytest.raises(InputError, match="row 4: cannot read the dividend"):
        edgeproof.read(saved(PAID.format(row) + later))


def test_a_dividend_outside_the_session_is_paid():
    after = np.arange(72) >= 31
    levels = np.where(after, 99, 100)
    frame = bars(levels, levels, start=datetime(2023, 1, 2), dividend=1.0 * (np.arange(72) == 31))
    assert held(frame, session="10:00-16:00") == 0


def test_a_split_and_a_contract_outlive_their_rows():
    blank = pl.when(~pl.Series(ON_THE_DAY)).then(pl.col("open", "high", "low", "close"))
    split = stepped(np.where(LATER, 60, 90), split=np.where(ON_THE_DAY, 1.5, 0))
    contracts = np.select([np.arange(ROWS) == 0, ON_THE_DAY], ["H3", "M3"], "")
    rolled = stepped(np.where(LATER, 95, 90), contract=contracts)
    for frame in (split, rolled):
        assert held(frame.with_columns(blank)) == FLAT_ENOUGH


def test_a_live_feed_keeps_what_a_skipped_line_told():
    prices = edgeproof.read(
        stepped(np.where(LATER, 45, 90), split=2.0 * ON_THE_DAY, contract=["H"] * ROWS)
    )
    feed = Feed(prices, prices.frame.tail(1), lambda _: None)
    feed.text(["time,open,high,low,close,dividend,contract"])
    assert feed.text(["2023-02-19,,,,,1,M"]) is None
    piece = feed.text(["2023-02-20,44,44,44,44,0,"])
    assert [piece[name][0] for name in ("close", "dividend", "contract")] == [88, 2, "M"]


STEPS = {
    "roll": stepped(np.where(LATER, 120, 100), contract=LATER.astype(int)),
    "split": stepped(np.where(LATER, 120, 480), split=4.0 * ON_THE_DAY),
    "dividend": stepped(np.where(LATER, 120, 130), dividend=10.0 * ON_THE_DAY),
    "adjusted": stepped(np.where(LATER, 120, 130), adj_close=120 * FLAT),
    "unit": stepped(np.where(LATER, 120, 1.2)),
}


@pytest.mark.parametrize("kind", STEPS)
@pytest.mark.parametrize("left_out", [[], ["open", "high", "low"]])
def test_forecasts_do_not_learn_the_step_and_start_from_the_traded_price(kind, left_out):
    found, plain = (
        edgeproof.forecast({"x": frame.drop(left_out)}, 5, model="naive")
        for frame in (STEPS[kind], stepped(120.0))
    )
    np.testing.assert_allclose(found.frame.drop("time"), plain.frame.drop("time"), rtol=5e-4)
    assert "is no move" in " ".join(found.notes)


@pytest.mark.parametrize("kind", ["roll", "split", "dividend"])
def test_gaps_on_either_side_of_a_step_are_filled_at_the_price_of_their_day(kind):
    gaps = pl.int_range(ROWS).is_in([5, 29, 30, 31, 40])
    blank = pl.when(~gaps).then(pl.col("open", "high", "low", "close"))
    filled = edgeproof.impute({"x": STEPS[kind].with_columns(blank)}, model="linear").frame
    np.testing.assert_allclose(filled["x"], STEPS[kind]["close"], rtol=0.005)


@pytest.mark.parametrize("kind", ["roll", "split", "dividend"])
@pytest.mark.parametrize("names", [["x"], ["close"], ["plain", "x"]])
@pytest.mark.parametrize("holes", [[5], [16, 30, 31]])
def test_a_step_is_no_move_in_what_impute_writes(tmp_path, kind, names, holes):
    blank = pl.when(~pl.int_range(ROWS).is_in(holes)).then(pl.col("open", "high", "low", "close"))
    given = {"plain": stepped(7.0)} | {names[-1]: STEPS[kind].with_columns(blank)}
    once, twice = tmp_path / "once.csv", tmp_path / "twice.csv"
    edgeproof.impute({name: given[name] for name in names}, model="linear", out=once)
    assert held({names[-1]: once}) == FLAT_ENOUGH
    again = edgeproof.impute({names[-1]: once}, model="linear", out=twice).frame
    assert again[f"{names[-1]}_filled"].arg_true().to_list() == holes
    assert held({names[-1]: twice}) == FLAT_ENOUGH


def test_a_column_of_contracts_belongs_to_the_series_that_it_is_named_after():
    codes = np.array(["ESH3", "ESM3", "ESU3"])[THIRDS]
    assert held(stepped(ROLLED, future=["ES"] * ROWS, future_contract=codes)) == FLAT_ENOUGH
    both = edgeproof.impute({"close": stepped(7.0), "ES": stepped(ROLLED, contract=codes)}).frame
    assert not edgeproof.inspect(both).get("rolls")


@pytest.mark.parametrize("kind", STEPS)
def test_longer_bars_and_inspect_see_no_move(tmp_path, kind):
    edgeproof.convert(STEPS[kind], tmp_path / "weekly.csv", bars="1w")
    weekly = pl.read_csv(tmp_path / "weekly.csv")
    assert (weekly["high"] / weekly["low"]).max() < 1.005
    assert held(tmp_path / "weekly.csv") == FLAT_ENOUGH
    assert edgeproof.inspect(STEPS[kind])["spikes"]["count"] == 0


@pytest.mark.parametrize("columns", [["bid", "ask"], ["price"]])
def test_a_feed_of_ticks_or_prints_stops_at_an_overnight_split(columns):
    prices = edgeproof.read(ticks(90 * FLAT).with_columns(price="bid").select("time", *columns))
    feed = Feed(prices, prices.frame, lambda _: None)
    feed.text([",".join(["time", *columns])])
    morning = prices.frame["time"][-1] + DAY
    with pytest.raises(InputError, match=r"line 2: the price jumps by a factor of 1\.5"):
        feed.text([f"{morning}{f',{price}' * len(columns)}" for price in (60.1, 60.2)])
