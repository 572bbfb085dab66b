"""CNN-LSTM, from section 1.6 of the bond paper's first appendix."""

import equinox as eqx
import jax.numpy as jnp
from jax import Array
from numpy.random import Generator

from edgeproof.models.nets.estimator import NetRegressor
from edgeproof.models.nets.layers import HEAD_GAIN, LSTM, Convolution, Dense, max_pool


class CNNLSTM(eqx.Module):
    convolution: Convolution
    lstm: LSTM
    head: Dense

    def __init__(self, channels: int, width: int, random: Generator) -> None:
        self.convolution = Convolution(channels, width, random)
        self.lstm = LSTM(width, 2 * width, random)
        self.head = Dense(2 * width, 1, random, HEAD_GAIN)

    def __call__(self, sequences: Array) -> Array:
        maps = jnp.tanh(self.convolution(sequences))  # eq. 78
        return self.head(self.lstm(max_pool(maps, 2, axis=1)))[:, 0]


class CNNLSTMRegressor(NetRegressor):
    """A convolution over time, a pooling, an LSTM and a dense layer.

    `X` has shape (rows, steps * channels), oldest step first, and `y` (rows,), in any units.
    Forecasts are in `y`'s. The settings are those of `NetRegressor`.

    Source: "High-Frequency Trading in Bond Returns", appendix 1.6, eqs. 78 to 86.

    Example:
        >>> X = np.random.default_rng(0).normal(size=(600, 8))
        >>> model = CNNLSTMRegressor(random_state=0).fit(X[:500], X[:500, -1] * X[:500, -2])
        >>> model.predict(X[500:]).shape
        (100,)
    """

    def untrained_net(self, steps: int, random: Generator) -> CNNLSTM:
        return CNNLSTM(self.channels, self.width, random)
