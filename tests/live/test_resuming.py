"""Going live repeats as little as it can of the study's fits, and of a feed that it has seen."""

from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge

import edgeproof
from edgeproof import InputError
from edgeproof.live.paper import LiveTrial
from edgeproof.strategies.registry import strategy_named
from markets import echoing

BARS = echoing(1500, 0.3)
SETTINGS = {"spread": 0, "start": "2024-01-25", "refit": 100, "jobs": 1}
pytestmark = pytest.mark.usefixtures("command")


def counting(monkeypatch, owner, name):
    calls = []
    method = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or method(*given))
    return calls


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("logistic", {}),
        ("logistic", {"combine": True}),
        ("anfis:epochs=2,rule=trigger", {}),
    ],
)
def test_signal_makes_only_the_last_fit_and_the_new_ones(monkeypatch, spec, options):
    data = {"x": BARS, "y": echoing(1500, 0.3, seed=1)} if options else {"x": BARS}
    older = {name: bars[:1380] for name, bars in data.items()}
    study = edgeproof.run(older, spec, out="study", **SETTINGS, **options)
    whole = edgeproof.run(data, spec, **SETTINGS, **options)[-1].decisions
    fits = counting(monkeypatch, strategy_named(spec.partition(":")[0]), "fit")
    signals = edgeproof.signal(study, data, strategy=study[-1].trial)
    last = whole.group_by("instrument", maintain_order=True).last()
    assert [each.position for each in signals] == pytest.approx(last["position"].to_list())
    assert [each.forecast for each in signals] == pytest.approx(last["forecast"].to_list())
    assert len(fits) in (2 * len(data), 3 * len(data))
    assert len(whole) / len(data) > 800


def test_a_built_in_model_that_fits_otherwise_here_still_gives_a_position(monkeypatch):
    study = edgeproof.run({"x": BARS[:1380]}, "logistic", out="study", **SETTINGS)
    family = strategy_named("logistic")
    forecast = family.forecast
    monkeypatch.setattr(family, "forecast", lambda *given: -forecast(*given))
    (signal,) = edgeproof.signal(study, {"x": BARS})
    assert (abs(signal.position), "other hardware" in signal.note) == (1, True)


def test_a_users_model_that_fits_otherwise_is_not_followed(monkeypatch):
    model = Ridge()
    study = edgeproof.run({"x": BARS}, model, out="study", **SETTINGS)
    predict = Ridge.predict
    monkeypatch.setattr(Ridge, "predict", lambda *given: -predict(*given))
    with pytest.raises(InputError, match="no longer makes"):
        edgeproof.Paper(study, model)


def test_a_restart_replays_single_quotes_as_one_batch(monkeypatch):
    study = edgeproof.run({"x": BARS[:1400]}, "last-move", spread=0, bars="4h", out="study")
    undisturbed = edgeproof.Paper(study, "last-move").quotes(BARS[1400:])
    paper = edgeproof.Paper(study, "last-move", state="state")
    decisions = []
    for bar in BARS[1400:1470].iter_rows(named=True):
        decisions += paper.quote(**bar) + paper.at(bar["time"] + timedelta(hours=1))
    pieces = counting(monkeypatch, LiveTrial, "feed")
    paper = edgeproof.Paper(study, "last-move", state="state")
    assert len(pieces) == 1
    assert decisions + paper.quotes(BARS[1470:]) == undisturbed


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (BARS[1400:].reverse(), "runs backwards"),
        (BARS[1400:].with_columns(symbol=pl.lit("y")), "No line of the feed was for x"),
    ],
)
def test_a_feed_that_could_decide_nothing_is_refused(rows, message):
    study = edgeproof.run({"x": BARS[:1400]}, "last-move", spread=0, out="study")
    rows.write_csv("feed.csv")
    with pytest.raises(InputError, match=message), Path("feed.csv").open("rb") as feed:
        list(edgeproof.Paper(study, "last-move", complain=lambda _: None).follow(feed))


@pytest.mark.parametrize("cell", ["closed", "buy limit", "Pending"])
def test_holdings_that_list_orders_or_closed_trades_are_refused(cell):
    study = edgeproof.run({"EURUSD": BARS}, "last-move", spread=0, capital=10**5, out="study")
    Path("held.csv").write_text(f"instrument,units,state\nEURUSD,-2000,open\nEURUSD,500,{cell}\n")
    with pytest.raises(InputError, match=r"row 3.*no open position"):
        edgeproof.signal(study, held="held.csv")


def trend(bars, span=1):
    return bars["close"].diff(span).sign()


def test_objects_from_python_are_followed_where_they_are_at_hand():
    grid = edgeproof.grid(trend, span=[1, 5])
    study = edgeproof.run({"x": BARS[:1400]}, grid, spread=0, select="1w", out="study")
    sides = [np.sign(BARS["close"][-1] - BARS["close"][-1 - span]) for span in (1, 5)]
    assert [each.position for each in edgeproof.signal(study, {"x": BARS})] == [*sides, sides[0]]
    by_object = edgeproof.signal("study", {"x": BARS}, strategy=grid)
    assert [each.position for each in by_object] == sides
    assert {each.position for each in edgeproof.signal("study")} == {None}
    assert abs(edgeproof.Paper(study, study[2].trial).position) == 1


@pytest.mark.parametrize("capital", [10**6, None])
@pytest.mark.parametrize("size", [1, 100])
def test_a_roll_moves_the_stops_into_the_new_contract(capital, size):
    is_new = pl.int_range(pl.len()) >= 1450
    rolling = BARS.with_columns(pl.col(pl.Float64) - 3 * is_new, contract=is_new.cast(pl.Int8))
    facts = {"x": {"multiplier": 100, "currency": "USD"}}
    settings = {"spread": 0, "bars": "1d", "stop_loss": 40, "instruments": facts}
    settings |= {"capital": capital} if capital else {}
    study = edgeproof.run({"x": rolling[:1400]}, "buy-and-hold", out="study", **settings)
    paper = edgeproof.Paper(study, "buy-and-hold")
    (stop,) = paper.orders["x"]
    lines = [line for part in rolling[1400:].iter_slices(size) for line in paper.quotes(part)]
    closing, opening = (line for line in lines if line.roll)
    assert (closing.contract, opening.contract) == ("0", "1")
    assert [order.price for order in opening.orders] == [pytest.approx(stop.price - 3)]


def test_a_lost_pack_loses_no_look_and_hides_no_trial():
    for rows in (1300, 1500):
        echoing(2500, 0.1)[: rows + 1000].write_parquet("x.parquet")
        (before,) = edgeproof.run("x.parquet", "last-move", spread=0, start=0, out="study")
    for pack in Path("study/trials").glob("*.zip"):
        pack.unlink()
    (signal,) = edgeproof.signal("study")
    assert (signal.position, "damaged" in signal.note) == (None, True)
    (after,) = edgeproof.run("x.parquet", "last-move", spread=0, start=0, out="study")
    assert (after.looks, after.p_value >= before.p_value) == (before.looks, True) == (2, True)
