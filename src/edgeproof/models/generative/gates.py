"""Compiled passes over a batch of state vectors.

A batch has shape (2 ** qubits, 2, columns): real parts, then imaginary. Columns come last so that
the inner loops use vector instructions. Qubit 0 is the highest bit of a row's number.

The circuit is run as stages. A stage reorders the rows (a ring of CNOTs), multiplies each by a
factor (all the Z turns on either side of that ring), and then turns each qubit about Y. A Y turn is
cos(theta / 2) times [[1, -t], [t, 1]] with t = tan(theta / 2), and the cosines go into the factors.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edgeproof.arrays import Floats, Ints, vectorised

Factors: TypeAlias = NDArray[np.complex128]
LEAST_CHANCE = 1e-12
_RUN = 32
"""A loop of a length known in advance is unrolled, and is three times as fast."""


@vectorised
def _turn_two(flat: Floats, first: int, gap: int, count: int, t: float, u: float) -> None:
    # Unsigned indices need no check for a minus sign.
    i, j = np.uint64(first), np.uint64(first + gap)
    k, m = np.uint64(first + 2 * gap), np.uint64(first + 3 * gap)
    for offset in range(count):
        at = np.uint64(offset)
        w, x, y, z = flat[i + at], flat[j + at], flat[k + at], flat[m + at]
        p, q, r, s = w - t * y, x - t * z, y + t * w, z + t * x
        flat[i + at], flat[j + at] = p - u * q, q + u * p
        flat[k + at], flat[m + at] = r - u * s, s + u * r


@vectorised
def _turn(batch: Floats, tangents: Floats, sign: float) -> None:
    """The Y turns without their cosines, in place; backwards if `sign` is -1."""
    flat, odd = batch.reshape(-1), len(tangents) % 2
    if odd:
        low, high, t = batch.reshape(2, -1)[0], batch.reshape(2, -1)[1], sign * tangents[0]
        for at in range(len(low)):
            low[at], high[at] = low[at] - t * high[at], high[at] + t * low[at]
    for qubit in range(odd, len(tangents), 2):  # two qubits a pass halve the traffic to memory
        t, u, gap = sign * tangents[qubit], sign * tangents[qubit + 1], len(flat) >> (qubit + 2)
        for block in range(0, len(flat), 4 * gap):
            if gap % _RUN:
                _turn_two(flat, block, gap, gap, t, u)
            else:
                for first in range(block, block + gap, _RUN):
                    _turn_two(flat, first, gap, _RUN, t, u)


@vectorised
def advance(before: Floats, after: Floats, order: Ints, factors: Factors, tangents: Floats) -> None:
    """One stage, from `before` into `after`."""
    for row in range(len(order)):
        source, cosine, sine = np.uint64(order[row]), factors[row].real, factors[row].imag
        for at in range(before.shape[2]):
            real, imaginary = before[source, 0, at], before[source, 1, at]
            after[row, 0, at] = cosine * real - sine * imaginary
            after[row, 1, at] = cosine * imaginary + sine * real
    _turn(after, tangents, 1.0)


@vectorised
def _add_turn_slopes(adjoint: Floats, batch: Floats, slopes: Floats) -> None:
    """The loss's slope in each theta, from both batches just after the Y turns."""
    odd = len(slopes) % 2
    if odd:
        backs, states, total = adjoint.reshape(2, -1), batch.reshape(2, -1), 0.0
        for at in range(backs.shape[1]):
            total += backs[1, at] * states[0, at] - backs[0, at] * states[1, at]
        slopes[0] += total
    for qubit in range(odd, len(slopes), 2):
        back, state = adjoint.reshape(1 << qubit, 4, -1), batch.reshape(1 << qubit, 4, -1)
        high = low = 0.0
        for n in range(len(back)):
            for at in range(back.shape[2]):
                e, f, g, h = back[n, 0, at], back[n, 1, at], back[n, 2, at], back[n, 3, at]
                w, x, y, z = state[n, 0, at], state[n, 1, at], state[n, 2, at], state[n, 3, at]
                high += g * w - e * y + h * x - f * z
                low += f * w - e * x + h * y - g * z
        slopes[qubit] += high
        slopes[qubit + 1] += low


@vectorised
def _retreat(
    adjoint: Floats,
    earlier: Floats,
    before: Floats,
    order: Ints,
    factors: Factors,
    weight: float,
    slopes: Floats,
) -> None:
    """Carry `adjoint` back through a stage's factors and reordering, into `earlier`.

    `slopes` gains `weight` times the loss's slope in each factor's phase.
    """
    for row in range(len(order)):
        source, cosine, sine = np.uint64(order[row]), factors[row].real, factors[row].imag
        total = 0.0
        for at in range(before.shape[2]):
            e, f = adjoint[row, 0, at], adjoint[row, 1, at]
            real, imaginary = cosine * e + sine * f, cosine * f - sine * e
            earlier[source, 0, at], earlier[source, 1, at] = real, imaginary
            total += imaginary * before[source, 0, at] - real * before[source, 1, at]
        slopes[row] += 2 * weight * total


@vectorised
def add_chances(batch: Floats, outcomes: Ints, chances: Floats) -> None:
    """Each row is measured as its state in `outcomes`. `chances` is (states, columns)."""
    for row in range(len(outcomes)):
        state = np.uint64(outcomes[row])
        for at in range(batch.shape[2]):
            chances[state, at] += batch[row, 0, at] ** 2 + batch[row, 1, at] ** 2


@vectorised
def likelihood_slopes(
    first: Floats,
    stages: tuple[Ints, Factors, Floats],
    each_step: Factors,
    outcomes: Ints,
    shares: Floats,
    chances: Floats,
    measured: bool,
    slopes: tuple[Floats, Floats],
) -> None:
    """Run `first` to every step and back, adding to the slopes in each stage's turns and phases.

    The first half of the stages is V-dagger, which is run once and undone once. Each step
    multiplies the middle stage's factors by `each_step`, and that stage's phase slopes are for one
    step. `shares` and `chances` have shape (steps, states, columns). The exact chances are written,
    unless they are given as `measured`.
    """
    orders, factors, tangents = stages
    by_turn, by_phase = slopes
    middle, last = len(orders) // 2, len(orders)
    batches, factors = np.empty((last + 1, *first.shape)), factors.copy()
    adjoint, earlier, carried = np.empty(first.shape), np.empty(first.shape), np.zeros(first.shape)
    batches[0] = 0.0
    _add(batches[0], first)
    for step in range(len(shares) + 1):  # the turn after the last step undoes V-dagger
        if step < len(shares):
            for row in range(len(each_step)):
                factors[middle, row] *= each_step[row]
            for stage in range(middle if step else 0, last):
                advance(
                    batches[stage],
                    batches[stage + 1],
                    orders[stage],
                    factors[stage],
                    tangents[stage],
                )
            if not measured:
                add_chances(batches[last], outcomes, chances[step])
            pulls, final = -shares[step] / (chances[step] + LEAST_CHANCE), batches[last]
            for row in range(len(outcomes)):
                state = np.uint64(outcomes[row])
                for at in range(first.shape[2]):
                    adjoint[row, 0, at] = pulls[state, at] * final[row, 0, at]
                    adjoint[row, 1, at] = pulls[state, at] * final[row, 1, at]
            begin, end = last, middle
        else:
            adjoint, begin, end = carried, middle, 0
        for stage in range(begin - 1, end - 1, -1):
            _add_turn_slopes(adjoint, batches[stage + 1], by_turn[stage])
            _turn(adjoint, tangents[stage], -1.0)
            weight = step + 1.0 if stage == middle else 1.0
            _retreat(
                adjoint,
                earlier,
                batches[stage],
                orders[stage],
                factors[stage],
                weight,
                by_phase[stage],
            )
            adjoint, earlier = earlier, adjoint
        if step < len(shares):
            _add(carried, adjoint)


@vectorised
def _add(total: Floats, part: Floats) -> None:
    """Numba takes seconds to compile a statement on whole arrays."""
    sums, values = total.reshape(-1), part.reshape(-1)
    for at in range(len(sums)):
        sums[at] += values[at]


@vectorised
def stage_factors(before: Floats, left_over: Floats, orders: Ints, scales: Floats) -> Factors:
    """Each stage's own Z turns, with those `left_over` from the last carried through its ring."""
    factors = np.empty(orders.shape, np.complex128)
    for stage in range(len(orders)):
        own, carried = z_turns(before[stage]), z_turns(left_over[stage])
        for row in range(orders.shape[1]):
            factors[stage, row] = scales[stage] * own[row] * carried[orders[stage, row]]
    return factors


@vectorised
def z_turns(angles: Floats) -> Factors:
    """The diagonal of a Z turn of each qubit."""
    factors = np.full(1 << len(angles), np.exp(-0.5j * angles.sum()))
    for place in range(len(angles)):
        bit, factor = 1 << place, np.exp(1j * angles[-1 - place])
        for row in range(bit):
            factors[bit + row] = factors[row] * factor
    return factors
