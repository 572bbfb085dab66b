"""A fuzzy time series whose intervals the multi-objective quantum optimiser places."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from edgeproof.arrays import Floats, Ints, compiled
from edgeproof.errors import InputError
from edgeproof.models.scaling import Scale
from edgeproof.search import MultiObjectiveQuantum
from edgeproof.search.limits import check_count
from edgeproof.search.pareto import nearest_the_ideal

MOST_GROUPS = 20_000
_UNIVERSE = 5.0
"""The intervals cover this many standard deviations each side of the mean."""
_PRIOR_ROWS = 10.0
_LATER_SHARE = 1 / 3


class QFuzzyRegressor(RegressorMixin, BaseEstimator):
    """Learns which fuzzy set follows each combination of the fuzzy sets of past values.

    `X` has shape (rows, lags) and `y` (rows,). They and the forecasts share one unit.

    Source: "High-Frequency Trading in Bond Returns", appendix 1.1, which gives only the optimiser.

    The columns of X are past values of the series whose next value is y, and the rows are in time
    order. Intervals are judged on the latest third of the rows, by relations learned before it.

    intervals
        How many intervals, each with a triangular fuzzy set that peaks at its midpoint.
    order
        The most past values that a relation reads. Of more columns than this, it takes those that
        explain most of the target alone. It then drops any that do not help on the latest third.
    population, generations, archive
        The optimiser's. Equal intervals are in its first population.

    Attributes after `fit`:

    columns_
        The columns that it reads.
    edges_
        The intervals' ends, in standard deviations from the mean.
    relations_
        Shape (intervals ** len(columns_), intervals): the weight of rows that led from each
        group of sets to each set.
    front_, history_
        The losses of the Pareto archive, and the least of each by generation. The first is the
        squared error over the target's variance, and the second the share of wrong directions.

    Example:
        >>> X = np.random.default_rng(0).normal(size=(600, 3))
        >>> model = QFuzzyRegressor(random_state=0).fit(X[:500], np.abs(X[:500, -1]))
        >>> model.predict(X[500:]).shape
        (100,)
    """

    def __init__(
        self,
        intervals: int = 5,
        order: int = 3,
        population: int = 20,
        generations: int = 30,
        archive: int = 20,
        random_state: Any = None,
    ) -> None:
        self.intervals = intervals
        self.order = order
        self.population = population
        self.generations = generations
        self.archive = archive
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_group_count(self.intervals, self.order)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        search = MultiObjectiveQuantum(self.population, self.generations, self.archive, seed)
        rows, labels = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=3
        )
        labels = labels.astype(float)
        self._inputs, self._target = Scale.of_deviation(rows), Scale.of_deviation(labels)
        targets = self._target.apply(labels)
        split = len(rows) - int(_LATER_SHARE * len(rows))
        equal = np.linspace(-_UNIVERSE, _UNIVERSE, self.intervals + 1)[1:-1]
        everything = self._inputs.apply(rows)
        directions = np.sign(labels[split:])
        moved = max(np.count_nonzero(directions), 1)

        def losses(past: Floats, cuts: Floats) -> tuple[float, float]:
            forecasts = FuzzySeries.learn(past[:split], targets[:split], cuts).forecast(
                past[split:]
            )
            wrong = (directions != 0) & (np.sign(self._target.restore(forecasts)) != directions)
            return float(np.mean((forecasts - targets[split:]) ** 2)), wrong.sum() / moved

        telling = _most_telling(everything[:split], targets[:split], equal, self.order)
        sizes = range(1, len(telling) + 1)
        subsets = [np.array(part) for size in sizes for part in combinations(telling, size)]
        self.columns_ = min(subsets, key=lambda part: losses(everything[:, part].copy(), equal)[0])
        past, bound = self._past(rows), np.full(len(equal), _UNIVERSE)
        front = search.minimise(lambda each: [losses(past, c) for c in each], -bound, bound, equal)
        cuts = front.points[nearest_the_ideal(front.losses)]
        self._series = FuzzySeries.learn(past, targets, cuts)
        self.edges_, self.relations_ = _edges(cuts), self._series.relations
        self.front_, self.history_ = front.losses, front.history
        return self

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        return self._target.restore(self._series.forecast(self._past(rows)))

    def _past(self, rows: Floats) -> Floats:
        return self._inputs.apply(rows).take(self.columns_, axis=1)


def check_group_count(intervals: int, order: int) -> None:
    check_count("intervals", intervals, 2, 30)
    check_count("order", order, 1, 6)
    if intervals**order > MOST_GROUPS:
        raise InputError(
            f"{intervals} intervals at order {order} make {intervals**order:,} groups of "
            f"relations. Lower either until there are at most {MOST_GROUPS:,}."
        )


@dataclass(frozen=True)
class FuzzySeries:
    """Weighted fuzzy logical relationship groups, on values with a mean of about zero."""

    peaks: Floats
    relations: Floats
    outcomes: Floats
    """Each group's defuzzified forecast."""

    @classmethod
    def learn(cls, past: Floats, targets: Floats, cuts: Floats) -> Self:
        edges = _edges(cuts)
        peaks = (edges[:-1] + edges[1:]) / 2
        relations, outcomes = _groups(past, targets, peaks)
        # Overlapping sets blur an effect when it is learned and again when it is forecast, most
        # of all in the tails. A second pass, on the errors, gives much of it back.
        _, corrections = _groups(past, targets - _defuzzify(past, peaks, outcomes), peaks)
        return cls(peaks, relations, outcomes + corrections)

    def forecast(self, past: Floats) -> Floats:
        return _defuzzify(past, self.peaks, self.outcomes)


def _groups(past: Floats, targets: Floats, peaks: Floats) -> tuple[Floats, Floats]:
    """The relations' weights, and each group's defuzzified forecast."""
    relations, totals = _relate(past, targets, peaks)
    # A set stands for the mean of its members. Midpoints would bias every forecast wherever the
    # intervals are lopsided.
    members = relations.sum(axis=0)
    centroids = totals / np.where(members > 0, members, 1)
    return relations, (relations * centroids).sum(axis=1) / (relations.sum(axis=1) + _PRIOR_ROWS)


def _edges(cuts: Floats) -> Floats:
    return np.concatenate([[-_UNIVERSE], np.sort(cuts), [_UNIVERSE]])


def _most_telling(past: Floats, targets: Floats, cuts: Floats, count: int) -> Ints:
    errors = []
    for column in past.T:
        alone = column[:, None].copy()
        errors.append(
            np.mean((FuzzySeries.learn(alone, targets, cuts).forecast(alone) - targets) ** 2)
        )
    return np.sort(np.argsort(errors, kind="stable")[:count])


@compiled
def _fuzzify(value: float, peaks: Floats) -> tuple[int, float]:
    """The lower of the two sets that hold a value, and its grade in the upper one."""
    lower = 0
    for index in range(1, len(peaks) - 1):
        lower += value >= peaks[index]
    width = max(peaks[lower + 1] - peaks[lower], 1e-12)
    return lower, min(max((value - peaks[lower]) / width, 0.0), 1.0)


@compiled
def _fire(values: Floats, peaks: Floats, groups: Ints, strengths: Floats) -> None:
    """Fill in a row's 2 ** order groups, and the product of its grades in each."""
    groups[0], strengths[0] = 0, 1.0
    filled = 1
    for value in values:
        lower, grade = _fuzzify(value, peaks)
        for slot in range(filled):
            groups[slot] = groups[slot] * len(peaks) + lower
            groups[filled + slot] = groups[slot] + 1
            strengths[filled + slot] = strengths[slot] * grade
            strengths[slot] *= 1 - grade
        filled *= 2


@compiled
def _relate(past: Floats, targets: Floats, peaks: Floats) -> tuple[Floats, Floats]:
    """The relations' weights, and each set's graded sum of targets."""
    order = past.shape[1]
    relations, totals = np.zeros((len(peaks) ** order, len(peaks))), np.zeros(len(peaks))
    groups, strengths = np.empty(2**order, np.int64), np.empty(2**order)
    for row in range(len(past)):
        _fire(past[row], peaks, groups, strengths)
        lower, grade = _fuzzify(targets[row], peaks)
        totals[lower] += (1 - grade) * targets[row]
        totals[lower + 1] += grade * targets[row]
        for slot in range(len(groups)):
            relations[groups[slot], lower] += strengths[slot] * (1 - grade)
            relations[groups[slot], lower + 1] += strengths[slot] * grade
    return relations, totals


@compiled
def _defuzzify(past: Floats, peaks: Floats, outcomes: Floats) -> Floats:
    forecasts = np.zeros(len(past))
    groups, strengths = np.empty(2 ** past.shape[1], np.int64), np.empty(2 ** past.shape[1])
    for row in range(len(past)):
        _fire(past[row], peaks, groups, strengths)
        for slot in range(len(groups)):
            forecasts[row] += strengths[slot] * outcomes[groups[slot]]
    return forecasts
