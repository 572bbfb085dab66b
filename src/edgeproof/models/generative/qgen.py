"""The time-series quantum generative model, on our own simulator."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, islice
from typing import TypeAlias

import numpy as np

from edgeproof.arrays import Flags, Floats, Ints
from edgeproof.errors import InputError
from edgeproof.models.generative.chains import (
    ChainModel,
    best_memory,
    count_transitions,
    whole_steps,
    with_shares,
)
from edgeproof.models.generative.circuit import Circuit
from edgeproof.models.generative.circuit_groups import CircuitGroups, group_by_leads
from edgeproof.models.generative.qasm import write_qasm
from edgeproof.search.limits import check_count, check_positive

MOST_QUBITS = 14
MOST_LAYERS = 16
MOST_HORIZON = 30
_HEATS = ((32, 0.1), (4, 0.3), (1, 0.8))
"""The loss has many minima. So many of the best starts train up to each share of the epochs."""
_SLOW_STARTS = 8
_HELD_OUT = 0.2

Objective: TypeAlias = Callable[[Floats], tuple[float, Floats]]
Epoch: TypeAlias = tuple[float, Floats]
"""A loss, with the parameters that gave it."""


class QGen(ChainModel):
    """Learns where joint bins go in k steps as the circuit V Sigma(k gamma) V-dagger.

    `levels` are log prices or rates, of shape (dates, series), with NaN for a gap. Results are in
    the same units.

    Source: "Application of time-series quantum generative model to financial data", eqs. 5 to 7.

    Each series takes `bits` qubits, beside `ancillas` that are not measured. V has `layers` (L)
    layers. Adam minimises the negative log-likelihood of the transitions of 1 to `horizon`
    steps. With `shots`, chances are measured from that many draws, and otherwise they are exact.
    A circuit holds `width` series at most, and further ones get circuits of their own.

    The paper's settings are `layers=1, horizon=10, volatility=False`.

    Learned, beside what every `ChainModel` learns: `circuit_` and its angles, `parameters_`.
    `n_parameters_` counts the angles, the states' shares and `memory_`.

    Example:
        >>> levels = np.random.default_rng(0).normal(size=(300, 2)).cumsum(axis=0)
        >>> QGen(epochs=20).fit(levels).sample(levels, steps=10, paths=100).shape
        (100, 10, 2)
    """

    def __init__(
        self,
        bits: int = 2,
        ancillas: int = 4,
        layers: int = 4,
        horizon: int = 1,
        epochs: int = 300,
        learning_rate: float = 0.1,
        shots: int | None = None,
        random_state: int | None = 0,
        width: int = 2,
        volatility: bool = True,
    ) -> None:
        self.bits = bits
        self.ancillas = ancillas
        self.layers = layers
        self.horizon = horizon
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.shots = shots
        self.random_state = random_state
        self.width = width
        self.volatility = volatility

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
        after = partial(self.circuit_.entropy, self.parameters_, series)
        return np.array([after(k) for k in range(1, steps + 1)])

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
        check_count("width", self.width, 1)
        together = min(series, self.width)
        if (qubits := together * self.bits + self.ancillas) > MOST_QUBITS:
            raise InputError(
                f"{together} series at {self.bits} bits each and {self.ancillas} ancillas need "
                f"{qubits} qubits, and the limit is {MOST_QUBITS}. Use less width, or fewer bits "
                "or ancillas."
            )

    def _learn_chain(self, states: Ints) -> tuple[Floats, float]:
        """The circuits are judged on held-out steps, and only then finish on all of them."""
        random, shares = np.random.default_rng(self.random_state), self.bins_.shares_
        steps, held = whole_steps(states), np.zeros(len(states), dtype=bool)
        held[random.choice(steps, int(_HELD_OUT * len(steps)), replace=False)] = True
        before, after = (self.bins_.split(states[steps[~held[steps]] + k]) for k in (0, 1))
        groups = group_by_leads(before, after, self.width)
        self.circuit_ = CircuitGroups(groups, self.bits, self.ancillas, self.layers)
        judged, final, losses = [], [], []
        for index, circuit in enumerate(self.circuit_.circuits):
            own = self.circuit_.own_states(index, states)
            early = self._best_start(circuit, self._objective(circuit, own, ~held, random), random)
            judged.append(_lowest(early))
            run = _adam(
                self._objective(circuit, own, True, random), judged[-1], self.learning_rate / 4
            )
            late = list(islice(run, self.epochs - len(early)))
            final.append(_lowest(late or early))
            losses.append([loss for loss, _ in early + late])
        self.parameters_, self.losses_ = np.concatenate(final), np.sum(losses, axis=0)
        self.n_parameters_ = self.circuit_.n_parameters + len(shares)
        unseen = with_shares(self.circuit_.transitions(np.concatenate(judged), 1), shares)
        memory = best_memory(unseen, shares, count_transitions(states, len(shares), 1, held))
        return with_shares(self.transition_matrix(1), shares), memory

    def _objective(
        self, circuit: Circuit, states: Ints, starts: Flags | bool, random: np.random.Generator
    ) -> Objective:
        steps = range(1, self.horizon + 1)
        observed = np.array([count_transitions(states, circuit.n_states, k, starts) for k in steps])
        if self.shots is None:
            return partial(circuit.loss_and_gradient, counts=circuit.fold(observed))
        estimate = partial(_measure, shots=self.shots, random=random, prior=0.5)
        return partial(circuit.loss_and_gradient, counts=observed, estimate=estimate)

    def _best_start(
        self, circuit: Circuit, objective: Objective, random: np.random.Generator
    ) -> list[Epoch]:
        """The epochs of the start that wins the heats."""
        starts = random.uniform(0, 2 * np.pi, (_HEATS[0][0], circuit.n_parameters))
        # Slow turns suit states that persist, and fast ones states that do not.
        starts[:_SLOW_STARTS, -circuit.qubits :] *= np.geomspace(0.02, 0.5, _SLOW_STARTS)[:, None]
        runs = [(_adam(objective, start, self.learning_rate), list[Epoch]()) for start in starts]
        for entrants, share in _HEATS:
            runs = runs[:entrants]
            for run, epochs in runs:
                epochs.extend(islice(run, max(round(share * self.epochs), 1) - len(epochs)))
            runs.sort(key=lambda entrant: entrant[1][-1][0])
        return runs[0][1]


def _lowest(epochs: list[Epoch]) -> Floats:
    return min(epochs, key=lambda epoch: epoch[0])[1]


def _adam(objective: Objective, parameters: Floats, rate: float) -> Iterator[Epoch]:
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
