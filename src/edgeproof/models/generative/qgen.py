"""The time-series quantum generative model, on our own simulator."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, islice

import numpy as np

from edgeproof.arrays import Floats, Ints
from edgeproof.errors import InputError
from edgeproof.models.generative.chains import ChainModel, count_transitions, with_shares
from edgeproof.models.generative.circuit import Circuit
from edgeproof.models.generative.qasm import write_qasm
from edgeproof.search.limits import check_count, check_positive

MOST_QUBITS = 14
MOST_LAYERS = 16
MOST_HORIZON = 30
TRIAL_STARTS = 8
"""The loss has many minima in gamma, so several starts each train for a tenth of the epochs."""


class QGen(ChainModel):
    """Learns where joint bins go in k steps as the circuit V Sigma(k gamma) V-dagger.

    Each series takes `bits` qubits, beside `ancillas` that are not measured. V has `layers` (L)
    layers. Adam minimises the negative log-likelihood of the transitions of 1 to `horizon`
    steps. With `shots`, chances are measured from that many draws, and otherwise they are exact.

    Learned, beside what every `ChainModel` learns: `circuit_` and its angles, `parameters_`.
    `n_parameters_` counts the angles, the states' shares and `memory_`.
    """

    def __init__(
        self,
        bits: int = 2,
        ancillas: int = 4,
        layers: int = 1,
        horizon: int = 10,
        epochs: int = 300,
        learning_rate: float = 0.1,
        shots: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.bits = bits
        self.ancillas = ancillas
        self.layers = layers
        self.horizon = horizon
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.shots = shots
        self.random_state = random_state

    def transition_matrix(self, k: int = 1) -> Floats:
        """Shape (from, to): the circuit's own chances of each joint state after `k` steps."""
        check_count("k", k, 0)
        chances = self.circuit_.transitions(self.parameters_, k)
        if self.shots is None:
            return chances
        return _measure(chances, self.shots, np.random.default_rng(self.random_state), prior=0)

    def entropy(self, series: int = 0, steps: int = 5) -> Floats:
        """Shape (steps,): the von Neumann entropy between one series and all other qubits.

        In bits, so at most `bits`, after 1 to `steps` steps, averaged over every start.
        """
        check_count("series", series, 0, len(self.bins_.edges_) - 1)
        check_count("steps", steps, 1)
        after = partial(self.circuit_.entropies, self.parameters_, series * self.bits, self.bits)
        return np.array([after(k).mean() for k in range(1, steps + 1)])

    def to_qasm(self, state: int = 0, k: int = 1) -> str:
        """The fitted circuit for `k` steps from the joint `state`, as OpenQASM 3."""
        check_count("state", state, 0, self.circuit_.n_states - 1)
        check_count("k", k, 0)
        return write_qasm(self.circuit_, self.parameters_, state, k)

    def _check(self, series: int) -> None:
        check_count("bits", self.bits, 1)
        check_count("ancillas", self.ancillas, 0)
        check_count("layers", self.layers, 1, MOST_LAYERS)
        check_count("horizon", self.horizon, 1, MOST_HORIZON)
        check_count("epochs", self.epochs, 1)
        if self.shots is not None:
            check_count("shots", self.shots, 1)
        check_positive("learning_rate", self.learning_rate)
        if (qubits := series * self.bits + self.ancillas) > MOST_QUBITS:
            raise InputError(
                f"{series} series at {self.bits} bits each and {self.ancillas} ancillas need "
                f"{qubits} qubits, and the limit is {MOST_QUBITS}. Use fewer series, bits or "
                "ancillas, or var."
            )

    def _learn(self, states: Ints, counts: Floats) -> tuple[Floats, Floats]:
        circuit = Circuit(len(self.bins_.edges_) * self.bits, self.ancillas, self.layers)
        random = np.random.default_rng(self.random_state)
        steps = range(1, self.horizon + 1)
        observed = np.array([count_transitions(states, circuit.n_states, k) for k in steps])
        if self.shots is None:
            objective = partial(circuit.loss_and_gradient, counts=circuit.fold(observed))
        else:
            estimate = partial(_measure, shots=self.shots, random=random, prior=0.5)
            objective = partial(circuit.loss_and_gradient, counts=observed, estimate=estimate)
        starts = random.uniform(0, 2 * np.pi, (TRIAL_STARTS, circuit.n_parameters))
        # Slow turns suit states that persist, and fast ones states that do not.
        starts[:, -circuit.qubits :] *= np.geomspace(0.02, 0.5, TRIAL_STARTS)[:, None]
        runs = [_adam(objective, start, self.learning_rate) for start in starts]
        trials = [list(islice(run, max(self.epochs // 10, 1))) for run in runs]
        best = int(np.argmin([trial[-1][0] for trial in trials]))
        path = trials[best] + list(islice(runs[best], self.epochs - len(trials[best])))
        self.losses_ = np.array([loss for loss, _ in path])
        self.circuit_, self.parameters_ = circuit, path[int(self.losses_.argmin())][1]
        self.n_parameters_ = circuit.n_parameters + circuit.n_states
        chain = with_shares(self.transition_matrix(1), self.bins_.shares_)
        return chain, chain


def _adam(
    objective: Callable[[Floats], tuple[float, Floats]], parameters: Floats, rate: float
) -> Iterator[tuple[float, Floats]]:
    """Each epoch's loss, with the parameters that gave it."""
    mean, square = np.zeros_like(parameters), np.zeros_like(parameters)
    for epoch in count(1):
        loss, gradient = objective(parameters)
        yield loss, parameters
        mean = 0.9 * mean + 0.1 * gradient
        square = 0.999 * square + 0.001 * gradient**2
        scale = np.sqrt(square / (1 - 0.999**epoch)) + 1e-8
        parameters = parameters - rate * mean / (1 - 0.9**epoch) / scale


def _measure(chances: Floats, shots: int, random: np.random.Generator, prior: float) -> Floats:
    """Each row's frequencies in `shots` draws, with `prior` draws added to every outcome."""
    hits = random.multinomial(shots, chances / chances.sum(axis=1, keepdims=True)) + prior
    return np.asarray(hits / hits.sum(axis=1, keepdims=True))
