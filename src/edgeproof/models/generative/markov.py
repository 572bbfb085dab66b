"""The counted rival of `qgen`: the same bins, with transitions tallied from the history."""

import numpy as np

from edgeproof.arrays import Floats, Ints
from edgeproof.models.generative.chains import ChainModel, best_memory, count_transitions


class Markov(ChainModel):
    """A first-order chain on joint quantile bins, of `bits` bits a series.

    `levels` are log prices or rates, of shape (dates, series), with NaN for a gap. Results are in
    the same units.

    Source: "Application of time-series quantum generative model to financial data", eq. 4.

    Counts are shrunk towards the states' plain shares, as far as leave-one-out likelihood asks.

    Example:
        >>> levels = np.random.default_rng(0).normal(size=(300, 2)).cumsum(axis=0)
        >>> Markov().fit(levels).sample(levels, steps=10, paths=100).shape
        (100, 10, 2)
    """

    def __init__(
        self, bits: int = 2, random_state: int | None = 0, volatility: bool = True
    ) -> None:
        self.bits = bits
        self.random_state = random_state
        self.volatility = volatility

    def _learn_chain(self, states: Ints) -> tuple[Floats, float]:
        shares = self.bins_.shares_
        counts = count_transitions(states, len(shares), 1)
        totals = counts.sum(axis=1, keepdims=True)
        self.n_parameters_ = len(shares) * (len(shares) - 1)
        self.losses_ = np.empty(0)
        counted = np.where(totals > 0, counts / np.maximum(totals, 1), shares)
        left_out = np.where(totals > 1, (counts - 1) / np.maximum(totals - 1, 1), shares)
        return counted, best_memory(left_out, shares, counts)
