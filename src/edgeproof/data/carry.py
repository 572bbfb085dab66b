"""The yearly rate that a long position earns and a short one pays: given, or from rates."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Literal, NamedTuple, Self, TypeAlias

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
_NEVER = np.iinfo(np.int64).max // DAY
_LONGEST_CLOSURE = 14
"""In days. No money market's holidays last longer, so a rate holds for at least this long."""
_RECENT_STEPS = 60
RatesGaps: TypeAlias = Literal["keep", "unpaid"]
RateUnit: TypeAlias = Literal["percent", "fraction", "bp"]
_PER_ONE = {"percent": 100, "fraction": 1, "bp": 10_000}
_MAJORS = ("USD", "EUR", "JPY", "GBP", "CHF")
_HIGHEST_MAJOR_RATE = 20
"""In percent. The dollar's policy rate reached this in 1980, and no major currency's has since."""


class RateGap(NamedTuple):
    """The days from `first` until `resumes`, on which a currency has no rate."""

    first: int
    resumes: int
    sentence: str

    @property
    def is_before_any_rate(self) -> bool:
        return bool(self.first == EVER[0])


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
    gaps: tuple[RateGap, ...] = ()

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

    def gaps_between(self, first: int, last: int) -> list[RateGap]:
        """Give the gaps that touch the days from `first` to `last`."""
        return [gap for gap in self.gaps if max(gap.first, first) <= min(gap.resumes - 1, last)]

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
    hold_through_gaps: bool = False
    """The user's word that a currency's rate is unchanged wherever the file has none."""
    cut_on: int | None = None
    """The day from which the file's rows were left out, if any were."""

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
        """Leave out the rates from a day on. If there are any, the file does not end before it."""
        cut = np.datetime64(day, "D").astype(int)
        count = max(int(np.searchsorted(self.days, cut)), 1)
        if count == len(self.days):
            return self
        rates = {code: values[:count] for code, values in self.rates.items()}
        return replace(self, days=self.days[:count], rates=rates, cut_on=int(cut))

    def carry(self, pair: Pair) -> Carry:
        """Give the first currency's rate less the second's, and NaN in the gaps of either."""
        for currency in pair.currencies:
            if currency not in self.rates:
                raise InputError(
                    f"`rates`: {self.file} has no column for {currency}, which {pair} needs. "
                    f"It has {', '.join(self.rates)}."
                )
        gaps = {currency: self._gaps(currency) for currency in pair.currencies}
        every_gap = sorted(gap for code in gaps for gap in gaps[code])
        days = np.unique(np.concatenate([EVER, self.days, [gap.first for gap in every_gap]]))
        # Only one row may lie past the file's end, so that newer rates just add to these.
        days = days[: np.searchsorted(days, self.days[-1], side="right") + 1]
        base, quote = (self._on(days, code, gaps[code]) for code in pair.currencies)
        accruing = base * 365 / days_in_year(pair.base) - quote * 365 / days_in_year(pair.quote)
        label = f"the rate of the pair's first currency less that of its second, in {self.file}"
        if self.hold_through_gaps:
            label += ", where each rate holds until the next"
        return Carry(label, days, base - quote, on_365_days=accruing, gaps=tuple(every_gap))

    def _on(self, days: Ints, currency: str, gaps: Sequence[RateGap]) -> Floats:
        held = pl.Series(self.rates[currency]).fill_nan(None).forward_fill().to_numpy()
        rates: Floats = np.append(np.nan, held)[np.searchsorted(self.days, days, side="right")]
        for gap in gaps:
            rates[slice(*np.searchsorted(days, [gap.first, gap.resumes]))] = np.nan
        return rates

    def _gaps(self, currency: str) -> list[RateGap]:
        """Find the days before a currency's first rate, and those on which its next is overdue.

        That is after twice its usual step so far. Its first rate has no step to go by, and holds
        until the next, or for as long as the file goes on.
        """
        days = self.days[~np.isnan(self.rates[currency])]
        lacks = f"{self.file} has no rate for {currency}"
        if not len(days):
            return [RateGap(int(EVER[0]), _NEVER, lacks)]
        dates = days.astype("datetime64[D]")
        gaps = [RateGap(int(EVER[0]), int(days[0]), f"{lacks} before {dates[0]}")]
        if self.hold_through_gaps:
            return gaps
        usual = pl.Series(np.diff(days)).rolling_median(_RECENT_STEPS, min_samples=1).to_numpy()
        lasts = np.maximum(2 * usual, _LONGEST_CLOSURE).astype(np.int64)
        overdue = np.append((self.cut_on or self.days[-1]) + _LONGEST_CLOSURE, days[1:] + lasts) + 1
        following = np.append(days[1:], _NEVER)
        for row in np.flatnonzero(overdue < following):
            is_last = row == len(days) - 1
            span = f"after {dates[row]}" if is_last else f"from {dates[row]} to {dates[row + 1]}"
            gaps.append(RateGap(int(overdue[row]), int(following[row]), f"{lacks} {span}"))
        return gaps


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
