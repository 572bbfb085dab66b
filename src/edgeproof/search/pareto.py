"""The archive of non-dominated points, with its controller and grid (appendix 1.1, step 8)."""

import numpy as np

from edgeproof.arrays import Flags, Floats, Ints
from edgeproof.search.problem import shares_of_range

_BISECTIONS = 4


def dominates(these: Floats, those: Floats) -> Flags:
    """No worse in any loss, and better in one. Losses lie along the last axis."""
    return np.asarray((these <= those).all(axis=-1) & (these < those).any(axis=-1))


def crowding(losses: Floats) -> Ints:
    """How many points share each one's cell, in a grid that bisects the losses' ranges."""
    cells = 2**_BISECTIONS
    places = np.minimum(shares_of_range(losses) * cells, cells - 1).astype(np.int64)
    _, cell, counts = np.unique(places, axis=0, return_inverse=True, return_counts=True)
    return counts[cell.ravel()]


def nearest_the_ideal(losses: Floats) -> int:
    """The member of a front nearest the least of every loss, each in shares of its range."""
    return int((shares_of_range(losses) ** 2).sum(axis=1).argmin())


class ParetoArchive:
    """At most `capacity` points, none of which dominates another."""

    def __init__(self, capacity: int, dimensions: int, objectives: int) -> None:
        self._capacity = capacity
        self.points: Floats = np.empty((0, dimensions))
        self.losses: Floats = np.empty((0, objectives))

    def offer(self, points: Floats, losses: Floats, random: np.random.Generator) -> None:
        for point, loss in zip(points, losses, strict=True):
            if not np.isfinite(loss).all() or (self.losses <= loss).all(axis=1).any():
                continue
            kept = ~dominates(loss, self.losses)
            self.points = np.vstack([self.points[kept], point])
            self.losses = np.vstack([self.losses[kept], loss])
            if len(self.points) > self._capacity:
                self._thin(random)

    def leaders(self, count: int, random: np.random.Generator) -> Floats:
        """Points to follow, drawn mostly from the emptier cells."""
        weights = 1 / crowding(self.losses) ** 2
        return self.points[random.choice(len(weights), count, p=weights / weights.sum())]

    def _thin(self, random: np.random.Generator) -> None:
        """Drop one from the fullest cell, sparing the best in each loss."""
        crowds = crowding(self.losses)
        crowds[self.losses.argmin(axis=0)] = 0
        dropped = random.choice(np.flatnonzero(crowds == crowds.max()))
        self.points = np.delete(self.points, dropped, axis=0)
        self.losses = np.delete(self.losses, dropped, axis=0)
