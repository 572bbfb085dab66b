"""Compiled passes over a batch of state vectors.

A batch has shape (2 ** qubits, 2, columns): real parts, then imaginary. Columns come last so that
the inner loops use vector instructions. Qubit 0 is the highest bit of a row's number.
"""

import numpy as np

from edgeproof.arrays import Floats, compiled


@compiled
def rotate(batch: Floats, angles: Floats, inverse: bool) -> Floats:
    """Apply RZ(omega) RY(theta) RZ(phi), or its inverse, to each qubit. Overwrites `batch`."""
    sign = -1.0 if inverse else 1.0
    phi, theta, omega = sign * angles[:, 0], sign * angles[:, 1], sign * angles[:, 2]
    first, last = (omega, phi) if inverse else (phi, omega)
    # The Z turns of all qubits make one diagonal, and the Y turns between them are real.
    source, target = np.empty_like(batch), batch
    _turn(batch, first, source)
    cosines, sines = np.cos(theta / 2), np.sin(theta / 2)
    for qubit in range(0, len(angles), 2):
        # Two qubits a pass halve the traffic to memory. An odd one out has an idle partner.
        pair = int(qubit + 1 < len(angles))
        cosine, sine = (cosines[qubit + 1], sines[qubit + 1]) if pair else (1.0, 0.0)
        blocks, high = 2 << (qubit + pair), 1 << pair
        old, new = source.reshape(blocks, -1), target.reshape(blocks, -1)
        for block in range(blocks):
            upper = sines[qubit] if block & high else -sines[qubit]
            lower = sine if block & 1 else -sine
            a, b = cosines[qubit] * cosine, cosines[qubit] * lower
            c, d = upper * cosine, upper * lower
            p, q, r, s = old[block], old[block ^ pair], old[block ^ high], old[block ^ high ^ pair]
            # One output a loop: writing several at once loses vector instructions.
            out = new[block]
            for at in range(len(out)):
                out[at] = a * p[at] + b * q[at] + c * r[at] + d * s[at]
        source, target = target, source
    _turn(source, last, target)
    return target


@compiled
def _turn(batch: Floats, angles: Floats, turned: Floats) -> None:
    """Write into `turned` the batch after a Z rotation of each qubit."""
    factors = np.full(len(batch), np.exp(-0.5j * angles.sum()))
    for place in range(len(angles)):
        bit, factor = 1 << place, np.exp(1j * angles[-1 - place])
        for row in range(bit):
            factors[bit + row] = factors[row] * factor
    for row in range(len(batch)):
        cosine, sine = factors[row].real, factors[row].imag
        for at in range(batch.shape[2]):
            real, imaginary = batch[row, 0, at], batch[row, 1, at]
            turned[row, 0, at] = cosine * real - sine * imaginary
            turned[row, 1, at] = cosine * imaginary + sine * real


@compiled
def rotation_slopes(adjoint: Floats, batch: Floats, angles: Floats) -> Floats:
    """Shape (qubits, 3): the loss's slope in each angle, from both batches just after `rotate`.

    Each angle turns the state about some axis n, so its slope is n . Im <adjoint|Pauli|batch>.
    """
    slopes = np.empty(angles.shape)
    for qubit in range(len(angles)):
        sums = np.zeros((3, batch.shape[2]))
        bit = len(batch) >> (qubit + 1)
        for row in range(len(batch)):
            if row & bit:
                continue
            low, high = batch[row], batch[row + bit]
            back_low, back_high = adjoint[row], adjoint[row + bit]
            for at in range(batch.shape[2]):
                p, q, r, s = low[0, at], low[1, at], high[0, at], high[1, at]
                e, f, g, h = back_low[0, at], back_low[1, at], back_high[0, at], back_high[1, at]
                sums[0, at] += e * s - f * r + g * q - h * p
                sums[1, at] += g * p + h * q - e * r - f * s
                sums[2, at] += e * q - f * p - g * s + h * r
        x, y, z = sums[0].sum(), sums[1].sum(), sums[2].sum()
        _, theta, omega = angles[qubit]
        outward = x * np.cos(omega) + y * np.sin(omega)
        slopes[qubit, 0] = outward * np.sin(theta) + z * np.cos(theta)
        slopes[qubit, 1] = y * np.cos(omega) - x * np.sin(omega)
        slopes[qubit, 2] = z
    return slopes


@compiled
def spread(batch: Floats, phases: Floats) -> Floats:
    """A copy of the columns for each step, turned by `phases` (rows, steps)."""
    rows, _, starts = batch.shape
    turned = np.empty((rows, 2, phases.shape[1], starts))
    for row in range(rows):
        for step in range(phases.shape[1]):
            cosine, sine = np.cos(phases[row, step]), np.sin(phases[row, step])
            for at in range(starts):
                turned[row, 0, step, at] = cosine * batch[row, 0, at] - sine * batch[row, 1, at]
                turned[row, 1, step, at] = cosine * batch[row, 1, at] + sine * batch[row, 0, at]
    return turned.reshape(rows, 2, -1)


@compiled
def gather(adjoint: Floats, batch: Floats, phases: Floats) -> tuple[Floats, Floats]:
    """Carry an adjoint back through `spread(batch, phases)`; also the slope in each phase."""
    rows, _, starts = batch.shape
    gathered, slopes = np.zeros(batch.shape), np.zeros(phases.shape)
    for row in range(rows):
        for step in range(phases.shape[1]):
            cosine, sine = np.cos(phases[row, step]), np.sin(phases[row, step])
            slope = 0.0
            for at in range(starts):
                e, f = adjoint[row, 0, step * starts + at], adjoint[row, 1, step * starts + at]
                real, imaginary = cosine * e + sine * f, cosine * f - sine * e
                gathered[row, 0, at] += real
                gathered[row, 1, at] += imaginary
                slope += imaginary * batch[row, 0, at] - real * batch[row, 1, at]
            slopes[row, step] = 2 * slope
    return gathered, slopes
