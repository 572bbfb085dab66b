"""Single quotes that are grossly wrong, judged only by their own date and earlier ones."""

from statistics import median

import numpy as np
import polars as pl

from edgeproof.arrays import Floats, Ints
from edgeproof.rates.dates import spell_day, spell_years

_VOL_FACTOR = 2.0
_LESSER_FACTOR = 1.25
_RATE_POINTS = 0.5
_BILL_POINTS = 1.5
"""Rates under a year do jump alone, as when a debt ceiling falls due between two of them."""
_RECENT = 5
_EACH_SIDE = 2


def sound_rates(days: Ints, tenors: Floats, percent: Floats, notes: list[str]) -> Floats:
    """`percent`, of shape (dates, tenors), with NaN for each gross quote."""
    row, column = np.nonzero(np.isfinite(percent))
    tenor, rate = tenors[column], percent[row, column]
    around = _median_around(rate, [(row, tenor)])
    limit = np.where(tenor < 1, _BILL_POINTS, _RATE_POINTS)
    gross = np.flatnonzero(np.isfinite(_stand_ins(column, rate, around, limit)))
    if not len(gross):
        return percent
    last = gross[-1]
    notes.append(
        f"Rates set aside as far from both their recent values and their neighbours: "
        f"{len(gross):,}. The latest is {rate[last]:.4g}% for {spell_years(tenor[last])} on "
        f"{spell_day(days[row[last]])}."
    )
    sound = percent.copy()
    sound[row[gross], column[gross]] = np.nan
    return sound


def sound_vols(quotes: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Normal vols in order of date, with a stand-in for each gross one at the money."""
    vols = np.array(quotes["vol"])
    at = np.flatnonzero((quotes["offset"].to_numpy() == 0) & (vols > 0))
    day, expiry, tenor = (quotes[name].to_numpy()[at] for name in ("day", "expiry", "tenor"))
    down, across = (np.unique(axis).searchsorted(axis) for axis in (expiry, tenor))
    size, logs = max(down.max(initial=0), across.max(initial=0)) + 1, np.log(vols[at])
    point = down * size + across
    around = _median_around(logs, [(day * size + down, tenor), (day * size + across, expiry)])
    stand_ins = _stand_ins(point, logs, around, np.full(len(at), np.log(_VOL_FACTOR)))

    def latest(found: Ints) -> str:
        last = found.max()
        return (
            f"{len(found):,}. The latest is {1e4 * vols[at[last]]:,.1f} bp for "
            f"{spell_years(expiry[last])} x {spell_years(tenor[last])} on {spell_day(day[last])}."
        )

    if len(gross := np.flatnonzero(np.isfinite(stand_ins))):
        notes.append(
            f"Vols set aside as far from both their recent values and their neighbours: "
            f"{latest(gross)} In its place goes its recent value, moved as its neighbours moved."
        )
        logs[gross] = stand_ins[gross]
    if len(jumps := _reversed_jumps(point, logs)):
        notes.append(
            f"Vols that jump by a factor of over {_LESSER_FACTOR} and back at the next quote, "
            f"which are used as quoted: {latest(jumps)}"
        )
    vols[at[gross]] = np.exp(stand_ins[gross])
    return quotes.with_columns(vol=vols, as_quoted=quotes["vol"])


def _median_around(values: Floats, axes: list[tuple[Ints, Floats]]) -> Floats:
    """Of the nearest quotes along each axis, given as a line and a place on it. NaN if under two.

    Only a date's own quotes are near, so a point first quoted later changes nothing.
    """
    near = np.full((len(values), len(axes), _EACH_SIDE, 2), np.nan)
    for axis, (line, place) in enumerate(axes):
        order = np.lexsort((place, line))
        for step in range(1, _EACH_SIDE + 1):
            same = line[order[step:]] == line[order[:-step]]
            low, high = order[:-step][same], order[step:][same]
            near[low, axis, step - 1, 0], near[high, axis, step - 1, 1] = values[high], values[low]
    near = np.sort(near.reshape(len(values), 2 * _EACH_SIDE * len(axes)))
    count, each = np.isfinite(near).sum(axis=1), np.arange(len(values))
    return np.where(count > 1, (near[each, (count - 1) // 2] + near[each, count // 2]) / 2, np.nan)


def _stand_ins(point: Ints, values: Floats, around: Floats, limit: Floats) -> Floats:
    """What each gross quote should have been, and NaN for the others. All are in order of date.

    A gross quote never joins its point's history, so one that is stuck stays set aside.
    """
    found = np.full(len(values), np.nan)
    apart = np.abs(values - around) > limit
    for each in np.unique(point[apart]):
        own = np.flatnonzero((point == each) & np.isfinite(around))
        sound: list[int] = []
        for at, suspect in zip(own.tolist(), apart[own].tolist(), strict=True):
            if suspect and (recent := sound[-_RECENT:]):
                usual = median(values[recent].tolist())
                move, shared = values[at] - usual, around[at] - median(around[recent].tolist())
                if min(abs(move), abs(move - shared)) > limit[at] and abs(move) > 2 * abs(shared):
                    found[at] = usual + shared
                    continue
            sound.append(at)
    return found


def _reversed_jumps(point: Ints, logs: Floats) -> Ints:
    order = np.argsort(point, kind="stable")
    moves = np.diff(logs[order])
    large = (np.abs(moves) > np.log(_LESSER_FACTOR)) & (np.diff(point[order]) == 0)
    return np.asarray(order[1:-1][large[:-1] & large[1:] & (moves[:-1] * moves[1:] < 0)])
