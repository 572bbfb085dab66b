"""State models on fixed-size moves: SMBR, SMBTR and SMBMA.

Equation numbers are those of "Algoritmic Trading System Based on State Model for Moving Average
in a Binary-Temporal Representation". Each model sorts rows into a few states and counts how often
the next move went up from each.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import TimeSeriesSplit
from sklearn.utils.validation import check_is_fitted, validate_data

from edgeproof.arrays import Floats, Ints, compiled, trailing
from edgeproof.errors import InputError

MOST_STATES = 65_536
Folds = Sequence[tuple[Ints, Ints]]


def lagged_moves(directions: ArrayLike, durations: ArrayLike, lags: int) -> Floats:
    """The models' input, of shape (moves, 2 * lags).

    Each row holds the last `lags` directions (+1 or -1), oldest first, and then their durations
    in seconds. The first `lags - 1` rows are incomplete and hold NaN.
    """
    return np.hstack([trailing(np.asarray(x, dtype=float), lags) for x in (directions, durations)])


def binary_average(directions: ArrayLike, durations: ArrayLike) -> Floats:
    """Eq. 14 along the last axis, oldest move first.

    A move weighs as much as the time from the start of the sequence to that move's end. Where all
    durations are zero, the weights are equal.
    """
    weights = np.cumsum(np.asarray(durations, dtype=float), axis=-1)
    weights = np.where(weights[..., -1:] > 0, weights, 1.0)
    average = (weights * np.asarray(directions)).sum(axis=-1) / weights.sum(axis=-1)
    return np.asarray(np.round(average, 12))  # so that an average on a threshold reaches it


def break_even_probability(move_size: float, spread: float) -> float:
    """Eq. 23: the share of right calls at which trading every move just pays for the spread."""
    return (move_size + spread) / (2 * move_size)


class StateClassifier(ClassifierMixin, BaseEstimator, ABC):
    """Counts ups and downs by state. `X` comes from `lagged_moves`; `y` is +1 or -1.

    Attributes after `fit`:

    ups_, downs_
        For each state, how often the next move went up or down.
    n_, threshold_
        The values in use, given or found on the folds. None for SMBR.
    """

    m: int
    n: int | None = None
    threshold: float | None = None
    cv: Folds | None = None

    @abstractmethod
    def _lengths(self) -> Sequence[int]:
        """The values of n to try, shortest first."""

    @abstractmethod
    def _thresholds(self, durations: Floats) -> Floats:
        """The thresholds to try."""

    @abstractmethod
    def _variants(self, n: int) -> int:
        """How many states share each pattern of directions."""

    @abstractmethod
    def _variant(self, directions: Floats, durations: Floats, thresholds: Floats) -> Ints:
        """Shape (thresholds, rows): which of those each row is in, given its last n moves."""

    @abstractmethod
    def _variant_name(self, variant: int, n: int) -> str:
        """What follows the directions in a state's name."""

    @property
    def lags(self) -> int:
        """How many moves each row of `X` must hold."""
        return max(self.m, *self._lengths())

    def check_size(self) -> None:
        """Refuse settings with more states than `MOST_STATES`, before any work."""
        longest = max(self._lengths())
        if self.m < 1 or (self.n is not None and self.n < 1):
            raise InputError("m and n must be at least 1.")
        if self.m > 16 or 2**self.m * self._variants(min(longest, 17)) > MOST_STATES:
            raise InputError(
                f"These settings give more than the limit of {MOST_STATES:,} states. "
                "Use a smaller m or n."
            )

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Rows are consecutive moves, in time order."""
        self.check_size()
        rows, outcomes = validate_data(self, X, y, dtype=float)
        if rows.shape[1] % 2 or rows.shape[1] < 2 * self.lags:
            raise InputError(f"X must come from lagged_moves with at least {self.lags} lags.")
        if not np.isin(outcomes, (-1, 1)).all():
            raise InputError("y must be the direction of the next move: +1 or -1.")
        self.classes_ = np.array([-1, 1])
        self._n, self._threshold = self._search(rows, outcomes.astype(np.int64))
        self.n_ = self._n or None
        self.threshold_ = self._threshold if self._n else None
        self._visited = self._states(rows, self._n, np.array([self._threshold]))[0]
        size = 2**self.m * self._variants(self._n)
        self.ups_ = np.bincount(self._visited[outcomes > 0], minlength=size)
        self.downs_ = np.bincount(self._visited[outcomes < 0], minlength=size)
        return self

    def apply(self, X: ArrayLike) -> Ints:
        """Each row's state, as an index into `ups_` and `downs_`."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=float, reset=False)
        return np.asarray(self._states(rows, self._n, np.array([self._threshold]))[0])

    def decision_function(self, X: ArrayLike) -> Floats:
        """The expected direction, P(up) - P(down). Zero in a tied or unseen state."""
        states = self.apply(X)
        ups, downs = self.ups_[states], self.downs_[states]
        return np.asarray((ups - downs) / np.maximum(ups + downs, 1))

    def predict_proba(self, X: ArrayLike) -> Floats:
        lean = self.decision_function(X)
        return np.column_stack([1 - lean, 1 + lean]) / 2

    def predict(self, X: ArrayLike) -> Ints:
        """+1 or -1; 0 in a tied or unseen state, which recommends nothing."""
        return np.sign(self.decision_function(X)).astype(np.int64)

    def prediction_table(self) -> pl.DataFrame:
        """Each state seen: its counts, its call, and that call's success with a 95% interval."""
        check_is_fitted(self)
        seen = np.flatnonzero(self.ups_ + self.downs_)
        ups, downs = self.ups_[seen], self.downs_[seen]
        success = np.maximum(ups, downs) / (ups + downs)
        low, high = _wilson_interval(success, ups + downs)
        return pl.DataFrame(
            {
                "state": [self._name(state) for state in seen],
                "count": ups + downs,
                "ups": ups,
                "downs": downs,
                "recommendation": np.sign(ups - downs),
                "success": success,
                "low": low,
                "high": high,
            }
        )

    def transitions(self) -> pl.DataFrame:
        """Eq. 6: how often each state led to each other, and its share of the departures."""
        check_is_fitted(self)
        size = len(self.ups_)
        pairs, counts = np.unique(self._visited[:-1] * size + self._visited[1:], return_counts=True)
        departures = np.bincount(self._visited[:-1], minlength=size)
        return pl.DataFrame(
            {
                "from": pl.Series([self._name(state) for state in pairs // size], dtype=pl.String),
                "to": pl.Series([self._name(state) for state in pairs % size], dtype=pl.String),
                "count": counts,
                "probability": counts / departures[pairs // size],
            }
        )

    def _name(self, state: int | np.integer[Any]) -> str:
        pattern, variant = divmod(int(state), self._variants(self._n))
        return _spell(pattern, self.m, "DU") + self._variant_name(variant, self._n)

    def _states(self, rows: Floats, n: int, thresholds: Floats) -> Ints:
        directions, durations = np.hsplit(rows, 2)
        oldest = directions.shape[1] - n
        variant = self._variant(directions[:, oldest:], durations[:, oldest:], thresholds)
        return _as_number(directions[:, -self.m :] > 0) * self._variants(n) + variant

    def _search(self, rows: Floats, outcomes: Ints) -> tuple[int, float]:
        """The n and threshold with most hits over misses on the folds; the first of equals."""
        lengths = self._lengths()
        thresholds = self._thresholds(rows[:, -1])
        best = (-np.inf, lengths[0], float(thresholds[0]))
        if len(lengths) * len(thresholds) == 1:
            return best[1:]
        folds = list(TimeSeriesSplit(5).split(rows)) if self.cv is None else self.cv
        for n in lengths:
            states = self._states(rows, n, thresholds)
            size = 2**self.m * self._variants(n)
            scores = np.zeros(len(thresholds), dtype=np.int64)
            for train, test in folds:
                scores += _hits_less_misses(states, outcomes, train, test, size)
            if scores.max() > best[0]:
                best = (scores.max(), n, float(thresholds[scores.argmax()]))
        return best[1:]


class SMBRClassifier(StateClassifier):
    """The state is the directions of the last `m` moves (eq. 4)."""

    def __init__(self, m: int = 3) -> None:
        self.m = m

    def _lengths(self) -> Sequence[int]:
        return [0]

    def _thresholds(self, durations: Floats) -> Floats:
        return np.zeros(1)

    def _variants(self, n: int) -> int:
        return 1

    def _variant(self, directions: Floats, durations: Floats, thresholds: Floats) -> Ints:
        return np.zeros((1, len(directions)), dtype=np.int64)

    def _variant_name(self, variant: int, n: int) -> str:
        return ""


class RefinedStateClassifier(StateClassifier):
    """Splits SMBR's states by the last `n` moves and a `threshold`.

    Either one, left as None, is chosen on `cv`: pairs of training and test indices, by default
    five folds in time order.
    """

    def __init__(
        self,
        m: int = 3,
        n: int | None = None,
        threshold: float | None = None,
        cv: Folds | None = None,
    ) -> None:
        self.m = m
        self.n = n
        self.threshold = threshold
        self.cv = cv


class SMBTRClassifier(RefinedStateClassifier):
    """Adds whether each of the last `n` moves took at least `threshold` seconds (eqs. 7, 9).

    The search covers n = 1..3 and the deciles of duration.
    """

    def _lengths(self) -> Sequence[int]:
        return range(1, 4) if self.n is None else [self.n]

    def _thresholds(self, durations: Floats) -> Floats:
        if self.threshold is None:
            return np.unique(np.quantile(durations, np.arange(1, 10) / 10))
        return np.array([self.threshold], dtype=float)

    def _variants(self, n: int) -> int:
        return 1 << n

    def _variant(self, directions: Floats, durations: Floats, thresholds: Floats) -> Ints:
        return _as_number(durations >= thresholds[:, None, None])

    def _variant_name(self, variant: int, n: int) -> str:
        return " " + _spell(variant, n, "fs")


class SMBMAClassifier(RefinedStateClassifier):
    """Adds whether the binary average of `n` moves is high, low or between (eqs. 15, 17).

    The search covers n = 3..35 and thresholds from 0 to 1 in steps of 0.05.
    """

    def _lengths(self) -> Sequence[int]:
        return range(3, 36) if self.n is None else [self.n]

    def _thresholds(self, durations: Floats) -> Floats:
        return np.arange(21) / 20 if self.threshold is None else np.array([float(self.threshold)])

    def _variants(self, n: int) -> int:
        return 3

    def _variant(self, directions: Floats, durations: Floats, thresholds: Floats) -> Ints:
        average, bound = binary_average(directions, durations), thresholds[:, None]
        return np.where(average >= bound, 2, average > -bound)

    def _variant_name(self, variant: int, n: int) -> str:
        return (" low", " mid", " high")[variant]


def _as_number(bits: Any) -> Ints:
    return np.asarray(bits @ (1 << np.arange(bits.shape[-1]))[::-1])


def _spell(number: int, length: int, letters: str) -> str:
    return "".join(letters[int(bit)] for bit in format(number, f"0{length}b"))


def _wilson_interval(share: Floats, count: Ints) -> tuple[Floats, Floats]:
    z = NormalDist().inv_cdf(0.975)
    centre = (count * share + z**2 / 2) / (count + z**2)
    reach = z * np.sqrt(count * share * (1 - share) + z**2 / 4) / (count + z**2)
    return centre - reach, centre + reach


@compiled
def _hits_less_misses(states: Ints, outcomes: Ints, train: Ints, test: Ints, size: int) -> Ints:
    """For each row of `states`, the score on `test` of the table counted on `train`."""
    scores = np.zeros(len(states), np.int64)
    for candidate in range(len(states)):
        lean = np.zeros(size, np.int64)
        for row in train:
            lean[states[candidate, row]] += outcomes[row]
        for row in test:
            scores[candidate] += np.sign(lean[states[candidate, row]]) * outcomes[row]
    return scores
