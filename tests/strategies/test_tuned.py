import numpy as np
import pytest

import edgeproof
from edgeproof.strategies.registry import strategy_named
from markets import bars, echoing

ROWS = 8000


def hit_rates(market, specs):
    return [
        trial["hit_rate"]
        for trial in edgeproof.run({"bond": market}, specs, spread=0, jobs=1).trials
    ]


@pytest.mark.parametrize(
    ("name", "coefficient", "lag"),
    [("adaboost-ga", 0.45, 3), ("svm-ga", -0.45, 2), ("anfis-qga", -0.45, 1)],
)
def test_an_echo_is_found(name, coefficient, lag):
    assert hit_rates(echoing(2 * ROWS, coefficient, lag), name)[0] >= 0.58


@pytest.mark.parametrize("name", ["adaboost-ga", "svm-ga", "anfis-qga"])
def test_a_random_walk_gives_a_coin(name):
    (rate,) = hit_rates(echoing(2 * ROWS, seed=1), name)
    assert abs(rate - 0.5) < 3.3 * 0.5 / np.sqrt(ROWS)


def test_svm_ga_finds_a_pattern_that_logistic_cannot_see():
    returns = np.random.default_rng(0).standard_normal(2 * ROWS)
    for bar in range(2, len(returns)):
        returns[bar] += 0.5 * np.sign(returns[bar - 1] * returns[bar - 2])
    svm, logistic = hit_rates(bars(100 * np.cumprod(1 + returns / 1000)), ["svm-ga", "logistic"])
    assert svm >= 0.58
    assert svm > logistic + 0.05


@pytest.mark.parametrize("name", ["adaboost-ga", "svm-ga", "anfis-qga"])
def test_the_search_curve_is_shown_and_never_rises(name, monkeypatch):
    family, shown = strategy_named(name), []
    diagnostics = family.diagnostics
    monkeypatch.setattr(
        family, "diagnostics", lambda self: shown.extend(diagnostics(self)) or shown
    )
    hit_rates(echoing(700, 0.45), f"{name}:generations=3,population=4,lags=2")
    (losses,) = shown[0].lines.values()
    assert len(losses) == 4
    assert losses == sorted(losses, reverse=True)
