"""Other series for strategies to read, each placed at the time when it became known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from edgeproof.arrays import Floats, Ints, Records
from edgeproof.data.carry import Carry
from edgeproof.data.discovery import symbol_name
from edgeproof.data.files.headers import plain, role_of
from edgeproof.data.prices import Prices
from edgeproof.errors import InputError
from edgeproof.market.calendar import bar_closes
from edgeproof.market.instrument import Instrument
from edgeproof.market.quotes import Quoter, columns_of
from edgeproof.market.tenors import tenor_in
from edgeproof.market.units import DAY, Distance

NO_TIME = np.iinfo(np.int64).min
OUTSIDE = "with:"
"""This starts the name of each field that is added to a clock's records."""

_RECENT_VALUES = 60
_LONG_WEEKEND = 4 * DAY
_VENDORS_COUNTS = (
    *("openinterest", "openint", "tickvol", "tickvolume", "realvolume", "tickqty", "barcount"),
    *("numberoftrades", "tradecount", "quotevolume", "quoteassetvolume", "takerbuyvolume"),
    *("takerbuyquotevolume", "takerbuybaseassetvolume", "takerbuyquoteassetvolume"),
)


@dataclass(frozen=True, eq=False)
class Series:
    """One column for strategies. `known` is sorted, and each value holds until the next.

    `values` are times, if they are whole numbers.
    """

    name: str
    known: Ints
    values: Floats | Ints
    timed_by_its_feed: bool = False
    """Whether its times are only its feed's stamps, with less than a day's delay to spare."""

    def at(self, times: Ints) -> Records:
        none = np.array([NO_TIME if self.values.dtype.kind == "i" else np.nan], self.values.dtype)
        return np.concatenate([none, self.values])[np.searchsorted(self.known, times, side="right")]


def with_series(events: Records, series: Sequence[Series]) -> Records:
    """Give a clock's records, with a field for the latest value of each series."""
    if not series:
        return events
    fields = [(OUTSIDE + column.name, column.values.dtype.str) for column in series]
    joined = np.empty(len(events), events.dtype.descr + fields)
    for name in events.dtype.names or ():
        joined[name] = events[name]
    for column in series:
        joined[OUTSIDE + column.name] = column.at(events["time"])
    return joined


def overdue_at(known: Ints) -> int:
    """Give the time by which a series known at these times should have had another value."""
    pause = 1.5 * np.diff(known[-_RECENT_VALUES:]).max(initial=0)
    return int(known[-1]) + max(int(pause), _LONG_WEEKEND)


def outside_fields(events: Records) -> list[str]:
    return [name for name in events.dtype.names or () if name.startswith(OUTSIDE)]


def carry_series(carry: Carry, instrument: Instrument) -> Series:
    """Give a carry as a series, in which a rate dated one day is known from that day's end."""
    days = np.maximum(carry.days, -100_000)
    zone = instrument.zone
    ends = (days + 1) * DAY
    return Series("carry", zone.instants(ends) if zone else ends, carry.rates)


@dataclass(frozen=True, eq=False)
class OutsideColumn:
    name: str
    about: Ints
    known: Ints
    values: Floats
    zoned: bool
    """Whether `known` is in UTC, and not on some clock."""
    whole_days: bool
    on_the_datas_clock: bool = False
    """The user gave its time of day, with no zone."""
    is_a_release: bool = False
    """It was published at a time of day, which no price with the same stamp can have known."""
    timed_by_its_feed: bool = False


@dataclass(frozen=True, eq=False)
class OutsideTable:
    """What one file gives, before it is set on an instrument's clock."""

    name: str
    columns: list[OutsideColumn]
    events: bool = False
    notes: list[str] = field(default_factory=list)
    needs_a_zone: bool = False
    """A strategy decides on it, so its times of day can't be assumed to be on the data's clock."""

    def on_clock_of(self, instrument: Instrument) -> list[Series]:
        series = []
        for column in self.columns:
            known = self._placed(column, instrument)
            if self.events:
                times = np.unique(known)
                before = np.append(NO_TIME, times)
                series.append(Series(f"{self.name}_last", times, times))
                series.append(Series(f"{self.name}_next", before, np.append(times, NO_TIME)))
                continue
            order = np.lexsort((column.about, known))
            order = order[np.isfinite(column.values[order])]
            # A revision of an earlier period is not the latest value.
            order = order[column.about[order] >= np.maximum.accumulate(column.about[order])]
            known = known[order] + column.is_a_release
            series.append(
                Series(column.name, known, column.values[order], column.timed_by_its_feed)
            )
        return series

    def _placed(self, column: OutsideColumn, instrument: Instrument) -> Ints:
        zone = instrument.zone
        if zone is None and column.zoned and (instrument.bar_length or 0) < DAY:
            raise InputError(
                f"{self.name} has a time zone and {instrument.name} has none, so it is unknown "
                f"which came first. Give the zone of {instrument.name} with `tz`."
            )
        if zone is None or column.zoned:
            return column.known
        if self.needs_a_zone and not (column.whole_days or column.on_the_datas_clock):
            raise InputError(
                f"{instrument.name} has a time zone and {self.name} has none, so it is unknown "
                f"which came first. Give it with `with_tz={self.name}=ZONE`, which for the data's "
                f"own clock is `with_tz={self.name}={zone.name}`."
            )
        local = zone.instants(column.known)
        # A day in an unknown zone has not ended just because it has in Tokyo.
        return np.maximum(local, column.known) if column.whole_days else local


def markets_named(name: str, markets: list[Prices]) -> list[Prices]:
    """Give the markets or tenors that have this name, or all of them if none has."""
    picked = [
        prices
        for prices in markets
        if prices.name == symbol_name(name) or (prices.tenor or "-") == tenor_in(name)
    ]
    return picked or markets


def market_columns(name: str, markets: list[Prices]) -> list[OutsideColumn]:
    """Give the closes of each of `markets_named` as a column, without the jumps at rolls."""
    picked = markets_named(name, markets)
    columns = []
    for prices in picked:
        instrument = prices.instrument
        quoter = Quoter(instrument, Distance(0))
        pieces = [quoter.feed(columns_of(piece)) for piece in prices.pieces()]
        known = np.concatenate([quotes.time for quotes in pieces])
        mids = np.concatenate(
            [(quotes.bid + quotes.ask) / 2 + quotes.adjustment for quotes in pieces]
        )
        column_name = name if len(picked) == 1 else f"{name}_{prices.tenor or prices.name}"
        daily = (instrument.bar_length or 0) >= DAY
        columns.append(OutsideColumn(column_name, known, known, mids, instrument.zoned, daily))
    return columns


def own_columns(prices: Prices, lags: Mapping[str, int]) -> list[Series]:
    """Give the other columns of numbers in a file of bars, each known some lag after its close."""
    extras = prices.other_columns
    closes = bar_closes(prices.instrument, extras["time"].to_numpy())
    return [
        Series(name, closes + lags.get(name, 0), extras[name].to_numpy())
        for name in extras.columns[1:]
    ]


def is_a_vendors(column: str) -> bool:
    """Tell whether a column is one of the counts that vendors give with each bar."""
    return plain(column) in _VENDORS_COUNTS or role_of(column) == "volume"
