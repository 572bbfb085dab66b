"""GRU-CNN, from section 1.7 of the bond paper's first appendix."""

import math

import equinox as eqx
from jax import Array
from numpy.random import Generator

from edgeproof.models.nets.estimator import NetRegressor
from edgeproof.models.nets.layers import GRU, HEAD_GAIN, Convolution, Dense, leaky_relu, max_pool


class GRUCNN(eqx.Module):
    gru: GRU
    after_gru: Dense
    convolutions: tuple[Convolution, Convolution]
    after_convolutions: Dense
    head: Dense

    def __init__(self, steps: int, channels: int, width: int, random: Generator) -> None:
        half = math.ceil(width / 2)
        self.gru = GRU(channels, 2 * width, random)
        self.after_gru = Dense(steps * 2 * width, width, random)
        self.convolutions = (
            Convolution(1, half, random, axes=2),
            Convolution(half, width, random, axes=2),
        )
        cells = math.ceil(steps / 4) * math.ceil(channels / 4)
        self.after_convolutions = Dense(cells * width, width, random)
        self.head = Dense(width, 1, random, HEAD_GAIN)

    def __call__(self, sequences: Array) -> Array:
        maps = sequences[..., None]  # eq. 89's matrix, as a picture with one colour
        for convolution in self.convolutions:
            # ReLU and the maximum commute, and pooling first leaves a quarter of the work.
            maps = leaky_relu(max_pool(max_pool(convolution(maps), 2, axis=1), 2, axis=2))
        seen = leaky_relu(self.after_convolutions(maps.reshape(len(maps), -1)))
        remembered = leaky_relu(self.after_gru(self.gru(sequences).reshape(len(maps), -1)))
        return self.head((seen + remembered) / 2)[:, 0]


class GRUCNNRegressor(NetRegressor):
    """A GRU on the sequence beside a CNN on its matrix of channels by time.

    `X` has shape (rows, steps * channels), oldest step first, and `y` (rows,), in any units.
    Forecasts are in `y`'s. The settings are those of `NetRegressor`.

    Source: "High-Frequency Trading in Bond Returns", appendix 1.7, eqs. 88 and 89.

    Example:
        >>> X = np.random.default_rng(0).normal(size=(600, 8))
        >>> model = GRUCNNRegressor(random_state=0).fit(X[:500], X[:500, -1] * X[:500, -2])
        >>> model.predict(X[500:]).shape
        (100,)
    """

    def untrained_net(self, steps: int, random: Generator) -> GRUCNN:
        return GRUCNN(steps, self.channels, self.width, random)
