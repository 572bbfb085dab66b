"""The circuit V(phi) Sigma(k gamma) V(phi)-dagger, simulated for many starts and steps at once."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from scipy.special import entr

from edgeproof.arrays import Floats, Ints
from edgeproof.models.generative.gates import gather, rotate, rotation_slopes, spread

BATCH_AMPLITUDES = 2**13
"""Columns are simulated in groups of about this many amplitudes, which bounds the memory."""
LEAST_CHANCE = 1e-12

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
        self._undo = []
        for layer in range(layers):
            moved = rows.copy()
            for control, target in self.ring(layer):
                moved ^= ((moved >> shifts[control]) & 1) << shifts[target]
            self._undo.append(moved)
        self._entangle = [np.argsort(moved) for moved in self._undo]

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
        groups = self._groups(states, 1)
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
        (angles, rates), total = self.split(parameters), counts.sum()
        loss, slopes, by_rate = 0.0, np.zeros_like(angles), np.zeros(len(self._spins))
        for starts in self._groups(np.flatnonzero(counts.any(axis=(0, 2))), 1):
            # V-dagger is the same for every step, so it is run once, and undone once.
            middle, early = self._enter(angles, starts)
            carried = np.zeros_like(middle)
            for steps in self._groups(np.arange(1, len(counts) + 1), len(starts)):
                phases = np.outer(self._spins @ rates, steps)
                final, late = self._leave(angles, spread(middle, phases))
                chances = self._chances(final)
                chances = (estimate(chances) if estimate else chances) + LEAST_CHANCE
                shares = counts[steps - 1][:, starts].reshape(chances.shape) / total
                loss -= float(np.sum(shares * np.log(chances)))
                by_state = final.reshape(self.n_states, -1, len(chances))
                by_state *= np.ascontiguousarray((-shares / chances).T)[:, None]
                for layer in reversed(range(self.layers)):
                    final = final.take(self._undo[layer], axis=0)
                    slopes[layer] += rotation_slopes(final, late.pop(), angles[layer])
                    final = rotate(final, angles[layer], True)
                gathered, by_phase = gather(final, middle, phases)
                carried += gathered
                by_rate += by_phase @ steps
            for layer in range(self.layers):
                carried = rotate(carried, angles[layer], False)
                slopes[layer] -= rotation_slopes(carried, early.pop(), angles[layer])
                carried = carried.take(self._entangle[layer], axis=0)
        return loss, np.concatenate([slopes.ravel(), by_rate @ self._spins])

    def entropies(self, parameters: Floats, first: int, width: int, steps: int) -> Floats:
        """For each start, the von Neumann entropy in bits of `width` qubits from `first`."""
        found = []
        for starts in self._groups(np.arange(self.n_states), 1):
            final = self._run(parameters, starts, steps)
            vectors = (final[:, 0] + 1j * final[:, 1]).T.reshape(
                len(starts), 2**first, 2**width, -1
            )
            cut = vectors.swapaxes(1, 2).reshape(len(starts), 2**width, -1)
            found.append(entr(np.linalg.svd(cut, compute_uv=False) ** 2).sum(axis=1))
        return np.asarray(np.maximum(np.concatenate(found), 0) / np.log(2))

    def _groups(self, items: Ints, columns_each: int) -> Iterator[Ints]:
        size = max(BATCH_AMPLITUDES // (columns_each * 2**self.qubits), 2)
        return (items[at : at + size] for at in range(0, len(items), size))

    def _chances(self, final: Floats) -> Floats:
        by_state = final.reshape(self.n_states, -1, final.shape[2])
        return np.asarray(np.einsum("sac,sac->sc", by_state, by_state).T)

    def _run(self, parameters: Floats, starts: Ints, steps: int) -> Floats:
        """The final batch, with a column for each start."""
        angles, rates = self.split(parameters)
        phases = np.outer(self._spins @ rates, [steps])
        return self._leave(angles, spread(self._enter(angles, starts)[0], phases))[0]

    def _enter(self, angles: Floats, starts: Ints) -> tuple[Floats, list[Floats]]:
        """V-dagger on each start, and the batches that the way back needs."""
        batch = np.zeros((2**self.qubits, 2, len(starts)))
        batch[starts << self.ancillas, 0, np.arange(len(starts))] = 1
        trail = []
        for layer in reversed(range(self.layers)):
            trail.append(batch.take(self._undo[layer], axis=0))
            batch = rotate(trail[-1].copy(), angles[layer], True)
        return batch, trail

    def _leave(self, angles: Floats, batch: Floats) -> tuple[Floats, list[Floats]]:
        """V on a batch, and the batches that the way back needs."""
        trail = []
        for layer in range(self.layers):
            trail.append(rotate(batch, angles[layer], False))
            batch = trail[-1].take(self._entangle[layer], axis=0)
        return batch, trail
