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
    """A convolution over time, a pooling, an LSTM and a dense layer. See `NetRegressor`."""

    def untrained_net(self, steps: int, random: Generator) -> CNNLSTM:
        return CNNLSTM(self.channels, self.width, random)
