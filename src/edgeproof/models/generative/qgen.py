"""The time-series quantum generative model, on our own simulator."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, islice
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import xlogy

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
from edgeproof.models.generative.dependence import chance_of_dependence
from edgeproof.models.generative.qasm import write_qasm
from edgeproof.search.limits import check_count, check_positive

MOST_QUBITS = 14
MOST_LAYERS = 16
MOST_HORIZON = 30
PAPERS_HORIZON = 10
_FOLDS = 5
_HEATS = ((8, 0.1), (2, 0.3), (1, 0.8))
"""The loss has many minima. In each fold, so many of the best starts train up to each share of
the epochs."""
_SLOW_STARTS = 2

Objective: TypeAlias = Callable[[Floats], tuple[float, Floats]]
Epoch: TypeAlias = tuple[float, Floats]
"""A loss, with the parameters that gave it."""


class _Fold(NamedTuple):
    """Circuits that were trained without one fold of the steps."""

    circuits: CircuitGroups
    epochs: list[list[Epoch]]
    """For each circuit."""
    chain: Floats


class QGen(ChainModel):
    """Learns where joint bins go in k steps as the circuit V Sigma(k gamma) V-dagger.

    `levels` are log prices or rates, of shape (dates, series), with NaN for a gap. Results are in
    the same units.

    Source: "Application of time-series quantum generative model to financial data", eqs. 5 to 7.

    Each series takes `bits` qubits, beside `ancillas` that are not measured. V has `layers` (L)
    layers. Adam minimises the negative log-likelihood of the transitions of 1 to `horizon`
    steps. With `shots`, chances are measured from that many draws, and otherwise they are exact.
    A circuit holds `width` series at most, and further ones get circuits of their own.

    Paths chain one-step draws from a blend of the circuit and the states' plain shares. `memory_`
    is the circuit's weight, which it earns on steps that it was not trained on. With `alone` there
    is no blend: as in the paper, step k is drawn from the circuit run for k steps from the start.
    Unset, `horizon` is 1, or the paper's 10 with `alone`.

    The paper's settings are `alone=True, layers=1, volatility=False`.

    Learned, beside what every `ChainModel` learns: `circuit_` and its angles, `parameters_`.
    `earned_weight_` is what `memory_` would be without `alone`.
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
        layers: int = 3,
        horizon: int | None = None,
        epochs: int = 300,
        learning_rate: float = 0.1,
        shots: int | None = None,
        random_state: int | None = 0,
        width: int = 2,
        volatility: bool = True,
        alone: bool = False,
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
        self.alone = alone

    def describe_weight(self) -> str:
        """A sentence on how much of the fitted model's result is the circuit's."""
        if self.alone:
            return (
                f"qgen's circuit is used alone, trained up to step {self._horizon}. On steps that "
                f"it had not seen, it would have earned a weight of {self.earned_weight_:.2f}."
            )
        if not self.memory_:
            return (
                "qgen's circuit has a weight of 0: it found nothing that held on steps it had not "
                "seen, so the result comes from the plain frequencies in the history."
            )
        return (
            f"qgen's circuit has a weight of {self.memory_:.2f}, and the plain frequencies in the "
            "history have the rest."
        )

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

    @property
    def _horizon(self) -> int:
        if self.horizon is not None:
            return self.horizon
        return PAPERS_HORIZON if self.alone else 1

    def _draw(self, past: Floats, steps: int, paths: int, random: np.random.Generator) -> Floats:
        if not self.alone:
            return super()._draw(past, steps, paths, random)
        start = int(self.bins_.states(past[-1])) if len(past) else -1
        states = np.empty((paths, steps), dtype=np.int64)
        for step in range(steps):
            after = self.transition_matrix(step + 1)
            chances = after[start] if start >= 0 else self.bins_.shares_ @ after
            states[:, step] = random.choice(len(chances), paths, p=chances / chances.sum())
        return self.bins_.draw_apart(states, random)

    def _check(self, series: int) -> None:
        check_count("bits", self.bits, 1)
        check_count("ancillas", self.ancillas, 0)
        check_count("layers", self.layers, 1, MOST_LAYERS)
        check_count("horizon", self._horizon, 1, MOST_HORIZON)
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
        """Cross-fitting: every step is judged by circuits that were trained without its fold.

        The circuits of the fold that fits all the steps best then finish on all of them.
        """
        random = np.random.default_rng(self.random_state)
        shares = self.bins_.shares_
        steps = random.permutation(whole_steps(states))
        folds = []
        unseen = []
        for part in np.array_split(steps, _FOLDS) if len(steps) >= _FOLDS else [steps[:0]]:
            held = np.zeros(len(states), dtype=bool)
            held[part] = True
            folds.append(self._train_without(held, states, random))
            unseen.append(count_transitions(states, len(shares), 1, held))
        chains = np.array([fold.chain for fold in folds])
        self.earned_weight_ = self._earned_weight(chains, np.array(unseen), states)
        likelihoods = xlogy(np.sum(unseen, axis=0), chains).sum(axis=(1, 2))
        self._finish(folds[int(likelihoods.argmax())], states, random)
        self.n_parameters_ = self.circuit_.n_parameters + (0 if self.alone else len(shares))
        if self.alone:
            return self.transition_matrix(1), 1.0
        return with_shares(self.transition_matrix(1), shares), self.earned_weight_

    def _earned_weight(self, chains: Floats, unseen: Floats, states: Ints) -> float:
        """The weight that suits the unseen steps, times the chance that there is anything to learn.

        The folds alone can't tell a weak lead from luck, as each trains on the others' steps.
        """
        weight = best_memory(chains, self.bins_.shares_, unseen, least_gain=0)
        # The weight is a share of signal in signal plus noise, and all the steps give less noise.
        weight /= weight + (1 - weight) * (1 - 1 / _FOLDS)
        steps = whole_steps(states)
        before, after = (self.bins_.split(states[steps + k]) for k in (0, 1))
        return round(weight * chance_of_dependence(before, after), 2)  # exactly as it is stated

    def _train_without(self, held: Flags, states: Ints, random: np.random.Generator) -> _Fold:
        """The pairing of series is learned too, so it does not see the `held` steps either."""
        steps = whole_steps(states)
        before, after = (self.bins_.split(states[steps[~held[steps]] + k]) for k in (0, 1))
        groups = group_by_leads(before, after, self.width)
        circuits = CircuitGroups(groups, self.bits, self.ancillas, self.layers)
        epochs = []
        for index, circuit in enumerate(circuits.circuits):
            objective = self._objective(circuit, circuits.own_states(index, states), ~held, random)
            epochs.append(self._best_start(circuit, objective, random))
        chances = circuits.transitions(np.concatenate([_lowest(run) for run in epochs]), 1)
        return _Fold(circuits, epochs, with_shares(chances, self.bins_.shares_))

    def _finish(self, fold: _Fold, states: Ints, random: np.random.Generator) -> None:
        self.circuit_ = fold.circuits
        final = []
        losses = []
        for index, early in enumerate(fold.epochs):
            circuit = self.circuit_.circuits[index]
            seen = self.circuit_.own_states(index, states)
            objective = self._objective(circuit, seen, True, random)
            run = _adam(objective, _lowest(early), self.learning_rate / 4)
            late = list(islice(run, self.epochs - len(early)))
            final.append(_lowest(late or early))
            losses.append([loss for loss, _ in early + late])
        self.parameters_ = np.concatenate(final)
        self.losses_ = np.sum(losses, axis=0)

    def _objective(
        self, circuit: Circuit, states: Ints, starts: Flags | bool, random: np.random.Generator
    ) -> Objective:
        steps = range(1, self._horizon + 1)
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
        starts[:_SLOW_STARTS, -circuit.qubits :] *= np.geomspace(0.04, 0.25, _SLOW_STARTS)[:, None]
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
