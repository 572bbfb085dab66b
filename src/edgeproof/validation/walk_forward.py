"""The one walk-forward engine."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol, TypeAlias

import numpy as np

from edgeproof.arrays import Flags, Floats, Ints, Records
from edgeproof.errors import StrategyError
from edgeproof.validation.inner_folds import inner_folds, learnable
from edgeproof.validation.samples import History, Samples
from edgeproof.validation.schedule import Schedule

_TOLERANCE = 1e-4
"""Forecasts that differ by no more than this share of the largest are the same."""
_Fit: TypeAlias = Callable[[], None]
DECISION = np.dtype([("time", "i8"), ("forecast", "f8"), ("position", "f8")])


def decisions_from(
    start: int, times: Ints, forecasts: Floats | float, positions: Floats
) -> Records:
    """Give a `DECISION` for each row that is out of sample."""
    decisions = np.empty(len(times), DECISION)
    decisions["time"] = times
    decisions["forecast"] = forecasts
    np.add(positions, 0.0, out=decisions["position"])  # which leaves no negative zero
    return decisions[bisect_left(times, start) :]


@dataclass(frozen=True)
class Training:
    """What one fit may see."""

    time: int
    rows: Samples
    seed: int

    @cached_property
    def cv(self) -> list[tuple[Ints, Ints]]:
        return inner_folds(self.rows)


class Learner(Protocol):
    """What the engine drives. Rows shown for a decision never carry their labels."""

    @property
    def fewest_rows(self) -> int:
        """Below this many training rows there is no fit, and no position."""

    def observe(self, events: Records) -> None:
        """Add to running summaries. It is called before each fit, with the events since then."""

    def trains_on(self, rows: Samples) -> Flags:
        """Flag the rows that belong in the coming fit."""

    def fit(self, training: Training) -> None:
        """Replace the model with a fresh one."""

    def forecast(self, features: Floats) -> Floats:
        """Give one number for each row. The features are all finite."""

    def positions(self, events: Records, forecasts: Floats) -> Floats:
        """Give positions from -1 to 1. Each decision comes once, in order, and may have NaN."""


class WalkForward:
    """Refits on schedule and decides on each out-of-sample row, whatever the size of the pieces.

    `pooled` rows are of several instruments. Those that share a time count as one decision towards
    a refit, so that one model decides them all.
    """

    def __init__(self, learner: Learner, schedule: Schedule, *, pooled: bool = False) -> None:
        self._pooled = pooled
        self._learner = learner
        self._schedule = schedule
        self._history = History()
        self._observed = 0
        self._decided = 0
        self._period: int | None = None
        self._fitted = False
        self.fits = 0
        self.unfitted_decisions = 0

    def feed(self, samples: Samples, restated: int = 0) -> Records:
        """Give a `DECISION` for each new row. The first `restated` only label old rows."""
        first = self._history.size
        rows = self._history.add(samples, restated)
        first = max(first, int(np.searchsorted(rows.time, self._schedule.start)))
        decisions = np.empty(len(rows) - first, DECISION)
        decisions["time"] = rows.time[first:]
        numbers = self._numbered(rows.time, first)
        recalled = self._recalled(decisions["time"])
        row = first
        while row < len(rows):
            end, fit = self._enter_period(rows, row, numbers[row - first :])
            known = recalled[row - first : end - first]
            # The last period that is recalled is fitted again, which shows whether it still holds.
            is_over = end - first < len(recalled)
            if fit and not is_over:
                fit()
            block = decisions[row - first : end - first]
            forecasts = known if is_over else self._forecasts(rows[row:end], known)
            positions = self._learner.positions(rows[row:end].events, forecasts)
            block["forecast"] = forecasts
            block["position"] = np.where(np.isnan(forecasts), 0.0, positions) + 0.0
            row = end
        return decisions

    def _recalled(self, times: Ints) -> Floats:
        """Give the judged forecasts of the first of some decisions, for as long as times agree."""
        if (recalled := self._schedule.recalled) is None:
            return np.empty(0)
        count = min(len(times), len(recalled.times))
        agree = np.append(times[:count] == recalled.times[:count], False)
        return recalled.values[: agree.argmin()]

    def _numbered(self, times: Ints, first: int) -> Ints:
        """Number the decisions of the rows from `first` on. The first out of sample is 0."""
        is_new = np.ones(len(times) - first, dtype=bool)
        if self._pooled and len(is_new):
            is_new[0] = not self._decided or times[first] != times[first - 1]
            is_new[1:] = np.diff(times[first:]) != 0
        numbers = self._decided - 1 + np.cumsum(is_new)
        self._decided += int(is_new.sum())
        return np.asarray(numbers)

    def _enter_period(self, rows: Samples, row: int, numbers: Ints) -> tuple[int, _Fit | None]:
        """Give the row at which the period of `row` ends, and its fit if that is a new period.

        `numbers` are those of the decisions from that row on.
        """
        start = self._schedule.start
        refit = self._schedule.refit
        period = 0
        fit_time = start
        end = len(rows)
        if refit.duration:
            period = (int(rows.time[row]) - start) // refit.duration
            fit_time = start + period * refit.duration
            end = int(np.searchsorted(rows.time, min(fit_time + refit.duration, 2**63 - 1)))
        elif refit.count:
            period = int(numbers[0]) // refit.count
            fit_time = int(rows.time[row]) if period else start
            end = row + int(np.searchsorted(numbers, (period + 1) * refit.count))
        if period != self._period:
            self._period = period
            # Rows after `row` may share its time stamp, but had not yet arrived.
            known = min(int(np.searchsorted(rows.time, fit_time, side="right")), row + 1)
            self._learner.observe(rows.events[self._observed : known])
            self._observed = known
            return end, partial(self._fit, rows[: min(known, row)], fit_time)
        return end, None

    def _training_rows(self, earlier: Samples, fit_time: int) -> Samples:
        window = self._schedule.window
        if window.duration:
            earlier = earlier[int(np.searchsorted(earlier.time, fit_time - window.duration)) :]
        # Look back only as far as it takes to fill the window.
        reach = 2 * window.count if window.count else len(earlier)
        while True:
            rows = earlier[max(len(earlier) - reach, 0) :]
            chosen = np.flatnonzero(learnable(rows, fit_time) & self._learner.trains_on(rows))
            if not window.count:
                return rows[chosen]
            if len(chosen) >= window.count or reach >= len(earlier):
                return rows[chosen[-window.count :]]
            reach *= 4

    def _fit(self, earlier: Samples, fit_time: int) -> None:
        rows = self._training_rows(earlier, fit_time)
        self._fitted = len(rows) >= self._learner.fewest_rows
        if self._fitted:
            seed = np.random.SeedSequence([self._schedule.seed, fit_time % 2**64]).generate_state(
                1
            )[0]
            self._learner.fit(Training(fit_time, rows, int(seed) >> 1))
            self.fits += 1

    def _forecasts(self, rows: Samples, known: Floats) -> Floats:
        """Give the latest model's forecasts, but for the first rows those that are `known`."""
        forecasts = np.full(len(rows), np.nan)
        ready = np.isfinite(rows.features).all(axis=1)
        if not self._fitted:
            self.unfitted_decisions += len(rows)
        elif ready.any():
            forecasts[ready] = self._learner.forecast(rows.features[ready])
            if not np.isfinite(forecasts[ready]).all():
                raise StrategyError("the model gave a forecast that is not a finite number.")
        if self._schedule.recalled and len(known):
            size = np.abs(np.nan_to_num(known)).max()
            same = np.allclose(forecasts[: len(known)], known, 0, _TOLERANCE * size, equal_nan=True)
            self._schedule.recalled.differ |= not same
            forecasts[: len(known)] = known
        return forecasts
