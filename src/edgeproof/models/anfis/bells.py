"""Layer 1: the height of each bell at each row.

The C library's log and exp take one number a call, and were the largest cost of a fit. The series
here are good to rounding, and the compiler runs them on several rows at once.
"""

import math

import numpy as np

from edgeproof.arrays import Floats, compiled

LOG_2 = math.log(2)
ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
MANTISSA_BITS, EXPONENT_BIAS = 52, 1023
LOG_SERIES = np.array([2 / n for n in range(19, 0, -2)])
EXP_SERIES = np.array([1 / math.factorial(n) for n in range(12, -1, -1)])


@compiled
def bell_grades(shares: Floats, bells: Floats) -> tuple[Floats, Floats]:
    """log |(x - c) / a| and 1 / (1 + |(x - c) / a|^(2b)), each of shape (inputs, bells, rows)."""
    _, inputs, count = bells.shape
    rows = shares.shape[1]
    log_distances, grades = np.empty((inputs, count, rows)), np.empty((inputs, count, rows))
    for feature in range(inputs):
        values = shares[feature]
        for bell in range(count):
            centre, width, slope = bells[:, feature, bell]
            logs, grade = log_distances[feature, bell], grades[feature, bell]
            for row in range(rows):
                logs[row] = _log(min(max(abs(values[row] - centre) / width, 1e-300), 1e300))
            for row in range(rows):
                grade[row] = 1 / (1 + _exp(min(max(2 * slope * logs[row], -700.0), 700.0)))
    return log_distances, grades


@compiled
def _log(value: float) -> float:
    """Split off a power of two; the rest, m, is near 1, and log m = 2 artanh((m - 1) / (m + 1))."""
    bits = np.float64(value).view(np.int64)
    twos = (bits - ROOT_HALF_BITS) >> MANTISSA_BITS
    rest = np.int64(bits - (twos << MANTISSA_BITS)).view(np.float64)
    ratio = (rest - 1) / (rest + 1)
    series = LOG_SERIES[0]
    for term in range(1, len(LOG_SERIES)):
        series = series * (ratio * ratio) + LOG_SERIES[term]
    return float(np.int32(twos) * LOG_2 + ratio * series)


@compiled
def _exp(value: float) -> float:
    """A power of two, times Taylor's series for the rest."""
    twos = np.rint(value * (1 / LOG_2))
    rest = value - twos * LOG_2
    series = EXP_SERIES[0]
    for term in range(1, len(EXP_SERIES)):
        series = series * rest + EXP_SERIES[term]
    power = np.int64((np.int32(twos) + EXPONENT_BIAS) << MANTISSA_BITS).view(np.float64)
    return float(series * power)
