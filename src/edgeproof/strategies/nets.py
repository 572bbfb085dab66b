"""The bond paper's classical nets: `dlnn-ga`, `drcnn`, `cnn-lstm` and `gru-cnn`."""

from typing import ClassVar, Literal, TypeVar

import numpy as np
from pydantic import Field
from sklearn.base import BaseEstimator

from edgeproof import models
from edgeproof.arrays import Floats, Records, trailing
from edgeproof.engine.diagnostics import Diagnostic
from edgeproof.features.indicators import INDICATOR_LOOKBACK, INDICATORS, indicators, past_returns
from edgeproof.features.time_of_day import TIME_OF_DAY
from edgeproof.strategies.bond_forecaster import BondForecaster
from edgeproof.strategies.estimators import FeatureParameters
from edgeproof.strategies.learning_curves import by_epoch, by_generation


class NetParameters(FeatureParameters):
    lags: int = Field(8, ge=1, le=64, description="how many past bars it reads")
    width: int = Field(16, ge=1, le=128, description="filters in a convolution; sizes every layer")
    epochs: int = Field(30, ge=1, le=1000, description="the most passes over the training rows")
    patience: int = Field(10, ge=1, le=1000, description="epochs with no gain before it stops")
    learning_rate: float = Field(0.01, gt=0, le=1, description="the size of Adam's steps")


class DlnnGaParameters(NetParameters):
    population: int = Field(40, ge=4, le=1000, description="last layers in each generation")
    generations: int = Field(100, ge=0, le=10_000, description="how long the last layer evolves")
    seeding: Literal["one", "all"] = Field(
        "all", description="how many of the first generation start from the trained layer"
    )


P = TypeVar("P", bound=NetParameters)


class NetForecaster(BondForecaster[P]):
    """Reads the last `lags` bars, oldest first: each one's return, and then its other features."""

    regressor: ClassVar[str]
    """Its name in `edgeproof.models`, so that JAX is imported only for a fit."""

    @property
    def lookback(self) -> int:
        return INDICATOR_LOOKBACK + self.parameters.lags - 1

    def features(self, events: Records) -> Floats:
        returns = past_returns(events, self.context.instrument)
        lags = self.parameters.lags
        clock = self.clock_features(events, self.context.instrument)
        channels = [returns, *indicators(returns).T, *clock]
        steps = np.stack([trailing(channel, lags) for channel in channels], axis=-1)
        return steps.reshape(len(events), lags * len(channels))

    def estimator(self) -> BaseEstimator:
        channels = 1 + len(INDICATORS) + self.parameters.time_of_day * len(TIME_OF_DAY)
        return self.configured(getattr(models, self.regressor), channels=channels)

    def model_diagnostics(self) -> list[Diagnostic]:
        curves = by_epoch(
            "Learning curves",
            "Of the latest fit. It keeps the epoch with the least loss on the latest fifth of the "
            "training rows. Forecasting the mean scores about 0.5.",
            {
                "earlier rows": self.model.training_losses_,
                "latest fifth": self.model.validation_losses_,
            },
            "half the squared error",
        )
        return [curves]


class DlnnGa(NetForecaster[DlnnGaParameters]):
    summary = "A deep convolutional net whose last layer a genetic algorithm then evolves."
    Parameters = DlnnGaParameters
    regressor = "DLNNGARegressor"

    def model_diagnostics(self) -> list[Diagnostic]:
        history = self.model.search_.history
        evolution = by_generation(
            "Evolution of the last layer",
            "On the latest fit's training rows, with their latest fifth given half the weight.",
            {
                "best so far": history,
                "gradient alone": np.full(len(history), self.model.gradient_loss_),
            },
            "half the squared error",
        )
        return [*super().model_diagnostics(), evolution]


class Drcnn(NetForecaster[NetParameters]):
    summary = "Four recurrent convolutional layers on a short-time Fourier transform."
    Parameters = NetParameters
    regressor = "DRCNNRegressor"


class CnnLstm(NetForecaster[NetParameters]):
    summary = "A convolution and a pooling over past bars, read by an LSTM."
    Parameters = NetParameters
    regressor = "CNNLSTMRegressor"


class GruCnn(NetForecaster[NetParameters]):
    summary = "A GRU over past bars, merged with a CNN on their matrix of features by time."
    Parameters = NetParameters
    regressor = "GRUCNNRegressor"
