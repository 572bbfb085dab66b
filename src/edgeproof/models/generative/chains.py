"""What `markov` and `qgen` share: a chain of joint states, its paths, and its bridges."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from sklearn.base import BaseEstimator

from edgeproof.arrays import Flags, Floats, Ints, compiled, run_starts
from edgeproof.errors import InputError
from edgeproof.models.generative.bins import QuantileBins
from edgeproof.models.generative.within_bins import brownian_bridges, mean_within_bins

FORECAST_PATHS = 4000
STRAY_CHANCE = 1e-6
"""Given to every transition, so that one unseen in training cannot block a bridge."""


class ChainModel(BaseEstimator, ABC):
    """A model that learns how joint bins follow one another.

    Learned: `bins_`; `chain_`, the one-step matrix (from, to) that paths follow; and `memory_`,
    the weight in it of the learned transitions, the rest being on the states' plain shares.
    """

    bits: int
    random_state: int | None
    chain_: Floats
    memory_: float
    n_parameters_: int
    losses_: Floats

    def fit(self, levels: Floats) -> Self:
        """Learn from the one-step changes of `levels` (dates, series) that touch no gap."""
        return self._fit_values(np.diff(_table(levels), axis=0))

    def sample(self, history: Floats, steps: int, paths: int) -> Floats:
        """Shape (paths, steps, series): joint future levels after the last row of `history`."""
        history = _table(history)
        series = len(self.bins_.edges_)
        if history.shape[1] != series or np.isnan(history[-1]).any():
            raise InputError(f"The history must end with a value for each of {series} series.")
        if min(steps, paths) < 1:
            raise InputError(f"Ask for at least one step and one path, not {steps} and {paths}.")
        start = self.bins_.states(history[-1] - history[-2]) if len(history) > 1 else -1
        # With no last change to start from, state -1 picks the added row of plain shares.
        cumulative = np.cumsum(np.vstack([self.chain_, self.bins_.shares_]), axis=1)
        random = np.random.default_rng(self.random_state)
        states = _walk(cumulative / cumulative[:, -1:], int(start), random.random((paths, steps)))
        return np.asarray(history[-1] + np.cumsum(self.bins_.draw(states, random), axis=1))

    def forecast(self, history: Floats, steps: int, quantiles: ArrayLike) -> Floats:
        """Shape (quantiles, steps, series): quantiles of the sampled future levels."""
        paths = self.sample(history, steps, FORECAST_PATHS)
        return np.asarray(np.quantile(paths, np.asarray(quantiles, dtype=float), axis=0))

    def fill(self, levels: Floats) -> Floats:
        """A copy with every inner gap filled, after a fresh fit on the bins of the levels."""
        levels = _table(levels)
        model = self._fit_values(levels)
        chances = bridge(model.chain_, model.bins_, levels)
        filled, deviations = brownian_bridges(levels)
        for column, edges in enumerate(model.bins_.edges_):
            rows = deviations[:, column] > 0
            filled[rows, column] = mean_within_bins(
                filled[rows, column], deviations[rows, column], edges, chances[rows, column]
            )
        return filled

    def _fit_values(self, values: Floats) -> Self:
        self._check(values.shape[1])
        self.bins_ = QuantileBins(self.bits).fit(values)
        states = self.bins_.states(values)
        counts = count_transitions(states, len(self.bins_.shares_), 1)
        if not counts.any():
            raise InputError(
                "Too few dates in a row have a value for every series. Give a longer history, "
                "or leave out the series with the most gaps."
            )
        learned, judged = self._learn(states, counts)
        self.memory_ = _best_weight(judged, self.bins_.shares_, counts)
        self.chain_ = self.memory_ * learned + (1 - self.memory_) * self.bins_.shares_
        return self

    def _check(self, series: int) -> None:
        """Refuse settings before any work is done."""

    @abstractmethod
    def _learn(self, states: Ints, counts: Floats) -> tuple[Floats, Floats]:
        """The one-step matrix, and the chances on which its weight is to be judged."""


def count_transitions(states: Ints, size: int, steps: int) -> Floats:
    """Shape (from, to): how often one state is followed by another `steps` later."""
    before, after = states[:-steps], states[steps:]
    pairs = (before * size + after)[(before >= 0) & (after >= 0)]
    return np.bincount(pairs, minlength=size**2).reshape(size, size).astype(float)


def with_shares(transitions: Floats, shares: Floats) -> Floats:
    """The chain nearest to `transitions`, in KL divergence, that settles at `shares`.

    Iterative proportional fitting: only the columns' weights change.
    """
    transitions = transitions + STRAY_CHANCE
    weights = shares
    for _ in range(500):
        arriving = (shares / (transitions @ weights)) @ transitions
        if np.abs(arriving * weights - shares).max() < 1e-10:
            break
        weights = shares / arriving
    weighted = transitions * weights
    return np.asarray(weighted / weighted.sum(axis=1, keepdims=True))


def bridge(chain: Floats, bins: QuantileBins, levels: Floats) -> Floats:
    """Shape (dates, series, bins): each bin's chance given all that is observed, on both sides."""
    observed = bins.transform(levels)
    members = bins.split(np.arange(len(chain)))
    in_bin = members[:, :, None] == np.arange(2**bins.bits)
    chances: Floats = (observed[:, :, None] == np.arange(2**bins.bits)).astype(float)
    chain = chain + STRAY_CHANCE / len(chain)
    broken = np.asarray((observed < 0).any(axis=1))
    starts = run_starts(broken)
    for start, stop in zip(starts, [*starts[1:], len(broken)], strict=True):
        if broken[start]:
            span = slice(max(start - 1, 0), stop + 1)
            seen = observed[span, None]
            allowed = ((seen == members) | (seen < 0)).all(axis=2)
            chances[span] = np.tensordot(_smooth(chain, bins.shares_, allowed), in_bin, axes=1)
    return chances


def _smooth(chain: Floats, shares: Floats, allowed: Flags) -> Floats:
    """The forward-backward recursion, where each row allows only some of the states."""
    chances = np.empty(allowed.shape)
    ahead = shares + STRAY_CHANCE
    for row, mask in enumerate(allowed):
        chances[row] = ahead * mask / (ahead @ mask)
        ahead = chances[row] @ chain
    behind = np.ones(len(chain))
    for row in reversed(range(len(allowed))):
        chances[row] *= behind / (chances[row] @ behind)
        behind = chain @ (behind * allowed[row])
        behind /= behind.sum()
    return chances


def _best_weight(chances: Floats, shares: Floats, counts: Floats) -> float:
    """The weight on `chances`, against `shares`, that makes the counted steps likeliest."""
    before, after = np.nonzero(counts)
    seen, learned, plain = counts[before, after], chances[before, after], shares[after]
    best = minimize_scalar(
        lambda weight: -seen @ np.log(weight * learned + (1 - weight) * plain), bounds=(0, 1)
    )
    return float(best.x)


def _table(levels: Floats) -> Floats:
    table = np.asarray(levels, dtype=float)
    if table.ndim != 2 or not table.size or np.isinf(table).any():
        raise InputError("Give levels as a table of dates by series, finite or NaN for a gap.")
    return table


@compiled
def _walk(cumulative: Floats, start: int, draws: Floats) -> Ints:
    states = np.empty(draws.shape, dtype=np.int64)
    for path in range(draws.shape[0]):
        state = start
        for step in range(draws.shape[1]):
            state = int(np.searchsorted(cumulative[state], draws[path, step], side="right"))
            states[path, step] = state
    return states
