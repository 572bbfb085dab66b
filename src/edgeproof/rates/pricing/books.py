"""A book of trades, from a table with `trade` and a signed `notional`."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from edgeproof.data.files.archives import open_tables
from edgeproof.data.files.text import FrameTable, RawTable
from edgeproof.data.sources import Named
from edgeproof.data.tables.numbers import NumberReader, decimal_mark, is_missing
from edgeproof.data.tables.times import TimeReader
from edgeproof.errors import InputError
from edgeproof.market.units import DAY
from edgeproof.rates.pricing.other_columns import check_other_columns
from edgeproof.rates.pricing.trades import Position, Trade
from edgeproof.settings.reading import ReadOptions

_NEEDED = ("trade", "notional")
_RATES = ("strike", "fixing", "last_fixing")
_OPTIONAL = ("expiry", *_RATES)
_SCALES = {"k": 1e3, "m": 1e6, "mm": 1e6, "b": 1e9, "bn": 1e9}
_SCALE = r"(?i)\s*(k|mm|m|bn|b)$"
_MARKS = {"point": r"\.", "comma": ","}
_EITHER_MARK = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_LIKE_A_FRACTION = 0.2


def read_book(
    named: Sequence[Named], options: ReadOptions, convention: str | None
) -> tuple[list[Position], list[str]]:
    """The positions in the order of their rows, and notes on what was not used."""
    positions: list[Position] = []
    notes: list[str] = []
    for origin in (origin for item in named for origin in item.data_sources):
        if isinstance(origin, Path):
            sheets = open_tables(origin)
        else:
            sheets = [FrameTable("the book", origin.lazy(), "book")]
        for sheet in sheets:
            positions += _BookTable(sheet, options).positions(convention, notes)
    return positions, notes


class _BookTable:
    def __init__(self, sheet: RawTable, options: ReadOptions) -> None:
        self._sheet = sheet
        self._options = options
        names = [name.strip().lower() for name in sheet.names]
        for name in (*_NEEDED, *_OPTIONAL):
            if names.count(name) > 1 or (name in _NEEDED and name not in names):
                raise InputError(
                    f"{sheet.label} needs one column named {name}. A book has a header with trade "
                    "and notional, and rows such as 1y5y:payer@4.25%,-25m."
                )
        if sheet.sample.is_empty():
            raise InputError(f"{sheet.label} has no trades.")
        places = [str(place) for place in range(len(names))]
        cells = pl.concat(sheet.pieces(places, ()))
        filled = pl.any_horizontal(pl.col(places).cast(pl.String).str.strip_chars() != "")
        cells = cells.filter(filled)
        self._others = {
            name: cells[place]
            for place, name in zip(places, names, strict=True)
            if name not in (*_NEEDED, *_OPTIONAL) and cells[place].count()
        }
        known = {name: str(names.index(name)) for name in (*_NEEDED, *_OPTIONAL) if name in names}
        self._cells = cells.select("row", **known)

    def positions(self, convention: str | None, notes: list[str]) -> list[Position]:
        label = self._sheet.label
        if self._others:
            notes.append(f"{label}: these columns are not used: {', '.join(self._others)}.")
        texts = self._cells["trade"].cast(pl.String).fill_null("")
        columns: list[Iterable[Any]] = [self._notionals(), self._expiries()]
        columns += [self._rates(column) for column in _RATES]
        positions = []
        for row, text, *terms in zip(self._cells["row"], texts, *columns, strict=True):
            place = f"{label}, row {row}: "
            try:
                positions.append(_position(place, text, *terms))
            except InputError as error:
                raise InputError(f"{place}{error}") from None
        is_struck = texts.str.contains("@")
        if "strike" in self._cells:
            is_struck |= ~is_missing(self._cells["strike"])
        check_other_columns(self._others, positions, is_struck, convention)
        return positions

    def _refuse(self, bad: pl.Series, problem: str) -> None:
        if bad.any():
            raise InputError(
                f"{self._sheet.label}, row {self._cells['row'].filter(bad)[0]}: {problem}"
            )

    def _numbers(self, texts: pl.Series, decimal: str | None) -> pl.Series:
        sheet = self._sheet
        numbers = NumberReader(sheet.label, texts, decimal, sheet.separator).read(texts)
        return numbers.set(~numbers.is_finite().fill_null(False), None)

    def _notionals(self) -> pl.Series:
        """As desks write them: -25m, 25,000,000, or (25,000,000) for a short."""
        texts = self._cells["notional"].cast(pl.String).str.strip_chars()
        texts = texts.str.replace(r"^\((.*)\)$", "-$1").str.replace("\u2212", "-")
        scales = texts.str.extract(_SCALE).str.to_lowercase().replace_strict(_SCALES, default=1.0)
        digits = texts.str.replace(_SCALE, "")
        is_text = self._cells["notional"].dtype == pl.String
        notionals = self._numbers(digits, self._decimal_mark(digits) if is_text else None) * scales
        self._refuse(notionals.is_null(), "give a notional, such as 25000000 or -25m.")
        return notionals

    def _decimal_mark(self, notionals: pl.Series) -> str | None:
        """That of the notionals. It is asked for if nothing shows what 100.000 means."""
        for mark, other in (("point", "comma"), ("comma", "point")):
            # A mark that comes twice in one number can only be grouping its thousands.
            if notionals.str.contains(rf"\d({_MARKS[other]}\d{{3}}){{2}}").any():
                return mark
        if known := decimal_mark(notionals) or self._options.decimal:
            return known
        # No rate has thousands, so any mark in one is the decimal mark.
        rates = [self._cells[column] for column in _RATES if column in self._cells]
        for cells in (cells for cells in rates if cells.dtype == pl.String):
            for mark, pattern in _MARKS.items():
                if cells.str.contains(rf"\d{pattern}\d").any():
                    return mark
        if self._sheet.separator != ",":
            self._refuse(
                notionals.str.contains(_EITHER_MARK).fill_null(False),
                "the notional's mark may be for decimals or thousands. Say which is the decimal "
                "mark with `decimal=comma` or `decimal=point`.",
            )
        return None

    def _rates(self, column: str) -> list[float | None]:
        if column not in self._cells:
            return [None] * len(self._cells)
        texts = self._cells[column].cast(pl.String).str.replace(r"(?i)^\s*atm\s*$", "")
        percent = self._numbers(texts, self._options.decimal)
        self._refuse(percent.is_null() & ~is_missing(texts), f"give the {column} as 4.25%.")
        # A spreadsheet stores 4.25% as 0.0425.
        bare = percent.abs().set(texts.str.contains("%").fill_null(True), None)
        if (bare < _LIKE_A_FRACTION).all():
            self._refuse(
                bare > 0, f"the {column} may be a fraction or in percent. Write it as 4.25%."
            )
        return list(percent / 100)

    def _expiries(self) -> list[str | None]:
        if "expiry" not in self._cells or not self._cells["expiry"].count():
            return [None] * len(self._cells)
        cells = self._cells["expiry"]
        if isinstance(cells.dtype, pl.Datetime):
            cells = cells.dt.date()
        order = self._options.date_order
        times = TimeReader(self._sheet.label, cells, order, lambda: iter([cells])).read(cells)
        unread = times.is_null() & ~is_missing(cells.cast(pl.String))
        self._refuse(unread, "cannot read the expiry. Write it like 2026-03-16.")
        return list((times // DAY).cast(pl.Date).cast(pl.String))


def _position(
    place: str,
    text: str,
    notional: float,
    expiry: str | None,
    strike: float | None,
    fixing: float | None,
    last_fixing: float | None,
) -> Position:
    if expiry:
        # The date takes the place of the expiry that the trade was named for, if it has one.
        tenors = re.sub(r"(?i)^\s*\d+[wmy][ x]*(?=\d)", "", text).strip()
        dated = f"{expiry}x{tenors}"
        if tenors == text.strip() and Trade.parse(dated).is_swap:
            raise InputError(
                f"a swap has no expiry, and {expiry} could be its start or its end. Write its "
                "dates in the trade, as 2026-03-16x10y:pay, and leave the expiry empty."
            )
        text = dated
    position = Position(Trade.parse(text), notional, fixing, place, last_fixing)
    if strike is None:
        return position
    if "@" in text:
        raise InputError("the strike is given twice. Keep the column's or the trade's.")
    return position.struck_at(strike)
