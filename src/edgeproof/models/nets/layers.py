"""Layers on whole batches. The first axis is the row and the last is the channel."""

import math
from functools import reduce
from itertools import product

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

HEAD_GAIN = 0.3
"""Of a last layer's first weights, so that a net starts near the mean, with little to unlearn."""


def leaky_relu(values: Array) -> Array:
    """Trained on noise, plain ReLUs all end below zero, and the net gives a constant for good."""
    return jax.nn.leaky_relu(values, 0.1)


class Dense(eqx.Module):
    weight: Array
    bias: Array

    def __init__(self, inputs: int, outputs: int, random: Generator, gain: float = 1.0) -> None:
        limit = gain * math.sqrt(6 / (inputs + outputs))  # Glorot's
        weight = random.uniform(-limit, limit, (inputs, outputs))
        self.weight = jax.device_put(weight.astype(np.float32))
        self.bias = jax.device_put(np.zeros(outputs, np.float32))

    def __call__(self, values: Array) -> Array:
        # XLA's product of two plain matrices is its quickest, above all in the gradient.
        flat = values.reshape(-1, values.shape[-1]) @ self.weight + self.bias
        return flat.reshape(*values.shape[:-1], -1)


class Convolution(eqx.Module):
    """Kernels three wide along each of the `axes` before the channels; zeros keep the size.

    It is one matrix product of the patches, which on a CPU beats XLA's own convolution.
    """

    kernels: Dense
    axes: int = eqx.field(static=True)

    def __init__(
        self, inputs: int, outputs: int, random: Generator, axes: int = 1, gain: float = 1.0
    ) -> None:
        self.kernels, self.axes = Dense(3**axes * inputs, outputs, random, gain), axes

    def __call__(self, maps: Array) -> Array:
        untouched = [(0, 0)] * (maps.ndim - self.axes - 1)
        padded = jnp.pad(maps, [*untouched, *[(1, 1)] * self.axes, (0, 0)])
        sizes = maps.shape[-self.axes - 1 : -1]
        shifts = product(*([slice(first, first + size) for first in range(3)] for size in sizes))
        return self.kernels(jnp.concatenate([padded[..., *shift, :] for shift in shifts], -1))


def max_pool(maps: Array, size: int, axis: int) -> Array:
    """The greatest of `size` neighbours, at a stride of two. A length of n becomes ceil(n / 2)."""
    kept = math.ceil(maps.shape[axis] / 2)
    excess = 2 * (kept - 1) + size - maps.shape[axis]
    widths = [(0, 0)] * maps.ndim
    widths[axis] = (excess // 2, excess - excess // 2)
    padded = jnp.pad(maps, widths, constant_values=-jnp.inf)
    shifted = (
        jax.lax.slice_in_dim(padded, first, first + 2 * kept - 1, 2, axis) for first in range(size)
    )
    return reduce(jnp.maximum, shifted)


class LSTM(eqx.Module):
    """Eqs. 79 to 84: (rows, steps, channels) to the last output, h. Gates lie as i, f, C~, o."""

    from_input: Dense
    from_output: Array

    def __init__(self, inputs: int, units: int, random: Generator) -> None:
        self.from_input = Dense(inputs, 4 * units, random)
        self.from_output = Dense(units, 4 * units, random).weight

    def step(self, state: tuple[Array, Array], driven: Array) -> tuple[Array, Array]:
        """The next output and cell. `driven` is `from_input` of this step's values."""
        output, cell = state
        admit, forget, candidate, emit = jnp.split(driven + output @ self.from_output, 4, -1)
        cell = jax.nn.sigmoid(forget) * cell + jax.nn.sigmoid(admit) * jnp.tanh(candidate)
        return jax.nn.sigmoid(emit) * jnp.tanh(cell), cell

    def __call__(self, sequence: Array) -> Array:
        rest = jnp.zeros((len(sequence), len(self.from_output)), sequence.dtype)
        driven = self.from_input(sequence.swapaxes(0, 1))
        (output, _), _ = jax.lax.scan(lambda *now: (self.step(*now), None), (rest, rest), driven)
        return output


class GRU(eqx.Module):
    """Eq. 88: (rows, steps, channels) to each step's memory, c. Inputs drive u, r and c~."""

    from_input: Dense
    to_gates: Array
    to_candidate: Array

    def __init__(self, inputs: int, units: int, random: Generator) -> None:
        self.from_input = Dense(inputs, 3 * units, random)
        self.to_gates = Dense(units, 2 * units, random).weight
        self.to_candidate = Dense(units, units, random).weight

    def __call__(self, sequence: Array) -> Array:
        units = len(self.to_candidate)

        def step(memory: Array, driven: Array) -> tuple[Array, Array]:
            gates, candidate = jnp.split(driven, [2 * units], -1)
            update, reset = jnp.split(jax.nn.sigmoid(gates + memory @ self.to_gates), 2, -1)
            candidate = jnp.tanh(candidate + (reset * memory) @ self.to_candidate)
            memory = (1 - update) * memory + update * candidate
            return memory, memory

        rest = jnp.zeros((len(sequence), units), sequence.dtype)
        return jax.lax.scan(step, rest, self.from_input(sequence.swapaxes(0, 1)))[1].swapaxes(0, 1)


class RecurrentConvolution(eqx.Module):
    """Eq. 18: (rows, steps, frequencies, channels) to the state, S, at every step.

    It convolves along frequency and recurs over time.
    """

    from_input: Convolution
    from_state: Convolution

    def __init__(self, channels: int, random: Generator) -> None:
        # ReLU halves a signal's power. Unless the first weights make up for that, little of the
        # latest bar gets through four layers, and earlier states drown what does.
        self.from_input = Convolution(channels, channels, random, gain=math.sqrt(2))
        self.from_state = Convolution(channels, channels, random, gain=0.5)

    def __call__(self, maps: Array) -> Array:
        def step(state: Array, driven: Array) -> tuple[Array, Array]:
            state = leaky_relu(driven + self.from_state(state))
            return state, state

        driven = self.from_input(maps.swapaxes(0, 1))
        return jax.lax.scan(step, jnp.zeros_like(driven[0]), driven)[1].swapaxes(0, 1)


def trailing_stft(sequence: Array, window: int) -> Array:
    """Eq. 17: (rows, steps, channels) to (rows, steps, window // 2 + 1, 2 * channels).

    Each step's frame ends at that step, where the Gaussian peaks and the phase is zero. The
    Gaussian's deviation is a quarter of the window: a wider one smears the latest step into the
    others. Each channel's real part is followed by its imaginary.
    """
    rows, steps, _ = sequence.shape
    ages = np.subtract.outer(np.arange(steps), np.arange(steps))[..., None]
    gaussian = np.exp(-0.5 * (4 * ages / window) ** 2) * (ages >= 0) * (ages < window)
    waves = gaussian * np.exp(2j * np.pi * ages * np.fft.rfftfreq(window))
    basis = np.stack([waves.real, waves.imag], -1).astype(np.float32)
    spectra = jnp.einsum("rsc,tsfp->rtfcp", sequence, basis)
    return spectra.reshape(rows, steps, window // 2 + 1, -1)
