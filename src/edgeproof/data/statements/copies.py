"""Columns that copy another one, moved in time or with its extremes cut back.

Tries with neighbouring parameters agree on most rows too, but on the same dates, and the rows on
which they differ lie anywhere. Arrays have the shape (columns, rows).
"""

import math
from collections import defaultdict
from itertools import combinations

import numpy as np

from edgeproof.arrays import Flags, Floats, Ints

IN_STEP = 0.99
"""Two columns whose moves have this correlation are one result, written in two ways."""
_LANDMARKS = 4
_ROWS_TRIED_FIRST = (5, 40, 300)
"""Most columns are ruled out on a few rows, which keeps a table of thousands quick."""
_LEAST_UNTOUCHED = 1 / 3
_LEAST_CUT = 5
"""In units of rounding. It tells a cut from a slightly smaller stake in the same try."""
_RARE = 0.05


def lagged_copy(moves: Floats) -> tuple[int, int, int] | None:
    """Find a column, another that repeats it later, and by how many rows.

    A lag keeps the distances between a column's largest moves, so only columns that share those
    are compared.
    """
    holders: dict[tuple[int, ...], dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for column, series in enumerate(moves):
        order = np.argsort(series, kind="stable")
        for end, extremes in enumerate((order[:_LANDMARKS], order[-_LANDMARKS:])):
            rows = sorted(extremes[series[extremes] != 0].tolist())
            for first, second, third in combinations(rows, 3):
                holders[end, second - first, third - first][first].append(column)
    for by_first_row in holders.values():
        for earlier, later in combinations(sorted(by_first_row), 2):
            lag = later - earlier
            if 2 * lag > moves.shape[1]:
                continue
            sources = by_first_row[earlier]
            copies = by_first_row[later]
            before = moves[sources, :-lag]
            after = moves[copies, lag:]
            # Signs still agree where the copy was also clipped.
            of_signs = correlations(np.sign(before), np.sign(after))
            fits = np.fmax(correlations(before, after), of_signs)
            for source, copy in np.argwhere(fits > IN_STEP):
                if sources[source] != copies[copy]:
                    return sources[source], copies[copy], lag
    return None


def clipped_copies(moves: Floats, roundings: Floats) -> dict[int, int]:
    """Map each column that is another with its extremes cut back, zeroed or blank to that other.

    It equals its source in the middle of the source's range, and is nearer to zero on every row
    beyond. `roundings` say by how much each column's values may be off.
    """
    by_row = np.ascontiguousarray(moves.T)
    sources: dict[int, int] = {}
    for source, series in enumerate(moves):
        order = np.argsort(series, kind="stable")
        order = order[series[order] != 0]
        suspects = np.arange(len(moves) if len(order) else 0)
        for count in (*_ROWS_TRIED_FIRST, len(order)):
            if len(suspects):
                ranks = np.linspace(0, len(order) - 1, min(count, len(order)))
                rows = order[ranks.round().astype(int)]
                values = by_row[np.ix_(rows, suspects)]
                suspects = suspects[_cut_at_the_ends(series[rows], values, roundings[source])]
        for suspect in suspects.tolist():
            if _is_cut(series, moves[suspect], roundings[source], len(moves) ** 2):
                sources.setdefault(suspect, source)
    return sources


def _cut_at_the_ends(source: Floats, others: Floats, rounding: float) -> Flags:
    """Tell which `others`, of shape (rows, columns), differ only at the ends of a sorted source."""
    is_same = np.abs(others - source[:, None]) <= rounding
    may_be_cut = is_same.any(axis=0) & ~(is_same[0] & is_same[-1])
    is_same = is_same[:, may_be_cut]
    lowest = source[is_same.argmax(axis=0)] + 2 * rounding
    highest = source[::-1][is_same[::-1].argmax(axis=0)] - 2 * rounding
    is_inside = (source[:, None] > lowest) & (source[:, None] < highest)
    may_be_cut[may_be_cut] = (is_same | ~is_inside).all(axis=0)
    return np.asarray(may_be_cut)


def _is_cut(source: Floats, copy: Floats, rounding: float, pairs: int) -> bool:
    """`pairs` counts the comparisons in the table, any of which might look like a cut by chance."""
    differs = np.abs(copy - source) > rounding
    is_nearer_zero = (np.abs(copy) < np.abs(source)) & (copy * source >= -(rounding**2))
    stake = (copy @ source) / (source @ source)
    # A neighbouring try may happen to be flat on just the other's most extreme rows.
    cut = int(differs.sum())
    chance = pairs * (cut + 1) / math.comb(max(int(np.count_nonzero(source)), cut), cut)
    return bool(
        is_nearer_zero[differs].all()
        and (~differs[source != 0]).mean() >= _LEAST_UNTOUCHED
        and np.abs(copy - stake * source).max() > _LEAST_CUT * rounding
        and (copy[differs].any() or chance < _RARE)
    )


def bounded_copies(levels: Floats) -> dict[int, int]:
    """Map each column of levels that is another, held above a floor or under a cap, to that one."""
    lowest = np.nanmin(levels, axis=1)
    highest = np.nanmax(levels, axis=1)
    sources = {}
    for copy, series in enumerate(levels):
        is_wider = (lowest < lowest[copy]) | (highest > highest[copy])
        suspects: Ints = np.flatnonzero(is_wider & (lowest[copy] < highest[copy]))
        known = np.flatnonzero(np.isfinite(series))
        for count in (*_ROWS_TRIED_FIRST, len(known)):
            rows = known[:: max(len(known) // count, 1)]
            bounded = levels[np.ix_(suspects, rows)].clip(lowest[copy], highest[copy])
            suspects = suspects[(bounded == series[rows]).all(axis=1)]
        if len(suspects):
            sources[copy] = int(suspects[0])
    return sources


def rounding_of(values: Floats) -> float:
    """Give twice the least step between a column's values, as a bound on their rounding."""
    steps = np.diff(np.unique(values[np.isfinite(values)]))
    return 2 * float(steps.min()) if len(steps) else 0.0


def correlations(rows: Floats, others: Floats) -> Floats:
    """Shape (rows, others). It is 0 for a row that never changes."""

    def standard(values: Floats) -> Floats:
        finite = np.nan_to_num(values, posinf=0, neginf=0)
        centred = finite - finite.mean(axis=1, keepdims=True)
        lengths = np.linalg.norm(centred, axis=1, keepdims=True)
        return np.asarray(centred / np.where(lengths > 0, lengths, 1), np.float32)

    return np.asarray(standard(rows) @ standard(others).T)
