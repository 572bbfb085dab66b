"""The double-chain quantum genetic algorithm of the paper's appendix, section 1.5."""

from dataclasses import dataclass

import numpy as np

from edgeproof.arrays import Floats
from edgeproof.search.limits import check_effort
from edgeproof.search.problem import Box, Scorer, Search, shares_of_range

_FIRST_REACH, _LAST_REACH = 0.2 * np.pi, 0.005 * np.pi
_OVERSHOOT = 2.0


@dataclass(frozen=True)
class DoubleChainQuantumGA(Search):
    """A quantum genetic algorithm with one qubit for each dimension.

    A chromosome's cosines are one point and its sines another, so each generation scores twice
    `population` points. `minimise` takes a loss from shape (size, dimensions) to (size,), and
    bounds of shape (dimensions,).

    Source: "High-Frequency Trading in Bond Returns", appendix 1.5, eqs. 68 to 77.

    Example:
        >>> search = DoubleChainQuantumGA(seed=0)
        >>> found = search.minimise(lambda p: ((p - 3) ** 2).sum(axis=1), [-9, -9], [9, 9])
        >>> found.best.round().tolist()
        [3.0, 3.0]
    """

    population: int = 10
    generations: int = 50
    seed: int | None = 0

    def __post_init__(self) -> None:
        check_effort(self.population, self.generations)

    def _evolve(self, box: Box, score: Scorer, random: np.random.Generator) -> None:
        angles = random.uniform(0, 2 * np.pi, (self.population, box.dimensions))
        cosine_points = box.seeded(chains(angles)[0])
        given = np.arccos(2 * box.shares(box.initial) - 1)
        angles = np.vstack([given, angles[len(given) :]])
        shares = chains(angles)
        losses = score(np.vstack([cosine_points, box.place(shares[1])])).reshape(2, -1)
        best = angles[losses.min(axis=0).argmin()]
        steepness = np.zeros_like(angles)
        for reach in np.geomspace(_FIRST_REACH, _LAST_REACH, self.generations):
            angles = _mutate(angles + rotations(angles, best, steepness, reach, random), random)
            parent_shares, parent_losses, shares = shares, losses, chains(angles)
            losses = score(box.place(np.vstack(list(shares)))).reshape(2, -1)
            steepness = relative_steepness(parent_shares, parent_losses, shares, losses)
            if score.improved:
                best = angles[losses.min(axis=0).argmin()]


def chains(angles: Floats) -> Floats:
    """Eqs. 68 to 71, as shares of the range. Shape (2, chromosomes, dimensions)."""
    shares: Floats = (1 + np.stack([np.cos(angles), np.sin(angles)])) / 2
    return shares


def rotations(
    angles: Floats, best: Floats, steepness: Floats, reach: float, random: np.random.Generator
) -> Floats:
    """Eq. 73. The determinant A of eq. 74 is the sine of a qubit's angle from the best one's."""
    determinant = np.sin(angles - best)
    arbitrary = random.choice([-1.0, 1.0], angles.shape)
    direction = np.where(determinant == 0, arbitrary, -np.sign(determinant))
    apart = np.arccos(np.cos(angles - best))
    base = random.random(angles.shape) * (_OVERSHOOT * apart + reach)  # delta theta 0
    turns: Floats = direction * base * np.exp(-steepness)
    return turns


def relative_steepness(
    parent_shares: Floats, parent_losses: Floats, shares: Floats, losses: Floats
) -> Floats:
    """Eqs. 75 to 77 on each chromosome's better chain: 0 for a dimension's flattest, 1 for its
    steepest."""
    better = losses.argmin(axis=0), np.arange(losses.shape[1])
    with np.errstate(all="ignore"):
        slopes = np.abs(
            (parent_losses - losses)[better][:, None] / (parent_shares - shares)[better]
        )
    slopes[~np.isfinite(slopes)] = 0
    return shares_of_range(slopes)


def _mutate(angles: Floats, random: np.random.Generator) -> Floats:
    """The NOT gate swaps amplitudes. Its chance is 1 over the larger of population and length."""
    chosen = random.random(angles.shape) < 1 / max(angles.shape)
    return np.where(chosen, np.pi / 2 - angles, angles)
