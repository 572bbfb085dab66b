import equinox as eqx
import jax.numpy as jnp
import numpy as np
import pytest

from edgeproof.errors import InputError
from edgeproof.models.nets.training import apply, train

SETTINGS = {"epochs": 30, "learning_rate": 0.05, "batch_size": 16, "patience": 3, "seed": 0}
SLOPES = np.array([1.0, -2.0, 0.5])
traces = []


class Line(eqx.Module):
    slopes: jnp.ndarray


def line(net, inputs):
    traces.append(inputs.shape)
    return inputs @ net.slopes


def squared(net, inputs, targets):
    return (line(net, inputs) - targets) ** 2


def rows(count):
    inputs = np.random.default_rng(0).standard_normal((count, 3))
    return inputs, inputs @ SLOPES


def fitted(inputs, targets, **settings):
    return train(Line(jnp.zeros(3)), squared, inputs, targets, **SETTINGS | settings)


def test_recovers_planted_slopes():
    np.testing.assert_allclose(fitted(*rows(700)).net.slopes, SLOPES, atol=0.01)


def test_stops_on_the_latest_rows_and_keeps_the_best_net():
    inputs, targets = rows(100)
    targets[80:] *= -1
    result = fitted(inputs, targets)
    assert len(result.validation_losses) == 1 + SETTINGS["patience"]
    assert result.training_losses[-1] < result.training_losses[0]
    kept = np.mean((inputs[80:] @ np.asarray(result.net.slopes) - targets[80:]) ** 2)
    assert kept == pytest.approx(result.validation_losses[0], rel=1e-5)


def test_padding_counts_for_nothing():
    inputs, targets = rows(705)
    result = fitted(inputs, targets, epochs=1, learning_rate=1e-12)
    assert result.training_losses[0] == pytest.approx(np.mean(targets[:564] ** 2), rel=1e-5)
    assert result.validation_losses[0] == pytest.approx(np.mean(targets[564:] ** 2), rel=1e-5)


def test_a_refit_on_another_number_of_rows_compiles_nothing():
    apply(line, fitted(*rows(50)).net, rows(5)[0])
    assert traces
    traces.clear()
    for count in (1, 333, 2000):
        net = fitted(*rows(count), epochs=2, learning_rate=0.01, seed=count).net
        assert apply(line, net, rows(count - 1)[0]).shape == (count - 1,)
    assert traces == []


def test_refuses_bad_settings_and_a_loss_that_is_never_finite():
    inputs, targets = rows(50)
    with pytest.raises(InputError, match="batch_size is 0"):
        fitted(inputs, targets, batch_size=0)
    with pytest.raises(InputError, match="not finite"):
        fitted(inputs, targets * np.nan)
