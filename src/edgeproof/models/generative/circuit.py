"""The circuit V(phi) Sigma(k gamma) V(phi)-dagger, simulated for many starts and steps at once."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy.special import entr

from edgeproof.arrays import Floats, Ints
from edgeproof.models.generative.gates import (
    LEAST_CHANCE,
    Factors,
    add_chances,
    advance,
    likelihood_slopes,
    stage_factors,
    z_turns,
)

BATCH_AMPLITUDES = 2**12
"""Starts are simulated in groups of about this many amplitudes, which stay in the cache."""

Estimate: TypeAlias = Callable[[Floats], Floats]


class Circuit:
    """The wiring: data qubits, then ancillas that start at 0 and are never measured.

    A vector of parameters holds V's angles (phi), as (layers, qubits, 3), then Sigma's (gamma).
    V is PennyLane's StronglyEntanglingLayers, and Sigma is one Z rotation a qubit.
    """

    def __init__(self, data_qubits: int, ancillas: int, layers: int) -> None:
        self.data_qubits, self.ancillas, self.layers = data_qubits, ancillas, layers
        self.qubits = data_qubits + ancillas
        self.n_states: int = 2**data_qubits
        self.n_parameters = (3 * layers + 1) * self.qubits
        rows = np.arange(2**self.qubits)
        shifts = np.arange(self.qubits)[::-1]
        self._spins = ((rows[:, None] >> shifts) & 1) - 0.5
        undo = []
        for layer in range(layers):
            moved = rows.copy()
            for control, target in self.ring(layer):
                moved ^= ((moved >> shifts[control]) & 1) << shifts[target]
            undo.append(moved)
        entangle = [np.argsort(moved) for moved in undo]
        self._orders = np.array([*undo[::-1], rows, *entangle[:-1]])
        self._last_ring, self._outcomes = entangle[-1], undo[-1] >> ancillas

    def ring(self, layer: int) -> list[tuple[int, int]]:
        """The (control, target) of each CNOT that ends a layer."""
        if self.qubits == 1:
            return []
        reach = layer % (self.qubits - 1) + 1
        return [(qubit, (qubit + reach) % self.qubits) for qubit in range(self.qubits)]

    def split(self, parameters: Floats) -> tuple[Floats, Floats]:
        """V's angles, and Sigma's angle for one step."""
        return parameters[: -self.qubits].reshape(self.layers, -1, 3), parameters[-self.qubits :]

    def transitions(self, parameters: Floats, steps: int) -> Floats:
        """Shape (from, to): the chance of measuring each state, `steps` after each start."""
        states = np.arange(self.n_states)
        if self.layers == 1:
            first = self._chances(self._run(parameters, states[:1], steps))[0]
            return np.asarray(first[states[:, None] ^ states])
        groups = self._groups(states)
        return np.vstack([self._chances(self._run(parameters, at, steps)) for at in groups])

    def fold(self, counts: Floats) -> Floats:
        """Counts (steps, from, to) with the same exact loss, and as few starts as can be.

        With one layer the circuit is one gate a qubit between two rings of CNOTs, so a chance
        depends only on which bits flip, and state 0 can stand for every start.
        """
        if self.layers > 1:
            return counts
        states = np.arange(self.n_states)
        flips = (states[:, None] ^ states).ravel()
        return np.array([[np.bincount(flips, weights=step.ravel())] for step in counts])

    def loss_and_gradient(
        self, parameters: Floats, counts: Floats, estimate: Estimate | None = None
    ) -> tuple[float, Floats]:
        """The mean negative log-likelihood of `counts` (steps 1.., from, to), and its gradient.

        `estimate` swaps each row of exact chances for a measured one. Gradients are by the
        adjoint method: one pass forwards and one back, whatever the number of parameters.
        """
        angles, rates = self.split(parameters)
        stages, each_step = self._stages(angles), z_turns(rates)
        by_turn, by_phase = np.zeros(stages[2].shape), np.zeros(stages[1].shape)
        loss, total = 0.0, counts.sum()
        for starts in self._groups(np.flatnonzero(counts.any(axis=(0, 2)))):
            shares = np.ascontiguousarray(counts[:, starts].swapaxes(1, 2)) / total
            chances = np.zeros(shares.shape)
            run = partial(
                likelihood_slopes, self._prepared(starts), stages, each_step, self._outcomes, shares
            )
            if estimate:
                run(chances, False, (by_turn.copy(), by_phase.copy()))
                by_row = chances.swapaxes(1, 2)
                by_row[:] = estimate(by_row.reshape(-1, self.n_states)).reshape(by_row.shape)
            run(chances, estimate is not None, (by_turn, by_phase))
            loss -= float(np.sum(shares * np.log(chances + LEAST_CHANCE)))
        return loss, self._gradient(by_turn, by_phase)

    def entropies(self, parameters: Floats, first: int, width: int, steps: int) -> Floats:
        """For each start, the von Neumann entropy in bits of `width` qubits from `first`."""
        found = []
        for starts in self._groups(np.arange(self.n_states)):
            final = self._run(parameters, starts, steps)
            turned = (final[:, 0] + 1j * final[:, 1]) * self._last_turns(parameters)[:, None]
            vectors = turned[self._last_ring].T.reshape(len(starts), 2**first, 2**width, -1)
            cut = vectors.swapaxes(1, 2).reshape(len(starts), 2**width, -1)
            found.append(entr(np.linalg.svd(cut, compute_uv=False) ** 2).sum(axis=1))
        return np.asarray(np.maximum(np.concatenate(found), 0) / np.log(2))

    def _groups(self, starts: Ints) -> Iterator[Ints]:
        size = max(BATCH_AMPLITUDES >> self.qubits, 8)
        return (starts[at : at + size] for at in range(0, len(starts), size))

    def _prepared(self, starts: Ints) -> Floats:
        batch = np.zeros((2**self.qubits, 2, len(starts)))
        batch[starts << self.ancillas, 0, np.arange(len(starts))] = 1
        return batch

    def _chances(self, final: Floats) -> Floats:
        chances = np.zeros((self.n_states, final.shape[2]))
        add_chances(final, self._outcomes, chances)
        return chances.T

    def _last_turns(self, parameters: Floats) -> Factors:
        """The Z turns before the last ring, which change no chance, and so are in no stage."""
        return z_turns(self.split(parameters)[0][-1, :, 2].copy())

    def _stages(self, angles: Floats) -> tuple[Ints, Factors, Floats]:
        """Each stage's order, factors and tangents: V-dagger's layers, and then V's.

        In the middle the first layer's phi cancels, which leaves only Sigma.
        """
        phi, theta, omega = angles[..., 0], angles[..., 1], angles[..., 2]
        before = np.concatenate([-omega[::-1], phi])
        left_over = np.concatenate([np.zeros((1, self.qubits)), -phi[::-1], omega[:-1]])
        halves = np.concatenate([-theta[::-1], theta]) / 2
        factors = stage_factors(before, left_over, self._orders, np.cos(halves).prod(axis=1))
        return self._orders, factors, np.tan(halves)

    def _gradient(self, by_turn: Floats, by_phase: Floats) -> Floats:
        """From slopes in what `_stages` makes, back to slopes in the parameters."""
        layers, by_source = self.layers, np.empty_like(by_phase)
        np.put_along_axis(by_source, self._orders, by_phase, axis=1)
        before, left_over = by_phase @ self._spins, by_source @ self._spins
        slopes = np.zeros((layers, self.qubits, 3))
        slopes[1:, :, 0] = before[layers + 1 :] - left_over[1:layers][::-1]
        slopes[:, :, 1] = by_turn[layers:] - by_turn[:layers][::-1]
        slopes[:, :, 2] = -before[:layers][::-1]
        slopes[:-1, :, 2] += left_over[layers + 1 :]
        return np.concatenate([slopes.ravel(), before[layers]])

    def _run(self, parameters: Floats, starts: Ints, steps: int) -> Floats:
        """The batch after the last stage, with a column for each start."""
        angles, rates = self.split(parameters)
        orders, factors, tangents = self._stages(angles)
        factors[self.layers] *= z_turns(steps * rates)
        batch = self._prepared(starts)
        for stage in zip(orders, factors, tangents, strict=True):
            batch, before = np.empty_like(batch), batch
            advance(before, batch, *stage)
        return batch
