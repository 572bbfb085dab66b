"""Several series on one calendar, with their gaps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from edgeproof.arrays import Floats, Ints
from edgeproof.data.files.archives import open_tables
from edgeproof.data.files.text import FrameTable, RawTable
from edgeproof.data.series.corporate_actions import with_events
from edgeproof.data.series.merging import merged
from edgeproof.data.series.splits import opens_of
from edgeproof.data.series.wide import Column, columns_in, is_a_rate
from edgeproof.data.sources import Named, named_sources
from edgeproof.data.tables.row_counts import RowCounts
from edgeproof.errors import InputError, unknown
from edgeproof.market.bar_length import bar_length
from edgeproof.market.instrument import find_pair
from edgeproof.market.sessions import Session
from edgeproof.market.tenors import tenor_in
from edgeproof.market.units import DAY
from edgeproof.market.zones import Zone, as_datetimes, format_time
from edgeproof.settings.reading import ReadOptions

_MOST_MARKS, _FAR_FROM_ZERO = 0.1, 10


@dataclass(frozen=True)
class Panel:
    """`values` has shape (times, series), with NaN for a gap.

    `listed` says whether a series' own table has a row for that time, empty or not. `notes` tell
    the user how the data was read and aligned. `steps` has shape (2, times, series): what rolls,
    splits and dividends have so far added to each value, and to its log. `events` lists them, for
    each series that has any. `unnamed_rates` are rates whose names would not show it. `files`
    are those that were read.
    """

    names: list[str]
    times: Ints
    zone: Zone | None
    values: Floats
    listed: np.ndarray[Any, np.dtype[np.bool_]]
    is_rate: list[bool]
    notes: list[str]
    steps: Floats | None = None
    events: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    unnamed_rates: Sequence[str] = ()
    files: Sequence[Path] = ()

    @cached_property
    def logged(self) -> np.ndarray[Any, np.dtype[np.bool_]]:
        """Which series are prices that stay above zero."""
        return np.logical_not(self.is_rate) & ~(self.values <= 0).any(axis=0)

    @cached_property
    def _to_latest(self) -> Floats:
        """What brings each row's level to that of the last row's contract, shares and unit."""
        if self.steps is None:
            return np.zeros(self.values.shape)
        so_far = np.where(self.logged, self.steps[1], self.steps[0])
        return np.asarray(so_far[-1:] - so_far)

    @cached_property
    def levels(self) -> Floats:
        """Logs of positive prices, and anything else as it is, without the `steps`."""
        return np.log(self.values, out=self.values.copy(), where=self.logged) + self._to_latest

    def to_values(self, levels: Floats) -> Floats:
        """The inverse of `levels`, for any array whose last axis is the series.

        An array with the shape of `values` is the history, and each row comes out as it traded.
        Any other goes on from the last row.
        """
        if np.shape(levels) == self.values.shape:
            levels = levels - self._to_latest
        return np.exp(levels, out=np.array(levels, dtype=float), where=self.logged)

    def rows(self, kept: Any, *notes: str) -> "Panel":
        return replace(
            self,
            times=self.times[kept],
            values=self.values[kept],
            listed=self.listed[kept],
            notes=[*self.notes, *notes],
            steps=None if self.steps is None else self.steps[:, kept],
        )

    def side_columns(self) -> Iterator[pl.Series]:
        """Such as `ES_contract`, row for row. An event goes to the first row at or after it."""
        rows = len(self.times)
        yield from (pl.Series(f"{name}_is_yield", [True] * rows) for name in self.unnamed_rates)
        for name, events in self.events.items():
            at = np.searchsorted(self.times, events["time"].to_numpy())
            if "contract" in events:
                latest = np.searchsorted(at, np.arange(rows), side="right") - 1
                yield events["contract"].gather(latest.clip(0)).alias(f"{name}_contract")
            paid, logs = (
                np.bincount(at, values.to_numpy(), rows)[:rows]
                for values in (events["dividend"], events["split"].log())
            )
            if paid.any():
                yield pl.Series(f"{name}_dividend", paid)
            if logs.any():
                yield pl.Series(f"{name}_split", np.where(logs, np.exp(logs).round(12), 0.0))

    def time_column(self, times: Ints) -> pl.Series:
        return as_datetimes(times, zoned=self.zone is not None)

    def spelt(self, time: int) -> str:
        return format_time(time, zoned=self.zone is not None).removesuffix(" 00:00:00")


def read_panel(
    data: Any, options: ReadOptions, wanted: Sequence[str] = (), *, as_quoted: bool = False
) -> Panel:
    """The series in `data`, or the `wanted` ones, on every time that any of them has.

    If `as_quoted`, a cell that `impute` filled is a gap again.
    """
    row_counts, notes = RowCounts(), list[str]()
    groups: dict[str, list[Column]] = {}
    sources = list(named_sources(data, options))
    for given, sheet, own_options in _sheets(sources):
        columns = columns_in(sheet, own_options, row_counts, notes, as_quoted=as_quoted)
        for column in _renamed(columns, given):
            groups.setdefault(column.name, []).append(column)
    if not groups:
        raise InputError("No data was given. Name a file, a folder or a glob.")
    if place := row_counts.places.get("set aside: a cell cannot be read"):
        raise InputError(f"{place}: a cell cannot be read. Mend it, or empty it to make a gap.")
    names = list(dict.fromkeys(_match(name, groups) for name in wanted)) or list(groups)
    empty = [name for name in names if not any(c.rows["close"].count() for c in groups[name])]
    if empty and (wanted or empty == names):
        raise InputError(f"{empty[0]} has no values. Pick other series with `series`.")
    notes += [f"{name} has no values, and is left out." for name in empty]
    names = [name for name in names if name not in empty]

    groups = {name: [_without_marks(c, row_counts) for c in groups[name]] for name in names}
    series = [
        merged([(c.table, c.rows.select("row", "time", "close")) for c in groups[name]], row_counts)
        for name in names
    ]
    tables = [[column.table for column in groups[name]] for name in names]
    zones = [own[0].zone for own in tables]
    if any(len({table.zone is None for table in own}) > 1 for own in tables):
        raise InputError("Only some files of one series name a time zone. Give it with `tz`.")
    stamps, zone = _on_one_clock([rows["time"].to_numpy() for rows in series], zones, notes)
    times = _union(stamps)
    values = np.full((len(times), len(names)), np.nan)
    listed, steps = np.zeros(values.shape, dtype=bool), np.zeros((2, *values.shape))
    events = {}
    for index, (name, own, rows) in enumerate(zip(names, stamps, series, strict=True)):
        at = np.searchsorted(times, own)
        values[at, index], listed[at, index] = rows["close"].to_numpy(), True
        bars = _bars_with_events(groups[name])
        since = at[np.searchsorted(rows["time"].to_numpy(), bars["since"].to_numpy())]
        steps[:, since, index] = _steps(bars)
        if count := np.count_nonzero(steps[0, :, index]):
            events[name] = bars.with_columns(time=times[since])
            notes.append(
                f"{name}: a roll, a split, a change of unit or a dividend is no move, and "
                f"{count:,} {'is' if count == 1 else 'are'} taken out. Results are at the prices "
                "that traded."
            )
    rates = [groups[name][0].is_rate for name in names]
    how = dict.fromkeys(table.how for own in tables for table in own)
    notes = [*how, *notes, *(f"{line}." for line in row_counts.lines())]
    unnamed = [
        name
        for name, is_rate, rows in zip(names, rates, series, strict=True)
        if is_rate and not (options.yields or is_a_rate(name, "time", rows["close"]))
    ]
    files = [file for named in sources for file in named.data_sources if isinstance(file, Path)]
    steps = steps.cumsum(axis=1)
    panel = Panel(names, times, zone, values, listed, rates, notes, steps, events, unnamed, files)
    return _in_session(panel, options.session) if options.session else panel


def _without_marks(column: Column, row_counts: RowCounts) -> Column:
    """A few zeros, or marks such as -999, among prices that keep far from zero are gaps.

    A series that seldom moves, as a policy rate does, can really step to zero.
    """
    values = column.rows["close"].to_numpy()
    marks, prices = values <= 0, values[values > 0]
    if column.is_rate or not 0 < marks.sum() <= _MOST_MARKS * len(prices):
        return column
    moves = np.abs(np.diff(prices))
    if not np.median(moves) or prices.min() <= _FAR_FROM_ZERO * moves.mean():
        return column
    place = f"{column.table.label}, row {column.rows['row'].filter(marks)[0]}"
    row_counts.add("with a value set aside: a price is zero or negative", int(marks.sum()), place)
    return replace(
        column, rows=column.rows.with_columns(pl.when(pl.col("close") > 0).then("close"))
    )


def _in_session(panel: Panel, session: Session) -> Panel:
    if session.zone and not panel.zone:
        raise InputError(f"`session={session}` needs the data's zone. Give it with `tz`.")
    inside = session.holds(panel.times, bar_length(panel.times) or 0, panel.zone)
    if not inside.any():
        raise InputError(f"No row lies wholly inside the session {session}. Leave `session` out.")
    return panel.rows(inside, f"Rows set aside outside the session {session}: {(~inside).sum():,}.")


def _bars_with_events(columns: list[Column]) -> pl.DataFrame:
    priced = [(c.table, c.symbol, c.rows.drop_nulls("close")) for c in columns]
    is_fx = bool(find_pair(columns[0].name))
    return with_events([part for part in priced if len(part[2])], RowCounts(), is_fx=is_fx)


def _steps(bars: pl.DataFrame) -> tuple[Floats, Floats]:
    """What a roll, split or dividend adds to each bar's value, and to its log."""
    closes = bars["close"].to_numpy()
    before = np.r_[closes[0], closes[:-1]]
    after = before / bars["split"].to_numpy() - np.r_[0, bars["dividend"].to_numpy()[1:]]
    if "contract" in bars:
        rolled = (bars["contract"] != bars["contract"].shift()).fill_null(False).to_numpy()
        after = np.where(rolled, opens_of(bars), after)
    positive = (before > 0) & (after > 0)
    ratios = np.divide(after, before, out=np.ones(len(bars)), where=positive)
    return after - before, np.log(ratios)


def _sheets(sources: Sequence[Named]) -> Iterator[tuple[str | None, RawTable, ReadOptions]]:
    for named in sources:
        for origin in named.data_sources:
            if not isinstance(origin, Path):
                table = FrameTable(named.name or "the frame", origin.lazy(), "data")
                yield named.name, table, named.options
            elif origin.suffix.lower() == ".bi5":
                raise InputError(f"Make bars of {origin} first, with edgeproof convert `bars=1h`.")
            else:
                for sheet in open_tables(origin, named.options.sheet):
                    yield named.name, sheet, named.options


def _renamed(columns: list[Column], given: str | None) -> list[Column]:
    """`NAME=PATH` names a lone series. Of several it picks one, or else goes in front of each."""
    if given is None:
        return columns
    picked = columns if len(columns) == 1 else [c for c in columns if _same(given, c.name)]
    if picked:
        return [replace(picked[0], name=given)]
    return [replace(column, name=f"{given} {column.name}") for column in columns]


def _same(typed: str, name: str) -> bool:
    return (tenor_in(typed) or typed.lower()) == (tenor_in(name) or name.lower())


def _match(typed: str, names: Mapping[str, object]) -> str:
    found = typed if typed in names else next((name for name in names if _same(typed, name)), None)
    if found is None:
        raise unknown("series", typed, names)
    return found


def _union(stamps: list[Ints]) -> Ints:
    """Most series have the same times, and need no sort."""
    return np.unique(np.concatenate(list({own.tobytes(): own for own in stamps}.values())))


def _on_one_clock(
    stamps: list[Ints], zones: list[Zone | None], notes: list[str]
) -> tuple[list[Ints], Zone | None]:
    """Daily series that are stamped at different hours, or in different zones, match by date."""
    walls = [zone.wall(own) if zone else own for own, zone in zip(stamps, zones, strict=True)]
    mixed = len({zone is None for zone in zones}) > 1
    if all(np.diff(wall // DAY).all() for wall in walls):
        dates = [wall // DAY * DAY for wall in walls]
        if mixed or len(_union(dates)) < len(_union(stamps)):
            notes.append("The series are stamped at different hours, so they are matched by date.")
            return dates, None
    if mixed:
        raise InputError("Only some of the series name a time zone. Give the others' with `tz`.")
    return stamps, zones[0]
