"""Keeps the spreads between closely tied prices, such as a cross and its legs, to their history.

Models are chosen on each series alone, and scale each by its own volatility. A small mismatch
between two prices is then a large move in their spread, and a random walk lets it drift for ever.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import least_squares
from scipy.signal import lfilter
from scipy.special import softmax

from edgeproof.arrays import Flags, Floats
from edgeproof.models.generative.volatility import Volatility

_TIGHT = 0.1
"""A spread is tight if it has less than this share of the variance of its series' changes."""
_CHANGES_A_SLOPE = 5
_SHORTEST_CHANGE = 4
_LONGEST_CHANGE = 16
"""Spreads are found from changes over up to this many steps, as noise hides them over one."""
_SPANS = 2 ** np.arange(10)
_SPANS_IN_HISTORY = 10
_DECAYS = np.append(1.0, 0.5 ** (1 / np.array([1, 4, 16, 64, 256])))
"""What a step leaves of each part of a shock: a lasting part, and parts of these half-lives."""


@dataclass(frozen=True)
class TightSpreads:
    """Each row of `mixes` is one series less its regression on those that were taken before it.

    Series with longer histories are taken first, and among those the least explained. `tight`
    has the history of each spread that is tight, by the number of its series.
    """

    mixes: Floats
    tight: dict[int, Floats]

    @classmethod
    def of(cls, levels: Floats, settled: Flags) -> Self:
        """The `settled` series are taken before any other, and are left as they are."""
        seen = ~np.isnan(levels)
        coverage = np.where(settled, np.inf, seen.mean(axis=0).round(1))
        mixes = np.eye(levels.shape[1])
        tight = {}
        taken: list[int] = []
        for tier in np.unique(coverage)[::-1]:
            waiting = np.flatnonzero(coverage == tier).tolist()
            rows = levels[seen[:, taken + waiting].all(axis=1)]
            span = min(len(rows) // (_CHANGES_A_SLOPE * len(taken + waiting)), _LONGEST_CHANGE)
            if span < _SHORTEST_CHANGE:
                break
            known = np.nan_to_num(rows[span:] - rows[:-span])
            moments = known.T @ known
            while waiting := [column for column in waiting if moments[column, column] > 0]:
                explained = moments[np.ix_(taken, waiting)]
                slopes = np.linalg.lstsq(moments[np.ix_(taken, taken)], explained, 1e-12)[0]
                left = 1 - (slopes * explained).sum(axis=0) / moments[waiting, waiting]
                at = int(left.argmax())
                column = waiting.pop(at)
                mixes[column, taken] = -slopes[:, at]
                taken.append(column)
                if 1e-10 < left[at] < _TIGHT and not settled[column]:
                    tight[column] = levels[:, taken] @ mixes[column, taken]
        return cls(mixes, tight)

    def kept_in(self, moves: Floats) -> Floats:
        """Put each tight spread right in a model's `moves` from today (paths, steps, series)."""
        changes = np.diff(moves, axis=1, prepend=0) @ self.mixes.T
        for column, history in self.tight.items():
            drawn = np.pad(moves @ self.mixes[column], [(0, 0), (1, 0)])
            if not (drawn_variance := _mean_square(drawn, 1)):
                continue
            shocks = changes[..., column] * np.sqrt(_step_variance(history) / drawn_variance)
            parts = zip(_shares(history, drawn), _DECAYS, strict=True)
            moved = sum(share * lfilter([1], [1, -decay], shocks) for share, decay in parts)
            changes[..., column] = np.diff(moved, prepend=0)
        return np.asarray(changes.cumsum(axis=1) @ np.linalg.inv(self.mixes).T)


def _mean_square(levels: Floats, span: int) -> float:
    """Give the mean square of the changes over `span` steps along the last axis."""
    squares = (levels[..., span:] - levels[..., :-span]) ** 2
    return float(np.nansum(squares) / max(np.isfinite(squares).sum(), 1))


def _step_variance(history: Floats) -> float:
    """Give the mean of today's forecast of the variance and the whole history's variance.

    A spread moves in rare bursts. Paths take their volatility from the series, and have none.
    """
    changes = np.diff(history)[:, None]
    volatility = Volatility().fit(changes)
    state = volatility.scale(changes)[1]
    return float((state[0] @ volatility.weights_[0] + 1) / 2 * volatility.typical_[0] ** 2)


def _shares(history: Floats, drawn: Floats) -> Floats:
    """Split a shock among `_DECAYS`, so that variance grows with time as it really has.

    The real growth is taken a standard error high, so that luck does not pass for reversion.
    """
    count = np.isfinite(history).sum()
    spans = _SPANS[(drawn.shape[1] > _SPANS) & (count >= _SPANS * _SPANS_IN_HISTORY)]
    real, modelled = (
        np.array([_mean_square(levels, span) for span in spans]) / _mean_square(levels, 1)
        for levels in (history, drawn)
    )
    wanted = real * (1 + np.sqrt(4 * (spans - 1) / (3 * count))) / modelled
    if (wanted >= 1).all() or not wanted.all():
        return np.asarray(np.eye(len(_DECAYS))[0])
    responses = _DECAYS ** np.arange(spans[-1])[:, None]

    def misses(logits: Floats) -> Floats:
        growth = np.cumsum((responses @ softmax(logits)) ** 2)[spans - 1] / spans
        return np.asarray(np.log(growth / wanted))

    return np.asarray(softmax(least_squares(misses, np.zeros(len(_DECAYS)), bounds=(-9, 9)).x))
