"""Compiled passes over a batch of state vectors.

A batch has shape (2 ** qubits, 2, columns): real parts, then imaginary. Columns come last so that
the inner loops use vector instructions. Qubit 0 is the highest bit of a row's number.
"""

import numpy as np

from edgeproof.arrays import Floats, vectorised


@vectorised
def rotate(batch: Floats, angles: Floats, inverse: bool) -> Floats:
    """Apply RZ(omega) RY(theta) RZ(phi), or its inverse, to each qubit. Overwrites `batch`."""
    sign = -1.0 if inverse else 1.0
    phi, theta, omega = sign * angles[:, 0], sign * angles[:, 1], sign * angles[:, 2]
    first, last = (omega, phi) if inverse else (phi, omega)
    # The Z turns of all qubits make one diagonal, and the Y turns between them are real.
    _turn(batch, first)
    cosines, sines = np.cos(theta / 2), np.sin(theta / 2)
    odd = len(angles) % 2
    if odd:
        halves = batch.reshape(2, -1)
        for at in range(halves.shape[1]):
            p, q = halves[0, at], halves[1, at]
            halves[0, at], halves[1, at] = (
                cosines[0] * p - sines[0] * q,
                sines[0] * p + cosines[0] * q,
            )
    for qubit in range(odd, len(angles), 2):  # two qubits a pass halve the traffic to memory
        a, b, c, d = cosines[qubit], sines[qubit], cosines[qubit + 1], sines[qubit + 1]
        blocks = batch.reshape(1 << qubit, 4, -1)
        for block in range(len(blocks)):
            w, x, y, z = blocks[block, 0], blocks[block, 1], blocks[block, 2], blocks[block, 3]
            for at in range(len(w)):
                p, q = a * w[at] - b * y[at], a * x[at] - b * z[at]
                r, s = b * w[at] + a * y[at], b * x[at] + a * z[at]
                w[at], x[at], y[at], z[at] = (
                    c * p - d * q,
                    d * p + c * q,
                    c * r - d * s,
                    d * r + c * s,
                )
    _turn(batch, last)
    return batch


@vectorised
def _turn(batch: Floats, angles: Floats) -> None:
    """A Z rotation of each qubit, in place."""
    factors = np.full(len(batch), np.exp(-0.5j * angles.sum()))
    for place in range(len(angles)):
        bit, factor = 1 << place, np.exp(1j * angles[-1 - place])
        for row in range(bit):
            factors[bit + row] = factors[row] * factor
    for row in range(len(batch)):
        cosine, sine = factors[row].real, factors[row].imag
        reals, imaginaries = batch[row, 0], batch[row, 1]
        for at in range(len(reals)):
            real, imaginary = reals[at], imaginaries[at]
            reals[at] = cosine * real - sine * imaginary
            imaginaries[at] = cosine * imaginary + sine * real


@vectorised
def rotation_slopes(adjoint: Floats, batch: Floats, angles: Floats) -> Floats:
    """Shape (qubits, 3): the loss's slope in each angle, from both batches just after `rotate`.

    Each angle turns the state about some axis n, so its slope is n . Im <adjoint|Pauli|batch>.
    """
    slopes = np.empty(angles.shape)
    for qubit in range(len(angles)):
        x = y = z = 0.0
        bit = len(batch) >> (qubit + 1)
        for row in range(len(batch)):
            if row & bit:
                continue
            for at in range(batch.shape[2]):
                p, q = batch[row, 0, at], batch[row, 1, at]
                r, s = batch[row + bit, 0, at], batch[row + bit, 1, at]
                e, f = adjoint[row, 0, at], adjoint[row, 1, at]
                g, h = adjoint[row + bit, 0, at], adjoint[row + bit, 1, at]
                x += e * s - f * r + g * q - h * p
                y += g * p + h * q - e * r - f * s
                z += e * q - f * p - g * s + h * r
        _, theta, omega = angles[qubit]
        outward = x * np.cos(omega) + y * np.sin(omega)
        slopes[qubit, 0] = outward * np.sin(theta) + z * np.cos(theta)
        slopes[qubit, 1] = y * np.cos(omega) - x * np.sin(omega)
        slopes[qubit, 2] = z
    return slopes


@vectorised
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


@vectorised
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
