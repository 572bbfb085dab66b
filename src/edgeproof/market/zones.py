"""Time zones, and moving between instants and wall clocks."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Self, cast
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import polars as pl

from edgeproof.arrays import Ints
from edgeproof.errors import InputError
from edgeproof.market.units import DAY, HOUR, MINUTE, SECOND

_EPOCH = datetime(1970, 1, 1)
NEARLY_ALL = 0.9
"""A daily series may have a few odd stamps, such as that of the day when it was saved."""
_MOST_OFFSETS = 4
"""A clock has two offsets in a year, and a country may have changed them."""


def name_of_offset(shift: int) -> str | None:
    """Give the IANA name of a clock that is `shift` nanoseconds ahead of UTC, if it has one."""
    hours, part = divmod(shift, HOUR)
    if part or not -12 <= hours <= 14:
        return None
    return f"Etc/GMT{-hours:+}" if hours else "UTC"  # these names reverse the sign


@dataclass(frozen=True)
class Zone:
    """A wall clock: that of the IANA zone `base`, moved by `shift` nanoseconds."""

    name: str
    base: str
    shift: int = 0

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read an IANA name, a fixed offset such as `UTC+2`, or the brokers' clock `NY+7`."""
        name = text.strip().lower().replace(" ", "_")
        if name in ("utc", "gmt", "z"):
            return cls("UTC", "UTC")
        if match := re.fullmatch(r"(?:ny|(?:america/)?new_?york)\+0?(\d)h?", name):
            return cls(f"NY+{match[1]}", "America/New_York", int(match[1]) * HOUR)
        if match := re.fullmatch(r"(?:utc|gmt)?([-+])(0?\d|1[0-4])(?::?([0-5]\d))?", name):
            hours = int(match[2])
            minutes = int(match[3] or 0)
            shift = (hours * HOUR + minutes * MINUTE) * (-1 if match[1] == "-" else 1)
            return cls(f"UTC{match[1]}{hours:02}:{minutes:02}", "UTC", shift)
        if known := _zone_names().get(name):
            return cls(known, known)
        raise InputError(
            f"Unknown time zone {text!r}. Give a name such as UTC, Europe/London or "
            "America/New_York, an offset such as UTC+2, or NY+7 for the usual broker clock."
        )

    def wall(self, instants: Ints) -> Ints:
        """Give what this clock reads at each instant."""
        if self.base == "UTC":
            return instants + self.shift
        local = as_datetimes(instants, zoned=True).dt.convert_time_zone(self.base)
        return as_nanoseconds(local.dt.replace_time_zone(None)) + self.shift

    def local(self, times: pl.Series) -> pl.Series:
        """Show a column in UTC on this clock. A broker's clock has no zone for it to carry."""
        zone = name_of_offset(self.shift) if self.base == "UTC" else self.base
        if zone is None or (self.shift and self.base != "UTC"):
            return as_datetimes(self.wall(as_nanoseconds(times)), zoned=False)
        return times.cast(pl.Datetime(cast(pl.Datetime, times.dtype).time_unit, zone))

    def instants(self, wall: Ints) -> Ints:
        """Give the first instant at which this clock reads each time, or an hour on if skipped."""
        exact, later = (
            as_datetimes(wall - self.shift + delay, zoned=False).dt.replace_time_zone(
                self.base, ambiguous="earliest", non_existent="null"
            )
            for delay in (0, HOUR)
        )
        return as_nanoseconds(exact.fill_null(later))


UTC_ZONE = Zone("UTC", "UTC")
NEW_YORK = Zone("America/New_York", "America/New_York")


def as_datetimes(times: Ints, *, zoned: bool) -> pl.Series:
    """Make a `time` column: in UTC, or without a zone where the data's is unknown."""
    integers = pl.Series("time", np.ascontiguousarray(times), dtype=pl.Int64)
    return integers.cast(pl.Datetime("ns", "UTC" if zoned else None))


def as_nanoseconds(times: pl.Series) -> Ints:
    """Give a column of datetimes as nanoseconds since 1970."""
    return times.dt.cast_time_unit("ns").to_physical().to_numpy()


def as_moment(time: int, *, zoned: bool) -> datetime:
    """Give one time as a Python datetime, to the microsecond."""
    naive = _EPOCH + timedelta(microseconds=int(time) // 1000)
    return naive.replace(tzinfo=UTC) if zoned else naive


def from_moment(moment: datetime, zone: Zone | None) -> int:
    """Convert a typed time for data in `zone`. With no offset, it is on the data's clock."""
    offset = moment.utcoffset()
    if offset is not None and zone is None:
        raise InputError(
            f"{moment.isoformat()} names a zone, but the data's zone is unknown. "
            "Leave the offset out, or give the data's zone with `tz`."
        )
    wall = (moment.replace(tzinfo=None) - _EPOCH) // timedelta(microseconds=1) * 1000
    if offset is not None:
        return wall - int(offset.total_seconds()) * SECOND
    if zone is None:
        return wall
    if not 1678 <= moment.year <= 2261:  # nanoseconds reach no further in 64 bits
        raise InputError(f"{moment.isoformat()} is not in the years from 1678 to 2261.")
    return int(zone.instants(np.array([wall]))[0])


def format_time(time: int, *, zoned: bool) -> str:
    """Write a time for a message."""
    moment = as_moment(time, zoned=False)
    text = moment.isoformat(" ", "milliseconds" if moment.microsecond else "seconds")
    return f"{text} UTC" if zoned else text


def dates_of_midnights(instants: Ints) -> Ints | None:
    """Give the dates of these instants, if nearly all are midnight on one clock of the world.

    Where clocks either side of the date line fit, the later day is taken.
    """
    _, firsts, counts = np.unique(instants % DAY, return_index=True, return_counts=True)
    if not len(counts) or np.sort(counts)[-_MOST_OFFSETS:].sum() < NEARLY_ALL * len(instants):
        return None
    usual = as_moment(instants[firsts[counts.argmax()]], zoned=True)
    clocks = {name: usual.astimezone(ZoneInfo(name)) for name in _zone_names().values()}
    names = [name for name, local in clocks.items() if not (local.hour or local.minute)]
    for name in sorted(names, key=lambda name: (clocks[name].date(), name), reverse=True):
        with suppress(pl.exceptions.ComputeError):  # this system has a name that Polars lacks
            wall = Zone(name, name).wall(instants)
            if (wall % DAY == 0).mean() >= NEARLY_ALL:
                return wall - wall % DAY
    return None


@cache
def _zone_names() -> dict[str, str]:
    """Give the IANA names by their lower case. It is cached, as listing them walks a folder."""
    return {name.lower(): name for name in available_timezones()}
