"""SMBTR: states that also know how long the last moves took."""

from collections.abc import Sequence

import numpy as np

from edgeproof.arrays import Floats, Ints
from edgeproof.models.states.counting import as_number, spell
from edgeproof.models.states.refined import RefinedStateClassifier


class SMBTRClassifier(RefinedStateClassifier):
    """Adds whether each of the last `n` moves took at least `threshold` seconds (eqs. 7, 9).

    `X` comes from `lagged_moves`, with shape (moves, 2 * lags). `y` has shape (moves,), and is the
    direction of each next move: +1 or -1.

    Source: "Algoritmic Trading System Based on State Model for Moving Average in a Binary-Temporal
    Representation", section 3.3.

    The search covers n = 1..3 and the deciles of duration.

    Example:
        >>> directions, seconds = np.tile([1, 1, -1], 50), np.full(150, 60.0)
        >>> X, y = lagged_moves(directions, seconds, lags=3)[2:-1], directions[3:]
        >>> float(SMBTRClassifier(m=2, n=1, threshold=90).fit(X, y).score(X, y))
        1.0
    """

    def _lengths(self) -> Sequence[int]:
        return range(1, 4) if self.n is None else [self.n]

    def _thresholds(self, durations: Floats) -> Floats:
        if self.threshold is None:
            return np.unique(np.quantile(durations, np.arange(1, 10) / 10))
        return np.array([self.threshold], dtype=float)

    def _variants(self, n: int) -> int:
        return 1 << n

    def _variant(self, directions: Floats, durations: Floats, thresholds: Floats) -> Ints:
        return as_number(durations >= thresholds[:, None, None])

    def _variant_name(self, variant: int, n: int) -> str:
        return " " + spell(variant, n, "fs")
