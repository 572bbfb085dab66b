"""Several circuits side by side, each on a few of the series, which together act as one."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy.special import rel_entr

from edgeproof.arrays import Floats, Ints
from edgeproof.models.generative.circuit import Circuit


class CircuitGroups:
    """A circuit for each of `groups`, which are lists of series. No gate joins two circuits.

    Each has its own `ancillas`. A vector of parameters holds theirs in turn. Qubits are numbered
    with the data first, in the order of the series, and then each circuit's ancillas.
    """

    def __init__(self, groups: list[list[int]], bits: int, ancillas: int, layers: int) -> None:
        self.groups, self.bits, self.layers = groups, bits, layers
        self.circuits = [Circuit(len(group) * bits, ancillas, layers) for group in groups]
        self.data_qubits = bits * sum(map(len, groups))
        self.qubits = self.data_qubits + ancillas * len(groups)
        self.n_states: int = 2**self.data_qubits
        self.n_parameters = sum(circuit.n_parameters for circuit in self.circuits)
        self.wires = [
            [series * bits + bit for series in group for bit in range(bits)]
            + [self.data_qubits + index * ancillas + own for own in range(ancillas)]
            for index, group in enumerate(groups)
        ]

    def parts(self, parameters: Floats) -> Iterator[tuple[Circuit, Floats]]:
        ends = np.cumsum([circuit.n_parameters for circuit in self.circuits])
        return zip(self.circuits, np.split(parameters, ends[:-1]), strict=True)

    def own_states(self, index: int, states: Ints) -> Ints:
        """What the circuit at `index` holds of joint `states`. A gap's -1 stays."""
        own = np.zeros_like(states)
        for wire in self.wires[index][: self.circuits[index].data_qubits]:
            own = 2 * own + (states >> (self.data_qubits - 1 - wire) & 1)
        return np.where(states < 0, -1, own)

    def transitions(self, parameters: Floats, steps: int) -> Floats:
        """Shape (from, to): the chance of measuring each joint state, `steps` after each start."""
        chances = np.ones((self.n_states, self.n_states))
        for index, (circuit, angles) in enumerate(self.parts(parameters)):
            own = self.own_states(index, np.arange(self.n_states))
            chances *= circuit.transitions(angles, steps)[own][:, own]
        return chances

    def entropy(self, parameters: Floats, series: int, steps: int) -> float:
        """In bits, of one series' qubits, averaged over every start."""
        index = next(at for at, group in enumerate(self.groups) if series in group)
        circuit, angles = list(self.parts(parameters))[index]
        first = self.groups[index].index(series) * self.bits
        return float(circuit.entropies(angles, first, self.bits, steps).mean())


def group_by_leads(before: Ints, after: Ints, width: int) -> list[list[int]]:
    """Groups of at most `width` series, with those that say most of each other's next bin joined.

    `before` and `after` are the bins (steps, series) at both ends of each step.
    """
    size, count = int(max(before.max(), after.max())) + 1, before.shape[1]

    def information(leader: int, follower: int) -> float:
        pairs = before[:, leader] * size + after[:, follower]
        joint = np.bincount(pairs, minlength=size**2).reshape(size, size) / len(pairs)
        return float(rel_entr(joint, np.outer(joint.sum(axis=1), joint.sum(axis=0))).sum())

    links = {
        (a, b): information(a, b) + information(b, a) for a, b in combinations(range(count), 2)
    }
    group_of = [frozenset([series]) for series in range(count)]
    for a, b in sorted(links, key=lambda pair: -links[pair]):
        if len(joined := group_of[a] | group_of[b]) <= width:
            group_of = [joined if series in joined else own for series, own in enumerate(group_of)]
    return sorted(sorted(group) for group in set(group_of))
