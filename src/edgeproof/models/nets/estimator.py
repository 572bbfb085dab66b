"""What makes a scikit-learn regressor of a net that reads sequences."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from jax import Array
from numpy.random import Generator
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from edgeproof.arrays import Floats
from edgeproof.errors import InputError
from edgeproof.models.nets.gates import Gated, first_gates
from edgeproof.models.nets.training import apply, split, train
from edgeproof.models.scaling import Scale
from edgeproof.search.limits import check_count

_STEPS_MULTIPLE = 4
"""Sequences are padded at their old end, so that two poolings by two divide them evenly."""
_STRETCH = 2.0
_STRETCHED_DEVIATION = 1.22
"""That of asinh(2x), for a standard normal x."""


def tamed(standard: Floats) -> Floats:
    """Draw in the tails of standardised inputs, and spread out their middle.

    Most returns are a small part of a deviation that a few large ones set. A net's small first
    weights could hardly tell those apart, or tell a rise from a fall among them.
    """
    return np.asarray(np.arcsinh(_STRETCH * standard) / _STRETCHED_DEVIATION)


def forward(net: Any, sequences: Array) -> Array:
    forecasts: Array = net(sequences)
    return forecasts


def half_squared_error(net: Any, sequences: Array, targets: Array) -> Array:
    """Eq. 21."""
    return 0.5 * (forward(net, sequences) - targets) ** 2


class NetRegressor(RegressorMixin, BaseEstimator, ABC):
    """Rows are in time order. Each is a sequence, oldest step first, of `channels` values a step.

    Columns and targets are standardised (eqs. 85 and 86), and the columns are then `tamed`.
    `width` is the number of filters in a convolution; recurrent and dense layers are sized from it.
    `net_` is the net of the best epoch, behind its input `gates`; `training_losses_` and
    `validation_losses_` hold eq. 21 by epoch.
    """

    def __init__(
        self,
        *,
        channels: int = 1,
        width: int = 16,
        epochs: int = 30,
        learning_rate: float = 0.01,
        batch_size: int = 128,
        patience: int = 10,
        random_state: int | None = None,
    ) -> None:
        self.channels = channels
        self.width = width
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.patience = patience
        self.random_state = random_state

    @abstractmethod
    def untrained_net(self, steps: int, random: Generator) -> Any:
        """It takes (rows, steps, channels) to (rows,)."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, targets = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        check_count("width", self.width, 1)
        if self.channels < 1 or features.shape[1] % self.channels:
            raise InputError(
                f"{features.shape[1]} columns don't make whole steps of {self.channels} channels. "
                "Set channels to the number of values in one step."
            )
        self._inputs = Scale.of_deviation(features)
        targets = targets.astype(np.float64)
        self.target_mean_, self.target_deviation_ = targets.mean(), targets.std()
        self._learn(
            self._sequences(features),
            (targets - self.target_mean_) / (self.target_deviation_ or 1.0),
            int(check_random_state(self.random_state).randint(2**31 - 1)),
        )
        return self

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "net_")
        features = validate_data(self, X, dtype=np.float64, reset=False)
        standard = apply(forward, self.net_, self._sequences(features))
        return np.asarray(self.target_mean_ + self.target_deviation_ * standard)

    def _learn(self, sequences: Floats, targets: Floats, seed: int) -> None:
        net = self.untrained_net(sequences.shape[1], np.random.default_rng(seed))
        learned, _ = split(len(targets))
        trained = train(
            Gated(net, first_gates(sequences[learned], targets[learned])),
            half_squared_error,
            sequences,
            targets,
            epochs=self.epochs,
            learning_rate=self.learning_rate,
            batch_size=self.batch_size,
            patience=self.patience,
            seed=seed + 1,
        )
        self.net_ = trained.net
        self.training_losses_ = trained.training_losses
        self.validation_losses_ = trained.validation_losses

    def _sequences(self, features: Floats) -> Floats:
        sequences = tamed(self._inputs.apply(features)).reshape(len(features), -1, self.channels)
        return np.pad(sequences, [(0, 0), (-sequences.shape[1] % _STEPS_MULTIPLE, 0), (0, 0)])
