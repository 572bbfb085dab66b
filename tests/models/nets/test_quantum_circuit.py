"""The neuron and the recurrent cell, against eq. 92 and against one gate at a time."""

from itertools import combinations

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from edgeproof.models.nets.quantum_cell import Cell, forecast_loss, word_chances
from edgeproof.models.nets.quantum_neuron import fire, monomials

HADAMARD = np.array([[1.0, 1.0], [1.0, -1.0]]) / np.sqrt(2)


def rotation(angle):
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def gate(state, matrix, target, controls=()):
    """`state` has an axis for each qubit."""
    where, after = [slice(None)] * state.ndim, state.copy()
    for control in controls:
        where[control] = 1
    zero, one = ((*where[:target], bit, *where[target + 1 :]) for bit in (0, 1))
    for part, (of_zero, of_one) in zip((zero, one), matrix.tolist(), strict=True):
        after[part] = of_zero * state[zero] + of_one * state[one]
    return after


def terms(controls, degree):
    return [part for size in range(degree + 1) for part in combinations(controls, size)]


def repeat_until_success(state, target, gates, order, way=1):
    """The run in which every ancilla reads 0. A `way` of -1 gives the inverse circuit."""
    if order == 0:
        for controls, angle in gates[::way]:
            state = gate(state, rotation(way * angle), target, controls)
        return state
    ancilla = state.ndim
    state = np.stack([state, np.zeros_like(state)], axis=-1)
    state = repeat_until_success(state, ancilla, gates, order - 1)
    state = gate(state, rotation(way * np.pi / 2), target, [ancilla])
    state = repeat_until_success(state, ancilla, gates, order - 1, way=-1)
    return state[..., 0]


def neuron(state, target, weights, order, degree):
    others = [qubit for qubit in range(state.ndim) if qubit != target]
    gates = list(zip(terms(others, degree), np.asarray(weights, float), strict=True))
    return repeat_until_success(state, target, gates, order)


def chances_by_gates(cell, amplitudes):
    lanes, work = len(cell.output_neurons), len(cell.input_neurons)
    shape = (2,) * (lanes + work)

    def layer(state, first, neurons):
        for target, weights in enumerate(neurons, start=first):
            state = neuron(state, target, weights, cell.order, cell.degree)
        return state

    def stages(word, hidden):
        state = layer(np.outer(word, hidden).reshape(shape), lanes, cell.input_neurons)
        for angles, neurons in zip(cell.rotations, cell.work_neurons, strict=True):
            for target, angle in enumerate(angles, start=lanes):
                state = gate(state, rotation(float(angle)), target)
            state = layer(state, lanes, neurons)
        for lane in range(lanes):
            state = gate(state, HADAMARD, lane)
        return state.reshape(2**lanes, -1)[0]

    words, basis = np.eye(2**lanes), np.eye(2**work)
    successes = [np.linalg.norm([stages(word, hidden) for hidden in basis]) for word in words]
    hidden = basis[0]
    for word in amplitudes:
        hidden = stages(word / successes, hidden)
    state = layer(np.outer(words[0], hidden).reshape(shape), 0, cell.output_neurons)
    chances = (state.reshape(2**lanes, -1) ** 2).sum(axis=1)
    return chances / chances.sum()


def random_cell(lanes, work, stages, order, degree, spread=0.4):
    random = np.random.default_rng(lanes + work)
    count = len(terms(range(lanes + work - 1), degree))
    shapes = [(work, count), (stages, work), (stages, work, count), (lanes, count)]
    angles = [random.normal(0, spread, shape) for shape in shapes]
    for each in angles:
        each[..., 0] += np.pi / 4
    return Cell(*(each.astype(np.float32) for each in angles), order, degree)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_a_neuron_on_bit_strings_gives_equations_92_and_93(order):
    t = np.random.default_rng(order).normal(0, 0.6, 7)
    found = np.asarray(fire(jnp.eye(16)[::2], 3, jnp.asarray(t), order, 2))
    for index, (a, b, c) in enumerate(np.ndindex(2, 2, 2)):
        eta = t[0] + t[1] * a + t[2] * b + t[3] * c + t[4] * a * b + t[5] * a * c + t[6] * b * c
        expected = np.zeros((8, 2))
        expected[index] = 1, np.tan(eta) ** 2**order
        expected /= np.sqrt(1 + np.tan(eta) ** (2 * 2**order))
        assert_allclose(found[index] / np.linalg.norm(found[index]), expected.ravel(), atol=1e-5)


@pytest.mark.parametrize(
    ("target", "order", "degree"), [(0, 1, 1), (1, 2, 2), (2, 3, 2), (3, 2, 3), (1, 1, 5)]
)
def test_a_neuron_on_a_superposition_matches_its_circuit(target, order, degree):
    random = np.random.default_rng(target)
    state = random.normal(size=16)
    state /= np.linalg.norm(state)
    weights = random.normal(size=monomials(3, degree).shape[1])
    expected = neuron(state.reshape(2, 2, 2, 2), target, weights, order, degree).ravel()
    found = fire(jnp.asarray(state), target, jnp.asarray(weights), order, degree)
    assert_allclose(found, expected, atol=1e-5)
    assert 0.01 < (expected**2).sum() < 0.99


@pytest.mark.parametrize("sizes", [(2, 3, 2, 2, 2), (1, 2, 1, 3, 1), (3, 1, 3, 1, 3)])
def test_the_net_matches_its_circuit(sizes):
    cell = random_cell(*sizes)
    random, plain = np.random.default_rng(0), np.eye(2 ** sizes[0])
    words = plain[random.integers(len(plain), size=(3, 4))]
    words[1:] += random.random(words[1:].shape)  # superpositions
    expected = np.array([chances_by_gates(cell, row) for row in words])
    assert_allclose(jax.jit(word_chances)(cell, words), expected, atol=1e-4)
    right, means = np.array([1, 0, 1]), np.linspace(-1, 1, len(plain))
    targets = np.stack([plain[right], means - means[right, None]], axis=1)
    wanted = -np.log(expected[[0, 1, 2], right]) + 3 * (expected @ means - means[right]) ** 2
    assert_allclose(jax.jit(forecast_loss)(cell, words, targets), wanted, atol=1e-3)


def test_a_deep_cell_does_not_underflow():
    """Each of its 36 neurons succeeds once in 128 tries, which single precision can't hold."""
    cell = random_cell(1, 4, 8, 3, 1, spread=0.01)
    found = jax.jit(word_chances)(cell, np.array([[[0.0, 1.0]]]))
    assert_allclose(found[0], chances_by_gates(cell, np.array([[0, 1]])), atol=1e-4)
