import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from edgeproof.models.anfis import ANFISRegressor, subtractive_clusters


def plain_clusters(X, radii):
    points = X / np.ptp(X, axis=0) / radii
    distances = cdist(points, points)
    potentials = np.exp(-4 * distances**2).sum(axis=1)
    first, centres = potentials.max(), []
    while (share := potentials.max() / first) >= 0.15:
        row = potentials.argmax()
        if share > 0.5 or distances[row, centres].min() + share >= 1:
            centres.append(row)
            potentials -= potentials[row] * np.exp(-4 * (distances[row] / 1.5) ** 2)
        else:
            potentials[row] = 0
    return X[centres]


@pytest.mark.parametrize("seed", range(10))
def test_clusters_against_longhand(seed):
    random = np.random.default_rng(seed)
    X, radii = random.normal(size=(200, 3)) * [1, 50, 1e-3], random.uniform(0.25, 0.7, 3)
    assert_array_equal(subtractive_clusters(X, radii), plain_clusters(X, radii))


def test_planted_clusters_in_a_long_periodic_history():
    planted = np.array([[0, 0], [10, 0], [0, 10], [10, 10]])
    X = np.tile(planted, (100_000, 1)) + np.random.default_rng(0).normal(0, 0.3, (400_000, 2))
    centres = subtractive_clusters(X, 0.3)
    assert len(centres) == 4
    assert cdist(planted, centres).min(axis=1).max() < 0.2
    assert_array_equal(subtractive_clusters(X, 0.3), centres)


def test_the_number_of_clusters_is_capped():
    assert len(subtractive_clusters(np.random.default_rng(0).random((300, 4)), 0.01)) == 32
    assert_array_equal(subtractive_clusters(np.ones((9, 2)), 0.5), [[1, 1]])


def test_each_cluster_starts_a_rule_as_wide_as_its_influence():
    X, radii = np.random.default_rng(0).normal(size=(200, 2)), np.array([0.3, 0.6])
    model = ANFISRegressor(rules="subtractive", radius=radii, epochs=1).fit(X, X[:, 0])
    assert_allclose(model.centres_.T, subtractive_clusters(X, radii))
    assert_allclose(np.exp(-4 * (model.widths_.T / np.ptp(X, axis=0) / radii) ** 2), 0.5)
