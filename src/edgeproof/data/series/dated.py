"""Any table with dates, such as economic releases, read with no idea of a market's columns."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from edgeproof.arrays import Flags, Floats
from edgeproof.data.files.archives import open_tables
from edgeproof.data.files.headers import column_named, other_role_of, plain, role_of
from edgeproof.data.files.text import RawTable
from edgeproof.data.files.time_formats import ZONE_NAMES, time_format_of
from edgeproof.data.tables.numbers import NumberReader, decimal_mark, is_missing
from edgeproof.data.tables.row_widths import check_widths
from edgeproof.data.tables.shapes import filled_cells
from edgeproof.data.tables.times import TimeReader
from edgeproof.data.tables.wall_clocks import zone_named
from edgeproof.errors import InputError
from edgeproof.market.zones import Zone
from edgeproof.settings.reading import ReadOptions

TIME_ROLES = ("date", "time", "known_at")
_KNOWN = r"knownat|(realtimestart|released?|published|publication|vintage)(date|time|datetime|at)?"
_NEVER_VALUES = r"realtimeend(date)?"
_PERIOD_END = r"(period|week|month|survey|date)?(end|ending|ended|to|through|until)(date|time)?"
_LOCAL_MIDNIGHT = r"[ T]00:00(:00(\.0+)?)? ?[-+]\d\d:?\d\d$"
_A_CLOCK = r"^\d\d?:\d\d"
_PERIODS = {
    r"^(\d{4})[-: ]?Q([1-4])$": "${1}-Q${2}",
    r"^Q([1-4])[-/ ]?(\d{4})$": "${2}-Q${1}",
    r"-Q1$": "-01-01",
    r"-Q2$": "-04-01",
    r"-Q3$": "-07-01",
    r"-Q4$": "-10-01",
    r"^((?:19|20)\d\d)(0[1-9]|1[0-2])$": "${1}-${2}-01",
    r"^((?:19|20)\d\d)$": "${1}-01-01",
}
"""A quarter, a month or a year is dated by its first day."""
_MULTIPLES = {"K": 1e3, "M": 1e6, "B": 1e9, "T": 1e12}


@dataclass(frozen=True)
class Stamps:
    """A column of times. `values` is null where a row has none."""

    values: pl.Series
    zoned: bool
    dates_only: bool
    zone: Zone | None = None
    """The clock of times that are not `zoned`, if their header or their cells name it."""
    local_dates: pl.Series | None = None
    """The dates of times that are `zoned`, if each is midnight on its own clock."""

    @property
    def present(self) -> Flags:
        return self.values.is_not_null().to_numpy()


class DatedTable:
    """`names` has the name of each column by its place, as in `cells`."""

    def __init__(self, sheet: RawTable, options: ReadOptions) -> None:
        self.sheet = sheet
        self.label = sheet.label
        self.options = options
        self.names = {str(at): name.strip() for at, name in enumerate(sheet.names) if name.strip()}
        if self.names and "0" not in self.names and _holds_dates(sheet.sample["0"]):
            self.names = {"0": "date"} | self.names  # as pandas writes an index
        self.leave_out(self.chosen("ignore"))

    @classmethod
    def read(cls, path: Path, options: ReadOptions) -> "DatedTable":
        sheets = open_tables(path, options.sheet)
        if len(sheets) > 1:
            raise InputError(f"{path} holds {len(sheets)} tables. Unpack it, and give one of them.")
        return cls(sheets[0], options)

    def chosen(self, role: str) -> list[str]:
        """The places of the columns that the user gave this role."""
        choices = (choice.partition("=") for choice in self.options.column)
        names = [name.strip() for given, _, name in choices if given.strip().lower() == role]
        return [str(column_named(self.label, self.sheet.names, name)) for name in names]

    def names_by_role(self, roles: Iterable[str]) -> dict[str, str]:
        """As `names`, with each column that the user gave one of these roles named for it."""
        chosen = {at: role for role in roles for at in self.chosen(role)}
        kept = {
            at: name
            for at, name in self.names.items()
            if plain(name) not in map(plain, chosen.values())
        }
        return kept | {at: role for at, role in chosen.items() if at in self.names}

    def leave_out(self, places: Iterable[str]) -> None:
        """Call it before any cells are read."""
        unwanted = set(places)
        self.names = {at: name for at, name in self.names.items() if at not in unwanted}

    @cached_property
    def cells(self) -> pl.DataFrame:
        if not self.names or self.sheet.sample.is_empty():
            raise InputError(f"{self.label} needs a header, such as date,value, and some rows.")
        wanted = [*self.names, *(at for role in TIME_ROLES for at in self.chosen(role))]
        cells = pl.concat(self.sheet.pieces(list(dict.fromkeys(wanted)), ()))
        cells = cells.filter(pl.any_horizontal(pl.exclude("row").is_not_null()))
        check_widths(self.sheet, self.sheet.names, cells)
        return cells

    @cached_property
    def known_column(self) -> str | None:
        named = [at for at, name in self.names.items() if re.fullmatch(_KNOWN, plain(name))]
        dated = [
            at
            for at in named
            if _holds_dates(self.sheet.sample[at]) or plain(self.names[at]) == "knownat"
        ]
        return next(iter(self.chosen("known_at") or dated), None)

    @cached_property
    def time_columns(self) -> list[str]:
        """The column of times; or one of dates, and one of times of day."""
        if chosen := [*self.chosen("date"), *self.chosen("time")]:
            return chosen
        named = {
            at: name
            for at, name in self.names.items()
            if at != self.known_column and not re.fullmatch(_NEVER_VALUES, plain(name))
        }
        sample = self.sheet.sample
        roles = {role_of(name): at for at, name in reversed(named.items())}
        if "date" not in roles and "time" not in roles:
            roles = {other_role_of(name): at for at, name in reversed(named.items())}
            if not any(
                _holds_dates(sample[roles[role]]) for role in roles.keys() & {"date", "time"}
            ):
                roles = {}
        columns = [roles[role] for role in ("date", "time") if role in roles]
        if len(columns) == 2 and _holds_dates(sample[columns[1]]):
            del columns[0]
        alike = [
            at
            for at, name in named.items()
            if re.search("date|period|month|quarter|^year$", name.lower())
        ]
        dated = [at for at in named if _holds_dates(sample[at])]
        if len(columns) == 1 and filled_cells(sample[columns[0]]).str.contains(_A_CLOCK).any():
            days = [*dated, *filter(None, [self.known_column])]
            columns = [*(at for at in days if at != columns[0])][:1] + columns
        columns = columns or [at for at in alike if at in dated][:1] or dated[:1] or alike[:1]
        if len(columns) == 1:
            columns += self._clock_beside(columns[0])
        if not (columns or self.known_column):
            raise InputError(
                f"{self.label} has no date or time column (found: "
                f"{', '.join(self.names.values())}). Add one, or name it with `column=time=NAME`."
            )
        return columns or [str(self.known_column)]

    def _clock_beside(self, dates: str) -> list[str]:
        """The times of day that go with a column of dates, as Start Time does with Start Date."""
        header = plain(self.names[dates]).replace("date", "time")
        return [
            at
            for at, name in self.names.items()
            if at != dates
            and plain(name) == header
            and filled_cells(self.sheet.sample[at]).str.contains(_A_CLOCK).any()
        ][:1]

    @cached_property
    def about(self) -> Stamps:
        """The time that each row is about."""
        dates, *clock = (self.cells[at] for at in self.time_columns)
        hours = clock[0].cast(pl.String) if clock else None
        if hours is None or not hours.str.contains(r"\d:\d").any():
            return self.stamps(dates)
        # A calendar may give the date, and the time, only on the first row that has it.
        days = (
            dates.cast(pl.String)
            .str.replace(r"[ T]00:00:00(\.0+)?$", "")
            .set(is_missing(dates), None)
        )
        hours = hours.str.replace(r"^1899-12-3\d ", "").set(is_missing(hours), None)
        hours = hours.forward_fill().zip_with(days.is_null(), hours)
        timed = hours.str.contains(r"\d:\d").fill_null(False)
        return self.stamps((days.forward_fill() + " " + hours).set(~timed, None).alias(hours.name))

    @cached_property
    def known(self) -> Stamps | None:
        """When each row was published, if the table says."""
        if self.known_column in self.time_columns:
            return self.about
        return None if self.known_column is None else self.stamps(self.cells[self.known_column])

    @cached_property
    def states_instants(self) -> bool:
        """Whether its times of publication are said to be times, and so can't stand for days."""
        if self.known_column is None:
            return False
        header = plain(self.names.get(self.known_column, ""))
        has_a_clock = self.known_column in self.time_columns and len(self.time_columns) > 1
        return has_a_clock or header.endswith(("time", "knownat"))

    @cached_property
    def other_dates(self) -> dict[str, pl.Series]:
        """By their place, the columns of dates with no role, unless it says when it was known."""
        dates = {}
        used = {*self.time_columns, self.period_end_column}
        for at, name in () if self.known_column else self.names.items():
            is_spare = at not in used and not re.fullmatch(_NEVER_VALUES, plain(name))
            if is_spare and _holds_dates(self.sheet.sample[at], as_digits=False):
                with suppress(InputError):  # a note names it as not read
                    dates[at] = self.stamps(self.cells[at]).values
        return dates

    def stamps(self, cells: pl.Series) -> Stamps:
        """`cells` is one of its columns."""
        if cells.is_null().all():
            raise InputError(f"{self.label} has no rows with a time.")
        if cells.dtype == pl.String or cells.dtype.is_integer():
            cells = _with_periods_dated(cells)
        reader = TimeReader(self.label, cells, self.options.date_order, lambda: iter([cells]))
        values = reader.read(cells)
        # A line of prose under a table is no row.
        if (
            unread := values.is_null() & cells.cast(pl.String).str.contains(r"^\W*\w{0,4}\W*\d")
        ).any():
            row = self.cells["row"].filter(unread)[0]
            raise InputError(f"{self.label}, row {row}: cannot read its time. Mend or remove it.")
        header = self.names.get(cells.name, "")
        zone = None if reader.zoned else zone_named(self.label, header, reader.place)
        if reader.zoned:
            return Stamps(values, True, reader.date_only, local_dates=self._local_dates(cells))
        if self.zone_column and not reader.date_only:
            return Stamps(self._instants(values, self.cells[self.zone_column]), True, False)
        return Stamps(values, False, reader.date_only, zone)

    def _local_dates(self, cells: pl.Series) -> pl.Series | None:
        """This is how pandas writes the days of a market or a country, with their offset."""
        texts = cells.cast(pl.String)
        if not texts.drop_nulls().str.contains(_LOCAL_MIDNIGHT).all():
            return None
        dates = texts.str.replace(_LOCAL_MIDNIGHT, "")
        return TimeReader(self.label, dates, self.options.date_order, lambda: [dates]).read(dates)

    @cached_property
    def zone_column(self) -> str | None:
        """The column that names each row's clock."""
        named = (at for at, name in self.names.items() if plain(name) in ("timezone", "tz"))
        return next(named, None)

    def _instants(self, times: pl.Series, zones: pl.Series) -> pl.Series:
        zones = zones.cast(pl.String).fill_null("")
        instants = times.fill_null(0).to_numpy().copy()
        for name in zones.filter(times.is_not_null()).unique(maintain_order=True):
            rows = ((zones == name) & times.is_not_null()).to_numpy()
            try:
                zone = Zone.parse(ZONE_NAMES.get(plain(name), name.strip()))
            except InputError:
                raise InputError(
                    f"{self.label}, row {self.cells['row'].filter(rows)[0]}: {name!r} is no time "
                    "zone that is known. Write it like America/New_York or UTC+2."
                ) from None
            instants[rows] = zone.instants(instants[rows])
        return pl.Series(instants).set(times.is_null(), None)

    @cached_property
    def period_end_column(self) -> str | None:
        """A second column of dates, in which a table gives the last day of each row's period."""
        ends = (
            at
            for at, name in self.names.items()
            if re.fullmatch(_PERIOD_END, plain(name)) and at not in self.time_columns
        )
        return next((at for at in ends if _holds_dates(self.sheet.sample[at])), None)

    @cached_property
    def _with_decimal(self) -> ReadOptions:
        return with_decimal_of(self.sheet.sample, self.options)

    def column(self, at: str) -> Floats:
        """One that must hold numbers, with NaN for a blank."""
        if is_missing(self.cells[at]).all():
            return np.full(len(self.cells), np.nan)
        if (values := numbers_in(self.sheet, self.cells, at, self._with_decimal)) is None:
            raise InputError(f"{self.label}: its column {self.names[at]!r} must hold numbers.")
        if np.isinf(values).any():
            row = self.cells["row"].filter(np.isinf(values))[0]
            raise InputError(f"{self.label}, row {row}: its {self.names[at]} is infinite. Mend it.")
        return values

    def numbers(self, *, multiples: bool = False) -> dict[str, Floats]:
        """Every column of numbers by its name, with NaN for a blank.

        With `multiples`, a cell such as 200K or 1.2B is a number too.
        """
        columns: dict[str, Floats] = {}
        for at, name in self.names.items():
            if at in self.time_columns or at == self.known_column:
                continue
            cells = self.cells.select("row", at)
            factors = np.ones(len(cells))
            if multiples and cells[at].dtype == pl.String:
                letters = cells[at].str.extract(r"\d\s*([kKMBT])\s*$").str.to_uppercase()
                factors = letters.replace_strict(_MULTIPLES, default=1.0).fill_null(1.0).to_numpy()
                cells = cells.with_columns(pl.col(at).str.replace(r"(\d)\s*[kKMBT]\s*$", "$1"))
            values = numbers_in(self.sheet, cells, at, self._with_decimal)
            if values is not None and name in columns:
                raise InputError(f"{self.label} has two columns named {name!r}. Rename one.")
            if values is not None:
                columns[name] = values * factors
        return columns


def _with_periods_dated(cells: pl.Series) -> pl.Series:
    if not cells.cast(pl.String).head(50).str.contains(r"Q[1-4]|^\s*(\d{4}|\d{6})\s*$").any():
        return cells
    texts = cells.cast(pl.String).str.strip_chars()
    for label, date in _PERIODS.items():
        texts = texts.str.replace(label, date)
    return texts


def _holds_dates(cells: pl.Series, *, as_digits: bool = True) -> bool:
    """`as_digits` allows for dates such as 20240131, which may also be plain numbers."""
    if cells.dtype in (pl.Date, pl.Datetime):
        return True
    texts = filled_cells(cells.drop_nulls().head(9))
    if not as_digits and texts.str.contains(r"^\d+$").any():
        return False
    dated = [time_format_of(text, "dmy") is not None for text in _with_periods_dated(texts)]
    return 2 * sum(dated) > len(dated)


def with_decimal_of(cells: pl.DataFrame, options: ReadOptions) -> ReadOptions:
    """One column's 1.000 may be read only by the decimal mark of the others."""
    texts = cells.select(pl.selectors.string())
    if options.decimal or not texts.width:
        return options
    decimal = decimal_mark(pl.concat(column.alias("") for column in texts))
    return options.model_copy(update={"decimal": decimal})


def numbers_in(
    sheet: RawTable, cells: pl.DataFrame, at: str, options: ReadOptions, name: str = ""
) -> Floats | None:
    """One column of `cells`, with true as 1. None if it is mostly not numbers.

    `name` is its header, where that is not the sheet's.
    """
    column = cells[at]
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return np.asarray(column.cast(pl.Float64).to_numpy())
    if column.dtype != pl.String or _holds_dates(column, as_digits=False):
        return None
    lower = column.str.to_lowercase()
    texts = column.set(lower == "true", "1").set(lower == "false", "0")
    written = ~is_missing(texts)
    figures = texts.str.contains(r"^[^\pL:/]*\d[^\pL:/-]*([eE][-+]?\d+|-)?\s*$").fill_null(False)
    if 2 * figures.sum() <= written.sum():
        return None
    numbers = NumberReader(sheet.label, texts, options.decimal, sheet.separator).read(texts)
    if (unread := numbers.is_null() & written).any():
        raise InputError(
            f"{sheet.label}, row {cells['row'].filter(unread)[0]}: cannot read "
            f"{texts.filter(unread)[0]!r} as its {name or sheet.names[int(at)]}. Mend it, or "
            "empty it."
        )
    return np.asarray(numbers.to_numpy())
