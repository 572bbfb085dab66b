"""The deep recurrent convolutional net, from section 2.2 of the bond paper."""

import equinox as eqx
from jax import Array
from numpy.random import Generator

from edgeproof.models.nets.estimator import NetRegressor
from edgeproof.models.nets.layers import (
    HEAD_GAIN,
    Convolution,
    Dense,
    RecurrentConvolution,
    leaky_relu,
    max_pool,
    trailing_stft,
)

WINDOW = 8


class DRCNN(eqx.Module):
    convolution: Convolution
    recurrent: tuple[RecurrentConvolution, ...]
    head: Dense

    def __init__(self, channels: int, width: int, random: Generator) -> None:
        self.convolution = Convolution(2 * channels, width, random, gain=2.0)
        self.recurrent = tuple(RecurrentConvolution(width, random) for _ in range(4))
        self.head = Dense(width, 1, random, HEAD_GAIN)

    def __call__(self, sequences: Array) -> Array:
        first, second, third, fourth = self.recurrent
        maps = leaky_relu(self.convolution(trailing_stft(sequences, WINDOW)))
        maps = second(first(max_pool(maps, 3, axis=2)))
        maps = fourth(third(max_pool(maps, 3, axis=2)))
        return self.head(maps[:, -1].max(axis=1))[:, 0]  # eq. 20, on the latest state


class DRCNNRegressor(NetRegressor):
    """Four recurrent convolutional layers on a short-time Fourier transform.

    `X` has shape (rows, steps * channels), oldest step first, and `y` (rows,), in any units.
    Forecasts are in `y`'s. The settings are those of `NetRegressor`.

    Source: "High-Frequency Trading in Bond Returns", section 2.2, eqs. 17 to 21.

    Example:
        >>> X = np.random.default_rng(0).normal(size=(600, 8))
        >>> model = DRCNNRegressor(random_state=0).fit(X[:500], X[:500, -1] * X[:500, -2])
        >>> model.predict(X[500:]).shape
        (100,)
    """

    def untrained_net(self, steps: int, random: Generator) -> DRCNN:
        return DRCNN(self.channels, self.width, random)
