from functools import cache
from itertools import pairwise

import jax
import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from edgeproof.errors import InputError
from edgeproof.models.nets import (
    CNNLSTMRegressor,
    DLNNGARegressor,
    DRCNNRegressor,
    GRUCNNRegressor,
)
from edgeproof.models.nets.estimator import NetRegressor

NETS = [DLNNGARegressor, DRCNNRegressor, CNNLSTMRegressor, GRUCNNRegressor]


class GradientAlone(NetRegressor):
    untrained_net = DLNNGARegressor.untrained_net


def small(net, **settings):
    quick = {"width": 8, "epochs": 15, "batch_size": 16, "learning_rate": 0.01, "random_state": 0}
    return net(**quick | ({"generations": 5} if net is DLNNGARegressor else {}) | settings)


def rows(count, seed=0):
    random = np.random.default_rng(seed)
    features = random.standard_normal((count, 4))
    return features, features[:, -1] - features[:, -2] + 0.3 * random.standard_normal(count)


@cache
def fitted(net):
    return small(net).fit(*rows(300))


@parametrize_with_checks(
    [small(net, epochs=30, patience=30) if net is CNNLSTMRegressor else small(net) for net in NETS]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("net", NETS)
class TestEveryNet:
    def test_predicts_the_same_bits_however_rows_are_split(self, net):
        features, _ = rows(200, seed=1)
        pieces = [fitted(net).predict(features[a:b]) for a, b in pairwise([0, 1, 2, 7, 110, 200])]
        np.testing.assert_array_equal(np.concatenate(pieces), fitted(net).predict(features))

    def test_the_seed_decides_the_fit(self, net):
        features, targets = rows(300)
        same, other = (small(net, random_state=s).fit(features, targets) for s in (0, 1))
        np.testing.assert_array_equal(same.predict(features), fitted(net).predict(features))
        assert (other.predict(features) != same.predict(features)).any()

    def test_every_array_of_weights_learns(self, net):
        start = small(net, learning_rate=1e-20, epochs=1).fit(*rows(300)).net_
        moves = jax.tree.map(lambda a, b: np.abs(np.subtract(a, b)).max(), start, fitted(net).net_)
        assert min(jax.tree.leaves(moves)) > 1e-3

    def test_constant_data_gives_finite_forecasts(self, net):
        features, targets = rows(50)
        assert (small(net).fit(features, np.full(50, 2.0)).predict(features) == 2).all()
        assert np.isfinite(small(net).fit(np.ones((50, 4)), targets).predict(features)).all()

    def test_a_refit_on_another_number_of_rows_compiles_nothing(self, net, caplog):
        fitted(net).predict(rows(3)[0])
        with jax.log_compiles():
            small(net, epochs=2).fit(*rows(777)).predict(rows(130)[0])
            assert "Compiling" not in caplog.text
            jax.jit(lambda x: x + 1)(1.0)
            assert "Compiling" in caplog.text


def test_gates_close_on_the_inputs_that_do_not_matter():
    random = np.random.default_rng(0)
    features = random.standard_normal((3000, 4))
    targets = 0.5 * np.abs(features[:, 1]) + random.standard_normal(3000)
    gates = np.ravel(small(GradientAlone).fit(features, targets).net_.gates)
    assert gates[1] > 2 * np.delete(gates, 1).max()


@pytest.mark.parametrize("seeding", ["one", "all"])
def test_the_ga_gains_on_unseen_rows_after_a_change_of_regime(seeding):
    features, targets = rows(1000)
    targets[800:] *= 0.3
    later, truth = rows(2000, seed=1)
    evolved = small(DLNNGARegressor, generations=100, seeding=seeding).fit(features, targets)
    # The same net before the GA, from the same seed.
    plain = small(GradientAlone).fit(features, targets)
    np.testing.assert_array_equal(plain.validation_losses_, evolved.validation_losses_)
    assert evolved.search_.loss < evolved.gradient_loss_
    errors = [np.mean((model.predict(later) - 0.3 * truth) ** 2) for model in (evolved, plain)]
    assert errors[0] < 0.8 * errors[1]


def test_the_loss_that_the_ga_reports_is_that_of_the_forecasts():
    features, targets = rows(300)
    model = fitted(DLNNGARegressor)
    errors = 0.5 * ((model.predict(features) - targets) / targets.std()) ** 2
    assert model.search_.loss == pytest.approx(
        (errors[:240].mean() + errors[240:].mean()) / 2, 1e-4
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"channels": 3}, "whole steps"), ({"width": 0}, "width is 0"), ({"seeding": "al"}, "'all'")],
)
def test_refuses_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        DLNNGARegressor(**settings).fit(*rows(20))
