"""The correlation of two swap rates that start together: estimated, or from the user's table."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from edgeproof.arrays import Floats, Ints
from edgeproof.errors import InputError
from edgeproof.rates.curves import DiscountCurves
from edgeproof.rates.surfaces import Surfaces

_WINDOW_DAYS = 365
_WARM_UP_DAYS = 91
_BANDWIDTH_YEARS, _LEAST_GAP = 2.0, 1e-9
_EXPIRIES: Floats = np.concatenate([np.arange(0, 5, 0.25), np.arange(5.0, 31)])
_KEY = ("long_tenor", "short_tenor", "expiry", "date")


class Correlations:
    """Asks `of_pair(long_tenor, short_tenor)` once for each pair, for its expiries and an array of
    shape (expiries, dates). Lookups are linear between those expiries, and flat outside them.
    """

    def __init__(self, of_pair: Callable[[float, float], tuple[Floats, Floats]]) -> None:
        self._of_pair = of_pair
        self._known: dict[complex, Surfaces] = {}

    def at(self, row: ArrayLike, expiry: ArrayLike, long: ArrayLike, short: ArrayLike) -> Floats:
        pairs = np.round(np.add(long, np.multiply(1j, short)), 9)
        rows, expiries, pair_of = np.broadcast_arrays(row, expiry, pairs)
        found = np.full(rows.shape, np.nan)
        for pair in np.unique(pairs[np.isfinite(pairs)]):
            own = pair_of == pair
            found[own] = self._surfaces(complex(pair)).at(rows[own], expiries[own], 0)
        return found

    def _surfaces(self, pair: complex) -> Surfaces:
        if pair not in self._known:
            expiries, values = self._of_pair(pair.real, pair.imag)
            at, row = np.indices(values.shape).reshape(2, -1)
            self._known[pair] = Surfaces(
                values.shape[1], row, expiries[at], np.zeros(len(row)), values.ravel()
            )
        return self._known[pair]


def trailing_correlations(days: Ints, curves: DiscountCurves) -> Correlations:
    """Of the last year's changes from each date to the next, smoothed across expiries.

    NaN in the first three months.
    """
    rows = np.arange(len(days))
    first = days.searchsorted(days - _WINDOW_DAYS)

    def mean(changes: Floats) -> Floats:
        sums = np.cumsum(changes, axis=1)
        found: Floats = (sums - sums[:, first]) / np.maximum(rows - first, 1)
        return found

    def of_pair(long_tenor: float, short_tenor: float) -> tuple[Floats, Floats]:
        rates = (curves.forward(rows, _EXPIRIES[:, None], t) for t in (long_tenor, short_tenor))
        long, short = (np.diff(rate, axis=1, prepend=rate[:, :1]) for rate in rates)
        covariance = mean(long * short) - mean(long) * mean(short)
        variances = (mean(long**2) - mean(long) ** 2) * (mean(short**2) - mean(short) ** 2)
        known = (days - days[0] >= _WARM_UP_DAYS) & (variances > 1e-32)
        found = np.clip(covariance / np.sqrt(np.where(known, variances, np.nan)), -1, 1)
        gaps = np.log(np.maximum(1 - found, _LEAST_GAP))
        for reach in np.unique(curves.reach):
            dates = curves.reach == reach
            used = max(int((long_tenor + _EXPIRIES <= reach + 1e-6).sum()), 1)
            gaps[:, dates] = _smoother(used) @ gaps[:used, dates]
        return _EXPIRIES, np.maximum(1 - np.exp(gaps), -1)

    return Correlations(of_pair)


@cache
def _smoother(used: int) -> Floats:
    """Takes values at the first `used` expiries to a local straight line at each of them all.

    A curve is interpolated between its tenors, so the estimates zigzag. log(1 - correlation) is
    close to linear in the expiry. It is held flat past the last expiry that the curve reaches.
    """
    known, rows = _EXPIRIES[:used], []
    for expiry in np.minimum(_EXPIRIES, known[-1]):
        near = np.exp(-(((known - expiry) / (_BANDWIDTH_YEARS + expiry / 4)) ** 2) / 4)
        line = np.column_stack([near, near * (known - expiry)])
        rows.append(np.linalg.pinv(line)[0] * near)
    return np.array(rows)


def given_correlations(days: Ints, path: Path) -> Correlations:
    """Each value holds from its date until the next, and is NaN before the first."""
    table = _read(path)

    def of_pair(long_tenor: float, short_tenor: float) -> tuple[Floats, Floats]:
        own = table.filter(long_tenor=long_tenor, short_tenor=short_tenor)
        if own.is_empty():
            raise InputError(
                f"{path} has no correlation for long_tenor {long_tenor:g} and short_tenor "
                f"{short_tenor:g}. Add it, or leave out `correlation` to have them estimated."
            )
        parts = own.partition_by("expiry")
        values = [
            np.append(np.nan, part["correlation"])[np.searchsorted(part["date"], days, "right")]
            for part in parts
        ]
        return np.array([part["expiry"][0] for part in parts]), np.array(values)

    return Correlations(of_pair)


def _read(path: Path) -> pl.DataFrame:
    layout = "long_tenor, short_tenor (years) and correlation, and may have expiry (years) and date"
    try:
        table = pl.read_csv(path, try_parse_dates=True, infer_schema_length=None, glob=False)
        if strangers := set(table.columns) - {*_KEY, "correlation"}:
            raise InputError(f"{path} has a column {min(strangers)!r}. It needs {layout}.")
        table = table.select(
            pl.col("long_tenor", "short_tenor").cast(pl.Float64).round(9),
            pl.col("correlation").cast(pl.Float64),
            expiry=pl.col("expiry").cast(pl.Float64) if "expiry" in table else 0.0,
            date=pl.col("date").dt.epoch("d") if "date" in table else np.iinfo(np.int32).min,
        )
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"`correlation`: cannot read {path} ({str(error).splitlines()[0]}). "
            f"Give a number, or a CSV file that has {layout} (as 2024-01-31)."
        ) from None
    wrong = pl.any_horizontal(pl.all().is_null()) | ~pl.col("correlation").is_between(-1, 1)
    if len(bad := table.select(pl.arg_where(wrong | pl.struct(_KEY).is_duplicated()))):
        raise InputError(
            f"{path}, row {bad.item(0, 0) + 2}: each correlation must be from -1 to 1, with "
            "every column filled, and be given once."
        )
    return table.sort(_KEY)
