"""What every registered strategy must do: read nothing from the future, and decide the same
however the data is cut into pieces."""

from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

import edgeproof
from edgeproof.engine.strategy import LearningStrategy
from edgeproof.market.units import WEEK
from edgeproof.strategies.registry import STRATEGIES, SWAPTION_MODELS, strategy_named
from edgeproof.strategies.swaption_signals import Recommender, SwaptionParameters, package_events
from edgeproof.validation.samples import Samples
from markets import live, nanoseconds, quick

SETTINGS = {"start": "2020-01-21", "refit": "3d", "bars": "15m"}
CUT = datetime(2020, 1, 27, 13, 7, tzinfo=UTC)
VARIANTS = [
    "logistic:time_of_day=true",
    "anfis:rules=subtractive",
    "anfis:epochs=5,rule=trigger,dead_band=true,inputs=levels",
    "anfis-isom:epochs=5,events=bar-move",
    "smbr:delta=4pip,exits=delta",
]
WITH_OTHERS = ["a portfolio", "combined", "an outside series"]


@cache
def market(cut=False):
    if cut:
        return market().filter(pl.col("time") <= CUT)
    return edgeproof.simulate(seed=11, days=20, ticks_per_day=500, edge=0.7, delta="4pip")


@edgeproof.portfolio
def laggard(bars):
    change = pl.col("close").pct_change().over("symbol")
    return bars.with_columns(change=change).select(
        (pl.col("change").mean().over("time") - pl.col("change")).round(9).sign()
    )


def follower(bars):
    return bars["other"].diff().round(9).sign()


def changes(bars):
    return bars.select(short=pl.col("close").pct_change(), long=pl.col("close").pct_change(5)) * 1e4


class TimeStop(edgeproof.BarStrategy):
    def on_bar(self, bar, account):
        if account.bars_held >= 5:
            return 0
        if not account.position and bar.close != bar.open:
            return edgeproof.Orders(position=np.sign(bar.close - bar.open), stop_loss=5e-4)
        return None


BAR_BY_BAR = {
    "a time stop": TimeStop,
    "the pyramid": f"{Path(__file__).parents[2]}/examples/pyramid.py:Pyramid:step=3,lookback=4",
}
FORECASTERS = {
    "a horizon and a size": edgeproof.Forecaster(
        Ridge(), horizon=7, size=lambda forecast: np.tanh(1e4 * forecast)
    ),
    "pooled": edgeproof.Forecaster(Ridge(), horizon=7, pooled=True),
    "pooled features": edgeproof.Forecaster(
        LogisticRegression(), changes, horizon=7, pooled=True, size=lambda up: 2 * up - 1
    ),
}


@cache
def passes_in(sizes):
    return {}


def decide(name, frame, sizes=(10**9,), passes=None):
    if name in BAR_BY_BAR:
        return live(frame, BAR_BY_BAR[name], sizes, passes=passes, **SETTINGS)
    if name not in [*WITH_OTHERS, *FORECASTERS]:
        return live(frame, name if ":" in name else quick(name), sizes, passes=passes, **SETTINGS)
    # The other market is made from this one, so its future is cut off or changed as well.
    other = frame.select(
        "time", bid=(2.4 - pl.col("bid").shift(7)).abs().round(5) + 0.1
    ).drop_nulls()
    other = pl.concat([frame[:7].select("time", bid=other["bid"][0]), other]).with_columns(
        ask=pl.col("bid") + 1e-4
    )
    pairs = {"EURUSD": frame, "GBPUSD": other}
    if forecaster := FORECASTERS.get(name):
        return live(pairs if forecaster.pooled else frame, forecaster, sizes, **SETTINGS)
    if name == "a portfolio":
        return live(pairs, laggard, sizes, **SETTINGS)
    if name == "combined":
        return live(pairs, "last-move", sizes, combine=True, **SETTINGS)
    with TemporaryDirectory() as folder:
        series = other.select("time", value="bid").unique("time", keep="first").sort("time")
        series.write_parquet(path := f"{folder}/other.parquet")
        return live(frame, follower, sizes, with_={"other": path}, with_lag="other=1m", **SETTINGS)


@cache
def undisturbed(name, cut):
    return decide(name, market(cut))


def assert_same(found, expected):
    assert len(expected) > 100
    assert np.abs(expected["position"]).sum() > 20
    np.testing.assert_array_equal(found["time"], expected["time"])
    np.testing.assert_array_equal(np.sign(found["position"]), np.sign(expected["position"]))
    for column in ("forecast", "position"):
        np.testing.assert_allclose(found[column], expected[column], rtol=0, atol=1e-6)


def until_the_cut(decisions):
    return decisions[decisions["time"] <= nanoseconds(CUT)]


@pytest.mark.parametrize("name", [*STRATEGIES, *VARIANTS, *WITH_OTHERS, *FORECASTERS, *BAR_BY_BAR])
class TestEveryStrategy:
    def test_cutting_off_the_future_changes_nothing(self, name):
        assert_same(undisturbed(name, True)[0], until_the_cut(undisturbed(name, False)[0]))

    def test_changing_the_future_changes_nothing(self, name):
        wild = 1 + (pl.col("time") > CUT) * (0.5 + (pl.int_range(pl.len()) % 7) / 100)
        found, _ = decide(name, market().with_columns(pl.col("bid", "ask") * wild))
        assert_same(until_the_cut(found), until_the_cut(undisturbed(name, False)[0]))

    @pytest.mark.parametrize(("sizes", "cut"), [((1,), True), ((37, 2, 501), False)])
    def test_pieces_of_any_size_give_the_same_decisions_and_fills(self, name, sizes, cut):
        found, fills = decide(name, market(cut), sizes, passes_in(sizes))
        assert_same(found, undisturbed(name, cut)[0])
        np.testing.assert_array_equal(fills, undisturbed(name, cut)[1])

    def test_positions_are_within_bounds(self, name):
        most = 2 if name == "combined" else 1
        assert (np.abs(undisturbed(name, False)[0]["position"]) <= most).all()


@pytest.mark.parametrize("model", SWAPTION_MODELS)
def test_a_swaption_model_reads_no_outcome_early_and_takes_pieces_of_any_size(model):
    random, rows, cut = np.random.default_rng(0), 62, 52
    time, features = np.arange(rows) * WEEK, random.normal(size=(rows, 2))
    labels = features[:, 0] + 0.3 * random.normal(size=rows)
    events = package_events(Samples(time, features, labels, time + 3 * WEEK, time))

    def calls(*pieces):
        names = "breakeven_width", "carry_at_expiry"
        parameters = SwaptionParameters(model=model, features=names, rows_per_year=12)
        recommender = Recommender(parameters, 0, 0)
        found = np.concatenate([recommender.feed(piece) for piece in pieces])[:cut]
        return np.column_stack([found["forecast"], found["position"]])

    changed = events.copy()
    changed["features"][cut:] *= -5
    changed["label"][cut - 3 :] = 99
    expected = calls(events[:cut])
    assert np.isfinite(expected[-20:]).all()
    np.testing.assert_allclose(
        calls(changed[:30], changed[30:31], changed[31:]), expected, atol=1e-6
    )


def test_the_suite_catches_a_feature_that_reads_the_next_point(monkeypatch):
    family = strategy_named("smbr")
    assert issubclass(family, LearningStrategy)
    honest = family.features
    monkeypatch.setattr(family, "features", lambda self, points: honest(self, np.roll(points, -1)))
    with pytest.raises(AssertionError):
        assert_same(decide("smbr", market(), (37,))[0], decide("smbr", market())[0])
