"""What a filler offers, and what models of several series ask of their input.

`levels` has shape (dates, series) and holds log prices, or rates as they are. NaN is a gap.
"""

from collections.abc import Sequence
from typing import Protocol, TypeAlias

import numpy as np

from edgeproof.arrays import Flags, Floats, Ints
from edgeproof.errors import InputError

Quantiles: TypeAlias = Sequence[float] | Floats

_ROWS_A_SERIES = 5
_FEWEST_WHOLE_ROWS = 2 * _ROWS_A_SERIES


class Filler(Protocol):
    """A model that fills the gaps in several related series.

    `levels` are log prices or rates, of shape (dates, series), with NaN for a gap. Results are in
    the same units. A model that keeps its fit after `fill` also has `n_parameters_`.
    """

    def fill(self, levels: Floats, times: Floats | None = None) -> Floats:
        """A copy with each inner gap filled, fitting what that needs. Gaps at the ends stay.

        `times` has a rising number for each row, in any unit. Without it rows are evenly spaced.
        """


def as_table(levels: Floats) -> Floats:
    table = np.asarray(levels, dtype=float)
    if table.ndim != 2 or not table.size or np.isinf(table).any():
        raise InputError("Give levels as a table of dates by series, finite or NaN for a gap.")
    return table


def in_usual_steps(times: Floats | None, rows: int) -> Floats:
    """The time from the first row to each, where the median step between rows is 1."""
    if times is None or rows < 2:
        return np.arange(rows, dtype=np.float64)
    steps = np.diff(times)
    if len(times) != rows or not (steps > 0).all():
        raise InputError(f"Give a time for each of the {rows} rows, each later than the last.")
    return np.append(0.0, np.cumsum(steps / np.median(steps)))


def inner_gaps(levels: Floats) -> Flags:
    """The missing cells that have an observation of their series on both sides."""
    seen = ~np.isnan(levels)
    after_first = np.logical_or.accumulate(seen)
    before_last = np.logical_or.accumulate(seen[::-1])[::-1]
    return np.asarray(~seen & after_first & before_last)


def gap_edges(levels: Floats) -> Ints:
    """A row for each inner gap: its series, and the observed rows before and after it."""
    turns = np.diff(inner_gaps(levels).T.astype(np.int8), prepend=0, append=0)
    (columns, starts), stops = np.nonzero(turns == 1), np.nonzero(turns == -1)[1]
    return np.column_stack([columns, starts - 1, stops])


def whole_changes(changes: Floats, least: int) -> Floats:
    """The rows of `changes` that touch no gap. Refuses fewer than `least`."""
    whole: Floats = changes[np.isfinite(changes).all(axis=1)]
    if len(whole) < least:
        raise InputError(
            f"Only {len(whole)} one-step changes have every series observed, and this model needs "
            f"{least}. Give more history, or leave out the series with most gaps."
        )
    return whole


def can_complete(changes: Floats) -> bool:
    """Whether enough rows are whole to tell how each series moves with the others."""
    return bool(np.isfinite(changes).all(axis=1).sum() >= _FEWEST_WHOLE_ROWS)


def completed(changes: Floats, random: np.random.Generator) -> Floats:
    """With a draw for each missing change, in every row that has some others.

    The draw is its regression on the row's other changes, plus the residual of a random whole row.
    So a series that starts late costs the others none of their history.
    """
    missing = np.isnan(changes)
    partial = np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1))
    if not len(partial) or not can_complete(changes):
        return changes
    whole = changes[~missing.any(axis=1)]
    moments = whole.T @ whole
    changes = changes.copy()
    patterns, pattern_of = np.unique(missing[partial], axis=0, return_inverse=True)
    for index, absent in enumerate(patterns):
        rows = partial[pattern_of.ravel() == index]
        slopes = _slopes(moments, absent, len(whole) // _ROWS_A_SERIES)
        donors = whole[random.integers(len(whole), size=len(rows))]
        differences = (changes[rows] - donors)[:, ~absent]
        changes[np.ix_(rows, absent)] = donors[:, absent] + differences @ slopes
    return changes


def _slopes(moments: Floats, absent: Flags, most: int) -> Floats:
    """Shape (present, absent): each absent series' regression on its `most` closest others."""
    among = moments[~absent][:, ~absent]
    across = moments[~absent][:, absent]
    if len(among) <= most:
        return np.asarray(np.linalg.lstsq(among, across, 1e-12)[0])
    explained = across**2 / np.maximum(np.diag(among), np.finfo(float).tiny)[:, None]
    slopes = np.zeros(across.shape)
    for column, closest in enumerate(np.argsort(-explained, axis=0)[:most].T):
        block = among[np.ix_(closest, closest)]
        slopes[closest, column] = np.linalg.lstsq(block, across[closest, column], 1e-12)[0]
    return slopes


def whole_rows_before(changes: Floats) -> Ints:
    """For each row, how many whole rows lead up to it without a break. -1 if it is not whole."""
    rows = np.arange(len(changes))
    broken = np.where(np.isfinite(changes).all(axis=1), -1, rows)
    return np.asarray(rows - np.maximum.accumulate(broken) - 1)


def latest_changes(past: Floats, count: int, mean: Floats) -> Floats:
    """The last `count` changes less `mean`, oldest first, with zero for any that is unknown."""
    known = np.nan_to_num(past[max(len(past) - count, 0) :] - mean)
    return np.pad(known, [(count - len(known), 0), (0, 0)])
