"""What `markov` and `qgen` share: a chain of joint states, its paths, and its bridges."""

from abc import abstractmethod

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import ndtr

from edgeproof.arrays import Flags, Floats, Ints, compiled, run_starts
from edgeproof.errors import InputError
from edgeproof.models.generative.bins import QuantileBins, dithered
from edgeproof.models.generative.neighbours import fill_from_neighbours
from edgeproof.models.generative.paths import PathModel
from edgeproof.models.generative.protocol import as_table, in_usual_steps

STRAY_CHANCE = 1e-6
"""Given to every transition, so that one unseen in training cannot block a bridge."""
_MOST_HOPS = 250
"""Between two rows of a bridge. Further apart, they tell each other next to nothing."""
_LEAST_GAIN = 3.3
"""In log-likelihood, for a chain to count. Noise gains more about once in 200 times."""


class ChainModel(PathModel):
    """A model that learns how joint bins follow one another.

    Learned: `bins_`; `chain_`, the one-step matrix (from, to) that paths follow; and `memory_`,
    the weight in it of the learned transitions, the rest being on the states' plain shares.
    """

    bits: int
    chain_: Floats
    memory_: float

    def fill(self, levels: Floats, times: Floats | None = None) -> Floats:
        """A copy with every inner gap filled, after a fresh fit on the bins of the levels."""
        levels = as_table(levels)
        times = in_usual_steps(times, len(levels))
        hops = np.clip(np.rint(np.diff(times)), 1, _MOST_HOPS).astype(np.int64)
        # A blank row between two that are several steps apart keeps them from counting as one.
        self._learn(np.insert(levels, np.flatnonzero(hops > 1) + 1, np.nan, axis=0))
        chances = bridge(self.chain_, self.bins_, levels, hops)
        filled, deviations = fill_from_neighbours(levels, times)
        for column, edges in enumerate(self.bins_.edges_):
            rows = deviations[:, column] > 0
            filled[rows, column] = _mean_within_bins(
                filled[rows, column], deviations[rows, column], edges, chances[rows, column]
            )
        return filled

    def _changes_to_learn(self, levels: Floats) -> Floats:
        """Once scaled, changes of one tick would fall on either side of a bin's edge by that day's
        volatility alone. That persists, so the states of pure noise would seem to have a memory."""
        changes = super()._changes_to_learn(levels)
        if not self.volatility:
            return changes
        random = np.random.default_rng(self.random_state).spawn(1)[0]
        return np.column_stack([dithered(series, random) for series in changes.T])

    def _learn(self, values: Floats) -> None:
        self._check(values.shape[1])
        self.bins_ = QuantileBins(self.bits).fit(values)
        states = self.bins_.states(values)
        if not len(whole_steps(states)):
            raise InputError(
                "Too few dates in a row have a value for every series. Give a longer history, "
                "or leave out the series with the most gaps."
            )
        learned, self.memory_ = self._learn_chain(states)
        self.chain_ = self.memory_ * learned + (1 - self.memory_) * self.bins_.shares_
        # With no last change to start from, state -1 picks the added row of plain shares.
        cumulative = np.cumsum(np.vstack([self.chain_, self.bins_.shares_]), axis=1)
        self._cumulative = cumulative / cumulative[:, -1:]

    def _draw(self, past: Floats, steps: int, paths: int, random: np.random.Generator) -> Floats:
        start = int(self.bins_.states(past[-1])) if len(past) else -1
        states = _walk(self._cumulative, start, random.random((paths, steps)))
        return self.bins_.draw(states, random)

    def _check(self, series: int) -> None:
        """Refuse settings before any work is done."""

    @abstractmethod
    def _learn_chain(self, states: Ints) -> tuple[Floats, float]:
        """The one-step matrix, and the weight that it earned on steps that it had not seen."""


def whole_steps(states: Ints) -> Ints:
    """The rows that have a state, and a state in the row after."""
    return np.flatnonzero((states[:-1] >= 0) & (states[1:] >= 0))


def count_transitions(states: Ints, size: int, steps: int, starts: Flags | bool = True) -> Floats:
    """Shape (from, to): how often one state is followed by another `steps` later.

    Only the rows flagged in `starts` begin a pair.
    """
    before, after = np.where(starts, states, -1)[:-steps], states[steps:]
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


def bridge(chain: Floats, bins: QuantileBins, levels: Floats, hops: Ints) -> Floats:
    """Shape (dates, series, bins): each bin's chance given all that is observed, on both sides.

    The chain takes `hops` steps from each row to the next.
    """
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
            by_state = _smooth(chain, bins.shares_, allowed, hops[span.start : stop])
            chances[span] = np.tensordot(by_state, in_bin, axes=1)
    return chances


def _smooth(chain: Floats, shares: Floats, allowed: Flags, hops: Ints) -> Floats:
    """The forward-backward recursion, where each row allows only some of the states."""
    chances = np.empty(allowed.shape)
    ahead = shares + STRAY_CHANCE
    for row, mask in enumerate(allowed):
        for _ in range(hops[row - 1] if row else 0):
            ahead = ahead @ chain
        chances[row] = ahead = ahead * mask / (ahead @ mask)
    behind = np.ones(len(chain))
    for row in reversed(range(len(allowed))):
        chances[row] *= behind / (chances[row] @ behind)
        behind = behind * allowed[row]
        for _ in range(hops[row - 1] if row else 0):
            behind = chain @ behind
        behind /= behind.sum()
    return chances


def _mean_within_bins(means: Floats, deviations: Floats, edges: Floats, chances: Floats) -> Floats:
    """The mean of each normal density, once its part in each bin is weighted by `chances`."""
    bounds = (np.r_[-np.inf, edges, np.inf] - means[:, None]) / deviations[:, None]
    masses = np.diff(ndtr(bounds), axis=1)
    pulls = -np.diff(np.exp(-(bounds**2) / 2), axis=1) / np.sqrt(2 * np.pi)
    # The floor leaves the mean where it is if the chain rules out every bin within its reach.
    weights = chances + 1e-3
    return np.asarray(means + deviations * (weights * pulls).sum(1) / (weights * masses).sum(1))


def best_memory(
    chances: Floats, shares: Floats, counts: Floats, least_gain: float = _LEAST_GAIN
) -> float:
    """The weight on `chances`, against `shares`, that makes the counted steps likeliest.

    It is 0 unless they are then likelier by more than luck would make them. `chances` and
    `counts` have shape (from, to), or (folds, from, to) if each fold has chances of its own.
    """
    cells = np.nonzero(counts)
    seen = counts[cells]
    ratios = chances[cells] / shares[cells[-1]]
    best = minimize_scalar(lambda weight: -seen @ np.log1p(weight * (ratios - 1)), bounds=(0, 1))
    return float(best.x) if -best.fun > least_gain else 0.0


@compiled
def _walk(cumulative: Floats, start: int, draws: Floats) -> Ints:
    states = np.empty(draws.shape, dtype=np.int64)
    for path in range(draws.shape[0]):
        state = start
        for step in range(draws.shape[1]):
            state = int(np.searchsorted(cumulative[state], draws[path, step], side="right"))
            states[path, step] = state
    return states
