"""What a search is given and what it gives back: the box, the objective and the best so far."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from edgeproof.arrays import Floats
from edgeproof.errors import InputError

Objective: TypeAlias = Callable[[Floats], ArrayLike]
"""Takes points of shape (size, dimensions), and gives each one's loss."""

MOST_POPULATION = 10_000
MOST_GENERATIONS = 100_000


@dataclass(frozen=True)
class SearchResult:
    best: Floats
    loss: float
    history: Floats
    """The least loss so far: after the first population, and then after each generation."""
    evaluations: int
    """How many points were scored."""


def check_count(name: str, value: object, least: int, most: int) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} is {value!r}. Give a whole number from {least} to {most:,}.")


def check_effort(population: int, generations: int) -> None:
    check_count("population", population, 2, MOST_POPULATION)
    check_count("generations", generations, 0, MOST_GENERATIONS)


class Box:
    """The bounds, and the map between them and the unit cube."""

    def __init__(self, lower: ArrayLike, upper: ArrayLike) -> None:
        self.lower: Floats = np.atleast_1d(np.asarray(lower, dtype=float))
        self.upper: Floats = np.atleast_1d(np.asarray(upper, dtype=float))
        self.dimensions = len(self.lower)
        if not self.lower.shape == self.upper.shape == (self.dimensions,) or not self.dimensions:
            raise InputError("Give lower and upper one number each for every dimension.")
        if not (np.isfinite([self.lower, self.upper]).all() and (self.lower <= self.upper).all()):
            raise InputError("Give finite bounds, with no lower one above its upper one.")
        self._width = self.upper - self.lower

    def place(self, shares: Floats) -> Floats:
        return np.clip(self.lower + shares * self._width, self.lower, self.upper)

    def shares(self, points: Floats) -> Floats:
        return (points - self.lower) / np.where(self._width > 0, self._width, 1.0)

    def seeded(self, shares: Floats, initial: ArrayLike | None) -> Floats:
        """A first population: the rows of `initial` exactly as given, then the rest of `shares`."""
        if initial is None:
            return self.place(shares)
        rows = np.atleast_2d(np.asarray(initial, dtype=float))
        if rows.shape[1:] != (self.dimensions,):
            raise InputError(f"initial has shape {rows.shape}. Give rows of {self.dimensions}.")
        if not ((rows >= self.lower) & (rows <= self.upper)).all():
            raise InputError("A row of initial is outside the bounds. Clip it, or widen them.")
        return np.vstack([rows, self.place(shares[len(rows) :])])


def losses_of(objective: Objective, points: Floats, axes: int = 1) -> Floats:
    """A loss that is not finite ranks last."""
    losses = np.asarray(objective(points.copy()), dtype=float)
    if losses.ndim != axes or len(losses) != len(points):
        wanted = "one loss" if axes == 1 else "a row of losses"
        raise InputError(
            f"The objective gave shape {losses.shape} for {len(points)} points. "
            f"Return {wanted} for each point."
        )
    return np.where(np.isfinite(losses), losses, np.inf)


class Scorer:
    """Scores one generation at each call, and remembers the best point."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._history: list[float] = []
        self._evaluations = 0
        self.improved = False
        """Whether the latest generation held a new best."""

    def __call__(self, points: Floats) -> Floats:
        losses = losses_of(self._objective, points)
        self._evaluations += len(points)
        self.improved = not self._history or bool(losses.min() < self._history[-1])
        if self.improved:
            self._best = points[losses.argmin()].copy()
        self._history.append(float(losses.min()) if self.improved else self._history[-1])
        return losses

    def result(self) -> SearchResult:
        history = np.array(self._history)
        return SearchResult(self._best, self._history[-1], history, self._evaluations)
