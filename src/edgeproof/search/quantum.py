"""The quantum genetic algorithm of the paper's section 2.1.

A qubit is held as an angle, with alpha its cosine and beta its sine, so the rotation gate of
eq. 9 is an addition.
"""

import math
from dataclasses import dataclass

import numpy as np

from edgeproof.arrays import Flags, Floats
from edgeproof.search.limits import check_count, check_effort
from edgeproof.search.problem import Box, Scorer, Search

EVEN = np.pi / 4
"""The angle at which 0 and 1 are equally likely."""

_ROTATION_SCALE = 0.05
_CROSSOVER = 0.5
_MUTATION = 0.005
_STALL = 10


@dataclass(frozen=True)
class QuantumGA(Search):
    """Codes each dimension in `bits` qubits, and turns them towards the best string observed.

    `minimise` takes a loss from shape (size, dimensions) to (size,), and bounds of shape
    (dimensions,).

    Source: "High-Frequency Trading in Bond Returns", section 2.1, eqs. 1 to 12.

    Example:
        >>> search = QuantumGA(seed=0)
        >>> found = search.minimise(lambda p: ((p - 3) ** 2).sum(axis=1), [-9, -9], [9, 9])
        >>> found.best.round().tolist()
        [3.0, 3.0]
    """

    population: int = 40
    generations: int = 100
    bits: int = 12
    seed: int | None = 0

    def __post_init__(self) -> None:
        check_effort(self.population, self.generations)
        check_count("bits", self.bits, 1, 52)

    def _evolve(self, box: Box, score: Scorer, random: np.random.Generator) -> None:
        angles = np.full((self.population, box.dimensions, self.bits), EVEN)
        points = box.seeded(decode(observe(angles, random)))
        losses = score(points)
        best = encode(box.shares(points[losses.argmin()]), self.bits)
        losses = losses[: self.population]
        # A qubit never becomes certain: a settled chromosome still differs in about one bit.
        margin = math.asin(math.sqrt(1 / max(best.size, 4)))
        stalled = 0
        for generation in range(self.generations):
            angles = mutate(cross(angles, losses, random), random)
            step = _ROTATION_SCALE * np.pi * math.exp(-generation / self.generations)  # eq. 11
            angles = np.clip(angles + np.where(best, step, -step), margin, np.pi / 2 - margin)
            if stalled >= _STALL:
                angles, stalled = perturb(angles, random), 0
            strings = observe(angles, random)
            losses = score(box.place(decode(strings)))
            stalled += 1
            if score.improved:
                best, stalled = strings[losses.argmin()], 0


def observe(angles: Floats, random: np.random.Generator) -> Flags:
    """Step 2: a qubit reads 1 when a uniform number exceeds alpha squared."""
    return random.random(angles.shape) > np.cos(angles) ** 2


def cross(angles: Floats, losses: Floats, random: np.random.Generator) -> Floats:
    """Step 4: uniform crossover, each with the fitter of two chromosomes drawn at random."""
    first, second = random.integers(len(angles), size=(2, len(angles)))
    mates = np.where(losses[first] <= losses[second], first, second)
    return np.where(random.random(angles.shape) < _CROSSOVER, angles[mates], angles)


def mutate(angles: Floats, random: np.random.Generator) -> Floats:
    """Eq. 8: a few qubits turn to a random angle."""
    chosen = random.random(angles.shape) < _MUTATION
    mutated = angles.copy()
    mutated[chosen] = random.uniform(0, np.pi / 2, chosen.sum())
    return mutated


def perturb(angles: Floats, random: np.random.Generator) -> Floats:
    """Step 6: in each chromosome, one dimension's qubits go back to an even superposition."""
    perturbed = angles.copy()
    perturbed[np.arange(len(angles)), random.integers(angles.shape[1], size=len(angles))] = EVEN
    return perturbed


def decode(strings: Flags) -> Floats:
    """Shares of the range from a Gray code, in which neighbouring values are one bit apart."""
    bits = strings.shape[-1]
    binary = np.logical_xor.accumulate(strings, axis=-1)
    shares: Floats = binary @ 2.0 ** np.arange(bits)[::-1] / (2.0**bits - 1)
    return shares


def encode(shares: Floats, bits: int) -> Flags:
    levels = np.rint(shares * (2.0**bits - 1)).astype(np.int64)
    return ((levels ^ (levels >> 1))[..., None] >> np.arange(bits)[::-1] & 1).astype(bool)
