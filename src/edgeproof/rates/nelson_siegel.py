"""Nelson-Siegel curves, and the return that changes in them explain."""

import numpy as np

from edgeproof.arrays import Floats, Ints

_DECAYS = np.geomspace(0.2, 10, 60)
_KEY_TENORS = np.array([0.25, 2.0, 5.0, 10.0])
_WINDOW, _FEWEST_DAYS, _STALEST_CURVE = 63, 20, 5


def _loadings(tenors: Floats, decay: float) -> Floats:
    fading = np.exp(-tenors / decay)
    slope = (1 - fading) / (tenors / decay)
    return np.column_stack([np.ones(len(tenors)), slope, slope - fading])


def nelson_siegel_yields(tenors: Floats, yields: Floats, wanted: Floats) -> Floats:
    """Fit level, slope, curvature and decay to each row, and read off the `wanted` tenors.

    Tenors are in years. Missing yields are NaN; a row with fewer than four gives NaN.
    """
    fitted = np.full((len(yields), len(wanted)), np.nan)
    patterns, which = np.unique(np.isfinite(yields), axis=0, return_inverse=True)
    for index, quoted in enumerate(patterns):
        rows = np.flatnonzero(which == index)
        observed, best = yields[np.ix_(rows, quoted)].T, np.full(len(rows), np.inf)
        for decay in _DECAYS if quoted.sum() >= 4 else ():
            loadings = _loadings(tenors[quoted], decay)
            factors = np.linalg.pinv(loadings) @ observed
            error = ((loadings @ factors - observed) ** 2).sum(axis=0)
            fitted[rows[error < best]] = (_loadings(wanted, decay) @ factors).T[error < best]
            best = np.minimum(best, error)
    return fitted


def expected_returns(
    days: Ints, returns: Floats, curve_days: Ints, tenors: Floats, yields: Floats
) -> Floats:
    """Each day's return as that day's change in the curve would have it; NaN where unknown.

    The return over the 3-month rate is regressed on the changes in the fitted 2, 5 and 10-year
    yields, over the 63 days before. Days count from 1970, and `yields` are in percent.
    """
    fitted = nelson_siegel_yields(tenors, yields, _KEY_TENORS) / 100
    curve_days, fitted = curve_days[~np.isnan(fitted[:, 0])], fitted[~np.isnan(fitted[:, 0])]
    expected = np.full(len(days), np.nan)
    if not len(curve_days):
        return expected
    latest = np.searchsorted(curve_days, days, side="right") - 1
    current = (latest >= 0) & (days - curve_days[latest] <= _STALEST_CURVE)
    curves = np.where(current[:, None], fitted[latest], np.nan)
    riskless = np.append(np.nan, curves[:-1, 0] * np.diff(days) / 365)
    causes = np.column_stack([np.ones(len(days)), np.diff(curves[:, 1:], axis=0, prepend=np.nan)])
    usable = np.flatnonzero(np.isfinite(causes).all(axis=1))
    for count in range(_FEWEST_DAYS, len(usable)):
        before, day = usable[max(count - _WINDOW, 0) : count], usable[count]
        slopes = np.linalg.lstsq(causes[before], returns[before] - riskless[before])[0]
        expected[day] = riskless[day] + causes[day] @ slopes
    return expected
