import numpy as np
import pytest
from scipy.stats import dirichlet_multinomial, multinomial

from edgeproof.models.generative.dependence import chance_of_dependence


def chance(bins):
    return chance_of_dependence(bins[:-1], bins[1:])


def quartiles(changes):
    return 4 * changes.argsort(axis=0).argsort(axis=0) // len(changes)


def test_one_series_gives_the_posterior_of_scipys_distributions():
    bins = np.cumsum(np.random.default_rng(0).choice(3, (200, 1), p=[0.5, 0.25, 0.25]), axis=0) % 3
    table = np.zeros((3, 3), dtype=int)
    np.add.at(table, (bins[:-1, 0], bins[1:, 0]), 1)
    shares = table.sum(axis=0) / table.sum()
    totals = table.sum(axis=1)
    plain = multinomial.pmf(table, totals, shares).prod()
    dependent = [
        dirichlet_multinomial.pmf(table, 3 * 4**k * shares, totals).prod() for k in range(6)
    ]
    odds = np.mean(dependent) / plain / 100
    assert chance(bins) == pytest.approx(odds / (1 + odds))


@pytest.mark.parametrize(("rows", "series"), [(30, 2), (250, 2), (2000, 2), (500, 5)])
def test_noise_never_makes_dependence_likely(rows, series):
    """Shocks on the same date are correlated, which says nothing of the next."""
    random = np.random.default_rng(rows)
    for _ in range(200 // series):
        changes = random.normal(size=(rows, series)) + random.normal(size=(rows, 1))
        assert chance(quartiles(changes)) < 0.2


@pytest.mark.parametrize(
    "effect", [lambda x, y: 0.25 * x, lambda x, y: 0.4 * abs(x), lambda x, y: 0.3 * np.sign(x * y)]
)
def test_a_weak_lead_of_any_shape_is_all_but_certain(effect):
    changes = np.random.default_rng(0).normal(size=(3000, 3))
    changes[1:, 2] += effect(changes[:-1, 0], changes[:-1, 1])
    assert chance(quartiles(changes)) > 0.99


def test_a_lone_step_or_a_constant_series_leaves_the_prior():
    assert chance(np.array([[0, 1], [1, 0]])) == pytest.approx(1 / 101)
    assert chance(np.zeros((50, 2), dtype=int)) == pytest.approx(1 / 101)
