"""What every registered strategy must do: read nothing from the future, and decide the same
however the data is cut into pieces."""

from datetime import UTC, datetime
from functools import cache

import numpy as np
import polars as pl
import pytest

import edgeproof
from edgeproof.evaluation.strategy import LearningStrategy
from edgeproof.strategies.registry import STRATEGIES, strategy_named
from markets import live, nanoseconds, quick

SETTINGS = {"start": "2020-01-21", "refit": "3d", "bars": "15m"}
CUT = datetime(2020, 1, 27, 13, 7, tzinfo=UTC)
VARIANTS = [
    "anfis:epochs=5,rule=trigger,dead_band=true,inputs=levels",
    "anfis-isom:epochs=5,events=bar-move",
]


@cache
def market():
    return edgeproof.simulate(seed=11, days=20, ticks_per_day=500, edge=0.7, delta="4pip")


def decide(name, frame, sizes=(10**9,)):
    return live(frame, name if ":" in name else quick(name), sizes, **SETTINGS)


@cache
def undisturbed(name):
    return decide(name, market())


def assert_same(found, expected):
    assert len(expected) > 100
    assert np.abs(expected["position"]).sum() > 20
    np.testing.assert_array_equal(found["time"], expected["time"])
    np.testing.assert_array_equal(np.sign(found["position"]), np.sign(expected["position"]))
    for column in ("forecast", "position"):
        np.testing.assert_allclose(found[column], expected[column], rtol=0, atol=1e-6)


def until_the_cut(decisions):
    return decisions[decisions["time"] <= nanoseconds(CUT)]


@pytest.mark.parametrize("name", [*STRATEGIES, *VARIANTS])
class TestEveryStrategy:
    def test_cutting_off_the_future_changes_nothing(self, name):
        found, _ = decide(name, market().filter(pl.col("time") <= CUT))
        assert_same(found, until_the_cut(undisturbed(name)[0]))

    def test_changing_the_future_changes_nothing(self, name):
        wild = 1 + (pl.col("time") > CUT) * (0.5 + (pl.int_range(pl.len()) % 7) / 100)
        found, _ = decide(name, market().with_columns(pl.col("bid", "ask") * wild))
        assert_same(until_the_cut(found), until_the_cut(undisturbed(name)[0]))

    @pytest.mark.parametrize("sizes", [(1,), (37, 2, 501)])
    def test_pieces_of_any_size_give_the_same_decisions_and_fills(self, name, sizes):
        found, fills = decide(name, market(), sizes)
        assert_same(found, undisturbed(name)[0])
        np.testing.assert_array_equal(fills, undisturbed(name)[1])

    def test_positions_are_within_bounds(self, name):
        assert (np.abs(undisturbed(name)[0]["position"]) <= 1).all()


def test_the_suite_catches_a_feature_that_reads_the_next_point(monkeypatch):
    family = strategy_named("smbr")
    assert issubclass(family, LearningStrategy)
    honest = family.features
    monkeypatch.setattr(family, "features", lambda self, points: honest(self, np.roll(points, -1)))
    with pytest.raises(AssertionError):
        assert_same(decide("smbr", market(), (37,))[0], decide("smbr", market())[0])
