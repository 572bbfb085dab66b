import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import zscore
from sklearn.metrics import pairwise_kernels
from sklearn.model_selection import TimeSeriesSplit
from sklearn.svm import SVR
from sklearn.utils.estimator_checks import parametrize_with_checks

from edgeproof.errors import InputError
from edgeproof.models import svm_ga
from edgeproof.models.svm_ga import STARTS, Candidate, SVMGARegressor


def noisy(count, shape=lambda X: X[:, 0] * X[:, 1], noise=0.5, seed=0):
    random = np.random.default_rng(seed)
    X = random.standard_normal((count, 3))
    return X, shape(X) + noise * random.standard_normal(count)


def small(**settings):
    return SVMGARegressor(population=4, generations=1, random_state=0, **settings)


@parametrize_with_checks([small()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("shape", [lambda X: X[:, 0], lambda X: X[:, 0] * X[:, 1]])
def test_the_loss_and_the_forecasts_are_those_of_a_plain_svr(shape):
    X, y = map(zscore, noisy(300, shape))
    model = small().fit(X, y)
    read = np.column_stack(
        [X[:, i] if i == j else np.tanh(X[:, i]) * np.tanh(X[:, j]) for i, j in model.terms_]
    )

    def centred(train, test):
        plain = SVR(**model.best_params_).fit(read[train], y[train])
        return plain.predict(read[test]) + np.mean(y[train] - plain.predict(read[train]))

    folds = list(TimeSeriesSplit(5).split(X))[-2:]
    error = np.mean([(centred(train, test) - y[test]) ** 2 for train, test in folds])
    assert_allclose(model.history_[-1], error * (1 + 4 * read.shape[1] / 100), rtol=0.01)
    assert_allclose(model.predict(X), centred(slice(None), slice(None)), atol=0.01)


def test_skewed_noise_is_forecast_at_its_mean_and_not_its_median():
    X, noise = noisy(600, lambda X: 0)
    y = np.exp(2 * noise)
    assert np.median(y) < 0.7 * y.mean()
    assert small().fit(X, y).predict(X).mean() == pytest.approx(y.mean())


def test_only_the_input_that_matters_is_read():
    X, y = noisy(600, lambda X: np.abs(X[:, 1]))
    assert small().fit(X, y).terms_.tolist() == [[1, 1]]


@pytest.mark.parametrize("seed", range(2))
def test_a_faint_product_of_two_signs_is_found_among_heavy_tailed_inputs(seed):
    random = np.random.default_rng(seed)
    X = random.standard_t(3, (6000, 12))
    effect = 0.3 * np.sign(X[:, 2] * X[:, 5])
    y = effect + random.standard_normal(6000)
    model = SVMGARegressor(random_state=seed).fit(X[:3000], y[:3000])
    assert model.terms_[0].tolist() == [2, 5]
    assert model.score(X[3000:], effect[3000:]) > 0.55


@pytest.mark.parametrize("seed", range(3))
def test_the_search_beats_each_of_its_starts_out_of_sample(seed):
    X, y = map(zscore, noisy(2300, lambda X: np.sin(3 * X[:, 0]), noise=0.2, seed=seed))
    tuned = SVMGARegressor(random_state=seed).fit(X[:300], y[:300]).score(X[300:], y[300:])
    for genes in STARTS:
        start = Candidate.of(genes, 3)
        read = X[:, : start.inputs]
        machine = SVR(**start.settings()).fit(read[:300], y[:300])
        margin = 0.1 if start.inputs == 3 else 0.01  # the noise allows 0.93
        assert tuned > machine.score(read[300:], y[300:]) + margin


def test_a_long_history_is_read_at_its_end_alone():
    X, y = noisy(50_000)
    changed = np.r_[-y[:47_000], y[47_000:]]
    cv = [(np.arange(49_900), np.arange(49_900, 50_000))]
    first, second = (small(max_rows=400, cv=cv).fit(X, targets) for targets in (y, changed))
    assert first.machine_.shape_fit_[0] == 400
    assert_array_equal(first.history_, second.history_)
    assert_array_equal(first.predict(X[:50]), [second.predict(row[None])[0] for row in X[:50]])


def test_constant_inputs_and_targets():
    X, y = noisy(60)
    assert np.isfinite(small().fit(0 * X, y).predict(X)).all()
    assert_allclose(small().fit(X, np.full(60, 3.0)).predict(X), 3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cv": [(np.arange(10, 20), np.arange(10))]}, "after all its training"),
        ({"cv": [(np.arange(10), np.arange(10, 21))]}, "within the 20 rows"),
        ({"cv": []}, "at least one fold"),
        ({"cv": 5}, "pairs"),
        ({"max_rows": 20_001}, "max_rows"),
        ({"selection": "lottery"}, "selection"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        small(**settings).fit(*noisy(20))


@pytest.mark.parametrize("genes", [*svm_ga.STARTS[:3], svm_ga.UPPER])
def test_the_searchs_kernels_are_scikit_learns(genes):
    rows, others = np.split(np.random.default_rng(0).standard_t(1, (90, 3)), [50])
    candidate = svm_ga.Candidate.of(genes, 3)
    expected = pairwise_kernels(
        rows, others, candidate.kernel, filter_params=True, **candidate.settings()
    )
    found = svm_ga._kernel(candidate, rows, others)
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12)
