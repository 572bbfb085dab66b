"""No change: the forecast to beat. Its bands are filtered historical simulation."""

import numpy as np

from edgeproof.arrays import Floats
from edgeproof.models.generative.paths import PathModel, dealt
from edgeproof.models.generative.protocol import whole_changes


class Naive(PathModel):
    """A random walk whose steps are past dates' changes, each date's given a random sign.

    `levels` are log prices or rates, of shape (dates, series), with NaN for a gap. Results are in
    the same units. With `volatility`, this is filtered historical simulation.

    All the series take the same date and sign, which keeps their dependence and removes any drift.

    Example:
        >>> levels = np.random.default_rng(0).normal(size=(300, 2)).cumsum(axis=0)
        >>> Naive().fit(levels).sample(levels, steps=10, paths=100).shape
        (100, 10, 2)
    """

    def __init__(self, random_state: int = 0, volatility: bool = True) -> None:
        self.random_state = random_state
        self.volatility = volatility

    def _learn(self, changes: Floats) -> None:
        whole = whole_changes(changes, least=2)
        self.changes_ = np.concatenate([whole, -whole])
        self.n_parameters_, self.losses_ = 0, np.empty(0)
        self._drawn = self.changes_[:0, None]

    def _draw(self, past: Floats, steps: int, paths: int, random: np.random.Generator) -> Floats:
        """The past makes no difference to them, so one draw serves every origin."""
        if self._drawn.shape[:2] != (paths, steps):
            self._drawn = dealt(self.changes_, steps, paths, random)
        return self._drawn

    def _for_bands(self, moves: Floats) -> Floats:
        """With every walk's mirror image, the median is exactly no change."""
        return np.concatenate([moves, -moves], axis=-1)
