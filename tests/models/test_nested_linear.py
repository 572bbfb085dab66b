import numpy as np
import pytest
import statsmodels.api as sm

from edgeproof.models.nested import NestedRegressor
from edgeproof.models.nested.linear import lasso_path


def sample(seed, collinear=False):
    """Features and label, then both winsorised and standardised longhand."""
    random = np.random.default_rng(seed)
    # Few distinct values leave nothing to winsorise, so that a sum stays exact.
    features = random.choice([-1.0, 1.0], size=(120, 10))
    features[:, 4:] += random.normal(size=(120, 1)) + 0.5 * random.normal(size=(120, 6))
    if collinear:
        features[:, 3] = features[:, :3].sum(axis=1)
    label = features @ (0.2 * random.normal(size=10)) + random.normal(size=120)
    table = np.column_stack([features, label])
    table = np.clip(table, *np.quantile(table, [0.05, 0.95], axis=0))
    scaled = (table[:, :-1] - table[:, :-1].mean(axis=0)) / table[:, :-1].std(axis=0)
    return features, label, scaled, table[:, -1]


def least_squares(features, label):
    return sm.OLS(label, np.column_stack([np.ones(len(label)), features])).fit()


@pytest.mark.parametrize("collinear", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_stepwise_matches_elimination_in_statsmodels(seed, collinear):
    features, label, scaled, clipped = sample(seed, collinear)
    kept = [column for column in range(10) if not (collinear and column == 3)]
    while ((peer := least_squares(scaled[:, kept], clipped)).pvalues[1:] >= 0.05).any():
        kept.pop(peer.pvalues[1:].argmax())
    ours = NestedRegressor("stepwise").fit(features, label)
    assert np.flatnonzero(ours.t_statistics()).tolist() == kept
    np.testing.assert_allclose(ours.t_statistics()[kept], peer.tvalues[1:])
    np.testing.assert_allclose(ours.predict(features), peer.fittedvalues, atol=1e-10)


@pytest.mark.filterwarnings("ignore:.*rank-deficient")
@pytest.mark.parametrize("collinear", [False, True])
def test_least_squares_t_statistics_match_statsmodels(collinear):
    features, label, scaled, clipped = sample(0, collinear)
    assert np.linalg.matrix_rank(scaled) == 10 - collinear
    ours = NestedRegressor("linear").fit(features, label)
    np.testing.assert_allclose(ours.t_statistics(), least_squares(scaled, clipped).tvalues[1:])


def test_lasso_t_statistics_are_of_least_squares_on_its_features():
    features, label, scaled, clipped = sample(0)
    ours = NestedRegressor("lasso", settings={"penalty": 0.1}).fit(features, label)
    kept = ours.contributions(features).any(axis=0)
    assert 0 < kept.sum() < 10
    peer = least_squares(scaled[:, kept], clipped)
    np.testing.assert_allclose(ours.t_statistics()[kept], peer.tvalues[1:])
    assert not ours.t_statistics()[~kept].any()


def test_ridge_t_statistics_match_the_sandwich_formula():
    features, label, scaled, clipped = sample(0, collinear=True)
    solver = np.linalg.solve(scaled.T @ scaled + 5 * np.eye(10), scaled.T)
    residual = np.eye(120) - 1 / 120 - scaled @ solver
    noise = np.square(residual @ clipped).sum() / np.trace(residual @ residual)
    expected = solver @ clipped / np.sqrt(noise * np.diag(solver @ solver.T))
    ours = NestedRegressor("ridge", settings={"penalty": 5}).fit(features, label)
    np.testing.assert_allclose(ours.t_statistics(), expected)


def test_the_lasso_is_at_its_minimum_on_degenerate_features():
    random, penalties = np.random.default_rng(0), 10.0 ** -np.arange(5)
    for _ in range(1000):
        rows = random.choice([2, 3, 8, 15, 100])
        features = random.normal(size=(rows, 15)).cumsum(axis=0)
        features[:, 3] = features[:, :3].sum(axis=1)
        features[:, 4] = -features[:, 5]
        features[:, 6] = features[:, 7] + 10.0 ** -random.integers(12) * random.normal(size=rows)
        features = (features - features.mean(axis=0)) / features.std(axis=0)
        features[:, 8] = 0
        label = features @ random.normal(size=15) + random.normal(size=rows)
        label = (label - label.mean()) / label.std()
        gram, moments = features.T @ features / rows, label @ features / rows
        path = lasso_path(gram, moments, penalties)
        slopes = moments - path @ gram
        assert (np.abs(slopes) <= penalties[:, None] + 1e-9).all()
        assert np.abs(slopes - penalties[:, None] * np.sign(path))[path != 0].max() < 1e-9
