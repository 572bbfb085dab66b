from importlib import import_module

import numpy as np
import pytest

from edgeproof.models.generative import circuit as simulator
from edgeproof.models.generative.circuit import Circuit
from edgeproof.models.generative.qgen import QGen


@pytest.fixture(scope="module")
def qml():
    """Imported late, so that only the process that runs these tests pays for it."""
    return import_module("pennylane")


def peer(qml, circuit, measurement):
    wires = range(circuit.qubits)

    @qml.qnode(qml.device("default.qubit", wires=wires))
    def run(parameters, state, k):
        angles = parameters[: -len(wires)].reshape(circuit.layers, len(wires), 3)
        for wire, bit in enumerate(format(state, f"0{circuit.data_qubits}b")):
            if bit == "1":
                qml.X(wire)
        qml.adjoint(qml.StronglyEntanglingLayers(angles, wires))
        for wire in wires:
            qml.RZ(k * parameters[wire - len(wires)], wire)
        qml.StronglyEntanglingLayers(angles, wires)
        return measurement()

    return run


def fitted(series=2, **settings):
    """The last series follows the first, so that of three they share a circuit."""
    changes = np.random.default_rng(0).normal(size=(200, series))
    changes[1:, -1] += changes[:-1, 0]
    return QGen(epochs=5, **settings).fit(changes.cumsum(axis=0))


@pytest.mark.parametrize("shape", [(4, 4, 1), (4, 4, 3), (2, 1, 4), (3, 0, 1), (1, 0, 2)])
def test_chances_and_gradients_match_pennylane(qml, shape):
    circuit, random = Circuit(*shape), np.random.default_rng(1)
    parameters = random.uniform(0, 6, circuit.n_parameters)
    run = peer(qml, circuit, lambda: qml.probs(range(circuit.data_qubits)))
    expected = [run(parameters, state, 3) for state in range(circuit.n_states)]
    np.testing.assert_allclose(circuit.transitions(parameters, 3), expected, atol=1e-9, rtol=0)

    cases = [(1, 1), (2, circuit.n_states - 1), (7, 1)]
    counts = np.zeros((7, circuit.n_states, circuit.n_states))
    for k, state in cases:
        counts[k - 1, state] = random.multinomial(50, run(parameters, state, k))

    def loss(at):
        terms = [counts[k - 1, state] * qml.numpy.log(run(at, state, k)) for k, state in cases]
        return -qml.numpy.sum(sum(terms)) / counts.sum()

    slopes = qml.grad(loss)(qml.numpy.array(parameters))
    for given in counts, circuit.fold(counts):
        value, gradient = circuit.loss_and_gradient(parameters, given)
        assert value == pytest.approx(float(loss(parameters)), abs=1e-9)
        np.testing.assert_allclose(gradient, slopes, atol=1e-9, rtol=0)


def test_the_size_of_a_batch_changes_nothing(monkeypatch):
    circuit, random = Circuit(3, 2, 2), np.random.default_rng(2)
    parameters, counts = random.normal(size=circuit.n_parameters), random.random((4, 8, 8))
    whole = np.hstack(circuit.loss_and_gradient(parameters, counts))
    monkeypatch.setattr(simulator, "BATCH_AMPLITUDES", 1)
    pieces = np.hstack(circuit.loss_and_gradient(parameters, counts))
    np.testing.assert_allclose(pieces, whole, atol=1e-13, rtol=0)


@pytest.mark.parametrize(("series", "layers", "ancillas"), [(2, 1, 4), (2, 3, 4), (3, 2, 1)])
def test_the_exported_circuit_gives_the_same_chances_in_pennylane(qml, series, layers, ancillas):
    model = fitted(series, layers=layers, ancillas=ancillas)
    assert model.circuit_.groups[0] == [0, series - 1]
    steps = qml.tape.make_qscript(qml.from_qasm3(model.to_qasm(state=11, k=4)))().operations
    measured = [step.wires[0] for step in steps[-2 * series :]]
    script = qml.tape.QuantumScript(steps[: -2 * series], [qml.probs(measured)])
    (chances,) = qml.execute([script], qml.device("default.qubit"))
    np.testing.assert_allclose(chances, model.transition_matrix(4)[11], atol=1e-9, rtol=0)


@pytest.mark.parametrize(("series", "layers"), [(0, 1), (1, 2)])
def test_entropy_matches_pennylane(qml, series, layers):
    model = fitted(ancillas=1, layers=layers)
    run = peer(
        qml, model.circuit_, lambda: qml.vn_entropy([2 * series, 2 * series + 1], log_base=2)
    )
    expected = [np.mean([run(model.parameters_, at, k) for at in range(16)]) for k in (1, 2)]
    np.testing.assert_allclose(model.entropy(series, 2), expected, atol=1e-9, rtol=0)


def test_shots_scatter_round_the_exact_chances():
    model = fitted(shots=4000, ancillas=1)
    measured, exact = model.transition_matrix(2), model.circuit_.transitions(model.parameters_, 2)
    np.testing.assert_allclose(measured * 4000, np.rint(measured * 4000), atol=1e-9)
    assert 0.001 < np.abs(measured - exact).max() < 0.04
    assert model.losses_[-1] < model.losses_[0]


def test_training_on_ten_steps_of_a_known_circuit_recovers_them(monkeypatch):
    """No single path has the circuit's law at every k, so each k's pairs are drawn apart."""
    circuit, random = Circuit(4, 4, 1), np.random.default_rng(0)
    truth = random.uniform(0.8, 2.4, circuit.n_parameters)
    truth[-8:] = random.uniform(0.1, 0.6, 8)

    def drawn(states, size, k, starts):
        return random.multinomial(5000, circuit.transitions(truth, k)).astype(float)

    monkeypatch.setattr("edgeproof.models.generative.qgen.count_transitions", drawn)
    model = QGen(layers=1, horizon=10).fit(random.normal(size=(200, 2)).cumsum(axis=0))
    for k in 1, 5, 10:
        assert np.abs(model.transition_matrix(k) - circuit.transitions(truth, k)).max() < 0.02
