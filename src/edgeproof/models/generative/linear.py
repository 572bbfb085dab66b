"""A straight line across each gap: the fill to beat."""

import numpy as np
from sklearn.base import BaseEstimator

from edgeproof.arrays import Floats
from edgeproof.models.generative.protocol import inner_gaps


class Linear(BaseEstimator):
    """Each series on its own, with dates evenly spaced. It draws nothing at random."""

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fill(self, levels: Floats) -> Floats:
        self.n_parameters_, self.losses_ = 0, np.empty(0)
        filled = np.array(levels, dtype=np.float64)
        for series, gaps in zip(filled.T, inner_gaps(levels).T, strict=True):
            if gaps.any():
                seen = np.flatnonzero(~np.isnan(series))
                series[gaps] = np.interp(np.flatnonzero(gaps), seen, series[seen])
        return filled
