"""SMBR: states that are only the directions of the last moves."""

from edgeproof.models.states.counting import StateClassifier


class SMBRClassifier(StateClassifier):
    """The state is the directions of the last `m` moves (eq. 4).

    `X` comes from `lagged_moves`, with shape (moves, 2 * lags). `y` has shape (moves,), and is the
    direction of each next move: +1 or -1.

    Source: "Algoritmic Trading System Based on State Model for Moving Average in a Binary-Temporal
    Representation", section 3.2.

    Example:
        >>> directions, seconds = np.tile([1, 1, -1], 50), np.full(150, 60.0)
        >>> X, y = lagged_moves(directions, seconds, lags=3)[2:-1], directions[3:]
        >>> float(SMBRClassifier(m=2).fit(X, y).score(X, y))
        1.0
    """

    def __init__(self, m: int = 3) -> None:
        self.m = m
