"""Bringing features to unit size, by what the training rows alone say."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from edgeproof.arrays import Floats

_TAIL = 0.002


@dataclass(frozen=True)
class Scaling:
    """Winsorises each column, so that one wild bar does not set the scale, then standardises."""

    low: Floats
    high: Floats
    mean: Floats
    deviation: Floats

    @classmethod
    def learn(cls, rows: Floats) -> Self:
        low, high = np.quantile(rows, [_TAIL, 1 - _TAIL], axis=0)
        flat = low == high  # a rare event is not an outlier if it is all there is
        low, high = np.where(flat, rows.min(axis=0), low), np.where(flat, rows.max(axis=0), high)
        clipped = np.clip(rows, low, high)
        deviation = clipped.std(axis=0)
        varies = deviation > 1e-12 * np.maximum(np.abs(low), np.abs(high))
        return cls(low, high, clipped.mean(axis=0), np.where(varies, deviation, 1.0))

    def apply(self, rows: Floats) -> Floats:
        return (np.clip(rows, self.low, self.high) - self.mean) / self.deviation
