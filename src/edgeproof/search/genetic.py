"""The real-valued genetic algorithm of the paper's appendix, sections 1.2 to 1.4."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice

import numpy as np

from edgeproof.arrays import Floats, Ints
from edgeproof.errors import InputError, unknown
from edgeproof.search import chaos
from edgeproof.search.limits import check_effort
from edgeproof.search.problem import Box, Scorer, Search

SELECTIONS = ("mixed", "elitist", "roulette", "boltzmann")
_LAST_MUTATION_SHARE = 0.1
_BLEND_REACH = 0.4


@dataclass(frozen=True)
class GeneticAlgorithm(Search):
    """Each generation, a mating pool of half the population's size breeds a new population.

    `minimise` takes a loss from shape (size, dimensions) to (size,), and bounds of shape
    (dimensions,).

    Source: "High-Frequency Trading in Bond Returns", appendix 1.3, eqs. 60 and 61.

    selection
        How the pool is chosen from the last pool and its children. "mixed" takes the other three
        in turn. The best is always kept.
    chaotic
        Whether chaotic sequences give the first population, the blends and the mutated values.
    mutation
        R0: each gene's chance of mutating at the start. It decays towards a tenth of that, Rend.
    mutation_decay
        Lambda: the generations in which the chance's excess over Rend falls by a factor of e.
    crossover
        Pc: the chance that a child has two parents.

    Example:
        >>> search = GeneticAlgorithm(seed=0)
        >>> found = search.minimise(lambda p: ((p - 3) ** 2).sum(axis=1), [-9, -9], [9, 9])
        >>> found.best.round().tolist()
        [3.0, 3.0]
    """

    population: int = 40
    generations: int = 50
    selection: str = "mixed"
    chaotic: bool = True
    mutation: float = 0.1
    mutation_decay: float = 15.0
    crossover: float = 0.9
    seed: int | None = 0

    def __post_init__(self) -> None:
        check_effort(self.population, self.generations)
        if self.selection not in SELECTIONS:
            raise unknown("selection", self.selection, SELECTIONS)
        if not (0 <= self.mutation <= 1 and 0 <= self.crossover <= 1):
            raise InputError("mutation and crossover are chances. Give each from 0 to 1.")
        if not self.mutation_decay > 0:
            raise InputError("mutation_decay is a number of generations. Give one above 0.")

    def mutation_rate(self, generation: int) -> float:
        last = _LAST_MUTATION_SHARE * self.mutation
        return (self.mutation - last) * math.exp(-generation / self.mutation_decay) + last

    def _evolve(self, box: Box, score: Scorer, random: np.random.Generator) -> None:
        shape = (self.population, box.dimensions)
        starts = self._numbers(chaos.tent, shape[1:], random)
        blends = self._numbers(chaos.logistic, shape, random)
        mutants = self._numbers(chaos.sine, shape, random)
        points = box.seeded(np.array(list(islice(starts, self.population))))
        losses = score(points)
        for generation in range(self.generations):
            way = SELECTIONS[1 + generation % 3] if self.selection == "mixed" else self.selection
            temperature = 1 - generation / self.generations
            pool = mating_pool(losses, max(2, self.population // 2), way, temperature, random)
            children = self._breed(points[pool], next(blends), random)
            mutated = random.random(shape) < self.mutation_rate(generation)
            children = np.where(mutated, box.place(next(mutants)), children)  # eq. 60
            children = np.clip(children, box.lower, box.upper)
            points = np.vstack([points[pool], children])
            losses = np.concatenate([losses[pool], score(children)])

    def _numbers(
        self, step: Callable[[Floats], Floats], shape: tuple[int, ...], random: np.random.Generator
    ) -> Iterator[Floats]:
        if self.chaotic:
            return chaos.sequences(step, shape, random)
        return (random.random(shape) for _ in count())

    def _breed(self, pool: Floats, blends: Floats, random: np.random.Generator) -> Floats:
        """T ma + (1 - T) pa. T is real and reaches past [0, 1], so that children get new values."""
        mothers = random.integers(len(pool), size=self.population)
        fathers = (mothers + random.integers(1, len(pool), size=self.population)) % len(pool)
        template = (1 + 2 * _BLEND_REACH) * blends - _BLEND_REACH
        template[random.random(self.population) >= self.crossover] = 1
        children: Floats = template * pool[mothers] + (1 - template) * pool[fathers]
        return children


def mating_pool(
    losses: Floats, size: int, way: str, temperature: float, random: np.random.Generator
) -> Ints:
    """The indices of the best, and of others drawn without replacement."""
    finite = np.isfinite(losses)
    if way == "elitist" or not finite.any():
        return np.argsort(losses, kind="stable")[:size]
    # Delta E of eq. 61, with its median as the constant k, so that the loss's units don't matter.
    gaps = losses - losses.min()
    behind = gaps[finite & (gaps > 0)]
    gaps /= np.median(behind) if len(behind) else 1.0
    log_chances = -gaps / temperature if way == "boltzmann" else -2 * np.log1p(gaps)
    # The largest after Gumbel noise are distributed as successive spins of the wheel.
    keys = log_chances + random.gumbel(size=len(losses))
    keys[losses.argmin()] = np.inf
    return np.argsort(-keys, kind="stable")[:size]
