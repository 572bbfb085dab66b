"""No change: the forecast to beat."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from edgeproof.arrays import Floats
from edgeproof.models.generative.protocol import Quantiles, last_row, whole_changes

_FORECAST_PATHS = 2000


class Naive(BaseEstimator):
    """A random walk whose steps are past dates' changes, each date's given a random sign.

    All the series take the same date and sign, which keeps their dependence and removes any drift.
    """

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, levels: Floats) -> Self:
        changes = whole_changes(np.diff(levels, axis=0), least=2)
        self.changes_ = np.concatenate([changes, -changes])
        self.n_parameters_, self.losses_ = 0, np.empty(0)
        return self

    def sample(self, history: Floats, steps: int, paths: int) -> Floats:
        return last_row(history) + self._walks(steps, paths)

    def forecast(self, history: Floats, steps: int, quantiles: Quantiles) -> Floats:
        walks = self._walks(steps, _FORECAST_PATHS)
        # With every walk's mirror image, the median is exactly no change.
        moves: Floats = np.quantile(np.concatenate([walks, -walks]), quantiles, axis=0)
        return last_row(history) + moves

    def _walks(self, steps: int, paths: int) -> Floats:
        random = np.random.default_rng(self.random_state)
        return np.cumsum(random.choice(self.changes_, (paths, steps)), axis=1)
