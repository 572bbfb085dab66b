"""Measures of calling the direction: the bond paper's ratios, and a test of them."""

import math
from statistics import NormalDist

import numpy as np

from edgeproof.arrays import Floats
from edgeproof.evaluation.metrics import Figures, ratio


def pesaran_timmermann(positions: Floats, outcomes: Floats) -> Figures:
    """Whether calls and outcomes agree more often than their own shares of ups would by chance.

    The p-value is one-sided. It takes decisions as independent, and is not corrected for trials.
    """
    counted = (positions != 0) & (np.nan_to_num(outcomes) != 0)
    called, rose, count = positions[counted] > 0, outcomes[counted] > 0, int(counted.sum())
    z = None
    if count > 1 and 0 < called.sum() < count and 0 < rose.sum() < count:
        x, y = called.mean(), rose.mean()
        by_chance = x * y + (1 - x) * (1 - y)
        # Their V(P) - V(P*) comes to this.
        variance = 4 * x * y * (1 - x) * (1 - y) * (count - 1) / count**2
        z = float(((called == rose).mean() - by_chance) / math.sqrt(variance))
    return {"direction_z": z, "direction_p": None if z is None else NormalDist().cdf(-z)}


def sign_ratios(positions: Floats, outcomes: Floats, macd: Floats) -> Figures:
    """Eqs. 22 and 25. The adjustment lifts even a coin, so a coin's ratio goes with it."""
    calls = np.sign(positions) * np.sign(np.nan_to_num(outcomes))
    raw = ratio((calls > 0).sum(), (calls != 0).sum())
    silent = ratio(((macd <= 0) & (calls != 0)).sum(), (~np.isnan(macd) & (calls != 0)).sum())
    return {
        "sign_ratio": raw,
        "adjusted_sign_ratio": None if raw is None or silent is None else raw + (1 - raw) * silent,
        "coin_adjusted_sign_ratio": None if silent is None else 0.5 + 0.5 * silent,
    }


def ideal_profit_ratio(positions: Floats, outcomes: Floats, less: float = 0.0) -> float | None:
    """Eqs. 26 to 28 and 31: the calls' return, `less` something, over that of perfect foresight."""
    if not positions.any():
        return None
    return ratio(np.nansum(positions * outcomes) - less, np.nansum(np.abs(outcomes)))
