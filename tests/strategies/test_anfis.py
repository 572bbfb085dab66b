from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import edgeproof
from edgeproof import InputError
from edgeproof.strategies.anfis.diagnostics import paper_tables
from edgeproof.strategies.anfis.isom import AnfisIsom
from edgeproof.strategies.anfis.rules import HoldRule, TriggerRule
from markets import bars, echoing

PRICES = np.array([100.0, 101, 101, 103, 102, 99])


def feed(rule, changes, band=0.0):
    return [
        rule.feed(PRICES[i : i + 1], np.array([change]), np.array([band]))[0]
        for i, change in enumerate(changes)
    ]


def test_the_hold_rule_and_its_dead_band():
    changes = [0.1, 2, -0.1, np.nan, -0.1, -2]
    assert feed(HoldRule(), changes) == [1, 1, -1, 0, -1, -1]
    assert feed(HoldRule(), changes, band=0.5) == [0, 1, 1, 0, 0, -1]


def test_the_trigger_rule_turns_only_past_the_trigger():
    # Forecasts 101, 103, 100.5, 104, 101, 100
    # against triggers 100, 100, 101, 103, 100.5, 100.5.
    assert feed(TriggerRule(), [1.0, 2, -0.5, 1, -1, 1]) == [1, 1, -1, 1, 1, 1]


@pytest.mark.parametrize("spec", ["anfis", "logistic", "last-move"])
def test_a_planted_echo_is_found_and_a_random_walk_is_not(spec):
    markets = {"echo": echoing(4000, 0.45), "walk": echoing(4000, seed=1)}
    echo, walk = edgeproof.run(markets, spec, spread=0, jobs=1, simulated=True).trials
    assert (echo["verdict"], walk["verdict"]) == ("edge", "no-edge")
    assert echo["hit_rate"] > 0.6


def test_a_dead_band_trades_less_and_levels_work_too():
    grid = ["anfis:epochs=2,dead_band=false|true", "anfis:epochs=2,inputs=levels,ridge=0.01"]
    study = edgeproof.run(echoing(2000, 0.45), grid, spread="4bp", jobs=1)
    free, banded, levels = study.trials
    assert banded["trades"] < 0.7 * free["trades"]
    rows = study.decisions.filter(trial=banded["trial"])
    acted = pl.when(pl.col("forecast").abs() > 4e-4).then(pl.col("forecast").sign())
    assert rows.select(acted.forward_fill().fill_null(0)).to_series().equals(rows["position"])
    assert levels["hit_rate"] > 0.55


def test_buy_and_hold_is_long_on_every_bar_whatever_the_strategy_does():
    returns = np.array([0.03, -0.01, 0, -0.03, 0.06])
    figures = paper_tables(np.array([1.0, 1, 0, -1, 0]), np.ones(5), returns).figures
    assert (figures["winning_rate"], figures["return_of_investment"]) == pytest.approx((1, 0.05))
    names = ("winning_rate", "profit_factor", "return_of_investment", "sharpe", "sortino")
    holding = [figures[f"buy_and_hold_{name}"] for name in names]
    assert holding == pytest.approx([0.4, 9 / 4, 0.05, 1 / np.sqrt(10), 1])


def test_a_grid_over_epochs_gives_the_papers_table():
    frame = echoing(1400, 0.3)
    study = edgeproof.run(frame, "anfis:epochs=2|6", spread="1bp", jobs=1)
    for row in study.trials:
        assert row["paper"]["checking_error_bp"] == pytest.approx(10, rel=0.1)
        assert row["paper"]["return_of_investment"] == pytest.approx(row["gross_return"], rel=0.02)
        assert row["paper"]["winning_rate"] > row["winning_rate"]
    shown = (
        "CPU seconds",
        "Profit factor",
        "Learned memberships",
        "Checking",
        "Step size by epoch",
    )
    assert all(words in study.report for words in shown)


@pytest.mark.parametrize("events", ["directional-change", "bar-move"])
def test_isom_learns_and_trades_only_in_the_busy_hours(events, monkeypatch):
    frame = bars(
        np.ones(24 * 150), start=datetime(2024, 1, 1, tzinfo=UTC), every=timedelta(hours=1)
    )
    hour = pl.col("time").dt.convert_time_zone("Europe/London").dt.hour()
    busy = frame.select(hour.is_between(8, 13)).to_series().to_numpy()
    shocks = np.random.default_rng(0).standard_normal(len(frame)) * np.where(busy, 1e-3, 1e-5)
    frame = bars(100 * np.cumprod(1 + shocks), start=frame["time"][0])
    trained, fit = [], AnfisIsom.fit
    monkeypatch.setattr(
        AnfisIsom, "fit", lambda self, t: trained.append(t.rows.time) or fit(self, t)
    )
    spec = f"anfis-isom:epochs=1,zone=Europe/London,threshold=0.05%,events={events}"
    study = edgeproof.run(frame, spec, spread=0, start=0.6, window=500)
    held = study.decisions.select(hour=hour, held=pl.col("position") != 0)
    assert held["held"].equals(held["hour"].is_between(8, 13))
    times = pl.DataFrame({"time": pl.Series(trained[-1]).cast(pl.Datetime("ns", "UTC"))})
    assert len(times) == 500
    assert set(times.select(hour).to_series()) == set(range(8, 14))
    assert "ISOM profile" in study.report


def test_on_closes_alone_isom_holds_its_position_through_the_busy_hours():
    hours = np.arange(24 * 150) % 24
    sizes = np.where((hours >= 8) & (hours < 14), 1e-3, 1e-5)
    shocks = sizes * np.random.default_rng(0).standard_normal(len(hours))
    frame = bars(100 * np.cumprod(1 + shocks), start=datetime(2024, 1, 1, tzinfo=UTC))
    spec = "anfis-isom:epochs=1,events=bar-move"
    study = edgeproof.run(frame.select("time", "close"), spec, spread=0, start=0.6, window=500)
    decided = study.decisions.filter(pl.col("position") != 0)["time"].dt.hour()
    assert set(decided + 1) == set(range(8, 14))  # each is filled an hour later


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ("anfis:lags=12,memberships=4", {}, "rules"),
        ("anfis-isom", {"bars": "1d"}, "intraday bars"),
        ("anfis:rule=both", {}, "'hold' or 'trigger'"),
    ],
)
def test_what_cannot_work_is_refused(spec, options, message):
    with pytest.raises(InputError, match=message):
        edgeproof.run(echoing(100), spec, spread=0, **options)
