import subprocess
import sys

import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import norm
from sklearn.base import clone
from statsmodels.tsa.api import VAR as PeerVAR

from edgeproof.errors import InputError
from edgeproof.models.generative import MODELS, lstm, var
from edgeproof.models.generative.linear import Linear
from edgeproof.models.generative.naive import Naive
from edgeproof.models.generative.neighbours import Neighbours
from edgeproof.models.generative.var import VAR
from memory import peak_bytes

RIVALS = ["naive", "var", "lstm"]


def planted(seed, dates=800, lag=2):
    random = np.random.default_rng(seed)
    changes = random.normal(size=(dates, 2)) @ [[1, 0.8], [0, 0.6]] + [0.1, -0.05]
    for row in range(lag, dates):
        changes[row] += changes[row - lag] @ [[0.5, 0.3], [-0.2, 0.1]]
    return changes.cumsum(axis=0) * [1, 1e-3]


@pytest.mark.parametrize("lag", [1, 3, 12, 45])
def test_var_agrees_with_statsmodels(lag, monkeypatch):
    monkeypatch.setattr(var, "_CELLS_AT_ONCE", 20_000)  # so that it works in pieces
    levels = planted(lag, 1300, lag)
    changes = np.diff(levels, axis=0)
    model, peer = VAR(volatility=False).fit(levels), PeerVAR(changes).fit(maxlags=50, ic="aic")
    assert model.lags_ == peer.k_ar >= lag
    central = levels[-1] + peer.forecast(changes, 60).cumsum(axis=0)
    responses = peer.ma_rep(59).cumsum(axis=0)
    variance = np.einsum("sij,jk,sik->si", responses, peer.sigma_u, responses).cumsum(axis=0)
    # Paths that use each residual once at every step have the exact mean.
    paths = model.sample(levels, 60, len(model.residuals_))
    np.testing.assert_allclose(paths.mean(axis=0), central, rtol=1e-8)
    np.testing.assert_allclose(model.covariance_ * np.outer(*[model.scale_] * 2), peer.sigma_u)
    upper = (model.forecast(levels, 60, [0.9])[0] - central) / np.sqrt(variance)
    np.testing.assert_allclose(upper, norm.ppf(0.9), atol=0.12)


def test_var_fill_is_the_gaussian_conditional_mean():
    levels = planted(0, 200)
    levels[50:60, 0] = levels[55:63, 1] = levels[120:123] = levels[-3:, 0] = np.nan
    model = VAR(max_lags=3)
    filled = model.fill(levels)
    assert model.lags_ >= 2
    steps = len(levels) - 1
    recursion = np.eye(2 * steps)
    for lag, block in enumerate(model.coefficients_, 1):
        recursion -= np.kron(np.eye(steps, k=-lag), block)
    response = np.kron(np.tri(steps), np.diag(model.scale_)) @ np.linalg.inv(recursion)
    mean = (levels[0] + np.outer(np.arange(1, steps + 1), model.mean_)).ravel()
    mean += response @ np.tile(model.intercept_, steps)
    covariance = response @ np.kron(np.eye(steps), model.covariance_) @ response.T
    cells = levels[1:].ravel()
    seen = ~np.isnan(cells)
    surprise = np.linalg.solve(covariance[seen][:, seen], (cells - mean)[seen])
    expected = (mean + covariance[:, seen] @ surprise).reshape(steps, 2)
    np.testing.assert_allclose(filled[1:-3], expected[:-3], rtol=1e-6, atol=1e-9)


def test_var_needs_memory_for_its_history_and_not_for_every_lag_or_pair_of_series(monkeypatch):
    monkeypatch.setattr(var, "_CELLS_AT_ONCE", 50_000)
    levels = np.random.default_rng(0).normal(size=(8000, 20)).cumsum(axis=0)
    levels[100:-100:500, 3] = np.nan
    assert peak_bytes(lambda: VAR(max_lags=10).fill(levels)) < 15 * levels.nbytes


@pytest.mark.parametrize("model", [Naive(), VAR(max_lags=1)])
def test_bands_need_little_more_memory_than_their_paths_and_the_shocks(model):
    levels = np.random.default_rng(0).normal(size=(400, 20)).cumsum(axis=0)
    model.fit(levels).forecast(levels, 2, [0.5], 10)
    paths = 500 * 100 * 20 * 8
    assert peak_bytes(lambda: model.forecast(levels, 100, [0.05, 0.95], 500)) < 2.5 * paths


def test_var_takes_constant_and_collinear_series():
    base = planted(1)
    levels = np.column_stack([base, np.full(len(base), 3.0), 2 * base[:, 0] - 1])
    forecast = VAR().fit(levels).forecast(levels, 5, [0.1, 0.5])
    np.testing.assert_allclose(forecast[..., :2], VAR().fit(base).forecast(base, 5, [0.1, 0.5]))
    assert (forecast[..., 2] == 3).all()
    masked = levels.copy()
    masked[100:130, 2:] = masked[300:320] = np.nan
    filled = VAR().fill(masked)
    np.testing.assert_allclose(filled[:300], levels[:300], atol=1e-4)
    np.testing.assert_allclose(filled[:, 3], 2 * filled[:, 0] - 1, atol=1e-4)


@pytest.mark.parametrize("filler", [Linear, Neighbours, VAR])
def test_fills_change_only_inner_gaps(filler):
    levels = planted(2)
    levels[np.random.default_rng(0).random(levels.shape) < 0.1] = np.nan
    levels[:6], levels[-1] = [[np.nan, 0]] * 5 + [[0, 0]], [1, np.nan]
    levels[-2] = 1
    before = levels.copy()
    filled = filler().fill(levels)
    np.testing.assert_array_equal(levels, before)
    np.testing.assert_array_equal(filled[~np.isnan(levels)], levels[~np.isnan(levels)])
    assert np.isnan(filled).sum() == 6
    assert np.isnan(filled[:5, 0]).all()


def test_linear_draws_a_line():
    assert Linear().fill(np.array([[1], [np.nan], [np.nan], [4]])).ravel().tolist() == [1, 2, 3, 4]


def test_naive_central_path_is_exactly_the_last_value():
    levels = planted(3)
    assert (Naive().fit(levels).forecast(levels[:500], 7, [0.5]) == levels[499]).all()


@pytest.mark.parametrize("name", RIVALS)
def test_paths_are_seeded_joint_and_match_the_bands(name):
    levels = planted(4)
    levels[100:110, 0] = levels[-3, 1] = np.nan
    model = MODELS[name](random_state=1).fit(levels)
    paths = model.sample(levels, 4, 3000)
    np.testing.assert_array_equal(paths, clone(model).fit(levels).sample(levels, 4, 3000))
    assert np.corrcoef(paths[:, 0].T)[0, 1] == pytest.approx(0.8, abs=0.06)
    below = (paths < model.forecast(levels, 4, [0.1, 0.5, 0.9])[:, None]).mean(axis=(1, 2, 3))
    np.testing.assert_allclose(below, [0.1, 0.5, 0.9], atol=0.03)


@pytest.mark.parametrize("name", RIVALS)
def test_constant_series_stay_constant_and_bad_input_is_refused(name):
    levels = np.full((100, 2), -0.5)
    model = MODELS[name]().fit(levels)
    assert (model.forecast(levels[:1], 3, [0.05, 0.95]) == -0.5).all()
    assert (model.sample(levels, 3, 5) == -0.5).all()
    with pytest.raises(InputError, match="more history"):
        MODELS[name]().fit(levels[:2])
    with pytest.raises(InputError, match="every series is observed"):
        model.forecast(levels * [1, np.nan], 3, [0.5])


def test_lstm_learns_a_planted_signal():
    levels = planted(5, 1300, lag=1)
    model = lstm.StackedLSTM().fit(levels[:1000])
    central = [model.forecast(levels[:row], 1, [0.5], 256)[0, 0] for row in range(1000, 1300)]
    errors = np.mean((central - levels[1000:]) ** 2, axis=0)
    assert (errors < 0.93 * np.var(np.diff(levels[999:], axis=0), axis=0)).all()


def test_lstm_stack_equals_four_layers_in_turn():
    random = np.random.default_rng(0)
    net, windows = lstm._Net(2, 4, random), jnp.asarray(random.normal(size=(3, 3, 2)))
    signal = windows
    for layer in net.layers:
        signal = jnp.stack([layer(signal[:, : step + 1]) for step in range(3)], axis=1)
    assert len(net.layers) == 4
    np.testing.assert_allclose(lstm._predict(net, windows), net.head(signal[:, -1]), atol=1e-7)


def test_only_lstm_imports_jax():
    code = (
        "import sys; from edgeproof.models.generative import FILLERS, MODELS;"
        "list(FILLERS.values()); MODELS['naive']; sys.exit('jax' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
