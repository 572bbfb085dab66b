"""What makes two swaption books the same, and how far their forecasts may go."""

import numpy as np
import polars as pl
import pytest

import edgeproof
from edgeproof.rates.spreads import DEFAULT_TRADES
from edgeproof.study.planner import Planner
from edgeproof.study.swaptions.trial import SwaptionPlan

VOLS = edgeproof.simulate("vols", seed=3, days=800)
CURVES = edgeproof.simulate("curves", seed=3, days=800)


def test_forecasts_stay_within_the_winsorised_returns():
    features = np.random.default_rng(0).normal(size=(130, 4))
    features[-1] = 5
    returns = features.sum(axis=1) / 10
    table = pl.DataFrame(features).with_columns(
        date=np.datetime64("2020-01-01") + 7 * np.arange(130),
        trade=pl.lit("a"),
        **{"return": returns},
    )
    study = edgeproof.swaptions(table=table, cost=0, models="linear", holding="1w", jobs=1)
    highest = np.quantile(returns[:-1], 0.95)
    assert study.recommendations["expected_return"][0] == pytest.approx(highest)


def test_the_same_trades_make_the_same_book():
    def book(*trades):
        return SwaptionPlan("mean", {"vols": VOLS, "curves": CURVES, "trades": trades}).expand(
            Planner()
        )[0][1]

    odd = book("10Y1Y1Y", "24m1y1y", "2y1y1y")
    assert odd.settings.trades == ("2y1y1y", "10y1y1y")
    assert odd.key == book("2y1y1y", "10y1y1y").key
    assert book(*(trade.name for trade in DEFAULT_TRADES)).key == book().key


def test_a_book_on_two_curves_is_the_same_in_workers_and_runs_again(tmp_path):
    vols, curves = (edgeproof.simulate(kind, days=900) for kind in ("vols", "curves"))
    lower = curves.with_columns(pl.exclude("time") - 0.5)
    given = {"trades": "1y2y3y", "holding": "13w", "convention": "eur-euribor", "models": "mean"}
    alone = edgeproof.swaptions(vols, curves, discount_curves=lower, jobs=1, **given)
    shared = edgeproof.swaptions(
        vols, curves, discount_curves=lower, jobs=2, timeout="5m", out=tmp_path, **given
    )
    assert shared.recommendations.equals(alone.recommendations)
    (price,) = edgeproof.price(
        "1y2y3y", vols, curves, discount_curves=lower, convention="eur-euribor"
    )
    assert alone.recommendations["value"][0] == pytest.approx(price.value)
    assert edgeproof.run(tmp_path / "study.toml").notices[-1].startswith("Reused")
