"""The higher-degree quantum neuron, on a simulated state vector.

A state of n qubits is the last axis of an array: 2^n real amplitudes, with qubit 0 as the most
significant bit of the index. Rotations are real, so no amplitude ever has an imaginary part.
"""

from itertools import combinations

import jax
import jax.numpy as jnp
import numpy as np

from edgeproof.arrays import Floats


def monomials(controls: int, degree: int) -> Floats:
    """Shape (2^controls, terms): each product of at most `degree` bits in eq. 93, for each
    bit string. The empty product comes first, so the first weight of a neuron is its bias."""
    bits = np.arange(2**controls)[:, None] >> np.arange(controls)[::-1] & 1
    subsets = (part for size in range(degree + 1) for part in combinations(range(controls), size))
    return np.column_stack([bits[:, list(subset)].prod(axis=1) for subset in subsets]).astype(float)


def rotate(state: jax.Array, target: int, angle: jax.Array) -> jax.Array:
    """Turn one qubit so that |0> becomes cos(angle) |0> + sin(angle) |1> (eq. 91)."""
    return _turn(state, target, jnp.cos(angle), jnp.sin(angle))


def fire(state: jax.Array, target: int, weights: jax.Array, order: int, degree: int) -> jax.Array:
    """The neuron on `target`, controlled by all other qubits, given that its ancillas read 0.

    `weights` are the theta_I of eq. 93, in the order of `monomials`. The result is not normalised:
    its squared length is the chance that the post-selection succeeds, and dividing by the length
    gives eq. 92. Bit strings in superposition succeed at different rates, which reweights them.
    """
    controls = state.shape[-1].bit_length() - 2
    angles = (jnp.asarray(monomials(controls, degree)) @ weights).reshape(2**target, -1)
    return _turn(state, target, jnp.cos(angles) ** 2**order, jnp.sin(angles) ** 2**order)


def _turn(state: jax.Array, target: int, stay: jax.Array, flip: jax.Array) -> jax.Array:
    pairs = state.reshape(*state.shape[:-1], 2**target, 2, -1)
    zero, one = pairs[..., 0, :], pairs[..., 1, :]
    turned = jnp.stack([stay * zero - flip * one, flip * zero + stay * one], axis=-2)
    return turned.reshape(state.shape)
