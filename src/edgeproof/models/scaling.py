"""The units that a model works in, so that no setting depends on the data's own."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from edgeproof.arrays import Floats

ROUNDING = 1e-14
"""A column that varies by less than this share of its size is constant."""


def central_range(values: Floats, tail: float) -> tuple[Floats, Floats]:
    """Each column's quantiles at `tail` from either end, or its whole range if those are equal."""
    low, high = np.quantile(values, [tail, 1 - tail], axis=0)
    flat = low == high  # a rare event is not an outlier if it is all there is
    return np.where(flat, values.min(axis=0), low), np.where(flat, values.max(axis=0), high)


@dataclass(frozen=True)
class Scale:
    """For each column, the value that maps to 0 and the distance that maps to 1."""

    origin: Floats
    unit: Floats

    @classmethod
    def of_range(cls, values: Floats) -> Self:
        """The lowest value maps to 0 and the highest to 1. A constant maps to one half."""
        low, high = values.min(axis=0), values.max(axis=0)
        varies = high - low > ROUNDING * np.abs(high)
        unit = np.where(varies, high - low, np.maximum(np.abs(high), 1.0))
        return cls(np.where(varies, low, low - unit / 2), unit)

    @classmethod
    def of_deviation(cls, values: Floats) -> Self:
        """The mean maps to 0, and a standard deviation to 1. A constant maps to 0."""
        span = cls.of_range(values)
        shares = span.apply(values)
        varies = np.ptp(shares, axis=0) > 0.5
        mean = np.where(varies, span.restore(shares.mean(axis=0)), values[0])
        return cls(mean, span.unit * np.where(varies, shares.std(axis=0), 1.0))

    def apply(self, values: Floats) -> Floats:
        return (values - self.origin) / self.unit

    def restore(self, scaled: Floats) -> Floats:
        return scaled * self.unit + self.origin
