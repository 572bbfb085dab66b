"""Paper trading believes its feed no more than a run believes a file, and survives a restart."""

import io
import re
import shutil
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import edgeproof
from edgeproof import InputError
from markets import bars, echoing

BARS = echoing(700, 0.2).with_columns(pl.col(pl.Float64).round(3))
NEW = BARS[500:]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("feed")
    BARS[:500].write_csv(folder / "bond.csv")
    return edgeproof.run(folder / "bond.csv", "last-move", spread=0, out=folder / "study").path


class Trickle(io.BytesIO):
    def read1(self, size):
        return self.readline()


def follow(study, rows, kind=io.BytesIO, **options):
    told = []
    text = rows if isinstance(rows, str) else rows.write_csv(float_precision=3)
    paper = edgeproof.Paper(study, "last-move", complain=told.append, **options)
    return list(paper.follow(kind(text.encode()))), " ".join(told)


def changed(row, **columns):
    here = pl.int_range(pl.len()) == row
    return NEW.with_columns(**{k: pl.when(here).then(v).otherwise(k) for k, v in columns.items()})


@pytest.mark.parametrize("kind", [io.BytesIO, Trickle])
@pytest.mark.parametrize(
    ("row", "columns", "message"),
    [
        (20, dict.fromkeys(["open", "high", "low", "close"], 1.0), "far from the last"),
        (20, {"close": 1.0, "low": 1.0}, "far from the last"),
        (20, {"high": 990.0}, "far from the last"),
        (39, {"close": 9.9, "low": 9.9}, "far from the last"),
        (20, {"time": pl.col("time") + timedelta(days=6)}, "out of order"),
        (0, {"time": pl.col("time") + timedelta(days=1)}, "out of order"),
    ],
)
def test_one_wild_line_is_skipped_and_spoils_no_other(study, kind, row, columns, message):
    decisions, told = follow(study, changed(row, **columns)[:40], kind)
    assert decisions == follow(study, pl.concat([NEW[:row], NEW[row + 1 : 40]]))[0]
    assert (told.count("Skipped"), message in told) == (1, True)


PLAIN = NEW[:12].write_csv(float_precision=3, datetime_format="%Y-%m-%d %H:%M")


@pytest.mark.parametrize("kind", [io.BytesIO, Trickle])
@pytest.mark.parametrize(
    ("text", "options"),
    [
        (PLAIN.replace(",", ";").replace(".", ","), {}),
        (re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', PLAIN), {"decimal": "comma"}),
        (PLAIN.replace(" ", ",").replace("time", "date,time"), {}),
        (PLAIN.replace("\n", "\r"), {}),
        (PLAIN.replace("\n", "\r\n"), {}),
        (PLAIN.replace("close", "Fix"), {"column": "close=Fix"}),
        (PLAIN.replace(".", ""), {"scale": 1000}),
        (re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\3/\2/\1", PLAIN), {"date_order": "dmy"}),
    ],
    ids=["commas", "quoted", "date and time", "cr", "crlf", "column", "scale", "day first"],
)
def test_a_feed_is_read_as_the_same_file_would_be(study, kind, text, options):
    decisions, told = follow(study, text, kind, **options)
    assert (decisions, told) == (follow(study, PLAIN)[0], "")
    assert len(decisions) >= 11


class Bytewise(io.BytesIO):
    def read1(self, size):
        return self.read(1)


def follow_bytes(study, content, kind, **options):
    paper = edgeproof.Paper(study, "last-move", complain=pytest.fail, **options)
    return list(paper.follow(kind(content)))


@pytest.mark.parametrize("kind", [io.BytesIO, Bytewise])
@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode("utf-16"),
        ("\ufeff" + PLAIN.replace("\n", "\r\n")).encode("utf-16-be"),
        PLAIN.encode("utf-8-sig"),
        PLAIN.replace("time,open", "Zeit,Eröffnung").encode("cp1252"),
        ("Bund, hourly\nExported 2024-02-01\n\n" + PLAIN).encode(),
        ("sep=;\n" + PLAIN.replace(",", ";").replace(".", ",")).encode(),
        PLAIN.partition("\n")[2].encode(),
    ],
    ids=["utf-16", "big-endian", "bom", "windows", "titles", "sep", "no header"],
)
def test_a_feed_may_start_as_a_file_does(study, kind, content):
    assert follow_bytes(study, content, kind) == follow(study, PLAIN)[0]


def test_a_restart_reads_the_titles_and_the_header_again(study, tmp_path):
    text = "Bund, hourly\n\n" + PLAIN
    first = follow(study, "".join(text.splitlines(True)[:8]), state=tmp_path / "state")[0]
    rest, told = follow(study, text, state=tmp_path / "state")
    assert (first + rest, told) == (follow(study, PLAIN)[0], "")


def test_a_line_that_lacks_a_cell_is_skipped(study):
    lines = [f"{line},100" for line in PLAIN.splitlines()]
    lines[0] = lines[0].replace("100", "volume")
    lines[5] = re.sub(r",[^,]*", "", lines[5], count=1)
    assert follow(study, "\n".join(lines) + "\n")[1] == "Skipped line 6: it has too few cells."


def test_a_bar_that_is_not_complete_is_skipped(study):
    unfinished = NEW[:12].with_columns(pl.col("close") + 0.5, complete=False)
    rows = pl.concat([unfinished, NEW[:12].with_columns(complete=True)])
    decisions, _ = follow(study, rows.sort("time", maintain_order=True), Trickle)
    assert decisions == follow(study, NEW[:12])[0]


def on_a_grid(parts):
    return BARS[:520].with_columns((pl.col(pl.Float64) * parts).round() / parts)


def in_32nds(rows, mark, digits):
    def written(price):
        whole, eighths = divmod(round(price * 256), 256)
        return f"{whole}{mark}{eighths // 8:02}{digits[eighths % 8]}"

    return rows.with_columns(pl.col(pl.Float64).map_elements(written, pl.String))


@pytest.mark.parametrize("kind", [io.BytesIO, Trickle])
@pytest.mark.parametrize(
    ("parts", "mark", "digits", "is_data_alike"),
    [
        (128, "-", "0123+567", False),
        (128, "-", "01235678", False),
        (256, "'", "01235678", False),
        (256, "-", "01234567", True),
        (256, "-", "01235678", True),
    ],
)
def test_a_feed_may_be_in_32nds(tmp_path, kind, parts, mark, digits, is_data_alike):
    rows = on_a_grid(parts)
    written = in_32nds(rows, mark, digits)
    study = daily_study(tmp_path, (written if is_data_alike else rows)[:500], "bond")
    expected = follow(study, rows[500:].write_csv())[0]
    assert follow(study, written[500:].write_csv(), kind) == (expected, "")


def test_a_part_of_a_32nd_that_nothing_settles_stops_the_feed(tmp_path):
    study = daily_study(tmp_path, on_a_grid(256)[:500], "bond")
    with pytest.raises(InputError, match="may be eighths or tenths"):
        follow(study, f"time,open,high,low,close\n{NEW['time'][0]}" + ",100-165" * 4 + "\n")


def test_a_portfolio_may_have_a_column_for_each_instrument(tmp_path):
    wide = BARS.select("time", AAA="close", BBB=pl.col("open") * 2)
    edgeproof.run(wide[:500], "last-move", spread=0, combine=True, out=tmp_path)
    long = wide[500:520].unpivot(index="time", variable_name="symbol", value_name="close")
    decisions, told = follow(tmp_path, wide[500:520], Trickle, instrument="AAA+BBB")
    assert (decisions, told) == follow(tmp_path, long.sort("time", "symbol"), instrument="AAA+BBB")
    assert len(decisions) > 10


def test_a_feed_with_no_line_that_can_be_read_is_an_error(study):
    with pytest.raises(InputError, match="No line of the feed could be read"):
        follow(study, "time,open,high,low,close\nsoon,1,1,1,1\n")


def test_a_jump_that_holds_is_believed(study):
    jumped = NEW.with_columns(pl.col(pl.Float64) * (1 - 0.2 * (pl.int_range(pl.len()) > 9)))[:20]
    decisions, told = follow(study, jumped, Trickle)
    assert (len(decisions), told) == (20, "")


def test_a_last_line_is_used_only_if_it_is_whole(study):
    text = NEW[:10].write_csv(float_precision=3)
    assert [len(follow(study, text[:-cut])[0]) for cut in (1, 2, 5)] == [10, 9, 9]
    assert "cut short" in follow(study, text[:-5])[1]


@pytest.mark.parametrize("kind", [io.BytesIO, Trickle])
@pytest.mark.parametrize(("minutes", "spelt"), [(5, "5m"), (240, "4h")])
def test_bars_of_another_length_are_refused(study, kind, minutes, spelt):
    times = NEW["time"][0] + pl.int_range(pl.len()) * timedelta(minutes=minutes)
    with pytest.raises(InputError, match=f"{spelt} apart, but those of bond are of 1h"):
        follow(study, NEW.with_columns(time=times), kind)


@pytest.mark.parametrize("resent_from", [0, 25, 30])
def test_a_restart_loses_no_decision_and_gives_none_twice(study, tmp_path, resent_from):
    expected, state = follow(study, NEW[:60])[0], tmp_path / "state"
    stream = edgeproof.Paper(study, "last-move", state=state).follow(
        Trickle(NEW.write_csv(float_precision=3).encode())
    )
    # It is killed as its thirtieth decision is on the way out, with a line half written.
    given = [next(stream) for _ in range(30)][:-1]
    killed = shutil.copy(state, tmp_path / "killed")
    with killed.open("ab") as file:
        file.write(b'["lines", ["2024-')
    rest, told = follow(study, NEW[resent_from:60], state=killed)
    assert (given + rest, told) == (expected, "")
    assert follow(study, NEW[:60], state=killed)[0] == []


def test_a_loop_that_is_left_goes_on_with_the_next_decision(study, tmp_path):
    expected, state = follow(study, NEW[:60])[0], tmp_path / "state"
    paper = edgeproof.Paper(study, "last-move", state=state)
    stream = paper.follow(io.BytesIO(NEW[:60].write_csv(float_precision=3).encode()))
    given = [next(stream) for _ in range(7)]
    stream.close()
    assert given + follow(study, NEW[:60], state=state)[0] == expected


@pytest.mark.parametrize("ending", [KeyboardInterrupt, BrokenPipeError])
def test_a_restart_writes_each_line_once_however_the_writing_ended(study, tmp_path, ending):
    feed, state, told = NEW[:60].write_csv(float_precision=3).encode(), tmp_path / "state", []

    class Output(io.StringIO):
        def write(self, text):
            if self.tell() and ending is BrokenPipeError:
                raise ending
            if super().write(text) < self.tell():
                raise ending

    whole, first, second = io.StringIO(), Output(), io.StringIO()
    edgeproof.Paper(study, "last-move").relay(io.BytesIO(feed), whole)
    with pytest.raises(ending):
        edgeproof.Paper(study, "last-move", state=state).relay(io.BytesIO(feed), first)
    again = edgeproof.Paper(study, "last-move", state=state, complain=told.append)
    again.relay(io.BytesIO(feed), second)
    assert first.getvalue() + second.getvalue() == whole.getvalue()
    assert (first.getvalue().splitlines()[-1] in "".join(told)) == (ending is KeyboardInterrupt)


def test_a_state_file_of_something_else_is_left_alone(study, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine\n")
    with pytest.raises(InputError, match="holds something else"):
        edgeproof.Paper(study, "last-move", state=notes)
    assert notes.read_text() == "mine\n"


def test_a_bar_is_decided_at_its_close_when_paper_is_told_the_time(tmp_path):
    ticks = edgeproof.simulate(days=3, ticks_per_day=2000)
    edgeproof.run({"EURUSD": ticks[:4000]}, "last-move", bars="1h", out=tmp_path)
    close = ticks["time"].dt.truncate("1h")[4500]
    before, after = (
        ticks[4000:5000].filter(keep) for keep in (pl.col("time") < close, pl.col("time") >= close)
    )
    patient, told = (edgeproof.Paper(tmp_path, "last-move") for _ in range(2))
    expected = patient.quotes(ticks[4000:5000])
    early = told.quotes(before) + told.at(close - timedelta(seconds=1))
    (on_time,) = told.at(close)
    assert on_time.time == close.isoformat()
    assert [*early, on_time, *told.quotes(after)] == expected


DAILY = echoing(560, 0.2, every=timedelta(days=1)).with_columns(pl.col(pl.Float64).round(3))
FROM_THE_TENTH = pl.int_range(pl.len()) >= 9


def after_a_jump(factor, **columns):
    prices = pl.col(pl.Float64) / pl.when(FROM_THE_TENTH).then(factor).otherwise(1)
    return DAILY[500:].with_columns(prices, **columns)


def daily_study(folder, history=DAILY[:500], name="share", **options):
    history.write_csv(folder / f"{name}.csv")
    return edgeproof.run(
        folder / f"{name}.csv", "last-move", spread=0, out=folder / "study", **options
    ).path


@pytest.fixture(scope="module")
def share(tmp_path_factory):
    return daily_study(tmp_path_factory.mktemp("share"))


@pytest.mark.parametrize("kind", [io.BytesIO, Trickle])
@pytest.mark.parametrize("factor", [2, 0.1, 1.5, 0.8, 100])
def test_a_new_split_stops_the_feed(share, kind, factor):
    with pytest.raises(InputError, match=r"line 11: the price jumps by a factor.*`jumps=splits`"):
        follow(share, after_a_jump(factor), kind)


def test_nothing_is_decided_after_a_split_even_if_the_feed_goes_on(share):
    paper, rows = edgeproof.Paper(share, "last-move"), after_a_jump(2)
    paper.quotes(rows[:9])
    position = paper.position
    for later in (rows[9:11], after_a_jump(1.7)[11:]):
        with pytest.raises(InputError, match="factor of 2"):
            paper.quotes(later)
    assert paper.position == position


def with_a_marked_split(jump, ratio, none=""):
    marks = pl.when(pl.int_range(pl.len()) == 9).then(pl.lit(ratio)).otherwise(pl.lit(none))
    return after_a_jump(jump, **{"Stock Splits": marks})


@pytest.mark.parametrize("kind", [io.BytesIO, Trickle])
@pytest.mark.parametrize(
    ("jump", "ratio", "none"), [(1.1, "1.1", "0.0"), (1.1, "11:10", ""), (0.1, "1:10", "1.0")]
)
def test_a_marked_split_changes_no_position_and_no_profit(share, kind, jump, ratio, none):
    split, _ = follow(share, with_a_marked_split(jump, ratio, none).write_csv(), kind)
    plain, _ = follow(share, after_a_jump(1), kind)
    assert [each.position for each in split] == [each.position for each in plain]
    assert [each.profit for each in split] == pytest.approx([each.profit for each in plain])
    prices = [each.price / (jump if row >= 9 else 1) for row, each in enumerate(plain)]
    assert [each.price for each in split] == pytest.approx(prices)


@pytest.mark.parametrize(("jump", "ratio"), [(1.1, "1:10"), (1, "2"), (2, "2 or so 3 4")])
def test_a_marked_split_that_the_price_does_not_show_stops_the_feed(share, jump, ratio):
    with pytest.raises(InputError, match="line 11: it tells of a split"):
        follow(share, with_a_marked_split(jump, ratio))


def test_one_line_at_half_the_price_is_no_split(share):
    decisions, told = follow(share, pl.concat([after_a_jump(2)[:10], DAILY[510:]]))
    assert (len(decisions), "far from the last" in told) == (59, True)


@pytest.mark.parametrize(
    ("options", "columns"),
    [
        ({"jumps": "moves"}, {}),
        ({"name": "USDTRY"}, {}),
        ({}, {"dividend": (pl.int_range(pl.len()) == 9) * DAILY["close"][508] / 2}),
        (
            {"history": DAILY[:500].with_columns(contract=pl.lit("false"))},
            {"contract": FROM_THE_TENTH},
        ),
    ],
)
def test_a_halving_with_another_cause_goes_through(tmp_path, options, columns):
    assert len(follow(daily_study(tmp_path, **options), after_a_jump(2, **columns))[0]) == 60


@pytest.mark.parametrize("kind", [io.BytesIO, Trickle])
@pytest.mark.parametrize(
    ("opening", "low", "close"), [(1, 0.94, 0.986), (0.93, 0.93, 0.99), (1, 0.9, 0.93)]
)
def test_a_plunge_that_recovers_stops_paper_out_as_it_does_a_run(
    tmp_path, kind, opening, low, close
):
    level = BARS["close"][499]
    after = bars(level * np.array([1, 1, close, 0.995, 0.995]), start=NEW["time"][0])
    after[2, "open"] = level * opening
    after[2, "low"] = level * low
    after = after.with_columns(pl.col(pl.Float64).round(3))
    options = {"spread": 0, "stop_loss": "400bp", "start": "2024-01-28"}
    whole = edgeproof.run({"bond": pl.concat([BARS[:500], after])}, "buy-and-hold", **options)
    study = edgeproof.run({"bond": BARS[:500]}, "buy-and-hold", out=tmp_path, **options)
    paper = edgeproof.Paper(study, "buy-and-hold", complain=pytest.fail)
    decisions = list(paper.follow(kind(after.write_csv(float_precision=3).encode())))
    assert (whole.trades["exit_reason"].to_list(), paper.position) == (["stop_loss"], 0)
    assert decisions[-1].profit == pytest.approx(
        whole.results[0].net_return - study.results[0].net_return
    )


@pytest.mark.parametrize("is_in_range", [True, False])
def test_a_fall_of_99_percent_from_the_open_is_read_as_in_a_file(share, is_in_range):
    rows = after_a_jump(100)
    rows[9, "open"] = rows[9, "high"] = DAILY["close"][508]
    if not is_in_range:
        rows[9, "low"] = DAILY["close"][508]
    in_a_file = edgeproof.read(pl.concat([DAILY[:500], rows]))
    assert bool(in_a_file.instrument.splits) != is_in_range
    if is_in_range:
        assert len(follow(share, rows)[0]) == len(rows)
    else:
        with pytest.raises(InputError, match="line 11: the price jumps by a factor of 100"):
            follow(share, rows)
