"""Each layer against its equations, written longhand."""

import equinox as eqx
import jax
import numpy as np
import pytest
from scipy.signal import correlate
from scipy.special import expit

from edgeproof.models.nets import layers


@pytest.fixture
def random():
    return np.random.default_rng(0)


def scrambled(layer, random):
    """With biases that are not zero."""
    return jax.tree.map(lambda leaf: random.normal(0, 0.5, leaf.shape).astype("f4"), layer)


def assert_gives(layer, values, expected):
    found = eqx.filter_jit(lambda layer, values: layer(values))(layer, values)
    np.testing.assert_allclose(found, expected, atol=2e-5)


def convolved(layer, row):
    kernels = layer.kernels.weight.reshape(*[3] * layer.axes, row.shape[-1], -1)
    padded = np.pad(row, [(1, 1)] * layer.axes + [(0, 0)])
    maps = [correlate(padded, kernel, "valid") for kernel in np.moveaxis(kernels, -1, 0)]
    return np.concatenate(maps, -1) + layer.kernels.bias


@pytest.mark.parametrize("sizes", [(1,), (7,), (4, 5)])
def test_convolution(random, sizes):
    layer = scrambled(layers.Convolution(2, 3, random, axes=len(sizes)), random)
    rows = random.standard_normal((2, *sizes, 2))
    assert_gives(layer, rows, [convolved(layer, row) for row in rows])


@pytest.mark.parametrize(
    ("size", "values", "expected"),
    [
        (2, [-5, -1, -2, -7], [-1, -2]),
        (2, [-5, -1, -2, -7, -9], [-1, -2, -9]),
        (3, [-5, -1, -2, -7, -9], [-1, -1, -7]),
        (3, [-4], [-4]),
    ],
)
def test_max_pool(size, values, expected):
    assert_gives(lambda maps: layers.max_pool(maps, size, 1), np.array([values], "f4"), [expected])


def test_lstm(random):
    layer, rows = scrambled(layers.LSTM(2, 3, random), random), random.standard_normal((4, 5, 2))
    w_i, w_f, w_c, w_o = np.hsplit(np.vstack([layer.from_output, layer.from_input.weight]), 4)
    b_i, b_f, b_c, b_o = np.split(layer.from_input.bias, 4)
    h = c = np.zeros((4, 3))
    for t in range(5):
        both = np.hstack([h, rows[:, t]])
        c = expit(both @ w_f + b_f) * c + expit(both @ w_i + b_i) * np.tanh(both @ w_c + b_c)
        h = expit(both @ w_o + b_o) * np.tanh(c)
    assert_gives(layer, rows, h)


def test_gru(random):
    layer, rows = scrambled(layers.GRU(2, 3, random), random), random.standard_normal((4, 5, 2))
    recurrent = np.hstack([layer.to_gates, layer.to_candidate])
    w_u, w_r, w_c = np.hsplit(np.vstack([recurrent, layer.from_input.weight]), 3)
    b_u, b_r, b_c = np.split(layer.from_input.bias, 3)
    c, memories = np.zeros((4, 3)), []
    for t in range(5):
        both = np.hstack([c, rows[:, t]])
        update, reset = expit(both @ w_u + b_u), expit(both @ w_r + b_r)
        c = (1 - update) * c + update * np.tanh(np.hstack([reset * c, rows[:, t]]) @ w_c + b_c)
        memories.append(c)
    assert_gives(layer, rows, np.stack(memories, axis=1))


def test_recurrent_convolution(random):
    layer = scrambled(layers.RecurrentConvolution(2, random), random)
    rows = random.standard_normal((2, 5, 3, 2))
    expected = np.zeros_like(rows)
    for row in range(2):
        state = np.zeros((3, 2))
        for t in range(5):
            driven = convolved(layer.from_input, rows[row, t])
            total = driven + convolved(layer.from_state, state)
            state = expected[row, t] = np.where(total > 0, total, total / 10)
    assert_gives(layer, rows, expected)


def test_the_stft_is_the_fft_of_each_trailing_frame(random):
    rows = random.standard_normal((2, 11, 3))
    padded = np.pad(rows, [(0, 0), (7, 0), (0, 0)])
    gaussian = np.exp(-0.5 * (np.arange(-7, 1) / 2) ** 2)[:, None]
    # Rolled, so that time zero is the frame's latest step.
    frames = np.stack([np.roll(padded[:, t : t + 8] * gaussian, 1, 1) for t in range(11)], 1)
    expected = np.ascontiguousarray(np.fft.rfft(frames, axis=2)).view(float)
    assert_gives(lambda values: layers.trailing_stft(values, 8), rows, expected)
