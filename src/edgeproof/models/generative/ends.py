"""Fills a series before its first value and after its last, from the series that go on.

Several plain fills are tried on the series' own history, and blended by how well each did.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgeproof.arrays import Floats
from edgeproof.models.generative.neighbours import carried_past_end
from edgeproof.models.generative.tenor_lines import tenor_line

_LAG = 20
"""In rows. A spread's decay is measured over this many, so that rounding does not pass for it."""
_MOST_TRIALS = 40
_FEWEST_TRIALS = 5
_TRIAL_HISTORY = 1000
"""A trial learns from at most this many rows."""
_SHORTEST_HISTORY = 40
_GAPS_IN_HISTORY = 4
"""A trial hides at most one part in so many of a series' history."""
_SHARPNESS = 6
"""A fill's weight is its mean miss to the power of minus this: 12% worse counts half."""


@dataclass(frozen=True)
class EndTrials:
    """How the fill of one end of a series did, on stretches of so many `rows` that were hidden.

    `misses` has the largest miss in each stretch. `is_short` is true if the real gap is longer.
    """

    column: int
    end: str
    rows: int
    misses: Floats
    is_short: bool


def fill_ends(
    levels: Floats, filled: Floats, times: Floats, tenors: Sequence[Floats]
) -> tuple[Floats, list[EndTrials]]:
    """A copy of `filled`, which is `levels` with its inner gaps filled, with its ends filled too.

    `tenors` has an array for each curve: the years of each series, or NaN if it is not on it.
    """
    filled = filled.copy()
    trials = _fill_after_last(levels, filled, times, tenors, "last")
    trials += _fill_after_last(levels[::-1], filled[::-1], -times[::-1], tenors, "first")
    return filled, trials


def _fill_after_last(
    levels: Floats, filled: Floats, times: Floats, tenors: Sequence[Floats], end: str
) -> list[EndTrials]:
    """Fills in place. The series that stop latest go first, and then serve the others."""
    lasts = len(levels) - 1 - np.isnan(levels[::-1]).argmin(axis=0)
    reports = []
    for column in np.argsort(-lasts, kind="stable").tolist():
        last = int(lasts[column])
        if last == len(levels) - 1:
            continue
        off_curve = np.full(len(lasts), np.nan)
        years = next((curve for curve in tenors if np.isfinite(curve[column])), off_curve)
        # A trial may lean only on the series that the real gap has.
        usable = (lasts > last) | (np.arange(len(lasts)) == column)
        at = int(usable[:column].sum())
        feed = _DeadFeed(levels[:, usable], filled[:, usable], times, years[usable], at)
        fills = feed.fills(0, last, len(levels))
        errors = feed.trial_errors(last)
        if len(errors) < _FEWEST_TRIALS:
            filled[last + 1 :, column] = fills[0]
            continue
        misses = np.sqrt(np.mean(errors**2, axis=2)).mean(axis=0) + np.finfo(float).tiny
        weights = (misses.min() / misses) ** _SHARPNESS
        weights /= weights.sum()
        tried = errors.shape[2]
        trust = np.clip(2 - np.arange(1, fills.shape[1] + 1) / tried, 0, 1)
        filled[last + 1 :, column] = fills[0] + trust * (weights @ (fills - fills[0]))
        largest = np.abs(weights @ errors).max(axis=1)
        reports.append(EndTrials(column, end, tried, largest, tried < fills.shape[1]))
    return reports


@dataclass(frozen=True)
class _DeadFeed:
    """The series in `column`, among those that outlast it. `years` is NaN off its curve."""

    levels: Floats
    filled: Floats
    times: Floats
    years: Floats
    column: int

    def fills(self, first: int, last: int, stop: int) -> Floats:
        """Shape (fills, rows): the rows between `last` and `stop`, from a history since `first`.

        The first fill is the one to fall back on, twice as far out as the trials reach. On a curve
        that is the line, which unlike a regression holds at rates that the tenor has never seen.
        """
        rows = slice(first, stop)
        filled = self.filled[rows]
        last -= first
        levels = self.levels[rows].copy()
        levels[last + 1 :, self.column] = np.nan
        known = filled[: last + 1, self.column]
        regressed = carried_past_end(levels, filled, self.times[rows], self.column, last)
        flat = np.full(len(regressed), known[-1])
        unbroken = np.asarray(~np.isnan(filled[last:]).any(axis=0))
        if (beside := tenor_line(filled, self.years, self.column, unbroken)) is None:
            return np.array([regressed, flat, *[regressed] * 4])
        line, nearest, is_between = beside
        spread = known - line[: last + 1]
        held = line[last + 1 :] + spread[-1]
        fading = line[last + 1 :] + _faded(spread[~np.isnan(spread)], len(flat), is_between)
        parallel = known[-1] + (nearest[last + 1 :] - nearest[last])
        return np.array([fading, flat, regressed, held, parallel, line[last + 1 :]])

    def trial_errors(self, last: int) -> Floats:
        """Shape (trials, fills, rows): each fill less the truth, on stretches before `last`."""
        seen = np.flatnonzero(~np.isnan(self.levels[:, self.column]))
        rows = min(len(self.levels) - 1 - last, len(seen) // _GAPS_IN_HISTORY)
        edges = seen[max(_SHORTEST_HISTORY, rows) :]
        edges = edges[edges + rows <= last][::-1]
        errors = []
        for edge in edges[:: max(len(edges) // _MOST_TRIALS, rows // 2, 1)][:_MOST_TRIALS]:
            fills = self.fills(max(edge - _TRIAL_HISTORY, 0), edge, edge + rows + 1)
            truth = self.levels[edge + 1 : edge + rows + 1, self.column]
            if np.isfinite(truth).mean() > 0.5:
                errors.append(np.nan_to_num(fills - truth))
        return np.array(errors)


def _faded(spread: Floats, rows: int, to_zero: bool) -> Floats:
    """A spread over the rows to come, as it fades to zero or to its mean as fast as it has."""
    usual = 0.0 if to_zero else float(spread.mean())
    spread = spread - usual
    kept = 1.0
    if len(spread) > 2 * _LAG and (near := spread[1:] @ spread[:-1] / (len(spread) - 1)) > 0:
        far = spread[_LAG:] @ spread[:-_LAG] / (len(spread) - _LAG)
        kept = min(max(float(far / near), 0), 1) ** (1 / (_LAG - 1))
    return np.asarray(usual + spread[-1] * kept ** np.arange(1, rows + 1))
