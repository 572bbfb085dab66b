"""Quick versions of `python -m benchmarks forecasters`, and the tilt."""

import numpy as np
import pytest

from benchmarks.evidence.forecasters import NON_LINEAR, one_sidedness
from benchmarks.planted import Case, share_found
from edgeproof.strategies.bond_forecaster import tilt
from markets import bars


@pytest.mark.usefixtures("real_data")
@pytest.mark.parametrize(("effect", "stretches"), [("size", [0]), ("two lags", [0, 1])])
@pytest.mark.parametrize("name", NON_LINEAR)
def test_half_of_a_planted_effect_is_found_in_real_returns(name, effect, stretches):
    assert share_found(name, [Case(effect, "bund", stretch) for stretch in stretches]) >= 0.5


@pytest.mark.usefixtures("real_data")
@pytest.mark.parametrize("effect", ["linear", "size"])
def test_anfis_finds_most_of_a_planted_effect_at_its_defaults(effect):
    assert share_found("anfis", [Case(effect, "bund", 0), Case(effect, "eurusd_m1_2017", 0)]) >= 0.6


def test_a_slight_drift_does_not_decide_the_side():
    returns = 0.07 + np.random.default_rng(0).standard_t(4, 3000)
    names = ["qfuzzy:lags=1", "svm-ga:generations=1,population=4"]
    shares = one_sidedness(bars(100 * np.cumprod(1 + returns / 1000)), names, seed=0)
    assert max(shares.values()) < 0.8


@pytest.mark.parametrize(
    ("forecasts", "shift"),
    [
        ([1, 2, 3, 4, 5, 6], 2.5),
        ([-6, -5, -4, -3, -2, 1], -2.5),
        ([-3, -2, -1, 4, 5, 6], 0),
        ([-1, -1, -1, -1, -1, 3], 0),
        ([1, 1, 1, 1, 1, 3], 2),
        ([2, 2, 2, 2, 2, 2], 0),
    ],
)
def test_the_tilt_leaves_about_a_third_on_each_side(forecasts, shift):
    assert tilt(np.array(forecasts, dtype=float), np.resize([1.0, -1.0], 6)) == shift


def test_a_lean_that_clearly_pays_is_kept():
    forecasts, noise = np.linspace(1, 2, 400), np.resize([1.0, -1.0], 400)
    assert tilt(forecasts, noise + 0.25) == 0
    assert tilt(forecasts, noise + 0.15) == pytest.approx(4 / 3, abs=0.01)


def test_a_lopsided_effect_keeps_its_lean_without_any_drift():
    forecasts = np.repeat([-0.1, -0.05, 0.675], [900, 900, 200])
    assert tilt(forecasts, forecasts + np.resize([1.0, -1.0], 2000)) == 0
    assert tilt(forecasts, np.resize([1.0, -1.0], 2000)) == pytest.approx(-0.075)


def test_boosting_takes_both_sides_of_the_bund(real_data):
    (share,) = one_sidedness(real_data / "bonds" / "bund_1h.parquet", ["boosting"], 0).values()
    assert share < 0.9
