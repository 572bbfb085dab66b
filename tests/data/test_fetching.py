import gzip
import sys
import threading
from datetime import UTC, date, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import urllib3.util.retry

import edgeproof
import edgeproof.cli.fetch
from edgeproof import InputError
from edgeproof.api.fetch import fetch
from edgeproof.api.outputs import note_written
from edgeproof.data.fetching import download, yahoo

NOW = datetime(2024, 3, 8, 15, 20, tzinfo=UTC)


def reply(body=b"", status=200, **headers):
    headers = {"Content_Length": len(body)} | headers
    return status, {k.replace("_", "-"): v for k, v in headers.items() if v is not None}, body


def csv(header, *values):
    rows = [f"2024-01-{day:02},{value}\n" for day, value in enumerate(values, start=2)]
    return (f"{header}\n" + "".join(rows)).encode()


GOOD = csv("observation_date,DGS10", 4.06, 4.03, 3.99)


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The back-off's pauses, noted instead of taken."""
    noted = []
    clock = SimpleNamespace(sleep=noted.append, time=lambda: 0.0)
    monkeypatch.setattr(urllib3.util.retry, "time", clock)
    return noted


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """Stands in for the ECB and FRED. Gives its replies in turn, then repeats the last."""
    state = SimpleNamespace(replies=[reply(status=404)], asked=[])
    done = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(self.path)
            answer = state.replies[min(len(state.asked), len(state.replies)) - 1]
            if answer == "silence":
                done.wait(10)
            elif answer != "hang up":
                self.send_response(answer[0])
                for name, value in answer[1].items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(answer[2])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.005,), daemon=True).start()
        for name in ("EDGEPROOF_ECB_URL", "EDGEPROOF_FRED_URL"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{http.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield state
        done.set()
        http.shutdown()


class Missing(Exception):
    pass


class RateLimited(Exception):
    pass


@pytest.fixture(autouse=True)
def yfinance(monkeypatch):
    """Stands in for the module, at the time NOW."""
    state = SimpleNamespace(replies=[pd.DataFrame()], asked=[])

    def history(**given):
        state.asked.append(given)
        answer = state.replies[min(len(state.asked), len(state.replies)) - 1]
        if isinstance(answer, Exception):
            raise answer
        return answer

    state.Ticker = lambda symbol: SimpleNamespace(history=history)
    state.exceptions = SimpleNamespace(YFRateLimitError=RateLimited, YFTickerMissingError=Missing)
    monkeypatch.setitem(sys.modules, "yfinance", state)
    monkeypatch.setattr(yahoo, "datetime", SimpleNamespace(now=lambda zone: NOW))
    return state


def bars(first, count, step="D", zone="America/New_York", volume=100):
    close = 10.0 + np.arange(count)
    columns = {"Open": close - 0.5, "High": close + 1, "Low": close - 1, "Close": close}
    index = pd.date_range(first, periods=count, freq=step, tz=zone)
    return pd.DataFrame(columns | {"Volume": volume}, index=index)


def test_ecb_tenors_become_a_curve_that_reads(server, command, tmp_path):
    header = "TIME_PERIOD,OBS_VALUE"
    server.replies = [reply(csv(header, 2.5, 2.6, 2.7, 9)), reply(csv(header, -0.5, "NaN", 0))]
    done = command("fetch ecb 10Y 18m --start 2024-01-02 --end 2024-01-04 --out euro.csv")
    assert done.status == 0, done.err
    assert "3 rows of date,18m,10y" in done.out
    assert server.asked[1] == (
        "/service/data/YC/B.U2.EUR.4F.G_N_A.SV_C_YM.SR_1Y6M"
        "?format=csvdata&startPeriod=2024-01-02&endPeriod=2024-01-04"
    )
    written = pl.read_csv(tmp_path / "euro.csv", try_parse_dates=True)
    assert written["18m", "10y"].rows() == [(-0.5, 2.5), (None, 2.6), (0.0, 2.7)]
    assert list(written["known_at"]) == [
        datetime(2024, 1, day, 11, tzinfo=UTC) for day in (3, 4, 5)
    ]
    curves = edgeproof.read(tmp_path / "euro.csv")
    assert (curves.tenors[-1], curves.compounding) == ("10y", "zero")


def test_freds_treasury_curve_says_that_it_holds_par_rates(server, tmp_path):
    server.replies = [reply(csv(f"DATE,{name}", 1.1, 1.2)) for name in ("DGS2", "DGS10")]
    fetch("fred", "DGS2 DGS10", out=tmp_path / "curve.csv")
    assert edgeproof.read(tmp_path / "curve.csv").compounding == "par"


def test_ecb_has_default_tenors(server):
    server.replies = [reply(csv("TIME_PERIOD,OBS_VALUE", 1, 2))]
    assert ",".join(fetch("ecb").columns) == "date,3m,6m,1y,2y,3y,5y,7y,10y,20y,30y"


def test_ecb_rows_of_another_tenor_are_not_taken(server):
    server.replies = [reply(csv("TIME_PERIOD,OBS_VALUE,KEY", "1,YC.SR_10Y", "2,YC.SR_1Y"))]
    assert fetch("ecb", "1y").rows() == [(date(2024, 1, 3), 2.0)]


def test_fred_treasuries_become_a_curve_with_its_gaps(server):
    server.replies = [reply(GOOD), reply(csv("DATE,DGS3MO", ".", 5.4, "", 5.3))]
    frame = fetch("fred", ["dgs10", "DGS3MO"], start=date(2024, 1, 2))
    assert server.asked[0] == "/graph/fredgraph.csv?id=DGS10&cosd=2024-01-02"
    assert frame.columns == ["date", "3m", "10y"]
    assert frame.drop("date").rows() == [(None, 4.06), (5.4, 4.03), (None, 3.99), (5.3, None)]


@pytest.mark.parametrize(
    ("names", "columns"),
    [
        ("DEXUSEU", "date,close"),
        ("DEXUSEU DEXUSUK", "date,close,symbol"),
        ("DFII10", "date,yield"),
        ("DGS10 SOFR", "date,yield,symbol"),
    ],
)
def test_other_fred_series_read_as_what_they_are(server, tmp_path, names, columns):
    server.replies = [reply(csv(f"DATE,{name}", 1.1, 1.2, ".", 1.3)) for name in names.split()]
    frame = fetch("fred", names, out=tmp_path / "fred.csv")
    assert ",".join(frame.columns) == columns
    found = edgeproof.read(tmp_path / "fred.csv")
    series = list(found.values()) if "symbol" in columns else [found]
    assert [one.instrument.is_yield for one in series] == ["yield" in columns] * len(names.split())
    assert all(one.instrument.closes_only for one in series)


@pytest.mark.parametrize(
    ("name", "days"), [("DGS10", [3, 5, 8]), ("DEXUSEU", [8, 8, 8]), ("CPIAUCSL", None)]
)
def test_a_file_says_when_its_values_were_published_if_that_is_known(server, tmp_path, name, days):
    server.replies = [reply(csv(f"DATE,{name}", 1.1, 1.2, ".", 1.3))]  # the 4th is a holiday
    fetch("fred", name, out=tmp_path / "fred.parquet")
    known = (
        pl.read_parquet(tmp_path / "fred.parquet").drop_nulls().get_column("known_at", default=None)
    )
    expected = days and [datetime(2024, 1, day, 21, 15, tzinfo=UTC) for day in days]
    assert (None if known is None else list(known)) == expected


def test_a_real_fred_export_keeps_every_value(server, real_data):
    path = real_data / "formats" / "fred_DGS10_new_header.csv"
    server.replies = [reply(path.read_bytes())]
    np.testing.assert_array_equal(fetch("fred", "DGS10")["10y"], pd.read_csv(path)["DGS10"])


def chunked(body, end=b"0\r\n\r\n"):
    framed = b"%x\r\n%s\r\n%s" % (len(body), body, end)
    return reply(framed, Content_Length=None, Transfer_Encoding="chunked")


@pytest.mark.parametrize(
    "replies",
    [
        [chunked(GOOD)],
        [reply(gzip.compress(GOOD), Content_Encoding="gzip")],
        [reply(b"moved", 302, Location="/elsewhere"), reply(GOOD)],
        ["hang up", reply(status=503), reply(GOOD)],
    ],
)
def test_a_whole_reply_is_taken_however_it_comes(server, replies):
    server.replies = replies
    assert fetch("fred", "DGS10")["10y"].to_list() == [4.06, 4.03, 3.99]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (reply(), "no values"),
        (reply(status=404), "no values"),
        (reply(csv("DATE,DGS10")), "no values"),
        (reply(csv("DATE,DGS10", ".", "")), "no values"),
        (reply(GOOD, 403), "HTTP 403"),
        (reply(GOOD, 206), "HTTP 206"),
        (reply(status=503), "HTTP 503"),
        (reply(status=429, Retry_After=3600), "Retry-After: 3600"),
        (reply(b"\n<!DOCTYPE html><p>Sign in</p>"), "web page"),
        (reply(GOOD, Content_Length=500), "cut short"),
        (reply(GOOD, Content_Length=None), "cut short"),
        (reply(GOOD[:-2]), "cut short"),
        (chunked(GOOD, end=b""), "cut short"),
        (reply(b'{"error": "busy"}\n'), "no observation_date column"),
        (reply(csv("DATE,DGS2", 4)), "no DGS10 column"),
        (reply(GOOD + b"2024-01-09,1,2\n"), "not a CSV table"),
        (reply(GOOD + b"2024-01-09,n/a\n"), "not a date and a number"),
        (reply(GOOD + b"Server error\n"), "not a date and a number"),
        (reply(GOOD + b"2024-01-02,5\n"), "two values for 2024-01-02"),
        (reply(gzip.compress(GOOD * 100), Content_Encoding="gzip"), "past the limit"),
        ("hang up", "request failed"),
    ],
)
def test_a_bad_reply_is_never_saved(server, command, tmp_path, monkeypatch, answer, words):
    monkeypatch.setattr(download, "LARGEST_REPLY_BYTES", 1000)
    server.replies = [reply(csv("DATE,DGS5", 4, 5)), answer]
    (tmp_path / "old.csv").write_text("old")
    note_written(tmp_path / "old.csv")
    done = command("fetch fred DGS5 DGS10 --out old.csv")
    assert done.status == 2
    assert done.err.startswith("Error: FRED DGS10") and done.err.count("\n") == 1
    assert words in done.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_file_of_the_users_is_not_replaced(server, command, tmp_path):
    (tmp_path / "mine.csv").write_text("mine")
    done = command("fetch fred DGS5 --out mine.csv")
    assert (done.status, "there already" in done.err) == (2, True)
    assert (tmp_path / "mine.csv").read_text() == "mine"


def test_back_off_grows_and_ends(server, waits):
    server.replies = [reply(status=500)]
    with pytest.raises(InputError, match="HTTP 500"):
        fetch("ecb")
    assert (len(server.asked), waits) == (4, [2, 4])


def test_retry_after_is_honoured(server, waits):
    server.replies = [reply(status=429, Retry_After=17), reply(GOOD)]
    assert len(fetch("fred", "DGS10")) == 3
    assert waits == [17]


def test_silent_and_slow_servers_time_out(server, monkeypatch):
    monkeypatch.setattr(download, "LONGEST_REPLY_SECONDS", -1)
    server.replies = [reply(GOOD), "silence"]
    with pytest.raises(InputError, match="past the limit"):
        fetch("fred", "DGS10")
    monkeypatch.setattr(download, "SILENCE_SECONDS", 0.05)
    with pytest.raises(InputError, match="silent"):
        fetch("fred", "DGS10")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("frd DGS10", "Did you mean 'fred'"),
        ("ecb 1m", "from 3m to 30y"),
        ("ecb EURUSD", "no tenor"),
        ("ecb --bars 1h", "only for yahoo"),
        ("ecb --start 01/02/2024", "--start: '01/02/2024' is not a date"),
        ("ecb --start 2024-02-01 --end 2024-01-01", "Error: --end: 2024-01-01 is before"),
        ("fred", "Name the FRED series"),
        ("fred DGS10?", "not a FRED series id"),
        ("fred DGS10 DEXUSEU", "its own file"),
        ("yahoo", "Name the Yahoo symbols"),
        ("yahoo TLT --bars 4h", "one of 1m"),
        ("yahoo TLT --bars 1m --start 2024-02-07", "30 days of 1m bars, back to 2024-02-08"),
        ("yahoo TLT --bars 5m --end 2023-12-01", "60 days"),
        ("yahoo TLT --bars 60m --start 2022-01-01", "730 days"),
    ],
)
def test_a_bad_request_is_refused_before_asking(server, yfinance, command, line, words):
    done = command(f"fetch {line} --out new.csv")
    assert done.status == 2 and words in done.err
    assert not server.asked and not yfinance.asked


@pytest.mark.parametrize(
    ("zone", "last"), [("America/New_York", 7), ("Europe/London", 7), ("Asia/Tokyo", 8)]
)
def test_daily_bars_are_the_exchanges_finished_dates(yfinance, zone, last):
    yfinance.replies = [bars("2024-03-04", last - 2, zone=zone)]
    frame = fetch("yahoo", "tlt")
    assert ",".join(frame.columns) == "time,open,high,low,close,volume,symbol"
    assert frame.row(0) == (date(2024, 3, 4), 9.5, 11, 9, 10, 100, "TLT")
    assert frame["time"][-1] == date(2024, 3, last)
    assert yfinance.asked[0]["auto_adjust"] and yfinance.asked[0]["period"] == "max"


def test_yahoos_end_is_included(yfinance):
    yfinance.replies = [bars("2024-03-01", 7)]
    frame = fetch("yahoo", "TLT", start="2024-03-04", end="2024-03-06")
    assert (yfinance.asked[0]["start"], yfinance.asked[0]["end"]) == ("2024-03-04", "2024-03-07")
    assert frame["time"].dt.day().to_list() == [4, 5, 6]


@pytest.mark.parametrize("name", ["fx.csv", "fx.parquet"])
def test_hourly_bars_are_finished_in_utc_and_keep_their_gaps(yfinance, tmp_path, name):
    history = bars("2024-03-08 05:00", 6, "h", volume=0)
    history.iloc[2, :4] = np.nan
    yfinance.replies = [history]
    frame = fetch("yahoo", "EURUSD=X JPY=X", bars="1h", out=tmp_path / name)
    euro = frame.filter(pl.col("symbol") == "EURUSD=X")
    first = datetime(2024, 3, 8, 10, tzinfo=UTC)
    assert euro["time"].to_list() == [first + timedelta(hours=n) for n in range(5)]
    assert euro["close"].to_list() == [10, 11, None, 13, 14]
    assert euro["volume"].count() == 0
    assert edgeproof.read(tmp_path / name)["EURUSD"].instrument.pip == 0.0001


def test_one_minute_bars_come_a_week_at_a_time(yfinance):
    yfinance.replies = [bars(f"2024-02-{day} 10:00", 5, "min") for day in (12, 19, 26)]
    assert len(fetch("yahoo", "TLT", bars="1m", start="2024-02-10", end="2024-02-29")) == 15
    assert [(one["start"][5:], one["end"][5:]) for one in yfinance.asked] == [
        ("02-10", "02-16"),
        ("02-16", "02-23"),
        ("02-23", "03-01"),
    ]


def test_an_outage_that_reads_as_a_delisting_is_tried_again(yfinance, waits):
    yfinance.replies = [Missing("possibly delisted"), bars("2024-03-04", 3)]
    assert len(fetch("yahoo", "TLT")) == 3


def test_yahoo_backs_off_when_rate_limited(yfinance, waits):
    yfinance.replies = [RateLimited(), TimeoutError(), bars("2024-03-04", 3)]
    assert len(fetch("yahoo", "TLT")) == 3
    assert waits == [2]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (pd.DataFrame(), "no values"),
        (bars("2024-03-08", 1), "no values"),
        (bars("2024-03-04", 3) * np.nan, "no values"),
        (RateLimited("Too many requests"), "after 4 tries"),
        (ValueError("possibly delisted"), "possibly delisted"),
    ],
)
def test_a_bad_yahoo_reply_is_never_saved(yfinance, tmp_path, answer, words):
    yfinance.replies = [bars("2024-03-04", 3), answer]
    with pytest.raises(InputError, match=f"Yahoo IEF.*{words}"):
        fetch("yahoo", "TLT IEF", out=tmp_path / "new.csv")
    assert not list(tmp_path.iterdir())


def test_without_yfinance_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "yfinance", None)
    with pytest.raises(InputError, match=r'pip install "edgeproof\[yahoo\]"'):
        fetch("yahoo", "TLT")
