import numpy as np
import pandas as pd
import pytest
from arch import arch_model

from edgeproof.models.generative import MODELS
from edgeproof.models.generative.naive import Naive
from edgeproof.models.generative.volatility import HALF_LIVES, Volatility

QUICK = {"qgen": {"epochs": 10}, "lstm": {"epochs": 3}}


def garch(rows, seed=0):
    """Changes, and their true deviations."""
    random = np.random.default_rng(seed)
    changes, variances = random.standard_t(8, rows) * np.sqrt(6 / 8), np.ones(rows + 1)
    for row in range(rows):
        changes[row] *= np.sqrt(variances[row])
        variances[row + 1] = 0.02 + 0.08 * changes[row] ** 2 + 0.9 * variances[row]
    return changes[:, None], np.sqrt(variances[:-1])


@pytest.mark.parametrize("name", MODELS)
def test_every_model_has_bands_of_todays_width_after_a_break(name):
    sizes = np.repeat([[1, 5], [5, 1]], [1000, 150], axis=0)
    changes = sizes * np.random.default_rng(0).normal(size=(1150, 2))
    levels = changes.cumsum(axis=0)
    model = MODELS[name](**QUICK.get(name, {})).fit(levels)
    low, high = model.forecast(levels, 10, [0.05, 0.95], 1000)[:, -1]
    np.testing.assert_allclose(high - low, 2 * 1.645 * np.sqrt(10) * sizes[-1], rtol=0.25)


def test_the_forecast_tracks_a_true_garch_and_archs_fit_of_it():
    changes, truth = garch(3000)
    scaled = Volatility().fit(changes).scale(changes)[0]
    ours = (changes / scaled)[:, 0] * np.sqrt(np.mean(changes**2))
    peer = arch_model(changes[:, 0], mean="Zero").fit(disp="off").conditional_volatility
    assert np.corrcoef(ours, peer)[0, 1] > 0.97
    assert np.var(np.log(ours / truth)) < 0.1 * np.var(np.log(truth))


def test_the_averages_are_exponential_and_see_only_the_past():
    changes = np.random.default_rng(0).uniform(-1, 1, (2000, 1))
    model = Volatility().fit(changes)
    scaled, state = model.scale(changes)
    squares = pd.Series(changes[:, 0] ** 2) / model.typical_[0] ** 2
    expected = [squares.ewm(halflife=life).mean().iloc[-1] for life in HALF_LIVES]
    np.testing.assert_allclose(state[0, :-1], expected, rtol=1e-6)
    np.testing.assert_array_equal(model.scale(changes[:700])[0], scaled[:700])


def test_paths_carry_volatility_as_the_history_did():
    changes = garch(1500)[0]
    model = Volatility().fit(changes)
    scaled, state = model.scale(changes)[0], model.scale(changes[:1400])[1]
    np.testing.assert_allclose(model.carry(state, scaled[None, 1400:])[0], changes[1400:], rtol=0.1)
    levels = changes.cumsum(axis=0)
    sizes = np.abs(np.diff(Naive().fit(levels).sample(levels, 60, 2000)[..., 0]))
    assert np.corrcoef(sizes[:, -2], sizes[:, -1])[0, 1] > 0.05


@pytest.mark.parametrize("kind", ["peg", "bad print", "rare steps"])
def test_awkward_histories_give_paths_of_a_sane_size(kind):
    random = np.random.default_rng(0)
    changes = random.normal(size=1000)
    if kind == "peg":
        changes[:800], changes[800] = 0, 20
    elif kind == "bad print":
        changes[700:702] = 300, -300
    else:
        changes = np.sign(changes) * (random.random(1000) < 0.02)
    levels = changes.cumsum()[:, None]
    paths = Naive().fit(levels).sample(levels, 1000, 200)
    assert np.abs(np.diff(paths[:, :10], axis=1)).max() <= 1.5 * np.abs(changes).max()
    assert np.quantile(np.abs(paths[:, -1] - levels[-1]), 0.9) < 4 * np.sqrt(1000) * changes.std()
