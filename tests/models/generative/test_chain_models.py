from functools import partial
from itertools import product

import numpy as np
import polars as pl
import pytest

import edgeproof
from benchmarks.evidence.leads import share_of_markov, with_lead
from edgeproof.errors import InputError
from edgeproof.models.generative.bins import QuantileBins
from edgeproof.models.generative.chains import bridge, count_transitions, with_shares
from edgeproof.models.generative.circuit import Circuit
from edgeproof.models.generative.markov import Markov
from edgeproof.models.generative.qgen import QGen

both = pytest.mark.parametrize("kind", [Markov, partial(QGen, epochs=60)], ids=["markov", "qgen"])


def walks(correlation, rows=1000, seed=0):
    covariance = [[1, correlation], [correlation, 1]]
    return np.random.default_rng(seed).multivariate_normal([0, 0], covariance, rows).cumsum(0)


def test_bins_are_equal_and_draws_stay_in_their_state():
    values = np.diff(walks(0.5, 401), axis=0)
    bins = QuantileBins(2).fit(values)
    assert np.bincount(bins.transform(values)[:, 1]).tolist() == [100] * 4
    np.testing.assert_allclose(bins.means_[0], np.sort(values[:, 0]).reshape(4, -1).mean(axis=1))
    states = bins.states(values)
    assert (bins.split(states) == bins.transform(values)).all()
    assert (bins.states(bins.draw(states, np.random.default_rng(0))) == states).all()
    assert bins.states(np.array([[9, -9], [9, np.nan]])).tolist() == [12, -1]


def test_counts_skip_gaps():
    assert count_transitions(np.array([0, 1, -1, 1, 1]), 2, 1).tolist() == [[0, 1], [0, 1]]


def test_a_reweighted_chain_settles_at_the_shares():
    random = np.random.default_rng(0)
    shares = np.array([0.5, 0, 0.2, 0.3])
    chain = with_shares(random.dirichlet(np.ones(4), 4), shares)
    np.testing.assert_allclose(shares @ chain, shares, atol=1e-8)


@pytest.mark.parametrize("hops", [[1, 1, 1], [1, 2, 3]])
def test_the_bridge_matches_a_sum_over_every_path(hops):
    chain = np.random.default_rng(0).dirichlet(np.ones(4), 4)
    bins = QuantileBins(1).fit(np.array([[-1.0, -1], [1, 1]]))
    levels = np.array([[-1, 1], [np.nan, -1], [np.nan, np.nan], [1, 1]])
    expected = np.zeros((2, 2))
    into, within, out = (np.linalg.matrix_power(chain, count) for count in hops)
    for first, second in product([0, 2], range(4)):
        chance = into[1, first] * within[first, second] * out[second, 3]
        expected[[0, 1], [first // 2, second // 2]] += chance
    expected /= expected.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(
        bridge(chain, bins, levels, np.array(hops))[1:3, 0], expected, atol=1e-5
    )


@pytest.mark.parametrize("seed", range(3))
def test_training_recovers_a_known_circuit(seed):
    """A path is chained from one-step draws, so only its one-step law is the circuit's."""
    circuit, random = Circuit(4, 4, 1), np.random.default_rng(seed)
    truth = circuit.transitions(random.uniform(0.8, 2.4, circuit.n_parameters), 1)
    cumulative, states = truth.cumsum(axis=1), [0]
    for draw in random.random(40_000):
        states.append(np.searchsorted(cumulative[states[-1]], draw))
    changes = np.column_stack(np.divmod(states, 4)) + random.random((len(states), 2))
    model = QGen(layers=1, volatility=False).fit(changes.cumsum(axis=0))
    assert np.abs(truth - 1 / 16).sum(axis=1).max() / 2 > 0.2
    assert np.abs(model.transition_matrix(1) - truth).sum(axis=1).max() / 2 < 0.04
    assert model.memory_ > 0.9


@pytest.mark.parametrize(("series", "seed"), [*((2, seed) for seed in range(8)), (5, 0)])
def test_the_bare_circuit_learns_a_planted_lead(series, seed):
    random = np.random.default_rng(seed)
    changes, (leader, follower) = random.normal(size=(1500, series)), random.permutation(series)[:2]
    changes[1:, follower] = -0.8 * changes[:-1, leader] + 0.6 * changes[1:, follower]
    model = QGen(random_state=seed).fit(changes.cumsum(axis=0))
    chances = model.transition_matrix(1).cumsum(axis=1)
    before = model.bins_.states(changes)
    after = (chances[before] < random.random((len(before), 1))).sum(axis=1)
    drawn = model.bins_.split(after)[:, follower]
    by_bin = np.sort(changes[:, follower]).reshape(4, -1)
    following = by_bin[drawn, random.integers(by_bin.shape[1], size=len(drawn))]
    assert np.corrcoef(changes[:, leader], following)[0, 1] < -0.5
    assert model.memory_ > 0.8


@pytest.mark.parametrize("kind", [Markov, QGen])
@pytest.mark.parametrize("seed", range(4))
def test_noise_leaves_no_memory(kind, seed):
    assert kind(random_state=seed).fit(walks(0.3 * seed, 400, seed)).memory_ < 0.2


@both
@pytest.mark.parametrize(
    "written", [np.array, lambda ticks: np.log(1000 + ticks)], ids=["", "logs"]
)
def test_noise_on_a_coarse_tick_leaves_no_memory(kind, written):
    levels = written(with_lead(0, 2000, seed=2).round().cumsum(axis=0))
    assert kind().fit(levels).memory_ < 0.05


def test_a_coarse_tick_keeps_its_lead_and_its_spread():
    def lead_and_spread(changes):
        levels = changes.cumsum(axis=0)
        model = Markov().fit(levels)
        moves = np.diff(model.sample(levels, 20, 1000), axis=1)
        lead = np.corrcoef(moves[:, :-1, 0].ravel(), moves[:, 1:, 1].ravel())[0, 1]
        return lead, model.volatility_.typical_

    changes = with_lead(0.5, 2000, seed=0)
    lead, spread = lead_and_spread(changes.round())
    # Rounding alone takes 8% off the correlation.
    assert lead > 0.7 * lead_and_spread(changes)[0] > 0.1
    np.testing.assert_allclose(spread, changes.round().std(axis=0), rtol=0.005)


def test_folds_that_agree_by_luck_earn_no_weight():
    """On this noise, the folds alone would give the circuit a weight of 0.38."""
    levels = with_lead(0, 2000, seed=2005).cumsum(axis=0)
    assert QGen(random_state=2005).fit(levels).memory_ < 0.05


@both
@pytest.mark.parametrize("correlation", [0.9, -0.9])
@pytest.mark.parametrize("seed", range(2))
def test_scenarios_keep_dependence_and_spread(kind, correlation, seed):
    levels = walks(correlation, seed=seed)
    moves = kind(random_state=seed).fit(levels).sample(levels, 20, 3000)[:, -1] - levels[-1]
    assert np.corrcoef(moves.T)[0, 1] == pytest.approx(correlation, abs=0.06)
    np.testing.assert_allclose(moves.std(axis=0), np.sqrt(20), rtol=0.15)


@both
def test_planted_momentum_reaches_the_forecast(kind):
    random = np.random.default_rng(0)
    signs = np.cumprod(np.where(random.random(1500) < 0.05, -1, 1))
    model = kind().fit((signs * random.uniform(0.5, 1.5, 1500)).cumsum()[:, None])
    for sign in 1, -1:
        assert sign * model.forecast(np.array([[-sign], [0.0]]), 3, [0.5])[0, -1, 0] > 1.5


@both
def test_fills_use_the_other_series_and_leave_the_rest_alone(kind):
    truth = walks(0.9)
    levels, rows = truth.copy(), np.arange(1000)
    hidden = (rows % 40 >= 20) & (rows % 40 < 30)
    levels[hidden, 0] = levels[:3, 1] = levels[-2:, 0] = np.nan
    filled = kind().fill(levels)
    assert (filled == levels)[~np.isnan(levels)].all()
    assert np.isnan(filled).sum() == 5
    line = np.interp(rows, rows[~hidden], truth[~hidden, 0])
    error = np.mean((filled[:, 0] - truth[:, 0])[hidden] ** 2)
    assert error < 0.4 * np.mean((line - truth[:, 0])[hidden] ** 2)


@both
def test_a_fill_stays_near_its_edges_in_a_wide_bin(kind):
    levels = np.arange(1000.0)[:, None]
    levels[10:13] = np.nan
    np.testing.assert_allclose(kind().fill(levels)[10:13, 0], [10, 11, 12], atol=0.01)


@both
def test_a_constant_series_stays_constant_and_a_seed_repeats(kind):
    levels = np.column_stack([walks(0, 100)[:, 0], np.full(100, -0.5)])
    levels[[40, 98], 1] = np.nan
    paths = kind().fit(levels).sample(levels, 5, 50)
    assert (paths[..., 1] == -0.5).all()
    assert (paths == kind().fit(levels).sample(levels, 5, 50)).all()
    assert (kind().fill(levels)[:, 1] == -0.5).all()


@pytest.mark.parametrize(
    ("model", "shape", "message"),
    [
        (QGen(width=40), (50, 40), "84 qubits"),
        (QGen(ancillas=0), (50, 6), "12 bits"),
        (Markov(), (50, 40), "80 bits"),
        (QGen(layers=0), (50, 2), "layers"),
        (QGen(shots=0), (50, 2), "shots"),
        (Markov(), (2, 2), "longer history"),
    ],
)
def test_refusals(model, shape, message):
    with pytest.raises(InputError, match=message):
        model.fit(np.zeros(shape))


def test_a_weak_lead_earns_the_circuit_as_much_as_counting_finds():
    assert share_of_markov(lead=0.25, seeds=range(4)) > 0.85


def test_alone_each_step_is_drawn_from_the_circuit_run_that_far():
    levels = walks(0.9, 300)
    model = QGen(alone=True, epochs=20, volatility=False).fit(levels)
    paths = model.sample(levels, 3, 40_000)
    states = model.bins_.states(np.diff(paths, axis=1, prepend=np.tile(levels[-1], (40_000, 1, 1))))
    start = model.bins_.states(levels[-1] - levels[-2])
    for step in range(3):
        seen = np.bincount(states[:, step], minlength=16) / 40_000
        np.testing.assert_allclose(seen, model.transition_matrix(step + 1)[start], atol=0.01)
    assert abs(np.corrcoef(states[:, 0], states[:, 1])[0, 1]) < 0.02
    assert (model.memory_, model.earned_weight_) == (1, 0)


@pytest.mark.parametrize(
    ("lead", "spec", "words"),
    [
        (0, "qgen:epochs=40", "has a weight of 0: it found nothing"),
        (0.5, "qgen:epochs=40", "has a weight of {:.2f}, and"),
        (0, "qgen:epochs=10,alone=true", "is used alone, trained up to step 10"),
    ],
)
def test_a_result_by_qgen_says_the_circuits_weight(lead, spec, words):
    prices = 100 * np.exp(with_lead(lead, 800, seed=0).cumsum(axis=0) / 100)
    days = np.datetime64("2020-01-01") + np.arange(len(prices))
    frame = pl.DataFrame({"date": days, "first": prices[:, 0], "second": prices[:, 1]})
    result = edgeproof.forecast(frame, steps=2, model=spec)
    assert words.format(result.circuit_weight) in result.report
    assert (result.circuit_weight > 0.3) == ("nothing" not in words)
