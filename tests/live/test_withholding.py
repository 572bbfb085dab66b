"""A position for today never rests in silence on a cut file or a series that has ended."""

import io
import json
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from sklearn.linear_model import Ridge

import edgeproof
from edgeproof.report.sentences import verdict_sentence
from markets import echoing

BARS = echoing(1100, 0.2, start=datetime(2024, 1, 1, tzinfo=UTC)).with_columns(
    pl.col(pl.Float64).round(3)
)
OLD, NEW = BARS[:480], BARS[480:]


def follow(study, strategy, rows):
    told = []
    paper = edgeproof.Paper(study, strategy, complain=told.append)
    return list(paper.follow(io.BytesIO(rows.write_csv().encode()))), told


@pytest.mark.parametrize("columns", [["open", "high", "low", "close"], ["close"]])
@pytest.mark.parametrize("cut", [3, 4, 5, 6])
def test_a_file_that_ends_inside_a_price_loses_that_row(tmp_path, columns, cut):
    text = BARS.select("time", *columns).write_csv(float_precision=3)
    (path := tmp_path / "bond.csv").write_text(text[:-cut])
    prices = edgeproof.read(path)
    assert prices.frame["close"].to_list() == BARS["close"][:-1].to_list()
    assert "1 row set aside" in prices.row_counts.lines()[0]
    path.write_text(text[:-1])
    assert len(edgeproof.read(path).frame) == len(BARS)


@pytest.mark.parametrize(
    ("factor", "kept"), [(0.1, False), (0.01, False), (1.02, False), (1.002, True)]
)
def test_a_last_close_far_outside_its_bar_is_set_aside(factor, kept):
    last = BARS[-1:].with_columns(close=pl.col("high") * factor)
    assert len(edgeproof.read(pl.concat([BARS[:-1], last])).frame) == len(BARS) - (not kept)


@pytest.mark.parametrize(
    ("first_wrong", "factor"), [(-1, 0.93), (-1, 1.045), (0, 1.17)], ids=["crash", "typo", "other"]
)
def test_a_wild_price_gets_no_order(tmp_path, first_wrong, factor):
    study = edgeproof.run({"bond": OLD}, "last-move", spread=0, out=tmp_path).path
    wrong = NEW[first_wrong:].with_columns(pl.col(pl.Float64) * factor)
    assert edgeproof.signal(study, {"bond": NEW})[0].note is None
    (signal,) = edgeproof.signal(
        study, {"bond": pl.concat([NEW[:first_wrong], wrong])}, capital=1e5
    )
    assert (signal.withheld, signal.position, signal.order) == ("wild", None, None)


@pytest.mark.parametrize("every", [timedelta(hours=1), timedelta(days=1)])
@pytest.mark.parametrize("options", ["", "--combine"])
def test_a_leg_that_missed_the_update_gets_no_order(command, every, options):
    for seed, name in enumerate("abc"):
        rows = echoing(301, seed=seed, every=every)
        rows[:300].write_csv(f"{name}.csv")
        rows[300:].write_csv(f"{name}-new.csv")
    command("run a.csv b.csv c.csv -s last-move --spread 0 --out study", options)
    words = "signal study --capital 1e6 --json a=a-new.csv b=b-new.csv"
    late = command(words)
    withheld = {
        (row["instrument"], row["withheld"], row["order"] is None) for row in json.loads(late.out)
    }
    assert withheld == {("a", None, False), ("b", None, False), ("c", "behind", True)}
    assert (late.status, command(words, "c=c-new.csv").status) == (1, 0)


def test_a_weekend_puts_no_market_behind_one_that_never_shuts(tmp_path):
    days = echoing(301, every=timedelta(days=1))
    data = {"coin": days, "fund": days.filter(pl.col("time").dt.weekday() < 6)}
    assert days["time"][-1].weekday() == 6
    edgeproof.run(data, "last-move", spread=0, combine=True, out=tmp_path)
    assert not any(signal.withheld for signal in edgeproof.signal(tmp_path))


def test_a_quote_older_than_the_user_allows_gets_no_order(command):
    OLD.write_csv("bond.csv")
    command("run bond.csv -s last-move -s buy-and-hold --spread 0 --out study")
    old = command("signal study -s last-move --max-age 3d --json")
    assert (old.status, [row["withheld"] for row in json.loads(old.out)]) == (1, ["too_old"])
    assert command("signal study --max-age 9000d").status == 0


def test_a_last_price_that_may_be_cut_short_is_named(tmp_path):
    study = edgeproof.run({"bond": OLD}, "last-move", spread=0, out=tmp_path / "study").path
    (path := tmp_path / "bond.csv").write_text(NEW.write_csv(float_precision=3)[:-5])
    assert f"bond.csv, row {len(NEW) + 1}" in edgeproof.signal(study, path)[0].note


def test_a_series_that_has_ended_is_told_of_and_gives_no_order(tmp_path, command):
    (tmp_path / "rule.py").write_text("def lead(bars):\n    return bars['g'].diff().sign()\n")
    OLD.write_csv("bond.csv")
    OLD.write_csv("g.csv")
    ended = "no value of g after 2024-01-21"
    words = "--with g=g.csv --spread 0 -s rule.py:lead -s last-move --out"
    assert "no value" not in command("run bond.csv", words, "study").out
    assert edgeproof.signal("study", {"bond": NEW[:72]})[0].note is None
    lead, plain = edgeproof.signal("study", {"bond": NEW})
    assert (ended in lead.note, lead.withheld, lead.position) == (True, "ended", None)
    assert plain.note is None
    assert follow("study", "rule.py:lead", NEW[:72])[1] == []
    with pytest.raises(edgeproof.InputError, match=ended):
        follow("study", "rule.py:lead", NEW)
    assert "its own file" in command("signal study g=g.csv").err
    BARS.write_csv("longer.csv")
    assert ended in " ".join(command("run longer.csv", words, "longer").out.split())
    BARS.write_csv("g.csv")
    assert edgeproof.signal("study", {"bond": NEW})[0].note is None


def with_rates_until(last, strategy, folder, **options):
    dates = pl.date_range(datetime(2023, 12, 1), datetime(2024, 1, last), eager=True)
    rates = pl.DataFrame({"date": dates, "EUR": 5.0, "USD": 2.0})
    return edgeproof.run({"EURUSD": OLD}, strategy, spread=0, rates=rates, out=folder, **options)


def test_no_order_rests_on_rates_that_have_ended(tmp_path):
    def carry(bars):
        return bars["carry"].sign()

    study = with_rates_until(20, carry, tmp_path / "plain")
    assert edgeproof.signal(study, {"EURUSD": NEW[:100]})[0].position == 1
    (signal,) = edgeproof.signal(study, {"EURUSD": NEW})
    assert (signal.withheld, signal.return_since) == ("ended", None)
    with pytest.raises(edgeproof.InputError, match="no rate for EUR after 2024-01-20"):
        follow(study, carry, NEW)
    kept = with_rates_until(20, carry, tmp_path / "kept", rates_gaps="keep")
    assert edgeproof.signal(kept, {"EURUSD": NEW})[0].position == 1


def test_newer_rates_carry_a_study_on_though_its_currencies_ended_apart(tmp_path):
    dates = pl.date_range(datetime(2023, 12, 1), datetime(2024, 3, 1), eager=True)
    on_mondays = pl.when(pl.col("date").dt.weekday() == 1).then(2.0)
    rates = pl.DataFrame({"date": dates, "EUR": 5.0}).with_columns(USD=on_mondays)
    rates[:55].write_csv(path := tmp_path / "rates.csv")
    rule = lambda bars: bars["carry"].sign()  # noqa: E731
    study = edgeproof.run({"EURUSD": OLD}, rule, spread=0, rates=path, out=tmp_path / "study")
    rates.write_csv(path)
    assert edgeproof.signal(study, {"EURUSD": NEW})[0].position == 1


def test_a_trial_that_needs_no_rates_gives_its_orders_and_no_profit_without_them(tmp_path):
    study = with_rates_until(20, "last-move", tmp_path)
    (signal,) = edgeproof.signal(study, {"EURUSD": NEW})
    decisions, told = follow(study, "last-move", NEW)
    assert (signal.position, signal.return_since) == (decisions[-1].position, None)
    unknown = [decision.time[:10] for decision in decisions if decision.profit is None]
    assert (unknown[0], unknown[-1], len(told)) == ("2024-02-04", decisions[-1].time[:10], 1)


def test_a_monthly_series_has_not_ended_after_three_weeks():
    months = pl.date_range(datetime(2022, 1, 25), datetime(2024, 1, 25), "1mo", eager=True)
    table = months.to_frame("date").with_row_index("value")

    def notes(series):
        options = {"with_": {"m": series}, "with_lag": {"m": 0}, "spread": 0}
        options["file_option"] = "m:stamp=close"
        return (
            edgeproof.run({"bond": BARS}, lambda bars: bars["m"] % 2, **options)
            .results[0]
            .set_aside
        )

    assert not notes(table)
    assert "no value of m after 2023-11-26" in notes(table[:-2])[0]


def test_the_return_since_the_study_starts_inside_its_last_day(tmp_path):
    """An FX day ends at 17:00 New York, and this study at midnight UTC."""
    rows = echoing(330, every=timedelta(hours=1), start=datetime(2024, 1, 1, tzinfo=UTC))
    old, new = rows[:216], rows[216:260]
    study = edgeproof.run({"EURUSD": old}, "buy-and-hold", spread=0, start=0, out=tmp_path)
    longhand = (new["close"][-1] - old["close"][-1]) / study.trades["entry_price"][0]
    (found,) = edgeproof.signal(study.path, {"EURUSD": new})
    assert (found.return_since, found.days_since) == (pytest.approx(longhand), 1)
    assert follow(study.path, "buy-and-hold", new)[0][-1].profit == pytest.approx(longhand)


@pytest.mark.parametrize(("usd", "unit"), [(0.05, "fraction"), (500, "bp")])
def test_rates_in_another_unit_are_refused_until_it_is_given(usd, unit):
    def net_return(rate, **options):
        rates = pl.DataFrame({"date": ["2023-01-01", "2025-01-01"], "USD": rate, "EUR": 0.6 * rate})
        study = edgeproof.run({"EURUSD": OLD}, "buy-and-hold", spread=0, rates=rates, **options)
        return study.results[0].net_return

    with pytest.raises(edgeproof.InputError, match=f"rates_unit={unit}"):
        net_return(usd)
    assert net_return(usd, rates_unit=unit) == pytest.approx(net_return(5.0))


def test_a_feature_that_is_always_missing_is_suggested_as_the_cause():
    def features(bars):
        return bars.select(pl.col("close").diff(), pl.col("volume").pct_change())

    (result,) = edgeproof.run(OLD, edgeproof.Forecaster(Ridge(), features), spread=0).results
    assert "no feature is always missing" in verdict_sentence(result)


@pytest.fixture
def in_equal_parts(tmp_path_factory):
    (path := tmp_path_factory.mktemp("rules") / "book.py").write_text(
        "import edgeproof\nimport polars as pl\n\n@edgeproof.portfolio\n"
        "def equal(bars):\n    return bars.select(1 / pl.len().over('time'))\n"
    )
    return f"{path}:equal"


def test_a_leg_that_ended_long_ago_gets_no_order_and_the_others_share_its_part(
    tmp_path, in_equal_parts
):
    sizes = {"one": 200, "two": 200, "gone": 88}
    data = {name: echoing(size, every=timedelta(days=1)) for name, size in sizes.items()}
    study = edgeproof.run(data, in_equal_parts, spread=0, start=0.1, out=tmp_path)
    signals = edgeproof.signal(study, capital=90_000)
    assert {(leg.instrument, leg.position, leg.withheld, leg.order is None) for leg in signals} == {
        ("one", 0.5, None, False),
        ("two", 0.5, None, False),
        ("gone", None, "ended", True),
    }


def test_no_return_or_order_rests_on_a_conversion_rate_that_has_ended(tmp_path):
    days = echoing(300, every=timedelta(days=1))
    options = {"currency": "USD", "conversion": {"GBPUSD": days[:200]}, "capital": 1e8}
    study = edgeproof.run({"EURGBP": days}, "buy-and-hold", spread=0, out=tmp_path, **options)
    assert (study.returns["date"][-1] - days["time"][199].date()).days < 7
    assert "no value of GBPUSD" in " ".join(study.results[0].set_aside)
    (signal,) = edgeproof.signal(study)
    assert (signal.withheld, signal.order) == ("ended", None)


def test_the_return_since_the_study_counts_each_leg_from_its_own_last_price(
    tmp_path, in_equal_parts
):
    """The future's hours end before midnight UTC, and the pair's day ends after that."""
    future = echoing(24 * 42, start=datetime(2024, 1, 1, tzinfo=UTC))
    future = future.filter(pl.col("time").dt.hour().is_between(7, 20))
    pair = echoing(42, seed=1, every=timedelta(days=1), start=datetime(2024, 1, 1))
    data = {"bund": future, "AUDUSD": pair.select(date=pl.col("time").dt.date(), close="close")}
    data = {name: rows.filter(pl.first().dt.weekday() < 6) for name, rows in data.items()}
    older = {name: rows.filter(pl.first().dt.ordinal_day() < 40) for name, rows in data.items()}
    stated = {"bund": {"currency": "USD"}, "AUDUSD": {"tz": "America/New_York"}}
    options = {"instruments": stated, "spread": 0, "bars": "1d", "start": "2024-01-10"}
    study = edgeproof.run(older, in_equal_parts, out=tmp_path, **options)
    longer = edgeproof.run(data, in_equal_parts, **options)
    made = longer.results[0].net_return - study.results[0].net_return
    signals = edgeproof.signal(study, data)
    assert made
    assert [leg.return_since for leg in signals] == pytest.approx([made, made])


def test_paper_stops_when_a_conversion_rate_has_ended(tmp_path):
    days = echoing(220, every=timedelta(days=1))
    options = {"currency": "USD", "conversion": {"GBPUSD": days[:200]}}
    study = edgeproof.run({"EURGBP": days[:200]}, "last-move", spread=0, out=tmp_path, **options)
    with pytest.raises(edgeproof.InputError, match="GBPUSD has ended"):
        follow(study, "last-move", days[200:])


def test_a_slipped_decimal_point_is_not_taken_for_a_change_of_unit(tmp_path):
    study = edgeproof.run({"bond": OLD}, "last-move", spread=0, out=tmp_path).path
    slipped = pl.concat([NEW[:-1], NEW[-1:].with_columns(pl.col(pl.Float64) / 100)])
    assert edgeproof.signal(study, {"bond": slipped})[0].withheld == "wild"


PAIRS = {"EURJPY": echoing(400, seed=1), "USDJPY": echoing(400, seed=2)}


def book_of_pairs(folder, rows):
    data = {name: frame[:rows] for name, frame in PAIRS.items()}
    settings = {"spread": 0, "currency": "USD", "capital": 1e7, "start": "2024-01-15"}
    study = edgeproof.run(data, "last-move", combine=True, out=folder, **settings)
    return study, next(trial for trial in study if "+" in trial.instrument).trial


@pytest.mark.parametrize(
    ("change", "withheld"),
    [
        (pl.col(pl.Float64) * 1.3, ["wild", "wild"]),
        (pl.col("time") + timedelta(days=31), [None, "wild"]),
    ],
)
def test_a_wild_rate_stops_the_legs_that_it_sizes_and_a_wrong_date_only_its_own(
    tmp_path, change, withheld
):
    study, book = book_of_pairs(tmp_path, 300)
    newer = {name: frame[300:] for name, frame in PAIRS.items()}
    newer["USDJPY"] = pl.concat([newer["USDJPY"][:-1], newer["USDJPY"][-1:].with_columns(change)])
    assert [each.withheld for each in edgeproof.signal(study, newer, strategy=book)] == withheld


def test_paper_sizes_a_cross_by_the_rate_in_its_own_feed(tmp_path):
    study, book = book_of_pairs(tmp_path, 250)
    told = []
    paper = edgeproof.Paper(study, book, complain=told.append)
    newer = {name: frame[250:] for name, frame in PAIRS.items()}
    rows = (frame.with_columns(symbol=pl.lit(name)) for name, frame in newer.items())
    paper.quotes(pl.concat(rows).sort("time"))
    signals = edgeproof.signal(study, newer, strategy=book)
    assert (paper.units, told) == ({each.instrument: each.units for each in signals}, [])
    with pytest.raises(edgeproof.InputError, match="capital is in USD"):
        edgeproof.signal(study, strategy=book, currency="JPY")


def with_a_typo(rows, column, factor):
    typo = pl.when(pl.int_range(pl.len()) == pl.len() - 3).then(factor).otherwise(1)
    return rows.with_columns(pl.col(column) * typo)


@pytest.mark.parametrize(("column", "factor"), [("low", 0.1), ("high", 10), ("low", 0.4)])
def test_a_run_asks_about_a_high_or_low_that_looks_mistyped(column, factor):
    wrong = with_a_typo(OLD, column, factor)
    with pytest.raises(edgeproof.InputError, match=f"the {column} at {OLD['time'][-3]:%F %H:%M}"):
        edgeproof.read(wrong)
    assert edgeproof.read(wrong, jumps="moves").frame[column].equals(wrong[column])


@pytest.mark.parametrize("bars", ["1h", "1d"])
@pytest.mark.parametrize(
    ("column", "factor", "withheld"),
    [("low", 0.9, "wild"), ("high", 1.08, "wild"), ("low", 0.995, None)],
)
def test_a_wild_high_or_low_gets_no_order(tmp_path, bars, column, factor, withheld):
    study = edgeproof.run({"bond": OLD}, "last-move", spread=0, bars=bars, out=tmp_path).path
    (signal,) = edgeproof.signal(study, {"bond": with_a_typo(NEW, column, factor)})
    assert signal.withheld == withheld
    assert not withheld or f"A {column} at or soon after" in signal.note


def test_a_wild_price_is_named_by_the_time_in_its_row(tmp_path):
    study = edgeproof.run({"bond": OLD}, "last-move", spread=0, out=tmp_path).path
    (signal,) = edgeproof.signal(study, {"bond": with_a_typo(NEW, "close", 1.2)})
    assert f"Its price at {NEW['time'][-3]:%F %H:%M}" in signal.note


def test_a_books_drawdown_is_not_told_as_its_first_instruments(command):
    for seed, name in enumerate("abc"):
        echoing(300, seed=seed).write_csv(f"{name}.csv")
    command("run a.csv b.csv c.csv -s last-move --spread 0 --combine --out study")
    said = " ".join(command("signal study --capital 1e6").out.split())
    assert "(combined) on a+b+c. Its worst drawdown" in said
