import json
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import edgeproof
from edgeproof.api.inspection import inspect
from markets import bars, ticks

NEW_YORK = pl.col("time").dt.convert_time_zone("America/New_York")


def fx_hours(opens=17):
    """Half a year of hourly bars in UTC, shut from Friday 17:00 New York until Sunday."""
    closes = 1.1 + np.cumsum(np.random.default_rng(0).normal(0, 0.0005, 24 * 182))
    day, hour = NEW_YORK.dt.weekday(), NEW_YORK.dt.hour()
    return bars(closes).remove((day == 6) | (day == 5) & (hour >= 17) | (day == 7) & (hour < opens))


def on_clock(frame, zone, hours=0):
    wall = pl.col("time").dt.convert_time_zone(zone).dt.replace_time_zone(None)
    return {"EURUSD": frame.with_columns(wall + timedelta(hours=hours))}


@pytest.mark.parametrize("opens", [17, 18])
@pytest.mark.parametrize(
    ("zone", "hours", "name"),
    [("UTC", 0, "UTC"), ("America/New_York", 7, "NY+7"), ("UTC", -5, "UTC-5")],
)
def test_the_weekend_shows_the_zone(zone, hours, name, opens):
    data = on_clock(fx_hours(opens).remove(pl.col("time").dt.hour() == 0), zone, hours)
    assert inspect(data)["zone_check"]["suggested"] == name
    assert inspect(data, tz=name)["zone_check"]["fits"]
    wrong = inspect(data, tz="America/New_York")["zone_check"]
    if (name, opens) != ("UTC-5", 18):  # an hour early in summer, which a late open hides
        assert (wrong["fits"], wrong["suggested"]) == (False, name)


def test_a_run_stops_at_a_zone_that_the_weekends_contradict():
    data = on_clock(fx_hours()[:600], "America/New_York", 7)
    with pytest.raises(edgeproof.InputError, match=r"read as UTC.*`tz=.*rule_out=clocks"):
        edgeproof.run(data, "last-move", spread=0, tz="UTC")
    assert edgeproof.run(data, "last-move", spread=0, tz="NY+7").results[0].set_aside == []
    insisted = edgeproof.run(data, "last-move", spread=0, tz="UTC", rule_out="clocks")
    assert insisted.results[0].ruled_out == ["clocks"]


def test_a_stray_bar_in_each_weekend_hides_neither_the_zone_nor_the_rollover():
    clean = on_clock(fx_hours(), "America/New_York", 7)["EURUSD"]
    mondays = clean.filter(pl.col("time").dt.weekday() == 1, pl.col("time").dt.hour() == 0)
    strays = mondays.with_columns(pl.col("time") - timedelta(days=1))
    data = {"EURUSD": pl.concat([clean, strays[1:]]).sort("time")}
    found = inspect(data)
    assert found["zone_check"]["suggested"] == "NY+7"
    assert ["`spread=1pip`" in need for need in found["needs"]] == [True]
    times = clean["time"].dt.epoch("ns").to_numpy()
    waits = edgeproof.read(data).calendar.in_rollover_window(times)
    assert set(clean["time"].filter(waits).dt.hour()) == {0, 1}


def test_inspect_says_what_a_run_will_need(command):
    bars(np.ones(9), start=datetime(2024, 1, 9)).write_csv("eurusd.csv")
    bars(np.ones(9)).with_columns(contract=pl.int_range(9) // 3).write_csv("bund.csv")
    assert all(option in command("inspect eurusd.csv").out for option in ("1pip", "--tz NY+7"))
    bund = command("inspect bund.csv").out
    assert all(words in bund for words in ("2, whose jumps", "1bp of the price"))
    edgeproof.simulate("vols", days=5, out="vols.csv")
    for words in ("inspect vols.csv", "run vols.csv -s logistic --out study"):
        done = command(words)
        assert "edgeproof swaptions" in done.out + done.err


def test_holes_are_told_from_weekends_and_the_daily_close():
    hole = pl.col("time").is_between(*(datetime(2024, 2, 7, h, tzinfo=UTC) for h in (9, 11)))
    gaps = inspect({"future": fx_hours().remove(hole | (NEW_YORK.dt.hour() == 17))})["gaps"]
    assert (gaps["holes"], gaps["weekends"], gaps["daily_closes"]) == (1, 26, 4 * 26)
    assert gaps["longest"] == [
        {"start": "2024-02-07T09:00:00+00:00", "end": "2024-02-07T12:00:00+00:00", "seconds": 10800}
    ]


def test_faults_in_ticks(command, tmp_path):
    frame = ticks(np.linspace(1.1, 1.11, 200), range(0, 7200, 36), np.repeat([1e-4, 3e-4], 100))
    frame[150, "ask"] = 1.0
    frame = pl.concat([frame[:50], frame[45:]]).with_columns(
        pl.col("time").dt.replace_time_zone(None)
    )
    frame.write_csv(tmp_path / "eurusd.csv")
    found = json.loads(command("inspect eurusd.csv --json").out)
    assert (found["kind"], found["rows"], found["zone"]) == ("ticks", 199, None)
    assert (found["start"], found["end"]) == ("2024-01-08T10:00:00", "2024-01-08T11:59:24")
    assert (found["duplicates"], found["crossed_quotes"]) == (5, 1)
    spreads = [(hour["hour"], hour["rows"], hour["mean"]) for hour in found["spread_by_hour"]]
    assert spreads == [(10, 100, 1e-4), (11, 99, 3e-4)]
    assert "unknown" in command("inspect eurusd.csv").out


def test_several_series_and_an_inconsistent_bar():
    odd = bars([100, 101, 102, 103])
    odd[2, "high"] = 101.5
    found = inspect({"a": odd, "b": ticks([1, 2, 3])})
    assert (found["kind"], found["rows"], found["zone"]) == ("mixed", 7, "UTC")
    assert found["end"] == "2024-01-08T13:00:00+00:00"
    assert found["series"][0]["inconsistent_bars"]["first"] == ["2024-01-08T12:00:00+00:00"]


def test_faults_in_a_curve():
    days = np.busday_offset("2024-01-01", np.delete(np.arange(101), 70))
    short, long = 4 + np.cumsum(np.random.default_rng(0).normal(0, 0.02, (2, 100)), axis=1)
    short[10:16], long[50], long[80] = 4, 9, np.nan
    found = inspect(pl.DataFrame({"date": days, "2y": short, "10y": long}, nan_to_null=True))
    assert (found["kind"], found["rows"], found["gaps"]["holes"]) == ("curve", 100, 1)
    assert found["missing_values"]["by_column"] == {"10y": 1}
    assert [(run["column"], run["rows"]) for run in found["stale_runs"]["longest"]] == [("2y", 6)]
    assert [spike["column"] for spike in found["spikes"]["largest"]] == ["10y"]


def test_a_study_counts_wild_prints(command, tmp_path):
    prices = 100 + np.cumsum(np.random.default_rng(0).normal(0, 0.002, 900))
    prices[[500, 899]] = 84
    ticks(prices).select("time", price="bid").write_parquet(tmp_path / "note.parquet")
    shown = command("run note.parquet -s smbr:delta=0.01 --spread 0 --out study").out
    for page in (
        shown,
        *(
            (tmp_path / "study" / name).read_text("utf-8")
            for name in ("summary.json", "report.html")
        ),
    ):
        assert "2 rows set aside: wild print" in page
    assert json.loads(command("inspect note.parquet --json").out)["wild_prints"] == 2


def test_an_edge_made_on_spikes_says_so(command, tmp_path):
    closes = 100 + np.cumsum(np.random.default_rng(0).normal(0, 0.001, 24 * 200))
    closes[50::40] -= 1
    bars(closes).write_parquet(tmp_path / "note.parquet")
    (tmp_path / "rules.py").write_text("def fade(bars):\n    return -bars['close'].diff().sign()\n")
    shown = command("run note.parquet -s rules.py:fade --spread 0 --out study").out
    (row,) = json.loads((tmp_path / "study" / "summary.json").read_text())["trials"]
    assert (row["verdict"], "bad prints" in row["reason"]) == ("unproven", True)
    start = (datetime.fromisoformat(row["start"]) - bars(closes)["time"][0]) // timedelta(hours=1)
    planted = [at for at in range(50, len(closes), 40) if at >= start]
    assert row["spikes"] == len(planted)
    # After a rise the rule is short, and the spike turns it long at a price 1% too low.
    turned = sum(closes[at - 1] > closes[at - 2] for at in planted)
    assert row["spike_return"] == pytest.approx(0.02 * turned, rel=0.02)
    assert row["spike_share"] == pytest.approx(row["spike_return"] / row["gross_return"])
    assert "dealing on spikes" in shown
    assert "Made on spikes" in (tmp_path / "study" / "report.html").read_text("utf-8")


def test_real_ticks_with_an_hour_missing_each_day(real_data):
    found = inspect(real_data / "fx" / "usdsgd_ticks_2015.parquet")
    assert found["zone_check"]["fits"]
    assert found["gaps"]["closed_hours"] == ["00:00-01:00"]
