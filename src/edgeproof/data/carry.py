"""The yearly rate that a long position earns and a short one pays: given, or from rates."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Literal, Self, TypeAlias

import numpy as np
import polars as pl

from edgeproof.arrays import Floats, Ints
from edgeproof.data.files.archives import open_tables
from edgeproof.data.panels import read_panel
from edgeproof.data.series.rows import sound_rows
from edgeproof.data.tables.numbers import is_missing
from edgeproof.data.tables.row_counts import RowCounts
from edgeproof.data.tables.row_widths import check_every_row
from edgeproof.data.tables.table import tables_in
from edgeproof.errors import InputError
from edgeproof.market.currencies import is_currency
from edgeproof.market.holidays import days_in_year
from edgeproof.market.instrument import Pair
from edgeproof.market.units import DAY, LARGEST_BARE_RATE, parse_rate
from edgeproof.settings.reading import ReadOptions

EVER = np.array([np.iinfo(np.int64).min // DAY])
_LONG_BLANK = 92
RateUnit: TypeAlias = Literal["percent", "fraction", "bp"]
_PER_ONE = {"percent": 100, "fraction": 1, "bp": 10_000}
_MAJORS = ("USD", "EUR", "JPY", "GBP", "CHF")
_HIGHEST_MAJOR_RATE = 20
"""In percent. The dollar's policy rate reached this in 1980, and no major currency's has since."""


@dataclass(frozen=True, eq=False)
class Carry:
    """Each rate holds from its day until the next one's. NaN is a rate that was not given."""

    label: str
    days: Ints
    rates: Floats
    rough: bool = False
    """It leaves out enough that the missing carry is still a doubt."""
    warnings: tuple[str, ...] = ()
    on_365_days: Floats | None = None
    """The rates as they accrue, where they are quoted on a year of other than 365 days."""

    @classmethod
    def flat(cls, text: str) -> Self:
        rate = parse_rate(text)
        return cls(f"{100 * rate:g}% a year", EVER, np.array([rate]))

    @classmethod
    def read(cls, path: Path, options: ReadOptions) -> Self:
        """Read a file of `date,rate`.

        Rates are fractions, unless they or their header say percent.
        """
        table = tables_in(open_tables(path, options.sheet)[0], options)[0]
        row_counts = RowCounts()
        pieces = list(sound_rows(table, None, row_counts)) if table.layout.kind == "rates" else []
        if not pieces:
            raise InputError(f"`carry`: {path} needs the columns date,rate.")
        rows = pl.concat(pieces).sort("time", maintain_order=True)
        ((role, column),) = table.layout.numbers.items()
        cells = pl.concat(piece[column] for piece in table.sheet.pieces([column], ()))
        signs = cells.filter(~is_missing(cells)).cast(pl.String).str.contains("%")
        signed = signs.any()
        if signed and role == "rate" and not signs.all():
            raise InputError(
                f"`carry`: only some rates in {path} have a percent sign. Give all one."
            )
        rates = rows[role].to_numpy() / (100 if signed or role == "rate_percent" else 1)
        if not signed and role == "rate" and np.abs(rates).max() > LARGEST_BARE_RATE:
            raise InputError(
                f"`carry`: {path} has a rate of {np.abs(rates).max():g}, which as a fraction is "
                f"{np.abs(rates).max():.0%} a year. If its rates are percentages, name the "
                "column rate_percent."
            )
        label = "; ".join([f"the rates in {path.name}", *row_counts.lines()])
        return cls(label, rows["time"].to_numpy() // DAY, rates)

    def ending(self) -> list[tuple[int, str]]:
        """If the rates stop, give the time a week after that, and a sentence on it."""
        if not np.isnan(self.rates[-1]):
            return []
        last = np.datetime64(int(self.days[-1]) - 1, "D")
        note = f"The rates end on {last}, before the prices do. No interest is counted after that"
        return [((int(self.days[-1]) + 8) * DAY, note)]

    def known_on(self, days: Ints) -> Floats:
        """Give the quoted rate on each day, with NaN before the first rate."""
        return np.append(np.nan, self.rates)[np.searchsorted(self.days, days, side="right")]

    def on(self, days: Ints) -> Floats:
        """Give the rate that accrues on each day, on a year of 365 days."""
        latest = np.searchsorted(self.days, days, side="right") - 1
        if len(days) and latest[0] < 0:
            raise InputError(
                f"`carry`: {self.label} begin on {np.datetime64(int(self.days[0]), 'D')}, but a "
                f"rate is needed from {np.datetime64(int(days[0]), 'D')}. Add an earlier row."
            )
        return (self.rates if self.on_365_days is None else self.on_365_days)[latest]


@dataclass(frozen=True, eq=False)
class ShortRates:
    """Short rates as fractions, by currency. NaN is a blank."""

    file: str
    days: Ints
    rates: dict[str, Floats]

    @classmethod
    def read(cls, path: Path, options: ReadOptions, unit: RateUnit | None = None) -> Self:
        """Read a date and a column for each currency, in percent unless `unit` is given."""
        for sheet in open_tables(path, options.sheet) if path.is_file() else ():
            check_every_row(sheet)
        panel = read_panel(path, options.model_copy(update={"yields": True}))
        rates = {}
        for name, values in zip(panel.names, panel.values.T, strict=True):
            words = re.findall(r"[A-Z]+", name.upper())
            for code in [word for word in words if is_currency(word)][:1]:
                if code in rates:
                    raise InputError(f"`rates`: {path} has two columns for {code}. Keep one.")
                rates[code] = values
        if not rates:
            raise InputError(
                f"`rates`: {path} needs a date and a column for each currency, as in date,USD,EUR."
            )
        says_percent = all(re.search("%|percent|pct", name.lower()) for name in panel.names)
        if unit is None and not says_percent:
            _check_in_percent(rates, path)
        rates = {code: values / _PER_ONE[unit or "percent"] for code, values in rates.items()}
        wall = panel.zone.wall(panel.times) if panel.zone else panel.times
        return cls(path.name, wall // DAY, rates)

    def before(self, day: date) -> Self:
        count = max(int(np.searchsorted(self.days, np.datetime64(day, "D").astype(int))), 1)
        rates = {code: values[:count] for code, values in self.rates.items()}
        return replace(self, days=self.days[:count], rates=rates)

    def carry(self, pair: Pair) -> Carry:
        """Give the first currency's rate less the second's. A blank keeps the last rate."""
        legs = []
        notes = []
        for currency in pair.currencies:
            if currency not in self.rates:
                raise InputError(
                    f"`rates`: {self.file} has no column for {currency}, which {pair} needs. "
                    f"It has {', '.join(self.rates)}."
                )
            legs.append(pl.Series(self.rates[currency]).fill_nan(None).forward_fill().to_numpy())
            notes += self._long_blanks(currency)
        days = np.concatenate([EVER, self.days, self.days[-1:] + 1])
        rates = np.concatenate([[np.nan], legs[0] - legs[1], [np.nan]])
        label = f"the rate of the pair's first currency less that of its second, in {self.file}"
        base, quote = (
            leg * 365 / days_in_year(code) for leg, code in zip(legs, pair.currencies, strict=True)
        )
        accruing = np.concatenate([[np.nan], base - quote, [np.nan]])
        return Carry(label, days, rates, warnings=tuple(notes), on_365_days=accruing)

    def _long_blanks(self, currency: str) -> list[str]:
        rows = np.flatnonzero(np.append(~np.isnan(self.rates[currency][:-1]), True))
        given = self.days[rows].astype("datetime64[D]")
        long = (np.diff(given).astype(int) > _LONG_BLANK) & (np.diff(rows) > 1)
        spans = [f"{given[at]} to {given[at + 1]}" for at in np.flatnonzero(long)]
        return [
            f"{self.file}: {currency} is blank from {', '.join(spans)}, and keeps its last rate"
        ] * bool(spans)


def _check_in_percent(rates: Mapping[str, Floats], path: Path) -> None:
    """Refuse rates that could as well be fractions or basis points."""
    largest = {code: float(np.nanmax(np.abs(values), initial=0)) for code, values in rates.items()}
    highest = max(largest, key=largest.__getitem__)
    too_high = [
        code
        for code in largest
        if largest[code] > (_HIGHEST_MAJOR_RATE if code in _MAJORS else 100)
    ]
    if too_high or 0 < largest[highest] < 1:
        code = too_high[0] if too_high else highest
        other = "bp" if too_high else "fraction"
        raise InputError(
            f"`rates`: in {path} the rate of {code} reaches {largest[code]:g}, so its unit is in "
            f"doubt. Give `rates_unit={other}` or `rates_unit=percent`."
        )
