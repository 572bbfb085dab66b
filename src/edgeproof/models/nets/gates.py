"""A learned gate on each input, which closes unless the data keep it open.

Returns are mostly noise, and a net with forty open inputs fits the noise before it finds the one
that matters. The gates are a lasso on the inputs, with its penalty in standard errors.
"""

import math
from collections.abc import Callable
from typing import Generic, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

Inner = TypeVar("Inner", bound=Callable[[Array], Array])

OPEN_GATE = 0.6
LEAST_GATE = 0.02
"""Not zero, since an input that matters only jointly with another could never come back."""
STANDARD_ERRORS = 3.0
"""A gate closes unless its mean gradient over the rows is this far from zero."""
_PACE = 10.0
"""Gates move this many times as fast as weights, to close before the noise is learned."""
_WARM_UP = 30
"""Gates wait this many steps, and gather pace over as many again. An untrained net may respond to
an input the wrong way round, and would close the gate before it turned."""


class Gated(eqx.Module, Generic[Inner]):
    gates: Array
    """Shape (steps, channels)."""
    inner: Inner

    def __init__(self, inner: Inner, steps: int, channels: int) -> None:
        self.gates = jax.device_put(np.full((steps, channels), OPEN_GATE, np.float32))
        self.inner = inner

    def __call__(self, sequences: Array) -> Array:
        return self.inner(self.gates * sequences)


def closing_pull(batches: float) -> float:
    """Adam's direction for a gradient of `STANDARD_ERRORS`, over that many batches of rows.

    The direction is the batches' mean gradient over their root mean square.
    """
    return STANDARD_ERRORS / math.sqrt(batches + STANDARD_ERRORS**2)


def step_gates(
    gates: Array, direction: Array, steps: Array, learning_rate: np.float32, pull: np.float32
) -> Array:
    """The widest gate stays open. Otherwise all would close as the weights grew to make up."""
    pace = _PACE * jnp.clip(steps / _WARM_UP - 1, 0, 1)
    moved = jnp.maximum(gates - pace * learning_rate * (direction + pull), LEAST_GATE)
    return jnp.maximum(moved * (OPEN_GATE / moved.max()), LEAST_GATE)
