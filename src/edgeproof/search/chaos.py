"""Chaotic sequences on (0, 1), which stand in for random numbers."""

from collections.abc import Callable, Iterator

import numpy as np

from edgeproof.arrays import Floats

_TENT_PEAK = 0.6  # at one half, each step shifts a bit out and every sequence ends at zero
_EDGE = 1e-9


def tent(values: Floats) -> Floats:
    """Visits the interval evenly."""
    return np.minimum(values / _TENT_PEAK, (1 - values) / (1 - _TENT_PEAK))


def logistic(values: Floats) -> Floats:
    """Favours both ends of the interval."""
    return 4 * values * (1 - values)


def sine(values: Floats) -> Floats:
    """Favours both ends of the interval."""
    return np.sin(np.pi * values)


def sequences(
    step: Callable[[Floats], Floats], shape: tuple[int, ...], random: np.random.Generator
) -> Iterator[Floats]:
    """An orbit for each element. One that rounding traps at an end or a fixed point restarts."""
    values = random.random(shape)
    while True:
        values, before = step(values), values
        trapped = (values < _EDGE) | (values > 1 - _EDGE) | (values == before)
        values[trapped] = random.random(trapped.sum())
        yield values
