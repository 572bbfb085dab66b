"""A straight line across each gap: the fill to beat."""

import numpy as np
from sklearn.base import BaseEstimator

from edgeproof.arrays import Floats
from edgeproof.models.generative.protocol import in_usual_steps, inner_gaps


class Linear(BaseEstimator):
    """Fills each gap with a straight line in time, one series at a time. Nothing is random.

    `levels` are log prices or rates, of shape (dates, series), with NaN for a gap. Results are in
    the same units.

    Example:
        >>> Linear().fill(np.array([[1.0], [np.nan], [3.0]])).ravel().tolist()
        [1.0, 2.0, 3.0]
    """

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fill(self, levels: Floats, times: Floats | None = None) -> Floats:
        self.n_parameters_ = 0
        lines = interpolated(levels, in_usual_steps(times, len(levels)))
        return np.where(inner_gaps(levels), lines, levels)


def interpolated(levels: Floats, times: Floats) -> Floats:
    """With a line across each inner gap, and the first and last values held out to the ends."""
    filled = np.array(levels, dtype=np.float64)
    for series, missing in zip(filled.T, np.isnan(filled).T, strict=True):
        if not missing.all():
            series[missing] = np.interp(times[missing], times[~missing], series[~missing])
    return filled
