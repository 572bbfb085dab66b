import pytest

import edgeproof
from markets import echoing

NAMES = ["qga", "qfuzzy"]


@pytest.mark.parametrize(("lag", "coefficient"), [(1, 0.45), (3, -0.45)])
@pytest.mark.parametrize("name", NAMES)
def test_a_planted_echo_is_found(name, lag, coefficient):
    study = edgeproof.run(echoing(16_000, coefficient, lag), name, spread=0, start=0.5, jobs=1)
    assert study.trials[0]["hit_rate"] > 0.58
    assert "Squared error by generation" in study.report


@pytest.mark.parametrize("name", NAMES)
def test_a_random_walk_is_a_coin(name):
    (trial,) = edgeproof.run(echoing(16_000, seed=1), name, spread=0, start=0.5, jobs=1).trials
    assert abs(trial["hit_rate"] - 0.5) < 3.3 * 0.5 / 8000**0.5


def test_too_many_fuzzy_groups_are_refused_before_any_fit():
    with pytest.raises(edgeproof.InputError, match="Lower either"):
        edgeproof.run(echoing(500), "qfuzzy:intervals=30,order=4", spread=0)
