"""Any scikit-learn estimator as a strategy on bars."""

from abc import abstractmethod
from typing import Any, TypeVar

import numpy as np
from pydantic import Field
from sklearn.base import BaseEstimator, is_classifier

from edgeproof.arrays import Floats, Records
from edgeproof.data.exogenous import outside_fields
from edgeproof.engine.strategy import LearningStrategy
from edgeproof.features.indicators import INDICATOR_LOOKBACK, bar_features, past_returns
from edgeproof.features.time_of_day import time_of_day
from edgeproof.market.instrument import Instrument
from edgeproof.models.scaling import Winsoriser
from edgeproof.settings.reading import Options
from edgeproof.strategies.labels import LabelOption
from edgeproof.validation.samples import Label
from edgeproof.validation.schedule import Window
from edgeproof.validation.walk_forward import Training

_TAIL = 0.002
"""The share of the training rows that is clipped at each end of a feature or of the label."""


class LagParameters(Options):
    lags: int = Field(8, ge=1, le=256, description="how many past returns it reads")
    label: LabelOption = None


class FeatureParameters(LagParameters):
    time_of_day: bool = Field(False, description="whether it also reads the time of day")


P = TypeVar("P", bound=LagParameters)


class EstimatorStrategy(LearningStrategy[P]):
    """Goes long or short by the sign of an estimator's forecast for the next bar.

    A regressor learns the next return. A classifier learns its direction, from the bars that
    changed, and forecasts P(up) - P(down).
    """

    default_refit = Window(count=1000)
    default_window = Window(count=20_000)
    model: Any = None
    """The latest fit; None while the answer is the same for every row."""

    @abstractmethod
    def estimator(self) -> BaseEstimator:
        """A fresh one."""

    @property
    def fewest_rows(self) -> int:
        return 100

    @property
    def label(self) -> Label | None:
        return self.parameters.label

    @property
    def scales(self) -> bool:
        """Whether features and labels are brought to unit size, by the training rows alone."""
        return True

    @property
    def lookback(self) -> int:
        return max(self.parameters.lags, INDICATOR_LOOKBACK)

    def features(self, events: Records) -> Floats:
        return self.built_in_features(events, self.context.instrument)

    def built_in_features(self, events: Records, instrument: Instrument) -> Floats:
        """Give past returns, indicators, and any time of day and outside series."""
        usual = bar_features(past_returns(events, instrument), self.parameters.lags)
        series = [events[name] for name in outside_fields(events) if events.dtype[name].kind == "f"]
        changes = [np.diff(values, prepend=np.nan) for values in series]
        further = [*self.clock_features(events, instrument), *series, *changes]
        return np.column_stack([usual, *further]) if further else usual

    def clock_features(self, events: Records, instrument: Instrument) -> list[Floats]:
        """The columns of `time_of_day` at each decision, if the parameters ask for them."""
        if not (isinstance(self.parameters, FeatureParameters) and self.parameters.time_of_day):
            return []
        return list(time_of_day(events["time"], instrument).T)

    def fit(self, training: Training) -> None:
        model = self.estimator()
        self._classifies = is_classifier(model)
        if self._classifies:
            training = Training(
                training.time, training.rows[training.rows.label != 0], training.seed
            )
        labels = np.sign(training.rows.label) if self._classifies else training.rows.label
        if len(labels) == 0 or labels.min() == labels.max():
            self.model, self._only_answer = None, float(labels[0]) if len(labels) else 0.0
            return
        features = training.rows.features
        self._scaling = Winsoriser.learn(features, _TAIL) if self.scales else None
        self._unit = 1.0
        if self._scaling:
            features = self._scaling.apply(features)
            if not self._classifies:
                size = Winsoriser.learn(labels[:, None], _TAIL)
                self._unit = float(size.deviation[0]) if size.weight[0] else 1.0
                labels = size.clip(labels) / self._unit
        self.model = self.prepared(model, training).fit(features, labels)

    def prepared(self, model: Any, training: Training) -> Any:
        """Give a fresh estimator what it needs for this fit."""
        return _prepared(model, training)

    def forecast(self, features: Floats) -> Floats:
        if self.model is None:
            return np.full(len(features), self._only_answer)
        if self._scaling:
            features = self._scaling.apply(features)
        if self._classifies and hasattr(self.model, "predict_proba"):
            return np.asarray(self.model.predict_proba(features) @ self.model.classes_, dtype=float)
        return np.asarray(self._unit * self.model.predict(features), float).reshape(len(features))


def _prepared(model: Any, training: Training) -> Any:
    """Seed what is unseeded, and give whatever tunes itself folds that respect time."""
    settings = model.get_params()
    for key, value in settings.items():
        owner, _, name = key.rpartition("__")
        if name == "random_state" and value is None:
            model.set_params(**{key: training.seed})
        kind = type(settings[owner] if owner else model).__name__
        if name == "cv" and (value is None or isinstance(value, int)) and "Stacking" not in kind:
            model.set_params(**{key: training.cv})
    return model
