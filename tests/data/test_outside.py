"""Other series and calendars reach a strategy when they became known, and no sooner."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from sklearn.linear_model import Ridge

import edgeproof
from edgeproof import InputError
from markets import bars, echoing

HOURLY = bars(np.ones(24 * 20), start=datetime(2024, 1, 1, tzinfo=UTC))


def shown(data=HOURLY, **settings):
    """The frame that a function is given."""
    seen = []
    edgeproof.audit(
        data, lambda frame: seen.append(frame) or np.zeros(len(frame)), **{"start": 0.99} | settings
    )
    return seen[1]


def first_close_with(frame, column, value):
    return frame.filter(pl.col(column) == value)["time"][0].replace(tzinfo=None) + timedelta(
        hours=1
    )


@pytest.mark.parametrize(
    ("lag", "known"),
    [
        ("0", datetime(2024, 1, 3)),
        ("3d", datetime(2024, 1, 6)),
        ("Fri 15:30 America/New_York", datetime(2024, 1, 5, 21)),
        ("07:59", datetime(2024, 1, 3, 8)),
        ("08:00", datetime(2024, 1, 3, 9)),
    ],
)
def test_a_dated_value_is_known_from_its_days_end_plus_the_lag(tmp_path, lag, known):
    (tmp_path / "flow.csv").write_text(
        "Report Date;Net\n09.01.2024;2,5\n02.01.2024;1,5\n26.12.2023;.\n"
    )
    frame = shown(with_=f"flow={tmp_path}/flow.csv", with_lag=f"flow={lag}")
    assert first_close_with(frame, "flow", 1.5) == known
    assert frame["flow"].unique(maintain_order=True).to_list() == [None, 1.5, 2.5]


def test_vintages_give_the_latest_period_as_it_then_stood():
    rows = [("2024-01-02", "2023-07-01", 1.0), ("2024-01-04", "2023-10-01", 2.0)]
    rows += [("2024-01-06", "2023-07-01", 9.0), ("2024-01-08", "2023-10-01", 3.0)]
    vintages = pl.DataFrame(rows, ["realtime_start", "date", "value"], orient="row")
    frame = shown(with_={"gdp": vintages})
    assert frame["gdp"].unique(maintain_order=True).to_list() == [None, 1, 2, 3]
    assert first_close_with(frame, "gdp", 3) == datetime(2024, 1, 9)


def test_a_markets_bar_is_known_at_its_close_and_several_columns_are_named():
    other = bars([5.0, 6, 7], every=4 * timedelta(hours=1), start=datetime(2024, 1, 2, tzinfo=UTC))
    curve = pl.DataFrame(
        {"date": [date(2024, 1, 3), date(2024, 1, 4)], "2y": [4.0, 4.1], "10y": [3.0, 3.1]}
    )
    frame = shown(with_={"oil": other, "ust": curve}, with_lag="ust=0")
    assert first_close_with(frame, "oil", 6) == datetime(2024, 1, 2, 8)
    assert first_close_with(frame, "ust_10y", 3.1) == datetime(2024, 1, 5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"with_": {"x": pl.DataFrame({"date": [date(2024, 1, 1)], "value": [1.0]})}},
            "`with_lag=x=3d`",
        ),
        ({"with_": {"close": HOURLY}}, "already have a column close"),
        ({"with_": {"oil": HOURLY}, "with_lag": "oli=1d"}, "Did you mean 'oil'"),
        ({"with_": "oil.csv"}, "put a name and = before"),
        ({"with_": {"oil": HOURLY}, "with_lag": "oil=soon"}, "not a duration"),
    ],
)
def test_misuse_names_its_cause(settings, message):
    with pytest.raises(InputError, match=message):
        shown(**settings)


def from_text(folder, text, data=HOURLY, **settings):
    (folder / "x.csv").write_text(text.replace(" | ", "\n") + "\n")
    return shown(data, with_=f"x={folder}/x.csv", **settings)


@pytest.mark.parametrize(
    "text",
    [
        "date,close | 2023-11-01,4 | 2023-12-01,5",
        "Date,Price | 2024-01-02,4 | 2024-01-03,5",
        "date,close,volume | 2024-01-02,4,1 | 2024-01-03,5,1",
        "date,2y,10y | 2024-01-02,4,4 | 2024-01-03,5,5",
        "date,open,high,low,close | 2023-11-01,4,4,4,4 | 2023-12-01,4,5,4,5",
    ],
)
def test_a_name_does_not_make_a_series_a_market(tmp_path, text):
    with pytest.raises(InputError, match="`with_lag=x=3d`"):
        from_text(tmp_path, text)


@pytest.mark.parametrize(
    ("header", "labels", "known"),
    [
        ("date,value", ("2023-11", "2023-12"), datetime(2024, 1, 4)),
        ("date,close", ("2023-11-01", "2023-12-01"), datetime(2024, 1, 4)),
        ("date,value", ("2023-11-30", "2023-12-31"), datetime(2024, 1, 4)),
        ("date,value", ("2023-07-03", "2023-10-02"), datetime(2024, 1, 4)),
        ("quarter,value", ("2023Q3", "2023Q4"), datetime(2024, 1, 4)),
        ("year,value", ("2022", "2023"), datetime(2024, 1, 4)),
        ("week,value", ("2023-12-25", "2024-01-01"), datetime(2024, 1, 11)),
        ("time,close", ("2024-01-02 04:00Z", "2024-01-02 08:00Z"), datetime(2024, 1, 5, 12)),
    ],
)
def test_the_delay_counts_from_the_end_of_the_period(tmp_path, header, labels, known):
    frame = from_text(tmp_path, "{} | {},-1 | {},5".format(header, *labels), with_lag="x=3d")
    assert first_close_with(frame, "x", 5) == known


def test_a_date_may_be_said_to_be_the_very_day(tmp_path):
    text = "date,value | 2023-12-01,4 | 2024-01-02,5"
    frame = from_text(tmp_path, text, with_lag="x=0", file_option="x:stamp=close")
    assert first_close_with(frame, "x", 5) == datetime(2024, 1, 3)


BARS = (
    "time,open,high,low,close | 2024-01-02 04:00,{0},{0},{0},{0} | 2024-01-02 05:00,{1},{1},{1},{1}"
)


def test_times_of_day_with_no_zone_are_asked_about(tmp_path):
    with pytest.raises(InputError, match="`with_tz=x=ZONE`"):
        from_text(tmp_path, BARS.format(4, 5))
    frame = from_text(tmp_path, BARS.format(4, 5), with_tz="x=UTC-5")
    assert first_close_with(frame, "x", 5) == datetime(2024, 1, 2, 11)


@pytest.mark.parametrize("values", [(15, 30), (15, 1500), (3, -2.5)])
def test_an_outside_market_may_jump_and_fall_below_zero(tmp_path, values):
    closes = np.repeat(values, 10).astype(float)
    market = bars(closes, start=datetime(2024, 1, 2, tzinfo=UTC))
    market = market.with_columns(pl.col("close").alias(name) for name in ("open", "high", "low"))
    assert shown(with_={"x": market})["x"].unique(maintain_order=True).to_list() == [None, *values]


def test_every_column_is_read_or_named(tmp_path):
    text = (
        "period_start_date,actual,price,realtime_start_date,survey_end,unit"
        " | 2023-11-01,200K,7,2024-01-03,2023-11-20,jobs | 2023-12-01,-1.5M,8,,2023-12-20,jobs"
    )
    frame = from_text(tmp_path, text)
    assert frame["x_actual", "x_price"].row(24 * 5) == (200_000, 7)
    study = edgeproof.run(
        HOURLY, lambda _: pl.col("x_price") > 0, spread=0, with_=f"x={tmp_path}/x.csv"
    )
    told = " ".join(study.results[0].set_aside)
    assert all(words in told for words in ("survey_end, unit", "no time of publication"))


def test_a_release_may_have_its_date_and_its_time_apart(tmp_path):
    text = "Release Date,Time,Actual | 2024-01-03,08:30,1 | 2024-01-05,08:30,2"
    frame = from_text(tmp_path, text, with_tz="x=America/New_York")
    assert first_close_with(frame, "x", 2) == datetime(2024, 1, 5, 14)


def test_several_symbols_in_one_file_are_several_series(tmp_path):
    text = "date,close,symbol | 2024-01-02,1,A | 2024-01-02,-2,B | 2024-01-03,3,A"
    assert from_text(tmp_path, text, with_lag="x=0")["x_A", "x_B"].row(24 * 5) == (3, -2)


@pytest.mark.parametrize(
    "options", [{"decimal": "comma"}, {"file_option": {"x": {"decimal": "comma"}}}]
)
def test_the_option_that_a_refusal_advises_reaches_the_file(tmp_path, options):
    text = 'date,value | 2024-01-02,"1,250" | 2024-01-03,"1,500"'
    (data := tmp_path / "bars.csv").write_text(HOURLY.write_csv(float_precision=2))
    with pytest.raises(InputError, match="`file_option=x:decimal=comma`"):
        from_text(tmp_path, text, data, with_lag="x=0")
    frame = from_text(tmp_path, text, data, with_lag="x=0", **options)
    assert frame["close", "x"].row(24 * 5) == (1, 1.5)
    with pytest.raises(InputError, match="Unknown file in `file_option`, 'y'"):
        from_text(tmp_path, text, with_lag="x=0", file_option="y:decimal=comma")


def test_a_sheet_or_a_column_that_only_another_file_has_goes_to_that_file(tmp_path):
    days = [date(2024, 1, 2), date(2024, 1, 3)]
    with xlsxwriter.Workbook(tmp_path / "x.xlsx") as book:
        for sheet, value in (("Old", 1.0), ("New", 2.0)):
            edges = dict.fromkeys(["open", "high", "low", "Fix"], value)
            pl.DataFrame({"date": days} | edges).write_excel(book, sheet)
    frame = shown(with_=f"x={tmp_path}/x.xlsx", sheet="New", column="close=Fix")
    assert frame["close", "x"].row(24 * 5) == (1, 2)


def test_a_calendar_may_give_the_date_only_on_each_days_first_row(tmp_path):
    (tmp_path / "events.csv").write_text(
        "Date,Time,Event\n2024-01-05,08:00,A\n,13:00,B\n,,C\n2024-01-09,10:00,D\n,15:00,E\n"
    )
    frame = shown(events=f"news={tmp_path}/events.csv", with_tz="news=UTC")
    times = frame["news_next"].drop_nulls().unique(maintain_order=True).dt.strftime("%d %H")
    assert times.to_list() == ["05 08", "05 13", "09 10", "09 15"]


def test_events_give_their_times_and_never_their_outcomes(tmp_path):
    (tmp_path / "events.csv").write_text(
        "Date,Time,Event,Actual\n2024-01-05,9:30pm,Non-Farm Employment Change,216\n"
        "2024-01-15,All Day,Bank Holiday,\n2024-02-02,9:30pm,Non-Farm Employment Change,353\n"
    )
    frame = shown(events=f"news={tmp_path}/events.csv")
    january, february = (
        datetime(2024, 1, 5, 13, 30, tzinfo=UTC),
        datetime(2024, 2, 2, 13, 30, tzinfo=UTC),
    )
    assert frame.columns[-2:] == ["news_last", "news_next"]
    assert frame["news_last", "news_next"].unique(maintain_order=True).rows() == [
        (None, january),
        (january, february),
    ]
    assert first_close_with(frame, "news_last", january) == datetime(2024, 1, 5, 14)
    assert (
        shown(events=f"news={tmp_path}/events.csv", with_tz="news=UTC")["news_next"][0].hour == 21
    )


def test_a_files_own_columns_are_known_at_their_rows_close():
    frame = HOURLY.with_columns(
        score=pl.int_range(len(HOURLY)), adj_close="close", note=pl.lit("a")
    )
    assert shown(frame)["score"].to_list() == list(range(len(HOURLY)))
    longer = shown(frame, bars="4h")
    assert longer["score"][:2].to_list() == [3, 7]
    assert not {"adj_close", "note"} & set(longer.columns)


@pytest.mark.parametrize(("lag", "verdict"), [("0", "edge"), ("1m", "no-edge")])
def test_a_series_is_worth_something_only_if_it_is_published_before_the_move(lag, verdict):
    frame = echoing(2400)
    noise = 0.002 * np.random.default_rng(1).standard_normal(2400)
    tips = frame.select(
        pl.col("time") - pl.duration(minutes=1), value=pl.col("close").pct_change() + noise
    )
    strategies = [
        lambda _: pl.col("tip").sign(),
        "logistic",
        Ridge(),
        edgeproof.Forecaster(Ridge(1e-9), lambda rows: rows["tip"]),
    ]
    study = edgeproof.run(
        frame, strategies, spread=0, with_={"tip": tips}, with_lag={"tip": lag}, simulated=True
    )
    assert (study.summary["verdict"] == "edge").to_list() == [verdict == "edge"] * 4


@pytest.mark.parametrize(
    "leak", [pl.col("tip").shift(-1).sign(), pl.col("tip") > pl.col("tip").median()]
)
def test_the_audit_cuts_and_alters_outside_series(leak):
    tips = HOURLY.select(
        "time", value=pl.Series(np.random.default_rng(0).standard_normal(len(HOURLY)))
    )
    (found,) = edgeproof.audit(HOURLY, lambda _: leak, with_={"tip": tips}, with_lag="tip=0")
    assert found.verdict == "looks-ahead"
    assert "how many rows" not in found.message


def test_the_shared_macro_files(real_data):
    macro, hours = (
        real_data / "macro",
        bars(np.ones(24 * 60), start=datetime(2017, 1, 1, tzinfo=UTC)),
    )
    frame = shown(
        hours,
        with_=[f"gdp={macro}/us_gdp_vintages_alfred.csv", f"cot={macro}/cftc_tff_euro_fx.csv"],
        with_lag="cot=Fri 15:30 America/New_York",
        events=f"news={macro}/forex_factory_calendar_2017.csv",
    )
    changes = frame.filter(pl.col("cot_open_interest").diff() != 0)["time"].dt
    assert (set(changes.weekday()), set(changes.hour())) == ({5}, {20})
    assert frame.filter(pl.col("gdp").diff() != 0)["time"].dt.date().to_list() == [
        date(2017, 1, 27),
        date(2017, 2, 28),
    ]
    assert datetime(2017, 1, 6, 13, 30, tzinfo=UTC) in frame["news_next"]


@pytest.mark.parametrize(
    ("text", "known"),
    [
        (
            "date,value | 2024-01-02 00:00:00-05:00,5 | 2024-01-03 00:00:00-05:00,6",
            datetime(2024, 1, 3, 5),
        ),
        (
            "date,value | 2023-12-01T00:00:00-03:00,5 | 2024-01-01T00:00:00-03:00,6",
            datetime(2024, 1, 1, 3),
        ),
        (
            "date,value | 2023-12-18,3 | 2023-12-26,4 | 2024-01-01,5 | 2024-01-08,6 | 2024-01-16,7",
            datetime(2024, 1, 8),
        ),
        (
            "start_date,end_date,value | 2024-01-03,2024-01-09,5 | 2024-01-10,2024-01-16,6",
            datetime(2024, 1, 10),
        ),
        (
            "time,timezone,value | 2024-01-03 09:00,Asia/Tokyo,4 | 2024-01-04 13:59,ET,5",
            datetime(2024, 1, 4, 19),
        ),
    ],
    ids=["local days", "local months", "Mondays and holidays", "last days", "zones"],
)
def test_a_period_ends_by_all_that_its_row_says(tmp_path, text, known):
    assert first_close_with(from_text(tmp_path, text, with_lag="x=0"), "x", 5) == known


def test_a_frames_local_midnights_are_its_dates(tmp_path):
    days = pl.Series([datetime(2024, 1, 2), datetime(2024, 1, 3)])
    days = days.dt.replace_time_zone("Europe/Berlin")
    pl.DataFrame({"date": days, "value": [5, 6]}).write_parquet(tmp_path / "x.parquet")
    frame = shown(with_=f"x={tmp_path}/x.parquet", with_lag="x=0")
    assert first_close_with(frame, "x", 5) == datetime(2024, 1, 2, 23)


def test_a_calendar_may_be_one_column(tmp_path):
    (tmp_path / "x.csv").write_text("date\n2024-01-10\n2024-01-17\n")
    assert shown(events=f"x={tmp_path}/x.csv")["x_next"][0].date() == date(2024, 1, 10)


def test_thousands_may_be_marked_with_apostrophes(tmp_path):
    text = "date,value | 2024-01-02,1'200 | 2024-01-03,1'020'000"
    values = from_text(tmp_path, text, with_lag="x=0")["x"].drop_nulls()
    assert values.unique(maintain_order=True).to_list() == [1_200, 1_020_000]


def midnights_in_utc(zone, every="1d", count=12):
    first = datetime(2023, 12, 1) if every == "1mo" else datetime(2024, 1, 1)
    local = pl.datetime_range(first, datetime(2030, 1, 1), every, time_zone=zone, eager=True)
    return pl.DataFrame({"time": local[:count].dt.convert_time_zone("UTC")}).with_columns(
        value=pl.int_range(pl.len()) + 100.0
    )


@pytest.mark.parametrize("quoted", [False, True])
@pytest.mark.parametrize(
    ("zone", "known"),
    [
        ("America/New_York", datetime(2024, 1, 4, 5)),
        ("Europe/Berlin", datetime(2024, 1, 3, 23)),
        ("Asia/Kolkata", datetime(2024, 1, 3, 19)),
    ],
)
def test_local_midnights_that_are_written_in_utc_start_their_days(tmp_path, zone, known, quoted):
    rows = midnights_in_utc(zone)
    if quoted:
        rows = rows.select("time", bid="value", ask="value")
    rows.write_csv(tmp_path / "x.csv")
    assert first_close_with(shown(with_=f"x={tmp_path}/x.csv", with_lag="x=0"), "x", 102) == known


def test_local_midnights_in_utc_start_their_months():
    frame = shown(with_={"x": midnights_in_utc("Asia/Tokyo", "1mo")}, with_lag="x=2d")
    assert first_close_with(frame, "x", 100) == datetime(2024, 1, 2, 15)


def test_a_time_that_is_midnight_elsewhere_may_be_the_very_time(tmp_path):
    rows = midnights_in_utc("Asia/Singapore")
    stated = shown(with_={"x": rows}, with_lag="x=0", file_option="x:stamp=close")
    assert first_close_with(stated, "x", 102) == datetime(2024, 1, 2, 17)


@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
def test_one_odd_stamp_does_not_make_the_midnights_times_of_day(tmp_path, zone):
    rows = midnights_in_utc("America/New_York").with_columns(
        pl.col("time").dt.convert_time_zone(zone)
    )
    rows[11, "time"] += timedelta(hours=9, minutes=41)
    rows.write_csv(tmp_path / "x.csv")
    frame = shown(with_=f"x={tmp_path}/x.csv", with_lag="x=0")
    assert first_close_with(frame, "x", 102) == datetime(2024, 1, 4, 5)


@pytest.mark.parametrize("clock", ["Europe/Berlin", "Asia/Tokyo", "America/Los_Angeles"])
@pytest.mark.parametrize("has_offset", [True, False])
def test_midnights_on_a_third_clock_start_their_days(tmp_path, clock, has_offset):
    times = pl.col("time").dt.convert_time_zone(clock)
    times = times if has_offset else times.dt.replace_time_zone(None)
    midnights_in_utc("America/New_York").with_columns(times).write_csv(tmp_path / "x.csv")
    zone = {} if has_offset else {"with_tz": f"x={clock}"}
    frame = shown(with_=f"x={tmp_path}/x.csv", with_lag="x=0", **zone)
    assert first_close_with(frame, "x", 102) == datetime(2024, 1, 4, 5)


@pytest.mark.parametrize(
    ("header", "stamp", "known"),
    [
        ("release_date", "00:00-05:00", datetime(2024, 1, 4, 5)),
        ("published", "05:00Z", datetime(2024, 1, 4, 5)),
        ("release_date", "00:00Z", datetime(2024, 1, 4)),
        ("release_date", "13:45Z", datetime(2024, 1, 3, 14)),
        ("known_at", "05:00Z", datetime(2024, 1, 3, 6)),
    ],
)
def test_a_day_of_publication_may_be_written_as_its_midnight(tmp_path, header, stamp, known):
    text = f"date,{header},v | 2023-11-01,2024-01-03 {stamp},5 | 2023-12-01,2024-01-09 {stamp},6"
    assert first_close_with(from_text(tmp_path, text), "x", 5) == known


@pytest.mark.parametrize(
    ("text", "known"),
    [
        ("date,v | 2023-10-15,3 | 2023-11-15,4 | 2023-12-15,5", datetime(2024, 1, 3)),
        ("date,v | 2023-05-15,3 | 2023-08-15,4 | 2023-11-15,5", datetime(2024, 1, 3)),
        ("week_starting,v | 2024-01-03,5 | 2024-01-10,6", datetime(2024, 1, 12)),
        ("time,adjclose | 2024-01-03 13:45Z,5 | 2024-01-04 13:45Z,6", datetime(2024, 1, 6, 14)),
    ],
    ids=["mid-month", "mid-quarter", "first days", "opens of days"],
)
def test_a_label_inside_a_period_is_not_its_end(tmp_path, text, known):
    assert first_close_with(from_text(tmp_path, text, with_lag="x=2d"), "x", 5) == known


def test_a_later_date_under_any_name_is_a_question(tmp_path):
    text = "date,stand,v | 2024-01-02,2024-01-03,5 | 2024-01-03,2024-01-04,6"
    with pytest.raises(InputError, match="`file_option=x:column=known_at=stand`"):
        from_text(tmp_path, text, with_lag="x=0")
    for answer, day in [
        ({"file_option": "x:column=known_at=stand"}, 4),
        ({"with_lag": "x=1d"}, 4),
        ({"with_lag": "x=0", "file_option": "x:column=ignore=stand"}, 3),
    ]:
        assert first_close_with(from_text(tmp_path, text, **answer), "x", 5).day == day


def test_a_calendars_times_of_day_go_with_the_dates_of_the_same_name(tmp_path):
    (tmp_path / "x.csv").write_text(
        "Subject,Start Date,Start Time,End Date\nFOMC,01/17/2024,02:00 PM,01/17/2024\n"
    )
    frame = shown(events=f"x={tmp_path}/x.csv", with_tz="x=America/New_York")
    assert frame["x_next"][0] == datetime(2024, 1, 17, 19, tzinfo=UTC)


@pytest.mark.parametrize(("zone", "is_doubted"), [(None, True), ("UTC", False)])
def test_times_of_publication_on_an_unknown_clock_leave_the_clocks_in_doubt(zone, is_doubted):
    prices = echoing(900).with_columns(pl.col("time").dt.replace_time_zone(zone))
    ahead = prices.select(date="time", known_at="time", value=pl.col("close").shift(-1))
    ahead = ahead.with_columns(pl.col("known_at") + pl.duration(minutes=1)).drop_nulls()
    options = {"with_": {"lead": ahead}, "spread": 0, "start": 0}
    study = edgeproof.run(prices, lambda bars: bars["lead"].diff().sign(), **options)
    assert ("clocks" in study.results[0].p_doubts) == is_doubted


MID_MONTHS = ["2023-10-15", "2023-11-15", "2023-12-15", "2024-01-15"]
TWO_MONTHS = bars(np.ones(24 * 45), start=datetime(2024, 1, 1, tzinfo=UTC))


def first_shown(folder, header, cells, dates=MID_MONTHS, **settings):
    """When the last of four rows reaches a rule. Each row's value stands for `{0}` in `cells`."""
    rows = [f"{day},{cells.format(value)}" for value, day in enumerate(dates, start=2)]
    frame = from_text(folder, " | ".join([header, *rows]), TWO_MONTHS, with_lag="x=0", **settings)
    return first_close_with(frame, next(name for name in frame.columns if name[0] == "x"), 5)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("date,close,volume", "{0},9"),
        ("date,close,adj close", "{0},{0}"),
        ("date,2y,5y", "{0},{0}"),
    ],
)
def test_columns_that_show_no_market_leave_a_month_to_its_end(tmp_path, header, cells):
    assert first_shown(tmp_path, header, cells) == datetime(2024, 2, 1)
    stated = first_shown(tmp_path, header, cells, file_option="x:stamp=close")
    assert stated == datetime(2024, 1, 16)


def test_a_volume_does_not_hide_a_rows_further_dates(tmp_path):
    cells = "{0},9,2024-02-10"
    assert first_shown(tmp_path, "date,close,volume,end_date", cells) == datetime(2024, 2, 11)
    with pytest.raises(InputError, match="shown before their 'out'"):
        first_shown(tmp_path, "date,close,volume,out", cells)


@pytest.mark.parametrize(
    ("dates", "known"),
    [
        (["2023-10-16", *MID_MONTHS[1:]], datetime(2024, 2, 1)),
        (["2023-10-12", "2023-11-14", "2023-12-12", "2024-01-11"], datetime(2024, 1, 12)),
    ],
    ids=["moved off a Sunday", "days of release"],
)
def test_a_months_label_may_be_moved_to_a_working_day(tmp_path, dates, known):
    assert first_shown(tmp_path, "date,value", "{0}", dates) == known
