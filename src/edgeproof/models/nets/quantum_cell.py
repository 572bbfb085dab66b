"""The quantum recurrent cell: its circuit, and the chance of each word that it gives."""

import equinox as eqx
import jax
import jax.numpy as jnp

from edgeproof.models.nets.quantum_neuron import fire, rotate

_LEAST_CHANCE = 1e-12


class Cell(eqx.Module):
    """The circuit's angles. Its qubits are the word lanes and then the work qubits."""

    input_neurons: jax.Array
    """Shape (work qubits, terms)."""
    rotations: jax.Array
    """Shape (stages, work qubits)."""
    work_neurons: jax.Array
    """Shape (stages, work qubits, terms)."""
    output_neurons: jax.Array
    """Shape (word bits, terms)."""
    order: int = eqx.field(static=True)
    degree: int = eqx.field(static=True)

    def transitions(self) -> jax.Array:
        """Shape (work states before, words, work states after): the input and work stages.

        The lanes hold a plain bit string and only ever control, so for each word the stages
        are one matrix on the work qubits. It is found once, and shared by all rows and steps.
        """
        lanes, size = len(self.output_neurons), 2 ** len(self.input_neurons)

        def stage(state: jax.Array, angles: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
            rotations, neurons = angles
            for qubit, angle in enumerate(rotations, start=lanes):
                state = rotate(state, qubit, angle)
            for qubit, weights in enumerate(neurons, start=lanes):
                state = fire(state, qubit, weights, self.order, self.degree)
            # A word's scale cancels when the state is normalised; left alone it would underflow.
            by_word = _normalised(state.reshape(size, -1, size), axis=(0, 2))
            return by_word.reshape(state.shape), None

        # The input stage has the form of a work stage whose rotations are zero.
        rotations = jnp.pad(self.rotations, ((1, 0), (0, 0)))
        neurons = jnp.concatenate([self.input_neurons[None], self.work_neurons])
        state, _ = jax.lax.scan(stage, jnp.tile(jnp.eye(size), 2**lanes), (rotations, neurons))
        return state.reshape(size, -1, size)

    def emissions(self) -> jax.Array:
        """Shape (words, work states): the amplitudes that the output stage gives reset lanes."""
        lanes, size = len(self.output_neurons), 2 ** len(self.input_neurons)
        state = jnp.zeros(size * 2**lanes).at[:size].set(1.0)
        for lane, weights in enumerate(self.output_neurons):
            state = fire(state, lane, weights, self.order, self.degree)
        return _normalised(state, axis=0).reshape(-1, size)


def word_chances(cell: Cell, words: jax.Array) -> jax.Array:
    """Shape (rows, words): what the lanes read after each row's sequence of words."""
    transitions = cell.transitions()
    size, vocabulary, _ = transitions.shape

    def step(state: jax.Array, word: jax.Array) -> tuple[jax.Array, None]:
        lanes_and_work = state[:, :, None] * jax.nn.one_hot(word, vocabulary)[:, None, :]
        after = lanes_and_work.reshape(len(state), -1) @ transitions.reshape(-1, size)
        return _normalised(after, axis=1), None

    state, _ = jax.lax.scan(step, jnp.zeros((len(words), size)).at[:, 0].set(1.0), words.T)
    chances = state**2 @ cell.emissions().T ** 2 + _LEAST_CHANCE
    return chances / chances.sum(axis=1, keepdims=True)


def negative_log_likelihood(cell: Cell, words: jax.Array, next_words: jax.Array) -> jax.Array:
    chances = word_chances(cell, words)
    return -jnp.log((chances * jax.nn.one_hot(next_words, chances.shape[1])).sum(axis=1))


def _normalised(state: jax.Array, axis: int | tuple[int, ...]) -> jax.Array:
    return state * jax.lax.rsqrt((state**2).sum(axis=axis, keepdims=True) + 1e-30)
