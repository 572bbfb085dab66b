"""Each series' volatility: a forecast from its past changes, and its course along a path."""

from functools import reduce
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from edgeproof.arrays import Floats, compiled, vectorised
from edgeproof.threads import on_one_thread

HALF_LIVES = (4, 16, 64)
"""In steps, of the moving averages of squared changes. The mean of all of them makes a fourth."""

_RATES = np.append(1 - 0.5 ** (1 / np.array(HALF_LIVES)), 0)
_AHEAD = 25
"""The weights are fitted to forecast the mean square of this many changes."""
_RECENT_WEIGHT, _RECENT_HALF_LIFE = 12, 25
"""The latest changes count so much more in the fit, so that a break after long quiet is seen."""
_MOST_SQUARE = 16.0
"""A change counts for at most four deviations, so that one bad print is soon forgotten."""
_FIRST_CHANGES = 30
_MOST_DEVIATIONS = 10.0


class Volatility:
    """A component ARCH model: the variance is a weighted mean of fast and slow averages.

    Learned, for each series: `weights_` (series, averages), which sum to 1, by Gaussian
    quasi-likelihood; and `typical_`, the root mean square of its changes. A NaN is skipped.
    """

    def fit(self, changes: Floats) -> Self:
        known = [own[~np.isnan(own)] for own in changes.T]
        self.typical_ = np.array([np.sqrt(np.mean(own**2)) if len(own) else 0.0 for own in known])
        self._largest = np.array([np.abs(own).max(initial=0) for own in known])
        self._units = np.where(self.typical_ > 0, self.typical_, 1)
        self._first = np.ones(len(known))
        self.weights_ = np.tile(np.eye(len(_RATES))[-1], (len(known), 1))
        for at in np.flatnonzero(self.typical_):
            squares = (known[at] / self._units[at]) ** 2
            self._first[at] = max(squares[:_FIRST_CHANGES].mean(), 0.01)
            self.weights_[at] = _best_weights(squares, self._first[at])
        shocks = np.minimum((self.scale(changes)[0] / self._units) ** 2, _MOST_SQUARE)
        counts = np.array([max(len(own), 1) for own in known])
        # Shocks that run large on average would otherwise feed a variance that grows for ever.
        self._excess = np.maximum(np.nansum(shocks, axis=0) / counts, 1)
        return self

    def scale(self, changes: Floats) -> tuple[Floats, Floats]:
        """`changes` as they would have been at typical volatility, and the state after the last.

        Each is divided by a forecast from the changes before it.
        """
        scaled, state = np.empty(changes.shape), np.empty(self.weights_.shape)
        for at, own in enumerate(changes.T):
            averages = _averages((own / self._units[at]) ** 2, self._first[at], _RATES)
            scaled[:, at] = own / np.sqrt(averages[:-1] @ self.weights_[at])
            state[at] = averages[-1]
        return scaled, state

    def expected(self, changes: Floats, steps: int) -> Floats:
        """Shape (steps, series): the variance expected after `changes`, over its typical one."""
        averages = self.scale(changes)[1]
        variances = np.empty((steps, len(averages)))
        for step in range(steps):
            variances[step] = (averages * self.weights_).sum(axis=1)
            averages += _RATES * (variances[step, :, None] - averages)
        return variances

    def carry(self, state: Floats, scaled: Floats) -> Floats:
        """The changes along paths of `scaled` ones (paths, steps, series) that start in `state`.

        Each raises or lowers the volatility of those after it. None is larger than both the
        largest in training and ten deviations.
        """
        changes = np.empty(scaled.shape[::-1])
        for step in range(len(scaled[0])):  # one step's paths are turned within the cache
            np.divide(scaled[:, step].T, self._units[:, None], out=changes[:, step])
        for at, own in enumerate(changes):
            largest = self._largest[at] / self._units[at]
            _carry(own, state[at], self.weights_[at], _RATES, self._excess[at], largest)
            own *= self._units[at]
        return np.asarray(changes.T)


def _best_weights(squares: Floats, first: float) -> Floats:
    averages = _averages(squares, first, _RATES)[:-1]
    totals = np.append(
        0, np.cumsum(np.minimum(squares, _MOST_SQUARE * reduce(np.maximum, averages.T)))
    )
    rows = np.arange(len(squares))
    ends = np.minimum(rows + _AHEAD, len(squares))
    ahead = (totals[ends] - totals[rows]) / (ends - rows)
    counts, recent = np.ones(len(rows)), rows[: 64 * _RECENT_HALF_LIFE]
    counts[-len(recent) :] += _RECENT_WEIGHT * 0.5 ** (recent[::-1] / _RECENT_HALF_LIFE)

    def loss(logits: Floats) -> tuple[float, Floats]:
        """The prior of -log(weight) keeps each above zero, and near equal on a short history."""
        weights = softmax(logits)
        variances = averages @ weights
        ratios = ahead / variances
        value = counts @ (np.log(variances) + ratios) - np.log(weights).sum()
        slopes = weights * ((counts * (1 - ratios) / variances) @ averages) - 1
        return float(value), slopes - weights * slopes.sum()

    start = np.zeros(len(_RATES))
    with on_one_thread():
        best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(-8, 8)] * len(start))
    return np.asarray(softmax(best.x))


@compiled
def _averages(squares: Floats, first: float, rates: Floats) -> Floats:
    """Shape (changes + 1, averages): their values before each change, and after the last."""
    averages, count = np.full((len(squares) + 1, len(rates)), first), _FIRST_CHANGES
    for row in range(len(squares)):
        known, highest = not np.isnan(squares[row]), 0.0
        count += known
        for at in range(len(rates)):
            highest = max(highest, averages[row, at])
        square = min(squares[row], _MOST_SQUARE * highest)
        for at in range(len(rates)):
            move = max(rates[at], 1 / count) * (square - averages[row, at]) if known else 0.0
            averages[row + 1, at] = averages[row, at] + move
    return averages


@vectorised
def _carry(
    shocks: Floats, state: Floats, weights: Floats, rates: Floats, excess: float, largest: float
) -> None:
    """Turns one series' `shocks` (steps, paths) into changes, in place."""
    paths = shocks.shape[1]
    averages, variances = np.empty((len(rates), paths)), np.zeros(paths)
    squares, highest = np.empty(paths), np.zeros(paths)
    for at in range(len(rates)):
        for path in range(paths):
            averages[at, path] = state[at]
    for step in range(len(shocks)):
        for at in range(len(rates)):
            for path in range(paths):
                variances[path] += weights[at] * averages[at, path]
                highest[path] = max(highest[path], averages[at, path])
        for path in range(paths):
            deviation = np.sqrt(variances[path])
            limit = max(largest, _MOST_DEVIATIONS * deviation)
            change = shocks[step, path] = min(max(deviation * shocks[step, path], -limit), limit)
            squares[path] = min(change**2 / excess, _MOST_SQUARE * highest[path])
            variances[path] = highest[path] = 0
        for at in range(len(rates)):
            for path in range(paths):
                averages[at, path] += rates[at] * (squares[path] - averages[at, path])
