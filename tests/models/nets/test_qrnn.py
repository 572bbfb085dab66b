import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from edgeproof.errors import InputError
from edgeproof.models.nets.qrnn import QRNNRegressor, bin_edges, word_amplitudes

SMALL = {"work_qubits": 1, "word_bits": 1, "stages": 1, "epochs": 2}


def problem(rows=1500):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 8))
    return X, X[:, -1] + 0.3 * random.normal(size=rows)


@parametrize_with_checks([QRNNRegressor(**SMALL)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_bins_have_equal_counts():
    values = np.random.default_rng(0).standard_t(3, 800)
    assert_array_equal(np.bincount(np.searchsorted(bin_edges(values, 8), values)), [100] * 8)


def test_a_common_value_does_not_swallow_its_neighbours():
    values = np.repeat([-1.0, 0.0, 1.0], [5, 90, 5])
    assert len(set(np.searchsorted(bin_edges(values, 4), values))) == 3


def test_a_value_between_two_knots_is_a_superposition_of_their_words():
    found = word_amplitudes(np.array([-9, -1, 0.5, 4]), np.array([-5.0, -1, 1, 5]))
    assert_allclose(found, [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0.25, 0.75, 0], [0, 0, 0.25, 0.75]])


def test_the_forecast_is_the_mean_of_the_bins_in_the_units_of_the_target():
    X, y = problem()
    y = 50 + 10 * y
    model = QRNNRegressor(random_state=0).fit(X[:1000], y[:1000])
    means = np.sort(y[:1000]).reshape(4, -1).mean(axis=1)
    assert_allclose(model.predict(X), model.bin_chances(X) @ means)
    assert model.score(X[1000:], y[1000:]) > 0.6
    right = model.bin_chances(X)[np.arange(1500), np.searchsorted(model.target_edges_, y)]
    assert -np.log(right[1000:]).mean() < 0.8 * np.log(4)


def test_the_seed_decides_the_forecast_and_the_split_of_rows_does_not():
    X, y = problem(300)
    first, again, other = (QRNNRegressor(epochs=2, random_state=s).fit(X, y) for s in (0, 0, 1))
    pieces = [again.predict(piece) for piece in np.split(X, [1, 2, 70, 201])]
    assert_array_equal(np.concatenate(pieces), first.predict(X))
    assert not np.allclose(other.predict(X), first.predict(X))


def test_constant_inputs_or_targets():
    X, y = problem(100)
    model = QRNNRegressor(epochs=2, random_state=0)
    assert_allclose(model.fit(X, np.full(100, 3.0)).predict(X), 3.0)
    forecasts = model.fit(np.zeros_like(X), y).predict(1e300 * X)
    assert y.min() < forecasts.min() == forecasts.max() < y.max()


@pytest.mark.parametrize(
    ("settings", "columns", "message"),
    [
        ({"work_qubits": 7}, 8, "9 qubits. Use at most 8"),
        ({"work_qubits": 40}, 8, "from 1 to 7"),
        ({"order": 4}, 8, "order is 4"),
        ({"stages": 1.5}, 8, "whole number"),
        ({"learning_rate": np.nan}, 8, "learning_rate is nan"),
        ({}, 257, "at most 256"),
    ],
)
def test_limits(settings, columns, message):
    with pytest.raises(InputError, match=message):
        QRNNRegressor(**settings).fit(np.zeros((9, columns)), np.arange(9))
