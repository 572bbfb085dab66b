"""A user's scikit-learn estimator, with our features or their own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.model_selection import TimeSeriesSplit

from edgeproof.arrays import Floats, Records, joined
from edgeproof.engine.strategy import Inputs, Strategy
from edgeproof.errors import StrategyError
from edgeproof.market.instrument import Instrument
from edgeproof.strategies.estimators import EstimatorStrategy, FeatureParameters
from edgeproof.strategies.user.answers import as_numbers
from edgeproof.strategies.user.as_traded import AsTraded
from edgeproof.strategies.user.code import UserFunction
from edgeproof.strategies.user.frames import BarsView
from edgeproof.strategies.user.sizes import sized
from edgeproof.validation.inner_folds import purged
from edgeproof.validation.look_ahead import Probe
from edgeproof.validation.samples import Label, rows_by_instrument
from edgeproof.validation.schedule import Schedule
from edgeproof.validation.walk_forward import Training

_FEWEST_HORIZONS = 3
"""A fit needs rows that span this many horizons, or purging would leave it no inner fold."""


@dataclass(frozen=True)
class Forecaster:
    """A scikit-learn estimator to run under the walk-forward.

    Args:
        estimator: A regressor, for the coming return, or a classifier, for its direction.
        features: A function from bars to a frame or array with a row for each bar, passed to the
            estimator as it is. Without one: `lags` past returns, four indicators, and each outside
            series with its last change, all scaled.
        name: What to call it in the results.
        time_of_day: Whether the built-in features include the hour, with its sine and cosine.
        horizon: How many bars the return spans. A row is learned from only once they have passed.
        pooled: Whether one model learns from all the instruments, as one portfolio trial.
            `features` gets each instrument's bars in turn, or all at once if it is marked with
            `portfolio`.
        size: A function from an array of forecasts to their positions, as shares of the trial's
            capital. A regressor's forecast is a return, and a classifier's is the probability of
            a rise. Without one the position is the forecast's sign, and pooled instruments share
            the capital equally.
        label: Where the return begins: `from-fill` at the price that the order gets, or `next-bar`
            at the close just seen. Unset, it is `from-fill` on a file of only closes.
    """

    estimator: BaseEstimator
    features: Callable[[pl.DataFrame], object] | None = None
    lags: int = 8
    name: str | None = None
    time_of_day: bool = False
    horizon: int = 1
    pooled: bool = False
    size: Callable[[Floats], object] | None = None
    label: Label | None = None


class ForecasterParameters(FeatureParameters):
    estimator: Any
    function: Any = None
    reads_portfolio: bool = False
    """Whether the function takes the bars of all the instruments at once."""
    horizon: int = Field(1, ge=1, description="how many bars the return that it learns spans")
    size: Any = None


class OwnEstimator(EstimatorStrategy[ForecasterParameters]):
    summary = "A scikit-learn estimator on our features."
    user_written = True
    reads = Inputs.SERIES

    def estimator(self) -> BaseEstimator:
        return clone(self.parameters.estimator)

    @property
    def horizon(self) -> int:
        return self.parameters.horizon

    @property
    def fewest_rows(self) -> int:
        rows_in_a_horizon = self.horizon * len(self.context.instruments)
        return max(super().fewest_rows, _FEWEST_HORIZONS * rows_in_a_horizon)

    def prepared(self, model: Any, training: Training) -> Any:
        """Where labels overlap, also replace the user's own splitters, which can't know that."""
        if self.horizon == 1 and not self.together:
            return super().prepared(model, training)
        for key, splitter in model.get_params().items():
            if key.rpartition("__")[2] != "cv" or isinstance(splitter, str):
                continue
            folds = None
            if isinstance(splitter, TimeSeriesSplit):
                folds = purged(training.rows, splitter.split(training.rows.time))
            model.set_params(**{key: folds or None})
        return super().prepared(model, training)

    def positions(self, events: Records, forecasts: Floats) -> Floats:
        if self.parameters.size is None:
            return np.asarray(np.sign(forecasts) / len(self.context.instruments))
        if is_classifier(self.parameters.estimator):
            forecasts = (1 + forecasts) / 2
        return sized(self.parameters.size, forecasts)


class OwnForecaster(OwnEstimator):
    summary = "A scikit-learn estimator on the user's features."
    reads = Inputs.ALL
    scales = False
    lookback = 2**62

    @cached_property
    def _as_traded(self) -> AsTraded:
        return self._calling_on(self.context.instruments)

    def _calling_on(self, instruments: tuple[Instrument, ...]) -> AsTraded:
        call = partial(_features_of, self.parameters.function)
        return AsTraded(call, instruments, np.iinfo(np.int64).min)

    def features(self, events: Records, ending: Records | None = None) -> Floats:
        return self._as_traded(events, ending)

    def probes(self, schedule: Schedule) -> list[Probe]:
        """Features are cheap to compute again, so they are audited over all the data as well."""
        return [
            Probe("a feature", self.features, relative=True, run_with_ending=self.features),
            *super().probes(schedule),
        ]


class PooledEstimator(OwnEstimator):
    summary = "One scikit-learn estimator for all instruments, on our features."
    together = True

    def features(self, events: Records) -> Floats:
        return _for_each(self.context.instruments, events, self.built_in_features)


class PooledForecaster(OwnForecaster):
    summary = "One scikit-learn estimator for all instruments, on the user's features."
    together = True

    @cached_property
    def _each_as_traded(self) -> dict[str, AsTraded]:
        instruments = self.context.instruments
        return {instrument.name: self._calling_on((instrument,)) for instrument in instruments}

    def features(self, events: Records, ending: Records | None = None) -> Floats:
        if self.parameters.reads_portfolio:
            return super().features(events, ending)
        if ending is not None:
            events = joined(events[: len(events) - len(ending)], ending)
        return _for_each(self.context.instruments, events, self._features_alone)

    def _features_alone(self, bars: Records, instrument: Instrument) -> Floats:
        return self._each_as_traded[instrument.name](bars)


def family_of(forecaster: Forecaster) -> type[Strategy[Any]]:
    """Give the kind of strategy that runs a forecaster."""
    if forecaster.pooled:
        return PooledForecaster if forecaster.features else PooledEstimator
    return OwnForecaster if forecaster.features else OwnEstimator


def _for_each(
    instruments: tuple[Instrument, ...],
    events: Records,
    features_of: Callable[[Records, Instrument], Floats],
) -> Floats:
    """Give a portfolio's features, each instrument's being made as if it were the only one."""
    features: Floats | None = None
    groups = rows_by_instrument(events, len(instruments))
    for instrument, rows in zip(instruments, groups, strict=True):
        if not len(rows):
            continue
        bars = events[rows]
        bars["instrument"] = 0
        values = features_of(bars, instrument)
        if features is None:
            features = np.empty((len(events), values.shape[1]))
        if values.shape[1] != features.shape[1]:
            raise StrategyError(
                f"it has {values.shape[1]} features for {instrument.name}, and "
                f"{features.shape[1]} for another. A pooled model needs the same for all."
            )
        features[rows] = values
    assert features is not None
    return features


def _features_of(function: UserFunction, view: BarsView) -> Floats:
    features: Floats = function.call(view, 0, lambda result: as_numbers(result, len(view)))
    return features
