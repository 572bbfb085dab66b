"""Users' own strategies: a function from bars to positions, or an estimator with its features."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, clone

from edgeproof.arrays import Floats, Records
from edgeproof.evaluation.audit import Probe
from edgeproof.evaluation.schedule import Schedule
from edgeproof.evaluation.strategy import Decider, Strategy
from edgeproof.evaluation.walk_forward import decisions_from
from edgeproof.features.bars import local_bar_frame
from edgeproof.market.options import Options
from edgeproof.market.zones import Zone
from edgeproof.strategies.estimators import EstimatorStrategy, FeatureParameters
from edgeproof.strategies.user_code import UserFunction


@dataclass(frozen=True)
class Forecaster:
    """A scikit-learn estimator to run under the walk-forward.

    Args:
        estimator: A regressor, for the next bar's return, or a classifier, for its direction.
        features: A function from bars to a frame or array with a row for each bar, passed to the
            estimator as it is. Without one: `lags` past returns and four indicators, scaled.
        name: What to call it in the results.
    """

    estimator: BaseEstimator
    features: Callable[[pl.DataFrame], Any] | None = None
    lags: int = 8
    name: str | None = None


def _as_numbers(result: Any, rows: int) -> Floats:
    if result is None:
        raise ValueError("nothing. It needs a return statement.")
    try:
        if isinstance(result, pl.DataFrame | pl.Series):
            result = result.cast(pl.Float64).to_numpy()
        elif hasattr(result, "iloc"):
            result = result.to_numpy(dtype=float, na_value=np.nan)
        numbers = np.array(result, dtype=float)
    except (TypeError, ValueError, pl.exceptions.PolarsError):
        raise ValueError(f"a {type(result).__name__} that does not hold numbers.") from None
    if numbers.ndim == 0 or len(numbers) != rows:
        found = f"a length of {len(numbers):,}" if numbers.ndim else "a single value"
        raise ValueError(f"{found} for {rows:,} bars. Return one row for each bar.")
    return numbers.reshape(rows, -1)


def _as_positions(result: Any, rows: int) -> Floats:
    numbers = _as_numbers(result, rows)
    if numbers.shape[1] != 1:
        raise ValueError(f"{numbers.shape[1]} columns. Return only the positions.")
    if (outside := np.abs(numbers[:, 0]) > 1 + 1e-9).any():
        row = int(outside.argmax())
        raise ValueError(f"{numbers[row, 0]:g} for row {row:,}. Positions must be from -1 to 1.")
    return np.clip(numbers[:, 0], -1, 1)


class FunctionParameters(Options):
    function: Any


class OwnFunction(Strategy[FunctionParameters]):
    summary = "A function that gives a position for each bar."
    user_written = True

    def start(self, schedule: Schedule) -> Decider:
        return _Called(self.parameters.function, schedule, self.context.instrument.zone)


class _Called:
    """Calls the function on the whole history each time there are new bars."""

    def __init__(self, function: UserFunction, schedule: Schedule, zone: Zone | None) -> None:
        self._function, self._schedule, self._zone = function, schedule, zone
        self._history: list[Records] = []
        self._gaps = 0

    def feed(self, points: Records) -> Records:
        bars = np.concatenate([*self._history, points])
        self._history = [bars]
        positions = np.full(len(bars), np.nan)
        if len(points) and points["time"][-1] >= self._schedule.start:
            frame = local_bar_frame(bars, self._zone)
            positions = self._function.call(
                frame, self._schedule.seed, lambda result: _as_positions(result, len(bars))
            )
            missing = np.isnan(positions)
            warm = np.maximum.accumulate(~missing) & (bars["time"] >= self._schedule.start)
            self._gaps = int((missing & warm).sum())
        new = np.nan_to_num(positions[len(bars) - len(points) :])
        return decisions_from(self._schedule.start, points["time"], np.full(len(new), np.nan), new)

    def remarks(self) -> list[str]:
        gaps = f"After its warm-up the function left {self._gaps:,} bars missing. They are flat."
        return [gaps] if self._gaps else []


class ForecasterParameters(FeatureParameters):
    estimator: Any
    function: Any = None


class OwnForecaster(EstimatorStrategy[ForecasterParameters]):
    summary = "A scikit-learn estimator."
    user_written = True

    def estimator(self) -> BaseEstimator:
        return clone(self.parameters.estimator)

    @property
    def scales(self) -> bool:
        return self.parameters.function is None

    @property
    def lookback(self) -> int:
        return super().lookback if self.scales else 2**62

    def features(self, points: Records) -> Floats:
        if self.scales:
            return super().features(points)
        frame = local_bar_frame(points, self.context.instrument.zone)
        features: Floats = self.parameters.function.call(
            frame, 0, lambda result: _as_numbers(result, len(points))
        )
        return features

    def probes(self, schedule: Schedule) -> list[Probe]:
        """Features are cheap to compute again, so they are audited over all the data as well."""
        own = [] if self.scales else [Probe("a feature", self.features, relative=True)]
        return [*own, *super().probes(schedule)]
