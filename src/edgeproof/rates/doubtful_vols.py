"""At-the-money vols that nobody could have dealt at: frozen ones, and jumps that reverse.

Each function takes the quotes as a grid of shape (dates, points), with NaN for a hole.
"""

import numpy as np

from edgeproof.arrays import Flags, Floats, Ints

_BY_CHANCE = 0.02
_LONGEST_SPIKE = 5
_SPIKE_MOVES, _LEAST_SPIKE, _SURE_SPIKE = 8, 0.02, np.log(1.25)


def _latest(flags: Flags) -> Ints:
    """For each cell, the last row so far that is flagged, or -1."""
    return np.maximum.accumulate(np.where(flags, np.arange(len(flags))[:, None], -1))


def _held(vols: Floats) -> Floats:
    return np.take_along_axis(vols, np.maximum(_latest(np.isfinite(vols)), 0), axis=0)


def _changes(vols: Floats) -> Flags:
    return np.asarray(np.abs(np.diff(_held(vols), axis=0, prepend=np.nan)) > 0)


def stale(vols: Floats) -> Flags:
    """The quotes that have not changed for longer than rounding explains, as known on their date.

    One that has never changed is taken as meant to be constant.
    """
    changed = _changes(vols)
    last = _latest(changed)
    age = np.where(last >= 0, np.arange(len(vols))[:, None] - last, 0)
    repeats, moves = (np.cumsum(flags.sum(axis=1)) for flags in (age == 1, changed))
    chance = np.clip(repeats / np.maximum(moves, 1), 1e-9, 0.9)
    return np.asarray((chance[:, None] ** age <= _BY_CHANCE) & np.isfinite(vols))


def thawed(vols: Floats) -> Floats:
    """In hindsight, with each stale run drawn straight from its first quote to the next change."""
    flagged, last, found = stale(vols), _latest(_changes(vols)), vols.copy()
    rows = np.arange(len(vols))
    for point in np.flatnonzero(flagged.any(axis=0)):
        run, values = last[:, point], vols[:, point]
        frozen = np.isin(run, run[flagged[:, point]]) & (rows > run) & np.isfinite(values)
        sound = ~frozen & np.isfinite(values)
        found[frozen, point] = np.interp(rows[frozen], rows[sound], values[sound])
    return found


def without_spikes(vols: Floats) -> Floats:
    """In hindsight, with a large jump that reverses within a week put back among its neighbours."""
    from scipy.ndimage import median_filter

    found = vols.copy()
    for point, values in enumerate(vols.T):
        logs = np.log(values[quoted := np.flatnonzero(values > 0)])
        if len(moves := np.abs(np.diff(logs)[np.diff(logs) != 0])):
            usual = median_filter(logs, 2 * _LONGEST_SPIKE + 1, mode="nearest")
            limit = np.clip(_SPIKE_MOVES * np.median(moves), _LEAST_SPIKE, _SURE_SPIKE)
            spiked = np.abs(logs - usual) > limit
            found[quoted[spiked], point] = np.exp(usual[spiked])
    return found
