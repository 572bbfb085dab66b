"""Winsorising and standardising, learned from training rows alone."""

from dataclasses import dataclass

import numpy as np

from edgeproof.arrays import Floats

QUANTILES = np.array([0.05, 0.95])
ROUNDING = 1e-12
"""A column whose range is under this share of its size is constant."""


@dataclass(frozen=True)
class Scaling:
    """Each field has a value for every feature, then one for the label."""

    low: Floats
    high: Floats
    mean: Floats
    deviation: Floats
    weight: Floats
    """One over the deviation, and zero for a constant column."""

    @classmethod
    def learn(cls, table: Floats) -> tuple["Scaling", Floats, Floats]:
        """From features with the label as a last column: the scaling, and both of them scaled."""
        # One sort gives np.quantile's bounds in a fraction of its time, which would lead a fit.
        ordered = np.sort(table, axis=0)
        place = QUANTILES * (len(table) - 1)
        below, above = ordered[place.astype(int)], ordered[np.ceil(place).astype(int)]
        low, high = below + (above - below) * (place % 1)[:, None]
        scaled = np.minimum(np.maximum(table, low), high)
        mean = scaled.mean(axis=0)
        scaled -= mean
        deviation = np.sqrt(np.einsum("ij,ij->j", scaled, scaled) / len(table))
        varies = (high - low > ROUNDING * np.abs(mean)) & (deviation > 0)
        weight = np.divide(1.0, deviation, out=np.zeros_like(mean), where=varies)
        scaled *= weight
        scaling = cls(low, high, mean, deviation, weight)
        return scaling, scaled[:, :-1].copy(), scaled[:, -1].copy()

    def features(self, raw: Floats) -> Floats:
        clipped = np.minimum(np.maximum(raw, self.low[:-1]), self.high[:-1])
        return (clipped - self.mean[:-1]) * self.weight[:-1]

    def forecasts(self, scaled: Floats) -> Floats:
        """Back in the label's own units."""
        return np.asarray(scaled * self.deviation[-1] + self.mean[-1])
