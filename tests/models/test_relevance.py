import numpy as np

from edgeproof.models.relevance import Relevance


def test_sizes_and_products_count_though_neither_correlates():
    random = np.random.default_rng(0)
    X = random.standard_normal((2000, 10))
    X[:, 0] = 1
    y = np.abs(X[:, 7]) + 0.4 * np.sign(X[:, 2] * X[:, 5]) + random.standard_normal(2000)
    ranking = Relevance(X).ranking(y)
    assert (ranking[0], set(ranking[1:3]), ranking[-1]) == (7, {2, 5}, 0)
