"""What the ten bond forecasters share: their schedule, their settings and their diagnostics."""

from abc import abstractmethod
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from edgeproof.arrays import Floats
from edgeproof.engine.diagnostics import Diagnostic
from edgeproof.strategies.estimators import EstimatorStrategy, FeatureParameters, LagParameters
from edgeproof.validation.schedule import Window
from edgeproof.validation.walk_forward import Training

P = TypeVar("P", bound=LagParameters)
Model = TypeVar("Model")

_LEAST_SHARE = 1 / 3
_SAMPLED_ROWS = 2_000
_SURE_GAIN = 4.0
"""In standard errors, on the sampled rows."""


def tilt(forecasts: Floats, returns: Floats) -> float:
    """The least shift that leaves a third of `forecasts` on each side of zero.

    Where there is little to forecast, a model's constant term outweighs all that it has learned,
    and it would be buy-and-hold under another name. Forecasts have earned their lean, and keep it,
    if the `returns` that followed clearly drift that way, or if their signs clearly gain beyond the
    drift. The two are judged apart, or a slight drift and a little overfitting would add up.
    """
    sides = np.sign(forecasts)
    for gains in (np.sign(sides.mean()) * returns, sides * (returns - returns.mean())):
        if gains.mean() * np.sqrt(len(gains)) > _SURE_GAIN * gains.std():
            return 0.0
    levels, counts = np.unique(forecasts, return_counts=True)
    if len(levels) == 1:
        return 0.0  # no shift can part them
    # A vote has few levels, so the cut goes between two of them, as near a third as it can.
    wanted = np.clip(np.mean(forecasts < 0), _LEAST_SHARE, 1 - _LEAST_SHARE)
    gap = np.abs(np.cumsum(counts[:-1]) / len(forecasts) - wanted).argmin()
    below, above = levels[gap : gap + 2]
    return 0.0 if below < 0 < above else float(below + above) / 2


class BondForecaster(EstimatorStrategy[P]):
    """Fitted once on all the history before the start, as in the paper."""

    default_refit = Window()
    default_window = Window()
    fewest_rows = 200
    slow = True

    def configured(self, estimator: Callable[..., Model], **more: object) -> Model:
        """An estimator with the parameters that belong to it."""
        settings = self.parameters.model_dump(exclude=set(FeatureParameters.model_fields))
        return estimator(**settings, **more)

    def fit(self, training: Training) -> None:
        super().fit(training)
        rows, random = training.rows, np.random.default_rng(training.seed)
        sample = random.permutation(len(rows))[:_SAMPLED_ROWS]
        self._tilt = tilt(super().forecast(rows.features[sample]), rows.label[sample])

    def forecast(self, features: Floats) -> Floats:
        return super().forecast(features) - self._tilt

    def diagnostics(self) -> list[Diagnostic]:
        return [] if self.model is None else self.model_diagnostics()

    @abstractmethod
    def model_diagnostics(self) -> list[Diagnostic]:
        """Of `model`, which is fitted."""
