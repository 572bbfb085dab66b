"""What each job makes of ragged calendars and ends, and how it tells the user."""

from dataclasses import replace
from itertools import compress

import numpy as np

from edgeproof.arrays import Flags, Floats, Ints
from edgeproof.data.panels import Panel
from edgeproof.errors import InputError
from edgeproof.forecasting.trading_time import trading_time
from edgeproof.market.tenors import tenor_in, tenor_years
from edgeproof.models.generative.ends import EndTrials, fill_ends
from edgeproof.models.generative.linear import Linear, interpolated
from edgeproof.models.generative.protocol import can_complete, in_usual_steps
from edgeproof.settings.messages import counted

MOST_SERIES = 50
MOST_ROWS = 100_000
FEWEST_CHANGES = 5
LONGEST_CARRY = 5
"""A series whose last value is more rows than this from the end is not taken to be current.

A tenor is, for as long as others go on at both sides of it.
"""
LONGEST_STEP = 4
"""A step of up to this many usual steps is taken for a holiday, in which little happens."""
_TRIALS_FOR_A_BOUND = 9
"""The worst of so many trials is passed one time in ten."""


def check_size(panel: Panel) -> None:
    if len(panel.names) > MOST_SERIES:
        raise InputError(
            f"There are {len(panel.names)} series, and the limit is {MOST_SERIES}. "
            "Pick some with `series`."
        )
    if len(panel.times) > MOST_ROWS:
        raise InputError(
            f"There are {len(panel.times):,} rows, and the limit is {MOST_ROWS:,}. Give a shorter "
            "history, or make longer bars with edgeproof convert `bars`."
        )


def history_to_continue(panel: Panel) -> tuple[Panel, Floats]:
    """Keep the times that every calendar has, up to a last row that is whole or can be made so.

    With them comes the standard error of each level in that row, which is 0 for a known one.
    """
    whole = np.flatnonzero(~np.isnan(panel.values).any(axis=1))
    if not len(whole):
        raise InputError(
            f"{', '.join(panel.names)} never all have a value at the same time. "
            "Check their dates and zones, or pick others with `series`."
        )
    after = np.arange(len(panel.times)) > whole[-1]
    begun = np.logical_or.accumulate(panel.listed)
    shared = (panel.listed | ~begun).all(axis=1)
    current = after.sum() <= LONGEST_CARRY or _only_inner_tenors_stop(panel)
    notes = []
    if (alone := ~shared & ~after).any():
        notes.append(
            f"The calendars differ ({_absences(panel, alone)}). Only the times that all series "
            "share are used, so each change covers the same span in all of them."
        )
    late = ", ".join(compress(panel.names, np.isnan(panel.values[after]).any(axis=0)))
    if late and current:
        notes.append(
            f"Values of {late} are missing after {panel.spelt(panel.times[whole[-1]])}. The "
            "future starts from the last one, moved as any related series have moved since. The "
            "bands and paths allow for how far off that may be."
        )
    elif late:
        notes.append(
            f"Values of {late} are missing after {panel.spelt(panel.times[whole[-1]])}, so the "
            f"future starts there, and {counted(after.sum(), 'later row')} are not used."
        )
    history = panel.rows(np.where(after, current, shared), *notes)
    values = history.values.copy()
    values[-1], errors = _last_row(history)
    changes = int((~np.isnan(np.diff(values, axis=0)).any(axis=1)).sum())
    if changes < FEWEST_CHANGES:
        raise InputError(
            f"The history has {counted(changes, 'step')} with every value at both ends, and a "
            f"forecast needs {FEWEST_CHANGES}. Give more rows, or fewer series with `series`."
        )
    notes = [*history.notes, *_partial_rows(history, values)]
    return replace(history, values=values, notes=notes), errors


def _only_inner_tenors_stop(panel: Panel) -> bool:
    """Tell whether each series that the last row lacks lies between two tenors that it has."""
    is_known = ~np.isnan(panel.values[-1])
    is_placed = is_known.copy()
    for years in curves_in(panel):
        if len(known := years[is_known & (years > 0)]):
            is_placed |= (years > known.min()) & (years < known.max())
    return bool(is_placed.all() and not is_known.all())


def _last_row(history: Panel) -> tuple[Floats, Floats]:
    """Give the last row, with each missing value filled as `impute` fills the end of a series.

    The standard error of each of its levels comes with it.
    """
    held = with_ends_held(history.values)[-1]
    if not np.isnan(history.values[-1]).any():
        return np.asarray(held), np.zeros(len(held))
    levels = history.levels
    times = trading_time(history.times, history.zone)
    steps = in_usual_steps(times, len(levels))
    filled, trials = fill_ends(levels, Linear().fill(levels, times), steps, curves_in(history))
    # A value that has not moved stays exact, which the way through logs would not leave it.
    has_moved = filled[-1] != with_ends_held(levels)[-1]
    row = np.asarray(np.where(has_moved, history.to_values(filled)[-1], held))
    return row, _errors_at_the_end(levels, trials)


def _errors_at_the_end(levels: Floats, trials: list[EndTrials]) -> Floats:
    """Give how far each series' last level may be off, from the misses of its fill on its history.

    A fill that could not be tried is taken to miss as a random walk would.
    """
    missing_rows = np.isnan(levels[::-1]).argmin(axis=0)
    squares = np.diff(levels, axis=0) ** 2
    variances = np.nansum(squares, axis=0) / np.maximum(np.isfinite(squares).sum(axis=0), 1)
    for tried in trials:
        if tried.end == "last":
            variances[tried.column] = np.mean(tried.misses**2) / tried.rows
    return np.asarray(np.sqrt(variances * missing_rows))


def _partial_rows(history: Panel, values: Floats) -> list[str]:
    """Give a sentence on the changes that only some of the series have, if there are any."""
    changes = np.diff(values, axis=0)
    missing = np.isnan(changes)
    partial = missing.any(axis=1) & ~missing.all(axis=1)
    if not partial.any():
        return []
    counts = zip(history.names, missing[partial].sum(axis=0), strict=True)
    lacks = ", ".join(f"{name} lacks {count:,}" for name, count in counts if count)
    if can_complete(changes):
        return [
            f"All {len(values):,} rows are learned from. A change that a row lacks is drawn from "
            f"how its series moves with the others: {lacks}."
        ]
    return [
        f"Only {counted((~missing.any(axis=1)).sum(), 'change')} of {len(changes):,} have every "
        f"series, too few to infer the rest from, so only those are learned from: {lacks}. Leave "
        "out the shortest series with `series`."
    ]


def evenly_spaced(history: Panel) -> tuple[Panel, Floats]:
    """Give the history with any note, and its levels with each long step's change cut to one
    step's.

    The last row stays as it is.
    """
    times = in_usual_steps(trading_time(history.times, history.zone), len(history.times))
    lengths = np.diff(times)
    if not (long := lengths > LONGEST_STEP).any():
        return history, history.levels
    changes = np.diff(interpolated(history.levels, times), axis=0)
    excess = changes * np.where(long, 1 - lengths**-0.5, 0)[:, None]
    levels = history.levels.copy()
    levels[:-1] += np.cumsum(excess[::-1], axis=0)[::-1]
    note = (
        f"The history skips ahead in {counted(long.sum(), 'place')}. Each change there is scaled "
        "down to one step, by the square root of its time."
    )
    return history.rows(slice(None), note), levels


def history_to_fill(panel: Panel, *, alone: bool) -> Panel:
    """Keep every time that any calendar has. With `alone`, no series is filled from the others."""
    how = "that value is repeated" if alone else "it follows any related series from there"
    notes = []
    if not panel.listed.all():
        notes.append(
            f"The calendars differ ({_absences(panel, slice(None))}). Every time that any series "
            "has is kept, and is a gap in those that lack it."
        )
    for name, first, last in zip(panel.names, *_ends(panel.values), strict=True):
        for count, end in ((first, "first"), (len(panel.times) - 1 - last, "last")):
            if count:
                notes.append(
                    f"{name} has a gap of {counted(count, 'row')} beyond its {end} value. With "
                    f"only one edge to go by, {how}, and is flagged."
                )
    return panel.rows(slice(None), *notes)


def end_note(panel: Panel, trials: EndTrials) -> str:
    """Say how far off the fill of an end may be, from its misses on the series' own history."""
    bound = np.quantile(trials.misses, 0.9, method="weibull")
    size = f"{bound:.2g}"
    if panel.logged[trials.column]:
        size = f"{np.expm1(bound):.2%}"
    elif panel.is_rate[trials.column]:
        size = f"{100 * bound:.1f} bp"
    how_often = "nine of ten" if len(trials.misses) >= _TRIALS_FOR_A_BOUND else "those few"
    longer = " The gap is longer, so it may be further off." if trials.is_short else ""
    return (
        f"The fill beyond {panel.names[trials.column]}'s {trials.end} value was tried on "
        f"{len(trials.misses)} other stretches of {counted(trials.rows, 'row')}. In {how_often} "
        f"it stayed within {size} of the truth.{longer}"
    )


def curves_in(panel: Panel) -> list[Floats]:
    """Give, for each curve, the years of each series that is one of its tenors.

    The other series get NaN.
    """
    curves: dict[str, Floats] = {}
    for column, name in enumerate(panel.names):
        curve, _, last_word = ("", "", name) if tenor_in(name) else name.rpartition(" ")
        if (tenor := tenor_in(last_word)) and panel.is_rate[column]:
            curves.setdefault(curve, np.full(len(panel.names), np.nan))[column] = tenor_years(tenor)
    # A tenor that comes twice shows that the names do not tell the curves apart.
    return [
        years for years in curves.values() if len(np.unique(years[years > 0])) == (years > 0).sum()
    ]


def with_ends_held(values: Floats) -> Floats:
    """Repeat each series' first and last values out to the ends."""
    rows = np.clip(np.arange(len(values))[:, None], *_ends(values))
    return np.take_along_axis(values, rows, axis=0)


def treatment(panel: Panel) -> list[str]:
    """Say which differences each series is modelled in, and which series never move."""
    groups = {
        "Log differences, for positive prices: {}.": panel.logged,
        "Plain differences, for rates and for values that reach zero: {}.": ~panel.logged,
        "Constant, and kept so: {}.": constant(panel),
    }
    return [
        sentence.format(", ".join(compress(panel.names, which)))
        for sentence, which in groups.items()
        if which.any()
    ]


def constant(panel: Panel) -> Flags:
    return np.asarray(np.nanmin(panel.values, axis=0) == np.nanmax(panel.values, axis=0))


def _ends(values: Floats) -> tuple[Ints, Ints]:
    """Give the rows of each series' first and last values."""
    seen = ~np.isnan(values)
    return seen.argmax(axis=0), len(values) - 1 - seen[::-1].argmax(axis=0)


def _absences(panel: Panel, rows: slice | Flags) -> str:
    counts = (~panel.listed[rows]).sum(axis=0)
    return ", ".join(
        f"{name} lacks {counted(count, 'time')}"
        for name, count in zip(panel.names, counts, strict=True)
        if count
    )
