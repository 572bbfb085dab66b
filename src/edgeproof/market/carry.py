"""The yearly rate that a long position earns and a short one pays."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from edgeproof.arrays import Floats, Ints
from edgeproof.errors import InputError
from edgeproof.market.options import ReadOptions
from edgeproof.market.reading.archives import open_sheets
from edgeproof.market.reading.numbers import is_missing
from edgeproof.market.reading.rows import sound_rows
from edgeproof.market.reading.tables import tables_in
from edgeproof.market.tally import Tally
from edgeproof.market.units import DAY, LARGEST_BARE_RATE, parse_rate


@dataclass(frozen=True)
class Carry:
    """Each rate holds from its day until the next one's."""

    label: str
    days: Ints
    rates: Floats

    @classmethod
    def flat(cls, text: str) -> Self:
        rate = parse_rate(text)
        return cls(f"{100 * rate:g}% a year", np.array([np.iinfo(np.int64).min]), np.array([rate]))

    @classmethod
    def read(cls, path: Path, options: ReadOptions) -> Self:
        """A file of `date,rate`. Rates are fractions, unless they or their header say percent."""
        reading = ReadOptions.check({"date_order": options.date_order})
        table = tables_in(open_sheets(path)[0], reading)[0]
        tally = Tally()
        pieces = list(sound_rows(table, None, tally)) if table.layout.kind == "rates" else []
        if not pieces:
            raise InputError(f"--carry: {path} needs the columns date,rate.")
        rows = pl.concat(pieces).sort("time", maintain_order=True)
        ((role, column),) = table.layout.numbers.items()
        cells = pl.concat(piece[column] for piece in table.sheet.pieces([column], ()))
        signs = cells.filter(~is_missing(cells)).cast(pl.String).str.contains("%")
        signed = signs.any()
        if signed and role == "rate" and not signs.all():
            raise InputError(
                f"--carry: only some rates in {path} have a percent sign. Give all one."
            )
        rates = rows[role].to_numpy() / (100 if signed or role == "rate_percent" else 1)
        if not signed and role == "rate" and np.abs(rates).max() > LARGEST_BARE_RATE:
            raise InputError(
                f"--carry: {path} has a rate of {np.abs(rates).max():g}, which as a fraction is "
                f"{np.abs(rates).max():.0%} a year. If its rates are percentages, name the "
                "column rate_percent."
            )
        label = "; ".join([f"the rates in {path.name}", *tally.lines()])
        return cls(label, rows["time"].to_numpy() // DAY, rates)

    def on(self, days: Ints) -> Floats:
        latest = np.searchsorted(self.days, days, side="right") - 1
        if len(days) and latest[0] < 0:
            raise InputError(
                f"--carry: {self.label} begin on {np.datetime64(int(self.days[0]), 'D')}, but a "
                f"rate is needed from {np.datetime64(int(days[0]), 'D')}. Add an earlier row."
            )
        return self.rates[latest]
