import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from edgeproof.errors import InputError
from edgeproof.search import MultiObjectiveQuantum
from edgeproof.search.multi_objective import motion_and_displacement
from edgeproof.search.pareto import ParetoArchive

LOWER, UPPER = np.zeros(6), np.ones(6)


def zdt(points, power):
    """ZDT1 or ZDT2, with the front moved off the box's side, where clipping would find it."""
    distance = 1 + 9 * np.abs(points[:, 1:] - 0.3).mean(axis=1)
    return np.column_stack([points[:, 0], distance * (1 - (points[:, 0] / distance) ** power)])


def distance_from_the_front(losses, power):
    first = np.linspace(0, 1, 100)
    front = np.column_stack([first, 1 - first**power])
    return np.linalg.norm(front[:, None] - losses, axis=2).min(axis=1).mean()


@pytest.mark.parametrize("power", [0.5, 2])
@pytest.mark.parametrize("seed", range(5))
def test_it_beats_random_search_at_an_equal_budget(power, seed):
    result = MultiObjectiveQuantum(seed=seed).minimise(lambda p: zdt(p, power), LOWER, UPPER)
    guesses = zdt(np.random.default_rng(seed).random((result.evaluations, 6)), power)
    assert_array_equal(result.losses, zdt(result.points, power))
    assert distance_from_the_front(result.losses, power) < distance_from_the_front(guesses, power)


def test_it_counts_its_points_and_keeps_a_good_initial_row():
    seen, ideal = [], np.r_[0.4, np.full(5, 0.3)]
    search = MultiObjectiveQuantum(6, 4)
    result = search.minimise(lambda p: seen.append(p) or zdt(p, 2), LOWER, UPPER, ideal)
    assert result.evaluations == len(np.vstack(seen)) == 30
    assert (result.points == ideal).all(axis=1).any()
    assert_array_equal(result.history[-1], zdt(np.vstack(seen), 2).min(axis=0))


@pytest.mark.parametrize("seed", range(5))
def test_a_roomy_archive_holds_exactly_the_front(seed):
    random = np.random.default_rng(seed)
    losses = random.integers(12, size=(80, 3)).astype(float)
    archive = ParetoArchive(80, 3, 3)
    archive.offer(losses, losses, random)
    front = {tuple(a) for a in losses if not any(all(b <= a) and any(b < a) for b in losses)}
    assert sorted(map(tuple, archive.losses)) == sorted(front)


def test_a_full_archive_thins_its_crowded_cell_and_leads_from_the_others():
    random, first = np.random.default_rng(0), np.r_[0, 1, 0.2, 0.8, np.linspace(0.51, 0.55, 30)]
    archive = ParetoArchive(8, 1, 2)
    archive.offer(first[:, None], np.column_stack([first, 1 - first]), random)
    assert len(archive.points) == 8
    assert {0, 1, 0.2, 0.8} < set(archive.points[:, 0])
    assert np.isin(archive.leaders(1000, random), first[4:]).mean() < 0.1


def test_eqs_41_to_43_on_a_worked_example():
    # At 0.4 the location is 0.016845, and at 1 it is 0.135335. Half of ln(1 / 0.2) is 0.804719.
    # The second displacement is 1.511515, which the cube's side reflects.
    motion, displacement = motion_and_displacement(np.array([0.4, 1.0]))
    assert_allclose(motion, [0.386445, 0.891093], atol=2e-6)
    assert_allclose(displacement, [0.739200, 0.488485], atol=2e-6)


@pytest.mark.parametrize(
    ("objectives", "message"),
    [(lambda p: p.sum(axis=1), "a row of losses"), (lambda p: p * np.nan, "finite losses")],
)
def test_bad_objectives_are_refused(objectives, message):
    with pytest.raises(InputError, match=message):
        MultiObjectiveQuantum().minimise(objectives, LOWER, UPPER)
