"""Reading the files of other series and of calendars, and when each of their values was known."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from edgeproof.arrays import Flags, Floats, Ints
from edgeproof.data.discovery import gather, symbol_name
from edgeproof.data.exogenous import (
    NO_TIME,
    OutsideColumn,
    OutsideTable,
    market_columns,
    markets_named,
)
from edgeproof.data.files.archives import open_tables
from edgeproof.data.files.headers import other_role_of, plain, role_of
from edgeproof.data.prices import Prices
from edgeproof.data.series.dated import DatedTable, Stamps
from edgeproof.data.series.rows import BelowZeroError
from edgeproof.data.tables.numbers import as_text, is_set
from edgeproof.data.tables.side_columns import side_columns
from edgeproof.errors import InputError
from edgeproof.market.bar_length import bar_length
from edgeproof.market.calendar import FRIDAY, SUNDAY, first_day, month_of, weekday
from edgeproof.market.clock_times import ClockTime
from edgeproof.market.tenors import tenor_in
from edgeproof.market.units import DAY, HOUR, MINUTE
from edgeproof.market.zones import NEARLY_ALL, NEW_YORK, Zone, dates_of_midnights
from edgeproof.settings.messages import counted
from edgeproof.settings.reading import ReadOptions

Lag = int | ClockTime

_PRICES = {"close", "price", "yield", "adjusted_close", "bid"}
_OF_A_MARKET = {"open", "high", "low", "ask", "contract", "dividend", "split", "roll"}
_PAYROLLS = r"(?i)^non-?farm (employment change|payrolls)"
_PAYROLLS_AT = 8 * HOUR + 30 * MINUTE
_FIRST_BUSINESS_DAYS = 4
_MOST = 0.9
_CLOSES = {"close", "adjusted_close"}
_A_START = r"(?i)start|begin"


def read_outside(
    name: str, paths: Sequence[Path], lag: Lag | None, options: ReadOptions
) -> OutsideTable:
    """`lag` counts from the end of each value's period, or from when the file says it was known."""
    sheets = open_tables(paths[0], options.sheet) if paths[0].suffix.lower() != ".bi5" else []
    if len(sheets) != 1 or _is_laid_out_as_a_market(table := DatedTable(sheets[0], options)):
        columns, notes = _of_a_market(name, paths, lag, options)
        has_closes = True
        says_when = False
    elif len(paths) > 1:
        raise InputError(f"{name} has {len(paths)} files. Join them, or give each its own name.")
    else:
        if table.known is None and lag is None:
            raise _needs_its_delay(name, table.label)
        columns, notes = _of_a_table(name, table, lag)
        says_when = table.known is not None
        has_closes = not says_when and _has_closes(table)
    delay = DAY if isinstance(lag, ClockTime) else lag or 0
    columns = [
        replace(
            _lagged(column, lag),
            is_a_release=isinstance(lag, ClockTime)
            or bool(delay % DAY if column.whole_days else not has_closes),
            timed_by_its_feed=delay < DAY
            and not (says_when and (column.zoned or column.whole_days)),
        )
        for column in columns
    ]
    if not all(column.zoned or column.whole_days for column in columns):
        notes.append(
            f"The times of {name} are read on the data's clock, as neither names a zone. If they "
            f"differ, give `tz` and `with_tz={name}=ZONE`"
        )
    return OutsideTable(name, columns, notes=notes, needs_a_zone=True)


def _needs_its_delay(name: str, label: str) -> InputError:
    return InputError(
        f"{label} does not say when its values were published, and they may not have been known "
        f"on their dates. Give the delay from the end of each day or period, as in "
        f"`with_lag={name}=3d`, or add a column known_at. For a market's closes the delay is 0."
    )


def _is_laid_out_as_a_market(table: DatedTable) -> bool:
    """Such a file needs the reader of prices, which knows of vendors, rolls and curves."""
    names = list(table.names.values())
    if not names:
        return True
    if table.known_column or table.chosen("value"):
        return False
    chosen = {choice.partition("=")[0].strip().lower() for choice in table.options.column}
    roles = {role_of(name) or other_role_of(name) for name in names} | chosen
    has_dates_for_each = sum(plain(name) in ("date", "dates") for name in names) > 1
    is_a_curve = "tenor" in roles or sum(bool(tenor_in(name)) for name in names) == len(names) - 1
    has_tickers = any(row[:1] == ["Ticker"] for row in table.sheet.titles)
    if is_a_curve or has_dates_for_each or has_tickers:
        return True
    if not roles & _PRICES:
        return False
    if roles & _OF_A_MARKET:
        return True
    # The reader of prices would pass over any further dates, which may say when a row was known.
    is_priced = len(roles & {*_PRICES, "volume"}) > 1
    return is_priced and not (table.period_end_column or table.other_dates)


def _of_a_market(
    name: str, paths: Sequence[Path], lag: Lag | None, options: ReadOptions
) -> tuple[list[OutsideColumn], list[str]]:
    """Nobody holds an outside series, so it may jump by any factor, and be below zero."""
    try:
        series = gather(list(paths), options, may_jump=True)
        columns = market_columns(name, series)
    except BelowZeroError:
        as_yields = options.model_copy(update={"yields": True, "scale": options.scale or 1.0})
        series = gather(list(paths), as_yields, may_jump=True)
        columns = market_columns(name, series)
    if lag is None and not all(map(_shows_trading, series)):
        raise _needs_its_delay(name, str(paths[0]))
    notes = [f"{name}: {line}" for prices in series for line in prices.row_counts.lines()]
    for place, prices in enumerate(markets_named(name, series)):
        if prices.instrument.kind != "bars":
            columns[place] = _as_days_if_daily(name, columns[place], options, notes)
        elif prices.instrument.dated_by_end and not _shows_trading(prices):
            columns[place] = _at_period_ends(name, columns[place], prices, notes)
    return columns, list(dict.fromkeys(notes))


def _at_period_ends(
    name: str, column: OutsideColumn, prices: Prices, notes: list[str]
) -> OutsideColumn:
    """A market's close belongs to its date, but another series' date may only label its period."""
    zone = prices.instrument.zone
    times = prices.frame["time"].dt.epoch("ns").to_numpy()
    dates = zone.wall(times) if zone else times
    ends = _known_after_periods(name, dates, dates, prices.options.stamp, notes)
    return replace(column, known=np.maximum(column.known, zone.instants(ends) if zone else ends))


def _as_days_if_daily(
    name: str, column: OutsideColumn, options: ReadOptions, notes: list[str]
) -> OutsideColumn:
    """Quotes or prices that are all stamped at a midnight stand for whole days."""
    dates = _local_dates(name, pl.Series(column.about), options, notes)
    if dates is None:
        return column
    known = _known_after_periods(name, column.about, dates.to_numpy(), options.stamp, notes)
    return replace(column, known=known, whole_days=True)


def _shows_trading(prices: Prices) -> bool:
    """By quotes, or by an open, a high and a low. Charts give a monthly figure all three."""
    instrument = prices.instrument
    if instrument.has_ask:
        return True
    if instrument.kind != "bars" or not {"open", "high", "low"} <= set(prices.frame.columns):
        return False
    bars = prices.frame
    ends = pl.col("open", "close")
    has_range = (pl.col("high") > pl.max_horizontal(ends)) | (
        pl.col("low") < pl.min_horizontal(ends)
    )
    return (instrument.bar_length or 0) <= DAY or bool(bars.select(has_range.any()).item())


def _has_closes(table: DatedTable) -> bool:
    return not _CLOSES.isdisjoint(map(role_of, table.names.values()))


def _of_a_table(
    name: str, table: DatedTable, lag: Lag | None
) -> tuple[list[OutsideColumn], list[str]]:
    options = table.options
    stamps = table.known or table.about
    series, notes = _series_in(name, table)
    kept = stamps.present & table.about.present
    has_value = np.any([np.isfinite(values) for values in series.values()], axis=0)
    if (untimed := has_value & ~kept).any():
        notes.append(
            f"{table.label}: {counted(int(untimed.sum()), 'row')} set aside, having no "
            f"{'time of publication' if table.known else 'time'}; the first is row "
            f"{table.cells['row'].filter(untimed)[0]}"
        )
    whole_days = _are_dates(stamps, as_instants=table.states_instants)
    zone = None if stamps.zoned else stamps.zone or options.tz
    local_dates = None if table.states_instants else stamps.local_dates
    if local_dates is None and not (whole_days or table.states_instants):
        local_dates = _local_dates(name, _instants_of(stamps, zone), options, notes)
    whole_days |= local_dates is not None
    is_a_start = re.search(_A_START, table.names.get(table.time_columns[0], ""))
    stamp = options.stamp or ("open" if is_a_start else None)
    columns = []
    for column_name, values in series.items():
        rows = kept & np.isfinite(values)
        about = table.about.values.filter(rows).to_numpy()
        if table.known:
            known = stamps.values.filter(rows).to_numpy() + DAY * whole_days
        elif len(np.unique(about)) < 0.99 * len(about):
            raise InputError(
                f"{table.label} has several rows for one time. Keep one series in it, or add a "
                "column known_at if they are revisions."
            )
        elif whole_days:
            dates = about if local_dates is None else local_dates.filter(rows).to_numpy()
            known = _known_after_periods(name, about, dates, stamp, notes)
        else:
            is_bar = (stamp or ("open" if _has_closes(table) else "close")) == "open"
            known = about + (bar_length(np.unique(about)) or 0) * is_bar
        if table.period_end_column and not table.known:
            ends = table.stamps(table.cells[table.period_end_column])
            last_day = DAY * _are_dates(ends, as_instants=False)
            known = np.maximum(known, ends.values.filter(rows).fill_null(0).to_numpy() + last_day)
        column = OutsideColumn(
            column_name,
            about,
            zone.instants(known) if zone else known,
            values[rows] / (options.scale or 1),
            stamps.zoned or zone is not None,
            whole_days,
        )
        _check_no_date_is_later(table, rows, _lagged(column, lag).known)
        columns.append(column)
    return columns, list(dict.fromkeys(notes))


def _check_no_date_is_later(table: DatedTable, rows: Flags, known: Ints) -> None:
    """Under any name, a date that comes after a value is shown may be that of its publication."""
    for at, dates in table.other_dates.items():
        others = dates.set(dates.eq_missing(table.about.values), None).filter(rows)
        if 2 * (others.fill_null(NO_TIME).to_numpy() >= known).sum() > len(known):
            header = table.names[at]
            raise InputError(
                f"{table.label}: its values would be shown before their {header!r}. If that is "
                f"when they were published, give `column=known_at={header}`. If not, give "
                f"`column=ignore={header}`."
            )


def _instants_of(stamps: Stamps, zone: Zone | None) -> pl.Series:
    """Times on a named clock may be midnights on another, unless they are on their own."""
    wall = stamps.values.fill_null(0).to_numpy()
    if zone is None or (wall % DAY == 0).mean() >= NEARLY_ALL:
        return stamps.values
    return pl.Series(zone.instants(wall)).set(stamps.values.is_null(), None)


def _local_dates(
    name: str, times: pl.Series, options: ReadOptions, notes: list[str]
) -> pl.Series | None:
    """A day that starts in New York is 05:00 in UTC, and its value is not known by then."""
    if options.stamp == "close":
        return None
    dates = dates_of_midnights(times.drop_nulls().to_numpy())
    if dates is None:
        return None
    notes.append(
        f"The times of {name} are midnights somewhere, so each is read as the start of its day. If "
        f"each value was known at that very time, give `file_option={name}:stamp=close`"
    )
    return times.clone().scatter(times.is_not_null().arg_true(), dates)


def _known_after_periods(
    name: str, starts: Ints, dates: Ints, stamp: str | None, notes: list[str]
) -> Ints:
    """`dates` are `starts` on their own clock. The periods' ends are on the clock of `starts`."""
    ends = _period_ends(dates, stamp)
    if (ends > dates + DAY).any():
        notes.append(
            f"Each date of {name} stands for a week or longer, and its delay counts "
            f"from that period's end. If it is the very day, give `file_option={name}:stamp=close`"
        )
    # Clocks may change before a period ends, so the later of the usual offsets is taken.
    offsets = starts - dates
    later = np.quantile(offsets, NEARLY_ALL, method="higher") if len(offsets) else 0
    return np.asarray(ends + np.maximum(offsets, later))


def _series_in(name: str, table: DatedTable) -> tuple[dict[str, Floats], list[str]]:
    """The values on every row, by the name that strategies see, and a note of what is not read."""
    if chosen := table.chosen("value"):
        symbols = [at for at, header in table.names.items() if role_of(header) == "symbol"]
        of_time = {*table.time_columns, table.period_end_column, table.zone_column}
        table.leave_out(table.names.keys() - {*chosen, *symbols, *of_time})
    numbers = table.numbers(multiples=True)
    beside = side_columns(*table.sheet.names)
    for at, header in table.names.items():
        if at in beside.every:
            numbers.pop(header, None)
        elif header in numbers and (flag := beside.flag_of(at)):  # it was made from later values
            numbers[header] = np.where(is_set(table.cells[flag]), np.nan, numbers[header])
    for header in (header for header, values in numbers.items() if np.isinf(values).any()):
        raise InputError(
            f"{table.label}: its {header} has an infinite value. Mend it, or empty it."
        )
    if not numbers:
        raise InputError(f"{table.label} has no column of numbers. For a calendar, use `events`.")
    named = {tenor_in(header) or header: values for header, values in numbers.items()}
    named = named if len(named) == len(numbers) else numbers
    used = {*table.time_columns, table.known_column, table.zone_column}
    used |= {at for at, header in table.names.items() if plain(header) == "curvetype"}
    if not table.known:
        used.add(table.period_end_column)
    if symbol := next(
        (at for at, header in table.names.items() if role_of(header) == "symbol"), None
    ):
        used.add(symbol)
        named = _by_symbol(named, as_text(table.cells[symbol]))
    unread = [
        header for at, header in table.names.items() if at not in used and header not in numbers
    ]
    notes = [f"{table.label}: columns set aside, as they hold no numbers: {', '.join(unread)}"]
    picked = [key for key in named if key in (symbol_name(name), tenor_in(name))]
    if len(named) == 1 or (picked and (symbol or tenor_in(name) or symbol_name(name).isupper())):
        return {name: named[(picked or list(named))[0]]}, notes * bool(unread)
    return {f"{name}_{key}": values for key, values in named.items()}, notes * bool(unread)


def _by_symbol(columns: dict[str, Floats], symbols: pl.Series) -> dict[str, Floats]:
    if symbols.drop_nulls().n_unique() < 2:
        return columns
    series = {}
    for symbol in symbols.drop_nulls().unique().sort():
        rows: Flags = symbols.eq_missing(symbol).to_numpy()
        for header, values in columns.items():
            key = symbol_name(symbol) + f"_{header}" * (len(columns) > 1)
            series[key] = np.where(rows, values, np.nan)
    return series


def _are_dates(stamps: Stamps, *, as_instants: bool) -> bool:
    """A frame's dates come as midnights, and so do those of many services, with a zone."""
    at_midnight = not (stamps.values % DAY != 0).any()
    return stamps.dates_only or (at_midnight and not (stamps.zoned and as_instants))


def _period_ends(dates: Ints, stamp: str | None) -> Ints:
    """When the day or period that each date stands for is over.

    Monthly rows that are dated at the start of the month stand for the whole of it, and so for
    quarters and years. So do those that keep to one day inside the month, which is then only a
    label. Weekly rows on a Sunday or a Monday start their weeks, though holidays move some.
    """
    days: Ints = dates // DAY
    steps = np.diff(np.unique(days)).astype(float)
    if stamp == "close" or not len(days):
        return dates + DAY
    usual = float(np.median(steps)) if len(steps) else 0.0
    months = month_of(days)
    into_month = days - first_day(months)
    is_monthly = usual >= 27 and (into_month < _FIRST_BUSINESS_DAYS).mean() >= _MOST
    length = min(max(round(usual / 30.4), 1), 12)
    if is_monthly or not into_month.any():
        return np.asarray(first_day(months + length) * DAY)
    if len(steps) > 1 and _keeps_to_a_day_inside_the_month(days):
        return np.asarray(first_day((months // length + 1) * length) * DAY)
    if abs(usual - 7) <= 1 and np.isin(weekday(days), (0, SUNDAY)).mean() > 0.5:
        return dates + 7 * DAY
    return dates + DAY * (max(round(usual), 1) if stamp == "open" else 1)


def _keeps_to_a_day_inside_the_month(days: Ints) -> bool:
    """Where that day falls on a weekend, a row may be moved to a working day beside it."""
    months = month_of(days)
    labels = first_day(months) + np.bincount(days - first_day(months)).argmax()
    is_moved = (weekday(labels) > FRIDAY) & (np.abs(days - labels) < _FIRST_BUSINESS_DAYS)
    is_inside = month_of(labels + 1) == months
    is_one_a_month = len(np.unique(months)) >= _MOST * len(days)
    return bool(is_one_a_month and (((days == labels) | is_moved) & is_inside).mean() >= _MOST)


def _lagged(column: OutsideColumn, lag: Lag | None) -> OutsideColumn:
    if not isinstance(lag, ClockTime):
        return replace(column, known=column.known + (lag or 0))
    zone = lag.zone
    known = lag.next_reading(zone.wall(column.known) if zone and column.zoned else column.known)
    if zone:
        return replace(column, known=zone.instants(known), zoned=True, whole_days=False)
    return replace(column, known=known, whole_days=False, on_the_datas_clock=column.whole_days)


def read_events(name: str, paths: Sequence[Path], options: ReadOptions) -> OutsideTable:
    """Only the times are read, so no outcome can reach a strategy."""
    if len(paths) > 1:
        raise InputError(f"{name} has {len(paths)} files. Join them, or give each its own name.")
    table = DatedTable.read(paths[0], options)
    stamps = table.about
    zone = stamps.zone or options.tz
    notes = []
    times = stamps.values.drop_nulls().to_numpy()
    if untimed := stamps.values.null_count():
        notes.append(f"{untimed:,} events in {paths[0].name} have no time of day, and are left out")
    if not (zone or stamps.zoned or stamps.dates_only):
        zone = _zone_of_payrolls(table)
        clock = (
            f"in {zone.name}, which puts US payrolls at 08:30 New York"
            if zone
            else "on the data's clock"
        )
        notes.append(
            f"The times in {paths[0].name} are read {clock}. If not, give `with_tz={name}=ZONE`"
        )
    times = zone.instants(times) if zone and not stamps.zoned else times
    column = OutsideColumn(name, times, times, np.empty(0), stamps.zoned or zone is not None, False)
    return OutsideTable(name, [column], events=True, notes=notes)


def _zone_of_payrolls(table: DatedTable) -> Zone | None:
    """Economic calendars seldom name their clock, but payrolls always come at the same time."""
    texts = (column for column in table.cells if column.dtype == pl.String)
    rows = [table.about.values.filter(column.str.contains(_PAYROLLS)) for column in texts]
    wall = pl.concat([table.about.values[:0], *rows]).drop_nulls().to_numpy()
    if len(wall) < 2:
        return None
    offsets = (f"UTC{hours:+}" for hours in range(-11, 13))
    for zone in map(Zone.parse, ["America/New_York", "UTC", "NY+7", "Europe/London", *offsets]):
        if (NEW_YORK.wall(zone.instants(wall)) % DAY == _PAYROLLS_AT).all():
            return zone
    return None
