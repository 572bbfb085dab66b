"""How much trading time lies between rows, however unevenly they are spaced."""

import numpy as np

from edgeproof.arrays import Floats, Ints
from edgeproof.market.units import DAY
from edgeproof.market.zones import Zone

_HOUR = DAY // 24
_ROWS_AN_HOUR = 5
"""With fewer days than this, or rows for each hour listed, an absent hour may be mere chance."""


def trading_time(times: Ints, zone: Zone | None) -> Floats:
    """The hours for which the market has been open, from the first of `times` to each.

    It is shut in the parts of the weekend, and the hours of the day, that never have a row.
    """
    wall = zone.wall(times) if zone else times
    days = wall // DAY
    if np.diff(days).all():
        dates = days.astype("datetime64[D]")
        weekends = not np.is_busday(dates).all()
        return np.asarray(24.0 * (days - days[0] if weekends else np.busday_count(dates[0], dates)))
    # 1970 began on a Thursday, and these hours count from a Monday.
    hours, within = np.divmod(wall + 3 * DAY, _HOUR)
    listed = np.isin(np.arange(7 * 24), hours % (7 * 24)).reshape(7, 24)
    usual = np.asarray(listed.any(axis=0))
    if min(len(np.unique(days)), len(times) / usual.sum()) < _ROWS_AN_HOUR:
        usual[:] = True
    is_open = np.vstack([np.tile(usual, (5, 1)), listed[5:]]).ravel()
    weeks, hour = np.divmod(hours, 7 * 24)
    opened = (weeks - weeks[0]) * is_open.sum() + np.cumsum(is_open)[hour] + within / _HOUR
    # Where the clocks go back, the wall's time falls though the market's does not.
    steps = np.where(np.diff(opened) > 0, np.diff(opened), np.diff(times) / _HOUR)
    return np.append(0.0, np.cumsum(steps))
