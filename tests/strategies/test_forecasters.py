"""A Forecaster's horizon, pooling and sizes."""

from datetime import date, timedelta
from typing import ClassVar

import numpy as np
import polars as pl
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit

import edgeproof
from benchmarks.evidence.horizons import markets, trends
from edgeproof import Forecaster
from edgeproof.errors import InputError
from edgeproof.market.instrument import Instrument
from edgeproof.validation.samples import Horizon
from markets import bars, echoing, live

NOISE = {name: frame[:300] for name, frame in markets(0).items()}
RAGGED = {
    "EURUSD": NOISE["EURUSD"],
    "GBPUSD": NOISE["GBPUSD"].filter(pl.int_range(pl.len()) % 7 != 3),
    "AUDUSD": NOISE["AUDUSD"][:230],
    "NZDUSD": NOISE["NZDUSD"][190:],
}
START = NOISE["EURUSD"]["time"][170]
SETTINGS = {"spread": 0, "start": START.isoformat(), "simulated": True, "jobs": 1}


def changes(bars):
    return bars.select(day=pl.col("close").pct_change(), week=pl.col("close").pct_change(5))


def test_a_pooled_model_equals_a_longhand_walk_on_instruments_with_different_days():
    model = Forecaster(LinearRegression(), changes, horizon=10, pooled=True, size=lambda f: 50 * f)
    (trial,) = edgeproof.run(RAGGED, model, refit=30, **SETTINGS)
    rows = pl.concat(
        frame.select(
            "time",
            *changes(frame),
            label=pl.col("close").shift(-10) / pl.col("close") - 1,
            known=pl.col("time").shift(-10),
            instrument=pl.lit(name),
        )
        for name, frame in RAGGED.items()
    ).sort("time", "instrument")
    decisions = trial.decisions.sort("time", "instrument")
    decided = rows.tail(len(decisions))
    days = decided["time"].unique().sort()
    expected = []
    for first in range(0, len(days), 30):
        # The first fit is made at the start, before that day's bars have closed.
        closed = "right" if first else "none"
        known = rows.filter(pl.col("known").is_between(date.min, days[first], closed)).drop_nulls()
        fit = LinearRegression().fit(known["day", "week"].to_numpy(), known["label"].to_numpy())
        block = decided.filter(pl.col("time").is_in(days[first : first + 30].implode()))
        expected += [*(block["day", "week"].to_numpy() @ fit.coef_ + fit.intercept_)]
    assert len(expected) > 400
    np.testing.assert_allclose(decisions["forecast"].to_numpy(), expected, atol=1e-8)
    np.testing.assert_allclose(decisions["position"], 50 * np.nan_to_num(expected), atol=1e-6)


def test_a_label_is_what_a_unit_gained_across_a_roll():
    events = np.zeros(4, [("time", "i8"), ("price", "f8"), ("adjustment", "f8")])
    events["price"] = [100, 101, 103, 106]
    events["adjustment"] = [0, 0, -20, -20]
    labels = Horizon(2).labels(events, Instrument("future", "bars", None))
    np.testing.assert_allclose(labels, [3 / 100, 5 / 121, np.nan, np.nan])


class NotesItsFolds(RegressorMixin, BaseEstimator):
    """Its one feature is the day's number. It notes how far each test is from its training."""

    gaps: ClassVar[list[float]] = []

    def __init__(self, setting=0):
        self.setting = setting

    def fit(self, days, labels):
        self.last_ = days.max()
        return self

    def predict(self, days):
        return np.ones(len(days))

    def score(self, days, labels):
        self.gaps.append(days.min() - self.last_)
        return 0.0


@pytest.mark.parametrize("cv", [None, 3, TimeSeriesSplit(3), KFold(3, shuffle=True)])
def test_a_search_tests_only_on_rows_a_horizon_after_those_that_it_learned_from(cv):
    NotesItsFolds.gaps.clear()
    search = GridSearchCV(NotesItsFolds(), {"setting": [0]}, cv=cv)
    model = Forecaster(search, lambda bars: np.arange(len(bars)), horizon=10, pooled=True)
    live(NOISE, model, (10**9,), spread=0, start=START.isoformat())
    assert NotesItsFolds.gaps == [10] * (3 if isinstance(cv, TimeSeriesSplit) else 5)


def test_a_planted_ten_day_effect_is_found():
    model = Forecaster(
        LogisticRegression(C=1e4), trends, horizon=10, pooled=True, size=lambda up: 2 * up - 1
    )
    settings = {"spread": "1pip", "rule_out": "interest", "simulated": True, "jobs": 1}
    (trial,) = edgeproof.run(markets(1, effect=0.1), model, **settings)
    assert trial.verdict == "edge"
    decisions = trial.decisions
    np.testing.assert_allclose(decisions["position"], decisions["forecast"], atol=1e-6)


def test_paper_gives_the_backtests_positions(tmp_path):
    model = Forecaster(Ridge(), horizon=10, pooled=True, size=lambda f: np.tanh(100 * f))
    rows = pl.concat(frame.with_columns(symbol=pl.lit(name)) for name, frame in NOISE.items())
    rows = rows.sort("time", "symbol")
    early = edgeproof.run(rows[:-100], model, refit=7, out=tmp_path / "study", **SETTINGS)
    whole = edgeproof.run(rows, model, refit=7, **SETTINGS).decisions.sort("time", "instrument")
    paper = edgeproof.Paper(early, model)
    dealt = [decision for row in rows[-100:].to_dicts() for decision in paper.quote(**row)]
    assert len(dealt) > 90
    expected = whole["position"][len(early.decisions) :][: len(dealt)]
    np.testing.assert_allclose([decision.position for decision in dealt], expected, atol=1e-6)


def test_features_across_instruments_are_audited_and_the_capital_is_shared():
    def beside_the_rest(shift):
        @edgeproof.portfolio
        def features(bars):
            change = pl.col("close").pct_change().shift(shift).over("symbol")
            rank = pl.col("change").rank().over("time")
            return bars.with_columns(change=change).select(rank)

        return features

    features = [beside_the_rest(0), beside_the_rest(-1), lambda bars: bars["close"].shift(-1)]
    models = [Forecaster(Ridge(), function, pooled=True) for function in features]
    honest, *peeking = edgeproof.run(NOISE, models, **SETTINGS)
    assert set(honest.decisions["position"].abs()) == {0.25}
    assert [trial.verdict for trial in peeking] == ["looks-ahead"] * 2


@pytest.mark.parametrize(
    ("size", "words"),
    [
        (lambda f: f / np.abs(f).max(), "Size each forecast by itself"),
        (np.cumsum, "Size each forecast by itself"),
        (lambda f: f * np.inf, "at most 1,000 times"),
        (lambda f: 1.0, "a single value"),
        (lambda f: f[:, 1], "test_forecasters.py, line"),
    ],
)
def test_a_size_that_could_not_be_traded_fails_with_the_reason(size, words):
    (trial,) = edgeproof.run(echoing(400), Forecaster(Ridge(), size=size), spread=0, jobs=1)
    assert trial.verdict == "failed"
    assert words in trial.error


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (Forecaster(Ridge(), horizon=0), "horizon"),
        (Forecaster(Ridge(), horizon="10d"), "horizon"),
        (Forecaster(Ridge(), size=0.5), "must be a function"),
        (Forecaster(RidgeClassifier(), size=np.sign), "no predict_proba"),
    ],
)
def test_bad_settings_are_refused(model, words):
    with pytest.raises(InputError, match=words):
        edgeproof.run(echoing(400), model, spread=0)


def test_each_horizon_and_size_is_a_trial_of_its_own():
    models = edgeproof.grid(Forecaster(Ridge()), horizon=[1, 5], size=[None, np.tanh])
    study = edgeproof.run(echoing(400), [models, Ridge()], spread=0, jobs=1)
    assert study.summary["trial"].n_unique() == 4
    assert len({trial.net_return for trial in study}) == 4


@pytest.mark.parametrize("strategy", ["logistic", "boosting", "anfis", "qga", "qfuzzy", Ridge()])
def test_on_closes_alone_it_learns_the_return_that_follows_its_fill(strategy):
    closes = echoing(2400, 0.4, lag=2).select("time", "close")
    (trial,) = edgeproof.run(closes, strategy, spread=0, simulated=True, jobs=1)
    assert trial.verdict == "edge"


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("length", [1, 3])
def test_on_longer_bars_made_from_closes_a_label_runs_from_fill_to_fill(length, pooled):
    closes = echoing(1600, 0.4, every=timedelta(minutes=30)).select("time", "close")

    def last_change(bars):
        return bars.select(pl.col("close").pct_change())

    model = Forecaster(LinearRegression(), last_change, horizon=length, pooled=pooled)
    (trial,) = edgeproof.run(closes, model, bars="1h", refit="never", spread=0, jobs=1)
    half_past = closes["close"].to_numpy()[0::2]
    on_the_hour = closes["close"].to_numpy()[1::2]
    changes = (on_the_hour[1:] / on_the_hour[:-1] - 1)[:, None]
    fills = half_past[2:]
    labels = fills[length:] / fills[:-length] - 1
    forecasts = trial.decisions["forecast"].to_numpy()
    # The fit is made before the bar of the first decision has closed.
    known = len(changes) - len(forecasts) - length - 1
    longhand = LinearRegression().fit(changes[:known], labels[:known])
    np.testing.assert_allclose(forecasts, longhand.predict(changes[-len(forecasts) :]), atol=1e-9)


@pytest.mark.parametrize("name", ["anfis", "logistic"])
def test_the_papers_label_differs_only_on_closes_alone(name):
    whole = echoing(2400, 0.4, lag=2)
    specs = [name, f"{name}:label=next-bar"]
    ours, papers = edgeproof.run(whole, specs, spread=0, jobs=1)
    assert ours.decisions["position"].equals(papers.decisions["position"])
    ours, on_closes = edgeproof.run(whole.select("time", "close"), specs, spread=0, jobs=1)
    assert on_closes.decisions["position"].equals(papers.decisions["position"])
    assert ours.gross_return > 3 * abs(on_closes.gross_return)


def test_a_label_from_the_fill_leaves_out_the_gap_before_the_open():
    """Each open takes back much of the bar before, and the bar itself then follows that one."""
    bodies = echoing(600, 0.4)["close"].log().diff().fill_null(0).to_numpy()
    closes = 100 * np.exp(np.cumsum(bodies - 0.6 * np.r_[0, bodies[:-1]]))
    opens = closes / np.exp(bodies)

    def body(bars):
        return bars.select(pl.col("close") / pl.col("open") - 1)

    models = [Forecaster(LinearRegression(), body, label=label) for label in (None, "from-fill")]
    usual, from_fill = edgeproof.run(bars(closes, opens), models, refit="never", spread=0, jobs=1)
    assert usual.gross_return < 0 < from_fill.gross_return
    features = (closes / opens - 1)[:, None]
    labels = opens[2:] / opens[1:-1] - 1
    forecasts = from_fill.decisions["forecast"].to_numpy()
    known = len(features) - len(forecasts) - 2
    longhand = LinearRegression().fit(features[:known], labels[:known])
    np.testing.assert_allclose(forecasts, longhand.predict(features[-len(forecasts) :]), atol=1e-9)
