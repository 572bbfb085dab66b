from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from edgeproof.errors import InputError
from edgeproof.models.qfuzzy import FuzzySeries, QFuzzyRegressor
from edgeproof.models.qga import QGARegressor
from edgeproof.search.pareto import nearest_the_ideal


def linear(count=2000, seed=0):
    random = np.random.default_rng(seed)
    rows = random.standard_normal((count, 12))
    return rows, 0.45 * rows[:, 5] - 0.2 * rows[:, 1] + random.standard_normal(count)


@parametrize_with_checks(
    [QGARegressor(10, 40), QFuzzyRegressor(order=1, population=4, generations=2)]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [QGARegressor, QFuzzyRegressor])
class TestBoth:
    def test_rows_can_be_split_anyhow(self, kind):
        rows, targets = linear(300)
        model = kind(generations=20, random_state=0).fit(rows, targets)
        singly = [model.predict(row[None])[0] for row in rows]
        assert_array_equal(model.predict(np.asfortranarray(rows)), singly)

    def test_constants_give_the_mean(self, kind):
        rows, targets = linear(100)
        model = kind(generations=3, random_state=0)
        assert_allclose(model.fit(rows, np.full(100, 0.1)).predict(rows), 0.1)
        flat = np.full_like(rows, 0.1)
        assert_allclose(model.fit(flat, targets).predict(flat), targets.mean())


@pytest.mark.parametrize("seed", range(3))
def test_qga_evolves_the_least_squares_rule_in_any_units(seed):
    rows, targets = linear(seed=seed)
    units = np.geomspace(1e-3, 1e3, 12)
    # The peer gets plain units, because it drops a column a millionth the size of another.
    peer = LinearRegression().fit(rows, targets)
    rows, targets = (rows + 3) * units, targets + 7
    model = QGARegressor(random_state=seed).fit(rows, targets)
    assert_allclose(model.coef_ * units, peer.coef_, atol=0.01)
    assert model.history_[-1] == pytest.approx(1 - model.score(rows, targets))


@pytest.mark.parametrize("seed", range(3))
def test_qga_gains_on_new_rows_over_as_many_random_rules(seed):
    (rows, targets), later = linear(seed=seed), linear(seed=seed + 10)
    evolved = QGARegressor(30, 299, random_state=seed).fit(rows, targets)
    guessed = QGARegressor(9000, 0, random_state=seed).fit(rows, targets)
    assert evolved.score(*later) > guessed.score(*later) + 0.1


def test_the_fuzzy_series_equals_its_definition_written_longhand():
    random = np.random.default_rng(0)
    past, targets = 2 * random.standard_normal((60, 2)), random.standard_normal(60)
    series = FuzzySeries.learn(past, targets, np.array([1.0, -2, 0]))

    def grades(values):
        return np.array([np.interp(values, [-3.5, -1, 0.5, 3], peak) for peak in np.eye(4)])

    groups = np.array([a * b for a, b in product(grades(past[:, 0]), grades(past[:, 1]))])
    assert_allclose(series.relations, groups @ grades(targets).T, atol=1e-12)

    def learned(values):
        centroids = grades(values) @ values / grades(values).sum(axis=1)
        return (groups @ grades(values).T @ centroids / (groups.sum(axis=1) + 10)) @ groups

    assert_allclose(series.forecast(past), learned(targets) + learned(targets - learned(targets)))


@pytest.mark.parametrize("seed", range(3))
def test_qfuzzy_gains_on_new_rows_over_equal_intervals(seed):
    random = np.random.default_rng(seed)
    rows = random.standard_normal((6000, 1))
    targets = np.where(np.abs(rows[:, 0] - 0.6) < 0.4, 1.0, -0.3) + random.normal(0, 0.5, 6000)
    early, later = slice(3000), slice(3000, None)
    model = QFuzzyRegressor(random_state=seed).fit(rows[early], targets[early])
    equal = FuzzySeries.learn(rows[early], targets[early], np.array([-3.0, -1, 1, 3]))
    placed, unplaced = model.predict(rows[later]), equal.forecast(rows[later])
    assert np.mean((placed - targets[later]) ** 2) < 0.85 * np.mean(
        (unplaced - targets[later]) ** 2
    )


@pytest.mark.parametrize("order", [2, 4])
def test_qfuzzy_reads_the_telling_columns_and_no_more(order):
    model = QFuzzyRegressor(order=order, generations=1, random_state=0).fit(*linear())
    assert model.columns_.tolist() == [1, 5]


def test_qfuzzy_judges_intervals_on_later_rows():
    rows = np.random.default_rng(0).standard_normal((900, 1))
    reversing = rows[:, 0] * np.repeat([1, 1, -1], 300)
    model = QFuzzyRegressor(generations=3, random_state=0).fit(rows, reversing)
    assert model.front_[:, 1].min() > 0.6


def test_the_compromise_is_the_knee_of_the_front():
    assert nearest_the_ideal(np.array([[0.90, 0.5], [0.901, 0.42], [0.91, 0.4]])) == 1


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (QFuzzyRegressor(intervals=30, order=6), "Lower either"),
        (QFuzzyRegressor(intervals=1), "intervals is 1"),
        (QGARegressor(bits=0), "bits is 0"),
        (QGARegressor(largest_weight=0), "largest_weight"),
    ],
)
def test_bad_settings_are_refused(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(*linear(30))
